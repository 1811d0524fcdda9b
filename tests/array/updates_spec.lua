local support = require "tests.support"
local tnp = require "tnp"

local close, raises, same = support.close, support.raises, support.same

-- Calls `check` with a way to run a function plainly, compiled and, where there is one, on a GPU.
local function in_each_mode(check)
  check(function(fn, ...) return fn(...) end)
  check(function(fn, ...) return tnp.compile(fn)(...) end)
  local gpu = support.gpu()
  if gpu then check(function(fn, x, ...) return fn(x:to(gpu), ...) end) end
end

describe("assign_mul and assign_div", function()
  it("write in place, through views", function()
    in_each_mode(function(run)
      local function update(x)
        x[1]:assign_mul { 2, 3 }
        return x:assign_div(2)
      end
      same({ { 1, 3 }, { 1.5, 2 } }, run(update, tnp.array({ { 1, 2 }, { 3, 4 } }, "float32")))
    end)
  end)

  it("differentiate", function()
    local function ratio(x) return tnp.copy(x):assign_mul(x):assign_div(x + 1):sum() end
    close({ 0.75, 8 / 9 }, tnp.grad(ratio)(tnp.array({ 1, 2 }, "float64")))
  end)

  it("refuse a result that integers cannot hold", function()
    local x = tnp.array { 4, 6 }:astype "int32"
    raises("cannot hold a quotient", x.assign_div, x, 2)
    raises("cannot hold", x.assign_mul, x, 0.5)
    raises("int32", x.assign_mul, x, 2 ^ 30)
    same({ 12, 18 }, x:assign_mul(3))
  end)
end)

describe("at():multiply, min and max", function()
  local BY_HAND = { multiply = function(a, b) return a * b end, min = math.min, max = math.max }

  it("count every mention of a position", function()
    local places = { 2, -1, 2, 4, 2, 2, 1, 2, 2 }
    local x, values = support.noise({ 2, 4 }, 1, "float32"), support.noise({ 2, #places }, 2, "float32")
    for name, combine in pairs(BY_HAND) do
      local expected = x:tolist()
      for row = 1, 2 do
        for i, place in ipairs(places) do
          local column = place == -1 and 4 or place
          expected[row][column] = combine(expected[row][column], values[{ row, i }])
        end
      end
      local function update(y, v)
        local place = y:at { ":", places }
        return place[name](place, v)
      end
      in_each_mode(function(run) close(expected, run(update, x, values), 1e-6) end)
      close({ expected }, tnp.vmap(update)(tnp.stack { x }, tnp.stack { values }), 1e-6)
    end
  end)

  it("take slices, masks and no positions, and leave the array as it was", function()
    local x = tnp.array({ 1, 5, 9 }, "int32")
    in_each_mode(function(run)
      same({ 1, 4, 4 }, run(function(y) return y:at("2:"):min(4) end, x))
      same({ 7, 7, 9 }, run(function(y) return y:at(y:lt(6)):max(7) end, x))
      same({ 4, 5, 9 }, run(function(y) return y:at({ { 1, 1 } }):multiply(2) end, x))
    end)
    same({ 1, 5, 9 }, x:at(tnp.zeros(0, "int64")):multiply(2))
    same({ 1, 5, 9 }, x:at({ { 3 } }):min(tnp.array({ 2 ^ 32 }, "int64")))
    raises("out of range", function() x:at({ { 4 } }):max(1) end)
    same({ 1, 5, 9 }, x)
  end)

  it("differentiate, at zeros too", function()
    local function product(x, v) return x:at({ { 1, 2, 1, 1 } }):multiply(v):sum() end
    local x, v = tnp.array({ 2, 3 }, "float64"), tnp.array({ 0, 5, 7, 4 }, "float64")
    same({ 0, 5 }, tnp.grad(product)(x, v))
    same({ 56, 3, 0, 0 }, tnp.grad(product, 2)(x, v))
    same({ 0, 1, 1, 0 }, tnp.grad(function(w) return x:at({ { 1, 2, 1, 1 } }):max(w):sum() end)(v))
  end)
end)

describe("view", function()
  local ONE, TWO = 0x3F800000, 0x40000000

  it("shares the bytes both ways", function()
    in_each_mode(function(run)
      local function update(x)
        local bits = x:view "uint32"
        x[1]:assign(2)
        bits[2]:assign(ONE)
        return tnp.concatenate { bits:astype "float64", x:astype "float64" }
      end
      same({ { TWO }, { ONE }, { 2 }, { 1 } }, run(update, tnp.zeros({ 2, 1 }, "float32")))
    end)
  end)

  it("changes the last axis for a type of another size", function()
    local pixels = tnp.array({ { 1, 0, 0, 0 }, { 0, 1, 0, 0 } }, "uint8")
    local function pack(x) return x:view "uint32" end
    in_each_mode(function(run) same({ { 256 }, { 1 } }, run(pack, pixels["::-1"])) end)
    same({ { 1 }, { 256 } }, tnp.vmap(pack)(pixels))
    same(pixels, pack(pixels):view "uint8")
  end)

  it("keeps a large base alive", function()
    local bits = tnp.scope(function() return tnp.ones(1e4, "float32"):view "int32" end)
    tnp.zeros(1e4, "float32")
    assert.equal(ONE, bits[-1])
  end)

  it("refuses what has no such layout", function()
    local bytes = tnp.zeros({ 4, 6 }, "uint8")
    raises("does not divide", bytes.view, bytes, "int32")
    raises("must be contiguous", bytes.view, bytes.T, "int32")
    raises("not aligned", bytes.view, bytes[":, :4"], "int32")
    raises("not aligned", bytes.view, bytes[1]["2:5"], "int32")
    raises("same size", bytes.view, tnp.array(1, "int32"), "uint8")
    raises("x:ne(0)", bytes.view, bytes, "bool")
    raises("read-only", function() tnp.ones(2, "bool"):view("uint8"):assign(2) end)
  end)

  it("loses no gradient", function()
    local x = tnp.ones(2, "float32")
    same({ ONE, ONE }, tnp.grad(function(y) return (y * y:view("int32"):astype "float32"):sum() end)(x))
    local function real_sum(y) return y:view("complex64").real:sum() end
    local overwrite = tnp.grad(function(y) return (y * 2):view("int32"):assign(0) end)
    raises("no gradient", tnp.grad(real_sum), x)
    raises("no gradient", tnp.compile(tnp.grad(real_sum)), x)
    raises("no gradient", tnp.grad(tnp.vmap(real_sum)), tnp.stack { x, x })
    raises("read-only", overwrite, x)
    raises("read-only", tnp.compile(overwrite), x)
  end)
end)

describe("an array", function()
  it("gives its layout in bytes", function()
    local x = tnp.zeros({ 2, 3 }, "float32")["::-1"].T
    assert.same({ 4, 24, 4, -12 }, { x.itemsize, x.nbytes, x.strides[1], x.strides[-1] })
    assert.equal("(4, -12)", tostring(x.strides))
  end)
end)

describe("many updates of a small array", function()
  it("leave it as it was if a late position is bad", function()
    local matrix, positions = tnp.arange(8.0):reshape(4, 2), tnp.arange(5000) % 4 + 1
    same({ 1250, 1252, 1254, 1256 }, matrix[":, 1"]:at(positions):add(1))
    positions[4990] = 5
    raises("position 5 is out of range", function() matrix[{ positions, 2 }] = 9 end)
    raises("position 5 is out of range", function() matrix["::-1, 1"][positions] = 9 end)
    same({ { 0, 1 }, { 2, 3 }, { 4, 5 }, { 6, 7 } }, matrix)
  end)
end)
