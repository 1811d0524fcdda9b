-- Finds the header when no keyword says where it is. Where a wrong guess could lose a row, it raises an error
-- that names the keyword to pass. Both `guess` functions return two indices into the sampled rows: the
-- header's (nil if there is none), and that of the first row of data.
local lib = require "tnp.base.ffi"
local words = require "tnp.io.text.words"

local NUMBER, TEXT = lib.TNP_CELL_NUMBER, lib.TNP_CELL_TEXT

local guess = {}

---@param survey tnp.io.Survey
---@param row tnp.io.Row
local function fail_header_or_data(survey, row)
  survey.fail("line %d may be a header or data; pass header = true or header = false", row.line)
end

---@param survey tnp.io.Survey
---@param upper tnp.io.Row
---@param lower tnp.io.Row
local function fail_two_headers(survey, upper, lower)
  local format = "line %d or %d may be the header; pass header = %d if line %d is data, "
    .. "header = %d, skiprows = %d if it holds units, or header = %d if the lines above it are titles"
  survey.fail(format, upper.line, lower.line, upper.line, lower.line, upper.line, lower.line, lower.line)
end

---Whether the row is ",0,1,2" and so on, the header that pandas writes for unnamed columns.
---@param row tnp.io.Row
---@return boolean
local function is_numbered_header(row)
  for column = 1, row.width do
    if row:text(column) ~= (column == 1 and "" or tostring(column - 2)) then return false end
  end
  return row.width > 2
end

---Whether the row may be a header that names only columns left out by `usecols`. Such a row is blank in the
---judged columns, and has a word in some other column of numbers.
---@param survey tnp.io.Survey
---@param row tnp.io.Row
---@return boolean
local function names_other_columns(survey, row)
  for _, column in ipairs(survey.judged) do
    if row:text(column) ~= "" then return false end
  end
  for _, column in ipairs(survey.split:numeric_columns(1)) do
    if row:kind(column) == TEXT and row:text(column):find "^%D+$" then return true end
  end
  return false
end

---Whether rows such as "1,5" or "1,5 kg", split into two columns, could be one column with decimal commas.
---@param split tnp.io.Sample
---@param first integer
---@return boolean
local function may_be_one_column(split, first)
  if string.char(split.dialect.delimiter) ~= "," or split.width ~= 2 then return false end
  for i = first, #split.rows do
    local row = split.rows[i]
    local before, after = row:text(1):match "^[-+]?(%D*)[%d.]+$", row:text(2):match "^%d[%d.]*(%D*)$"
    local unit = before and after and before .. after
    if not unit or unit:find "[^-]" and not words.is_unit(unit) then return false end
    if row:text(1):find "%." and row:text(2):find "%." then return false end
  end
  return true
end

---Refuses the row just above a table that has no header, unless it is surely a title.
---@param survey tnp.io.Survey
---@param index integer
---@param options tnp.io.Options
local function check_last_title(survey, index, options)
  local split, row, below = survey.split, survey.rows[index], survey.rows[index + 1]
  local column = survey:find(row, TEXT)
  local is_title = row.filled == 1 and row:is_name(row:first_filled())
  if survey:spans(row) and column and not is_title then
    local cause = ("line %d, column %d: %q is not a number"):format(row.line, column, row:text(column))
    local remedy = "mend it, or if the line is the header, pass header = %d, and if a title, skiprows = %d"
    survey.fail("%s; " .. remedy, cause, row.line, row.line)
  end
  local has_cells = split.width > 1 and row.filled > 1 and not split:is_spaced()
  if has_cells or (row.numbers > 0 or survey:has_value(row)) and below and not below.above then
    local format = "line %d has %d cell%s where the table has %d; if it is a title, pass skiprows = %d"
    survey.fail(format, row.line, row.width, row.width == 1 and "" or "s", split.width, row.line)
  end
  if
    row.width == 1
    and not (options.delimiter or options.decimal)
    and may_be_one_column(split, index + 1)
  then
    local remedy = 'pass delimiter = "," for two columns, or decimal = "," for one'
    survey.fail("line %d may be one number or two; %s", row.line + 1, remedy)
  end
end

---The index of the first row that is surely data, or one past the last row.
---@param survey tnp.io.Survey
---@return integer
local function find_first_data(survey)
  local rows, first = survey.rows, 1
  local function is_data(row)
    return survey:fits(row) and survey:find(row, NUMBER) or row.numbers > 0 and row.texts == 0
  end
  while rows[first] and not is_data(rows[first]) do
    first = first + 1
  end
  -- Rows in which every number is missing may come before it.
  while survey:fits(rows[first - 1]) do
    first = first - 1
  end
  return first
end

---Searches upwards from row `last` for the topmost row of names. It stops at a blank line or a title.
---@param survey tnp.io.Survey
---@param last integer
---@return integer?
local function find_highest_names(survey, last)
  local rows, found = survey.rows, nil
  for index = last, 1, -1 do
    local row = rows[index]
    if found and row.numbers == 0 and not survey:is_full(row) then break end
    if survey:has_names(row) and not (found and survey:is_sparser(row, rows[found])) then found = index end
    if survey:is_set_apart(index) then break end
  end
  return found
end

---The first row that is not a title, judging only by which of its cells are filled.
---@param survey tnp.io.Survey
---@return integer
local function find_first_full(survey)
  for index, row in ipairs(survey.rows) do
    if survey:is_full(row) then return index end
  end
  return 1
end

---For a table of numbers: the header is the line of names above the first numbers.
---@param survey tnp.io.Survey
---@param options tnp.io.Options
---@return integer? header, integer first
function guess.above_numbers(survey, options)
  local rows, first = survey.rows, find_first_data(survey)
  if not rows[first] then
    local index = find_first_full(survey)
    return survey:has_names(rows[index]) and index or nil,
      survey:has_names(rows[index]) and index + 1 or index
  end
  if is_numbered_header(rows[first]) then fail_header_or_data(survey, rows[first]) end

  local last = first > 1 and rows[first - 1]:is_rule() and first - 2 or first - 1
  local header = find_highest_names(survey, last)
  if not header then
    if names_other_columns(survey, rows[first]) then fail_header_or_data(survey, rows[first]) end
    if last > 0 then check_last_title(survey, last, options) end
    return nil, first
  end
  if header == last - 1 and survey:has_names(rows[last]) and not survey:has_units(rows[last]) then
    fail_two_headers(survey, rows[header], rows[last])
  end
  -- Any other row below a header can only be data, and reading it will say what is wrong with it.
  return header, header + 1
end

---Passes over a block of notes such as "Author,Ann" that starts at row `top` and ends at a blank line.
---Returns the row of names below it, or `top` if there is no such block.
---@param survey tnp.io.Survey
---@param top integer
---@return integer
local function skip_notes(survey, top)
  local rows, most_filled = survey.rows, 0
  for index = top + 1, #rows do
    most_filled = math.max(most_filled, rows[index - 1].filled)
    if survey:is_set_apart(index) then
      if not survey:has_names(rows[index]) then break end
      if most_filled < rows[index].filled then return index end
      if #survey.judged > 0 then fail_two_headers(survey, rows[top], rows[index]) end
      break
    end
  end
  return top
end

---For a mixed table, whose data may be words too: the header is the first row as wide as the table.
---@param survey tnp.io.Survey
---@param options tnp.io.Options
---@return integer? header, integer first
function guess.at_top(survey, options)
  local rows, top = survey.rows, skip_notes(survey, find_first_full(survey))
  while survey:has_names(rows[top + 1]) and survey:is_sparser(rows[top], rows[top + 1]) do
    top = top + 1
  end
  local row, above, below = rows[top], rows[top - 1], rows[top + 1]
  local has_names, has_numbers = survey:has_names(row), #survey.judged > 0
  -- pandas and R leave their column of row numbers unnamed.
  has_names = has_names
    or #survey.judged == 1 and survey.judged[1] == 1 and row:text(1) == "" and row.numbers == 0
  local is_data = survey:find(row, NUMBER) and not survey:find(row, TEXT)
  if is_numbered_header(row) or has_numbers and not (has_names or is_data) then
    fail_header_or_data(survey, row)
  end

  if above and not survey:is_set_apart(top) and not (has_names and has_numbers) then
    if has_names or survey:spans(above) then
      local format =
        "line %d may be a title, the header or data; pass skiprows = %d, header = %d or header = false"
      survey.fail(format, above.line, above.line, above.line)
    end
    check_last_title(survey, top - 1, options)
  end
  if not has_names then return nil, top end
  if #survey.judged > 1 and survey:has_names(below) and not survey:has_units(below) then
    fail_two_headers(survey, row, below)
  end
  return top, top + 1
end

return guess
