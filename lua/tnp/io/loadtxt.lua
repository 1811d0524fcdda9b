-- Reads a table of numbers from a text file.
local api = require "tnp.base.api"
local arrays = require "tnp.io.arrays"
local doubts = require "tnp.io.doubts"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local find_layout = require "tnp.io.layout"
local handles = require "tnp.io.handles"
local lib = require "tnp.base.ffi"
local memory = require "tnp.runtime.memory"
local shapes = require "tnp.runtime.shapes"

---@class tnp
local M, takes = api.module()

-- stylua: ignore
local KEYWORDS = {
  "dtype", "usecols", "skiprows", "max_rows", "header", "delimiter", "decimal", "comments", "quotechar",
  "ndmin", "unpack",
}

local Table = ffi.typeof "tnp_table"

local NO_LIMIT = 2 ^ 53
local WIDE_TYPES = { f = dtypes.float64, i = dtypes.int64, u = dtypes.uint64, b = dtypes.uint64 }

---@param keywords table<string, any>
---@param name string
---@param least integer
---@param most? number
---@return integer?
local function count_option(keywords, name, least, most)
  if type(keywords[name]) == "nil" then return nil end
  local count = shapes.whole(keywords[name], ("`%s`"):format(name))
  if count < least then errors.raise("`%s` must be at least %d, not %d", name, least, count) end
  if most and count > most then errors.raise("`%s` must be at most %d, not %d", name, most, count) end
  return math.min(count, NO_LIMIT)
end

---@param keywords table<string, any>
---@param name string
---@param pattern string
---@param description string
---@return string?
local function text_option(keywords, name, pattern, description)
  local value = keywords[name]
  if type(value) == "nil" or type(value) == "string" and value:find(pattern) then return value end
  return errors.raise("`%s` must be %s, not %s", name, description, errors.show(value))
end

---@param keywords table<string, any>
---@return tnp.io.Options
local function parse_options(keywords)
  local options = {
    delimiter = text_option(keywords, "delimiter", "^[\1-\9 %p]$", "one punctuation mark, a tab or a space"),
    decimal = text_option(keywords, "decimal", "^[.,]$", '"." or ","'),
    comments = keywords.comments == false and "" or text_option(
      keywords,
      "comments",
      "^[!-~]" .. ("[!-~]?"):rep(7) .. "$",
      "false, or up to 8 characters"
    ) or "#",
    quotechar = keywords.quotechar == false and ""
      or text_option(keywords, "quotechar", "^%p$", "false, or one punctuation mark")
      or '"',
    header = keywords.header,
    skiprows = count_option(keywords, "skiprows", 0) or 0,
    max_rows = count_option(keywords, "max_rows", 0) or NO_LIMIT,
  }
  if type(options.header) ~= "boolean" then
    options.header = count_option(keywords, "header", options.skiprows + 1)
  end
  if options.delimiter == "#" and not keywords.comments then options.comments = "" end
  if options.delimiter == options.quotechar or options.delimiter == options.comments then
    errors.raise("the delimiter %q must differ from `comments` and `quotechar`", options.delimiter)
  end
  return options
end

---@param name string
---@param names string[]?
---@param fail tnp.io.Fail
---@return integer
local function column_named(name, names, fail)
  if not names then return fail("it has no header, so `usecols` cannot name %s", errors.show(name)) end
  local found
  for column, candidate in ipairs(names) do
    if candidate == name and found then fail("columns %d and %d are both named %q", found, column, name) end
    found = candidate == name and column or found
  end
  return found or fail("it has no column %s, among %s", errors.show(name), arrays.show_names(names))
end

---@param usecols any
---@param layout tnp.io.Layout
---@param fail tnp.io.Fail
---@return integer[]
local function chosen_columns(usecols, layout, fail)
  if type(usecols) == "string" then usecols = { usecols } end
  if type(usecols) ~= "table" then usecols = shapes.wholes(usecols, "`usecols`") end
  local columns = {}
  for i, choice in ipairs(usecols) do
    local column = type(choice) == "string" and column_named(choice, layout.names, fail)
      or shapes.whole(choice, "a column in `usecols`")
    if column == 0 then errors.raise "`usecols` has column 0, but tnp counts from 1" end
    columns[i] = column > 0 and column or layout.last_filled + 1 + column
    if columns[i] < 1 or columns[i] > layout.width then
      fail("`usecols` has column %d, but the table has %d", column, layout.last_filled)
    end
  end
  return columns
end

---All columns but those at either edge with no name and no value, which are a spreadsheet's margins.
---@param layout tnp.io.Layout
---@param measured any
---@return integer[]
local function filled_columns(layout, measured)
  local first = tonumber(measured.first_filled) + 1
  local last = tonumber(measured.end_filled) --[[@as integer]]
  for column, name in ipairs(layout.names or {}) do
    if name ~= "" then
      first, last = math.min(first, column), math.max(last, column)
    end
  end
  if first > last then return shapes.range(1, layout.last_filled) end
  return shapes.range(first, last)
end

---As NumPy does, drops axes of length 1 until `ndmin` are left.
---@param rows integer
---@param columns integer
---@param ndmin integer
---@return integer[]
local function squeezed_shape(rows, columns, ndmin)
  if ndmin == 2 or rows ~= 1 and columns ~= 1 then return { rows, columns } end
  return (rows * columns ~= 1 or ndmin == 1) and { rows * columns } or {}
end

---@class tnp.io.Request
---@field options tnp.io.Options
---@field dtype tnp.DType
---@field usecols any
---@field ndmin integer

---@param text ffi.cdata*
---@param request tnp.io.Request
---@param fail tnp.io.Fail
---@return tnp.Array values in the widest type of the kind
---@return string[]? names
local function read_table(text, request, fail)
  local wide_type = WIDE_TYPES[request.dtype.kind]
  local layout = find_layout(text, request.options, fail)
  if not layout then return memory.allocate(squeezed_shape(0, 1, request.ndmin), wide_type) end

  local columns = request.usecols and chosen_columns(request.usecols, layout, fail)
  local used = ffi.new("uint8_t[?]", layout.width, columns and 0 or 1)
  for _, column in ipairs(columns or {}) do
    used[column - 1] = 1
  end
  local measured = Table(layout.dialect, layout.start, layout.width, request.options.max_rows) --[[@as any]]
  handles.check(fail, lib.tnp_table_measure(text, measured, used))
  columns = columns or filled_columns(layout, measured)

  local mark_is_known = request.options.decimal or measured.decimal_line > 0
  local is_from_spreadsheet = string.char(layout.dialect.delimiter):find "[\t;|]"
  if is_from_spreadsheet and not mark_is_known then doubts.check_thousands(layout.rows, columns, fail) end
  if request.options.max_rows == NO_LIMIT then doubts.check_totals(text, measured, fail) end

  local offsets, names = ffi.new("int64_t[?]", #columns), layout.names and {}
  for i, column in ipairs(columns) do
    offsets[i - 1] = column - 1
    if names then names[i] = layout.names[column] end
  end
  local rows = tonumber(measured.rows) --[[@as integer]]
  local x = memory.allocate(squeezed_shape(rows, #columns, request.ndmin), wide_type)
  handles.check(
    fail,
    lib.tnp_table_read(text, measured, offsets, #columns, request.dtype.code, arrays.data(x))
  )
  return x, names
end

takes.loadtxt = "path, ..."
---Reads a table of numbers, finding its delimiter and header. Blank cells are NaN.
---@param path string
---@param ... any a dtype, then keywords: see docs/files.md
---@return tnp.Array values, string[]? column_names
function M.loadtxt(path, ...)
  local fail = handles.check_path(path)
  local values, keywords = api.variadic(KEYWORDS, ...)
  if #values > (keywords.dtype and 0 or 1) then
    errors.raise "takes a path, one dtype, and the rest as keywords"
  end
  local request = {
    options = parse_options(keywords),
    dtype = dtypes.parse(values[1] or keywords.dtype, dtypes.default_float),
    usecols = keywords.usecols,
    ndmin = count_option(keywords, "ndmin", 0, 2) or 0,
  }
  if request.dtype.kind == "c" then
    errors.raise "cannot read complex numbers; keep the real and imaginary parts in columns of their own"
  end

  local function open(slot) return lib.tnp_text_open(path, slot) end
  local x, names = handles.with("text", fail, open, function(text) return read_table(text, request, fail) end)
  return arrays.deliver(x, request.dtype, keywords.unpack), names
end

return M
