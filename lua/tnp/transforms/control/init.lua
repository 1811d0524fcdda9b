-- cond, while_loop, scan and map_fn, on trees. They are plain Lua unless a trace or a map is open.
local api = require "tnp.base.api"
local choose = require "tnp.transforms.control.cond"
local constants = require "tnp.runtime.constants"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local loop = require "tnp.transforms.control.while_loop"
local ops = require "tnp.primitives"
local places = require "tnp.transforms.reads.places"
local reads = require "tnp.transforms.reads"
local results = require "tnp.transforms.results"
local rows = require "tnp.transforms.batching.rows"
local run_scan = require "tnp.transforms.control.scan"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local stand_ins = require "tnp.transforms.stand_ins"
local states = require "tnp.transforms.control.states"
local storage = require "tnp.runtime.storage"
local streams = require "tnp.primitives.streams"
local tree = require "tnp.runtime.tree"
local values = require "tnp.array.values"
local weak = require "tnp.runtime.weak"

local is_array, join, part, raise = storage.is_array, shapes.join, shapes.part, errors.raise

---@class tnp
local M, takes = api.module()

---Calls `fn(...)` with the random numbers of one row or step.
---@param key tnp.LazyKey
---@param row integer|tnp.Array
---@param fn function
local function at_row(key, row, fn, ...) return scopes.run({ stream = streams.for_row(key, row) }, fn, ...) end

---A predicate as a Lua boolean if its value is known, and otherwise as a 0-d bool array.
---@param value any
---@return boolean|tnp.Array
local function verdict_of(value)
  if type(value) == "boolean" then return value end
  if not is_array(value) or value._size ~= 1 then
    raise("a predicate must be a boolean or an array of one element, not %s", errors.show(value))
  end
  if dispatch.is_hidden(value) then return ops.cast(ops.reshape(value, {}), dtypes.bool) end
  return values.item(scopes.aside(ops.cast, value, dtypes.bool))
end

---Converts one result of each branch, of which at least one is weak, to their common type. If neither is an
---ordinary array, it also gives their weak kind.
---@param traces tnp.Trace[]
---@return any a, any b, tnp.WeakKind? kind
local function without_weak(a, b, traces)
  local survey = not (weak.is_strong(a) or weak.is_strong(b)) and constants.survey { a, b }
  local dtype = survey and survey.kind ~= "b" and convert.number_type(a, b) or convert.result_type { a, b }
  if not weak.is_strong(a) then a = traces[1]:resume(convert.asarray, a, dtype) end
  if not weak.is_strong(b) then b = traces[2]:resume(convert.asarray, b, dtype) end
  return a, b, survey and survey.kind or nil
end

---Matches up the results of two branches. Gives a list of arrays for each, with the same shapes and types; a
---template tree for the results; and the kind of each result that is weak.
---@param traces tnp.Trace[]
---@return tnp.Array[], tnp.Array[], tnp.Tree, table<integer, tnp.WeakKind>
local function reconcile(first, second, traces)
  local firsts, seconds, leaves, kinds = {}, {}, {}, {}
  tree.zip(first, second, "result", function(a, b, path)
    if is_array(a) or is_array(b) or not places.same_value(a, b) then
      if not (is_array(a) or constants.kind_of(a)) or not (is_array(b) or constants.kind_of(b)) then
        raise("%s is %s in one branch and %s in the other", path, errors.show(a), errors.show(b))
      end
      if weak.kind_of(a) or weak.kind_of(b) then
        a, b, kinds[#firsts + 1] = without_weak(a, b, traces)
      end
      local dtype = is_array(a) and dtypes.of(a)
        or is_array(b) and dtypes.of(b)
        or convert.result_type { a, b }
      if not (is_array(a) and is_array(b)) and convert.result_type { a, b } ~= dtype then
        dtype = dtypes.default_float
      end
      a, b = is_array(a) and a or convert.asarray(a, dtype), is_array(b) and b or convert.asarray(b, dtype)
      if a._dtype ~= b._dtype or not shapes.match(a, b) then
        raise("%s is %s in one branch and %s in the other", path, errors.show(a), errors.show(b))
      end
      firsts[#firsts + 1], seconds[#seconds + 1] = a, b
    end
    leaves[#leaves + 1] = a
  end)
  return firsts, seconds, tree.refill(first, leaves), kinds
end

takes.cond = "predicate, if_true, if_false, ..."
---Calls `if_true(...)` or `if_false(...)`. Unlike Lua's `if`, it works under `compile` and maps, where the
---predicate's value is not known yet.
---
---    local upright = tnp.compile(function(x) return tnp.cond(x:sum():lt(0), tnp.negative, tnp.copy, x) end)
---    print(upright(tnp.array { -1, -2 }), upright(tnp.array { 3, 4 })) --> [1. 2.]  [3. 4.]
---@param predicate boolean|tnp.Array
---@param if_true function
---@param if_false function
---@param ... any the arguments of either function
---@return any ...
function M.cond(predicate, if_true, if_false, ...)
  errors.check_callable(if_true, "the second argument")
  errors.check_callable(if_false, "the third argument")
  local verdict, key = verdict_of(predicate), streams.take()
  if type(verdict) == "boolean" then
    return results.of_call(at_row, key, 0, verdict and if_true or if_false, ...)
  end

  local arguments, template, kinds = tree.pack(...), nil, {}
  local function branch(fn)
    local function run() return tree.pack(at_row(key, 0, fn, tree.unpack(arguments))) end
    return reads.without_effects(run, fn, tree.unpack(arguments))
  end
  local chosen = choose(verdict, branch(if_true), branch(if_false), function(first, second, traces)
    if first.n ~= second.n then raise("one branch returns %d values and the other %d", first.n, second.n) end
    local firsts, seconds
    firsts, seconds, template, kinds = reconcile(first, second, traces)
    return firsts, seconds
  end)
  for i, x in ipairs(chosen) do
    if kinds[i] == "b" then
      weak.mark_predicate(x)
    elseif kinds[i] then
      weak.mark(x, kinds[i])
    end
  end
  return tree.unpack(tree.rebuild(template, chosen))
end

takes.while_loop = "test, body, state"
---Replaces the state by `body(state)` for as long as `test(state)` holds, and returns it. Unlike Lua's
---`while`, it works under `compile` and maps.
---
---    local function is_small(x) return x:max():lt(100) end
---    print(tnp.while_loop(is_small, function(x) return 2 * x end, tnp.array { 1, 3 })) --> [ 64. 192.]
---@param test fun(state: tnp.Tree): boolean|tnp.Array
---@param body fun(state: tnp.Tree): tnp.Tree
---@param state tnp.Tree
---@return tnp.Tree
function M.while_loop(test, body, state)
  errors.check_callable(test, "the first argument")
  errors.check_callable(body, "the second argument")
  local initial, test_key, body_key = states.initial(state), streams.take(), streams.take()
  local function holds(step, now)
    local given = tree.copy(now)
    local verdict = at_row(test_key, step, test, given)
    stand_ins.check_unchanged(now, given, "state")
    return verdict_of(verdict)
  end
  local function advance(step, now) return states.next(initial, (at_row(body_key, step, body, now))) end

  if not dispatch.is_tracing() then
    local birth, step, now = scopes.tick(), 0, tree.copy(initial)
    while holds(step, now) do
      now, step = advance(step, now), step + 1
    end
    return results.own_all(birth, now)
  end

  local function traced_test(now)
    local verdict = holds(now[1], tree.rebuild(initial, now, 2))
    if rawequal(verdict, true) then
      raise "the test is always true; make it depend on an array in the state, such as tnp.bool(true)"
    end
    return { convert.asarray(verdict) }
  end
  local function traced_body(now)
    return join({ now[1] + 1 }, tree.leaves(advance(now[1], tree.rebuild(initial, now, 2))))
  end
  local counted = join({ constants.scalar(0, dtypes.int64) }, tree.leaves(initial))
  local checked_test = reads.without_effects(traced_test, test, initial)
  return tree.rebuild(
    initial,
    loop(checked_test, reads.without_effects(traced_body, body, initial), counted),
    2
  )
end

---From the state and a row, to the next state and a list of results.
---@alias tnp.TreeStep fun(state: tnp.Tree, row: tnp.Tree): tnp.Tree, any[]

---@param step tnp.TreeStep
---@param initial tnp.Tree
---@param xs tnp.Tree
---@param fn function the user's, which `step` calls
---@param ... tnp.Tree the arguments that `fn` gets before the row
---@return tnp.Tree state, any[] stacked
local function scan_trees(step, initial, xs, fn, ...)
  local source, stacks, length = rows.source(xs)
  local key = streams.take()
  local function advance(number, now, row)
    local given = tree.rebuild(source, row)
    local after, ys = at_row(key, number, step, now, given)
    if tree.is_branch(given) then stand_ins.check_unchanged(tree.rebuild(source, row), given, "row") end
    return states.next(initial, after), ys
  end

  if length > 0 and not dispatch.is_tracing() then
    local birth, state, collected, earlier_reads = scopes.tick(), tree.copy(initial), {}, values.reads
    for position = 1, length do
      local row = {}
      for i, stack in ipairs(stacks) do
        row[i] = ops.select(stack, 1, position)
      end
      local after, ys = advance(position - 1, state, row)
      state = after
      collected[position] = tree.map_arrays(ops.copy, ys) -- A later step may write to them.
    end
    return results.own_all(birth, state), rows.stack(collected, values.reads > earlier_reads)
  end

  local state, template = tree.leaves(initial), nil
  local function traced_step(now, row)
    local after
    after, template = advance(row[1], tree.rebuild(initial, now), part(row, 2))
    return join(tree.leaves(after), tree.leaves(template))
  end
  local checked_step = reads.without_effects(traced_step, fn, unpack(join({ ... }, { source })))
  local scanned = run_scan(checked_step, state, join({ ops.iota(length) }, stacks), length)
  return tree.rebuild(initial, scanned), tree.rebuild(template, scanned, #state + 1)
end

takes.scan = "fn, init, xs"
---Runs `carry, y = fn(carry, x)` for each row `x` of `xs`. Returns the last carry, and the `y`s stacked.
---
---    local function deposit(balance, amount) return balance + amount, balance end
---    local final, before_each = tnp.scan(deposit, tnp.array(100), tnp.array { 10, -30, 5 })
---    print(final, before_each) --> 85.0  [100. 110.  80.]
---@param fn fun(carry: tnp.Tree, x: tnp.Tree): (tnp.Tree, tnp.Tree)
---@param init tnp.Tree
---@param xs tnp.Tree
---@return tnp.Tree carry, tnp.Tree ys
function M.scan(fn, init, xs)
  errors.check_callable(fn, "the first argument")
  local function step(state, row)
    local after, y = fn(state, row)
    return after, (rows.results(y))
  end
  local initial = states.initial(init)
  local carry, stacked = scan_trees(step, initial, xs, fn, initial or false)
  return carry, stacked[1]
end

takes.map_fn = "fn, elems, fn_output_signature? -> ..."
---Applies `fn` to each row of an array, or of a tree of arrays, one row after another, and stacks the
---results.
---
---    print(tnp.map_fn(function(row) return row / row:sum() end, tnp.array { { 1, 3 }, { 2, 2 } }))
---    --> [[0.25 0.75]
---    -->  [0.5  0.5 ]]
---@param fn fun(row: tnp.Tree): ...
---@param elems tnp.Tree
---@param _fn_output_signature? any accepted as in TensorFlow, and ignored; none by default
---@return any ...
function M.map_fn(fn, elems, _fn_output_signature)
  errors.check_callable(fn, "the first argument")
  local count = 0
  local _, stacked = scan_trees(function(state, row)
    local ys
    ys, count = rows.results(fn(row))
    return state, ys
  end, {}, elems, fn)
  return unpack(stacked, 1, count)
end

return M
