local ffi = require "ffi"
local support = require "tests.support"
local tnp = require "tnp"

local A, raises, same = tnp.array, support.raises, support.same

describe("Lua values", function()
  it("get the default float, unless they are booleans or FFI values", function()
    local expected = {
      float64 = { 1, 2 },
      bool = { true },
      int64 = { ffi.new("int64_t", 1), 2 },
      uint64 = ffi.new("uint64_t", 1),
      complex128 = { ffi.new("complex", 1, 2), 3 },
      float32 = { A(1, "float32"), 0.5 },
    }
    for name, value in pairs(expected) do
      assert.are.equal(tnp[name], A(value).dtype)
    end
  end)

  it("are weak beside an array", function()
    local x32, pixels = A({ 1, 2 }, "float32"), A({ 100, 200 }, "uint8")
    same(A({ 0, 0 }, "float32"), x32 - { 1, 2 })
    same(A({ 0, 100 }, "uint8"), pixels - 100.0)
    same(A { 50, 100 }, pixels / 2)
    same(A { 100.5, 200.5 }, pixels + 0.5)
    raises("uint8 cannot hold 300", function() return pixels + 300 end)
    same({ true, true }, pixels:lt(300))
    same({ true, false }, pixels:gt { -1, 1000 })
  end)

  it("come back as numbers, and as FFI integers only where digits would be lost", function()
    local odd = ffi.new("int64_t", 2 ^ 53) + 1
    local list = A({ 2 ^ 60, odd }, "int64"):tolist()
    assert.are.same({ "number", "cdata", true }, { type(list[1]), type(list[2]), list[2] == odd })
    assert.are.equal(0.333251953125, A({ 1 / 3 }, "float16")[1])
    assert.are.equal("text", tnp.item "text")
  end)

  it("are refused quickly when they make no array", function()
    local cycle, shared = {}, { 1 }
    cycle[1] = cycle
    for _ = 1, 11 do
      local wider = {}
      for i = 1, 100 do
        wider[i] = shared
      end
      shared = wider
    end
    raises("ragged", A, { { 1, 2 }, { 3 } })
    raises("ragged", A, { 1, { 2 } })
    raises("nil", A, { 1, nil, 3 })
    raises('not "2"', A, { 1, "2" })
    raises('has the key "x"', A, { 1, x = 2 })
    raises("contains itself", A, cycle)
    raises("too", A, shared)
    raises("int32 cannot hold", A, { tnp.nan }, "int32")
    raises("is not a type", A, 1, "float")
  end)

  it("pass through strings of bytes", function()
    local x = A({ { 1, 2 }, { 3, 4 } }, "int16")
    same(A({ 1, 3, 2, 4 }, "int16"), tnp.frombuffer(x.T:tobytes(), "int16"))
    same(A({ 1, 0 }, "int64"), tnp.frombuffer("\7\0", "bool") + 0)
    raises("3 bytes", tnp.frombuffer, "abc", "int16")
  end)
end)
