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
---
---    print(tnp.ldexp(3, tnp.int32 { -1, 4 })) --> [ 1.5 48. ]
---@type tnp.Binary
function M.ldexp(x1, x2)
  local dtype, all_whole = convert.result_type({ x2 }, 1)
  if dtype.inexact and not all_whole then errors.raise("the exponent must be an integer, not %s", dtype) end
  local function scale(x) return scaled(x, convert.asarray(x2, dtypes.of(x)), 3) end
  return ops.widened(scale, as_float(x1))
end

---The gap above the magnitude of `x`, after scaling it towards 1 so that nothing here overflows or underflows.
---@param x tnp.Array of float32 or float64
---@return tnp.Array gap, tnp.Array scale a power of 2
local function scaled_gap(x)
  local limits, size = types.finfo(x), ops.stop_gradient(ops.absolute(x))
  local root = convert.asarray(2 ^ (limits.maxexp / 2), dtypes.of(x))
  local scale = ops.where(ops.less(size, 1), root, 1 / root)
  size = size * scale
  -- Adding just over half the gap rounds to the next float.
  return size + size * (limits.epsneg * (1 + limits.eps)) - size, scale
end

---@param x tnp.Array of floats
---@return tnp.Array[] mantissa_and_exponent
local function decomposed(x)
  local wide = dtypes.of(x).narrow and ops.cast(x, dtypes.float32) or x
  local limits, gap, scale = types.finfo(wide), scaled_gap(wide)
  local is_ordinary = ops.greater(gap, 0)
  local power = ops.where(is_ordinary, gap * (1 / limits.epsneg), 1)
  local mantissa = ops.where(is_ordinary, wide * scale / power, wide)
  local half_range = convert.asarray(limits.maxexp / 2, dtypes.of(wide))
  local unscaling = ops.where(ops.less(scale, 1), half_range, -half_range)
  local exponent = ops.where(is_ordinary, ops.rint(ops.log(power) * (1 / math.log(2))) + unscaling, 0)
  return { ops.cast(mantissa, dtypes.of(x)), ops.cast(exponent, dtypes.int32) }
end
decomposed = fusing.pure(decomposed)

takes.frexp = "x"
---Splits `x` into `mantissa * 2 ^ exponent`. The mantissa's magnitude is from 0.5 up to 1, and the exponent
---is an int32.
---
---    print(tnp.frexp { 8, 3 }) --> [0.5  0.75]  [4 2]
---@param x tnp.ArrayLike
---@return tnp.Array mantissa, tnp.Array exponent
function M.frexp(x)
  local parts = decomposed(as_float(x))
  return parts[1], parts[2]
end

takes.modf = "x"
---The fraction and the whole part, both with the sign of `x`.
---
---    print(tnp.modf { 2.75, -1.5 }) --> [ 0.75 -0.5 ]  [ 2. -1.]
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

---@param x tnp.Array of float32 or float64
---@return tnp.Array
local function gap_after(x)
  local limits, gap, scale = types.finfo(x), scaled_gap(x)
  gap = ops.where(
    ops.equal(ops.absolute(x), limits.max),
    math.huge,
    ops.maximum(gap / scale, limits.smallest_subnormal)
  )
  return ops.where(ops.less(x, 0), -gap, gap)
end

takes.spacing = "x"
---The distance to the next float away from 0, with the sign of `x`. In float16, as in NumPy, to the next above.
---
---    print(tnp.spacing(tnp.float32 { 1, 16777216 })) --> [1.1920929e-07 2.0000000e+00]
---@type tnp.Unary
function M.spacing(x)
  x = as_float(x)
  if not dtypes.of(x).narrow then return gap_after(x) end
  return ops.where(is_finite(x), rounding.nextafter(x, math.huge) - x, 0 / 0)
end

takes.real_if_close = "a, tol?"
---The real parts if every imaginary part is negligible, and otherwise the array itself.
---
---    print(tnp.real_if_close(tnp.array { 1, 2 } + 1e-15i)) --> [1. 2.]
---@param a tnp.ArrayLike
---@param tol? number|table the limit in machine epsilons, or absolute if it is 1 or less; 100 by default
---@return tnp.Array
function M.real_if_close(a, tol)
  a, tol = arguments.viewable(a), arguments.number(tol, "tol", 100)
  if dtypes.of(a).kind ~= "c" then return a end
  local limit = tol > 1 and tol * types.finfo(a).eps or tol
  local function is_real() return ops.all(ops.less(ops.absolute(ops.imag(a)), limit)) end
  return values.item(fusing.call(a._size, is_real), "the type") and ops.real(a) or a
end

fusing.when_large(M, { "ldexp", "spacing" })

return M
