-- Writing into an array. With no transform open, that is a plain store. Under one, primitives compute a new
-- value for the root (the array that owns the memory), and each layer rebinds the root to that value.
local constants = require "tnp.runtime.constants"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local eager = require "tnp.runtime.eager"
local elementwise = require "tnp.primitives.elementwise"
local errors = require "tnp.base.errors"
local onlookers = require "tnp.runtime.onlookers"
local ops = require "tnp.primitives"
local overflow = require "tnp.array.overflow"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local weak = require "tnp.runtime.weak"

local raise = errors.raise

local writes = {}

---@param target tnp.Array
function writes.check_writable(target)
  storage.check_usable(target)
  if target._readonly ~= 0 then
    raise "the array is read-only; write to a copy, or use x:at(index):set(value)"
  end
end

local FRACTION = "%s cannot hold %s; use tnp.round or tnp.floor first, or convert the array with astype"

---@param number number
---@param dtype tnp.DType an integer type
function writes.check_whole(number, dtype)
  if number % 1 > 0 then raise(FRACTION, dtype, number) end
end

---Prepares a value for storing in an integer array. A Lua number with a fraction in it is an error.
---@param value any
---@param dtype tnp.DType
---@return any
local function without_fractions(value, dtype)
  if type(value) == "number" then writes.check_whole(value, dtype) end
  if weak.kind_of(value) == "f" then
    local number = ops.copy(value)
    local is_whole = ops.equal(number, ops.floor(number))
    return ops.checked(is_whole, convert.asarray(value, dtype), FRACTION:format(dtype, "a fraction"))
  end
  if type(value) ~= "table" or constants.survey(value).kind ~= "f" then return value end
  local entries = {}
  for i, entry in ipairs(value) do
    entries[i] = without_fractions(entry, dtype)
  end
  return entries
end

---A user's value as an array of the target's type.
---@param value tnp.ArrayLike
---@param target tnp.Array
---@return tnp.Array
function writes.cast(value, target)
  local dtype = dtypes.of(target)
  if storage.is_array(value) and dtypes.of(value).kind == "c" and dtype.kind ~= "c" and dtype.kind ~= "b" then
    raise("%s cannot hold complex numbers; write their .real, or their absolute value", dtype)
  end
  return convert.asarray(dtype.integer and without_fractions(value, dtype) or value, dtype)
end

---As `cast`, and checked to broadcast to `shape`.
---@param value tnp.ArrayLike
---@param target tnp.Array
---@param shape tnp.Shape
---@return tnp.Array
function writes.patch(value, target, shape)
  local patch = writes.cast(value, target)
  local lengths = shapes.of(patch)
  for axis, length in ipairs(lengths) do
    if length ~= 1 and length ~= shape[axis + #shape - #lengths] then
      raise("cannot write values of shape %s into shape %s", shapes.text(lengths), shapes.text(shape))
    end
  end
  if #lengths <= #shape then return patch end
  return ops.reshape(patch, shapes.splice(lengths, 1, #lengths - #shape, {}))
end

---Whether a transform follows one of these arrays. A trace follows every write.
---@param arrays tnp.Array[]
---@return boolean
local function is_followed(arrays)
  for _, x in ipairs(arrays) do
    if dispatch.is_followed(x) then return true end
  end
  local stack = scopes.current().stack
  while stack and not stack.layer.is_barrier do
    stack = stack.below
  end
  return stack ~= nil
end

---Tells each layer of a coming write, so that it can refuse it or save the values that will be lost.
---@param stack tnp.Stack?
---@param root tnp.Array
local function announce(stack, root)
  while stack do
    stack.layer:before_write(root)
    stack = not stack.layer.is_barrier and stack.below or nil
  end
end

---@param aliases tnp.Aliases
---@param target tnp.Array
---@param patch tnp.Array which broadcasts to it
---@return tnp.Array value of the target's root, once that has been written
local function root_after_write(aliases, target, patch)
  local root, value = target, ops.stretch(patch, shapes.of(target))
  while aliases.origins[root] do
    local origin = aliases.origins[root]
    root = origin.base
    if origin.window then
      value = origin.window.write_through(root, value)
    else
      value = origin.primitive.write_through(root, value, origin.params)
    end
  end
  return ops.copy(value, nil, root._device)
end

---Writes to an array that a transform follows.
---@param stack tnp.Stack
---@param target tnp.Array
---@param new_value fun(): tnp.Array of the target, or one that broadcasts to it
---@param store fun() makes the same change in memory
local function rebind_root(stack, target, new_value, store)
  local aliases = stack.layer.aliases
  local root = aliases:root_of(target)
  local function root_value() return root_after_write(aliases, target, new_value()) end
  if aliases.has_windows or dispatch.is_tracing() then
    local value = root_value()
    announce(stack, root)
    if dispatch.rebind(stack, root, value) then
      aliases:count_rebind(root)
    else
      eager.assign(root, value)
    end
  else -- Only tapes are open. Record the new value without computing it, and write straight to memory.
    local value = dispatch.record_only(root_value)
    announce(stack, root)
    store()
    dispatch.rebind(stack, root, value)
  end
  dispatch.settle(stack, root)
  aliases:outdate_views(root)
end

---Whether the write can go straight to memory. If so, the layers have been told of it.
---@param stack tnp.Stack?
---@param operands tnp.Array[] the target first
---@return boolean
local function is_plain_store(stack, operands)
  if scopes.onlookers > 0 then onlookers.show({ unpack(operands, 2) }, { operands[1] }, "note_write") end
  if not stack then return true end
  if is_followed(operands) then return false end
  local aliases = stack.layer.aliases
  local root = aliases:root_of(operands[1])
  announce(stack, root)
  if aliases.has_windows then aliases:outdate_views(root) end -- They are copies, so they miss the write.
  return true
end

---Separate from `assign`, since LuaJIT cannot compile a function that makes closures.
local function assign_followed(stack, target, patch)
  rebind_root(stack, target, function() return patch end, function() eager.assign(target, patch) end)
end

---@param target tnp.Array
---@param value tnp.ArrayLike
function writes.assign(target, value)
  writes.check_writable(target)
  local shape = shapes.of(target)
  local patch, stack = writes.patch(value, target, shape), scopes.current().stack
  if is_plain_store(stack, { target, patch }) then return eager.assign(target, patch) end
  assign_followed(stack --[[@as tnp.Stack]], target, patch)
end

---Sets `target` to `ops[name](target, positions, patch, axis)`, in place.
---@param name "scatter"|"scatter_add"
---@param target tnp.Array
---@param positions tnp.Array
---@param patch tnp.Array
---@param axis integer
function writes.scatter(name, target, positions, patch, axis)
  writes.check_writable(target)
  local operands, stack = { target, positions, patch }, scopes.current().stack
  local function new_value() return ops[name](target, positions, patch, axis) end
  local function store() eager.run_in_place(ops[name .. "_primitive"], { axis = axis }, operands) end
  if dtypes.of(target).narrow then return writes.assign(target, new_value()) end
  if is_plain_store(stack, operands) then return store() end
  rebind_root(stack --[[@as tnp.Stack]], target, new_value, store)
end

local KIND_RANKS = { b = 1, u = 2, i = 3, f = 4, c = 5 }

---Refuses arithmetic whose result the target could hold only by losing its fraction or its sign.
---@param target tnp.Array
---@param value tnp.ArrayLike
---@return tnp.DType of the result
function writes.check_accumulable(target, value)
  local dtype, wide = dtypes.of(target), convert.result_type({ target, value }, 2)
  if KIND_RANKS[wide.kind] > KIND_RANKS[dtype.kind] then
    raise("%s cannot hold a result of type %s; convert one of them with astype", dtype, wide)
  end
  return wide
end

---Sets `target` to `ops[name](target, value)`, in place.
---@param name tnp.Combiner|"subtract"|"divide"
---@param target tnp.Array
---@param value tnp.ArrayLike
function writes.accumulate(name, target, value)
  writes.check_writable(target)
  local dtype = dtypes.of(target)
  local wide = writes.check_accumulable(target, value)
  if not overflow.is_absent(name, target, value, false) then
    return writes.assign(target, overflow.checked(name, target, value))
  end
  if wide == dtype and dtype.kind ~= "b" and not dtype.narrow then
    local patch = type(value) == "number" and constants.scalar(value, dtype)
    local operands = { target, patch or writes.patch(value, target, shapes.of(target)) }
    if is_plain_store(scopes.current().stack, operands) then
      return eager.run_in_place(elementwise.primitives[name], nil, operands)
    end
  end
  writes.assign(target, ops[name](target, value))
end

return writes
