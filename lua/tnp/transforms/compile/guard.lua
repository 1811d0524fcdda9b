-- A guard is generated Lua that checks whether a program is still valid for a call. It tests each place that
-- the function may read, and sets the program's inputs to the arrays that it finds there:
--
--   x = K[1]()                 if type(x) ~= "table" then return 1, x end S[1] = x
--   x = rawget(S[1], "rate")   if not rawequal(x, K[2]) then return 2, x end
--   x = rawget(S[1], "w")      if not is_array(x) or likeness(x, K[3]) < 1 then return 3, x end inputs[0] = x
--
-- Tables and arrays are identified by where they are found, so others of the same form pass too. `K` holds the
-- constants, and `S` weakly holds the tables and arrays found during the call.
local Heap = require "tnp.transforms.reads.heap"
local Source = require "tnp.transforms.compile.source"
local checks = require "tnp.transforms.compile.checks"
local constants = require "tnp.runtime.constants"
local devices = require "tnp.runtime.devices"
local errors = require "tnp.base.errors"
local flow = require "tnp.transforms.reads.flow"
local lib = require "tnp.base.ffi"
local luajit = require "tnp.base.luajit"
local raw_pairs = require "tnp.base.raw_pairs"
local storage = require "tnp.runtime.storage"

luajit.interpret()

---@class tnp.Guard
---@field check fun(constants: table, ...): integer?, any the number of the first test that fails, and what it found
---@field constants table its `K`
---@field tests { name: string, expected: any }[] by number
---@field written integer[] the slots of the inputs that the program writes
---@field closed_over integer[] the slots of the inputs that are not reached through an argument

---@class tnp.GuardWriter
---@field source tnp.Source
---@field guard tnp.Guard
---@field snapshot tnp.Snapshot
---@field trace tnp.Trace
---@field known table<any, string> an expression for each table and array that has been found
---@field from_arguments table<any, true>
---@field input_numbers table<tnp.Array, integer>
---@field tables string[] expressions for what must stay distinct
---@field arrays string[]
---@field slot_count integer
local Writer = {}
Writer.__index = Writer

local guard = {}

-- LuaJIT limits the constants in one function, so a long guard is split into several.
local LINES_PER_FUNCTION = 2000

-- Up to this many objects are compared in pairs, inline. That is cheaper than a loop, which would split the
-- caller's LuaJIT trace.
local FEW_OBJECTS = 6

---Adds a test that fails the guard if a condition holds.
---@param name string
---@param expected any
---@param condition string
function Writer:fail_if(name, expected, condition, ...)
  table.insert(self.guard.tests, { name = name, expected = expected })
  self.source:add("if %s then return %d, x end", condition:format(...), #self.guard.tests)
end

---An expression for a table. One that was not found in any place is referred to directly, as a constant.
---@param owner table
---@return string
function Writer:table(owner)
  if not self.known[owner] then
    self.known[owner] = self.source:refer(owner)
    table.insert(self.tables, self.known[owner])
  end
  return self.known[owner]
end

---@param value any what the generated variable `x` holds at this point
---@return integer slot
function Writer:remember(value)
  self.slot_count = self.slot_count + 1
  self.guard.constants.slots[self.slot_count], self.known[value] = value, ("S[%d]"):format(self.slot_count)
  self.source:add("%s = x", self.known[value])
  return self.slot_count
end

---@param place tnp.Place
---@param x tnp.Array
function Writer:expect_array(place, x)
  local like, number = storage.placeholder_like(x), self.input_numbers[x]
  like._strides, like._contiguous = x._strides, x._contiguous
  -- Strides decide which reshapes are views, and so where a write ends up.
  local least = (self.trace.has_writes or self.trace.needs_layout) and lib.TNP_SAME_LAYOUT
    or lib.TNP_SAME_SHAPE
  self:fail_if(place.name, like, "not is_array(x) or likeness(x, %s) < %d", self.source:refer(like), least)
  local slot = self:remember(x)
  if number or self.snapshot.compares_arrays then table.insert(self.arrays, self.known[x]) end
  if not number then return end
  self.source:add("K.inputs[%d] = x", number - 1)
  if self.trace.is_written[x] then table.insert(self.guard.written, slot) end
  if not self.from_arguments[x] then table.insert(self.guard.closed_over, slot) end
end

---Adds the test that the generated variable `x` matches what a place held.
---@param place tnp.Place
function Writer:expect(place)
  local value, kind = place.value, type(place.value)
  if
    kind ~= "nil"
    and not flow.is_scalar(value)
    and (place.kind == "argument" or self.from_arguments[place.owner])
  then
    self.from_arguments[value] = true
  end
  if kind == "table" and self.snapshot.pinned[value] then self:table(value) end
  if (kind == "table" or kind == "cdata") and self.known[value] then
    self:fail_if(place.name, checks.SOME_OBJECT, "not rawequal(x, %s)", self.known[value])
  elseif kind == "table" then
    self:fail_if(place.name, checks.SOME_OBJECT, 'type(x) ~= "table"')
    self:remember(value)
    table.insert(self.tables, self.known[value])
  elseif storage.is_array(value) and not (self.trace.pinned[value] or self.snapshot.pinned[value]) then
    self:expect_array(place, value)
  else
    local by_value = kind == "cdata" or kind == "number" and (value == 0 or value ~= value)
    self:fail_if(
      place.name,
      value,
      "not %s(x, %s)",
      by_value and "same" or "rawequal",
      self.source:refer(value)
    )
  end
end

---Tests that a table that is read whole has no new keys. A small table's values are places with their own
---tests; a large one's scalars are compared here, in one loop.
---@param place tnp.Place
function Writer:expect_entries(place)
  local scalars, count = {}, 0
  for key, value in raw_pairs(place.value) do
    scalars[key], count = checks.SOME_OBJECT, count + 1
    if flow.is_scalar(value) then scalars[key] = value end
  end
  self.source:add("x = %s", self:table(place.owner))
  if count > Heap.FEW_ENTRIES then
    return self:fail_if(
      place.name,
      checks.SOME_OBJECT,
      "not has_entries(x, %s, %d)",
      self.source:refer(scalars),
      count
    )
  end
  self.source:add("do local key = next(x); %s", ("key = next(x, key); "):rep(count))
  self:fail_if(place.name, checks.SOME_OBJECT, 'type(key) ~= "nil"')
  self.source:add "end"
end

---@param place tnp.Place
function Writer:add(place)
  local source, kind, owner = self.source, place.kind, place.owner
  if kind == "entries" then return self:expect_entries(place) end
  if kind == "bytes" or kind == "environment" then
    local memory = kind == "bytes" and { owner, pointer = place.key.pointer, bytes = place.value }
      or checks.environment_of(owner)
    return self:fail_if(place.name, checks.SOME_OBJECT, "not holds(%s)", source:refer(memory))
  end
  if kind == "argument" then source:add("x = a%d", place.key) end
  if kind == "upvalue" then source:add("x = %s()", source:refer(checks.upvalue_reader(owner, place.key))) end
  if kind == "field" then source:add("x = rawget(%s, %s)", self:table(owner), source:refer(place.key)) end
  if kind == "length" then source:add("x = length_of(%s)", self:table(owner)) end
  if kind == "metatable" then
    source:add("x = metatable_of(%s)", type(owner) == "table" and self:table(owner) or source:refer(owner))
  end
  self:expect(place)
end

---Tests that objects that were distinct still are. Otherwise a comparison of them would differ, and a write to
---one would change the other.
---@param objects string[]
---@param name string
function Writer:expect_distinct(objects, name)
  local slots, fixed = {}, {}
  for _, object in ipairs(objects) do
    local number = tonumber(object:match "%d+")
    if object:find "^S" then
      table.insert(slots, number)
    else
      table.insert(fixed, self.guard.constants[number])
    end
  end
  if #slots > FEW_OBJECTS or #slots * #fixed > FEW_OBJECTS ^ 2 then
    local refer = self.source.refer
    return self:fail_if(
      name,
      checks.SOME_OBJECT,
      "not are_distinct(S, %s, %s)",
      refer(self.source, slots),
      refer(self.source, fixed)
    )
  end
  for i, first in ipairs(objects) do
    for j = 1, i - 1 do
      if first:find "^S" or objects[j]:find "^S" then
        self:fail_if(name, checks.SOME_OBJECT, "rawequal(%s, %s)", first, objects[j])
      end
    end
  end
end

---@param count integer of arguments
---@return function
function Writer:write(count)
  local source, parts, first = self.source, {}, nil
  local function finish_part()
    if first then return table.insert(parts, source:load "") end
    first, source.lines = source.lines, {}
  end
  for i, place in ipairs(self.snapshot.places) do
    if #source.lines > LINES_PER_FUNCTION and i > count then finish_part() end
    self:add(place)
  end
  for x, writes in raw_pairs(self.trace.pinned) do
    if writes ~= true then
      self:fail_if(
        "a recorded array",
        checks.SOME_OBJECT,
        "writes_of(%s) ~= %s",
        source:refer(x),
        source:refer(writes)
      )
    end
  end
  self:expect_distinct(self.tables, "which tables are the same one")
  if self.trace.has_writes or self.trace.has_tapes or self.snapshot.compares_arrays then
    self:expect_distinct(self.arrays, "which arrays are the same one")
  end
  finish_part()

  source.lines = assert(first)
  if #parts > 0 then source:add("return check_parts(K, %s)", source:refer(parts)) end
  return source:load(Source.names("a", count, ", "))
end

---@param snapshot tnp.Snapshot from before the trace
---@param count integer of arguments
---@param trace tnp.Trace
---@param program tnp.Program whose inputs are the trace's captures
---@return tnp.Guard guard, table<any, string> known an expression for each table and array that it finds
function guard.new(snapshot, count, trace, program)
  local K = { slots = setmetatable({}, { __mode = "v" }), inputs = program.inputs, program = program }
  local made = { constants = K, tests = {}, written = {}, closed_over = {} }
  local writer = { source = Source.new(checks.helpers, K), guard = made, snapshot = snapshot, trace = trace }
  writer.known, writer.from_arguments, writer.input_numbers = {}, {}, {}
  writer.tables, writer.arrays, writer.slot_count = {}, {}, 0
  for i, x in ipairs(trace.captures.arrays) do
    writer.input_numbers[x] = i
  end
  made.check = setmetatable(writer, Writer):write(count)
  for _, x in ipairs(trace.captures.arrays) do
    if not writer.known[x] then table.insert(K, x) end -- The program has only its address.
  end
  return made, writer.known
end

---@param value any
---@return string?
local function show(value)
  if storage.is_array(value) then
    return ("%s on %s"):format(errors.show(value), devices.at(value._device))
  end
  if type(value) == "nil" or flow.is_scalar(value) or constants.kind_of(value) then
    return errors.show(value)
  end
end

---Why a guard refuses a call, in words.
---@param self tnp.Guard
---@return string?
function guard.complaint(self, ...)
  local number, found = self.check(self.constants, ...)
  local test = self.tests[number or 0]
  if not test then return nil end
  local before, after = show(test.expected), show(found)
  if before and after and before ~= after then
    return ("%s went from %s to %s"):format(test.name, before, after)
  end
  return test.name .. " changed"
end

return guard
