local ffi = require "ffi"
local support = require "tests.support"
local tnp = require "tnp"

local A, compile, raises, same, vmap = tnp.array, tnp.compile, support.raises, support.same, tnp.vmap

-- Ways to run a function of one array, each of which gives what the plain call does.
local MODES = {
  eagerly = function(fn, x) return fn(x) end,
  compiled = function(fn, x) return compile(fn)(x) end,
  mapped = function(fn, x) return vmap(fn)(tnp.stack { x, x })[{ 2, "..." }] end,
  ["on a GPU"] = function(fn, x) return fn(x:to(support.gpu() or "CPU")):to "CPU" end,
}

describe("an element under a transform", function()
  local pixels, x32 = A({ 200, 100, 2 }, "uint8"), A({ 1, 2 }, "float32")

  local function agrees(fn, p)
    local function as_array(x) return tnp.asarray(fn(x)) end
    same(as_array(p), MODES.compiled(as_array, p))
    same(as_array(p), MODES.mapped(as_array, p))
  end

  it("computes as a Lua number does", function()
    agrees(function(p) return (p[1] + p[2]) / 2 end, pixels)
    agrees(function(p) return -p[1] * p[2] % 7 + p[3] ^ -1 + 2 ^ p[3] - 1000 end, pixels)
    agrees(function(p) return p[1] * p[2] + 0.1 end, A({ 3e30, 4e30 }, "float32"))
    agrees(function(p) return p[p[3] - 1] + p[p[3]] end, pixels)
    agrees(function(p) return tnp.sqrt(p[1]) + tnp.add(p[1], p[2]) + tnp.reciprocal(p[3]) end, pixels)
    agrees(function(p) return A { p[1], p[2], 1 } * 2 + tnp.stack { p[1], p[2], p[3] } end, pixels)
    agrees(function(p) return tnp.bitwise_and(p[1] + p[2], 511) end, pixels)
    agrees(function(p) return tnp.where(tnp.greater(p[1], 0.1), p[1], 0) end, A({ 0.1 }, "float32"))
    agrees(function(p) return tnp.grad(tnp.square)(p[1]) end, pixels)
    same(2 ^ -30, tnp.value_and_grad(function(x) return x[1] + 2 ^ -30 - x[1] end)(x32))
    same(A({ 2, 1 }, "float32"), tnp.grad(function(x) return x[1] * x[2] end)(x32))
  end)

  it("promotes beside an array by its kind", function()
    agrees(function(p) return x32 * p[1] + (p[1] / 3) + { p[1], 1 } end, A { 0.1 })
    agrees(function(p) return pixels - p[1] end, A({ 2 }, "int64"))
    agrees(function(p) return pixels * p[1] end, A({ 0.5 }, "float32"))
    agrees(function(p) return tnp.where(pixels:lt(p[1]), pixels, p[2]) end, A({ 300, 7 }, "int32"))
    raises("cannot hold", MODES.compiled, function(p) return pixels + p[1] end, A({ 300 }, "int32"))
    raises("overflows uint8", MODES.compiled, function(p) return pixels * p[3] end, pixels)
    local function jitter(x) return x + tnp.random.randn() * 0 + tnp.random.randint(1) end
    same(x32, MODES.compiled(jitter, x32))
  end)

  it("crosses branches and loops as a number", function()
    agrees(function(p)
      local twice = tnp.cond(tnp.greater(p[1], 0), function() return p[1] * 2 end, function() return p[2] end)
      local least = tnp.cond(tnp.less(p[1], 0), function() return p:sum() end, function() return p[1] / 2 end)
      return p * twice + least + tnp.scan(function(_, x) return p[2] + 1, x end, p:sum(), p)
    end, x32)
  end)

  it("of 64 bits stays exact or is refused", function()
    local big = ffi.new("int64_t", 2 ^ 60) + 1
    local ids = A({ big, 1 }, "int64")
    same({ big * 2, big + 1 }, MODES.compiled(function(p) return p + p[1] end, ids))
    same(big, MODES.mapped(function(p) return p[1] end, ids))
    raises("too large", MODES.compiled, function(p) return p[1] + p[2] end, ids)
    raises("too large", MODES.compiled, function(p) return p[1] * p[1] end, A({ 2 ^ 30 + 1 }, "int64"))
  end)

  it("is an ordinary array once its tape has stopped", function()
    local x, tape = A { 3 }, tnp.GradientTape()
    tape:watch(x)
    local square = tape:record(function() return x[1] * x[1] end)
    same(x32 * square, compile(function() return x32 * square end)())
  end)
end)

describe("integers beside a Lua number", function()
  for mode, run in pairs(MODES) do
    it("overflow with an error " .. mode, function()
      local samples, pixels = A({ 5, 20000 }, "int16"), A({ 3, 200 }, "uint8")
      raises("overflows int16", run, function(x) return x * 2 end, samples)
      raises("overflows int16", run, function(x) return x:copy():assign_add(20000) end, samples)
      raises("overflows uint8", run, function(x) return x - 4 end, pixels)
      raises("overflows uint8", run, function(x) return 199 - x end, pixels)
      raises("overflows uint8", run, function(x) return x + { 0, 56 } end, pixels)
      raises("overflows int16", run, function(x) return x ^ 2 end, samples)
      raises("overflows int64", run, function(x) return 2 ^ x end, A({ 63 }, "int64"))
      same(A({ 3, 255 }, "uint8"), run(function(x) return x + { 0, 55 } end, pixels))
      same(A({ -32768, -128 }, "int16"), run(function(x) return (-2) ^ x end, A({ 15, 7 }, "int16")))
      same({ 12, 32 }, run(function(x) return tnp.multiply(x * tnp.uint8(2), 2) end, pixels))
    end)
  end

  it("are checked to the last value of each type, in any size and layout", function()
    for name in ("int8 int16 int32 int64 uint8 uint16 uint32 uint64"):gmatch "%S+" do
      local limits = tnp.iinfo(name)
      for _, length in ipairs { 4, 10000 } do
        local x = tnp.ones(length, name)
        x[2] = limits.max - 1
        x[-2] = tnp.asarray(limits.min, name) + 1
        for _, view in ipairs { x, x["::-1"] } do
          same({ limits.max, limits.min }, { (view + 1):max(), (view - 1):min() })
          raises("overflows", function() return 2 + view end)
          raises("overflows", view.assign_sub, view, 2)
        end
        same(1, x[1])
      end
    end
  end)

  it("never store a fraction", function()
    local x = tnp.arange(3)
    for _, index in ipairs { 1, ":", { { 1 } }, x:gt(0) } do
      raises("cannot hold 0.5", function() x[index] = 0.5 end)
    end
    raises("cannot hold -2.5", x.assign, x, { 1, -2.5, 3 })
    same({ 0, 1, 2 }, x)
    local store = compile(function(p) return x:at(1):set(p[1] * 2) end)
    same({ 3, 1, 2 }, store(A { 1.5 }))
    raises("cannot hold a fraction", store, A { 1.25 })
    same({ 0, 0, 0 }, x:assign(A(0.5)))
  end)
end)
