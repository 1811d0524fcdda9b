-- Paints marks onto a grid of pixels when there are too many to write one by one. The size of the grid then
-- limits the size of the file.
local ffi = require "ffi"

local abs, floor, max, min = math.abs, math.floor, math.max, math.min

local PROBES = 8

---@class tnp.plot.Raster
---@field owners ffi.cdata* for each pixel, the number of the last series to cover it, or 0
---@field width integer
---@field height integer
local Raster = {}
Raster.__index = Raster

---Paints the pixels from (left, top) to (right, bottom), both included, as far as they are on the grid.
---@param number integer
function Raster:fill(number, left, top, right, bottom)
  local owners, width = self.owners, self.width
  for y = max(top, 0), min(bottom, self.height - 1) do
    for x = max(left, 0), min(right, width - 1) do
      owners[y * width + x] = number
    end
  end
end

---Whether a few points along a segment are all painted by this series already. In a dense plot most segments
---are, and skipping them saves time.
---@param number integer
---@return boolean
function Raster:seems_painted(number, x, y, dx, dy)
  local owners, width, misses = self.owners, self.width, 0
  for probe = 0, PROBES do
    local part = probe / PROBES
    misses = misses + abs(owners[floor(y + part * dy) * width + floor(x + part * dx)] - number)
  end
  return misses == 0
end

---@param number integer
---@param marks tnp.plot.Marks
function Raster:line(number, marks)
  local owners, width, numbers = self.owners, self.width, marks.numbers
  for at = 0, 4 * marks.count - 1, 4 do
    local x, y = numbers[at], numbers[at + 1]
    local dx, dy = numbers[at + 2] - x, numbers[at + 3] - y
    local steps = floor(max(abs(dx), abs(dy))) + 1
    if steps < 2 * PROBES or not self:seems_painted(number, x, y, dx, dy) then
      for step = 0, steps do
        -- Lines are two pixels wide. That also limits how often the colour changes along a row.
        local part = step / steps
        local pixel = floor(y + part * dy) * width + floor(x + part * dx)
        owners[pixel], owners[pixel + 1] = number, number
      end
    end
  end
end

---@param number integer
---@param marks tnp.plot.Marks
function Raster:points(number, marks)
  for at = 0, 4 * marks.count - 1, 4 do
    local x, y = floor(marks.numbers[at]), floor(marks.numbers[at + 1])
    self:fill(number, x - 1, y - 1, x + 1, y + 1)
  end
end

---@param number integer
---@param marks tnp.plot.Marks
function Raster:bars(number, marks)
  local numbers = marks.numbers
  for at = 0, 4 * marks.count - 1, 4 do
    self:fill(
      number,
      floor(numbers[at]),
      floor(numbers[at + 1]),
      floor(numbers[at + 2] - 0.5),
      floor(numbers[at + 3])
    )
  end
end

---For each colour, an SVG path that strokes its runs of pixels along the rows.
---@param colours string[] of each series
---@return table<string, string[]> pieces
function Raster:paths(colours)
  local pieces, last_x, last_y = {}, {}, {}
  for y = 0, self.height - 1 do
    local row, start = self.owners + y * self.width, 0
    for x = 1, self.width do
      local colour = colours[row[start]]
      if x == self.width or colours[row[x]] ~= colour then
        if colour then
          pieces[colour] = pieces[colour] or { "M0 .5" }
          local move = ("m%d %dh%d"):format(
            start - (last_x[colour] or 0),
            y - (last_y[colour] or 0),
            x - start
          )
          table.insert(pieces[colour], move)
          last_x[colour], last_y[colour] = x, y
        end
        start = x
      end
    end
  end
  return pieces
end

---@param area tnp.plot.Area
---@return tnp.plot.Raster
return function(area)
  -- Marks may lie on the area's far edges, and a line reaches one pixel further.
  local width, height = area.width + 2, area.height + 1
  return setmetatable(
    { owners = ffi.new("int32_t[?]", width * height), width = width, height = height },
    Raster
  )
end
