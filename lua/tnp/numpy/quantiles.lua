-- Medians and quantiles.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local calculus = require "tnp.numpy.calculus"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local reducing = require "tnp.numpy.reducing"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local sorting = require "tnp.numpy.sorting"
local statistics = require "tnp.numpy.statistics"

local asarray = convert.asarray

---@class tnp
local M, takes = api.module()

---A matrix with a row for each result, and the shape of the results.
---@param x tnp.Array
---@return tnp.Array, tnp.Shape
local function rows_of(x, axis, keepdims)
  local axes, order = shapes.axes(axis, x._ndim), shapes.range(1, x._ndim)
  table.sort(axes)
  for i = #axes, 1, -1 do
    table.insert(order, x._ndim - #axes + i, table.remove(order, axes[i]))
  end
  local shape = reducing.shape(x, axes, reducing.keepdims(keepdims))
  return ops.reshape(ops.transpose(x, order), { shapes.size(shape), reducing.count(x, axes) }), shape
end

---Gives NaN, in value and gradient, for each row that holds one. The rows are sorted, so any NaN is last.
---@param results tnp.Array with the rows along its last axis
---@param rows tnp.Array
---@return tnp.Array
local function with_nan_spread(results, rows)
  local length = shapes.length(rows, 2)
  if length == 0 or not dtypes.of(rows).inexact then return results end
  local last = ops.select(rows, 2, length)
  return ops.where(ops.equal(last, last), results, ops.cast(last, dtypes.of(results)))
end

---How many numbers each row has before its NaNs, or 1 if it has none.
---@param rows tnp.Array
---@return tnp.Array
local function number_count(rows) return ops.maximum(ops.sum(ops.equal(rows, rows), { 2 }), 1) end

---The mean of each row of at most two values, whose sum may overflow.
---@param middle tnp.Array
---@return tnp.Array
local function midpoints(middle, keepdims)
  local mean = statistics.mean(middle, 2, nil, keepdims)
  if dtypes.of(middle).kind ~= "f" then return mean end
  return ops.where(ops.equal(ops.absolute(mean), math.huge), ops.sum(middle / 2, { 2 }, keepdims), mean)
end

---@alias tnp.Median fun(a: tnp.ArrayLike, axis?: tnp.Axes, keepdims?: boolean, overwrite_input?: boolean): tnp.Array

---@param ignores_nan boolean
---@return tnp.Median
local function median(ignores_nan)
  return function(a, axis, keepdims, overwrite_input)
    arguments.flag(overwrite_input, "overwrite_input")
    local rows, shape = rows_of(asarray(a), axis, keepdims)
    local sorted, length = ops.sort(rows, 2), shapes.length(rows, 2)
    if not (ignores_nan and dtypes.of(rows).inexact and length > 0) then
      local middle = ops.narrow(sorted, 2, math.ceil(length / 2), math.min(2 - length % 2, length))
      return ops.reshape(with_nan_spread(midpoints(middle, false), sorted), shape)
    end
    local count = ops.expand_dims(number_count(sorted), 2)
    local low = ops.gather(sorted, ops.floor_divide(count + 1, 2), 2)
    local high = ops.gather(sorted, ops.floor_divide(count, 2) + 1, 2)
    local between = midpoints(ops.concatenate({ low, high }, 2), true)
    return ops.reshape(ops.where(ops.equal(count % 2, 1), low, between), shape)
  end
end

takes.median = "a, axis?, *, keepdims?, overwrite_input?"
---The middle value, or the mean of the middle two.
---
---    print(tnp.median { 1, 100, 3, 2 }) --> 2.5
---@type tnp.Median
M.median = median(false)

takes.nanmedian = takes.median
---The median, ignoring NaN.
---
---    print(tnp.nanmedian { 1, tnp.nan, 3, 2 }) --> 2.0
---@type tnp.Median
M.nanmedian = median(true)

---The continuous methods of Hyndman and Fan differ only in two constants.
---@return fun(q: tnp.Array, count: integer|tnp.Array): tnp.Array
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

-- With these methods and a list of integer `q`, NumPy gives int64 for an integer array.
local STAYS_WHOLE = { averaged_inverted_cdf = true, interpolated_inverted_cdf = true, weibull = true }

local function is_fraction(q) return ops.bitwise_and(ops.greater_equal(q, 0), ops.less_equal(q, 1)) end

---The levels `q`, which run from 0 to `whole`, as a column of fractions.
---@param q tnp.Array
---@param whole 1|100
---@return tnp.Array
local function fractions(q, whole)
  local dtype = dtypes.promote(dtypes.promote_weak(dtypes.of(q), "f"), dtypes.float32)
  q = ops.cast(ops.reshape(q, { q._size, 1 }), dtype) / whole
  return arguments.guarded(
    arguments.check_values(("q must be from 0 to %d"):format(whole), is_fraction, q),
    q
  )
end

---The positions on either side of each quantile, and how far it lies from the first to the second.
---@param q tnp.Array
---@param whole 1|100
---@param count integer|tnp.Array of every row, or of each
---@param method string
---@param dtype tnp.DType
---@return tnp.Array, tnp.Array, tnp.Array
local function neighbours(q, whole, count, method, dtype)
  q = fractions(q, whole)
  local offset = OFFSETS[method](q, type(count) == "number" and count or asarray(count, dtypes.of(q)))
  local function position(rounded)
    return ops.minimum(ops.maximum(ops.cast(rounded, dtypes.int64) + 1, 1), count)
  end
  local below = ops.floor(offset)
  return position(below), position(ops.ceil(offset)), ops.cast(offset - below, dtype)
end

---As `neighbours`, for levels and counts that no transform follows.
local function known_neighbours(...)
  local below, above, fraction = scopes.aside(neighbours, ...)
  return convert.settled(below), convert.settled(above), convert.settled(fraction)
end

local function is_weighting(weights, total)
  return ops.bitwise_and(ops.greater_equal(weights, 0), ops.less(ops.absolute(ops.log(total)), math.huge))
end

---The first position in each row at which the weights so far reach each fraction of their sum.
---@param weights tnp.Array in the rows' sorted order
---@param q tnp.Array a column
---@return tnp.Array
local function weighted_positions(weights, q)
  local totals = ops.cumsum(ops.cast(weights, dtypes.default_float), 2)
  local count = shapes.length(totals, 2)
  local total = ops.narrow(totals, 2, count, 1)
  local message = "the weights must not be negative, and must have a finite sum above 0"
  local shares =
    arguments.guarded(arguments.check_values(message, is_weighting, weights, total), totals / total)
  shares = ops.where(ops.equal(shares, 0), -1, ops.cast(shares, dtypes.of(q))) -- to skip what weighs nothing
  local found = #shares == 1 and sorting.searchsorted(ops.ravel(shares), q)
    or ops.sum(ops.less(shares, ops.expand_dims(q, 3)), { 3 }) + 1
  return ops.minimum(found, count)
end

---@param rows tnp.Array
---@param weights tnp.Array of the same shape
---@return tnp.Array
local function weighted_quantiles(rows, weights, q, ignores_nan)
  local order = ops.argsort(rows, 2)
  local sorted, ordered = ops.gather(rows, order, 2), ops.gather(weights, order, 2)
  if ignores_nan then
    local is_number = ops.equal(sorted, sorted)
    ordered = ops.where(is_number, ordered, ops.invert(ops.narrow(is_number, 2, 1, 1)))
  end
  local results = ops.gather(ops.transpose(sorted), weighted_positions(ordered, q), 1)
  return ignores_nan and results or with_nan_spread(results, sorted)
end

---@param rows tnp.Array
---@param q tnp.Array
---@param dtype tnp.DType of the fractions between neighbours
---@return tnp.Array
local function plain_quantiles(rows, q, whole, method, dtype, ignores_nan)
  local sorted = ops.sort(rows, 2)
  local count = ignores_nan and number_count(sorted) or shapes.length(sorted, 2)
  local place = (ignores_nan or dispatch.is_followed(q)) and neighbours or known_neighbours
  local below, above, fraction = place(q, whole, count, method, dtype)
  local columns = ops.transpose(sorted)
  local results = ops.gather(columns, below, 1)
  if not PICKS_ONE[method] then
    local float = dtypes.promote_weak(dtypes.of(rows), "f")
    results =
      calculus.interpolate(ops.cast(results, float), ops.cast(ops.gather(columns, above, 1), float), fraction)
  end
  return ignores_nan and results or with_nan_spread(results, sorted)
end

---Whether `q` is integers, which can select only the minimum and the maximum.
---@return boolean
local function are_whole(q)
  local dtype, all_whole = convert.result_type({ q }, 1)
  return all_whole or not dtype.inexact
end

---@alias tnp.Quantile fun(a: tnp.ArrayLike, q: tnp.ArrayLike, axis?: tnp.Axes, method?: string,
---  keepdims?: boolean, weights?: tnp.ArrayLike, overwrite_input?: boolean): tnp.Array

---@param whole 1|100
---@param ignores_nan boolean
---@return tnp.Quantile
local function quantile(whole, ignores_nan)
  return function(a, q, axis, method, keepdims, weights, overwrite_input)
    arguments.flag(overwrite_input, "overwrite_input")
    a, method = arguments.real(a), arguments.choice(method, "method", METHODS)
    if weights and method ~= "inverted_cdf" then errors.raise 'weights need the method "inverted_cdf"' end
    if whole == 1 and are_whole(q) then
      if STAYS_WHOLE[method] and asarray(q)._ndim > 0 and dtypes.of(a).integer then
        a, method = ops.cast(a, dtypes.promote(dtypes.of(a), dtypes.int64)), "lower"
      end
      if method == "linear" then method = "lower" end
    end
    local dtype = dtypes.promote_weak(convert.result_type({ a, q }, 2), "f")
    local rows, shape = rows_of(a, axis, keepdims)
    -- A `q` of Lua numbers stays in float64, whatever the device and the default float.
    q = arguments.real(type(q) == "cdata" and q or asarray(q, dtypes.float64))
    shape = shapes.splice(shape, 1, 0, shapes.of(q))
    if shapes.length(rows, 2) == 0 then
      if ignores_nan then return ops.full(shape, 0 / 0, dtypes.promote_weak(dtypes.of(a), "f")) end
      errors.raise("an empty axis of the shape %s has no quantiles", a.shape)
    end
    local skips = ignores_nan and dtypes.of(a).inexact
    if not weights then return ops.reshape(plain_quantiles(rows, q, whole, method, dtype, skips), shape) end
    weights = statistics.lined_up(arguments.real(weights), a, reducing.axes(a, axis))
    weights = rows_of(ops.stretch(weights, shapes.of(a)), axis)
    return ops.reshape(weighted_quantiles(rows, weights, fractions(q, whole), skips), shape)
  end
end

takes.quantile = "a, q, axis?, *, method?, keepdims?, weights?, overwrite_input?"
---The value below which a fraction `q` of the elements lie. For several fractions, the axes of `q` come first
---in the result.
---
---    print(tnp.quantile({ 10, 20, 30, 40, 50 }, { 0.25, 0.9 })) --> [20. 46.]
---@type tnp.Quantile
M.quantile = quantile(1, false)

takes.percentile = takes.quantile
---As `quantile`, with `q` from 0 to 100.
---
---    print(tnp.percentile({ 10, 20, 30, 40, 50 }, { 25, 90 })) --> [20. 46.]
---@type tnp.Quantile
M.percentile = quantile(100, false)

takes.nanquantile = takes.quantile
---As `quantile`, ignoring NaN.
---
---    print(tnp.nanquantile({ 10, tnp.nan, 30 }, 0.5)) --> 20.0
---@type tnp.Quantile
M.nanquantile = quantile(1, true)

takes.nanpercentile = takes.quantile
---As `percentile`, ignoring NaN.
---
---    print(tnp.nanpercentile({ 10, tnp.nan, 30 }, 75)) --> 25.0
---@type tnp.Quantile
M.nanpercentile = quantile(100, true)

return M
