-- Hands a traced graph to the core, which compiles it into a program.
local devices = require "tnp.runtime.devices"
local eager = require "tnp.runtime.eager"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local memory = require "tnp.runtime.memory"
local storage = require "tnp.runtime.storage"

local check = errors.check

local Numbers = ffi.typeof "int32_t[?]"
local Pointers = ffi.typeof "tnp_array *[?]"

---@class tnp.Program
---@field handle ffi.cdata*
---@field inputs any where the caller puts a pointer to each input
---@field outputs any likewise, to a blank array for each output
---@field capacities integer[] how many bytes to reserve inside each output's struct
---@field uses_gpu boolean
local Program = {}
Program.__index = Program

---@param lowered ffi.cdata*
---@param node tnp.Node
---@param number_of table<tnp.Array, integer>
local function add_node(lowered, node, number_of)
  local operation = eager.encode(node.primitive, node.params, node.operands, node.device)
  if node.caller then ffi.copy(operation.label, node.caller:sub(1, 31)) end
  local numbers = Numbers(#node.operands + 1)
  for i, operand in ipairs(node.operands) do
    numbers[i - 1] = number_of[operand]
  end
  local results = eager.pointers_to(node.results)
  check(lib.tnp_graph_apply(lowered, operation, numbers, #node.operands, results, #node.results))
end

---The core's copy of a graph, which lives as long as the graph does.
---@param graph tnp.Graph
---@return ffi.cdata*
function Program.lower(graph)
  if graph.lowered then return graph.lowered end
  local lowered = lib.tnp_graph_new() --[[@as any]]
  check(lowered == nil and lib.TNP_OUT_OF_MEMORY or lib.TNP_OK)
  ffi.gc(lowered, lib.tnp_graph_free)

  local number_of, count = {}, 0
  local function number(value)
    number_of[value], count = count, count + 1
  end
  for _, input in ipairs(graph.inputs) do
    check(lib.tnp_graph_input(lowered, input))
    number(input)
  end
  for _, constant in ipairs(graph.constants) do
    check(lib.tnp_graph_constant(lowered, constant))
    number(constant)
  end
  for _, node in ipairs(graph.nodes) do
    if not node.primitive.passes_through then add_node(lowered, node, number_of) end
    for i, result in ipairs(node.results) do
      if node.primitive.passes_through then
        number_of[result] = number_of[node.operands[i]]
      else
        number(result)
      end
    end
  end
  for _, output in ipairs(graph.outputs) do
    check(lib.tnp_graph_output(lowered, number_of[output]))
  end
  for _, write_back in ipairs(graph.write_backs or {}) do
    check(lib.tnp_graph_write_back(lowered, number_of[write_back.input], number_of[write_back.value]))
  end
  graph.lowered = lowered
  return lowered
end

---@param graph tnp.Graph
---@return boolean
local function uses_gpu(graph)
  for _, node in ipairs(graph.nodes) do
    if (node.device or 0) ~= 0 or eager.device_of(node.operands) ~= 0 then return true end
  end
  return false
end

---@param graph tnp.Graph
---@param examples? tnp.Array[] inputs whose strides it is to expect, in place of contiguous ones
---@return tnp.Program
function Program.compile(graph, examples)
  local lowered, handle = Program.lower(graph), ffi.new "tnp_program *[1]"
  local pointers = examples and eager.pointers_to(examples)
  local status = lib.tnp_compile(lowered, pointers, handle)
  check(memory.reclaimed(status) and lib.tnp_compile(lowered, pointers, handle) or status)
  local program = {
    handle = ffi.gc(handle[0], lib.tnp_program_free),
    inputs = Pointers(#graph.inputs + 1),
    outputs = Pointers(#graph.outputs + 1),
    capacities = {},
    uses_gpu = uses_gpu(graph),
  }
  memory.charge(lib.tnp_program_bytes(program.handle))
  for i, output in ipairs(graph.outputs) do
    local bytes = output._size * output._itemsize
    program.capacities[i] = output._device == 0 and bytes <= storage.INLINE_BYTES and bytes or 0
  end
  return setmetatable(program, Program)
end

---Runs on `inputs` and fills `outputs`. The caller holds those arrays, and adopts the outputs.
function Program:run()
  local status = lib.tnp_program_run(self.handle, self.inputs, self.outputs)
  if status ~= 0 then
    check(memory.reclaimed(status) and lib.tnp_program_run(self.handle, self.inputs, self.outputs) or status)
  end
  if self.uses_gpu then devices.warn_of_fallback() end
end

---@param describe fun(handle: ffi.cdata*, text: ffi.cdata*?, capacity: integer): integer like snprintf
---@param handle ffi.cdata*
---@return string
local function text_from(describe, handle)
  local length = tonumber(describe(handle, nil, 0))
  local text = ffi.new("char[?]", length + 1)
  describe(handle, text, length + 1)
  return ffi.string(text)
end

---@return string
function Program:explain() return text_from(lib.tnp_program_explain, self.handle) end

---Calls `run(...)`, which runs this program, and gives the times of its kernels.
---@param run function
---@return string
function Program:profile(run, ...)
  check(lib.tnp_program_start_profile(self.handle))
  local ok, problem = pcall(run, ...)
  local text = text_from(lib.tnp_program_profile, self.handle)
  lib.tnp_program_stop_profile(self.handle)
  if not ok then error(problem, 0) end
  return text
end

function Program:free()
  lib.tnp_program_free(ffi.gc(self.handle, nil --[[@as function]]))
  self.handle = nil
end

---Runs on these arrays, and gives the outputs.
---@param operands tnp.Array[]
---@return tnp.Array[]
function Program:call(operands)
  local outputs = {}
  for i, capacity in ipairs(self.capacities) do
    outputs[i] = storage.blank(capacity)
  end
  self.inputs, self.outputs = eager.pointers_to(operands), eager.pointers_to(outputs)
  self:run()
  for _, output in ipairs(outputs) do
    memory.adopt(output)
  end
  for _, operand in ipairs(operands) do
    memory.hold(operand)
  end
  return outputs
end

---Runs a primitive that the core cannot run eagerly, such as control flow, as a program of one node.
---@param primitive tnp.Primitive
---@param params table
---@param operands tnp.Array[]
---@param device integer?
---@return tnp.Array[]
function Program.run_alone(primitive, params, operands, device)
  local inputs, results = {}, eager.infer(primitive, params, operands, device)
  for i, operand in ipairs(operands) do
    storage.check_stored(operand)
    inputs[i] = storage.placeholder_like(operand)
  end
  local node =
    { primitive = primitive, params = params, operands = inputs, results = results, device = device }
  local program = Program.compile { inputs = inputs, constants = {}, nodes = { node }, outputs = results }
  local outputs = program:call(operands)
  program:free()
  return outputs
end

return Program
