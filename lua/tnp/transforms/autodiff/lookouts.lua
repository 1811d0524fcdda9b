-- Checks against silently lost gradients. A recording knows arrays by identity, so a differentiated value that
-- arrives as some other array would be taken for a constant. A lookout inspects each operand for that.
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local overlaps = require "tnp.transforms.autodiff.overlaps"
local raw_pairs = require "tnp.base.raw_pairs"
local reads = require "tnp.transforms.reads"
local scopes = require "tnp.runtime.scopes"
local storage = require "tnp.runtime.storage"
local tree = require "tnp.runtime.tree"

local raise = errors.raise

local lookouts = {}

---@class tnp.Lookout
---@field check fun(self, x: tnp.Array, node: tnp.TapeNode|false, view: tnp.Array|false) sees each operand

---A tape's lookout catches work done outside `record`, and views that were made before recording began.
---@class tnp.TapeLookout: tnp.Lookout, tnp.Onlooker
---@field recording tnp.Recording
---@field missed table<tnp.Array, true> computed from followed arrays, outside `record`
---@field missed_writes table<any, tnp.Array> arrays that such values were written to, by `memory_of`
---@field cleared table<tnp.Array, true> known to overlap no source but itself
---@field sources table<any, tnp.Array[]>? the watched arrays, by `memory_of`
local TapeLookout = {}
TapeLookout.__index = TapeLookout

local WEAK_KEYS = { __mode = "k" }

---@param recording tnp.Recording
---@return tnp.TapeLookout
function lookouts.for_tape(recording)
  local lookout = { recording = recording, missed = setmetatable({}, WEAK_KEYS), missed_writes = {} }
  return setmetatable(lookout, TapeLookout)
end

---A key that an array shares with all its views.
---@param x tnp.Array
---@return any
local function memory_of(x)
  local stack = scopes.current().stack
  local root = stack and stack.layer.aliases:root_of(x) or x
  return storage.is_stored(root) and storage.id(root) or root
end

---@param x tnp.Array
---@return boolean
function TapeLookout:has_missed(x)
  return self.missed[x] or next(self.missed_writes) ~= nil and self.missed_writes[memory_of(x)] ~= nil
end

function TapeLookout:cares_for(x)
  return self.recording.depth == 0 and (self.recording.nodes[x] ~= nil or self:has_missed(x))
end

function TapeLookout:note_result(x) self.missed[x] = dtypes.of(x).inexact or nil end

function TapeLookout:note_write(x)
  if dtypes.of(x).inexact and not self.recording.sources[x] then self.missed_writes[memory_of(x)] = x end
end

function TapeLookout:note_watched() self.sources = nil end

function TapeLookout:index_sources()
  self.sources, self.cleared = {}, setmetatable({}, WEAK_KEYS)
  for source, node in raw_pairs(self.recording.sources) do
    local memory = memory_of(source)
    self.sources[memory] = self.sources[memory] or {}
    if not node.primitive then table.insert(self.sources[memory], source) end
  end
end

---@param x tnp.Array
function TapeLookout:check_apart(x)
  if not self.sources then self:index_sources() end
  local neighbours = not self.cleared[x] and self.sources[memory_of(x)]
  if not neighbours then return end
  for _, source in ipairs(neighbours) do
    if not rawequal(source, x) and overlaps(self.recording.aliases, x, source) then
      raise(
        "%s shares memory with a watched array, by a view that the tape did not see made; "
          .. "make the view inside tape:record, or use tnp.stop_gradient if it is a constant",
        errors.show(x)
      )
    end
  end
  self.cleared[x] = true
end

function TapeLookout:check(x, node, view)
  if node then
    if not node.primitive and self.recording.sources[x] then self:check_apart(x) end
  elseif self:has_missed(x) then
    raise(
      "%s was computed from a watched array outside tape:record, so its part of the gradient would be lost; "
        .. "compute it inside, or use tnp.stop_gradient if it is a constant",
      errors.show(x)
    )
  elseif not view or view._ndim == 0 then -- Any other view is checked when it is used.
    self:check_apart(view or x)
  end
end

---A function that is differentiated by a table gets a copy of it. This lookout catches reads of the original.
---@class tnp.TableLookout: tnp.Lookout
---@field tables table<table, true>
---@field is_used table<tnp.Array, boolean> for each leaf
---@field functions function[] those that the tables hold
---@field has_numbers boolean?
---@field has_uses boolean?
local TableLookout = {}
TableLookout.__index = TableLookout

---@return tnp.TableLookout
function lookouts.for_tables()
  return setmetatable({ tables = {}, is_used = {}, functions = {} }, TableLookout)
end

---@param original table a tree
function TableLookout:add(original)
  self.tables[original] = true
  for _, value in raw_pairs(original) do
    if storage.is_array(value) then self.is_used[value] = false end
    if type(value) == "number" then self.has_numbers = true end
    if type(value) == "function" then table.insert(self.functions, value) end
    if tree.is_branch(value) and not self.tables[value] then self:add(value) end
  end
end

function TableLookout:check(x, node)
  if not node and self.is_used[x] == false then
    self.is_used[x], self.has_uses = true, true
  end
end

---@param value any
---@return boolean
function TableLookout:may_be_lost(value) return type(value) == "number" or self.is_used[value] == true end

---Whether one of the tables' own functions closes over this variable, as in an object made of closures.
---@param place tnp.Place an upvalue
---@return boolean
function TableLookout:is_enclosed(place)
  local id = debug.upvalueid(place.owner, place.key)
  for _, fn in ipairs(self.functions) do
    for i = 1, debug.getinfo(fn, "u").nups do
      if debug.upvalueid(fn, i) == id then return true end
    end
  end
  return false
end

---The name of a place in the snapshot that leads through an original table to a leaf that may have been used.
---@param snapshot tnp.Snapshot
---@return string?
function TableLookout:find_route(snapshot)
  for _, place in ipairs(snapshot.places) do
    if place.kind == "upvalue" and self.is_used[place.value] and self:is_enclosed(place) then
      return place.name
    end
    if self.tables[place.owner] and place.kind == "field" and self:may_be_lost(place.value) then
      return place.name
    end
    for _, value in raw_pairs(self.tables[place.owner] and place.kind == "entries" and place.value or {}) do
      if self:may_be_lost(value) then return place.name end
    end
  end
end

---Call this after `fn(...)`. Using a leaf through a variable of its own is allowed, and makes it a constant.
---Only reaching it through the original table is an error, and telling which takes an analysis of the code.
---@param fn function
function TableLookout:check_routes(fn, ...)
  if not (self.has_uses or self.has_numbers) then return end
  local snapshot = reads.of_call(fn, ...)
  local route = self:find_route(snapshot) or self.has_uses and next(snapshot.forbidden) and "an array"
  if route then
    raise(
      "the function reads %s from the table that is differentiated, and not from its own argument, so that "
        .. "part of the gradient would be lost; use the argument, or a copy made beforehand for a constant",
      route
    )
  end
end

return lookouts
