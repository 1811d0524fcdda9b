-- The matrix product.
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local elementwise = require "tnp.primitives.elementwise"
local errors = require "tnp.base.errors"
local primitive = require "tnp.primitives.primitive"
local shapes = require "tnp.runtime.shapes"
local weak = require "tnp.runtime.weak"

---@class tnp.Ops
local ops = require "tnp.primitives.ops"

local splice = shapes.splice

local SHORT_VECTOR = 16 -- up to this length, a multiply and a sum are cheaper to set up than a matmul

local product

---@param factor tnp.Array
---@param stack tnp.Array its gradient, before the sum over the axes that it was broadcast along
---@return tnp.Array
local function gradient_of(factor, stack) return ops.cast(ops.sum_like(stack, factor), dtypes.of(factor)) end

local matmul = primitive.define {
  name = "matmul",
  reads = primitive.reads_the_other,
  vjp = function(g, operands, _, _, wanted)
    local a, b = operands[1], operands[2]
    if dtypes.of(g).narrow then g = ops.cast(g, dtypes.float32) end -- so that a stack's sum is rounded once
    return {
      wanted[1] and gradient_of(a, product(g, ops.matrix_transpose(b))) or nil,
      wanted[2] and gradient_of(b, product(ops.matrix_transpose(a), g)) or nil,
    }
  end,
  batch = function(operands, mapped)
    local aligned = elementwise.align(operands, mapped)
    return product(aligned[1], aligned[2])
  end,
}

---Multiplies two stacks of matrices. A stack times one matrix is done as a single, taller product.
---@param a tnp.Array
---@param b tnp.Array
---@return tnp.Array
function product(a, b)
  if a._ndim > 2 and b._ndim == 2 then
    local shape = shapes.of(a)
    local rows = ops.reshape(a, { shapes.size(shape, 1, #shape - 1), shape[#shape] })
    return (ops.reshape(product(rows, b), splice(shape, #shape, 1, { shapes.length(b, 2) })))
  elseif a._ndim == 2 and b._ndim > 2 and shapes.length(b, b._ndim) == 1 then
    return ops.expand_dims(product(ops.squeeze(b, b._ndim), ops.matrix_transpose(a)), b._ndim)
  end
  return (dispatch.apply(matmul, nil, { a, b }))
end

---The core widens narrow floats as it multiplies them, so no wide copy is needed.
---@param x any
---@return boolean
local function sums_in_float32(x)
  return weak.is_strong(x) and (x._dtype == dtypes.float32.code or dtypes.of(x).narrow)
end

---As NumPy's, for vectors too.
---@param a tnp.ArrayLike
---@param b tnp.ArrayLike
---@return tnp.Array
function ops.matmul(a, b)
  if not (sums_in_float32(a) and sums_in_float32(b)) then
    a, b = convert.promote(a, b)
  end
  ---@cast a tnp.Array
  ---@cast b tnp.Array
  if a._ndim == 0 or b._ndim == 0 then
    errors.raise("shapes %s and %s: a 0-d array is no matrix; use *", shapes.text_of(a), shapes.text_of(b))
  end
  local inner, other = shapes.length(a, a._ndim), shapes.length(b, math.max(b._ndim - 1, 1))
  if inner ~= other then
    errors.raise(
      "shapes %s and %s do not align: %d ~= %d",
      shapes.text_of(a),
      shapes.text_of(b),
      inner,
      other
    )
  end

  if a._ndim == 1 and b._ndim == 1 then
    if inner <= SHORT_VECTOR then return (ops.sum(ops.multiply(a, b), nil, false, dtypes.of(a))) end
    return (ops.reshape(product(ops.reshape(a, { 1, inner }), ops.reshape(b, { inner, 1 })), {}))
  end
  local result = product(ops.pad_rank(a, 2), ops.pad_rank(b, 2, 2))
  if a._ndim == 1 then result = ops.squeeze(result, result._ndim - 1) end
  if b._ndim == 1 then result = ops.squeeze(result, result._ndim) end
  return result
end
