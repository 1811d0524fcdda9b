-- Tests on the sampled rows of a table, for finding its header. They look at the "judged" columns: those that
-- will be read as numbers.
local lib = require "tnp.base.ffi"
local words = require "tnp.io.text.words"

local BLANK, NUMBER, TEXT = lib.TNP_CELL_BLANK, lib.TNP_CELL_NUMBER, lib.TNP_CELL_TEXT

---@class tnp.io.Survey
---@field split tnp.io.Sample
---@field rows tnp.io.Row[]
---@field judged integer[]
---@field fail tnp.io.Fail
local Survey = {}
Survey.__index = Survey

---The first of the judged columns in which the row has a cell of this kind.
---@param row tnp.io.Row
---@param kind integer
---@return integer?
function Survey:find(row, kind)
  for _, column in ipairs(self.judged) do
    if row:kind(column) == kind then return column end
  end
  return nil
end

---Whether reading the row as data would succeed.
---@param row tnp.io.Row?
---@return boolean
function Survey:fits(row) return row ~= nil and row.width == self.split.width and not self:find(row, TEXT) end

---Whether the row has a cell for each column, give or take blank ones at its end.
---@param row tnp.io.Row
---@return boolean
function Survey:spans(row)
  local width = self.split.width
  return row.last_filled <= width and row.width >= math.min(self.rows[#self.rows].last_filled, width)
end

---Whether the row spans the table, and is not a title that a spreadsheet padded with blanks.
---@param row tnp.io.Row
---@return boolean
function Survey:is_full(row)
  return self:spans(row)
    and row.filled >= math.min(2, self.rows[#self.rows].filled - 1)
    and (row.last_filled > 1 or self.split.width == 1)
end

---Whether the row can be the header: it has a name and no number in the judged columns. A mistyped value such
---as "2x" is not a name.
---@param row tnp.io.Row?
---@return boolean
function Survey:has_names(row)
  if not row or not self:is_full(row) or self:find(row, NUMBER) then return false end
  for _, column in ipairs(self.judged) do
    if row:is_name(column) then return true end
  end
  return #self.judged == 0
end

---Whether the row is blank in a column that `below` fills. A row of headings for groups of columns is.
---@param row tnp.io.Row
---@param below tnp.io.Row
---@return boolean
function Survey:is_sparser(row, below)
  for _, column in ipairs(self.judged) do
    if row:kind(column) == BLANK and below:kind(column) ~= BLANK then return true end
  end
  return false
end

---Whether the row gives the columns' units. A single letter might be anything, so it takes two of those, or
---one longer unit.
---@param row tnp.io.Row?
---@return boolean
function Survey:has_units(row)
  if not row or row.numbers > 0 then return false end
  local evidence = 0
  for _, column in ipairs(self.judged) do
    local text = row:text(column)
    if words.is_unit(text) then
      evidence = evidence + (text:find "^%a$" and 1 or 2)
    elseif text ~= "" and text ~= "-" then
      return false
    end
  end
  return evidence >= 2
end

---Whether a blank line or a comment comes just before this row. That does not count in a double-spaced file.
---@param index integer
---@return boolean
function Survey:is_set_apart(index)
  local rows = self.rows
  local is_double_spaced = index < #rows and rows[index + 1].above and rows[#rows].above
  return rows[index].above ~= nil and not is_double_spaced
end

---Whether the row has a number, or something like one, where the data has numbers.
---@param row tnp.io.Row
---@return boolean
function Survey:has_value(row)
  for _, column in ipairs(self.judged) do
    if row:text(column):find "%d" and not row:is_name(column) or row:kind(column) == NUMBER then
      return true
    end
  end
  return false
end

---Refuses a row above the table that may be data, since skipping it would lose values. A note such as
---"Year,2024" is allowed if it starts with a word, and is narrower than the table or has a blank line below.
---@param top integer the index of the table's first row, be it the header or data
function Survey:check_titles(top)
  local last_gap, follows_names = 0, false
  for index = 2, math.min(top, #self.rows) do
    last_gap = self:is_set_apart(index) and index or last_gap
  end
  for index = 1, top - 1 do
    local row = self.rows[index]
    local is_prose = self.split:is_spaced() and row.texts > 1
    local is_narrower = self.rows[top] ~= nil and row.filled < self.rows[top].filled
    local is_distinct = index < last_gap or is_prose or is_narrower
    local is_other_table = follows_names and self:fits(row) and not is_narrower
    local is_label = row:is_name(row:first_filled())
    local is_note = is_distinct and (row.numbers == 0 or is_label and not is_other_table)
    if self:has_value(row) and (self:spans(row) or row.texts == 0) and not is_note then
      local format = "line %d has values, but the table seems to start on line %d; mend the lines between, "
        .. "or if none of them is data, pass skiprows = %d"
      self.fail(format, row.line, self.rows[top].line, self.rows[top].line - 1)
    end
    follows_names = follows_names or self:has_names(row)
  end
end

---@param split tnp.io.Sample
---@param judged integer[]
---@param fail tnp.io.Fail
---@return tnp.io.Survey
return function(split, judged, fail)
  return setmetatable({ split = split, rows = split.rows, judged = judged, fail = fail }, Survey)
end
