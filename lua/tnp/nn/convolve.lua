-- Convolution: a routine on the CPU, and one matrix product of all the windows elsewhere.
--
-- The sum of a convolution's features times their gradient is linear in the images, in the filters and
-- in that gradient. The primitive is its derivative by any one of the three, and so is its own gradient.
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local eager = require "tnp.runtime.eager"
local lib = require "tnp.base.ffi"
local ops = require "tnp.primitives"
local primitive = require "tnp.primitives.primitive"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local windows = require "tnp.nn.windows"

---@class tnp.Convolution
---@field wanted integer the role of the result; the operands have the other two, in order
---@field sweeps tnp.Sweep[]
---@field inputs integer
---@field outputs integer
---@field set_ndim integer how many leading axes, added by maps, the filters have too

local IMAGES, FILTERS, FEATURES = 1, 2, 3

local routine = lib.tnp_convolution_routine()

---@type tnp.Primitive
local convolution

---@param params tnp.Convolution
---@param wanted integer
---@param set_ndim integer
---@param operands tnp.Array[]
---@return tnp.Array[]
local function apply(params, wanted, set_ndim, operands)
  local changed = { sweeps = params.sweeps, inputs = params.inputs, outputs = params.outputs }
  changed.wanted, changed.set_ndim = wanted, set_ndim
  return dispatch.apply(convolution, changed, operands)
end

---@param operands tnp.Array[]
---@param params tnp.Convolution
---@return tnp.Shape
local function result_shape(operands, params)
  local down, across = params.sweeps[1], params.sweeps[2]
  local planes = operands[params.wanted == IMAGES and 2 or 1]
  local leading =
    shapes.part(shapes.of(planes), 1, params.wanted == FILTERS and params.set_ndim or planes._ndim - 3)
  local own_axes = {
    [IMAGES] = { down.length, across.length, params.inputs },
    [FILTERS] = { down.size, across.size, params.inputs, params.outputs },
    [FEATURES] = { down.count, across.count, params.outputs },
  }
  return shapes.join(leading, own_axes[params.wanted])
end

convolution = primitive.define {
  name = "conv2d",
  opcode = "routine",
  encode = function(operation, params)
    local down, across = params.sweeps[1], params.sweeps[2]
    operation.routine = routine
    primitive.set_values(
      operation,
      { params.wanted - 1, down.stride, down.before, across.stride, across.before }
    )
  end,
  describe = function(operands, params, device)
    return { storage.placeholder(result_shape(operands, params), dtypes.of(operands[1]), device) }
  end,
  vjp = function(g, operands, _, params, wanted)
    local by_role, gradients = shapes.splice(operands, params.wanted, 0, g), {}
    for i = 1, 2 do
      local role = i < params.wanted and i or i + 1
      gradients[i] = wanted[i]
        and apply(params, role, params.set_ndim, shapes.splice(by_role, role, 1, {}))[1]
    end
    return gradients
  end,
  batch = function(operands, mapped, params, size)
    local shares_filters = params.wanted ~= FILTERS and not mapped[params.wanted == IMAGES and 1 or 2]
    if shares_filters and params.set_ndim == 0 then return dispatch.apply(convolution, params, operands) end
    local batches = { ops.batched(operands[1], mapped[1], size), ops.batched(operands[2], mapped[2], size) }
    return apply(params, params.wanted, params.set_ndim + 1, batches)
  end,
}

---@param x tnp.Array of float32 or float64
---@param w tnp.Array
---@param sweeps tnp.Sweep[]
---@return tnp.Array
return function(x, w, sweeps)
  local height, width, inputs, outputs = unpack(shapes.of(w))
  local operands = { x, ops.cast(w, dtypes.of(x)) }
  if (scopes.current().device or eager.device_of(operands)) == 0 then
    local params = { wanted = FEATURES, sweeps = sweeps, inputs = inputs, outputs = outputs, set_ndim = 0 }
    return dispatch.apply(convolution, params, operands)[1]
  end
  local patches = ops.concatenate(windows.taps(windows.padded(x, sweeps, 0), sweeps), x._ndim)
  return ops.matmul(patches, ops.reshape(operands[2], { height * width * inputs, outputs }))
end
