-- `pinv`, `lstsq` and `matrix_rank`, which use the singular values above a cutoff. The first two have custom
-- gradients, since singular vectors have none where two values are equal, as in an identity matrix.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local custom_gradient = require("tnp.transforms.autodiff.custom_gradient").custom_gradient
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local matrix = require "tnp.linalg.matrix"
local ops = require "tnp.linalg.routines"

local adjoint, conjugate, matmul = matrix.adjoint, matrix.conjugate, ops.matmul

---@class tnp.linalg
local M, takes = api.module()

local LAPACK_EPSILON = 2 ^ -53 -- the cutoff that LAPACK uses in place of a negative one

---The size of rounding errors in the singular values, relative to the greatest.
---@param a tnp.Array
---@return number
local function noise_level(a) return math.max(matrix.sides(a)) * matrix.epsilon(a) end

---@param tolerance tnp.ArrayLike one number, or one for each matrix
---@return tnp.Array
local function per_value(tolerance) return matrix.column(arguments.real(tolerance)) end

---Which singular values are more than `relative` times the greatest.
---@param s tnp.Array
---@param relative tnp.ArrayLike
---@return tnp.Array
local function significant(s, relative)
  if s._size == 0 then return ops.greater(s, 0) end
  local greatest = ops.narrow(s, s._ndim, 1, 1)
  return ops.greater(s, greatest * (type(relative) == "number" and relative or per_value(relative)))
end

---Two constant matrices whose product is the pseudo-inverse, the singular values, and which of those are kept.
---@param a tnp.Array
---@param relative tnp.ArrayLike
---@return tnp.Array[] halves, tnp.Array s, tnp.Array is_kept
local function split_inverse(a, relative)
  local s, u, vh = ops.svd(a, "reduced")
  local is_kept = significant(s, relative)
  local reciprocals = ops.where(is_kept, 1 / s, 0)
  return { ops.stop_gradient(adjoint(vh) * matrix.row(reciprocals)), ops.stop_gradient(adjoint(u)) },
    s,
    is_kept
end

-- These gradients assume that the rank stays the same. Their products are ordered so that none is a square
-- matrix of the longer side.
local pseudo_inverse = custom_gradient(
  function(_, halves) return matmul(halves[1], halves[2]) end,
  function(g, p, a)
    local is_wide = matrix.sides(p) > matrix.sides(a)
    local up, ph = conjugate(g), adjoint(p)
    if is_wide then
      up, p, ph, a = adjoint(up), ph, p, adjoint(a)
    end
    local beyond_range = matmul(adjoint(up), matmul(p, ph))
    local beyond_rows = matmul(ph, matmul(p, adjoint(up)))
    local total = beyond_range
      - matmul(a, matmul(p, beyond_range))
      + beyond_rows
      - matmul(beyond_rows, matmul(p, a))
      - matmul(ph, matmul(up, ph))
    return is_wide and ops.matrix_transpose(total) or conjugate(total), nil
  end
)

local least_squares = custom_gradient(
  function(_, b, halves) return matmul(halves[1], matmul(halves[2], b)) end,
  function(g, x, a, b, halves)
    local up, p = conjugate(g), pseudo_inverse(a, halves)
    local by_b = matmul(adjoint(p), up)
    local by_a = matmul(b - matmul(a, x), adjoint(matmul(p, by_b)))
      + matmul(matmul(adjoint(p), x), adjoint(up - matmul(adjoint(a), by_b)))
      - matmul(by_b, adjoint(x))
    return ops.sum_like(conjugate(by_a), a), ops.sum_like(conjugate(by_b), b), nil
  end
)

takes.pinv = "a, rcond?, hermitian?, *, rtol?"
---The pseudo-inverse. A singular value counts as 0 if it is at most `rcond` times the greatest.
---
---    print(tnp.linalg.pinv { { 1, 1 }, { 1, 1 } })
---    --> [[0.25 0.25]
---    -->  [0.25 0.25]]
---@param a tnp.ArrayLike
---@param rcond? tnp.ArrayLike 1e-15 by default; in single precision, epsilon times the longer side
---@param hermitian? boolean true to read only the lower triangle; false by default
---@param rtol? tnp.ArrayLike another name for `rcond`; none by default
---@return tnp.Array
function M.pinv(a, rcond, hermitian, rtol)
  if rcond and rtol then errors.raise "give rcond or rtol, not both" end
  a = matrix.parse(a, hermitian)
  local default = matrix.epsilon(a) < 1e-15 and 1e-15 or noise_level(a)
  return pseudo_inverse(a, (split_inverse(a, rcond or rtol or default)))
end

takes.lstsq = "a, b, rcond?"
---Solves `matmul(a, x) = b` by least squares. If many `x` fit equally well, it gives the shortest. The
---residuals are the sum of the squared errors for each column of `b`, and are empty unless `a` has more rows
---than columns. The last two results are the rank and the singular values of `a`.
---
---    local slope_and_intercept = tnp.linalg.lstsq({ { 0, 1 }, { 1, 1 }, { 2, 1 } }, { 1, 3, 5 })
---    print(slope_and_intercept) --> [2. 1.]
---@param a tnp.ArrayLike
---@param b tnp.ArrayLike one vector, or a stack of matrices that broadcasts with that of `a`
---@param rcond? number|table as for `pinv`; epsilon times the longer side by default
---@return tnp.Array x, tnp.Array residuals, tnp.Array rank, tnp.Array s
function M.lstsq(a, b, rcond)
  local left, right, is_vector = matrix.parse_system(a, b)
  rcond = arguments.number(rcond, "rcond", noise_level(left))
  local halves, s, is_kept = split_inverse(left, rcond < 0 and LAPACK_EPSILON or rcond)
  local x = least_squares(left, right, halves)

  local rows, columns = matrix.sides(left)
  local residuals = ops.full(matrix.stacked(x, 0), 0, dtypes.of(s), x._device)
  if rows > columns then
    local misses = right - matmul(left, x)
    residuals = ops.sum(ops.real(misses * conjugate(misses)), { x._ndim - 1 })
  end
  return is_vector and ops.squeeze(x, x._ndim) or x,
    residuals,
    ops.sum(is_kept, { s._ndim }, false, dtypes.int32),
    s
end

takes.matrix_rank = "a, tol?, hermitian?, *, rtol?"
---The rank: how many singular values are greater than a threshold.
---
---    print(tnp.linalg.matrix_rank { { 1, 2 }, { 2, 4 } }) --> 1
---@param a tnp.ArrayLike
---@param tol? tnp.ArrayLike the threshold; by default `rtol` times the greatest singular value
---@param hermitian? boolean true to read only the lower triangle; false by default
---@param rtol? tnp.ArrayLike epsilon times the longer side by default
---@return tnp.Array
function M.matrix_rank(a, tol, hermitian, rtol)
  if tol and rtol then errors.raise "give tol or rtol, not both" end
  a = arguments.viewable(a)
  if a._ndim < 2 then return ops.cast(ops.any(ops.not_equal(a, 0)), dtypes.int64) end
  a = matrix.parse(a, hermitian)
  local s = ops.svd(a, "none")
  local is_kept = tol and ops.greater(s, per_value(tol)) or significant(s, rtol or noise_level(a))
  return ops.sum(is_kept, { is_kept._ndim })
end

return M
