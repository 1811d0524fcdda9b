-- Elementwise arithmetic, and the parts of complex numbers.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local constants = require "tnp.runtime.constants"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local storage = require "tnp.runtime.storage"

local asarray = convert.asarray

---@class tnp
local M, takes = api.module()

---Where NumPy has no loop for bool, it uses the one for int8.
---@param x tnp.ArrayLike
---@return tnp.Array
local function as_number(x)
  x = asarray(x)
  return x._dtype == dtypes.bool.code and ops.cast(x, dtypes.int8) or x
end

takes.add = "x1, x2"
---The sum, as `x1 + x2`.
---
---    print(tnp.add({ { 1, 2 }, { 3, 4 } }, { 10, 20 }))
---    --> [[11. 22.]
---    -->  [13. 24.]]
---@type tnp.Binary
M.add = ops.add

takes.subtract = "x1, x2"
---The difference, as `x1 - x2`.
---
---    print(tnp.subtract({ 5, 7 }, 2)) --> [3. 5.]
---@type tnp.Binary
M.subtract = ops.subtract

takes.multiply = "x1, x2"
---The product, as `x1 * x2`.
---
---    print(tnp.multiply({ 1, 2, 3 }, { 4, 5, 6 })) --> [ 4. 10. 18.]
---@type tnp.Binary
M.multiply = ops.multiply

takes.divide = "x1, x2"
---The quotient, as `x1 / x2`. Integers give floats.
---
---    print(tnp.divide(tnp.arange(4), 2)) --> [0.  0.5 1.  1.5]
---@type tnp.Binary
M.divide = ops.divide

takes.true_divide = takes.divide
---The same as `divide`.
M.true_divide = M.divide

takes.floor_divide = "x1, x2"
---The quotient rounded down. An integer divided by 0 gives 0.
---
---    print(tnp.floor_divide({ 7, -7 }, 2)) --> [ 3. -4.]
---@type tnp.Binary
M.floor_divide = ops.floor_divide

takes.remainder = "x1, x2"
---The remainder with the sign of the divisor, as `x1 % x2`.
---
---    print(tnp.remainder({ 7, -7 }, 3)) --> [1. 2.]
---@type tnp.Binary
M.remainder = ops.remainder

takes.mod = takes.remainder
---The same as `remainder`.
M.mod = M.remainder

takes.fmod = "x1, x2"
---The remainder with the sign of the dividend.
---
---    print(tnp.fmod({ 7, -7 }, 3)) --> [ 1. -1.]
---@type tnp.Binary
M.fmod = ops.fmod

takes.divmod = "x1, x2"
---The results of `floor_divide` and `remainder`.
---
---    print(tnp.divmod({ 135, 59 }, 60)) --> [2. 0.]  [15. 59.]
---@param x1 tnp.ArrayLike
---@param x2 tnp.ArrayLike
---@return tnp.Array quotient, tnp.Array remainder
function M.divmod(x1, x2) return ops.floor_divide(x1, x2), ops.remainder(x1, x2) end

takes.power = "x1, x2"
---The power, as `x1 ^ x2`.
---
---    print(tnp.power(2, { 1, 2, 10 })) --> [   2.    4. 1024.]
---@type tnp.Binary
M.power = ops.power

takes.pow = takes.power
---The same as `power`.
M.pow = M.power

takes.float_power = "x1, x2"
---The power, in at least the precision of the default float.
---
---    print(tnp.float_power(tnp.arange(1, 3), -1)) --> [1.  0.5]
---@type tnp.Binary
function M.float_power(x1, x2)
  local dtype = dtypes.promote(convert.result_type({ x1, x2 }, 2), dtypes.default_float)
  return ops.power(asarray(x1, dtype), asarray(x2, dtype))
end

takes.square = "x"
---The square.
---
---    print(tnp.square { -3, 0.5 }) --> [9.   0.25]
---@type tnp.Unary
function M.square(x)
  x = as_number(x)
  return ops.multiply(x, x)
end

---Smith's division, without the terms that are 0 for a numerator of 1: adding them would lose the sign of a zero.
---@param z tnp.Array
local function complex_reciprocal(z)
  local re, im = ops.real(z), ops.imag(z)
  local is_flat = ops.less_equal(ops.absolute(im), ops.absolute(re))
  local large, small = ops.where(is_flat, re, im), ops.where(is_flat, im, re)
  local ratio = small / large
  local scale = large + small * ratio
  return ops.complex(ops.where(is_flat, 1, ratio) / scale, -ops.where(is_flat, ratio, 1) / scale)
end

takes.reciprocal = "x"
---`1 / x`, in the type of `x`. For integers the fraction is dropped.
---
---    print(tnp.reciprocal { 2, 0.25 }) --> [0.5 4. ]
---@type tnp.Unary
function M.reciprocal(x)
  x = as_number(x)
  if dtypes.of(x).kind == "c" then return fusing.call(x._size, complex_reciprocal, x) end
  if dtypes.of(x).inexact then return ops.divide(1, x) end
  return ops.where(ops.equal(ops.absolute(x), 1), x, 0)
end

takes.negative = "x"
---The negative, as `-x`.
---
---    print(tnp.negative { 1, -2 }) --> [-1.  2.]
---@type tnp.Unary
M.negative = ops.negative

takes.positive = "x"
---A copy, for any type but bool.
---
---    print(tnp.positive { 1, -2 }) --> [ 1. -2.]
---@type tnp.Unary
function M.positive(x)
  x = asarray(x)
  if dtypes.of(x).kind == "b" then errors.raise "positive is not defined for bool" end
  return ops.copy(x)
end

takes.absolute = "x"
---The absolute value, or the magnitude of a complex number.
---
---    print(tnp.absolute { -1.5, 2 }) --> [1.5 2. ]
---    print(tnp.absolute(tnp.array { 3 } + 4i)) --> [5.]
---@type tnp.Unary
M.absolute = ops.absolute

takes.abs = takes.absolute
---The same as `absolute`.
M.abs = M.absolute

takes.fabs = "x"
---The absolute value of a real number, as a float.
---
---    print(tnp.fabs(tnp.arange(-2, 2))) --> [2. 1. 0. 1.]
---@type tnp.Unary
function M.fabs(x)
  x = arguments.real(x)
  return ops.absolute(ops.cast(x, dtypes.inexact(dtypes.of(x))))
end

---@param z tnp.Array
local function complex_sign(z)
  local re, im = ops.real(z), ops.imag(z)
  local re_infinite, im_infinite =
    ops.equal(ops.absolute(re), math.huge), ops.equal(ops.absolute(im), math.huge)
  local length = ops.hypot(re, im)
  length = ops.where(ops.equal(length, 0), 1, length)
  local function part(own, is_infinite, other_infinite)
    local with_infinity = ops.where(other_infinite, 0 / 0, ops.sign(own))
    return ops.where(is_infinite, with_infinity, ops.where(other_infinite, 0, own / length))
  end
  return ops.complex(part(re, re_infinite, im_infinite), part(im, im_infinite, re_infinite))
end

takes.sign = "x"
---The sign: -1, 0 or 1. For a complex number it is `x / abs(x)`.
---
---    print(tnp.sign { -5, 0, 0.1 }) --> [-1.  0.  1.]
---@type tnp.Unary
function M.sign(x)
  x = asarray(x)
  return dtypes.of(x).kind == "c" and complex_sign(x) or ops.sign(x)
end

takes.copysign = "x1, x2"
---The magnitude of `x1` with the sign of `x2`.
---
---    print(tnp.copysign({ 1, 2, 3 }, { -1, 1, -9 })) --> [-1.  2. -3.]
---@type tnp.Binary
M.copysign = ops.copysign

takes.heaviside = "x1, x2"
---0 where `x1` is negative, `x2` where it is 0, and 1 where it is positive.
---
---    print(tnp.heaviside({ -2, 0, 2 }, 0.5)) --> [0.  0.5 1. ]
---@type tnp.Binary
function M.heaviside(x1, x2)
  local dtype = convert.inexact_type(x1, x2)
  x1 = arguments.real(asarray(x1, dtype))
  return ops.where(ops.equal(x1, 0), asarray(x2, dtype), ops.maximum(ops.sign(x1), 0))
end

takes.gcd = "x1, x2"
---The greatest common divisor.
---
---    print(tnp.gcd(tnp.int64 { 12, 35 }, 30)) --> [6 5]
---@type tnp.Binary
M.gcd = ops.gcd

takes.lcm = "x1, x2"
---The least common multiple.
---
---    print(tnp.lcm(tnp.int64 { 4, 5 }, 6)) --> [12 30]
---@type tnp.Binary
function M.lcm(x1, x2)
  local divisor = ops.gcd(x1, x2)
  local dtype = dtypes.of(divisor)
  return ops.floor_divide(ops.absolute(asarray(x1, dtype)), divisor) * ops.absolute(asarray(x2, dtype))
end

takes.maximum = "x1, x2"
---The greater of each pair, or NaN if either is NaN.
---
---    print(tnp.maximum({ 1, 5, tnp.nan }, 3)) --> [ 3.  5. nan]
---@type tnp.Binary
M.maximum = ops.maximum

takes.minimum = "x1, x2"
---The lesser of each pair, or NaN if either is NaN.
---
---    print(tnp.minimum({ 1, 5, tnp.nan }, 3)) --> [ 1.  3. nan]
---@type tnp.Binary
M.minimum = ops.minimum

---@param choose tnp.Binary
local function ignoring_nan(choose, x, y)
  x, y = convert.promote(x, y)
  if not dtypes.of(x).inexact then return choose(x, y) end
  return ops.where(ops.not_equal(y, y), x, ops.where(ops.not_equal(x, x), y, choose(x, y)))
end

takes.fmax = "x1, x2"
---The greater of each pair, ignoring NaN.
---
---    print(tnp.fmax({ 1, 5, tnp.nan }, 3)) --> [3. 5. 3.]
---@type tnp.Binary
function M.fmax(x1, x2) return ignoring_nan(ops.maximum, x1, x2) end

takes.fmin = "x1, x2"
---The lesser of each pair, ignoring NaN.
---
---    print(tnp.fmin({ 1, 5, tnp.nan }, 3)) --> [1. 3. 3.]
---@type tnp.Binary
function M.fmin(x1, x2) return ignoring_nan(ops.minimum, x1, x2) end

---A bound for `clip`, or nil if it is a whole number beyond the range of the integer type, and so clips nothing.
---@param x tnp.Array
---@param side 1|-1
local function binding(bound, x, side)
  local dtype = dtypes.of(x)
  local is_whole = dtype.integer and not storage.is_array(bound) and constants.kind_of(bound) == "i"
  if is_whole and not constants.fits(bound, dtype) and (bound > 0) == (side > 0) then return nil end
  return bound
end

takes.clip = "a, min?, max?, a_min?, a_max?"
---The values limited to a range.
---
---    print(tnp.clip({ -5, 0.5, 5 }, 0, 1)) --> [0.  0.5 1. ]
---    print(tnp.clip({ -5, 0.5, 5 }, { max = 0 })) --> [-5.  0.  0.]
---@param a tnp.ArrayLike
---@param min? tnp.ArrayLike no lower bound by default
---@param max? tnp.ArrayLike no upper bound by default
---@param a_min? tnp.ArrayLike the older name of `min`; none by default
---@param a_max? tnp.ArrayLike the older name of `max`; none by default
---@return tnp.Array
function M.clip(a, min, max, a_min, a_max)
  if min and a_min or max and a_max then errors.raise "a bound is given twice" end
  min, max = min or a_min, max or a_max
  if storage.is_array(a) then
    min, max = binding(min, a --[[@as tnp.Array]], -1), binding(max, a --[[@as tnp.Array]], 1)
  end
  if min and max then
    local dtype = convert.result_type({ a, min, max }, 3)
    return ops.minimum(ops.maximum(asarray(a, dtype), min), max)
  end
  return min and ops.maximum(a, min) or max and ops.minimum(a, max) or ops.copy(asarray(a))
end

takes.real = "x"
---The real parts, as a copy. An array that is not complex is returned as it is.
---
---    print(tnp.real(tnp.array { 1, 3 } + 2i)) --> [1. 3.]
---@type tnp.Unary
function M.real(x) return arguments.viewable(x).real end

takes.imag = "x"
---The imaginary parts, as a copy.
---
---    print(tnp.imag(tnp.array { 1, 3 } + 2i)) --> [2. 2.]
---@type tnp.Unary
M.imag = ops.imag

takes.conjugate = "x"
---The complex conjugate.
---
---    print(tnp.conjugate(tnp.array { 1, 3 } + 2i)) --> [1.-2.j 3.-2.j]
---@type tnp.Unary
function M.conjugate(x) return ops.conjugate(as_number(x)) end

takes.conj = takes.conjugate
---The same as `conjugate`.
M.conj = M.conjugate

takes.angle = "x, deg?"
---The angle of a complex number from the positive real axis.
---
---    print(tnp.angle(tnp.array { 0, 1 } + 1i, { deg = true })) --> [90. 45.]
---@param x tnp.ArrayLike
---@param deg? boolean|table true for degrees; radians by default
---@return tnp.Array
function M.angle(x, deg)
  x = asarray(x)
  local radians = dtypes.of(x).kind == "c" and ops.arctan2(ops.imag(x), ops.real(x)) or ops.arctan2(0, x)
  return arguments.flag(deg, "deg") and radians * (180 / math.pi) or radians
end

fusing.when_large(M, { "clip", "heaviside", "fmax", "fmin" })

return M
