-- The scan primitive: a traced loop over the rows of some arrays, here called stacks. It works on flat lists of
-- arrays, and init.lua handles trees.
local Trace = require "tnp.transforms.compile.trace"
local bodies = require "tnp.transforms.control.bodies"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local ops = require "tnp.primitives"
local pullbacks = require "tnp.transforms.autodiff.pullbacks"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

local join, part = shapes.join, shapes.part

---From the state and a row of each stack, to the next state and then a row of each further result.
---@alias tnp.Step fun(state: tnp.Array[], rows: tnp.Array[]): tnp.Array[]

---Gives the last state, and then each further result, stacked.
---@type fun(step: tnp.Step, state: tnp.Array[], stacks: tnp.Array[], length: integer): tnp.Array[]
local run_scan

---@param list any[] with an entry for each operand
---@param params tnp.ControlParams
---@return any[] state, any[] stacks, any[] captured
local function split(list, params)
  local states, stacks = params.counts[1], params.counts[2]
  return part(list, 1, states), part(list, states + 1, states + stacks), part(list, states + stacks + 1)
end

---@param arrays any[]
---@param keep any[]
---@param transform fun(x: tnp.Array): tnp.Array
---@return tnp.Array[]
local function transform_kept(arrays, keep, transform)
  local list = {}
  for i, x in ipairs(arrays) do
    if keep[i] then list[#list + 1] = transform(x) end
  end
  return list
end

local function reversed(stack) return ops.flip(stack, 1) end

---Runs forwards again to save the state before each step, and then pulls back through the steps in reverse.
---@type tnp.VJP
local function scan_vjp(gradients, operands, _, params, wanted)
  local body, length = bodies.as_function(params.bodies[1]), params.counts[3]
  local state, stacks, captured = split(operands, params)
  local _, wanted_stacks, wanted_captured = split(wanted, params)
  local function saving(now, rows) return join(part(body(join(now, rows, captured)), 1, #state), now) end
  local saved = join(part(run_scan(saving, state, stacks, length), #state + 1), stacks)

  -- The gradient travels through all of the inexact state, wanted or not. What the body captures gets
  -- the sum over the steps.
  local is_inexact, carried = {}, {}
  for i, x in ipairs(state) do
    is_inexact[i] = dtypes.of(x).inexact
    if is_inexact[i] then table.insert(carried, gradients[i] or ops.zeros_like(x)) end
  end
  local totals = transform_kept(captured, wanted_captured, ops.zeros_like)
  local stacked_gradients = part(gradients, #state + 1)
  local backwards = join(
    transform_kept(saved, saved, reversed),
    transform_kept(stacked_gradients, stacked_gradients, reversed)
  )
  local by = join(is_inexact, wanted_stacks, wanted_captured)

  local function step_back(now, rows)
    local seeds = pullbacks.spread(
      join(part(now, 1, #carried), part(rows, #saved + 1)),
      join(is_inexact, stacked_gradients),
      #gradients
    )
    local pulled = pullbacks.through(body, join(part(rows, 1, #saved), captured), by, seeds)
    local sums, before_captured = {}, #pulled - #totals
    for i = 1, #totals do
      sums[i] = now[#carried + i] + pulled[before_captured + i]
    end
    return join(part(pulled, 1, #carried), sums, part(pulled, #carried + 1, before_captured))
  end

  local pulled = run_scan(step_back, join(carried, totals), backwards, length)
  local of_stacks = part(pulled, #carried + #totals + 1)
  local of_captured = part(pulled, #carried + 1, #carried + #totals)
  return pullbacks.spread(
    join(part(pulled, 1, #carried), transform_kept(of_stacks, of_stacks, reversed), of_captured),
    by,
    #operands
  )
end

local scan = bodies.define {
  name = "scan",
  vjp = scan_vjp,

  describe = function(_, params)
    local results = {}
    for i, output in ipairs(params.bodies[1].outputs) do
      local shape = join(i > params.counts[1] and { params.counts[3] } or {}, shapes.of(output))
      results[i] = storage.placeholder(shape, dtypes.of(output), output._device)
    end
    return results
  end,

  batch = function(operands, mapped, params, size)
    local _, stacks, captured = split(operands, params)
    local state, now_mapped = bodies.batched_state(operands, mapped, params.counts[1], size)
    for i, stack in ipairs(stacks) do
      stacks[i] = mapped[#state + i] and ops.moveaxis(stack, 1, 2) or stack
    end
    local function step(now, rows)
      return bodies.map(params.bodies[1], join(now, rows, captured), now_mapped, size)
    end
    local results = run_scan(step, state, stacks, params.counts[3])
    for i = #state + 1, #results do
      results[i] = ops.moveaxis(results[i], 2, 1)
    end
    return results
  end,
}

function run_scan(step, state, stacks, length)
  local now, rows = bodies.placeholders_like(state), {}
  for i, stack in ipairs(stacks) do
    rows[i] = storage.placeholder(part(shapes.of(stack), 2), dtypes.of(stack), stack._device)
  end
  local trace = Trace.new(Trace.new_captures(), join(now, rows))
  local results = trace:run(nil, function()
    local stepped = step(now, rows)
    return join(bodies.placed_like(part(stepped, 1, #state), now), part(stepped, #state + 1))
  end)
  local graph = trace:graph(join(now, rows), trace:values_of(results))
  local captured = trace.captures.arrays

  local moved = bodies.moved_to_gpu(state, results)
  if moved then
    local function again(moved_now, moved_rows)
      return Trace.replay(graph, join(moved_now, moved_rows, captured))
    end
    return run_scan(again, moved, stacks, length)
  end
  return dispatch.apply(
    scan,
    { bodies = { graph }, counts = { #state, #stacks, length } },
    join(state, stacks, captured)
  )
end

return run_scan
