local ffi = require "ffi"
local operands = require "tests.backends.cpu.operands"
local ops = require "tnp.primitives"
local support = require "tests.support"
local tnp = require "tnp"

local assert_identical, random, whole = operands.assert_identical, operands.random, operands.whole

local C_TYPES = { bool = "uint8_t", float32 = "float", float64 = "double" }
C_TYPES.complex64, C_TYPES.complex128 = "float", "double"

local function compare(a, b)
  if a ~= a or b ~= b then return (a ~= a and 1 or 0) - (b ~= b and 1 or 0) end
  return a < b and -1 or a > b and 1 or 0
end

-- Compares two elements by their indices from 0, in NumPy's order.
local function comparison(values, is_complex)
  if not is_complex then
    return function(i, j) return compare(values[i], values[j]) end
  end
  local function nans(i) return 2 * compare(values[2 * i], tnp.nan) + compare(values[2 * i + 1], tnp.nan) end
  return function(i, j)
    return 4 * compare(nans(i), nans(j))
      + 2 * compare(values[2 * i], values[2 * j])
      + compare(values[2 * i + 1], values[2 * j + 1])
  end
end

-- Only the stable order takes each line's elements strictly upwards by value, then position.
local function assert_stable_order(x, order, label)
  local name, length = x.dtype.name, x.shape[-1]
  local value_bytes, order_bytes = x:tobytes(), order:tobytes()
  if name:find "float" or name:find "complex" then
    -- LuaJIT would take some NaNs for tagged values of other types.
    local parts = tnp.frombuffer(value_bytes, C_TYPES[name] == "float" and "float32" or "float64")
    value_bytes = ops.where(ops.equal(parts, parts), parts, tnp.nan):tobytes()
  end
  local values = ffi.new((C_TYPES[name] or name .. "_t") .. "[?]", 2 * x.size)
  local positions = ffi.new("int64_t[?]", x.size)
  ffi.copy(values, value_bytes, #value_bytes)
  ffi.copy(positions, order_bytes, #order_bytes)
  local compare_at = comparison(values, name:find "complex")
  for i = 1, x.size - 1 do
    if i % length > 0 then
      local start = i - i % length - 1
      local before, after = start + tonumber(positions[i - 1]), start + tonumber(positions[i])
      local sign = compare_at(before, after)
      if sign > 0 or sign == 0 and before >= after then error(("%s: out of order at %d"):format(label, i)) end
    end
  end
end

local function check(x)
  local label = ("%s %s"):format(x.dtype.name, x.shape)
  local order = ops.argsort(x, x.ndim)
  assert_identical(ops.gather(x, order, x.ndim), ops.sort(x, x.ndim), label)
  assert_stable_order(x, order, label)
end

-- Any bits at all, so floats include subnormals and NaNs of both signs.
local function random_bits(count, dtype)
  if dtype == "bool" then return whole({ count }, dtype) end
  local bytes = whole({ count * #ops.full({ 1 }, 0, tnp[dtype]):tobytes() }, "uint8", 1000)
  return tnp.frombuffer(bytes:tobytes(), dtype)
end

local function special_floats(shape, dtype)
  local specials = tnp.array({ 0, 1 / -tnp.inf, tnp.nan, -tnp.nan, tnp.inf, -tnp.inf, 1, -1, 0.5 }, dtype)
  return ops.take(specials, whole(shape, "int64", 4) + 5, 1)
end

describe("sorting on the CPU", function()
  it("puts NaN last and keeps ties in order", function()
    local x = tnp.array { 3, tnp.nan, 0, -tnp.inf, 1 / -tnp.inf, 3 }
    support.same({ 4, 3, 5, 1, 6, 2 }, ops.argsort(x, 1))
    support.same({ 0, tnp.inf, -tnp.inf, 1 / 3, 1 / 3, tnp.nan }, 1 / ops.sort(x, 1))
  end)

  for _, dtype in ipairs(operands.COMPUTED_TYPES) do
    it("sorts " .. dtype, function()
      operands.on_each_thread_count(function()
        for _, length in ipairs { 1, 2, 3, 9, 17, 100, 257, 2100, 9000 } do
          check(random_bits(length, dtype))
          check(whole({ length }, dtype, 3))
        end
      end)
    end)

    it("sorts many lines of " .. dtype .. " at any strides", function()
      for _, shape in ipairs { { 900, 5 }, { 70, 31 }, { 2, 3, 300 } } do
        local x = whole(shape, dtype, 50)
        for _, layout in ipairs(operands.LAYOUTS) do
          check(layout(x))
        end
        local along_first = ops.sort(ops.moveaxis(x, x.ndim, 1):copy(), 1)
        assert_identical(ops.sort(x, x.ndim), ops.moveaxis(along_first, 1, x.ndim), dtype)
      end
    end)
  end

  it("sorts every length around the networks and partitions", function()
    for length = 1, 540 do
      check(random_bits(length, "int32"))
      check(random_bits(length, "uint64"))
    end
  end)

  it("keeps the order and bits of zeros and NaNs", function()
    for _, shape in ipairs { { 7 }, { 40000 }, { 500, 6 }, { 3, 700 } } do
      check(special_floats(shape, "float32"))
      check(special_floats(shape, "float64"))
    end
  end)

  it("orders complex numbers with NaN parts as NumPy does", function()
    check(tnp.frombuffer(special_floats({ 2000 }, "float32"):tobytes(), "complex64"))
    check(tnp.frombuffer(special_floats({ 2000 }, "float64"):tobytes(), "complex128"))
  end)

  it(
    "tells apart 64-bit values that differ only in their last bits",
    function() check(whole({ 5000 }, "int64", 2) * 2 ^ 61 + whole({ 5000 }, "int64", 20)) end
  )

  it("counts the values of a long 16-bit line", function() check(random_bits(2 ^ 19 + 5, "int16")) end)

  it("sorts patterns that defeat a simple pivot", function()
    local count = 20000
    local patterns = {
      function(i) return i end,
      function(i) return -i end,
      function(i) return math.min(i, count - i) end,
      function(i) return i % 77 end,
      function() return 5 end,
      function() return random(1, 50) == 1 and random(-1000, 1000) or 0 end,
      function() return 2 ^ random(0, 30) * random(-1, 1) end,
    }
    for _, pattern in ipairs(patterns) do
      local list = {}
      for i = 1, count do
        list[i] = pattern(i)
      end
      operands.on_each_thread_count(function()
        check(tnp.array(list, "int32"))
        check(tnp.array(list, "float64"))
      end)
    end
  end)

  require "tests.backends.cpu.repeat_narrower"(it)
end)
