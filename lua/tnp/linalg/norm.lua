-- Norms of vectors and matrices, and condition numbers.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local fusing = require "tnp.transforms.compile.fusing"
local magnitudes = require "tnp.numpy.magnitudes"
local matrix = require "tnp.linalg.matrix"
local ops = require "tnp.linalg.routines"
local shapes = require "tnp.runtime.shapes"

local raise = errors.raise

---@class tnp.linalg
local M, takes = api.module()

local euclidean = magnitudes.root_of_squares

---The maximum of non-negative values, or 0 if there are none. For a negative order, the minimum.
local function extreme(x, order, axes, keepdims)
  local reduce = order < 0 and ops.min or x._size == 0 and ops.sum or ops.max
  return reduce(x, axes, keepdims)
end

local function other_vector_norm(x, order, axes, keepdims)
  if order == 0 then return ops.sum(ops.not_equal(x, 0), axes, keepdims, dtypes.real(dtypes.of(x))) end
  if order == 1 then return ops.sum(ops.absolute(x), axes, keepdims) end
  if math.abs(order) == math.huge then return extreme(ops.absolute(x), order, axes, keepdims) end
  return magnitudes.root_of_powers(dtypes.of(x).kind == "c" and ops.absolute(x) or x, order, axes, keepdims)
end

local function vector_norm(x, order, axes, keepdims)
  if type(order) == "string" then raise("the order %q is for matrices, not vectors", order) end
  if order == 2 then return euclidean(x, axes, keepdims) end
  return fusing.call(x._size, other_vector_norm, x, order, axes, keepdims)
end

---The singular values of the matrices in two axes, laid along the earlier of them.
local function singular_values(x, axes)
  local first, second = math.min(axes[1], axes[2]), math.max(axes[1], axes[2])
  local stack = ops.moveaxis(ops.moveaxis(x, second, x._ndim), first, x._ndim - 1)
  local s = ops.svd(matrix.parse(stack), "none")
  return ops.expand_dims(ops.moveaxis(s, s._ndim, first), second)
end

local function matrix_norm(x, order, axes, keepdims)
  if order == "fro" then return euclidean(x, axes, keepdims) end
  if order == "nuc" then return ops.sum(singular_values(x, axes), axes, keepdims) end
  local size = math.abs(order)
  if size == 2 then return extreme(singular_values(x, axes), order, axes, keepdims) end
  if size ~= 1 and size ~= math.huge then
    raise('the order of a matrix norm is 1, 2, inf, their negatives, "fro" or "nuc", not %s', order)
  end
  return extreme(ops.sum(ops.absolute(x), { axes[size == 1 and 1 or 2] }, true), order, axes, keepdims)
end

takes.norm = "x, ord?, axis?, keepdims?"
---The norm of the vectors along one axis, or of the matrices in a pair of axes.
---
---    print(tnp.linalg.norm { 3, 4 }) --> 5.0
---    print(tnp.linalg.norm({ { 3, 4 }, { 5, 12 } }, { axis = 2 })) --> [ 5. 13.]
---@param x tnp.ArrayLike
---@param ord? number|"fro"|"nuc"|table which norm, as in NumPy; by default the root of the sum of the squares
---@param axis? tnp.Axes one axis or a pair; by default the whole array
---@param keepdims? boolean|table
---@return tnp.Array
function M.norm(x, ord, axis, keepdims)
  x, keepdims = convert.asarray(x), arguments.flag(keepdims, "keepdims")
  if not dtypes.of(x).inexact then x = ops.cast(x, dtypes.default_float) end
  local axes, is_default = shapes.axes(axis, x._ndim), type(ord) == "nil"
  if #axes ~= 1 and #axes ~= 2 and not (is_default and type(axis) == "nil") then
    raise("a norm runs along one axis or two, not %d", #axes)
  end
  if is_default then return ops.widened(euclidean, x, axes, keepdims) end
  ord = type(ord) == "string" and arguments.choice(ord, "ord", { "fro", "nuc" })
    or arguments.number(ord, "ord")
  return ops.widened(#axes == 1 and vector_norm or matrix_norm, x, ord, axes, keepdims)
end

takes.vector_norm = "x, *, axis?, keepdims?, ord?"
---The norm of the elements along some axes, or all of them, taken as one vector.
---
---    print(tnp.linalg.vector_norm({ { 1, -2 }, { 3, -4 } }, { ord = 1 })) --> 10.0
---@param x tnp.ArrayLike
---@param axis? tnp.Axes
---@param keepdims? boolean
---@param ord? number 2 by default
---@return tnp.Array
function M.vector_norm(x, axis, keepdims, ord)
  x, keepdims = convert.asarray(x), arguments.flag(keepdims, "keepdims")
  if not dtypes.of(x).inexact then x = ops.cast(x, dtypes.default_float) end
  return ops.widened(vector_norm, x, arguments.number(ord, "ord", 2), shapes.axes(axis, x._ndim), keepdims)
end

takes.matrix_norm = "x, *, keepdims?, ord?"
---The norm of the matrices in the last two axes.
---
---    print(tnp.linalg.matrix_norm({ { 1, -2 }, { 3, -4 } }, { ord = tnp.inf })) --> 7.0
---@param x tnp.ArrayLike
---@param keepdims? boolean|table
---@param ord? number|"fro"|"nuc" "fro" by default
---@return tnp.Array
function M.matrix_norm(x, keepdims, ord) return M.norm(x, ord or "fro", { -2, -1 }, keepdims) end

takes.cond = "x, p?"
---The condition number: the norm of a matrix times that of its inverse, or inf if it has none.
---
---    print(tnp.linalg.cond({ { 100, 0 }, { 0, 0.5 } }, 1)) --> 200.0
---@param x tnp.ArrayLike
---@param p? number|"fro"|"nuc"|table the order of the norm; 2 by default
---@return tnp.Array
function M.cond(x, p)
  local a = matrix.parse(x)
  if math.min(matrix.sides(a)) == 0 then raise "an empty matrix has no condition number" end
  local axes = { a._ndim - 1, a._ndim }
  -- LAPACK refuses NaN, infinities and singular matrices, so another matrix stands in for those.
  local is_unfit = ops.any(ops.not_equal(a - a, 0), axes, true)
  local ratio
  if type(p) == "nil" or p == 2 or p == -2 then
    local s = ops.svd(ops.where(is_unfit, 1, a), "none")
    local greatest, least = ops.select(s, s._ndim, 1), ops.select(s, s._ndim, shapes.length(s, s._ndim))
    ratio = p == -2 and least / greatest or greatest / least
  else
    local sign = ops.slogdet(ops.stop_gradient(matrix.check_square(a)))
    is_unfit = ops.bitwise_or(is_unfit, ops.reshape(ops.equal(sign, 0), shapes.of(is_unfit)))
    local fit = ops.where(is_unfit, matrix.identity_like(a), a)
    ratio = M.norm(fit, p, axes) * M.norm(ops.inverse(fit), p, axes)
  end
  local is_infinite = ops.bitwise_or(ops.reshape(is_unfit, shapes.of(ratio)), ops.not_equal(ratio, ratio))
  return ops.where(ops.any(ops.not_equal(a, a), axes), 0 / 0, ops.where(is_infinite, math.huge, ratio))
end

return M
