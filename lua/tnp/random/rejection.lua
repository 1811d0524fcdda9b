-- Rejection sampling. Each element keeps its first accepted candidate. Eagerly on the CPU, only the rejected
-- elements are retried; elsewhere every round runs for all. A candidate depends only on the element's position
-- and the round, so both ways give the same numbers.
local dispatch = require "tnp.runtime.dispatch"
local draws = require "tnp.random.draws"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local positions = require "tnp.array.positions"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"

---Gives a float for each element, or NaN to reject it. Each call of `bits` gives fresh random bits.
---@alias tnp.Attempt fun(bits: (fun(): tnp.Array), ...: tnp.Array): tnp.Array

local DRAWS_PER_ROUND = 2
local PASSES = 8 -- An attempt makes many passes, so fusing pays at this many times fewer elements.

---@param attempt tnp.Attempt
---@param key tnp.Array
---@param round integer
---@param counters tnp.Array the elements' places, from 0
---@param parameters tnp.Array[]
---@return tnp.Array
local function candidates(attempt, key, round, counters, parameters)
  local taken = DRAWS_PER_ROUND * (round - 1)
  local function bits()
    taken = taken + 1
    return ops.threefry(draws.subkey(key, taken), counters)
  end
  return attempt(bits, unpack(parameters))
end

---Another round, for only the elements that are still rejected. nil if there are none.
---@param sample tnp.Array
---@param parameters tnp.Array[]
---@return tnp.Array?
local function retry_rejected(attempt, key, round, sample, parameters)
  local rejected, own = positions.of_true(ops.not_equal(sample, sample)), {}
  if #rejected == 0 then return nil end
  for i, x in ipairs(parameters) do
    own[i] = x._ndim == 0 and x or ops.take(ops.ravel(ops.stretch(x, shapes.of(sample))), rejected, 1)
  end
  local fresh = fusing.call(PASSES * #rejected, candidates, attempt, key, round, rejected - 1, own)
  return ops.reshape(ops.scatter(ops.ravel(sample), rejected, fresh, 1), shapes.of(sample))
end

---@param attempt tnp.Attempt
---@param rounds integer enough that all fail less than once in 10^9
---@param key tnp.Array
---@param shape tnp.Shape
---@param parameters tnp.Array[] that broadcast to the shape
---@param settled? tnp.Array in the shape, with NaN for only the elements that are to be drawn
---@return tnp.Array sample with NaN where every round failed
return function(attempt, rounds, key, shape, parameters, settled)
  local function for_all(round)
    return candidates(attempt, key, round, ops.reshape(ops.iota(shapes.size(shape), key), shape), parameters)
  end
  local function first_round()
    return settled and ops.where(ops.equal(settled, settled), settled, for_all(1)) or for_all(1)
  end
  local sample = fusing.call(PASSES * shapes.size(shape), first_round)
  local can_look = not dispatch.is_tracing() and (scopes.current().device or sample._device) == 0
  for round = 2, rounds do
    if can_look then
      local retried = retry_rejected(attempt, key, round, sample, parameters)
      if not retried then break end
      sample = retried
    else
      sample = ops.where(ops.equal(sample, sample), sample, for_all(round))
    end
  end
  return sample
end
