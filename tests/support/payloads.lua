-- Looks for NaNs with a payload, which LuaJIT's FFI would read as nil, a string or a pointer.
local assert = require "luassert"
local elementwise = require "tnp.primitives.elementwise"
local ffi = require "ffi"
local ops = require "tnp.primitives"
local tnp = require "tnp"

local payloads = {}

local inf, nan = math.huge, 0 / 0
local SPECIAL = { -inf, -1e30, -2.5, -1, -0.143, -1 / inf, 0, 1e-42, 0.5, 1, 3, 700, 1e30, inf, nan, -nan }

-- The unsigned type of a float's size, and the bits of its infinity and of its plain NaN.
local PATTERNS = {
  float16 = { "uint16_t", 0x7C00, 0x7E00 },
  bfloat16 = { "uint16_t", 0x7F80, 0x7FC0 },
  float32 = { "uint32_t", 0x7F800000, 0x7FC00000 },
  float64 = { "uint64_t", 0x7FF0000000000000, 0x7FF8000000000000 },
}
PATTERNS.complex64, PATTERNS.complex128 = PATTERNS.float32, PATTERNS.float64

-- Asserts that no NaN in a tree of arrays has a payload, and returns how many NaNs there are.
function payloads.check(label, results)
  local count = 0
  for _, x in ipairs(tnp.tree.leaves(results)) do
    local c_type, infinity, plain = unpack(PATTERNS[x.dtype.name] or { "uint8_t" })
    local bytes, size = x:tobytes(), ffi.sizeof(c_type)
    local words, sign = ffi.cast("const " .. c_type .. " *", bytes), ffi.new("uint64_t", 2 ^ (8 * size - 1))
    for i = 0, infinity and #bytes / size - 1 or -1 do
      local magnitude = words[i] % sign
      if magnitude > infinity then
        count = count + 1
        if magnitude ~= plain then
          assert(false, ("%s gave the %s %s"):format(label, x.dtype, bit.tohex(magnitude)))
        end
      end
    end
  end
  return count
end

-- Two square matrices that pair each special value with each.
function payloads.operands(dtype)
  local values = tnp.array(SPECIAL)
  local x, y = unpack(tnp.broadcast_arrays(values:reshape(-1, 1), values))
  if tnp[dtype].kind == "c" then
    x, y = ops.complex(x, y), ops.complex(tnp.roll(y, 3, 2), x)
  end
  return x:astype(dtype), y:astype(dtype)
end

-- The result of each elementwise primitive that takes the type, by name.
function payloads.elementwise(x, y)
  local results = {}
  for name in pairs(elementwise.primitives) do
    local takes_type, result = pcall(ops[name], x, y)
    results[name] = takes_type and result or nil
  end
  return results
end

return payloads
