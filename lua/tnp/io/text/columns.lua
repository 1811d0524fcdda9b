-- Which columns `usecols` asks for.
local arrays = require "tnp.io.arrays"
local errors = require "tnp.base.errors"
local shapes = require "tnp.runtime.shapes"
local unicode = require "tnp.io.unicode"

local columns = {}

---@alias tnp.io.Choices (string|integer)[] names, and positions from either end

---@param choices any
---@param keyword string
---@return tnp.io.Choices?
function columns.parse(choices, keyword)
  if type(choices) == "nil" then return nil end
  if type(choices) == "string" then return { choices } end
  if type(choices) ~= "table" then choices = shapes.wholes(choices, ("`%s`"):format(keyword)) end
  local parsed = {}
  for i, choice in ipairs(choices) do
    parsed[i] = type(choice) == "string" and choice
      or shapes.whole(choice, ("a column in `%s`"):format(keyword))
    if parsed[i] == 0 then errors.raise("`%s` has column 0, but tnp counts from 1", keyword) end
  end
  return parsed
end

---Builds a lookup from a name to the columns that have it. If none matches exactly, the lookup ignores case
---and Unicode form.
---@param names string[]
---@return fun(name: string): integer[]
function columns.finder(names)
  local exact, similar = {}, {}
  local function folded(name) return unicode.composed(name):lower() end
  local function note(columns_of, name, column)
    columns_of[name] = columns_of[name] or {}
    table.insert(columns_of[name], column)
  end
  for column, name in ipairs(names) do
    note(exact, name, column)
    note(similar, folded(name), column)
  end
  return function(name) return exact[name] or similar[folded(name)] or {} end
end

---@param name string
---@param found integer[] the columns with that name
---@param names string[]?
---@param fail tnp.io.Fail
---@return integer
local function only_column(name, found, names, fail)
  if not names then return fail("it has no header, so no column is named %s", errors.show(name)) end
  if #found > 1 then fail("columns %d and %d are both named %q", found[1], found[2], name) end
  return found[1] or fail("it has no column %s, among %s", errors.show(name), arrays.show_names(names))
end

---@param choices tnp.io.Choices
---@param layout tnp.io.Layout
---@param fail tnp.io.Fail
---@return integer[]
function columns.resolve(choices, layout, fail)
  local positions, find = {}, columns.finder(layout.names or {})
  for i, choice in ipairs(choices) do
    local column = type(choice) == "string" and only_column(choice, find(choice), layout.names, fail)
      or choice
    positions[i] = column > 0 and column or layout.last_filled + 1 + column
    if positions[i] < 1 or positions[i] > layout.width then
      fail("asked for column %d, but the table has %d", column, layout.last_filled)
    end
  end
  return positions
end

---The columns to read by default. Those at either edge with no name and no value are a spreadsheet's margins,
---and are left out.
---@param layout tnp.io.Layout
---@param measured any
---@return integer[]
function columns.filled(layout, measured)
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

---The names of the chosen columns: as `usecols` spells them, or else as the file does.
---@param chosen integer[]
---@param names string[]
---@param usecols tnp.io.Choices?
---@return string[]
function columns.keys(chosen, names, usecols)
  local keys = {}
  for i, column in ipairs(chosen) do
    keys[i] = usecols and type(usecols[i]) == "string" and usecols[i] or names[column]
  end
  return keys
end

return columns
