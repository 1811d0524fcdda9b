-- Catches `w = w - step` and `model.w = model.w - step` in a compiled function. A program cannot repeat
-- such an assignment, and the trace would leave a placeholder where the user's array was.
local errors = require "tnp.base.errors"
local raw_pairs = require "tnp.base.raw_pairs"
local storage = require "tnp.runtime.storage"
local tree = require "tnp.runtime.tree"

local rebinding = {}

-- A function may close over a whole game, so only the nearest fields are looked at.
local MOST_FIELDS = 5000

---An upvalue, or a field of a table that one leads to.
---@class tnp.Binding
---@field owner function|table
---@field key any
---@field name string? of an upvalue
---@field parent tnp.Binding? of a field
---@field value any

---The arrays and tables that `fn` closes over, and where it finds them.
---@param fn function|table
---@return tnp.Binding[]
function rebinding.snapshot(fn)
  local bindings, seen, fields = {}, {}, 0
  for i = 1, type(fn) == "function" and debug.getinfo(fn, "u").nups or 0 do
    local name, value = debug.getupvalue(fn --[[@as function]], i)
    bindings[i] = { owner = fn, key = i, name = name, value = value }
  end
  for _, binding in ipairs(bindings) do
    local branch = binding.value
    if tree.is_branch(branch) and not seen[branch] then
      seen[branch] = true
      for key, value in raw_pairs(branch) do
        fields = fields + 1
        if fields > MOST_FIELDS then return bindings end
        if storage.is_array(value) or tree.is_branch(value) then
          table.insert(bindings, { owner = branch, key = key, parent = binding, value = value })
        end
      end
    end
  end
  return bindings
end

---@param binding tnp.Binding
---@return any
local function present_value(binding)
  if binding.parent then
    return rawget(binding.owner --[[@as table]], binding.key)
  end
  return (
    select(2, debug.getupvalue(binding.owner --[[@as function]], binding.key))
  )
end

---@param binding tnp.Binding
local function restore(binding)
  local set = binding.parent and rawset or debug.setupvalue
  set(binding.owner --[[@as any]], binding.key, binding.value)
end

---@param binding tnp.Binding
---@return string
local function name_of(binding) return binding.name or tree.path_to(name_of(binding.parent), binding.key) end

---@param value any
---@param test fun(x: tnp.Array): any
---@return boolean
local function holds_array(value, test)
  local is_tree, arrays = pcall(tree.leaves, value)
  for _, x in ipairs(is_tree and arrays or {}) do
    if test(x) then return true end
  end
  return false
end

---If the function replaced arrays that it had used, puts them back and raises an error.
---@param bindings tnp.Binding[] from before the trace
---@param trace tnp.Trace
function rebinding.check(bindings, trace)
  local function was_used(x) return trace.captures.input_of[x] or trace.is_written[x] end
  local culprit
  for _, binding in ipairs(bindings) do
    local value = present_value(binding)
    -- An upvalue is part of the signature, so it may be set to any array that outlives the trace.
    if
      not rawequal(value, binding.value)
      and holds_array(value, binding.parent and storage.is_array or storage.is_placeholder)
      and holds_array(binding.value, was_used)
    then
      restore(binding)
      culprit = culprit or binding
    end
  end
  if culprit then
    errors.raise(
      "the function set %s to another array, which a compiled one cannot; "
        .. "use x:assign(value), or return the new value",
      name_of(culprit)
    )
  end
end

return rebinding
