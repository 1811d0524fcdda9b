-- An element is a Lua number in plain code and a 0-d array under a transform. As a position, either
-- must give a view.
local support = require "tests.support"
local tnp = require "tnp"

local A, close, raises, same = tnp.array, support.close, support.raises, support.same

local EDGES = A({ { 1, 2 }, { 2, 3 }, { -1, 1 } }, "int64")

-- Each takes a 3 by 3 matrix and a pair of positions.
local USES = {
  ["a write to an element"] = function(m, at)
    local y = tnp.zeros { 3, 3 }
    y[at[1]][at[2]] = m[1][1] ^ 2
    return y
  end,
  ["sums over a list of edges"] = function(m)
    local forces = tnp.zeros { 3, 3 }
    for k = 1, #EDGES do
      local i, j = EDGES[k][1], EDGES[k][2]
      forces[i]:assign_add(tnp.sin(m[j] - m[i]))
    end
    return forces
  end,
  ["a read after the base is written"] = function(m, at)
    local y = m * 2
    local row = y[at[1]]
    local before = row * row
    y:assign(m * m)
    return before + row * y
  end,
  ["a base that no gradient reaches"] = function(m, at)
    local y = tnp.arange(9):reshape(3, 3) * 0.5
    local row = y[at[1]]
    local before = row * m * m
    y[{ ":", 2 }] = 4
    y:assign_add(1)
    return before + row * m
  end,
  ["two views that cross"] = function(m, at)
    local y = tnp.exp(m)
    local row, column = y[at[1]], y[{ ":", at[2] }]
    row["2:"] = column[1] * row[1]
    column:assign_add(row * row)
    return y * row
  end,
  ["several positions"] = function(m, at)
    local y = tnp.stack { m, m * m, -m }
    y[{ at[1], "::-1", at[2] }]:assign(m[1] * m[2])
    y[{ at[2], at[1], 1, "..." }]:assign_add(m[3][3])
    y[at[1]][at[2]][at[1]] = 7
    return y:sum(1)
  end,
  ["a position that changes afterwards"] = function(m, at)
    local y, position = m * 1, at:astype "int64":max()
    local row = y[position]
    position:assign(1)
    row:assign(row * row)
    return y
  end,
  ["a map that ends before the base is written"] = function(m, at)
    local y = m * 3
    local sums = tnp.vectorized_map(function(i) return (y[i] * y[i]):sum() end, at)
    y:assign_add(sums:sum())
    return y
  end,
}

local M = support.noise { 3, 3 }
local PAIRS = A { { 1, 2 }, { 3, 3 }, { -2, 1 } }

local function looped(fn)
  local results = {}
  for i, at in ipairs(PAIRS) do
    results[i] = fn(M, at)
  end
  return tnp.stack(results)
end

local function mapped(fn) return tnp.vmap(fn, { in_axes = { false, 1 } }) end

describe("a row at a position that is an array", function()
  for name, use in pairs(USES) do
    it("is a view in " .. name, function()
      for _, fn in ipairs { use, tnp.grad(use), tnp.hessian(use) } do
        local expected = looped(fn)
        close(expected, looped(tnp.compile(fn)))
        close(expected, mapped(fn)(M, PAIRS))
        close(expected, tnp.compile(mapped(fn))(M, PAIRS))
        close(
          expected,
          tnp.compile(function()
            return tnp.map_fn(function(at) return fn(M, at) end, PAIRS)
          end)()
        )
      end
      close(looped(tnp.grad(use)):sum(1), tnp.grad(mapped(use))(M, PAIRS))
    end)
  end

  it("is a view in plain code and under a tape", function()
    local m = tnp.zeros { 2, 2 }
    m[tnp.argmax { 1, 5 }][1] = 3
    same({ { 0, 0 }, { 3, 0 } }, m)
    local function fill(w)
      local y = tnp.zeros { 2, 2 }
      y[w[1]][1] = w[2]
      return y:sum()
    end
    same({ 5, { 0, 1 } }, { tnp.value_and_grad(fill)(A { 1, 5 }) })
  end)

  it("is written back from a program", function()
    local grid = tnp.zeros { 2, 2 }
    local mark = tnp.compile(function(at) grid[at[1]][at[2]] = grid[at[1]][at[2]] + 1 end)
    mark(A { 1, 2 })
    mark(A { 2, 2 })
    mark(A { 1, 2 })
    same({ { 0, 2 }, { 0, 1 } }, grid)
    raises("out of range", mark, A { 3, 1 })
    raises("from outside it", tnp.vmap(mark), A { { 1, 1 } })
  end)

  it("is read-only if its base is", function()
    local function write(x, i) tnp.broadcast_to(x, { 2, 2 })[i]:assign(0) end
    raises("read-only", tnp.compile(write), tnp.ones(2), A(1))
  end)
end)
