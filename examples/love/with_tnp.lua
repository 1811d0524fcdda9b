-- One frame of the wind tunnel, as a compiled function.
local rules = require "rules"
local size = require "size"
local tnp = require "lib.tnp"

local WIDTH, HEIGHT, CAPACITY = size.WIDTH, size.HEIGHT, size.CAPACITY

-- One direction's air in the cells inside the border, or in their neighbours at an offset.
local function cells(air, direction, dx, dy)
  return air[("%d, %d:%d, %d:%d"):format(direction, 2 + dy, HEIGHT + 1 + dy, 2 + dx, WIDTH + 1 + dx)]
end

local function step_air(from, to, open)
  local arriving = {}
  for direction, offset in ipairs(rules.DIRECTIONS) do
    arriving[direction] = cells(from, direction, -offset[1], -offset[2])
  end
  local results = { rules.collide(tnp.sqrt, open, unpack(arriving)) }
  for direction = 1, 9 do
    cells(to, direction, 0, 0):assign(results[2 + direction])
  end
  return results[1], results[2]
end

local function move_air(world)
  local x, y = tnp.arange(0.5, WIDTH), tnp.arange(0.5, HEIGHT):reshape(HEIGHT, 1)
  local open = rules.clearance(x, y, world.obstacle[1], world.obstacle[2]):gt(0):astype(tnp.float32)
  local u, v
  for _ = 1, rules.STEPS / 2 do
    step_air(world.air, world.spare_air, open)
    u, v = step_air(world.spare_air, world.air, open)
  end
  world.velocity[1], world.velocity[2] = u, v
end

local function move_smoke(world)
  local slot = tnp.arange(1, CAPACITY + 1, { dtype = tnp.float32 })
  local x, y, hue = world.smoke[":, 1"], world.smoke[":, 2"], world.smoke[":, 3"]

  local cell = y:astype(tnp.int32) * WIDTH + x:astype(tnp.int32) + 1
  x = x + rules.STEPS * tnp.take(world.velocity[1], cell)
  y = y + rules.STEPS * tnp.take(world.velocity[2], cell)

  -- Dying: the survivors move to the front. `size` keeps the shape the same, however many they are.
  local margin = tnp.minimum(tnp.minimum(x, WIDTH - x), tnp.minimum(y, HEIGHT - y))
  margin = tnp.minimum(margin, rules.clearance(x, y, world.obstacle[1], world.obstacle[2]))
  local lives = tnp.logical_and(slot:le(world.count), margin:gt(rules.EDGE))
  local survivors = tnp.compress(lives, tnp.stack({ x, y, hue }, 2), 1, { size = CAPACITY })
  local survivor_count = tnp.sum(lives, { dtype = tnp.float32 })
  world.smoke:assign(survivors)

  -- Spawning: the most that may be born are made each frame, and `count` takes in as many as are wanted.
  local draws = tnp.random.rand(3, rules.MOST_BIRTHS)
  local places = tnp.minimum(survivor_count + tnp.arange(1, rules.MOST_BIRTHS + 1), CAPACITY)
  world.smoke[places] = tnp.stack({ rules.birth(tnp.floor, draws[1], draws[2], draws[3]) }, 2)
  world.count:assign(tnp.minimum(survivor_count + world.births, CAPACITY))
end

return function(world)
  return tnp.compile(function()
    move_air(world)
    move_smoke(world)
  end)
end
