-- Trees: arrays, and Lua tables that hold trees. A table whose metatable has `__tnp_leaf`, such as
-- a type or a device, is a leaf.
local api = require "tnp.base.api"
local errors = require "tnp.base.errors"
local raw_pairs = require "tnp.base.raw_pairs"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

local is_array, raise = storage.is_array, errors.raise

---@alias tnp.Tree any

---The part of this module that users see.
---@class tnp.tree
---@field leaves fun(tree: tnp.Tree): tnp.Array[]
---@field map fun(fn: function, tree: tnp.Tree, ...: tnp.Tree): tnp.Tree

local tree, takes = api.module()

local MAX_DEPTH = 200
local KEY_RANKS = { number = 1, string = 2, boolean = 3 }

---@param value any
---@return boolean
local function is_branch(value)
  if type(value) ~= "table" then return false end
  local metatable = debug.getmetatable(value)
  return not (metatable and rawget(metatable, "__tnp_leaf"))
end
tree.is_branch = is_branch

local function key_precedes(a, b)
  local kind_a, kind_b = type(a), type(b)
  if kind_a ~= kind_b then return (KEY_RANKS[kind_a] or 4) < (KEY_RANKS[kind_b] or 4) end
  if kind_a == "number" or kind_a == "string" then return a < b end
  if kind_a == "boolean" then return b and not a end
  return ("%p"):format(a) < ("%p"):format(b)
end

---The length of a table's list, and its other keys in order, if it has any.
---@param branch table
---@return integer length, any[]? other_keys
local function keys_of(branch)
  local length = 0
  while type(rawget(branch, length + 1)) ~= "nil" do
    length = length + 1
  end
  local others
  for key in raw_pairs(branch) do
    if type(key) ~= "number" or key < 1 or key > length or key % 1 ~= 0 then
      others = others or {}
      others[#others + 1] = key
    end
  end
  if others then table.sort(others, key_precedes) end
  return length, others
end

---A table's keys, in the order that trees are walked.
---@param branch table
---@return any[]
function tree.keys(branch)
  local length, others = keys_of(branch)
  return shapes.join(shapes.range(1, length), others or {})
end

---@param depth integer
function tree.check_depth(depth)
  if depth > MAX_DEPTH then raise("a table contains itself, or nests over %d deep", MAX_DEPTH) end
end

---Adds to `found` the arrays in tables of any form, shared or cyclic, until it has `enough`.
---@param root table
---@param found tnp.Array[]
---@param enough number
---@return tnp.Array[] found
local function search(root, found, enough)
  local pending, seen = { root }, { [root] = true }
  while #pending > 0 do
    for _, value in raw_pairs(table.remove(pending)) do
      if is_array(value) then
        found[#found + 1] = value
        if #found >= enough then return found end
      elseif is_branch(value) and not seen[value] then
        pending[#pending + 1], seen[value] = value, true
      end
    end
  end
  return found
end

---The arrays in a value, in no order. Unlike a tree, it may contain itself.
---@param value any
---@return tnp.Array[]
function tree.arrays_within(value) return search({ value }, {}, math.huge) end

---@param branch table
---@return boolean
local function holds_array(branch)
  local _, first = next(branch)
  return is_array(first) or #search(branch, {}, 1) > 0
end
tree.holds_array = holds_array

---@param fn fun(leaf: any): any
---@param shares? boolean whether a table with no array in it is kept as itself
local function map_one(fn, value, depth, shares)
  if not is_branch(value) then return (fn(value)) end
  if shares and not holds_array(value) then return value end
  tree.check_depth(depth)
  local mapped, length, others = {}, keys_of(value)
  for i = 1, length do
    mapped[i] = map_one(fn, value[i], depth + 1, shares)
  end
  for i = 1, others and #others or 0 do
    local key = others and others[i]
    mapped[key] = map_one(fn, value[key], depth + 1, shares)
  end
  return setmetatable(mapped, debug.getmetatable(value))
end

---A copy of the tree with `fn` applied to every leaf, array or not.
---@param fn fun(leaf: any): any
---@param value tnp.Tree
---@return tnp.Tree
function tree.map_leaves(fn, value) return map_one(fn, value, 1) end

---@param fn fun(x: tnp.Array): any
---@return fun(leaf: any): any
local function on_arrays(fn)
  return function(leaf)
    if is_array(leaf) then return fn(leaf) end
    return leaf
  end
end

---The tree with `fn` applied to each array. Only the tables that hold arrays are copied.
---@param fn fun(x: tnp.Array): any
---@param value tnp.Tree
---@return tnp.Tree
function tree.map_arrays(fn, value) return map_one(on_arrays(fn), value, 1, true) end

local function collect(value, arrays, depth)
  if is_array(value) then
    arrays[#arrays + 1] = value
  elseif is_branch(value) and (depth == 1 or holds_array(value)) then
    tree.check_depth(depth)
    local length, others = keys_of(value)
    for i = 1, length do
      collect(value[i], arrays, depth + 1)
    end
    for i = 1, others and #others or 0 do
      collect(value[others and others[i]], arrays, depth + 1)
    end
  end
  return arrays
end

takes.leaves = "tree"
---The arrays of a tree, as a list. Within each table, list items come first and the rest follow in the order
---of their keys.
---
---    local leaves = tnp.tree.leaves { w = tnp.ones(2), b = tnp.zeros(1) }
---    print(leaves[1], leaves[2]) --> [0.]  [1. 1.]
---@param value tnp.Tree
---@return tnp.Array[]
function tree.leaves(value) return collect(value, {}, 1) end

---As `map_arrays`, with the arrays replaced by `arrays`, from `first` on.
---@param template tnp.Tree
---@param arrays any[]
---@param first? integer
---@return tnp.Tree
function tree.rebuild(template, arrays, first)
  local taken = (first or 1) - 1
  return tree.map_arrays(function()
    taken = taken + 1
    return arrays[taken]
  end, template)
end

---A copy of the tree with all its leaves, arrays or not, replaced by `leaves`.
---@param template tnp.Tree
---@param leaves any[]
---@return tnp.Tree
function tree.refill(template, leaves)
  local taken = 0
  return tree.map_leaves(function()
    taken = taken + 1
    return leaves[taken]
  end, template)
end

---New tables that hold the same leaves, for a function that may change the tables that it is given.
---@generic T
---@param value T
---@return T
function tree.copy(value) return (map_one(errors.pass, value, 1)) end

---As `copy`, but a table that holds no array stays itself.
---@generic T
---@param value T
---@return T
function tree.copy_holders(value) return (map_one(errors.pass, value, 1, true)) end

---@param path string
---@param key any
---@return string
local function path_to(path, key)
  if type(key) == "string" then return path .. "." .. key end
  return ("%s[%s]"):format(path, tostring(key))
end
tree.path_to = path_to

---@param leaf any
---@param value tnp.Tree
---@param path string
---@return string?
local function find_path(leaf, value, path)
  if rawequal(leaf, value) then return path end
  for _, key in ipairs(is_branch(value) and holds_array(value) and tree.keys(value) or {}) do
    local found = find_path(leaf, value[key], path_to(path, key))
    if found then return found end
  end
end

---Where an array is in a tree, for a message.
---@param x tnp.Array
---@param value tnp.Tree
---@param root string names the tree
---@return string
function tree.path_of(x, value, root) return find_path(x, value, root) or root end

---Raises an error unless `other` is a table with no key that `branch` lacks.
---@param branch table
---@param other any
---@param path string names `other` in messages
function tree.check_within(branch, other, path)
  if not is_branch(other) then raise("%s should be a table, but is %s", path, errors.show(other)) end
  for key in raw_pairs(other) do
    if type(rawget(branch, key)) == "nil" then raise("%s is not in both trees", path_to(path, key)) end
  end
end

---Calls `visit(leaf, other_leaf, path)` for each leaf of `value`, in order, and raises an error where
---the tables of `other` differ from its own.
---@param value tnp.Tree
---@param other tnp.Tree
---@param path string names the root in messages
---@param visit fun(leaf: any, other_leaf: any, path: string)
---@param depth? integer
function tree.zip(value, other, path, visit, depth)
  if not is_branch(value) then return visit(value, other, path) end
  tree.check_depth(depth or 1)
  tree.check_within(value, other, path)
  for _, key in ipairs(tree.keys(value)) do
    if type(rawget(other, key)) == "nil" then raise("%s is not in both trees", path_to(path, key)) end
    tree.zip(value[key], other[key], path_to(path, key), visit, (depth or 1) + 1)
  end
end

---What `other` holds at the place of each array of `value`.
---@param value tnp.Tree
---@param other tnp.Tree
---@param path string names `other` in messages
---@return any[]
function tree.matching(value, other, path)
  local matches = {}
  tree.zip(value, other, path, function(leaf, match)
    if is_array(leaf) then matches[#matches + 1] = match end
  end)
  return matches
end

takes.map = "fn, tree, ..."
---Applies `fn` to each array of a tree, and returns the results as a tree of the same form.
---
---    local params, steps = { w = tnp.ones(2) }, { w = tnp.array { 0.1, 0.2 } }
---    print(tnp.tree.map(tnp.subtract, params, steps).w) --> [0.9 0.8]
---@param fn fun(x: tnp.Array, ...: any): any
---@param value tnp.Tree
---@param ... tnp.Tree more trees of that form, whose arrays become further arguments of `fn`
---@return tnp.Tree
function tree.map(fn, value, ...)
  errors.check_callable(fn, "the first argument")
  local columns, row, taken, current = {}, {}, 0, nil
  for i = 1, select("#", ...) do
    columns[i] = tree.matching(value, (select(i, ...)), "tree")
  end
  local function visit(x)
    taken, current = taken + 1, x
    for i, column in ipairs(columns) do
      row[i] = column[taken]
    end
    return fn(x, unpack(row, 1, #columns))
  end
  local ok, result = pcall(tree.map_leaves, on_arrays(visit), value)
  if ok then return result end
  local path = type(result) == "string" and is_branch(value) and current and find_path(current, value, "tree")
  error(path and ("%s (at %s)"):format(result, path) or result, 0)
end

---Several values as one tree.
---@return { n: integer, [integer]: any }
function tree.pack(...) return { n = select("#", ...), ... } end

---@param packed { n: integer, [integer]: any }
---@return any ...
function tree.unpack(packed) return unpack(packed, 1, packed.n) end

return tree
