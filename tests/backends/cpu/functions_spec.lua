local ffi = require "ffi"
local support = require "tests.support"
local tnp = require "tnp"

local same, inf, nan = support.same, math.huge, tnp.nan
local FLOATS = { "float32", "float64" }

local function signs_of(x) return tnp.signbit(x):tolist() end

describe("a float function", function()
  local NAMES = [[sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh
    tanh arcsinh arccosh arctanh floor rint]]

  it("gives the same bits wherever an element lies, and whatever its neighbours are", function()
    for _, dtype in ipairs(FLOATS) do
      local x = support.noise({ 75 }, 1, dtype) * 3
      x["5::9"] = tnp.array { 1e30, -inf, 0, 1e-40, 700, 89, 1e6, -1e9 }
      for name in NAMES:gmatch "%S+" do
        local together = tnp[name](x)
        for i = 1, #x do
          same(together[tnp.slice(i, i)], tnp[name](x[tnp.slice(i, i)]))
        end
      end
    end
  end)

  it("agrees with the C library", function()
    for _, name in ipairs { "exp", "log", "sinh", "cosh", "tanh" } do
      for dtype, epsilon in pairs { float32 = 2 ^ -23, float64 = 2 ^ -52 } do
        local x = support.noise({ 2000 }, 2, dtype) ^ 3 * 80
        x = name == "log" and tnp.abs(x) or x
        local y = tnp[name](x)
        for i = 1, #x do
          local expected = math[name](x[i])
          assert(math.abs(y[i] - expected) <= 4 * epsilon * math.abs(expected), name .. " of " .. x[i])
        end
      end
    end
  end)

  it("is finite as far as its result is", function()
    local function ratio(name, x, dtype, expected) return tnp[name](tnp.array(x, dtype)):item() / expected end
    support.close(1, ratio("exp", 88.5, "float32", math.exp(88.5)), 1e-6)
    support.close(1, ratio("expm1", 709.5, "float64", math.exp(709.5)))
    support.close(1, ratio("sinh", -89.25, "float32", math.sinh(-89.25)), 1e-6)
    support.close(1, ratio("cosh", 710.25, "float64", math.cosh(710.25)))
    support.close(1, ratio("arcsinh", 2 ^ 100, "float32", 101 * math.log(2)), 1e-6)
    support.close(1, ratio("log", 2 ^ -1070, "float64", -1070 * math.log(2)))
    same({ 2 ^ -149, 0 }, tnp.exp(tnp.array({ -103.3, -104.5 }, "float32")))
  end)

  it("keeps infinities, NaN and the sign of a zero", function()
    for _, dtype in ipairs(FLOATS) do
      local x = tnp.array({ -inf, -1 / inf, 0, inf, nan }, dtype)
      same({ 0, 1, 1, inf, nan }, tnp.exp(x))
      same({ -1, 0, 0, inf, nan }, tnp.expm1(x))
      same({ -1, 0, 0, 1, nan }, tnp.tanh(x))
      same({ nan, -inf, -inf, inf, nan }, tnp.log(x))
      same({ nan, 0, 0, inf, nan }, tnp.log1p(x))
      for _, name in ipairs { "expm1", "log1p", "sinh", "tanh" } do
        same({ true, false }, signs_of(tnp[name](x["2:3"])))
      end
    end
  end)

  it("divides with a remainder exactly", function()
    for _, dtype in ipairs(FLOATS) do
      local a = support.noise({ 999 }, 3, dtype) * 2 ^ (tnp.arange(999) % 70):astype(dtype)
      local b = support.noise({ 999 }, 4, dtype)
      local rests = tnp.fmod(a, b)
      for i = 1, #a do
        assert.are.equal(math.fmod(a[i], b[i]), rests[i])
      end
      local x, y = tnp.array({ 7, -7, 7, -1, 1, 0 }, dtype), tnp.array({ 2, 2, -2, inf, 0, -3 }, dtype)
      same({ 3, -4, -4, -1, inf, 0 }, tnp.floor_divide(x, y))
      same({ 1, 1, -1, inf, nan, 0 }, x % y)
    end
  end)
end)

describe("an integer operation", function()
  for width, dtype in pairs { [8] = "int8", [16] = "int16", [32] = "int32", [64] = "int64" } do
    it("of " .. dtype .. " shifts every bit out and never traps", function()
      local counts = tnp.array({ 1, width, -1, 127 }, dtype)
      same({ -12, 0, 0, 0 }, tnp.left_shift(tnp.array(-6, dtype), counts))
      same({ -3, -1, -1, -1 }, tnp.right_shift(tnp.array(-6, dtype), counts))
      same({ 3, 0, 0, 0 }, tnp.right_shift(tnp.array(6, "u" .. dtype), counts:astype("u" .. dtype)))
      local lowest = tnp.left_shift(tnp.array({ 1 }, dtype), width - 1)
      same(lowest, tnp.floor_divide(lowest, -1))
      same({ 0 }, lowest % -1)
      same({ 0 }, tnp.floor_divide(lowest, 0))
      local x, y = tnp.array({ 9, -9, 9, -9, 8 }, dtype), tnp.array({ 2, 2, -2, -2, -2 }, dtype)
      same({ { 4, -5, -5, 4, -4 }, { 1, 1, -1, -1, 0 } }, { tnp.floor_divide(x, y), x % y })
      same({ 1 }, tnp.invert(lowest) % 3)
    end)
  end
end)

describe("a cast", function()
  it("takes every float16 to float32 and back", function()
    local patterns = tnp.arange(2 ^ 16):astype "uint16"
    local halves = tnp.frombuffer(patterns:tobytes(), "float16")
    local wide = halves:astype "float32"
    same({ 0, 2 ^ -24, 1, 65504, inf }, wide[{ { 1, 2, 0x3C01, 0x7C00, 0x7C01 } }])
    local back = tnp.frombuffer(wide:astype("float16"):tobytes(), "uint16")
    assert.is_true(tnp.all(tnp.logical_or(back:eq(patterns), tnp.isnan(wide))))
  end)

  it("rounds float64 to float16 only once", function()
    local x =
      tnp.array { 1 + 2 ^ -11, 1 + 2 ^ -11 + 2 ^ -40, 2 ^ -25, 2 ^ -25 + 2 ^ -70, 65520 - 2 ^ -30, 65520 }
    same({ 1, 1 + 2 ^ -10, 0, 2 ^ -24, 65504, inf }, x:astype "float16")
  end)

  it("truncates a float to 64 bits and then wraps", function()
    local x = tnp.array { -1.9, 300.5, nan, inf, -inf }
    same({ 255, 44, 0, 255, 0 }, x:astype "uint8")
    local lowest = ffi.new("int64_t", -2 ^ 63)
    same({ -1, 300, 0, -(lowest + 1), lowest }, x:astype "int64")
    local one = ffi.new("uint64_t", 1)
    same({ one * 3 * 2 ^ 62, -one }, tnp.array({ 3 * 2 ^ 62, 1e30 }):astype "uint64")
  end)
end)

describe("threefry", function()
  it("gives the published answer, in a vector's every lane", function()
    local threefry = require("tnp.primitives").threefry
    local function pair(low, high) return tnp.array(ffi.new("int64_t", high) * 2 ^ 32 + low) end
    local key, counter = pair(0x13198A2E, 0x03707344), pair(0x243F6A88, 0x85A308D3)
    local expected = tnp.broadcast_to(pair(0xC4923A9C, 0x483DF7A0), { 77 })
    same(expected, threefry(key, tnp.broadcast_to(counter, { 77 }):copy()))
    same(expected, threefry(tnp.broadcast_to(key, { 77 }):copy(), counter))
  end)
end)

describe("a narrower instruction set", function() require "tests.backends.cpu.repeat_narrower"(it) end)
