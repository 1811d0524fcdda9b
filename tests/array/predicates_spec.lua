local support = require "tests.support"
local tnp = require "tnp"

local A, compile, raises, same, vmap = tnp.array, tnp.compile, support.raises, support.same, tnp.vmap

describe("a predicate of single values", function()
  it("is a Lua boolean", function()
    for name in
      ("equal not_equal less less_equal greater greater_equal isclose logical_and logical_or logical_xor"):gmatch "%S+"
    do
      assert.are.equal(tnp[name]({ 1 }, { 2 })[1], tnp[name](A(1), 2), name)
    end
    for name in ("isnan isinf isfinite isposinf isneginf iscomplex isreal signbit logical_not"):gmatch "%S+" do
      assert.are.equal(tnp[name]({ -math.huge })[1], tnp[name](-math.huge), name)
    end
    assert.are.same({ false, true, false }, { A(2):lt(1), A(2):ge(1), tnp.isin(2, { 1, 3 }) })
    same({ true }, A({ 2 }):gt(1))
  end)

  it("steers an if under a gradient, on a GPU, and of Lua values while tracing", function()
    local function magnitude(x) return x:sum():lt(0) and -x or x end
    same({ 1, 1 }, tnp.grad(magnitude)(A { 1, 2 }))
    same({ 1, 2 }, magnitude(A({ 1, 2 }):to(support.gpu() or "CPU")))
    same(1, compile(function(x, dt) return tnp.isnan(dt) and -x or x end)(A(1), 0.5))
  end)

  it("comes back from a compiled function as a boolean, unless it was made an array", function()
    assert.is_false(compile(tnp.isnan)(A(1)))
    local report, sum, flag = compile(
      function(x) return { is_small = x:sum():lt(1), each = x:lt(1) }, x:sum(), tnp.asarray(x:sum():gt(1)) end
    )(tnp.ones(2))
    assert.is_false(report.is_small)
    same({ tnp.zeros(2, "bool"), A(2), A(true) }, { report.each, sum, flag })
    local function either(x)
      return tnp.cond(x:gt(0), function() return x:gt(5) end, function() return true end)
    end
    assert.is_false(compile(either)(A(1)))
  end)

  it("is refused in an if under compile, a map or a traced body", function()
    local function magnitude(x) return x:lt(0) and -x or x end
    local function guarded(x)
      if not tnp.logical_not(tnp.isnan(x)) then return x * 0 end
      return x
    end
    local function scanned(xs) return tnp.map_fn(magnitude, xs) end
    raises("tnp.cond or tnp.where", compile(magnitude), A(1))
    raises("tnp.logical_not", compile(guarded), A(1))
    raises("predicates_spec.lua", vmap(magnitude), A { 1, 2 })
    raises("never used", compile(tnp.grad(magnitude)), A(1))
    raises("never used", compile(scanned), A { 1, 2 })
  end)

  it("may be used in any other way", function()
    local function uses(x)
      local y = tnp.zeros(2)
      y[1] = x:gt(0)
      local inner = x:gt(1)
      local count = tnp.while_loop(function(n) return n:lt(x) end, function(n) return n + 1 end, 0)
      local chosen = tnp.cond(x:ne(0), function() return tnp.where(inner, x, 0) end, function() return x end)
      return y:sum() + count + chosen, x:eq(3)
    end
    same({ 7, true }, { uses(A(3)) })
    same({ 7, true }, { compile(uses)(A(3)) })
    same({ { 7, 0 }, { true, false } }, { vmap(uses)(A { 3, 0 }) })
  end)
end)
