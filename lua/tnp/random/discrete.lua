-- Counts of successes, and choices among categories.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local draws = require "tnp.random.draws"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local parameters = require "tnp.random.parameters"
local positions = require "tnp.array.positions"
local rejection = require "tnp.random.rejection"
local shapes = require "tnp.runtime.shapes"

local asarray, check_values, guarded = convert.asarray, arguments.check_values, arguments.guarded
local int64 = dtypes.int64

---@class tnp.random
local M, takes = api.module()

local SMALL_MEAN = 10 -- below this, inversion; from it on, rejection
local REJECTION_ROUNDS = 18 -- each accepts over 70%

---Inversion: counts the values of the cumulative distribution that lie below a uniform draw.
---@param n tnp.Array
---@param p tnp.Array up to 1/2
---@param steps number
---@return tnp.Array
local function binomial_by_inversion(n, p, key, shape, steps)
  local uniform, odds = draws.unit(draws.bits(key, shape), dtypes.of(p)), p / (1 - p)
  local probability = ops.exp(n * ops.log1p(-p))
  local total, count = probability, ops.zeros_view(uniform)
  for k = 1, steps do
    probability = probability * (odds * (1 / k)) * (n - (k - 1))
    local next_total = total + probability
    -- Rounding can keep the total below 1 for ever, so counting stops when the total stops growing.
    count = count + ops.less_equal(ops.where(ops.less(total, next_total), total, 1), uniform)
    total = next_total
  end
  return count
end

---Hörmann's transformed rejection (BTRS). The result is counted from `mode`, to stay exact in float32.
---The binomial probability is proportional to the product of the Poisson ones of its successes and its failures.
---@type tnp.Attempt
local function binomial_attempt(bits, n, p, mode)
  local mean, random = n * p, bits()
  local function log_weight(offset)
    local excess = offset + (mode - mean)
    return draws.log_poisson(mode + offset, excess, mean)
      + draws.log_poisson(n - mode - offset, -excess, n - mean)
  end
  local deviation = ops.sqrt(mean * (1 - p))
  local b = 1.15 + 2.53 * deviation
  local a, alpha = 0.0248 * b + 0.01 * p - 0.0873, (2.83 + 5.1 / b) * deviation
  local u = draws.unit(random, dtypes.of(p)) - 0.5
  local v = draws.unit(bits(), dtypes.of(p))
  local margin = 0.5 - ops.absolute(u)
  local offset = ops.floor((2 * a / margin + b) * u + (mean - mode) + 0.5)
  local height = ops.log(v * alpha / (a / (margin * margin) + b))
  local is_accepted = ops.less_equal(height, log_weight(offset) - log_weight(0))
  local is_possible = ops.bitwise_and(ops.greater_equal(offset, -mode), ops.less_equal(offset, n - mode))
  return ops.where(ops.bitwise_and(is_accepted, is_possible), offset, 0 / 0)
end

---@param trials tnp.Array of int64
---@param p tnp.Array of float32 or float64
---@param key tnp.Array
---@param shape tnp.Shape
---@param most? number a bound on the trials, if Lua knows one
---@param mean? number of the rarer outcome, if Lua knows it; then only one method need run
---@return tnp.Array
local function binomial(trials, p, key, shape, most, mean)
  local n, rarer = ops.cast(trials, dtypes.of(p)), ops.stop_gradient(ops.minimum(p, 1 - p))
  local is_small, size = ops.less(n * rarer, SMALL_MEAN), shapes.size(shape)
  local small, mode, offset
  if not mean or mean < SMALL_MEAN then
    local highest = mean or SMALL_MEAN
    local steps = math.min(highest + 7 * math.sqrt(highest) + 10, most or math.huge) -- for all but 1 in 10^13
    small = fusing.call(size, binomial_by_inversion, n, rarer, key, shape, steps)
  end
  if (mean or (most or math.huge) / 2) >= SMALL_MEAN then
    mode = ops.floor((n + 1) * rarer)
    local settled = small and ops.stretch(ops.where(is_small, ops.zeros_view(mode, {}), 0 / 0), shape)
    offset = rejection(binomial_attempt, REJECTION_ROUNDS, key, shape, { n, rarer, mode }, settled)
  end
  return fusing.call(size, function()
    local count = offset
      and ops.cast(mode, int64) + ops.cast(ops.where(ops.equal(offset, offset), offset, 0), int64)
    if small then
      count = count and ops.where(is_small, ops.cast(small, int64), count) or ops.cast(small, int64)
    end
    return ops.where(ops.greater(p, 0.5), trials - count, count)
  end)
end

---@return tnp.Array
local function trial_count(n)
  local trials = positions.parse(n)
  return guarded(check_values("n must not be negative", ops.greater_equal, trials, 0), trials)
end

local function is_probability(p) return ops.bitwise_and(ops.greater_equal(p, 0), ops.less_equal(p, 1)) end

takes.binomial = "n, p, size?"
---How many of `n` trials succeed, each with probability `p`, as int64.
---
---    tnp.random.seed(1)
---    print(tnp.random.binomial(10, 0.5, 5)) --> [4 4 6 5 3]
---@param n tnp.ArrayLike
---@param p tnp.ArrayLike
---@param size? tnp.ShapeLike
---@return tnp.Drawn
function M.binomial(n, p, size)
  local trials, chance = trial_count(n), asarray(p, (select(2, parameters.float_types(nil, p))))
  chance = guarded(check_values("p must be from 0 to 1", is_probability, chance), chance)
  local most = type(n) == "number" and n or nil
  local mean = most and type(p) == "number" and most * math.min(p, 1 - p) or nil
  local shape = parameters.shape_for(size, trials, chance)
  return parameters.delivered(binomial(trials, chance, parameters.next_key(), shape, most, mean), size)
end

---Shares out the trials between the two halves of the categories, then those halves, and so on.
---@param trials tnp.Array with a last axis of length 1
---@param weights tnp.Array
---@param shape tnp.Shape of the result
---@return tnp.Array
local function share_out(trials, weights, key, shape, most)
  local last, count = weights._ndim, shape[#shape]
  if count == 1 then return trials end
  local pairs_count = math.ceil(count / 2)
  local padding = ops.zeros_view(weights, shapes.splice(shapes.of(weights), last, 1, { count % 2 }))
  local padded = ops.concatenate({ weights, padding }, last)
  local first = ops.narrow(padded, last, 1, pairs_count, 2)
  local both = first + ops.narrow(padded, last, 2, pairs_count, 2)
  local halved = shapes.splice(shape, #shape, 1, { pairs_count })
  local totals = share_out(trials, both, draws.subkey(key, 1), halved, most)
  local firsts =
    binomial(totals, ops.where(ops.greater(both, 0), first / both, 0), draws.subkey(key, 2), halved, most)
  local interleaved = ops.stack({ firsts, totals - firsts }, #shape + 1)
  return ops.narrow(
    ops.reshape(interleaved, shapes.splice(shape, #shape, 1, { 2 * pairs_count })),
    #shape,
    1,
    count
  )
end

takes.multinomial = "n, pvals, size?"
---How many of `n` trials fall in each category, along a last axis, as int64.
---
---    tnp.random.seed(1)
---    print(tnp.random.multinomial(100, { 0.2, 0.3, 0.5 })) --> [22 28 50]
---@param n tnp.ArrayLike
---@param pvals tnp.ArrayLike the probabilities; the last is taken to be 1 minus the sum of the others
---@param size? tnp.ShapeLike how many sets of counts, as a shape; one by default
---@return tnp.Array
function M.multinomial(n, pvals, size)
  local _, computed = parameters.float_types(nil, pvals)
  local p, trials = arguments.ranked(asarray(pvals, computed), "pvals", 1), trial_count(n)
  local last = p._ndim
  if shapes.length(p, last) == 0 then errors.raise "pvals must not be empty" end
  local others = ops.narrow(p, last, 1, shapes.length(p, last) - 1)
  local remainder = 1 - ops.sum(others, { last }, true)
  local function is_distribution(x, left)
    return ops.bitwise_and(is_probability(x), ops.greater(left, computed.itemsize == 8 and -1e-12 or -1e-5))
  end
  local guard = check_values("pvals must be from 0 to 1, and sum to at most 1", is_distribution, p, remainder)
  local weights = guarded(guard, ops.concatenate({ others, ops.maximum(remainder, 0) }, last))
  trials = ops.expand_dims(trials, trials._ndim + 1)
  local shape =
    parameters.shape_of_vectors(size, ops.zeros_view(p, shapes.broadcast(shapes.of(trials), shapes.of(p))))
  local counts = share_out(trials, weights, parameters.next_key(), shape, type(n) == "number" and n or nil)
  return ops.copy(ops.stretch(counts, shape))
end

takes.categorical = "logits, axis?, size?"
---Positions along an axis, each drawn with a probability in proportion to `exp(logits)`.
---
---    tnp.random.seed(1)
---    print(tnp.random.categorical({ 0, -tnp.inf, 1 }, { size = 8 })) --> [3 3 3 3 3 3 1 3]
---@param logits tnp.ArrayLike -inf rules a position out
---@param axis? tnp.Axis the last by default
---@param size? tnp.ShapeLike the shape to draw; by default that of the other axes, which must broadcast to it
---@return tnp.Drawn
function M.categorical(logits, axis, size)
  local x = arguments.ranked(arguments.real(logits), "logits", 1)
  local dtype = select(2, parameters.float_types(nil, x))
  x = ops.moveaxis(ops.cast(x, dtype), arguments.axis(axis, x._ndim, -1), x._ndim)
  if shapes.length(x, x._ndim) == 0 then errors.raise "there is nothing to choose from" end
  local greatest = ops.max(x, { x._ndim }, true)
  local guard =
    check_values("logits must not be NaN or inf, nor all -inf", ops.less, ops.absolute(greatest), 1 / 0)
  local key, shape = parameters.next_key(), parameters.shape_of_vectors(size, x)
  -- The Gumbel-max trick: minus the log of an exponential draw is Gumbel noise.
  local function first_to_arrive()
    local waits = draws.short_exponential(draws.bits(key, shape), dtype)
    return ops.argmax(x - greatest - ops.log(waits), { #shape })
  end
  return parameters.delivered(guarded(guard, fusing.call(shapes.size(shape), first_to_arrive)), size)
end

return M
