-- Cholesky, QR, eigenvalue and singular value factorisations.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local matrix = require "tnp.linalg.matrix"
local ops = require "tnp.linalg.routines"

local flag = arguments.flag

---@class tnp.linalg
local M, takes = api.module()

takes.cholesky = "a, upper?"
---The Cholesky factor: the lower triangular matrix whose product with its own conjugate transpose is `a`.
---Only the lower triangle of `a` is read. A matrix that is not positive definite is an error.
---
---    print(tnp.linalg.cholesky { { 4, 2 }, { 2, 10 } })
---    --> [[2. 0.]
---    -->  [1. 3.]]
---@param a tnp.ArrayLike
---@param upper? boolean|table true to read the upper triangle, and give the upper factor; false by default
---@return tnp.Array
function M.cholesky(a, upper)
  a = matrix.parse_square(a)
  if not flag(upper, "upper") then return ops.cholesky(a) end
  return ops.copy(ops.matrix_transpose(ops.cholesky(ops.matrix_transpose(a))))
end

local QR_VECTORS = { reduced = "reduced", complete = "full", r = "none" }

takes.qr = "a, mode?"
---Factors `a` into `q`, whose columns are orthonormal, times an upper triangular `r`.
---
---    local q, r = tnp.linalg.qr { { 3, 1 }, { 4, 2 } }
---    print(r)
---    --> [[-5.  -2.2]
---    -->  [ 0.   0.4]]
---    print(tnp.matmul(q, r))
---    --> [[3. 1.]
---    -->  [4. 2.]]
---@param a tnp.ArrayLike
---@param mode? "reduced"|"complete"|"r"|table "reduced" by default; "complete" makes `q` square, "r" omits it
---@return tnp.Array q, tnp.Array|any r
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
---
---    local values, vectors = tnp.linalg.eigh { { 2, 1 }, { 1, 2 } }
---    print(values) --> [1. 3.]
---    print(vectors[":, 2"]:abs()) --> [0.70710678 0.70710678]
---@param a tnp.ArrayLike
---@param UPLO? "L"|"U"|table which triangle is read; the lower by default
---@return tnp.Array values, tnp.Array vectors
function M.eigh(a, UPLO) return ops.eigh(hermitian_from(a, UPLO), "full") end

takes.eigvalsh = takes.eigh
---The eigenvalues of a symmetric or Hermitian matrix, in rising order.
---
---    print(tnp.linalg.eigvalsh { { 2, 1 }, { 1, 2 } }) --> [1. 3.]
---@param a tnp.ArrayLike
---@param UPLO? "L"|"U"|table which triangle is read; the lower by default
---@return tnp.Array
function M.eigvalsh(a, UPLO) return (ops.eigh(hermitian_from(a, UPLO), "none")) end

takes.eig = "a"
---The eigenvalues of a square matrix, in no particular order, and its eigenvectors as columns of length 1.
---Both are always of a complex type.
---
---    local a = tnp.array { { 2, 1 }, { 0, 3 } }
---    local values, vectors = tnp.linalg.eig(a)
---    print(values) --> [2.+0.j 3.+0.j]
---    print(tnp.allclose(a:matmul(vectors), vectors * values)) --> true
---@param a tnp.ArrayLike
---@return tnp.Array values, tnp.Array vectors
function M.eig(a) return ops.eig(matrix.parse_square(a), "full") end

takes.eigvals = "a"
---The eigenvalues of a square matrix, as complex numbers in no particular order.
---
---    local quarter_turn = { { 0, -1 }, { 1, 0 } }
---    print(tnp.linalg.eigvals(quarter_turn).imag:sort()) --> [-1.  1.]
---@param a tnp.ArrayLike
---@return tnp.Array
function M.eigvals(a) return (ops.eig(matrix.parse_square(a), "none")) end

takes.svd = "a, full_matrices?, compute_uv?, hermitian?"
---The singular value decomposition: `a` is the product of `u`, `diag(s)` and `vh`. The singular values `s`
---come in falling order.
---
---    local u, s, vh = tnp.linalg.svd { { 3, 1 }, { 1, 3 } }
---    print(s) --> [4. 2.]
---    print(tnp.matmul(u * s, vh))
---    --> [[3. 1.]
---    -->  [1. 3.]]
---@param a tnp.ArrayLike
---@param full_matrices? boolean|table whether `u` and `vh` are square; true by default
---@param compute_uv? boolean false to give only `s`; true by default
---@param hermitian? boolean true to read only the lower triangle; false by default
---@return tnp.Array u, tnp.Array|any s, tnp.Array|any vh
function M.svd(a, full_matrices, compute_uv, hermitian)
  a = matrix.parse(a, hermitian)
  local vectors = flag(full_matrices, "full_matrices", true) and "full" or "reduced"
  if not flag(compute_uv, "compute_uv", true) then return M.svdvals(a) end
  local s, u, vh = ops.svd(a, vectors)
  return u, s, vh
end

takes.svdvals = "a"
---The singular values, in falling order.
---
---    print(tnp.linalg.svdvals { { 3, 0 }, { 0, -4 } }) --> [4. 3.]
---@param a tnp.ArrayLike
---@return tnp.Array
function M.svdvals(a) return (ops.svd(matrix.parse(a), "none")) end

return M
