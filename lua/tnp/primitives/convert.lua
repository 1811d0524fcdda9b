-- Anything array-like as an array, and the type that several such values promote to.
local constants = require "tnp.runtime.constants"
local dtypes = require "tnp.runtime.dtypes"
local ops = require "tnp.primitives.ops"
local scopes = require "tnp.runtime.scopes"
local storage = require "tnp.runtime.storage"

local is_array = storage.is_array

local convert = {}

---`value` itself if it is an array of the type. Lua values become a CPU array even in a device scope:
---operations move it as needed.
---@param value tnp.ArrayLike
---@param dtype? tnp.DType
---@return tnp.Array
function convert.asarray(value, dtype)
  if is_array(value) then
    ---@cast value tnp.Array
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

---Promotion starts from this, since int16 and uint16 each fit in float32 but their common type does not.
---@param values tnp.ArrayLike[]
---@param count integer
---@return tnp.DType?
local function first_inexact(values, count)
  if count < 3 then return nil end
  for i = 1, count do
    local dtype = is_array(values[i]) and dtypes.of(values[i])
    if dtype and dtype.inexact then return dtype end
  end
end

---The type of a result of all these values. Lua values are weak beside an array.
---@param values tnp.ArrayLike[]
---@param count? integer
---@return tnp.DType dtype, boolean all_whole whether there were only whole Lua numbers and booleans
function convert.result_type(values, count)
  local strong, ffi_integer, kinds = first_inexact(values, count or #values), nil, {}
  for i = 1, count or #values do
    local value = values[i]
    if is_array(value) then
      strong = dtypes.promote(strong or dtypes.bool, dtypes.of(value))
    elseif type(value) == "number" then
      kinds[value % 1 == 0 and "i" or "f"] = true
    else
      local survey = constants.survey(value)
      if survey.array_type then strong = dtypes.promote(strong or dtypes.bool, survey.array_type) end
      if ffi_integer ~= dtypes.uint64 then ffi_integer = survey.ffi_integer or ffi_integer end
      kinds[survey.kind or survey.array_type and "b" or "i"] = true
    end
  end
  local kind = kinds.c and "c" or kinds.f and "f" or kinds.i and "i" or "b"
  if strong then return dtypes.promote_weak(strong, kind), false end
  return kind == "i" and ffi_integer or dtypes.alone(kind), kind == "i"
end

---The inexact type in which a function such as `hypot` takes two values. Integer arrays each become a
---float first, so that int8 and uint8 give float16, although they promote to int16.
---@param x tnp.ArrayLike
---@param y tnp.ArrayLike
---@return tnp.DType
function convert.inexact_type(x, y)
  if not is_array(x) or not is_array(y) then return dtypes.inexact(convert.result_type({ x, y }, 2)) end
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
  if is_array(x) and is_array(y) and x._dtype == y._dtype then return x, y end
  local dtype = convert.result_type({ x, y }, 2)
  return convert.asarray(x, dtype), convert.asarray(y, dtype)
end

---An array that Lua has just filled, as a result: on the scope's device, and traced under a trace.
---@param x tnp.Array
---@return tnp.Array
function convert.placed(x)
  if scopes.open == 0 then return x end
  local context = scopes.current()
  return (context.stack or context.device) and ops.copy(x) or x
end

---An array that was worked out with `scopes.aside`, moved to the scope's device once, where a traced
---program would move it at every call.
---@param x tnp.Array
---@return tnp.Array
function convert.settled(x)
  local device = scopes.open > 0 and scopes.current().device
  return device and device ~= x._device and scopes.untransformed(ops.copy, x) or x
end

return convert
