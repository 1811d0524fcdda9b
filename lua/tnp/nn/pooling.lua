-- Pooling of images, whose axes are (..., height, width, channels).
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local floats = require "tnp.nn.floats"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"
local windows = require "tnp.nn.windows"

---@class tnp.nn
local M, takes = api.module()

---@param x tnp.Array
---@return tnp.Sweep[]
local function pooling_sweeps(x, window, stride, padding)
  window = windows.per_axis(window, "window", { 2, 2 })
  for i, margins in ipairs(windows.margins(padding, 2) or {}) do
    if math.max(unpack(margins)) >= window[i] then
      errors.raise("padding must be less than the window, %s, or a window holds nothing", shapes.text(window))
    end
  end
  stride = windows.per_axis(stride, "stride", window)
  return windows.sweeps(arguments.ranked(x, "x", 3), window, stride, padding)
end

takes.max_pool2d = "x, window?, stride?, padding?"
---The greatest value of each channel in each window. Ties share the gradient equally.
---
---    print(tnp.nn.max_pool2d(tnp.arange(16):reshape(4, 4, 1)):squeeze())
---    --> [[ 5  7]
---    -->  [13 15]]
---@param x tnp.ArrayLike of shape (..., height, width, channels)
---@param window? integer|integer[]|table its size, or its height and width; 2 by default
---@param stride? integer|integer[] how far the window moves at each step; its own size by default
---@param padding? tnp.Padding "same", a width, or a width or a pair for each axis; "valid", or none, by default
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
---
---    print(tnp.nn.avg_pool2d(tnp.arange(16):reshape(4, 4, 1)):squeeze())
---    --> [[ 2.5  4.5]
---    -->  [10.5 12.5]]
---@param x tnp.ArrayLike of shape (..., height, width, channels)
---@param window? integer|integer[]|table its size, or its height and width; 2 by default
---@param stride? integer|integer[] how far the window moves at each step; its own size by default
---@param padding? tnp.Padding "same", a width, or a width or a pair for each axis; "valid", or none, by default
---@return tnp.Array
function M.avg_pool2d(x, window, stride, padding)
  x = floats.of(x)
  return ops.widened(average, x, pooling_sweeps(x, window, stride, padding))
end

return M
