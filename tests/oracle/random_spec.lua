local statistics = require "tests.oracle.statistics"
local suite = require "tests.oracle.suite"
local tnp = require "tnp"

local random = tnp.random
local N = 20000

local function uniform_on(low, high)
  return function(x)
    assert(low <= x and x < high, x .. " is out of range")
    return (x - low) / (high - low)
  end
end

local function normal_about(mean, deviation)
  return function(x) return statistics.normal_cdf((x - mean) / deviation) end
end

local function equally_likely(outcomes)
  local probabilities = {}
  for _, outcome in ipairs(outcomes) do
    probabilities[outcome] = 1 / #outcomes
  end
  return probabilities
end

local function poisson(mean)
  local probabilities, reach = {}, 10 * math.sqrt(mean) + 10
  for k = math.max(0, math.floor(mean - reach)), mean + reach do
    probabilities[k] = statistics.poisson_pmf(k, mean)
  end
  return probabilities
end

local CONTINUOUS = {
  { "rand", function() return random.rand(N) end, uniform_on(0, 1) },
  { "random", function() return random.random(N) end, uniform_on(0, 1) },
  { "uniform", function() return random.uniform(-3, 5, N) end, uniform_on(-3, 5) },
  { "randn", function() return random.randn(N) end, statistics.normal_cdf },
  { "standard_normal", function() return random.standard_normal(N) end, statistics.normal_cdf },
  { "normal", function() return random.normal(2, 0.5, N) end, normal_about(2, 0.5) },
  {
    "normal with arrays",
    function() return random.normal({ 0, -7 }, { 1, 3 }, { N, 2 })[{ ":", 2 }] end,
    normal_about(-7, 3),
  },
  {
    "exponential",
    function() return random.exponential(2.5, N) end,
    function(x) return 1 - math.exp(-x / 2.5) end,
  },
}

local WEIGHTS = { 0.5, 0, 0.125, 0.375 }
local DISCRETE = {
  { "randint", function() return random.randint(-2, 5, N) end, equally_likely { -2, -1, 0, 1, 2, 3, 4 } },
  {
    "randint with one bound",
    function() return random.randint(3, { size = N }) end,
    equally_likely { 0, 1, 2 },
  },
  {
    "randint over a range that does not divide 2^32",
    function() return tnp.floor_divide(random.randint(0, 3 * 2 ^ 30, N), 2 ^ 30) end,
    equally_likely { 0, 1, 2 },
  },
  {
    "the low bits of a wide randint",
    function() return random.randint(0, 2 ^ 62, N) % 4 end,
    equally_likely { 0, 1, 2, 3 },
  },
  { "choice of a position", function() return random.choice(3, N) end, equally_likely { 1, 2, 3 } },
  { "choice from a list", function() return random.choice({ 10, 0.5 }, N) end, equally_likely { 10, 0.5 } },
  { "choice with weights", function() return random.choice(4, { size = N, p = WEIGHTS }) end, WEIGHTS },
}
for _, mean in ipairs { 0.05, 3, 9.9, 10, 47.5, 5000 } do
  DISCRETE[#DISCRETE + 1] =
    { "poisson of mean " .. mean, function() return random.poisson(mean, N) end, poisson(mean) }
end

local ORDERS = equally_likely { "123", "132", "213", "231", "312", "321" }
local ARRANGEMENTS = {
  { "permutation of positions", function() return random.permutation(3) end, ORDERS },
  {
    "permutation of rows",
    function() return random.permutation({ { 1, 0 }, { 2, 0 }, { 3, 0 } })[{ ":", 1 }] end,
    ORDERS,
  },
  {
    "shuffle",
    function()
      local x = tnp.array { 1, 2, 3 }
      random.shuffle(x)
      return x
    end,
    ORDERS,
  },
  { "choice without replacement", function() return random.choice(3, 3, false) end, ORDERS },
  {
    "weighted choice without replacement",
    function() return random.choice(4, { size = 2, replace = false, p = WEIGHTS }) end,
    { ["13"] = 1 / 8, ["14"] = 3 / 8, ["31"] = 1 / 14, ["34"] = 3 / 56, ["41"] = 3 / 10, ["43"] = 3 / 40 },
  },
}

describe("random numbers", function()
  before_each(function() random.seed(2024) end)
  after_each(function() tnp.set_default_float "float64" end)

  for _, dtype in ipairs { "float64", "float32" } do
    for _, row in ipairs(CONTINUOUS) do
      it(("from %s fit their distribution in %s"):format(row[1], dtype), function()
        tnp.set_default_float(dtype)
        local sample = row[2]()
        assert.equal(dtype, sample.dtype.name)
        statistics.assert_follows(sample:tolist(), row[3])
      end)
    end

    for _, row in ipairs(DISCRETE) do
      it(("from %s have the right frequencies when floats are %s"):format(row[1], dtype), function()
        tnp.set_default_float(dtype)
        statistics.assert_frequencies(row[2]():tolist(), row[3])
      end)
    end

    it("reach into the normal's tails in " .. dtype, function()
      tnp.set_default_float(dtype)
      local sample = random.randn(1e6)
      for _, edge in ipairs { 3, 4 } do
        local count = tnp.count_nonzero(tnp.abs(sample):gt(edge)):item()
        statistics.assert_count(count, 1e6, 2 * statistics.normal_cdf(-edge))
      end
    end)
  end

  for _, row in ipairs(ARRANGEMENTS) do
    it(("from %s come in each order as often as they should"):format(row[1]), function()
      local orders = {}
      for i = 1, 3000 do
        orders[i] = table.concat(row[2]():tolist())
      end
      statistics.assert_frequencies(orders, row[3])
    end)
  end

  it("are independent of their neighbours", function()
    local pairs_of = random.rand(N, 2).T:tolist()
    statistics.assert_independent(pairs_of[1], pairs_of[2])
  end)

  it(
    "are independent of the previous draw",
    function() statistics.assert_independent(random.rand(N):tolist(), random.rand(N):tolist()) end
  )

  it("are independent of the next seed's", function()
    local first = random.rand(N):tolist()
    random.seed(2025)
    statistics.assert_independent(first, random.rand(N):tolist())
  end)

  it("are independent between the rows of a map", function()
    local rows = tnp.vectorized_map(function() return random.rand(N) end, tnp.zeros(2)):tolist()
    statistics.assert_independent(rows[1], rows[2])
  end)

  for _, rows in ipairs { CONTINUOUS, { DISCRETE[1], DISCRETE[7], DISCRETE[9], DISCRETE[12] } } do
    for _, row in ipairs(rows) do
      suite.on_both_devices(("from %s repeat with the seed, compiled too"):format(row[1]), function()
        local expected = tnp.device("CPU", row[2])
        for _, draw in ipairs { row[2], tnp.compile(row[2]) } do
          random.seed(2024)
          assert.is_true(tnp.device("CPU", tnp.allclose, draw(), expected, { rtol = 1e-13, atol = 1e-13 }))
        end
      end)
    end
  end
end)
