-- Values and gradients at points that random calls seldom reach.
local ffi = require "ffi"
local support = require "tests.support"
local tnp = require "tnp"

local A, close, same = tnp.array, support.close, support.same
local INF, NAN = math.huge, 0 / 0

describe("the gradient of", function()
  it("sinc is smooth at 0", function()
    same(0, tnp.grad(tnp.sinc)(0))
    close(-math.pi ^ 2 / 3, tnp.grad(tnp.grad(tnp.sinc))(0))
  end)

  it("logaddexp is right at a tie and beside infinities", function()
    local both = tnp.grad(tnp.logaddexp, { argnums = { 1, 2 } })
    close({ { 0.5, 0, 1, 0.5 }, { 0.5, 1, 0, 0.5 } }, both(A { 1, -INF, INF, -INF }, A { 1, 0, 0, -INF }))
    close(0.25, tnp.grad(tnp.grad(function(x) return tnp.logaddexp(x, 0) end))(0))
  end)

  it("std is 0 for a constant", function() same({ 0, 0 }, tnp.grad(tnp.std)(A { 3, 3 })) end)

  it("a function that ignores NaN is 0 there, and finite elsewhere", function()
    local x = A { 1, NAN, 3 }
    same({ 0.5, 0, 0.5 }, tnp.grad(tnp.nanmean)(x))
    same({ -0.5, 0, 0.5 }, tnp.grad(tnp.nanstd)(x))
    same({ 0, 0, 1 }, tnp.grad(tnp.nanmax)(x))
    same({ 0, 0, 1 }, tnp.grad(function(y) return tnp.fmax(y, 2) end)(x))
    same({ 1, 0, 1 }, tnp.grad(tnp.nan_to_num)(x))
  end)

  it("clip passes only inside the range", function()
    same({ 0, 1, 0 }, tnp.grad(function(x) return x:clip(0, 1) end)(A { -1, 0.5, 2 }))
  end)

  it("interp is 0 outside the points, however far", function()
    same(
      { 0, 2, 0 },
      tnp.grad(function(x) return tnp.interp(x, { 0, 1 }, { 0, 2 }) end)(A { -INF, 0.5, INF })
    )
  end)
end)

describe("values", function()
  it("of arange keep every digit of 64-bit integers", function()
    local large = ffi.new("int64_t", 2 ^ 62) + 1
    same({ large, large + 1 }, tnp.arange(large, large + 2))
    same({ 5, 3, 1 }, tnp.arange(5, 0, -2, "uint64"))
  end)

  it("of round keep every digit of integers, and survive scaling", function()
    same({ 20, 20, -20, 40 }, tnp.round(A({ 15, 25, -25, 36 }, "int8"), -1))
    local large = ffi.new("int64_t", 1e18)
    same({ large + 10 }, tnp.round(A { large + 12 }, -1))
    same({ 1e308, 1.5 }, tnp.round({ 1e308, 1.5 }, 400))
  end)

  it("of nextafter step through every float16", function()
    local bytes = {}
    for bits = 0, 0x7c00 do
      bytes[#bytes + 1] = string.char(bits % 256, math.floor(bits / 256))
    end
    local all = tnp.frombuffer(table.concat(bytes), "float16")
    assert.is_true(tnp.array_equal(all["2:"], tnp.nextafter(all[":-2"], INF)))
    assert.is_true(tnp.array_equal(all[":-2"], tnp.nextafter(all["2:"], -INF)))
    assert.is_true(tnp.array_equal(-all["2:"], tnp.nextafter(-all[":-2"], -INF)))
  end)

  it("of clip and searchsorted allow for numbers that the type cannot hold", function()
    local bytes = A({ 0, 200 }, "uint8")
    same(bytes, bytes:clip(-5, 300))
    same({ 1, 3 }, bytes:searchsorted { -5, 300 })
    same({ false, false }, bytes:isin { -56, 256 })
  end)

  it("of a float function of mixed integers have the narrowest type that holds each", function()
    local signed, unsigned = A({ 3 }, "int8"), A({ 4 }, "uint8")
    same(A({ 5 }, "float16"), tnp.hypot(signed, unsigned))
    for _, fn in ipairs { tnp.logaddexp, tnp.nextafter, tnp.heaviside, tnp.arctan2 } do
      assert.equal(tnp.float16, fn(signed, unsigned).dtype)
    end
  end)

  it("of isin are the same for a long list as for a short one", function()
    local x, odd = A { 1, 2, 39, 41, -1, NAN }, tnp.arange(39, 0, -2)
    same({ true, false, true, false, false, false }, x:isin(odd))
    same({ false, true, false, true, true, true }, x:isin(odd:append(NAN), { invert = true }))
    same(x:isin(odd), x:isin { 1, 39, NAN })
  end)

  it("of quantile follow each of its methods", function()
    local expected = {
      inverted_cdf = 2,
      interpolated_inverted_cdf = 1.2,
      hazen = 1.7,
      weibull = 1.5,
      median_unbiased = 1.6333333333333333,
      normal_unbiased = 1.65,
    }
    for method, value in pairs(expected) do
      close(value, tnp.quantile({ 8, 1, 4, 2 }, 0.3, { method = method }))
    end
    same({ 1, INF }, tnp.quantile({ 1, INF, INF }, { 0, 0.75 }))
  end)

  it("of pad follow its keywords", function()
    same({ 1.5, 1, 2, 6, 4 }, tnp.pad({ 1, 2, 6 }, 1, "mean", { stat_length = 2 }))
    same({ 5, 3, 1, 2, -1 }, tnp.pad({ 1, 2 }, { 2, 1 }, "linear_ramp", { end_values = { 5, -1 } }))
    same({ 7, 7, 7 }, tnp.pad({ 7 }, 1, "reflect"))
  end)

  it("of convolve with many taps are the sums of products", function()
    local a, v = support.noise({ 47 }, 1), support.noise({ 11 }, 2)
    local expected = tnp.zeros(57)
    for i = 1, 11 do
      expected[tnp.slice(i, i + 46)]:assign_add(a * v[i])
    end
    close(expected, tnp.convolve(a, v))
    close(expected["11:47"], tnp.convolve(v, a, "valid"))
  end)

  it("of einsum come in an order that keeps the work small", function()
    local n = 2 ^ 20 -- the matrix that left to right would make has 8 TiB
    local column, row = tnp.ones { n, 1 }, tnp.ones { 1, n }
    same(n, tnp.einsum("ij,jk,k->i", column, row, tnp.ones(n))[n])
  end)
end)
