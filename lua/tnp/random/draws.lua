-- Random bits, and the plain distributions that the others are made from. The bits are only shifted,
-- masked, added, multiplied and cast, which a GPU without 64-bit types can do too.
local dtypes = require "tnp.runtime.dtypes"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"

local draws = {}

---64 random bits for each element.
---@param key tnp.Array
---@param shape tnp.Shape
---@return tnp.Array
function draws.bits(key, shape)
  local counters = ops.iota(shapes.size(shape), key)
  return ops.threefry(key, #shape == 1 and counters or ops.reshape(counters, shape))
end

---An independent key, for a draw that needs over 64 bits an element. Its counter is negative, so that it cannot
---collide with an element's.
---@param key tnp.Array
---@param number integer from 1
---@return tnp.Array
function draws.subkey(key, number) return ops.threefry(key, -number) end

---The highest bits, as a whole number.
---@param bits tnp.Array
---@param count integer
---@return tnp.Array
local function high(bits, count) return ops.bitwise_and(ops.right_shift(bits, 64 - count), 2 ^ count - 1) end

local function low(bits, count) return ops.bitwise_and(bits, 2 ^ count - 1) end

---Uniform in [0, 1). A narrower type gets the same values, rounded down.
---@param bits tnp.Array
---@param dtype tnp.DType
---@return tnp.Array
function draws.unit(bits, dtype)
  local count = dtype.fraction_bits + 1
  return ops.cast(high(bits, count), dtype) * 2 ^ -count
end

---Exponential with mean 1, from the highest bits.
---@param bits tnp.Array
---@param dtype tnp.DType float32 or float64
---@param count? integer how many bits to use
---@return tnp.Array
function draws.exponential(bits, dtype, count)
  count = count or 52
  return 0 - ops.log((ops.cast(high(bits, count), dtype) + 0.5) * 2 ^ -count)
end

---Standard normal, by the Box-Muller transform. The radius gets 40 bits, and so reaches 7.5.
---@param bits tnp.Array
---@param dtype tnp.DType float32 or float64
---@return tnp.Array
function draws.normal(bits, dtype)
  local angle = (ops.cast(low(bits, 24), dtype) + 0.5) * (math.pi * 2 ^ -24)
  return ops.sqrt(2 * draws.exponential(bits, dtype, 40)) * ops.cos(angle)
end

---Exponential with mean 1, and never 0 or infinite. It keeps its digits near 0, where `exponential` is coarse.
---@param bits tnp.Array
---@param dtype tnp.DType float32 or float64
---@return tnp.Array
function draws.short_exponential(bits, dtype)
  local fraction = (ops.cast(high(bits, 52), dtype) + 0.5) * 2 ^ -52
  return -ops.log1p(-ops.minimum(fraction, 1 - 2 ^ -(dtype.fraction_bits + 1)))
end

---The log of Poisson's probability of `k`, by Stirling's series, in a form that stays exact at large rates.
---@param k tnp.Array
---@param excess tnp.Array `k - rate`
---@param rate tnp.Array
---@return tnp.Array
function draws.log_poisson(k, excess, rate)
  local v = excess / (k + rate)
  local v2 = v * v
  local series = excess * v + 2 * k * v * v2 * (1 / 3 + v2 * (1 / 5 + v2 * (1 / 7 + v2 / 9)))
  local deviance = ops.where(ops.less(v2, 0.01), series, k * ops.log(k / rate) - excess)
  local k2 = k * k
  local stirling = (1 / 12 - (1 / 360 - 1 / (1260 * k2)) / k2) / k
  return ops.where(ops.equal(k, 0), -rate, -deviance - stirling - ops.log(2 * math.pi * k) / 2)
end

---The high half of the 128-bit product of two unsigned numbers, held as int64.
---@param x tnp.Array
---@param y tnp.Array
---@return tnp.Array
local function high_product(x, y)
  local x_high, x_low, y_high, y_low = high(x, 32), low(x, 32), high(y, 32), low(y, 32)
  local middle = x_high * y_low + high(x_low * y_low, 32)
  return x_high * y_high + high(middle, 32) + high(x_low * y_high + low(middle, 32), 32)
end

---Uniform whole numbers from 0 up to but not including `span`: a random fraction times the span, rounded
---down. The fraction has at least 32 bits more than the span, so no bias can be measured.
---@param key tnp.Array
---@param shape tnp.Shape
---@param span integer|tnp.Array as an array, int64 that stands for an unsigned number, with 0 for 2^64
---@return tnp.Array
function draws.below(key, shape, span)
  local bits = draws.bits(key, shape)
  if type(span) == "number" then
    if span <= 2 ^ 31 then
      return ops.right_shift(high(bits, 32) * span + ops.right_shift(low(bits, 32) * span, 32), 32)
    end
    span = ops.full({}, span, dtypes.int64)
  end
  ---@cast span tnp.Array
  local fraction, carried = bits * span, high_product(draws.bits(draws.subkey(key, 1), shape), span)
  local carry =
    high(high(fraction, 32) + high(carried, 32) + high(low(fraction, 32) + low(carried, 32), 32), 32)
  return ops.where(ops.equal(span, 0), bits, high_product(bits, span) + carry)
end

---A random order of the positions 1 to `length`.
---@param key tnp.Array
---@param length integer
---@return tnp.Array
function draws.order(key, length) return ops.argsort(draws.bits(key, { length }), 1) end

return draws
