-- Fast paths for the commonest single draws, which give Lua numbers. They match draws.lua bit for bit, but make
-- as few arrays as possible.
local constants = require "tnp.runtime.constants"
local dtypes = require "tnp.runtime.dtypes"
local ops = require "tnp.primitives"
local scopes = require "tnp.runtime.scopes"
local streams = require "tnp.primitives.streams"
local values = require "tnp.array.values"

local single = {}

---Whether the fast path applies: one float64 or int64, with no transform or scope open.
---@return boolean
function single.applies(size, dtype)
  return type(size) == "nil"
    and type(dtype) == "nil"
    and scopes.open == 0
    and dtypes.default_float == dtypes.float64
end

---@return number
function single.unit() return tonumber(bit.rshift(streams.first_bits(), 11)) * 2 ^ -53 end

---@param low number
---@param high number
---@return number
function single.uniform(low, high)
  local x = 2 * (low / 2 + (high / 2 - low / 2) * single.unit())
  return x == high and low or x
end

---Applies one of the core's functions to a number, since Lua's version may round differently.
---@param fn tnp.Unary
---@param x number
---@return number
local function by_core(fn, x) return (values.read(fn(constants.scalar(x, dtypes.float64)), 0)) end

---@return number
function single.normal()
  local bits = streams.first_bits()
  local angle = (tonumber(bit.band(bits, 2 ^ 24 - 1)) + 0.5) * (math.pi * 2 ^ -24)
  local unit = (tonumber(bit.rshift(bits, 24)) + 0.5) * 2 ^ -40
  return math.sqrt(-2 * by_core(ops.log, unit)) * by_core(ops.cos, angle)
end

---@param span integer at most 2^31
---@return integer
function single.below(span)
  local bits = streams.first_bits()
  local carried = bit.rshift(bit.band(bits, 2 ^ 32 - 1) * span, 32)
  return tonumber(bit.rshift(bit.rshift(bits, 32) * span + carried, 32)) --[[@as integer]]
end

return single
