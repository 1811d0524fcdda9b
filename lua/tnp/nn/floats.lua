-- The types that tnp.nn computes in.
local arguments = require "tnp.array.arguments"
local dtypes = require "tnp.runtime.dtypes"
local ops = require "tnp.primitives"

local floats = {}

---A real argument as a float array. Integers and booleans take the default float type.
---@param value tnp.ArrayLike
---@return tnp.Array
function floats.of(value)
  local x = arguments.real(value)
  return dtypes.of(x).inexact and x or ops.cast(x, dtypes.default_float)
end

---Calls `fn(x, ...)` with `value` as a float array; in float32 for a narrow float, which is rounded only once.
---@param fn fun(x: tnp.Array, ...): tnp.Array
---@param value tnp.ArrayLike
---@return tnp.Array
function floats.compute(fn, value, ...) return ops.widened(fn, floats.of(value), ...) end

return floats
