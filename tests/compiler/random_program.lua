-- Seeded random functions for tests.program.machines. Whatever is added up is a small whole number,
-- so that no order of evaluation rounds, and results can be compared exactly.
local Writer = require "tests.compiler.random_writer"
local machines = require "tests.compiler.machines"
local moves = require "tests.compiler.random_moves"
local lib = require("tests.eager.raw").lib

local shape_of = machines.shape
local BOOL, INT64 = lib.TNP_BOOL, lib.TNP_INT64
local MAX_SIZE, MAX_DEPTH = 3000, 2

function Writer:extend(count)
  for _ = 1, count do
    local x = self:value()
    local made = self:choose(moves)(self, x, shape_of(x))
    if made and made.size <= MAX_SIZE and made.ndim <= 5 then self.pool[#self.pool + 1] = made end
  end
end

-- A body that gives successors of its first `kept` inputs, and then `extra` other values.
function Writer:body(kept, extra)
  local seed = self:draw(1e6)
  return function(machine, inputs)
    local writer, outputs = Writer.new(seed, machine, inputs, self.options, self.depth + 1), {}
    writer:extend(writer:draw(10) - 1)
    for i = 1, kept + extra do
      if i > kept then
        outputs[i] = writer:value()
      else
        outputs[i] = writer:one_in(4) and inputs[i] or writer:successor(inputs[i])
      end
    end
    return outputs
  end
end

local function control(make)
  table.insert(moves, function(w, x, shape)
    if w.depth == MAX_DEPTH then return end
    for _, result in ipairs(make(w, x, shape)) do
      w.pool[#w.pool + 1] = result.size <= MAX_SIZE and result or nil
    end
  end)
end

control(function(w)
  local operands = w:several(4)
  local count = w:draw(#operands)
  return w.machine:cond(w:partner({}, BOOL), w:body(count, 0), w:body(count, 0), operands)
end)

control(function(w, x, shape)
  local state = w:one_in(4) and {} or w:several(3)
  local steps, stacks = shape[1] or w:draw(3) - 1, shape[1] and { x } or {}
  if steps > 13 then return {} end
  return w.machine:scan(w:body(#state, w:draw(3) - 1), steps, state, stacks, w:several(3))
end)

-- A scan whose body is elementwise. Its two parts of state may trade places.
control(function(w, x, shape)
  if x.ndim == 0 then return {} end
  local steps, swaps = table.remove(shape, 1), w:one_in(2)
  local function body(machine, inputs)
    local a, b, row = unpack(inputs)
    local difference = machine:apply("subtract", { row, a })
    return swaps and { b, difference, a } or { difference, machine:apply("add", { a, b }), difference }
  end
  local state = {}
  for i = 1, 2 do
    state[i] = w.machine:apply("cast", { w:exactly(shape, x.dtype) }, { device = x.device })
  end
  return w.machine:scan(body, steps, state, { x }, {})
end)

control(function(w)
  local state = w:several(3)
  local count, step, limit = #state, w:body(#state, 0), w:draw(4) - 1
  local function number(machine, value) return machine:constant(machines.array({}, { value }, INT64)) end
  local function test(machine, inputs)
    return { machine:apply("less", { inputs[count + 1], number(machine, limit) }) }
  end
  local function body(machine, inputs)
    local outputs = step(machine, inputs)
    outputs[count + 1] = machine:apply("add", { inputs[count + 1], number(machine, 1) })
    return outputs
  end
  state[count + 1] = number(w.machine, 0)
  return w.machine:while_loop(test, body, state, w:several(2))
end)

-- Returns a function, and one that makes its inputs anew. `options.device` brings in a GPU.
-- With `options.fails`, it ends with a bad position that depends on what it has written.
return function(seed, options)
  local function make_inputs()
    local writer, inputs = Writer.new(seed, machines.eager, {}, {}, 0), {}
    local shared = options.fails and { 9000, writer:draw(4) } or writer:any_shape()
    for i = 1, writer:draw(4) do
      local shape = writer:one_in(2) and shared or writer:any_shape()
      inputs[i] = writer:array(shape, writer:choose(Writer.NUMERIC), writer:one_in(2) and options.device or 0)
      if #shape == 2 and writer:one_in(4) then
        inputs[i] = writer:apply("transpose", { inputs[i] }, { 1, 0 })
      end
    end
    if #shared > 0 and writer:one_in(4) then
      local records = writer:array(
        { writer:draw(2) + 1, unpack(shared) },
        writer:choose(Writer.NUMERIC),
        options.device or 0
      )
      for _, field in ipairs(writer:fields_of(records)) do
        inputs[#inputs + 1] = field
      end
    end
    return inputs
  end

  local function fn(machine, inputs)
    local writer, writes = Writer.new(seed + 1e6, machine, inputs, options, 0), {}
    writer:extend(writer:draw(options.most_moves or writer:one_in(10) and 150 or 25))
    for i, input in ipairs(inputs) do
      writes[i] = writer:one_in(3) and writer:successor(input) or nil
      if writer:one_in(options.fails and 2 or 6) then writes[i] = writer:patched(input) end
    end
    local outputs = writer:several(6)
    if options.fails then outputs[#outputs + 1] = writer:gather_badly(writes[1] or outputs[1]) end
    return outputs, writes
  end
  return fn, make_inputs
end
