-- Overflow checks for arithmetic between an integer array and a Lua number. Lua cannot tell 2.0 from 2, so
-- without them `samples * gain` would silently wrap around whenever the gain happened to be whole.
local constants = require "tnp.runtime.constants"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local lib = require "tnp.base.ffi"
local ops = require "tnp.primitives"
local scopes = require "tnp.runtime.scopes"
local weak = require "tnp.runtime.weak"

local overflow = {}

---@alias tnp.Operator "add"|"subtract"|"multiply"|"divide"|"remainder"|"power"|"minimum"|"maximum"

local CODES = {
  add = lib.tnp_opcode "add",
  subtract = lib.tnp_opcode "subtract",
  multiply = lib.tnp_opcode "multiply",
  power = lib.tnp_opcode "power",
}

---A cheap test that is true only if no element can overflow.
---@param name tnp.Operator
---@param array tnp.Array
---@param other any
---@param is_other_first boolean
---@return boolean
function overflow.is_plainly_absent(name, array, other, is_other_first)
  if not dtypes.of(array).integer or not CODES[name] then return true end
  if type(other) ~= "number" then return type(other) ~= "table" and weak.kind_of(other) ~= "i" end
  if scopes.open > 0 and dispatch.is_hidden(array) then return false end
  return lib.tnp_cannot_overflow(CODES[name], array, other, is_other_first and 1 or 0) ~= 0
end

---@param name tnp.Operator
---@param array tnp.Array
---@param number number
---@param is_number_first boolean
local function extremes_fit(name, array, number, is_number_first)
  local function fits(find) return overflow.is_plainly_absent(name, find(array), number, is_number_first) end
  if name == "add" then return fits(number > 0 and ops.max or ops.min) end
  return fits(ops.min) and fits(ops.max)
end

---As `is_plainly_absent`, but may also find the array's minimum and maximum to decide.
---@param name tnp.Operator
---@param array tnp.Array
---@param other any
---@param is_other_first boolean
---@return boolean
function overflow.is_absent(name, array, other, is_other_first)
  if overflow.is_plainly_absent(name, array, other, is_other_first) then return true end
  if type(other) == "table" then
    local survey = constants.survey(other)
    return survey.kind ~= "i" or survey.is_strong or survey.ffi_integer ~= nil
  end
  if type(other) ~= "number" then return false end
  if other % 1 ~= 0 then return true end
  return array._device == 0
    and not dispatch.is_hidden(array)
    and scopes.aside(extremes_fit, name, array, other, is_other_first)
end

---True for each element that has not wrapped around. Wrapping changes a result by a multiple of the type's
---range, so even a float32 estimate reveals it. For a sum, comparing with the operand is enough.
---@param name tnp.Operator
---@param result tnp.Array
---@return tnp.Array
local function is_unwrapped(name, x, y, result)
  if name == "add" and type(x) == "number" then return is_unwrapped(name, y, x, result) end
  if (name == "add" or name == "subtract") and type(y) == "number" then
    return ((y >= 0) == (name == "add") and ops.less_equal or ops.greater_equal)(x, result)
  end
  local float = dtypes.float32
  local estimate = ops[name](convert.asarray(x, float), convert.asarray(y, float))
  return ops.less(ops.absolute(ops.cast(result, float) - estimate), 2 ^ (8 * result._itemsize - 1))
end

---`ops[name](x, y)`, or an error if an element wraps around.
---@param name tnp.Operator
---@param x any
---@param y any
---@return tnp.Array
function overflow.checked(name, x, y)
  local first, second = convert.promote(x, y)
  local result, dtype = ops[name](first, second), dtypes.of(first)
  x, y = type(x) == "number" and x or first, type(y) == "number" and y or second
  return ops.checked(
    is_unwrapped(name, x, y, result),
    result,
    ("an element overflows %s; widen the array with astype, or write the number as tnp.%s(n) to wrap around"):format(
      dtype,
      dtype
    )
  )
end

return overflow
