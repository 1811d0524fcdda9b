-- Products with narrow and quantised weights, by every method. The oracle has the small cases.
local support = require "tests.science.support"
local tnp = require "tnp"

local nn, normal = tnp.nn, support.normal

local FORMATS = {
  bfloat16 = function(w) return w:astype "bfloat16" end,
  float16 = function(w) return w:astype "float16" end,
  ["8 bits"] = nn.quantize,
  ["8 bits in groups of 6"] = function(w) return nn.quantize(w, 8, 6) end,
  ["4 bits"] = function(w) return nn.quantize(w, 4) end,
  ["4 bits in groups of 96"] = function(w) return nn.quantize(w, 4, 96) end,
  ["4 bits in groups of 6"] = function(w) return nn.quantize(w, 4, 6) end,
}

local function with_gradient(x, w)
  return { nn.linear(x, w), tnp.grad(function(varied) return tnp.sin(nn.linear(varied, w)) end)(x) }
end

for _, device in ipairs { "CPU", not os.getenv "TNP_CPU_ISA" and support.gpu() and "GPU" or nil } do
  describe("nn.linear on the " .. device, function()
    for name, narrowed in pairs(FORMATS) do
      it("multiplies by the widened weights, for " .. name, function()
        local w = narrowed(normal({ 291, 192 }, "float32") / 14)
        local wide = type(w) == "table" and nn.dequantize(w) or w
        for _, rows in ipairs(device == "CPU" and { 1, 3, 70 } or { 2, 30 }) do
          local x = normal({ rows, 192 }, "float32")
          local actual = with_gradient(unpack(tnp.tree.map(function(a) return a:to(device) end, { x, w })))
          for i, expected in ipairs(with_gradient(x:astype "float64", wide:astype "float64")) do
            support.near(expected, actual[i], 1e-5)
          end
        end
      end)
    end
  end)
end

describe("nn.linear", function()
  it("has gradients by narrow weights and by scales, to second order", function()
    local x, w = normal({ 2, 3, 32 }, "float32"), normal({ 5, 32 }, "bfloat16") / 8
    local function widened(input, weights)
      return tnp.matmul(input, (type(weights) == "table" and nn.dequantize(weights) or weights).T)
    end
    local q = nn.quantize(w)
    local function gradients(linear)
      local function loss(input, weights) return tnp.sin(linear(input, weights)) end
      return {
        tnp.grad(function(weights) return loss(x, weights) end)(w),
        tnp.grad(function(weights) return tnp.grad(loss)(x, weights) ^ 2 end)(w),
        tnp.grad(function(scales) return loss(x, { values = q.values, scales = scales }) end)(q.scales),
      }
    end
    local actual = gradients(nn.linear)
    for i, expected in ipairs(gradients(widened)) do
      assert.are.equal(expected.dtype, actual[i].dtype)
      support.near(expected, actual[i], 2 ^ -7)
    end
  end)
end)

describe("nn.quantize", function()
  it("is off by at most half a step", function()
    local w = normal({ 600, 256 }, "bfloat16") * tnp.logspace(-30, 30, 600):astype("bfloat16"):reshape(-1, 1)
    w[7] = 0
    for bits, steps in pairs { [8] = 127, [4] = 7 } do
      local q = nn.quantize(w, bits)
      assert.are.equal(w.size * bits / 8, q.values.size)
      local misses = tnp.abs(nn.dequantize(q) - w):reshape(-1, 32):max(2)
      local peaks = tnp.abs(w):reshape(-1, 32):max(2):astype "float32"
      assert.are.equal(0, misses:gt(peaks / steps * 0.5001):sum():item())
    end
  end)

  it(
    "does not hide a NaN",
    function()
      assert.are.same({ true, true }, tnp.isnan(nn.dequantize(nn.quantize({ 1, tnp.nan }, 8, 2))):tolist())
    end
  )

  it("says what does not fit", function()
    local w = tnp.zeros { 3, 40 }
    support.raises("group must divide the last axis of (3, 40)", nn.quantize, w)
    support.raises("bits must be 8 or 4", nn.quantize, w, 2)
    support.raises("(outputs, inputs)", nn.linear, tnp.zeros(3), nn.quantize(w, 4, 8))
    support.raises("not what nn.quantize gives", nn.dequantize, { values = w, scales = w })
    support.raises("a table of `values` and `scales`", nn.linear, w, { weight = w })
  end)
end)

describe("a narrower instruction set", function() require "tests.backends.cpu.repeat_narrower"(it) end)
