local support = require "tests.support"
local tnp = require "tnp"

local function new_params(dtype)
  return { w = support.noise({ 2, 3 }, 1, dtype), layers = { { b = support.noise({ 3 }, 2, dtype) } } }
end

local function loss(params) return tnp.sum(tnp.sin(params.w * 3 + params.layers[1].b) ^ 2) end

local function train(optimizer, steps)
  for _ = 1, steps do
    optimizer:step(tnp.grad(loss)(optimizer.params))
  end
  return optimizer.params
end

local MAKERS = {
  sgd = function(params) return tnp.optim.sgd(params, { learning_rate = 0.01, momentum = 0.9 }) end,
  adam = function(params) return tnp.optim.adam(params, { learning_rate = 0.1, weight_decay = 0.1 }) end,
}

describe("sgd", function()
  it("follows the gradient, with momentum", function()
    local x = tnp.array { 1, 2 }
    tnp.optim.sgd(x, { learning_rate = 0.5 }):step(tnp.array { 2, -2 })
    support.same({ 0, 3 }, x)
    local optimizer = tnp.optim.sgd(x, { learning_rate = 1, momentum = 0.5 })
    optimizer:step(tnp.array { 2, 4 })
    optimizer:step(tnp.array { 2, 0 })
    support.same({ -5, -3 }, x)
    support.same(2, optimizer.step_count)
  end)
end)

describe("adam", function()
  it("matches the published algorithm, with decoupled weight decay", function()
    local x, expected, mean, square = tnp.array(0.7), 0.7, 0, 0
    local optimizer = tnp.optim.adam(x, 0.05, 0.8, 0.95, 1e-3, 0.2)
    for t, gradient in ipairs { 0.5, -2, 0, 1e-4, 3 } do
      optimizer:step(tnp.array(gradient))
      mean, square = 0.8 * mean + 0.2 * gradient, 0.95 * square + 0.05 * gradient ^ 2
      local change = mean / (1 - 0.8 ^ t) / (math.sqrt(square / (1 - 0.95 ^ t)) + 1e-3)
      expected = expected - 0.05 * (change + 0.2 * expected)
      support.close(expected, x)
    end
  end)

  it("takes a first step of the learning rate in float16, and with betas of 0", function()
    local x = tnp.array({ 1, 1 }, "float16")
    tnp.optim.adam(x, 0.25):step(tnp.array({ 1e-4, -1e3 }, "float16"))
    support.same({ 0.75, 1.25 }, x)
    tnp.optim.adam(x, 0.25, 0, 0):step(tnp.array { -3, 3 })
    support.same({ 1, 1 }, x)
  end)
end)

for name, make in pairs(MAKERS) do
  describe(name, function()
    it("compiles once, closed over or as an argument, and sees a new learning rate", function()
      local plain, closed, passed = make(new_params()), make(new_params()), make(new_params())
      local step_closed = tnp.compile(function() train(closed, 1) end)
      local step_passed = tnp.compile(function(optimizer) train(optimizer, 1) end)
      for step = 1, 4 do
        plain.learning_rate:assign(0.1 / step)
        closed.learning_rate, passed.learning_rate = 0.1 / step, 0.1 / step
        train(plain, 1)
        step_closed()
        step_passed(passed)
      end
      support.close(plain:state(), closed:state())
      support.close(plain:state(), passed:state())
      assert.are.same({ 1, 1 }, { step_closed:trace_count(), step_passed:trace_count() })
    end)

    it("resumes from a file exactly", function()
      local first, second, path = make(new_params()), make(new_params()), os.tmpname()
      train(first, 3)
      tnp.save_safetensors(path, first:state())
      second:load_state(tnp.load(path))
      os.remove(path)
      support.same(train(first, 2), train(second, 2))
    end)

    it("runs on a GPU without falling back", function()
      if not support.gpu() then return pending "no GPU" end
      local fallbacks = tnp.stats().cpu_fallbacks
      local optimizer = make(tnp.tree.map(function(x) return x:to "GPU" end, new_params "float32"))
      tnp.compile(function() train(optimizer, 2) end)()
      support.close(train(make(new_params "float32"), 2), optimizer.params, 1e-5)
      assert.are.equal(fallbacks, tnp.stats().cpu_fallbacks)
    end)

    it("changes nothing when a gradient or a saved state does not fit", function()
      local optimizer = make(new_params())
      local before, gradients = tnp.tree.map(tnp.copy, optimizer:state()), new_params()
      gradients.w = tnp.ones(3)
      support.raises("gradients.w must be a real array of shape (2, 3)", optimizer.step, optimizer, gradients)
      gradients.w = nil
      support.raises("gradients.w is not in both trees", optimizer.step, optimizer, gradients)
      local saved = tnp.tree.map(tnp.ones_like, before)
      saved["params.w"] = tnp.ones(6)
      support.raises("params.w must be a real array", optimizer.load_state, optimizer, saved)
      support.same(before, optimizer:state())
    end)

    it("refuses parameters that it could not update", function()
      local x = tnp.ones(2)
      support.raises("params[1] and params[2] are one array", make, { x, x })
      support.raises("params.n must be a float array", make, { n = tnp.arange(3) })
      support.raises("must be an array or a table of arrays", make, { 1, 2 })
      local optimizer = make { w = x, b = 0 }
      support.raises("gradients.b belongs to a Lua number", optimizer.step, optimizer, { w = x, b = x:sum() })
      support.raises("with a colon", optimizer.state, { w = x })
      support.raises("at least 0", tnp.optim[name], x, { learning_rate = -1 })
    end)
  end)
end

describe("weight decay", function()
  it("may differ between parameters", function()
    for _, make in ipairs { tnp.optim.sgd, tnp.optim.adam } do
      local params, before = new_params(), new_params()
      local optimizer = make(params, { learning_rate = 0.5, weight_decay = { w = 0.2, layers = 0 } })
      tnp.compile(optimizer.step)(optimizer, tnp.tree.map(tnp.zeros_like, params))
      support.close({ w = before.w * 0.9, layers = before.layers }, params)
      support.raises("weight_decay.layers is missing", make, params, { weight_decay = { w = 1 } })
      support.raises(
        "weight_decay.w must be at least 0",
        make,
        params,
        { weight_decay = { w = -1, layers = 0 } }
      )
    end
  end)
end)

describe("clip_by_global_norm", function()
  it("has the derivative of the identity at 0", function()
    support.same({ 1, 1 }, tnp.grad(function(x) return tnp.optim.clip_by_global_norm(x, 1) end)(tnp.zeros(2)))
  end)

  it("takes gradients whose squares would overflow, and names a leaf that is not one", function()
    local gradients = { a = tnp.float32 { 3e30 }, b = tnp.float32 { -4e30 } }
    support.close({ a = { 0.6 }, b = { -0.8 } }, tnp.optim.clip_by_global_norm(gradients, 1), 1e-6)
    support.raises(
      "gradients.n must be a float array",
      tnp.optim.clip_by_global_norm,
      { n = tnp.arange(2) },
      1
    )
  end)
end)
