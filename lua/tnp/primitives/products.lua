-- `prod` and `cumprod`. A partial product may overflow or underflow even if the result fits, so floats go
-- through the core's cumulative product, which tracks the exponent separately.
local constants = require "tnp.runtime.constants"
local dtypes = require "tnp.runtime.dtypes"
local shapes = require "tnp.runtime.shapes"

---@class tnp.Ops
local ops = require "tnp.primitives.ops"

---`x` shifted by `by` places along an axis, in either direction, with `fill` in the vacated places.
---@param x tnp.Array
---@param axis integer
---@param by integer
---@param fill number
---@return tnp.Array
local function shifted(x, axis, by, fill)
  local kept = math.max(shapes.length(x, axis) - math.abs(by), 0)
  local background = ops.broadcast(constants.scalar(fill, dtypes.of(x)), shapes.of(x))
  if kept == 0 then return background end
  local part = ops.narrow(x, axis, 1 + math.max(-by, 0), kept)
  return ops.update(background, part, { [axis] = { 1 + math.max(by, 0), kept, 1 } })
end

local function product_before(x, axis) return ops.cumprod(shifted(x, axis, 1, 1), axis) end

local function last_of(x, axis) return ops.narrow(x, axis, shapes.length(x, axis), 1) end

---`a * b`, but with 0 times infinity as 0: the infinity is assumed to be a finite product that overflowed.
local function times(a, b) return ops.where(ops.equal(a, 0), ops.weigh(b, a), ops.weigh(a, b)) end

---For each element, the product of the others along an axis. Dividing would fail at a zero.
---@param x tnp.Array
---@param axis integer
---@return tnp.Array
function ops.product_of_others(x, axis)
  return times(product_before(x, axis), ops.flip(product_before(ops.flip(x, axis), axis), axis))
end

local function is_in_range(x)
  local size = ops.absolute(x)
  return ops.bitwise_and(ops.greater(size, 0), ops.less(size, math.huge))
end

local LOG_BITS = 24 -- the logarithms are summed in fixed point, with this many fraction bits, to avoid drift

---`x * 2 ^ exponents`, in two steps, since the power alone may be out of range.
---@param x tnp.Array
---@param exponents tnp.Array of int64
local function scaled(x, exponents)
  local float = dtypes.real(dtypes.of(x))
  local limit = float == dtypes.float32 and 252 or 2044
  local whole = ops.cast(ops.minimum(ops.maximum(exponents, -limit), limit), float)
  local half = ops.floor(whole / 2)
  return ops.weigh(ops.weigh(x, ops.exp2(half)), ops.exp2(whole - half)) -- `*` would mix complex parts
end

---The kernels track the exponent only for real products. For a complex one, this scales the factors by powers
---of 2 so that every partial product is near 1, and undoes that in the result.
---@param scan fun(x: tnp.Array, axis: integer): tnp.Array
---@return fun(x: tnp.Array, axis: integer): tnp.Array
local function kept_in_range(scan)
  local function rescaled(x, axis)
    local logs = ops.log2(ops.where(is_in_range(x), ops.stop_gradient(ops.absolute(x)), 1))
    local exponents = ops.right_shift(ops.cumsum(ops.cast(logs * 2 ^ LOG_BITS, dtypes.int64), axis), LOG_BITS)
    return scaled(scan(scaled(x, shifted(exponents, axis, 1, 0) - exponents), axis), exponents)
  end
  return function(x, axis) return (dtypes.of(x).kind == "c" and rescaled or scan)(x, axis) end
end

local running_product = ops.define_along_axis("cumprod", function(g, x, axis)
  -- Solves later[i] = g[i] + x[i + 1] * later[i + 1] by recursive doubling, which needs no division.
  local later, factor, reach = g, shifted(x, axis, -1, 0), 1
  while reach < shapes.length(x, axis) do
    later = later + times(factor, shifted(later, axis, -reach, 0))
    factor, reach = times(factor, shifted(factor, axis, -reach, 0)), 2 * reach
  end
  return times(product_before(x, axis), later)
end)

---In the operand's own type.
ops.cumprod = kept_in_range(running_product)

---A running product of which only the last element is read, which makes its derivative cheaper.
local final_product = ops.define_along_axis("prod", function(g, x, axis)
  -- The product of the others may be out of range while the whole product is not. Then divide the whole by `x`.
  local others, whole = ops.product_of_others(x, axis), ops.prod(x, { axis }, true)
  local divides = ops.bitwise_and(is_in_range(whole), ops.invert(is_in_range(others)))
  return last_of(g, axis) * ops.where(divides, whole / ops.where(divides, x, 1), others)
end, "cumprod")
final_product = kept_in_range(final_product)

---Over `axes`, or all of them. Small integers are multiplied in 64 bits unless a type is given.
---@param x tnp.Array
---@param axes? integer[]
---@param keepdims? boolean
---@param dtype? tnp.DType
---@return tnp.Array
function ops.prod(x, axes, keepdims, dtype)
  local is_reduced, order, kept, count = {}, {}, {}, 1
  for _, axis in ipairs(axes or shapes.range(1, x._ndim)) do
    is_reduced[axis], count = true, count * shapes.length(x, axis)
  end
  if count <= 2 or not (dtype or dtypes.of(x)).inexact then
    return ops.unordered_prod(x, axes, keepdims, dtype)
  end

  x = ops.cast(x, dtype or dtypes.of(x))
  if x._ndim == 1 and not keepdims then return ops.copy(ops.select(final_product(x, 1), 1, count)) end
  local reduced = {}
  for axis, length in ipairs(shapes.of(x)) do
    table.insert(is_reduced[axis] and reduced or order, axis)
    if keepdims or not is_reduced[axis] then table.insert(kept, is_reduced[axis] and 1 or length) end
  end
  local factors = ops.reshape(ops.transpose(x, shapes.join(order, reduced)), { shapes.size(kept), count })
  return ops.copy(ops.reshape(last_of(final_product(factors, 2), 2), kept))
end
