-- The first rows of a text, split one way, and how much like a table of numbers they look.
local ffi = require "ffi"
local lib = require "tnp.base.ffi"

local BLANK, NUMBER, TEXT = lib.TNP_CELL_BLANK, lib.TNP_CELL_NUMBER, lib.TNP_CELL_TEXT
local Cells, Cursor = ffi.typeof "tnp_cell[?]", ffi.typeof "tnp_cursor"

local MAX_ROWS, MAX_ROWS_WITH_NUMBERS = 2000, 200
local MAX_BYTES, MIN_ROWS = 2 ^ 20, 8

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
---@field above any? the cursor of the blank line or comment just before it
---@field dialect any
local Row = {}
Row.__index = Row

---@param column integer
---@return integer
function Row:kind(column) return column <= self.width and self.cells[column - 1].kind or BLANK end

---@param column integer
---@return string
function Row:text(column)
  if column > self.width then return "" end
  local cell = self.cells[column - 1]
  local text = ffi.string(cell.text, cell.length)
  if self.dialect.quote == 0 then return text end
  local quote = string.char(self.dialect.quote)
  return (text:gsub(("%" .. quote):rep(2), { [quote:rep(2)] = quote }))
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

local sample = {}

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
---@field rows tnp.io.Row[] none of them blank
---@field width integer that of the rows that look most like data
---@field score integer

---Scores a point for each row with a number, and one more if it has no text.
---@param rows tnp.io.Row[]
---@return integer width, integer score
local function best_width(rows)
  local scores, width, best = {}, rows[1] and rows[1].width or 0, 0
  for _, row in ipairs(rows) do
    if row.numbers > 0 then
      local score = (scores[row.width] or 0) + (row.texts == 0 and 2 or 1)
      scores[row.width] = score
      if score > best then
        width, best = row.width, score
      end
    end
  end
  return width, best
end

---@param text ffi.cdata*
---@param dialect any
---@param start any
---@param max_rows number what follows this many rows of numbers may be another table
---@return tnp.io.Sample
function sample.take(text, dialect, start, max_rows)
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
  local width, score = best_width(rows)
  return { dialect = dialect, rows = rows, width = width, score = score }
end

return sample
