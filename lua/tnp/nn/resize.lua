-- Resampling to another shape, one axis at a time. Samples lie at the centres of their cells.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local floats = require "tnp.nn.floats"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"

---@class tnp.nn
local M, takes = api.module()

---@class tnp.ResizeFilter
---@field radius number
---@field weight fun(distance: number): number for a distance below the radius

---@param radius integer
---@return tnp.ResizeFilter
local function lanczos(radius)
  local function sinc(x) return x == 0 and 1 or math.sin(math.pi * x) / (math.pi * x) end
  return { radius = radius, weight = function(d) return sinc(d) * sinc(d / radius) end }
end

local TRIANGLE = { radius = 1, weight = function(d) return 1 - d end }
local CATMULL_ROM = {
  radius = 2,
  weight = function(d) return d < 1 and (1.5 * d - 2.5) * d * d + 1 or -0.5 * (d - 1) * (d - 2) ^ 2 end,
}

local METHODS = { "linear", "bilinear", "cubic", "bicubic", "lanczos3", "lanczos5", "nearest" }
---@type table<string, tnp.ResizeFilter>
local FILTERS = {
  linear = TRIANGLE,
  bilinear = TRIANGLE,
  cubic = CATMULL_ROM,
  bicubic = CATMULL_ROM,
  lanczos3 = lanczos(3),
  lanczos5 = lanczos(5),
}

---For each new sample, the positions of the old ones that it is made of, and their weights.
---@param old integer
---@param new integer
---@param filter tnp.ResizeFilter
---@param antialias boolean
---@return integer[][] positions, number[][] weights
local function taps_for(old, new, filter, antialias)
  local stretch = antialias and math.max(old / new, 1) or 1
  local reach, positions, weights = filter.radius * stretch, {}, {}
  local count = math.min(math.ceil(2 * reach), old)
  for i = 1, new do
    local centre, total = (i - 0.5) * old / new + 0.5, 0
    local first = math.min(math.max(math.floor(centre - reach) + 1, 1), old - count + 1)
    positions[i], weights[i] = shapes.range(first, first + count - 1), {}
    for tap, position in ipairs(positions[i]) do
      local distance = math.abs(position - centre) / stretch
      weights[i][tap] = distance < filter.radius and filter.weight(distance) or 0
      total = total + weights[i][tap]
    end
    for tap = 1, count do
      weights[i][tap] = weights[i][tap] / total
    end
  end
  return positions, weights
end

---@param x tnp.Array
---@param axis integer
---@param new integer
---@param filter tnp.ResizeFilter?
---@param antialias boolean
---@return tnp.Array
local function resample(x, axis, new, filter, antialias)
  local old = shapes.length(x, axis)
  if not filter then
    return ops.take(x, ops.floor_divide((2 * ops.iota(new, x) + 1) * old, 2 * new) + 1, axis)
  end
  local positions, weights = taps_for(old, new, filter, antialias)
  local factors = ops.pad_rank(convert.asarray(weights, dtypes.of(x)), x._ndim - axis + 2, 3)
  return ops.sum(ops.take(x, convert.asarray(positions, dtypes.int64), axis) * factors, { axis + 1 })
end

takes.resize = "x, shape, method?, antialias?"
---Resamples `x` to a new shape, as `jax.image.resize` does. All methods but "nearest" give floats.
---
---    print(tnp.nn.resize({ 0, 4 }, { 4 })) --> [0. 1. 3. 4.]
---    print(tnp.nn.resize({ 0, 4 }, { 4 }, "nearest")) --> [0. 0. 4. 4.]
---@param x tnp.ArrayLike
---@param shape integer[] the result's; or for images (..., height, width, channels), a height and a width
---@param method? "linear"|"bilinear"|"cubic"|"bicubic"|"lanczos3"|"lanczos5"|"nearest"|table "linear" by default
---@param antialias? boolean widens the filter when shrinking, so that every sample counts; true by default
---@return tnp.Array
function M.resize(x, shape, method, antialias)
  local filter = FILTERS[arguments.choice(method, "method", METHODS)]
  x, shape = filter and floats.of(x) or convert.asarray(x), shapes.parse(shape)
  antialias = arguments.flag(antialias, "antialias", true)
  if #shape == 2 and x._ndim > 2 then shape = shapes.splice(shapes.of(x), x._ndim - 2, 2, shape) end
  if #shape ~= x._ndim or x._size == 0 and shapes.size(shape) > 0 then
    errors.raise("an array of shape %s cannot be resized to %s", shapes.text_of(x), shapes.text(shape))
  end
  arguments.check_size(shape)
  if shapes.has(x, shape) then return ops.copy(x) end
  if shapes.size(shape) == 0 then return ops.full(shape, 0, dtypes.of(x), x._device) end
  local function along_each_axis(resized)
    for axis, new in ipairs(shape) do
      if new ~= shapes.length(resized, axis) then
        resized = resample(resized, axis, new, filter, antialias)
      end
    end
    return resized
  end
  return fusing.call(x._size, ops.widened, along_each_axis, x)
end

return M
