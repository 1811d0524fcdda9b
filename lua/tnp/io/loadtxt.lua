-- Reads a table of numbers from text.
local api = require "tnp.base.api"
local arrays = require "tnp.io.arrays"
local columns = require "tnp.io.text.columns"
local dtypes = require "tnp.runtime.dtypes"
local find_layout = require "tnp.io.text.layout"
local handles = require "tnp.io.handles"
local memory = require "tnp.runtime.memory"
local reading = require "tnp.io.text.reading"
local shapes = require "tnp.runtime.shapes"
local text_options = require "tnp.io.text.options"

---@class tnp
local M, takes = api.module()

---As NumPy does, drops axes of length 1 until `ndmin` are left.
---@param rows integer
---@param count integer of columns
---@param ndmin integer
---@return integer[]
local function squeezed_shape(rows, count, ndmin)
  if ndmin == 2 or rows ~= 1 and count ~= 1 then return { rows, count } end
  return (rows * count ~= 1 or ndmin == 1) and { rows * count } or {}
end

---@param text ffi.cdata*
---@param options tnp.io.Options
---@param dtype tnp.DType
---@param ndmin integer
---@return tnp.Array values, string[]? names
local function read_table(text, options, dtype, ndmin)
  local layout = find_layout(text, options, options.fail)
  if not layout then return memory.allocate(squeezed_shape(0, 1, ndmin), dtype) end

  local chosen = options.usecols and columns.resolve(options.usecols, layout, options.fail)
  local measured = reading.measure(text, layout, chosen or shapes.range(1, layout.width), options)
  chosen = chosen or columns.filled(layout, measured)
  local shape = squeezed_shape(tonumber(measured.rows) --[[@as integer]], #chosen, ndmin)
  local x = reading.numbers(text, measured, chosen, shape, dtype, options.fail)
  return x, layout.names and columns.keys(chosen, layout.names, options.usecols)
end

takes.loadtxt = "path, ..."
---Reads a table of numbers from a text file. It finds the delimiter and the header itself, and reads a blank
---cell as NaN. The keywords are:
---
---- `text`: a string to read, in place of the path.
---- `dtype`: float64 by default, or what `set_default_float` chose.
---- `usecols`: the positions or names of the columns to read; all by default.
---- `skiprows`, `max_rows`: how many lines to pass over, and how many rows to read; none and all by default.
---- `header`, `delimiter`, `decimal`, `comments`: found from the text by default.
---- `quotechar`, `encoding`: the double quote and UTF-8 by default.
---- `ndmin`, `unpack`: the fewest axes to give, and whether to transpose; 0 and false by default.
---
---    local x, names = tnp.loadtxt { text = "t,height\n0,1.5\n1,2.5\n" }
---    print(x)
---    --> [[0.  1.5]
---    -->  [1.  2.5]]
---    print(table.concat(assert(names), " ")) --> t height
---@param path string|table the file, or `{ text = s }` to read a string
---@param ... any a dtype, a table of keywords, or both
---@return tnp.Array values, string[]? column_names
function M.loadtxt(path, ...)
  local options, keywords = text_options.parse({ "ndmin", "unpack" }, path, ...)
  local dtype, ndmin = options.dtype or dtypes.default_float, text_options.count(keywords, "ndmin", 0, 2) or 0
  local function read(text) return read_table(text, options, dtype, ndmin) end
  local x, names = handles.with("text", options.fail, options.open, read)
  return arrays.deliver(x, dtype, keywords.unpack), names
end

return M
