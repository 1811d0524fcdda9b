-- Products and systems of tensors, and the functions that the array API standard puts in `linalg`.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local errors = require "tnp.base.errors"
local matrices = require "tnp.numpy.matrices"
local ops = require "tnp.primitives"
local products = require "tnp.numpy.products"
local shapes = require "tnp.runtime.shapes"
local shaping = require "tnp.numpy.shaping"
local solving = require "tnp.linalg.solving"

local raise = errors.raise

---@class tnp.linalg
local M, takes = api.module()

takes.matmul = "x1, x2"
---The same as `tnp.matmul`.
---
---    print(tnp.linalg.matmul({ { 1, 2 }, { 3, 4 } }, { 1, 1 })) --> [3. 7.]
M.matmul = products.matmul

takes.tensordot = "x1, x2, axes?"
---The same as `tnp.tensordot`.
M.tensordot = products.tensordot

takes.vecdot = "x1, x2, axis?"
---The same as `tnp.vecdot`.
M.vecdot = products.vecdot

takes.matrix_transpose = "x"
---The same as `tnp.matrix_transpose`.
M.matrix_transpose = shaping.matrix_transpose

takes.outer = "x1, x2"
---As `tnp.outer`, for vectors only.
---
---    print(tnp.linalg.outer({ 1, 2 }, { 10, 20, 30 }))
---    --> [[10. 20. 30.]
---    -->  [20. 40. 60.]]
---@type tnp.Binary
function M.outer(x1, x2)
  x1, x2 = convert.promote(x1, x2)
  return products.outer(arguments.ranked(x1, "x1", 1, 1), arguments.ranked(x2, "x2", 1, 1))
end

takes.cross = "x1, x2, axis?"
---As `tnp.cross`, for vectors of length 3 only.
---
---    print(tnp.linalg.cross({ 1, 0, 0 }, { 0, 1, 0 })) --> [0. 0. 1.]
---@param x1 tnp.ArrayLike
---@param x2 tnp.ArrayLike
---@param axis? integer the last by default
---@return tnp.Array
function M.cross(x1, x2, axis)
  for _, x in ipairs(convert.promote_all { x1, x2 }) do
    if shapes.length(x, arguments.axis(axis, x._ndim, -1)) ~= 3 then
      raise("the vectors must have length 3, but the shape is %s", x.shape)
    end
  end
  return products.cross(x1, x2, nil, nil, nil, axis)
end

takes.diagonal = "x, offset?"
---A read-only view of a diagonal of the last two axes.
---
---    print(tnp.linalg.diagonal { { 1, 2 }, { 3, 4 } }) --> [1. 4.]
---@param x tnp.ArrayLike
---@param offset? integer|table which diagonal, counted upwards from the main one; 0 by default
---@return tnp.Array
function M.diagonal(x, offset) return matrices.diagonal(x, offset, -2, -1) end

takes.trace = "x, offset?, dtype?"
---The sum along a diagonal of the last two axes.
---
---    print(tnp.linalg.trace { { { 1, 2 }, { 3, 4 } }, { { 5, 6 }, { 7, 8 } } }) --> [ 5. 13.]
---@param x tnp.ArrayLike
---@param offset? integer|table which diagonal, counted upwards from the main one; 0 by default
---@param dtype? tnp.DTypeLike the type to compute in; by default as for `tnp.sum`
---@return tnp.Array
function M.trace(x, offset, dtype) return matrices.trace(x, offset, -2, -1, dtype) end

---Where to split each run of a chain of matrices, for the fewest multiplications.
---@param sides integer[] matrix `i` has `sides[i]` rows and `sides[i + 1]` columns
---@return integer[][] splits the run from `i` to `j` is split after `splits[i][j]`
local function cheapest_splits(sides)
  local costs, splits = {}, {}
  for first = #sides - 1, 1, -1 do
    costs[first], splits[first] = { [first] = 0 }, {}
    for last = first + 1, #sides - 1 do
      for split = first, last - 1 do
        local cost = costs[first][split]
          + costs[split + 1][last]
          + sides[first] * sides[split + 1] * sides[last + 1]
        if cost < (costs[first][last] or math.huge) then
          costs[first][last], splits[first][last] = cost, split
        end
      end
    end
  end
  return splits
end

takes.multi_dot = "arrays"
---The product of a list of matrices, in the cheapest order. The first and the last may be vectors.
---
---    print(tnp.linalg.multi_dot { tnp.ones { 1, 100 }, tnp.ones { 100, 5 }, tnp.ones { 5, 2 } })
---    --> [[500. 500.]]
---@param arrays tnp.ArrayLike[]
---@return tnp.Array
function M.multi_dot(arrays)
  local chain = convert.promote_all(arguments.list(arrays, "the list of arrays"))
  if #chain < 2 then raise "takes at least two arrays" end
  if #chain == 2 then return products.dot(chain[1], chain[2]) end
  local sides = {}
  for i, x in ipairs(chain) do
    arguments.ranked(x, "array " .. i, (i == 1 or i == #chain) and 1 or 2, 2)
    sides[i] = i == 1 and x._ndim == 1 and 1 or #x
    sides[i + 1] = x._ndim == 2 and shapes.length(x, 2) or 1
  end
  local splits = cheapest_splits(sides)
  local function product(first, last)
    if first == last then return chain[first] end
    return ops.matmul(product(first, splits[first][last]), product(splits[first][last] + 1, last))
  end
  return product(1, #chain)
end

---`a` as a square matrix with a row for each element of its first `count` axes, and the shape of the others.
---@param a tnp.Array
---@param count integer
---@return tnp.Array, tnp.Shape
local function as_square(a, count)
  local shape = shapes.of(a)
  local side = shapes.size(shape, count + 1)
  if count > #shape or side ~= shapes.size(shape, 1, count) then
    raise("the first %d axes of the shape %s must hold as many elements as the others", count, a.shape)
  end
  return ops.reshape(a, { side, side }), shapes.part(shape, count + 1)
end

takes.tensorinv = "a, ind?"
---The inverse of an array with respect to `tensordot`.
---
---    print(tnp.linalg.tensorinv(tnp.eye(6):reshape(2, 3, 6)).shape) --> (6, 2, 3)
---@param a tnp.ArrayLike
---@param ind? integer|table how many leading axes of `a` that product sums over; 2 by default
---@return tnp.Array
function M.tensorinv(a, ind)
  a, ind = convert.asarray(a), arguments.count(ind, "ind", 2)
  if ind == 0 then raise "ind must be at least 1" end
  local square, inner = as_square(a, ind)
  return ops.reshape(solving.inv(square), shapes.join(inner, shapes.part(shapes.of(a), 1, ind)))
end

takes.tensorsolve = "a, b, axes?"
---The `x` for which `tensordot(a, x, x.ndim)` is `b`.
---
---    local a = 2 * tnp.eye(4):reshape(4, 2, 2)
---    print(tnp.linalg.tensorsolve(a, { 2, 4, 6, 8 }))
---    --> [[1. 2.]
---    -->  [3. 4.]]
---@param a tnp.ArrayLike
---@param b tnp.ArrayLike
---@param axes? tnp.Axes axes of `a` to move to its end first; none by default
---@return tnp.Array
function M.tensorsolve(a, b, axes)
  a, b = arguments.viewable(a), arguments.viewable(b)
  if type(axes) ~= "nil" then
    a = shaping.moveaxis(a, axes, shapes.range(-#shapes.axes(axes, a._ndim), -1))
  end
  local square, shape = as_square(a, b._ndim)
  return ops.reshape(solving.solve(square, ops.ravel(b)), shape)
end

return M
