local ffi = require "ffi"
local statistics = require "tests.oracle.statistics"
local suite = require "tests.oracle.suite"
local support = require "tests.support"
local tnp = require "tnp"

local random, lgamma = tnp.random, ffi.C.lgamma
local N = 8000

-- The regularised lower incomplete gamma function, by its series.
local function gamma_cdf(shape, scale)
  return function(x)
    x = x / scale
    local term, total, k = 1, 1, 0
    while term > 1e-12 * total do
      k = k + 1
      term = term * x / (shape + k)
      total = total + term
    end
    return total * math.exp(shape * math.log(x) - x - lgamma(shape + 1))
  end
end

local function binomial(n, p)
  local probabilities, reach = {}, 10 * math.sqrt(n * p * (1 - p)) + 10
  for k = math.max(0, math.floor(n * p - reach)), math.min(n, n * p + reach) do
    local ways = lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
    probabilities[k] = math.exp(ways + k * math.log(p) + (n - k) * math.log(1 - p))
  end
  return probabilities
end

local function arcsine(x) return 2 / math.pi * math.asin(math.sqrt(x)) end
local function beta_2_3(x) return x * x * (6 - 8 * x + 3 * x * x) end

local CONTINUOUS = {
  ["gamma of a small shape"] = { function() return random.gamma(0.3, 2, N) end, gamma_cdf(0.3, 2) },
  ["gamma of shape 1"] = { function() return random.gamma(1, 1, N) end, gamma_cdf(1, 1) },
  ["gamma of arrays, in float32"] = {
    function() return random.gamma({ 0.5, 300 }, { 1, 0.1 }, { N, 2 }, "float32")[":, 2"] end,
    gamma_cdf(300, 0.1),
  },
  ["beta with peaks at its ends"] = { function() return random.beta(0.5, 0.5, N) end, arcsine },
  ["beta"] = { function() return random.beta(2, 3, N) end, beta_2_3 },
  ["dirichlet"] = { function() return random.dirichlet({ 0.5, 2, 2.5 }, N)[":, 2"] end, beta_2_3 },
  ["lognormal"] = {
    function() return random.lognormal(1, 0.5, N) end,
    function(x) return statistics.normal_cdf((math.log(x) - 1) / 0.5) end,
  },
  ["multivariate_normal"] = { -- x - 2y has the mean -3, and the variance 2 - 4 * 0.6 + 4 * 1
    function() return random.multivariate_normal({ 1, 2 }, { { 2, 0.6 }, { 0.6, 1 } }, N):dot { 1, -2 } end,
    function(x) return statistics.normal_cdf((x + 3) / math.sqrt(3.6)) end,
  },
}

local DISCRETE = {
  ["binomial of arrays"] = {
    function() return random.binomial({ 3, 90 }, { 0.5, 0.8 }, { N, 2 })[":, 2"] end,
    binomial(90, 0.8),
  },
  ["multinomial"] = {
    function() return random.multinomial(15, { 0.1, 0.2, 0.3, 0.15, 0.25 }, N)[":, 3"] end,
    binomial(15, 0.3),
  },
  ["categorical"] = {
    function() return random.categorical(tnp.log(tnp.float32 { 4, 0, 1, 3 }) + 80, { size = N }) end,
    { 0.5, 0, 0.125, 0.375 },
  },
}
for _, case in ipairs { { 1, 0.3 }, { 19, 0.5 }, { 20, 0.5 }, { 1000, 0.995 }, { 1e6, 0.01 } } do
  DISCRETE[("binomial(%d, %g)"):format(unpack(case))] =
    { function() return random.binomial(case[1], case[2], N) end, binomial(unpack(case)) }
end

describe("the distribution", function()
  for cases, test in pairs {
    [CONTINUOUS] = statistics.assert_follows,
    [DISCRETE] = statistics.assert_frequencies,
  } do
    for name, case in pairs(cases) do
      it(name .. " fits, and is the same compiled", function()
        random.seed(11)
        local sample = case[1]()
        test(sample:tolist(), case[2])
        random.seed(11)
        assert.is_true(tnp.allclose(tnp.compile(case[1])(), sample))
      end)
    end
  end

  suite.on_both_devices("of gamma and of binomial numbers fits", function()
    random.seed(3)
    statistics.assert_follows(random.gamma(2, 1, N, "float32"):tolist(), gamma_cdf(2, 1))
    statistics.assert_frequencies(random.binomial(8, 0.4, N):tolist(), binomial(8, 0.4))
  end)

  it("of multinomial counts shares out every trial", function()
    local counts = random.multinomial({ 0, 7, 5000 }, { 0.2, 0, 0.5, 0.3, 0 })
    assert.same({ 0, 7, 5000 }, counts:sum(2):tolist())
    assert.same({ { 0, 0 }, { 0, 0 }, { 0, 0 } }, counts[":, 2::3"]:tolist())
  end)

  it("of tiny shapes stays within range", function()
    support.close(random.dirichlet({ 1e-5, 1e-5, 1e-5 }, 100):sum(2), tnp.ones(100))
    assert.is_true(tnp.isfinite(random.beta(1e-5, 1e-5, 100)):all())
    assert.same({ 0, 0 }, random.gamma(0, 1, 2):tolist())
  end)

  it("differs between the rows of a map", function()
    local rows = tnp.vmap(function(shape) return random.gamma(shape) end)(tnp.full(N, 2))
    statistics.assert_follows(rows:tolist(), gamma_cdf(2, 1))
  end)

  it("of gamma numbers has a gradient by its scale, and refuses one by its shape", function()
    random.seed(5)
    local sample = random.gamma(2, 1, 9)
    random.seed(5)
    support.close(tnp.grad(function(scale) return random.gamma(2, scale, 9):sum() end)(3), sample:sum())
    local by_shape = tnp.grad(function(shape) return random.gamma(shape, 1, 9):sum() end)
    assert.error_matches(function() by_shape(3) end, "no gradient can flow")
  end)

  it("refuses parameters out of range", function()
    assert.error_matches(function() random.gamma(-1) end, "shape must not be negative")
    assert.error_matches(function() random.beta(1, 0) end, "b must be above 0")
    assert.error_matches(function() random.binomial(3, 1.5) end, "p must be from 0 to 1")
    assert.error_matches(function() random.multinomial(3, { 0.7, 0.7, 0 }) end, "sum to at most 1")
    assert.error_matches(function() random.categorical { 1, 0 / 0 } end, "must not be NaN")
    local indefinite = { { 1, 2 }, { 2, 1 } }
    assert.error_matches(function() random.multivariate_normal({ 0, 0 }, indefinite) end, "semidefinite")
  end)
end)
