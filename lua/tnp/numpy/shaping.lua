-- The same elements in another shape, or with their axes in another order.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local reducing = require "tnp.numpy.reducing"
local shapes = require "tnp.runtime.shapes"

local raise, viewable = errors.raise, arguments.viewable

---@class tnp
local M, takes = api.module()

local ORDERS = { "C", "F" }

---The shape with any -1 replaced by the length that makes it hold the elements of `x`.
---@param shape tnp.Shape
---@param x tnp.Array
---@return tnp.Shape
local function completed(shape, x)
  local unknown, known = nil, 1
  for axis = 1, #shape do
    if shape[axis] >= 0 then
      known = known * shape[axis]
    elseif shape[axis] == -1 and not unknown then
      unknown = axis
    else
      raise("the shape %s may have one -1, and no other negative length", shapes.text(shape))
    end
  end
  if unknown and x._size % known ~= 0 or not unknown and known ~= x._size then
    raise("cannot reshape %s, with %d elements, into %s", shapes.text_of(x), x._size, shapes.text(shape))
  end
  if unknown then shape[unknown] = x._size / known end
  return shape
end

---@param x tnp.Array
---@param shape tnp.Shape
---@param copy any true to copy in any case, or false to refuse to
---@return tnp.Array
local function reshape_as_told(x, shape, copy)
  local reshaped = ops.reshape(x, shape)
  if type(copy) == "nil" or arguments.flag(copy, "copy") == (reshaped._is_view == 0) then return reshaped end
  return copy and ops.copy(reshaped) or raise("no view of the shape %s has the new shape", x.shape)
end

local reshape = api.wrap("tnp.reshape", "a, shape, order?, *, copy?", function(a, shape, order, copy)
  a = viewable(a)
  shape = completed(shapes.wholes(shape, "a length"), a)
  if arguments.choice(order, "order", ORDERS) == "C" then return reshape_as_told(a, shape, copy) end
  local reversed = {}
  for axis = 1, #shape do
    reversed[axis] = shape[#shape + 1 - axis]
  end
  return ops.transpose(reshape_as_told(ops.transpose(a), reversed, copy))
end)

takes.reshape = "a, ..."
---The same elements in a new shape. One length may be -1, and is then worked out from the others. The
---keywords are:
---
---- `order`: as for `ravel`; "C" by default.
---- `copy`: true to copy always, or false to make a copy an error; by default it copies only if it must.
---
---    print(tnp.arange(6):reshape(2, -1))
---    --> [[0 1 2]
---    -->  [3 4 5]]
---@param a tnp.ArrayLike
---@param ... tnp.ShapeLike|string|table the shape, as a list or as separate lengths, then the keywords
---@return tnp.Array reshaped a view if strides can describe it, and otherwise a copy
function M.reshape(a, ...)
  local shape, second = ...
  if type(shape) == "table" or type(second) == "string" then return reshape(a, ...) end
  local lengths, keywords = api.variadic({ "order", "copy" }, ...)
  if #lengths == 0 then raise "the argument `shape` is missing" end
  local has_keywords = #lengths < select("#", ...)
  return reshape(a, #lengths == 1 and shape or lengths, has_keywords and keywords or nil)
end

takes.ravel = "a, order?"
---The elements as a vector. It is a view if `a` is C-contiguous, and otherwise a copy.
---
---    print(tnp.ravel { { 1, 2 }, { 3, 4 } }) --> [1. 2. 3. 4.]
---@param a tnp.ArrayLike
---@param order? "C"|"F"|table "C" varies the last axis fastest, and "F" the first; "C" by default
---@return tnp.Array
function M.ravel(a, order)
  a = viewable(a)
  if arguments.choice(order, "order", ORDERS) == "F" then a = ops.transpose(a) end
  return ops.ravel(a._contiguous ~= 0 and a or ops.copy(a))
end

takes.flatten = takes.ravel
---The elements as a vector, always copied.
---
---    print(tnp.flatten({ { 1, 2 }, { 3, 4 } }, "F")) --> [1. 3. 2. 4.]
---@param a tnp.ArrayLike
---@param order? "C"|"F"|table "C" varies the last axis fastest, and "F" the first; "C" by default
---@return tnp.Array
function M.flatten(a, order)
  a = viewable(a)
  return ops.ravel(ops.copy(arguments.choice(order, "order", ORDERS) == "F" and ops.transpose(a) or a))
end

takes.permute_dims = "a, axes?"
---A view with the axes in another order.
---
---    print(tnp.permute_dims(tnp.zeros { 2, 3, 4 }, { 3, 1, 2 }).shape) --> (4, 2, 3)
---@param a tnp.ArrayLike
---@param axes? tnp.Axes the old axes in their new order; reversed by default
---@return tnp.Array
function M.permute_dims(a, axes)
  a = viewable(a)
  if type(axes) == "nil" then return ops.transpose(a) end
  local order = shapes.axes(axes, a._ndim)
  if #order ~= a._ndim then raise("the axes %s do not name all %d", shapes.text(order), a._ndim) end
  return ops.transpose(a, order)
end

takes.transpose = "a, ..."
---A view with the axes in another order.
---
---    print(tnp.transpose { { 1, 2, 3 }, { 4, 5, 6 } })
---    --> [[1. 4.]
---    -->  [2. 5.]
---    -->  [3. 6.]]
---@param a tnp.ArrayLike
---@param ... tnp.Axes the old axes in their new order: a list, separate numbers or `axes`; reversed by default
---@return tnp.Array
function M.transpose(a, ...)
  if select("#", ...) <= 1 and type((...)) == "nil" then return M.permute_dims(a) end
  local axes, keywords = api.variadic({ "axes" }, ...)
  if #axes > 0 and keywords.axes then raise "`axes` is given both by position and by keyword" end
  return M.permute_dims(a, #axes > 1 and axes or axes[1] or keywords.axes)
end

takes.matrix_transpose = "x"
---A view with the last two axes swapped.
---
---    print(tnp.matrix_transpose(tnp.zeros { 10, 2, 3 }).shape) --> (10, 3, 2)
---@param x tnp.ArrayLike
---@return tnp.Array
function M.matrix_transpose(x) return ops.matrix_transpose(arguments.ranked(x, "x", 2)) end

takes.swapaxes = "a, axis1, axis2"
---A view with two axes swapped.
---
---    print(tnp.swapaxes(tnp.zeros { 2, 3, 4 }, 1, 3).shape) --> (4, 3, 2)
---@param a tnp.ArrayLike
---@param axis1 integer
---@param axis2 integer
---@return tnp.Array
function M.swapaxes(a, axis1, axis2)
  a = viewable(a)
  local order, first, second =
    shapes.range(1, a._ndim), shapes.axis(axis1, a._ndim), shapes.axis(axis2, a._ndim)
  order[first], order[second] = second, first
  return ops.transpose(a, order)
end

takes.moveaxis = "a, source, destination"
---A view with some axes moved to new places, and the others in their old order.
---
---    local image = tnp.zeros { 3, 480, 640 }
---    print(tnp.moveaxis(image, 1, -1).shape) --> (480, 640, 3)
---@param a tnp.ArrayLike
---@param source integer|integer[]
---@param destination integer|integer[]
---@return tnp.Array
function M.moveaxis(a, source, destination)
  a = viewable(a)
  local from, to = shapes.axes(source or false, a._ndim), shapes.axes(destination or false, a._ndim)
  if #from ~= #to then raise("%d axes cannot move to %d places", #from, #to) end
  local order, moved, staying = {}, {}, 0
  for i, axis in ipairs(from) do
    order[to[i]], moved[axis] = axis, true
  end
  for place = 1, a._ndim do
    while not order[place] do
      staying = staying + 1
      order[place] = not moved[staying] and staying or nil
    end
  end
  return ops.transpose(a, order)
end

takes.rollaxis = "a, axis, start?"
---A view with one axis moved to just before another.
---
---    print(tnp.rollaxis(tnp.zeros { 2, 3, 4 }, 3).shape) --> (4, 2, 3)
---@param a tnp.ArrayLike
---@param axis integer
---@param start? integer|table the axis to put it before; 1 by default. One past the last puts it at the end
---@return tnp.Array
function M.rollaxis(a, axis, start)
  a, start = viewable(a), arguments.whole(start, "start", 1)
  axis, start = shapes.axis(axis, a._ndim), start == a._ndim + 1 and start or shapes.axis(start, a._ndim)
  return M.moveaxis(a, axis, start > axis and start - 1 or start)
end

takes.expand_dims = "a, axis?"
---A view with new axes of length 1.
---
---    print(tnp.expand_dims({ 1, 2, 3 }, 2).shape) --> (3, 1)
---@param a tnp.ArrayLike
---@param axis tnp.Axes their positions in the result; there is no default, but it may come by keyword
---@return tnp.Array
function M.expand_dims(a, axis)
  a = viewable(a)
  if type(axis) == "number" then return ops.expand_dims(a, shapes.axis(axis, a._ndim + 1)) end
  local shape, given = shapes.of(a), shapes.wholes(axis, "an axis")
  local axes = shapes.axes(given, a._ndim + #given)
  table.sort(axes)
  for _, place in ipairs(axes) do
    table.insert(shape, place, 1)
  end
  return ops.reshape(a, shape)
end

takes.squeeze = "a, axis?"
---A view without axes of length 1.
---
---    print(tnp.squeeze(tnp.zeros { 1, 3, 1 }).shape) --> (3)
---@param a tnp.ArrayLike
---@param axis? tnp.Axes which of them to remove; all by default
---@return tnp.Array
function M.squeeze(a, axis)
  a = viewable(a)
  local shape, axes = shapes.of(a), reducing.axes(a, axis) or shapes.range(1, a._ndim)
  table.sort(axes)
  for i = #axes, 1, -1 do
    if shape[axes[i]] == 1 then
      table.remove(shape, axes[i])
    elseif type(axis) ~= "nil" then
      raise("axis %d of the shape %s does not have length 1", axes[i], shapes.text_of(a))
    end
  end
  return ops.reshape(a, shape)
end

---@param raise_rank fun(x: tnp.Array): tnp.Array
---@return tnp.Array ...
local function each_with_rank(raise_rank, ...)
  local arrays = api.variadic({}, ...)
  for i, value in ipairs(arrays) do
    arrays[i] = raise_rank(viewable(value))
  end
  return unpack(arrays)
end

local function as_1d(x) return ops.pad_rank(x, 1) end
local function as_2d(x) return ops.pad_rank(x, 2) end
local function as_3d(x) return ops.pad_rank(as_2d(x), 3, 3) end

takes.atleast_1d = "a, ..."
---Each argument with at least one dimension.
---
---    print(tnp.atleast_1d(5)) --> [5.]
---@param ... tnp.ArrayLike more arrays
---@return tnp.Array ...
function M.atleast_1d(...) return each_with_rank(as_1d, ...) end

takes.atleast_2d = "a, ..."
---Each argument with at least two dimensions; a vector becomes a row.
---
---    print(tnp.atleast_2d { 1, 2 }) --> [[1. 2.]]
---@param ... tnp.ArrayLike more arrays
---@return tnp.Array ...
function M.atleast_2d(...) return each_with_rank(as_2d, ...) end

takes.atleast_3d = "a, ..."
---Each argument with at least three dimensions: (n) becomes (1, n, 1), and (m, n) becomes (m, n, 1).
---
---    print(tnp.atleast_3d(tnp.zeros { 4, 6 }).shape) --> (4, 6, 1)
---@param ... tnp.ArrayLike more arrays
---@return tnp.Array ...
function M.atleast_3d(...) return each_with_rank(as_3d, ...) end

takes.broadcast_to = "a, shape"
---A read-only view that repeats the elements to fill a shape.
---
---    print(tnp.broadcast_to({ 1, 2, 3 }, { 2, 3 }))
---    --> [[1. 2. 3.]
---    -->  [1. 2. 3.]]
---@param a tnp.ArrayLike
---@param shape tnp.ShapeLike
---@return tnp.Array
function M.broadcast_to(a, shape) return ops.broadcast(viewable(a), shapes.parse(shape)) end

takes.broadcast_arrays = "a, ..."
---A list of the arguments in their common shape. Those that had to be stretched are read-only.
---
---    print(unpack(tnp.broadcast_arrays({ 1, 2, 3 }, 7))) --> [1. 2. 3.]  [7. 7. 7.]
---@param ... tnp.ArrayLike more arrays
---@return tnp.Array[]
function M.broadcast_arrays(...)
  local arrays, shape = api.variadic({}, ...), {}
  for i, value in ipairs(arrays) do
    arrays[i] = viewable(value)
    shape = shapes.broadcast(shape, shapes.of(arrays[i]))
  end
  for i, x in ipairs(arrays) do
    arrays[i] = ops.stretch(x, shape)
  end
  return arrays
end

takes.broadcast_shapes = "..."
---The shape that these shapes broadcast to, as a Lua list.
---
---    print(unpack(tnp.broadcast_shapes({ 5, 1 }, { 3 }))) --> 5  3
---@param ... tnp.ShapeLike
---@return tnp.Shape
function M.broadcast_shapes(...)
  local shape = {}
  for i = 1, select("#", ...) do
    shape = shapes.broadcast(shape, shapes.parse((select(i, ...))))
  end
  return shape
end

takes.shape = "a"
---The lengths of the axes, as a Lua list.
---
---    print(tnp.shape { { 1, 2, 3 }, { 4, 5, 6 } }) --> (2, 3)
---@param a tnp.ArrayLike
---@return tnp.Shape
function M.shape(a) return viewable(a).shape end

takes.ndim = "a"
---The number of axes.
---
---    print(tnp.ndim { { 1, 2, 3 }, { 4, 5, 6 } }) --> 2
---@param a tnp.ArrayLike
---@return integer
function M.ndim(a) return viewable(a)._ndim end

takes.size = "a, axis?"
---The number of elements.
---
---    print(tnp.size(tnp.zeros { 2, 3 }), tnp.size(tnp.zeros { 2, 3 }, 2)) --> 6  3
---@param a tnp.ArrayLike
---@param axis? tnp.Axes the axes to count along; all by default
---@return integer
function M.size(a, axis)
  a = viewable(a)
  local size = 1
  for _, counted in ipairs(shapes.axes(axis, a._ndim)) do
    size = size * shapes.length(a, counted)
  end
  return size
end

return M
