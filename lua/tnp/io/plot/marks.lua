-- Turns a series into marks in pixels, leaving out those that would not change the picture.
local ffi = require "ffi"

local abs, floor, huge, max, min = math.abs, math.floor, math.huge, math.max, math.min

local marks = {}

---A list of marks, each four numbers: the ends of a segment, the opposite corners of a bar, or one point
---twice.
---@class tnp.plot.Marks
---@field numbers ffi.cdata*
---@field count integer

---The plotting area has its top left corner at (0, 0).
---@class tnp.plot.Area
---@field width integer
---@field height integer
---@field x tnp.plot.Axis
---@field y tnp.plot.Axis

---@param capacity integer
---@return tnp.plot.Marks
local function new_marks(capacity) return { numbers = ffi.new("float[?]", 4 * capacity), count = 0 } end

---@param list tnp.plot.Marks
---@param x1 number
---@param y1 number
---@param x2 number
---@param y2 number
local function add(list, x1, y1, x2, y2)
  local numbers, at = list.numbers, 4 * list.count
  numbers[at], numbers[at + 1], numbers[at + 2], numbers[at + 3] = x1, y1, x2, y2
  list.count = list.count + 1
end

---Liang-Barsky clipping on one axis. `enter` and `leave` are fractions of the way along a segment, and are
---narrowed to where the coordinate is from 0 to `size`.
---@return number enter, number leave
local function clip(from, to, size, enter, leave)
  if from == to then return enter, from >= 0 and from <= size and leave or -1 end
  local a, b = -from / (to - from), (size - from) / (to - from)
  return max(enter, min(a, b)), min(leave, max(a, b))
end

---@return number
local function between(from, to, part, size) return min(max(from + part * (to - from), 0), size) end

---Adds the part of a segment that is inside the area.
---@param list tnp.plot.Marks
---@param area tnp.plot.Area
local function add_segment(list, area, x1, y1, x2, y2)
  local width, height = area.width, area.height
  if min(x1, y1, x2, y2, width - max(x1, x2), height - max(y1, y2)) >= 0 then
    return add(list, x1, y1, x2, y2)
  end
  local enter, leave = clip(y1, y2, height, clip(x1, x2, width, 0, 1))
  if enter > leave then return end
  add(
    list,
    between(x1, x2, enter, width),
    between(y1, y2, enter, height),
    between(x1, x2, leave, width),
    between(y1, y2, leave, height)
  )
end

---A value's pixel, clamped so that arithmetic on it cannot overflow.
---@param axis tnp.plot.Axis
---@param value number
---@return number
local function bounded_pixel(axis, value) return min(max(axis:pixel(value), -1e12), 1e12) end

---Consecutive points within one column of pixels become one upright segment from the lowest to the
---highest, so no spike is lost. NaN and infinity break the line.
---@param series tnp.plot.Series
---@param area tnp.plot.Area
---@return tnp.plot.Marks
function marks.line(series, area)
  local list, xs, ys = new_marks(series.count), series.x, series.y
  local column, last_x, last_y, top, bottom = nil, 0, 0, 0, 0
  local merged, is_alone = false, false
  for i = 0, series.count do
    local is_finite = i < series.count and abs(xs[i]) < huge and abs(ys[i]) < huge
    local x, y = 0, 0
    if is_finite then
      x, y = bounded_pixel(area.x, xs[i]), bounded_pixel(area.y, ys[i])
    end
    if is_finite and floor(x) == column then
      top, bottom, merged = min(top, y), max(bottom, y), true
    else
      -- A line that never leaves one pixel is drawn as a dash, so that it can be seen.
      local reach = is_alone and not is_finite and bottom - top < 1 and 2 or 0
      if merged or reach > 0 then add_segment(list, area, last_x - reach, top, last_x + reach, bottom) end
      if column and is_finite then add_segment(list, area, last_x, last_y, x, y) end
      is_alone, merged = is_finite and not column, false
      column, top, bottom = is_finite and floor(x) or nil, y, y
    end
    last_x, last_y = x, y
  end
  return list
end

---Keeps only the first point that falls in each pixel.
---@param series tnp.plot.Series
---@param area tnp.plot.Area
---@param taken ffi.cdata* for each pixel, the last series with a point there
---@param number integer of this series
---@return tnp.plot.Marks
function marks.points(series, area, taken, number)
  local list, width, height =
    new_marks(min(series.count, (area.width + 1) * (area.height + 1))), area.width, area.height
  for i = 0, series.count - 1 do
    local x, y = area.x:pixel(series.x[i]), area.y:pixel(series.y[i])
    if x > -0.5 and x < width + 0.5 and y > -0.5 and y < height + 0.5 then
      local pixel = floor(y + 0.5) * (width + 1) + floor(x + 0.5)
      if taken[pixel] ~= number then
        taken[pixel] = number
        add(list, x, y, x, y)
      end
    end
  end
  return list
end

---Bars narrower than a pixel are widened to one, and merged with their neighbours in it.
---@param series tnp.plot.Series
---@param area tnp.plot.Area
---@param from number where a bar starts, relative to its x and in the axis's units
---@param to number
---@return tnp.plot.Marks
function marks.bars(series, area, from, to)
  local list, scale, width, height = new_marks(series.count), area.x.pixels_per_unit, area.width, area.height
  local foot = min(max(area.y.is_log and area.y.start or area.y:pixel(0), 0), height)
  local is_thin, mark_in = abs((to - from) * scale) < 1, {}
  for i = 0, series.count - 1 do
    if abs(series.x[i]) < huge and abs(series.y[i]) < huge then
      local x, y = area.x:pixel(series.x[i]), min(max(area.y:pixel(series.y[i]), 0), height)
      local left, right = x + min(from * scale, to * scale), x + max(from * scale, to * scale)
      if is_thin then
        left, right = floor(left), floor(left) + 1
      end
      local at = is_thin and mark_in[left]
      if at then
        list.numbers[at + 1], list.numbers[at + 3] =
          min(list.numbers[at + 1], y), max(list.numbers[at + 3], y)
      elseif right > 0 and left < width then
        mark_in[left] = 4 * list.count
        add(list, max(left, 0), min(y, foot), min(right, width), max(y, foot))
      end
    end
  end
  return list
end

return marks
