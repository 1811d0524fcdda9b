-- RMS normalisation, batch normalisation and dropout.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local floats = require "tnp.nn.floats"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local random = require "tnp.random"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local writes = require "tnp.array.writes"

local raise = errors.raise

---@class tnp.nn
local M, takes = api.module()

---@param value any
---@param name string
---@param default number?
---@param most number
---@return number
local function up_to(value, name, default, most)
  local number = arguments.number(value, name, default)
  if not (number >= 0 and number <= most) then
    raise("%s must be from 0 to %s, not %s", name, most, number)
  end
  return number
end

---@param x tnp.Array
---@param axes integer[]
---@return tnp.Array
local function mean_of(x, axes)
  local count = 1
  for _, axis in ipairs(axes) do
    count = count * shapes.length(x, axis)
  end
  return ops.sum(x, axes, true) / count
end

---Dividing by the greatest magnitude first, which cancels out, keeps the squares from overflowing.
local function over_root_mean_square(x, axis, epsilon)
  local axes = shapes.axes(type(axis) == "nil" and -1 or axis, x._ndim)
  if x._size == 0 then return ops.copy(x) end
  local spread = ops.maximum(ops.stop_gradient(ops.max(ops.absolute(x), axes, true)), 1)
  local bounded = x / spread
  return bounded / ops.sqrt(mean_of(bounded * bounded, axes) + epsilon / spread / spread)
end

takes.rms_norm = "x, scale?, axis?, epsilon?"
---`x / sqrt(mean(x ^ 2) + epsilon) * scale`, with the mean along an axis.
---
---    print(tnp.nn.rms_norm({ 3, 4 }):round(3)) --> [0.849 1.131]
---@param x tnp.ArrayLike
---@param scale? tnp.ArrayLike multiplies the result; 1 by default
---@param axis? tnp.Axes the last by default
---@param epsilon? number 1e-5 by default
---@return tnp.Array
function M.rms_norm(x, scale, axis, epsilon)
  local result = floats.compute(over_root_mean_square, x, axis, up_to(epsilon, "epsilon", 1e-5, math.huge))
  if type(scale) ~= "nil" then result = ops.multiply(result, scale) end
  return result
end

---One value for each channel, lined up with `x`.
---@param value any
---@param name string
---@param x tnp.Array
---@param axis integer
---@return tnp.Array
local function per_channel(value, name, x, axis)
  local array, channels = arguments.real(value), shapes.length(x, axis)
  if array._ndim > 0 and not shapes.has(array, { channels }) then
    local given = shapes.text_of(array)
    raise(
      "%s must have the shape (%d), for axis %d of %s, not %s",
      name,
      channels,
      axis,
      shapes.text_of(x),
      given
    )
  end
  return ops.pad_rank(ops.cast(array, dtypes.of(x)), x._ndim - axis + 1, array._ndim + 1)
end

---@param x tnp.Array
---@param axis integer of the channels
---@return tnp.Array mean, tnp.Array variance
local function batch_statistics(x, axis)
  local others = shapes.splice(shapes.range(1, x._ndim), axis, 1, {})
  local mean = mean_of(x, others)
  return mean, mean_of((x - mean) ^ 2, others)
end

---Moves running statistics towards a batch's. Neither is written unless both can be.
---@param running any[]
---@param batch tnp.Array[]
---@param momentum number
local function update_running(running, batch, momentum)
  for i = 1, 2 do
    if not storage.is_array(running[i]) or dtypes.of(running[i]).kind ~= "f" or running[i]._ndim ~= 1 then
      raise "in training, mean and variance must be float arrays, which are updated in place"
    end
    writes.check_writable(running[i])
  end
  for i = 1, 2 do
    writes.assign(running[i], ops.stop_gradient(momentum * running[i] + (1 - momentum) * ops.ravel(batch[i])))
  end
end

takes.batch_norm = "x, mean?, variance?, scale?, bias?, *, axis?, epsilon?, training?, momentum?"
---`(x - mean) / sqrt(variance + epsilon) * scale + bias`, where all but `x` have one value for each channel.
---
---In training it normalizes by the batch's own mean and variance. It then updates `mean` and `variance` in
---place, as in `mean = momentum * mean + (1 - momentum) * batch_mean`.
---
---    local mean, variance = tnp.zeros(1), tnp.ones(1)
---    local y = tnp.nn.batch_norm({ { 10 }, { 30 } }, mean, variance, { training = true, momentum = 0.9 })
---    print(y:ravel():round(3), mean) --> [-1.  1.]  [2.]
---@param x tnp.ArrayLike
---@param mean? tnp.ArrayLike the batch's own by default
---@param variance? tnp.ArrayLike the batch's own by default
---@param scale? tnp.ArrayLike multiplies the result; 1 by default
---@param bias? tnp.ArrayLike is added to the result; 0 by default
---@param axis? integer of the channels; the last by default
---@param epsilon? number 1e-5 by default
---@param training? boolean false by default
---@param momentum? number 0.99 by default
---@return tnp.Array
function M.batch_norm(x, mean, variance, scale, bias, axis, epsilon, training, momentum)
  x = arguments.ranked(floats.of(x), "x", 1)
  axis, training = arguments.axis(axis, x._ndim, -1), arguments.flag(training, "training")
  epsilon, momentum = up_to(epsilon, "epsilon", 1e-5, math.huge), up_to(momentum, "momentum", 0.99, 1)
  local has_running = type(mean) ~= "nil"
  if has_running ~= (type(variance) ~= "nil") then raise "takes both `mean` and `variance`, or neither" end
  return ops.widened(function(wide)
    local factor = per_channel(type(scale) == "nil" and 1 or scale, "scale", wide, axis)
    local offset = per_channel(type(bias) == "nil" and 0 or bias, "bias", wide, axis)
    local used = has_running
      and { per_channel(mean, "mean", wide, axis), per_channel(variance, "variance", wide, axis) }
    if training or not used then used = { batch_statistics(wide, axis) } end
    if training and has_running and x._size > 0 then update_running({ mean, variance }, used, momentum) end
    return (wide - used[1]) * (factor / ops.sqrt(used[2] + epsilon)) + offset
  end, x)
end

takes.dropout = "x, rate, deterministic?"
---Sets each element to 0 with the probability `rate`, and divides the rest by `1 - rate`.
---
---    tnp.random.seed(1)
---    print(tnp.nn.dropout(tnp.ones(8), 0.5)) --> [0. 0. 2. 0. 0. 0. 2. 2.]
---@param x tnp.ArrayLike
---@param rate number
---@param deterministic? boolean|table true gives `x` unchanged, as for evaluation; false by default
---@return tnp.Array
function M.dropout(x, rate, deterministic)
  x, rate = floats.of(x), up_to(rate, "rate", nil, 1)
  if arguments.flag(deterministic, "deterministic") or rate == 0 then return ops.copy(x) end
  local beside = { device = scopes.current().device or x._device }
  local draws = scopes.run(beside, random.random, shapes.of(x), dtypes.float32)
  return ops.widened(
    function(wide) return ops.where(ops.less(draws, rate), 0, wide / (rate < 1 and 1 - rate or 1)) end,
    x
  )
end

fusing.when_large(M, { "batch_norm", "rms_norm" })

return M
