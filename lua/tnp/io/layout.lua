-- Works out from a text's first rows how its table is laid out: the delimiter, the header, and where
-- the data starts. Where a wrong guess could change the numbers, it asks instead.
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local sample = require "tnp.io.sample"

local NUMBER, TEXT = lib.TNP_CELL_NUMBER, lib.TNP_CELL_TEXT
local Cursor, Dialect = ffi.typeof "tnp_cursor", ffi.typeof "tnp_dialect"
local COMMA, SPACE = (","):byte(), (" "):byte()

---Earlier ones win a tie, being less likely to occur inside a cell.
local DELIMITERS = { "\t", ";", "|", ",", " " }

---@class tnp.io.Options
---@field delimiter string?
---@field decimal string?
---@field comments string
---@field quotechar string
---@field header boolean|integer?
---@field skiprows integer
---@field max_rows number

---@class tnp.io.Layout
---@field dialect any
---@field start any the cursor of the first row of data
---@field width integer
---@field last_filled integer the last column with a name, or a value in the first rows
---@field names string[]?
---@field rows tnp.io.Row[] the first rows of data

---@param options tnp.io.Options
---@param delimiter string
local function dialect_for(options, delimiter)
  return Dialect(
    delimiter:byte(),
    options.quotechar:byte() or 0,
    (options.decimal or "\0"):byte(),
    options.comments
  )
end

---@param text ffi.cdata*
---@param count integer
local function skip_lines(text, count)
  local cursor, no_quotes = Cursor(), Dialect(SPACE)
  for _ = 1, count do
    if lib.tnp_text_row(text, no_quotes, cursor, nil, 0) < 0 then break end
  end
  return cursor
end

---@param text ffi.cdata*
---@param options tnp.io.Options
---@return tnp.io.Sample
local function choose_sample(text, options)
  local header = options.header
  local start = skip_lines(text, type(header) == "number" and header - 1 or options.skiprows)
  local function split_at(delimiter)
    return sample.take(text, dialect_for(options, delimiter), start, options.max_rows)
  end
  if options.delimiter then return split_at(options.delimiter) end

  -- Unless told of decimal commas, take a stray comma in a single column for a second cell.
  local single_column = split_at(options.decimal == "," and ";" or ",")
  local best = single_column.width <= 1 and single_column.score > 0 and single_column or nil
  for _, delimiter in ipairs(DELIMITERS) do
    local split = split_at(delimiter)
    local wins_tie = best == single_column and delimiter ~= options.decimal
    if
      split.width > 1 and (not best or split.score > best.score or split.score == best.score and wins_tie)
    then
      best = split
    end
  end
  return best or single_column
end

---Which columns hold mostly numbers, going by the later rows, which are surely past any titles.
---@param split tnp.io.Sample
---@return boolean[]
local function find_numeric_columns(split)
  local rows, numeric = {}, {}
  for _, row in ipairs(split.rows) do
    if row.width == split.width and row.numbers > 0 then rows[#rows + 1] = row end
  end
  for column = 1, split.width do
    local balance = 0
    for i = math.floor(#rows / 2) + 1, #rows do
      local kind = rows[i]:kind(column)
      balance = balance + (kind == NUMBER and 1 or kind == TEXT and -1 or 0)
    end
    numeric[column] = balance >= 0
  end
  return numeric
end

---@param row tnp.io.Row
---@param numeric boolean[]
---@param kind integer
---@return integer? column the first of the numeric columns with a cell of this kind
local function find_cell(row, numeric, kind)
  for column = 1, math.min(row.width, #numeric) do
    if numeric[column] and row:kind(column) == kind then return column end
  end
  return nil
end

---Whether the row may be data with a typing error, which must not be passed over as a header.
---@param row tnp.io.Row
---@param numeric boolean[]
---@return boolean
local function may_be_data(row, numeric)
  if find_cell(row, numeric, NUMBER) then return true end
  for column = 1, #numeric do
    local text = row:text(column)
    local is_word = row:kind(column) == TEXT and text:find "[^%p]" and not text:find "^[-+.]?%d%S*$"
    if numeric[column] and is_word then return false end
  end
  return true
end

---The index of the first row that is surely data. If none is, the second is taken for it.
---@param split tnp.io.Sample
---@param numeric boolean[]
---@return integer
local function find_first_data(split, numeric)
  local function fits(row) return row and row.width == split.width and not find_cell(row, numeric, TEXT) end
  for index, row in ipairs(split.rows) do
    if fits(row) and find_cell(row, numeric, NUMBER) or row.numbers > 0 and row.texts == 0 then
      -- Rows in which every number is missing may come before it.
      local first = index
      while fits(split.rows[first - 1]) and split.rows[first - 1].numbers == 0 do
        first = first - 1
      end
      return first
    end
  end
  return 2
end

---Whether the row has a cell for each column, give or take blank ones at its end.
---@param row tnp.io.Row
---@param split tnp.io.Sample
---@return boolean
local function spans_table(row, split)
  return row.last_filled <= split.width
    and row.width >= math.min(split.rows[#split.rows].last_filled, split.width)
end

---Whether the row could name the columns, unlike a title that a spreadsheet padded with blanks.
---@param row tnp.io.Row
---@param split tnp.io.Sample
---@return boolean
local function is_full(row, split)
  return spans_table(row, split)
    and row.filled >= math.min(2, split.rows[#split.rows].filled - 1)
    and (row.last_filled > 1 or split.width == 1)
end

---"x" above "1,5" heads one column of decimal commas as well as it titles two columns of integers.
---@param split tnp.io.Sample
---@param first integer
---@return boolean
local function may_be_one_column(split, first)
  if split.dialect.delimiter ~= COMMA or split.width ~= 2 then return false end
  for i = first, #split.rows do
    local row = split.rows[i]
    if not (row:text(1):find "^[-+]?[%d.]+$" and row:text(2):find "^%d[%d.]*$") then return false end
    if row:text(1):find "%." and row:text(2):find "%." then return false end
  end
  return true
end

---pandas names its columns 0, 1, 2, ... after a blank cell, unless told otherwise.
---@param row tnp.io.Row
---@return boolean
local function is_numbered_header(row)
  for column = 1, row.width do
    if row:text(column) ~= (column == 1 and "" or tostring(column - 2)) then return false end
  end
  return row.width > 2
end

---Refuses a row above the data that is neither its header nor surely a title.
---@param split tnp.io.Sample
---@param index integer
---@param options tnp.io.Options
---@param fail tnp.io.Fail
local function check_title(split, index, options, fail)
  local row, below = split.rows[index], split.rows[index + 1]
  local has_cells = split.width > 1 and row.filled > 1 and split.dialect.delimiter ~= SPACE
  if has_cells or row.numbers > 0 and below and not below.above then
    local format = "line %d has %d cells where the table has %d; if it is a title, pass skiprows = %d"
    fail(format, row.line, row.width, split.width, row.line)
  end
  if
    row.width == 1
    and not (options.delimiter or options.decimal)
    and may_be_one_column(split, index + 1)
  then
    local remedy = 'pass delimiter = "," for two columns, or decimal = "," for one'
    fail("line %d may be one number or two; %s", row.line + 1, remedy)
  end
end

---@param split tnp.io.Sample
---@param options tnp.io.Options
---@param fail tnp.io.Fail
---@return tnp.io.Row? header
---@return integer first the index of the first row of data
local function guess_header(split, options, fail)
  local rows, numeric = split.rows, find_numeric_columns(split)
  local first = find_first_data(split, numeric)
  if rows[first] and is_numbered_header(rows[first]) then
    fail("line %d may be a header or data; pass header = true or header = false", rows[first].line)
  end
  local index = first > 1 and rows[first - 1]:is_rule() and first - 2 or first - 1
  local row, previous = rows[index], rows[index - 1]
  if not row then return nil, first end

  local function has_names(line) return is_full(line, split) and not may_be_data(line, numeric) end
  local follows_names = previous and not row.above and has_names(previous)
  if has_names(row) then
    if
      follows_names
      and previous.filled >= row.filled
      and split.width > 1
      and split.dialect.delimiter ~= SPACE
    then
      local line = previous.line
      fail("line %d or %d may be the header; choose, as in header = %d", line, row.line, line)
    end
    return row, first
  end

  -- Below a header it can only be data, and reading it will say what is wrong with it.
  if follows_names then return previous, index end
  if spans_table(row, split) and may_be_data(row, numeric) then
    local column = find_cell(row, numeric, TEXT) or 1
    local cause = ("line %d, column %d: %q is not a number"):format(row.line, column, row:text(column))
    local remedy = "mend it, or if the line is the header, pass header = %d, and if a title, skiprows = %d"
    fail("%s; " .. remedy, cause, row.line, row.line)
  end
  check_title(split, index, options, fail)
  return nil, first
end

---@param split tnp.io.Sample
---@param options tnp.io.Options
---@param fail tnp.io.Fail
---@return tnp.io.Row header, integer first
local function given_header(split, options, fail)
  local rows, index = split.rows, 1
  while
    options.header == true
    and rows[index + 1]
    and rows[index].filled == 1
    and not is_full(rows[index], split)
  do
    index = index + 1
  end
  local header = rows[index]
  if not spans_table(header, split) then
    fail("the header on line %d has %d cells where the table has %d", header.line, header.width, split.width)
  end

  -- Units, say, may follow the names.
  local numeric, first = find_numeric_columns(split), index + 1
  while split.score > 0 and rows[first] and not may_be_data(rows[first], numeric) do
    first = first + 1
  end
  return header, first
end

---@param row tnp.io.Row
---@param count integer
---@return string[]
local function texts_of(row, count)
  local texts = {}
  for column = 1, count do
    texts[column] = row:text(column)
  end
  return texts
end

---The names in a comment just above the data, which is where numpy.savetxt puts its header.
---@param text ffi.cdata*
---@param first tnp.io.Row
---@param marker string
---@return string[]?
local function names_in_comment(text, first, marker)
  local dialect = Dialect(first.dialect.delimiter, first.dialect.quote, first.dialect.decimal)
  local row = first.above and sample.row(text, dialect, first.above)
  if not row or row.filled == 0 or row.numbers > 0 then return nil end
  local names = texts_of(row, row.width)
  local rest = names[1]:sub(#marker + 1):match "^%s*(.*)"
  if rest ~= "" then
    names[1] = rest
  elseif first.dialect.delimiter == SPACE then
    table.remove(names, 1)
  end
  return #names == first.width and not tonumber(names[1]) and names or nil
end

---@param text ffi.cdata*
---@param options tnp.io.Options
---@param fail tnp.io.Fail
---@return tnp.io.Layout? layout nil for a text with only blank lines and comments
return function(text, options, fail)
  local split = choose_sample(text, options)
  local rows = split.rows
  if #rows == 0 then return nil end

  local header, first = nil, 1
  if options.header then
    header, first = given_header(split, options, fail)
  elseif options.header == nil then
    header, first = guess_header(split, options, fail)
    if
      split.score == 0
      and #rows == 1
      and first > 1
      and (split.width == 1 or split.dialect.delimiter == SPACE)
    then
      fail "it holds no numbers"
    end
  end

  local names = header and texts_of(header, split.width)
  if not header and options.header == nil and rows[first] then
    names = names_in_comment(text, rows[first], options.comments)
  end
  local last_filled = header and header.last_filled or 0
  for i = first, #rows do
    last_filled = math.min(math.max(last_filled, rows[i].last_filled), split.width)
  end
  local start = rows[first] and rows[first].start or rows[#rows].after
  return {
    dialect = split.dialect,
    start = start,
    width = split.width,
    last_filled = last_filled,
    names = names,
    rows = { unpack(rows, first) },
  }
end
