-- Errors and warnings for tables that parse, but probably not as their author meant.
local errors = require "tnp.base.errors"
local lib = require "tnp.base.ffi"
local sample = require "tnp.io.text.sample"
local words = require "tnp.io.text.words"

local doubts = {}

local TOTALS = { total = true, totals = true, ["grand total"] = true, sum = true }

---Refuses a column with both 1.200 and 56. If the point were a decimal mark, the program that wrote 1.200
---would have written 56.000, so it may separate thousands.
---@param rows tnp.io.Row[]
---@param columns integer[]
---@param fail tnp.io.Fail
function doubts.check_thousands(rows, columns, fail)
  for _, column in ipairs(columns) do
    local padded, has_integer
    for _, row in ipairs(rows) do
      local text = row:text(column)
      padded = padded or text:find "^%-?[1-9]%d?%d?[.,]%d%d0$" and row
      has_integer = has_integer or text:find "^%-?[1-9]%d?%d?$"
    end
    if padded and has_integer then
      fail(
        'line %d, column %d: %q may have a thousands separator; pass decimal = "," or decimal = "."',
        padded.line,
        column,
        padded:text(column)
      )
    end
  end
end

---Refuses a last row labelled "Total" or the like, whose numbers would pass for data.
---@param text ffi.cdata*
---@param measured any
---@param fail tnp.io.Fail
function doubts.check_totals(text, measured, fail)
  local count = tonumber(measured.rows)
  local last = count > 1 and sample.row(text, measured.dialect, measured.last_row)
  if last and TOTALS[last:text(tonumber(measured.first_filled) + 1):lower():match "^(.-):?$"] then
    fail(
      "line %d looks like a row of totals; pass max_rows = %d to leave it out, or %d to keep it",
      last.line,
      count - 1,
      count
    )
  end
end

---Patterns for cells that stand for a number but do not parse: (3.75), 3.75-, full-width digits, and #DIV/0!.
local SPOILT_NUMBERS = {
  "^%([%d., ]+%)$",
  "^[%d., ]+%-$",
  "^%-?\239\188[\141\144-\153][%d.,\239\188\140-\153]*$",
  "^#%u[%u%d/]*[!?]$",
}

---@param cell string
---@return boolean
local function is_spoilt_number(cell)
  for _, pattern in ipairs(SPOILT_NUMBERS) do
    if cell:find(pattern) then return true end
  end
  local before, after = cell:match "^%-?([^%w-]*)%-?%d[%d.,]*(%D*)$"
  return before ~= nil and (before == "" or after == "") and words.is_unit(before .. after)
end

---Warns of a text column that was probably meant to hold numbers. Either most of its first cells are
---numbers, or all of its text is like "12%" and "(3.75)".
---@param cells string[]
---@param column integer
---@param layout tnp.io.Layout
function doubts.warn_of_spoilt_numbers(cells, column, layout)
  local is_mostly_numbers, first = layout.numeric[column - 1] ~= 0, nil
  for row, cell in ipairs(cells) do
    if lib.tnp_cell_kind_of(cell, #cell, layout.dialect) == lib.TNP_CELL_TEXT then
      first = first or row
      if is_mostly_numbers then break end
      -- "2A" and "1B" are more likely seats than amperes and bytes.
      if not is_spoilt_number(cell) or cell:find "%d%u$" then return end
    end
  end
  if first then
    local format = "column %d is read as text, since %s in row %d is not a plain number; "
      .. "mend it, or to keep the text, pass strings = { %d }"
    errors.warn(format, column, errors.show(cells[first]), first, column)
  end
end

return doubts
