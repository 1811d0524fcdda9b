-- A wind tunnel, with smoke that comes in puffs. A worker thread steps it while this one draws.
--
--   ./dev bundle examples/love/lib && love examples/love
local panel = require "panel"
local rules = require "rules"
local size = require "size"
local tnp = require "lib.tnp"

local VERTEX_FORMAT = { { "VertexPosition", "float", 2 }, { "Hue", "float", 1 } }
local SHADER = [[
  attribute float Hue;

  vec4 position(mat4 transform, vec4 vertex) {
    VaryingColor = vec4(0.55 + 0.45 * cos(6.0 * Hue + vec3(0.0, 2.1, 4.2)), 0.6);
    return transform * vertex;
  }
]]

local bytes = love.data.newByteData(size.CAPACITY * 3 * tnp.float32.itemsize)
local mesh = love.graphics.newMesh(VERTEX_FORMAT, size.CAPACITY, "points", "stream")
local shader = love.graphics.newShader(SHADER)

local requests, replies = love.thread.newChannel(), love.thread.newChannel()
local worker = love.thread.newThread "worker.lua"
worker:start(requests, replies, bytes)

local tokens = assert(replies:demand(30), worker:getError())
local obstacle, births = tnp.from_shared(tokens.obstacle), tnp.from_shared(tokens.births)
local count = tnp.from_shared(tokens.count)

local game = { frame = 0, count = 0, seconds = {}, running = "tnp", wanted = "tnp" }
local obstacle_x, obstacle_y = obstacle[1], obstacle[2]

-- Until the worker replies, the shared arrays and `bytes` are its own.
local function request_frame()
  obstacle[1], obstacle[2] = obstacle_x, obstacle_y
  births[1] = math.floor(rules.MOST_BIRTHS * (0.55 + 0.45 * math.sin(game.frame / 50)))
  game.running = game.wanted
  requests:push(game.running)
end

local function receive_frame(seconds)
  game.frame, game.count = game.frame + 1, count[1]
  local earlier = game.frame > 2 and game.seconds[game.running] or seconds -- The first frame compiles.
  game.seconds[game.running] = earlier + 0.1 * (seconds - earlier)
  if game.count > 0 then
    mesh:setVertices(bytes, 1, game.count)
    mesh:setDrawRange(1, game.count)
  end
end

function love.load() request_frame() end

function love.keypressed(key)
  if key == "space" then game.wanted = game.wanted == "tnp" and "loop" or "tnp" end
end

function love.update()
  if love.mouse.isDown(1) then
    obstacle_x = obstacle_x + 0.1 * (love.mouse.getX() / size.PIXELS - obstacle_x)
    obstacle_y = obstacle_y + 0.1 * (love.mouse.getY() / size.PIXELS - obstacle_y)
  end
  local seconds = replies:pop()
  if seconds then
    receive_frame(seconds)
    request_frame()
  end
end

function love.draw()
  love.graphics.push "all"
  love.graphics.scale(size.PIXELS)
  love.graphics.setColor(0.75, 0.78, 0.82)
  love.graphics.circle("fill", obstacle_x, obstacle_y, rules.RADIUS, 64)
  love.graphics.setBlendMode "add"
  love.graphics.setShader(shader)
  if game.count > 0 then love.graphics.draw(mesh) end
  love.graphics.pop()
  panel.draw(game.seconds, game.running, game.count)
end

function love.quit()
  requests:push "stop"
  worker:wait()
end

return game
