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
---@type tnp.Binary
M.equal = ops.equal

takes.not_equal = "x1, x2"
---Elementwise `~=`.
---@type tnp.Binary
M.not_equal = ops.not_equal

takes.less = "x1, x2"
---Elementwise `<`.
---@type tnp.Binary
M.less = ops.less

takes.less_equal = "x1, x2"
---Elementwise `<=`.
---@type tnp.Binary
M.less_equal = ops.less_equal

takes.greater = "x1, x2"
---Elementwise `>`.
---@type tnp.Binary
M.greater = ops.greater

takes.greater_equal = "x1, x2"
---Elementwise `>=`.
---@type tnp.Binary
M.greater_equal = ops.greater_equal

takes.logical_not = "x"
---Whether each element is 0 or false.
---@type tnp.Unary
function M.logical_not(x) return ops.invert(asarray(x, bool)) end

takes.logical_and = "x1, x2"
---Whether both are true or not 0.
---@type tnp.Binary
function M.logical_and(x1, x2) return ops.bitwise_and(asarray(x1, bool), asarray(x2, bool)) end

takes.logical_or = "x1, x2"
---Whether either is true or not 0.
---@type tnp.Binary
function M.logical_or(x1, x2) return ops.bitwise_or(asarray(x1, bool), asarray(x2, bool)) end

takes.logical_xor = "x1, x2"
---Whether exactly one is true or not 0.
---@type tnp.Binary
function M.logical_xor(x1, x2) return ops.bitwise_xor(asarray(x1, bool), asarray(x2, bool)) end

takes.bitwise_and = "x1, x2"
---The bits set in both.
---@type tnp.Binary
M.bitwise_and = ops.bitwise_and

takes.bitwise_or = "x1, x2"
---The bits set in either.
---@type tnp.Binary
M.bitwise_or = ops.bitwise_or

takes.bitwise_xor = "x1, x2"
---The bits set in exactly one.
---@type tnp.Binary
M.bitwise_xor = ops.bitwise_xor

takes.invert = "x"
---Flips every bit; for bool, the same as `logical_not`.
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
---@type tnp.Binary
M.left_shift = ops.left_shift

takes.bitwise_left_shift = takes.left_shift
---The same as `left_shift`.
M.bitwise_left_shift = M.left_shift

takes.right_shift = "x1, x2"
---Shifts the bits to the right, keeping the sign.
---@type tnp.Binary
M.right_shift = ops.right_shift

takes.bitwise_right_shift = takes.right_shift
---The same as `right_shift`.
M.bitwise_right_shift = M.right_shift

takes.signbit = "x"
---Whether the sign bit is set, as it is for -0.
---@type tnp.Unary
M.signbit = ops.signbit

takes.isnan = "x"
---Whether each element is NaN.
---@type tnp.Unary
function M.isnan(x)
  x = asarray(x)
  return ops.not_equal(x, x)
end

takes.isinf = "x"
---Whether each element is infinite.
---@type tnp.Unary
function M.isinf(x)
  x = asarray(x)
  if dtypes.of(x).kind == "c" then return ops.bitwise_or(M.isinf(ops.real(x)), M.isinf(ops.imag(x))) end
  return dtypes.of(x).inexact and ops.equal(ops.absolute(x), math.huge) or ops.not_equal(x, x)
end

takes.isfinite = "x"
---Whether each element is neither infinite nor NaN.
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
---@type tnp.Unary
function M.isposinf(x) return ops.equal(arguments.real(x), math.huge) end

takes.isneginf = "x"
---Whether each element is negative infinity.
---@type tnp.Unary
function M.isneginf(x) return ops.equal(arguments.real(x), -math.huge) end

takes.iscomplex = "x"
---Whether each element has an imaginary part other than 0.
---@type tnp.Unary
function M.iscomplex(x) return ops.not_equal(ops.imag(x), 0) end

takes.isreal = "x"
---Whether each element has an imaginary part of 0.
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
