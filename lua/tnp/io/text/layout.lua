-- Works out from a text's first rows how its table is laid out: the delimiter, the header, and where
-- the data starts.
local ffi = require "ffi"
local find_header = require "tnp.io.text.header"
local sample = require "tnp.io.text.sample"
local split_first_rows = require "tnp.io.text.delimiter"

local Dialect = ffi.typeof "tnp_dialect"

---@class tnp.io.Layout
---@field dialect any
---@field numeric ffi.cdata* a flag for each column, set if its first rows are mostly numbers
---@field start any the cursor of the first row of data
---@field width integer
---@field last_filled integer the last column with a name, or a value in the first rows
---@field names string[]?
---@field rows tnp.io.Row[] the first rows of data

---The row at a cursor, read with comments turned off.
---@param text ffi.cdata*
---@param dialect any
---@param cursor any
---@return tnp.io.Row?
local function literal_row(text, dialect, cursor)
  return sample.row(text, Dialect(dialect.delimiter, dialect.quote, dialect.decimal), cursor)
end

---The names in a comment just above the data, which is where numpy.savetxt puts its header.
---@param text ffi.cdata*
---@param split tnp.io.Sample
---@param first tnp.io.Row
---@param marker string
---@return string[]?
local function names_in_comment(text, split, first, marker)
  local row = first.above and literal_row(text, split.dialect, first.above)
  if not row or row.filled == 0 or row.numbers > 0 then return nil end
  local names = row:names(row.width)
  local rest = names[1]:sub(#marker + 1):match "^%s*(.*)"
  if rest ~= "" then
    names[1] = rest
  elseif split:is_spaced() then
    table.remove(names, 1)
  end
  return #names == first.width and not tonumber(names[1]) and names or nil
end

---Where a table with no header starts. Sampling passed over rows like `#ff0000,1` as comments and `""` as
---blank. Now that the columns are known, this looks above the first sampled row for such rows of data.
---@param text ffi.cdata*
---@param layout tnp.io.Layout
---@param cursor any where to start looking
---@param marker string
---@return any cursor
local function find_start(text, layout, cursor, marker)
  local first = layout.rows[1].start
  while cursor.offset < first.offset do
    local row = assert(sample.row(text, layout.dialect, cursor))
    local is_marked_cell = row.numbers > 0 and row:text(1):sub(#marker + 1):find "^%S"
    if layout.numeric[0] == 0 and is_marked_cell or layout.width == 1 and row:is_quoted(1) then
      return cursor
    end
    cursor = row.after
  end
  return first
end

---Refuses a text whose every line looks like a comment but could be a row, such as `#ff0000,1`.
---@param text ffi.cdata*
---@param options tnp.io.Options
---@param fail tnp.io.Fail
local function check_only_comments(text, options, fail)
  local literal = setmetatable({ comments = "" }, { __index = options })
  local split = split_first_rows(text, literal, options.skiprows)
  local last = split.rows[#split.rows]
  if split.score > 1 and last.numbers > 0 and last:text(1):sub(#options.comments + 1):find "^%S" then
    fail("every line starts with %q; if they are rows, pass comments = false", options.comments)
  end
end

---@param text ffi.cdata*
---@param options tnp.io.Options
---@param fail tnp.io.Fail
---@return tnp.io.Layout? layout nil for a text with only blank lines and comments
return function(text, options, fail)
  local header_line = tonumber(options.header)
  local split = split_first_rows(text, options, header_line and header_line - 1 or options.skiprows)
  local rows = split.rows
  if #rows == 0 then
    if not options.trusts_marker then check_only_comments(text, options, fail) end
    return nil
  end

  local header, first = find_header(split, options, fail)
  local is_prose = #rows == 1 and split.score == 0 and (split.width == 1 or split:is_spaced())
  if header and is_prose and not (options.header or options.mixed) then fail "it holds no numbers" end

  local layout = {
    dialect = Dialect(split.dialect),
    numeric = ffi.new("uint8_t[?]", split.width),
    start = first > 1 and rows[first - 1].after or split.start,
    width = split.width,
    last_filled = math.max(header and header.last_filled or 0, split:last_filled(first)),
    names = header and header:names(split.width),
    rows = { unpack(rows, first) },
  }
  for _, column in ipairs(split:numeric_columns(1, first)) do
    layout.numeric[column - 1] = 1
  end
  local dialect = layout.dialect --[[@as any]]
  dialect.width, dialect.filled_width, dialect.numeric = layout.width, layout.last_filled, layout.numeric

  if not header then
    layout.start = find_start(text, layout, layout.start, options.comments)
    if options.header == nil then
      layout.names = names_in_comment(text, split, rows[first], options.comments)
    end
  end
  return layout
end
