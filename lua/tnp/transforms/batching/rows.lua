-- Trees whose arrays share a first axis: taking them apart for a map or a scan, and joining the results.
local constants = require "tnp.runtime.constants"
local convert = require "tnp.primitives.convert"
local creation = require "tnp.array.creation"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local tree = require "tnp.runtime.tree"
local weak = require "tnp.runtime.weak"

local raise = errors.raise

local rows = {}

---The length that the first axes share.
---@param arrays tnp.Array[]
---@param name_of fun(number: integer): string says where one is, for an error
---@return integer
function rows.count(arrays, name_of)
  if #arrays == 0 then raise "there is no array to take rows from" end
  for i, x in ipairs(arrays) do
    storage.check_usable(x)
    if x._ndim == 0 then raise("%s is a 0-d array, with no axis to take rows from", name_of(i)) end
    local first, length = shapes.length(arrays[1], 1), shapes.length(x, 1)
    if length ~= first then
      raise("the numbers of rows of %s and %s differ: %d ~= %d", name_of(1), name_of(i), first, length)
    end
  end
  return shapes.length(arrays[1], 1)
end

---A list with no array in it as one array, and anything else as it is.
---@param value tnp.Tree
---@return tnp.Tree
function rows.from_list(value)
  local is_plain_list = tree.is_branch(value) and value[1] ~= nil and #tree.leaves(value) == 0
  return is_plain_list and creation.asarray(value) or value
end

---A user's tree to take rows from.
---@param elems tnp.Tree
---@return tnp.Tree, tnp.Array[] stacks, integer count
function rows.source(elems)
  elems = rows.from_list(elems)
  local stacks = tree.leaves(elems)
  return elems, stacks, rows.count(stacks, function(i) return tree.path_of(stacks[i], elems, "the input") end)
end

---What a function returned for a row. A bare number or boolean is a value to stack, like an array.
---@return any[] results, integer count
function rows.results(...)
  local results, count = { ... }, select("#", ...)
  for i = 1, count do
    local result = results[i]
    if weak.is_long(result) and result.dtype.integer then
      results[i] = ops.copy(result) -- A float might not hold it.
    elseif constants.kind_of(result) or weak.kind_of(result) then
      results[i] = convert.asarray(result)
    end
  end
  return results, count
end

---@param column any[] one leaf, from each row
---@param from_values boolean
---@param path string
---@return any
local function stack_leaf(column, from_values, path)
  local first, all_same = column[1], true
  for _, leaf in ipairs(column) do
    all_same = all_same and rawequal(leaf, first)
  end
  if storage.is_array(first) or constants.kind_of(first) and (from_values or not all_same) then
    local arrays = convert.promote_all(column)
    for _, x in ipairs(arrays) do
      if not shapes.match(x, arrays[1]) then
        raise(
          "%s has shape %s in one row and %s in another",
          path,
          shapes.text_of(arrays[1]),
          shapes.text_of(x)
        )
      end
    end
    return ops.stack(arrays, 1)
  end
  if not all_same then raise("%s differs between rows, but is no array or number", path) end
  return first
end

---Stacks one tree for each row into a single tree.
---@param trees tnp.Tree[] at least one
---@param from_values boolean whether elements were read as Lua values, so that numbers may be data
---@return tnp.Tree
function rows.stack(trees, from_values)
  local columns, paths = {}, {}
  for row, value in ipairs(trees) do
    local taken = 0
    tree.zip(trees[1], value, "result", function(_, leaf, path)
      taken = taken + 1
      columns[taken], paths[taken] = columns[taken] or {}, path
      columns[taken][row] = leaf
    end)
  end
  for i, column in ipairs(columns) do
    columns[i] = stack_leaf(column, from_values, paths[i])
  end
  return tree.refill(trees[1], columns)
end

return rows
