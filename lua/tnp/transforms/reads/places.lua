-- The places outside a function that it may read or set, each with the value that it held before the call.
local constants = require "tnp.runtime.constants"
local ffi = require "ffi"
local flow = require "tnp.transforms.reads.flow"
local raw_pairs = require "tnp.base.raw_pairs"
local tree = require "tnp.runtime.tree"

local places = {}

---@alias tnp.PlaceKind "argument"|"upvalue"|"environment"|"field"|"entries"|"length"|"metatable"|"bytes"

---@class tnp.Place
---@field kind tnp.PlaceKind
---@field owner any a function, a table or a cdata
---@field key any a field's key, the number of an argument or an upvalue, or a tnp.Member
---@field value any for "entries", a copy of the table
---@field name string for messages
---@field is_used boolean? what it holds may affect more than its own next value
---@field is_set boolean? the function may set it

---@class tnp.Snapshot
---@field places tnp.Place[] each after one that holds its owner, if any does
---@field pinned table<any, true> tables and arrays whose identity matters, and not only what is read from them
---@field forbidden table<function|thread, string> what it may call or resume but must not, and why
---@field compares_arrays boolean? it may ask whether two arrays are one
---@field private names table<any, string>
local Snapshot = {}
Snapshot.__index = Snapshot

---@return tnp.Snapshot
function places.snapshot()
  return setmetatable({ places = {}, pinned = {}, forbidden = {}, names = {} }, Snapshot)
end

---Whether a function would find no difference between two values.
---@return boolean
function places.same_value(a, b)
  if type(a) == "number" and type(b) == "number" then
    return a == b and (a ~= 0 or 1 / a == 1 / b) or a ~= a and b ~= b
  end
  if rawequal(a, b) then return true end
  local kind = type(a) == "cdata" and type(b) == "cdata" and constants.kind_of(a)
  if not kind or constants.kind_of(b) ~= kind then return false end
  if kind == "c" then return places.same_value(a.re, b.re) and places.same_value(a.im, b.im) end
  return a == b and (a < 0) == (b < 0)
end

-- Where there is no rawlen, `#` ignores a table's metatable.
places.length_of = rawget(_G, "rawlen") or function(list) return #list end

local function copy_into(target, source)
  for key, value in raw_pairs(source) do
    rawset(target, key, value)
  end
  return target
end

local function restore_entries(owner, _, entries)
  for key in raw_pairs(owner) do
    rawset(owner, key, nil)
  end
  copy_into(owner, entries)
end

local READERS = {
  upvalue = function(fn, index) return (select(2, debug.getupvalue(fn, index))) end,
  environment = function(fn) return debug.getfenv(fn) end,
  field = rawget,
  entries = function(owner) return copy_into({}, owner) end,
  length = places.length_of,
  metatable = debug.getmetatable,
  bytes = function(_, member) return ffi.string(member.pointer, member.size) end,
}

local WRITERS = {
  upvalue = debug.setupvalue,
  field = rawset,
  entries = restore_entries,
  metatable = function(owner, _, metatable) debug.setmetatable(owner, metatable) end,
  bytes = function(_, member, bytes) ffi.copy(member.pointer, bytes, member.size) end,
}

local LONGEST_NAME = 80
local GLOBALS = "the globals"

---@param owner string
---@param key any
---@return string
local function field_name(owner, key)
  if owner == GLOBALS and type(key) == "string" then return "the global " .. key end
  if #owner > LONGEST_NAME then owner = "..." .. owner:sub(-LONGEST_NAME / 2) end
  return tree.path_to(owner, flow.is_scalar(key) and key or "...")
end

---@private
---@param place tnp.Place
---@return string
function Snapshot:name_of(place)
  local kind, owner = place.kind, self.names[place.owner or false] or "a table"
  if kind == "argument" then return "argument " .. place.key end
  if kind == "environment" then return GLOBALS end
  if kind == "field" then return field_name(owner, place.key) end
  if kind ~= "upvalue" then return ("the %s of %s"):format(kind, owner) end
  local name = debug.getupvalue(place.owner, place.key)
  return name ~= "" and name or "an upvalue"
end

---@param kind tnp.PlaceKind
---@param owner any
---@param key any
---@param value any of an argument; other places are read
---@return tnp.Place
function Snapshot:add(kind, owner, key, value)
  if READERS[kind] then value = READERS[kind](owner, key) end
  local place = { kind = kind, owner = owner, key = key, value = value, name = "" }
  place.name = self:name_of(place)
  if type(value) ~= "nil" and not flow.is_scalar(value) then
    self.names[value] = self.names[value] or place.name
  end
  if
    type(value) == "table" and (kind == "metatable" or kind == "environment" or not tree.is_branch(value))
  then
    self.pinned[value] = true
  end
  if type(key) == "table" then self.pinned[key] = true end
  self.places[#self.places + 1] = place
  return place
end

---@class tnp.Change
---@field place tnp.Place
---@field name string
---@field value any the new one
---@field is_first boolean it held nil

---The places that the function has set to something else.
---@return tnp.Change[]
function Snapshot:changes()
  local changes = {}
  local function compare(place, key, before, after)
    if places.same_value(before, after) then return end
    local name = type(key) ~= "nil" and field_name(self.names[place.owner] or "a table", key) or place.name
    changes[#changes + 1] = { place = place, name = name, value = after, is_first = type(before) == "nil" }
  end
  for _, place in ipairs(self.places) do
    if place.is_set and place.kind == "entries" then
      for key in raw_pairs(copy_into(copy_into({}, place.value), place.owner)) do
        compare(place, key, place.value[key], rawget(place.owner, key))
      end
    elseif place.is_set or place.kind == "bytes" then -- A write to a nested C array is not traced to its owner.
      compare(place, nil, place.value, READERS[place.kind](place.owner, place.key))
    end
  end
  return changes
end

---Puts back what those places held.
function Snapshot:undo()
  local done = {}
  for _, change in ipairs(self:changes()) do
    local place = change.place
    if not done[place] then WRITERS[place.kind](place.owner, place.key, place.value) end
    done[place] = true
  end
end

return places
