-- The thread that steps the world. It and the main thread take turns at the memory that they share.
local requests, replies, bytes = ...

require "love.timer"
local size = require "size"
local tnp = require "lib.tnp"

local vertices = tnp.from_pointer(bytes:getFFIPointer(), { size.CAPACITY, 3 }, tnp.float32, { owner = bytes })
local world = require "world"(vertices)
replies:push { obstacle = world.obstacle:share(), births = world.births:share(), count = world.count:share() }

local steppers = { tnp = require "with_tnp"(world), loop = require "with_loop"(world) }

while true do
  local step = steppers[requests:demand()]
  if not step then return end
  local start = love.timer.getTime()
  step()
  replies:push(love.timer.getTime() - start)
end
