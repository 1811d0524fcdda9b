-- What a compiled function reads from outside itself is part of its signature.
local ffi = require "ffi"
local support = require "tests.support"
local tnp = require "tnp"

local A, raises, same = tnp.array, support.raises, support.same

local Vector = {}
Vector.__index = Vector
function Vector.__mul(vector, x) return x * vector.length * Vector.unit end
function Vector.__call(vector, x) return vector * x end

local Point
local point_settings = { unit = 1 }
Point = ffi.metatype("struct { double x, y; struct { int depth, frame; } inner; float weights[2]; }", {
  __index = { length = function(point) return point.x * point_settings.unit end },
  __add = function(a, b) return Point(a.x + b.x) end,
})

-- Each gives a function of an array, and another that changes what it reads.
local ROUTES = {}

ROUTES["a field"] = function()
  local game = { settings = { rate = 1 } }
  return function(x) return x * game.settings.rate end, function(n) game.settings.rate = n end
end

ROUTES["a field that comes and goes"] = function()
  local settings = {}
  return function(x) return x * (settings.rate or 1) end, function(n) settings.rate = n % 2 == 0 and n or nil end
end

ROUTES["a flag that is only tested"] = function()
  local training = true
  return function(x) return training and x or -x end, function() training = not training end
end

ROUTES["a global"] = function()
  local fn = setfenv(assert(load "local x = ...; return x * RATE"), { RATE = 1 })
  return fn, function(n) getfenv(fn).RATE = n end
end

ROUTES["another environment"] = function()
  local fn = setfenv(assert(load "local x = ...; return x * RATE"), { RATE = 1 })
  return fn, function(n) setfenv(fn, setmetatable({}, { __index = { RATE = n } })) end
end

ROUTES["an upvalue of an upvalue"] = function()
  local rate = 1
  local function inner() return rate end
  local function outer() return inner() end
  return function(x) return x * outer() end, function(n) rate = n end
end

ROUTES["a callee in a table"] = function()
  local layers = { activation = tnp.sin }
  local function change(n)
    layers.activation = function(x) return x * n end
  end
  return function(x) return layers.activation(x) end, change
end

for _, ctype in ipairs { "float[2]", "double[2]" } do
  ROUTES["a " .. ctype] = function()
    local wind = ffi.new(ctype)
    return function(x) return x + wind[1] end, function(n) wind[1] = n end
  end
end

ROUTES["a global with a computed name"] = function()
  local environment = { RATE1 = 1, package = package }
  environment._G = environment
  local fn = setfenv(assert(load "local x = ...; return x * _G['RATE' .. #x]"), environment)
  return fn, function(n) environment.RATE1 = n end
end

ROUTES["a __tostring that format calls"] = function()
  local rate = 1
  local label = setmetatable({}, { __tostring = function() return tostring(rate) end })
  return function(x) return x * tonumber(("%s"):format(label)) end, function(n) rate = n end
end

ROUTES["an __index that gsub calls"] = function()
  local defaults = { rate = 1 }
  local settings = setmetatable({}, { __index = defaults })
  return function(x) return x * tonumber((("rate"):gsub("%a+", settings))) end, function(n) defaults.rate = n end
end

ROUTES["an operator of strings"] = function()
  local rates = { slow = 1 }
  getmetatable("").__mod = function(name) return rates[name] end
  finally(function() getmetatable("").__mod = nil end)
  return function(x) return x * ("slow" % {}) end, function(n) rates.slow = n end
end

ROUTES["an array's strides"] = function()
  local w = tnp.ones(2)
  return function(x) return x * w.strides[1] end, function(n) w = tnp.ones(2 * n)["::" .. n] end
end

ROUTES["a module"] = function()
  package.loaded.reads_spec_settings = { rate = 1 }
  local function change(n) package.loaded.reads_spec_settings.rate = n end
  return function(x) return x * require("reads_spec_settings").rate end, change
end

ROUTES["an inherited method and field"] = function()
  local Base = { rate = 1 }
  function Base:forward(x) return x * self.rate end
  local Derived = setmetatable({}, { __index = Base })
  local object = setmetatable({}, { __index = Derived })
  return function(x) return object:forward(x) end, function(n)
    ({ Base, Derived, object })[math.min(n - 1, 3)].rate = n
  end
end

ROUTES["an __index function"] = function()
  local hidden = { rate = 1 }
  local proxy = setmetatable({}, { __index = function(_, key) return rawget(hidden, key) end })
  return function(x) return x * proxy.rate end, function(n) hidden.rate = n end
end

ROUTES["a new metatable"] = function()
  local object = setmetatable({}, { __index = { rate = 1 } })
  return function(x) return x * object.rate end, function(n) setmetatable(object, { __index = { rate = n } }) end
end

ROUTES["the metamethods of an object that it makes"] = function()
  Vector.unit = 1
  return function(x) return setmetatable({ length = 2 }, Vector)(x) end, function(n) Vector.unit = n end
end

ROUTES["a computed key"] = function()
  local rates = { level1 = 1 }
  return function(x) return x * rates["level" .. #x] end, function(n) rates.level1 = n end
end

ROUTES["a table as a key"] = function()
  local easy, hard = {}, {}
  local rates, level = { [easy] = 1, [hard] = 5 }, easy
  return function(x) return x * rates[level] end, function(n) level = n % 2 == 0 and hard or easy end
end

ROUTES["an array as a key"] = function()
  local first, second = A(1), A(2)
  local rates, w = { [first] = 1, [second] = 5 }, first
  return function(x) return x * w * rates[w] end, function(n) w = n % 2 == 0 and second or first end
end

ROUTES["which table it is"] = function()
  local Mode = { train = {}, test = {} }
  local mode = Mode.test
  return function(x) return mode == Mode.train and x or -x end, function(n)
    mode = n % 2 == 0 and Mode.train or {}
  end
end

ROUTES["a list's length"] = function()
  local list = {}
  return function(x) return x * #list end, function(n) table.insert(list, n) end
end

for name, iterate in pairs { ipairs = ipairs, pairs = pairs } do
  ROUTES["a loop over " .. name] = function()
    local layers = { { w = A(1) } }
    local function forward(x)
      for _, layer in iterate(layers) do
        x = x + layer.w
      end
      return x
    end
    return forward, function(n) layers[math.floor(n / 2)] = { w = A(n) } end
  end
end

ROUTES["a long list that tnp reads"] = function()
  local list = tnp.ones(100):tolist()
  return function(x) return x * tnp.array(list):sum() end, function(n)
    list[n % 2 == 0 and 50 or #list + 1] = n
  end
end

ROUTES["a list as an operand, an index and a keyword"] = function()
  local operand, index, keywords, m = { 1 }, { 1, 1 }, { axis = 1 }, A { { 1, 2 }, { 3, 4 } }
  local function change(n)
    if n == 2 then operand[1] = 5 end
    if n == 3 then index[2] = 2 end
    if n == 4 then keywords.axis = 2 end
  end
  return function(x) return x * operand + m[index] + m:sum(keywords) end, change
end

ROUTES["values that pass through tables, varargs and pcall"] = function()
  local settings = { rate = 1 }
  local function pick(...) return (select(5, ...)).rate end
  local function forward(x)
    local list = { 1, 2, 3, 4 }
    table.insert(list, settings)
    return x * select(2, assert(pcall(pick, unpack(list))))
  end
  return forward, function(n) settings.rate = n end
end

ROUTES["a variable that an inner function assigns"] = function()
  local settings = { rate = 1 }
  local function forward(x)
    local found
    local function find() found = settings end
    find()
    return x * found.rate
  end
  return forward, function(n) settings.rate = n end
end

ROUTES["recursion over a cycle"] = function()
  local node = { rate = 1, next = { rate = 2 } }
  node.next.next = node
  local function total(at, depth) return depth == 0 and 0 or at.rate + total(at.next, depth - 1) end
  return function(x) return x * total(node, 5) end, function(n) node.next.rate = n end
end

ROUTES["a coroutine that it makes"] = function()
  local settings = { rate = 1 }
  local function forward(x)
    return x * coroutine.wrap(function(given) coroutine.yield { given } end)(settings)[1].rate
  end
  return forward, function(n) settings.rate = n end
end

ROUTES["a struct's members"] = function()
  local point = Point(1)
  local function change(n)
    if n == 2 then point.x = n end
    if n == 3 then point.inner.depth = n end
    if n == 4 then point.weights[1] = n end
  end
  return function(x) return x * point.x + point.inner.depth + point.weights[1] end, change
end

ROUTES["a struct's methods"] = function()
  local point = Point(1)
  local function change(n)
    if n % 2 == 0 then
      point.x = n
    else
      point_settings.unit = n
    end
  end
  return function(x) return x * (point + Point(1)):length() end, change
end

for name, transformed in pairs {
  compile = tnp.compile,
  grad = tnp.grad,
  vmap = tnp.vmap,
  custom_gradient = function(fn) return tnp.grad(tnp.custom_gradient(tnp.sin, fn)) end,
  map_fn = function(fn)
    return function(x) return tnp.map_fn(fn, x) end
  end,
  cond = function(fn)
    return function(x) return tnp.cond(x:sum():gt(0), fn, tnp.sin, x) end
  end,
  piecewise = function(fn)
    return function(x) return tnp.piecewise(x, { x:gt(0) }, { fn, 0 }) end
  end,
  checkpoint = function(fn) return tnp.grad(tnp.checkpoint(fn)) end,
  scope = function(fn)
    return function(x) return tnp.scope(tnp.device, "cpu", fn, x) end
  end,
} do
  for _, when in ipairs { "before", "during" } do
    ROUTES[("a function given to %s %s the trace"):format(name, when)] = function()
      local settings = { rate = 1 }
      local function inner(x) return x * settings.rate end
      local fn = when == "before" and transformed(inner) or function(x) return transformed(inner)(x) end
      return fn, function(n) settings.rate = n end
    end
  end
end

ROUTES["a method that strings were given"] = function()
  local rate = 1
  rawset(string, "rate_for_reads_spec", function() return rate end)
  return function(x) return x * tostring(#x):rate_for_reads_spec() end, function(n) rate = n end
end

ROUTES["a method of a gradient"] = function()
  local Model = { rate = 1 }
  Model.__index = Model
  function Model:scaled() return self.w * Model.rate end
  local slope = tnp.grad(function(model) return model.w end)
  return function(x) return slope(setmetatable({ w = x }, Model)):scaled() end, function(n) Model.rate = n end
end

ROUTES["an optimizer"] = function()
  local model = { optimizer = tnp.optim.sgd(A { 0 }) }
  local function forward(x)
    model.optimizer.params:assign(0)
    model.optimizer:step(x)
    return model.optimizer.params
  end
  return forward, function(n) model.optimizer = tnp.optim.sgd(A { 0 }, n) end
end

describe("a compiled function notices a change to", function()
  for name, route in pairs(ROUTES) do
    it(name, function()
      local plain, change = route()
      local compiled, x = tnp.compile(plain), A { 3 }
      for n = 2, 5 do
        same(plain(x), compiled(x))
        local traces = compiled:trace_count()
        same(plain(x), compiled(x))
        same(traces, compiled:trace_count())
        change(n)
      end
    end)
  end

  it("a field, in a loop that LuaJIT has compiled", function()
    local settings, rate, x = { rate = 1 }, 1, A(1)
    local f = tnp.compile(function(y) return y * settings.rate * rate * math.abs(1) end)
    local total = 0
    for i = 1, 3000 do
      if i % 1000 == 0 then
        settings.rate, rate = settings.rate + 1, rate + 1
      end
      total = total + f(x):item()
    end
    same({ 999 + 4000 + 9000 + 16, 4 }, { total, f:trace_count() })
  end)

  it("any of a thousand tables", function()
    local entities = {}
    for i = 1, 1000 do
      entities[i] = { mass = 1 }
    end
    local f = tnp.compile(function(x)
      local mass = 0
      for i = 1, #entities do
        mass = mass + entities[i].mass
      end
      return x * mass
    end)
    same(1000, f(A(1)))
    entities[999].mass, entities[1].frame = 2, 1
    same({ 1001, 1001, 2 }, { f(A(1)), f(A(1)), f:trace_count() })
  end)
end)

describe("a compiled function does not trace again for", function()
  it("arrays and tables that are rebound to others like them", function()
    local batch, model
    local f = tnp.compile(tnp.grad(function(x) return (x * batch * model.layers[1].w):sum() end))
    for i = 1, 3 do
      batch, model = tnp.full(2, i), { layers = { { w = A(10 * i) } } }
      same({ 10 * i * i, 10 * i * i }, f(tnp.ones(2)))
    end
    same(1, f:trace_count())
  end)

  it("fields that it does not name, wherever their table goes", function()
    local game = { frame = 0, x = A { 1 }, rates = { 2 }, point = Point(1) }
    game.self = game
    local function loss(w, state) return w[1] * state.x * assert(state.rates)[1] * state.point.inner.depth end
    local functions = {
      function(x) return loss({ x }, game) end,
      function(x) return tnp.grad(loss)({ x }, game) end,
      function(x, state) return tnp.vmap(loss, { in_axes = { 1, false } }), x, state.x end,
      tnp.vmap(function(x, state) return loss({ x }, state) end, { in_axes = { 1, false } }),
      function(x, state) return tnp.cond(x:sum():gt(0), loss, loss, { x }, state) end,
    }
    for _, fn in ipairs(functions) do
      local f = tnp.compile(fn)
      for frame = 1, 3 do
        game.frame, game[frame], game.point.y, game.point.inner.frame = frame, {}, frame, frame
        f(A { 1 }, game)
      end
      same(1, f:trace_count())
    end
  end)
end)

describe("checking what a compiled function reads", function()
  it("makes no garbage", function()
    local game, point = { x = tnp.zeros(4), rates = { 1, 2 } }, Point(1)
    local step = tnp.compile(function(dt) game.x:assign_add(dt * #game.rates * math.pi * point.x) end)
    local dt = A(1)
    local function run()
      for _ = 1, 1000 do
        step(dt)
      end
    end
    run()
    if jit.status() then same(0, support.garbage_of(run, 19)) end
  end)
end)

describe("arrays under two names", function()
  it("are told apart when they part, and written as one when they meet", function()
    local model = { w = A(1) }
    model.target = model.w
    local step = tnp.compile(function()
      model.w:assign_add(1)
      return model.target * 1
    end)
    same(2, step())
    model.target = A(10)
    same(10, step())
    model.target = model.w
    same(4, step())
  end)
end)

describe("a compiled function refuses", function()
  it("code that it cannot see", function()
    local batches, thread = coroutine.wrap(coroutine.yield), coroutine.create(coroutine.yield)
    raises("made outside it", tnp.compile(function() return batches() end))
    raises("made outside it", tnp.compile(function() return coroutine.resume(thread) end))
    raises("calls load", tnp.compile(function() return load "return RATE"() end))
    raises("calls load", tnp.compile(function() return load "return RATE" end))
    raises("calls load", tnp.compile(function() return pcall(load, "return RATE") end))
    assert.is_nil((debug.gethook()))
  end)

  it("no such code that it does not run", function()
    local f = tnp.compile(
      function(x, formula) return formula and load(formula)(x) or tnp.map_fn(tnp.sin, x) end
    )
    same({ 0 }, f(A { 0 }))
  end)
end)
