local ffi = require "ffi"
local raw = require "tests.eager.raw"

local apply, counting, lib, values = raw.apply, raw.counting, raw.lib, raw.values

local function transposed(x) return apply("transpose", { x }, { 1, 0 }) end

local function positions(shape, list)
  local array = raw.placeholder(shape, lib.TNP_INT64)
  raw.check(lib.tnp_allocate(array))
  ffi.copy(ffi.cast("void *", array.address), ffi.new("int64_t[?]", #list, list), 8 * #list)
  return array
end

describe("lowering", function()
  it(
    "broadcasts operands of any strides",
    function()
      assert.same(
        { 2, 6, 3, 7, 4, 8 },
        values(apply("add", { transposed(counting { 2, 3 }), counting { 2 } }))
      )
    end
  )

  it("reduces axes that are not neighbours, of a reversed view", function()
    local x = apply("slice", { counting { 2, 3, 2 } }, { 1, 2, -1, 2, 3, -1, 0, 2, 1 })
    assert.same({ 34, 26, 18 }, values(apply("sum", { x }, { 1 + 4, 0 })))
    assert.same({ 12, 10, 8 }, values(apply("max", { x }, { 1 + 4, 1 })))
  end)

  it("gives the identity for an empty sum, product or matrix product", function()
    assert.same({ 0, 0 }, values(apply("sum", { counting { 0, 2 } }, { 1, 0 })))
    assert.same({ 1, 1 }, values(apply("prod", { counting { 0, 2 } }, { 1, 0 })))
    assert.same({ 0, 0 }, values(apply("matmul", { counting { 2, 0 }, counting { 0, 1 } })))
  end)

  it(
    "broadcasts the stacks of a matrix product",
    function()
      assert.same({ 7, 10, 15, 22 }, values(apply("matmul", { counting { 2, 1, 2 }, counting { 2, 2 } })))
    end
  )

  it("copies a reshape that no strides can show", function()
    local flat = apply("reshape", { transposed(counting { 2, 3 }) }, { 6 })
    assert.equal(0, flat.is_view)
    assert.same({ 1, 4, 2, 5, 3, 6 }, values(flat))
  end)

  it("joins empty and strided pieces", function()
    local pieces = { counting { 2, 1 }, counting { 2, 0 }, transposed(counting { 2, 2 }) }
    assert.same({ 1, 1, 3, 2, 2, 4 }, values(apply("concatenate", pieces, { axis = 1 })))
  end)

  it("accumulates a scatter into a base that is broadcast", function()
    local operands = { counting { 1, 2 }, positions({ 3, 1 }, { 1, -1, 1 }), counting { 3, 1 } }
    assert.same({ 5, 4 }, values(apply("scatter_add", operands, { axis = 1 })))
  end)
end)

describe("writing in place", function()
  it("reads an overlapping operand first", function()
    local x = counting { 2, 2 }
    raw.apply_in_place("add", { x, transposed(x) })
    assert.same({ 2, 5, 5, 8 }, values(x))
    raw.apply_in_place("update", { x, apply("slice", { x }, { 1, 2, -1, 0, 1, 0 }) }, { 0, 1, 0, 0, 2, 1 })
    assert.same({ 5, 2, 5, 8 }, values(x))
    assert.equal(2, x.version[0])
  end)

  it("needs no temporary between the columns of one matrix", function()
    local x = counting { 3, 4 }
    local left = apply("slice", { x }, { 0, 3, 1, 0, 2, 1 })
    local right = apply("slice", { x }, { 0, 3, 1, 2, 2, 1 })
    local allocations = raw.counter "TNP_ALLOCATIONS"
    raw.check(lib.tnp_assign(left, right))
    assert.equal(allocations, raw.counter "TNP_ALLOCATIONS")
    assert.same({ 3, 4, 3, 4, 7, 8, 7, 8, 11, 12, 11, 12 }, values(x))
  end)

  it("gives what a copy would between any two slices of a matrix", function()
    local function random_slice(x, rows, columns)
      local ranges = {}
      for i, length in ipairs { rows, columns } do
        local step = ({ -2, -1, 1, 2 })[math.random(4)]
        local reach = (length - 1) * step
        local start = math.random(math.max(0, -reach), 5 - math.max(0, reach))
        ranges[3 * i - 2], ranges[3 * i - 1], ranges[3 * i] = start, length, step
      end
      return apply("slice", { math.random(2) == 1 and x or transposed(x) }, ranges)
    end

    math.randomseed(1)
    for _ = 1, 3000 do
      local x, rows, columns = counting { 6, 6 }, math.random(3), math.random(3)
      local target, source = random_slice(x, rows, columns), random_slice(x, rows, columns)
      local expected = values(source)
      raw.check(lib.tnp_assign(target, source))
      assert.same(expected, values(target))
    end
  end)

  it("writes nothing if a position is out of range", function()
    local x = counting { 3 }
    assert.has_error(
      function() raw.apply_in_place("scatter", { x, positions({ 2 }, { 3, 4 }), counting { 2 } }) end,
      "position 4 is out of range for an axis of length 3"
    )
    assert.same({ 1, 2, 3 }, values(x))
  end)
end)

describe("the fast path of an elementwise operation", function()
  local add = lib.tnp_opcode "add"

  it("takes a number beside integers only if their type holds it", function()
    local cases = {
      { "TNP_INT8", takes = { -128, 127 }, declines = { -129, 128, 0.5, 0 / 0 } },
      { "TNP_UINT8", takes = { 0, 255 }, declines = { -1, 256 } },
      { "TNP_INT64", takes = { -2 ^ 63 }, declines = { 2 ^ 63, math.huge } },
      { "TNP_UINT64", takes = { 2 ^ 63 }, declines = { 2 ^ 64 } },
      { "TNP_BOOL", takes = {}, declines = { 1 } },
    }
    for _, case in ipairs(cases) do
      local x = apply("cast", { counting { 2 } }, { dtype = lib[case[1]] })
      for expected, numbers in pairs { [1] = case.takes, [0] = case.declines } do
        for _, number in ipairs(numbers) do
          assert.equal(expected, lib.tnp_try_elementwise(add, x, nil, number, raw.blank()), case[1])
        end
      end
    end
  end)

  it("broadcasts, and declines shapes that do not", function()
    local result = raw.blank()
    assert.equal(0, lib.tnp_try_elementwise(add, counting { 2, 3 }, counting { 3, 2 }, 0, result))
    assert.equal(ffi.string(raw.blank(), ffi.sizeof(result)), ffi.string(result, ffi.sizeof(result)))
    assert.equal(1, lib.tnp_try_elementwise(add, counting { 2 }, counting { 1, 1 }, 0, result))
    assert.equal(2, result.ndim)
    assert.same({ 2, 3 }, values(result))
  end)
end)

describe("a bad call", function()
  local matrix, freed = counting { 2, 3 }, counting { 2 }
  lib.tnp_release(freed)

  local cases = {
    { "shapes (2, 3) and (4, 5) do not align: 3 ~= 4", "matmul", { matrix, counting { 4, 5 } } },
    { "shapes (2, 3) and (2) do not broadcast", "add", { matrix, counting { 2 } } },
    { "axis 3 is out of range for shape (2, 3)", "sort", { matrix }, { axis = 2 } },
    { "axis 1 of shape (0, 3) is empty", "max", { counting { 0, 3 } }, { 1, 0 } },
    { "axis 2 is repeated", "transpose", { matrix }, { 1, 1 } },
    { "is too large", "broadcast", { counting {} }, { 2 ^ 40, 2 ^ 40 } },
    { "do not fit an axis of length 3", "slice", { counting { 3 } }, { 1, 2 ^ 62, 2 ^ 62 } },
    { "bitwise_and is not defined for float64", "bitwise_and", { matrix, matrix } },
    { "was freed", "negative", { freed } },
    { "has no values", "negative", { raw.placeholder { 2 } } },
    { "cannot allocate 8796093022208000 bytes", "iota", {}, { 1000 * 2 ^ 40 } },
  }
  for _, case in ipairs(cases) do
    it("says: " .. case[1], function()
      assert.error_matches(function() apply(unpack(case, 2)) end, case[1], 1, true)
    end)
  end

  it("never crashes or leaks, whatever its parameters", function()
    local numbers = { 0, 0, 0, 1, 1, 1, 2, 2, 3, 6, -1, 13, 2 ^ 62, -2 ^ 63 }
    local arrays = { matrix, transposed(matrix), freed, counting {}, counting { 0, 3 }, counting { 6 } }
    table.insert(arrays, positions({ 1, 3 }, { 1, -2, 3 }))
    local function some(choices, count)
      local chosen = {}
      for i = 1, count do
        chosen[i] = choices[math.random(#choices)]
      end
      return chosen
    end

    math.randomseed(2)
    collectgarbage()
    collectgarbage()
    local live_bytes, accepted = raw.counter "TNP_LIVE_BYTES", 0
    for _ = 1, 100000 do
      local operation = raw.operation("cast", some(numbers, math.random(0, 6)))
      operation.code = math.random(lib.tnp_opcode "threefry", lib.tnp_opcode "scan" + 1)
      operation.axis, operation.dtype = math.random(-1, 2), math.random(-1, 14)
      local operands, result = some(arrays, math.random(0, 3)), ffi.new "tnp_array"
      if lib.tnp_apply(operation, raw.pointers(operands), #operands, result) == lib.TNP_OK then
        accepted = accepted + 1
        lib.tnp_release(result)
      end
    end
    assert.is_true(accepted > 1000)
    assert.equal(live_bytes, raw.counter "TNP_LIVE_BYTES")
  end)
end)
