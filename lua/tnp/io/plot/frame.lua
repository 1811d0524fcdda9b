-- What surrounds the data: the title, the axes with their grid and labels, and the legend.
local errors = require "tnp.base.errors"
local svg = require "tnp.io.plot.svg"

local LINE, GAP, SWATCH = 17, 8, 24 -- pixels
local LEAST_AREA, SLANT = 40, math.sqrt(0.5)

---@class tnp.plot.Frame
---@field width integer of the whole picture
---@field height integer
---@field title string?
---@field xlabel string?
---@field ylabel string?
---@field left integer where the area starts
---@field top integer
---@field area tnp.plot.Area
---@field legend { series: tnp.plot.Series, x: number, row: integer }[]
---@field legend_top number
---@field is_slanted boolean? whether the names along x are

local frame = {}

---@param ticks { text: string }[]
---@return number
local function widest(ticks)
  local width = 0
  for _, tick in ipairs(ticks) do
    width = math.max(width, svg.width_of(tick.text))
  end
  return width
end

---The legend goes in rows above the area, where it hides no data.
---@param list tnp.plot.Series[]
---@param width number
---@return table[] entries, integer rows
local function lay_out_legend(list, width)
  local entries, x, rows = {}, math.huge, 0
  for _, series in ipairs(list) do
    if series.label then
      local needed = SWATCH + svg.width_of(series.label)
      if x + needed > width then
        x, rows = 0, rows + 1
      end
      entries[#entries + 1], x = { series = series, x = x, row = rows }, x + needed + GAP
    end
  end
  return entries, rows
end

---Makes ticks of the names along the x axis. They are slanted if they do not fit side by side, and some are
---left out if they would still overlap.
---@param picture tnp.plot.Frame
---@param categories string[]
local function name_ticks(picture, categories)
  local axis, ticks = picture.area.x, {}
  local spacing = math.abs(axis.pixels_per_unit)
  for position = 1, #categories, math.ceil(LINE / spacing) do
    local pixel = axis:pixel(position)
    if pixel >= 0 and pixel <= picture.area.width then
      ticks[#ticks + 1] = { value = position, text = categories[position] }
    end
  end
  axis.ticks, picture.is_slanted = ticks, widest(ticks) > spacing
end

---Chooses the ticks, and sizes the plotting area to the room that the labels leave.
---@param picture tnp.plot.Frame with its size and labels
---@param x tnp.plot.Axis
---@param y tnp.plot.Axis
---@param list tnp.plot.Series[]
---@param categories string[]?
function frame.lay_out(picture, x, y, list, categories)
  y:choose_ticks(picture.height / 70)
  x:choose_ticks(picture.width / 100)
  if widest(x.ticks) > 60 then x:choose_ticks(picture.width / (2 * widest(x.ticks))) end
  picture.left = math.ceil(2 * GAP + widest(y.ticks) + (picture.ylabel and LINE + GAP / 2 or 0))
  local right = categories and 2 * GAP or math.max(2 * GAP, math.ceil(widest(x.ticks) / 2))
  local area = { x = x, y = y, width = picture.width - picture.left - right }
  picture.area = area
  x:place(0, math.max(area.width, LEAST_AREA))
  if categories then name_ticks(picture, categories) end

  local legend, rows = lay_out_legend(list, area.width)
  picture.legend, picture.legend_top = legend, GAP + (picture.title and LINE + GAP or 0)
  picture.top = picture.legend_top + rows * LINE + GAP / 2
  local slant = picture.is_slanted and math.min(SLANT * widest(x.ticks), picture.height / 3) or 0
  area.height = picture.height
    - picture.top
    - math.ceil(LINE + GAP + slant + (picture.xlabel and LINE + GAP / 2 or 0))
  if math.min(area.width, area.height) < LEAST_AREA then
    errors.raise "the labels leave no room for the data; pass a greater `width` and `height`, or label fewer series"
  end
  y:place(area.height, 0)
end

---The elements that go beneath the data, with (0, 0) at the area's top left corner.
---@param picture tnp.plot.Frame
---@return string[]
function frame.draw(picture)
  local area, grid, parts = picture.area, {}, {}
  local function add(part) parts[#parts + 1] = part end
  for _, tick in ipairs(area.y.ticks) do
    local y = area.y:pixel(tick.value)
    grid[#grid + 1] = ("M0 %.1fH%d"):format(y, area.width)
    add(svg.text(-GAP, y + 4, "end", tick.text))
  end
  for _, tick in ipairs(area.x.ticks) do
    local x, is_slanted = area.x:pixel(tick.value), picture.is_slanted
    grid[#grid + 1] = ("M%.1f 0V%d"):format(x, area.height)
    add(
      svg.text(x, area.height + LINE, is_slanted and "end" or "middle", tick.text, is_slanted and -45 or nil)
    )
  end
  add(svg.stroke("#e4e4e4", table.concat(grid)))
  add(svg.stroke("#888888", ("M0 0V%dH%d"):format(area.height, area.width)))

  if picture.title then
    local title = svg.text(area.width / 2, GAP + LINE - 2 - picture.top, "middle", picture.title)
    add(('<g font-size="15" font-weight="bold">%s</g>'):format(title))
  end
  if picture.xlabel then
    add(svg.text(area.width / 2, picture.height - picture.top - GAP, "middle", picture.xlabel))
  end
  if picture.ylabel then
    add(svg.text(LINE - picture.left, area.height / 2, "middle", picture.ylabel, -90))
  end
  for _, entry in ipairs(picture.legend) do
    local y = picture.legend_top + (entry.row - 0.5) * LINE - picture.top
    add(svg.swatch(entry.series, entry.x + SWATCH / 2 - 2, y))
    add(svg.text(entry.x + SWATCH, y + 4, "start", entry.series.label))
  end
  return parts
end

return frame
