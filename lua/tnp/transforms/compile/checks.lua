-- Helpers that the generated code of a guard calls. LuaJIT can compile all of them, and none allocates.
local clear = require "table.clear"
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local places = require "tnp.transforms.reads.places"
local raw_pairs = require "tnp.base.raw_pairs"
local storage = require "tnp.runtime.storage"

ffi.cdef 'int tnp_compare_bytes(const void *, const void *, size_t) asm("memcmp");'

local same = places.same_value

local checks = {}

---Stands in for a table or another object, where holding the real one would keep it alive.
checks.SOME_OBJECT = {}

local function new_reader(value)
  value = value or nil -- Assigned, so that LuaJIT does not take it for a constant.
  return function() return value end
end

-- LuaJIT specialises a trace to one closure, and keeps that alive, until its prototype has had several.
for _ = 1, 4 do
  new_reader()
end

---A function that returns an upvalue of `fn`, by sharing it. LuaJIT cannot compile debug.getupvalue.
---@param fn function
---@param index integer
---@return fun(): any
function checks.upvalue_reader(fn, index)
  local reader = new_reader()
  debug.upvaluejoin(reader, 1, fn, index)
  return reader
end

---An address, and the bytes that were there. The list part holds the objects that keep that memory alive.
---@class tnp.WatchedMemory
---@field pointer ffi.cdata*
---@field bytes string

local REFERENCE_BYTES = ffi.abi "gc64" and 8 or 4

---The bytes of a function's environment pointer, the third reference in LuaJIT's struct. The guard compares
---those, since LuaJIT cannot compile getfenv.
---@param fn function
---@return tnp.WatchedMemory
function checks.environment_of(fn)
  local pointer = ffi.cast("const char *", tonumber(("%p"):format(fn))) + 2 * REFERENCE_BYTES
  return { fn, debug.getfenv(fn), pointer = pointer, bytes = ffi.string(pointer, REFERENCE_BYTES) }
end

---@param memory tnp.WatchedMemory
---@return boolean
local function holds(memory) return ffi.C.tnp_compare_bytes(memory.pointer, memory.bytes, #memory.bytes) == 0 end

---@param branch table
---@param entries table its scalars as they were, and SOME_OBJECT for its other values
---@param count integer
---@return boolean
local function has_entries(branch, entries, count)
  for key, value in raw_pairs(branch) do
    local expected = entries[key]
    if not (rawequal(expected, checks.SOME_OBJECT) or same(expected, value)) then return false end
    count = count - 1
  end
  return count == 0
end

local seen = setmetatable({}, { __mode = "k" })

---@param found any[] by slot
---@param slots integer[]
---@param fixed any[] which are distinct from each other
---@return boolean
local function are_distinct(found, slots, fixed)
  clear(seen)
  for i = 1, #slots do
    local object = found[slots[i]]
    if seen[object] then return false end
    seen[object] = true
  end
  for i = 1, #fixed do
    if seen[fixed[i]] then return false end
  end
  return true
end

---@param constants table
---@param parts function[] the rest of a long check
---@return integer?, any
local function check_parts(constants, parts)
  for i = 1, #parts do
    local number, found = parts[i](constants)
    if number then return number, found end
  end
end

checks.helpers = {
  are_distinct = are_distinct,
  check_parts = check_parts,
  has_entries = has_entries,
  holds = holds,
  is_array = storage.is_array,
  length_of = places.length_of,
  likeness = lib.tnp_likeness,
  metatable_of = debug.getmetatable,
  next = next,
  rawequal = rawequal,
  rawget = rawget,
  same = same,
  type = type,
  writes_of = storage.writes,
}

return checks
