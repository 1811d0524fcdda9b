-- The traced choice between two bodies, on lists of arrays.
local Trace = require "tnp.transforms.compile.trace"
local bodies = require "tnp.transforms.control.bodies"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local ops = require "tnp.primitives"
local pullbacks = require "tnp.transforms.autodiff.pullbacks"
local shapes = require "tnp.runtime.shapes"

local join, part = shapes.join, shapes.part

---@alias tnp.Branch fun(): tnp.Array[]

---@type fun(predicate: tnp.Array, if_true: tnp.Branch, if_false: tnp.Branch, reconcile?: function): tnp.Array[]
local choose

---Runs a body on the rows that are taken, and not at all if there are none.
---@param body tnp.Graph
local function map_if_taken(body, operands, mapped, taken)
  local function zeros()
    local list = {}
    for i, output in ipairs(body.outputs) do
      list[i] = ops.full(join({ taken._size }, shapes.of(output)), 0, dtypes.of(output), output._device)
    end
    return list
  end
  return choose(ops.any(taken), function() return bodies.map_taken(body, operands, mapped, taken) end, zeros)
end

local cond = bodies.define {
  name = "cond",
  describe = function(_, params) return bodies.placeholders_like(params.bodies[1].outputs) end,

  vjp = function(gradients, operands, _, params, wanted)
    local function reversed(body)
      return function()
        return pullbacks.through(bodies.as_function(body), part(operands, 2), part(wanted, 2), gradients)
      end
    end
    local chosen = choose(operands[1], reversed(params.bodies[1]), reversed(params.bodies[2]))
    return pullbacks.spread(chosen, wanted, #operands)
  end,

  batch = function(operands, mapped, params, size)
    local predicate, inputs, inputs_mapped = operands[1], part(operands, 2), part(mapped, 2)
    if mapped[1] then
      local if_true = map_if_taken(params.bodies[1], inputs, inputs_mapped, predicate)
      local if_false = map_if_taken(params.bodies[2], inputs, inputs_mapped, ops.invert(predicate))
      return bodies.choose_rows(predicate, if_true, if_false)
    end
    local function all_rows(body)
      return function() return bodies.map(body, inputs, inputs_mapped, size) end
    end
    return choose(predicate, all_rows(params.bodies[1]), all_rows(params.bodies[2]))
  end,
}

---Traces both branches. `reconcile` turns their results into two lists of arrays with matching shapes and types.
function choose(predicate, if_true, if_false, reconcile)
  local captures = Trace.new_captures()
  local traces = { Trace.new(captures, {}), Trace.new(captures, {}) }
  local results = { traces[1]:run(nil, if_true), (traces[2]:run(nil, if_false)) }
  if reconcile then results = { reconcile(results[1], results[2], traces) } end

  local outputs = {}
  for i, trace in ipairs(traces) do
    local placed = trace:resume(bodies.placed_like, results[i], results[3 - i])
    outputs[i], results[i] = trace:values_of(placed), placed
  end
  local graphs = { traces[1]:graph({}, outputs[1]), traces[2]:graph({}, outputs[2]) }
  return dispatch.apply(cond, { bodies = graphs, counts = {} }, join({ predicate }, captures.arrays))
end

return choose
