local grids = require "tests.backends.cpu.grids"
local support = require "tests.support"
local tnp = require "tnp"

local same = support.same

-- Folds the elements that share a result, in order, with `step(so_far, value, position)`.
local function reference(shape, axes, value_at, step)
  local weights, results = { shape[2] * shape[3], shape[3], 1 }, {}
  for _, axis in ipairs(axes) do
    weights[axis] = 0
  end
  local function key(i, j, k) return i * weights[1] + j * weights[2] + k * weights[3] + 1 end
  grids.each_point(shape, function(i, j, k)
    local position = (axes[1] == 1 and i or axes[1] == 2 and j or k) + 1
    results[key(i, j, k)] = step(results[key(i, j, k)], value_at(i, j, k), position)
  end)
  return function(i, j, k) return results[key(i, j, k)] end
end

local function add(sum, value) return (sum or 0) + value end
local function keep_lowest(lowest, value) return math.min(lowest or value, value) end

-- Ranks by value and then by earliness, in one number whose last digits give the position.
local function keep_leader(rank, value, position) return math.max(rank or 0, (value + 1) * 1e6 - position) end

describe("a reduction", function()
  for _, dtype in ipairs { "int8", "float32", "float64", "complex128" } do
    it("of " .. dtype .. " runs over any axes of every layout", function()
      grids.each(function(shape, layout, name)
        local x, x_at = grids.make(shape, layout, dtype)
        for _, axes in ipairs { { 2 }, { 3 }, { 1, 3 }, { 1, 2, 3 } } do
          local options, label = { axis = axes, keepdims = true }, name .. " over " .. table.concat(axes)
          grids.check(tnp.sum(x, options), reference(shape, axes, x_at, add), "sum of " .. label)
          if #axes == 1 then
            grids.check(tnp.min(x, options), reference(shape, axes, x_at, keep_lowest), "min of " .. label)
            local rank_at = reference(shape, axes, x_at, keep_leader)
            local leaders = tnp.argmax(x, { axis = axes[1], keepdims = true })
            grids.check(leaders, function(...) return -rank_at(...) % 1e6 end, "argmax of " .. label)
          end
        end
      end)
    end)
  end

  it("finds the first extreme, or the first NaN, at any position", function()
    local length = 40000
    for _, position in ipairs { 1, 16, 17, 512, 513, 16384, 16385, length - 1 } do
      for dtype, extreme in pairs { int16 = 5, int64 = 5, float32 = tnp.nan, float64 = 5 } do
        local x = tnp.zeros({ length, 2 }, { dtype = dtype })
        x[position], x[length] = extreme, extreme
        same({ position, position }, tnp.argmax(x, 1))
        same({ position, position }, tnp.argmin(-x.T:copy(), 2))
        same({ extreme, extreme }, tnp.max(x, 1))
        same({ -extreme, -extreme }, tnp.min(-x.T:copy(), 2))
      end
    end
  end)

  it("loses no digits over millions of terms, along either axis", function()
    local tenth = tnp.float32(0.1)
    local x = tnp.full({ 2 ^ 20, 3 }, tenth)
    local column = tenth:item() * 2 ^ 20
    support.close(3 * column, x:sum(), 5e-7)
    support.close({ column, column, column }, x:sum(1), 5e-7)
  end)

  it("sums negative zeros to a positive one", function()
    for _, shape in ipairs { { 20, 2 }, { 20, 3 }, { 20, 4 }, { 20, 64 } } do
      local zeros = -tnp.zeros(shape)
      assert.is_false(tnp.any(tnp.signbit(zeros:sum(1))) or tnp.any(tnp.signbit(zeros:sum(2))))
    end
  end)
end)

describe("a running sum", function()
  for _, dtype in ipairs { "float32", "float64", "complex64" } do
    it("of " .. dtype .. " gives each of many rows what it gives alone", function()
      for rows = 8, 11 do
        local x = support.noise({ rows, 37 }, 1):astype(dtype)
        if dtype == "complex64" then x = tnp.sqrt(x) end
        for _, scan in ipairs { tnp.cumsum, tnp.cumprod } do
          local together, down = scan(x, 2), scan(x.T:copy(), 1)
          for row = 1, rows do
            support.same(scan(x[row]), together[row])
            support.same(scan(x[row]), down[{ ":", row }])
          end
        end
      end
    end)
  end

  for _, dtype in ipairs { "int32", "float32", "complex128" } do
    it("of " .. dtype .. " goes down the columns of every layout", function()
      grids.each(function(shape, layout, name)
        local x, x_at = grids.make(shape, layout, dtype)
        local sums = {}
        grids.check(tnp.cumsum(x, 2), function(i, j, k)
          sums[k] = (j > 0 and sums[k] or 0) + x_at(i, j, k)
          return sums[k]
        end, name)
      end)
    end)
  end
end)

describe("a narrower instruction set", function() require "tests.backends.cpu.repeat_narrower"(it) end)
