-- Softmax, logsumexp, layer normalisation and cross entropy. Each first shifts its input by an amount that
-- cancels out, so that nothing overflows.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local floats = require "tnp.nn.floats"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local positions = require "tnp.array.positions"
local shapes = require "tnp.runtime.shapes"

---@class tnp.nn
local M, takes = api.module()

---@param x tnp.Array
---@param axis any
---@return integer[]
local function last_or(x, axis) return shapes.axes(type(axis) == "nil" and -1 or axis, x._ndim) end

---The greatest value along the axes, or 0 where that is not finite.
---@param x tnp.Array
---@param axes integer[]
---@return tnp.Array
local function peak_of(x, axes)
  if x._size == 0 then return ops.sum(x, axes, true) end
  local peak = ops.stop_gradient(ops.max(x, axes, true))
  return ops.where(ops.less(ops.absolute(peak), math.huge), peak, 0)
end

M.peak_of = peak_of

---@param x tnp.Array
---@param axes integer[]
---@return tnp.Array
local function log_sum(x, axes) return ops.log(ops.sum(ops.exp(x), axes, true)) end

local function logsumexp(x, axis, keepdims)
  local axes = shapes.axes(axis, x._ndim)
  if x._size == 0 then return ops.log(ops.sum(x, axes, keepdims)) end
  -- A peak that is not finite is the result, and has the gradient of a maximum.
  local peak = ops.max(x, axes, true)
  local is_finite, shift = ops.less(ops.absolute(peak), math.huge), ops.stop_gradient(peak)
  local result = ops.where(is_finite, log_sum(ops.where(is_finite, x - shift, 0), axes) + shift, peak)
  return keepdims and result or ops.sum(result, axes)
end

takes.logsumexp = "x, axis?, keepdims?"
---`log(sum(exp(x)))`, without overflow.
---
---    print(tnp.nn.logsumexp({ 1000, 1000 }):round(4)) --> 1000.6931
---@param x tnp.ArrayLike
---@param axis? tnp.Axes
---@param keepdims? boolean
---@return tnp.Array
function M.logsumexp(x, axis, keepdims)
  return floats.compute(logsumexp, x, axis, arguments.flag(keepdims, "keepdims"))
end

local function softmax(x, axis)
  local axes = last_or(x, axis)
  local weights = ops.exp(x - peak_of(x, axes))
  return weights / ops.sum(weights, axes, true)
end

takes.softmax = "x, axis?"
---`exp(x)`, scaled to sum to 1 along an axis. An entry of `-inf` gets 0.
---
---    print(tnp.nn.softmax { 1, 2, 3 }) --> [0.09003057 0.24472847 0.66524096]
---@param x tnp.ArrayLike
---@param axis? tnp.Axes the last by default
---@return tnp.Array
function M.softmax(x, axis) return floats.compute(softmax, x, axis) end

local function log_softmax(x, axis)
  local axes = last_or(x, axis)
  local shifted = x - peak_of(x, axes)
  return shifted - log_sum(shifted, axes)
end

takes.log_softmax = "x, axis?"
---The logarithm of `softmax`, which stays finite where that would round to 0.
---
---    print(tnp.nn.log_softmax { 0, -1000 }) --> [    0. -1000.]
---@param x tnp.ArrayLike
---@param axis? tnp.Axes the last by default
---@return tnp.Array
function M.log_softmax(x, axis) return floats.compute(log_softmax, x, axis) end

local function standardize(x, axis, epsilon)
  local axes, count = last_or(x, axis), 1
  if x._size == 0 then return ops.copy(x) end
  for _, reduced in ipairs(axes) do
    count = count * shapes.length(x, reduced)
  end
  local half_high = ops.stop_gradient(ops.max(x, axes, true)) / 2
  local half_low = ops.stop_gradient(ops.min(x, axes, true)) / 2
  -- Divided by 8 so that its reciprocal is never subnormal, which a GPU may flush to zero.
  local spread = ops.maximum((half_high - half_low) / 8, 1)
  local bounded = (x - (half_high + half_low)) * (1 / spread)
  local centered = bounded - ops.sum(bounded, axes, true) / count
  return centered * (1 / ops.sqrt(ops.sum(centered ^ 2, axes, true) / count + epsilon / spread / spread))
end

takes.layer_norm = "x, scale?, bias?, axis?, epsilon?"
---`(x - mean) / sqrt(variance + epsilon) * scale + bias`, with the mean and variance along an axis.
---
---    print(tnp.nn.layer_norm({ 1, 2, 3 }):round(3)) --> [-1.225  0.     1.225]
---@param x tnp.ArrayLike
---@param scale? tnp.ArrayLike multiplies the result; 1 by default
---@param bias? tnp.ArrayLike is added to the result; 0 by default
---@param axis? tnp.Axes the last by default
---@param epsilon? number 1e-5 by default
---@return tnp.Array
function M.layer_norm(x, scale, bias, axis, epsilon)
  epsilon = arguments.number(epsilon, "epsilon", 1e-5)
  if epsilon < 0 then errors.raise("epsilon must not be negative, but is %s", epsilon) end
  local result = floats.compute(standardize, x, axis, epsilon)
  if type(scale) ~= "nil" then result = ops.multiply(result, scale) end
  if type(bias) ~= "nil" then result = ops.add(result, bias) end
  return result
end

---Labels as int64. Unlike other positions, they never count from the end: -1 and -100 mean "no label".
---@param labels tnp.Array
---@param remedy string
---@return tnp.Array
local function checked_labels(labels, remedy)
  return ops.checked(
    ops.greater(labels, 0),
    labels,
    "a label cannot be 0 or negative: tnp counts from 1. " .. remedy
  )
end

takes.one_hot = "labels, classes, dtype?"
---A new last axis of length `classes`, with 1 at each label's position and 0 elsewhere.
---
---    print(tnp.nn.one_hot({ 1, 3 }, 3))
---    --> [[1. 0. 0.]
---    -->  [0. 0. 1.]]
---@param labels tnp.ArrayLike positions, from 1
---@param classes integer
---@param dtype? tnp.DTypeLike float64 by default, or what `set_default_float` chose
---@return tnp.Array
function M.one_hot(labels, classes, dtype)
  labels = checked_labels(positions.parse(labels), "For a row of zeros, compare them with tnp.arange")
  classes = arguments.count(classes, "classes")
  local chosen = ops.expand_dims(positions.offsets(labels, classes), labels._ndim + 1)
  return ops.cast(ops.equal(chosen, ops.iota(classes, labels)), dtypes.parse(dtype, dtypes.default_float))
end

---Each row's loss, along a last axis of length 1.
---@param logits tnp.Array
---@param labels tnp.Array with that axis too
---@param smoothing number
---@return tnp.Array
local function row_losses(logits, labels, smoothing)
  local last = logits._ndim
  local shifted = logits - peak_of(logits, { last })
  local expected =
    ops.gather(shifted, checked_labels(labels, "To skip rows, pass their label as `ignore`"), last)
  if smoothing > 0 then
    local even = ops.sum(shifted * (smoothing / shapes.length(logits, last)), { last }, true)
    expected = smoothing < 1 and (1 - smoothing) * expected + even or even
  end
  return log_sum(shifted, { last }) - expected
end

local function cross_entropy(logits, labels, reduction, ignore, smoothing)
  labels = ops.expand_dims(labels, logits._ndim)
  local losses, count
  if ignore then
    -- An ignored row may hold anything, NaN included, so it is replaced before it can reach the gradient.
    local counts = ops.not_equal(labels, ignore)
    losses =
      ops.where(counts, row_losses(ops.where(counts, logits, 0), ops.where(counts, labels, 1), smoothing), 0)
    count = ops.maximum(ops.sum(counts, nil, false, dtypes.of(logits)), 1)
  else
    losses, count = row_losses(logits, labels, smoothing), labels._size
  end
  if reduction == "none" then return ops.squeeze(losses, logits._ndim) end
  return ops.sum(reduction == "sum" and losses or losses / count)
end

takes.cross_entropy = "logits, labels, reduction?, *, ignore?, smoothing?"
---The loss of a classifier: `-log_softmax(logits)` at the label of each row.
---
---    local logits = { { 0, 0 }, { 5, 0 } } -- unsure, then sure
---    print(tnp.nn.cross_entropy(logits, { 1, 1 }, "none")) --> [0.69314718 0.00671535]
---@param logits tnp.ArrayLike the scores, with the classes along the last axis
---@param labels tnp.ArrayLike positions, from 1; of the shape of `logits` without its last axis
---@param reduction? "mean"|"sum"|"none"|table how to combine the rows' losses; "mean" by default
---@param ignore? integer a label whose rows are left out; none by default. The mean of no rows is 0
---@param smoothing? number the share of each label that is spread evenly over all classes; 0 by default
---@return tnp.Array
function M.cross_entropy(logits, labels, reduction, ignore, smoothing)
  logits, labels = arguments.ranked(logits, "logits", 1), positions.parse(labels)
  local wanted = shapes.part(shapes.of(logits), 1, logits._ndim - 1)
  if not shapes.has(labels, wanted) then
    errors.raise(
      "logits of shape %s need labels of shape %s, not %s: one class a row, counted from 1",
      shapes.text_of(logits),
      shapes.text(wanted),
      shapes.text_of(labels)
    )
  end
  reduction = arguments.choice(reduction, "reduction", { "mean", "sum", "none" })
  ignore, smoothing =
    type(ignore) ~= "nil" and shapes.whole(ignore, "ignore") or nil,
    arguments.number(smoothing, "smoothing", 0)
  if not (smoothing >= 0 and smoothing <= 1) then
    errors.raise("smoothing must be from 0 to 1, not %s", smoothing)
  end
  return floats.compute(cross_entropy, logits, labels, reduction, ignore, smoothing)
end

fusing.when_large(M, { "logsumexp", "softmax", "log_softmax", "layer_norm" })

return M
