-- Poisson counts in a fixed number of steps, so that they compile and map like any other draw.
local draws = require "tnp.random.draws"
local dtypes = require "tnp.runtime.dtypes"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local rejection = require "tnp.random.rejection"
local shapes = require "tnp.runtime.shapes"

local SMALL_RATE = 10 -- below this, inversion; from it on, rejection
local REJECTION_ROUNDS = 16 -- each accepts at least 3 candidates in 4, so all fail less than once in 10^9

---Inversion: counts the values of the cumulative distribution that lie below a uniform draw.
---@param rate tnp.Array
---@param uniform tnp.Array
---@param highest number of the rates
---@return tnp.Array
local function by_inversion(rate, uniform, highest)
  local probability = ops.exp(-rate)
  local total, count = probability, ops.zeros_view(uniform, {})
  for k = 1, highest + 10 * math.sqrt(highest) + 8 do -- more comes up less than once in 10^15
    probability = probability * rate / k
    local next_total = total + probability
    -- Rounding can keep the total below 1 for ever, so counting stops when the total stops growing.
    count = count + ops.bitwise_and(ops.less_equal(total, uniform), ops.less(total, next_total))
    total = next_total
  end
  return count
end

---A candidate of Hörmann's transformed rejection (PTRS), counted from the rate rounded down, so that it
---stays exact in float32.
---@type tnp.Attempt
local function attempt(next_bits, rate)
  local dtype, whole, bits = dtypes.of(rate), ops.floor(rate), next_bits()
  local fraction, b = rate - whole, 0.931 + 2.53 * ops.sqrt(rate)
  local a, inverse_alpha = 0.02483 * b - 0.059, 1.1239 + 1.1328 / (b - 3.4)
  local u = draws.unit(bits, dtype) - 0.5
  local v = (ops.cast(ops.bitwise_and(bits, 2 ^ 24 - 1), dtype) + 0.5) * 2 ^ -24
  local margin = 0.5 - ops.absolute(u)
  local offset = ops.floor((2 * a / margin + b) * u + fraction + 0.43)
  local height = ops.log(v * inverse_alpha / (a / (margin * margin) + b))
  local accepted = ops.less_equal(height, draws.log_poisson(whole + offset, offset - fraction, rate))
  return ops.where(ops.bitwise_and(accepted, ops.greater_equal(offset, -whole)), offset, 0 / 0)
end

---@param rate tnp.Array of float32 or float64
---@param key tnp.Array
---@param shape tnp.Shape
---@param known? number the rate, if Lua knows it; then only one method need run
---@return tnp.Array
return function(rate, key, shape, known)
  local small, large
  if not known or known < SMALL_RATE then
    small = fusing.call(shapes.size(shape), function()
      local uniform = draws.unit(draws.bits(key, shape), dtypes.of(rate))
      return ops.cast(by_inversion(ops.minimum(rate, SMALL_RATE), uniform, known or SMALL_RATE), dtypes.int64)
    end)
  end
  if not known or known >= SMALL_RATE then
    local high_rate = ops.maximum(rate, SMALL_RATE)
    local offsets = rejection(attempt, REJECTION_ROUNDS, key, shape, { high_rate })
    large = ops.cast(ops.floor(high_rate), dtypes.int64) + ops.cast(offsets, dtypes.int64)
  end
  return small and large and ops.where(ops.less(rate, SMALL_RATE), small, large) or small or large
end
