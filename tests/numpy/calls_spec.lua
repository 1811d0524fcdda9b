local support = require "tests.support"
local tnp = require "tnp"

local A, raises, same = tnp.array, support.raises, support.same

local function matrix() return tnp.arange(6):reshape(2, 3) end

describe("the NumPy functions", function()
  it("that load at first use can be reached as methods first", function()
    assert.is_nil(rawget(tnp, "median"))
    same(2.5, matrix():median())
  end)

  it("all exist", function()
    local count = 0
    for line in io.lines "tests/oracle/functions.txt" do
      for name in line:gsub("#.*", ""):gmatch "%S+" do
        local namespace, member = name:match "^(%w+)%.(.*)$"
        if not namespace or namespace == "random" then
          assert.is_function(namespace and tnp.random[member] or tnp[name], name)
          count = count + 1
        end
      end
    end
    assert.is_true(count > 250)
  end)

  it("keep their helpers to themselves", function()
    for _, name in ipairs { "families", "fitted", "is_ascending" } do
      assert.is_nil(tnp[name])
    end
  end)

  it("take optional arguments by position or by keyword", function()
    same({ { 3 }, { 12 } }, tnp.sum(matrix(), { axis = 2, keepdims = true }))
    same({ { 3 }, { 12 } }, tnp.sum(matrix(), -1, { keepdims = true }))
    same(15, tnp.sum(matrix(), { 1, 2 }))
    same(15, tnp.sum(matrix(), {}))
    same({ 0, 1, 1 }, tnp.clip({ 0, 1, 2 }, nil, 1))
    same({ 1, 1, 2 }, tnp.clip({ 0, 1, 2 }, { a_min = 1 }))
  end)

  it("refuse what they do not support", function()
    raises("assign", tnp.sum, matrix(), { out = tnp.zeros(3) })
    raises('unknown keyword "like"', tnp.zeros, 3, { like = matrix() })
    raises('unknown keyword "order"', tnp.meshgrid, { 1 }, { 2 }, { order = "C" })
    raises("does not take `constant_values`", tnp.pad, { 1 }, 1, "edge", { constant_values = 2 })
  end)

  it("do not mistake a position after NumPy's `out` for another argument", function()
    raises("by keyword", tnp.sum, matrix(), 1, nil, nil, true)
    raises("by keyword", tnp.max, matrix(), 1, nil, true)
    raises("by keyword", tnp.mean, matrix(), 1, nil, nil, true)
    raises("keepdims must be true or false", tnp.var, matrix(), 1, nil, nil, 1)
  end)

  it("refuse a number for a flag, since 0 is true in Lua", function()
    raises("keepdims must be true or false, not 0", tnp.sum, matrix(), { keepdims = 0 })
    raises("endpoint must be true or false", tnp.linspace, 0, 1, 3, 0)
    raises("replace must be true or false", tnp.random.choice, 3, 2, 0)
  end)

  it("are methods too", function()
    same({ 3, 5, 7 }, matrix():sum(1))
    same({ 1, 1, 2, 2 }, A({ 1, 2 }):repeat_(2))
    same({ 1, 1, 2, 2 }, tnp["repeat"]({ 1, 2 }, 2))
    same({ 7, 9 }, A({ true, false }):where(7, 9))
    assert.is_table(matrix().shape) -- the property wins
  end)

  it("take a shape or axes as a list or one by one", function()
    local expected = { { 0, 1 }, { 2, 3 }, { 4, 5 } }
    same(expected, matrix():reshape(3, 2))
    same(expected, matrix():reshape { -1, 2 })
    same(expected, matrix():reshape(A({ 3, 2 }, "int64")))
    same({ 0, 3, 1, 4, 2, 5 }, matrix():reshape(6, "F"))
    same({ { 0, 4 }, { 3, 2 }, { 1, 5 } }, matrix():reshape(3, 2, { order = "F" }))
    same(7, A({ 7 }):reshape {})
    same(matrix().T, matrix():transpose(2, 1))
    same(matrix().T, matrix():transpose { axes = { 2, 1 } })
  end)

  it("take false for an axis of None where nil means another default", function()
    same({ 0, 1, 2, 3, 4, 5, 9 }, tnp.concatenate({ matrix(), { 9 } }, false))
    same({ 1, 2, 3, 4 }, tnp.sort({ { 4, 1 }, { 3, 2 } }, { axis = false }))
    same({ 5 }, tnp.take_along_axis(matrix(), { 6 }, false))
  end)

  it("take an array for a list of its rows", function()
    same({ 0, 1, 2, 3, 4, 5 }, tnp.concatenate(matrix()))
    same(matrix().T, tnp.stack(matrix(), 2))
  end)

  it("give several results for a tuple, and a list where the input decides the length", function()
    same({ { 3, -4 }, { 1, 1 } }, { tnp.divmod({ 7, -7 }, 2) })
    same({ { 1, 5 }, { 2, 1 } }, { tnp.unique({ 5, 1, 1 }, { return_counts = true }) })
    same({ { { 1 } }, { { 2, 3 } } }, { tnp.atleast_2d(1, { 2, 3 }) })
    same({ { 0 }, { 1, 2 } }, tnp.split(tnp.arange(3), { 1 }))
    same({ 0, 3, 4 }, matrix()[tnp.tril_indices(2)])
  end)

  it("give Lua booleans where an array would always be true", function()
    assert.is_false(tnp.any { 0, 0 })
    assert.is_true(tnp.all { 1, 2 })
    assert.is_false(tnp.allclose({ 1 }, { 2 }))
    assert.is_false(tnp.array_equal({ 1, 1 }, { 1 }))
    assert.is_true(tnp.is_array(tnp.any({ 0, 0 }, 1)))
  end)

  it("count positions from 1, and values from 0", function()
    same({ 0, 1, 2 }, tnp.arange(3))
    same(2, tnp.argmax { 1, 9, 3 })
    same({ 2, 0, 1 }, tnp.bincount { 1, 3, 1 })
    same({ 1, 2, 3 }, tnp.digitize({ -1, 0.5, 9 }, { 0, 1 }))
    same({ 1, 2, 9 }, tnp.insert({ 1, 2 }, 3, 9))
    same({ 1, 9, 2 }, tnp.insert({ 1, 2 }, -1, 9))
    same({ 0, 3 }, tnp.delete(tnp.arange(4), "2:3"))
    same({ 0, 3 }, tnp.delete(tnp.arange(4), tnp.slice(2, 3)))
    same({ 10, 30, 30 }, tnp.take({ 10, 20, 30 }, { 4, -1, -4 }, { mode = "wrap" }))
    same({ 2, 3 }, tnp.unravel_index(-1, { 2, 3 }))
  end)

  it("use the default float where NumPy would make float64 from nothing", function()
    tnp.set_default_float "float32"
    finally(function() tnp.set_default_float "float64" end)
    local integers = tnp.arange(1, 4)
    local results = {
      tnp.zeros(1),
      tnp.full(1, 1),
      tnp.eye(1),
      tnp.arange(0.5),
      tnp.geomspace(1, 2, 2),
      tnp.mean(integers),
      tnp.quantile(integers, 0.3),
      tnp.interp(1.5, integers, integers),
      tnp.cov(integers),
      tnp.random.normal(0, 1, 1),
    }
    for i, result in ipairs(results) do
      assert.equal(tnp.float32, result.dtype, i)
    end
  end)

  it("print as NumPy's results do", function()
    assert.equal("[0.  0.5 1. ]", tostring(tnp.linspace(0, 1, 3)))
    assert.equal("[[1 0]\n [0 1]]", tostring(tnp.identity(2, "int8")))
    assert.equal("(2, 3)", tostring(tnp.shape(matrix())))
    assert.equal("floating", tostring(tnp.floating))
  end)
end)
