-- Draws lines, points and bars as an SVG file.
local api = require "tnp.base.api"
local arrays = require "tnp.io.arrays"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local frame = require "tnp.io.plot.frame"
local handles = require "tnp.io.handles"
local lib = require "tnp.base.ffi"
local marks = require "tnp.io.plot.marks"
local memory = require "tnp.runtime.memory"
local new_axis = require "tnp.io.plot.axis"
local new_raster = require "tnp.io.plot.raster"
local ops = require "tnp.primitives"
local parse_series = require "tnp.io.plot.series"
local shapes = require "tnp.runtime.shapes"
local svg = require "tnp.io.plot.svg"
local values = require "tnp.array.values"

local abs, huge, max, min = math.abs, math.huge, math.max, math.min

---@class tnp
local M, takes = api.module()

local KEYWORDS =
  { "kind", "title", "xlabel", "ylabel", "xscale", "yscale", "xlim", "ylim", "width", "height" }

---A mark is a segment, a point or a bar. Above this many, the series with the most are painted as pixels, to
---keep the file small.
local MAX_LISTED_MARKS = 20000
local BAR_SHARE, MAX_SIDE = 0.8, 8192

---The least distance between neighbouring bars of a series, in the axis's units.
---@param list tnp.plot.Series[]
---@param is_log boolean
---@return number spacing, integer count of series of bars
local function bar_spacing(list, is_log)
  local spacing, count = huge, 0
  for _, series in ipairs(list) do
    if series.kind == "bars" then
      local sorted = values.on_host(ops.sort(series.arrays[1], 1))
      local x = arrays.data(sorted)
      for i = 1, series.count - 1 do
        local gap = abs(is_log and math.log10(x[i] / x[i - 1]) or x[i] - x[i - 1])
        if gap > 0 and gap < spacing then spacing = gap end
      end
      memory.hold(sorted)
      count = count + 1
    end
  end
  return spacing < huge and spacing or 1, count
end

---Widens the axes to hold the points at which both values are finite.
---@param series tnp.plot.Series
---@param x tnp.plot.Axis
---@param y tnp.plot.Axis
local function include(series, x, y)
  local xs, ys, left, right, bottom, top = series.x, series.y, huge, -huge, huge, -huge
  for i = 0, series.count - 1 do
    if abs(xs[i]) < huge and abs(ys[i]) < huge then
      left, right, bottom, top = min(left, xs[i]), max(right, xs[i]), min(bottom, ys[i]), max(top, ys[i])
    end
  end
  if left > right then return end
  x:include(left)
  x:include(right)
  y:include(bottom)
  y:include(top)
end

---@param list tnp.plot.Series[]
---@param area tnp.plot.Area
---@param spacing number
---@param bar_count integer
---@return tnp.plot.Marks[]
local function mark_all(list, area, spacing, bar_count)
  local marked, taken = {}, ffi.new("int32_t[?]", (area.width + 1) * (area.height + 1))
  local bar_width, bar_start = BAR_SHARE * spacing / max(bar_count, 1), -BAR_SHARE * spacing / 2
  for number, series in ipairs(list) do
    if series.kind == "bars" then
      marked[number] = marks.bars(series, area, bar_start, bar_start + bar_width)
      bar_start = bar_start + bar_width
    elseif series.kind == "points" then
      marked[number] = marks.points(series, area, taken, number)
    else
      marked[number] = marks.line(series, area)
    end
  end
  return marked
end

---Adds the data to a picture's SVG elements. Series painted as pixels go first, so that they cannot hide
---those drawn as shapes.
---@param parts string[]
---@param list tnp.plot.Series[]
---@param marked tnp.plot.Marks[]
---@param area tnp.plot.Area
local function draw_data(parts, list, marked, area)
  local total, listed, colours, raster = 0, {}, {}, new_raster(area)
  for _, own in ipairs(marked) do
    total = total + own.count
  end
  for number, series in ipairs(list) do
    colours[number] = series.colour
    if total > MAX_LISTED_MARKS and marked[number].count > MAX_LISTED_MARKS / (2 * #list) then
      raster[series.kind](raster, number, marked[number])
    else
      listed[#listed + 1] = svg.marks(series, marked[number])
    end
  end
  local paths = total > MAX_LISTED_MARKS and raster:paths(colours) or {}
  for _, colour in ipairs(colours) do
    if paths[colour] then
      local path = svg.stroke(colour, table.concat(paths[colour]))
      parts[#parts + 1], paths[colour] = ('<g shape-rendering="crispEdges">%s</g>'):format(path), nil
    end
  end
  parts[#parts + 1] = table.concat(listed, "\n")
end

---@param keywords table<string, any>
---@return tnp.plot.Frame
local function new_picture(keywords)
  local picture = {}
  for _, name in ipairs { "title", "xlabel", "ylabel" } do
    picture[name] = keywords[name] and tostring(keywords[name])
  end
  picture.width = shapes.whole(keywords.width or 640, "`width`")
  picture.height = shapes.whole(keywords.height or 400, "`height`")
  if max(picture.width, picture.height) > MAX_SIDE then
    errors.raise("`width` and `height` are at most %d", MAX_SIDE)
  end
  return picture
end

---@param series any
---@param keywords table<string, any>
---@return string
local function draw(series, keywords)
  local list, categories = parse_series(series, keywords.kind)
  local picture, x, y = new_picture(keywords), new_axis("x", keywords.xscale), new_axis("y", keywords.yscale)
  for _, one in ipairs(list) do
    include(one, x, y)
  end
  local spacing, bar_count = bar_spacing(list, x.is_log)
  if categories then spacing = 1 end
  if bar_count > 0 or categories then
    x.low, x.high = x.low - spacing / 2, x.high + spacing / 2
  end
  if bar_count > 0 and not y.is_log then y:include(0) end
  x:settle(keywords.xlim, false)
  y:settle(keywords.ylim, bar_count > 0 and not y.is_log)

  frame.lay_out(picture, x, y, list, categories)
  local parts = frame.draw(picture)
  draw_data(parts, list, mark_all(list, picture.area, spacing, bar_count), picture.area)
  return svg.document(picture, parts)
end

takes.plot = "path, series, ..."
---Draws lines, points or bars as an SVG file. A series is an array of y values, or a table with `y` and any
---of `x`, `label`, `kind` and `color`. The keywords are:
---
---- `kind`: "line", "points" or "bars", for the series that name none; "line" by default.
---- `title`, `xlabel`, `ylabel`: none by default.
---- `xscale`, `yscale`: "log" for a logarithmic axis; linear by default.
---- `xlim`, `ylim`: the range of an axis, as a pair; by default it fits the data.
---- `width`, `height`: in pixels; 640 and 400 by default.
---
---    local x = tnp.linspace(0, 2 * tnp.pi)
---    tnp.plot("waves.svg", {
---      { x = x, y = tnp.sin(x), label = "sine" },
---      { x = x, y = tnp.cos(x), label = "cosine", kind = "points" },
---    }, { title = "Waves", xlabel = "angle" })
---@param path string
---@param series any one series, or a list of them
---@param ... table<string, any> the keywords
function M.plot(path, series, ...)
  local keywords = ...
  local has_values = type(keywords) == "cdata" or type(keywords) == "table" and type(keywords[1]) ~= "nil"
  if type(series) == "nil" or select("#", ...) > 1 or has_values then
    errors.raise "takes a path, the series and keywords, as in tnp.plot(path, { x = x, y = y }, { title = t })"
  end
  local fail = handles.check_path(path)
  local ending = path:lower():match "%.(%a+)$"
  if ending == "png" or ending == "jpg" or ending == "jpeg" or ending == "pdf" then
    fail "a plot is an SVG file; end the path in .svg"
  end
  local text = draw(series, api.keywords(keywords, KEYWORDS))
  handles.replace(
    path,
    false,
    function(output) handles.check(fail, lib.tnp_output_write(output, text, #text)) end
  )
end

return M
