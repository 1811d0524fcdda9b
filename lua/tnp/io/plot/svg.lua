-- The elements of a plot, as SVG text.
local errors = require "tnp.base.errors"
local unicode = require "tnp.io.unicode"

local svg = {}

local FONT_SIZE = 12
local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;", ["'"] = "&apos;" }
local ROUND = 'fill="none" stroke-linecap="round" stroke-linejoin="round"'

---Text that stays text. XML cannot hold control characters, U+FFFE or U+FFFF, even escaped.
---@param text string
---@return string
local function escaped(text)
  if not unicode.is_utf8(text) then errors.raise("a label must be UTF-8 text, not %s", errors.show(text)) end
  return (text:gsub("[%z\1-\31]", " "):gsub("\239\191[\190\191]", " "):gsub("[&<>\"']", ENTITIES))
end

---About how wide a text is drawn. The viewer chooses the font, so this errs on the wide side.
---@param text string
---@return number
function svg.width_of(text)
  local _, characters = text:gsub("[^\128-\191]", "")
  local _, wide = text:gsub("[\227-\244%umw]", "")
  return FONT_SIZE * (0.62 * characters + 0.3 * wide)
end

---@param x number
---@param y number
---@param anchor "start"|"middle"|"end"
---@param text string
---@param angle? number degrees clockwise
---@return string
function svg.text(x, y, anchor, text, angle)
  local turn = angle and (' transform="rotate(%d %.1f %.1f)"'):format(angle, x, y) or ""
  return ('<text x="%.1f" y="%.1f" text-anchor="%s"%s>%s</text>'):format(x, y, anchor, turn, escaped(text))
end

---@param colour string
---@param path string
---@return string
function svg.stroke(colour, path) return ('<path stroke="%s" fill="none" d="%s"/>'):format(colour, path) end

---@param numbers ffi.cdata*|number[]
---@param at integer
---@return string
local function line_piece(numbers, at)
  local x, y = numbers[at], numbers[at + 1]
  local is_joined = at > 0 and x == numbers[at - 2] and y == numbers[at - 1]
  return (is_joined and "" or ("M%.1f %.1f"):format(x, y))
    .. ("L%.1f %.1f"):format(numbers[at + 2], numbers[at + 3])
end

---A stroke of almost no length, with round ends, is a disc.
---@param numbers ffi.cdata*|number[]
---@param at integer
---@return string
local function point_piece(numbers, at) return ("M%.1f %.1fh.01"):format(numbers[at], numbers[at + 1]) end

---@param numbers ffi.cdata*|number[]
---@param at integer
---@return string
local function bar_piece(numbers, at)
  return ("M%.1f %.1fH%.1fV%.1fH%.1fz"):format(
    numbers[at],
    numbers[at + 1],
    numbers[at + 2],
    numbers[at + 3],
    numbers[at]
  )
end

local STYLES = {
  line = { piece = line_piece, attributes = 'stroke="%s" stroke-width="1.8" ' .. ROUND },
  points = { piece = point_piece, attributes = 'stroke="%s" stroke-width="5" stroke-opacity="0.8" ' .. ROUND },
  bars = { piece = bar_piece, attributes = 'fill="%s"' },
}

---@param series tnp.plot.Series
---@param marks tnp.plot.Marks
---@return string
function svg.marks(series, marks)
  local style, pieces = STYLES[series.kind], {}
  for i = 1, marks.count do
    pieces[i] = style.piece(marks.numbers, 4 * (i - 1))
  end
  return ('<path %s d="%s"/>'):format(style.attributes:format(series.colour), table.concat(pieces))
end

---A series' sample in the legend, centred on a point.
---@param series tnp.plot.Series
---@param x number
---@param y number
---@return string
function svg.swatch(series, x, y)
  local reach, rise = series.kind == "points" and 0 or 8, series.kind == "bars" and 5 or 0
  return svg.marks(series, { numbers = { [0] = x - reach, y - rise, x + reach, y + rise }, count = 1 })
end

---The whole file. Its parts are placed from the area's top left corner.
---@param picture tnp.plot.Frame
---@param parts string[]
---@return string
function svg.document(picture, parts)
  local size = ('width="%d" height="%d"'):format(picture.width, picture.height)
  return table.concat({
    ('<svg xmlns="http://www.w3.org/2000/svg" %s viewBox="0 0 %d %d">'):format(
      size,
      picture.width,
      picture.height
    ),
    ('<rect %s fill="white"/>'):format(size),
    ('<g transform="translate(%d %d)" font-family="sans-serif" font-size="%d">'):format(
      picture.left,
      picture.top,
      FONT_SIZE
    ),
    table.concat(parts, "\n"),
    "</g>\n</svg>\n",
  }, "\n")
end

return svg
