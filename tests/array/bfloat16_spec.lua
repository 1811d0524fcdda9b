local support = require "tests.support"
local tnp = require "tnp"

describe("bfloat16", function()
  it("rounds to the nearest value, and a tie to the even one", function()
    local given = { 1 + 2 ^ -8, 1 + 3 * 2 ^ -8, 1 + 2 ^ -8 + 2 ^ -40, -3e38, 3.4e38, 2 ^ -133, -math.huge }
    local nearest = { 1, 1 + 2 ^ -6, 1 + 2 ^ -7, -226 * 2 ^ 120, math.huge, 2 ^ -133, -math.huge }
    assert.are.same(nearest, tnp.array(given, "bfloat16"):tolist())
    assert.are.same(nearest, tnp.array(given):astype("bfloat16"):astype("float32"):tolist())
    support.same({ true }, tnp.isnan(tnp.array({ tnp.nan }, "float32"):astype "bfloat16"))
  end)

  it("promotes as float16 does, and with float16 to float32", function()
    for other, promoted in pairs {
      bool = "bfloat16",
      uint8 = "bfloat16",
      int16 = "float32",
      int64 = "float64",
      float16 = "float32",
      complex64 = "complex64",
    } do
      assert.are.equal(tnp[promoted], tnp.promote_types("bfloat16", other))
      assert.are.equal(tnp[promoted], tnp.promote_types(other, "bfloat16"))
    end
  end)

  it("computes in float32 and rounds once, in every kind of operation", function()
    local x = tnp.linspace(-3, 4, 600):reshape(20, 30):astype "bfloat16"
    for _, fn in ipairs {
      tnp.sum,
      tnp.max,
      tnp.sort,
      tnp.exp,
      tnp.nn.softmax,
      function(a) return a * 3 end,
      function(a) return tnp.matmul(a, a.T) end,
      tnp.grad(tnp.sin),
    } do
      local expected = fn(x:astype "float32"):astype "bfloat16"
      for _, form in ipairs { fn, tnp.compile(fn) } do
        assert.are.equal(tnp.bfloat16, form(x).dtype)
        assert.are.same(expected:tolist(), form(x):tolist())
      end
    end
  end)

  it("knows its limits and its neighbours", function()
    local limits = tnp.finfo "bfloat16"
    assert.are.same({ 2 ^ -7, 255 * 2 ^ 120, 2 ^ -126 }, { limits.eps, limits.max, limits.tiny })
    local x = tnp.array({ 1, 0, math.huge }, "bfloat16")
    assert.are.same({ 1 - 2 ^ -8, -2 ^ -133, limits.max }, tnp.nextafter(x, -1):tolist())
  end)
end)
