-- Traces one call of a function into a variant: a program, and the guard that decides which calls may use it.
local Program = require "tnp.transforms.compile.program"
local Trace = require "tnp.transforms.compile.trace"
local dtypes = require "tnp.runtime.dtypes"
local guard = require "tnp.transforms.compile.guard"
local reads = require "tnp.transforms.reads"
local storage = require "tnp.runtime.storage"
local streams = require "tnp.primitives.streams"
local tree = require "tnp.runtime.tree"
local write_runner = require "tnp.transforms.compile.runner"

---@class tnp.Variant: tnp.Guard
---@field count integer of arguments
---@field device integer?
---@field default_float tnp.DType
---@field program tnp.Program
---@field ticks integer of the random stream that a call takes
---@field run fun(constants: table): ... once the guard has passed

---A variant that is ready to run for the call that it was traced from.
---@class tnp.Traced
---@field variant tnp.Variant
---@field inputs tnp.Array[] held here, since the program has only their addresses
---@field snapshot tnp.Snapshot
---@field changes tnp.Change[] what the function set

local CANNOT_SET = "the function changed %s, which a compiled one cannot do at each call; "
  .. "keep it in an array made beforehand and use x:assign(value), or return the new value"

---@param fn function
---@param device integer?
---@return tnp.Traced
local function trace_once(fn, device, ...)
  local snapshot, count, default_float = reads.of_call(fn, ...), select("#", ...), dtypes.default_float
  local trace, stream, arguments = Trace.new(Trace.new_captures(), {}, true), streams.traced(), { ... }
  for i = 1, count do
    if storage.is_array(arguments[i]) then trace:capture(arguments[i]) end -- so that the inputs are in order
  end

  local returned, program
  local changes = reads.observe(snapshot, function()
    returned = tree.pack(trace:run(stream, fn, unpack(arguments, 1, count)))
    local graph = trace:graph({}, trace:values_of(tree.leaves(returned)))
    program = Program.compile(graph, trace.captures.arrays)
  end)
  for _, change in ipairs(changes) do
    if reads.leaks(change) then reads.refuse(snapshot, change, CANNOT_SET) end
  end
  for i, x in ipairs(trace.captures.arrays) do
    program.inputs[i - 1] = x
  end

  local variant, known = guard.new(snapshot, count, trace, program)
  ---@cast variant tnp.Variant
  variant.count, variant.device, variant.default_float = count, device, default_float
  variant.program, variant.ticks = program, stream.ticks
  variant.run = write_runner(variant.constants, known, snapshot, returned)
  return { variant = variant, inputs = trace.captures.arrays, snapshot = snapshot, changes = changes }
end

---A function may change something once, as when it fills a cache. Its first trace then serves only this call.
---It is traced again for later calls, and must change nothing that second time.
---@param fn function
---@param device integer?
---@return tnp.Traced now, tnp.Variant later
local function trace_variant(fn, device, ...)
  local first = trace_once(fn, device, ...)
  if #first.changes == 0 then return first, first.variant end
  local ok, second = pcall(trace_once, fn, device, ...)
  if not ok then reads.refuse(first.snapshot, first.changes[1], CANNOT_SET) end
  if #second.changes > 0 then
    second.snapshot:undo()
    reads.refuse(first.snapshot, second.changes[1], CANNOT_SET)
  end
  return first, second.variant
end

return trace_variant
