-- Plays the example, whose main.lua has been renamed game.lua, and checks its memory.
--
--   love GAME FRAMES [PICTURE], where `assemble GAME` has made the game
local LOOP_FRAMES, SETTLED_FRAMES = 10, 20

function love.errorhandler(problem)
  print(debug.traceback(problem))
  os.exit(1)
end

local thread = love.thread.newThread "metered_worker.lua"
function love.thread.newThread() return thread end

local game, meter, tnp = require "game", require "meter", require "lib.tnp"
local frames, picture = tonumber(arg[2]), arg[3]
local update, draw, quit = love.update, love.draw, love.quit
local fewest, most, early = math.huge, 0, nil

local function measure()
  local file = assert(io.open "/proc/self/statm")
  local _, pages = file:read("*n", "*n")
  file:close()
  return { resident_megabytes = pages / 256, live_bytes = tnp.stats().live_bytes }
end

local function check()
  local late = measure()
  quit()
  local worker = assert(love.thread.getChannel("worker's meter"):pop())
  local growth = late.resident_megabytes - early.resident_megabytes
  print(("%d frames of %d to %d particles, in %d trace"):format(game.frame, fewest, most, worker.traces))
  print(("the heap changed in %d frames drawn and %d stepped"):format(meter.changes, worker.changes))
  print(("resident memory grew by %.1f MB"):format(growth))
  assert(worker.traces == 1 and fewest < most and game.seconds.tnp and game.seconds.loop)
  assert(meter.changes <= meter.frames / 100 and worker.changes <= frames / 100)
  assert(late.live_bytes == early.live_bytes)
  assert(picture or growth < 2) -- A picture takes memory of its own.
  os.exit(0)
end

local function save_and_check(image)
  local file = assert(io.open(picture, "wb"))
  assert(file:write(image:encode("png"):getString()) and file:close())
  check()
end

function love.update()
  meter.note_frame()
  local before = game.frame
  while game.frame == before do -- Drawing meanwhile would take the worker's processor.
    assert(thread:isRunning(), thread:getError())
    love.timer.sleep(0.001)
    update()
  end
  if game.frame == SETTLED_FRAMES or game.frame == SETTLED_FRAMES + LOOP_FRAMES then
    love.keypressed "space"
  end
  if game.frame == math.ceil(frames / 5) then early = measure() end
  if early then
    fewest, most = math.min(fewest, game.count), math.max(most, game.count)
  end
  if game.frame == frames then (picture and love.graphics.captureScreenshot or check)(save_and_check) end
end

-- A software renderer would slow the worker, whose time the picture shows.
function love.draw()
  if not picture or game.frame == frames then draw() end
end

love.window.setVSync(0)
