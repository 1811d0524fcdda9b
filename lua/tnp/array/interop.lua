-- Sharing memory without a copy: wrapping the host's buffers, DLPack, and passing arrays between Lua states.
local api = require "tnp.base.api"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local eager = require "tnp.runtime.eager"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local memory = require "tnp.runtime.memory"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

local raise = errors.raise

---@class tnp
local interop, takes = api.module()

local Address = ffi.typeof "void *"
local Strides = ffi.typeof "int64_t[TNP_MAX_DIMS]"
local TensorSlot = ffi.typeof "struct DLManagedTensor *[1]"
local VersionedTensorSlot = ffi.typeof "struct DLManagedTensorVersioned *[1]"
local Token = ffi.typeof "tnp_token" --[[@as fun(...): any]]

-- Foreign memory counts as older than every open transform, so that writes under one reach it.
local BEFORE_ANY_TRANSFORM = 0

---A user's pointer as an address, and the size of its memory if that is known.
---@param value any
---@return ffi.cdata* address, integer? bytes
local function parse_pointer(value)
  if type(value) == "string" then raise "a Lua string must not be written to; copy it with tnp.frombuffer" end
  if type(value) == "userdata" then
    -- A light userdata is an address. One with a metatable is some library's object, not its data.
    if getmetatable(value) then raise("expected a pointer, not the object %s", errors.show(value)) end
    return ffi.cast(Address, value)
  end
  local c_type = type(value) == "cdata" and not storage.is_array(value) and tostring(ffi.typeof(value)) or ""
  if c_type:find "%*[ %a]*>$" or c_type:find "%(%*%)%[" then return ffi.cast(Address, value) end
  if c_type:find "%]>$" or c_type:find "^ctype<struct " then
    return ffi.cast(Address, value), ffi.sizeof(value)
  end
  return raise("expected an FFI pointer, an FFI array or a light userdata, not %s", errors.show(value))
end

---@param given any
---@param shape tnp.Shape
---@return ffi.cdata*?
local function parse_strides(given, shape)
  if type(given) == "nil" then return nil end
  local list, strides = shapes.wholes(given, "a stride"), Strides()
  if #list ~= #shape then raise("shape %s needs %d strides, not %d", shapes.text(shape), #shape, #list) end
  for axis, stride in ipairs(list) do
    strides[axis - 1] = stride
  end
  return strides
end

---@param x tnp.Array
---@param bytes integer
local function check_within(x, bytes)
  if x._size == 0 then return end
  local first, last = 0, 0
  for axis = 1, x._ndim do
    local reach = (shapes.length(x, axis) - 1) * tonumber(x._strides[axis - 1])
    first, last = first + math.min(reach, 0), last + math.max(reach, 0)
  end
  if first < 0 then raise "a negative stride would reach before the start of the FFI array" end
  local needed = (last + 1) * x._itemsize
  if needed > bytes then
    raise("shape %s needs %.0f bytes, but the FFI array has %d", shapes.text_of(x), needed, bytes)
  end
end

takes.from_pointer = "ptr, shape, dtype, strides?, owner?, readonly?"
---An array over memory that tnp does not own, without a copy.
---
---    local buffer = require("ffi").new("float[3]", 1, 2, 3)
---    local x = tnp.from_pointer(buffer, { 3 }, "float32")
---    x:assign_mul(10)
---    print(buffer[0], buffer[2]) --> 10  30
---@param ptr ffi.cdata*|lightuserdata an FFI array is kept alive and its size is checked; a pointer is trusted
---@param shape tnp.ShapeLike
---@param dtype tnp.DTypeLike
---@param strides? integer[]|table in bytes; C order by default
---@param owner? any kept alive for as long as the array or a view of it is; none by default
---@param readonly? boolean true to forbid writes; by default only a pointer to const does
---@return tnp.Array
function interop.from_pointer(ptr, shape, dtype, strides, owner, readonly)
  local address, bytes = parse_pointer(ptr)
  local lengths = shapes.parse(shape)
  local x = storage.placeholder(lengths, dtypes.parse(dtype), 0)
  errors.check(lib.tnp_wrap(x, address, parse_strides(strides, lengths)))
  if bytes then check_within(x, bytes) end
  if readonly or type(ptr) == "cdata" and tostring(ffi.typeof(ptr)):find "^ctype<const " then
    x._readonly = 1
  end
  x._birth = BEFORE_ANY_TRANSFORM
  memory.anchor(x, { ptr, owner, ends_with_state = bytes ~= nil or type(owner) ~= "nil" })
  return memory.adopt(x)
end

---An array over foreign memory, which the core's function `import` sets up.
---@param import fun(source: any, x: tnp.Array): integer
---@param source any
---@return tnp.Array
local function imported(import, source)
  local x = storage.blank(0)
  errors.check(import(source, x))
  x._birth = BEFORE_ANY_TRANSFORM
  return memory.adopt(x)
end

takes.from_dlpack = "tensor, *, versioned?"
---An array over a CPU `DLManagedTensor *`, without a copy. The array takes the tensor over, and calls its
---deleter once the array and its views are gone. After an error, the tensor is still the caller's.
---
---    local tensor = tnp.to_dlpack(tnp.arange(3)) -- or one from another library
---    print(tnp.from_dlpack(tensor)) --> [0 1 2]
---@param tensor ffi.cdata*|lightuserdata
---@param versioned? boolean|table true for a `DLManagedTensorVersioned *`; false by default
---@return tnp.Array
function interop.from_dlpack(tensor, versioned)
  local address, bytes = parse_pointer(tensor)
  if bytes then raise "expected a pointer to a DLManagedTensor that lives until its deleter is called" end
  return imported(versioned and lib.tnp_from_versioned_dlpack or lib.tnp_from_dlpack, address)
end

---`x` with memory that can outlive this Lua state. Only wrapped memory that Lua owns needs a copy.
---@param x tnp.Array
---@param need string what the memory is wanted for, for errors
---@return tnp.Array
local function lasting(x, need)
  if not storage.is_array(x) then raise("expected an array, not %s", errors.show(x)) end
  dispatch.check_readable(x, need)
  if x._state ~= lib.TNP_BORROWED or x._size == 0 then return x end
  local root, wrapped = memory.lender_of(x)
  if not wrapped then
    memory.move_to_buffer(root)
  elseif wrapped.ends_with_state then
    local copy = storage.placeholder_like(x)
    errors.check(lib.tnp_allocate(copy))
    eager.assign(memory.adopt(copy), x)
    copy._readonly = x._readonly
    return copy
  end
  return x
end

takes.to_dlpack = "x, *, versioned?"
---A `DLManagedTensor *` over the memory of a CPU array. The memory lasts until the tensor's deleter is
---called.
---
---    local x = tnp.zeros(3)
---    local y = tnp.from_dlpack(tnp.to_dlpack(x))
---    y[1] = 5
---    print(x) --> [5. 0. 0.]
---@param x tnp.Array
---@param versioned? boolean|table true for a `DLManagedTensorVersioned *`; false by default
---@return ffi.cdata*
function interop.to_dlpack(x, versioned)
  local exported = lasting(x, "a DLPack tensor")
  local slot = versioned and VersionedTensorSlot() or TensorSlot()
  if versioned then
    errors.check(lib.tnp_to_versioned_dlpack(exported, not rawequal(exported, x), slot))
  else
    errors.check(lib.tnp_to_dlpack(exported, slot))
  end
  return slot[0]
end

local TOKEN_FORMAT, TOKEN_PATTERN =
  "tnp-%08x-%08x-%08x", "^tnp" .. ("%-(" .. ("[0-9a-f]"):rep(8) .. ")"):rep(3) .. "$"

takes.share = "x"
---A string that stands for the memory of a CPU array. Another Lua state of this process can pass it to
---`from_shared`, once, even after this state has closed.
---
---    local token = tnp.share(tnp.arange(3)) -- send this to the other thread
---    print(tnp.from_shared(token)) --> [0 1 2]
---@param x tnp.Array
---@return string token
function interop.share(x)
  if dispatch.is_tracing() then raise "a token can be used only once, so make it outside compile and maps" end
  local token = Token()
  errors.check(lib.tnp_share(lasting(x, "a token"), token))
  return TOKEN_FORMAT:format(token.slot, token.check[0], token.check[1])
end

takes.from_shared = "token"
---The array for a token that `share` gave. It uses the same memory as the original.
---
---    local x = tnp.zeros(3)
---    local y = tnp.from_shared(tnp.share(x))
---    y[2] = 1
---    print(x) --> [0. 1. 0.]
---@param token string
---@return tnp.Array
function interop.from_shared(token)
  if dispatch.is_tracing() then raise "a token can be used only once, so use it outside compile and maps" end
  local slot, high, low = (type(token) == "string" and token or ""):match(TOKEN_PATTERN)
  if not slot then raise("expected a token from x:share(), not %s", errors.show(token)) end
  return imported(lib.tnp_claim_shared, Token(tonumber(slot, 16), { tonumber(high, 16), tonumber(low, 16) }))
end

return interop
