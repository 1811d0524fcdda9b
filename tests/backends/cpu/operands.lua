-- Operands for the specs of matrix products, sorts, gathers and scatters.
local assert = require "luassert"
local ffi = require "ffi"
local ops = require "tnp.primitives"
local tnp = require "tnp"

local operands = {}

operands.COMPUTED_TYPES = {}
for name in ("bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64"):gmatch "%S+" do
  table.insert(operands.COMPUTED_TYPES, name)
end
table.insert(operands.COMPUTED_TYPES, "complex64")
table.insert(operands.COMPUTED_TYPES, "complex128")

local state = 1

-- A repeatable whole number from `low` to `high`.
function operands.random(low, high)
  state = state * 48271 % 2147483647
  return low + state % (high - low + 1)
end

-- Whole numbers from -limit to limit, in both parts of a complex type. A fifth of booleans are true.
function operands.whole(shape, dtype, limit)
  local parts = dtype:find "complex" and 2 or 1
  local count = parts
  for _, length in ipairs(shape) do
    count = count * length
  end
  local values = ffi.new("double[?]", count)
  for i = 0, count - 1 do
    values[i] = dtype == "bool" and math.floor(operands.random(0, 4) / 4) or operands.random(-limit, limit)
  end
  local flat = tnp.frombuffer(ffi.string(values, count * 8), parts == 2 and "complex128" or "float64")
  return ops.reshape(ops.copy(flat, tnp[dtype]), shape)
end

-- Each gives the same values at other strides.
operands.LAYOUTS = {
  function(x) return x end,
  function(x) return x.ndim > 1 and ops.matrix_transpose(ops.matrix_transpose(x):copy()) or x end,
  function(x) return ops.flip(ops.flip(x, x.ndim):copy(), x.ndim) end,
  function(x) return ops.select(ops.stack({ x, x }, x.ndim + 1), x.ndim + 1, 2) end,
}

function operands.assert_identical(expected, actual, label)
  assert.are.equal(tostring(expected.shape), tostring(actual.shape), label)
  assert(expected:tobytes() == actual:tobytes(), label .. ": the values differ")
end

-- Runs the check on one thread, and on a number that divides few lengths.
function operands.on_each_thread_count(check)
  for _, count in ipairs { 1, 3 } do
    tnp.set_num_threads(count)
    check()
  end
end

return operands
