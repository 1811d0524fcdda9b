-- Jacobians: one reverse pass, mapped over a basis of the target.
local Mapping = require "tnp.transforms.batching.mapping"
local backward = require "tnp.transforms.autodiff.backward"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"

local jacobians = {}

---For each source, the gradients of the elements of `shape`, the target's trailing axes, one after another.
---@param recording tnp.Recording
---@param target tnp.Array
---@param shape tnp.Shape
---@param sources tnp.Array[]
---@return tnp.Array[]
local function gradients_of_elements(recording, target, shape, sources)
  local count = shapes.size(shape)
  local numbers = ops.iota(count, target)
  local basis = ops.cast(ops.equal(ops.expand_dims(numbers, 2), numbers), dtypes.of(target))
  return Mapping.over(function(rows)
    local seed = ops.stretch(ops.reshape(rows[1], shape), shapes.of(target))
    return backward(recording, { target }, { seed }, sources)
  end, { basis }, { true }, count)
end

---For each source, an array with the target's axes and then the source's.
---@param recording tnp.Recording
---@param target tnp.Array
---@param sources tnp.Array[]
---@return tnp.Array[]
function jacobians.full(recording, target, sources)
  local shape = shapes.of(target)
  local list = gradients_of_elements(recording, target, shape, sources)
  for i, rows in ipairs(list) do
    list[i] = ops.copy(ops.reshape(rows, shapes.splice(shapes.of(rows), 1, 1, shape)), nil, rows._device)
  end
  return list
end

---The Jacobian of each row of the target by the same row of the source.
---@param recording tnp.Recording
---@param target tnp.Array
---@param source tnp.Array
---@return tnp.Array
function jacobians.by_row(recording, target, source)
  if target._ndim == 0 or source._ndim == 0 or shapes.length(target, 1) ~= shapes.length(source, 1) then
    errors.raise("shapes %s and %s do not share a first axis", shapes.text_of(target), shapes.text_of(source))
  end
  local row_shape = shapes.splice(shapes.of(target), 1, 1, {})
  local rows = gradients_of_elements(recording, target, row_shape, { source })[1]
  rows = ops.reshape(rows, shapes.splice(shapes.of(rows), 1, 1, row_shape))
  return ops.copy(ops.moveaxis(rows, #row_shape + 1, 1), nil, rows._device)
end

return jacobians
