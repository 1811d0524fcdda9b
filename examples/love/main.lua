-- A galaxy of 100,000 particles, stepped by one compiled function that writes straight into the
-- vertices of a Mesh. Hold a mouse button to drag the centre.
--
--   ./dev bundle examples/love && love examples/love [--screenshot FILE]
local tnp = require "tnp"

local COUNT = 100000
local RADIUS = 380 -- pixels
local ORBITAL_SPEED = 60 -- pixels a second, at any distance well outside the core
local CORE_RADIUS = 40
local TILT = 0.55
local SCREENSHOT_FRAME = 150

local VERTEX_FORMAT = { { "VertexPosition", "float", 2 }, { "Velocity", "float", 2 } }
local SHADER = [[
  attribute vec2 Velocity;

  vec4 position(mat4 transform, vec4 vertex) {
    float turning = length(Velocity) / (length(vertex.xy) + 40.0);
    VaryingColor = vec4(mix(vec3(0.2, 0.4, 1.0), vec3(1.0, 0.6, 0.25), smoothstep(0.2, 0.6, turning)), 0.4);
    return transform * vertex;
  }
]]

tnp.set_default_float(tnp.float32)

local bytes = love.data.newByteData(COUNT * 4 * tnp.float32.itemsize)
local vertices = tnp.from_pointer(bytes:getFFIPointer(), { COUNT, 4 }, tnp.float32, { owner = bytes })
local positions, velocities = vertices[":, 1:2"], vertices[":, 3:4"]

-- What changes from frame to frame is kept in arrays, so that `step` is traced only once.
local centre, time_step = tnp.zeros(2), tnp.zeros(1)

local step = tnp.compile(function()
  local offset = centre - positions
  local distance_squared = tnp.sum(offset * offset, { axis = -1, keepdims = true })
  local pull = ORBITAL_SPEED ^ 2 / (distance_squared + CORE_RADIUS ^ 2)
  velocities:assign_add(offset * pull * time_step)
  positions:assign_add(velocities * time_step)
end)

-- Two spiral arms, with each particle in a circular orbit.
local function scatter_particles()
  local radius = RADIUS * tnp.random.rand(COUNT) ^ 0.9
  local arm = math.pi * (tnp.arange(COUNT, { dtype = tnp.float32 }) % 2)
  local angle = arm - radius / 70 + 0.45 * tnp.random.randn(COUNT)
  local speed = ORBITAL_SPEED * radius / tnp.hypot(radius, CORE_RADIUS)
  local cos, sin = tnp.cos(angle), tnp.sin(angle)
  vertices:assign(tnp.stack({ radius * cos, radius * sin, -speed * sin, speed * cos }, -1))
end

local mesh = love.graphics.newMesh(VERTEX_FORMAT, COUNT, "points", "stream")
local shader = love.graphics.newShader(SHADER)
local view = love.math.newTransform(400, 225, -0.15, 1, TILT)
local frame, fastest_step = 0, math.huge
local screenshot_path

function love.load(arguments)
  if arguments[1] == "--screenshot" then screenshot_path = arguments[2] end
  tnp.random.seed(1)
  tnp.scope(scatter_particles)
end

function love.update(seconds)
  frame = frame + 1
  time_step[1] = screenshot_path and 1 / 60 or math.min(seconds, 1 / 30)
  if love.mouse.isDown(1, 2) then
    centre[1], centre[2] = view:inverseTransformPoint(love.mouse.getPosition())
  end

  local start = love.timer.getTime()
  step()
  fastest_step = math.min(fastest_step, love.timer.getTime() - start)
  mesh:setVertices(bytes)
end

local function save_and_quit(image)
  local file = assert(io.open(screenshot_path, "wb"))
  assert(file:write(image:encode("png"):getString()))
  assert(file:close())
  print(("%d frames, %d trace, best step %.2f ms"):format(frame, step:trace_count(), fastest_step * 1e3))
  love.event.quit()
end

function love.draw()
  love.graphics.push "all"
  love.graphics.setBlendMode "add"
  love.graphics.setShader(shader)
  love.graphics.draw(mesh, view)
  love.graphics.pop()
  love.graphics.print(("%d particles, best step %.2f ms"):format(COUNT, fastest_step * 1e3), 12, 10)
  if screenshot_path and frame == SCREENSHOT_FRAME then love.graphics.captureScreenshot(save_and_quit) end
end
