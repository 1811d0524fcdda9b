-- The reverse-mode derivatives of the primitives in routines.lua, which also defines the `ops` used here. A
-- rule gets a list of gradients, with false for each result that was not used.
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local matrix = require "tnp.linalg.matrix"
local ops = require "tnp.primitives"

local adjoint, column, mirrored, row = matrix.adjoint, matrix.column, matrix.mirrored, matrix.row
local matmul, transposed, where = ops.matmul, ops.matrix_transpose, ops.where

---@type table<string, tnp.VJP>
local derivatives = {}

---A number for each matrix, made to broadcast against the stack.
---@param x tnp.Array
local function per_matrix(x) return column(column(x)) end

function derivatives.solve(g, operands, results, _, wanted)
  local by_b = ops.solve(transposed(operands[1]), g[1])
  return { wanted[1] and -matmul(by_b, transposed(results[1])) or nil, by_b }
end

function derivatives.det(g, operands) return { per_matrix(g[1]) * ops.cofactors(operands[1]) } end

function derivatives.cofactors(g, operands, results)
  local inverse, cofactors = ops.inverse(transposed(operands[1])), results[1]
  local weight = ops.sum(g[1] * cofactors, { inverse._ndim - 1, inverse._ndim }, true)
  return { weight * inverse - matmul(inverse, matmul(transposed(g[1]), cofactors)) }
end

function derivatives.slogdet(g, operands, results)
  local weight = g[2]
  if g[1] and dtypes.of(g[1]).kind == "c" then
    weight = ops.complex(g[2] or 0, ops.imag(g[1] * results[1]))
  end
  return { weight and per_matrix(weight) * ops.inverse(transposed(operands[1])) or nil }
end

---Published rules take complex gradients to be the conjugates of tnp's. This converts on the way in and out.
---@param rule fun(g: (tnp.Array|false)[], a: tnp.Array, results: tnp.Array[], reached: any): tnp.Array
---@return tnp.VJP
local function conjugated(rule)
  return function(g, operands, results, _, _, reached)
    local conjugates = {}
    for i = 1, #results do
      conjugates[i] = g[i] and matrix.conjugate(g[i])
    end
    return { matrix.conjugate(rule(conjugates, operands[1], results, reached)) }
  end
end

---`x` times the inverse of the adjoint of `upper`.
local function over_adjoint(x, upper) return adjoint(ops.solve(upper, adjoint(x))) end

derivatives.cholesky = conjugated(function(g, _, results)
  local upper = adjoint(results[1])
  return over_adjoint(ops.solve(upper, mirrored(matmul(upper, g[1])) / 2), upper)
end)

---For a matrix with no fewer rows than columns.
local function tall_qr(by_q, by_r, q, r)
  local coupling = mirrored(matmul(r, adjoint(by_r)) - matmul(adjoint(by_q), q))
  return over_adjoint(by_q + matmul(q, coupling), r)
end

derivatives.qr = conjugated(function(g, a, results)
  local rows, columns = matrix.sides(a)
  local r, q, last = results[1], results[2], a._ndim
  if matrix.sides(r) > columns then
    errors.raise 'the complete QR factorisation of a tall matrix has no gradient; use mode = "reduced"'
  end
  q = q or select(2, ops.qr(a, "reduced"))
  local by_r, by_q = g[1] or ops.zeros_view(r), g[2] or ops.zeros_view(q)
  if rows >= columns then return tall_qr(by_q, by_r, q, r) end

  -- The square part fixes q, and the rest of r is q's adjoint times the rest of a.
  local function square(x) return ops.narrow(x, last, 1, rows) end
  local function rest(x) return ops.narrow(x, last, rows + 1, columns - rows) end
  local by_square = tall_qr(by_q + matmul(rest(a), adjoint(rest(by_r))), square(by_r), q, square(r))
  return ops.concatenate({ by_square, matmul(q, rest(by_r)) }, last)
end)

---@param x tnp.Array
local function skew(x) return x - adjoint(x) end

---For each column of vectors, whether the result depends on it. One that is read counts even if its gradient is 0:
---in `V * log(values)`, a value of 1 hides a term that is finite in the limit.
---@param by_vectors tnp.Array
---@param reached tnp.Array|false
---@return tnp.Array
local function is_used(by_vectors, reached)
  local down = { by_vectors._ndim - 1 }
  local used = ops.any(by_vectors, down)
  return reached and ops.bitwise_or(used, ops.any(reached, down)) or used
end

---`x / divisor`. A divisor of 0 means that a vector has no derivative. The result is then NaN if the vector is
---used, and does not spoil the other gradients if it is not.
---@param x tnp.Array
---@param divisor tnp.Array
---@param used tnp.Array
local function over(x, divisor, used)
  local is_zero = ops.equal(divisor, 0)
  local at_zero = where(ops.bitwise_and(is_zero, used), 0 / 0, ops.zeros_view(x, {}))
  local infinity = where(is_zero, math.huge, ops.zeros_view(ops.real(divisor), {}))
  return x / where(is_zero, 1, divisor) + ops.weigh(infinity, x) + at_zero
end

-- Values are equal if they differ by no more than this many roundings of the largest.
local ROUNDINGS = 8

---`x[i][j] / (values[j] - values[i])`, and 0 on the diagonal.
---@param x tnp.Array
---@param values tnp.Array
---@param used tnp.Array of each value
local function over_gaps(x, values, used)
  if x._size == 0 then return x end
  local on, gaps = matrix.masks(x), row(values) - column(values)
  local noise = ROUNDINGS * matrix.epsilon(values) * ops.max(ops.absolute(row(values)), { x._ndim }, true)
  gaps = where(ops.less_equal(ops.absolute(gaps), noise), 0, gaps)
  return over(where(on, 0, x), where(on, 1, gaps), ops.bitwise_or(row(used), column(used)))
end

derivatives.eigh = conjugated(function(g, a, results, reached)
  local values, vectors = results[1], results[2] or select(2, ops.eigh(a, "full"))
  local left = vectors * row(g[1] or ops.zeros_view(values))
  if g[2] then
    local used = is_used(g[2], reached[2])
    left = left + matmul(vectors, over_gaps(skew(matmul(adjoint(vectors), g[2])) / 2, values, used))
  end
  return matmul(left, adjoint(vectors))
end)

---Pulls a gradient back through LAPACK's normalisation of eigenvectors: length 1, with the largest entry real.
---@param g tnp.Array
---@param vectors tnp.Array
local function before_scaling(g, vectors)
  local axis = vectors._ndim - 1
  local along = ops.sum(g * vectors, { axis }, true)
  local real_sizes = where(ops.equal(ops.imag(vectors), 0), ops.absolute(vectors), 0)
  local is_pivot =
    ops.equal(column(ops.iota((matrix.sides(g)), g) + 1), ops.argmax(real_sizes, { axis }, true))
  local by_phase = where(is_pivot, (ops.real(along) - along) / where(is_pivot, vectors, 1), 0)
  return g - ops.real(along) * ops.conjugate(vectors) + by_phase
end

function derivatives.eig(g, operands, results, _, _, reached)
  local a, values, vectors = operands[1], results[1], results[2] or select(2, ops.eig(operands[1], "full"))
  local basis = transposed(vectors)
  local inner = where(matrix.masks(a), row(g[1] or ops.zeros_view(values)), 0)
  if g[2] then
    local used = is_used(g[2], reached[2])
    inner = inner + over_gaps(matmul(basis, before_scaling(g[2], vectors)), values, used)
  end
  local total = ops.solve(basis, matmul(inner, basis))
  return { dtypes.of(a).kind == "c" and total or ops.real(total) }
end

---The part of `x` that is orthogonal to the columns of `basis`.
local function outside(basis, x) return x - matmul(basis, matmul(adjoint(basis), x)) end

---The part of the matrix's gradient that comes from its singular vectors.
local function by_singular_vectors(used, by_u, by_v, u, s, v)
  local turn_u, turn_v = skew(matmul(adjoint(u), by_u)), skew(matmul(adjoint(v), by_v))
  local on, rank = matrix.masks(turn_u), matrix.sides(turn_u)
  local sums = row(s) + column(s)
  local function over_values(x) return over(x, row(s), row(used)) end
  local inner = over_gaps(turn_u * row(s) + column(s) * turn_v, s, used) / where(ops.equal(sums, 0), 1, sums)
  if dtypes.of(u).kind == "c" then inner = inner + where(on, over_values(turn_u / 2), 0) end
  local left = matmul(u, inner)
  if matrix.sides(u) > rank then left = left + over_values(outside(u, by_u)) end
  local total = matmul(left, adjoint(v))
  if matrix.sides(v) > rank then total = total + matmul(u, adjoint(over_values(outside(v, by_v)))) end
  return total
end

derivatives.svd = conjugated(function(g, a, results, reached)
  local rank = math.min(matrix.sides(a))
  local s, u, vh = unpack(results)
  if not u then
    s, u, vh = ops.svd(a, "reduced")
  end
  if g[2] and select(2, matrix.sides(u)) > rank or g[3] and matrix.sides(vh) > rank then
    errors.raise "singular vectors beyond the shorter side have no gradient; use full_matrices = false"
  end
  u, vh = ops.narrow(u, a._ndim, 1, rank), ops.narrow(vh, a._ndim - 1, 1, rank)
  local total = matmul(u * row(g[1] or ops.zeros_view(s)), vh)
  if not (g[2] or g[3]) then return total end
  local by_u, by_v = g[2] or ops.zeros_view(u), adjoint(g[3] or ops.zeros_view(vh))
  local is_v_used = is_used(by_v, reached[3] and transposed(reached[3]))
  local used = ops.bitwise_or(is_used(by_u, reached[2]), is_v_used)
  return total + by_singular_vectors(used, by_u, by_v, u, s, adjoint(vh))
end)

return derivatives
