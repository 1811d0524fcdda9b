-- The basic public conversions between Lua values and arrays, which the rest of the API builds on.
local api = require "tnp.base.api"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local memory = require "tnp.runtime.memory"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local subscripts = require "tnp.array.subscripts"
local values = require "tnp.array.values"

---@class tnp
local M, takes = api.module()

---@param copy any
local function check_copy(copy)
  if type(copy) ~= "nil" and type(copy) ~= "boolean" then
    errors.raise("copy must be true or false, not %s", errors.show(copy))
  end
end

takes.array = "object, dtype?, copy?, ndmin?"
---A new array with the values of an array, a number or a nested list.
---
---    print(tnp.array { { 1, 2 }, { 3, 4 } })
---    --> [[1. 2.]
---    -->  [3. 4.]]
---    print(tnp.array({ 1, 2 }, "int32")) --> [1 2]
---@param object tnp.ArrayLike
---@param dtype? tnp.DTypeLike by default that of the values; Lua numbers give the default float
---@param copy? boolean false to copy only where that is needed; true by default
---@param ndmin? integer the fewest axes to give, by putting axes of length 1 first; 0 by default
---@return tnp.Array
function M.array(object, dtype, copy, ndmin)
  check_copy(copy)
  local x = M.asarray(object, dtype)
  if copy ~= false and rawequal(x, object) then x = ops.copy(x) end
  return ndmin and ops.pad_rank(x, math.min(shapes.whole(ndmin, "ndmin"), shapes.MAX_DIMS + 1)) or x
end

takes.asarray = "object, dtype?, copy?"
---Converts a value to an array. An array that already has the type is returned as it is.
---
---    local x = tnp.asarray { 1, 2 }
---    print(rawequal(tnp.asarray(x), x)) --> true
---    print(tnp.asarray(x, "int8")) --> [1 2]
---@param object tnp.ArrayLike
---@param dtype? tnp.DTypeLike by default that of the values; Lua numbers give the default float
---@param copy? boolean true to copy in any case; false by default
---@return tnp.Array
function M.asarray(object, dtype, copy)
  check_copy(copy)
  local x = convert.asarray(object, type(dtype) ~= "nil" and dtypes.parse(dtype) or nil)
  if not storage.is_array(object) then return convert.placed(x) end
  return copy and rawequal(x, object) and ops.copy(x) or x
end

takes.copy = "a"
---A contiguous copy. It is on the device of the enclosing `tnp.device`, or else on the array's own.
---
---    local x = tnp.zeros(2)
---    local y = x:copy()
---    y[1] = 5
---    print(x, y) --> [0. 0.]  [5. 0.]
---@param a tnp.ArrayLike
---@return tnp.Array
function M.copy(a) return ops.copy(convert.asarray(a)) end

takes.frombuffer = "buffer, dtype?, count?, offset?"
---A one-dimensional array with a copy of the bytes of a string.
---
---    print(tnp.frombuffer("\1\2\3\4", "uint8", { offset = 1 })) --> [2 3 4]
---@param buffer string
---@param dtype? tnp.DTypeLike how to read the bytes; float64 by default, or what `set_default_float` chose
---@param count? integer|table how many elements to take; all by default
---@param offset? integer how many bytes to skip; 0 by default
---@return tnp.Array
function M.frombuffer(buffer, dtype, count, offset)
  if type(buffer) ~= "string" then errors.raise("expected a string, not %s", errors.show(buffer)) end
  local parsed = dtypes.parse(dtype, dtypes.default_float)
  offset, count = shapes.whole(offset or 0, "offset"), shapes.whole(count or -1, "count")
  if offset < 0 or offset > #buffer then errors.raise("offset %d is outside %d bytes", offset, #buffer) end
  local available = (#buffer - offset) / parsed.itemsize
  if count < 0 and available % 1 ~= 0 or count > available then
    errors.raise(
      "%d bytes do not hold %s %s values",
      #buffer - offset,
      count < 0 and "whole" or count,
      parsed
    )
  end

  local stored = parsed == dtypes.bool and dtypes.uint8 or parsed -- a bool must be 0 or 1
  local x = memory.allocate({ count < 0 and available or count }, stored)
  ffi.copy(ffi.cast("void *", x._address), ffi.cast("const char *", buffer) + offset, x._size * x._itemsize)
  return convert.placed(ops.cast(x, parsed))
end

takes.is_array = "value"
---Whether a value is a tnp array.
---
---    print(tnp.is_array(tnp.zeros(2)), tnp.is_array { 0, 0 }) --> true  false
---@param value any
---@return boolean
function M.is_array(value) return storage.is_array(value) end

takes.item = "value"
---The one element of an array, as a Lua value. Any other value is returned as it is.
---
---    print(tnp.item(tnp.sum { 1, 2 }), tnp.item(7)) --> 3  7
---@param value any
---@return any
function M.item(value)
  if storage.is_array(value) then return values.item(value) end
  return value
end

takes.slice = "first?, last?, step?"
---A range of positions to index with, for bounds that are in variables. It includes its end.
---
---    local x, n = tnp.array { 10, 20, 30, 40 }, 3
---    print(x[tnp.slice(2, n)]) --> [20. 30.]
---@param first? integer|table by default the start of the axis, or its end for a negative step
---@param last? integer by default the other end
---@param step? integer 1 by default
---@return tnp.Slice
function M.slice(first, last, step) return subscripts.slice(first, last, step) end

dtypes.set_constructor(M.array)

return M
