-- Sums, products, extremes and running totals.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local reducing = require "tnp.numpy.reducing"
local shapes = require "tnp.runtime.shapes"
local values = require "tnp.array.values"

local asarray, masked, raise = convert.asarray, reducing.masked, errors.raise

---@class tnp
local M, takes = api.module()

---@alias tnp.Total fun(a: tnp.ArrayLike, axis?: tnp.Axes, dtype?: tnp.DTypeLike, keepdims?: boolean,
---  initial?: tnp.ArrayLike, where?: tnp.ArrayLike): tnp.Array
---@alias tnp.Extreme fun(a: tnp.ArrayLike, axis?: tnp.Axes, keepdims?: boolean|table,
---  initial?: tnp.ArrayLike, where?: tnp.ArrayLike): tnp.Array
---@alias tnp.ArgExtreme fun(a: tnp.ArrayLike, axis?: tnp.Axis, keepdims?: boolean|table): tnp.Array
---@alias tnp.Truth fun(a: tnp.ArrayLike, axis?: tnp.Axes, keepdims?: boolean|table,
---  where?: tnp.ArrayLike): tnp.Array|boolean
---@alias tnp.Running fun(a: tnp.ArrayLike, axis?: tnp.Axis, dtype?: tnp.DTypeLike): tnp.Array
---@alias tnp.Cumulative fun(x: tnp.ArrayLike, axis?: tnp.Axis, dtype?: tnp.DTypeLike,
---  include_initial?: boolean): tnp.Array

---@param initial tnp.ArrayLike
---@param like tnp.Array
---@return tnp.Array
local function initial_like(initial, like)
  initial = asarray(initial, dtypes.of(like))
  if initial._ndim > 0 then raise("initial must be one value, not of shape %s", shapes.text_of(initial)) end
  return initial
end

---@param reduce function
---@param combine tnp.Binary
---@param identity 0|1
---@param mask_of fun(x: tnp.Array, where: any): tnp.Array?
---@return tnp.Total
local function total(reduce, combine, identity, mask_of)
  return function(a, axis, dtype, keepdims, initial, where)
    a = asarray(a)
    local terms = masked(a, mask_of(a, where), identity)
    local result = reduce(terms, reducing.axes(a, axis), reducing.keepdims(keepdims), arguments.dtype(dtype))
    return type(initial) == "nil" and result or combine(result, initial_like(initial, result))
  end
end

takes.sum = "a, axis?, dtype?, keepdims?, *, initial?, where?"
---The sum over all axes, or the given ones. Integers are summed in 64 bits.
---
---    local m = tnp.array { { 1, 2 }, { 3, 4 } }
---    print(tnp.sum(m)) --> 10.0
---    print(tnp.sum(m, 1)) --> [4. 6.]
---    print(m:sum { axis = 2, keepdims = true })
---    --> [[3.]
---    -->  [7.]]
---@type tnp.Total
M.sum = total(ops.sum, ops.add, 0, reducing.mask)

takes.nansum = takes.sum
---The sum, ignoring NaN.
---
---    print(tnp.nansum { 1, tnp.nan, 3 }) --> 4.0
---@type tnp.Total
M.nansum = total(ops.sum, ops.add, 0, reducing.mask_without_nan)

takes.prod = takes.sum
---The product over all axes, or the given ones.
---
---    print(tnp.prod(tnp.arange(1, 6))) --> 120
---@type tnp.Total
M.prod = total(ops.prod, ops.multiply, 1, reducing.mask)

takes.nanprod = takes.sum
---The product, ignoring NaN.
---
---    print(tnp.nanprod { 2, tnp.nan, 3 }) --> 6.0
---@type tnp.Total
M.nanprod = total(ops.prod, ops.multiply, 1, reducing.mask_without_nan)

---@param x tnp.Array
---@param axes integer[]?
local function check_not_empty(x, axes)
  if x._size == 0 and reducing.count(x, axes) == 0 then
    raise("an empty axis of the shape %s has no greatest or least element", shapes.text_of(x))
  end
end

---@param reduce function
---@param combine tnp.Binary
---@return tnp.Extreme
local function extreme(reduce, combine)
  return function(a, axis, keepdims, initial, where)
    a, keepdims = asarray(a), reducing.keepdims(keepdims)
    local axes = reducing.axes(a, axis)
    if type(initial) == "nil" then
      if type(where) ~= "nil" then raise "`where` needs `initial`, in case it selects nothing" end
      check_not_empty(a, axes)
      return reduce(a, axes, keepdims)
    end
    initial = initial_like(initial, a)
    if reducing.count(a, axes) == 0 then
      return ops.copy(ops.stretch(initial, reducing.shape(a, axes, keepdims)))
    end
    return combine(reduce(masked(a, reducing.mask(a, where), initial), axes, keepdims), initial)
  end
end

takes.max = "a, axis?, keepdims?, *, initial?, where?"
---The greatest element. It is NaN if any element is.
---
---    print(tnp.max { 3, 9, 4 }) --> 9.0
---    print(tnp.max({ { 1, 8 }, { 5, 2 } }, { axis = 1 })) --> [5. 8.]
---@type tnp.Extreme
M.max = extreme(ops.max, ops.maximum)

takes.amax = takes.max
---The same as `max`.
M.amax = M.max

takes.min = takes.max
---The least element. It is NaN if any element is.
---
---    print(tnp.min { 3, 9, 4 }) --> 3.0
---    print(tnp.min({ { 1, 8 }, { 5, 2 } }, { axis = 2 })) --> [1. 2.]
---@type tnp.Extreme
M.min = extreme(ops.min, ops.minimum)

takes.amin = takes.min
---The same as `min`.
M.amin = M.min

---@param find tnp.Extreme
---@param loser number
---@return tnp.Extreme
local function extreme_ignoring_nan(find, loser)
  return function(a, axis, keepdims, initial, where)
    a = asarray(a)
    local is_number = reducing.mask_without_nan(a)
    local result = find(masked(a, is_number, loser), axis, keepdims, initial, where)
    if not is_number or type(initial) ~= "nil" then return result end
    return masked(result, ops.any(is_number, reducing.axes(a, axis), reducing.keepdims(keepdims)), 0 / 0)
  end
end

takes.nanmax = takes.max
---The greatest element, ignoring NaN unless there is nothing else.
---
---    print(tnp.nanmax { 1, tnp.nan, 3 }) --> 3.0
---@type tnp.Extreme
M.nanmax = extreme_ignoring_nan(M.max, -math.huge)

takes.nanmin = takes.max
---The least element, ignoring NaN unless there is nothing else.
---
---    print(tnp.nanmin { 1, tnp.nan, 3 }) --> 1.0
---@type tnp.Extreme
M.nanmin = extreme_ignoring_nan(M.min, math.huge)

takes.ptp = "a, axis?, keepdims?"
---The range of the values, or "peak to peak": the greatest minus the least.
---
---    print(tnp.ptp { 3, 9, 4 }) --> 6.0
---@param a tnp.ArrayLike
---@param axis? tnp.Axes
---@param keepdims? boolean|table
---@return tnp.Array
function M.ptp(a, axis, keepdims) return M.max(a, axis, keepdims) - M.min(a, axis, keepdims) end

---@param find function
---@return tnp.ArgExtreme
local function arg_extreme(find)
  return function(a, axis, keepdims)
    a, keepdims = asarray(a), reducing.keepdims(keepdims)
    local x, along = arguments.along(a, axis)
    check_not_empty(x, { along })
    if rawequal(x, a) or not keepdims then return find(x, { along }, keepdims) end
    return ops.reshape(find(x, { along }), shapes.filled(a._ndim, 1))
  end
end

takes.argmax = takes.ptp
---The position of the greatest element. Of equal ones it gives the first, and NaN counts as the greatest.
---
---    print(tnp.argmax { 3, 9, 4 }) --> 2
---@type tnp.ArgExtreme
M.argmax = arg_extreme(ops.argmax)

takes.argmin = takes.ptp
---The position of the least element. Of equal ones it gives the first, and NaN counts as the least.
---
---    print(tnp.argmin({ { 1, 8 }, { 5, 2 } }, { axis = 2 })) --> [1 2]
---@type tnp.ArgExtreme
M.argmin = arg_extreme(ops.argmin)

---@param find tnp.Extreme
---@return tnp.ArgExtreme
local function arg_extreme_ignoring_nan(find)
  return function(a, axis, keepdims)
    a = ops.pad_rank(asarray(a), axis and 1 or 0)
    local best = find(a, axis, true)
    local guard = arguments.check_values("every element is NaN", ops.equal, best, best)
    return arguments.guarded(guard, M.argmax(ops.equal(a, best), axis, keepdims))
  end
end

takes.nanargmax = takes.ptp
---As `argmax`, ignoring NaN. It is an error if there is nothing else.
---
---    print(tnp.nanargmax { tnp.nan, 9, 4 }) --> 2
---@type tnp.ArgExtreme
M.nanargmax = arg_extreme_ignoring_nan(M.nanmax)

takes.nanargmin = takes.ptp
---As `argmin`, ignoring NaN. It is an error if there is nothing else.
---
---    print(tnp.nanargmin { tnp.nan, 9, 4 }) --> 3
---@type tnp.ArgExtreme
M.nanargmin = arg_extreme_ignoring_nan(M.nanmin)

local FIRST_STRETCH, STRETCH_GROWTH = 4096, 16

---`any` or `all` of everything, in ever longer stretches, so that an early answer ends the search.
---@param reduce function
---@param identity boolean
---@param x tnp.Array
---@return boolean
local function search_truth(reduce, identity, x)
  local flat, first, count = ops.ravel(x), 1, FIRST_STRETCH
  while first <= x._size do
    local verdict = values.item(reduce(ops.narrow(flat, 1, first, math.min(count, x._size + 1 - first))))
    if verdict ~= identity then return verdict end
    first, count = first + count, count * STRETCH_GROWTH
  end
  return identity
end

---@param reduce function
---@param identity boolean
---@return tnp.Truth
local function truth(reduce, identity)
  return function(a, axis, keepdims, where)
    a = asarray(a)
    local terms = masked(a, reducing.mask(a, where), identity)
    if reducing.keepdims(keepdims) or type(axis) ~= "nil" then
      return reduce(terms, reducing.axes(a, axis), reducing.keepdims(keepdims))
    end
    local is_long = terms._size > FIRST_STRETCH and terms._device == 0 and terms._contiguous ~= 0
    if is_long and not dispatch.is_tracing() then return search_truth(reduce, identity, terms) end
    return values.item(reduce(terms), "a Lua boolean")
  end
end

takes.any = "a, axis?, keepdims?, *, where?"
---Whether any element is true or not 0. With neither `axis` nor `keepdims` it is a Lua boolean.
---
---    local m = tnp.array { { 0, 0 }, { 0, 7 } }
---    print(tnp.any(m)) --> true
---    print(tnp.any(m, { axis = 2 })) --> [False  True]
---@type tnp.Truth
M.any = truth(ops.any, false)

takes.all = takes.any
---Whether every element is true or not 0. With neither `axis` nor `keepdims` it is a Lua boolean.
---
---    local x = tnp.array { 1, 2, 3 }
---    if tnp.all(x:gt(0)) then print "all are positive" end --> all are positive
---@type tnp.Truth
M.all = truth(ops.all, true)

takes.count_nonzero = takes.ptp
---How many elements are true or not 0.
---
---    print(tnp.count_nonzero(tnp.arange(10):gt(6))) --> 3
---@param a tnp.ArrayLike
---@param axis? tnp.Axes
---@param keepdims? boolean|table
---@return tnp.Array
function M.count_nonzero(a, axis, keepdims)
  return M.sum(asarray(a, dtypes.bool), axis, nil, reducing.keepdims(keepdims))
end

---@param accumulate fun(x: tnp.Array, axis: integer): tnp.Array
---@return tnp.Running
local function running(accumulate)
  return function(a, axis, dtype)
    a = asarray(a)
    local terms = ops.cast(a, dtypes.parse(dtype, dtypes.accumulator(dtypes.of(a))))
    return accumulate(arguments.along(terms, axis))
  end
end

takes.cumsum = "a, axis?, dtype?"
---The running sum along an axis.
---
---    print(tnp.cumsum { 1, 2, 3, 4 }) --> [ 1.  3.  6. 10.]
---@type tnp.Running
M.cumsum = running(ops.cumsum)

takes.cumprod = takes.cumsum
---The running product along an axis.
---
---    print(tnp.cumprod { 1, 2, 3, 4 }) --> [ 1.  2.  6. 24.]
---@type tnp.Running
M.cumprod = running(ops.cumprod)

---@param accumulate tnp.Running
---@param identity 0|1
---@return tnp.Cumulative
local function cumulative(accumulate, identity)
  return function(x, axis, dtype, include_initial)
    x = asarray(x)
    if x._ndim > 1 and type(axis) == "nil" then
      raise("an axis is needed for the shape %s", shapes.text_of(x))
    end
    local result = accumulate(x, axis, dtype)
    if not arguments.flag(include_initial, "include_initial") then return result end
    axis = arguments.axis(axis, result._ndim, 1)
    local first = ops.stretch(asarray(identity, dtypes.of(result)), reducing.shape(result, { axis }, true))
    return ops.concatenate({ first, result }, axis)
  end
end

takes.cumulative_sum = "x, axis?, dtype?, include_initial?"
---The running sum, which starts with 0 if `include_initial` is true.
---
---    print(tnp.cumulative_sum({ 1, 2, 3 }, { include_initial = true })) --> [0. 1. 3. 6.]
---@type tnp.Cumulative
M.cumulative_sum = cumulative(M.cumsum, 0)

takes.cumulative_prod = takes.cumulative_sum
---The running product, which starts with 1 if `include_initial` is true.
---
---    print(tnp.cumulative_prod({ 2, 3, 4 }, { include_initial = true })) --> [ 1.  2.  6. 24.]
---@type tnp.Cumulative
M.cumulative_prod = cumulative(M.cumprod, 1)

fusing.when_large(M, { "nansum", "nanmax", "nanmin", "count_nonzero" })

return M
