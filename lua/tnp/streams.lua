-- Where random numbers come from: a key and a count of ticks.
--
-- A draw takes one tick and hashes it with the key. A map or a loop takes one too, and runs its body on
-- a stream keyed by that tick and the row. So the numbers depend only on the order of the calls, and
-- not on whether they were traced, mapped or run one by one.
local constants = require "tnp.constants"
local dtypes = require "tnp.dtypes"
local errors = require "tnp.errors"
local ffi = require "ffi"
local memory = require "tnp.memory"
local ops = require "tnp.primitives"
local scopes = require "tnp.scopes"

---Gives a 0-d int64 key. It runs only if something is drawn, so other programs hold no trace of it.
---@alias tnp.LazyKey fun(): tnp.Array

---@class tnp.Stream
---@field ticks integer how many have been taken
---@field key_at fun(tick: integer): tnp.Array

local streams = {}

local int64 = dtypes.int64

-- Arrays, so that a compiled function reads them afresh at each call, like any that it closes over.
local seed, first_tick = memory.keep(constants.scalar(0, int64)), memory.keep(constants.scalar(0, int64))
local seed_value = ffi.cast(int64.pointer, seed._address)
local tick_value = ffi.cast(int64.pointer, first_tick._address)

-- Until it is seeded, each Lua state gets its own numbers.
seed_value[0] = os.time() * 1000003LL + math.floor(os.clock() * 1e6) + ffi.cast("int64_t", seed._address) * 65599

---@param value integer|ffi.cdata*
function streams.seed(value)
  local context = scopes.current()
  if context.stack or context.stream then
    errors.raise "the seed cannot be set inside a transform or a loop; set it before the call"
  end
  seed_value[0], tick_value[0] = value, 0
end

---Accounts for the ticks of a program that has just run on the `traced` stream.
---@param ticks integer
function streams.advance(ticks) tick_value[0] = tick_value[0] + ticks end

---Takes a tick of the current stream.
---@return tnp.LazyKey
function streams.take()
  local stream = scopes.current().stream
  if stream then
    local tick = stream.ticks
    stream.ticks = tick + 1
    return function() return stream.key_at(tick) end
  end
  local key, tick = seed_value[0], tick_value[0]
  tick_value[0] = tick + 1
  return function() return ops.threefry(constants.scalar(key, int64), constants.scalar(tick, int64)) end
end

---The stream of a compiled function, which goes on from wherever the main one is at each call.
---@return tnp.Stream
function streams.traced()
  return { ticks = 0, key_at = function(tick) return ops.threefry(seed, first_tick + tick) end }
end

---The stream for one row of a map or a loop.
---@param key tnp.LazyKey
---@param row integer|fun(): tnp.Array from 0
---@return tnp.Stream
function streams.for_row(key, row)
  local function key_at(tick) return ops.threefry(ops.threefry(key(), type(row) == "number" and row or row()), tick) end
  return { ticks = 0, key_at = key_at }
end

return streams
