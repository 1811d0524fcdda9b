-- Convolution as a composite. Its definition copies out all the windows and does one matrix product (im2col).
--
-- Three arrays take part: the images, the filters, and the features (the output). Given any two, the composite
-- computes the third: the forward pass, or the gradient of the images or of the filters from that of the
-- features. So its derivatives are the same composite with another `wanted`.
local composite = require "tnp.transforms.composite"
local dtypes = require "tnp.runtime.dtypes"
local lib = require "tnp.base.ffi"
local ops = require "tnp.primitives"
local primitive = require "tnp.primitives.primitive"
local pullbacks = require "tnp.transforms.autodiff.pullbacks"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local windows = require "tnp.nn.windows"

---@class tnp.Convolution
---@field wanted integer the role of the result; the operands have the other two, in order
---@field sweeps tnp.Sweep[]
---@field groups integer
---@field inputs integer of one group
---@field outputs integer of one group
---@field set_ndim integer how many leading axes the filters have; only maps add these

local IMAGES, FILTERS, FEATURES = 1, 2, 3

local convolve = {}

---The axes that the images and the features have before their last three.
---@param operands tnp.Array[]
---@param params tnp.Convolution
---@return tnp.Shape
local function leading_shape(operands, params)
  local planes = operands[params.wanted == IMAGES and 2 or 1]
  return shapes.part(shapes.of(planes), 1, planes._ndim - 3)
end

---@param operands tnp.Array[]
---@param params tnp.Convolution
---@return tnp.Shape
local function result_shape(operands, params)
  local down, across, groups = params.sweeps[1], params.sweeps[2], params.groups
  local leading = leading_shape(operands, params)
  if params.wanted == FILTERS then leading = shapes.part(leading, 1, params.set_ndim) end
  local own_axes = {
    [IMAGES] = { down.length, across.length, groups * params.inputs },
    [FILTERS] = { down.size, across.size, params.inputs, groups * params.outputs },
    [FEATURES] = { down.count, across.count, groups * params.outputs },
  }
  return shapes.join(leading, own_axes[params.wanted])
end

---@param operands tnp.Array[]
---@param params tnp.Convolution
---@return table
local function geometry(operands, params)
  local leading = leading_shape(operands, params)
  return {
    wanted = params.wanted - 1,
    sets = shapes.size(leading, 1, params.set_ndim),
    images = shapes.size(leading, params.set_ndim + 1),
    groups = params.groups,
    inputs = params.inputs,
    outputs = params.outputs,
    down = params.sweeps[1],
    across = params.sweeps[2],
  }
end

---@param operands tnp.Array[] the images and the filters
---@param params tnp.Convolution
---@return tnp.Array
local function features_by_patches(operands, params)
  local x, w, sweeps, sizes = operands[1], operands[2], params.sweeps, geometry(operands, params)
  local sets, groups, inputs, taps = sizes.sets, sizes.groups, sizes.inputs, sweeps[1].size * sweeps[2].size
  local pixels = sizes.images * sweeps[1].count * sweeps[2].count
  local patches = ops.concatenate(windows.taps(windows.padded(x, sweeps, 0), sweeps), x._ndim)
  patches = ops.moveaxis(ops.reshape(patches, { sets, pixels, taps, groups, inputs }), 4, 2)
  local products = ops.matmul(
    ops.reshape(patches, { sets, groups, pixels, taps * inputs }),
    ops.moveaxis(ops.reshape(w, { sets, taps * inputs, groups, sizes.outputs }), 3, 2)
  )
  local features = ops.moveaxis(products, 2, 3)
  return ops.reshape(groups > 1 and ops.copy(features) or features, result_shape(operands, params))
end

---@param operands tnp.Array[]
---@param params tnp.Convolution
---@return tnp.Array[]
local function definition(operands, params)
  if params.wanted == FEATURES then return { features_by_patches(operands, params) } end
  local forward = composite.with(params, { wanted = FEATURES })
  local zeros = ops.full(result_shape(operands, params), 0, dtypes.of(operands[1]), operands[2]._device)
  return pullbacks.through(
    function(factors) return { features_by_patches(factors, forward) } end,
    shapes.splice({ operands[1] }, params.wanted, 0, { zeros }),
    { params.wanted == IMAGES, params.wanted == FILTERS },
    { operands[2] }
  )
end

local convolution

convolution = composite.define {
  name = "conv2d",
  kind = lib.TNP_CONVOLUTION,
  struct = "convolution",
  geometry = geometry,
  definition = definition,
  reads = primitive.reads_the_other,
  describe = function(operands, params, device)
    return { storage.placeholder(result_shape(operands, params), dtypes.of(operands[1]), device) }
  end,
  vjp = function(g, operands, _, params, wanted)
    local by_role, gradients = shapes.splice(operands, params.wanted, 0, g), {}
    for i = 1, 2 do
      local role = i < params.wanted and i or i + 1
      gradients[i] = wanted[i]
        and convolution(shapes.splice(by_role, role, 1, {}), composite.with(params, { wanted = role }))[1]
    end
    return gradients
  end,
  batch = function(operands, mapped, params, size)
    local shares_filters = params.wanted ~= FILTERS and not mapped[params.wanted == IMAGES and 1 or 2]
    if shares_filters and params.set_ndim == 0 then return convolution(operands, params) end
    local batches = { ops.batched(operands[1], mapped[1], size), ops.batched(operands[2], mapped[2], size) }
    return convolution(batches, composite.with(params, { set_ndim = params.set_ndim + 1 }))
  end,
}

---@param wanted integer
---@param planes tnp.Array of float32 or float64
---@param w tnp.Array
---@param sweeps tnp.Sweep[]
---@param groups integer
---@return tnp.Array
local function with_filters(wanted, planes, w, sweeps, groups)
  local params = { wanted = wanted, sweeps = sweeps, groups = groups, set_ndim = 0 }
  params.inputs, params.outputs = shapes.length(w, 3), shapes.length(w, 4) / groups
  w = ops.cast(w, dtypes.of(planes))
  return convolution(wanted == FEATURES and { planes, w } or { w, planes }, params)[1]
end

---The features of some images.
---@type fun(images: tnp.Array, w: tnp.Array, sweeps: tnp.Sweep[], groups: integer): tnp.Array
function convolve.forward(...) return with_filters(FEATURES, ...) end

---The transpose of that: images from features.
---@type fun(features: tnp.Array, w: tnp.Array, sweeps: tnp.Sweep[], groups: integer): tnp.Array
function convolve.transposed(...) return with_filters(IMAGES, ...) end

return convolve
