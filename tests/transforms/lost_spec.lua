-- No term of a gradient is lost in silence.
local support = require "tests.support"
local tnp = require "tnp"

local A, close, noise, raises, same = tnp.array, support.close, support.noise, support.raises, support.same

local function plainly(fn) return fn end

local function watching(arrays, keywords)
  local tape = tnp.GradientTape(keywords or {})
  tape:watch(arrays)
  return tape
end

local function taped(fn, source)
  local tape = watching(source)
  return tape:gradient(tape:record(fn), source)
end

for name, outer in pairs { plainly = plainly, compiled = tnp.compile } do
  describe("a differentiated table, " .. name, function()
    it("cannot be read by way of the original", function()
      for _, weight in ipairs { A { 3 }, 3 } do
        local layer = { inner = { w = weight } }
        function layer.forward(x) return tnp.multiply(x, layer.inner.w) end
        local function loss(model) return model.forward(2) end
        raises("layer.inner.w", outer(tnp.grad(loss)), layer)
        raises("layer.inner.w", outer(tnp.hessian(loss)), layer)
        raises("layer.inner.w", outer(tnp.vjp), loss, layer)
        raises("argument 2.w", outer(tnp.grad(function(a, b) return a.w * b.w end)), layer.inner, layer.inner)
      end
    end)

    it("cannot be read by way of a variable that its own function closes over", function()
      local weight = A { 3 }
      local layer = { w = weight, forward = function(x) return x * weight end }
      raises("reads weight", outer(tnp.grad(function(model) return model[1].forward(2) end)), { layer })
      same({ 2 }, outer(tnp.grad(function(model) return model.w * 2 end))(layer).w)
    end)

    it("leaves a leaf constant by a name of its own, or behind stop_gradient", function()
      local params = { w = A(3), name = "p" }
      local anchor = params.w
      same(3, outer(tnp.grad(function(p) return p.w * anchor * #params.name end))(params).w)
      same(3, outer(tnp.grad(function(p) return p.w * tnp.stop_gradient(params).w end))(params).w)
    end)
  end)

  describe("a tape, " .. name, function()
    it("refuses a view of a watched array that it did not see made, and the base of one", function()
      local uses = {
        function(m) return m, m.T end,
        function(m) return m[1], m end,
        function(m) return m[1], m[":, 2"] end,
        function(m) return tnp.sin(m), nil end,
      }
      for _, use in ipairs(uses) do
        local function slope(m)
          local source, other = use(m)
          other = other or source.T
          return taped(function() return source:sum() * other:sum() end, source)
        end
        raises("shares memory", outer(slope), noise { 2, 2 })
      end
      local m = noise { 2, 2 }
      local row = m[1]
      raises("shares memory", outer(taped), function() return row * m[1][1] end, row)
      raises("shares memory", outer(taped), function() return row * 2 end, { row, m })
    end)

    it("allows views that share no element with it", function()
      local function slope(m)
        m = m * 1
        local first, second = m[":, 1"], m[":, 2"]
        return taped(function() return first * second + m[":, 2"] end, first)
      end
      same({ 2, 4 }, outer(slope)(A { { 1, 2 }, { 3, 4 } }))
    end)

    it("refuses work on a watched array outside record", function()
      local square = tnp.compile(tnp.square)
      local works = {
        function(x) return x * x end,
        function(x) return tnp.exp(x["::-1"]):sum() end,
        function(x) return square(x) end,
        function(x) return tnp.vmap(tnp.sin)(x) end,
        function(x) return tnp.clip(tnp.tile(x, 2 ^ 16), 0, 1) end,
        function(x)
          local buffer = tnp.zeros(2)
          tnp.compile(function() buffer:assign(x) end)()
          return buffer
        end,
        function(x)
          local buffer = tnp.zeros { 2, 2 }
          buffer[1] = x
          return buffer
        end,
      }
      for _, work in ipairs(works) do
        local function slope(x)
          local tape = watching(x)
          local y = work(x)
          return tape:gradient(tape:record(tnp.sum, y), x)
        end
        raises("outside tape:record", outer(slope), A { 1, 2 })
      end
    end)

    it("allows other work there", function()
      local function slope(x, data)
        local tape = watching(x)
        local batch, mask, fixed = data * 2, x:gt(1), tnp.stop_gradient(x)
        return tape:gradient(tape:record(function() return x * batch * mask + fixed end), x)
      end
      same({ 0, 8 }, outer(slope)(A { 1, 2 }, A { 3, 4 }))
    end)
  end)

  describe("batch_jacobian, " .. name, function()
    local function by_row(fn, x)
      local tape = watching(x)
      return tape:batch_jacobian(tape:record(fn, x), x)
    end

    it("refuses rows that interact", function()
      local mixers = {
        function(x) return x + x:sum() end,
        function(x) return x - x:mean(1) end,
        function(x) return x["::-1"] end,
        function(x) return x + x.T end,
        function(x) return tnp.matmul(x, x) end,
        function(x) return x:at(5):add(x[4] * 1e-20) end,
      }
      for _, mix in ipairs(mixers) do
        raises("other rows", outer(by_row), mix, noise { 5, 5 })
      end
    end)

    it("is right for rows that do not, however they are computed", function()
      local function row_function(row) return tnp.cumsum(tnp.sort(row))["2:3"] * row:sum() end
      local x = noise { 5, 3 }
      close(tnp.vmap(tnp.jacobian(row_function))(x), outer(by_row)(tnp.vmap(row_function), x))
    end)
  end)
end

describe("a tape that waits to record", function()
  it("refuses work between two recordings", function()
    local x = A(3)
    local tape = watching(x)
    local doubled = tape:record(tnp.square, x) * 2
    raises("outside tape:record", tape.record, tape, tnp.sum, doubled)
  end)

  it("stops looking on once it is used or collected", function()
    local x = A(3)
    watching(x)
    collectgarbage()
    taped(function() return x * x end, x)
    assert.are.equal(0, require("tnp.runtime.scopes").open)
  end)
end)

describe("a compiled pullback", function()
  it("notices that a recorded array was overwritten or rebound", function()
    local x = A { 3 }
    local recorded, _, pullback = x, tnp.vjp(tnp.square, x)
    local f = tnp.compile(function(g) return pullback(g) + x end)
    same({ { 9 }, { 15 }, 1 }, { f(A { 1 }), f(A { 2 }), f:trace_count() })
    x = A { 100 }
    same({ 106 }, f(A { 1 }))
    recorded:assign(10)
    raises("overwritten", f, A { 1 })
  end)
end)

describe("an error about one leaf of a tree", function()
  it("names the leaf", function()
    local model = { layers = { { w = A { 1, 2 } }, { w = A { 1, 2, 3 }, count = tnp.arange(2) } } }
    raises("argument 1.layers[2].count", tnp.grad(tnp.sum), model)
    raises("tree.layers[2].count", watching, model)
    raises(
      "arguments[1].layers[2].w differ",
      tnp.vmap(tnp.sum),
      { layers = { model.layers[1], { w = tnp.ones(3) } } }
    )
    raises("the input.b is a 0-d", tnp.map_fn, tnp.sum, { a = A { 1 }, b = A(1) })
    raises("(at tree.layers[2].w)", tnp.tree.map, function(x) return x + A { 1, 2 } end, model)
    local tape = watching(model.layers[1])
    local y = tape:record(tnp.sum, model.layers[1].w)
    raises("the source.other", tape.gradient, tape, y, { w = model.layers[1].w, other = A(1) })
  end)
end)
