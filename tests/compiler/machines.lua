-- Two ways to run one function of the core's operations: at once, or by recording a graph.
--
-- The function takes a machine and a list of arrays. It returns a list of outputs, and optionally a
-- table from an input's position to the value to write back into it.
local ffi = require "ffi"
local raw = require "tests.eager.raw"

local lib, check = raw.lib, raw.check
local machines = {}

local function list_of(ctype, items)
  local list = ffi.new(ctype .. "[?]", #items)
  for i, item in ipairs(items) do
    list[i - 1] = item
  end
  return list
end

local function pointers(arrays) return list_of("const tnp_array *", arrays) end

function machines.shape(array)
  local shape = {}
  for axis = 1, array.ndim do
    shape[axis] = tonumber(array.shape[axis - 1])
  end
  return shape
end

local function placeholder(shape, dtype, device)
  local array = raw.blank()
  check(lib.tnp_describe(array, device, dtype, #shape, list_of("int64_t", shape)))
  return array
end

local function like(array) return placeholder(machines.shape(array), array.dtype, array.device) end

-- `parameters` holds the operation's values as a list, and its other fields by name.
local function operation(name, operands, parameters)
  local result = ffi.new "tnp_operation"
  result.code, result.count = lib.tnp_opcode(name), #parameters
  result.dtype = parameters.dtype or operands[1] and operands[1].dtype or 0
  result.device = parameters.device or operands[1] and operands[1].device or 0
  result.axis = parameters.axis or 0
  for i, value in ipairs(parameters) do
    result.values[i - 1] = value
  end
  return result
end

local function joined(...)
  local all = {}
  for _, list in ipairs { ... } do
    for _, item in ipairs(list) do
      all[#all + 1] = item
    end
  end
  return all
end

local function row_slice(array, row)
  local slice = { row - 1, 1, 0 }
  for axis = 1, array.ndim - 1 do
    slice = joined(slice, { 0, array.shape[axis], 1 })
  end
  return slice
end

local eager = {}
machines.eager = eager

function eager.apply(_, name, operands, parameters)
  local result = raw.blank()
  check(lib.tnp_apply(operation(name, operands, parameters or {}), pointers(operands), #operands, result))
  return result
end

function eager.constant(_, array) return array end

function machines.array(shape, values, dtype, device)
  local array = placeholder(shape, lib.TNP_FLOAT64, 0)
  check(lib.tnp_allocate(array))
  for i = 1, array.size do
    ffi.cast("double *", array.address)[i - 1] = values[i]
  end
  return eager:apply("cast", { array }, { dtype = dtype, device = device })
end

function machines.values(array)
  return raw.values(eager:apply("cast", { array }, { dtype = lib.TNP_FLOAT64, device = 0 }))
end

function eager:cond(predicate, if_true, if_false, operands)
  return (machines.values(predicate)[1] == 1 and if_true or if_false)(self, operands)
end

function eager:while_loop(test, body, state, captured)
  while machines.values(test(self, joined(state, captured))[1])[1] == 1 do
    state = body(self, joined(state, captured))
  end
  return state
end

local Tracer = {}
Tracer.__index = Tracer

function Tracer:number(array)
  self.ids[tostring(ffi.cast("void *", array))] = #self.arrays
  self.arrays[#self.arrays + 1] = array
  return array
end

function Tracer:id(array) return self.ids[tostring(ffi.cast("void *", array))] end

function Tracer:constant(array)
  check(lib.tnp_graph_constant(self.graph, array))
  return self:number(like(array))
end

function Tracer:record(described, operands, results)
  local ids = {}
  for i, operand in ipairs(operands) do
    ids[i] = self:id(operand)
  end
  check(
    lib.tnp_graph_apply(self.graph, described, list_of("int32_t", ids), #ids, pointers(results), #results)
  )
  for _, result in ipairs(results) do
    self:number(result)
  end
  return results
end

function Tracer:apply(name, operands, parameters)
  local described, result = operation(name, operands, parameters or {}), raw.blank()
  check(lib.tnp_infer(described, pointers(operands), #operands, result))
  return self:record(described, operands, { like(result) })[1]
end

-- Calls a routine whose one result is like its first operand.
function Tracer:call(routine, parameters, operands)
  local described = operation("routine", operands, parameters)
  described.routine = routine
  return self:record(described, operands, { like(operands[1]) })[1]
end

-- Returns the graph, and placeholders like its outputs.
function machines.trace(fn, arguments)
  local graph = lib.tnp_graph_new()
  assert(graph ~= nil, "out of memory")
  local tracer = setmetatable({ graph = ffi.gc(graph, lib.tnp_graph_free), ids = {}, arrays = {} }, Tracer)
  local inputs = {}
  for i, argument in ipairs(arguments) do
    check(lib.tnp_graph_input(graph, argument))
    inputs[i] = tracer:number(like(argument))
  end

  local outputs, writes = fn(tracer, inputs)
  local described = {}
  for i, output in ipairs(outputs) do
    check(lib.tnp_graph_output(graph, tracer:id(output)))
    described[i] = like(output)
  end
  for position, value in pairs(writes or {}) do
    check(lib.tnp_graph_write_back(graph, position - 1, tracer:id(value)))
  end
  return tracer.graph, described
end

function Tracer:control(name, parameters, bodies, operands, results)
  local described = operation(name, operands, parameters)
  described.bodies[0], described.bodies[1] = bodies[1], bodies[2]
  self.bodies = bodies -- keeps them until the graph has its own references
  return self:record(described, operands, results)
end

function Tracer:cond(predicate, if_true, if_false, operands)
  local first, results = machines.trace(if_true, operands)
  local bodies = { first, (machines.trace(if_false, operands)) }
  return self:control("cond", {}, bodies, joined({ predicate }, operands), results)
end

function Tracer:while_loop(test, body, state, captured)
  local operands = joined(state, captured)
  local step, results = machines.trace(body, operands)
  return self:control("while_loop", { #state }, { machines.trace(test, operands), step }, operands, results)
end

local function trace_scan(body, steps, state, stacks, captured)
  local rows = {}
  for i, stack in ipairs(stacks) do
    rows[i] = placeholder({ unpack(machines.shape(stack), 2) }, stack.dtype, stack.device)
  end
  local graph, results = machines.trace(body, joined(state, rows, captured))
  for i = #state + 1, #results do
    results[i] =
      placeholder({ steps, unpack(machines.shape(results[i])) }, results[i].dtype, results[i].device)
  end
  return graph, results
end

function Tracer:scan(body, steps, state, stacks, captured)
  local graph, results = trace_scan(body, steps, state, stacks, captured)
  return self:control("scan", { #state, #stacks, steps }, { graph }, joined(state, stacks, captured), results)
end

function eager:scan(body, steps, state, stacks, captured)
  local _, results = trace_scan(body, steps, state, stacks, captured)
  for i, result in ipairs(results) do
    check(lib.tnp_allocate(result))
    results[i] = state[i] or result
  end
  for step = 1, steps do
    local rows = {}
    for i, stack in ipairs(stacks) do
      rows[i] = self:apply("slice", { stack }, row_slice(stack, step))
    end
    for i, output in ipairs(body(self, joined({ unpack(results, 1, #state) }, rows, captured))) do
      results[i] = i <= #state and output
        or self:apply("update", { results[i], output }, row_slice(results[i], step))
    end
  end
  return results
end

local Program = {}
Program.__index = Program

function machines.compile(fn, arguments)
  local graph, outputs = machines.trace(fn, arguments)
  local handle = ffi.new "tnp_program *[1]"
  check(lib.tnp_compile(graph, list_of("tnp_array *", arguments), handle))
  lib.tnp_graph_free(ffi.gc(graph, nil))
  return setmetatable({ handle = ffi.gc(handle[0], lib.tnp_program_free), output_count = #outputs }, Program)
end

function Program:run(inputs)
  local outputs = {}
  for i = 1, self.output_count do
    outputs[i] = raw.blank()
  end
  check(lib.tnp_program_run(self.handle, list_of("tnp_array *", inputs), list_of("tnp_array *", outputs)))
  return outputs
end

function Program:explain()
  local length = tonumber(lib.tnp_program_explain(self.handle, nil, 0))
  local text = ffi.new("char[?]", length + 1)
  lib.tnp_program_explain(self.handle, text, length + 1)
  return ffi.string(text)
end

return machines
