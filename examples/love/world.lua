-- Everything that lasts from frame to frame. No array ever changes its shape: the smoke has room for
-- CAPACITY particles, of which the first `count` are alive.
local rules = require "rules"
local size = require "size"
local tnp = require "lib.tnp"

tnp.set_default_float(tnp.float32)

-- The cells of the border are never written, so they keep the wind blowing.
local function steady_wind()
  local cell = tnp.array { rules.equilibrium(1, rules.WIND, 0) }
  return tnp.broadcast_to(cell:reshape(9, 1, 1), { 9, size.HEIGHT + 2, size.WIDTH + 2 }):copy()
end

-- `vertices` is an array of shape (CAPACITY, 3), for the x, y and hue of each particle.
return function(vertices)
  return {
    air = steady_wind(),
    spare_air = steady_wind(),
    velocity = tnp.zeros { 2, size.HEIGHT, size.WIDTH },
    smoke = vertices,
    count = tnp.zeros(1),
    obstacle = tnp.array { size.WIDTH * 0.2, size.HEIGHT * 0.51 },
    births = tnp.zeros(1),
  }
end
