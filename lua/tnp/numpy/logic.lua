-- Comparisons, tests, truth values and bits.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local predicates = require "tnp.array.predicates"
local shapes = require "tnp.runtime.shapes"
local values = require "tnp.array.values"

local asarray, bool = convert.asarray, dtypes.bool

---@class tnp
local M, takes = api.module()

takes.equal = "x1, x2"
---Elementwise `==`.
---
---    print(tnp.equal({ 1, 2, 3 }, 2)) --> [False  True False]
---@type tnp.Binary
M.equal = ops.equal

takes.not_equal = "x1, x2"
---Elementwise `~=`.
---
---    print(tnp.not_equal({ 1, 2, 3 }, 2)) --> [ True False  True]
---@type tnp.Binary
M.not_equal = ops.not_equal

takes.less = "x1, x2"
---Elementwise `<`.
---
---    print(tnp.less({ 1, 2, 3 }, 2)) --> [ True False False]
---    print(tnp.less(1, 2)) --> true
---@type tnp.Binary
M.less = ops.less

takes.less_equal = "x1, x2"
---Elementwise `<=`.
---
---    print(tnp.less_equal({ 1, 2, 3 }, 2)) --> [ True  True False]
---@type tnp.Binary
M.less_equal = ops.less_equal

takes.greater = "x1, x2"
---Elementwise `>`.
---
---    print(tnp.greater({ 1, 2, 3 }, 2)) --> [False False  True]
---@type tnp.Binary
M.greater = ops.greater

takes.greater_equal = "x1, x2"
---Elementwise `>=`.
---
---    print(tnp.greater_equal({ 1, 2, 3 }, 2)) --> [False  True  True]
---@type tnp.Binary
M.greater_equal = ops.greater_equal

takes.logical_not = "x"
---Whether each element is 0 or false.
---
---    print(tnp.logical_not { 0, 5 }) --> [ True False]
---@type tnp.Unary
function M.logical_not(x) return ops.invert(asarray(x, bool)) end

takes.logical_and = "x1, x2"
---Whether both are true or not 0.
---
---    local x = tnp.arange(6)
---    print(x[tnp.logical_and(x:gt(1), x:lt(4))]) --> [2 3]
---@type tnp.Binary
function M.logical_and(x1, x2) return ops.bitwise_and(asarray(x1, bool), asarray(x2, bool)) end

takes.logical_or = "x1, x2"
---Whether either is true or not 0.
---
---    local x = tnp.arange(6)
---    print(x[tnp.logical_or(x:lt(1), x:gt(4))]) --> [0 5]
---@type tnp.Binary
function M.logical_or(x1, x2) return ops.bitwise_or(asarray(x1, bool), asarray(x2, bool)) end

takes.logical_xor = "x1, x2"
---Whether exactly one is true or not 0.
---
---    print(tnp.logical_xor({ true, true, false }, { true, false, false })) --> [False  True False]
---@type tnp.Binary
function M.logical_xor(x1, x2) return ops.bitwise_xor(asarray(x1, bool), asarray(x2, bool)) end

takes.bitwise_and = "x1, x2"
---The bits set in both.
---
---    print(tnp.bitwise_and(tnp.uint8 { 12, 255 }, 10)) --> [ 8 10]
---@type tnp.Binary
M.bitwise_and = ops.bitwise_and

takes.bitwise_or = "x1, x2"
---The bits set in either.
---
---    print(tnp.bitwise_or(tnp.uint8 { 12, 0 }, 10)) --> [14 10]
---@type tnp.Binary
M.bitwise_or = ops.bitwise_or

takes.bitwise_xor = "x1, x2"
---The bits set in exactly one.
---
---    print(tnp.bitwise_xor(tnp.uint8 { 12, 10 }, 10)) --> [6 0]
---@type tnp.Binary
M.bitwise_xor = ops.bitwise_xor

takes.invert = "x"
---Flips every bit; for bool, the same as `logical_not`.
---
---    print(tnp.invert(tnp.uint8 { 0, 15 })) --> [255 240]
---@type tnp.Unary
M.invert = ops.invert

takes.bitwise_not = takes.invert
---The same as `invert`.
M.bitwise_not = M.invert

takes.bitwise_invert = takes.invert
---The same as `invert`.
M.bitwise_invert = M.invert

takes.left_shift = "x1, x2"
---Shifts the bits to the left.
---
---    print(tnp.left_shift(1, tnp.arange(4))) --> [1 2 4 8]
---@type tnp.Binary
M.left_shift = ops.left_shift

takes.bitwise_left_shift = takes.left_shift
---The same as `left_shift`.
M.bitwise_left_shift = M.left_shift

takes.right_shift = "x1, x2"
---Shifts the bits to the right, keeping the sign.
---
---    print(tnp.right_shift(tnp.int32 { 16, -16 }, 2)) --> [ 4 -4]
---@type tnp.Binary
M.right_shift = ops.right_shift

takes.bitwise_right_shift = takes.right_shift
---The same as `right_shift`.
M.bitwise_right_shift = M.right_shift

takes.signbit = "x"
---Whether the sign bit is set, as it is for -0.
---
---    print(tnp.signbit { -2, 0, 2 }) --> [ True False False]
---@type tnp.Unary
M.signbit = ops.signbit

takes.isnan = "x"
---Whether each element is NaN.
---
---    print(tnp.isnan { 1, tnp.nan }) --> [False  True]
---    if tnp.isnan(0 / 0) then print "a single value gives a boolean" end --> a single value gives a boolean
---@type tnp.Unary
function M.isnan(x)
  x = asarray(x)
  return ops.not_equal(x, x)
end

takes.isinf = "x"
---Whether each element is infinite.
---
---    print(tnp.isinf { 1, tnp.inf, -tnp.inf }) --> [False  True  True]
---@type tnp.Unary
function M.isinf(x)
  x = asarray(x)
  if dtypes.of(x).kind == "c" then return ops.bitwise_or(M.isinf(ops.real(x)), M.isinf(ops.imag(x))) end
  return dtypes.of(x).inexact and ops.equal(ops.absolute(x), math.huge) or ops.not_equal(x, x)
end

takes.isfinite = "x"
---Whether each element is neither infinite nor NaN.
---
---    local x = tnp.array { 1, tnp.inf, tnp.nan, 4 }
---    print(x[tnp.isfinite(x)]) --> [1. 4.]
---@type tnp.Unary
function M.isfinite(x)
  x = asarray(x)
  if dtypes.of(x).kind == "c" then
    return ops.bitwise_and(M.isfinite(ops.real(x)), M.isfinite(ops.imag(x)))
  end
  return dtypes.of(x).inexact and ops.less(ops.absolute(x), math.huge) or ops.equal(x, x)
end

takes.isposinf = "x"
---Whether each element is positive infinity.
---
---    print(tnp.isposinf { 1, tnp.inf, -tnp.inf }) --> [False  True False]
---@type tnp.Unary
function M.isposinf(x) return ops.equal(arguments.real(x), math.huge) end

takes.isneginf = "x"
---Whether each element is negative infinity.
---
---    print(tnp.isneginf { 1, tnp.inf, -tnp.inf }) --> [False False  True]
---@type tnp.Unary
function M.isneginf(x) return ops.equal(arguments.real(x), -math.huge) end

takes.iscomplex = "x"
---Whether each element has an imaginary part other than 0.
---
---    print(tnp.iscomplex { 1, 2i }) --> [False  True]
---@type tnp.Unary
function M.iscomplex(x) return ops.not_equal(ops.imag(x), 0) end

takes.isreal = "x"
---Whether each element has an imaginary part of 0.
---
---    print(tnp.isreal { 1, 2i }) --> [ True False]
---@type tnp.Unary
function M.isreal(x) return ops.equal(ops.imag(x), 0) end

---@param same tnp.Array
---@param a tnp.Array
---@param b tnp.Array
local function or_both_nan(same, a, b, equal_nan)
  if not arguments.flag(equal_nan, "equal_nan") then return same end
  return ops.bitwise_or(same, ops.bitwise_and(M.isnan(a), M.isnan(b)))
end

takes.isclose = "a, b, rtol?, atol?, equal_nan?"
---Whether `abs(a - b) <= atol + rtol * abs(b)` for each element.
---
---    print(tnp.isclose({ 0.1 + 0.2, 0.31 }, 0.3)) --> [ True False]
---@param a tnp.ArrayLike
---@param b tnp.ArrayLike
---@param rtol? tnp.ArrayLike 1e-5 by default
---@param atol? tnp.ArrayLike 1e-8 by default
---@param equal_nan? boolean
---@return tnp.Array
function M.isclose(a, b, rtol, atol, equal_nan)
  local dtype = dtypes.promote_weak(convert.result_type({ a, b }, 2), "f")
  a, b = asarray(a, dtype), asarray(b, dtype)
  local tolerance = ops.add(atol or 1e-8, ops.multiply(rtol or 1e-5, ops.absolute(b)))
  local near = ops.bitwise_and(ops.less_equal(ops.absolute(a - b), tolerance), M.isfinite(b))
  return or_both_nan(ops.bitwise_or(near, ops.equal(a, b)), a, b, equal_nan)
end

takes.allclose = takes.isclose
---Whether `isclose` holds for every element, as a Lua boolean.
---
---    print(tnp.allclose(tnp.sqrt { 2, 3 } ^ 2, { 2, 3 })) --> true
---@param a tnp.ArrayLike
---@param b tnp.ArrayLike
---@param rtol? tnp.ArrayLike 1e-5 by default
---@param atol? tnp.ArrayLike 1e-8 by default
---@param equal_nan? boolean
---@return boolean
function M.allclose(a, b, rtol, atol, equal_nan)
  return values.item(ops.all(M.isclose(a, b, rtol, atol, equal_nan)), "a Lua boolean")
end

takes.array_equal = "a, b, equal_nan?"
---Whether the shapes and all the values are the same, as a Lua boolean.
---
---    print(tnp.array_equal({ 1, 1 }, { 1, 1 }), tnp.array_equal({ 1, 1 }, { 1 })) --> true  false
---@param a tnp.ArrayLike
---@param b tnp.ArrayLike
---@param equal_nan? boolean|table
---@return boolean
function M.array_equal(a, b, equal_nan)
  local x, y = asarray(a), asarray(b)
  return shapes.match(x, y)
    and values.item(ops.all(or_both_nan(ops.equal(a, b), x, y, equal_nan)), "a Lua boolean")
end

takes.array_equiv = "a, b"
---Whether the shapes broadcast and all the values are then the same, as a Lua boolean.
---
---    print(tnp.array_equiv({ 1, 2 }, { { 1, 2 }, { 1, 2 } })) --> true
---@param a tnp.ArrayLike
---@param b tnp.ArrayLike
---@return boolean
function M.array_equiv(a, b)
  return pcall(shapes.broadcast, shapes.of(asarray(a)), shapes.of(asarray(b)))
    and values.item(ops.all(ops.equal(a, b)), "a Lua boolean")
end

fusing.when_large(M, { "isclose", "isinf", "isfinite" })

predicates.declare(M, { "equal", "not_equal", "less", "less_equal", "greater", "greater_equal", "isclose" })
predicates.declare(M, { "logical_not", "logical_and", "logical_or", "logical_xor", "signbit" })
predicates.declare(M, { "isnan", "isinf", "isfinite", "isposinf", "isneginf", "iscomplex", "isreal" })

return M
