-- Counting values into bins.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local calculus = require "tnp.numpy.calculus"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local logic = require "tnp.numpy.logic"
local ops = require "tnp.primitives"
local positions = require "tnp.array.positions"
local ranges = require "tnp.numpy.ranges"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local sorting = require "tnp.numpy.sorting"

local asarray, raise = convert.asarray, errors.raise

---@class tnp
local M, takes = api.module()

---The sum of the weights, or the count, at each position up to `length`.
---@param places tnp.Array
---@param length integer
---@param weights any
---@return tnp.Array
local function tally(places, length, weights)
  local amounts = weights and asarray(weights) or ops.stretch(asarray(1, dtypes.int64), shapes.of(places))
  if not shapes.match(amounts, places) then
    raise("got weights of shape %s for values of shape %s", amounts.shape, places.shape)
  end
  amounts = weights and ops.ravel(amounts) or ops.full({ 1 }, 1, dtypes.int64)
  return ops.scatter_add(ops.zeros_view(amounts, { length }), ops.ravel(places), amounts, 1)
end

---@param places tnp.Array
local function greatest_position(places)
  if places._size == 0 then return 0 end
  local least = ops.min(places):item()
  if least < 1 then raise("cannot count %s: result[i] counts i, and tnp counts from 1", tostring(least)) end
  return shapes.whole(ops.max(places), "the greatest value")
end

takes.bincount = "x, weights?, minlength?"
---How often each whole number from 1 up occurs: `result[i]` counts `i`.
---@param x tnp.ArrayLike
---@param weights? tnp.ArrayLike to be summed in place of ones
---@param minlength? integer
---@return tnp.Array
function M.bincount(x, weights, minlength)
  local places = positions.parse(x)
  if places._ndim ~= 1 then raise("x must be a vector, but has the shape %s", places.shape) end
  dispatch.check_readable(places, "a shape that depends on data")
  local length = math.max(scopes.aside(greatest_position, places), arguments.count(minlength, "minlength", 0))
  if weights then
    weights = asarray(weights, dtypes.promote(convert.result_type({ weights }, 1), dtypes.default_float))
  end
  return tally(places, length, weights)
end

local function is_range(low, high)
  return ops.bitwise_and(ops.less_equal(low, high), logic.isfinite(ops.subtract(high, low)))
end

---@param x tnp.Array
---@param count integer
---@return tnp.Array
local function even_edges(x, count, range)
  if count < 1 then raise("there must be at least one bin, not %d", count) end
  local dtype = dtypes.promote_weak(dtypes.of(x), "f")
  local ends = range and arguments.list(range, "range")
    or x._size > 0 and { ops.min(x), ops.max(x) }
    or { 0, 1 }
  if #ends ~= 2 then raise("range must be a pair, not a list of %d", #ends) end
  local computed =
    dtypes.promote(dtypes.promote(dtype, dtypes.float32), range and dtypes.default_float or dtype)
  local low, high = asarray(ends[1], computed), asarray(ends[2], computed)
  local guard = arguments.check_values("the range must be finite, and rise", is_range, low, high)
  local margin = ops.cast(ops.equal(low, high), computed) / 2
  local edges = ranges.linspace(low - margin, high + margin, count + 1, true, false, dtype)
  return arguments.guarded(guard, edges)
end

takes.histogram = "a, bins?, range?, density?, weights?"
---The count in each bin, and the bins' edges. Each bin holds its left edge, and the last one both.
---@param a tnp.ArrayLike
---@param bins? tnp.ArrayLike how many equal bins (10), or their edges
---@param range? number[]|table of the equal bins; by default that of the values
---@param density? boolean true to scale the counts so that they integrate to 1
---@param weights? tnp.ArrayLike to be summed in place of ones
---@return tnp.Array counts, tnp.Array edges
function M.histogram(a, bins, range, density, weights)
  a = arguments.real(a)
  local edges
  if bins and asarray(bins)._ndim > 0 then
    edges = arguments.real(arguments.ranked(bins --[[@as tnp.ArrayLike]], "bins", 1, 1))
    if #edges < 2 then raise("bins need at least two edges, not %d", #edges) end
    local guard = arguments.check_values("the edges must rise", sorting.is_ascending, edges)
    edges = ops.copy(arguments.guarded(guard, edges))
  else
    edges = even_edges(a, arguments.whole(bins, "bins", 10), range)
  end

  -- The first and last places collect what lies outside.
  local count = #edges - 1
  local is_on_last = ops.equal(a, ops.select(edges, 1, count + 1))
  local places = ops.where(is_on_last, count + 1, sorting.searchsorted(edges, a, "right"))
  local counts = ops.copy(ops.narrow(tally(places, count + 2, weights), 1, 2, count))
  if not arguments.flag(density, "density") then return counts, edges end
  local widths = ops.cast(calculus.diff(edges), dtypes.promote(dtypes.of(edges), dtypes.default_float))
  return counts / widths / ops.sum(counts), edges
end

return M
