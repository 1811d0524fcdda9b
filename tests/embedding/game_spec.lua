-- The two ways in which the example game steps its world. The CI stage `love` plays the game itself.
local support = require "tests.support"
local tnp = require "tnp"

package.path = "examples/love/?.lua;" .. package.path
package.loaded["lib.tnp"], package.loaded.size = tnp, require "tests.embedding.love.size"
local rules, size = require "rules", require "size"

local function new_world(stepper)
  local world = require "world"(tnp.zeros({ size.CAPACITY, 3 }, tnp.float32))
  return world, require(stepper)(world)
end

describe("the wind tunnel", function()
  it("gives the same air and smoke with tnp as with the loop", function()
    local world, step = new_world "with_tnp"
    local twin, step_twin = new_world "with_loop"
    world.births[1] = rules.MOST_BIRTHS
    for _ = 1, 120 do
      step()
    end
    for name, array in pairs(world) do
      twin[name]:assign(array)
    end
    local count = world.count[1]
    world.births[1], twin.births[1] = 0, 0
    step()
    step_twin()
    assert.is_true(world.count[1] < count)
    support.close(twin.velocity, world.velocity, 1e-5)
    assert.equal(twin.count[1], world.count[1])
    support.close(twin.smoke[":100"], world.smoke[":100"], 1e-5)
  end)

  it("stays finite and within its capacity while the obstacle is shaken, in one trace", function()
    local world, step = new_world "with_tnp"
    world.births[1] = rules.MOST_BIRTHS
    for frame = 1, 400 do
      world.obstacle[1] = size.WIDTH * (0.5 + 0.5 * math.sin(frame / 3))
      world.obstacle[2] = size.HEIGHT * (0.5 + 0.5 * math.cos(frame / 5))
      step()
      assert.is_true(world.count[1] <= size.CAPACITY)
    end
    assert.is_true(tnp.abs(world.velocity):max() < 0.5)
    assert.equal(1, step:trace_count())
    assert.equal(0, support.garbage_of(step, 20))
  end)
end)
