-- MPI's collectives as primitives. Each takes a list of arrays, so that they are sent together.
--
-- What is differentiated is the sum of every rank's target, so a derivative is itself a collective. It sends a
-- gradient for every inexact array, even one that this rank does not need, since another rank may.
local constants = require "tnp.runtime.constants"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local library = require "tnp.distributed.library"
local ops = require "tnp.primitives"
local primitive = require "tnp.primitives.primitive"
local raw_pairs = require "tnp.base.raw_pairs"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

---@class tnp.Exchange
---@field world tnp.World
---@field title string names the call when ranks disagree; at most 31 bytes
---@field argument integer the opcode that combines two values, or the root, or the other rank
---@field structure number a digest of what else the ranks must agree on

---@type table<string, fun(arrays: tnp.Array[], exchange: tnp.Exchange): tnp.Array[]>
local collectives = {}

local ADD = lib.tnp_opcode "add"

---@type tnp.Describe
local function like_operands(operands, _, device)
  local results = {}
  for i, x in ipairs(operands) do
    results[i] = storage.placeholder(shapes.of(x), dtypes.of(x), device)
  end
  return results
end

---@param name string
---@param rules { describe: tnp.Describe?, vjp: tnp.VJP?, linear: boolean?, adds_axis: boolean? }
local function define(name, rules)
  local record
  local function run(arrays, exchange) return (dispatch.apply(record, exchange, arrays)) end
  record = primitive.define {
    name = name,
    opcode = "routine",
    encode = function(operation, exchange)
      operation.routine = library.load().tnp_mpi_routine(name)
      ffi.copy(operation.label, exchange.title)
      primitive.set_values(operation, { exchange.argument, exchange.structure })
    end,
    describe = rules.describe or like_operands,
    vjp = rules.vjp or primitive.no_gradient,
    linear = rules.linear,
    batch = function(operands, mapped, exchange, size)
      local batches = {}
      for i, x in ipairs(operands) do
        batches[i] = ops.batched(x, mapped[i], size)
      end
      local results = {}
      for i, batch in ipairs(run(batches, exchange)) do
        results[i] = rules.adds_axis and ops.moveaxis(batch, 2, 1) or batch
      end
      return results
    end,
  }
  collectives[name] = run
end

---Sums one array for each inexact result over the ranks, as a step in the derivative of `exchange`.
---@param name string of the primitive
---@param exchange tnp.Exchange
---@param results tnp.Array[]
---@param addends (tnp.Array|false)[] false is zero
---@return table<integer, tnp.Array>
local function sum_for_gradient(name, exchange, results, addends)
  local places, arrays = {}, {}
  for i, result in ipairs(results) do
    if dtypes.of(result).inexact then
      table.insert(places, i)
      table.insert(arrays, addends[i] and ops.cast(addends[i], dtypes.of(result)) or ops.zeros_view(result))
    end
  end
  local sums = collectives.all_reduce(arrays, {
    world = exchange.world,
    title = "the gradient of " .. name,
    argument = ADD,
    structure = library.digest(("%s %.0f"):format(exchange.title, exchange.structure)),
  })
  local by_place = {}
  for i, place in ipairs(places) do
    by_place[place] = sums[i]
  end
  return by_place
end

---Ranks that hold the extreme value share its gradient equally.
---@type tnp.VJP
local function share_among_ties(gradients, operands, results, exchange)
  local tied = {}
  for i, x in ipairs(operands) do
    tied[i] = dtypes.of(x).inexact and ops.equal(x, results[i])
  end
  local shares = sum_for_gradient("all_reduce", exchange, results, gradients)
  local counts = sum_for_gradient("all_reduce", exchange, results, tied)
  for i, total in raw_pairs(shares) do
    shares[i] = ops.where(tied[i], total / counts[i], 0)
  end
  return shares
end

define("all_reduce", {
  vjp = function(gradients, operands, results, exchange, wanted)
    if exchange.argument == ADD then return sum_for_gradient("all_reduce", exchange, results, gradients) end
    return share_among_ties(gradients, operands, results, exchange, wanted)
  end,
})

define("all_gather", {
  linear = true,
  adds_axis = true,
  describe = function(operands, exchange, device)
    local results = {}
    for i, x in ipairs(operands) do
      results[i] =
        storage.placeholder(shapes.join({ exchange.world.size }, shapes.of(x)), dtypes.of(x), device)
    end
    return results
  end,
  vjp = function(gradients, _, results, exchange)
    local sums = sum_for_gradient("all_gather", exchange, results, gradients)
    for i, sum in raw_pairs(sums) do
      sums[i] = ops.select(sum, 1, exchange.world.rank)
    end
    return sums
  end,
})

define("broadcast", {
  linear = true,
  vjp = function(gradients, _, results, exchange)
    local sums = sum_for_gradient("broadcast", exchange, results, gradients)
    -- Every rank runs the same operations, so that higher derivatives call the same collectives on all.
    local is_root = constants.scalar(exchange.world.rank == exchange.argument, dtypes.bool)
    for i, sum in raw_pairs(sums) do
      sums[i] = ops.where(is_root, sum, 0)
    end
    return sums
  end,
})

local function no_results() return {} end

define("send", { describe = no_results })
define("receive", {})
define("barrier", { describe = no_results })

return collectives
