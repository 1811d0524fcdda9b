-- Products of vectors, matrices and tensors.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"

local promote, raise, splice = convert.promote, errors.raise, shapes.splice

---@class tnp
local M, takes = api.module()

takes.matmul = "x1, x2"
---The matrix product. Axes before the last two broadcast.
---
---    print(tnp.matmul({ { 1, 2 }, { 3, 4 } }, { { 0, 1 }, { 1, 0 } }))
---    --> [[2. 1.]
---    -->  [4. 3.]]
---@type tnp.Binary
M.matmul = ops.matmul

---@param a tnp.Array
---@param b tnp.Array
local function check_aligned(a, a_axis, b, b_axis)
  local m, n = shapes.length(a, a_axis), shapes.length(b, b_axis)
  if m ~= n then raise("shapes %s and %s do not align: %d ~= %d", a.shape, b.shape, m, n) end
end

---`x` as a matrix with a column for each combination of the summed axes, and the shape of the others.
---@param x tnp.Array
---@param summed integer[]
---@return tnp.Array, tnp.Shape
local function as_matrix(x, summed)
  local is_summed, order, kept, columns = {}, {}, {}, 1
  for _, axis in ipairs(summed) do
    is_summed[axis], columns = true, columns * shapes.length(x, axis)
  end
  for axis = 1, x._ndim do
    if not is_summed[axis] then
      order[#order + 1], kept[#kept + 1] = axis, shapes.length(x, axis)
    end
  end
  local rows, by_columns = shapes.size(kept), ops.transpose(x, splice(order, 1, 0, summed))
  if by_columns._contiguous ~= 0 then
    return ops.transpose(ops.reshape(by_columns, { columns, rows })), kept
  end
  return ops.reshape(ops.transpose(x, splice(summed, 1, 0, order)), { rows, columns }), kept
end

---Sums products over pairs of axes. The other axes of `a` come first, then those of `b`.
---@param a tnp.Array
---@param a_axes integer[]
---@param b tnp.Array
---@param b_axes integer[]
---@return tnp.Array
local function contract(a, a_axes, b, b_axes)
  for i, axis in ipairs(a_axes) do
    check_aligned(a, axis, b, b_axes[i])
  end
  local left, left_shape = as_matrix(a, a_axes)
  local right, right_shape = as_matrix(b, b_axes)
  return ops.reshape(ops.matmul(left, ops.transpose(right)), splice(right_shape, 1, 0, left_shape))
end

takes.dot = "a, b"
---The dot product of vectors, or the product of matrices. In general it sums over the last axis of `a` and
---the second to last of `b`.
---
---    print(tnp.dot({ 1, 2, 3 }, { 4, 5, 6 })) --> 32.0
---@param a tnp.ArrayLike
---@param b tnp.ArrayLike
---@return tnp.Array
function M.dot(a, b)
  a, b = promote(a, b)
  if a._ndim == 0 or b._ndim == 0 then return a * b end
  return b._ndim <= 2 and ops.matmul(a, b) or contract(a, { a._ndim }, b, { b._ndim - 1 })
end

takes.inner = "a, b"
---The sum of products over the last axis of each.
---
---    print(tnp.inner({ { 1, 2 }, { 3, 4 } }, { 10, 1 })) --> [12. 34.]
---@param a tnp.ArrayLike
---@param b tnp.ArrayLike
---@return tnp.Array
function M.inner(a, b)
  a, b = promote(a, b)
  if a._ndim == 0 or b._ndim == 0 then return a * b end
  return contract(a, { a._ndim }, b, { b._ndim })
end

takes.tensordot = "a, b, axes?"
---The sum of products over some axes of `a` and as many of `b`.
---
---    print(tnp.tensordot(tnp.ones { 2, 3, 4 }, tnp.ones { 3, 4, 5 }).shape) --> (2, 5)
---@param a tnp.ArrayLike
---@param b tnp.ArrayLike
---@param axes? integer|integer[][]|table n for `a`'s last n and `b`'s first n, or a list for each; 2 by default
---@return tnp.Array
function M.tensordot(a, b, axes)
  a, b = promote(a, b)
  if type(axes) ~= "table" then
    local count = arguments.count(axes, "axes", 2)
    if count > math.min(a._ndim, b._ndim) then
      raise("shapes %s and %s do not both have %d axes", a.shape, b.shape, count)
    end
    return contract(a, shapes.range(a._ndim - count + 1, a._ndim), b, shapes.range(1, count))
  end
  if #axes ~= 2 then raise("axes must be a number or a pair, not a list of %d", #axes) end
  local a_axes, b_axes = shapes.axes(axes[1], a._ndim), shapes.axes(axes[2], b._ndim)
  if #a_axes ~= #b_axes then raise("cannot pair %d axes with %d", #a_axes, #b_axes) end
  return contract(a, a_axes, b, b_axes)
end

takes.outer = "a, b"
---The matrix of the products of every element of `a` with every element of `b`.
---
---    print(tnp.outer({ 1, 2 }, { 10, 20, 30 }))
---    --> [[10. 20. 30.]
---    -->  [20. 40. 60.]]
---@param a tnp.ArrayLike
---@param b tnp.ArrayLike
---@return tnp.Array
function M.outer(a, b)
  a, b = promote(a, b)
  return ops.reshape(a, { a._size, 1 }) * ops.ravel(b)
end

takes.kron = "a, b"
---The Kronecker product: a block `a[i] * b` for each element of `a`.
---
---    print(tnp.kron({ 1, 10 }, { 1, 2, 3 })) --> [ 1.  2.  3. 10. 20. 30.]
---@param a tnp.ArrayLike
---@param b tnp.ArrayLike
---@return tnp.Array
function M.kron(a, b)
  a, b = promote(a, b)
  local a_shape, b_shape = shapes.of(ops.pad_rank(a, b._ndim)), shapes.of(ops.pad_rank(b, a._ndim))
  local a_spread, b_spread, shape = {}, {}, {}
  for axis, length in ipairs(a_shape) do
    shape[axis] = length * b_shape[axis]
    -- Axes of length 1 are left out, to stay within the limit on dimensions.
    if length ~= 1 then
      a_spread[#a_spread + 1], b_spread[#b_spread + 1] = length, 1
    end
    if b_shape[axis] ~= 1 then
      a_spread[#a_spread + 1], b_spread[#b_spread + 1] = 1, b_shape[axis]
    end
  end
  return ops.reshape(ops.reshape(a, a_spread) * ops.reshape(b, b_spread), shape)
end

---@param x tnp.Array
local function conjugated(x) return dtypes.of(x).kind == "c" and ops.conjugate(x) or x end

takes.vdot = "a, b"
---The dot product of the flattened arrays, with the first conjugated.
---
---    local z = tnp.array { 3, 4i }
---    print(tnp.vdot(z, z)) --> (25+0j)
---@param a tnp.ArrayLike
---@param b tnp.ArrayLike
---@return tnp.Array
function M.vdot(a, b)
  a, b = promote(a, b)
  return ops.matmul(ops.ravel(conjugated(a)), ops.ravel(b))
end

takes.vecdot = "x1, x2, axis?, *, keepdims?"
---The dot products of the vectors along an axis, with the first conjugated. The other axes broadcast.
---
---    print(tnp.vecdot({ { 1, 2 }, { 3, 4 } }, { { 1, 1 }, { 0, 1 } })) --> [3. 4.]
---@param x1 tnp.ArrayLike
---@param x2 tnp.ArrayLike
---@param axis? tnp.Axis the last by default
---@param keepdims? boolean
---@return tnp.Array
function M.vecdot(x1, x2, axis, keepdims)
  x1, x2 = promote(x1, x2)
  local first, second = arguments.axis(axis, x1._ndim, -1), arguments.axis(axis, x2._ndim, -1)
  check_aligned(x1, first, x2, second)
  local rows = ops.expand_dims(ops.moveaxis(conjugated(x1), first, x1._ndim), x1._ndim)
  local products = ops.matmul(rows, ops.expand_dims(ops.moveaxis(x2, second, x2._ndim), x2._ndim + 1))
  products = ops.reshape(products, splice(shapes.of(products), products._ndim - 1, 2, {}))
  if not arguments.flag(keepdims, "keepdims") then return products end
  return ops.expand_dims(products, arguments.axis(axis, products._ndim + 1, -1))
end

takes.matvec = "x1, x2"
---Matrix times vector, for stacks of both. The matrices are in the last two axes of `x1`, and the vectors in
---the last of `x2`.
---
---    print(tnp.matvec({ { 0, -1 }, { 1, 0 } }, { { 1, 2 }, { 3, 4 } }))
---    --> [[-2.  1.]
---    -->  [-4.  3.]]
---@type tnp.Binary
function M.matvec(x1, x2)
  x1, x2 = promote(x1, x2)
  x1, x2 = arguments.ranked(x1, "x1", 2), arguments.ranked(x2, "x2", 1)
  local columns = ops.matmul(x1, ops.expand_dims(x2, x2._ndim + 1))
  return ops.squeeze(columns, columns._ndim)
end

takes.vecmat = "x1, x2"
---Vector times matrix, for stacks of both. The vectors, in the last axis of `x1`, are conjugated first.
---
---    print(tnp.vecmat({ 1, 10 }, { { 1, 2 }, { 3, 4 } })) --> [31. 42.]
---@type tnp.Binary
function M.vecmat(x1, x2)
  x1, x2 = promote(x1, x2)
  x1, x2 = arguments.ranked(x1, "x1", 1), arguments.ranked(x2, "x2", 2)
  local rows = ops.matmul(ops.expand_dims(conjugated(x1), x1._ndim), x2)
  return ops.squeeze(rows, rows._ndim - 1)
end

---@param x tnp.Array
---@return tnp.Array, tnp.Array, tnp.Array? third nil for vectors in the plane
local function components(x, axis)
  axis = arguments.axis(axis, x._ndim, -1)
  local length = shapes.length(x, axis)
  if length ~= 2 and length ~= 3 then
    raise("axis %d of the shape %s must have length 2 or 3", axis, x.shape)
  end
  return ops.select(x, axis, 1), ops.select(x, axis, 2), length == 3 and ops.select(x, axis, 3) or nil
end

takes.cross = "a, b, axisa?, axisb?, axisc?, axis?"
---The cross products of vectors of length 3. A vector of length 2 has a third component of 0. If both have
---length 2, only the third component of the product is given.
---
---    print(tnp.cross({ 1, 0, 0 }, { 0, 1, 0 })) --> [0. 0. 1.]
---@param a tnp.ArrayLike
---@param b tnp.ArrayLike
---@param axisa? tnp.Axis the axis along which the vectors of `a` lie; the last by default
---@param axisb? integer the same for `b`; the last by default
---@param axisc? integer the same for the result; the last by default
---@param axis? integer sets all three; none by default
---@return tnp.Array
function M.cross(a, b, axisa, axisb, axisc, axis)
  a, b = promote(a, b)
  local ax, ay, az = components(a, axis or axisa)
  local bx, by, bz = components(b, axis or axisb)
  if not az and not bz then return ax * by - ay * bx end
  az, bz = az or ops.zeros_view(a, {}), bz or ops.zeros_view(b, {})
  local parts = { ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx }
  return ops.stack(parts, arguments.axis(axis or axisc, parts[1]._ndim + 1, -1))
end

takes.polyval = "a, x"
---The values at `x` of the polynomial with the coefficients `a`, the highest power first.
---
---    print(tnp.polyval({ 1, 0, -1 }, { 0, 1, 2, 3 })) --> [-1.  0.  3.  8.]
---@param a tnp.ArrayLike
---@param x tnp.ArrayLike
---@return tnp.Array
function M.polyval(a, x)
  a, x = promote(a, x)
  a = arguments.ranked(a, "the coefficients", 1)
  local value = ops.zeros_like(x)
  for power = 1, #a do
    value = (power == 1 and value or value * x) + ops.select(a, 1, power)
  end
  return value
end

return M
