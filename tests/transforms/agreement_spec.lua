-- Places where a transformed function could quietly part ways with the plain one.
local support = require "tests.support"
local tnp = require "tnp"

local A, compile, grad, raises, same = tnp.array, tnp.compile, tnp.grad, support.raises, support.same

local function identity(x) return x end

local function never() return false end

describe("the result of a transform", function()
  local PASSERS = {
    cond = function(x) return tnp.cond(x:sum():gt(0), identity, identity, x) end,
    while_loop = function(x) return tnp.while_loop(never, identity, x) end,
    scan = function(x) return (tnp.scan(identity, x, tnp.zeros(2))) end,
    compile = compile(identity),
    custom_gradient = tnp.custom_gradient(identity, identity),
    value_and_grad = function(x) return (tnp.value_and_grad(identity)(x)) end,
    vjp = function(x) return (tnp.vjp(identity, x)) end,
  }

  for name, pass in pairs(PASSERS) do
    it("shares no memory with its input: " .. name, function()
      local function overwrite_result(x)
        local y = x * 2
        pass(y):assign(0)
        return y
      end
      same({ 2, 4 }, overwrite_result(A { 1, 2 }))
      same({ 2, 4 }, compile(overwrite_result)(A { 1, 2 }))
      same({ 2, 2 }, grad(overwrite_result)(A { 1, 2 }))
      same({ { 2, 4 } }, tnp.vectorized_map(overwrite_result, A { { 1, 2 } }))
      assert.are.equal(3, pass(A({ { 1, 2 }, { 3, 4 } }).T):data()[1])
    end)
  end

  it("is not overwritten by a later call inside an outer program", function()
    local count = A(0)
    local step = compile(function() return count:assign_add(1) end)
    same({ 1, 2 }, compile(function() return { step(), step() } end)())
  end)
end)

describe("a boolean in loop state", function()
  local function flipping(xs, flip)
    return select(
      2,
      tnp.scan(function(state, x) return state, state.flip and -x or x end, { flip = flip }, xs)
    )
  end

  local function count_up()
    return tnp.while_loop(
      function(state) return not state.done end,
      function(state) return { i = state.i + 1, done = state.i >= 2 } end,
      { i = 0, done = false }
    )
  end

  it("stays a boolean", function()
    same({ 1, 2 }, flipping(A { 1, 2 }, false))
    same({ 1, 2 }, compile(flipping)(A { 1, 2 }, false))
    same({ i = 3, done = true }, count_up())
  end)

  it("cannot change in a traced loop", function()
    raises("tnp.bool(true)", compile(count_up))
    raises("start it as tnp.bool(true)", compile(tnp.scan), never, true, A { 1 })
  end)
end)

describe("a traced branch", function()
  it("cannot change a table argument, which the other would see", function()
    local function set(options)
      options.k = 1
      return options.k
    end
    local function get(options) return options.k end
    raises("cannot change argument 1.k", compile(tnp.cond), A(false), set, get, { k = 2 })
  end)
end)

describe("a memory scope", function()
  it("spares what an open transform needs", function()
    local function scoped(x)
      return tnp.scope(function() return tnp.square(x * 2) end)
    end
    same({ 4, 16 }, tnp.vectorized_map(scoped, A { 1, 2 }))
    same({ 8, 16 }, grad(scoped)(A { 1, 2 }))
    same({ 8, 16 }, tnp.scope(tnp.vmap(grad(scoped)), A { 1, 2 }))
  end)

  it("spares what a compiled function closes over, before its first call too", function()
    local shift = tnp.scope(function()
      local model = { bias = A { 1, 2 } }
      return compile(function(x) return x + model.bias end)
    end)
    same({ 2, 3 }, shift(A(1)))
  end)
end)

describe("vmap", function()
  it("maps a list of numbers that was given an axis, or that is all there is", function()
    same({ 11, 22 }, tnp.vmap(tnp.add, { in_axes = { 1, 1 } })(A { 1, 2 }, { 10, 20 }))
    same({ -1, -2 }, tnp.vmap(tnp.negative) { 1, 2 })
    same({ { 1, 1 }, { 2, 2 } }, tnp.vmap(tnp.broadcast_to)(A { 1, 2 }, { 2 }))
  end)
end)

describe("a compiled function", function()
  it("refuses to replace an array that it closes over, and loses nothing", function()
    local w, model = A(1), { layer = { w = A(2) } }
    raises("changed w,", compile(function() w = w + 1 end))
    raises("changed model.layer.w,", compile(function() model.layer.w = model.layer.w + 1 end))
    raises(
      "changed model.layer,",
      compile(function() model.layer = tnp.tree.map(tnp.negative, model.layer) end)
    )
    same({ 1, 2 }, { w, model.layer.w })
  end)

  it("returns a table with gaps as it was", function()
    local function sparse(x) return { [0] = x, [2] = x + 1 }, { [0] = "a", [2] = "b" } end
    same({ { [0] = 1, [2] = 2 }, { [0] = "a", [2] = "b" } }, { compile(sparse)(A(1)) })
  end)
end)

describe("a custom gradient", function()
  it("refuses a gradient for results that it does not cover", function()
    local pair = tnp.custom_gradient(function(x) return x * 2, x * 3 end, identity)
    same({ 1, 3 }, { grad(pair)(1) })
    raises("covers only", grad(function(x) return tnp.add(pair(x)) end), 1)
    raises("covers only", grad(tnp.vmap(function(x) return tnp.add(pair(x)) end)), A { 1 })
  end)

  it("cannot overwrite a gradient that others share", function()
    local doubling = tnp.custom_gradient(identity, function(g) return g:assign(g * 2) end)
    raises("read-only", grad(function(x) return (x + doubling(x)) * 2 end), A { 1 })
  end)
end)

describe("a given gradient or tangent", function()
  it("is needed only for arrays", function()
    local function scale(x, name) return { y = x * #name, name = name } end
    same({ y = 2, name = "ab" }, (select(2, tnp.jvp(scale, { 1, "ab" }, { 1 }))))
    local _, pullback = tnp.vjp(scale, 1, "ab")
    same(2, (pullback { y = 1 }))
    raises("the gradient.y is missing", pullback, {})
  end)
end)

describe("a tape", function()
  it("follows a traced or mapped view of an array that was written to earlier", function()
    local w = A { 0, 2 }
    w[1] = 1
    local function slope()
      local tape = tnp.GradientTape()
      tape:watch(w)
      return tape:gradient(tape:record(function() return w[1] * w["2:"] end), w)
    end
    same({ 2, 1 }, compile(slope)())

    local function powers(x)
      local y = tnp.zeros(3)
      y[1] = 1
      y[2] = x
      y[3] = y[2] * x
      local squares = tnp.square(y["2:2"])
      y[1] = x
      return y:sum() + squares
    end
    same({ 6, 10 }, tnp.vectorized_map(grad(powers), A { 1, 2 }))
  end)

  it("refuses a target that holds only Lua numbers", function()
    local x, tape = A(1), tnp.GradientTape()
    tape:watch(x)
    local target = tape:record(function() return { loss = x:item() } end)
    raises("not a table of Lua numbers", tape.gradient, tape, target, x)
  end)
end)
