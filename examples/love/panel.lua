-- The figures in the corner. Formatting a number would make a string, so they are drawn digit by digit.
local panel = {}

local DIGITS = { [0] = "0", "1", "2", "3", "4", "5", "6", "7", "8", "9" }
local FRAME_MILLISECONDS, BAR_PIXELS = 1000 / 60, 4 -- for each millisecond
local graphics = love.graphics

graphics.setNewFont(14)

-- Draws a whole number that ends at `right`.
local function print_whole(number, right, top)
  repeat
    right = right - 9
    graphics.print(DIGITS[number % 10], right, top)
    number = math.floor(number / 10)
  until number == 0
end

local function print_time(label, seconds, is_running, top)
  graphics.setColor(1, 1, 1, is_running and 1 or 0.55)
  graphics.print(label, 12, top)
  if not seconds then return end
  local tenths = math.floor(seconds * 1e4 + 0.5)
  print_whole(math.floor(tenths / 10), 112, top)
  graphics.print(".", 112, top)
  print_whole(tenths % 10, 126, top)
  graphics.print("ms", 130, top)
  local fits = tenths / 10 <= FRAME_MILLISECONDS
  graphics.setColor(fits and 0.3 or 1, fits and 0.9 or 0.35, 0.35)
  graphics.rectangle("fill", 160, top + 4, tenths / 10 * BAR_PIXELS, 9)
end

function panel.draw(seconds, running, count)
  print_time("tnp", seconds.tnp, running == "tnp", 10)
  print_time("FFI loop", seconds.loop, running == "loop", 30)
  graphics.setColor(1, 1, 1, 0.7)
  graphics.rectangle("fill", 160 + FRAME_MILLISECONDS * BAR_PIXELS, 10, 1, 52)
  graphics.print("60 frames a second", 166 + FRAME_MILLISECONDS * BAR_PIXELS, 47)
  local bottom = graphics.getHeight() - 26
  print_whole(count, 66, bottom)
  graphics.print("particles.   Space switches between the two. Drag to move the obstacle.", 70, bottom)
end

return panel
