-- Weak arrays: the 0-d arrays that stand for Lua values while a transform has to follow those.
--
-- In a plain call, `x[i]` is a Lua number and `tnp.isnan(loss)` a Lua boolean. Under a transform each is
-- an array with a mark, which has it promote as that value would.
local errors = require "tnp.base.errors"
local scopes = require "tnp.runtime.scopes"
local storage = require "tnp.runtime.storage"
local tree = require "tnp.runtime.tree"

local weak = {}

---@class tnp.WeakMark
---@field kind tnp.WeakKind
---@field is_long boolean? it comes from 64-bit integers, which a float may not hold
---@field unused_at string? for a predicate, where it was made, until something uses it

---@type table<tnp.Array, tnp.WeakMark>
local marks = setmetatable({}, { __mode = "k" })

---A mark lasts as long as the transforms that were open: a tape's results are ordinary arrays.
---@param value any
---@return tnp.WeakMark?
local function mark_of(value)
  local mark = marks[value]
  if not mark or storage.is_placeholder(value) then return mark end
  local stack = scopes.current().stack
  while stack and value._birth < stack.layer.birth do
    stack = stack.below
  end
  return stack and mark
end

---The kind of Lua value that `value` stands for, or nil if it is no weak array.
---@param value any
---@return tnp.WeakKind?
function weak.kind_of(value)
  local mark = marks[value] and mark_of(value)
  return mark and mark.kind
end

---@param value any
---@return boolean
function weak.is_long(value)
  local mark = mark_of(value)
  return mark and mark.is_long or false
end

---Whether `value` is an array that has a type of its own.
---@param value any
---@return boolean
function weak.is_strong(value) return storage.is_array(value) and not weak.kind_of(value) end

---@param x tnp.Array a new 0-d one
---@param kind tnp.WeakKind
---@param is_long? boolean
---@return tnp.Array x
function weak.mark(x, kind, is_long)
  marks[x] = { kind = kind, is_long = is_long and kind == "i" }
  return x
end

---Marks a new 0-d array as the Lua number that an element of its type would be read as.
---@param x tnp.Array
---@return tnp.Array x
function weak.mark_element(x)
  local dtype = x.dtype
  return weak.mark(x, dtype.integer and "i" or dtype.kind --[[@as tnp.WeakKind]], dtype.itemsize == 8)
end

---Marks a traced or mapped 0-d bool as a predicate. Its layer raises an error on closing if it was never used.
---@param x tnp.Array
---@return tnp.Array x
function weak.mark_predicate(x)
  local stack = assert(scopes.current().stack)
  while not (stack.layer.hides_values and stack.layer:follows(x)) do
    stack = assert(stack.below)
  end
  local name, place = errors.caller()
  marks[x] = { kind = "b", unused_at = place .. name }
  stack.layer.predicates = stack.layer.predicates or {}
  table.insert(stack.layer.predicates, marks[x])
  return x
end

---@param arrays tnp.Array[]
function weak.note_used(arrays)
  for i = 1, #arrays do
    local mark = marks[arrays[i]]
    if mark then mark.unused_at = nil end
  end
end

---Takes and gives the results of a `pcall` under `layer`, but fails if that left a predicate unused. Lua
---lets no library see an `if`, so this is the only sign that one went there.
---@param layer tnp.Layer
---@param ok boolean
---@return boolean ok, any ...
function weak.check_predicates(layer, ok, ...)
  if not (ok and layer.predicates) then return ok, ... end
  weak.note_used(tree.leaves { ... })
  for _, mark in ipairs(layer.predicates) do
    if mark.unused_at then
      return false,
        mark.unused_at
          .. ": this predicate was never used. Under compile or a map it is an array, which Lua's if, "
          .. "while, and, or and not always take for true; choose with tnp.cond or tnp.where"
    end
  end
  return ok, ...
end

return weak
