-- Functions that take a shorter way for some sizes must give what the general way does.
local support = require "tests.support"
local tnp = require "tnp"

local A, close, noise, same = tnp.array, support.close, support.noise, support.same

describe("a long convolution", function()
  local function by_definition(a, v)
    local total = tnp.zeros(#a + #v - 1, a.dtype)
    for i = 1, #v do
      total[tnp.slice(i, i + #a - 1)]:assign_add(a * v[tnp.slice(i, i)])
    end
    return total
  end

  it("is the plain sum in every mode", function()
    for _, lengths in ipairs { { 300, 25 }, { 97, 97 }, { 1001, 130 } } do
      local n, m = unpack(lengths)
      local a, v = (noise { n } * 1000):astype "int64", (noise({ m }, 1) * 1000):astype "int64"
      local full = by_definition(a, v)
      same(full, tnp.convolve(v, a))
      same(full[tnp.slice(m, n)], tnp.convolve(a, v, "valid"))
      same(full[tnp.slice(math.ceil(m / 2), math.ceil(m / 2) + n - 1)], tnp.convolve(a, v, "same"))
    end
  end)

  it("by transforms keeps whole numbers exact, and the digits of a quiet stretch", function()
    local a, v = noise { 5000 }, noise({ 1100 }, 1)
    local whole_a, whole_v = tnp.rint(a * 1000), tnp.rint(v * 1000)
    same(by_definition(whole_a, whole_v), tnp.convolve(whole_a, whole_v))
    local z = a * require("ffi").new("complex", 1, 2)
    close(tnp.compile(tnp.correlate)(z, v), tnp.correlate(z, v), 1e-11)
    close(by_definition(a, v):astype "float32", tnp.convolve(a:astype "float32", v:astype "float32"), 1e-5)
    a["2001:"]:assign_mul(1e-30)
    a["3501:"] = 0
    local expected, got = by_definition(a, v), tnp.convolve(a, v)
    close(expected, got, 1e-11)
    close(expected["3200:"] * 1e30, got["3200:"] * 1e30, 1e-11)
  end)

  it("keeps a NaN or an infinity to the results that it overlaps", function()
    local a, v, compiled = noise { 200 }, noise({ 30 }, 1), tnp.compile(tnp.convolve)
    close(by_definition(a, v), compiled(a, v))
    close(tnp.full(200, v:sum()), tnp.grad(compiled)(a, v))
    a[50], a[150] = tnp.nan, math.huge
    close(by_definition(a, v), tnp.convolve(a, v))
    close(by_definition(a, v), compiled(a, v))
  end)
end)

describe("a shortcut", function()
  it("for one value finds what a search for several does", function()
    local sorted = A({ tnp.nan, 7, 3, 3, 1, -math.huge })["::-1"]
    for _, value in ipairs { -math.huge, 0, 3, 7, 8, tnp.nan } do
      for _, side in ipairs { "left", "right" } do
        same(tnp.searchsorted(sorted, { value }, side)[1], tnp.searchsorted(sorted, value, side))
      end
    end
  end)

  it("for one number interpolates as an array of them does", function()
    local xp, fp = A { -math.huge, 0, 1, 1, 3, 4 }, A({ 0, 2, 4, 5, 9, math.huge }, "float32")
    for _, x in ipairs { -1, 0, 0.3, 0.9, 1, 2, 3, 3.5, 4, 5, tnp.nan } do
      same(tnp.interp({ x }, xp, fp):reshape {}, tnp.interp(x, xp, fp))
    end
  end)

  it("for a single draw gives the number that an array starts with", function()
    local random = tnp.random
    local function draws(size)
      random.seed(7)
      local list = {}
      for i = 1, 200 do
        list[i] = {
          random.random(size),
          random.uniform(-i, 3, size),
          random.randint(-5, i ^ 4, size),
          random.normal(1, 2, size),
        }
      end
      return A(list):ravel()
    end
    same(draws(1), draws())
  end)

  it("for a row reads and writes what a general index does", function()
    local m = tnp.zeros({ 3, 4 }, "float32").T["::-1"]
    m[1], m[-1] = { 1, 2, 3 }, { 4, A(5), true }
    same({ { 1, 2, 3 }, { 4, 5, 1 } }, { m["1, :"], m[4] })
    m[2][3] = 7
    same(7, m[{ 2, 3 }])
    support.raises("expected a list", function() m[1] = { 9, 9, 9, z = 9 } end)
    support.raises("expected an array", function() m[1] = { 9, 9, "9" } end)
    support.raises("read-only", function() tnp.broadcast_to(m[1], { 2, 3 })[1][1] = 9 end)
    same({ 1, 2, 3 }, m[1])
  end)

  it("for few known places inserts as many or traced ones do", function()
    local x, places, values = noise { 2, 5 }, A({ 6, 2, 1, 2, -1 }, "int64"), noise({ 2, 5 }, 1)
    same(tnp.compile(tnp.insert)(x, places, values, 2), tnp.insert(x, places, values, 2))
    same(
      { 30, 1, 20, 40, 2, 10 },
      tnp.compile(tnp.insert)(A { 1, 2 }, A { 3, 2, 1, 2 }, A { 10, 20, 30, 40 })
    )
  end)

  it("for any and all misses no element", function()
    for _, position in ipairs { 1, 4096, 4097, 69632, 69633, 70000 } do
      local x = tnp.zeros(70000, "bool")
      assert.is_false(tnp.any(x))
      x[position] = true
      assert.are.same({ true, false }, { tnp.any(x), tnp.all(tnp.logical_not(x)) })
    end
  end)

  it("for large zeros gives zeros, and counts and frees their memory", function()
    tnp.ones(1e6):free()
    collectgarbage "stop"
    local before, x = tnp.stats().live_bytes, tnp.zeros(1e6)
    assert.are.equal(8e6, tnp.stats().live_bytes - before)
    x[-1] = 2
    same(2, x:sum())
    x:free()
    assert.are.equal(before, tnp.stats().live_bytes)
    collectgarbage "restart"
  end)

  it("reads and writes a few elements of a view without copying the rest", function()
    local base = tnp.arange(6e5):reshape(2000, 300)
    collectgarbage "stop"
    local before = tnp.stats().live_bytes
    same({ 600, 902 }, base.T[{ { 1, 3 }, { 3, 4 } }])
    same({ 4, 608 }, base["::2, 3:200:3"][{ { 1, 2 }, { 1, 3 } }] + { 2, 0 })
    base.T[{ { 1, 3 }, { 3, 4 } }] = -1
    same({ -1, -1 }, base[{ { 3, 4 }, { 1, 3 } }])
    local copied = tnp.stats().live_bytes - before
    collectgarbage "restart"
    assert.is_true(copied < 1e5)
  end)
end)
