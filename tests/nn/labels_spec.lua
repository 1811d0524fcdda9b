local support = require "tests.support"
local tnp = require "tnp"

local A, close, nn, raises = tnp.array, support.close, tnp.nn, support.raises

describe("labels", function()
  local logits = support.noise { 3, 4 }
  local surprise = -nn.log_softmax(logits)

  it("are never negative", function()
    local labels = A({ 2, -1, 3 }, "int64")
    raises("ignore", nn.cross_entropy, logits, labels)
    raises("ignore", tnp.compile(nn.cross_entropy), logits, labels)
    raises("negative", nn.one_hot, labels, 4)
    raises("negative", tnp.vmap(nn.one_hot), labels, 4)
  end)

  it("can be ignored, whatever their rows hold", function()
    local function loss(x, reduction) return nn.cross_entropy(x, { 2, -100, 3 }, reduction, { ignore = -100 }) end
    local spoiled = logits:at(2):set(tnp.nan)
    close({ surprise[1][2], 0, surprise[3][3] }, loss(spoiled, "none"))
    close((surprise[1][2] + surprise[3][3]) / 2, tnp.compile(loss)(spoiled))
    close({ 0, 0, 0, 0 }, tnp.grad(loss)(spoiled)[2])
    close(0, nn.cross_entropy(logits, { 0, 0, 0 }, { ignore = 0 }))
  end)

  it("can be smoothed", function()
    local targets = 0.9 * nn.one_hot({ 2, 1, 3 }, 4) + 0.1 / 4
    close((targets * surprise):sum() / 3, nn.cross_entropy(logits, { 2, 1, 3 }, { smoothing = 0.1 }))
    raises("from 0 to 1", nn.cross_entropy, logits, { 2, 1, 3 }, { smoothing = 2 })
  end)
end)
