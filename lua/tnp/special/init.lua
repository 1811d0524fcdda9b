-- tnp.special: the error and gamma functions of SciPy, for real numbers.
--
-- Each branch of a `where` gets a harmless argument where it is not chosen, so that its derivative is finite.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local dtypes = require "tnp.runtime.dtypes"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local series = require "tnp.numpy.series"

local less, where, PI = ops.less, ops.where, math.pi

---@class tnp.special
local M, takes = api.module()

---@param x tnp.ArrayLike
---@return tnp.Array
local function as_float(x)
  x = arguments.real(x)
  return ops.cast(x, dtypes.promote_weak(dtypes.of(x), "f"))
end

local PASSES = 16 -- These formulas make many passes, so fusing pays at this many times fewer elements.

---@param formula fun(x: tnp.Array): tnp.Array of float32 or float64
---@return tnp.Unary
local function of_reals(formula)
  return function(x)
    x = as_float(x)
    return fusing.call(PASSES * x._size, ops.widened, formula, x)
  end
end

local ERF_SERIES = series.by_ratio(
  2 / math.sqrt(PI),
  12,
  function(k) return (1 - 2 * k) / (k * (2 * k + 1)) end
)

---`erf(x)` within 0.5 of 0, where `1 - erfc(x)` would lose digits.
local function erf_near_zero(x) return x * series.sum(ERF_SERIES, x * x) end

takes.erf = "x"
---The error function.
---
---    print(tnp.special.erf { -1, 0, 1 }) --> [-0.84270079  0.          0.84270079]
---@type tnp.Unary
M.erf = of_reals(function(x)
  local magnitude = ops.absolute(x)
  local is_small = less(magnitude, 0.5)
  return where(is_small, erf_near_zero(where(is_small, x, 0)), ops.copysign(1 - ops.erfc(magnitude), x))
end)

takes.erfc = "x"
---`1 - erf(x)`, accurate for large `x`.
---
---    print(tnp.special.erfc { 0, 10 }) --> [1.00000000e+00 2.08848758e-45]
---@type tnp.Unary
function M.erfc(x) return ops.erfc(as_float(x)) end

-- A least-squares fit of erfinv(x) / t in powers of t / 3 - 1, where t is sqrt(-log(1 - x^2)).
local ERFINV_FIT = {
  0.9442738,
  0.0584235,
  -0.0383526,
  0.0066311,
  0.0299931,
  -0.0445829,
  0.0069018,
  0.0351971,
  -0.0189394,
  -0.0104614,
  0.0075678,
}

---`erfinv` to about five digits.
---@param x tnp.Array from 0 up to 1
local function rough_erfinv(x)
  local t = ops.sqrt(-ops.log1p(-x * x))
  return t * series.sum(ERFINV_FIT, t * (1 / 3) - 1)
end

takes.erfinv = "x"
---The inverse of `erf`, for values from -1 to 1.
---
---    print(tnp.special.erfinv(tnp.special.erf { 0.5, 2 })) --> [0.5 2. ]
---@type tnp.Unary
M.erfinv = of_reals(function(x)
  local sign = where(ops.signbit(x), -1, ops.zeros_view(x, {}) + 1)
  local is_end = ops.equal(x * sign, 1)
  local target = where(is_end, 0, x * sign)
  local y = rough_erfinv(ops.stop_gradient(target))
  local miss = where(less(y, 0.5), target - erf_near_zero(y), ops.erfc(y) - (1 - target))
  -- The inverse's own Taylor series about y gives the other digits, and the first four derivatives.
  local u, square = miss * ops.exp(y * y) * (math.sqrt(PI) / 2), y * y
  y = y + u * (1 + u * (y + u * ((4 * square + 1) / 3 + u * y * (2 * square + 7 / 6))))
  return sign * where(is_end, math.huge, y)
end)

local LARGE = 10 -- from here on, Stirling's series reaches double precision
local EULER = 0.57721566490153286
local BERNOULLI = { 1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510 }

---Riemann's zeta function less 1, by the Euler-Maclaurin formula.
---@param s integer
---@return number
local function zeta_less_one(s)
  local n, total = 16, 0
  local factor = s / 2 * n ^ (-s - 1)
  for j, bernoulli in ipairs(BERNOULLI) do
    total = total + bernoulli * factor
    factor = factor * (s + 2 * j - 1) * (s + 2 * j) / ((2 * j + 1) * (2 * j + 2) * n * n)
  end
  total = total + n ^ -s / 2 + n ^ (1 - s) / (s - 1)
  for k = n - 1, 2, -1 do
    total = total + k ^ -s
  end
  return total
end

-- gammaln(2 + z) / z in powers of z, and the tails of gammaln and digamma in powers of 1 / x^2.
local GAMMALN_SERIES, STIRLING_SERIES, DIGAMMA_SERIES = { 1 - EULER }, {}, {}
for k = 2, 26 do
  GAMMALN_SERIES[k] = (-1) ^ k * zeta_less_one(k) / k
end
for j, bernoulli in ipairs(BERNOULLI) do
  STIRLING_SERIES[j], DIGAMMA_SERIES[j] = bernoulli / (2 * j * (2 * j - 1)), bernoulli / (2 * j)
end

---Shifts `x` to within 0.5 of 2 by the recurrence, so that the zeros at 1 and 2 keep their relative accuracy.
---@param x tnp.Array from 0 to LARGE
local function small_gammaln(x)
  local whole = ops.rint(x)
  local z = x - whole
  local product = where(less(whole, 1), x * (x + 1), where(less(whole, 2), x, 1))
  for step = 2, LARGE - 1 do
    product = where(less(step, whole), product * (z + step), product)
  end
  local log = ops.log(product)
  return z * series.sum(GAMMALN_SERIES, z) + where(less(whole, 2), -log, log)
end

---@param x tnp.Array not negative
local function positive_gammaln(x)
  local is_small = less(x, LARGE)
  local large = where(is_small, LARGE, x)
  local tail = series.sum(STIRLING_SERIES, 1 / (large * large)) / large
  local stirling = (large - 0.5) * (ops.log(large) - 1) + ((math.log(2 * PI) - 1) / 2 + tail)
  return where(is_small, small_gammaln(where(is_small, x, 2)), stirling)
end

---pi times the distance of a negative `x` from the nearest whole number, which is exact.
local function angle_if_negative(x, is_negative) return PI * where(is_negative, x - ops.rint(x), 0.25) end

takes.gammaln = "x"
---The logarithm of the absolute value of the gamma function.
---
---    print(tnp.exp(tnp.special.gammaln { 4, 5, 6 }):round()) --> [  6.  24. 120.]
---@type tnp.Unary
M.gammaln = of_reals(function(x)
  local is_negative = less(x, 0)
  local own = positive_gammaln(where(is_negative, 1 - x, x + 0))
  local reflected = math.log(PI) - ops.log(ops.absolute(ops.sin(angle_if_negative(x, is_negative)))) - own
  return where(ops.equal(x, -math.huge), math.huge, where(is_negative, reflected, own))
end)

takes.digamma = "x"
---The derivative of `gammaln`.
---
---    print(tnp.special.digamma { 1, 2 }) --> [-0.57721566  0.42278434]
---@type tnp.Unary
M.digamma = of_reals(function(x)
  local is_negative = less(x, 0)
  local positive = where(is_negative, 1 - x, x)
  local large = positive + LARGE
  local inverse_square = 1 / (large * large)
  local steps = 0.5 / large + inverse_square * series.sum(DIGAMMA_SERIES, inverse_square)
  for step = LARGE - 1, 1, -1 do
    steps = steps + 1 / (positive + step)
  end
  local own, angle = ops.log(large) - steps - 1 / positive, angle_if_negative(x, is_negative)
  return where(is_negative, where(ops.equal(angle, 0), 0 / 0, own - PI / ops.tan(angle)), own)
end)

return api.export({}, "tnp.special.", M)
