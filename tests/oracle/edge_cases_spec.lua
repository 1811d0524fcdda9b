-- Kinds of fault that users have reported against other array libraries.
local ffi = require "ffi"
local suite = require "tests.oracle.suite"
local tnp = require "tnp"

local A, nan, inf = tnp.array, tnp.nan, tnp.inf
local on_both_devices = suite.on_both_devices

local function spell(value)
  if type(value) ~= "table" then return value ~= value and "nan" or tostring(value) end
  local items = {}
  for i, item in ipairs(value) do
    items[i] = spell(item)
  end
  return "{" .. table.concat(items, ", ") .. "}"
end

-- Compares to 14 digits, which is what Lua prints.
local function check(expected, array) assert.equal(spell(expected), spell(array:tolist())) end

local function twice(x) return tnp.stack { x, x } end

-- Checks a function of arrays as it is, compiled and mapped.
local function check_everywhere(expected, fn, ...)
  check(expected, fn(...))
  check(expected, tnp.compile(fn)(...))
  check({ expected, expected }, tnp.vmap(fn)(unpack(tnp.tree.map(twice, { ... }))))
end

describe("a Lua number beside an array", function()
  on_both_devices("is not cut to the array's type", function()
    check_everywhere({ true }, function(x) return x:lt(0.5) end, A({ 0 }, "uint8"))
    check_everywhere({ false, false }, function(x) return x:eq(256) end, A({ 0, 255 }, "uint8"))
    check_everywhere({ true, true }, function(x) return x:gt(-1) end, A({ 0, 255 }, "uint8"))
    check_everywhere({ 0.5, 1 }, function(x) return tnp.maximum(x, 0.5) end, A({ 0, 1 }, "int32"))
    check_everywhere({ 1.5 }, function(x) return x * 0.5 end, A({ 3 }, "int8"))
  end)
end)

describe("the common type of several arrays", function()
  it("does not depend on their order", function()
    assert.equal("float32", tnp.result_type("int16", "uint16", "float16").name)
    assert.equal("float32", tnp.result_type("float16", "int16", "uint16").name)
  end)
end)

describe("an intermediate", function()
  on_both_devices("does not overflow when the result fits", function()
    check_everywhere(50, tnp.lcm, tnp.int8(10), tnp.int8(25))
    check_everywhere(2147483647, tnp.mean, A({ 2 ^ 31 - 1, 2 ^ 31 - 1 }, "int32"))
    check_everywhere(2147483647, tnp.median, A({ 2 ^ 31 - 1, 2 ^ 31 - 1 }, "int32"))
    check_everywhere(60000, tnp.mean, A({ 60000, 60000 }, "float16"))
    check_everywhere(5e200, tnp.hypot, A(3e200), A(4e200))
    check_everywhere(5e-200, tnp.hypot, A(3e-200), A(4e-200))
    check_everywhere(5e200, tnp.abs, A(ffi.new("complex", 3e200, 4e200)))
    check_everywhere(1000 + math.log(2), tnp.logaddexp, A(1000), A(1000))
  end)
end)

describe("NaN", function()
  it("is read as NaN, whatever its payload", function()
    for top = 0xF8, 0xFF do
      local bytes = (("\255"):rep(2) .. string.char(top) .. "\255"):rep(4)
      check({ nan, nan, nan, nan }, tnp.frombuffer(bytes, "float32"))
      check({ nan, nan }, tnp.frombuffer(bytes, "float64"))
      assert.equal("nan", spell(tnp.frombuffer(bytes, "complex128")[1].im))
    end
  end)

  on_both_devices("is not dropped", function()
    for _, dtype in ipairs { "float16", "float32", "float64" } do
      check_everywhere(nan, function(x) return tnp.heaviside(x, 0.5) end, A(nan, dtype))
      check_everywhere(2, tnp.argmax, A({ 2, nan, 7 }, dtype))
      check_everywhere(2, tnp.argmin, A({ 2, nan, -7 }, dtype))
      check_everywhere({ 1, 3, nan }, tnp.sort, A({ 3, nan, 1 }, dtype))
      check_everywhere(nan, tnp.max, A({ 2, nan, 7 }, dtype))
      check_everywhere(nan, tnp.median, A({ 2, nan, 7 }, dtype))
      check_everywhere({ 1, nan }, function(x) return tnp.clip(x, 0, 1) end, A({ 2, nan }, dtype))
      check_everywhere({ nan, -1 }, tnp.sign, A({ nan, -inf }, dtype))
    end
  end)
end)

describe("an empty axis", function()
  on_both_devices("can be kept by any reduction, but reduced only by one with an identity", function()
    local empty = tnp.zeros { 0, 3 }
    for _, name in ipairs { "max", "min", "argmax", "argmin" } do
      assert.equal("(0)", tostring(tnp[name](empty, 2).shape))
      assert.error_matches(function() tnp[name](empty, 1) end, "tnp." .. name)
    end
    check_everywhere({ 0, 0, 0 }, function(x) return x:sum(1) end, empty)
    check_everywhere({ 1, 1, 1 }, function(x) return x:prod(1) end, empty)
    check_everywhere({ { 0, 0 } }, tnp.matmul, tnp.ones { 1, 0 }, tnp.ones { 0, 2 })
  end)
end)

describe("an axis that a real Fourier transform names twice", function()
  it(
    "is transformed again at its original length",
    function() assert.equal("(5, 2)", tostring(tnp.fft.rfftn(tnp.ones { 5, 2 }, { axes = { 1, 1 } }).shape)) end
  )
end)

describe("integer division", function()
  on_both_devices("rounds down, and never traps", function()
    for dtype, least in pairs { int8 = -2 ^ 7, int16 = -2 ^ 15, int32 = -2 ^ 31 } do
      local x, y = A({ -9, least, 7 }, dtype), A({ 2, -1, 0 }, dtype)
      check_everywhere({ -5, least, 0 }, tnp.floor_divide, x, y)
      check_everywhere({ 1, 0, 0 }, tnp.remainder, x, y)
      check_everywhere({ -1, 0, 0 }, tnp.fmod, x, y)
    end
    check_everywhere(-2 ^ 63, tnp.floor_divide, tnp.int64(-2 ^ 63), tnp.int64(-1))
  end)
end)

describe("a view with negative strides and long rows", function()
  on_both_devices("is reduced in its own order", function()
    local x = tnp.arange(130):reshape(2, 65)
    check_everywhere({ 6305, 2080 }, function(y) return y["::-1"]:sum(2) end, x)
    check_everywhere({ 1, 1 }, function(y) return y["::-1, ::-1"]:argmax(2) end, x)
    check_everywhere({ 127, 257 }, function(y) return y[":, ::-1"]:cumsum(2)[{ ":", 2 }] end, x)
  end)
end)

describe("a write that overlaps its source", function()
  local WRITES = {
    { function(a) a:assign_add(a.T) end, { { 2, 5 }, { 5, 8 } } },
    { function(a) a:assign(a.T) end, { { 1, 3 }, { 2, 4 } } },
    { function(a) a:assign_sub(a[1]) end, { { 0, 0 }, { 2, 2 } } },
    { function(a) a["::-1"] = a end, { { 3, 4 }, { 1, 2 } } },
    { function(a) a[{ { 2, 1 } }] = a end, { { 3, 4 }, { 1, 2 } } },
  }

  on_both_devices("reads everything first", function()
    for _, row in ipairs(WRITES) do
      for _, write in ipairs { row[1], tnp.compile(row[1]) } do
        local a = A { { 1, 2 }, { 3, 4 } }
        write(a)
        check(row[2], a)
      end
    end
  end)
end)

describe("float32 functions that shaders have built in", function()
  on_both_devices("are NumPy's all the same", function()
    check_everywhere({ 1, -1 }, tnp.tanh, A({ 100, -100 }, "float32"))
    check_everywhere({ -8, 4, nan }, tnp.power, tnp.float32(-2), A({ 3, 2, 0.5 }, "float32"))
    check_everywhere(nan, function(x) return x - x end, tnp.float32(inf))
    check_everywhere(nan, function(x) return x + -x end, tnp.float32(inf))
    check_everywhere(nan, function(x) return (x - x).real end, tnp.complex64(inf))
    assert.near(-0.48750602, tnp.sin(tnp.float32(1e10)):item(), 2 ^ -23)
    assert.near(1e-6, tnp.tanh(tnp.float32(1e-6)):item(), 1e-6 * 2 ^ -21)
    assert.near(math.pi / 6, tnp.arcsin(tnp.float32(0.5)):item(), 2 ^ -22)
  end)
end)

describe("a half", function()
  on_both_devices("rounds to the even neighbour", function()
    for _, dtype in ipairs { "float32", "float64" } do
      check_everywhere({ 0, 2, 2, -2, 4 }, tnp.rint, A({ 0.5, 1.5, 2.5, -1.5, 3.5 }, dtype))
    end
  end)
end)

describe("a gradient", function()
  on_both_devices("survives a write", function()
    local gradient = tnp.grad(function(w)
      local b = tnp.zeros(2)
      b[1] = 3 * w
      return b:sum()
    end)
    check_everywhere(3, gradient, A(5))
  end)

  on_both_devices("is right at a zero", function()
    local of_cumprod = tnp.grad(function(x) return tnp.cumprod(x):sum() end)
    check_everywhere({ 1, 12, 0 }, of_cumprod, A { 2, 0, 5 })
    check_everywhere({ 1, 2, 0, 0 }, of_cumprod, A { 2, 0, 0, 5 })
    check_everywhere({ 0, 10, 0 }, tnp.grad(tnp.prod), A { 2, 0, 5 })
    check_everywhere({ 0, 0, 0 }, tnp.grad(tnp.prod), A { 2, 0, 0 })
    for _, fn in ipairs { tnp.sinc, tnp.abs, function(x) return x ^ 2 end, function(x) return x ^ 0 end } do
      check_everywhere({ true }, function(x) return tnp.grad(fn)(x):eq(0) end, A { 0 })
    end
    assert.near(-math.pi ^ 2 / 3, tnp.grad(tnp.grad(tnp.sinc))(A(0)):item(), 1e-14)
  end)

  on_both_devices("is shared at a tie", function()
    check_everywhere({ 0.5, 0, 0.5 }, tnp.grad(tnp.max), A { 7, 1, 7 })
    check_everywhere(0.5, tnp.grad(tnp.minimum), A(2), A(2))
  end)

  on_both_devices("can be mapped", function()
    local of_norm = tnp.grad(function(x) return tnp.sqrt(tnp.sum(x * x)) end)
    check({ { 0.6, 0.8 }, { 0, 1 } }, tnp.vectorized_map(of_norm, A { { 3, 4 }, { 0, 2 } }))
  end)
end)

describe("a compiled function", function()
  on_both_devices("is not rewritten unsoundly", function()
    check_everywhere({ nan, 0 }, function(x) return x * 0 end, A { inf, 2 })
    check_everywhere({ nan, 1 }, function(x) return x / x end, A { 0, 2 })
    check_everywhere({ inf }, function(x) return 1 / (x + 0) end, -A { 0 })
    check_everywhere({ nan }, function(x) return tnp.exp(tnp.log(x)) end, A { -1 })
    check_everywhere(2, function(x) return tnp.argmin(tnp.maximum(x, 0)) end, A { 2, -1, -3 })
  end)

  on_both_devices("leaves its earlier results alone", function()
    local sum = tnp.compile(tnp.sum)
    check({ 1, 2, 3 }, tnp.stack { sum(A { 1 }), sum(A { 2 }), sum(A { 3 }) })
  end)

  on_both_devices("does not freeze random numbers", function()
    local draw = tnp.compile(function() return tnp.random.rand(4) end)
    tnp.random.seed(7)
    local first = draw():tolist()
    assert.not_same(first, draw():tolist())
    tnp.random.seed(7)
    assert.same(first, draw():tolist())
  end)
end)
