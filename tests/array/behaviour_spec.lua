local support = require "tests.support"
local tnp = require "tnp"

local A, raises, same = tnp.array, support.raises, support.same

describe("an array in Lua code", function()
  it("has properties, a length and rows", function()
    local x = tnp.arange(6):reshape(2, 3)
    assert.are.same({ 3, 2, 6, 2, "(2, 3) int64 CPU:0" }, {
      x.shape[-1],
      x.ndim,
      x.size,
      #x,
      x.shape .. " " .. x.dtype .. " " .. x.device,
    })
    local sums = {}
    for i, row in ipairs(x) do
      sums[i] = row:sum()
    end
    same({ 3, 12 }, sums)
    raises("no first axis", function() return #A(1) end)
    raises("cannot be set", function() x.shape = { 6 } end)
    raises("neither a field", function() return x.shaep end)
  end)

  it("compares as one value, and names the elementwise form otherwise", function()
    assert.are.same({ true, true, true, false }, { A(1) == 1, 0 < A { 1 }, A(2) <= A(2), A(true) == false })
    local x = A { 1, 2 }
    assert.are.same({ false, false }, { x == nil, x == "x" })
    raises("tnp.less(x, y) or x:lt(y)", function() return x < 1 end)
    raises("x:eq(y)", function() return x == x end)
    raises("a boolean is not an index", function() return x[true] end)
  end)

  it("shares memory with its views, which outlive it", function()
    local m = tnp.zeros { 2, 3 }
    m[1][2], m[{ -1, -1 }], m.T["1, 2"] = 1, 2, 3
    m:reshape(6)["1:1"]:assign_sub(4)
    same({ { -4, 1, 0 }, { 3, 0, 2 } }, m)

    local views = {}
    for i = 1, 200 do
      views[i] = tnp.full({ 2, i * 10 }, i)[2]["::-1"]
    end
    collectgarbage()
    for i, view in ipairs(views) do
      tnp.zeros { 2, i * 10 }
      assert.are.equal(i, view[1])
    end
  end)

  it("keeps its type and address through a write, and loses nothing to a bad one", function()
    local x = A({ 1, 2, 3 }, "int8")
    local address = x:data()
    x:assign(A { 4.9, 5, 6 })
    raises("cannot hold a result of type float64", x.assign_add, x, 0.5)
    raises("int8 cannot hold 200", function() x[1] = 200 end)
    raises("into shape (3)", x.assign, x, { 1, 2 })
    raises("position 4", function() x[{ { 1, 4 } }] = 0 end)
    raises("read-only", function() tnp.broadcast_to(x, { 2, 3 })[1] = 0 end)
    same(A({ 4, 5, 6 }, "int8"), x)
    assert.is_true(address == x:data())
  end)

  it("makes updated copies with at", function()
    local x = A { 1, 2, 3 }
    same({ 21, 2, 13 }, x:at({ { 1, 1, 3 } }):add(10))
    same({ 1, 0, 0 }, x:at(x:gt(1)):set(0))
    same({ 1, 2, 3 }, x)
  end)

  it("prints as NumPy does", function()
    local expected = {
      ["[[ 1.   -2.5 ]\n [ 3.25   nan]]"] = A { { 1, -2.5 }, { 3.25, tnp.nan } },
      ["[1.0e-05 2.5e+00]"] = A { 1e-5, 2.5 },
      ["[0.1 0.2]"] = A({ 0.1, 0.2 }, "float32"),
      ["[ True False]"] = A { true, false },
      ["[   0    1    2 ... 1998 1999 2000]"] = tnp.arange(2001),
      ["[[[0]]\n\n [[1]]]"] = tnp.arange(2):reshape(2, 1, 1),
      ["[1.+0.j 2.+0.j]"] = A({ 1, 2 }, "complex64"),
      ["3.0"] = A(3),
      ["[]"] = tnp.zeros { 0, 2 },
    }
    for text, x in pairs(expected) do
      assert.are.equal(text, tostring(x))
    end
  end)
end)

describe("an error", function()
  it("gives the user's line, the function that they called and the values", function()
    local chunk =
      assert(load("local tnp = ...\nlocal y = tnp.matmul(tnp.ones { 2, 3 }, tnp.ones { 4, 5 })", "=game.lua"))
    local _, message = pcall(chunk, tnp)
    assert.are.equal("game.lua:2: tnp.matmul: shapes (2, 3) and (4, 5) do not align: 3 ~= 4", message)
  end)

  it("names the function called, not those that it is made of or is inside", function()
    raises("tnp.isclose: ", tnp.isclose, A { 1, 2 }, A { 1, 2, 3 })
    raises("tnp.sum: axis 2", tnp.compile(tnp.grad(function(x) return tnp.sum(x, 2) end)), A { 1 })
    raises("tnp.add: ", tnp.compile(function(x) return x + { 1, 2, 3 } end), A { 1, 2 })
  end)

  it("says what is wrong with the arguments", function()
    local x = A { 1, 2 }
    raises("counts from 1", tnp.sum, x, 0)
    raises("counts from 1", function() return x["0:1"] end)
    raises('unknown keyword "axes"', tnp.sum, x, { axes = 1 })
    raises("assign", tnp.exp, x, { out = x })
    raises("both by position and by keyword", tnp.sum, x, 1, { axis = 1 })
    raises("is missing", tnp.add, x)
    raises("at most 1", tnp.exp, x, x)
    raises("with a colon", x.item)
    same({ 3 }, tnp.sum(x, { keepdims = true }, nil))
  end)
end)

describe("a mistake", function()
  it("is blamed on the function called, not on a method that it uses", function()
    support.raises("tnp.zeros: ", tnp.compile(tnp.zeros), tnp.array(1))
    support.raises("array:item: ", tnp.compile(function(x) return x:item() end), tnp.array(1))
  end)

  it("with > names x:gt, since Lua turns it into <", function()
    support.raises("x:gt(y)", function() return tnp.ones(2) > 0 end)
  end)

  it("is a write to a part of a complex array, which is a copy", function()
    local z = tnp.ones(2, "complex64")
    support.raises("read-only", function() z.real[1] = 0 end)
    support.raises("read-only", function() z.imag[1] = 0 end)
  end)
end)
