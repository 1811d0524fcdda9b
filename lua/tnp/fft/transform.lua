-- The one Fourier transform that tnp.fft is built on: a routine on the CPU, and a composition elsewhere.
local composed = require "tnp.fft.composed"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local lib = require "tnp.base.ffi"
local primitive = require "tnp.primitives.primitive"
local raw_pairs = require "tnp.base.raw_pairs"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

---A transform of an operand that is padded with zeros. Its transpose is of the same form.
---@class tnp.Fourier
---@field axis integer
---@field length integer no less than the operand's
---@field sign integer of the exponent
---@field root_power integer the result is divided by the square root of the length, this many times
---@field kept integer how much of the result is kept
---@field dtype tnp.DType of the result; a real one keeps the real part

local transform

---@param params tnp.Fourier
---@param changes table
---@return tnp.Fourier
local function with(params, changes)
  for name, value in raw_pairs(params) do
    changes[name] = changes[name] or value
  end
  return changes
end

local routine = lib.tnp_fourier_routine()

local fourier = primitive.define {
  name = "fft",
  opcode = "routine",
  linear = true,
  encode = function(operation, params)
    operation.routine, operation.axis = routine, params.axis - 1
    primitive.set_values(operation, { params.length, params.sign, params.root_power })
  end,
  describe = function(operands, params, device)
    local shape = shapes.splice(shapes.of(operands[1]), params.axis, 1, { params.kept })
    return { storage.placeholder(shape, params.dtype, device) }
  end,
  vjp = function(g, operands, _, params)
    local x = operands[1]
    return { transform(g[1], with(params, { kept = shapes.length(x, params.axis), dtype = dtypes.of(x) })) }
  end,
  batch = function(operands, _, params)
    return { transform(operands[1], with(params, { axis = params.axis + 1 })) }
  end,
}

---@param x tnp.Array of the result's precision, real or complex
---@param params tnp.Fourier
---@return tnp.Array
function transform(x, params)
  if (scopes.current().device or x._device) ~= 0 then return composed(x, params) end
  return dispatch.apply(fourier, params, { x })[1]
end

return transform
