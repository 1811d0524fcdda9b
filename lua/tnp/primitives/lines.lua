-- Primitives that call a CPU routine on each line, or 1-d slice, along the last axis.
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local primitive = require "tnp.primitives.primitive"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

---@class tnp.Ops
local ops = require "tnp.primitives"

---@param routine any the core's tnp_routine
---@param vjp tnp.VJP
---@param dtype? tnp.DType of the result, if not the operand's
---@param growth? number the length of a result's line, divided by that of the operand's
---@return fun(x: tnp.Array, settings: integer[]): tnp.Array
local function define(routine, vjp, dtype, growth)
  local record
  record = primitive.define {
    name = ffi.string(routine.name),
    opcode = "routine",
    encode = function(operation, settings)
      operation.routine = routine
      primitive.set_values(operation, settings)
    end,
    describe = function(operands, _, device)
      local shape = shapes.of(operands[1])
      shape[#shape] = shape[#shape] * (growth or 1)
      return { storage.placeholder(shape, dtype or dtypes.of(operands[1]), device) }
    end,
    vjp = vjp,
    batch = function(operands, _, settings) return dispatch.apply(record, settings, operands) end,
  }
  return function(x, settings) return dispatch.apply(record, settings, { x })[1] end
end

---Whether work on `x` runs on the CPU. If not, callers compose other primitives, to avoid moving it there.
---@param x tnp.Array
---@return boolean
function ops.runs_on_cpu(x) return (scopes.current().device or x._device) == 0 end

---Calls one of these primitives along any axis.
---@param primitive_of_lines fun(x: tnp.Array, settings: integer[]): tnp.Array
---@param x tnp.Array
---@param axis integer
---@param settings integer[]
---@return tnp.Array
function ops.along_lines(primitive_of_lines, x, axis, settings)
  local lines = primitive_of_lines(ops.moveaxis(x, axis, x._ndim), settings)
  return axis == x._ndim and lines or ops.copy(ops.moveaxis(lines, x._ndim, axis))
end

---For real numbers of 32 or 64 bits. The settings are the ranks to partition at: from 0, in ascending order.
ops.partition = define(lib.tnp_partition_routine(false), function(g, operands, results)
  -- The result is a permutation of the operand, so sorting both pairs their elements up.
  local x, last = operands[1], operands[1]._ndim
  local by_rank = ops.gather(g[1], ops.argsort(results[1], last), last)
  return { ops.scatter_add(ops.zeros_view(x), ops.argsort(x, last), by_rank, last) }
end)

---Positions from 1. Equal values keep their order.
ops.argpartition = define(lib.tnp_partition_routine(true), primitive.no_gradient, dtypes.int64)

---The setting is 1 if the first bit is the lowest, and otherwise 0.
ops.packbits = define(lib.tnp_bit_packing_routine(false), primitive.no_gradient, dtypes.uint8, 1 / 8)
ops.unpackbits = define(lib.tnp_bit_packing_routine(true), primitive.no_gradient, dtypes.uint8, 8)

return ops
