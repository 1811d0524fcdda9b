-- The while_loop primitive. It works on flat lists of arrays, and init.lua handles trees.
local Trace = require "tnp.transforms.compile.trace"
local bodies = require "tnp.transforms.control.bodies"
local dispatch = require "tnp.runtime.dispatch"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"

local join, part = shapes.join, shapes.part

---@alias tnp.OnState fun(state: tnp.Array[]): tnp.Array[]

---@type fun(test: tnp.OnState, body: tnp.OnState, state: tnp.Array[]): tnp.Array[]
local loop

local while_loop = bodies.define {
  name = "while_loop",
  describe = function(operands, params) return bodies.placeholders_like(part(operands, 1, params.counts[1])) end,

  vjp = function()
    return errors.raise "a traced while_loop cannot be differentiated, as its steps are not counted; use tnp.scan"
  end,

  -- Loops until every row has finished. A finished row keeps its state.
  batch = function(operands, mapped, params, size)
    local count, test, body = params.counts[1], params.bodies[1], params.bodies[2]
    local captured = part(operands, count + 1)
    local initial, now_mapped = bodies.batched_state(operands, mapped, count, size)
    local function with_test(state)
      return join(bodies.map(test, join(state, captured), now_mapped, size), state)
    end

    local function any_running(tested) return { ops.any(tested[1]) } end
    local function step(tested)
      local running, state = tested[1], part(tested, 2)
      local stepped = bodies.map_taken(body, join(state, captured), now_mapped, running)
      return with_test(bodies.choose_rows(running, stepped, state))
    end
    return part(loop(any_running, step, with_test(initial)), 2)
  end,
}

---`test` gives a list of one 0-d bool.
function loop(test, body, state)
  local captures, inputs = Trace.new_captures(), bodies.placeholders_like(state)
  local test_trace, body_trace = Trace.new(captures, inputs), Trace.new(captures, inputs)
  local verdict = test_trace:values_of((test_trace:run(nil, test, inputs)))
  local next_state = body_trace:values_of(
    (body_trace:run(nil, function() return bodies.placed_like(body(inputs), inputs) end))
  )
  local graphs = { test_trace:graph(inputs, verdict), body_trace:graph(inputs, next_state) }

  local moved = bodies.moved_to_gpu(state, next_state)
  if moved then
    local function again(graph)
      return function(now) return Trace.replay(graph, join(now, captures.arrays)) end
    end
    return loop(again(graphs[1]), again(graphs[2]), moved)
  end
  return dispatch.apply(while_loop, { bodies = graphs, counts = { #state } }, join(state, captures.arrays))
end

return loop
