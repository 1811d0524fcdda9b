-- Streams of random numbers. A stream is a key and a counter, whose steps are called ticks.
--
-- A draw takes one tick and hashes it with the key. A map or a loop takes one too, and runs its body on a new
-- stream keyed by that tick and the row. So the numbers depend only on the order of the calls, and not on
-- whether they were traced, mapped or run one by one.
local constants = require "tnp.runtime.constants"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local memory = require "tnp.runtime.memory"
local ops = require "tnp.primitives"
local scopes = require "tnp.runtime.scopes"

---Gives a 0-d int64 key. It is called only if something is drawn, so that other programs do not compute it.
---@alias tnp.LazyKey fun(): tnp.Array

---@class tnp.Stream
---@field key tnp.LazyKey
---@field ticks integer how many have been taken
---@field first_tick tnp.Array? where they start, if not at 0

local streams = {}

local int64 = dtypes.int64

-- Arrays, so that a compiled function reads them afresh at each call, like any that it closes over.
local seed, first_tick = memory.keep(constants.scalar(0, int64)), memory.keep(constants.scalar(0, int64))
local seed_value = ffi.cast(int64.pointer, seed._address)
local tick_value = ffi.cast(int64.pointer, first_tick._address)

local last_fresh_seed = ffi.cast("int64_t", seed._address) * 65599 + os.time() * 1000003 + os.clock() * 1e6

---A seed that differs between calls, and between Lua states.
---@return ffi.cdata*
function streams.fresh_seed()
  last_fresh_seed = last_fresh_seed + 2 ^ 47 + 1
  return last_fresh_seed
end

seed_value[0] = streams.fresh_seed()

---@param verb string
local function check_outermost(verb)
  local context = scopes.current()
  if context.stack or context.stream then
    errors.raise("the seed cannot be %s inside a transform or a loop; do that before the call", verb)
  end
end

---@param value integer|ffi.cdata*
---@param ticks? integer|ffi.cdata* how many count as taken
function streams.seed(value, ticks)
  check_outermost "set"
  seed_value[0], tick_value[0] = value, ticks or 0
end

---@return ffi.cdata* seed, ffi.cdata* ticks
function streams.position()
  check_outermost "read"
  return seed_value[0], tick_value[0]
end

---Takes a tick of the current stream.
---@return tnp.LazyKey
function streams.take()
  local stream = scopes.current().stream
  if stream then
    local tick = stream.ticks
    stream.ticks = tick + 1
    return function()
      return ops.threefry(stream.key(), stream.first_tick and stream.first_tick + tick or tick)
    end
  end
  local key, tick = seed_value[0], tick_value[0]
  tick_value[0] = tick + 1
  return function() return ops.threefry(constants.scalar(key, int64), constants.scalar(tick, int64)) end
end

---Takes a tick of the shared stream, and gives the random bits of the first element that it would draw.
---@return ffi.cdata*|any
function streams.first_bits()
  local key = lib.tnp_threefry(seed_value[0], tick_value[0])
  tick_value[0] = tick_value[0] + 1
  return (lib.tnp_threefry(key, 0))
end

---The stream for one row of a map or a loop.
---@param key tnp.LazyKey
---@param row any its number from 0: a Lua number, an array, or a function that gives one
---@return tnp.Stream
function streams.for_row(key, row)
  return {
    ticks = 0,
    key = function() return ops.threefry(key(), type(row) == "function" and row() or row) end,
  }
end

---The stream to use while tracing a compiled function. The program must then be run through `lend`.
---@return tnp.Stream
function streams.traced()
  return { ticks = 0, key = function() return seed end, first_tick = first_tick }
end

-- The counter as 32-bit halves, the low one first: in the interpreter, a 64-bit sum would allocate.
local tick_halves = ffi.cast("uint32_t *", tick_value)

local function advanced(ticks, ...)
  local low = tick_halves[0] + ticks
  tick_halves[0], tick_halves[1] = low % 2 ^ 32, (tick_halves[1] + math.floor(low / 2 ^ 32)) % 2 ^ 32
  return ...
end

local function restored(key, tick, ...)
  seed_value[0], tick_value[0] = key, tick
  return scopes.unprotect(...)
end

---Calls `run(...)`, a program that takes this many ticks. Programs read the shared stream's arrays, so if
---another stream is current, its state is put in those for the call.
---@param ticks integer
---@param run function
function streams.lend(ticks, run, ...)
  local stream = scopes.current().stream
  if not stream then return advanced(ticks, run(...)) end
  local key, tick = seed_value[0], tick_value[0]
  seed_value[0], tick_value[0] = stream.key():item(), stream.ticks
  stream.ticks = stream.ticks + ticks
  return restored(key, tick, pcall(run, ...))
end

return streams
