local support = require "tests.support"
local tnp = require "tnp"

local A, close, noise, raises, same = tnp.array, support.close, support.noise, support.raises, support.same

describe("vectorized_map", function()
  it("calls its function once, on trees", function()
    local calls = 0
    local result = tnp.vectorized_map(function(row)
      calls = calls + 1
      return { sum = row.a + row.b:sum(), fixed = A { 7 }, name = "kept" }
    end, { a = A { 1, 2 }, b = A { { 1, 1 }, { 2, 2 } } })
    same({ 1, { sum = { 3, 6 }, fixed = { { 7 }, { 7 } }, name = "kept" } }, { calls, result })
  end)

  it("maps a gradient", function()
    local gradient = tnp.grad(function(x) return tnp.sqrt((x * x):sum()) end)
    close({ { 0.6, 0.8 }, { 0, 1 } }, tnp.vectorized_map(gradient, A { { 3, 4 }, { 0, 2 } }))
  end)

  it("nests", function()
    local x, y = A { 1, 2 }, A { 10, 20, 30 }
    local function row_of_products(a)
      return tnp.vectorized_map(function(b) return a * b end, y)
    end
    same(tnp.outer(x, y), tnp.vectorized_map(row_of_products, x))
  end)

  it("returns contiguous arrays of their own", function()
    local x = noise { 2, 3, 4 }
    local itself, transposed = tnp.vectorized_map(function(row) return row, row.T end, x)
    assert.truthy(transposed:data())
    itself:assign(0)
    same(noise { 2, 3, 4 }, x)
  end)

  it("shows one row's shapes in errors, and refuses rows that do not line up", function()
    raises("(3) and (2)", tnp.vectorized_map, function(row) return row + A { 1, 2 } end, noise { 5, 3 })
    raises("2 ~= 3", tnp.vectorized_map, tnp.copy, { noise { 2 }, noise { 3 } })
    raises("0-d", tnp.vectorized_map, tnp.copy, A(1))
  end)

  it("refuses a row, or an array filled from one, after the map", function()
    local leaked = {}
    tnp.vectorized_map(function(row)
      leaked.row, leaked.filled = row, tnp.zeros({}):assign(row)
    end, A { 1, 2 })
    raises("had ended", tnp.exp, leaked.row)
    raises("freed", tnp.exp, leaked.filled)
  end)
end)

describe("vmap", function()
  it("takes in_axes and out_axes", function()
    local a, b = noise { 3, 4 }, noise({ 5, 3 }, 1)
    close(tnp.matmul(b, a), tnp.vmap(tnp.matmul, { in_axes = { false, 2 }, out_axes = -1 })(b, a))
    local function scale(t) return t.x * t.by, t.by end
    local scaled, by =
      tnp.vmap(scale, { in_axes = { { x = -1, by = false } }, out_axes = { 2, false } }) { x = a, by = A(2) }
    same({ a * 2, A(2) }, { scaled, by })
  end)

  it("refuses axes that do not fit", function()
    raises("counts from 1", tnp.vmap(tnp.exp, { in_axes = 0 }), A { 1 })
    raises("in_axes[2] is missing", tnp.vmap(tnp.add, { in_axes = { 1 } }), A { 1 }, A { 1 })
    raises("no array", tnp.vmap(tnp.exp, { in_axes = false }), A { 1 })
    raises("differs between rows", tnp.vmap(tnp.exp, { out_axes = false }), A { 1 })
  end)
end)

describe("map_fn", function()
  it("equals vectorized_map, even with no rows or with Lua numbers for results", function()
    local function f(row) return { row[1] + row[2], row * 2 }, 1 end
    for _, x in ipairs { noise { 3, 2 }, noise { 1, 2 }, tnp.zeros { 0, 2 } } do
      same({ tnp.vectorized_map(f, x) }, { tnp.map_fn(f, x, { fn_output_signature = tnp.float64 }) })
      same({ tnp.vectorized_map(f, x) }, { tnp.compile(tnp.map_fn)(f, x) })
    end
  end)

  it("refuses results whose shapes differ", function()
    raises("(1) in one row and (2)", tnp.map_fn, function(n) return tnp.zeros(n) end, A { 1, 2 })
  end)
end)

describe("random numbers", function()
  local function seeded(fn, ...)
    tnp.random.seed(7)
    return { fn(...), fn(...), tnp.random.rand(2) }
  end
  local function draw(x) return x + tnp.random.rand(2) end
  local function nested(xs)
    local first = tnp.cond(tnp.equal(xs[{ 1, 1 }], 0), draw, tnp.negative, xs[1])
    local function step(s) return { s[1] + 1, tnp.compile(draw)(s[2]) } end
    local looped = tnp.while_loop(function(s) return s[1]:lt(3) end, step, { 0, first })
    return tnp.map_fn(draw, xs) + looped[2]
  end

  it("are fresh at each call and in each row, and repeat with the seed", function()
    local compiled = tnp.compile(draw)
    local results = seeded(compiled, 0)
    assert.is_false(tnp.array_equal(results[1], results[2]))
    same(results, seeded(compiled, 0))
    local mapped = tnp.vectorized_map(draw, tnp.zeros(2))
    assert.is_false(tnp.array_equal(mapped[1], mapped[2]))
  end)

  it("are the same eager, compiled, mapped and looped", function()
    local xs = tnp.zeros { 2, 3, 2 }
    local expected = seeded(tnp.map_fn, nested, xs)
    close(expected, seeded(tnp.vectorized_map, nested, xs))
    close(expected, seeded(tnp.compile(tnp.vectorized_map), nested, xs))
    close(expected, seeded(tnp.compile(tnp.map_fn), nested, xs))
    close(expected, seeded(tnp.map_fn, tnp.compile(nested), xs))
  end)

  it("are the same in a traced loop and in its gradient", function()
    local function total(xs)
      return tnp.map_fn(function(x) return x * tnp.random.rand(2) end, xs):sum()
    end
    local value, gradient = tnp.compile(tnp.value_and_grad(total))(tnp.ones { 3, 2 })
    close(value, gradient:sum())
  end)

  it(
    "cannot be seeded inside a transform",
    function() raises("before the call", tnp.compile(tnp.random.seed), 1) end
  )
end)
