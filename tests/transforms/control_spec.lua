local support = require "tests.support"
local tnp = require "tnp"

local A, close, noise, raises, same = tnp.array, support.close, support.noise, support.raises, support.same

-- Checks `fn` of one row under each transform against the plain loop over `xs`.
local function agrees_everywhere(fn, xs)
  local expected = tnp.map_fn(fn, xs)
  close(expected, tnp.map_fn(tnp.compile(fn), xs))
  close(expected, tnp.vectorized_map(fn, xs))
  close(expected, tnp.compile(tnp.vmap(fn))(xs))
  close(expected, tnp.compile(tnp.map_fn)(fn, xs))
  local twice = tnp.stack { xs, xs["::-1"] }
  close(tnp.map_fn(tnp.vmap(fn), twice), tnp.vmap(tnp.vmap(fn))(twice))
  return expected
end

local function differentiates_everywhere(fn, xs)
  local expected = agrees_everywhere(tnp.grad(fn), xs)
  close(expected, tnp.grad(tnp.vmap(fn))(xs))
  agrees_everywhere(tnp.hessian(fn), xs)
end

describe("cond", function()
  local function root_or_square(x)
    return tnp.cond(x:gt(0), tnp.sqrt, function(y) return y * x end, x)
  end

  it("chooses, and differentiates without NaN from the other branch", function()
    same({ 2, 9, 3 }, agrees_everywhere(root_or_square, A { 4, -3, 9 }))
    differentiates_everywhere(root_or_square, A { 4, -3, 9 })
    differentiates_everywhere(root_or_square, A { -4, -3 })
  end)

  it("does not check positions in rows that take the other branch", function()
    local list = A { 10, 20 }
    local function lookup(i)
      return tnp.cond(i:le(2), function() return tnp.take(list, i) end, function() return A(-1) end)
    end
    same({ 20, -1, 10 }, agrees_everywhere(lookup, A { 2, 9, 1 }))
    same({ -1 }, agrees_everywhere(lookup, A { 9 }))
  end)

  it("returns trees, numbers and other values", function()
    local f = tnp.compile(function(p)
      return tnp.cond(p, function() return { 1, "a" }, A(2, "int32") end, function() return { 3, "a" }, 4 end)
    end)
    same({ { 3, "a" }, A(4, "int32") }, { f(A(false)) })
  end)

  it("refuses branches that differ, and a predicate that is not one value", function()
    raises("in one branch and", tnp.compile(tnp.cond), A(true), tnp.sum, tnp.exp, A { 1, 2 })
    raises("one element", tnp.cond, A { true, true }, print, print)
  end)
end)

describe("while_loop", function()
  local function collatz(n)
    local function step(s)
      return { n = tnp.where((s.n % 2):eq(0), s.n / 2, 3 * s.n + 1), steps = s.steps + 1 }
    end
    return tnp.while_loop(function(s) return s.n:ne(1) end, step, { n = n, steps = 0 }).steps
  end

  it(
    "runs each row for its own number of steps",
    function() same({ 0, 8, 111 }, agrees_everywhere(collatz, A { 1, 6, 27 })) end
  )

  it("differentiates when plain, and names scan when traced", function()
    local function grow(x)
      return tnp.while_loop(function(y) return y:lt(100) end, tnp.square, x)
    end
    same(8 * 2 ^ 7, tnp.grad(grow)(2))
    raises("tnp.scan", tnp.compile(tnp.grad(grow)), A(2))
  end)

  it("refuses state that changes its shape or type", function()
    local function below_three(x) return x:sum():lt(3) end
    for _, run in ipairs { tnp.while_loop, tnp.compile(tnp.while_loop) } do
      raises("keep its shape and type", run, below_three, function(x) return x + A { 1, 2 } end, A(0))
      raises("keep its shape and type", run, below_three, function(x) return x + 0.5 end, A(0, "int32"))
    end
  end)
end)

describe("scan", function()
  local w = noise { 2, 2 }
  local function recurrent(xs)
    local last, outputs = tnp.scan(function(state, x)
      local h = tnp.tanh(tnp.matmul(w * xs[{ 1, 1 }], state.h) + x)
      return { h = h, count = state.count + 1 }, { h:sum() * state.count, x:gt(0) }
    end, { h = xs[2], count = A(0, "int32") }, xs)
    return last.h:sum() + (outputs[1] * outputs[2]:sum(2)):sum()
  end

  it("carries and stacks", function()
    local function add(total, x) return total + x, total end
    same({ 6, { 0, 1, 3 } }, { tnp.scan(add, 0, A { 1, 2, 3 }) })
    same({ A(5), tnp.zeros(0) }, { tnp.scan(add, 5, tnp.zeros(0)) })
  end)

  it("maps and differentiates by its state, its rows and what it closes over", function()
    agrees_everywhere(recurrent, noise { 3, 4, 2 })
    differentiates_everywhere(recurrent, noise { 3, 4, 2 })
  end)

  it("is not unrolled, nor is its gradient", function()
    local f = tnp.compile(tnp.grad(recurrent))
    local function lines(steps) return select(2, f:explain(tnp.zeros { steps, 2 }):gsub("\n", "")) end
    assert.are.equal(lines(1000), lines(100000))
  end)
end)
