-- A transform that replaces the arrays in a table gives its function a copy of the table: a stand-in. A field
-- set in that copy would not reach the caller, so it is an error.
local errors = require "tnp.base.errors"
local places = require "tnp.transforms.reads.places"
local raw_pairs = require "tnp.base.raw_pairs"
local tree = require "tnp.runtime.tree"

local stand_ins = {}

---The keys that lead to the first difference between two trees, the last one first.
---@return any[]?
local function difference(before, after)
  if places.same_value(before, after) then return nil end
  if not (tree.is_branch(before) and tree.is_branch(after)) then return {} end
  if not rawequal(debug.getmetatable(before), debug.getmetatable(after)) then return {} end
  for key in raw_pairs(after) do
    if type(rawget(before, key)) == "nil" then return { key } end
  end
  for key, value in raw_pairs(before) do
    local keys = difference(value, rawget(after, key))
    if keys then
      keys[#keys + 1] = key
      return keys
    end
  end
end

---@param before tnp.Tree a copy of the stand-in from before the call
---@param stand_in tnp.Tree
---@param name string
function stand_ins.check_unchanged(before, stand_in, name)
  local keys = difference(before, stand_in)
  if not keys then return end
  for i = #keys, 1, -1 do
    name = tree.path_to(name, keys[i])
  end
  errors.raise(
    "the function changed %s, but was given a copy of that table; return the new value instead",
    name
  )
end

---As `check_unchanged`, for lists of arguments.
---@param before any[]
---@param given any[]
---@param count integer
function stand_ins.check_arguments(before, given, count)
  for i = 1, count do
    if type(given[i]) == "table" then stand_ins.check_unchanged(before[i], given[i], "argument " .. i) end
  end
end

---Calls `fn`, which must leave these stand-ins as they are.
---@param fn function
---@param given { n: integer, [integer]: any }
---@return { n: integer, [integer]: any } results
function stand_ins.call(fn, given)
  local before = tree.copy_holders(given)
  local returned = tree.pack(fn(tree.unpack(given)))
  stand_ins.check_arguments(before, given, given.n)
  return returned
end

return stand_ins
