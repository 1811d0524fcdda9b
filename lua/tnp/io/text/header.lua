-- Finds the line that names a table's columns, and the first row of data.
local columns = require "tnp.io.text.columns"
local guess = require "tnp.io.text.guess_header"
local lib = require "tnp.base.ffi"
local new_survey = require "tnp.io.text.survey"

---The first row that contains every name in `usecols`, or nil if that lists no names.
---@param split tnp.io.Sample
---@param usecols tnp.io.Choices
---@return integer?
local function find_named_row(split, usecols)
  local wanted = {}
  for _, choice in ipairs(usecols) do
    if type(choice) == "string" then wanted[#wanted + 1] = choice end
  end
  for index, row in ipairs(#wanted > 0 and split.rows or {}) do
    local find, found = columns.finder(row:names(row.width)), 0
    while wanted[found + 1] and find(wanted[found + 1])[1] do
      found = found + 1
    end
    if found == #wanted and row.width >= math.min(2, split.width) then return index end
  end
  return nil
end

---The "judged" columns: those that will be read as numbers. Only they count in finding the header.
---@param split tnp.io.Sample
---@param options tnp.io.Options
---@param header tnp.io.Row?
---@return integer[]
local function judged_columns(split, options, header)
  local numeric = split:numeric_columns(options.mixed and 1 or 0)
  local is_numeric, judged = {}, {}
  for _, column in ipairs(numeric) do
    is_numeric[column] = true
  end
  local find, last_filled = columns.finder(header and header:names(header.width) or {}), split:last_filled(1)
  for _, choice in ipairs(options.usecols or {}) do
    local column = type(choice) == "number" and choice or find(choice --[[@as string]])[1]
    column = column and column < 0 and last_filled + 1 + column or column
    -- A bad choice of column is reported later, when the error can list the names.
    if not column or column < 1 or column > split.width then return numeric end
    if is_numeric[column] or not options.mixed then judged[#judged + 1] = column end
  end
  return #judged > 0 and judged or numeric
end

---@param row tnp.io.Row
---@return boolean
local function numbers_are_years(row)
  local years = 0
  for column = 1, row.width do
    years = years + (row:text(column):find "^[12]%d%d%d$" and 1 or 0)
  end
  return years == row.numbers
end

---For `header = true`: the first row, unless that is a title of one cell.
---@param survey tnp.io.Survey
---@return integer
local function find_promised_header(survey)
  local rows, index = survey.rows, 1
  while rows[index + 1] and rows[index].filled == 1 and not survey:is_full(rows[index]) do
    index = index + 1
  end
  if index == 1 or survey:is_set_apart(index) then return index end
  local title, row = rows[index - 1], rows[index]
  local has_words = survey.split.score > 0 and survey:has_names(row) or not survey:spans(title)
  if not (row.numbers == 0 and has_words or row.numbers > 1 and numbers_are_years(row)) then
    local format = "line %d or %d may be the header; choose, as in header = %d, or for one column with "
      .. 'decimal commas pass decimal = ","'
    survey.fail(format, title.line, row.line, title.line)
  end
  return index
end

---The first row of data below a header. It passes over `skiprows`, an underline such as "---", and, if
---`header` is a line number, a row of units.
---@param survey tnp.io.Survey
---@param header integer
---@param options tnp.io.Options
---@return integer
local function first_below(survey, header, options)
  local rows, first = survey.rows, header + 1
  while rows[first] and rows[first].line <= options.skiprows do
    first = first + 1
  end
  if rows[first] and rows[first]:is_rule() then first = first + 1 end
  local row, line = rows[first], rows[header].line
  if survey:has_units(row) and not (options.mixed and options.header == true) then
    if type(options.header) == "number" then return first + 1 end
    survey.fail("line %d seems to hold units; pass header = %d to read the data below it", row.line, line)
  end
  local column = options.header
    and not options.mixed
    and survey:has_names(row)
    and survey:find(row, lib.TNP_CELL_TEXT)
  if column then
    local format =
      "line %d, column %d: %q is not a number; mend it, or if the line holds units, pass header = %d, skiprows = %d"
    survey.fail(format, row.line, column, row:text(column), line, row.line)
  end
  return first
end

---@param split tnp.io.Sample with at least one row
---@param options tnp.io.Options
---@param fail tnp.io.Fail
---@return tnp.io.Row? header, integer first the index of the first row of data
return function(split, options, fail)
  if options.header == false then return nil, 1 end
  local rows, first = split.rows, 1
  local index = type(options.header) == "number" and 1 or find_named_row(split, options.usecols or {})
  local survey = new_survey(split, judged_columns(split, options, rows[index]), fail)

  if options.header == true then
    index = find_promised_header(survey)
  elseif not index then
    index, first = (options.mixed and guess.at_top or guess.above_numbers)(survey, options)
  end
  survey:check_titles(index or first)
  if not index then return nil, first end
  local header = rows[index]
  if not survey:spans(header) then
    fail("the header on line %d has %d cells where the table has %d", header.line, header.width, split.width)
  end
  return header, first_below(survey, index, options)
end
