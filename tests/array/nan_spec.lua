local api = require "tnp.base.api"
local ffi = require "ffi"
local payloads = require "tests.support.payloads"
local support = require "tests.support"
local tnp = require "tnp"

local TYPES = { "float16", "float32", "float64", "complex64", "complex128" }

local function check_each(results)
  local count = 0
  for name, result in pairs(results) do
    count = count + payloads.check(name, result)
  end
  assert.is_true(count > 0)
end

describe("a NaN has no payload", function()
  for _, dtype in ipairs(TYPES) do
    local x, y = payloads.operands(dtype)

    it("when a " .. dtype .. " primitive makes it eagerly, fused or folded", function()
      check_each(payloads.elementwise(x, y))
      check_each(payloads.elementwise(x[{ 5, "1:1" }], y[{ 1, "5:5" }]))
      check_each(tnp.compile(payloads.elementwise)(x, y))
      local first, second = x:tolist(), y:tolist()
      local function of_constants()
        return payloads.elementwise(tnp.array(first, dtype), tnp.array(second, dtype))
      end
      check_each(tnp.compile(of_constants)())
    end)

    it("when any function of " .. dtype .. " arrays makes it", function()
      local results = {}
      local function try(name, fn)
        for i, operands in ipairs { { x }, { x, y }, { y[1] }, { y[1], y[2] }, { y[{ 1, "1:14" }] } } do
          results[name .. i] = { select(2, pcall(fn, unpack(operands))) }
        end
      end
      for name in pairs(api.methods) do
        if rawget(tnp, name) and name ~= "to_dlpack" then try(name, tnp[name]) end
      end
      for _, module in ipairs { "linalg", "fft", "nn" } do
        for name, fn in pairs(tnp[module]) do
          try(name, fn)
        end
      end
      for _, other in ipairs(TYPES) do
        results[other] = tnp.log(x):astype(other)
      end
      check_each(results)
    end)
  end

  it("in a buffer that the host reads", function()
    local buffer = ffi.new("float[2]", math.huge, -1)
    local x = tnp.from_pointer(buffer, 2, "float32")
    x:assign(tnp.sin(x) + tnp.log(x))
    assert.are.same({ "number", "number" }, { type(buffer[0]), type(buffer[1]) })
  end)

  it("unless it came with one", function()
    local bytes = ("\255"):rep(8)
    assert.are.equal(bytes, tnp.frombuffer(bytes):copy():tobytes())
    support.same({ tnp.nan }, tnp.frombuffer(bytes))
  end)
end)

describe("a narrower instruction set", function() require "tests.backends.cpu.repeat_narrower"(it) end)
