-- How draws are called. Their distributions are judged in tests/oracle.
local support = require "tests.support"
local tnp = require "tnp"

local A, raises, random, same = tnp.array, support.raises, tnp.random, support.same

local SINGLE_DRAWS = {
  rand = random.rand,
  randn = random.randn,
  uniform = function() return random.uniform(1, 2) end,
  normal = random.normal,
  exponential = random.exponential,
  randint = function() return random.randint(2 ^ 40) end,
  poisson = function() return random.poisson(1e12) end,
  choice = function() return random.choice(2 ^ 40) end,
}

describe("random", function()
  before_each(function() random.seed(7) end)

  for name, draw in pairs(SINGLE_DRAWS) do
    it(name .. " with no size gives a Lua number, which no trace freezes", function()
      local expected = { draw(), draw() }
      assert.is_number(expected[1])
      assert.are_not.equal(expected[1], expected[2])
      random.seed(7)
      local compiled = tnp.compile(function() return draw() + tnp.zeros(1) end)
      support.close(expected, { compiled()[1], compiled()[1] })
    end)
  end

  it("takes one tick for each call, whatever its arguments", function()
    local calls = {
      function() return random.rand(3, 4) end,
      function() return random.randint(0, 2 ^ 62, 5) end,
      function() return random.poisson { 1, 100 } end,
      function() return random.choice(2, 2, false, { 0.5, 0.5 }) end,
      function() return random.shuffle(tnp.arange(3)) end,
    }
    random.rand()
    local expected = random.rand()
    for _, call in ipairs(calls) do
      random.seed(7)
      call()
      assert.equal(expected, random.rand())
    end
  end)

  it("gives the same values, to rounding, in each float type", function()
    for _, draw in ipairs { random.random, random.standard_normal } do
      random.seed(7)
      local wide = draw(20):tolist()
      for dtype, tolerance in pairs { float32 = 1e-5, float16 = 1e-3 } do
        random.seed(7)
        support.close(wide, draw(20, dtype), tolerance)
      end
    end
  end)

  it("takes its shape and type from array parameters", function()
    local sample = random.normal(A({ { 0 }, { 100 } }, "float32"), { 1, 0, 0 })
    assert.equal("(2, 3) float32", sample.shape .. " " .. sample.dtype)
    same({ { 0, 0 }, { 100, 100 } }, sample[":, 2:"])
    same({ 3, -8 }, random.randint(A { 3, -8 }, { 4, -7 }))
    same({ 0, 0 }, random.poisson { 0, 0 })
  end)

  it("passes gradients to a location and a scale", function()
    local noise = random.randn()
    random.seed(7)
    same({ 1, noise }, tnp.grad(random.normal, { argnums = { 1, 2 } })(3, 2))
  end)

  it("reaches both ends of an integer type", function()
    local bytes = random.randint(0, 256, 4000, "uint8")
    same({ 0, 255 }, { bytes:min(), bytes:max() })
    assert.is_true(random.randint(0, 2 ^ 64, 99, "uint64"):gt(2 ^ 63):any())
    local signed = random.randint(-2 ^ 63, 2 ^ 63, 99)
    assert.is_true(signed:lt(-2 ^ 62):any() and signed:gt(2 ^ 62):any())
    same({ false, true }, random.randint(0, 2, 99, "bool"):unique())
  end)

  it("shuffles in place, through a view", function()
    local x = tnp.arange(100)
    random.shuffle(x[":50"])
    assert.is_false(tnp.array_equal(x, tnp.arange(100)))
    same(tnp.arange(100), tnp.concatenate { x[":50"]:sort(), x["51:"] })
  end)

  it("refuses parameters that make no sense", function()
    raises("no integer from 3 up to", random.randint, 3, 3)
    raises("within int8", random.randint, 0, 200, 1, "int8")
    raises("less than high", random.randint, A({ 0 }, "uint64"), A({ 0 }, "uint64"), 1, "uint64")
    raises("whole numbers", random.randint, 2.5)
    raises("scale must not be negative", random.normal, 0, -1)
    raises("lam must be from 0", random.poisson, 0 / 0)
    raises("do not fit the size (1)", random.uniform, { 0, 1 }, 2, 1)
    raises("draws real floats", random.random, 1, "int8")
    raises("p must sum to 1", random.choice, 2, { p = { 0.5, 0.6 } })
    raises("cannot choose 3 of 2 without replacement", random.choice, 2, 3, false)
    raises("fewer entries above 0", random.choice, 2, 2, false, { 1, 0 })
    raises("only an array", random.shuffle, { 1, 2 })
    raises("whole number", random.seed, 0.5)
    raises("inside a transform", tnp.compile(function() random.seed(1) end))
  end)
end)
