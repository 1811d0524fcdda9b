local support = require "tests.support"
local tnp = require "tnp"

local same = support.same

local function square() return tnp.arange(1, 5, 1, "float64"):reshape(2, 2):copy() end

local VIEWS = {
  reshape = function(x) return x:reshape(4) end,
  ravel = tnp.ravel,
  transpose = tnp.transpose,
  swapaxes = function(x) return x:swapaxes(1, 2) end,
  moveaxis = function(x) return x:moveaxis(1, 1) end,
  expand_dims = function(x) return x:expand_dims(1) end,
  squeeze = tnp.squeeze,
  atleast_3d = tnp.atleast_3d,
  flip = tnp.flip,
  rot90 = tnp.rot90,
  split = function(x) return x:split(1)[1] end,
  ascontiguousarray = tnp.ascontiguousarray,
  real = tnp.real,
}

-- Each has nothing, or next to nothing, to do: where it is tempting to return the input.
local COPIES = {
  astype = function(x) return x:astype(x.dtype) end,
  flatten = tnp.flatten,
  positive = tnp.positive,
  conj = tnp.conj,
  clip = tnp.clip,
  nan_to_num = tnp.nan_to_num,
  full = function(x) return tnp.full(x.shape, x) end,
  concatenate = function(x) return tnp.concatenate { x } end,
  stack = function(x) return tnp.stack { x } end,
  block = tnp.block,
  tile = function(x) return x:tile(1) end,
  repeat_ = function(x) return x:repeat_(1, 1) end,
  roll = function(x) return x:roll(0, 1) end,
  pad = function(x) return x:pad(0) end,
  ["pad with edges"] = function(x) return x:pad(0, "edge") end,
  diff = function(x) return x:diff(0) end,
  sum = function(x) return x:sum { axis = {} } end,
  max = function(x) return x:max { axis = {} } end,
  sort = tnp.sort,
  einsum = function(x) return tnp.einsum("ij", x) end,
  ["einsum that transposes"] = function(x) return tnp.einsum("ij->ji", x) end,
  meshgrid = function(x) return tnp.meshgrid(x)[1] end,
  linspace = function(x) return tnp.linspace(x, x, 1, { axis = -1 }) end,
  quantile = function(x) return x:quantile({ 0, 1 }, 1) end,
  histogram = function(x) return select(2, tnp.histogram(x, x[1])) end,
  unique = function(x) return x:unique { axis = 2 } end,
  delete = function(x) return x:delete({}, 1) end,
  polyval = function(x) return tnp.polyval(x[":1"], x) end,
}

describe("the result of", function()
  for name, fn in pairs(VIEWS) do
    it(name .. " is a view", function()
      local x = square()
      fn(x):assign(9)
      same({ { 9, 9 }, { 9, 9 } }, x)
    end)
  end

  for name, fn in pairs(COPIES) do
    it(name .. " is its own contiguous array", function()
      for _, x in ipairs { square(), square().T:copy().T } do
        local result = fn(x)
        assert.is_not_nil(result:data())
        result:assign(9)
        same(square(), x)
      end
    end)
  end

  it("broadcast_to, diagonal and diag is a read-only view", function()
    local x = square()
    local views = { x:broadcast_to { 1, 2, 2 }, x:diagonal(), x:diag() }
    x:assign(9)
    for _, view in ipairs(views) do
      assert.is_true(view:eq(9):all())
      support.raises("read-only", view.assign, view, 0)
    end
  end)

  it("ravel is a copy if the array is not contiguous", function()
    local x = square()
    x[":, 1"]:ravel():assign(9)
    same(square(), x)
  end)

  it("a function of a Lua list is fresh at each call of a compiled function", function()
    for _, make in ipairs { tnp.ravel, tnp.flip, tnp.atleast_1d, tnp.real, tnp.squeeze, tnp.zeros_like } do
      local function bump(step) return make({ 0, 0 }):assign_add(step) end
      local compiled = tnp.compile(bump)
      compiled(tnp.float64(1))
      same({ 1, 1 }, compiled(tnp.float64(1)))
    end
  end)
end)
