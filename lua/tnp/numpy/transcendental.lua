-- Roots, exponentials, logarithms and trigonometry.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"

local asarray = convert.asarray

---@class tnp
local M, takes = api.module()

local LN_2, LN_10, PI = math.log(2), math.log(10), math.pi

---Gives a primitive of real numbers a formula for complex ones.
---@param of_real tnp.Unary
---@param of_parts fun(re: tnp.Array, im: tnp.Array, z: tnp.Array): tnp.Array, tnp.Array
---@return tnp.Unary
local function extended(of_real, of_parts)
  return function(x)
    x = asarray(x)
    if dtypes.of(x).kind ~= "c" then return of_real(x) end
    return ops.complex(of_parts(ops.real(x), ops.imag(x), x))
  end
end

---@param z tnp.Array
---@param scale number
local function scaled_parts(z, scale) return ops.real(z) * scale, ops.imag(z) * scale end

takes.sqrt = "x"
---The square root.
---
---    print(tnp.sqrt { 4, 2 }) --> [2.         1.41421356]
---@type tnp.Unary
M.sqrt = ops.sqrt

takes.cbrt = "x"
---The cube root.
---
---    print(tnp.cbrt { 8, -27 }) --> [ 2. -3.]
---@type tnp.Unary
M.cbrt = ops.cbrt

takes.exp = "x"
---The exponential.
---
---    print(tnp.exp { 0, 1 }) --> [1.         2.71828183]
---@type tnp.Unary
M.exp = ops.exp

takes.exp2 = "x"
---`2 ^ x`.
---
---    print(tnp.exp2 { -1, 3 }) --> [0.5 8. ]
---@type tnp.Unary
M.exp2 = extended(
  ops.exp2,
  function(re, im) return scaled_parts(ops.exp(ops.complex(re * LN_2, im * LN_2)), 1) end
)

takes.expm1 = "x"
---`exp(x) - 1`, accurate near 0.
---
---    print(tnp.expm1 { 1e-20 }, tnp.exp { 1e-20 } - 1) --> [1.e-20]  [0.]
---@type tnp.Unary
M.expm1 = extended(
  ops.expm1,
  function(re, im) return ops.expm1(re) * ops.cos(im) - 2 * ops.sin(im / 2) ^ 2, ops.exp(re) * ops.sin(im) end
)

takes.log = "x"
---The natural logarithm.
---
---    print(tnp.log { 1, tnp.e, 0 }) --> [  0.   1. -inf]
---@type tnp.Unary
M.log = ops.log

takes.log2 = "x"
---The logarithm to base 2.
---
---    print(tnp.log2 { 0.5, 1024 }) --> [-1. 10.]
---@type tnp.Unary
M.log2 = extended(ops.log2, function(_, _, z) return scaled_parts(ops.log(z), 1 / LN_2) end)

takes.log10 = "x"
---The logarithm to base 10.
---
---    print(tnp.log10 { 0.01, 1000 }) --> [-2.  3.]
---@type tnp.Unary
M.log10 = extended(ops.log10, function(_, _, z) return scaled_parts(ops.log(z), 1 / LN_10) end)

takes.log1p = "x"
---`log(1 + x)`, accurate near 0.
---
---    print(tnp.log1p { 1e-20 }, tnp.log { 1 + 1e-20 }) --> [1.e-20]  [0.]
---@type tnp.Unary
M.log1p = extended(ops.log1p, function(re, im)
  local is_small = ops.less(ops.hypot(re, im), 0.5)
  local near = ops.log1p(ops.where(is_small, re * (re + 2) + im * im, 0)) / 2
  return ops.where(is_small, near, ops.log(ops.hypot(re + 1, im))), ops.arctan2(im, re + 1)
end)

---@param x tnp.ArrayLike
---@return tnp.Array
local function as_float(x)
  x = asarray(x)
  return ops.cast(x, dtypes.inexact(dtypes.of(x)))
end

---@param x tnp.Array
---@param y tnp.Array
---@param in_base_2 boolean
---@return tnp.Array
local function log_of_sum(x, y, in_base_2)
  y = ops.cast(y, dtypes.of(x))
  -- Choosing by `where`, and not by `maximum` and `abs`, keeps every derivative right at a tie.
  local first_wins = ops.greater_equal(x, y)
  local high, low = ops.where(first_wins, x, y), ops.where(first_wins, y, x)
  local same_infinity = ops.bitwise_and(ops.equal(x, y), ops.equal(ops.absolute(x), math.huge))
  local gap = ops.where(same_infinity, 0, low - high)
  local excess = in_base_2 and ops.log1p(ops.exp2(gap)) / LN_2 or ops.log1p(ops.exp(gap))
  return ops.where(same_infinity, (x + y) / 2, high + excess)
end

local function log_of_sum_of_any(x1, x2, in_base_2)
  local dtype = convert.inexact_type(x1, x2)
  return ops.widened(log_of_sum, arguments.real(asarray(x1, dtype)), asarray(x2, dtype), in_base_2)
end

takes.logaddexp = "x1, x2"
---`log(exp(x1) + exp(x2))`, without overflow.
---
---    print(tnp.logaddexp({ 1000 }, 1000), tnp.log(tnp.exp { 1000 } * 2)) --> [1000.69314718]  [inf]
---@type tnp.Binary
function M.logaddexp(x1, x2) return log_of_sum_of_any(x1, x2, false) end

takes.logaddexp2 = "x1, x2"
---`log2(2 ^ x1 + 2 ^ x2)`, without overflow.
---
---    print(tnp.logaddexp2({ 3, 2000 }, { 3, 2000 })) --> [   4. 2001.]
---@type tnp.Binary
function M.logaddexp2(x1, x2) return log_of_sum_of_any(x1, x2, true) end

takes.sin = "x"
---The sine.
---
---    print(tnp.sin { 0, tnp.pi / 6, tnp.pi / 2 }) --> [0.  0.5 1. ]
---@type tnp.Unary
M.sin = ops.sin

takes.cos = "x"
---The cosine.
---
---    print(tnp.cos { 0, tnp.pi / 3, tnp.pi }) --> [ 1.   0.5 -1. ]
---@type tnp.Unary
M.cos = ops.cos

takes.tan = "x"
---The tangent.
---
---    print(tnp.tan { 0, tnp.pi / 4 }) --> [0. 1.]
---@type tnp.Unary
M.tan = ops.tan

takes.arcsin = "x"
---The inverse sine.
---
---    print(tnp.degrees(tnp.arcsin { 0.5, 1 })) --> [30. 90.]
---@type tnp.Unary
M.arcsin = ops.arcsin

takes.asin = takes.arcsin
---The same as `arcsin`.
M.asin = M.arcsin

takes.arccos = "x"
---The inverse cosine.
---
---    print(tnp.degrees(tnp.arccos { 0.5, -1 })) --> [ 60. 180.]
---@type tnp.Unary
M.arccos = ops.arccos

takes.acos = takes.arccos
---The same as `arccos`.
M.acos = M.arccos

takes.arctan = "x"
---The inverse tangent.
---
---    print(tnp.degrees(tnp.arctan { 1, tnp.inf })) --> [45. 90.]
---@type tnp.Unary
M.arctan = ops.arctan

takes.atan = takes.arctan
---The same as `arctan`.
M.atan = M.arctan

takes.arctan2 = "x1, x2"
---The angle of the point whose y is `x1` and whose x is `x2`, from -pi to pi.
---
---    print(tnp.degrees(tnp.arctan2({ 1, 1, -1 }, { 1, -1, 0 }))) --> [ 45. 135. -90.]
---@type tnp.Binary
M.arctan2 = ops.arctan2

takes.atan2 = takes.arctan2
---The same as `arctan2`.
M.atan2 = M.arctan2

takes.hypot = "x1, x2"
---`sqrt(x1 ^ 2 + x2 ^ 2)`, without overflow.
---
---    print(tnp.hypot({ 3, 5 }, { 4, 12 })) --> [ 5. 13.]
---@type tnp.Binary
M.hypot = ops.hypot

takes.sinh = "x"
---The hyperbolic sine.
---
---    print(tnp.sinh { 0, 1 }) --> [0.         1.17520119]
---@type tnp.Unary
M.sinh = ops.sinh

takes.cosh = "x"
---The hyperbolic cosine.
---
---    print(tnp.cosh { 0, 1 }) --> [1.         1.54308063]
---@type tnp.Unary
M.cosh = ops.cosh

takes.tanh = "x"
---The hyperbolic tangent.
---
---    print(tnp.tanh { -20, 0, 1 }) --> [-1.          0.          0.76159416]
---@type tnp.Unary
M.tanh = ops.tanh

takes.arcsinh = "x"
---The inverse hyperbolic sine.
---
---    print(tnp.arcsinh(tnp.sinh { -1, 2 })) --> [-1.  2.]
---@type tnp.Unary
M.arcsinh = ops.arcsinh

takes.asinh = takes.arcsinh
---The same as `arcsinh`.
M.asinh = M.arcsinh

takes.arccosh = "x"
---The inverse hyperbolic cosine.
---
---    print(tnp.arccosh(tnp.cosh { 0, 2 })) --> [0. 2.]
---@type tnp.Unary
M.arccosh = ops.arccosh

takes.acosh = takes.arccosh
---The same as `arccosh`.
M.acosh = M.arccosh

takes.arctanh = "x"
---The inverse hyperbolic tangent.
---
---    print(tnp.arctanh { 0, 0.5, 1 }) --> [0.         0.54930614        inf]
---@type tnp.Unary
M.arctanh = ops.arctanh

takes.atanh = takes.arctanh
---The same as `arctanh`.
M.atanh = M.arctanh

takes.deg2rad = "x"
---Converts degrees to radians.
---
---    print(tnp.deg2rad { 90, 180 }) --> [1.57079633 3.14159265]
---@type tnp.Unary
function M.deg2rad(x) return ops.widened(ops.multiply, as_float(arguments.real(x)), PI / 180) end

takes.radians = takes.deg2rad
---The same as `deg2rad`.
M.radians = M.deg2rad

takes.rad2deg = "x"
---Converts radians to degrees.
---
---    print(tnp.rad2deg { tnp.pi / 2, tnp.pi }) --> [ 90. 180.]
---@type tnp.Unary
function M.rad2deg(x) return ops.widened(ops.multiply, as_float(arguments.real(x)), 180 / PI) end

takes.degrees = takes.rad2deg
---The same as `rad2deg`.
M.degrees = M.rad2deg

---`sin(pi * x)`, from the distance to the nearest whole number, which is exact.
---@param x tnp.Array
local function sin_of_half_turns(x)
  if dtypes.of(x).kind == "c" then return ops.sin(PI * x) end
  local nearest = ops.rint(x)
  local is_even = ops.equal(ops.rint(nearest / 2) * 2, nearest)
  return ops.sin(PI * ops.where(is_even, x - nearest, nearest - x))
end

---Near 0 the quotient's derivatives cancel badly, so a series stands in for it.
---@param x tnp.Array
local function sinc(x)
  local is_small = ops.less(ops.absolute(x), 1 / 16)
  local square, large = (PI * ops.where(is_small, x, 0)) ^ 2, ops.where(is_small, 1, x)
  local series = 1 - square / (12 * 13)
  for order = 10, 2, -2 do
    series = 1 - square * series / (order * (order + 1))
  end
  return ops.where(is_small, series, sin_of_half_turns(large) / PI / large)
end

takes.sinc = "x"
---`sin(pi * x) / (pi * x)`, and 1 at 0.
---
---    print(tnp.sinc { 0, 0.5 }) --> [1.         0.63661977]
---@type tnp.Unary
function M.sinc(x)
  x = asarray(x)
  return ops.widened(sinc, ops.cast(x, dtypes.promote_weak(dtypes.of(x), "f")))
end

fusing.when_large(M, { "logaddexp", "logaddexp2", "sinc" })

return M
