-- What the tables of an analysis may hold. For a table from outside the function, looking at a field
-- also puts that field in the snapshot, which is how the analysis finds what is read.
local flow = require "tnp.transforms.reads.flow"
local luajit = require "tnp.base.luajit"
local raw_pairs = require "tnp.base.raw_pairs"
local structs = require "tnp.transforms.reads.structs"
local tree = require "tnp.runtime.tree"

luajit.interpret()

local UNKNOWN = flow.UNKNOWN

---A table, a userdata or a cdata.
---@class tnp.Object
---@field source any the real one; nil if this stands for all the tables that one constructor makes
---@field fields table<any, tnp.Set>
---@field places table<any, tnp.Place> of those fields
---@field computed tnp.Set what is stored under keys that are not known
---@field keys tnp.Set
---@field contents tnp.Set? all that it holds
---@field whole tnp.Place?
---@field metatables tnp.Set?
---@field metatable_place tnp.Place?
---@field has_length boolean?
local Object = {}

---Stands for a function that the traced code makes.
---@class tnp.Closure
---@field model tnp.Model
local Closure = {}

---@class tnp.Heap
---@field flow tnp.Flow
---@field snapshot tnp.Snapshot
---@field private objects table<any, tnp.Object> by source
local Heap = {}
Heap.__index = Heap

---Up to this many, each entry of a table that is read whole is a place of its own.
Heap.FEW_ENTRIES = 16

---@param solver tnp.Flow
---@param snapshot tnp.Snapshot
---@return tnp.Heap
function Heap.new(solver, snapshot)
  return setmetatable({ flow = solver, snapshot = snapshot, objects = {} }, Heap)
end

---@param source any
---@return tnp.Object
function Heap.new_object(source)
  return setmetatable({ source = source, fields = {}, places = {}, computed = {}, keys = {} }, Object)
end

---@param model tnp.Model
---@return tnp.Closure
function Heap.new_closure(model) return setmetatable({ model = model }, Closure) end

---@param value any
---@return boolean
function Heap.is_function(value)
  return type(value) == "function" or rawequal(debug.getmetatable(value), Closure)
end

---An abstract object for any cdata that is derived from this one, or made from this ctype.
---@param cdata ffi.cdata*
---@return tnp.Object
function Heap:instance_of(cdata)
  local instance = Heap.new_object()
  for _, metatable in ipairs(structs.metatables(cdata)) do
    self.flow:add(self:metatables(instance), metatable)
  end
  self.flow:add(instance.computed, UNKNOWN)
  self.flow:add(instance.computed, instance)
  return instance
end

---@param value any
---@return tnp.Object? object nil for a value that has no fields
function Heap:object_of(value)
  local kind = type(value)
  if kind ~= "table" and kind ~= "userdata" and kind ~= "cdata" then return nil end
  if rawequal(debug.getmetatable(value), Object) then return value end
  if Heap.is_function(value) then return nil end
  if not self.objects[value] then
    local object = Heap.new_object(value)
    self.objects[value] = object
    if kind == "cdata" then
      local instance = self:instance_of(value)
      object.metatables, object.computed = self:metatables(instance), instance.computed
    end
  end
  return self.objects[value]
end

---@private
---@param source ffi.cdata*
---@param member tnp.Member?
---@return tnp.Place?
function Heap:note_bytes(source, member)
  return member and member.size and self.snapshot:add("bytes", source, member) or nil
end

---@param object tnp.Object
---@param key any
---@return tnp.Set
function Heap:field(object, key)
  if object.fields[key] then return object.fields[key] end
  local set, source = {}, object.source
  object.fields[key] = set
  if type(source) == "table" then
    object.places[key] = self.snapshot:add("field", source, key)
    self.flow:add(set, object.places[key].value)
  elseif type(source) == "cdata" then
    local member = structs.member(source, key)
    object.places[key] = self:note_bytes(source, member)
    self.flow:add(set, member and member.struct)
  end
  if object.contents then self.flow:follow(set, object.contents) end
  return set
end

---Whether looking up a key may go on to the object's metatable.
---@param object tnp.Object
---@param key any
---@return boolean
function Heap.may_lack(object, key)
  local place = object.places[key]
  return not place or type(place.value) == "nil"
end

---@private
---@param object tnp.Object
function Heap:note_entries(object)
  object.whole = self.snapshot:add("entries", object.source)
  local keys = tree.keys(object.whole.value)
  for _, key in ipairs(keys) do
    local value = object.whole.value[key]
    self.flow:add(object.keys, key)
    if not flow.is_scalar(key) then self.snapshot.pinned[key] = true end
    if #keys > Heap.FEW_ENTRIES and flow.is_scalar(value) then
      self.flow:add(object.contents, value)
    else
      self:field(object, key)
    end
  end
end

---@param object tnp.Object
---@return tnp.Set
function Heap:contents(object)
  if object.contents then return object.contents end
  local source = object.source
  object.contents = {}
  self.flow:follow(object.computed, object.contents)
  for _, set in raw_pairs(object.fields) do
    self.flow:follow(set, object.contents)
  end
  if type(source) == "table" then self:note_entries(object) end
  if type(source) == "cdata" then object.whole = self:note_bytes(source, structs.whole(source)) end
  for _, place in raw_pairs(object.places) do
    place.is_used = true
  end
  if object.whole then object.whole.is_used = true end
  return object.contents
end

---@param object tnp.Object
---@return tnp.Set
function Heap:metatables(object)
  if object.metatables then return object.metatables end
  object.metatables = {}
  if type(object.source) ~= "nil" then
    object.metatable_place = self.snapshot:add("metatable", object.source)
    self.flow:add(object.metatables, object.metatable_place.value)
  end
  return object.metatables
end

---@param object tnp.Object
function Heap:note_length(object)
  if type(object.source) == "table" and not object.has_length then
    self.snapshot:add("length", object.source)
  end
  object.has_length = true
end

---Whether an object can be asked for this key. One that the function makes could be any.
---@param key any
---@return boolean
local function is_known(key)
  local metatable = debug.getmetatable(key)
  return not (rawequal(key, UNKNOWN) or rawequal(metatable, Object) or rawequal(metatable, Closure))
end

---Has what `rawget(object, key)` may give flow into `to`.
---@param object tnp.Object
---@param key any
---@param to tnp.Set
---@param is_only_counted? boolean
function Heap:load(object, key, to, is_only_counted)
  if not is_known(key) then return self.flow:follow(self:contents(object), to) end
  self.flow:follow(self:field(object, key), to)
  if object.places[key] and not is_only_counted then object.places[key].is_used = true end
  self.flow:follow(object.computed, to)
end

---Notes `rawset(object, key, value)`, for each of these values.
---@param object tnp.Object
---@param key any
---@param values tnp.Set
function Heap:store(object, key, values)
  local source, place = object.source, nil
  self.flow:add(object.keys, key)
  if is_known(key) then
    self.flow:follow(values, self:field(object, key))
    place = object.places[key]
  else
    self.flow:follow(values, object.computed)
  end
  if not place and type(source) ~= "nil" then
    self:contents(object)
    place = object.whole
  end
  if place then place.is_set = true end
end

---Has an object's metamethods for an event flow into `to`.
---@param object tnp.Object
---@param event string
---@param to tnp.Set
function Heap:metamethods(object, event, to)
  self.flow:follow(self:metatables(object), function(metatable)
    metatable = self:object_of(metatable)
    if metatable then self:load(metatable, event, to) end
  end)
end

---Calls `visit(object)` for each value of a set that has fields.
---@param set tnp.Set
---@param visit fun(object: tnp.Object)
function Heap:each_object(set, visit)
  self.flow:follow(set, function(value)
    local object = self:object_of(value)
    if object then visit(object) end
  end)
end

---A set whose tables are read to any depth, as trees are. All that they hold joins it.
---@return tnp.Set
function Heap:walked_set()
  local set = {}
  self:each_object(set, function(object)
    self:metatables(object)
    local is_leaf = type(object.source) == "table" and not tree.is_branch(object.source)
    is_leaf = is_leaf or rawequal(object.source, package.loaded) -- It is no tree, and leads to tnp's own state.
    if not is_leaf then self.flow:follow(self:contents(object), set) end
  end)
  return set
end

return Heap
