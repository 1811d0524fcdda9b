-- The public functions that every other way of making or leaving an array rests on.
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
---@param object tnp.ArrayLike
---@param dtype? tnp.DTypeLike
---@param copy? boolean false to copy only where that is needed
---@param ndmin? integer axes of length 1 are put first until there are this many
---@return tnp.Array
function M.array(object, dtype, copy, ndmin)
  check_copy(copy)
  local x = M.asarray(object, dtype)
  if copy ~= false and rawequal(x, object) then x = ops.copy(x) end
  return ndmin and ops.pad_rank(x, math.min(shapes.whole(ndmin, "ndmin"), shapes.MAX_DIMS + 1)) or x
end

takes.asarray = "object, dtype?, copy?"
---The array itself if it has the type, and otherwise a new one.
---@param object tnp.ArrayLike
---@param dtype? tnp.DTypeLike
---@param copy? boolean true to copy in any case
---@return tnp.Array
function M.asarray(object, dtype, copy)
  check_copy(copy)
  local x = convert.asarray(object, type(dtype) ~= "nil" and dtypes.parse(dtype) or nil)
  if not storage.is_array(object) then return convert.placed(x) end
  return copy and rawequal(x, object) and ops.copy(x) or x
end

takes.copy = "a"
---A contiguous copy, on the scope's device or else on the array's own.
---@param a tnp.ArrayLike
---@return tnp.Array
function M.copy(a) return ops.copy(convert.asarray(a)) end

takes.frombuffer = "buffer, dtype?, count?, offset?"
---A one-dimensional array with a copy of the bytes of a string.
---@param buffer string
---@param dtype? tnp.DTypeLike
---@param count? integer how many elements to take; all by default
---@param offset? integer how many bytes to skip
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
---@param value any
---@return boolean
function M.is_array(value) return storage.is_array(value) end

takes.item = "value"
---The one element of an array, as a Lua value. Any other value is returned as it is.
---@param value any
---@return any
function M.item(value)
  if storage.is_array(value) then return values.item(value) end
  return value
end

takes.slice = "first?, last?, step?"
---A range of positions to index with. It includes its end.
---@param first? integer
---@param last? integer
---@param step? integer
---@return tnp.Slice
function M.slice(first, last, step) return subscripts.slice(first, last, step) end

dtypes.set_constructor(M.array)

return M
