-- Seeding, saved states, and the generators that `default_rng` makes. A generator's state is an array, so a
-- compiled function that closes over it reads and advances it at each call.
local Mapping = require "tnp.transforms.batching.mapping"
local api = require "tnp.base.api"
local constants = require "tnp.runtime.constants"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local ops = require "tnp.primitives"
local raw_pairs = require "tnp.base.raw_pairs"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local streams = require "tnp.primitives.streams"
local values = require "tnp.array.values"
local writes = require "tnp.array.writes"

local int64, raise = dtypes.int64, errors.raise

---@class tnp.random
local M, takes = api.module()

---@class tnp.Generator: tnp.random
---@field state tnp.Array the key, and the number of ticks taken
---@field [string] fun(self: tnp.Generator, ...: any): any each function of `tnp.random`, as a method
local Generator = {}
Generator.__index = Generator

---@return integer|ffi.cdata*
local function parse_seed(seed)
  local is_ffi_integer = type(seed) == "cdata" and constants.kind_of(seed) == "i"
  return is_ffi_integer and seed or shapes.whole(seed, "the seed")
end

---@return tnp.Array
local function parse_state(state)
  if not (storage.is_array(state) and dtypes.of(state) == int64 and shapes.has(state, { 2 })) then
    raise("takes the array that get_state gave, not %s", errors.show(state))
  end
  return state
end

takes.seed = "seed"
---Restarts the stream of random numbers. One seed gives the same numbers on every device, compiled or not.
---
---    tnp.random.seed(42)
---    local first = tnp.random.rand(3)
---    tnp.random.seed(42)
---    print(tnp.array_equal(tnp.random.rand(3), first)) --> true
---@param seed integer|ffi.cdata*
function M.seed(seed) streams.seed(parse_seed(seed)) end

takes.get_state = ""
---The current state of the stream, as an array that can be saved.
---
---    tnp.save("stream.npy", tnp.random.get_state())
---    local draw = tnp.random.random()
---    tnp.random.set_state(tnp.load "stream.npy")
---    print(tnp.random.random() == draw) --> true
---@return tnp.Array
function M.get_state() return constants.from_list({ streams.position() }, { 2 }, int64) end

takes.set_state = "saved"
---Returns the stream to a state that `get_state` gave.
---
---    local saved = tnp.random.get_state()
---    local draw = tnp.random.random()
---    tnp.random.set_state(saved)
---    print(tnp.random.random() == draw) --> true
---@param saved tnp.Array
function M.set_state(saved) streams.seed(unpack(values.tolist(parse_state(saved)))) end

---@param seed integer|ffi.cdata*
---@return tnp.Array
local function first_state(seed) return constants.from_list({ ffi.cast("int64_t", seed), 0 }, { 2 }, int64) end

takes.default_rng = "seed?"
---A generator with a stream of its own. It has the other functions of `tnp.random` as methods, and gives the
---numbers that they give after `seed(seed)`.
---
---    local rng = tnp.random.default_rng(1)
---    print(rng:randint(1, 7, 5)) --> [3 2 4 3 1]
---@param seed? integer|ffi.cdata*|table by default, one that differs from call to call
---@return tnp.Generator
function M.default_rng(seed)
  local state = first_state(type(seed) == "nil" and streams.fresh_seed() or parse_seed(seed))
  return setmetatable({ state = scopes.current().stack and ops.copy(state, nil, 0) or state }, Generator)
end

---A map would give every row the same numbers, since its rows run at once.
local function refuse_under_map()
  local stack = scopes.current().stack
  while stack do
    if getmetatable(stack.layer) == Mapping then
      raise "a generator cannot draw inside a map; map over its draws, or call tnp.random's own function"
    end
    stack = stack.below
  end
end

local ONE_TICK = { 0, 1 }

---@param draw function one of tnp.random's
---@return function
local function on_own_stream(draw)
  return function(generator, ...)
    refuse_under_map()
    local state = ops.copy(generator.state, nil, 0)
    local function key() return ops.select(state, 1, 1) end
    local stream = { key = key, first_tick = ops.select(state, 1, 2), ticks = 0 }
    local result = scopes.run({ stream = stream }, draw, ...)
    writes.assign(generator.state, state + convert.asarray(ONE_TICK, int64))
    return result
  end
end

local METHODS = {
  seed = function(generator, seed) writes.assign(generator.state, first_state(parse_seed(seed))) end,
  get_state = function(generator) return ops.copy(generator.state, nil, 0) end,
  set_state = function(generator, saved) writes.assign(generator.state, parse_state(saved)) end,
}

---Makes a method of each of the public functions.
---@param namespace table
function M.add_methods(namespace)
  for name, public in raw_pairs(namespace) do
    local method = METHODS[name] or on_own_stream(public)
    Generator[name] = name ~= "default_rng"
        and errors.named("generator:" .. name, function(generator, ...)
          if getmetatable(generator) ~= Generator then raise("call it with a colon, as rng:%s(...)", name) end
          return errors.pass(method(generator, ...))
        end)
      or nil
  end
end

return M
