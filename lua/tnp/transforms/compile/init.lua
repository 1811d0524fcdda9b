-- tnp.compile: traces a function once for each signature, and keeps the programs.
local api = require "tnp.base.api"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local forwarding = require "tnp.transforms.forwarding"
local guard = require "tnp.transforms.compile.guard"
local memory = require "tnp.runtime.memory"
local onlookers = require "tnp.runtime.onlookers"
local reads = require "tnp.transforms.reads"
local results = require "tnp.transforms.results"
local scopes = require "tnp.runtime.scopes"
local storage = require "tnp.runtime.storage"
local streams = require "tnp.primitives.streams"
local trace_variant = require "tnp.transforms.compile.variant"
local tree = require "tnp.runtime.tree"

local pass = errors.pass

local MOST_PROGRAMS = 64

-- Retracing is frequent when this many traces fall within twice as many calls.
local FREQUENT_TRACES = 8

---@class tnp.Compiled
---@field package fn function
---@field package forwarding tnp.Forwarding
---@field package variants tnp.Variant[] the most recently used first
---@field package calls integer
---@field package traces integer
---@field package traced_at integer[] the number of the call, for recent traces
---@field package has_warned boolean
---@overload fun(...: any): ...
local Compiled, compiled_takes = api.module()

---@param variant tnp.Variant
---@param device integer?
---@return boolean
local function suits(variant, device, ...)
  return variant.count == select("#", ...)
    and variant.device == device
    and variant.default_float == dtypes.default_float
    and not variant.check(variant.constants, ...)
end

---@param variant tnp.Variant
---@param device integer?
---@return string
local function why_unsuitable(variant, device, ...)
  if variant.count ~= select("#", ...) then return "the number of arguments changed" end
  if variant.device ~= device then return "the device scope changed" end
  return guard.complaint(variant, ...) or "the default float changed"
end

---@param self tnp.Compiled
---@param reason string?
local function count_trace(self, reason)
  self.traces = self.traces + 1
  self.traced_at[self.traces % FREQUENT_TRACES] = self.calls
  local earliest = self.traced_at[(self.traces + 1) % FREQUENT_TRACES]
  local is_frequent = earliest and self.calls - earliest < 2 * FREQUENT_TRACES or self.traces > MOST_PROGRAMS
  if is_frequent and reason and not self.has_warned then
    self.has_warned = true
    errors.warn(
      "traced %d times in %d calls, most recently because %s. "
        .. "Keep shapes fixed, and pass a number that changes as an array, such as tnp.float32(dt)",
      self.traces,
      self.calls,
      reason
    )
  end
end

---A variant whose program has this call's inputs.
---@param self tnp.Compiled
---@param device integer?
---@return tnp.Variant variant, tnp.Traced? traced if it is new; hold this until the program has run
local function find_or_trace(self, device, ...)
  scopes.leave_fast_path()
  local variants = self.variants
  for i, variant in ipairs(variants) do
    if suits(variant, device, ...) then
      for j = i, 2, -1 do
        variants[j] = variants[j - 1]
      end
      variants[1] = variant
      return variant
    end
  end
  local reason = variants[1] and why_unsuitable(variants[1], device, ...)
  local traced, lasting = trace_variant(self.fn, device, ...)
  count_trace(self, reason)
  table.insert(variants, 1, lasting)
  variants[MOST_PROGRAMS + 1] = nil
  return traced.variant, traced
end

---@param variant tnp.Variant
local function keep_closed_over(variant)
  for _, slot in ipairs(variant.closed_over) do
    memory.keep(variant.constants.slots[slot])
  end
end

---Runs a variant, and reports its results and writes to the tapes that are watching but not recording.
---@param variant tnp.Variant
local function run_in_sight(variant)
  local found, written = variant.constants.slots, {}
  for i, slot in ipairs(variant.written) do
    written[i] = found[slot]
  end
  local returned = tree.pack(streams.lend(variant.ticks, variant.run, variant.constants))
  onlookers.show(found, written, "note_write")
  onlookers.show(found, tree.arrays_within(returned), "note_result")
  return tree.unpack(returned)
end

local metatable = { __index = {}, __tnp_leaf = true }
function metatable.__tostring(self) return ("compiled %s"):format(tostring(self.fn)) end

-- No call here is a tail call: this frame holds the arguments while the core has their addresses.
metatable.__call = errors.named("tnp.compile", function(self, ...)
  local device, scope
  if scopes.open > 0 then
    local context = scopes.current()
    if context.stack then return pass(results.of_call(self.fn, ...)) end -- for the outer transform to see
    device, scope = context.device, context.memory
  end
  self.calls = self.calls + 1
  local variant, _traced = self.variants[1], nil -- luacheck: ignore 231
  if not (variant and suits(variant, device, ...)) then
    variant, _traced = find_or_trace(self, device, ...)
  end
  if scope then keep_closed_over(variant) end
  if scopes.onlookers > 0 then return pass(run_in_sight(variant)) end
  if variant.ticks > 0 then return pass(streams.lend(variant.ticks, variant.run, variant.constants)) end
  return pass(variant.run(variant.constants))
end)

---@param self any
local function check_self(self)
  if getmetatable(self) ~= metatable then errors.raise "call it with a colon, as in f:trace_count()" end
end

compiled_takes.trace_count = "f"
---How many times the function has been traced.
---
---    local f = tnp.compile(tnp.sin)
---    f(tnp.zeros(2))
---    f(tnp.ones(2)) -- the same shape and type, so the same program
---    f(tnp.ones(3))
---    print(f:trace_count()) --> 2
---@return integer
function Compiled:trace_count()
  check_self(self)
  return self.traces
end

compiled_takes.explain = "f, ..."
---The optimized program for these arguments, as text. The program is not run.
---
---    local f = tnp.compile(function(x) return 2 * x + 1 end)
---    print(f:explain(tnp.zeros(100)))
---    --> 1 kernel, 0 bytes of temporaries, 0 of constants
---    --> input1: float64 (100) on CPU:0
---    --> output1: float64 (100) on CPU:0
---    -->
---    --> kernel 1: map over (100) on CPU:0
---    -->   v1: float64 = 2
---    -->   v2: float64 = load input1 [1]
---    -->   v3: float64 = multiply v1, v2
---    -->   v4: float64 = 1
---    -->   v5: float64 = add v3, v4
---    -->   output1 [1] = store v5
---@param ... any the arguments of the function
---@return string
function Compiled:explain(...)
  check_self(self)
  local variant, traced = scopes.untransformed(find_or_trace, self, scopes.current().device, ...)
  if traced then traced.snapshot:undo() end
  return variant.program:explain()
end

compiled_takes.profile = "f, ..."
---Calls the function, and gives a report of each kernel's time and speed in place of its results.
---
---    local report = tnp.compile(tnp.exp):profile(tnp.zeros(100))
---    print(report:match "[^\n]*")
---    --> kernel  kind         shape                    device     runs microseconds  share      rate
---@param ... any the arguments of the function
---@return string
function Compiled:profile(...)
  check_self(self)
  local context = scopes.current()
  if context.stack then
    errors.raise "a program cannot be profiled inside a transform; call this outside it"
  end
  local variant, _traced = find_or_trace(self, context.device, ...) -- luacheck: ignore 211
  if context.memory then keep_closed_over(variant) end
  return (variant.program:profile(streams.lend, variant.ticks, variant.run, variant.constants))
end

compiled_takes.free = "f"
---Frees the function's programs now, with the memory that they hold. A later call traces again.
---
---    local f = tnp.compile(tnp.negative)
---    f(tnp.ones(2))
---    f:free()
---    print(f(tnp.ones(2)), f:trace_count()) --> [-1. -1.]  2
function Compiled:free()
  check_self(self)
  for _, variant in ipairs(self.variants) do
    variant.program:free()
  end
  self.variants = {}
end

api.export(metatable.__index, "compiled:", Compiled --[[@as table]])

---@class tnp
local M, takes = api.module()

takes.compile = "fn"
---Makes a faster function that does what `fn` does. The first call with each set of shapes and types traces
---`fn` into an optimized program. Later calls run that program, and not the Lua code.
---
---    local step = tnp.compile(function(x, v) x:assign_add(0.5 * v) end)
---    local x, v = tnp.zeros(2), tnp.array { 1, -2 }
---    for _ = 1, 10 do step(x, v) end
---    print(x) --> [  5. -10.]
---@param fn function
---@return tnp.Compiled
function M.compile(fn)
  errors.check_callable(fn, "the argument")
  for _, place in ipairs(scopes.current().memory and reads.of_function(fn).places or {}) do
    if storage.is_array(place.value) then memory.keep(place.value) end -- The first call may come later.
  end
  local compiled = { fn = fn, variants = {}, calls = 0, traces = 0, traced_at = {}, has_warned = false }
  compiled.forwarding = { callees = { fn }, walked = {} }
  forwarding.describe(compiled, compiled.forwarding)
  return setmetatable(compiled, metatable)
end

return M
