-- A sample is the first rows of a text, split at one delimiter and scored by how much they look like a table.
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local names = require "tnp.io.text.names"
local words = require "tnp.io.text.words"

local BLANK, NUMBER, TEXT = lib.TNP_CELL_BLANK, lib.TNP_CELL_NUMBER, lib.TNP_CELL_TEXT
local Cells, Cursor = ffi.typeof "tnp_cell[?]", ffi.typeof "tnp_cursor"

local MAX_ROWS, MAX_ROWS_WITH_NUMBERS = 2000, 200
local MAX_BYTES, MIN_ROWS = 2 ^ 20, 8

local sample = {}

---A cell's text, with its doubled quotes made single.
---@param cell any
---@param quote integer
---@return string
function sample.text_of(cell, quote)
  local text = ffi.string(cell.text, cell.length)
  if cell.quoted == 0 then return text end
  local mark = string.char(quote)
  if not text:find(mark, 1, true) then return text end
  return (text:gsub(("%" .. mark):rep(2), { [mark:rep(2)] = mark }))
end

---@class tnp.io.Row
---@field cells any
---@field width integer
---@field filled integer cells that are not blank
---@field last_filled integer
---@field numbers integer
---@field texts integer
---@field line integer
---@field start any cursor
---@field after any cursor
---@field above any? the cursor of the line before, if that is blank or a comment
---@field dialect any
local Row = {}
Row.__index = Row

---@param column integer
---@return integer
function Row:kind(column) return column <= self.width and self.cells[column - 1].kind or BLANK end

---@param column integer
---@return string
function Row:text(column)
  return column <= self.width and sample.text_of(self.cells[column - 1], self.dialect.quote) or ""
end

---@param column integer
---@return boolean
function Row:is_quoted(column) return column <= self.width and self.cells[column - 1].quoted ~= 0 end

---Whether the cell is a word, or has the apostrophe with which `savetxt` marks a name.
---@param column integer
---@return boolean
function Row:is_name(column)
  local text = self:text(column)
  return self:kind(column) == TEXT
    and (words.is_name(text) or names.from_cell(text, self:is_quoted(column)) ~= text)
end

---@return integer
function Row:first_filled()
  local column = 1
  while column < self.width and self:kind(column) == BLANK do
    column = column + 1
  end
  return column
end

---The first cells, as names of columns.
---@param count integer
---@return string[]
function Row:names(count)
  local list = {}
  for column = 1, count do
    list[column] = names.from_cell(self:text(column), self:is_quoted(column))
  end
  return list
end

---A line drawn under a header, such as "---|---".
---@return boolean
function Row:is_rule()
  if self.texts < self.filled then return false end
  for column = 1, self.width do
    if self:kind(column) == TEXT and not self:text(column):find "^[:+]?[-=_][-=_][-=_:+| ]*$" then
      return false
    end
  end
  return true
end

---The row that starts at a cursor, or nil at the end of the text.
---@param text ffi.cdata*
---@param dialect any
---@param start any
---@return tnp.io.Row?
function sample.row(text, dialect, start)
  local width = tonumber(lib.tnp_text_row(text, dialect, Cursor(start), nil, 0))
  if width < 0 then return nil end
  local cells, after = Cells(width), Cursor(start)
  lib.tnp_text_row(text, dialect, after, cells, width)

  local row = { cells = cells, width = width, dialect = dialect, start = start, after = after }
  row.line, row.filled, row.last_filled, row.numbers, row.texts = tonumber(start.line) + 1, 0, 0, 0, 0
  for column = 1, width do
    local kind = cells[column - 1].kind
    if kind ~= BLANK then
      row.filled, row.last_filled = row.filled + 1, column
    end
    if kind == NUMBER then row.numbers = row.numbers + 1 end
    if kind == TEXT then row.texts = row.texts + 1 end
  end
  return setmetatable(row, Row)
end

---@class tnp.io.Sample
---@field dialect any
---@field start any cursor
---@field rows tnp.io.Row[] none of them blank
---@field width integer the number of cells in the rows that look most like data
---@field score integer higher if more of those rows have numbers; 0 if none does
local Sample = {}
Sample.__index = Sample

---Whether cells are separated by runs of spaces.
---@return boolean
function Sample:is_spaced() return self.dialect.delimiter == (" "):byte() end

---The last column that is filled in any row from this one on.
---@param first integer
---@return integer
function Sample:last_filled(first)
  local last = 0
  for index = first, #self.rows do
    last = math.max(last, self.rows[index].last_filled)
  end
  return math.min(last, self.width)
end

---The columns with at least `margin` more numbers than texts, counting from row `first`. Without `first`, it
---counts the second half of the rows, which is surely below any titles.
---@param margin integer
---@param first? integer
---@return integer[]
function Sample:numeric_columns(margin, first)
  local rows, numeric = {}, {}
  for index, row in ipairs(self.rows) do
    local counts = row.numbers > 0 or margin > 0 and index > 1
    if row.width == self.width and counts and index >= (first or 1) then rows[#rows + 1] = row end
  end
  for column = 1, self.width do
    local balance = 0
    for i = first and 1 or math.floor(#rows / 2) + 1, #rows do
      local kind = rows[i]:kind(column)
      balance = balance + (kind == NUMBER and 1 or kind == TEXT and -1 or 0)
    end
    if balance >= margin then numeric[#numeric + 1] = column end
  end
  return numeric
end

---Chooses the table's width, and gives its score. Each row scores for its own width: 1 if it has a number,
---and 2 if it also has no text. For a mixed table the choice adds 2 for every row, so that rows of text
---count.
---@param rows tnp.io.Row[]
---@param mixed boolean?
---@return integer width, integer score
local function best_width(rows, mixed)
  local scores, ranks, width = {}, {}, rows[1] and rows[1].width or 0
  for _, row in ipairs(rows) do
    local points = row.numbers == 0 and 0 or row.texts == 0 and 2 or 1
    scores[row.width] = (scores[row.width] or 0) + points
    ranks[row.width] = (ranks[row.width] or 0) + points + (mixed and 2 or 0)
    if
      ranks[row.width] > ranks[width] or mixed and ranks[row.width] == ranks[width] and row.width > width
    then
      width = row.width
    end
  end
  return width, scores[width] or 0
end

---@param text ffi.cdata*
---@param dialect any
---@param start any
---@param options tnp.io.Options
---@return tnp.io.Sample
function sample.take(text, dialect, start, options)
  -- Stop after `max_rows` rows of numbers, since what follows may be another table.
  local max_rows = options.max_rows
  local rows, with_numbers, only_numbers = {}, 0, 0
  local cursor, above = start, nil
  while #rows < MAX_ROWS and with_numbers < MAX_ROWS_WITH_NUMBERS and only_numbers <= max_rows do
    local row = sample.row(text, dialect, cursor)
    if not row or #rows >= MIN_ROWS and cursor.offset - rows[1].start.offset > MAX_BYTES then break end
    if row.filled > 0 then
      rows[#rows + 1], row.above = row, above
    end
    if row.numbers > 0 then
      with_numbers, only_numbers = with_numbers + 1, only_numbers + (row.texts == 0 and 1 or 0)
    end
    cursor, above = row.after, row.filled == 0 and cursor or nil
  end
  local width, score = best_width(rows, options.mixed)
  return setmetatable({ dialect = dialect, start = start, rows = rows, width = width, score = score }, Sample)
end

return sample
