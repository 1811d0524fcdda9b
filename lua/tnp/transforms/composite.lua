-- A composite is an operation defined in primitives, for which a device may have a kernel of its own.
-- Each use asks the device, and runs either that kernel or the definition. See docs/kernels.md.
local Mapping = require "tnp.transforms.batching.mapping"
local dispatch = require "tnp.runtime.dispatch"
local eager = require "tnp.runtime.eager"
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local primitive = require "tnp.primitives.primitive"
local pullbacks = require "tnp.transforms.autodiff.pullbacks"
local raw_pairs = require "tnp.base.raw_pairs"
local scopes = require "tnp.runtime.scopes"

---@class tnp.Composite
---@field name string
---@field kind integer its tnp_composite_kind
---@field struct string which member of tnp_composite holds its geometry
---@field geometry fun(operands: tnp.Array[], params: any): table that member's fields, by name
---@field describe tnp.Describe
---@field definition fun(operands: tnp.Array[], params: any): tnp.Array[]
---@field vjp? tnp.VJP that of the definition by default
---@field batch? tnp.BatchRule likewise
---@field linear? boolean as a primitive's
---@field reads? fun(number: integer, followed: any[]): any likewise

local composite = {}

local Composite = ffi.typeof "tnp_composite"
local BYTES = ffi.sizeof(Composite) --[[@as integer]]

---The gradients of a composite's wanted operands, found by differentiating its definition.
---@param definition fun(operands: tnp.Array[], params: any): tnp.Array[]
---@return tnp.VJP
function composite.derivative_of(definition)
  return function(g, operands, _, params, wanted)
    local gradients = pullbacks.through(
      function(inputs) return definition(inputs, params) end,
      operands,
      wanted,
      g
    )
    return pullbacks.spread(gradients, wanted, #operands)
  end
end

---@param definition fun(operands: tnp.Array[], params: any): tnp.Array[]
---@return tnp.BatchRule
function composite.batching_of(definition)
  return function(operands, mapped, params, size)
    return Mapping.over(function(rows) return definition(rows, params) end, operands, mapped, size)
  end
end

---@param spec tnp.Composite
---@return fun(operands: tnp.Array[], params: any): tnp.Array[]
function composite.define(spec)
  local vjp = spec.vjp or composite.derivative_of(spec.definition)
  local batch = spec.batch or composite.batching_of(spec.definition)
  -- The primitive's parameters are a `use`: the caller's parameters, and the geometry for these operands.
  local record = primitive.define {
    name = spec.name,
    opcode = "composite",
    linear = spec.linear,
    reads = spec.reads,
    encode = function(operation, use)
      operation.count = BYTES / 8
      ffi.copy(operation.values, use.geometry, BYTES)
    end,
    describe = function(operands, use, device) return spec.describe(operands, use.params, device) end,
    vjp = function(g, operands, results, use, wanted) return vjp(g, operands, results, use.params, wanted) end,
    batch = function(operands, mapped, use, size) return batch(operands, mapped, use.params, size) end,
  }

  return function(operands, params)
    local geometry = Composite(spec.kind) --[[@as any]]
    geometry[spec.struct] = spec.geometry(operands, params)
    local use = { params = params, geometry = geometry }
    local operation = eager.encode(record, use, operands, scopes.current().device)
    local results = spec.describe(operands, params, operation.device)
    local inputs, outputs = eager.pointers_to(operands), eager.pointers_to(results)
    if lib.tnp_has_kernel(operation, inputs, #operands, outputs, #results) == 0 then
      return spec.definition(operands, params)
    end
    return dispatch.apply(record, use, operands)
  end
end

---A copy of some parameters, with changes.
---@generic T: table
---@param params T
---@param changes table
---@return T
function composite.with(params, changes)
  for name, value in raw_pairs(params) do
    if type(changes[name]) == "nil" then changes[name] = value end
  end
  return changes
end

return composite
