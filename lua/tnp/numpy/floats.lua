-- Taking floats apart, and putting them together.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local rounding = require "tnp.numpy.rounding"
local types = require "tnp.numpy.types"
local values = require "tnp.array.values"

---@class tnp
local M, takes = api.module()

---@param x tnp.ArrayLike
---@return tnp.Array
local function as_float(x)
  x = arguments.real(x)
  return ops.cast(x, dtypes.inexact(dtypes.of(x)))
end

local function is_finite(x) return ops.less(ops.absolute(x), math.huge) end

---`x * 2 ^ exponent`, rounded once. One power of 2 cannot span the range from the least float to the
---greatest, so it takes several, the furthest from 1 last.
---@param x tnp.Array of float32 or float64
---@param exponent tnp.Array of whole numbers of that type
---@param steps integer
---@return tnp.Array
local function scaled(x, exponent, steps)
  local limits = types.finfo(x)
  local part = ops.minimum(ops.maximum(exponent, limits.minexp), limits.maxexp - 1)
  return (steps > 1 and scaled(x, exponent - part, steps - 1) or x) * ops.exp2(part)
end

takes.ldexp = "x1, x2"
---`x1 * 2 ^ x2`, for whole `x2`.
---@type tnp.Binary
function M.ldexp(x1, x2)
  local dtype, all_whole = convert.result_type({ x2 }, 1)
  if dtype.inexact and not all_whole then errors.raise("the exponent must be an integer, not %s", dtype) end
  local function scale(x) return scaled(x, convert.asarray(x2, dtypes.of(x)), 3) end
  return ops.widened(scale, as_float(x1))
end

---@param x tnp.Array of float32 or float64
---@return tnp.Array of int32
local function exponent_of(x)
  local is_ordinary = ops.bitwise_and(is_finite(x), ops.not_equal(x, 0))
  local magnitude = ops.where(is_ordinary, ops.absolute(x), 0.5)
  -- The logarithm may be rounded across a whole number, so the nearest power of 2 is compared exactly.
  local nearest = ops.rint(ops.log2(magnitude))
  return ops.cast(nearest, dtypes.int32) + ops.greater_equal(scaled(magnitude, -nearest, 2), 1)
end

takes.frexp = "x"
---A mantissa of magnitude from 0.5 up to 1, and an int32 exponent, such that `x` is `mantissa * 2 ^ exponent`.
---@param x tnp.ArrayLike
---@return tnp.Array mantissa, tnp.Array exponent
function M.frexp(x)
  x = as_float(x)
  local exponent = fusing.call(x._size, ops.widened, exponent_of, x)
  local function mantissa_of(wide) return scaled(wide, -ops.cast(exponent, dtypes.of(wide)), 2) end
  return fusing.call(x._size, ops.widened, mantissa_of, x), exponent
end

takes.modf = "x"
---The fraction and the whole part, both with the sign of `x`.
---@param x tnp.ArrayLike
---@return tnp.Array fraction, tnp.Array whole
function M.modf(x)
  x = as_float(x)
  local whole = ops.trunc(x)
  local function fraction()
    local is_infinite = ops.equal(ops.absolute(x), math.huge)
    local value, rounded = ops.where(is_infinite, 0, x), ops.where(is_infinite, 0, whole)
    return ops.where(ops.signbit(x), -(rounded - value), value - rounded) -- so that a zero has the sign too
  end
  return fusing.call(x._size, fraction), whole
end

takes.spacing = "x"
---The distance to the next float away from 0, with the sign of `x`.
---@type tnp.Unary
function M.spacing(x)
  x = as_float(x)
  -- NumPy steps upwards in float16, whatever the sign.
  local is_downwards = not dtypes.of(x).narrow and ops.less(x, 0)
  local infinity = convert.asarray(math.huge, dtypes.of(x))
  local gap = rounding.nextafter(x, is_downwards and ops.where(is_downwards, -infinity, infinity) or infinity)
    - x
  return ops.where(is_finite(x), gap, 0 / 0)
end

takes.real_if_close = "a, tol?"
---The real parts if every imaginary part is negligible, and otherwise the array itself.
---@param a tnp.ArrayLike
---@param tol? number|table in epsilons (100), or if 1 or less, as it stands
---@return tnp.Array
function M.real_if_close(a, tol)
  a, tol = arguments.viewable(a), arguments.number(tol, "tol", 100)
  if dtypes.of(a).kind ~= "c" then return a end
  local is_small = ops.less(ops.absolute(ops.imag(a)), tol > 1 and tol * types.finfo(a).eps or tol)
  return values.item(ops.all(is_small), "the type") and ops.real(a) or a
end

fusing.when_large(M, { "ldexp", "spacing" })

return M
