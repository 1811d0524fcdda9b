-- Arithmetic of an integer array with a Lua number, which must not wrap around. Lua cannot tell 2.0 from
-- 2, so `samples * gain` would be right or wrong by whether the gain happened to be whole.
local constants = require "tnp.runtime.constants"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local lib = require "tnp.base.ffi"
local ops = require "tnp.primitives"
local scopes = require "tnp.runtime.scopes"
local weak = require "tnp.runtime.weak"

local overflow = {}

---@alias tnp.Operator "add"|"subtract"|"multiply"|"divide"|"remainder"|"power"

local CODES = {
  add = lib.tnp_opcode "add",
  subtract = lib.tnp_opcode "subtract",
  multiply = lib.tnp_opcode "multiply",
  power = lib.tnp_opcode "power",
}

---Whether a look that takes no time to speak of shows that nothing overflows.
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

---As `is_plainly_absent`, but with a pass over the array if that settles it.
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

---`ops[name](x, y)`, or an error if an element wraps around. That moves it by a multiple of the type's
---range, which shows beside the roughest of estimates.
---@param name tnp.Operator
---@param x any
---@param y any
---@return tnp.Array
function overflow.checked(name, x, y)
  x, y = convert.promote(x, y)
  local result, dtype, float = ops[name](x, y), dtypes.of(x), dtypes.float32
  local estimate = ops[name](ops.cast(x, float), ops.cast(y, float))
  return ops.checked(
    ops.less(ops.absolute(ops.cast(result, float) - estimate), 2 ^ (8 * dtype.itemsize - 1)),
    result,
    ("an element overflows %s; widen the array with astype, or write the number as tnp.%s(n) to wrap around"):format(
      dtype,
      dtype
    )
  )
end

return overflow
