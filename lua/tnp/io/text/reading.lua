-- The core's two passes over a table whose layout is known: measuring it, and reading its numbers.
local arrays = require "tnp.io.arrays"
local doubts = require "tnp.io.text.doubts"
local dtypes = require "tnp.runtime.dtypes"
local ffi = require "ffi"
local handles = require "tnp.io.handles"
local lib = require "tnp.base.ffi"
local memory = require "tnp.runtime.memory"
local NO_LIMIT = require("tnp.io.text.options").NO_LIMIT

local reading = {}

local Table = ffi.typeof "tnp_table"

local WIDE_TYPES = { f = dtypes.float64, i = dtypes.int64, u = dtypes.uint64, b = dtypes.uint64 }

---The core's description of a table, not yet measured. It points into `layout`, which must outlive it.
---@param layout tnp.io.Layout
---@param options tnp.io.Options
---@return any
function reading.describe(layout, options)
  return Table(layout.dialect, layout.start, layout.width, options.max_rows)
end

---Counts the rows and chooses the decimal mark. Refuses a table that is ragged or ambiguous.
---@param text ffi.cdata*
---@param layout tnp.io.Layout
---@param numeric integer[] the columns that will be read as numbers
---@param options tnp.io.Options
---@return any measured
function reading.measure(text, layout, numeric, options)
  local used, measured = ffi.new("uint8_t[?]", layout.width), reading.describe(layout, options)
  for _, column in ipairs(numeric) do
    used[column - 1] = 1
  end
  handles.check(options.fail, lib.tnp_table_measure(text, measured, used))

  local mark_is_known = options.decimal or measured.decimal_line > 0
  local is_from_spreadsheet = string.char(layout.dialect.delimiter):find "[\t;|]"
  if is_from_spreadsheet and not mark_is_known then
    doubts.check_thousands(layout.rows, numeric, options.fail)
  end
  if options.max_rows == NO_LIMIT then doubts.check_totals(text, measured, options.fail) end
  return measured
end

---Reads columns, row by row, into an array of this shape. The array has 64-bit elements, and the caller
---converts it to `dtype`.
---@param text ffi.cdata*
---@param measured any
---@param columns integer[]
---@param shape tnp.Shape
---@param dtype tnp.DType
---@param fail tnp.io.Fail
---@return tnp.Array
function reading.numbers(text, measured, columns, shape, dtype, fail)
  local offsets = ffi.new("int64_t[?]", #columns)
  for i, column in ipairs(columns) do
    offsets[i - 1] = column - 1
  end
  local x = memory.allocate(shape, WIDE_TYPES[dtype.kind])
  handles.check(fail, lib.tnp_table_read(text, measured, offsets, #columns, dtype.code, arrays.data(x)))
  return x
end

return reading
