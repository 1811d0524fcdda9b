local support = require "tests.support"
local tnp = require "tnp"

local A, close, raises, same = tnp.array, support.close, support.raises, support.same

local function watching(arrays, keywords)
  local tape = tnp.GradientTape(keywords or {})
  tape:watch(arrays)
  return tape
end

describe("GradientTape", function()
  it("gives a tree like the sources, with zeros for one that had no effect", function()
    local Model = {}
    local model = setmetatable({ w = A { 1, 2 }, unused = A({ 5 }, "float32"), name = "m" }, Model)
    local tape = watching(model)
    local gradients = tape:gradient(tape:record(function() return model.w * model.w end), model)
    same({ w = { 2, 4 }, unused = A({ 0 }, "float32"), name = "m" }, gradients)
    assert.are.equal(Model, getmetatable(gradients))
  end)

  it("watches during a recording, and differentiates by an intermediate array", function()
    local tape, x = tnp.GradientTape(), A(3)
    local y, z = tape:record(function()
      tape:watch(x)
      local y = x * x
      return y, y * y
    end)
    same({ 108, 18 }, tape:gradient(z, { x, y }))
  end)

  it("weights the target by output_gradients", function()
    local x = A { 1, 2 }
    local tape = watching(x, { persistent = true })
    local y = tape:record(function() return x * x end)
    same({ 20, 400 }, tape:gradient(y, x, { output_gradients = { 10, 100 } }))
    raises("has shape (3), but must have (2)", tape.gradient, tape, y, x, { output_gradients = { 1, 2, 3 } })
  end)

  it("is used once unless it is persistent", function()
    local x = A(2)
    local tape = watching(x)
    local y = tape:record(tnp.square, x)
    same(4, tape:gradient(y, x))
    raises("persistent = true", tape.gradient, tape, y, x)
  end)

  it("nests, and differentiates its own gradient when persistent", function()
    local x = A(2)
    local outer, inner = watching(x), watching(x)
    local slope = outer:record(function() return inner:gradient(inner:record(tnp.power, x, 4), x) end)
    same({ 32, 48 }, { slope, outer:gradient(slope, x) })

    local tape = watching(x, { persistent = true })
    slope = tape:record(function() return tape:gradient(x ^ 3, x) end)
    same(12, tape:gradient(slope, x))
  end)

  it("keeps elements of followed arrays as arrays, and others as numbers", function()
    local x, c = A { 2, 3 }, A { 5, 7 }
    local tape = watching(x)
    local y = tape:record(function()
      assert.are.equal("number", type(c[1]))
      return x[1] * x[2] * c[2]
    end)
    same({ 21, 14 }, tape:gradient(y, x))
  end)

  it("follows arrays inside lists", function()
    local x = A(3)
    local tape = watching(x)
    same(7, tape:gradient(tape:record(function() return A { { x, 1 }, { 2, x * x } } end), x))
  end)

  it("gives gradients that share memory with nothing", function()
    local a, b, weights = A { 1, 2 }, A { 3, 4 }, A { 1, 1 }
    local tape = watching { a, b }
    local gradients = tape:gradient(tape:record(tnp.add, a, b), { a, b }, { output_gradients = weights })
    gradients[1]:assign(9)
    same({ { 1, 1 }, { 1, 1 } }, { gradients[2], weights })
  end)

  it("gives TensorFlow's Jacobian shapes", function()
    local x, w = support.noise { 4, 3 }, support.noise({ 3, 2 }, 1)
    local tape = watching({ x, w }, { persistent = true })
    local y = tape:record(tnp.matmul, x, w)
    local full = tape:jacobian(y, { x, w })
    assert.are.same({ { 4, 2, 4, 3 }, { 4, 2, 3, 2 } }, { full[1].shape, full[2].shape })
    close(x[3], full[2]["3, 2, :, 2"])
    close(tnp.stack { w.T, w.T, w.T, w.T }, tape:batch_jacobian(y, x))
    raises("do not share a first axis", tape.batch_jacobian, tape, y, w)
  end)

  it("handles 100,000 operations", function()
    local x = A(1)
    local tape = watching(x)
    local y = tape:record(function()
      local total = x
      for _ = 1, 100000 do
        total = total + x
      end
      return total
    end)
    same(100001, tape:gradient(y, x))
  end)

  it("refuses what it cannot know", function()
    local x, other = A { 1, 2 }, A { 3, 4 }
    local tape = watching(x)
    local y = tape:record(tnp.multiply, x, other)
    raises("was not watched", tape.gradient, tape, y, other)
    raises("did not record the target", tape.gradient, tape, y * 2, x)
    raises("inside tape:record", tape.gradient, tape, y[1], x)
    tape:watch(other)
    raises("was not watched", tape.gradient, tape, y, other)
    raises("int64 has no gradient", tape.watch, tape, tnp.arange(3))
    raises("with a colon", tape.watch, x, x)
    same({ 3, 4 }, tape:gradient(y, x))
  end)

  it("refuses to be used from inside a map that it is outside of", function()
    local tape = watching(A(1))
    raises(
      "make a tape inside it",
      tape.record,
      tape,
      tnp.vectorized_map,
      function(row) tape:watch(row) end,
      A { 1, 2 }
    )
  end)
end)

describe("derivatives of functions", function()
  it("go to any order, and turn numbers into arrays", function()
    local derivative = tnp.sin
    for _ = 1, 5 do
      derivative = tnp.grad(derivative)
    end
    close(math.cos(0.3), derivative(0.3))
  end)

  it("do not confuse nested perturbations, or an argument with an upvalue", function()
    same(
      1,
      tnp.grad(function(x)
        return x * tnp.grad(function(y) return x + y end)(x)
      end)(A(5))
    )
    local w = A(3)
    same(3, tnp.grad(function(x, y) return x * w + y end)(w, w))
  end)

  it("take argnums, and pass further results through", function()
    local function f(x, y) return x * y * y, "extra" end
    same({ 18, { 9, 12 }, "extra" }, { tnp.value_and_grad(f, { argnums = { 1, 2 } })(2, 3) })
    same({ 12, "extra" }, { tnp.grad(f, { argnums = 2 })(2, 3) })
    raises("counts from 1", tnp.grad, f, 0)
    raises("nothing to differentiate", tnp.grad(f, 3), 2, 3)
    raises("must return an array", tnp.grad(function(x) return x:item() ^ 2 end), 2)
  end)

  it("include jvp, vjp, jacobian and hessian", function()
    local function f(x, y) return x * x * y end
    local x, y = A { 1, 2 }, A(3)
    same({ { 3, 12 }, { 16, 40 } }, { tnp.jvp(f, { x, y }, { A { 1, 0 }, 10 }) })
    local value, pullback = tnp.vjp(f, x, y)
    same({ { 3, 12 }, { 6, 120 }, 41 }, { value, pullback(A { 1, 10 }) })
    same({ { 6, 0 }, { 0, 12 } }, tnp.jacobian(f)(x, y))
    same({ { 4, 2 }, { 2, 0 } }, tnp.hessian(function(v) return v[1] * v[1] * v[2] end)(x))
  end)

  it("share the gradient at a tie, and are right at a zero", function()
    same({ 0, 0.5, 1 }, tnp.grad(function(x) return tnp.maximum(x, 0) end)(A { -1, 0, 1 }))
    same({ 0, 0.25 }, tnp.grad(function(x) return tnp.sqrt(tnp.maximum(x, 0)) end)(A { -1, 4 }))
    same({ 0.5, 0, 0.5 }, tnp.grad(tnp.max)(A { 3, 1, 3 }))
    same({ -1, 0, 1 }, tnp.grad(tnp.abs)(A { -2, 0, 2 }))
    same({ 1, 12, 0 }, tnp.grad(tnp.cumprod)(A { 2, 0, 5 }))
    same({ 0, 10, 0 }, tnp.grad(tnp.prod)(A { 2, 0, 5 }))
    same(0, tnp.grad(tnp.sinc)(0))
    same({ 0, 1, 0 }, tnp.grad(function(x) return x ^ A { 0, 1, 2 } end)(A { 0, 0, 0 }))
  end)

  it("keep each source's type", function()
    local gradient = tnp.grad(function(x) return x * A { 2, 3 } end)(A({ 1, 1 }, "float16"))
    same(A({ 2, 3 }, "float16"), gradient)
  end)
end)

describe("chosen gradients", function()
  local clipped = tnp.custom_gradient(
    function(x, scale) return x * scale end,
    function(upstream, _, x) return tnp.clip(upstream, -1, 1), (upstream * x):sum() end
  )
  local function loss(x, scale) return (clipped(x, scale) * 5):sum() end

  it("can be none", function()
    local function f(x) return x * tnp.stop_gradient(x) end
    same({ 1, 2 }, tnp.grad(function(x) return tnp.vectorized_map(f, x) end)(A { 1, 2 }))
  end)

  it("can be the user's, under every transform", function()
    local x, scale, expected = A { { 1, 2 }, { 3, 4 } }, A(2), { { { 1, 1 }, { 1, 1 } }, 50 }
    local both = { argnums = { 1, 2 } }
    local function looped(xs, s)
      return tnp.map_fn(function(row) return loss(row, s) end, xs)
    end
    same(expected, tnp.grad(loss, both)(x, scale))
    same(expected, tnp.compile(tnp.grad(loss, both))(x, scale))
    same(expected, tnp.grad(tnp.vmap(loss, { in_axes = { 1, false } }), both)(x, scale))
    same(expected, tnp.compile(tnp.grad(looped, both))(x, scale))
  end)

  it("have second derivatives through the rule", function()
    local exp = tnp.custom_gradient(tnp.exp, function(upstream, result) return 2 * upstream * result end)
    close(4 * math.exp(1), tnp.grad(tnp.grad(exp))(1))
  end)

  it("refuse a closed-over source, and a gradient that is missing or misshapen", function()
    local function closing(w)
      return tnp.custom_gradient(function(x) return x * w end, tnp.copy)(A(1))
    end
    raises("pass that as an argument", tnp.grad(closing), 2)
    raises("no gradient for argument 1", tnp.grad(tnp.custom_gradient(tnp.exp, function() end)), 2)
    raises("has shape (2)", tnp.grad(tnp.custom_gradient(tnp.exp, function() return A { 1, 2 } end)), 2)
  end)
end)
