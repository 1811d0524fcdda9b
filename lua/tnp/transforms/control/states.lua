-- The tree that a loop carries from one step to the next.
local constants = require "tnp.runtime.constants"
local convert = require "tnp.primitives.convert"
local creation = require "tnp.array.creation"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local tree = require "tnp.runtime.tree"
local weak = require "tnp.runtime.weak"

local is_array, raise = storage.is_array, errors.raise

local states = {}

---Numbers become arrays. Booleans do not, since an array is always true in an `if`.
---@param state tnp.Tree
---@return tnp.Tree
function states.initial(state)
  return tree.map_leaves(function(leaf)
    if type(leaf) ~= "boolean" and constants.kind_of(leaf) or weak.kind_of(leaf) then
      return creation.asarray(leaf)
    end
    return leaf
  end, state)
end

---@param value any
---@return boolean
local function is_flag(value)
  return type(value) == "boolean" or is_array(value) and value._ndim == 0 and dtypes.of(value) == dtypes.bool
end

---@param before any
---@param after any
---@param path string
---@return any after
local function next_leaf(before, after, path)
  if rawequal(before, after) then return after end
  if type(before) == "boolean" and is_flag(after) then
    if not dispatch.is_tracing() then return after end
    raise("%s is a Lua boolean, which a traced loop cannot change; start it as tnp.bool(%s)", path, before)
  end
  if is_array(before) and (constants.kind_of(after) or weak.kind_of(after)) then
    after = creation.asarray(after, convert.result_type { before, after })
  end
  if
    is_array(before)
    and is_array(after)
    and before._dtype == after._dtype
    and shapes.match(before, after)
  then
    return after
  end
  raise(
    "%s must keep its shape and type, but went from %s to %s; start it as what the body returns",
    path,
    errors.show(before),
    errors.show(after)
  )
end

---The state that a body returned, which must be like the one that the loop began with.
---@param initial tnp.Tree
---@param returned tnp.Tree
---@return tnp.Tree
function states.next(initial, returned)
  local leaves = {}
  tree.zip(
    initial,
    returned,
    "state",
    function(before, after, path) leaves[#leaves + 1] = next_leaf(before, after, path) end
  )
  return tree.refill(initial, leaves)
end

return states
