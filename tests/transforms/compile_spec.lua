local support = require "tests.support"
local tnp = require "tnp"

local A, close, raises, same = tnp.array, support.close, support.raises, support.same

local function warnings_of(fn)
  local stderr, written = io.stderr, {}
  rawset(io, "stderr", { write = function(_, ...) written[#written + 1] = table.concat { ... } end })
  local ok, problem = pcall(fn)
  rawset(io, "stderr", stderr)
  assert(ok, problem)
  return written
end

describe("compile", function()
  it("traces once for each shape, type, structure and value", function()
    local f = tnp.compile(function(x, options) return x * (options and options.scale or 1) end)
    local calls = {
      { A { 1 } },
      { A { 1, 2 } },
      { A({ 1 }, "int32") },
      { A { 1 }, { scale = 2 } },
      { A { 1 }, { scale = 0 } },
      { A { 1 }, { scale = -1 / math.huge } },
      { A { 1 }, { scale = 0 / 0, extra = true } },
    }
    for _ = 1, 2 do
      for _, call in ipairs(calls) do
        same(call[1] * (call[2] and call[2].scale or 1), f(unpack(call)))
      end
    end
    assert.are.equal(#calls, f:trace_count())
  end)

  it("traces again when an upvalue or the default float changes", function()
    local scale, w = 2, A(1)
    local f = tnp.compile(function(x) return x * scale + w, tnp.ones(1) end)
    same(3, (f(A(1))))
    w:assign(10)
    same({ 12, 1 }, { f(A(1)), f:trace_count() })
    scale = 3
    same(13, (f(A(1))))
    w = A(20)
    same({ 23, 2 }, { f(A(1)), f:trace_count() })
    tnp.set_default_float "float32"
    local _, ones = f(A(1, "float64"))
    tnp.set_default_float "float64"
    assert.are.equal(tnp.float32, ones.dtype)
  end)

  it("keeps metatables, other values and nils", function()
    local Body = {}
    Body.__index = Body
    function Body:doubled() return setmetatable({ x = self.x * 2, name = self.name }, Body), nil, 3 end
    local body, nothing, three = tnp.compile(Body.doubled)(setmetatable({ x = A(1), name = "b" }, Body))
    same({ x = 2, name = "b" }, body)
    assert.are.same({ Body, nil, 3 }, { getmetatable(body), nothing, three })
  end)

  it("returns new arrays from each call", function()
    local sum, identity, x = tnp.compile(tnp.sum), tnp.compile(function(a) return a, a end), A { 1 }
    same({ 1, 2, 3 }, { sum(A { 1 }), sum(A { 2 }), sum(A { 3 }) })
    local first, second = identity(x)
    first[1] = 5
    same({ { 1 }, { 1 } }, { x, second })
  end)

  it("makes no unsound rewrite", function()
    same({ tnp.nan, 0 }, tnp.compile(function(x) return x * 0 end)(A { tnp.inf, 2 }))
    same(2, tnp.compile(function(x) return tnp.argmin(tnp.maximum(x, 0)) end)(A { 2, -1, -3 }))
  end)

  it("explains its program without running it", function()
    local count = A(0)
    local f = tnp.compile(function(x)
      count:assign_add(1)
      return tnp.exp(x) + 1
    end)
    assert.truthy(f:explain(A { 1, 2 }):find "exp")
    same(0, count)
  end)

  it("warns once of frequent tracing, and bounds its cache", function()
    local f = tnp.compile(function(x, dt) return x * dt end)
    local warnings = warnings_of(function()
      for dt = 1, 100 do
        f(A(1), dt)
      end
      f(A(1), 100)
      f(A(1), 1)
    end)
    assert.are.same({ 1, 101 }, { #warnings, f:trace_count() })
    assert.truthy(warnings[1]:find "argument 2 went from 7 to 8.*tnp.float32")
  end)

  it("handles 20,000 operations", function()
    local f = tnp.compile(function(x)
      for _ = 1, 10000 do
        x = tnp.sin(x) + 0.25
      end
      return x
    end)
    local fixed_point = f(A(0)):item()
    close(fixed_point, math.sin(fixed_point) + 0.25)
  end)

  it("allocates nothing once warm, if it returns nothing", function()
    local state = { x = tnp.zeros(5000), v = tnp.ones(5000) }
    local step, dt = tnp.compile(function(s, h) s.x:assign_add(s.v * h) end), A(0.5)
    local function run()
      for _ = 1, 1000 do
        step(state, dt)
      end
    end
    run()
    local allocations = tnp.stats().allocations
    local growth = support.garbage_of(run, 19)
    same({ 0, allocations, 10000 }, { growth, tnp.stats().allocations, state.x[1] })
  end)

  it("tells tables apart by their keys, in a hot loop too", function()
    local one = A(1)
    local total = tnp.compile(function(t) return tnp.sum(tnp.hstack { 0, unpack(tnp.tree.leaves(t)) }) end)
    local tables = {
      { a = one, b = A(2) },
      { a = one, b = A(2), c = A(4) },
      { a = one, c = A(4) },
      { a = one },
      { A(8), a = one },
      {},
      tnp.split(tnp.ones(40), 40),
      tnp.split(tnp.ones(41), 41),
    }
    for i, expected in ipairs { 3, 7, 5, 1, 9, 0, 40, 41 } do
      for _ = 1, 300 do
        same({ 3, expected }, { total(tables[1]), total(tables[i]) })
      end
    end
    same(#tables, total:trace_count())
  end)

  it("lets its arrays go when it is dropped or freed, however hot it was", function()
    local function live_bytes()
      tnp.trim_memory()
      return tnp.stats().live_bytes
    end
    local before = live_bytes()
    for _ = 1, 5 do
      local state = tnp.zeros(2000)
      local step = tnp.compile(function() state:assign_add(1) end)
      for _ = 1, 300 do
        step()
      end
    end
    same(before, live_bytes())

    local f = tnp.compile(function(x) return x + tnp.arange(5000):astype("float64"):sort() end)
    f(A(1))
    f:free()
    same(before, live_bytes())
    same({ 1, 2 }, { f(A(1))[1], f:trace_count() })
  end)

  it("refuses to read a traced value, and names the remedy", function()
    local readers = {
      function(x) return x:sum():item() end,
      function(x) return x[1] < 0 end,
      function(x) return x[1] == 0 end,
      function(x) return x:gt(0):any() end,
      function(x) return x:gt(0)[1] end,
      function(x) return x[x:gt(0)] end,
    }
    for _, read in ipairs(readers) do
      raises("tnp.where or tnp.cond", tnp.compile(read), A { 1, 2 })
      raises("tnp.where or tnp.cond", tnp.vectorized_map, read, A { { 1, 2 } })
    end
  end)

  it("refuses a changed table, and an array that outlives its trace", function()
    raises("changed argument 1.x", tnp.compile(function(t) t.x = t.x + 1 end), { x = A(1) })
    local leaked = {}
    leaked.x = select(2, pcall(tnp.compile(function(x) error(x + 1) end), A(1)))
    raises("had ended", tnp.exp, leaked.x)
    raises("had ended", tnp.compile(tnp.exp), leaked.x)
    raises("had ended", tnp.compile(function() return leaked.x end))
  end)

  it("refuses to swap the arrays in a table that it closes over", function()
    local front, back = A { 1 }, A { 0 }
    local buffers = { front = front, back = back }
    local step = tnp.compile(function()
      buffers.back:assign(buffers.front + 1)
      buffers.front, buffers.back = buffers.back, buffers.front
    end)
    raises("changed buffers.", step)
    assert.is_true(rawequal(front, buffers.front) and rawequal(back, buffers.back))
  end)

  it("says what to do when Lua needs a number", function()
    local sine = tnp.compile(function(x) return math.sin(x[1]) end)
    local message = raises("in place of math's", function() return (sine(A { 1 })) end)
    assert.matches("^[^ ]*compile_spec.lua:%d+: tnp.compile: number expected", message)
  end)

  it("refuses a cycle", function()
    local cycle = { A(1) }
    cycle.self = cycle
    raises("contains itself", tnp.compile(tnp.tree.leaves), cycle)
  end)

  it("reports a bad position at each call, by the function's name", function()
    local take = tnp.compile(function(x, i) return (tnp.take(x, i)) end)
    same({ 6 }, take(A { 5, 6 }, A { 2 }))
    raises("tnp.take", take, A { 5, 6 }, A { 3 })
    raises("position", take, A { 5, 6 }, A { 1.5 })
  end)

  it("refuses an integer to a negative power, as the plain call does", function()
    local x = A({ 2, 3 }, "int32")
    for _, power in ipairs { tnp.compile(tnp.power), tnp.vmap(tnp.power) } do
      same(A({ 1, 27 }, "int32"), power(x, A({ 0, 3 }, "int32")))
      raises("tnp.power: an integer to a negative integer power", power, x, A({ 2, -1 }, "int32"))
    end
  end)
end)
