-- Random numbers. Each call takes one tick of the current stream, whatever its arguments.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local constants = require "tnp.runtime.constants"
local convert = require "tnp.primitives.convert"
local draws = require "tnp.random.draws"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local generator = require "tnp.random.generator"
local ops = require "tnp.primitives"
local parameters = require "tnp.random.parameters"
local poisson = require "tnp.random.poisson"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local single = require "tnp.random.single"
local sorting = require "tnp.numpy.sorting"
local storage = require "tnp.runtime.storage"
local types = require "tnp.numpy.types"
local writes = require "tnp.array.writes"

local asarray, check_values, guarded = convert.asarray, arguments.check_values, arguments.guarded
local delivered, drawn, float_types = parameters.delivered, parameters.drawn, parameters.float_types
local is_array, raise = storage.is_array, errors.raise
local next_key, shape_for = parameters.next_key, parameters.shape_for

---@class tnp.random
local M, takes = api.module()

takes.random = "size?, dtype?"
---Uniform numbers from 0 up to but not including 1.
---
---    tnp.random.seed(1)
---    print(tnp.random.random(3)) --> [0.36503503 0.26698775 0.64723153]
---@param size? tnp.ShapeLike
---@param dtype? tnp.DTypeLike
---@return tnp.Drawn
function M.random(size, dtype)
  if single.applies(size, dtype) then return (single.unit()) end
  local shape, result = shape_for(size), float_types(dtype)
  return drawn(size, shape, function(bits) return draws.unit(bits, result) end)
end

takes.standard_normal = takes.random
---Normal numbers with mean 0 and standard deviation 1.
---
---    tnp.random.seed(1)
---    print(tnp.random.standard_normal(3):round(2)) --> [ 0.85 -1.45  0.87]
---@param size? tnp.ShapeLike
---@param dtype? tnp.DTypeLike
---@return tnp.Drawn
function M.standard_normal(size, dtype)
  if single.applies(size, dtype) then return (single.normal()) end
  local shape, result, computed = shape_for(size), float_types(dtype)
  return drawn(size, shape, function(bits) return ops.cast(draws.normal(bits, computed), result) end)
end

---The size and the type, from lengths given one by one or as a list.
---@return tnp.ShapeLike?, tnp.DTypeLike?
local function size_and_type(...)
  if select("#", ...) == 0 then return nil, nil end
  local lengths, keywords = api.variadic({ "dtype" }, ...)
  return #lengths > 1 and lengths or lengths[1], keywords.dtype
end

takes.rand = "..."
---As `random`, with the length of each axis as a separate argument.
---
---    tnp.random.seed(1)
---    print(tnp.random.rand(2, 3):round(2))
---    --> [[0.37 0.27 0.65]
---    -->  [0.41 0.06 0.16]]
---@param ... integer|table the lengths, and then a table with the keyword `dtype` if it is wanted
---@return tnp.Drawn
function M.rand(...) return M.random(size_and_type(...)) end

takes.randn = "..."
---As `standard_normal`, with the length of each axis as a separate argument.
---
---    tnp.random.seed(1)
---    print(tnp.random.randn(2, 3):round(2))
---    --> [[ 0.85 -1.45  0.87]
---    -->  [ 1.31 -0.87  1.79]]
---@param ... integer|table the lengths, and then a table with the keyword `dtype` if it is wanted
---@return tnp.Drawn
function M.randn(...) return M.standard_normal(size_and_type(...)) end

takes.uniform = "low?, high?, size?, dtype?"
---Uniform numbers from `low` up to but not including `high`.
---
---    tnp.random.seed(1)
---    print(tnp.random.uniform(-10, 10, 3):round(2)) --> [-2.7  -4.66  2.94]
---@param low? tnp.ArrayLike 0 by default
---@param high? tnp.ArrayLike 1 by default
---@param size? tnp.ShapeLike
---@param dtype? tnp.DTypeLike
---@return tnp.Drawn
function M.uniform(low, high, size, dtype)
  low, high = low or 0, high or 1
  if type(low) == "number" and type(high) == "number" and single.applies(size, dtype) then
    return (single.uniform(low, high))
  end
  local result, computed = float_types(dtype, low, high)
  low, high = asarray(low, computed), asarray(high, computed)
  local function spread(bits)
    -- Halves keep the span from overflowing.
    local x =
      ops.cast(2 * (low / 2 + (high / 2 - low / 2) * ops.cast(draws.unit(bits, result), computed)), result)
    -- Rounding can give `high`, which is excluded. Each end is half as likely as its neighbours, so use `low`.
    return ops.where(ops.equal(x, ops.cast(high, result)), ops.cast(low, result), x)
  end
  return drawn(size, shape_for(size, low, high), spread)
end

takes.normal = "loc?, scale?, size?, dtype?"
---Normally distributed numbers.
---
---    tnp.random.seed(1)
---    print(tnp.random.normal(170, 10, 3):round(1)) --> [178.5 155.5 178.7]
---@param loc? tnp.ArrayLike the mean; 0 by default
---@param scale? tnp.ArrayLike the standard deviation; 1 by default
---@param size? tnp.ShapeLike
---@param dtype? tnp.DTypeLike
---@return tnp.Drawn
function M.normal(loc, scale, size, dtype)
  loc, scale = loc or 0, scale or 1
  if type(loc) == "number" and type(scale) == "number" and scale >= 0 and single.applies(size, dtype) then
    return loc + scale * single.normal()
  end
  local result, computed = float_types(dtype, loc, scale)
  loc, scale = asarray(loc, computed), parameters.not_negative(scale, "scale", computed)
  local function spread(bits) return ops.cast(loc + scale * draws.normal(bits, computed), result) end
  return drawn(size, shape_for(size, loc, scale), spread)
end

takes.exponential = "scale?, size?, dtype?"
---Exponentially distributed numbers, such as the waits between random events.
---
---    tnp.random.seed(1)
---    print(tnp.random.exponential(60, 3):round(1)) --> [60.5 79.2 26.1]
---@param scale? tnp.ArrayLike the mean; 1 by default
---@param size? tnp.ShapeLike
---@param dtype? tnp.DTypeLike
---@return tnp.Drawn
function M.exponential(scale, size, dtype)
  local result, computed = float_types(dtype, scale or 1)
  scale = parameters.not_negative(scale or 1, "scale", computed)
  local function spread(bits) return ops.cast(scale * draws.exponential(bits, computed), result) end
  return drawn(size, shape_for(size, scale), spread)
end

local function is_rate(x) return ops.bitwise_and(ops.greater_equal(x, 0), ops.less_equal(x, 2 ^ 62)) end

takes.poisson = "lam?, size?"
---Counts from a Poisson distribution, as int64.
---
---    tnp.random.seed(1)
---    print(tnp.random.poisson(4, 5)) --> [3 3 5 3 1]
---@param lam? tnp.ArrayLike the mean; 1 by default
---@param size? tnp.ShapeLike
---@return tnp.Drawn
function M.poisson(lam, size)
  lam = lam or 1
  local rate = asarray(lam, (select(2, float_types(nil, lam))))
  local shape, guard = shape_for(size, rate), check_values("lam must be from 0 to 2^62", is_rate, rate)
  local counts = poisson(rate, next_key(), shape, type(lam) == "number" and lam or nil)
  return delivered(guarded(guard, counts), size)
end

local function is_whole(x)
  return ops.bitwise_and(ops.equal(x, ops.floor(x)), ops.less(ops.absolute(x), 2 ^ 63))
end

---A bound of `randint` as integers, of a type that holds it.
---@return tnp.Array
local function integer_bound(bound)
  if constants.kind_of(bound) == "i" then
    return asarray(bound, constants.fits(bound, dtypes.int64) and dtypes.int64 or dtypes.uint64)
  end
  if not is_array(bound) and not (type(bound) == "table" and constants.survey(bound).array_type) then
    return scopes.aside(integer_bound, asarray(bound, dtypes.float64))
  end
  local x = arguments.real(bound)
  if dtypes.of(x).integer then return ops.cast(x, dtypes.accumulator(dtypes.of(x))) end
  return guarded(check_values("the bounds must be whole numbers", is_whole, x), ops.cast(x, dtypes.int64))
end

---`randint` between bounds that may be arrays, or too far apart for a Lua number to hold the span.
---@param dtype tnp.DType
---@return tnp.Array
local function integers_between(low, high, size, dtype)
  local limits = dtype.integer and types.iinfo(dtype) or { min = 0, max = 1 }
  local first, limit = integer_bound(low), not rawequal(high, 2 ^ 64) and integer_bound(high)
  local last = limit and limit - 1 or asarray(types.iinfo(dtypes.uint64).max)
  local function is_range(from, to)
    local fits = ops.bitwise_and(ops.greater_equal(from, limits.min), ops.less_equal(to, limits.max))
    return ops.bitwise_and(not limit or ops.less(from, limit), fits)
  end
  local guard =
    check_values(("low must be less than high, and the range within %s"):format(dtype), is_range, first, last)
  local shape = shape_for(size, first, last)
  first, last = ops.cast(first, dtypes.int64), ops.cast(last, dtypes.int64)
  return guarded(guard, first + draws.below(next_key(), shape, last - first + 1))
end

takes.randint = "low, high?, size?, dtype?"
---Uniform integers from `low` up to but not including `high`.
---
---    tnp.random.seed(1)
---    print(tnp.random.randint(1, 7, 10)) --> [3 2 4 3 1 1 5 5 4 4]
---@param low tnp.ArrayLike
---@param high? tnp.ArrayLike none by default, and then the range is from 0 up to `low`
---@param size? tnp.ShapeLike
---@param dtype? tnp.DTypeLike int64 by default
---@return tnp.Drawn
function M.randint(low, high, size, dtype)
  if type(high) == "nil" then
    low, high = 0, low
  end
  dtype = dtypes.parse(dtype, dtypes.int64)
  if dtype.inexact then raise("draws integers, not %s", dtype) end
  local are_whole = type(low) == "number" and type(high) == "number" and low % 1 == 0 and high % 1 == 0
  if are_whole and low >= high then
    raise("there is no integer from %d up to but not including %d", low, high)
  end
  if
    are_whole
    and dtype.integer
    and low >= dtype.least
    and high <= math.min(dtype.limit, 2 ^ 52)
    and low >= -2 ^ 52
  then
    if high - low <= 2 ^ 31 and single.applies(size) then
      return low + single.below(high - low --[[@as integer]])
    end
    local shape = shape_for(size)
    local offsets = draws.below(next_key(), shape, high - low --[[@as integer]])
    return delivered(ops.cast(offsets + low, dtype), size)
  end
  return delivered(ops.cast(integers_between(low, high, size, dtype), dtype), size)
end

---What there is to choose from: an array's rows, or a count of positions.
---@return tnp.Array? rows, integer count
local function population_of(a)
  if type(a) ~= "table" and not (is_array(a) and a._ndim > 0) then
    return nil, arguments.count(a, "the population")
  end
  local rows = asarray(a)
  return rows, #rows
end

takes.permutation = "x"
---The positions 1 to `x` in a random order, or a copy of an array with its rows in a random order.
---
---    tnp.random.seed(1)
---    print(tnp.random.permutation(5)) --> [3 5 2 1 4]
---@param x integer|tnp.ArrayLike
---@return tnp.Array
function M.permutation(x)
  local rows, count = population_of(x)
  local order = draws.order(next_key(), count)
  return rows and ops.take(rows, order, 1) or order
end

takes.shuffle = "x"
---Puts the rows of an array in a random order, in place.
---
---    tnp.random.seed(1)
---    local deck = tnp.array { 10, 20, 30, 40 }
---    tnp.random.shuffle(deck)
---    print(deck) --> [30. 20. 10. 40.]
---@param x tnp.Array
function M.shuffle(x)
  if not is_array(x) or x._ndim == 0 then
    raise("can shuffle only an array with rows, not %s", errors.show(x))
  end
  writes.check_writable(x)
  writes.assign(x, M.permutation(x))
end

---@param count integer
---@param needed integer how many must be above 0
---@return tnp.Array
local function probabilities_of(p, count, needed)
  local own, computed = float_types(nil, p)
  p = asarray(p, computed)
  if not shapes.has(p, { count }) then
    raise("p has the shape %s, for %d things to choose from", p.shape, count)
  end
  local tolerance = math.sqrt(types.finfo(own).eps)
  local function is_distribution(x)
    return ops.bitwise_and(parameters.is_not_negative(x), ops.less(ops.absolute(ops.sum(x) - 1), tolerance))
  end
  local function has_enough(x) return ops.greater_equal(ops.sum(ops.greater(x, 0)), needed) end
  p = guarded(check_values("p must sum to 1, and not be negative", is_distribution, p), p)
  return guarded(check_values("p has fewer entries above 0 than there are to choose", has_enough, p), p)
end

---@param count integer
---@param shape tnp.Shape
---@param replace boolean
---@return tnp.Array
local function chosen_positions(count, shape, replace, p)
  local wanted = shapes.size(shape)
  p = p and probabilities_of(p, count, replace and 0 or wanted)
  local key = next_key()
  if replace and not p then return draws.below(key, shape, count) + 1 end
  if replace then
    p = ops.cast(p, convert.number_type(p)) -- In float32, a running sum near 1 would lose a rare choice.
    local totals = ops.cumsum(p, 1)
    local shares = totals / ops.select(totals, 1, count)
    return sorting.searchsorted(shares, draws.unit(draws.bits(key, shape), dtypes.of(p)), "right")
  end
  -- Sampling without replacement: sort by exponential draws divided by the weights (Efraimidis and Spirakis).
  local waits = p
    and ops.where(ops.greater(p, 0), draws.exponential(draws.bits(key, { count }), dtypes.of(p)) / p, 0 / 0)
  local order = waits and ops.argsort(waits, 1) or draws.order(key, count)
  return ops.copy(ops.reshape(ops.narrow(order, 1, 1, wanted), shape))
end

takes.choice = "a, size?, replace?, p?"
---A random sample of an array's rows, or of the positions 1 to `a`.
---
---    tnp.random.seed(1)
---    print(tnp.random.choice({ 10, 20, 30, 40 }, 3, { replace = false })) --> [30. 20. 10.]
---@param a integer|tnp.ArrayLike
---@param size? tnp.ShapeLike the shape of the sample; one draw by default
---@param replace? boolean|table false to choose nothing twice; true by default
---@param p? tnp.ArrayLike the probability of each; all equal by default
---@return tnp.Drawn
function M.choice(a, size, replace, p)
  local rows, count = population_of(a)
  local shape = shape_for(size)
  replace = arguments.flag(replace, "replace", true)
  if shapes.size(shape) > count and (count == 0 or not replace) then
    raise("cannot choose %d of %d%s", shapes.size(shape), count, replace and "" or " without replacement")
  end
  local chosen = chosen_positions(count, shape, replace, p)
  return delivered(rows and ops.take(rows, chosen, 1) or chosen, size)
end

local random = api.export({}, "tnp.random.", M)
api.export(random, "tnp.random.", require "tnp.random.continuous")
api.export(random, "tnp.random.", require "tnp.random.discrete")
api.export(random, "tnp.random.", generator)
generator.add_methods(random)

return random
