-- What the generated cases leave out: extreme inputs, and the wording of errors.
local support = require "tests.science.support"
local tnp = require "tnp"

local inf, nn = math.huge, tnp.nn

for _, device in ipairs { "CPU", support.gpu() and "GPU" } do
  describe("on the " .. device, function()
    local function floats(list) return tnp.array(list, "float32"):to(device) end
    local function close(expected, actual) support.close(expected, actual, 2e-6) end
    local fallbacks = tnp.stats().cpu_fallbacks
    after_each(function() assert.are.equal(fallbacks, tnp.stats().cpu_fallbacks) end)

    it("activations and their gradients are right at 0 and at the ends of the range", function()
      local x = floats { -inf, -(2 ^ 120), 0, 2 ^ 120, inf }
      close({ 0, 0, 0.5, 1, 1 }, nn.sigmoid(x))
      close({ 0, 0, 0.25, 0, 0 }, tnp.grad(nn.sigmoid)(x))
      close({ 0, 0, 0, 1, 1 }, tnp.grad(nn.relu)(x))
      for _, approximate in ipairs { false, true } do
        close({ 0, 0, 0, 2 ^ 120, inf }, nn.gelu(x, approximate))
        close({ 0, 0, 0.5, 1, 1 }, tnp.grad(nn.gelu)(x, approximate))
      end
      close({ 0, 0, 0, 2 ^ 120, inf }, nn.silu(x))
      close({ 0, 0, math.log(2), 2 ^ 120, inf }, nn.softplus(x))
      close({ 0, 0, 0.5, 1, 1 }, tnp.grad(nn.silu)(x))
      close({ 0, 0, 0.5, 1, 1 }, tnp.grad(nn.softplus)(x))
      for _, activation in ipairs { nn.relu, nn.gelu, nn.sigmoid, nn.silu, nn.softplus, nn.leaky_relu } do
        close({ tnp.nan }, activation(floats { tnp.nan }))
      end
    end)

    it("softmax and its kin take large and masked entries", function()
      local x = floats { { 1e30, 1e30, -inf }, { -1e4, -inf, 1e4 } }
      close({ { 0.5, 0.5, 0 }, { 0, 0, 1 } }, nn.softmax(x))
      close({ { -math.log(2), -math.log(2), -inf }, { -2e4, -inf, 0 } }, nn.log_softmax(x))
      close({ 1e30, 1e4 }, nn.logsumexp(x, 2))
      close({ -inf, inf }, nn.logsumexp(floats { { -inf, -inf }, { inf, 1 } }, 2))
      close({ math.log(2), 2e4 }, nn.cross_entropy(x, { 1, 1 }, "none"))
      close({ { -0.25, 0.25, 0 }, { -0.5, 0, 0.5 } }, tnp.grad(nn.cross_entropy)(x, { 1, 1 }))
    end)

    it("layer_norm takes large values and large offsets", function()
      local x = floats { { -3e38, 3e38 }, { 2 ^ 24, 2 ^ 24 + 64 }, { 1e30, 1e30 } }
      close({ { -1, 1 }, { -1, 1 }, { 0, 0 } }, nn.layer_norm(x))
    end)

    it(
      "rms_norm takes large values",
      function() close({ { -1, 1 }, { 0, 0 } }, nn.rms_norm(floats { { -3e38, 3e38 }, { 0, 0 } })) end
    )

    it("batch_norm updates its running statistics in training, under a compiled gradient too", function()
      local x, mean, variance = floats { { 1, 0 }, { 3, 8 } }, floats { 0, 0 }, floats { 1, 1 }
      local function loss(batch)
        return nn.batch_norm(batch, mean, variance, { training = true, momentum = 0.5 })[1]
      end
      close({ -1, -1 }, loss(x):round(3))
      tnp.compile(tnp.grad(loss))(x)
      close({ 1.5, 3 }, mean)
      close({ 1, 12.25 }, variance)
    end)

    it("batch_norm updates them at each call on a large array", function()
      local x, mean, variance = floats({ 4, 8 }):broadcast_to { 20000, 2 }, floats { 0, 0 }, floats { 1, 1 }
      for _ = 1, 2 do
        nn.batch_norm(x, mean, variance, { training = true, momentum = 0.5 })
      end
      close({ { 3, 6 }, { 0.25, 0.25 } }, { mean, variance })
    end)

    it("dropout keeps the mean, and draws anew at each compiled call", function()
      local drop, ones =
        tnp.compile(tnp.grad(function(x) return nn.dropout(x, 0.25) end)), floats(1):broadcast_to(4000)
      local first, second = drop(ones), drop(ones)
      close({ 0, 4 / 3 }, tnp.unique(first))
      assert.is_near(1, first:mean():item(), 0.04)
      assert.is_near(0.375, first:ne(second):astype("float32"):mean():item(), 0.04)
    end)

    it("pooling leaves the padding out", function()
      local x = -floats({ 1, 2, 3, 4, 5, 6, 7, 8, 9 }):reshape(3, 3, 1)
      close({ -1, -3, -7, -9 }, nn.max_pool2d(x, { padding = "same" }):ravel())
      close({ -3, -4.5, -7.5, -9 }, nn.avg_pool2d(x, { padding = "same" }):ravel())
    end)
  end)
end

describe("tnp.nn", function()
  it("counts labels from 1", function()
    support.same({ { 0, 1, 0 }, { 1, 0, 0 } }, nn.one_hot({ 2, 1 }, 3))
    support.raises("counts from 1", nn.one_hot, { 0, 1 }, 3)
    support.raises("counts from 1", nn.cross_entropy, tnp.zeros { 2, 3 }, { 0, 1 })
    support.raises("out of range", nn.cross_entropy, tnp.zeros { 2, 3 }, { 4, 1 })
    support.raises(
      "need labels of shape (2), not (2, 3)",
      nn.cross_entropy,
      tnp.zeros { 2, 3 },
      tnp.ones { 2, 3 }
    )
  end)

  it("says which layout images and filters have", function()
    local x = tnp.zeros { 1, 4, 4, 3 }
    support.raises("(height, width, inputs, outputs)", nn.conv2d, x, tnp.zeros { 8, 3, 2, 2 })
    support.raises("a window of 5 by 5 does not fit", nn.max_pool2d, x, 5)
    support.raises("stride must be a positive number", nn.avg_pool2d, x, { stride = 0 })
    support.raises('"valid", "same"', nn.conv2d, x, tnp.zeros { 1, 1, 3, 1 }, { padding = "full" })
    support.raises("not negative", nn.conv2d, x, tnp.zeros { 1, 1, 3, 1 }, { padding = -1 })
    support.raises("groups must divide", nn.conv2d, x, tnp.zeros { 1, 1, 1, 4 }, { groups = 3 })
    support.raises("less than the window", nn.max_pool2d, x, { padding = 2 })
  end)
end)
