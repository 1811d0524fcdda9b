local tnp = require "tnp"

local function assert_partitioned(parted, sorted, ranks)
  assert.is_true(tnp.array_equal(parted:sort(), sorted, true))
  for _, k in ipairs(ranks) do
    local before = tnp.slice(1, k)
    assert.is_true(tnp.array_equal(parted[{ ":", before }]:sort(), sorted[{ ":", before }], true))
    assert.is_true(tnp.array_equal(parted[{ ":", k }], sorted[{ ":", k }], true))
  end
end

describe("a long line", function()
  tnp.random.seed(1)
  local noise = tnp.random.normal(0, 40, { 2, 3001 })
  local lines = {
    floats = tnp.where(noise:gt(70), tnp.nan, noise),
    ["floats with many ties"] = tnp.floor(noise / 60):astype "float32",
    ["narrow floats"] = noise:astype "float16",
    ["rising integers"] = tnp.arange(6002):reshape(2, -1),
    bytes = noise:astype("int64"):astype "uint8",
    ["large unsigned integers"] = noise:astype("int64"):astype "uint64",
    ["one value"] = tnp.ones({ 2, 3001 }, "bool"),
  }

  for name, x in pairs(lines) do
    it("of " .. name .. " is partitioned", function()
      for _, ranks in ipairs { { 1 }, { 3001 }, { 1500 }, { 1501, 7, 1500, 1500, 2900 } } do
        assert_partitioned(tnp.partition(x, ranks), x:sort(), ranks)
        assert_partitioned(x:take_along_axis(tnp.argpartition(x.T, ranks, 1).T), x:sort(), ranks)
      end
    end)

    it("of " .. name .. " has the top of a stable sort", function()
      local expected = (3002 - x:fliplr():argsort():fliplr())[":, :40"]
      for _, top_k in ipairs { tnp.top_k, tnp.compile(tnp.top_k) } do
        local values, positions = top_k(x, 40)
        assert.same(expected:tolist(), positions:tolist())
        assert.is_true(tnp.array_equal(values, x:take_along_axis(expected), true))
      end
    end)
  end

  it("sends each gradient back to where its value came from", function()
    local gradient = tnp.grad(function(x) return (tnp.partition(x, 900)[":, :900"] ^ 2):sum() end)(noise)
    assert.is_true(tnp.allclose(gradient, tnp.where(noise:le(noise:sort()[":, 900:900"]), 2 * noise, 0)))
  end)
end)
