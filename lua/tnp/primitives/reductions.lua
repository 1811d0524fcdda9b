-- Primitives that run along axes: reductions, prefix sums and sorts.
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local primitive = require "tnp.primitives.primitive"
local shapes = require "tnp.runtime.shapes"

---@class tnp.Ops
local ops = require "tnp.primitives.ops"

local apply = dispatch.apply

---@class tnp.Reduction
---@field mask integer a bit for each reduced axis
---@field keepdims boolean?
---@field dtype tnp.DType?

---@param params tnp.Reduction
---@param axis integer
---@return boolean
local function is_reduced(params, axis) return bit.band(params.mask, bit.lshift(1, axis - 1)) ~= 0 end

---@param x tnp.Array
---@param axes integer[]?
---@return integer
local function mask_of(x, axes)
  if not axes then return bit.lshift(1, x._ndim) - 1 end
  local mask = 0
  for i = 1, #axes do
    mask = bit.bor(mask, bit.lshift(1, axes[i] - 1))
  end
  return mask
end

---A reduction's result, or its gradient, made to broadcast against its operand `x`.
---@param y tnp.Array
---@param x tnp.Array
---@param params tnp.Reduction
---@return tnp.Array
local function with_kept_axes(y, x, params)
  if y._ndim == 0 or y._ndim == x._ndim then return y end
  local shape = shapes.of(x)
  for axis = 1, #shape do
    if is_reduced(params, axis) then shape[axis] = 1 end
  end
  return (ops.reshape(y, shape))
end

---@param name string
---@param vjp tnp.VJP
---@return tnp.Primitive
local function reduction(name, vjp)
  local record
  record = primitive.define {
    name = name,
    vjp = vjp,
    encode = function(operation, params)
      operation.count, operation.values[0], operation.values[1] = 2, params.mask, params.keepdims and 1 or 0
      if params.dtype then operation.dtype = params.dtype.code end
    end,
    batch = function(operands, _, params)
      return apply(
        record,
        { mask = 2 * params.mask, keepdims = params.keepdims, dtype = params.dtype },
        operands
      )
    end,
  }
  return record
end

---@param record tnp.Primitive
---@return fun(x: tnp.Array, axes?: integer[], keepdims?: boolean, dtype?: tnp.DType): tnp.Array
local function accumulating(record)
  return function(x, axes, keepdims, dtype)
    dtype = dtype or dtypes.accumulator(dtypes.of(x))
    local params = { mask = mask_of(x, axes), keepdims = keepdims, dtype = dtype }
    if not dtype.narrow then return (apply(record, params, { x })) end
    params.dtype = dtypes.float32
    return ops.cast(apply(record, params, { ops.cast(x, dtype) }), dtype)
  end
end

local sum = reduction("sum", function(g, operands, _, params)
  local x = operands[1]
  return { ops.stretch(with_kept_axes(ops.cast(g, dtypes.of(x)), x, params), shapes.of(x)) }
end)
sum.linear = true

---Over `axes`, or all of them. Small integers are summed in 64 bits unless a type is given.
ops.sum = accumulating(sum)

---Sums `g` over the axes along which `like` was broadcast to it.
---@param g tnp.Array
---@param like tnp.Array
---@return tnp.Array
function ops.sum_like(g, like)
  if shapes.match(g, like) then return g end
  local extra, axes = g._ndim - like._ndim, {}
  for axis = 1, g._ndim do
    if axis <= extra or like._shape[axis - extra - 1] ~= g._shape[axis - 1] then axes[#axes + 1] = axis end
  end
  local total = ops.sum(g, axes, extra == 0)
  return total._ndim == like._ndim and total or ops.reshape(total, shapes.of(like))
end

---@param x tnp.Array
---@param axes? integer[]
---@param keepdims? boolean
---@return tnp.Array
function ops.any(x, axes, keepdims) return ops.sum(x, axes, keepdims, dtypes.bool) end

---@param x tnp.Array
---@param axes? integer[]
---@param keepdims? boolean
---@return tnp.Array
function ops.all(x, axes, keepdims) return ops.unordered_prod(x, axes, keepdims, dtypes.bool) end

---Over `axes`, or all of them, in the order that is quickest. `ops.prod` decides when that is safe.
ops.unordered_prod = accumulating(reduction("prod", function(g, operands, _, params)
  local x = ops.cast(operands[1], params.dtype)
  local gradient = with_kept_axes(g, x, params)
  for axis = 1, x._ndim do
    if is_reduced(params, axis) then
      gradient, x = gradient * ops.product_of_others(x, axis), ops.prod(x, { axis }, true)
    end
  end
  return { ops.cast(gradient, dtypes.of(operands[1])) }
end))

---@type tnp.VJP
local function share_among_ties(g, operands, result, params)
  local x = operands[1]
  local tied = ops.bitwise_or(ops.equal(x, with_kept_axes(result, x, params)), ops.not_equal(x, x)) -- NaN wins
  local count = apply(sum, { mask = params.mask, keepdims = true, dtype = dtypes.of(x) }, { tied })
  return { ops.where(tied, with_kept_axes(g, x, params) / count, 0) }
end

---@param record tnp.Primitive
---@return fun(x: tnp.Array, axes?: integer[], keepdims?: boolean): tnp.Array
local function selecting(record)
  local function run(x, axes, keepdims)
    return (apply(record, { mask = mask_of(x, axes), keepdims = keepdims }, { x }))
  end
  return function(x, axes, keepdims) return ops.widened(run, x, axes, keepdims) end
end

ops.max = selecting(reduction("max", share_among_ties))
ops.min = selecting(reduction("min", share_among_ties))

---Positions from 1, along exactly one axis, given as a list.
ops.argmax = selecting(reduction("argmax", primitive.no_gradient))
ops.argmin = selecting(reduction("argmin", primitive.no_gradient))

---@param name string
---@param vjp? fun(g: tnp.Array, x: tnp.Array, axis: integer): tnp.Array
---@param opcode? string
---@return fun(x: tnp.Array, axis: integer): tnp.Array
function ops.define_along_axis(name, vjp, opcode)
  local record
  local function run(x, axis) return (apply(record, { axis = axis }, { x })) end
  record = primitive.define {
    name = name,
    opcode = opcode,
    encode = function(operation, params) operation.axis = params.axis - 1 end,
    vjp = vjp and function(g, operands, _, params) return { vjp(g, operands[1], params.axis) } end
      or primitive.no_gradient,
    batch = function(operands, _, params) return run(operands[1], params.axis + 1) end,
  }
  return function(x, axis) return ops.widened(run, x, axis) end
end

---In the operand's own type.
ops.cumsum = ops.define_along_axis(
  "cumsum",
  function(g, _, axis) return ops.flip(ops.cumsum(ops.flip(g, axis), axis), axis) end
)

---Stable, with NaN last.
ops.sort = ops.define_along_axis(
  "sort",
  function(g, x, axis) return ops.scatter_add(ops.zeros_view(g), ops.argsort(x, axis), g, axis) end
)

---Stable; positions from 1.
ops.argsort = ops.define_along_axis("argsort")
