-- Arrays filled with one value, and conversions.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local creation = require "tnp.array.creation"
local dtypes = require "tnp.runtime.dtypes"
local logic = require "tnp.numpy.logic"
local ops = require "tnp.primitives"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"

---@class tnp
local M, takes = api.module()

takes.zeros = "shape, dtype?"
---An array of zeros.
---
---    print(tnp.zeros(3)) --> [0. 0. 0.]
---    print(tnp.zeros({ 2, 2 }, "int32"))
---    --> [[0 0]
---    -->  [0 0]]
---@param shape tnp.ShapeLike
---@param dtype? tnp.DTypeLike float64 by default, or what `set_default_float` chose
---@return tnp.Array
function M.zeros(shape, dtype)
  return ops.full(shapes.parse(shape), 0, dtypes.parse(dtype, dtypes.default_float))
end

takes.ones = takes.zeros
---An array of ones.
---
---    print(tnp.ones { 2, 3 })
---    --> [[1. 1. 1.]
---    -->  [1. 1. 1.]]
---@param shape tnp.ShapeLike
---@param dtype? tnp.DTypeLike float64 by default, or what `set_default_float` chose
---@return tnp.Array
function M.ones(shape, dtype)
  return ops.full(shapes.parse(shape), 1, dtypes.parse(dtype, dtypes.default_float))
end

takes.empty = takes.zeros
---An array to be filled later. It starts as zeros.
---
---    local squares = tnp.empty(3)
---    for i = 1, 3 do squares[i] = i * i end
---    print(squares) --> [1. 4. 9.]
M.empty = M.zeros

takes.full = "shape, fill_value, dtype?"
---An array filled with a value that broadcasts to the shape.
---
---    print(tnp.full({ 2, 2 }, { 7, 8 }))
---    --> [[7. 8.]
---    -->  [7. 8.]]
---@param shape tnp.ShapeLike
---@param fill_value tnp.ArrayLike
---@param dtype? tnp.DTypeLike by default that of the value; a Lua number gives the default float
---@return tnp.Array
function M.full(shape, fill_value, dtype)
  return ops.copy(ops.stretch(convert.asarray(fill_value, arguments.dtype(dtype)), shapes.parse(shape)))
end

takes.full_like = "a, fill_value, dtype?, shape?"
---An array filled with a value, with the shape, type and device of `a`.
---
---    print(tnp.full_like(tnp.arange(3), 7)) --> [7 7 7]
---@param a tnp.ArrayLike
---@param fill_value tnp.ArrayLike
---@param dtype? tnp.DTypeLike that of `a` by default
---@param shape? tnp.ShapeLike that of `a` by default
---@return tnp.Array
function M.full_like(a, fill_value, dtype, shape)
  a = arguments.viewable(a)
  local value = convert.asarray(fill_value, dtypes.parse(dtype, dtypes.of(a)))
  local filled = ops.stretch(value, type(shape) == "nil" and shapes.of(a) or shapes.parse(shape))
  return ops.copy(filled, nil, scopes.current().device or a._device)
end

takes.zeros_like = "a, dtype?, shape?"
---Zeros with the shape, type and device of `a`.
---
---    print(tnp.zeros_like(tnp.arange(3))) --> [0 0 0]
---@param a tnp.ArrayLike
---@param dtype? tnp.DTypeLike that of `a` by default
---@param shape? tnp.ShapeLike that of `a` by default
---@return tnp.Array
function M.zeros_like(a, dtype, shape)
  a = arguments.viewable(a)
  shape = type(shape) == "nil" and shapes.of(a) or shapes.parse(shape)
  return ops.full(shape, 0, dtypes.parse(dtype, dtypes.of(a)), scopes.current().device or a._device)
end

takes.ones_like = takes.zeros_like
---Ones with the shape, type and device of `a`.
---
---    print(tnp.ones_like(tnp.arange(3))) --> [1 1 1]
---@param a tnp.ArrayLike
---@param dtype? tnp.DTypeLike that of `a` by default
---@param shape? tnp.ShapeLike that of `a` by default
---@return tnp.Array
function M.ones_like(a, dtype, shape) return M.full_like(a, 1, dtype, shape) end

takes.empty_like = takes.zeros_like
---An array like `a`, to be filled later. It starts as zeros.
---
---    print(tnp.empty_like(tnp.ones({ 2, 3 }, "uint8")).shape) --> (2, 3)
M.empty_like = M.zeros_like

takes.astype = "x, dtype, copy?"
---The values in another type. A float becomes an integer by dropping its fraction.
---
---    print(tnp.array({ 1.9, -1.9 }):astype "int32") --> [ 1 -1]
---@param x tnp.ArrayLike
---@param dtype tnp.DTypeLike
---@param copy? boolean|table false to get `x` itself if it has the type; true by default
---@return tnp.Array
function M.astype(x, dtype, copy)
  local cast = arguments.flag(copy, "copy", true) and ops.copy or ops.cast
  return cast(arguments.viewable(x), dtypes.parse(dtype))
end

takes.asanyarray = "a, dtype?, *, copy?"
---The same as `asarray`.
---
---    print(tnp.asanyarray({ 1, 2 }, "float32").dtype) --> float32
---@param a tnp.ArrayLike
---@param dtype? tnp.DTypeLike by default that of the values
---@param copy? boolean true to copy in any case; false by default
---@return tnp.Array
function M.asanyarray(a, dtype, copy) return creation.asarray(a, dtype, copy) end

takes.asarray_chkfinite = "a, dtype?"
---As `asarray`, but NaN or an infinity is an error.
---
---    print(tnp.asarray_chkfinite { 1, 2 }) --> [1. 2.]
---    print((pcall(tnp.asarray_chkfinite, { 1, tnp.nan }))) --> false
---@param a tnp.ArrayLike
---@param dtype? tnp.DTypeLike by default that of the values
---@return tnp.Array
function M.asarray_chkfinite(a, dtype)
  local x = creation.asarray(a, dtype)
  return arguments.guarded(arguments.check_values("the array holds NaN or an infinity", logic.isfinite, x), x)
end

takes.ascontiguousarray = "a, dtype?"
---The array itself if it is C-contiguous, and otherwise a copy that is. The result has at least one axis.
---
---    local columns = tnp.zeros({ 2, 3 }, "uint8").T
---    print(table.concat(columns.strides, " "), table.concat(tnp.ascontiguousarray(columns).strides, " "))
---    --> 1 3  2 1
---@param a tnp.ArrayLike
---@param dtype? tnp.DTypeLike that of `a` by default
---@return tnp.Array
function M.ascontiguousarray(a, dtype)
  local x = creation.asarray(a, dtype)
  return ops.pad_rank(x._contiguous ~= 0 and x or ops.copy(x), 1)
end

return M
