-- Convolution and pooling of images, whose axes are (..., height, width, channels).
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local convolve = require "tnp.nn.convolve"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local floats = require "tnp.nn.floats"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"
local windows = require "tnp.nn.windows"

---@class tnp.nn
local M, takes = api.module()

takes.conv2d = "x, w, stride?, padding?"
---Slides filters over images, without flipping them, and sums the products over each window.
---@param x tnp.ArrayLike of shape (..., height, width, inputs)
---@param w tnp.ArrayLike of shape (height, width, inputs, outputs)
---@param stride? integer|table 1 by default; or a pair, down and across
---@param padding? "valid"|"same"
---@return tnp.Array
function M.conv2d(x, w, stride, padding)
  x, w = convert.promote(x, w)
  x, w = arguments.ranked(floats.of(x), "x", 3), arguments.ranked(floats.of(w), "w", 4, 4)
  local height, width, inputs = unpack(shapes.of(w))
  if shapes.length(x, x._ndim) ~= inputs or height * width == 0 then
    errors.raise(
      "images of shape %s and filters of shape %s do not match; they must be "
        .. "(..., height, width, inputs) and (height, width, inputs, outputs)",
      shapes.text_of(x),
      shapes.text_of(w)
    )
  end
  local sweeps = windows.sweeps(x, { height, width }, windows.pair(stride, "stride", { 1, 1 }), padding)
  return ops.widened(convolve.forward, x, w, sweeps, 1)
end

---@param x tnp.Array
---@return tnp.Sweep[]
local function pooling_sweeps(x, window, stride, padding)
  window = windows.pair(window, "window", { 2, 2 })
  return windows.sweeps(arguments.ranked(x, "x", 3), window, windows.pair(stride, "stride", window), padding)
end

takes.max_pool2d = "x, window?, stride?, padding?"
---The greatest value of each channel in each window. Ties share the gradient equally.
---@param x tnp.ArrayLike of shape (..., height, width, channels)
---@param window? integer|table 2 by default; or a pair, height and width
---@param stride? integer|integer[] the window by default
---@param padding? "valid"|"same"
---@return tnp.Array
function M.max_pool2d(x, window, stride, padding)
  x = arguments.real(x)
  local least = dtypes.of(x).inexact and -math.huge or dtypes.of(x).least
  return ops.max(windows.all(x, pooling_sweeps(x, window, stride, padding), least))
end

---@param x tnp.Array
---@param sweeps tnp.Sweep[]
---@return tnp.Array
local function average(x, sweeps)
  local ones = ops.full({ sweeps[1].length, sweeps[2].length, 1 }, 1, dtypes.of(x), x._device)
  return ops.sum(windows.all(x, sweeps, 0)) / ops.sum(windows.all(ones, sweeps, 0))
end

takes.avg_pool2d = takes.max_pool2d
---The mean of each channel in each window. Padding does not count.
---@param x tnp.ArrayLike of shape (..., height, width, channels)
---@param window? integer|table 2 by default; or a pair, height and width
---@param stride? integer|integer[] the window by default
---@param padding? "valid"|"same"
---@return tnp.Array
function M.avg_pool2d(x, window, stride, padding)
  x = floats.of(x)
  return ops.widened(average, x, pooling_sweeps(x, window, stride, padding))
end

return M
