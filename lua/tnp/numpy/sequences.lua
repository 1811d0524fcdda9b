-- Cumulative extremes and NaN-ignoring totals, `ediff1d`, `unwrap` and `trim_zeros`.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local calculus = require "tnp.numpy.calculus"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local reducing = require "tnp.numpy.reducing"
local reductions = require "tnp.numpy.reductions"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local types = require "tnp.numpy.types"

local asarray, narrow, raise = convert.asarray, ops.narrow, errors.raise

---@class tnp
local M, takes = api.module()

---A prefix scan in linear work. Scanning the combined pairs gives the even positions, and those give the odd.
---@param combine tnp.Binary for which `combine(x, x)` is `x`
---@param x tnp.Array
---@param axis integer
---@return tnp.Array
local function prefix_scan(combine, x, axis)
  local length = shapes.length(x, axis)
  if length < 2 then return ops.copy(x) end
  local count = math.floor(length / 2)
  local odd = narrow(x, axis, 1, count, 2)
  local at_even = prefix_scan(combine, combine(odd, narrow(x, axis, 2, count, 2)), axis)
  local before = ops.concatenate({ narrow(x, axis, 1, 1), narrow(at_even, axis, 1, count - 1) }, axis)
  local interleaved = ops.stack({ combine(before, odd), at_even }, axis + 1)
  local result = ops.reshape(interleaved, shapes.splice(shapes.of(x), axis, 1, { 2 * count }))
  if length % 2 == 0 then return result end
  return ops.concatenate(
    { result, combine(narrow(at_even, axis, count, 1), narrow(x, axis, length, 1)) },
    axis
  )
end

---@param combine tnp.Binary
---@return fun(x: tnp.ArrayLike, axis?: tnp.Axis): tnp.Array
local function running(combine)
  return function(x, axis)
    x = asarray(x)
    if x._ndim > 1 and type(axis) == "nil" then raise("an axis is needed for the shape %s", x.shape) end
    return prefix_scan(combine, arguments.along(x, axis))
  end
end

takes.cumulative_max = "x, axis?"
---The greatest so far along an axis, as NumPy's `maximum.accumulate`.
---
---    print(tnp.cumulative_max { 1, 3, 2, 5, 4 }) --> [1. 3. 3. 5. 5.]
---@type fun(x: tnp.ArrayLike, axis?: tnp.Axis): tnp.Array
M.cumulative_max = running(ops.maximum)

takes.cumulative_min = takes.cumulative_max
---The least so far along an axis, as NumPy's `minimum.accumulate`.
---
---    print(tnp.cumulative_min { 4, 5, 2, 3, 1 }) --> [4. 4. 2. 2. 1.]
---@type fun(x: tnp.ArrayLike, axis?: tnp.Axis): tnp.Array
M.cumulative_min = running(ops.minimum)

---@param accumulate tnp.Running
---@param identity 0|1
---@return tnp.Running
local function ignoring_nan(accumulate, identity)
  return function(a, axis, dtype)
    a = asarray(a)
    return accumulate(reducing.masked(a, reducing.mask_without_nan(a), identity), axis, dtype)
  end
end

takes.nancumsum = "a, axis?, dtype?"
---The running sum, with NaN taken as 0.
---
---    print(tnp.nancumsum { 1, tnp.nan, 2 }) --> [1. 1. 3.]
---@type tnp.Running
M.nancumsum = ignoring_nan(reductions.cumsum, 0)

takes.nancumprod = takes.nancumsum
---The running product, with NaN taken as 1.
---
---    print(tnp.nancumprod { 2, tnp.nan, 3 }) --> [2. 2. 6.]
---@type tnp.Running
M.nancumprod = ignoring_nan(reductions.cumprod, 1)

takes.ediff1d = "a, to_end?, to_begin?"
---The differences between neighbours in the flattened array.
---
---    print(tnp.ediff1d({ 1, 4, 9 }, { to_begin = 0 })) --> [0. 3. 5.]
---@param a tnp.ArrayLike
---@param to_end? tnp.ArrayLike values to put after the differences; none by default
---@param to_begin? tnp.ArrayLike values to put before them; none by default
---@return tnp.Array
function M.ediff1d(a, to_end, to_begin)
  a = ops.ravel(asarray(a))
  local function extra(value)
    if type(value) == "nil" then return ops.zeros_view(a, { 0 }) end
    local x = asarray(value, convert.result_type({ a, value }, 2))
    types.check_cast(storage.is_array(value) and value or x, dtypes.of(a))
    return ops.ravel(ops.cast(x, dtypes.of(a)))
  end
  local count = math.max(#a - 1, 0)
  local steps = narrow(a, 1, 2, count) - narrow(a, 1, 1, count)
  if type(to_end) == "nil" and type(to_begin) == "nil" then return steps end
  return ops.concatenate({ extra(to_begin), steps, extra(to_end) }, 1)
end

takes.unwrap = "a, discont?, axis?, *, period?"
---Removes the jumps from a sequence of angles, by adding whole periods.
---
---    print(tnp.unwrap({ 340, 350, 0, 10 }, { period = 360 })) --> [340. 350. 360. 370.]
---@param a tnp.ArrayLike
---@param discont? number|table the greatest jump to leave; half the period by default, and never less
---@param axis? integer the last by default
---@param period? number 2 pi by default
---@return tnp.Array
function M.unwrap(a, discont, axis, period)
  a, period = arguments.ranked(arguments.real(a), "a", 1), period or (2 * math.pi)
  axis = arguments.axis(axis, a._ndim, -1)
  a = ops.cast(a, convert.result_type({ a, period }, 2))
  period = arguments.number(period, "period")
  local half = dtypes.of(a).integer and math.floor(period / 2) or period / 2
  local jumps = calculus.diff(a, 1, axis)
  if jumps._size == 0 then return ops.copy(a) end
  local wrapped = (jumps + half) % period - half
  if 2 * half == period then -- A jump of exactly half keeps its direction.
    wrapped = ops.where(ops.bitwise_and(ops.equal(wrapped, -half), ops.greater(jumps, 0)), half, wrapped)
  end
  local is_small = ops.less(ops.absolute(jumps), arguments.number(discont, "discont", period / 2))
  local corrections = ops.cumsum(ops.where(is_small, 0, wrapped - jumps), axis)
  local count = shapes.length(jumps, axis)
  return ops.update(a, narrow(a, axis, 2, count) + corrections, { [axis] = { 2, count, 1 } })
end

---The part of an axis that is left without its slices of zeros.
---@param x tnp.Array
---@return tnp.Span
local function occupied_span(x, axis, trim)
  local length = shapes.length(x, axis)
  local is_occupied = ops.any(x, shapes.splice(shapes.range(1, x._ndim), axis, 1, {}))
  if not ops.any(is_occupied):item() then return { 1, 0, 1 } end
  local first = trim:find "f" and ops.argmax(is_occupied, { 1 }):item() or 1
  local last = trim:find "b" and length + 1 - ops.argmax(ops.flip(is_occupied, 1), { 1 }):item() or length
  return { first, last - first + 1, 1 }
end

takes.trim_zeros = "a, trim?, axis?"
---A view without leading and trailing zeros.
---
---    print(tnp.trim_zeros { 0, 0, 1, 0, 2, 0 }) --> [1. 0. 2.]
---@param a tnp.ArrayLike
---@param trim? "fb"|"f"|"b"|table "f" for the front, "b" for the back; both by default
---@param axis? tnp.Axes all by default
---@return tnp.Array
function M.trim_zeros(a, trim, axis)
  a = arguments.viewable(a)
  trim = arguments.choice(type(trim) == "string" and trim:lower() or trim, "trim", { "fb", "bf", "f", "b" })
  dispatch.check_readable(a, "a shape that depends on data")
  local spans = {}
  for _, trimmed in ipairs(shapes.axes(axis, a._ndim)) do
    spans[trimmed] = scopes.aside(occupied_span, a, trimmed, trim)
  end
  return ops.slice(a, spans)
end

fusing.when_large(M, { "cumulative_max", "cumulative_min", "nancumsum", "nancumprod", "unwrap" })

return M
