-- The matrix product.
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local elementwise = require "tnp.primitives.elementwise"
local errors = require "tnp.base.errors"
local primitive = require "tnp.primitives.primitive"
local shapes = require "tnp.runtime.shapes"

---@class tnp.Ops
local ops = require "tnp.primitives.ops"

local splice = shapes.splice

local SHORT_VECTOR = 16 -- up to here, a product and a sum take less time to set up than matrices do

local product

local matmul = primitive.define {
  name = "matmul",
  reads = primitive.reads_the_other,
  vjp = function(g, operands, _, _, wanted)
    local a, b = operands[1], operands[2]
    return {
      wanted[1] and ops.sum_like(product(g, ops.matrix_transpose(b)), a) or nil,
      wanted[2] and ops.sum_like(product(ops.matrix_transpose(a), g), b) or nil,
    }
  end,
  batch = function(operands, mapped)
    local aligned = elementwise.align(operands, mapped)
    return product(aligned[1], aligned[2])
  end,
}

---Of two stacks of matrices. A stack times one matrix is done as a single, taller product.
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

---As NumPy's, for vectors too.
---@param a tnp.ArrayLike
---@param b tnp.ArrayLike
---@return tnp.Array
function ops.matmul(a, b)
  a, b = convert.promote(a, b)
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
  if dtypes.of(a).narrow then
    return ops.cast(ops.matmul(ops.cast(a, dtypes.float32), ops.cast(b, dtypes.float32)), dtypes.of(a))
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
