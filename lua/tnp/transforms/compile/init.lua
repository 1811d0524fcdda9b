-- tnp.compile: traces a function once for each signature, and keeps the programs.
local Program = require "tnp.transforms.compile.program"
local Signature = require "tnp.transforms.compile.signature"
local Trace = require "tnp.transforms.compile.trace"
local api = require "tnp.base.api"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local memory = require "tnp.runtime.memory"
local predicates = require "tnp.array.predicates"
local raw_pairs = require "tnp.base.raw_pairs"
local rebinding = require "tnp.transforms.compile.rebinding"
local results = require "tnp.transforms.results"
local scopes = require "tnp.runtime.scopes"
local storage = require "tnp.runtime.storage"
local streams = require "tnp.primitives.streams"
local stubs = require "tnp.transforms.compile.stubs"
local tree = require "tnp.runtime.tree"

local pass = errors.pass

local MOST_PROGRAMS = 64

-- Retracing is frequent when this many traces fall within twice as many calls.
local FREQUENT_TRACES = 8

---A program, and how to call it.
---@class tnp.Variant
---@field signature tnp.CallSignature
---@field program tnp.Program
---@field captured tnp.Array[] held here, since the program has only their addresses
---@field ticks integer of the random stream that a call takes
---@field matches fun(...): boolean
---@field upvalues_match fun(): boolean
---@field run function

---@class tnp.Compiled
---@field package fn function
---@field package variants tnp.Variant[] the most recently used first
---@field package calls integer
---@field package traces integer
---@field package traced_at integer[] the number of the call, for recent traces
---@field package has_warned boolean
---@overload fun(...: any): ...
local Compiled, compiled_takes = api.module()

---Arrays that are both passed and closed over, and written under either name. The two names must then
---be traced as one.
---@param signature tnp.CallSignature
---@param trace tnp.Trace
---@return table<tnp.Array, true>
local function written_under_two_names(signature, trace)
  local found = {}
  for input, x in raw_pairs(signature.array_of) do
    if trace.is_written[x] or trace.is_written[input] and trace.captures.input_of[x] then found[x] = true end
  end
  return found
end

local function never() return false end

---@param fn function
---@param device integer?
---@param pinned table<tnp.Array, true>
---@return tnp.Variant
local function trace_variant(fn, device, pinned, ...)
  local signature, arguments = Signature.of_call(fn, device, pinned, ...)
  local trace, stream = Trace.new(Trace.new_captures(), signature.inputs, true), streams.traced()
  local bindings = rebinding.snapshot(fn)
  local returned = tree.pack(trace:run(stream, fn, unpack(arguments, 1, signature.count)))
  rebinding.check(bindings, trace)
  signature:check_unchanged()
  local graph = trace:graph(signature.inputs, trace:values_of(tree.leaves(returned)))

  local doubled = written_under_two_names(signature, trace)
  if next(doubled) and not next(pinned) then return trace_variant(fn, device, doubled, ...) end
  signature.array_of = {}

  local program = Program.compile(graph)
  for i, x in ipairs(trace.captures.arrays) do
    program.inputs[#signature.inputs + i - 1] = x
  end
  local upvalues_match = stubs.upvalues_match(signature, fn)
  return {
    signature = signature,
    program = program,
    captured = memory.keep(trace.captures.arrays),
    ticks = stream.ticks,
    matches = stubs.matches(signature, trace.has_writes or false),
    upvalues_match = upvalues_match() and upvalues_match or never, -- A replay would not set them again.
    run = predicates.returned_by(stubs.run(signature, program, returned), returned),
  }
end

---@param self tnp.Compiled
---@param signature tnp.CallSignature
local function count_trace(self, signature)
  self.traces = self.traces + 1
  self.traced_at[self.traces % FREQUENT_TRACES] = self.calls
  local earliest = self.traced_at[(self.traces + 1) % FREQUENT_TRACES]
  local is_frequent = earliest and self.calls - earliest < 2 * FREQUENT_TRACES or self.traces > MOST_PROGRAMS
  if is_frequent and not self.has_warned then
    self.has_warned = true
    errors.warn(
      "traced %d times in %d calls, most recently because %s. "
        .. "Keep shapes fixed, and pass a number that changes as an array, such as tnp.float32(dt)",
      self.traces,
      self.calls,
      signature:change_from(self.variants[1].signature)
    )
  end
end

---@param variant tnp.Variant
---@param device integer?
---@return boolean
local function suits(variant, device, ...)
  local signature = variant.signature
  return signature.count == select("#", ...)
    and signature.device == device
    and signature.default_float == dtypes.default_float
    and variant.matches(...)
    and variant.upvalues_match()
end

---@param self tnp.Compiled
---@param device integer?
---@return tnp.Variant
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
  local variant = trace_variant(self.fn, device, {}, ...)
  count_trace(self, variant.signature)
  table.insert(variants, 1, variant)
  variants[MOST_PROGRAMS + 1] = nil
  return variant
end

local metatable = { __index = {}, __tnp_leaf = true }
function metatable.__tostring(self) return ("compiled %s"):format(tostring(self.fn)) end

-- No call here is a tail call: this frame holds the arguments while the core has their addresses.
metatable.__call = errors.named("tnp.compile", function(self, ...)
  local device
  if scopes.open > 0 then
    local context = scopes.current()
    if context.stack then return pass(results.of_call(self.fn, ...)) end -- for the outer transform to see
    device = context.device
  end
  self.calls = self.calls + 1
  local variant = self.variants[1]
  if not (variant and suits(variant, device, ...)) then variant = find_or_trace(self, device, ...) end
  if variant.ticks > 0 then return pass(streams.lend(variant.ticks, variant.run, ...)) end
  return pass(variant.run(...))
end)

---@param self any
local function check_self(self)
  if getmetatable(self) ~= metatable then errors.raise "call it with a colon, as in f:trace_count()" end
end

compiled_takes.trace_count = "f"
---How many signatures the function has been traced for.
---@return integer
function Compiled:trace_count()
  check_self(self)
  return self.traces
end

compiled_takes.explain = "f, ..."
---The optimised program for these arguments, as text. It is not run.
---@return string
function Compiled:explain(...)
  check_self(self)
  return scopes.untransformed(find_or_trace, self, scopes.current().device, ...).program:explain()
end

api.export(metatable.__index, "compiled:", Compiled --[[@as table]])

---@class tnp
local M, takes = api.module()

takes.compile = "fn"
---A function like `fn` that traces it once for each signature, and then runs as one call into the core.
---@param fn function
---@return tnp.Compiled
function M.compile(fn)
  errors.check_callable(fn, "the argument")
  for _, binding in ipairs(scopes.current().memory and rebinding.snapshot(fn) or {}) do
    if storage.is_array(binding.value) then memory.keep(binding.value) end -- The first call may come later.
  end
  return setmetatable(
    { fn = fn, variants = {}, calls = 0, traces = 0, traced_at = {}, has_warned = false },
    metatable
  )
end

return M
