-- The public convolutions. Channels come last, and filters are (lengths..., inputs / groups, outputs).
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local convolve = require "tnp.nn.convolve"
local errors = require "tnp.base.errors"
local floats = require "tnp.nn.floats"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"
local windows = require "tnp.nn.windows"

---A number is added at both ends of each axis. A list has a number, or a pair of them, for each axis.
---@alias tnp.Padding "valid"|"same"|integer|(integer|integer[])[]|table

---@class tnp.nn
local M, takes = api.module()

local ONE_ROW = { length = 1, size = 1, stride = 1, dilation = 1, count = 1, before = 0 }

---@param count integer of the axes that filters slide along
---@return tnp.Array x, tnp.Array w, integer[] stride, integer[] dilation, integer groups
local function parse(count, x, w, stride, dilation, groups)
  x, w = convert.promote(x, w)
  x = arguments.ranked(floats.of(x), "x", count + 1)
  w = arguments.ranked(floats.of(w), "w", count + 2, count + 2)
  groups = arguments.whole(groups, "groups", 1)
  local shape, lengths = shapes.of(w), count == 1 and "length" or "height, width"
  if groups < 1 or shape[count + 2] % groups ~= 0 then
    errors.raise("groups must divide the filters' %d outputs, but is %d", shape[count + 2], groups)
  end
  if shapes.length(x, x._ndim) ~= shape[count + 1] * groups or shapes.size(shape, 1, count) == 0 then
    errors.raise(
      "x of shape %s and filters of shape %s do not match; they must be (..., %s, inputs) and (%s, %s, outputs)",
      shapes.text_of(x),
      shapes.text(shape),
      lengths,
      lengths,
      groups == 1 and "inputs" or "inputs / " .. groups
    )
  end
  local ones = shapes.filled(count, 1)
  return x, w, windows.per_axis(stride, "stride", ones), windows.per_axis(dilation, "dilation", ones), groups
end

takes.conv2d = "x, w, stride?, padding?, dilation?, groups?"
---Slides filters over images, without flipping them, and sums the products over each window.
---
---    local image = tnp.arange(9):astype("float32"):reshape(3, 3, 1)
---    local box = tnp.ones({ 2, 2, 1, 1 }, "float32")
---    print(tnp.nn.conv2d(image, box):squeeze())
---    --> [[ 8. 12.]
---    -->  [20. 24.]]
---@param x tnp.ArrayLike of shape (..., height, width, inputs)
---@param w tnp.ArrayLike of shape (height, width, inputs / groups, outputs)
---@param stride? integer|integer[]|table how far the filter moves, or a pair: down and across; 1 by default
---@param padding? tnp.Padding "same", a width, or a width or a pair for each axis; "valid", or none, by default
---@param dilation? integer|integer[] the distance between a filter's taps; 1 by default
---@param groups? integer how many separate convolutions the channels are split into; 1 by default
---@return tnp.Array
function M.conv2d(x, w, stride, padding, dilation, groups)
  x, w, stride, dilation, groups = parse(2, x, w, stride, dilation, groups)
  return ops.widened(
    convolve.forward,
    x,
    w,
    windows.sweeps(x, shapes.of(w), stride, padding, dilation),
    groups
  )
end

takes.conv1d = takes.conv2d
---As `conv2d`, along one axis. `padding = { { size - 1, 0 } }` makes it causal.
---
---    local signal, difference = tnp.reshape({ 1, 4, 9, 16 }, 4, 1), tnp.reshape({ -1, 1 }, 2, 1, 1)
---    print(tnp.nn.conv1d(signal, difference):ravel()) --> [3. 5. 7.]
---@param x tnp.ArrayLike of shape (..., length, inputs)
---@param w tnp.ArrayLike of shape (size, inputs / groups, outputs)
---@param stride? integer|table how far the filter moves at each step; 1 by default
---@param padding? tnp.Padding "same", a width, or a width or a pair for each axis; "valid", or none, by default
---@param dilation? integer|integer[] the distance between a filter's taps; 1 by default
---@param groups? integer how many separate convolutions the channels are split into; 1 by default
---@return tnp.Array
function M.conv1d(x, w, stride, padding, dilation, groups)
  x, w, stride, dilation, groups = parse(1, x, w, stride, dilation, groups)
  local sweeps, axis = { ONE_ROW, windows.sweeps(x, shapes.of(w), stride, padding, dilation)[1] }, x._ndim - 1
  local rows = ops.widened(convolve.forward, ops.expand_dims(x, axis), ops.expand_dims(w, 1), sweeps, groups)
  return ops.squeeze(rows, axis)
end

---The windows of the ordinary convolution whose output has the shape of `x`, and whose transpose is wanted.
---@param x tnp.Array
---@param size integer[]
---@param stride integer[]
---@param dilation integer[]
---@return tnp.Sweep[]
local function spreading_sweeps(x, size, stride, padding, dilation, output_padding)
  local margins, sweeps = windows.margins(padding, 2), {}
  local extra = windows.per_axis(output_padding, "output_padding", { 0, 0 }, 0)
  for i = 1, 2 do
    local count, span = shapes.length(x, x._ndim - 3 + i), (size[i] - 1) * dilation[i] + 1
    local before, after =
      unpack(margins and margins[i] or windows.same_margins(count * stride[i], span, stride[i]))
    local length = (margins and (count - 1) * stride[i] + span - before - after or count * stride[i])
      + extra[i]
    if count < 1 or length < 1 then
      errors.raise("nothing is left of images of shape %s once the padding is cropped", shapes.text_of(x))
    end
    sweeps[i] = {
      length = length,
      size = size[i],
      stride = stride[i],
      dilation = dilation[i],
      count = count,
      before = before,
    }
  end
  return sweeps
end

takes.conv2d_transpose = "x, w, stride?, padding?, dilation?, groups?, output_padding?"
---A transposed convolution, as in PyTorch. Each pixel adds a copy of the filters to the result, scaled by its
---own value.
---
---    local image = tnp.reshape({ 1, 2 }, 1, 2, 1)
---    print(tnp.nn.conv2d_transpose(image, tnp.ones { 2, 2, 1, 1 }, { stride = 2 }):squeeze())
---    --> [[1. 1. 2. 2.]
---    -->  [1. 1. 2. 2.]]
---@param x tnp.ArrayLike of shape (..., height, width, inputs)
---@param w tnp.ArrayLike of shape (height, width, inputs / groups, outputs)
---@param stride? integer|table the distance between those copies; 1 by default
---@param padding? tnp.Padding how much to crop from the result; none by default. "same" leaves size times stride
---@param dilation? integer|integer[] the distance between a filter's taps; 1 by default
---@param groups? integer how many separate convolutions the channels are split into; 1 by default
---@param output_padding? integer|integer[] lengthens the result at the end of each axis; 0 by default
---@return tnp.Array
function M.conv2d_transpose(x, w, stride, padding, dilation, groups, output_padding)
  x, w, stride, dilation, groups = parse(2, x, w, stride, dilation, groups)
  local height, width, inputs, outputs = unpack(shapes.of(w))
  local by_group = ops.reshape(w, { height, width, inputs, groups, outputs / groups })
  local filters = ops.reshape(
    ops.transpose(by_group, { 1, 2, 5, 4, 3 }),
    { height, width, outputs / groups, groups * inputs }
  )
  local sweeps = spreading_sweeps(x, { height, width }, stride, padding, dilation, output_padding)
  return ops.widened(convolve.transposed, x, filters, sweeps, groups)
end

return M
