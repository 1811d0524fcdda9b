-- What a transformed function sets outside itself either takes effect or is an error.
local ffi = require "ffi"
local support = require "tests.support"
local tnp = require "tnp"

local A, raises, same = tnp.array, support.raises, support.same

describe("compile", function()
  it("refuses a change that each call would make, and undoes it", function()
    local w, state, log, clock = A(1), { steps = 0 }, {}, ffi.new "struct { int ticks; }"
    local environment, queue = { WEIGHT = w }, { 1, 2 }
    local changes = {
      ["changed w,"] = function() w = w - 0.25 end,
      ["changed state.steps"] = function() state.steps = state.steps + 1 end,
      ["changed state.optimizer"] = function() state.optimizer = state.optimizer or tnp.optim.sgd(w) end,
      ["changed log[2]"] = function() table.insert(log, 1) end,
      ["changed queue["] = function() table.remove(queue) end,
      ["changed the bytes of clock"] = function() clock.ticks = clock.ticks + 1 end,
      ["changed the metatable of log"] = function() setmetatable(log, {}) end,
      ["changed the global WEIGHT"] = setfenv(assert(load "WEIGHT = WEIGHT * 2"), environment),
    }
    for complaint, change in pairs(changes) do
      raises(complaint, tnp.compile(change))
      same({ 1, { steps = 0 }, {}, 0, 1 }, { w, state, log, clock.ticks, environment.WEIGHT })
      assert.are.same({ { 1, 2 } }, { queue, getmetatable(log) })
    end
  end)

  it("sets a member of a C array of structs again whenever the plain function would", function()
    local units = ffi.new "struct { int is_seen; }[2]"
    local look = tnp.compile(function() units[1].is_seen = 1 end)
    for _ = 1, 3 do
      units[1].is_seen = 0
      look()
      same(1, units[1].is_seen)
    end
    raises("changed the bytes", tnp.compile(function() units[0].is_seen = units[0].is_seen + 1 end))
  end)

  it("returns a new struct from each call, unless the struct is from outside", function()
    local Hit = ffi.typeof "struct { int count; }"
    local outer = Hit(7)
    local f = tnp.compile(function() return Hit(1), outer end)
    for _ = 1, 3 do
      local hit, other = f()
      same({ 1, true }, { hit.count, rawequal(other, outer) })
      hit.count = 5
    end
  end)

  it("refuses a function that catches the error from reading a traced value", function()
    local function guarded(x)
      local ok, total = pcall(function() return x:sum():item() end)
      return ok and x * total or x
    end
    raises("remove the pcall", tnp.compile(guarded), tnp.ones(2))
    raises("remove the pcall", tnp.vmap(guarded), tnp.ones { 2, 2 })
  end)

  it("allows a cache, and a change that is put back", function()
    local cache, model = {}, { training = true }
    local f = tnp.compile(function(x)
      cache[#x] = cache[#x] or { #x }
      local training = model.training
      model.training = false
      local y = model.training and x or x * cache[#x][1]
      model.training = training
      return y
    end)
    same({ { 2, 2 }, { 2, 2 }, 1, true }, { f(tnp.ones(2)), f(tnp.ones(2)), f:trace_count(), model.training })
  end)

  it("sets a flag again whenever the plain function would", function()
    local state = { is_first = true }
    local f = tnp.compile(function(x)
      local y = state.is_first and x * 10 or x * 1
      state.is_first = false
      return y
    end)
    f:explain(A(1))
    for _ = 1, 2 do
      same({ 10, 1, false }, { f(A(1)), f(A(1)), state.is_first })
      state.is_first = true
    end
  end)

  it("leaves no traced array behind when it fails", function()
    local w, state = A(1), {}
    local f = tnp.compile(function()
      w, state.y = w + 1, w * 2
      error "a typo"
    end)
    raises("a typo", f)
    same({ 1, {} }, { w, state })
  end)
end)

describe("math.random", function()
  it("is refused wherever one draw would stand for many", function()
    local random = math.random
    local function noisy(x) return x + random() end
    raises("tnp.random", tnp.compile(noisy), A(0))
    raises("tnp.random", tnp.vmap(noisy), A { 0 })
    raises("tnp.random", tnp.vmap(tnp.map_fn, { in_axes = { false, 1 } }), noisy, A { { 0 } })
    same(1, tnp.grad(noisy)(0))
  end)
end)

describe("a traced body", function()
  it("refuses to change what is outside it", function()
    local uses = {
      function(fn, x) return tnp.map_fn(fn, x) end,
      function(fn, x) return tnp.scan(fn, 0, x) end,
      function(fn, x) return tnp.cond(x[1]:gt(0), tnp.sin, fn, x) end,
      function(fn, x)
        return tnp.while_loop(function(y) return y[1]:lt(0) end, fn, x)
      end,
    }
    for _, use in ipairs(uses) do
      local function counting(x)
        local count = 0
        return use(function(y)
          count = count + 1
          return y * count
        end, x)
      end
      raises("cannot change count", tnp.compile(counting), A { 1, 2 })
      raises("cannot change count", tnp.vmap(counting), A { { 1, 2 } })
    end
  end)

  it("may change its state and return it", function()
    local function step(state, x)
      state.total = state.total + x
      return state
    end
    same({ total = 3 }, (tnp.compile(tnp.scan)(step, { total = 0 }, A { 1, 2 })))
  end)
end)

describe("a mapped function", function()
  it("refuses to change what a later row would read", function()
    local row, state = 0, { row = 0, is_first = true }
    local counters = {
      function(x)
        row = row + 1
        return x * row
      end,
      function(x)
        local number = state.row + 1
        state.row = number
        return number > 1 and x or -x
      end,
      function(x)
        local y = state.is_first and x or -x
        state.is_first = false
        return y
      end,
    }
    for _, counter in ipairs(counters) do
      raises("runs once for all rows", tnp.vmap(counter), A { 1, 2 })
    end
    same({ 0, { row = 0, is_first = true } }, { row, state })
  end)

  it("may fill a cache and count its calls", function()
    local state = { calls = 0 }
    local function scaled(x)
      state.calls = state.calls + 1
      state.scale = state.scale or 2
      return x * state.scale
    end
    same({ { 2, 4 }, 1 }, { tnp.vmap(scaled)(A { 1, 2 }), state.calls })
  end)
end)

describe("a table argument", function()
  local Mode = { train = {}, test = { depth = 2 } }
  Mode.test.all = Mode
  local transforms = {
    compile = tnp.compile,
    vmap = tnp.vmap,
    grad = tnp.grad,
    custom_gradient = function(fn)
      return tnp.grad(tnp.custom_gradient(fn, function(g) return { x = g } end))
    end,
    cond = function(fn)
      return tnp.compile(function(t, ...) return tnp.cond(t.x:sum():gt(0), fn, fn, t, ...) end)
    end,
  }

  for name, transform in pairs(transforms) do
    it("is passed as itself if it holds no array, by " .. name, function()
      local f = transform(function(t, mode)
        if not rawequal(mode, Mode.test) then error "it is a copy" end
        return t.x * mode.depth
      end)
      f({ x = A { 1 } }, Mode.test)
      raises("it is a copy", f, { x = A { 1 } }, { depth = 2 })
    end)

    it("cannot lose a field that is set, under " .. name, function()
      local model = { x = A { 1 } }
      local f = transform(function(t)
        t.doubled = t.x * 2
        return t.doubled
      end)
      raises("doubled", f, model)
      same({ x = { 1 } }, model)
    end)
  end

  it("is returned as itself if it holds no array", function()
    local f = tnp.compile(function(x, options) return x, options, Mode.train end)
    for _ = 1, 2 do
      local options = { 1 }
      local _, given, mode = f(A(1), options)
      assert.is_true(rawequal(options, given) and rawequal(Mode.train, mode))
    end
    same(1, f:trace_count())
  end)

  it("cannot lose a field that is set in a row or in a loop's test", function()
    local function set(t)
      t.y = 1
      return false
    end
    raises("changed row.y", tnp.map_fn, set, { x = A { 1 } })
    raises("changed state.y", tnp.while_loop, set, set, { x = A { 1 } })
    raises("changed argument 1.y", tnp.vjp, set, { x = A { 1 } })
  end)
end)
