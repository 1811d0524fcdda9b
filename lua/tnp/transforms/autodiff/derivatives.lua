-- Derivatives of functions: grad, jacobian, hessian, vjp and jvp.
local Recording = require "tnp.transforms.autodiff.recording"
local api = require "tnp.base.api"
local backward = require "tnp.transforms.autodiff.backward"
local constants = require "tnp.runtime.constants"
local creation = require "tnp.array.creation"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local forwarding = require "tnp.transforms.forwarding"
local jacobians = require "tnp.transforms.autodiff.jacobians"
local lookouts = require "tnp.transforms.autodiff.lookouts"
local ops = require "tnp.primitives"
local pullbacks = require "tnp.transforms.autodiff.pullbacks"
local results = require "tnp.transforms.results"
local shapes = require "tnp.runtime.shapes"
local stand_ins = require "tnp.transforms.stand_ins"
local storage = require "tnp.runtime.storage"
local tree = require "tnp.runtime.tree"
local weak = require "tnp.runtime.weak"

local raise = errors.raise

---@class tnp
local M, takes = api.module()

---The argument with each array, and each number, replaced by a watched array.
---@param recording tnp.Recording
---@param argument tnp.Tree
---@param number integer
---@return tnp.Tree
local function watched(recording, argument, number)
  if tree.is_branch(argument) then
    local lookout = recording.lookout or lookouts.for_tables() --[[@as tnp.TableLookout]]
    recording.lookout = lookout
    lookout:add(argument)
  end
  return tree.map_leaves(function(leaf)
    if (constants.kind_of(leaf) or weak.kind_of(leaf) or "b") ~= "b" then leaf = creation.asarray(leaf) end
    if not storage.is_array(leaf) then return leaf end
    if not dtypes.of(leaf).inexact then pullbacks.check_inexact(leaf, argument, "argument " .. number) end
    return pullbacks.watch_afresh(recording, leaf)
  end, argument)
end

---Records `fn(...)`, on watched arguments.
---@param recording tnp.Recording
---@param fn function
---@return { n: integer, [integer]: any } returned
local function record(recording, fn, ...)
  local returned, lookout = tree.pack(recording:record(fn, ...)), recording.lookout --[[@as tnp.TableLookout?]]
  if lookout then lookout:check_routes(fn, ...) end
  return returned
end

---@param returned { n: integer, [integer]: any }
local function check_first_result(returned)
  if #tree.leaves(returned[1]) == 0 then
    raise(
      "the function must return an array, not %s; keep values out of item and math.*, "
        .. "and return a constant as tnp.asarray(value)",
      errors.show(returned[1])
    )
  end
end

---The function's first result, as the caller gets it.
---@param recording tnp.Recording
---@param returned any[]
---@return tnp.Tree
local function value_of(recording, returned) return (results.own_all(recording.birth, returned[1])) end

---@alias tnp.Differentiate fun(recording: tnp.Recording, value: tnp.Tree, sources: tnp.Tree): tnp.Tree

---@param name string
---@param fn function
---@param argnums any
---@param differentiate tnp.Differentiate
---@param returns_value boolean
---@return function
local function derivative(name, fn, argnums, differentiate, returns_value)
  errors.check_callable(fn, "the first argument")
  local numbers = shapes.wholes(argnums or 1, "an entry of argnums")
  for _, number in ipairs(numbers) do
    if number < 1 then raise("there is no argument %d: tnp counts from 1", number) end
  end

  return forwarding.new(name, { callees = { fn }, walked = numbers }, function(...)
    local recording, arguments, sources, is_watched = Recording.new(), tree.pack(...), {}, {}
    for i, number in ipairs(numbers) do
      if not is_watched[number] then arguments[number] = watched(recording, arguments[number], number) end
      if #tree.leaves(arguments[number]) == 0 then
        raise("argument %d has nothing to differentiate by: it is %s", number, errors.show(arguments[number]))
      end
      sources[i], is_watched[number] = tree.copy(arguments[number]), true
    end
    local returned = record(recording, fn, tree.unpack(arguments))
    for i, number in ipairs(numbers) do
      stand_ins.check_unchanged(sources[i], arguments[number], "argument " .. number)
    end
    check_first_result(returned)
    local result = differentiate(recording, returned[1], type(argnums) == "table" and sources or sources[1])
    if returns_value then return value_of(recording, returned), result, unpack(returned, 2, returned.n) end
    return result, unpack(returned, 2, returned.n)
  end)
end

---@type tnp.Differentiate
local function gradient_of(recording, value, sources)
  return tree.rebuild(sources, backward(recording, tree.leaves(value), nil, sources, true))
end

---@type tnp.Differentiate
local function jacobian_of(recording, value, sources)
  return tree.map_arrays(function(y) return jacobians.full(recording, y, sources) end, value)
end

takes.grad = "fn, argnums?"
---Makes a function that takes the arguments of `fn` and gives the gradient of its first result. A result with
---several elements is summed first. Any other results of `fn` follow the gradient.
---
---    local slope = tnp.grad(function(x) return x ^ 3 end)
---    print(slope(tnp.array { 1, 2 })) --> [ 3. 12.]
---@param fn function
---@param argnums? integer|integer[]|table which argument to differentiate by; 1 by default. A list gives a list
---@return function
function M.grad(fn, argnums) return derivative("tnp.grad", fn, argnums, gradient_of, false) end

takes.value_and_grad = "fn, argnums?"
---As `grad`, but the function gives the first result of `fn` too, before the gradient.
---
---    local function loss(w) return tnp.sum(w ^ 2) end
---    print(tnp.value_and_grad(loss)(tnp.array { 3, 4 })) --> 25.0  [6. 8.]
---@param fn function
---@param argnums? integer|integer[]|table which argument to differentiate by; 1 by default. A list gives a list
---@return function
function M.value_and_grad(fn, argnums) return derivative("tnp.value_and_grad", fn, argnums, gradient_of, true) end

takes.jacobian = "fn, argnums?"
---Makes a function that gives the derivative of each element of `fn`'s first result by each element of an
---argument. The result's axes come first, and then the argument's.
---
---    local function f(x) return tnp.stack { x[1] * x[2], x[1] + x[2] } end
---    print(tnp.jacobian(f)(tnp.array { 3, 4 }))
---    --> [[4. 3.]
---    -->  [1. 1.]]
---@param fn function
---@param argnums? integer|integer[]|table which argument to differentiate by; 1 by default. A list gives a list
---@return function
function M.jacobian(fn, argnums) return derivative("tnp.jacobian", fn, argnums, jacobian_of, false) end

takes.hessian = "fn, argnums?"
---A function that gives the second derivatives of `fn`'s first result.
---
---    local function f(x) return x[1] ^ 2 * x[2] end
---    print(tnp.hessian(f)(tnp.array { 3, 4 }))
---    --> [[8. 6.]
---    -->  [6. 0.]]
---@param fn function
---@param argnums? integer|integer[]|table which argument to differentiate by; 1 by default. A list gives a list
---@return function
function M.hessian(fn, argnums)
  local jacobian = derivative("tnp.hessian", fn, argnums, jacobian_of, false)
  return derivative("tnp.hessian", jacobian, argnums, jacobian_of, false)
end

---Records `fn` with every argument watched.
---@param fn function
---@param arguments any[]
---@param count integer
---@return tnp.Recording, tnp.Tree sources, { n: integer, [integer]: any } returned
local function record_all(fn, arguments, count)
  errors.check_callable(fn, "the first argument")
  local recording, given = Recording.new(), {}
  for number = 1, count do
    given[number] = watched(recording, arguments[number], number)
  end
  local sources = tree.copy(given)
  local returned = record(recording, fn, unpack(given, 1, count))
  stand_ins.check_arguments(sources, given, count)
  check_first_result(returned)
  return recording, sources, returned
end

takes.vjp = "fn, ..."
---Calls `fn(...)`, and gives its first result and a pullback. The pullback is a function that turns a
---gradient of that result into a gradient for each argument. Any other results of `fn` follow.
---
---    local y, pullback = tnp.vjp(tnp.square, tnp.array { 3, 4 })
---    print(y, pullback(tnp.array { 1, 10 })) --> [ 9. 16.]  [ 6. 80.]
---@param fn function
---@param ... any the arguments of `fn`
---@return tnp.Tree result, fun(gradient: tnp.Tree): ... pullback, any ...
function M.vjp(fn, ...)
  local count = select("#", ...)
  local recording, sources, returned = record_all(fn, { ... }, count)
  local targets = tree.copy(returned[1])
  local pullback = errors.named("tnp.vjp's pullback", function(gradient)
    local seeds = pullbacks.matching(targets, gradient, "the gradient")
    local gradients = backward(recording, tree.leaves(targets), seeds, sources)
    return errors.pass(unpack(tree.rebuild(sources, gradients), 1, count))
  end)
  return value_of(recording, returned), pullback, unpack(returned, 2, returned.n)
end

takes.jvp = "fn, primals, tangents"
---Calls `fn`, and gives its first result and the rate at which that changes as the arguments move in a
---direction. Any other results of `fn` follow.
---
---    local x, direction = tnp.array { 3, 4 }, tnp.array { 1, 0 }
---    print(tnp.jvp(tnp.square, { x }, { direction })) --> [ 9. 16.]  [6. 0.]
---@param fn function
---@param primals tnp.Tree[] the arguments, as a list
---@param tangents tnp.Tree[] the direction, as a list like `primals`
---@return tnp.Tree result, tnp.Tree derivative, any ...
function M.jvp(fn, primals, tangents)
  if not tree.is_branch(primals) or not tree.is_branch(tangents) then
    raise "the primals and the tangents must be lists, with one entry for each argument"
  end
  local recording, sources, returned = record_all(fn, primals, #primals)
  local directions = pullbacks.matching(sources, tangents, "tangents")

  -- The pullback is linear in its gradient, so pulling the tangents back through it pushes them forward.
  local targets, zeros, is_inexact = tree.leaves(returned[1]), {}, {}
  for i, target in ipairs(targets) do
    zeros[i], is_inexact[i] = ops.zeros_like(target), dtypes.of(target).inexact
  end
  local function pullback(seeds) return backward(recording, targets, seeds, sources) end
  local pushed =
    pullbacks.spread(pullbacks.through(pullback, zeros, is_inexact, directions), is_inexact, #zeros)
  for i = 1, #zeros do
    pushed[i] = pushed[i] or zeros[i]
  end
  return value_of(recording, returned), tree.rebuild(returned[1], pushed), unpack(returned, 2, returned.n)
end

return M
