-- Helpers shared by cond, scan and while_loop. Their bodies are graphs. A derivative or a batching rule traces
-- a new body, in which it replays the old one under a recording or a map.
local Mapping = require "tnp.transforms.batching.mapping"
local Program = require "tnp.transforms.compile.program"
local Trace = require "tnp.transforms.compile.trace"
local ops = require "tnp.primitives"
local primitive = require "tnp.primitives.primitive"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

local bodies = {}

---@class tnp.ControlParams
---@field bodies tnp.Graph[]
---@field counts integer[] passed to the core as the operation's `values`

---@param record table a primitive's definition, without `encode` and `run`
---@return tnp.Primitive
function bodies.define(record)
  function record.encode(operation, params)
    primitive.set_values(operation, params.counts)
    for i, body in ipairs(params.bodies) do
      operation.bodies[i - 1] = Program.lower(body)
    end
  end
  function record.run(operands, params, device) return Program.run_alone(record, params, operands, device) end
  return primitive.define(record)
end

---@param arrays tnp.Array[]
---@return tnp.Array[]
function bodies.placeholders_like(arrays)
  local placeholders = {}
  for i, x in ipairs(arrays) do
    placeholders[i] = storage.placeholder_like(x)
  end
  return placeholders
end

---@param graph tnp.Graph
---@return fun(inputs: tnp.Array[]): tnp.Array[]
function bodies.as_function(graph)
  return function(inputs) return Trace.replay(graph, inputs) end
end

---@param graph tnp.Graph
---@param operands tnp.Array[]
---@param mapped boolean[]
---@param size integer
---@return tnp.Array[]
function bodies.map(graph, operands, mapped, size)
  return Mapping.over(bodies.as_function(graph), operands, mapped, size)
end

---Maps a body over rows of which only some are `taken`. The others get a taken row's inputs, so that
---they cannot fail, loop for ever, or put NaN in a gradient. At least one row must be taken.
---@param graph tnp.Graph
---@param operands tnp.Array[]
---@param mapped boolean[]
---@param taken tnp.Array
---@return tnp.Array[]
function bodies.map_taken(graph, operands, mapped, taken)
  local size, inputs = taken._size, {}
  local rows = size > 0 and ops.where(taken, ops.iota(size, taken) + 1, ops.argmax(taken, { 1 }))
  for i, operand in ipairs(operands) do
    inputs[i] = rows and mapped[i] and ops.take(operand, rows, 1) or operand
  end
  return bodies.map(graph, inputs, mapped, size)
end

---For each pair of batches, the rows of the first where `taken` holds, and otherwise those of the second.
---@param taken tnp.Array
---@param firsts tnp.Array[]
---@param seconds tnp.Array[]
---@return tnp.Array[]
function bodies.choose_rows(taken, firsts, seconds)
  local chosen = {}
  for i, first in ipairs(firsts) do
    chosen[i] = ops.where(ops.pad_rank(taken, first._ndim, 2), first, seconds[i])
  end
  return chosen
end

---The first `count` operands, each with the batch axis.
---@return tnp.Array[] state, boolean[] mapped for all the operands, now
function bodies.batched_state(operands, mapped, count, size)
  local state = {}
  for i = 1, count do
    state[i] = ops.batched(operands[i], mapped[i], size)
  end
  return state, shapes.splice(mapped, 1, count, shapes.filled(count, true))
end

---Moves to the GPU any state that starts on the CPU but that the body returns there. Gives nil if there is none.
---@param state tnp.Array[]
---@param next_state tnp.Array[]
---@return tnp.Array[]?
function bodies.moved_to_gpu(state, next_state)
  local moved
  for i, x in ipairs(state) do
    if x._device == 0 and next_state[i]._device ~= 0 then
      moved = moved or shapes.join(state)
      moved[i] = ops.copy(x, nil, next_state[i]._device)
    end
  end
  return moved
end

---Each array on the device of its counterpart, unless that would take it off a GPU.
---@param arrays tnp.Array[]
---@param likes tnp.Array[]
---@return tnp.Array[]
function bodies.placed_like(arrays, likes)
  local placed = {}
  for i, x in ipairs(arrays) do
    placed[i] = likes[i]._device ~= 0 and ops.conform(x, likes[i]) or x
  end
  return placed
end

return bodies
