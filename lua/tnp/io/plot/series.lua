-- Checks what the user gave to be plotted, and gets its values.
local api = require "tnp.base.api"
local arrays = require "tnp.io.arrays"
local dtypes = require "tnp.runtime.dtypes"
local eager = require "tnp.runtime.eager"
local errors = require "tnp.base.errors"
local is_colour = require "tnp.io.plot.colours"
local memory = require "tnp.runtime.memory"
local raw_pairs = require "tnp.base.raw_pairs"
local shapes = require "tnp.runtime.shapes"

local KEYS = { "x", "y", "label", "kind", "color" }
local KINDS = { line = true, points = true, bars = true }

---Okabe and Ito's colours, which people with colour blindness can tell apart, and a grey.
local COLOURS = { "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#888888" }

---@class tnp.plot.Series
---@field x ffi.cdata* doubles, from index 0
---@field y ffi.cdata*
---@field count integer
---@field kind "line"|"points"|"bars"
---@field label string?
---@field colour string
---@field arrays tnp.Array[] the two arrays that `x` and `y` point into

---@param value any
---@param what string
---@return tnp.Array values 1-d float64 on the CPU
local function to_doubles(value, what)
  local x = arrays.to_save(value, what)
  if x._ndim ~= 1 or dtypes.of(x).kind == "c" then
    errors.raise(
      "%s must be a 1-d array of real numbers, not %s; give each line as a series",
      what,
      errors.show(x)
    )
  end
  local doubles = memory.allocate(shapes.of(x), dtypes.float64)
  eager.assign(doubles, x)
  return doubles
end

---@class tnp.plot.Categories
---@field [integer] string in order of first appearance
---@field [string] integer

---The positions along the axis, for an `x` that is absent or is a list of names.
---@param names string[]?
---@param count integer
---@param categories tnp.plot.Categories
---@return tnp.Array
local function positions_of(names, count, categories)
  local x = memory.allocate({ count }, dtypes.float64)
  local data = arrays.data(x)
  for i = 1, count do
    local name = names and names[i]
    if names and type(name) ~= "string" then errors.raise("`x` mixes names with %s", errors.show(name)) end
    if name and not categories[name] then
      categories[#categories + 1], categories[name] = name, #categories + 1
    end
    data[i - 1] = name and categories[name] or i
  end
  return x
end

---Refuses two bars with one name, since the taller would hide the other and pass for their total.
---@param names string[]
local function check_distinct(names)
  local seen = {}
  for _, name in ipairs(names) do
    if seen[name] then
      errors.raise(
        "two bars are named %s; give one value for each name, such as their sum",
        errors.show(name)
      )
    end
    seen[name] = true
  end
end

---@param given any
---@param number integer
---@param default_kind any
---@param categories tnp.plot.Categories
---@return tnp.plot.Series, boolean has_names
local function parse_one(given, number, default_kind, categories)
  local has_keys = type(given) == "table" and type(given[1]) == "nil" and type((next(given))) ~= "nil"
  given = has_keys and api.keywords(given, KEYS) or { y = given }
  if type(given.y) == "nil" then errors.raise("series %d has no `y`", number) end
  local y = to_doubles(given.y, "`y`")
  local names = type(given.x) == "table" and type(given.x[1]) == "string" and given.x or nil
  local x = given.x and not names and to_doubles(given.x, "`x`")
    or positions_of(names, names and #names or y._size, categories)
  if x._size ~= y._size then
    errors.raise("series %d has %d values of `x` and %d of `y`", number, x._size, y._size)
  end

  local kind, colour =
    given.kind or default_kind or "line", given.color or COLOURS[(number - 1) % #COLOURS + 1]
  if not KINDS[kind] then
    errors.raise('`kind` must be "line", "points" or "bars", not %s', errors.show(kind))
  end
  if not is_colour(colour) then
    errors.raise('`color` must be a CSS name such as "red", or like "#ff0000", not %s', errors.show(colour))
  end
  if names and kind == "bars" then check_distinct(names) end
  local series = { x = arrays.data(x), y = arrays.data(y), count = y._size, arrays = { x, y } }
  series.kind, series.colour, series.label = kind, colour, given.label and tostring(given.label)
  return series, names ~= nil
end

---@param value any
---@return boolean
local function is_single_value(value)
  return type(value) == "number"
    or type(value) == "boolean"
    or type(value) == "cdata" and arrays.to_save(value, "")._ndim == 0
end

---@param given any one series or a list of them
---@param default_kind any
---@return tnp.plot.Series[] list, string[]? categories the names along the x axis
return function(given, default_kind)
  local is_list = type(given) == "table" and type(given[1]) ~= "nil" and not is_single_value(given[1])
  local list, categories, named = {}, {}, 0
  for number, one in ipairs(is_list and given or { given }) do
    local series, has_names = parse_one(one, number, default_kind, categories)
    list[number], named = series, named + (has_names and 1 or 0)
  end
  for key in raw_pairs(is_list and given or {}) do
    if type(key) == "number" and key > #list then errors.raise("series %d is nil", #list + 1) end
    if not list[key] then
      local remedy = 'write a series as { y = y, label = "a" }, and the keywords in a table after the list'
      errors.raise("the list of series has the key %s; %s", errors.show(key), remedy)
    end
  end
  if named > 0 and named < #list then errors.raise "if one series has names as `x`, all must" end
  return list, named > 0 and categories or nil
end
