-- Defines a primitive: how it is encoded for the core, its derivative, and its batching rule. Shape rules are
-- in the core, since its compiler needs them too.
local lib = require "tnp.base.ffi"

---Given the gradient `g` of the result, the gradients of the operands that `wanted` marks. nil is zero.
---@alias tnp.VJP fun(g: any, operands: tnp.Array[], result: any, params: any, wanted: any[], reached?: any): table

---The result for `size` rows at once, along a new first axis. The operands that `mapped` marks have that
---axis too, and there is at least one.
---@alias tnp.BatchRule fun(operands: tnp.Array[], mapped: boolean[], params: any, size: integer): any

---Gives placeholders for the results. A primitive that has this returns a list of results, and its rules take
---and give lists too.
---@alias tnp.Describe fun(operands: tnp.Array[], params: any, device: integer): tnp.Array[]

---@class tnp.Primitive
---@field name string
---@field opcode string? the core's name for it, if that differs
---@field code integer?
---@field encode? fun(operation: any, params: any) fills in the core's tnp_operation
---@field vjp tnp.VJP
---@field has_no_gradient boolean?
---@field batch tnp.BatchRule
---@field linear boolean? its derivative reads only the shapes of the operands and the result
---@field reads? fun(number: integer, followed: any[]): any whether its derivative reads this operand's values
---@field view boolean? its result may share the operand's memory
---@field write_through? fun(base: tnp.Array, value: tnp.Array, params: any): tnp.Array the base after a write
---@field can_fail boolean? it can fail on the values of an operand
---@field describe tnp.Describe?
---@field run? fun(operands: tnp.Array[], params: any, device: integer?): any tried before the usual eager path
---@field calls_back boolean? its derivative calls a function of the user's
---@field needs_reach boolean? its derivative gets `reached`: for each result, nonzero where it is read, or false
---@field passes_through boolean? its results are its first operands, so a program leaves it out

local primitive = {}

---Every primitive defined so far.
---@type tnp.Primitive[]
primitive.all = {}

---@param record tnp.Primitive
---@return tnp.Primitive
function primitive.define(record)
  record.code = lib.tnp_opcode(record.opcode or record.name)
  record.has_no_gradient = record.vjp == primitive.no_gradient
  assert(record.code >= 0, record.name)
  table.insert(primitive.all, record)
  return record
end

---The derivative of a step function, or of one with no inexact result. A tape skips these.
---@type tnp.VJP
function primitive.no_gradient() return {} end

---The `reads` of a product: its derivative by either operand reads only the other.
function primitive.reads_the_other(number, followed) return followed[3 - number] end

---The `reads` of a gather or a scatter: its derivative reads only the second operand, the positions.
function primitive.reads_the_positions(number) return number == 2 end

---@param operation any
---@param values number[]
function primitive.set_values(operation, values)
  assert(#values <= 3 * lib.TNP_MAX_DIMS)
  operation.count = #values
  for i = 1, #values do
    operation.values[i - 1] = values[i]
  end
end

return primitive
