-- Programs that must be one pass over memory, or few, on each device.
local kernels = require "tests.compiler.kernels"
local support = require "tests.support"
local tnp = require "tnp"

local nn = tnp.nn
local last_axis = { axis = -1, keepdims = true }

-- A CPU that only interprets is faster without unrolled axes and masked loads.
local GENERATES = jit.arch == "x64" and not tnp.list_logical_devices("CPU")[1].description:find "baseline"

local seed = 0
local function noise(...)
  seed = seed + 1
  return support.noise({ ... }, seed, "float32")
end

local function positions(limit, ...) return (tnp.abs(noise(...)) * 1000):astype "int64" % limit + 1 end

local function gradient_of_squares(fn)
  return tnp.grad(function(x) return tnp.square(fn(x)):sum() end)
end

local function skin(bones, point, weights, joints)
  return tnp.matmul(tnp.tensordot(weights, bones[joints], 1), point)
end

-- Name, function and arguments.
local SINGLE_KERNELS = {
  { "softmax", nn.softmax, noise(40, 100) },
  { "softmax's gradient", gradient_of_squares(nn.softmax), noise(40, 100) },
  {
    "a norm written by hand",
    function(x)
      x = x - x:mean(last_axis)
      return x / tnp.sqrt((x * x):mean(last_axis) + 1e-5)
    end,
    noise(40, 96),
  },
  { "sibling reductions", function(x) return x:min(2), x:max(2), x:argmax(2) end, noise(40, 100) },
  { "work after a reduction", function(x) return tnp.log(tnp.exp(x):sum(2)) end, noise(40, 100) },
  {
    "particles",
    function(p, v)
      v = v - p / (tnp.sum(p * p, last_axis) + 1)
      return p + v, v
    end,
    noise(500, 3),
    noise(500, 3),
  },
  {
    "interleaved particles, in place",
    function(state)
      local p, v = state[":, 1:2"], state[":, 3:4"]
      v:assign_sub(p / (tnp.sum(p * p, last_axis) + 1))
      p:assign_add(v * 0.5)
    end,
    noise(500, 4),
  },
  {
    "n-body",
    function(p)
      local d = tnp.expand_dims(p, 1) - tnp.expand_dims(p, 2)
      local r2 = tnp.sum(d * d, last_axis) + 1
      return tnp.sum(d / (r2 * tnp.sqrt(r2)), 2)
    end,
    noise(70, 3),
  },
  {
    "rotation by quaternions",
    function(q, v)
      local t = 2 * tnp.cross(q[":, :3"], v)
      return v + q[":, 4:4"] * t + tnp.cross(q[":, :3"], t)
    end,
    noise(500, 4),
    noise(500, 3),
  },
  {
    "skinning",
    tnp.vmap(skin, { in_axes = { false, 1, 1, 1 } }),
    noise(9, 3, 4),
    noise(200, 4),
    noise(200, 4),
    positions(9, 200, 4),
  },
  {
    "skinning by einsum",
    function(bones, points, weights, joints)
      return tnp.einsum("vk,vkij,vj->vi", weights, bones[joints], points)
    end,
    noise(9, 3, 4),
    noise(200, 4),
    noise(200, 4),
    positions(9, 200, 4),
  },
  {
    "a stencil of rolls",
    function(p)
      return tnp.roll(p, 1, 1) + tnp.roll(p, -1, 1) + tnp.roll(p, 1, 2) + tnp.roll(p, { 1, -1 }, { 1, 2 })
    end,
    noise(40, 50),
  },
  {
    "a stencil over padding",
    function(p)
      p = tnp.pad(p, 1)
      return p["2:-2, :-3"] + p["2:-2, 3:"] + p[":-3, 2:-2"] + p["3:, 2:-2"]
    end,
    noise(40, 50),
  },
  {
    "a gather that feeds a sum",
    function(x, at) return tnp.take(x, at, 1):sum(2) end,
    noise(50, 64),
    positions(50, 30, 8),
  },
  {
    "a gather that feeds a norm",
    function(x, at) return nn.layer_norm(tnp.take(x, at, 1)) end,
    noise(50, 64),
    positions(50, 30),
  },
  {
    "a vector by a matrix, with bias and gelu",
    function(x, w, b) return nn.gelu(tnp.matmul(x, w) + b) end,
    noise(1, 48),
    noise(48, 96),
    noise(96),
  },
  {
    "a product between casts of float16",
    function(a, b) return tnp.matmul(a:astype "float32", b:astype "float32"):astype "float16" end,
    tnp.rint(noise(20, 30) * 4):astype "float16",
    tnp.rint(noise(30, 40) * 4):astype "float16",
  },
}

local function network_loss(w, x, y)
  return tnp.sum(tnp.square(tnp.matmul(tnp.maximum(tnp.matmul(x, w[1]) + w[2], 0), w[3]) - y))
end

local function compiled_on(device, fn, ...)
  return kernels.compiled(fn, unpack(tnp.tree.map(function(x) return x:to(device) end, { ... })))
end

for _, device in ipairs { "CPU", tnp.list_logical_devices("GPU")[1] and "GPU" } do
  describe("on " .. tostring(device), function()
    for _, case in ipairs(SINGLE_KERNELS) do
      it(case[1] .. " is one kernel, with no temporaries", function()
        local program = compiled_on(device, unpack(case, 2))
        if device == "CPU" and not GENERATES then return end
        assert.is_truthy(program.text:find "^1 kernel, 0 bytes of temporaries", program.text)
      end)
    end

    it("a small network's gradient is at most 8 kernels and 1 MB", function()
      local weights = { noise(32, 64) / 8, noise(64), noise(64, 2) / 8 }
      local program = compiled_on(device, tnp.grad(network_loss), weights, noise(512, 32) / 8, noise(512, 2))
      assert.is_true(tonumber(program.text:match "^%d+") <= 8 and program.temporaries <= 1e6, program.text)
    end)

    it(
      "a few long rows are not left to one worker each",
      function() assert.is_nil(compiled_on(device, nn.softmax, noise(2, 20000)).kernels:find "rows") end
    )
  end)
end

describe("views of one array of records", function()
  local function step(p, v)
    v:assign_sub(p / (tnp.sum(p * p, last_axis) + 1))
    p:assign_add(v * 0.5)
  end
  local program = tnp.compile(step)

  local function check(records, first, second)
    local expected = records:copy()
    step(expected[first], expected[second])
    program(records[first], records[second])
    support.close(expected, records, 1e-6)
  end

  it("are read and written where they lie", function()
    local records = noise(500, 7)
    check(records, ":, 1:2", ":, 5:6")
    local text = program:explain(records[":, 1:2"], records[":, 5:6"])
    assert.is_truthy(text:find "input2: [^\n]* with strides %(7, 1%) at input1%+16", text)
    assert.is_truthy(not GENERATES or text:find "^1 kernel, 0 bytes of temporaries", text)
  end)

  it("may lie otherwise among themselves later", function()
    check(noise(500, 7), ":, 5:6", ":, 2:3")
    check(noise(1000, 7), ":500, 2:3", "501:, :2")
    check(noise(500, 7), ":, 2:3", ":, 6:7")
    assert.are.equal(1, program:trace_count())
  end)
end)

describe("a scan with an elementwise body", function()
  it("is one loop, which carries its state", function()
    local function filter(level, samples)
      return tnp.scan(function(previous, x)
        local next = previous + 0.25 * (x - previous)
        return next, next
      end, level, samples)
    end
    assert.are.equal(
      1,
      kernels.count(kernels.expect("map loop", 0, filter, noise(5), noise(100, 5)), "carry")
    )
  end)
end)

describe("a fused gather", function()
  local source = tnp.arange(10)

  it("names the function that was given a bad position", function()
    local sum_of_two = tnp.compile(function(at) return source[at] + tnp.take(source, -at) end)
    support.raises(
      "position 11 is out of range for an axis of length 10",
      sum_of_two,
      tnp.array({ 1, 11 }, "int64")
    )
    support.raises(
      "take",
      tnp.compile(function(at) return tnp.take(source, at) * 2 end),
      tnp.array({ 0, 1 }, "int64")
    )
  end)

  it("checks the positions whose elements are not used", function()
    local first = tnp.compile(function(at) return tnp.take(source, at)[":1"] * 2 end)
    support.raises("position 11", first, tnp.array({ 1, 11 }, "int64"))
  end)

  it("fails before the array that it is written to changes", function()
    local target = tnp.zeros(300)
    local add = tnp.compile(function(at) target:assign_add(tnp.take(source, at) * 2) end)
    local at = tnp.full(300, 3, "int64")
    at[300] = 11
    support.raises("position 11", add, at)
    support.same(tnp.zeros(300), target)
  end)
end)

describe("a check", function()
  it("fuses with the work around it, and keeps its own message", function()
    local program = tnp.compile(function(x, at, power) return tnp.take(x, at) ^ power end)
    local x, good = tnp.array({ 2, 3 }, "int32"), tnp.array({ 1, 2 }, "int32")
    assert.is_truthy(program:explain(x, tnp.ones(2), good):find "^1 kernel,")
    support.raises("tnp.take: a position must be a whole number", program, x, tnp.array { 1, 1.5 }, good)
    support.raises("to a negative integer power", program, x, tnp.ones(2), -good)
  end)
end)
