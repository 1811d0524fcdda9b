-- Primitives that partition each line along the last axis, in linear time on the CPU.
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local lib = require "tnp.base.ffi"
local primitive = require "tnp.primitives.primitive"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

---@class tnp.Ops
local ops = require "tnp.primitives"

---@param name string
---@param gives_positions boolean
---@param vjp tnp.VJP
---@return fun(x: tnp.Array, ranks: integer[]): tnp.Array
local function define(name, gives_positions, vjp)
  local routine, record = lib.tnp_partition_routine(gives_positions), nil
  record = primitive.define {
    name = name,
    opcode = "routine",
    encode = function(operation, ranks)
      operation.routine = routine
      primitive.set_values(operation, ranks)
    end,
    describe = function(operands, _, device)
      local x = operands[1]
      return { storage.placeholder(shapes.of(x), gives_positions and dtypes.int64 or dtypes.of(x), device) }
    end,
    vjp = vjp,
    batch = function(operands, _, ranks) return dispatch.apply(record, ranks, operands) end,
  }
  return function(x, ranks) return dispatch.apply(record, ranks, { x })[1] end
end

---Of real numbers of 32 or 64 bits. The ranks count from 0, and rise.
ops.partition = define("partition", false, function(g, operands, results)
  -- The result is a permutation of the operand, so sorting both pairs their elements up.
  local x, last = operands[1], operands[1]._ndim
  local by_rank = ops.gather(g[1], ops.argsort(results[1], last), last)
  return { ops.scatter_add(ops.zeros_view(x), ops.argsort(x, last), by_rank, last) }
end)

---Positions from 1. Equal values keep their order.
ops.argpartition = define("argpartition", true, primitive.no_gradient)

return ops
