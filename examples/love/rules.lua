-- The physics. Each function takes Lua numbers from with_loop.lua, or whole arrays from with_tnp.lua.
--
-- The air is a lattice Boltzmann fluid. A cell holds how much air is moving in each of nine directions.
-- At every step that air moves on to the neighbour, and collides with what has arrived there.
local size = require "size"

local rules = {
  STEPS = 10, -- of the air, each frame; even, since two copies of it take turns
  WIND = 0.1, -- cells a step
  RADIUS = size.HEIGHT / 13, -- of the obstacle
  EDGE = 0.5, -- how near to the border a particle may come
  NOZZLES = 28,
  MOST_BIRTHS = math.ceil(1.6 * size.CAPACITY / size.WIDTH), -- in one frame
  DIRECTIONS = {
    { 0, 0 },
    { 1, 0 },
    { -1, 0 },
    { 0, 1 },
    { 0, -1 },
    { 1, 1 },
    { -1, -1 },
    { 1, -1 },
    { -1, 1 },
  },
}

local RELAXATION_TIME = 0.51 -- The viscosity vanishes at 0.5.
local EDDY_VISCOSITY = 0.3 -- Smagorinsky's, which keeps a violent flow stable

local function balanced(share, calm, speed) return share * (calm + speed * (3 + 4.5 * speed)) end

-- The air in each direction, were it in equilibrium at this density and velocity.
function rules.equilibrium(density, u, v)
  local calm, straight, diagonal = 1 - 1.5 * (u * u + v * v), density * (1 / 9), density * (1 / 36)
  return 4 * straight * calm,
    balanced(straight, calm, u),
    balanced(straight, calm, -u),
    balanced(straight, calm, v),
    balanced(straight, calm, -v),
    balanced(diagonal, calm, u + v),
    balanced(diagonal, calm, -u - v),
    balanced(diagonal, calm, u - v),
    balanced(diagonal, calm, v - u)
end

-- Gives a cell's velocity, and its air after colliding. `open` is 1, or 0 where the obstacle stills it.
function rules.collide(sqrt, open, a1, a2, a3, a4, a5, a6, a7, a8, a9)
  local diagonals = a6 + a7 + a8 + a9
  local density = a1 + a2 + a3 + a4 + a5 + diagonals
  local scale = open / density
  local u, v = (a2 - a3 + a6 - a7 + a8 - a9) * scale, (a4 - a5 + a6 - a7 - a8 + a9) * scale

  local stretch = a2 + a3 - a4 - a5 - density * (u * u - v * v)
  local shear = a6 + a7 - a8 - a9 - density * u * v
  local kept = open
    - open / (RELAXATION_TIME + EDDY_VISCOSITY * sqrt(0.5 * stretch * stretch + 2 * shear * shear))

  local b1, b2, b3, b4, b5, b6, b7, b8, b9 = rules.equilibrium(density, u, v)
  return u,
    v,
    b1 + kept * (a1 - b1),
    b2 + kept * (a2 - b2),
    b3 + kept * (a3 - b3),
    b4 + kept * (a4 - b4),
    b5 + kept * (a5 - b5),
    b6 + kept * (a6 - b6),
    b7 + kept * (a7 - b7),
    b8 + kept * (a8 - b8),
    b9 + kept * (a9 - b9)
end

-- Negative inside the obstacle.
function rules.clearance(x, y, obstacle_x, obstacle_y)
  local dx, dy = x - obstacle_x, y - obstacle_y
  return dx * dx + dy * dy - rules.RADIUS ^ 2
end

-- Where a new particle starts, and its hue, given three random numbers from 0 to 1.
function rules.birth(floor, choice, along, across)
  local hue = (floor(choice * rules.NOZZLES) + 0.5) / rules.NOZZLES
  return 1 + along * rules.STEPS * rules.WIND, size.HEIGHT * (0.15 + 0.7 * hue) + 1.5 * across, hue
end

return rules
