-- tnp.stop_gradient and tnp.custom_gradient. Both are primitives, so they survive maps and traced loops.
local Mapping = require "tnp.transforms.batching.mapping"
local api = require "tnp.base.api"
local dispatch = require "tnp.runtime.dispatch"
local errors = require "tnp.base.errors"
local forwarding = require "tnp.transforms.forwarding"
local ops = require "tnp.primitives"
local primitive = require "tnp.primitives.primitive"
local pullbacks = require "tnp.transforms.autodiff.pullbacks"
local results = require "tnp.transforms.results"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local stand_ins = require "tnp.transforms.stand_ins"
local storage = require "tnp.runtime.storage"
local tree = require "tnp.runtime.tree"

---@class tnp
local M, takes = api.module()

local join, part = shapes.join, shapes.part

---@class tnp.Attachment
---@field count integer of results
---@field covered integer how many of them, from the first, `backward` handles
---@field backward fun(arrays: tnp.Array[]): tnp.Array[] from (gradients..., results..., arguments...)

---@param params tnp.Attachment
---@param operands tnp.Array[]
---@param transform fun(x: tnp.Array): tnp.Array
---@return tnp.Array[]
local function each_result(params, operands, transform)
  local list = {}
  for i = 1, params.count do
    list[i] = transform(operands[i])
  end
  return list
end

-- Takes (results..., arguments...) and gives the results, whose gradient then goes to the arguments.
local attach
attach = primitive.define {
  name = "custom_gradient",
  opcode = "cast",
  passes_through = true,
  calls_back = true,
  describe = function(operands, params) return each_result(params, operands, storage.placeholder_like) end,
  run = function(operands, params)
    return each_result(
      params,
      operands,
      function(x) return scopes.untransformed(ops.copy, x, nil, x._device) end
    )
  end,

  vjp = function(gradients, operands, values, params, wanted)
    local upstream = {}
    for i, result in ipairs(values) do
      if wanted[i] then
        errors.raise "a function with a custom gradient closes over a watched array; pass that as an argument"
      end
      if gradients[i] and i > params.covered then
        errors.raise "a custom gradient covers only its function's first result; return one table of them all"
      end
      -- Read-only, since the pass may have given the same array to other operands.
      upstream[i] = gradients[i] and ops.broadcast(gradients[i], shapes.of(result)) or ops.zeros_like(result)
    end
    local arrays = join(upstream, values, part(operands, params.count + 1))
    return join(shapes.filled(params.count, false), params.backward(arrays))
  end,

  batch = function(operands, mapped, params, size)
    local count, arguments_mapped = params.count, part(mapped, params.count + 1)
    local function backward(arrays)
      local is_mapped = join(shapes.filled(2 * count, true), arguments_mapped)
      local gradients = Mapping.over(params.backward, arrays, is_mapped, size)
      for i, gradient in ipairs(gradients) do
        gradients[i] = arguments_mapped[i] and gradient or ops.sum(gradient, { 1 })
      end
      return gradients
    end
    for i = 1, count do
      operands[i] = ops.batched(operands[i], mapped[i], size)
    end
    return dispatch.apply(attach, { count = count, covered = params.covered, backward = backward }, operands)
  end,
}

---@param x tnp.Array
---@return tnp.Array
local function detached(x)
  local copy = ops.stop_gradient(x)
  copy._readonly = 1 -- a write would not reach the caller's array
  return copy
end

---The user's `backward`, as a function from a list of arrays to a list of arrays.
---@param backward function
---@param result tnp.Tree the first
---@param count integer of arrays in all the results
---@param arguments { n: integer, [integer]: any }
---@return fun(arrays: tnp.Array[]): tnp.Array[]
local function over_lists(backward, result, count, arguments)
  return function(arrays)
    local given = tree.rebuild(arguments, arrays, 2 * count + 1)
    local upstream, value = tree.rebuild(result, arrays, 1), tree.rebuild(result, arrays, count + 1)
    local returned, gradients = tree.pack(backward(upstream, value, tree.unpack(given))), {}
    for i = 1, given.n do
      local inputs = tree.leaves(given[i])
      if #inputs > 0 and i > returned.n then
        errors.raise("backward gave no gradient for argument %d; return one for each, or nil for zero", i)
      end
      local what = ("backward's gradient for argument %d"):format(i)
      local checked = #inputs > 0 and returned[i] and pullbacks.matching(given[i], returned[i], what) or {}
      for j, input in ipairs(inputs) do
        gradients[#gradients + 1] = checked[j] or ops.zeros_like(input)
      end
    end
    return gradients
  end
end

takes.custom_gradient = "fn, backward"
---A function like `fn`, with a gradient that you supply. `backward` gets the gradient of the result, the
---result, and the arguments of the call.
---
---    local straight_through = tnp.custom_gradient(tnp.round, function(upstream) return upstream end)
---    print(tnp.grad(straight_through)(tnp.array { 0.3, 1.8 })) --> [1. 1.]
---@param fn function
---@param backward fun(upstream: tnp.Tree, result: tnp.Tree, ...: any): ... gives a gradient for each argument
---@return function
function M.custom_gradient(fn, backward)
  errors.check_callable(fn, "the first argument")
  errors.check_callable(backward, "the second argument")
  return forwarding.new("tnp.custom_gradient", { callees = { fn, backward } }, function(...)
    if not scopes.current().stack then return results.of_call(fn, ...) end
    local arguments = tree.copy_holders(tree.pack(...))
    local returned = stand_ins.call(fn, tree.map_arrays(detached, arguments))
    local first, arrays = tree.copy_holders(returned[1]), tree.leaves(returned)
    local params = { count = #arrays, covered = #tree.leaves(first) }
    if params.covered == 0 then
      errors.raise("the function must return an array, not %s", errors.show(first))
    end
    params.backward = over_lists(backward, first, #arrays, arguments)
    local attached = dispatch.apply(attach, params, join(arrays, tree.leaves(arguments)))
    return tree.unpack(tree.rebuild(returned, attached))
  end)
end

takes.stop_gradient = "tree"
---A copy of an array, or of a tree of them, that gradients treat as a constant.
---
---    local function f(x) return x * tnp.stop_gradient(x) end
---    print(tnp.grad(f)(tnp.array { 3, 4 })) --> [3. 4.]
---@generic T
---@param arrays T
---@return T
function M.stop_gradient(arrays) return tree.map_arrays(ops.stop_gradient, arrays) end

return M
