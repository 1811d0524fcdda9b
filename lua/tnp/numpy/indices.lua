-- Making arrays of positions, and converting between their forms.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local positions = require "tnp.array.positions"
local shapes = require "tnp.runtime.shapes"

local asarray, raise = convert.asarray, errors.raise

---@class tnp
local M, takes = api.module()

local MODES, ORDERS = { "raise", "wrap", "clip" }, { "C", "F" }

---Positions brought into range as `mode` asks. Wrapping keeps -1 as the last, so 0 is still refused.
---@param x tnp.Array of int64
---@param length integer
---@param mode any
---@return tnp.Array
function M.fitted(x, length, mode)
  mode = arguments.choice(mode, "mode", MODES)
  if mode == "raise" then return x end
  if mode == "clip" then return ops.minimum(ops.maximum(x, 1), length) end
  return ops.where(ops.greater(x, 0), (x - 1) % length + 1, ops.where(ops.less(x, 0), x % length + 1, 0))
end

---The axes of a shape, from the one whose position changes fastest.
---@param shape tnp.Shape
---@return integer first, integer last, integer step
local function fastest_first(shape, order)
  if arguments.choice(order, "order", ORDERS) == "F" then return 1, #shape, 1 end
  return #shape, 1, -1
end

---@param offsets tnp.Array from 0
---@param shape tnp.Shape
---@return tnp.Array[]
local function unravel(offsets, shape, order)
  local coordinates = {}
  local first, last, step = fastest_first(shape, order)
  for axis = first, last, step do
    coordinates[axis] = (axis == last and offsets or offsets % shape[axis]) + 1
    if axis ~= last then offsets = ops.floor_divide(offsets, shape[axis]) end
  end
  return coordinates
end

takes.nonzero = "a, *, size?, fill_value?"
---The positions of the elements that are true or not 0, as a list with an array for each axis.
---
---    local rows, columns = unpack(tnp.nonzero { { 0, 7 }, { 8, 0 } })
---    print(rows, columns) --> [1 2]  [2 1]
---@param a tnp.ArrayLike
---@param size? integer|table a fixed number to give, which `compile` needs; all by default
---@param fill_value? tnp.ArrayLike what pads the positions up to `size`, or one value for each axis; 1 by default
---@return tnp.Array[]
function M.nonzero(a, size, fill_value)
  local mask = asarray(a, dtypes.bool)
  if mask._ndim == 0 then raise "a 0-d array has no positions; use atleast_1d first" end
  size = arguments.result_size(size, fill_value)
  if not size then
    dispatch.check_readable(mask, "without `size`, a shape that depends on data")
    local found = positions.of_true(mask)
    return mask._ndim == 1 and { ops.copy(found) } or unravel(found - 1, shapes.of(mask))
  end
  local fillers = positions.parse(fill_value or 1)
  if fillers._ndim > 0 and not shapes.has(fillers, { mask._ndim }) then
    raise("fill_value must be one position or %d, not of shape %s", mask._ndim, fillers.shape)
  end
  local found = positions.first_true(mask, size, 0)
  local coordinates = unravel(found - 1, shapes.of(mask))
  for axis, along in ipairs(coordinates) do
    local filler = fillers._ndim > 0 and ops.select(fillers, 1, axis) or fillers
    coordinates[axis] = ops.where(ops.equal(found, 0), filler, along)
  end
  return coordinates
end

takes.flatnonzero = takes.nonzero
---The positions in the flattened array of the elements that are true or not 0.
---
---    print(tnp.flatnonzero { 0, 7, 0, 8 }) --> [2 4]
---@param a tnp.ArrayLike
---@param size? integer|table a fixed number to give, which `compile` needs; all by default
---@param fill_value? tnp.ArrayLike what pads the positions up to `size`; 1 by default
---@return tnp.Array
function M.flatnonzero(a, size, fill_value)
  return M.nonzero(ops.ravel(asarray(a, dtypes.bool)), size, fill_value)[1]
end

takes.argwhere = takes.nonzero
---The positions of the elements that are true or not 0, one element to a row.
---
---    print(tnp.argwhere { { 0, 7 }, { 8, 0 } })
---    --> [[1 2]
---    -->  [2 1]]
---@param a tnp.ArrayLike
---@param size? integer|table a fixed number to give, which `compile` needs; all by default
---@param fill_value? tnp.ArrayLike what pads the rows up to `size`, or one value for each axis; 1 by default
---@return tnp.Array
function M.argwhere(a, size, fill_value)
  local mask = asarray(a, dtypes.bool)
  if mask._ndim == 0 then return ops.full({ #M.flatnonzero(mask, size), 0 }, 0, dtypes.int64) end
  return ops.stack(M.nonzero(mask, size, fill_value), 2)
end

takes.unravel_index = "a, shape, order?"
---Converts positions in a flattened array to a list of positions along each axis of the shape.
---
---    local m = tnp.array { { 1, 2, 3 }, { 9, 5, 6 } }
---    print(unpack(tnp.unravel_index(m:argmax(), m.shape))) --> 2  1
---@param a tnp.ArrayLike
---@param shape tnp.ShapeLike
---@param order? "C"|"F"|table "C" varies the last axis fastest, and "F" the first; "C" by default
---@return tnp.Array[]
function M.unravel_index(a, shape, order)
  shape = shapes.parse(shape)
  return unravel(positions.offsets(positions.parse(a), shapes.size(shape)), shape, order)
end

takes.ravel_multi_index = "multi_index, dims, mode?, order?"
---Converts a list of positions along each axis of a shape to positions in the flattened array.
---
---    print(tnp.ravel_multi_index({ { 1, 2 }, { 3, 1 } }, { 2, 3 })) --> [3 4]
---@param multi_index tnp.ArrayLike[]|tnp.Array
---@param dims tnp.ShapeLike
---@param mode? "raise"|"wrap"|"clip"|table as for `take`, or a list with one for each axis; "raise" by default
---@param order? "C"|"F"|table "C" varies the last axis fastest, and "F" the first; "C" by default
---@return tnp.Array
function M.ravel_multi_index(multi_index, dims, mode, order)
  local coordinates, shape = arguments.list(multi_index, "multi_index"), shapes.parse(dims)
  if #coordinates ~= #shape then
    raise("got positions for %d axes, but the shape is %s", #coordinates, shapes.text(shape))
  end
  if shapes.size(shape) > 2 ^ 53 then raise("the shape %s is too large", shapes.text(shape)) end
  local modes = type(mode) == "table" and mode or shapes.filled(#shape, mode or "raise")
  if #modes ~= #shape then raise("got %d modes for %d axes", #modes, #shape) end
  local flat, stride = asarray(1, dtypes.int64), 1
  local first, last, step = fastest_first(shape, order)
  for axis = first, last, step do
    local fitted = M.fitted(positions.parse(coordinates[axis]), shape[axis], modes[axis])
    flat, stride = flat + positions.offsets(fitted, shape[axis]) * stride, stride * shape[axis]
  end
  return flat
end

takes.ix_ = "..."
---Turns vectors of positions or booleans into an index that selects every combination of them.
---
---    local m = tnp.arange(9):reshape(3, 3)
---    print(m[tnp.ix_({ 1, 3 }, { 2, 3 })])
---    --> [[1 2]
---    -->  [7 8]]
---@param ... tnp.ArrayLike
---@return tnp.Array[]
function M.ix_(...)
  local vectors = api.variadic({}, ...)
  for axis, value in ipairs(vectors) do
    local vector = asarray(value)
    if vector._ndim ~= 1 then
      raise("argument %d must be a vector, but has the shape %s", axis, vector.shape)
    end
    local parsed = dtypes.of(vector) == dtypes.bool and positions.of_true(vector) or positions.parse(value)
    vector = rawequal(vector, value) and dtypes.of(vector) ~= dtypes.bool and vector or parsed
    vectors[axis] =
      ops.copy(ops.reshape(vector, shapes.splice(shapes.filled(#vectors, 1), axis, 1, { vector._size })))
  end
  return vectors
end

return M
