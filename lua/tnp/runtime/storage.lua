-- The array struct: making one, and telling what state it is in.
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"

---This is a class of its own, and the last parent of arrays, so that it does not hide their methods' types.
---@class tnp.Indexable
---@field [any] any

---An n-dimensional array. The fields with an underscore are those of core/binding/array.h.
---@class tnp.Array: tnp, tnp.Indexable
---@field shape integer[]
---@field ndim integer
---@field size integer
---@field itemsize integer
---@field nbytes integer
---@field strides integer[] in bytes
---@field dtype tnp.DType
---@field device tnp.Device
---@field T tnp.Array
---@field real tnp.Array
---@field imag tnp.Array
---@operator add(any): tnp.Array
---@operator sub(any): tnp.Array
---@operator mul(any): tnp.Array
---@operator div(any): tnp.Array
---@operator mod(any): tnp.Array
---@operator pow(any): tnp.Array
---@operator unm: tnp.Array
---@operator len: integer

---@alias tnp.ArrayLike tnp.Array|number|boolean|table|ffi.cdata*

local storage = {
  ---A CPU array of up to this many bytes keeps its values in its struct, and needs no finalizer.
  INLINE_BYTES = 8192,
}

local Array = ffi.typeof "tnp_array"
local Lengths = ffi.typeof "int64_t[TNP_MAX_DIMS]"
local Counter = ffi.typeof "int32_t *"
local BORROWED, COUNTED = lib.TNP_BORROWED, lib.TNP_COUNTED
local istype, new = ffi.istype, ffi.new

storage.Array = Array

---@param value any
---@return boolean
function storage.is_array(value) return (istype(Array, value)) end

---A struct for the core to fill. Pass it to `memory.adopt` afterwards.
---@param capacity integer bytes of room for values
---@return tnp.Array
function storage.blank(capacity)
  local x = new(Array, capacity) --[[@as tnp.Array]]
  x._capacity, x._birth = capacity, scopes.clock
  return x
end

---An array with a shape, a type and a device, but no values.
---@param shape tnp.Shape
---@param dtype tnp.DType
---@param device integer
---@param capacity? integer
---@return tnp.Array
function storage.placeholder(shape, dtype, device, capacity)
  if #shape > shapes.MAX_DIMS then
    errors.raise("an array has at most %d dimensions, not %d", shapes.MAX_DIMS, #shape)
  end
  local x, lengths = storage.blank(capacity or 0), Lengths()
  for axis = 1, #shape do
    lengths[axis - 1] = math.min(shape[axis], 2 ^ 62)
  end
  errors.check(lib.tnp_describe(x, device, dtype.code, #shape, lengths))
  return x
end

---A contiguous placeholder with the shape, type and device of `like`.
---@param like tnp.Array
---@return tnp.Array
function storage.placeholder_like(like)
  local x = storage.blank(0)
  errors.check(lib.tnp_describe(x, like._device, like._dtype, like._ndim, like._shape))
  return x
end

---@param x tnp.Array
---@return boolean
function storage.is_stored(x) return x._state == BORROWED or x._state == COUNTED end

---@param x tnp.Array
---@return boolean
function storage.is_placeholder(x) return x._state == lib.TNP_PLACEHOLDER end

local LARGE_BYTES = 2 ^ 15

---Whether an array has so much memory behind it that freeing it early is worth some work.
---@param x tnp.Array
---@return boolean
function storage.is_large(x) return x._size * x._itemsize >= LARGE_BYTES and x._state == COUNTED end

local COMPLAINTS = {
  [lib.TNP_PLACEHOLDER] = "a traced array was used after its compile, map or loop had ended; "
    .. "return it from the function instead",
  [lib.TNP_FREED] = "the array has been freed; return it from tnp.scope, or pass it to tnp.keep",
  [lib.TNP_OVERWRITTEN] = "an array that the gradient needs was overwritten after it was used; "
    .. "write to a copy, or use x:at(index):set(value)",
}

---@param x tnp.Array
function storage.check_stored(x)
  if not storage.is_stored(x) then errors.raise(COMPLAINTS[x._state]) end
end

---As `check_stored`, but lets a placeholder pass.
---@param x tnp.Array
function storage.check_usable(x)
  if not storage.is_placeholder(x) then storage.check_stored(x) end
end

---How often the array's storage has been written, through any view.
---@param x tnp.Array
---@return integer
function storage.writes(x)
  if storage.is_stored(x) then return x._version[0] end
  return storage.is_placeholder(x) and 0 or -math.huge
end

---A number that an array shares with the other views of its storage, for as long as any of them lives.
---@param x tnp.Array a stored one
---@return number
function storage.id(x)
  return tonumber(ffi.cast("uintptr_t", x._version)) --[[@as number]]
end

---@param x tnp.Array a stored one
function storage.count_write(x)
  -- LuaJIT would add to an unsigned counter by way of a float, which takes longer than the write.
  local counter = ffi.cast(Counter, x._version)
  counter[0] = bit.tobit(counter[0] + 1)
end

---A stand-in for the values that `x` once had. It has their shape, and raises an error if it is used.
---@param x tnp.Array
---@return tnp.Array
function storage.lost(x)
  if x._state == lib.TNP_FREED then return x end
  local stand_in = storage.placeholder_like(x)
  stand_in._state = lib.TNP_OVERWRITTEN
  return stand_in
end

return storage
