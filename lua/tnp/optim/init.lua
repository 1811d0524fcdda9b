-- tnp.optim: optimizers that update a tree of parameters in place. Everything that changes between steps is
-- held in arrays, so a compiled step is never traced again.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local raw_pairs = require "tnp.base.raw_pairs"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local tree = require "tnp.runtime.tree"
local writes = require "tnp.array.writes"

local is_array, raise, show = storage.is_array, errors.raise, errors.show

---@class tnp.optim
local M, takes = api.module()

---An optimizer is a tree, so it can be an argument of a compiled function.
---@class tnp.Optimizer
---@field params tnp.Tree
---@field learning_rate tnp.Array|number 0-d; setting the field writes into the array
---@field step_count tnp.Array|integer likewise
---@field scalars table<string, tnp.Array> where those two are kept
---@field moments table<string, tnp.Array[]> by name, one for each parameter
---@field decays number[] the weight decay of each parameter
---@field settings table<string, number>
---@field rule tnp.UpdateRule
local Optimizer, optimizer_takes = api.module()

---How much to subtract from a parameter, for a learning rate of 1. Puts the new moments in `moments`.
---@alias tnp.UpdateRule fun(settings, moments, gradient, param, step_count, decay): tnp.Array

local metatable, methods = {}, {}
function metatable.__index(self, key) return rawget(self, "scalars")[key] or methods[key] end

metatable.__newindex = errors.named("optimizer", function(self, key, value)
  local scalar = self.scalars[key] or raise("only learning_rate and step_count can be set, not %s", show(key))
  writes.assign(scalar, value)
end)

---The type in which a parameter's moments are kept: float16 would round small squares to 0.
---@param param tnp.Array
---@return tnp.DType
local function working_type(param) return dtypes.promote(dtypes.of(param), dtypes.float32) end

---Calls `visit(param, match, path)` for each parameter, and what `other` holds in its place.
---@param params tnp.Tree
---@param other tnp.Tree
---@param root string
---@param visit fun(param: tnp.Array, match: any, path: string)
local function each_parameter(params, other, root, visit)
  tree.zip(params, other, root, function(leaf, match, path)
    if is_array(leaf) then return visit(leaf, match, path) end
    if type(leaf) == "number" and is_array(match) then
      raise("%s belongs to a Lua number, which cannot be updated in place; make it an array", path)
    end
  end)
end

---@param value any
---@param like tnp.Array
---@param path string
local function check_shape(value, like, path)
  if not is_array(value) or not shapes.match(value, like) or dtypes.of(value).kind == "c" then
    raise("%s must be a real array of shape %s, not %s", path, shapes.text_of(like), show(value))
  end
  storage.check_usable(value)
end

---@param optimizer any
local function check_self(optimizer)
  if getmetatable(optimizer) ~= metatable then raise "call an optimizer's methods with a colon" end
end

---Steps one parameter and its moments. A large one takes a single pass, with no temporaries.
local update = fusing.pure(function(param, gradient, moments, rule, settings, decay, learning_rate, count)
  local dtype, new_moments = working_type(param), tree.copy(moments)
  local value = ops.cast(param, dtype)
  local change = rule(settings, new_moments, ops.cast(gradient, dtype), value, ops.cast(count, dtype), decay)
  local new_value = value - ops.cast(learning_rate, dtype) * change
  for _, name in ipairs(tree.keys(moments)) do
    writes.assign(moments[name], new_moments[name])
  end
  writes.assign(param, new_value)
end)

optimizer_takes.step = "optimizer, gradients"
---Updates the parameters in place.
---
---    local params = { w = tnp.array { 1, 2 } }
---    local optimizer = tnp.optim.sgd(params, 0.1)
---    optimizer:step { w = tnp.array { 10, -10 } }
---    print(params.w) --> [0. 3.]
---@param gradients tnp.Tree a tree like the parameters
function Optimizer:step(gradients)
  check_self(self)
  local params, slopes, is_own = {}, {}, {}
  for _, x in ipairs(tree.leaves { self.params, self.moments }) do
    writes.check_writable(x)
    is_own[x] = true
  end
  -- All is checked before anything is written, so that a bad gradient leaves the state as it was.
  each_parameter(self.params, gradients, "gradients", function(param, gradient, path)
    check_shape(gradient, param, path)
    local may_change = is_own[gradient] or gradient._is_view ~= 0 or param._is_view ~= 0
    params[#params + 1], slopes[#slopes + 1] = param, may_change and ops.copy(gradient) or gradient
  end)
  local count = self.scalars.step_count + 1
  for i, param in ipairs(params) do
    local moments = {}
    for name, list in raw_pairs(self.moments) do
      moments[name] = list[i]
    end
    update(
      param,
      slopes[i],
      moments,
      self.rule,
      self.settings,
      self.decays[i],
      self.scalars.learning_rate,
      count
    )
  end
  writes.assign(self.scalars.step_count, count)
end

optimizer_takes.state = "optimizer"
---The parameters and the optimizer's own arrays, by name, ready for `tnp.savez`. They are not copies.
---
---    local optimizer = tnp.optim.adam { w = tnp.ones(2) }
---    optimizer:step { w = tnp.ones(2) }
---    tnp.savez("checkpoint.npz", optimizer:state())
---    print(tnp.load("checkpoint.npz").step_count) --> 1
---@return table<string, tnp.Array>
function Optimizer:state()
  check_self(self)
  local named, index = { learning_rate = self.scalars.learning_rate, step_count = self.scalars.step_count }, 0
  each_parameter(self.params, self.params, "", function(param, _, path)
    if named["params" .. path] then raise("two parameters would both be named params%s", path) end
    index, named["params" .. path] = index + 1, param
    for name, list in raw_pairs(self.moments) do
      named[name .. path] = list[index]
    end
  end)
  return named
end

optimizer_takes.load_state = "optimizer, state"
---Copies a saved `state` into the parameters and the optimizer.
---
---    tnp.savez("checkpoint.npz", tnp.optim.adam({ w = tnp.array { 1, 2 } }):state())
---    local params = { w = tnp.zeros(2) }
---    tnp.optim.adam(params):load_state(tnp.load "checkpoint.npz")
---    print(params.w) --> [1. 2.]
---@param named table<string, tnp.Array>
function Optimizer:load_state(named)
  local own = Optimizer.state(self)
  each_parameter(own, named, "state", function(array, saved, path) check_shape(saved, array, path) end)
  for name, array in raw_pairs(own) do
    writes.assign(array, named[name])
  end
end

api.export(methods, "optimizer:", Optimizer)

---@param params tnp.Tree
---@return tnp.Array[]
local function checked_leaves(params)
  local leaves, path_of = {}, {}
  each_parameter(params, params, "params", function(param, _, path)
    if dtypes.of(param).kind ~= "f" then raise("%s must be a float array, not %s", path, show(param)) end
    if path_of[param] then raise("%s and %s are one array; list it once", path_of[param], path) end
    writes.check_writable(param)
    leaves[#leaves + 1], path_of[param] = param, path
  end)
  if #leaves == 0 then raise("params must be an array or a table of arrays, not %s", show(params)) end
  return leaves
end

---@param value any
---@param name string
---@param default number
---@param limit? number what it must stay below
---@return number
local function setting(value, name, default, limit)
  value = arguments.number(value, name, default)
  if not (value >= 0 and value < (limit or math.huge)) then
    raise("%s must be at least 0 and %s, not %s", name, limit and "below " .. limit or "finite", value)
  end
  return value
end

---Lists a weight decay for each parameter. A number in place of a subtree applies to all of its parameters.
---@param params tnp.Tree
---@param decay any
---@param path string
---@param list number[]
---@return number[] list
local function list_decays(params, decay, path, list)
  if not (tree.is_branch(params) and tree.is_branch(decay)) then
    for _ = 1, #tree.leaves(params) do
      if type(decay) == "nil" then raise("%s is missing", path) end
      list[#list + 1] = setting(decay, path, 0)
    end
    return list
  end
  tree.check_within(params, decay, path)
  for _, key in ipairs(tree.keys(params)) do
    list_decays(params[key], rawget(decay, key), tree.path_to(path, key), list)
  end
  return list
end

---@param params tnp.Tree
---@param learning_rate number
---@param weight_decay any
---@param rule tnp.UpdateRule
---@param settings table<string, number>
---@param moment_names string[]
---@return tnp.Optimizer
local function new_optimizer(params, learning_rate, weight_decay, rule, settings, moment_names)
  local leaves, moments = checked_leaves(params), {}
  for _, name in ipairs(moment_names) do
    moments[name] = tree.map_arrays(
      function(param) return ops.full(shapes.of(param), 0, working_type(param), param._device) end,
      leaves
    )
  end
  local device, widest = leaves[1]._device, dtypes.promote(convert.result_type(leaves), dtypes.float32)
  local scalars = {
    learning_rate = ops.full({}, learning_rate, widest, device),
    step_count = ops.full({}, 0, dtypes.int64, device),
  }
  local fields = { params = params, scalars = scalars, moments = moments, settings = settings, rule = rule }
  fields.decays = list_decays(params, type(weight_decay) == "nil" and 0 or weight_decay, "weight_decay", {})
  return setmetatable(fields, metatable)
end

---@type tnp.UpdateRule
local function sgd(settings, moments, gradient, param, _, decay)
  if decay > 0 then gradient = gradient + decay * param end
  if not moments.velocity then return gradient end
  moments.velocity = settings.momentum * moments.velocity + gradient
  return moments.velocity
end

takes.sgd = "params, learning_rate?, momentum?, weight_decay?"
---An optimizer for gradient descent. A step does `velocity = momentum * velocity + gradient`, and then
---`param = param - learning_rate * velocity`.
---
---    local w = tnp.zeros(2)
---    local optimizer = tnp.optim.sgd(w, { learning_rate = 0.25 })
---    local gradient = tnp.grad(function(v) return (v - { 4, 8 }) ^ 2 end)
---    optimizer:step(gradient(w))
---    print(w) --> [2. 4.]
---@param params tnp.Tree
---@param learning_rate? number|table 0.01 by default
---@param momentum? number 0 by default
---@param weight_decay? number|tnp.Tree as for `adam`, but applied through the gradient; 0 by default
---@return tnp.Optimizer
function M.sgd(params, learning_rate, momentum, weight_decay)
  local settings = { momentum = setting(momentum, "momentum", 0, 1) }
  local moment_names = settings.momentum > 0 and { "velocity" } or {}
  learning_rate = setting(learning_rate, "learning_rate", 0.01)
  return new_optimizer(params, learning_rate, weight_decay, sgd, settings, moment_names)
end

---`1 / (1 - beta ^ count)`, without the cancellation that float32 would suffer.
---@param beta number
---@param count tnp.Array
---@return tnp.Array
local function bias_correction(beta, count) return -1 / ops.expm1(count * math.log(beta)) end

---@type tnp.UpdateRule
local function adam(settings, moments, gradient, param, count, decay)
  local beta1, beta2 = settings.beta1, settings.beta2
  moments.mean = beta1 * moments.mean + (1 - beta1) * gradient
  moments.mean_square = beta2 * moments.mean_square + (1 - beta2) * gradient * gradient
  local magnitude = ops.sqrt(moments.mean_square * bias_correction(beta2, count))
  local change = moments.mean * bias_correction(beta1, count) / (magnitude + settings.epsilon)
  return decay > 0 and change + decay * param or change
end

takes.adam = "params, learning_rate?, beta1?, beta2?, epsilon?, weight_decay?"
---An Adam optimizer. Its weight decay is decoupled from the gradient, as in AdamW.
---
---    local w = tnp.zeros(2)
---    local optimizer = tnp.optim.adam(w, { learning_rate = 0.1 })
---    local gradient = tnp.grad(function(v) return (v - { 1, 2 }) ^ 2 end)
---    for _ = 1, 200 do optimizer:step(gradient(w)) end
---    print(w:round(2)) --> [1. 2.]
---@param params tnp.Tree
---@param learning_rate? number|table 0.001 by default
---@param beta1? number 0.9 by default
---@param beta2? number 0.999 by default
---@param epsilon? number 1e-8 by default
---@param weight_decay? number|tnp.Tree one number, or a tree like `params` with one for each part; 0 by default
---@return tnp.Optimizer
function M.adam(params, learning_rate, beta1, beta2, epsilon, weight_decay)
  local settings = {
    beta1 = setting(beta1, "beta1", 0.9, 1),
    beta2 = setting(beta2, "beta2", 0.999, 1),
    epsilon = setting(epsilon, "epsilon", 1e-8),
  }
  learning_rate = setting(learning_rate, "learning_rate", 0.001)
  return new_optimizer(params, learning_rate, weight_decay, adam, settings, { "mean", "mean_square" })
end

return api.export(api.export({}, "tnp.optim.", M), "tnp.optim.", require "tnp.optim.clipping")
