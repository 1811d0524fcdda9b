-- Diagonals and triangles.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"

local count, whole = arguments.count, arguments.whole

---@class tnp
local M, takes = api.module()

---For each place in a matrix, how its column compares with the column of the `k`th diagonal.
---@param compare tnp.Binary
---@param beside? tnp.Array
---@return tnp.Array
local function against_diagonal(compare, rows, columns, k, beside)
  rows = count(rows, "the number of rows")
  columns, k = count(columns, "the number of columns", rows), whole(k, "k", 0)
  arguments.check_size { rows, columns }
  return compare(ops.iota(columns, beside), ops.expand_dims(ops.iota(rows, beside) + k, 2))
end

---A matrix of zeros with values along the `k`th diagonal.
---@param values tnp.Array one, or one for each place
---@param rows integer
---@param columns integer
---@param k integer
---@return tnp.Array
local function with_diagonal(values, rows, columns, k)
  arguments.check_size { rows, columns }
  local length = math.min(rows + math.min(k, 0), columns - math.max(k, 0))
  if length <= 0 then return ops.copy(ops.zeros_view(values, { rows, columns })) end
  local span = { 1 + (k < 0 and -k * columns or k), length, columns + 1 }
  local flat = ops.update(ops.zeros_view(values, { rows * columns }), values, { span })
  return ops.reshape(flat, { rows, columns })
end

takes.eye = "N, M?, k?, dtype?"
---A matrix of `N` rows and `M` columns, with ones on the `k`th diagonal and zeros elsewhere.
---
---    print(tnp.eye(2, 3, { k = 1 }))
---    --> [[0. 1. 0.]
---    -->  [0. 0. 1.]]
---@param rows integer
---@param columns? integer|table how many columns; as many as the rows by default
---@param k? integer|table which diagonal, counted upwards from the main one; 0 by default
---@param dtype? tnp.DTypeLike float64 by default, or what `set_default_float` chose
---@return tnp.Array
function M.eye(rows, columns, k, dtype)
  local one = convert.asarray(1, dtypes.parse(dtype, dtypes.default_float))
  rows = count(rows, "the number of rows")
  return with_diagonal(one, rows, count(columns, "the number of columns", rows), whole(k, "k", 0))
end

takes.identity = "n, dtype?"
---The identity matrix.
---
---    print(tnp.identity(2))
---    --> [[1. 0.]
---    -->  [0. 1.]]
---@param n integer
---@param dtype? tnp.DTypeLike float64 by default, or what `set_default_float` chose
---@return tnp.Array
function M.identity(n, dtype) return M.eye(n, n, 0, dtype) end

takes.tri = takes.eye
---A matrix with ones on and below the `k`th diagonal, and zeros above.
---
---    print(tnp.tri(3))
---    --> [[1. 0. 0.]
---    -->  [1. 1. 0.]
---    -->  [1. 1. 1.]]
---@param rows integer
---@param columns? integer|table how many columns; as many as the rows by default
---@param k? integer|table which diagonal; 0 by default
---@param dtype? tnp.DTypeLike float64 by default, or what `set_default_float` chose
---@return tnp.Array
function M.tri(rows, columns, k, dtype)
  local is_lower = against_diagonal(ops.less_equal, rows, columns, k)
  return ops.cast(is_lower, dtypes.parse(dtype, dtypes.default_float))
end

local function triangle(compare, m, k)
  m = arguments.ranked(m, "m", 1)
  local rows, columns = shapes.length(m, math.max(m._ndim - 1, 1)), shapes.length(m, m._ndim)
  return ops.where(against_diagonal(compare, rows, columns, k, m), m, ops.zeros_view(m, {}))
end

takes.tril = "m, k?"
---A copy with zeros above the `k`th diagonal of the last two axes.
---
---    print(tnp.tril { { 1, 2 }, { 3, 4 } })
---    --> [[1. 0.]
---    -->  [3. 4.]]
---@param m tnp.ArrayLike
---@param k? integer|table which diagonal; 0 by default
---@return tnp.Array
function M.tril(m, k) return triangle(ops.less_equal, m, k) end

takes.triu = takes.tril
---A copy with zeros below the `k`th diagonal of the last two axes.
---
---    print(tnp.triu(tnp.ones { 3, 3 }, 1))
---    --> [[0. 1. 1.]
---    -->  [0. 0. 1.]
---    -->  [0. 0. 0.]]
---@param m tnp.ArrayLike
---@param k? integer|table which diagonal; 0 by default
---@return tnp.Array
function M.triu(m, k) return triangle(ops.greater_equal, m, k) end

---A running sum of equal steps, with a jump added at each of some places. Those just past the end are dropped.
---@param places tnp.Array
---@param jumps tnp.Array
---@return tnp.Array
local function staircase(length, step, places, jumps)
  local steps = ops.stretch(convert.asarray(step, dtypes.int64), { length + 1 })
  return ops.cumsum(ops.narrow(ops.scatter_add(steps, places, jumps, 1), 1, 1, length), 1)
end

---Where each row of a triangle starts in the list of its elements, the jump in the column there, and their number.
---@return tnp.Array starts, tnp.Array jumps, integer total
local function triangle_rows(is_lower, rows, columns, k)
  local function cut(row) return ops.minimum(ops.maximum(row + (is_lower and k + 1 or k), 0), columns) end
  local row = ops.iota(rows)
  local lengths = is_lower and cut(row) or columns - cut(row)
  local last_before =
    ops.where(ops.equal(row, 0), 0, is_lower and cut(row - 1) or ops.zeros_view(row) + columns)
  local jumps = is_lower and -last_before or cut(row) - last_before
  return ops.cumsum(lengths, 1) - lengths + 1, jumps, ops.sum(lengths):item()
end

---@param is_lower boolean
---@return tnp.Array[]
local function triangle_indices(is_lower, rows, columns, k)
  rows, k = count(rows, "n"), whole(k, "k", 0)
  columns = count(columns, "m", rows)
  arguments.check_size { rows, columns }
  local starts, jumps, total = scopes.aside(triangle_rows, is_lower, rows, columns, k)
  return { staircase(total, 0, starts, ops.full({ 1 }, 1, dtypes.int64)), staircase(total, 1, starts, jumps) }
end

takes.tril_indices = "n, k?, m?"
---The rows and the columns of the lower triangle of an `n` by `m` matrix, as a list to index with.
---
---    print(unpack(tnp.tril_indices(3))) --> [1 2 2 3 3 3]  [1 1 2 1 2 3]
---@param n integer
---@param k? integer|table which diagonal; 0 by default
---@param m? integer|table how many columns; `n` by default
---@return tnp.Array[]
function M.tril_indices(n, k, m) return triangle_indices(true, n, m, k) end

takes.triu_indices = takes.tril_indices
---The rows and the columns of the upper triangle of an `n` by `m` matrix, as a list to index with.
---
---    local m = tnp.arange(9):reshape(3, 3)
---    print(m[tnp.triu_indices(3, 1)]) --> [1 2 5]
---@param n integer
---@param k? integer|table which diagonal; 0 by default
---@param m? integer|table how many columns; `n` by default
---@return tnp.Array[]
function M.triu_indices(n, k, m) return triangle_indices(false, n, m, k) end

takes.diag_indices = "n, ndim?"
---The positions of the main diagonal of an array with `ndim` axes of length `n`, as a list to index with.
---
---    local m = tnp.zeros { 2, 2 }
---    m[tnp.diag_indices(2)] = 5
---    print(m)
---    --> [[5. 0.]
---    -->  [0. 5.]]
---@param n integer
---@param ndim? integer|table 2 by default
---@return tnp.Array[]
function M.diag_indices(n, ndim)
  ndim = count(ndim, "ndim", 2)
  if ndim > shapes.MAX_DIMS then
    errors.raise("an array has at most %d dimensions, not %d", shapes.MAX_DIMS, ndim)
  end
  return shapes.filled(ndim, ops.iota(count(n, "n")) + 1)
end

takes.tril_indices_from = "a, k?"
---`tril_indices` for the shape of a matrix.
---
---    local m = tnp.array { { 1, 2 }, { 3, 4 } }
---    print(m[tnp.tril_indices_from(m)]) --> [1. 3. 4.]
---@param a tnp.ArrayLike
---@param k? integer|table which diagonal; 0 by default
---@return tnp.Array[]
function M.tril_indices_from(a, k)
  local shape = shapes.of(arguments.ranked(a, "a", 2, 2))
  return M.tril_indices(shape[1], k, shape[2])
end

takes.triu_indices_from = takes.tril_indices_from
---`triu_indices` for the shape of a matrix.
---
---    local m = tnp.array { { 1, 2 }, { 3, 4 } }
---    print(m[tnp.triu_indices_from(m)]) --> [1. 2. 4.]
---@param a tnp.ArrayLike
---@param k? integer|table which diagonal; 0 by default
---@return tnp.Array[]
function M.triu_indices_from(a, k)
  local shape = shapes.of(arguments.ranked(a, "a", 2, 2))
  return M.triu_indices(shape[1], k, shape[2])
end

takes.diag_indices_from = "a"
---`diag_indices` for an array whose axes all have one length.
---
---    local m = tnp.array { { 1, 2 }, { 3, 4 } }
---    print(m[tnp.diag_indices_from(m)]) --> [1. 4.]
---@param a tnp.ArrayLike
---@return tnp.Array[]
function M.diag_indices_from(a)
  a = arguments.ranked(a, "a", 2)
  if not shapes.has(a, shapes.filled(a._ndim, #a)) then
    errors.raise("the lengths of the shape %s differ", a.shape)
  end
  return M.diag_indices(#a, a._ndim)
end

takes.diagonal = "a, offset?, axis1?, axis2?"
---A read-only view of a diagonal of two axes. Those axes are removed, and the diagonal becomes the last one.
---
---    print(tnp.diagonal(tnp.arange(9):reshape(3, 3), 1)) --> [1 5]
---@param a tnp.ArrayLike
---@param offset? integer|table which diagonal, counted upwards from the main one; 0 by default
---@param axis1? tnp.Axis 1 by default
---@param axis2? tnp.Axis 2 by default
---@return tnp.Array
function M.diagonal(a, offset, axis1, axis2)
  a, offset = arguments.ranked(a, "a", 2), whole(offset, "offset", 0)
  local pair = shapes.axes({ arguments.axis(axis1, a._ndim, 1), arguments.axis(axis2, a._ndim, 2) }, a._ndim)
  if offset ~= 0 then
    local axis, skipped = pair[offset > 0 and 2 or 1], math.abs(offset)
    a = ops.narrow(a, axis, skipped + 1, math.max(shapes.length(a, axis) - skipped, 0))
  end
  a = ops.moveaxis(a, pair[1], a._ndim)
  return ops.diagonal(ops.moveaxis(a, pair[2] - (pair[2] > pair[1] and 1 or 0), a._ndim))
end

takes.trace = "a, offset?, axis1?, axis2?, dtype?"
---The sum along a diagonal.
---
---    print(tnp.trace { { 1, 2 }, { 3, 4 } }) --> 5.0
---@param a tnp.ArrayLike
---@param offset? integer|table which diagonal; 0 by default
---@param axis1? tnp.Axis 1 by default
---@param axis2? tnp.Axis 2 by default
---@param dtype? tnp.DTypeLike the type to compute in; by default as for `sum`
---@return tnp.Array
function M.trace(a, offset, axis1, axis2, dtype)
  local diagonal = M.diagonal(a, offset, axis1, axis2)
  return ops.sum(diagonal, { diagonal._ndim }, false, arguments.dtype(dtype))
end

takes.diagflat = "v, k?"
---A square matrix with the flattened values on its `k`th diagonal.
---
---    print(tnp.diagflat { 1, 2 })
---    --> [[1. 0.]
---    -->  [0. 2.]]
---@param v tnp.ArrayLike
---@param k? integer|table which diagonal; 0 by default
---@return tnp.Array
function M.diagflat(v, k)
  v, k = ops.ravel(convert.asarray(v)), whole(k, "k", 0)
  local side = v._size + math.abs(k)
  return with_diagonal(v, side, side, k)
end

takes.diag = takes.diagflat
---Given a matrix, a read-only view of its `k`th diagonal. Given a vector, a matrix with it on that diagonal.
---
---    print(tnp.diag { { 1, 2 }, { 3, 4 } }) --> [1. 4.]
---    print(tnp.diag { 5, 6 })
---    --> [[5. 0.]
---    -->  [0. 6.]]
---@param v tnp.ArrayLike
---@param k? integer|table which diagonal; 0 by default
---@return tnp.Array
function M.diag(v, k)
  v = arguments.ranked(v, "v", 1, 2)
  return v._ndim == 1 and M.diagflat(v, k) or M.diagonal(v, k)
end

takes.vander = "x, N?, increasing?"
---The Vandermonde matrix: `N` columns with the powers of a vector, the highest first.
---
---    print(tnp.vander({ 2, 3 }, 4))
---    --> [[ 8.  4.  2.  1.]
---    -->  [27.  9.  3.  1.]]
---@param x tnp.ArrayLike
---@param columns? integer|table how many columns; the length of `x` by default
---@param increasing? boolean true to put the lowest power first; false by default
---@return tnp.Array
function M.vander(x, columns, increasing)
  x = arguments.ranked(x, "x", 1, 1)
  local dtype = dtypes.promote(dtypes.of(x), dtypes.int64)
  local is_first = ops.equal(ops.iota(count(columns, "N", x._size), x), 0)
  local powers = ops.cumprod(ops.where(is_first, 1, ops.expand_dims(ops.cast(x, dtype), 2)), 2)
  return arguments.flag(increasing, "increasing") and powers or ops.copy(ops.flip(powers, 2))
end

fusing.when_large(M, { "tril", "triu" })

return M
