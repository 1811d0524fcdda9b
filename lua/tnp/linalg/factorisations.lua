-- Cholesky, QR, eigenvalue and singular value factorisations.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local matrix = require "tnp.linalg.matrix"
local ops = require "tnp.linalg.routines"

local flag = arguments.flag

---@class tnp.linalg
local M, takes = api.module()

takes.cholesky = "a, upper?"
---The lower triangular `l` whose product with its conjugate transpose is `a`. Reads only the lower
---triangle; with `upper`, the other one, and gives that transpose. An indefinite matrix is an error.
---@param a tnp.ArrayLike
---@param upper? boolean|table
---@return tnp.Array
function M.cholesky(a, upper)
  a = matrix.parse_square(a)
  if not flag(upper, "upper") then return ops.cholesky(a) end
  return ops.copy(ops.matrix_transpose(ops.cholesky(ops.matrix_transpose(a))))
end

local QR_VECTORS = { reduced = "reduced", complete = "full", r = "none" }

takes.qr = "a, mode?"
---`q` with orthonormal columns and an upper triangular `r`, whose product is `a`; or only `r`.
---@param a tnp.ArrayLike
---@param mode? "reduced"|"complete"|"r"|table "complete" makes `q` square
---@return tnp.Array q, tnp.Array? r
function M.qr(a, mode)
  local r, q =
    ops.qr(matrix.parse(a), QR_VECTORS[arguments.choice(mode, "mode", { "reduced", "complete", "r" })])
  if not q then return r end
  return q, r
end

---The matrix, with the triangle that is to be read as its lower one.
---@param a tnp.ArrayLike
---@param triangle any
---@return tnp.Array
local function hermitian_from(a, triangle)
  a = matrix.parse_square(a)
  return arguments.choice(triangle, "UPLO", { "L", "U", "l", "u" }):upper() == "L" and a or matrix.adjoint(a)
end

takes.eigh = "a, UPLO?"
---The eigenvalues of a symmetric or Hermitian matrix, in rising order, and its eigenvectors as columns.
---@param a tnp.ArrayLike
---@param UPLO? "L"|"U"|table which triangle is read; the lower by default
---@return tnp.Array values, tnp.Array vectors
function M.eigh(a, UPLO) return ops.eigh(hermitian_from(a, UPLO), "full") end

takes.eigvalsh = takes.eigh
---The eigenvalues of a symmetric or Hermitian matrix, in rising order.
---@param a tnp.ArrayLike
---@param UPLO? "L"|"U"|table which triangle is read; the lower by default
---@return tnp.Array
function M.eigvalsh(a, UPLO) return (ops.eigh(hermitian_from(a, UPLO), "none")) end

takes.eig = "a"
---The eigenvalues of a square matrix, in no set order, and its eigenvectors as columns of length 1. Both are
---complex, whatever the values.
---@param a tnp.ArrayLike
---@return tnp.Array values, tnp.Array vectors
function M.eig(a) return ops.eig(matrix.parse_square(a), "full") end

takes.eigvals = "a"
---The eigenvalues of a square matrix, as complex numbers in no set order.
---@param a tnp.ArrayLike
---@return tnp.Array
function M.eigvals(a) return (ops.eig(matrix.parse_square(a), "none")) end

takes.svd = "a, full_matrices?, compute_uv?, hermitian?"
---`u`, the singular values `s` in falling order, and `vh`, such that `a` is `u diag(s) vh`; or only `s`.
---@param a tnp.ArrayLike
---@param full_matrices? boolean|table whether `u` and `vh` are square; true by default
---@param compute_uv? boolean true by default
---@param hermitian? boolean true to read only the lower triangle
---@return tnp.Array u, tnp.Array? s, tnp.Array? vh
function M.svd(a, full_matrices, compute_uv, hermitian)
  a = matrix.parse(a, hermitian)
  local vectors = flag(full_matrices, "full_matrices", true) and "full" or "reduced"
  if not flag(compute_uv, "compute_uv", true) then return M.svdvals(a) end
  local s, u, vh = ops.svd(a, vectors)
  return u, s, vh
end

takes.svdvals = "a"
---The singular values, in falling order.
---@param a tnp.ArrayLike
---@return tnp.Array
function M.svdvals(a) return (ops.svd(matrix.parse(a), "none")) end

return M
