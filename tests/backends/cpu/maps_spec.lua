local ffi = require "ffi"
local grids = require "tests.backends.cpu.grids"
local support = require "tests.support"
local tnp = require "tnp"

local contiguous, same = grids.layouts.contiguous, support.same

describe("a map", function()
  for _, dtype in ipairs { "int8", "int16", "float32", "float64", "complex128" } do
    it("reads and writes " .. dtype .. " in every layout", function()
      grids.each(function(shape, layout, name)
        local x, x_at = grids.make(shape, layout, dtype, 1)
        local y, y_at = grids.make(shape, contiguous, dtype, 2)
        grids.check(x:copy(), x_at, "copy of " .. name)
        grids.check(y - x, function(...) return y_at(...) - x_at(...) end, "difference with " .. name)
        local lesser = tnp.where(x:lt(y), x, y)
        grids.check(lesser, function(...) return math.min(x_at(...), y_at(...)) end, "choice of " .. name)
        if #layout < 3 then return end
        x:assign_add(y)
        grids.check(x:copy(), function(...) return x_at(...) + y_at(...) end, "write to " .. name)
      end)
    end)
  end

  it("fuses operands that repeat along different axes", function()
    local function formula(x, row, column) return (x - column * column) * (row + 1) + column end
    for _, shape in ipairs(grids.shapes) do
      local x, x_at = grids.make(shape, contiguous, "float32", 1)
      local row, row_at = grids.make(shape, grids.layouts.row, "float32", 2)
      local column, column_at = grids.make(shape, grids.layouts.column, "float32", 3)
      local function expected(...) return formula(x_at(...), row_at(...), column_at(...)) end
      grids.check(tnp.compile(formula)(x, row[":1, :1"], column["..., :1"]), expected, "fused")
    end
  end)

  it("reads an operand before it overwrites it", function()
    local rotate = tnp.compile(function(a, b)
      local sum, old = a + b, a:copy()
      a:assign(sum * 2)
      b:assign(old - sum)
    end)
    local a, b = tnp.arange(5000):astype "float32", tnp.ones(5000, { dtype = "float32" })
    local expected = { (a + 1) * 2, -b }
    rotate(a, b)
    same(expected, { a, b })
  end)

  it("keeps dozens of wide values alive at once", function()
    local function tangle(x)
      local terms, total = { x }, x
      for i = 2, 25 do
        terms[i] = terms[i - 1] + x
      end
      for i = 25, 1, -1 do
        total = terms[i] - total
      end
      return total
    end
    local x = grids.make({ 1, 40, 77 }, contiguous, "complex128")
    same(tangle(x), tnp.compile(tangle)(x))
  end)

  it("touches no memory past the end of an operand #posix", function()
    ffi.cdef "void *valloc(size_t); int mprotect(void *, size_t, int); void free(void *);"
    local room, no_access, read_and_write = 65536, 0, 3
    local memory = ffi.cast("char *", ffi.C.valloc(2 * room))
    ffi.fill(memory, room)
    assert.are.equal(0, ffi.C.mprotect(memory + room, room, no_access))
    for dtype, size in pairs { uint8 = 1, int16 = 2, float32 = 4, float64 = 8 } do
      for length = 1, 70 do
        local x = tnp.from_pointer(memory + room - length * size, { length }, dtype)
        x:assign(1)
        x:assign_add(tnp.where(x:eq(1), x, 0))
        assert.are.equal(2 * length, x:sum():item())
        assert.are.equal(1, x:argmax():item())
      end
    end
    assert.are.equal(0, ffi.C.mprotect(memory + room, room, read_and_write))
    ffi.C.free(memory)
  end)
end)

describe("a narrower instruction set", function() require "tests.backends.cpu.repeat_narrower"(it) end)
