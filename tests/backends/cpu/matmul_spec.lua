local operands = require "tests.backends.cpu.operands"
local ops = require "tnp.primitives"
local support = require "tests.support"
local tnp = require "tnp"

local LAYOUTS, whole = operands.LAYOUTS, operands.whole

-- Exact for small whole numbers, in any order.
local function by_definition(a, b)
  local terms = ops.expand_dims(a, a.ndim + 1) * ops.expand_dims(b, b.ndim - 1)
  return ops.cast(ops.sum(terms, { terms.ndim - 1 }), a.dtype)
end

local function assert_equal(expected, actual, label)
  assert.are.equal(tostring(expected.shape), tostring(actual.shape), label)
  assert(ops.all(ops.equal(expected, actual)):item(), label .. " is wrong")
end

local function check(dtype, a_shape, b_shape)
  tnp.scope(function()
    local a, b = whole(a_shape, dtype, 4), whole(b_shape, dtype, 4)
    local expected = by_definition(a, b)
    for _, pair in ipairs { { 1, 1 }, { 1, 2 }, { 2, 1 }, { 2, 2 }, { 3, 4 }, { 4, 3 } } do
      local label = ("%s %s by %s in layouts %d and %d"):format(dtype, a.shape, b.shape, pair[1], pair[2])
      assert_equal(expected, ops.matmul(LAYOUTS[pair[1]](a), LAYOUTS[pair[2]](b)), label)
    end
  end)
end

local KINDS = {
  { "a narrow result", { 70, 67 }, { 67, 3 } },
  { "a flat result", { 2, 130 }, { 130, 75 } },
  { "a matrix and a vector", { 37, 300 }, { 300, 1 } },
  { "a dot product of several passes", { 1, 9001 }, { 9001, 1 } },
  { "a narrow result of several passes", { 9, 4200 }, { 4200, 2 } },
  { "an outer product", { 101, 1 }, { 1, 270 } },
  { "a vector and a streamed matrix", { 1, 301 }, { 301, 470 } },
  { "packed operands and several passes", { 75, 530 }, { 530, 70 } },
  { "more columns than one block", { 14, 500 }, { 500, 290 } },
  { "a size that BLIS may take", { 131, 129 }, { 129, 133 } },
  { "many points and one transform", { 1003, 3 }, { 3, 3 } },
  { "stacks of 4 by 4", { 301, 4, 4 }, { 301, 4, 4 } },
  { "stacks of 2 by 2", { 103, 2, 2 }, { 103, 2, 2 } },
  { "stacks of 3 by 3 and vectors", { 77, 3, 3 }, { 77, 3, 1 } },
  { "stacks of thin outer products", { 9, 67, 1 }, { 9, 1, 2 } },
  { "stacks of several tiles", { 21, 13, 9 }, { 21, 9, 19 } },
  { "a few large stacked matrices", { 2, 90, 40 }, { 2, 40, 70 } },
  { "stacks that share b", { 2, 11, 5, 7 }, { 2, 1, 7, 9 } },
  { "stacks that share a", { 2, 1, 9, 7 }, { 2, 11, 7, 1 } },
  { "stacks that broadcast both ways", { 3, 1, 2, 5, 6 }, { 1, 4, 2, 6, 7 } },
}

describe("matmul on the CPU", function()
  setup(function() tnp.set_num_threads(3) end)

  it("multiplies a known pair", function()
    local a, b = tnp.array { { 1, 2, 3 }, { 4, 5, 6 } }, tnp.array { { 7, 8 }, { 9, 10 }, { 11, 12 } }
    support.same({ { 58, 64 }, { 139, 154 } }, ops.matmul(a, b))
  end)

  for _, dtype in ipairs(operands.COMPUTED_TYPES) do
    it("computes every shape of tile in " .. dtype, function()
      for rows = 1, 7 do
        for _, columns in ipairs { 1, 2, 3, 7, 11, 16, 21, 32, 45, 64, 67 } do
          check(dtype, { rows, 5 }, { 5, columns })
        end
      end
    end)
  end

  for index, kind in ipairs(KINDS) do
    it("computes " .. kind[1], function()
      local others = { "bool", "int8", "uint16", "int32", "int64", "complex64", "complex128" }
      for _, dtype in ipairs { "float32", "float64", others[index % #others + 1] } do
        check(dtype, kind[2], kind[3])
      end
    end)
  end

  it("runs fused work once on every element of the product", function()
    local function layer(a, b, bias) return ops.matmul(a, b) * 2 + bias end
    for _, kind in ipairs(KINDS) do
      local a, b = whole(kind[2], "float32", 4), whole(kind[3], "float32", 4)
      local product = by_definition(a, b)
      local bias = whole({ unpack(product.shape) }, "float32", 99)
      local expected, compiled = product * 2 + bias, tnp.compile(layer)
      for _, layout in ipairs { LAYOUTS[1], LAYOUTS[2] } do
        assert_equal(expected, compiled(layout(a), layout(b), bias), kind[1])
      end
    end
  end)

  it("wraps integers", function()
    support.same(
      { { -56 } },
      ops.matmul(tnp.array({ { 100, 100 } }, "int8"), tnp.array({ { 1 }, { 1 } }, "int8"))
    )
    local large = tnp.array({ { 2 ^ 32 + 1 } }, "int64")
    support.same({ { 2 ^ 33 + 1 } }, ops.matmul(large, large))
  end)

  it("keeps a NaN or an infinity to its own row and column", function()
    for _, shape in ipairs { { 5, 3, 3 }, { 400, 3, 3 }, { 9, 70, 2 }, { 20, 30, 70 } } do
      local a, b = whole({ shape[1], shape[2] }, "float32", 2), whole({ shape[2], shape[3] }, "float32", 2)
      a[{ 2, 1 }], b[{ -1, -1 }] = tnp.nan, tnp.inf
      support.same(by_definition(a, b), ops.matmul(a, b))
    end
  end)

  it("keeps long float32 sums accurate", function()
    local count = 2 ^ 20
    local tenths = ops.full({ 1, count }, 0.1, tnp.float32):copy()
    local ones = ops.full({ count, 1 }, 1, tnp.float32):copy()
    support.close({ { count / 10 } }, ops.matmul(tenths, ones), 1e-5)
  end)

  it("rounds alike on any number of threads", function()
    for _, kind in ipairs(KINDS) do
      local a, b = whole(kind[2], "float32", 999) / 7, whole(kind[3], "float32", 999) / 7
      tnp.set_num_threads(1)
      local expected = ops.matmul(a, b)
      for _, count in ipairs { 2, 7, 3 } do
        tnp.set_num_threads(count)
        operands.assert_identical(expected, ops.matmul(a, b), kind[1])
      end
    end
  end)

  require "tests.backends.cpu.repeat_narrower"(it)
end)
