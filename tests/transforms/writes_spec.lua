local support = require "tests.support"
local tnp = require "tnp"

local A, close, raises, same = tnp.array, support.close, support.raises, support.same

-- Each fills an array of its own from a 0-d `w`.
local FILLS = {
  elements = function(w)
    local y = tnp.zeros(3)
    y[1] = w
    y[2] = y[1] * w
    return y
  end,
  ["rows of a matrix"] = function(w)
    local m = tnp.zeros { 2, 2 }
    m[1][2] = w
    m[2] = m[1] * w + 1
    return m
  end,
  ["a view made before the write"] = function(w)
    local m = tnp.ones { 2, 3 }
    local column, flat = m.T[2], m:reshape(6)
    flat["2:5:3"] = w * w
    return column
  end,
  ["a value that a product has read"] = function(w)
    local y = tnp.ones(2) * w
    local product = y * y["::-1"]
    y[1] = 7
    return product * y
  end,
  ["a constant that a product has read"] = function(w)
    local c, total = tnp.zeros(3), 0
    for i = 1, 3 do
      c[i] = i
      total = total + c * w
    end
    return total
  end,
  ["a result that its own rule reads"] = function(w)
    local y = tnp.exp(w * A { 1, 2 })
    y:assign_add(y["::-1"])
    return y
  end,
  ["masks and repeated positions"] = function(w)
    local y = A { 1, -2, 3, -4 } * w
    y[y:lt(0)] = w * w
    y[{ { 1, 1, 3 } }] = A { w, 2 * w, 3 * w }
    return y:at({ { 2, 2 } }):add(w)
  end,
  ["a constant over a followed value"] = function(w)
    local y = tnp.ones(2) * w
    local before = y:sum()
    y:assign(4)
    return y * before
  end,
}

describe("filling an array that the function made", function()
  local ws = A { 0.5, 2, 3 }
  for name, fill in pairs(FILLS) do
    it("works under every transform: " .. name, function()
      local function looped(fn) return tnp.stack { fn(A(0.5)), fn(A(2)), fn(A(3)) } end
      local function slope(w) return (fill(w + 1e-6) - fill(w - 1e-6)):sum() / 2e-6 end
      local values, slopes = looped(fill), looped(slope)
      close(values, looped(tnp.compile(fill)))
      close(values, tnp.vectorized_map(fill, ws))
      close(values, tnp.compile(tnp.map_fn)(fill, ws))
      close(slopes, looped(tnp.grad(fill)), 1e-7)
      close(slopes, looped(tnp.compile(tnp.grad(fill))), 1e-7)
      close(slopes, tnp.vmap(tnp.grad(fill))(ws), 1e-7)
      close(slopes, tnp.grad(tnp.vmap(fill))(ws), 1e-7)
      close(slopes, tnp.compile(tnp.grad(function(x) return tnp.map_fn(fill, x) end))(ws), 1e-7)
      local curvature = (tnp.vmap(tnp.grad(fill))(ws + 1e-6) - tnp.vmap(tnp.grad(fill))(ws - 1e-6)) / 2e-6
      close(curvature, looped(tnp.grad(tnp.grad(fill))), 1e-6)
    end)
  end
end)

describe("a write to an outer array", function()
  it("is followed by a tape", function()
    local b = tnp.zeros(2)
    local gradient = tnp.grad(function(w)
      b[1] = 3 * w
      return b:sum()
    end)(2)
    same({ 3, { 6, 0 } }, { gradient, b })
  end)

  it("makes gradient fail only if it destroys a value that is needed", function()
    local x, c = A { 1, 2 }, A { 3, 4 }
    local tape = tnp.GradientTape { persistent = true }
    tape:watch(x)
    local sum, product = tape:record(function() return x + c, x * c end)
    c[1] = 0
    same({ 1, 1 }, tape:gradient(sum, x))
    raises("overwritten", tape.gradient, tape, product, x)
  end)

  it("makes gradient fail inside a compiled function too", function()
    local step = tnp.compile(function(x)
      local tape = tnp.GradientTape()
      tape:watch(x)
      local y = tape:record(tnp.sin, x)
      x:assign(0)
      return tape:gradient(y, x)
    end)
    raises("overwritten", step, A(1))
  end)

  it("is refused where a tape would lose it", function()
    local m = tnp.zeros { 2, 2 }
    local row = m[1]
    local function through_old_view(w)
      row[1] = w
      return m:sum()
    end
    raises("at(index)", tnp.grad(through_old_view), 1)
  end)

  it("is refused inside a map or a traced body", function()
    local outer = tnp.zeros(2)
    local function leak(x)
      outer[1] = x
      return x
    end
    raises("at(index)", tnp.vectorized_map, leak, A { 1, 2 })
    raises("at(index)", tnp.vectorized_map, function(row) return row:assign(0) end, A { 1, 2 })
    raises("at(index)", tnp.compile(tnp.map_fn), leak, A { 1, 2 })
    same({ 0, 0 }, outer)
  end)

  it("takes effect at every call of a program, through views too", function()
    local total, m = A(0), tnp.zeros { 2, 2 }
    local step = tnp.compile(function(row)
      row[2] = row[2] + 1
      total:assign_add(row:sum())
    end)
    step(m[1])
    step(m[1])
    step(m.T[2])
    same({ 6, { { 0, 2 }, { 0, 1 } } }, { total, m })
  end)

  it("reaches an array that is passed twice, or both passed and closed over", function()
    local w = A { 1, 2 }
    local step = tnp.compile(function(a, b)
      w:assign_add(a)
      return a + b
    end)
    same({ 4, 8 }, step(w, w))
    same({ 8, 16 }, step(w, w))
    same({ { 2, 2 }, { 5, 9 } }, { step(A { 1, 1 }, A { 1, 1 }), w })
  end)

  it("is refused by a program when inputs overlap, and loses nothing", function()
    local x = A { 1, 2, 3 }
    raises("overlap", tnp.compile(function(a, b) a:assign_add(b) end), x["1:2"], x["2:3"])
    same({ 1, 2, 3 }, x)
  end)

  it("reaches an argument through a reshape only when that is a view", function()
    local clear = tnp.compile(function(m) m:reshape(4):assign(0) end)
    local a, b = tnp.ones { 2, 2 }, tnp.ones { 2, 2 }
    clear(a.T)
    clear(b)
    same({ 4, 0 }, { a:sum(), b:sum() })
  end)
end)
