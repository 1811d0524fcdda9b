-- Square systems, inverses, determinants and powers.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local matrix = require "tnp.linalg.matrix"
local ops = require "tnp.linalg.routines"

---@class tnp.linalg
local M, takes = api.module()

takes.solve = "a, b"
---The `x` for which `matmul(a, x)` is `b`. A singular matrix is an error.
---
---    print(tnp.linalg.solve({ { 3, 1 }, { 1, 2 } }, { 9, 8 })) --> [2. 3.]
---@param a tnp.ArrayLike
---@param b tnp.ArrayLike one vector, or a stack of matrices that broadcasts with that of `a`
---@return tnp.Array
function M.solve(a, b)
  local left, right, is_vector = matrix.parse_system(a, b)
  local x = ops.solve(matrix.check_square(left), right)
  return is_vector and ops.squeeze(x, x._ndim) or x
end

takes.inv = "a"
---The inverse. A singular matrix is an error.
---
---    print(tnp.linalg.inv { { 1, 2 }, { 3, 4 } })
---    --> [[-2.   1. ]
---    -->  [ 1.5 -0.5]]
---@param a tnp.ArrayLike
---@return tnp.Array
function M.inv(a) return ops.inverse(matrix.parse_square(a)) end

takes.det = "a"
---The determinant.
---
---    print(tnp.linalg.det { { 4, 2 }, { 1, 3 } }) --> 10.0
---@param a tnp.ArrayLike
---@return tnp.Array
function M.det(a) return ops.det(matrix.parse_square(a)) end

takes.slogdet = "a"
---The sign of the determinant, and the logarithm of its magnitude. They stay in range where `det` would
---overflow.
---
---    local sign, log = tnp.linalg.slogdet(1e200 * tnp.eye(2))
---    print(sign, log:round(3)) --> 1.0  921.034
---@param a tnp.ArrayLike
---@return tnp.Array sign, tnp.Array log
function M.slogdet(a) return ops.slogdet(matrix.parse_square(a)) end

---@param a tnp.Array
---@param n integer at least 1
---@return tnp.Array
local function power_by_squaring(a, n)
  if n == 1 then return a end
  local even_part = power_by_squaring(ops.matmul(a, a), math.floor(n / 2))
  return n % 2 == 1 and ops.matmul(a, even_part) or even_part
end

takes.matrix_power = "a, n"
---A matrix multiplied by itself, to the power `n`. A negative `n` gives a power of its inverse.
---
---    print(tnp.linalg.matrix_power({ { 1, 1 }, { 1, 0 } }, 10))
---    --> [[89. 55.]
---    -->  [55. 34.]]
---@param a tnp.ArrayLike
---@param n integer
---@return tnp.Array
function M.matrix_power(a, n)
  a, n = matrix.check_square(arguments.ranked(a, "the matrix", 2)), arguments.whole(n, "n")
  if n == 0 or n == 1 then return ops.copy(n == 0 and matrix.identity_like(a) or a) end
  return power_by_squaring(n < 0 and M.inv(a) or a, math.abs(n))
end

return M
