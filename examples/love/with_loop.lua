-- The same frame as with_tnp.lua, on the same memory, as plain loops over FFI pointers.

-- A copy of the rules that has only ever seen numbers, since LuaJIT compiles that best.
package.loaded.rules = nil
local rules = require "rules"
package.loaded.rules = nil
local size = require "size"

local WIDTH, HEIGHT, CAPACITY, STEPS = size.WIDTH, size.HEIGHT, size.CAPACITY, rules.STEPS
local ROW = WIDTH + 2
local PLANE, CELLS = ROW * (HEIGHT + 2), WIDTH * HEIGHT
local clearance, collide = rules.clearance, rules.collide
local floor, min, random, sqrt = math.floor, math.min, math.random, math.sqrt

local function step_air(from, to, open, velocity)
  for y = 0, HEIGHT - 1 do
    for x = 0, WIDTH - 1 do
      local cell, i = y * WIDTH + x, (y + 1) * ROW + x + 1
      -- stylua: ignore
      velocity[cell], velocity[CELLS + cell],
      to[i], to[PLANE + i], to[2 * PLANE + i],
      to[3 * PLANE + i], to[4 * PLANE + i], to[5 * PLANE + i],
      to[6 * PLANE + i], to[7 * PLANE + i], to[8 * PLANE + i] = collide(
        sqrt, open[cell],
        from[i], from[PLANE + i - 1], from[2 * PLANE + i + 1],
        from[3 * PLANE + i - ROW], from[4 * PLANE + i + ROW], from[5 * PLANE + i - ROW - 1],
        from[6 * PLANE + i + ROW + 1], from[7 * PLANE + i + ROW - 1], from[8 * PLANE + i - ROW + 1]
      )
    end
  end
end

local function move_air(at)
  for y = 0, HEIGHT - 1 do
    for x = 0, WIDTH - 1 do
      at.open[y * WIDTH + x] = clearance(x + 0.5, y + 0.5, at.obstacle[0], at.obstacle[1]) > 0 and 1 or 0
    end
  end
  for _ = 1, STEPS / 2 do
    step_air(at.air, at.spare_air, at.open, at.velocity)
    step_air(at.spare_air, at.air, at.open, at.velocity)
  end
end

local function move_smoke(at)
  local smoke, velocity, count = at.smoke, at.velocity, 0
  for i = 0, 3 * at.count[0] - 1, 3 do
    local cell = floor(smoke[i + 1]) * WIDTH + floor(smoke[i])
    local x, y = smoke[i] + STEPS * velocity[cell], smoke[i + 1] + STEPS * velocity[CELLS + cell]
    if min(x, WIDTH - x, y, HEIGHT - y, clearance(x, y, at.obstacle[0], at.obstacle[1])) > rules.EDGE then
      smoke[3 * count], smoke[3 * count + 1], smoke[3 * count + 2] = x, y, smoke[i + 2]
      count = count + 1
    end
  end
  at.count[0] = min(count + at.births[0], CAPACITY)
  for i = 3 * count, 3 * at.count[0] - 1, 3 do
    smoke[i], smoke[i + 1], smoke[i + 2] = rules.birth(floor, random(), random(), random())
  end
end

return function(world)
  local at = { world = world, open = require("ffi").new("float[?]", CELLS) } -- `world` holds the memory.
  for name, array in pairs(world) do
    at[name] = array:data()
  end
  return function()
    move_air(at)
    move_smoke(at)
  end
end
