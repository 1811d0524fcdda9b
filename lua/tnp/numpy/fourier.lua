-- The one Fourier transform that tnp.fft and long convolutions are built on.
local composed = require "tnp.numpy.fourier_definition"
local composite = require "tnp.transforms.composite"
local dtypes = require "tnp.runtime.dtypes"
local lib = require "tnp.base.ffi"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

---The parameters of a transform, which pads its operand with zeros. Its transpose is another such transform.
---@class tnp.Fourier
---@field axis integer
---@field length integer no less than the operand's
---@field sign integer of the exponent
---@field root_power integer the result is divided by the square root of the length, this many times
---@field kept integer how much of the result is kept
---@field dtype tnp.DType of the result; a real one keeps the real part

local fourier

fourier = composite.define {
  name = "fft",
  kind = lib.TNP_FOURIER,
  struct = "fourier",
  linear = true,
  geometry = function(operands, params)
    local shape, axis = shapes.of(operands[1]), params.axis
    return {
      outer = shapes.size(shape, 1, axis - 1),
      inner = shapes.size(shape, axis + 1),
      given = shape[axis],
      kept = params.kept,
      length = params.length,
      sign = params.sign,
      root_power = params.root_power,
    }
  end,
  describe = function(operands, params, device)
    local shape = shapes.splice(shapes.of(operands[1]), params.axis, 1, { params.kept })
    return { storage.placeholder(shape, params.dtype, device) }
  end,
  definition = function(operands, params) return { composed(operands[1], params) } end,
  vjp = function(g, operands, _, params)
    local x = operands[1]
    return fourier(
      { g[1] },
      composite.with(params, { kept = shapes.length(x, params.axis), dtype = dtypes.of(x) })
    )
  end,
  batch = function(operands, _, params)
    return fourier(operands, composite.with(params, { axis = params.axis + 1 }))
  end,
}

---@param x tnp.Array of the result's precision, real or complex
---@param params tnp.Fourier
---@return tnp.Array
return function(x, params) return fourier({ x }, params)[1] end
