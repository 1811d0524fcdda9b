-- Anything array-like as an array, and the type that several such values promote to.
local constants = require "tnp.runtime.constants"
local devices = require "tnp.runtime.devices"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives.ops"
local scopes = require "tnp.runtime.scopes"
local storage = require "tnp.runtime.storage"
local weak = require "tnp.runtime.weak"

local is_array, is_strong = storage.is_array, weak.is_strong

local convert = {}

---The type in which weak arrays and Lua numbers compute among themselves.
---@param x any
---@param y? any
---@return tnp.DType
function convert.number_type(x, y)
  local device = math.max(is_array(x) and x._device or 0, is_array(y) and y._device or 0)
  local float = devices.widest_float(scopes.current().device or device)
  return (weak.kind_of(x) == "c" or weak.kind_of(y) == "c") and dtypes.complex(float) or float
end

---The type for weak values of this kind when no ordinary array is involved. `x`, one of them, gives the device.
---@param kind tnp.WeakKind
---@param x tnp.Array
---@return tnp.DType
local function type_alone(kind, x)
  local dtype = dtypes.alone(kind)
  if dtypes.real(dtype) ~= dtypes.float64 then return dtype end
  local widest = dtypes.real(convert.number_type(x))
  return kind == "c" and dtypes.complex(widest) or widest
end

---Checks a float that holds a 64-bit integer: it is an error if it is so large that it may have been rounded.
---@param x tnp.Array
---@return tnp.Array
function convert.checked_exact(x)
  return ops.checked(
    ops.less(ops.absolute(x), convert.number_type(x) == dtypes.float64 and 2 ^ 53 or 2 ^ 24),
    x,
    "an element is too large an integer to act as a Lua number; give it a type, as in tnp.int64(x[i])"
  )
end

---`x` as integers, or an error if they cannot hold it.
---@param x tnp.Array
---@param dtype tnp.DType
---@return tnp.Array
local function checked_integers(x, dtype)
  local own, integers = dtypes.of(x), ops.cast(x, dtype)
  if dtypes.promote(own, dtype) == dtype then return integers end
  local whole = own.inexact and ops.trunc(ops.cast(x, dtypes.promote(own, dtypes.float32))) or x
  local fits = ops.greater_equal(whole, dtype.least)
  if own.inexact or own.limit > dtype.limit then
    fits = ops.bitwise_and(fits, ops.less(whole, dtype.limit))
  end
  return ops.checked(
    fits,
    integers,
    ("%s cannot hold the number; use tnp.astype to choose a wider type"):format(dtype)
  )
end

---Converts a weak array to an ordinary one, as `asarray` would convert the Lua value that it stands for.
---@param x tnp.Array a weak one
---@param dtype? tnp.DType
---@return tnp.Array
local function strengthened(x, dtype)
  local kind = weak.kind_of(x) --[[@as tnp.WeakKind]]
  dtype = dtype or type_alone(kind, x)
  if kind == "c" and dtype.kind ~= "c" and dtype.kind ~= "b" then
    errors.raise("%s cannot hold a complex number", dtype)
  end
  if dtype.integer then return checked_integers(ops.copy(x), dtype) end
  if dtype.inexact and weak.is_long(x) and dtypes.of(x).integer then
    return ops.cast(convert.checked_exact(ops.copy(x, convert.number_type(x))), dtype)
  end
  return ops.copy(x, dtype)
end

---A value as an array. An ordinary array that has the type is returned as it is. Lua values become a CPU array
---even in a device scope: operations move it as needed.
---@param value tnp.ArrayLike
---@param dtype? tnp.DType
---@return tnp.Array
function convert.asarray(value, dtype)
  if is_array(value) then
    ---@cast value tnp.Array
    if scopes.open > 0 and weak.kind_of(value) then return strengthened(value, dtype) end
    return dtype and ops.cast(value, dtype) or value
  end
  if type(value) == "number" then return constants.scalar(value, dtype or dtypes.default_float) end

  local survey = constants.survey(value)
  dtype = dtype or constants.own_type(survey)
  if not survey.array_type then return constants.from_list(value, survey.shape, dtype) end
  local rows = {}
  for i = 1, #value do
    rows[i] = convert.asarray(value[i], dtype)
  end
  return ops.stack(rows, 1)
end

---The first inexact type among three or more values. Promotion starts from it, since it is not associative:
---int16 and uint16 each fit in float32, but their common type does not.
---@param values tnp.ArrayLike[]
---@param count integer
---@return tnp.DType?
local function first_inexact(values, count)
  if count < 3 then return nil end
  for i = 1, count do
    local dtype = is_strong(values[i]) and dtypes.of(values[i])
    if dtype and dtype.inexact then return dtype end
  end
end

---The type of a result of all these values. Lua values are weak beside an array.
---@param values tnp.ArrayLike[]
---@param count? integer
---@return tnp.DType dtype, boolean all_whole whether there were only whole Lua numbers and booleans
function convert.result_type(values, count)
  local strong, ffi_integer, weak_array, kinds = first_inexact(values, count or #values), nil, nil, {}
  for i = 1, count or #values do
    local value = values[i]
    if is_strong(value) then
      strong = dtypes.promote(strong or dtypes.bool, dtypes.of(value))
    elseif type(value) == "number" then
      kinds[value % 1 == 0 and "i" or "f"] = true
    else
      local survey = constants.survey(value)
      weak_array = weak_array or is_array(value) and value --[[@as tnp.Array]]
      if survey.is_strong then strong = dtypes.promote(strong or dtypes.bool, survey.array_type) end
      if ffi_integer ~= dtypes.uint64 then ffi_integer = survey.ffi_integer or ffi_integer end
      kinds[survey.kind or survey.array_type and "b" or "i"] = true
    end
  end
  local kind = kinds.c and "c" or kinds.f and "f" or kinds.i and "i" or "b"
  if strong then return dtypes.promote_weak(strong, kind), false end
  return kind == "i" and ffi_integer or weak_array and type_alone(kind, weak_array) or dtypes.alone(kind),
    kind == "i"
end

---The inexact type in which a function such as `hypot` takes two values. Integer arrays each become a
---float first, so that int8 and uint8 give float16, although they promote to int16.
---@param x tnp.ArrayLike
---@param y tnp.ArrayLike
---@return tnp.DType
function convert.inexact_type(x, y)
  if not is_strong(x) or not is_strong(y) then return dtypes.inexact(convert.result_type({ x, y }, 2)) end
  local first, second = dtypes.of(x --[[@as tnp.Array]]), dtypes.of(y --[[@as tnp.Array]])
  return dtypes.promote(dtypes.inexact(first), dtypes.inexact(second))
end

---The values as arrays of their common type, or of the one given.
---@param values tnp.ArrayLike[]
---@param dtype? tnp.DType
---@return tnp.Array[]
function convert.promote_all(values, dtype)
  dtype = dtype or convert.result_type(values)
  local arrays = {}
  for i = 1, #values do
    arrays[i] = convert.asarray(values[i], dtype)
  end
  return arrays
end

---Two values as arrays of their common type.
---@param x any
---@param y any
---@return tnp.Array, tnp.Array
function convert.promote(x, y)
  if is_strong(x) and is_strong(y) and x._dtype == y._dtype then return x, y end
  local dtype = convert.result_type({ x, y }, 2)
  return convert.asarray(x, dtype), convert.asarray(y, dtype)
end

---Makes a result of an array that Lua has just filled: moves it to the scope's device, and passes it through
---any open transform.
---@param x tnp.Array
---@return tnp.Array
function convert.placed(x)
  if scopes.open == 0 then return x end
  local context = scopes.current()
  return (context.stack or (context.device or x._device) ~= x._device) and ops.copy(x) or x
end

---Moves an array that was computed under `scopes.aside` to the scope's device. The move is not traced, so that
---a program does not repeat it at every call.
---@param x tnp.Array
---@return tnp.Array
function convert.settled(x)
  local device = scopes.open > 0 and scopes.current().device
  return device and device ~= x._device and scopes.untransformed(ops.copy, x) or x
end

return convert
