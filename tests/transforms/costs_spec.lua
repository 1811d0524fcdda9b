-- The memory that derivatives take follows the job's size.
local support = require "tests.support"
local tnp = require "tnp"

local A, close, noise, raises, same = tnp.array, support.close, support.noise, support.raises, support.same

local function live_bytes()
  tnp.trim_memory()
  return tnp.stats().live_bytes
end

-- Small arrays, such as the rows here, are not counted.
local function large_arrays_made_by(fn, ...)
  local before = tnp.stats().allocations
  fn(...)
  return tnp.stats().allocations - before
end

-- Each reads or writes every row of a matrix in turn.
local LOOPS = {
  map_fn = function(x) return tnp.map_fn(tnp.sin, x) end,
  ["columns of a view"] = function(x)
    local total = 0
    for i = 1, #x do
      total = total + x.T[{ ":", i }] * x:reshape(-1)[i]
    end
    return total
  end,
  take = function(x)
    local total = 0
    for i = 1, #x do
      total = total + tnp.take(x, A({ i, 1 }, "int64"), 1) ^ 2
    end
    return total
  end,
  fill = function(x)
    local y = tnp.ones(x.shape)
    for i = 2, #x do
      y[i] = tnp.sin(y[i - 1]) * x[i]
      y[i][2] = y[i][1] * y[i - 1][2]
    end
    return y
  end,
  scatter = function(x)
    local y = x * 1
    for i = 2, #x do
      y[A({ i - 1 }, "int64")] = tnp.sin(y[i]) * y[1]
    end
    return y
  end,
}

describe("a gradient through a loop over rows", function()
  for name, loop in pairs(LOOPS) do
    local function loss(x) return tnp.sin(loop(x)):sum() end

    it(
      "makes no array of the whole size for each: " .. name,
      function() assert.is_true(large_arrays_made_by(tnp.grad(loss), noise { 300, 4 }) < 20) end
    )

    it("is right under every transform: " .. name, function()
      local x, direction = noise { 18, 2 }, noise({ 18, 2 }, 1)
      local gradient = tnp.grad(loss)
      local function along(fn) return (fn(x + 1e-6 * direction) - fn(x - 1e-6 * direction)) / 2e-6 end
      close(along(loss), (gradient(x) * direction):sum(), 1e-6)
      close(gradient(x), tnp.compile(gradient)(x))
      close(gradient(x), tnp.vmap(gradient)(tnp.stack { x })[1])
      close(gradient(x), tnp.jacobian(loss)(x))
      close(along(gradient), tnp.grad(function(y) return gradient(y) * direction end)(x), 1e-6)
    end)
  end
end)

describe("a gradient on a GPU", function()
  it("is the CPU's, through rows, checkpoints and tall Jacobians", function()
    if not support.gpu() then return pending "no GPU" end
    local x = noise({ 9, 2 }, 0, "float32")
    local function loss(y) return tnp.sin(tnp.checkpoint(tnp.tanh)(LOOPS.scatter(y)) + LOOPS.take(y)[1]):sum() end
    local function tall(y) return tnp.sin(tnp.tile(y:ravel(), 5)) end
    for _, fn in ipairs { tnp.grad(loss), tnp.compile(tnp.grad(loss)), tnp.jacobian(tall) } do
      local result = fn(x:to "GPU")
      close(fn(x), result, 1e-4)
      assert.are.equal(support.gpu(), result.device)
    end
  end)
end)

describe("a tall Jacobian", function()
  local t = noise { 30, 10 }
  local function curve(p) return p.scale * tnp.exp(-p.rates[1] * t) + p.rates[2] end
  local p = { scale = A(2), rates = A({ 1, 3 }, "float32"), unused = A { 1 } }
  local expected = {
    scale = tnp.exp(-t),
    rates = tnp.stack({ -2 * t * tnp.exp(-t), tnp.ones(t.shape) }, -1):astype "float32",
    unused = tnp.zeros { 30, 10, 1 },
  }

  it("is right, compiled too", function()
    close(expected, tnp.jacobian(curve)(p), 1e-6)
    close(expected, tnp.compile(tnp.jacobian(curve))(p), 1e-6)
  end)

  it("is right through a rule that is not linear", function()
    local clipped = tnp.custom_gradient(tnp.copy, function(g) return tnp.minimum(g, 0.5) end)
    close(0.5 * t, tnp.jacobian(function(x) return clipped(x * t) end)(1))
  end)

  it("takes no square array", function()
    local long = tnp.linspace(0, 1, 200000)
    close(long, tnp.jacobian(function(x) return x * long end)(1))
  end)
end)

describe("a tape", function()
  local x = noise { 5000 }
  local BYTES = 8 * #x

  it("keeps only the values that derivatives read", function()
    local before, held = live_bytes(), nil
    tnp.grad(function(y)
      for _ = 1, 20 do
        y = (y * 2 + 1)["::-1"]
      end
      held = live_bytes() - before
      return y
    end)(x)
    assert.is_true(held < 4 * BYTES)
  end)

  it("frees its own gradients as it goes, and none that a user's rule has seen", function()
    local seen = {}
    local spy = tnp.custom_gradient(tnp.copy, function(g)
      seen.upstream, seen.given = g, g * 1
      return seen.given
    end)
    local function chain(y)
      for _ = 1, 20 do
        y = tnp.sin(y)
      end
      return y
    end
    local _, pullback = tnp.vjp(function(y) return chain(spy(chain(y))) end, x)
    local before = live_bytes()
    collectgarbage "stop"
    pullback(1)
    local grown = tnp.stats().live_bytes - before
    collectgarbage "restart"
    assert.is_true(grown < 6 * BYTES)
    same(seen.upstream, seen.given)
  end)
end)

describe("checkpoint", function()
  local w = noise { 3, 3 }
  local function block(params, x)
    return { hidden = tnp.tanh(tnp.matmul(x, params.w)) * tnp.random.rand(3), first = x[1] }, "extra"
  end
  local function loss_with(wrap)
    return function(params, x)
      local result, extra = wrap(function(y) return block(params, y) end)(x)
      assert(extra == "extra")
      return (wrap(block)(params, result.hidden).hidden * result.first):sum()
    end
  end
  local transforms = {
    plain = function(fn) return fn end,
    grad = function(fn) return tnp.grad(fn, { argnums = { 1, 2 } }) end,
    hessian = function(fn) return tnp.hessian(fn, 2) end,
    compiled = function(fn) return tnp.compile(tnp.grad(fn)) end,
    mapped = function(fn)
      return function(params, x)
        return tnp.grad(tnp.vmap(fn, { in_axes = { false, 1 } }))(params, tnp.stack { x, -x })
      end
    end,
  }

  for name, transform in pairs(transforms) do
    it("changes no value, random or closed over: " .. name, function()
      local function run(wrap)
        tnp.random.seed(1)
        return transform(loss_with(wrap))({ w = w }, A { 1, 2, 3 })
      end
      close(run(transforms.plain), run(tnp.checkpoint))
    end)
  end

  it("keeps no intermediates, eager or compiled", function()
    local x, m = noise { 250, 20 }, noise { 20, 20 }
    local function layers(y)
      for _ = 1, 8 do
        y = tnp.sin(tnp.matmul(y, m))
      end
      return y
    end
    local function held_by(segment)
      local function deep(y)
        for _ = 1, 8 do
          y = segment(y)
        end
        return y
      end
      local before = live_bytes()
      local _, pullback = tnp.vjp(deep, x)
      local eager, compiled = live_bytes() - before, tnp.compile(tnp.grad(deep))
      close(pullback(1), compiled(x), 1e-9)
      return eager, tonumber(compiled:explain(x):match "(%d+) bytes of temporaries")
    end
    local eager, compiled = held_by(layers)
    local eager_with, compiled_with = held_by(tnp.checkpoint(layers))
    assert.is_true(eager_with < eager / 4 and compiled_with < compiled / 2)
  end)

  it("refuses an effect, which would not be repeated", function()
    local calls = 0
    local counted = tnp.checkpoint(function(x)
      calls = calls + 1
      return x * calls
    end)
    raises("cannot change calls", tnp.grad(counted), 1)
  end)
end)
