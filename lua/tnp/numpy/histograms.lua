-- Counting values into bins.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local bin_rules = require "tnp.numpy.bin_rules"
local calculus = require "tnp.numpy.calculus"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local fusing = require "tnp.transforms.compile.fusing"
local logic = require "tnp.numpy.logic"
local ops = require "tnp.primitives"
local positions = require "tnp.array.positions"
local ranges = require "tnp.numpy.ranges"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local sorting = require "tnp.numpy.sorting"
local storage = require "tnp.runtime.storage"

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
  local dtype = dtypes.of(amounts)
  if dtype.inexact then -- Added one by one, float32 weights would drift.
    amounts = ops.cast(amounts, dtypes.promote(dtype, convert.number_type(amounts, places)))
  end
  return ops.cast(ops.scatter_add(ops.zeros_view(amounts, { length }), ops.ravel(places), amounts, 1), dtype)
end

---@param places tnp.Array
local function greatest_position(places)
  if places._size == 0 then return 0 end
  local least = ops.min(places):item()
  if least < 1 then raise("cannot count %s: result[i] counts i, and tnp counts from 1", tostring(least)) end
  return shapes.whole(ops.max(places), "the greatest value")
end

takes.bincount = "x, weights?, minlength?, *, length?"
---How often each whole number from 1 up occurs: `result[i]` counts `i`.
---
---    print(tnp.bincount { 1, 3, 3, 4 }) --> [1 0 2 1]
---@param x tnp.ArrayLike
---@param weights? tnp.ArrayLike a weight for each value, summed in place of ones; none by default
---@param minlength? integer the least length of the result; 0 by default
---@param length? integer a fixed length, for `compile`, which drops greater values; by default the greatest
---@return tnp.Array
function M.bincount(x, weights, minlength, length)
  local places = positions.parse(x)
  if places._ndim ~= 1 then raise("x must be a vector, but has the shape %s", places.shape) end
  minlength = arguments.count(minlength, "minlength", 0)
  if weights then
    weights = asarray(weights, dtypes.promote(convert.result_type({ weights }, 1), dtypes.default_float))
  end
  if type(length) == "nil" then
    dispatch.check_readable(places, "without `length`, a shape that depends on data")
    return tally(places, math.max(scopes.aside(greatest_position, places), minlength), weights)
  end
  length = arguments.count(length, "length")
  local guard = arguments.check_values("result[i] counts i, so none may be below 1", ops.greater, places, 0)
  local counts = tally(ops.minimum(arguments.guarded(guard, places), length + 1), length + 1, weights)
  return ops.copy(ops.narrow(counts, 1, 1, length))
end

local function is_range(low, high)
  return ops.bitwise_and(ops.less_equal(low, high), logic.isfinite(ops.subtract(high, low)))
end

---The outer edges, and the type of all of them.
---@param x tnp.Array
---@return tnp.Array low, tnp.Array high, tnp.DType
local function outer_edges(x, range)
  local ends = range and arguments.list(range, "range")
    or x._size > 0 and { ops.min(x), ops.max(x) }
    or { 0, 1 }
  if #ends ~= 2 then raise("range must be a pair, not a list of %d", #ends) end
  local dtype = dtypes.promote_weak(convert.result_type { x, ends[1], ends[2] }, "f")
  local is_weak = not storage.is_array(ends[1]) and not storage.is_array(ends[2])
  local computed =
    dtypes.promote(dtypes.promote(dtype, dtypes.float32), is_weak and dtypes.default_float or dtype)
  local low, high = asarray(ends[1], computed), asarray(ends[2], computed)
  local guard = arguments.check_values("the range must be finite, and rise", is_range, low, high)
  local margin = ops.cast(ops.equal(low, high), computed) / 2
  return arguments.guarded(guard, low - margin), high + margin, dtype
end

---@param x tnp.Array
---@param bins any a count, the name of a rule, or the edges themselves
---@param weights any
---@return tnp.Array
local function edges_for(x, bins, range, weights)
  if bins and type(bins) ~= "string" and asarray(bins)._ndim > 0 then
    local edges = arguments.real(arguments.ranked(bins, "bins", 1, 1))
    if #edges == 0 then raise "bins need at least one edge" end
    local guard = arguments.check_values("the edges must rise", sorting.is_ascending, edges)
    return ops.copy(arguments.guarded(guard, edges))
  end
  local low, high, dtype = outer_edges(x, range)
  if type(bins) == "string" then
    if weights then raise "a rule for the bins cannot take weights into account; give their number" end
    dispatch.check_readable(x, "a rule for the bins")
    bins = scopes.aside(bin_rules.count, bins, x, low:item(), high:item())
  end
  local count = arguments.whole(bins, "bins", 10)
  if count < 1 then raise("there must be at least one bin, not %d", count) end
  local edges = ranges.linspace(low, high, count + 1, true, false, dtype)
  return ops.checked(
    ops.all(ops.less(ops.narrow(edges, 1, 1, count), ops.narrow(edges, 1, 2, count))),
    edges,
    ("the range is too narrow for %d bins of %s; use fewer bins, a wider type or a wider range"):format(
      count,
      dtype
    )
  )
end

---The bin of each value, counting an extra first bin for values below the edges and a last one for those above.
---@param x tnp.Array
---@param edges tnp.Array
---@return tnp.Array
local function bins_of(x, edges)
  local function find()
    return sorting.searchsorted(edges, x, "right") - ops.equal(x, ops.select(edges, 1, #edges))
  end
  return fusing.call(x._size, find)
end

---@param edges tnp.Array
---@return tnp.Array
local function widths_of(edges)
  return ops.cast(calculus.diff(edges), dtypes.promote(dtypes.of(edges), dtypes.default_float))
end

takes.histogram = "a, bins?, range?, density?, weights?"
---The count in each bin, and the bins' edges. Each bin holds its left edge, and the last one both.
---
---    print(tnp.histogram({ 1, 2, 2, 3, 9 }, 2)) --> [4 1]  [1. 5. 9.]
---@param a tnp.ArrayLike
---@param bins? tnp.ArrayLike|string how many equal bins, their edges, or a rule like "auto"; 10 by default
---@param range? number[]|table the span of the equal bins; by default that of the values
---@param density? boolean true to scale the counts so that they integrate to 1; false by default
---@param weights? tnp.ArrayLike a weight for each value, summed in place of ones; none by default
---@return tnp.Array counts, tnp.Array edges
function M.histogram(a, bins, range, density, weights)
  a = arguments.real(a)
  local edges = edges_for(a, bins, range, weights)
  local counts = ops.copy(ops.narrow(tally(bins_of(a, edges), #edges + 1, weights), 1, 2, #edges - 1))
  if not arguments.flag(density, "density") then return counts, edges end
  return counts / widths_of(edges) / ops.sum(counts), edges
end

takes.histogram_bin_edges = "a, bins?, range?, weights?"
---The edges that `histogram` would use.
---
---    print(tnp.histogram_bin_edges({ 0, 3, 10 }, 4)) --> [ 0.   2.5  5.   7.5 10. ]
---@param a tnp.ArrayLike
---@param bins? tnp.ArrayLike|string as for `histogram`; 10 by default
---@param range? number[]|table the span of the equal bins; by default that of the values
---@param weights? tnp.ArrayLike a weight for each value; none by default
---@return tnp.Array
function M.histogram_bin_edges(a, bins, range, weights)
  return edges_for(arguments.real(a), bins, range, weights)
end

---A user's setting for each of the axes, of which `false` stands for none.
---@param name string
---@param count integer
---@return any[]
local function per_axis(setting, name, count)
  local is_one = type(setting) ~= "table" and not (storage.is_array(setting) and setting._ndim > 0)
  local list = is_one and shapes.filled(count, setting or false) or arguments.list(setting, name)
  if #list ~= count then raise("%s has %d entries, for %d dimensions", name, #list, count) end
  return list
end

takes.histogramdd = "sample, bins?, range?, density?, weights?"
---The count in each cell of a grid, as floats, and a list of the edges along each axis.
---
---    local points = tnp.array { { 0, 0 }, { 0, 1 }, { 1, 1 }, { 1, 1 } }
---    print((tnp.histogramdd(points, 2)))
---    --> [[1. 1.]
---    -->  [0. 2.]]
---@param sample tnp.Array|tnp.ArrayLike[] an array with a row for each point, or a list of vectors of coordinates
---@param bins? tnp.ArrayLike[]|integer a count, or a list with a count or edges for each axis; 10 by default
---@param range? (number[]|false)[]|table a pair, or false, for each axis; by default the span of the values
---@param density? boolean true to scale the counts so that they integrate to 1; false by default
---@param weights? tnp.ArrayLike a weight for each value, summed in place of ones; none by default
---@return tnp.Array counts, tnp.Array[] edges
function M.histogramdd(sample, bins, range, density, weights)
  local points = arguments.ranked(arguments.real(sample), "the sample", 1, 2)
  local is_by_row = storage.is_array(sample) and points._ndim == 2
  local coordinates =
    arguments.list(is_by_row and ops.transpose(points) or ops.pad_rank(points, 2), "the sample")
  bins, range = per_axis(bins, "bins", #coordinates), per_axis(range, "range", #coordinates)
  local edges, shape, inside, cells = {}, {}, {}, nil
  for axis, x in ipairs(coordinates) do
    local wide = range[axis] and ops.zeros_view(asarray(0), { 0 }) or x -- A range alone decides the edges' type.
    edges[axis] = edges_for(wide, bins[axis] or nil, range[axis])
    shape[axis], inside[axis] = #edges[axis] + 1, { 2, #edges[axis] - 1, 1 }
    cells = cells and (cells - 1) * shape[axis] + bins_of(x, edges[axis]) or bins_of(x, edges[axis])
  end
  arguments.check_size(shape)
  local all = tally(cells, shapes.size(shape), weights and asarray(weights, dtypes.default_float))
  local counts = ops.copy(ops.slice(ops.reshape(all, shape), inside), dtypes.default_float)
  if not arguments.flag(density, "density") then return counts, edges end
  local total = ops.sum(counts)
  for axis, along in ipairs(edges) do
    counts = counts / ops.pad_rank(widths_of(along), #edges - axis + 1, 2)
  end
  return counts / total, edges
end

takes.histogram2d = "x, y, bins?, range?, density?, weights?"
---`histogramdd` of points in the plane. `x` runs along the first axis.
---
---    print((tnp.histogram2d({ 0, 0, 1, 1 }, { 0, 1, 1, 1 }, 2)))
---    --> [[1. 1.]
---    -->  [0. 2.]]
---@param x tnp.ArrayLike
---@param y tnp.ArrayLike
---@param bins? any a count or edges for both axes, or a pair of those; 10 by default
---@param range? number[][]|table a pair for each axis; by default the span of the values
---@param density? boolean true to scale the counts so that they integrate to 1; false by default
---@param weights? tnp.ArrayLike a weight for each value; none by default
---@return tnp.Array counts, tnp.Array x_edges, tnp.Array y_edges
function M.histogram2d(x, y, bins, range, density, weights)
  local is_list = type(bins) == "table" or storage.is_array(bins) and bins._ndim > 0
  local counts, edges =
    M.histogramdd({ x, y }, is_list and #bins ~= 2 and { bins, bins } or bins, range, density, weights)
  return counts, edges[1], edges[2]
end

return M
