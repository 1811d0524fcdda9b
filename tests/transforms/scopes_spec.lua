local support = require "tests.support"
local tnp = require "tnp"

local A, raises, same = tnp.array, support.raises, support.same

local function is_plain(x) return type(x[1]) == "number" end

describe("a scope", function()
  it("ends when its function raises, and passes the error on unchanged", function()
    local x, problem = A { 1, 2 }, {}
    local function fail() error(problem) end
    local attempts = {
      function() tnp.grad(fail)(x) end,
      function() tnp.compile(fail)(x) end,
      function() tnp.vectorized_map(fail, x) end,
      function() tnp.compile(tnp.scan)(fail, 0, x) end,
      function() tnp.scope(tnp.device, "cpu", fail) end,
    }
    for _, attempt in ipairs(attempts) do
      assert.are.equal(problem, select(2, pcall(attempt)))
      assert.is_true(is_plain(x + 1))
    end
  end)

  it("does not apply while its coroutine is suspended", function()
    local x = A { 1, 2 }
    local function pausing(y)
      coroutine.yield()
      return y * x
    end
    local tracing = coroutine.wrap(function() return tnp.compile(pausing)(x) end)
    local recording = coroutine.wrap(function() return tnp.grad(pausing)(x) end)
    tracing()
    recording()
    assert.is_true(is_plain(x + 1))
    same({ 1, 4 }, tracing())
    same({ 1, 2 }, recording())
  end)

  it("does not take arrays made while it is suspended for its own", function()
    local x, tape = A { 1, 2 }, tnp.GradientTape()
    tape:watch(x)
    local recording = coroutine.wrap(function() tape:record(coroutine.yield) end)
    local mapping = coroutine.wrap(tnp.vmap(function(row) coroutine.yield()[1] = row end))
    local scale = tnp.compile(function(y) return y * coroutine.yield() end)
    local tracing = coroutine.wrap(function() return scale(x) end)
    recording()
    mapping(x)
    tracing()
    local outside = x * x
    recording()
    raises("did not record the target", tape.gradient, tape, outside, x)
    raises("from outside it", mapping, outside)
    same({ 1, 8 }, tracing(outside))
    outside:assign(3)
    same({ 3, 6 }, scale(x))
  end)

  it("applies inside the coroutines that it resumes", function()
    local function through_coroutine(x)
      return coroutine.wrap(tnp.grad(function(y) return y ^ 3 end))(x)
    end
    same(12, tnp.grad(through_coroutine)(2))
    same(12, coroutine.wrap(function() return tnp.compile(tnp.grad(through_coroutine))(A(2)) end)())
  end)

  it("is forgotten with an abandoned coroutine", function()
    coroutine.wrap(function() tnp.compile(coroutine.yield)() end)()
    collectgarbage()
    assert.is_true(is_plain(A { 1 } + 1))
    assert.are.equal(0, require("tnp.runtime.scopes").open)
  end)
end)

describe("trees", function()
  it(
    "are walked in list order, then in sorted key order",
    function() same({ 1, 2, 3, 4 }, tnp.tree.leaves { A(1), { A(2) }, b = A(4), a = A(3), c = "skipped" }) end
  )

  it("are mapped together, keeping other values", function()
    same(
      { { 11 }, k = 22, n = 5 },
      tnp.tree.map(tnp.add, { { A(1) }, k = A(2), n = 5 }, { { 10 }, k = A(20), n = 6 })
    )
    raises("tree.k is not in both trees", tnp.tree.map, tnp.add, { k = A(1) }, {})
  end)
end)
