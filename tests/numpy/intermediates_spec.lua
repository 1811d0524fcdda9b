-- Results that fit their type, although a step on the way to them might overflow, underflow or drift.
local ffi = require "ffi"
local support = require "tests.support"
local tnp = require "tnp"

local A, inf, norm, raises, same = tnp.array, math.huge, tnp.linalg.norm, support.raises, support.same

local function I(imaginary) return ffi.new("complex", 0, imaginary) end
local function floats(list) return A(list, "float32") end

-- Checks `fn(x)` relative to its size: as it is, compiled, mapped, and on a GPU unless `cpu_only`.
-- Shaders take long to compile, so only a long run tries types other than float32 there.
local function check(expected, fn, x, cpu_only)
  local results = { fn(x), tnp.compile(fn)(x), tnp.vmap(fn)(tnp.stack { x, x })[{ 2, "..." }] }
  local is_tried_on_gpu = not cpu_only and (x.dtype == tnp.float32 or os.getenv "TNP_TEST_LONG")
  results[4] = is_tried_on_gpu and support.gpu() and fn(x:to(support.gpu())):to "CPU" or nil
  for _, result in ipairs(results) do
    assert(tnp.allclose(result, expected, { rtol = 1e-5, atol = 0 }), tostring(result))
  end
end

describe("a product", function()
  it("that holds a 0 is 0, however large the rest", function()
    check(0, tnp.prod, tnp.arange(1000):astype "float64")
    check(0, tnp.prod, tnp.arange(1000):astype("float32")["::-1"])
    check(0, tnp.prod, tnp.arange(1000):astype "complex64")
    check(tnp.zeros(9), function(x) return x:prod(1) end, tnp.outer(tnp.arange(500), tnp.ones(9)))
    same(tnp.nan, tnp.prod { 0, 1, inf })
  end)

  it("comes back from beyond its type's range", function()
    check(1, tnp.prod, floats { 2 ^ 100, 2 ^ 100, 2 ^ -100, 2 ^ -100 } * I(1))
    check(1, tnp.prod, tnp.tile(floats { 2 ^ 100, 2 ^ -100 }, 500))
    check({ 2 ^ 100, inf, 2 ^ 100, 1 }, tnp.cumprod, floats { 2 ^ 100, 2 ^ 100, 2 ^ -100, 2 ^ -100 })
    check(
      { -2 ^ -900, 0, 0, 0, -2 ^ -900, -1 },
      tnp.cumprod,
      2 ^ A { -900, -900, -900, 900, 900, 900 } * { -1, 1, 1, 1, 1, 1 }
    )
  end)
end)

describe("a float32 sum", function()
  it("does not drift as it runs, along any axis", function()
    check(30000, function(x) return x:cumsum()["-1:"] end, tnp.full(3e5, 0.1, "float32"))
    check(tnp.full(8, 5000), function(x) return x:cumsum(1)[-1] end, tnp.full({ 5e4, 8 }, 0.1, "float32"))
    check({ I(3e4) }, function(x) return x:cumsum()["-1:"] end, tnp.full(3e5, I(0.1), "complex64"))
  end)

  it("does not drift in a histogram's bin", function()
    check(
      { 30000 },
      function(w) return (tnp.histogram(w, 1, { 0, 1 }, false, w)) end,
      tnp.full(3e5, 0.1, "float32"),
      true
    )
  end)
end)

describe("a root of squares or other powers", function()
  for dtype, sizes in pairs { float32 = { 1e20, 1e-25, 1e37 }, float64 = { 1e200, 1e-200 } } do
    it("holds for the largest and smallest " .. dtype .. " values", function()
      for _, size in ipairs(sizes) do
        local x = A({ 3 * size, -4 * size }, dtype)
        check(5 * size, norm, x)
        check(5 * size, function(v) return norm(v * I(1)) end, x, true)
        check(
          { 5 * size, 5, 0 },
          function(m) return norm(m, { axis = 2 }) end,
          A({ x, { 3, 4 }, { 0, 0 } }, dtype),
          true
        )
        check(91 ^ (1 / 3) * size, function(v) return norm(v, 3) end, x, true)
        check(2.4 * size, function(v) return norm(v, -2) end, x, true)
        check(3.5 * size, tnp.std, x, true)
        check({ { 1, -1 }, { -1, 1 } }, function(v) return tnp.corrcoef(v, -v) end, x, true)
      end
      same({ inf, tnp.nan, 0 }, norm(A({ { inf, 1 }, { tnp.nan, 1 }, { 0, 0 } }, dtype), { axis = 2 }))
    end)
  end

  it("holds for a long vector", function() check(1e33, norm, tnp.full(1e6, 1e30, "float32"), true) end)
end)

describe("a value between two others", function()
  it("is right beside an infinity", function()
    check(
      { inf, inf, 10, -inf, 7 },
      function(x) return tnp.interp(x, { 0, 1, 2, 3 }, { inf, 10, -inf, 7 }) end,
      A { 0, 0.5, 1, 2.5, 3 }
    )
    check(
      { 0, 10, 10, 20 },
      function(x) return tnp.interp(x, { -inf, 1, inf }, { 0, 10, 20 }) end,
      A { -inf, 0.5, 5, inf }
    )
    check({ 1, inf, inf, inf }, function(x) return tnp.quantile(x, { 0, 0.25, 0.5, 1 }) end, A { 1, inf })
    check(-inf, function(x) return tnp.percentile(x, 25) end, A { 1, -inf })
  end)

  it("is right where their distance or their sum overflows", function()
    check(5e307, function(x) return tnp.interp(x, { -1e308, 1e308 }, { -1e308, 1e308 }) end, A(5e307))
    check(0.5, function(x) return tnp.interp(x, { 0, 2 ^ -1030 }, { 0, 1 }) end, A(2 ^ -1031), true)
    check(1.5e38, function(x) return tnp.quantile(x, 0.75) end, floats { -3e38, 3e38 })
    check(2.5e38, tnp.median, floats { 2e38, 3e38 })
    check({ -3e38, 0, 3e38 }, function(x) return tnp.linspace(-x, x, 3) end, floats(3e38))
  end)
end)

describe("a random draw", function()
  it("never reaches its upper bound", function()
    for _, bounds in ipairs {
      { 1, 2, "float16" },
      { 2 ^ 22, 2 ^ 22 + 1, "float32" },
      { -3e38, 3e38, "float32" },
    } do
      local x = tnp.random.uniform(bounds[1], bounds[2], 20000, bounds[3])
      assert.is_true(tnp.all(x:ge(bounds[1])) and tnp.all(x:lt(bounds[2])))
    end
  end)

  it("gives each rare choice its share", function()
    local p = tnp.full(50001, 2.5e-8, "float32")
    p[1] = 1 - 50000 * 2.5e-8
    tnp.random.seed(1)
    local chosen = tnp.random.choice(#p, 400000, true, p)
    assert.near(500, chosen:gt(1):sum():item(), 100)
  end)
end)

describe("a histogram", function()
  it("refuses bins narrower than its type can tell apart", function()
    raises("too narrow", tnp.histogram, floats { 1000, 1000.0001 }, { density = true })
    raises("too narrow", tnp.compile(tnp.histogram), floats { 1000, 1000.0001 })
  end)
end)
