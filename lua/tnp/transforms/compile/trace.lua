-- The transform layer behind compile and traced control flow. It runs nothing: it adds each primitive to a
-- graph, and returns placeholders for the results.
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local eager = require "tnp.runtime.eager"
local errors = require "tnp.base.errors"
local memory = require "tnp.runtime.memory"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

---A graph's values are its constants, and the placeholders that were made for its inputs and its nodes' results.
---@class tnp.Graph
---@field inputs tnp.Array[]
---@field constants tnp.Array[]
---@field nodes tnp.Node[]
---@field outputs tnp.Array[]
---@field write_backs? { input: tnp.Array, value: tnp.Array }[]
---@field lowered? ffi.cdata* the core's copy

---@class tnp.Node
---@field primitive tnp.Primitive
---@field params table?
---@field operands tnp.Array[]
---@field results tnp.Array[]
---@field device integer? of the scope that it was in
---@field caller string? for errors that only a run can find

---The outer arrays that one or more traces use, each with the input that stands for it.
---@class tnp.Captures
---@field arrays tnp.Array[]
---@field inputs tnp.Array[]
---@field input_of table<tnp.Array, tnp.Array>

---@class tnp.Trace: tnp.Layer
---@field writes_back boolean whether it may write to outer arrays
---@field captures tnp.Captures
---@field values table<tnp.Array, tnp.Array> the present value of each array that it has met
---@field constant_of table<tnp.Array, tnp.Array>
---@field constants tnp.Array[]
---@field nodes tnp.Node[]
---@field written tnp.Array[] the outer roots that were written to
---@field is_written table<tnp.Array, true>
---@field filled tnp.Array[] constants that were written to
---@field has_writes boolean?
---@field has_tapes boolean? whether it uses a tape, which tells arrays apart by identity
---@field pinned table<tnp.Array, integer|true> arrays guarded by identity, and by write count if one is given
local Trace = { hides_values = true, is_barrier = true }
Trace.__index = Trace

---@return tnp.Captures
function Trace.new_captures() return { arrays = {}, inputs = {}, input_of = {} } end

---@param captures tnp.Captures
---@param inputs tnp.Array[] placeholders for what the function is given
---@param writes_back? boolean
---@return tnp.Trace
function Trace.new(captures, inputs, writes_back)
  local trace =
    { captures = captures, writes_back = writes_back or false, values = {}, nodes = {}, pinned = {} }
  trace.constant_of, trace.constants, trace.written, trace.is_written, trace.filled = {}, {}, {}, {}, {}
  for _, input in ipairs(inputs) do
    trace.values[input] = input
  end
  return setmetatable(trace, Trace)
end

---The trace of the compiled function that is being traced now, if there is one.
---@return tnp.Trace?
function Trace.of_compiled()
  local stack = scopes.current().stack
  while stack and stack.below do
    stack = stack.below
  end
  local layer = stack and stack.layer --[[@as tnp.Trace?]]
  return layer and layer.writes_back and layer or nil
end

---Calls `fn(...)` and traces it.
---@param stream tnp.Stream?
---@param fn function
function Trace:run(stream, fn, ...) return dispatch.run_hidden(self, stream, fn, ...) end

---Traces some more, after `run`.
---@param fn function
function Trace:resume(fn, ...) return scopes.unprotect(dispatch.protect({ layer = self }, fn, ...)) end

---Whether `x` is a Lua value that was turned into an array during the trace.
---@param x tnp.Array
---@return boolean
function Trace:is_constant(x) return not self.values[x] and x._birth >= self.birth and storage.is_stored(x) end

function Trace:follows(x) return not self:is_constant(x) end

---A private copy for a graph. It is marked as younger than any trace, so it stays a constant when replayed.
---@param x tnp.Array
---@return tnp.Array
local function frozen(x)
  if x._birth == math.huge then return x end
  local copy = memory.keep(memory.allocate(shapes.of(x), dtypes.of(x)))
  eager.assign(copy, x)
  copy._birth = math.huge
  return copy
end

---The input that stands for an outer array.
---@param x tnp.Array
---@return tnp.Array
function Trace:capture(x)
  local captures = self.captures
  if not captures.input_of[x] then
    if self.writes_back then storage.check_stored(x) end
    captures.input_of[x] = storage.placeholder_like(x)
    table.insert(captures.arrays, x)
    table.insert(captures.inputs, captures.input_of[x])
  end
  return captures.input_of[x]
end

---@param x tnp.Array
---@return tnp.Array value in the graph
function Trace:value_of(x)
  if self.values[x] then return self.values[x] end
  storage.check_usable(x)
  if not self:is_constant(x) then return self:capture(x) end
  if not self.constant_of[x] then
    self.constant_of[x] = frozen(x)
    table.insert(self.constants, self.constant_of[x])
  end
  return self.constant_of[x]
end

---@param arrays tnp.Array[]
---@return tnp.Array[]
function Trace:values_of(arrays)
  local values = {}
  for i, x in ipairs(arrays) do
    values[i] = self:value_of(x)
  end
  return values
end

function Trace:apply(_, primitive, params, operands, device)
  local result = eager.infer(primitive, params, operands, device)
  local results = primitive.describe and shapes.join(result) or { result }
  self.nodes[#self.nodes + 1] = {
    primitive = primitive,
    params = params,
    operands = self:values_of(operands),
    results = results,
    device = device,
    caller = primitive.can_fail and errors.caller() or nil,
  }
  for _, x in ipairs(results) do
    self.values[x] = x
  end
  return result
end

function Trace:before_write(root)
  self.has_writes = true
  if root._birth >= self.birth or self.is_written[root] then return end
  if not self.writes_back then
    errors.raise "a traced branch or loop body cannot write to an array from outside it; use x:at(index):set(value)"
  end
  self.is_written[root] = true
  table.insert(self.written, root)
end

function Trace:rebind(x, value)
  if self:is_constant(x) then table.insert(self.filled, x) end
  self.values[x] = self:value_of(value)
  return true
end

---The finished graph. Its inputs are those given, and then the captures.
---@param inputs tnp.Array[]
---@param outputs tnp.Array[] values
---@return tnp.Graph
function Trace:graph(inputs, outputs)
  local write_backs = {}
  for i, root in ipairs(self.written) do
    write_backs[i] = { input = self:capture(root), value = self.values[root] }
  end
  return {
    inputs = shapes.join(inputs, self.captures.inputs),
    constants = self.constants,
    nodes = self.nodes,
    outputs = outputs,
    write_backs = write_backs,
  }
end

---Issues a graph's primitives again, through whatever transforms are open now.
---@param graph tnp.Graph
---@param inputs tnp.Array[]
---@return tnp.Array[] outputs
function Trace.replay(graph, inputs)
  local arrays = {}
  local function arrays_for(values)
    local list = {}
    for i, value in ipairs(values) do
      list[i] = arrays[value] or value
    end
    return list
  end

  for i, input in ipairs(graph.inputs) do
    arrays[input] = inputs[i]
  end
  for _, node in ipairs(graph.nodes) do
    local result = scopes.run(
      { device = node.device },
      dispatch.apply,
      node.primitive,
      node.params,
      arrays_for(node.operands)
    )
    for i, value in ipairs(node.results) do
      arrays[value] = node.primitive.describe and result[i] or result
    end
  end
  return arrays_for(graph.outputs)
end

return Trace
