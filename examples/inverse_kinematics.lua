-- Bends a planar arm until its hand reaches a target, by gradient descent on the joint angles.
local tnp = require "tnp"

local bones = tnp.array { 1.0, 0.8, 0.6, 0.4 }

local function hand_position(angles)
  local headings = tnp.cumsum(angles)
  return tnp.stack { (bones * tnp.cos(headings)):sum(), (bones * tnp.sin(headings)):sum() }
end

local function squared_miss(angles, target) return tnp.square(hand_position(angles) - target):sum() end

-- One call into the core, with no garbage, so a game could run it many times a frame.
local descend = tnp.compile(
  function(angles, target) angles:assign_sub(0.05 * tnp.grad(squared_miss)(angles, target)) end
)

local angles = tnp.full(4, 0.1)
for _, target in ipairs(tnp.array { { 1.5, 1.2 }, { -0.5, 2.0 }, { 0.3, -0.9 } }) do
  for _ = 1, 500 do
    descend(angles, target)
  end
  local miss = math.sqrt(squared_miss(angles, target):item())
  print(("target %s: angles %s, missed by %.4f"):format(target, tnp.round(angles, 2), miss))
end
