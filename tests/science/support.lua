-- Large arrays for the specs of this folder, and a comparison that does not go through Lua lists.
local assert = require "luassert"
local ffi = require "ffi"
local tnp = require "tnp"

local support = setmetatable({}, { __index = require "tests.support" })

support.I = ffi.new("complex", 0, 1)

function support.normal(shape, dtype)
  local real = tnp.random.standard_normal(shape)
  local is_complex = tostring(dtype):find "complex"
  return (is_complex and real + tnp.random.standard_normal(shape) * support.I or real):astype(
    dtype or "float64"
  )
end

-- No element is further off than `tolerance` times the largest expected one.
function support.near(expected, actual, tolerance, what)
  assert.are.equal(tostring(expected.shape), tostring(actual.shape), what)
  local largest = tnp.abs(expected):max():item()
  local miss = tnp.abs(actual:to "CPU" - expected):max():item()
  assert(miss <= tolerance * largest, ("%s: off by %g in %g"):format(what or "the result", miss, largest))
end

tnp.random.seed(8)

return support
