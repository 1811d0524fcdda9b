-- Medians and quantiles.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local reducing = require "tnp.numpy.reducing"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local statistics = require "tnp.numpy.statistics"

local asarray = convert.asarray

---@class tnp
local M, takes = api.module()

---A matrix with a sorted row for each result, and the shape of the results.
---@param x tnp.Array
---@return tnp.Array, tnp.Shape
local function sorted_rows(x, axis, keepdims)
  local axes, order = shapes.axes(axis, x._ndim), shapes.range(1, x._ndim)
  table.sort(axes)
  for i = #axes, 1, -1 do
    table.insert(order, x._ndim - #axes + i, table.remove(order, axes[i]))
  end
  local shape = reducing.shape(x, axes, reducing.keepdims(keepdims))
  return ops.sort(ops.reshape(ops.transpose(x, order), { shapes.size(shape), reducing.count(x, axes) }), 2),
    shape
end

---NaN sorts last, and makes every statistic of its row NaN.
---@param results tnp.Array with the rows along its last axis
---@param rows tnp.Array
---@return tnp.Array
local function with_nan_spread(results, rows)
  local length = shapes.length(rows, 2)
  if length == 0 or not dtypes.of(rows).inexact then return results end
  local last = ops.select(rows, 2, length)
  return ops.where(ops.equal(last, last), results, 0 / 0)
end

takes.median = "a, axis?, *, keepdims?"
---The middle value, or the mean of the middle two.
---@param a tnp.ArrayLike
---@param axis? tnp.Axes
---@param keepdims? boolean|table
---@return tnp.Array
function M.median(a, axis, keepdims)
  local rows, shape = sorted_rows(asarray(a), axis, keepdims)
  local length = shapes.length(rows, 2)
  local middle = ops.narrow(rows, 2, math.ceil(length / 2), math.min(2 - length % 2, length))
  return ops.reshape(with_nan_spread(statistics.mean(middle, 2), rows), shape)
end

---The continuous methods of Hyndman and Fan differ only in two constants.
---@return fun(q: tnp.Array, count: integer): tnp.Array
local function plotting(alpha, beta)
  return function(q, count) return q * (count + 1 - alpha - beta) + (alpha - 1) end
end

local linear = plotting(1, 1)

-- Where a quantile lies among the sorted values, as an offset from 0.
local OFFSETS = {
  linear = linear,
  lower = function(q, count) return ops.floor(linear(q, count)) end,
  higher = function(q, count) return ops.ceil(linear(q, count)) end,
  nearest = function(q, count) return ops.rint(linear(q, count)) end,
  midpoint = function(q, count) return (ops.floor(linear(q, count)) + ops.ceil(linear(q, count))) / 2 end,
  inverted_cdf = function(q, count) return ops.ceil(q * count - 1) end,
  averaged_inverted_cdf = function(q, count)
    return (ops.ceil(q * count - 1) + ops.floor(q * count - 1) + 1) / 2
  end,
  closest_observation = function(q, count) return ops.rint(q * count) - 1 end,
  interpolated_inverted_cdf = plotting(0, 1),
  hazen = plotting(1 / 2, 1 / 2),
  weibull = plotting(0, 0),
  median_unbiased = plotting(1 / 3, 1 / 3),
  normal_unbiased = plotting(3 / 8, 3 / 8),
}
local METHODS = {
  "linear",
  "lower",
  "higher",
  "nearest",
  "midpoint",
  "inverted_cdf",
  "averaged_inverted_cdf",
  "closest_observation",
  "interpolated_inverted_cdf",
  "hazen",
  "weibull",
  "median_unbiased",
  "normal_unbiased",
}
local PICKS_ONE =
  { lower = true, higher = true, nearest = true, inverted_cdf = true, closest_observation = true }

local function is_fraction(q) return ops.bitwise_and(ops.greater_equal(q, 0), ops.less_equal(q, 1)) end

---The positions on either side of each quantile, and how far it lies from the first to the second.
---@param q tnp.Array
---@param whole 1|100
---@param count integer
---@param method string
---@param dtype tnp.DType
---@return tnp.Array, tnp.Array, tnp.Array
local function neighbours(q, whole, count, method, dtype)
  q = ops.cast(ops.ravel(q), dtypes.promote(dtypes.promote_weak(dtypes.of(q), "f"), dtypes.float32)) / whole
  local guard = arguments.check_values(("q must be from 0 to %d"):format(whole), is_fraction, q)
  local offset = arguments.guarded(guard, OFFSETS[method](q, count))
  local function position(rounded)
    return ops.minimum(ops.maximum(ops.cast(rounded, dtypes.int64) + 1, 1), count)
  end
  local below = ops.floor(offset)
  return position(below), position(ops.ceil(offset)), ops.expand_dims(ops.cast(offset - below, dtype), 2)
end

---As `neighbours`, for levels that no transform follows.
local function known_neighbours(...)
  local below, above, fraction = scopes.aside(neighbours, ...)
  return convert.settled(below), convert.settled(above), convert.settled(fraction)
end

---Exact at both ends, and between equal infinities.
local function interpolate(low, high, fraction)
  local rise = ops.where(ops.equal(low, high), 0, high - low)
  return ops.where(ops.less(fraction, 0.5), low + rise * fraction, high - rise * (1 - fraction))
end

---@alias tnp.Quantile fun(a: tnp.ArrayLike, q: tnp.ArrayLike, axis?: tnp.Axes, method?: string,
---  keepdims?: boolean): tnp.Array

---@param whole 1|100
---@return tnp.Quantile
local function quantile(whole)
  return function(a, q, axis, method, keepdims)
    a, method = arguments.real(a), arguments.choice(method, "method", METHODS)
    local dtype = dtypes.promote_weak(convert.result_type({ a, q }, 2), "f")
    local rows, shape = sorted_rows(a, axis, keepdims)
    local count = shapes.length(rows, 2)
    if count == 0 then errors.raise("an empty axis of the shape %s has no quantiles", a.shape) end

    -- Levels that Lua knows are placed in float64, whatever the device and the default float.
    q = arguments.real(type(q) == "cdata" and q or asarray(q, dtypes.float64))
    local place = dispatch.is_followed(q) and neighbours or known_neighbours
    local below, above, fraction = place(q, whole, count, method, dtype)
    local columns = ops.transpose(rows)
    local results = ops.take(columns, below, 1)
    if not PICKS_ONE[method] then
      local float = dtypes.promote_weak(dtypes.of(a), "f")
      results = interpolate(ops.cast(results, float), ops.cast(ops.take(columns, above, 1), float), fraction)
    end
    return ops.reshape(with_nan_spread(results, rows), shapes.splice(shape, 1, 0, shapes.of(q)))
  end
end

takes.quantile = "a, q, axis?, *, method?, keepdims?"
---The values below which the fractions `q` of the elements lie. The axes of `q` come first.
---@type tnp.Quantile
M.quantile = quantile(1)

takes.percentile = takes.quantile
---As `quantile`, with `q` from 0 to 100.
---@type tnp.Quantile
M.percentile = quantile(100)

return M
