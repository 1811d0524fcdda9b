-- When arrays are freed: by the collector, which is told about native bytes, or by a scope.
local api = require "tnp.base.api"
local collector = require "tnp.runtime.collector"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local raw_pairs = require "tnp.base.raw_pairs"
local scopes = require "tnp.runtime.scopes"
local storage = require "tnp.runtime.storage"
local tree = require "tnp.runtime.tree"

local memory, takes = api.module()

local BORROWED, COUNTED, release = lib.TNP_BORROWED, lib.TNP_COUNTED, lib.tnp_release
local charge, refund = collector.charge, collector.refund

local FIRST_COMPACTION = 4096

---What keeps the values of each borrowed array alive.
---@type table<tnp.Array, any>
local anchors = setmetatable({}, { __mode = "k" })
---@type table<tnp.Array, true>
local kept = setmetatable({}, { __mode = "k" })

---Tells the collector about one more object with a finalizer, and the native bytes behind it.
memory.charge = charge

---Keeps `owner` alive for as long as `x` or any view of it is.
---@param x tnp.Array
---@param owner any
function memory.anchor(x, owner)
  anchors[x] = owner
  charge(0)
end

---The arrays made in a scope, in a weak list: the collector still frees garbage during a long one.
---@class tnp.Made
---@field [integer] tnp.Array?
---@field count integer
---@field compact_at integer

---Closes the gaps that the collector has left, so that a scope may stay open for a whole game.
---@param made tnp.Made
local function compact(made)
  local count = 0
  for i = 1, made.count do
    local x = made[i]
    if x then
      count = count + 1
      made[i] = nil
      made[count] = x
    end
  end
  made.count, made.compact_at = count, math.max(2 * count, FIRST_COMPACTION)
end

---@param made tnp.Made
---@param x tnp.Array
local function enlist(made, x)
  if made.count >= made.compact_at then compact(made) end
  made.count = made.count + 1
  made[made.count] = x
end

---Takes charge of an array that the core has just filled. `base` is what it may be a view of.
---@param x tnp.Array
---@param base? tnp.Array
---@return tnp.Array
function memory.adopt(x, base)
  if x._state == COUNTED then
    ffi.gc(x --[[@as ffi.cdata*]], release)
    charge(x._is_view == 0 and x._size * x._itemsize or 0)
  elseif base and x._is_view ~= 0 and x._state == BORROWED then
    memory.anchor(x, base._is_view ~= 0 and anchors[base] or base)
  end
  if scopes.open > 0 then
    local context = scopes.current()
    if context.memory then enlist(context.memory, x) end
    if context.is_bystander then x._birth = 0 end -- or a suspended transform would take it for its own
  end
  return x
end

---After a failed call: whether it ran out of memory and garbage was collected, so a retry may work.
---@param status integer
---@return boolean
function memory.reclaimed(status)
  if status ~= lib.TNP_OUT_OF_MEMORY then return false end
  memory.trim_memory()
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

---As `allocate`, with zeros that take no time or memory until they are used.
---@param shape tnp.Shape not empty
---@param dtype tnp.DType
---@return tnp.Array
function memory.allocate_zeros(shape, dtype)
  local x = storage.placeholder(shape, dtype, 0)
  local status = lib.tnp_allocate_zeros(x)
  errors.check(memory.reclaimed(status) and lib.tnp_allocate_zeros(x) or status)
  return memory.adopt(x)
end

---As `allocate`, for no axes. The value is inline, so this cannot fail.
---@param dtype tnp.DType
---@return tnp.Array
function memory.allocate_scalar(dtype)
  local x = storage.blank(16)
  lib.tnp_describe(x, 0, dtype.code, 0, nil)
  lib.tnp_allocate(x)
  return (memory.adopt(x))
end

---The array that owns the memory of `x`, and for foreign memory, the object that keeps it alive.
---@param x tnp.Array
---@return tnp.Array root, any owner
function memory.lender_of(x)
  local root = x._is_view ~= 0 and anchors[x] or x
  return root, anchors[root]
end

---Moves the values inside `root` to a buffer, which can outlive the Lua state. Its views follow.
---@param root tnp.Array
function memory.move_to_buffer(root)
  local users = { root }
  for view, lender in raw_pairs(anchors) do
    if rawequal(lender, root) then users[#users + 1] = view end
  end
  errors.check(lib.tnp_move_to_buffer(root, ffi.new("tnp_array *[?]", #users, users), #users))
  for _, x in ipairs(users) do
    if x._state == COUNTED then
      anchors[x] = nil
      ffi.gc(x --[[@as ffi.cdata*]], release)
    end
  end
  charge(root._capacity)
end

---Keeps `x` alive up to this call, for code that has been using only its address.
---@param x tnp.Array
function memory.hold(x) lib.tnp_array_ndim(x) end

-- A DLPack deleter may be a Lua callback, and entering one from compiled code is fatal.
local function release_interpreted(x) return (release(x)) end
jit.off(release_interpreted)

---@param x tnp.Array
function memory.free(x)
  if x._state == COUNTED then
    ffi.gc(x --[[@as ffi.cdata*]], nil --[[@as function]])
    refund(lib.tnp_is_foreign(x) == 0 and release(x) or release_interpreted(x))
  else
    release(x)
  end
end

takes.trim_memory = ""
---Collects garbage, and gives all idle pooled memory back to the system, on every device.
---
---    tnp.ones(1000000):free() -- its memory waits in a pool, for the next array
---    local before = tnp.stats().pooled_bytes
---    tnp.trim_memory()
---    print(tnp.stats().pooled_bytes < before) --> true
function memory.trim_memory()
  collectgarbage()
  collectgarbage() -- what a finalizer lets go of needs another cycle
  lib.tnp_trim_pools()
end

takes.keep = "tree"
---Stops every open `scope` from freeing the arrays of a tree, and returns the tree.
---
---    local cache
---    tnp.scope(function() cache = tnp.keep(tnp.arange(3)) end)
---    print(cache) --> [0 1 2]
---@generic T
---@param arrays T an array, or a tree of them
---@return T
function memory.keep(arrays)
  if storage.is_array(arrays) then
    kept[arrays] = true
    return arrays
  end
  for _, x in ipairs(tree.arrays_within(arrays)) do
    kept[x] = true
  end
  return arrays
end

local WEAK_VALUES = { __mode = "v" }

local function close_scope(made, ok, ...)
  local spared = {}
  for _, x in ipairs(ok and tree.arrays_within { ... } or {}) do
    spared[x] = true
  end
  local context = scopes.current()
  local outer, spares_all = context.memory, context.stack ~= nil -- An open transform may need any of them.
  for i = 1, made.count do
    local x = made[i]
    if x and not (spares_all or spared[x] or kept[x]) then
      memory.free(x)
    elseif x and outer then
      enlist(outer, x)
    end
  end
  return scopes.unprotect(ok, ...)
end

takes.scope = "fn, ..."
---Calls `fn(...)`, then frees the arrays made inside it, except its results and those passed to `keep`.
---
---    local total = tnp.scope(function()
---      local squares = tnp.arange(10000) ^ 2 -- freed when the scope ends
---      return squares:sum()
---    end)
---    print(total) --> 333283335000
---@param fn function
---@param ... any the arguments of `fn`
---@return any ...
function memory.scope(fn, ...)
  errors.check_callable(fn, "the first argument")
  local made = setmetatable({ count = 0, compact_at = FIRST_COMPACTION }, WEAK_VALUES)
  return close_scope(made, scopes.protect({ memory = made }, fn, ...))
end

return memory
