-- Differences, integrals and interpolation of sampled values.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local fusing = require "tnp.transforms.compile.fusing"
local joining = require "tnp.numpy.joining"
local ops = require "tnp.primitives"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local sorting = require "tnp.numpy.sorting"
local storage = require "tnp.runtime.storage"

local asarray, narrow, raise = convert.asarray, ops.narrow, errors.raise

---@class tnp
local M, takes = api.module()

---Views without the first element along an axis, and without the last.
---@param x tnp.Array
---@param axis integer
---@return tnp.Array later, tnp.Array earlier
local function neighbours(x, axis)
  local count = math.max(shapes.length(x, axis) - 1, 0)
  return narrow(x, axis, 2, count), narrow(x, axis, 1, count)
end

takes.diff = "a, n?, axis?, prepend?, append?"
---The difference between neighbours along an axis, taken `n` times.
---
---    print(tnp.diff { 1, 4, 9, 16 }) --> [3. 5. 7.]
---@param a tnp.ArrayLike
---@param n? integer|table 1 by default
---@param axis? tnp.Axis the last by default
---@param prepend? tnp.ArrayLike values to put before `a` first; none by default
---@param append? tnp.ArrayLike values to put after it; none by default
---@return tnp.Array
function M.diff(a, n, axis, prepend, append)
  a, n = asarray(a), arguments.count(n, "n", 1)
  if n == 0 then return ops.copy(a) end
  axis = arguments.axis(axis, a._ndim, -1)
  local parts = { a }
  if type(prepend) ~= "nil" then table.insert(parts, 1, prepend) end
  if type(append) ~= "nil" then table.insert(parts, append) end
  if #parts > 1 then
    parts = convert.promote_all(parts)
    for i, part in ipairs(parts) do
      if part._ndim == 0 then parts[i] = ops.broadcast(part, shapes.splice(shapes.of(a), axis, 1, { 1 })) end
    end
    a = joining.concatenate(parts, axis)
  end
  local difference = dtypes.of(a) == dtypes.bool and ops.not_equal or ops.subtract
  for _ = 1, math.min(n, shapes.length(a, axis) + 1) do
    a = difference(neighbours(a, axis))
  end
  return a
end

---A vector made to run along one axis of `x`.
---@param vector tnp.Array
---@param x tnp.Array
---@param axis integer
local function lined_up(vector, x, axis) return ops.pad_rank(vector, x._ndim - axis + 1, 2) end

---The derivative along one axis, from the parabola through each three neighbours.
---@param f tnp.Array
---@param axis integer
---@param spacing tnp.ArrayLike one distance, or the coordinates
---@param edge_order 1|2
---@return tnp.Array
local function derivative(f, axis, spacing, edge_order)
  local length, dtype, given = shapes.length(f, axis), dtypes.of(f), asarray(spacing)
  if length <= edge_order then
    raise("axis %d needs at least %d elements, not %d", axis, edge_order + 1, length)
  end
  local gaps
  if given._ndim == 0 then
    gaps = ops.broadcast(asarray(spacing, dtype), { length - 1 })
  elseif shapes.has(given, { length }) then
    gaps = ops.cast(M.diff(ops.cast(given, dtypes.promote_weak(dtypes.of(given), "f"))), dtype)
  else
    raise("got coordinates of shape %s for a length of %d", given.shape, length)
  end
  local slopes = M.diff(f, 1, axis) / lined_up(gaps, f, axis)
  local first, last = narrow(slopes, axis, 1, 1), narrow(slopes, axis, length - 1, 1)

  local after, before = neighbours(gaps, 1)
  local share = lined_up(before / (before + after), f, axis)
  local right, left = neighbours(slopes, axis)
  if edge_order == 2 then
    first = first - (narrow(right, axis, 1, 1) - first) * narrow(share, 1, 1, 1)
    last = last + (last - narrow(left, axis, length - 2, 1)) * (1 - narrow(share, 1, length - 2, 1))
  end
  if given._ndim > 0 then
    return ops.concatenate({ first, left * (1 - share) + right * share, last }, axis)
  end
  local rise = narrow(f, axis, 3, length - 2) - narrow(f, axis, 1, length - 2)
  return ops.concatenate({ first, rise / (2 * asarray(spacing, dtype)), last }, axis)
end

takes.gradient = "y, ..."
---Estimates the derivative of sampled values along each axis, by finite differences. The keywords are:
---
---- `axis`: the axes to differentiate along; all by default.
---- `edge_order`: the order of accuracy at the ends, 1 or 2; 1 by default.
---
---    print(tnp.gradient({ 0, 1, 4, 9 }, 0.5)) --> [ 2.  4.  8. 10.]
---@param y tnp.ArrayLike
---@param ... tnp.ArrayLike a spacing or the coordinates for each axis, then the keywords; spacing is 1 by default
---@return tnp.Array|tnp.Array[] derivatives a list, unless there is one axis
function M.gradient(y, ...)
  local spacings, keywords = api.variadic({ "axis", "edge_order" }, ...)
  y = asarray(y)
  y = ops.cast(y, dtypes.promote_weak(dtypes.of(y), "f"))
  local axes, edge_order =
    shapes.axes(keywords.axis, y._ndim), arguments.whole(keywords.edge_order, "edge_order", 1)
  if edge_order ~= 1 and edge_order ~= 2 then raise("edge_order must be 1 or 2, not %d", edge_order) end
  if #spacings ~= #axes and (#spacings > 1 or asarray(spacings[1] or 1)._ndim > 0) then
    raise("got %d spacings for %d axes", #spacings, #axes)
  end
  local derivatives = {}
  for i, axis in ipairs(axes) do
    derivatives[i] = ops.widened(derivative, y, axis, spacings[i] or spacings[1] or 1, edge_order)
  end
  return #axes == 1 and derivatives[1] or derivatives
end

takes.trapezoid = "y, x?, dx?, axis?"
---The integral of samples along an axis, by the trapezoidal rule.
---
---    print(tnp.trapezoid({ 0, 2, 2 }, { 0, 1, 4 })) --> 7.0
---@param y tnp.ArrayLike
---@param x? tnp.ArrayLike the samples' coordinates; evenly spaced by default
---@param dx? tnp.ArrayLike their spacing, if it is even; 1 by default
---@param axis? integer the last by default
---@return tnp.Array
function M.trapezoid(y, x, dx, axis)
  local dtype = dtypes.promote_weak(convert.result_type({ y, x or dx or 1 }, 2), "f")
  y = asarray(y, dtype)
  axis = arguments.axis(axis, y._ndim, -1)
  local gaps = asarray(x or dx or 1, dtype)
  if x then
    gaps = gaps._ndim == 1 and lined_up(M.diff(gaps), y, axis) or M.diff(ops.pad_rank(gaps, y._ndim), 1, axis)
  end
  local areas = gaps * ops.add(neighbours(y, axis)) / 2
  return ops.sum(areas, { axis + areas._ndim - y._ndim })
end

---The points of one period in order, with one more from each neighbouring period.
---@param xp tnp.Array
---@param fp tnp.Array
---@param period number
local function periodic(xp, fp, period)
  local order = ops.argsort(xp % period, 1)
  xp, fp = ops.take(xp % period, order, 1), ops.take(fp, order, 1)
  local function wrapped(x, shift)
    return ops.concatenate({ narrow(x, 1, #x, 1) - shift, x, narrow(x, 1, 1, 1) + shift }, 1)
  end
  return wrapped(xp, period), wrapped(fp, 0)
end

---Linear interpolation from `low` to `high`. It is exact at both ends, and correct even if one is infinite or
---their difference overflows.
---@param low tnp.Array
---@param high tnp.Array
---@param fraction tnp.Array
---@return tnp.Array
function M.interpolate(low, high, fraction)
  local rise, rest = high - low, 1 - fraction
  local is_finite = ops.less(ops.absolute(rise), math.huge)
  rise = ops.where(is_finite, rise, 0)
  local from_nearer = ops.where(ops.less(fraction, 0.5), low + rise * fraction, high - rise * rest)
  return ops.where(is_finite, from_nearer, ops.weigh(low, rest) + ops.weigh(high, fraction))
end

---How far `x` is along the way from `first` to `last`. Halves keep the distances from overflowing.
---@return tnp.Array
local function fraction_of(x, first, last)
  local is_open, half_first = ops.equal(first, -math.huge), first / 2
  local width = last / 2 - half_first
  -- If `first` is -inf, the fraction is 1 at every finite point.
  local from_infinity = ops.stop_gradient(ops.where(ops.equal(x, first), 0, 1 - (last - x) / width))
  local is_unusable = ops.bitwise_or(is_open, ops.equal(width, 0))
  return ops.where(is_open, from_infinity, x / 2 - half_first) / ops.where(is_unusable, 1, width)
end

---@param x tnp.Array within the range of `xp`, or NaN
---@param xp tnp.Array
---@param fp tnp.Array
local function between_points(x, xp, fp)
  if #xp == 1 then return ops.select(fp, 1, 1) end
  if dtypes.of(fp).kind == "c" then -- so that an infinity in one part leaves the other alone
    return ops.complex(between_points(x, xp, ops.real(fp)), between_points(x, xp, ops.imag(fp)))
  end
  local segment = sorting.searchsorted(narrow(xp, 1, 2, #xp - 2), x, "right")
  local following = segment + 1
  local first, low = ops.take(xp, segment, 1), ops.take(fp, segment, 1)
  local last, high = ops.take(xp, following, 1), ops.take(fp, following, 1)
  local value = M.interpolate(low, high, fraction_of(x, first, last))
  -- An infinite rise over an infinite width gives NaN. A flat segment keeps its value, whatever its width.
  local is_unbounded = ops.bitwise_and(ops.less(first, x), ops.equal(last / 2 - first / 2, math.huge))
  local is_steep = ops.equal(ops.absolute(high / 2 - low / 2), math.huge)
  value = ops.where(ops.bitwise_and(is_unbounded, is_steep), 0 / 0, value)
  local is_level = ops.bitwise_and(ops.equal(low, high), ops.equal(x, x))
  local is_high = ops.bitwise_or(ops.equal(x, last), ops.bitwise_and(is_level, ops.not_equal(value, value)))
  return ops.where(is_high, high, value)
end

---Whether Lua can read the elements of a vector as numbers.
local function is_readable(x)
  return storage.is_array(x)
    and storage.is_stored(x)
    and x._device == 0
    and x._ndim == 1
    and dtypes.of(x).kind == "f"
end

---`interp` of one number in Lua, if it lies between two points and nothing overflows.
---@param x number
---@return number?
local function between_finite_points(x, xp, fp)
  if scopes.open > 0 or not (is_readable(xp) and is_readable(fp)) or #xp ~= #fp then return nil end
  local after = sorting.search_for_one(xp, x, true)
  if after == 1 or after > #xp then return nil end
  local first, low, high = xp[after - 1], fp[after - 1], fp[after]
  local width, rise = xp[after] - first, high - low
  local is_finite = math.abs(width * rise) < math.huge
  if not is_finite then return nil end
  local fraction = (x - first) / width
  return fraction < 0.5 and low + rise * fraction or high - rise * (1 - fraction)
end

takes.interp = "x, xp, fp, left?, right?, period?"
---Linear interpolation: the values at `x` of the lines that join the points (`xp`, `fp`). `xp` must rise.
---
---    print(tnp.interp({ 0.5, 2, 9 }, { 0, 1, 3 }, { 0, 10, 50 })) --> [ 5. 30. 50.]
---@param x tnp.ArrayLike
---@param xp tnp.ArrayLike
---@param fp tnp.ArrayLike
---@param left? tnp.ArrayLike the value before the first point; that point's by default
---@param right? tnp.ArrayLike the value after the last point; that point's by default
---@param period? number the distance after which the coordinates repeat, as for angles; none by default
---@return tnp.Array
function M.interp(x, xp, fp, left, right, period)
  local is_plain = type(x) == "number"
    and not (left or right or period)
    and dtypes.default_float == dtypes.float64
  local value = is_plain and between_finite_points(x --[[@as number]], xp, fp)
  if value then return asarray(value) end

  local real = dtypes.promote(dtypes.real(convert.result_type({ x, xp, fp }, 3)), dtypes.default_float)
  local dtype = convert.result_type({ fp }, 1).kind == "c" and dtypes.complex(real) or real
  x = asarray(storage.is_array(x) and arguments.real(x) or x, real)
  xp, fp = arguments.ranked(asarray(xp, real), "xp", 1, 1), arguments.ranked(asarray(fp, dtype), "fp", 1, 1)
  if #xp ~= #fp or #xp == 0 then raise("xp and fp need one length above 0, not %d and %d", #xp, #fp) end
  if period then
    period = math.abs(arguments.number(period, "period"))
    if period == 0 then raise "the period must not be 0" end
    x, xp, fp = x % period, periodic(xp, fp, period)
  end
  local first = ops.select(xp, 1, 1)
  local is_before, is_after = ops.less(x, first), ops.greater(x, ops.select(xp, 1, #xp))
  local within = ops.where(ops.bitwise_or(is_before, is_after), first, x)
  local inside = fusing.call(within._size, between_points, within, xp, fp)
  left, right = asarray(left or ops.select(fp, 1, 1), dtype), asarray(right or ops.select(fp, 1, #fp), dtype)
  return ops.where(is_before, left, ops.where(is_after, right, inside))
end

return M
