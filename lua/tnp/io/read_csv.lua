-- Reads a table whose columns may hold numbers or text.
local api = require "tnp.base.api"
local arrays = require "tnp.io.arrays"
local bit = require "bit"
local columns = require "tnp.io.text.columns"
local doubts = require "tnp.io.text.doubts"
local dtypes = require "tnp.runtime.dtypes"
local ffi = require "ffi"
local find_layout = require "tnp.io.text.layout"
local handles = require "tnp.io.handles"
local lib = require "tnp.base.ffi"
local ops = require "tnp.primitives"
local raw_pairs = require "tnp.base.raw_pairs"
local reading = require "tnp.io.text.reading"
local sample = require "tnp.io.text.sample"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local text_options = require "tnp.io.text.options"
local unicode = require "tnp.io.unicode"

---@class tnp
local M, takes = api.module()

local CELLS_PER_CALL = 4096

---@alias tnp.io.Column tnp.Array|string[]

---The type to read a column as, or nil for text. Integers too long for a double are usually identifiers, so
---they are read as int64 or text and never rounded.
---@param contents integer the core's flags
---@param dtype tnp.DType?
---@return tnp.DType?
local function type_of_column(contents, dtype)
  if bit.band(contents, lib.TNP_HAS_TEXT) ~= 0 then return nil end
  if dtype then return dtype end
  if bit.band(contents, lib.TNP_HAS_NON_INTEGER) ~= 0 then return dtypes.default_float end
  if bit.band(contents, lib.TNP_HAS_LONG_INTEGER) == 0 then return dtypes.float64 end -- see type_of_integers
  return bit.band(contents, lib.TNP_HAS_NON_INT64) == 0 and dtypes.int64 or nil
end

---@param text ffi.cdata*
---@param measured any
---@param wanted integer[]
---@param read table<integer, tnp.io.Column> where to put each column
local function read_strings(text, measured, wanted, read)
  local rows, width = tonumber(measured.rows), tonumber(measured.width)
  local step, cursor = math.ceil(CELLS_PER_CALL / width), ffi.new("tnp_cursor", measured.start)
  local cells, quote = ffi.new("tnp_cell[?]", step * width), measured.dialect.quote
  for _, column in ipairs(wanted) do
    read[column] = {}
  end
  for done = 0, #wanted > 0 and rows - 1 or -1, step do
    local count = math.min(step, rows - done)
    lib.tnp_table_cells(text, measured, cursor, count, cells)
    for _, column in ipairs(wanted) do
      local strings = read[column]
      for row = 1, count do
        local cell = cells[(row - 1) * width + column - 1]
        local value = sample.text_of(cell, quote)
        strings[done + row] = cell.is_ascii ~= 0 and value or unicode.composed(value)
      end
    end
  end
end

---The type for a column of integers: the default float, unless that would round one.
---@param x tnp.Array a table of float64
---@param position integer of the column
---@param contents integer the core's flags
---@return tnp.DType
local function type_of_integers(x, position, contents)
  local column = ops.select(x, 2, position)
  local rounded = ops.cast(ops.cast(column, dtypes.default_float), dtypes.float64)
  local is_rounded = ops.any(ops.greater(ops.absolute(rounded - column), 0), { 1 })
  if not is_rounded:item() then return dtypes.default_float end
  return bit.band(contents, lib.TNP_HAS_NON_INT64) == 0 and dtypes.int64 or dtypes.float64
end

---@param text ffi.cdata*
---@param measured any
---@param by_type table<tnp.DType, integer[]>
---@param contents ffi.cdata*? the flags of each column, if its type may still be chosen
---@param read table<integer, tnp.io.Column> where to put each column
---@param fail tnp.io.Fail
local function read_arrays(text, measured, by_type, contents, read, fail)
  for dtype, wanted in raw_pairs(by_type) do
    local x = reading.numbers(text, measured, wanted, { tonumber(measured.rows), #wanted }, dtype, fail)
    for i, column in ipairs(wanted) do
      local final = dtype
      if contents and dtype == dtypes.float64 and dtype ~= dtypes.default_float then
        final = scopes.aside(type_of_integers, x, i, contents[column - 1])
      end
      read[column] = arrays.deliver(ops.copy(ops.select(x, 2, i), final), final)
    end
  end
end

---Each column's name, or its position if it has none.
---@param chosen integer[]
---@param layout tnp.io.Layout
---@param options tnp.io.Options
---@return (string|integer)[]
local function unique_keys(chosen, layout, options)
  local names, keys, column_of = columns.keys(chosen, layout.names or {}, options.usecols), {}, {}
  for i, column in ipairs(chosen) do
    local key = (names[i] or "") ~= "" and unicode.composed(names[i]) or column
    if (column_of[key] or column) ~= column then
      local format = "columns %d and %d are both named %q; rename one, or choose by position with usecols"
      options.fail(format, column_of[key], column, key)
    end
    keys[i], column_of[key] = key, column
  end
  return keys
end

---@param text ffi.cdata*
---@param options tnp.io.Options
---@param strings tnp.io.Choices the columns to read as text, whatever they hold
---@return table<string|integer, tnp.io.Column>, (string|integer)[]
local function read_table(text, options, strings)
  local fail = options.fail
  local layout = find_layout(text, options, fail)
  if not layout then return {}, {} end
  local chosen = options.usecols and columns.resolve(options.usecols, layout, fail)
  local contents, is_forced = ffi.new("uint8_t[?]", layout.width), {}
  lib.tnp_table_classify(text, reading.describe(layout, options), contents)
  for _, column in ipairs(columns.resolve(strings, layout, fail)) do
    contents[column - 1], is_forced[column] = lib.TNP_HAS_TEXT, true
  end

  local numeric, textual, by_type = {}, {}, {}
  for _, column in ipairs(chosen or shapes.range(1, layout.width)) do
    local dtype = type_of_column(contents[column - 1], options.dtype)
    table.insert(dtype and numeric or textual, column)
    if dtype then
      by_type[dtype] = by_type[dtype] or {}
      table.insert(by_type[dtype], column)
    end
  end
  local measured, read = reading.measure(text, layout, numeric, options), {}
  read_arrays(text, measured, by_type, not options.dtype and contents or nil, read, fail)
  read_strings(text, measured, textual, read)
  for _, column in ipairs(textual) do
    if not is_forced[column] then doubts.warn_of_spoilt_numbers(read[column], column, layout) end
  end

  chosen = chosen or columns.filled(layout, measured)
  local keys, by_key = unique_keys(chosen, layout, options), {}
  for i, column in ipairs(chosen) do
    by_key[keys[i]] = read[column]
  end
  return by_key, keys
end

takes.read_csv = "path, ..."
---Reads a table as columns by name. A column of numbers is an array, and any other is a list of strings. It
---takes the keywords of `loadtxt`, except `ndmin` and `unpack`. One more, `strings`, lists columns to keep as
---text.
---
---    local birds = tnp.read_csv { text = "species,mass\nAdelie,3700\nGentoo,5100\n" }
---    print(birds.species[2], birds.mass) --> Gentoo  [3700. 5100.]
---@param path string|table the file, or `{ text = s }` to read a string
---@param ... any a table of keywords
---@return table<string|integer, any> columns
---@return (string|integer)[] names in the order of the file
function M.read_csv(path, ...)
  local options, keywords = text_options.parse({ "strings" }, path, ...)
  local strings = columns.parse(keywords.strings, "strings") or {}
  options.mixed = true
  return handles.with(
    "text",
    options.fail,
    options.open,
    function(text) return read_table(text, options, strings) end
  )
end

return M
