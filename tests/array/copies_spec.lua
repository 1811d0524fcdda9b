local support = require "tests.support"
local tnp = require "tnp"

local A, raises, same = tnp.array, support.raises, support.same

describe("a selection", function()
  it("refuses an update that would not reach its source", function()
    local m = tnp.ones { 3, 2 }
    for _, chosen in ipairs { m[m:gt(0)], m[{ { 1, 3 } }], m[{ { 1, 3 } }][":, 1"], m[{ { 1, 3 } }][1] } do
      raises("x[mask] = ...", chosen.assign, chosen, 0)
      raises(":copy()", chosen.assign_sub, chosen, 1)
      raises(":copy()", tnp.copyto, chosen, 0)
      same(0, chosen:copy():assign(0):sum())
    end
    raises("gives a copy", tnp.compile(function(x, rows) x[rows]:assign_add(1) end), m, A { 1, 2 })
    tnp.compile(function(x, row) x[row]:assign_add(1) end)(m, tnp.int64(2))
    same({ 1, 2, 1 }, m[":, 1"])
  end)

  it("refuses an update through any view of it", function()
    local views = {
      function(x) return x:reshape(-1) end,
      function(x) return x.T end,
      function(x) return x:ravel()["2:"] end,
      function(x) return tnp.flip(tnp.expand_dims(x, 1)) end,
      function(x) return tnp.split(x, 2)[1] end,
      function(x) return x:view "int64" end,
    }
    for _, view_of in ipairs(views) do
      local function update(m) view_of(m[{ { 1, 3 } }]):assign_sub(5) end
      raises("gives a copy", update, tnp.ones { 3, 2 })
      raises("gives a copy", tnp.compile(update), tnp.ones { 3, 2 })
    end
    same({ 0, 0, 0, 0 }, tnp.ones({ 3, 2 })[{ { 1, 3 } }]:flatten():assign(0))
  end)
end)

describe("reshape", function()
  local function writes_through(view_of, shape)
    local function fill(x)
      view_of(x):reshape(shape):assign(1)
      return x:sum()
    end
    local written = fill(tnp.zeros { 4, 6 }):item()
    same(written, tnp.compile(fill)(tnp.zeros { 4, 6 }))
    local view = view_of(support.noise { 4, 6 })
    same(view:copy():reshape(shape), view:reshape(shape))
    return written > 0
  end

  it("is a view wherever strides can describe it", function()
    assert.is_true(writes_through(function(x) return x[":, ::2"] end, { 12 }))
    assert.is_true(writes_through(function(x) return x[":, ::2"] end, { 3, 1, 4 }))
    assert.is_true(writes_through(function(x) return x["::-1, ::-1"] end, { 8, 3 }))
    assert.is_true(writes_through(function(x) return x[":, 1:4"] end, { 2, 2, 2, 2 }))
    assert.is_true(writes_through(tnp.transpose, { 2, 3, 4 }))
    assert.is_false(writes_through(function(x) return x[":, 1:4"] end, { 2, 8 }))
    assert.is_false(writes_through(tnp.transpose, { 4, 6 }))
  end)
end)
