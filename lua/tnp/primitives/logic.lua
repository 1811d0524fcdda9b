-- Comparisons, `where`, and bitwise operations.
local constants = require "tnp.runtime.constants"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local elementwise = require "tnp.primitives.elementwise"
local primitive = require "tnp.primitives.primitive"
local scopes = require "tnp.runtime.scopes"
local storage = require "tnp.runtime.storage"
local weak = require "tnp.runtime.weak"

---@class tnp.Ops
local ops = require "tnp.primitives.ops"

local binary, integral, is_array = elementwise.binary, elementwise.integral, storage.is_array

local where
where = primitive.define {
  name = "where",
  vjp = function(g, operands, _, _, wanted)
    return {
      nil,
      wanted[2] and ops.sum_like(ops.where(operands[1], g, 0), operands[2]) or nil,
      wanted[3] and ops.sum_like(ops.where(operands[1], 0, g), operands[3]) or nil,
    }
  end,
  batch = function(operands, mapped) return dispatch.apply(where, nil, elementwise.align(operands, mapped)) end,
}

---@param condition tnp.ArrayLike
---@param x tnp.ArrayLike
---@param y tnp.ArrayLike
---@return tnp.Array
function ops.where(condition, x, y)
  if weak.is_strong(x) and type(y) == "number" and dtypes.of(x).inexact then
    y = constants.scalar(y, dtypes.of(x))
  end
  x, y = convert.promote(x, y)
  return (dispatch.apply(where, nil, { convert.asarray(condition, dtypes.bool), x, y }))
end

---@param value any
---@return boolean
local function is_integer_array(value) return is_array(value) and dtypes.of(value).integer end

---Prepares a Lua value for comparison with integers of `dtype`. A number out of range becomes an infinity.
---@param value any
---@param dtype tnp.DType
---@return any
local function comparable(value, dtype)
  if type(value) == "table" then
    local survey = constants.survey(value)
    if survey.kind ~= "i" or survey.array_type then return value end
    local fits, list = pcall(constants.from_list, value, survey.shape, dtype)
    return fits and list or convert.asarray(value)
  end
  if constants.kind_of(value) ~= "i" or constants.fits(value, dtype) then return value end
  return value < 0 and -math.huge or math.huge
end

---Converts a weak array so that it compares with `other` as its Lua value would. Other values are unchanged.
---@param value any
---@param other any
---@return any
local function as_compared(value, other)
  if not weak.kind_of(value) or weak.is_strong(other) and dtypes.of(other).inexact then return value end
  local is_exact = not dtypes.of(value).inexact
    and (is_array(other) and not dtypes.of(other).inexact or constants.kind_of(other) == "i")
  return is_exact and ops.copy(value) or convert.asarray(value, convert.number_type(value, other))
end

---Defines a comparison that is exact for every mix of integers. Promotion alone would round int64 and uint64.
---@param name string
---@param if_less boolean its answer when the first operand is the lesser
---@param if_greater boolean
---@return fun(x: tnp.ArrayLike, y: tnp.ArrayLike): tnp.Array
local function comparison(name, if_less, if_greater)
  local compare = binary(name, elementwise.same)
  ---@param x any
  ---@param y any
  return function(x, y)
    if scopes.open > 0 then
      x, y = as_compared(x, y), as_compared(y, x)
    end
    if is_integer_array(x) and not is_array(y) then y = comparable(y, dtypes.of(x)) end
    if is_integer_array(y) and not is_array(x) then x = comparable(x, dtypes.of(y)) end
    if not is_integer_array(x) or not is_integer_array(y) then return (compare(x, y)) end
    if dtypes.promote(dtypes.of(x), dtypes.of(y)).integer then return (compare(x, y)) end

    local unsigned = compare(ops.cast(x, dtypes.uint64), ops.cast(y, dtypes.uint64))
    if dtypes.of(x).kind == "i" then return ops.where(ops.less(x, 0), if_less, unsigned) end
    return ops.where(ops.less(y, 0), if_greater, unsigned)
  end
end

ops.equal = comparison("equal", false, false)
ops.not_equal = comparison("not_equal", true, true)
ops.less = comparison("less", true, false)
ops.less_equal = comparison("less_equal", true, false)

---@param x tnp.ArrayLike
---@param y tnp.ArrayLike
---@return tnp.Array
function ops.greater(x, y) return ops.less(y, x) end

---@param x tnp.ArrayLike
---@param y tnp.ArrayLike
---@return tnp.Array
function ops.greater_equal(x, y) return ops.less_equal(y, x) end

ops.signbit = elementwise.unary("signbit", elementwise.inexact)

---@type tnp.TypeRule
local function shiftable(dtype, all_whole) return elementwise.numeric(integral(dtype, all_whole), false) end

ops.invert = elementwise.unary("invert", integral)
ops.bitwise_and = binary("bitwise_and", integral)
ops.bitwise_or = binary("bitwise_or", integral)
ops.bitwise_xor = binary("bitwise_xor", integral)
ops.left_shift = binary("left_shift", shiftable)
ops.right_shift = binary("right_shift", shiftable)

---64 random bits for each int64 key and counter.
ops.threefry = binary("threefry", integral)
