-- When arrays are freed: by the collector, which is told about native bytes, or by a scope.
local api = require "tnp.api"
local errors = require "tnp.errors"
local ffi = require "ffi"
local lib = require "tnp.ffi"
local scopes = require "tnp.scopes"
local storage = require "tnp.storage"
local tree = require "tnp.tree"

local memory, takes = api.module()

local BORROWED, COUNTED, release = lib.TNP_BORROWED, lib.TNP_COUNTED, lib.tnp_release
local MEGABYTE = 2 ^ 20

-- A finalizer or a weak entry costs the collector about as much as this many bytes of Lua objects.
local BOOKKEEPING_BYTES = 1024

---What keeps the values of each borrowed array alive.
---@type table<tnp.Array, any>
local anchors = setmetatable({}, { __mode = "k" })
---@type table<tnp.Array, true>
local kept = setmetatable({}, { __mode = "k" })

local uncharged_bytes, uncharged_objects = 0, 0

---Steps the collector so that it ends a cycle for each clamp(16 x heap, 4 MB, 256 MB) of native bytes.
local function step_collector()
  local heap = collectgarbage "count" * 1024
  local per_cycle = math.min(math.max(16 * heap, 4 * MEGABYTE), 256 * MEGABYTE)
  local bytes = heap * math.min(uncharged_bytes / per_cycle, 1) + uncharged_objects * BOOKKEEPING_BYTES
  uncharged_bytes, uncharged_objects = 0, 0
  if collectgarbage "isrunning" then collectgarbage("step", bytes / 1024) end
end

---Tells the collector about one more object with a finalizer or a weak entry, and its native bytes.
---@param bytes number
function memory.charge(bytes)
  uncharged_bytes, uncharged_objects = uncharged_bytes + bytes, uncharged_objects + 1
  if uncharged_bytes > MEGABYTE / 2 or uncharged_objects > 64 then step_collector() end
end

---Keeps `owner` alive for as long as `x` or any view of it is.
---@param x tnp.Array
---@param owner any
function memory.anchor(x, owner)
  anchors[x] = owner
  memory.charge(0)
end

---Takes charge of an array that the core has just filled. `base` is what it may be a view of.
---@param x tnp.Array
---@param base? tnp.Array
---@return tnp.Array
function memory.adopt(x, base)
  if x._state == COUNTED then
    ffi.gc(x --[[@as ffi.cdata*]], release)
    memory.charge(x._is_view == 0 and x._size * x._itemsize or 0)
  elseif base and x._is_view ~= 0 and x._state == BORROWED then
    memory.anchor(x, base._is_view ~= 0 and anchors[base] or base)
  end
  if scopes.open > 0 then
    local made = scopes.current().memory
    if made then
      made.count = made.count + 1
      made[made.count] = x
    end
  end
  return x
end

---After a failed call: whether it ran out of memory and garbage was collected, so a retry may work.
---@param status integer
---@return boolean
function memory.reclaimed(status)
  if status ~= lib.TNP_OUT_OF_MEMORY then return false end
  collectgarbage()
  collectgarbage() -- finalizers run a cycle after their objects are found dead
  lib.tnp_trim_pools()
  return true
end

---A contiguous CPU array whose values are not set. No transform sees it made.
---@param shape tnp.Shape
---@param dtype tnp.DType
---@return tnp.Array
function memory.allocate(shape, dtype)
  local bytes = dtype.itemsize
  for axis = 1, #shape do
    bytes = bytes * shape[axis]
  end
  local x = storage.placeholder(shape, dtype, 0, bytes >= 0 and bytes <= storage.INLINE_BYTES and bytes or 0)
  local status = lib.tnp_allocate(x)
  errors.check(memory.reclaimed(status) and lib.tnp_allocate(x) or status)
  return memory.adopt(x)
end

---Keeps `x` alive up to this call, for code that has been using only its address.
---@param x tnp.Array
function memory.hold(x) lib.tnp_array_ndim(x) end

---@param x tnp.Array
function memory.free(x)
  if x._state == COUNTED then
    ffi.gc(x --[[@as ffi.cdata*]], nil --[[@as function]])
  end
  release(x)
end

takes.keep = "tree"
---Spares the arrays of a tree from every open `scope`, and returns the tree.
---@generic T
---@param arrays T
---@return T
function memory.keep(arrays)
  for _, x in ipairs(tree.leaves(arrays)) do
    kept[x] = true
  end
  return arrays
end

local WEAK_VALUES = { __mode = "v" }

local function close_scope(made, ok, ...)
  local spared = {}
  for _, x in ipairs(ok and tree.leaves { ... } or {}) do
    spared[x] = true
  end
  local outer = scopes.current().memory
  for i = 1, made.count do
    local x = made[i]
    if x and not spared[x] and not kept[x] then
      memory.free(x)
    elseif x and outer then
      outer.count = outer.count + 1
      outer[outer.count] = x
    end
  end
  return scopes.unprotect(ok, ...)
end

takes.scope = "fn, ..."
---Calls `fn(...)`, then frees the arrays made inside it, except its results and those passed to `keep`.
---@param fn function
---@return any ...
function memory.scope(fn, ...)
  errors.check_callable(fn, "the first argument")
  local made = setmetatable({ count = 0 }, WEAK_VALUES)
  return close_scope(made, scopes.protect({ memory = made }, fn, ...))
end

return memory
