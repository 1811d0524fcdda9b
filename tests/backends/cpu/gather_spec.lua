local operands = require "tests.backends.cpu.operands"
local ops = require "tnp.primitives"
local support = require "tests.support"
local tnp = require "tnp"

local LAYOUTS, whole = operands.LAYOUTS, operands.whole

local function random_positions(shape, extent)
  local indices = whole(shape, "int64", 100000) % (2 * extent) - extent
  return indices + ops.cast(ops.greater_equal(indices, 0), tnp.int64)
end

-- Does all three operations on Lua lists of rows, in C order.
local function by_definition(base, positions, patch, axis)
  local source, put, added, gathered = base:tolist(), base:tolist(), base:tolist(), {}
  local places, extent = ops.broadcast(positions, patch.shape):tolist(), base.shape[axis]
  for i, values in ipairs(patch:tolist()) do
    gathered[i] = {}
    for j, value in ipairs(values) do
      local place = places[i][j] < 0 and places[i][j] + extent + 1 or places[i][j]
      local row, column = axis == 1 and place or i, axis == 2 and place or j
      gathered[i][j] = source[row][column]
      put[row][column] = value
      added[row][column] = added[row][column] + value
    end
  end
  return tnp.array(gathered), tnp.array(put), tnp.array(added)
end

local function check(dtypes, base_shape, positions_shape, axis)
  local patch_shape = { base_shape[1], base_shape[2] }
  patch_shape[axis] = positions_shape[axis]
  local base, patch = whole(base_shape, "float64", 3) + 3, whole(patch_shape, "float64", 1) + 1
  local positions = random_positions(positions_shape, base_shape[axis])
  local gathered, put, added = by_definition(base, positions, patch, axis)
  for _, name in ipairs(dtypes) do
    local function typed(x) return ops.cast(x, tnp[name]) end
    for _, layout in ipairs(LAYOUTS) do
      local x, at, y = layout(typed(base)), layout(positions), layout(typed(patch))
      operands.assert_identical(typed(gathered), ops.gather(x, at, axis), "gather of " .. name)
      operands.assert_identical(typed(put), ops.scatter(x, at, y, axis), "scatter of " .. name)
      operands.assert_identical(typed(added), ops.scatter_add(x, at, y, axis), "scatter_add of " .. name)
    end
  end
end

describe("gathering and scattering on the CPU", function()
  it("counts positions from 1 and from -1", function()
    local x, positions = tnp.array { 10, 20, 30 }, tnp.array({ 1, -1, 3, -3 }, "int64")
    local patch = tnp.array { 1, 2, 3, 4 }
    support.same({ 10, 30, 30, 10 }, ops.gather(x, positions, 1))
    support.same({ 4, 20, 3 }, ops.scatter(x, positions, patch, 1))
    support.same({ 15, 20, 35 }, ops.scatter_add(x, positions, patch, 1))
  end)

  it("moves single elements of every type", function()
    for _, dtypes in ipairs { operands.COMPUTED_TYPES, { "float16" } } do
      check(dtypes, { 5, 9 }, { 12, 9 }, 1)
      check(dtypes, { 5, 9 }, { 5, 12 }, 2)
      check(dtypes, { 5, 9 }, { 1, 12 }, 2)
    end
  end)

  it("moves rows of every type and of any length", function()
    check(operands.COMPUTED_TYPES, { 6, 7 }, { 11, 1 }, 1)
    for length = 1, 70 do
      check({ "uint8" }, { 6, length }, { 11, 1 }, 1)
    end
  end)

  it("keeps the order of updates on several threads", function()
    operands.on_each_thread_count(function()
      check({ "float32" }, { 50, 101 }, { 700, 1 }, 1)
      check({ "float32" }, { 101, 50 }, { 101, 300 }, 2)
      check({ "float32" }, { 50, 101 }, { 300, 101 }, 1)
      check({ "float32" }, { 1, 50 }, { 1, 30001 }, 2)
    end)
  end)

  it("gathers along a middle axis", function()
    local x = whole({ 7, 5, 9, 40 }, "int32", 1000)
    local rows = { ops.select(x, 2, 5), ops.select(x, 2, 1), ops.select(x, 2, 5), ops.select(x, 2, 2) }
    for _, layout in ipairs(LAYOUTS) do
      local taken = ops.take(layout(x), tnp.array({ 5, 1, -1, -4 }, "int64"), 2)
      operands.assert_identical(ops.stack(rows, 2), taken, "take")
    end
  end)

  it("names the first bad position, and writes nothing", function()
    local texts = { [0] = "from 1", [51] = "51", [-51] = "-51", [-2 ^ 63] = "-9223372036854775808" }
    operands.on_each_thread_count(function()
      for bad, text in pairs(texts) do
        local x, positions = whole({ 50, 40 }, "float64", 9), random_positions({ 3000 }, 50)
        local before = x:copy()
        positions[1400], positions[-1] = bad, 777
        support.raises(text, ops.take, x, positions, 1)
        support.raises(text, ops.take, x[{ ":", 1 }], positions, 1)
        support.raises(text, function() x[positions] = 1 end)
        support.raises(text, function() x[{ ":", 1 }][positions] = 1 end)
        operands.assert_identical(before, x, "the target")
      end
    end)
  end)
end)
