-- Means, spreads and correlations.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local fusing = require "tnp.transforms.compile.fusing"
local magnitudes = require "tnp.numpy.magnitudes"
local ops = require "tnp.primitives"
local reducing = require "tnp.numpy.reducing"
local shapes = require "tnp.runtime.shapes"

local asarray, flag, masked, raise = convert.asarray, arguments.flag, reducing.masked, errors.raise

---@class tnp
local M, takes = api.module()

---@alias tnp.Mean fun(a: tnp.ArrayLike, axis?: tnp.Axes, dtype?: tnp.DTypeLike, keepdims?: boolean,
---  where?: tnp.ArrayLike): tnp.Array
---@alias tnp.Spread fun(a: tnp.ArrayLike, axis?: tnp.Axes, dtype?: tnp.DTypeLike, ddof?: number,
---  keepdims?: boolean, where?: tnp.ArrayLike, correction?: number, mean?: tnp.ArrayLike): tnp.Array
---@alias tnp.MaskRule fun(x: tnp.Array, where: any): tnp.Array?

---The type of a statistic of `x`, and the type to compute it in.
---@param x tnp.Array
---@return tnp.DType, tnp.DType
local function types_for(x, dtype)
  local result = dtypes.parse(dtype, dtypes.promote_weak(dtypes.of(x), "f"))
  return result, result.inexact and dtypes.promote(result, dtypes.float32) or dtypes.default_float
end

---How many elements go into each result: a number, or an array if a mask chooses them.
---@param x tnp.Array
---@param mask tnp.Array?
---@param dtype tnp.DType
---@return number|tnp.Array
local function count_of(x, axes, keepdims, mask, dtype)
  return mask and ops.cast(ops.sum(mask, axes, keepdims), dtypes.real(dtype)) or reducing.count(x, axes)
end

---@param x tnp.Array
---@param mask tnp.Array?
---@param dtype tnp.DType
---@return tnp.Array
local function mean_of(x, axes, keepdims, mask, dtype)
  return ops.sum(masked(x, mask, 0), axes, keepdims, dtype) / count_of(x, axes, keepdims, mask, dtype)
end

---@param mask_of tnp.MaskRule
---@return tnp.Mean
local function mean(mask_of)
  return function(a, axis, dtype, keepdims, where)
    a = asarray(a)
    local result, computed = types_for(a, dtype)
    local axes, mask = reducing.axes(a, axis), mask_of(a, where)
    if not result.inexact then a = ops.cast(a, result) end -- As in NumPy, each term loses its fraction.
    return ops.cast(mean_of(a, axes, reducing.keepdims(keepdims), mask, computed), result)
  end
end

takes.mean = "a, axis?, dtype?, keepdims?, *, where?"
---The mean over all axes, or the given ones.
---
---    print(tnp.mean { 1, 2, 6 }) --> 3.0
---    print(tnp.mean({ { 1, 2 }, { 3, 6 } }, { axis = 1 })) --> [2. 4.]
---@type tnp.Mean
M.mean = mean(reducing.mask)

takes.nanmean = takes.mean
---The mean, ignoring NaN.
---
---    print(tnp.nanmean { 1, tnp.nan, 3 }) --> 2.0
---@type tnp.Mean
M.nanmean = mean(reducing.mask_without_nan)

---@alias tnp.SpreadRule fun(deviations: tnp.Array, axes: integer[]?, keepdims: boolean, freedom: any): tnp.Array

---@type tnp.SpreadRule
local function variance_from(deviations, axes, keepdims, freedom)
  return ops.sum(magnitudes.squares_of(deviations), axes, keepdims) / freedom
end

---@param mask_of tnp.MaskRule
---@param measure tnp.SpreadRule
---@return tnp.Spread
local function spread(mask_of, measure)
  return function(a, axis, dtype, ddof, keepdims, where, correction, known_mean)
    if ddof and correction then raise "`ddof` and `correction` are the same; give only one" end
    a, keepdims, ddof =
      asarray(a), reducing.keepdims(keepdims), arguments.number(ddof or correction, "ddof", 0)
    local axes, mask = reducing.axes(a, axis), mask_of(a, where)
    local result, computed = types_for(a, dtype)
    if dtypes.of(a).kind == "c" then computed = dtypes.complex(computed) end

    local centre = known_mean and ops.stretch(asarray(known_mean, computed), shapes.of(a))
      or mean_of(a, axes, true, mask, computed)
    local deviations = masked(ops.cast(a, computed) - centre, mask, 0)
    local freedom = count_of(a, axes, keepdims, mask, computed) - ddof
    local divisor = mask and ops.maximum(freedom, 0) or math.max(freedom --[[@as number]], 0)
    local measured = measure(deviations, axes, keepdims, divisor)
    if mask and mask_of == reducing.mask_without_nan then
      measured = masked(measured, ops.greater(freedom, 0), 0 / 0)
    end
    return ops.cast(measured, dtype and result or dtypes.real(result))
  end
end

takes.var = "a, axis?, dtype?, ddof?, keepdims?, *, where?, correction?, mean?"
---The variance: the mean of the squared deviations from the mean.
---
---    print(tnp.var { 1, 3 }) --> 1.0
---    print(tnp.var({ 1, 3 }, { ddof = 1 })) --> 2.0
---@type tnp.Spread
M.var = spread(reducing.mask, variance_from)

takes.std = takes.var
---The standard deviation, the square root of `var`.
---
---    print(tnp.std { 2, 4, 4, 4, 5, 5, 7, 9 }) --> 2.0
---@type tnp.Spread
M.std = spread(reducing.mask, magnitudes.root_of_squares)

takes.nanvar = takes.var
---The variance, ignoring NaN.
---
---    print(tnp.nanvar { 1, tnp.nan, 5 }) --> 4.0
---@type tnp.Spread
M.nanvar = spread(reducing.mask_without_nan, variance_from)

takes.nanstd = takes.var
---The standard deviation, ignoring NaN.
---
---    print(tnp.nanstd { 1, tnp.nan, 5 }) --> 2.0
---@type tnp.Spread
M.nanstd = spread(reducing.mask_without_nan, magnitudes.root_of_squares)

---Weights with one axis for each of `axes`, made to broadcast against `x`.
---@param weights tnp.Array
---@param x tnp.Array
---@param axes integer[]?
---@return tnp.Array
function M.lined_up(weights, x, axes)
  if shapes.match(weights, x) then return weights end
  local expected, order, extra = {}, {}, weights._ndim
  for i, axis in ipairs(axes or {}) do
    expected[i], order[axis] = shapes.length(x, axis), i
  end
  if not axes or not shapes.has(weights, expected) then
    raise("weights of shape %s match neither the shape %s nor its given axes", weights.shape, x.shape)
  end
  for axis = 1, x._ndim do
    if not order[axis] then
      order[axis], extra = extra + 1, extra + 1
    end
  end
  return ops.transpose(ops.pad_rank(weights, x._ndim, weights._ndim + 1), order)
end

takes.average = "a, axis?, weights?, returned?, keepdims?"
---The weighted mean.
---
---    print(tnp.average({ 10, 20 }, { weights = { 3, 1 } })) --> 12.5
---@param a tnp.ArrayLike
---@param axis? tnp.Axes
---@param weights? tnp.ArrayLike in the shape of `a`, or of the given axes; all equal by default
---@param returned? boolean true to get the sum of the weights as a second result; false by default
---@param keepdims? boolean
---@return tnp.Array mean, tnp.Array? weight
function M.average(a, axis, weights, returned, keepdims)
  a, keepdims = asarray(a), reducing.keepdims(keepdims)
  local axes = reducing.axes(a, axis)
  local average, weight
  if type(weights) == "nil" then
    average = M.mean(a, axes, nil, keepdims)
    weight = asarray(reducing.count(a, axes), dtypes.of(average))
  else
    local dtype = convert.result_type({ a, weights }, 2)
    if not dtypes.of(a).inexact then dtype = dtypes.promote(dtype, dtypes.default_float) end
    weights = M.lined_up(asarray(weights, dtype), a, axes)
    weight = ops.sum(weights, axes, keepdims)
    local guard = arguments.check_values("the weights sum to 0", ops.not_equal, weight, 0)
    average = arguments.guarded(guard, ops.sum(ops.cast(a, dtype) * weights, axes, keepdims) / weight)
  end
  if flag(returned, "returned") then return average, ops.copy(ops.stretch(weight, shapes.of(average))) end
  return average
end

---The variables of `m` and `y`, one to a row.
---@return tnp.Array
local function variables_of(m, y, rowvar, dtype)
  local parts = { m, y }
  dtype = dtypes.parse(dtype, dtypes.promote(convert.result_type(parts), dtypes.default_float))
  rowvar = flag(rowvar, "rowvar", true)
  for i, value in ipairs(parts) do
    local x = arguments.ranked(asarray(value, dtype), i == 1 and "m" or "y", 1, 2)
    parts[i] = (rowvar or x._ndim == 1) and ops.pad_rank(x, 2) or ops.transpose(x)
  end
  if not y then return parts[1] end
  local first, second = shapes.length(parts[1], 2), shapes.length(parts[2], 2)
  if first ~= second then raise("the variables have %d and %d observations", first, second) end
  return ops.concatenate(parts, 1)
end

local function is_count(x) return ops.equal(ops.absolute(ops.floor(x)), x) end
local function is_not_negative(x) return ops.invert(ops.less(x, 0)) end

---@param variables tnp.Array
---@param name string
---@param holds fun(x: tnp.Array): tnp.Array
---@param demand string
---@return tnp.Array?
local function observation_weights(weights, variables, name, holds, demand)
  if type(weights) == "nil" then return nil end
  local x, count = asarray(weights, dtypes.real(dtypes.of(variables))), shapes.length(variables, 2)
  if not shapes.has(x, { count }) then
    raise("%s has the shape %s, for %d observations", name, x.shape, count)
  end
  return arguments.guarded(arguments.check_values(name .. " must " .. demand, holds, x), x)
end

takes.cov = "m, y?, rowvar?, bias?, ddof?, fweights?, aweights?, dtype?"
---The covariance matrix. Each row of `m` is a variable, and each column an observation.
---
---    print(tnp.cov { { 1, 2, 3 }, { 6, 4, 2 } })
---    --> [[ 1. -2.]
---    -->  [-2.  4.]]
---@param m tnp.ArrayLike
---@param y? tnp.ArrayLike more variables, laid out in the same way; none by default
---@param rowvar? boolean|table false if each variable has a column; true by default
---@param bias? boolean true to divide by the number of observations, and not by one fewer; false by default
---@param ddof? integer what to subtract from that number; by default `bias` decides
---@param fweights? tnp.ArrayLike how often each observation occurs; once by default
---@param aweights? tnp.ArrayLike how much each observation matters; all equally by default
---@param dtype? tnp.DTypeLike by default that of the values, or the default float for integers
---@return tnp.Array
function M.cov(m, y, rowvar, bias, ddof, fweights, aweights, dtype)
  local x = variables_of(m, y, rowvar, dtype)
  ddof = arguments.whole(ddof, "ddof", flag(bias, "bias") and 0 or 1)
  fweights = observation_weights(fweights, x, "fweights", is_count, "be whole numbers that are not negative")
  aweights = observation_weights(aweights, x, "aweights", is_not_negative, "not be negative")
  local weights = fweights and aweights and fweights * aweights or fweights or aweights

  local centre, total = M.average(x, 2, weights, false, true), weights and ops.sum(weights)
  local deviations = x - centre
  local products =
    ops.matmul(deviations, ops.conjugate(ops.transpose(weights and deviations * weights or deviations)))
  local lost = aweights and ddof * ops.sum(weights * aweights) / total or ddof
  local covariance = products
    / (total and ops.maximum(total - lost, 0) or math.max(shapes.length(x, 2) - ddof, 0))
  return covariance._size == 1 and ops.reshape(covariance, {}) or covariance
end

local function within_one(x) return ops.minimum(ops.maximum(x, -1), 1) end

takes.corrcoef = "x, y?, rowvar?, dtype?"
---The matrix of Pearson's correlation coefficients, of variables laid out as for `cov`.
---
---    print(tnp.corrcoef({ 1, 2, 3 }, { 1, 3, 2 }))
---    --> [[1.  0.5]
---    -->  [0.5 1. ]]
---@param x tnp.ArrayLike
---@param y? tnp.ArrayLike more variables, laid out in the same way; none by default
---@param rowvar? boolean|table false if each variable has a column; true by default
---@param dtype? tnp.DTypeLike by default that of the values, or the default float for integers
---@return tnp.Array
function M.corrcoef(x, y, rowvar, dtype)
  local variables = variables_of(x, y, rowvar, dtype)
  if variables._size > 0 and dtypes.of(variables).inexact and not dtypes.of(variables).narrow then
    variables = variables * magnitudes.scale_for(variables, { 2 }) -- which cancels out
  end
  local covariance = M.cov(variables, nil, true, nil, nil, nil, nil, dtypes.of(variables))
  if covariance._ndim == 0 then return covariance / covariance end
  local deviation = ops.sqrt(ops.real(ops.diagonal(covariance)))
  local correlation = covariance / ops.expand_dims(deviation, 2) / deviation
  if dtypes.of(correlation).kind ~= "c" then return within_one(correlation) end
  return ops.complex(within_one(ops.real(correlation)), within_one(ops.imag(correlation)))
end

fusing.when_large(M, { "nanmean", "var", "std", "nanvar", "nanstd" })

return M
