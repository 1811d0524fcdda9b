-- Roots of sums of powers, as in norms and standard deviations. The powers may overflow or underflow where
-- the root does not, so the values are scaled first. At a root of 0 the gradient is 0, as that of `abs` is.
local custom_gradient = require("tnp.transforms.autodiff.custom_gradient").custom_gradient
local constants = require "tnp.runtime.constants"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local reducing = require "tnp.numpy.reducing"
local shapes = require "tnp.runtime.shapes"
local values = require "tnp.array.values"

local magnitudes = {}

-- Magnitudes within this factor of 1 can be squared and summed safely. Others are scaled by its square first.
local SAFE_RANGES = { [dtypes.float32] = 2 ^ 45, [dtypes.float64] = 2 ^ 400 }

---@param x tnp.Array
---@param scale? tnp.Array
---@return tnp.Array
local function squares_of(x, scale)
  if dtypes.of(x).kind == "c" then return squares_of(ops.real(x), scale) + squares_of(ops.imag(x), scale) end
  x = scale and x * scale or x
  return x * x
end
magnitudes.squares_of = squares_of

---For each result, a power of 2 that makes the squares safe. It is 1 for ordinary values, so no bit changes.
---@param x tnp.Array not empty
---@param axes integer[]?
---@return tnp.Array
function magnitudes.scale_for(x, axes)
  local peak = ops.max(ops.absolute(x), axes, true)
  local range, one = SAFE_RANGES[dtypes.of(peak)], constants.scalar(1, dtypes.of(peak))
  return ops.where(ops.greater(peak, range), range ^ -2, ops.where(ops.less(peak, 1 / range), range ^ 2, one))
end

local function sum_of_squares(x, axes, keepdims, scale) return ops.sum(squares_of(x, scale), axes, keepdims) end

---Whether sums of squares, on the CPU, show that no scaling was needed.
---@param sums tnp.Array
local function are_safe(sums)
  local least = values.read(sums._size == 1 and sums or ops.min(sums), 0)
  local greatest = values.read(sums._size == 1 and sums or ops.max(sums), 0)
  return least > SAFE_RANGES[dtypes.of(sums)] ^ -2 and greatest < math.huge
end

local function root_of_squares(x, axes, keepdims, divisor)
  local sums, scale
  if x._size == 0 or x._device == 0 and not dispatch.is_tracing() then
    sums = fusing.call(x._size, sum_of_squares, x, axes, keepdims)
  end
  if not sums or x._size > 0 and (sums._device ~= 0 or not are_safe(sums)) then
    scale = magnitudes.scale_for(x, axes)
    sums = sum_of_squares(x, axes, keepdims, scale)
  end
  local root = ops.sqrt(divisor and sums / divisor or sums)
  return scale and root / ops.reshape(scale, shapes.of(root)) or root
end

---A reduction's result, or something of its shape, made to broadcast against the operand.
local function with_kept_axes(y, x, axes) return ops.reshape(y, reducing.shape(x, axes, true)) end

local differentiable_root = custom_gradient(root_of_squares, function(g, root, x, axes, _, divisor)
  g, root = with_kept_axes(divisor and g / divisor or g, x, axes), with_kept_axes(root, x, axes)
  local is_zero = ops.equal(root, 0)
  local conjugate = dtypes.of(x).kind == "c" and ops.conjugate(x) or x
  return ops.kinked(g, conjugate / ops.where(is_zero, 1, root), is_zero), nil, nil, nil
end)

---`sqrt(sum(abs(x) ^ 2) / divisor)`.
---@param x tnp.Array inexact, and not narrow
---@param axes integer[]?
---@param keepdims boolean
---@param divisor? number|tnp.Array
---@return tnp.Array
function magnitudes.root_of_squares(x, axes, keepdims, divisor)
  return (dispatch.is_followed(x) and differentiable_root or root_of_squares)(x, axes, keepdims, divisor)
end

local function root_of_powers(x, order, axes, keepdims)
  local sizes = ops.absolute(x)
  if x._size == 0 then return ops.sum(sizes, axes, keepdims) ^ (1 / order) end
  local unit = (order > 0 and ops.max or ops.min)(sizes, axes, true)
  unit = ops.where(ops.bitwise_and(ops.greater(unit, 0), ops.less(unit, math.huge)), unit, 1)
  local root = ops.sum((sizes / unit) ^ order, axes, keepdims) ^ (1 / order)
  return root * ops.reshape(unit, shapes.of(root))
end

---`sum(abs(x) ^ order) ^ (1 / order)`, for real `x`.
---@type fun(x: tnp.Array, order: number, axes: integer[], keepdims: boolean): tnp.Array
magnitudes.root_of_powers = custom_gradient(root_of_powers, function(g, root, x, order, axes)
  g, root = with_kept_axes(g, x, axes), with_kept_axes(root, x, axes)
  local is_kink = ops.equal(root, 0)
  local ratio = order > 0 and x / ops.where(is_kink, 1, root)
    or ops.where(is_kink, 0, x) / ops.where(is_kink, 1, root)
  -- The slope is ratio * abs(ratio) ^ (order - 2), which for a low order has a kink at each 0 as well.
  local is_zero = ops.equal(ratio, 0)
  local bend = ops.where(is_zero, 0, ops.absolute(ops.where(is_zero, 1, ratio)) ^ (order - 2))
  return ops.kinked(g * bend, ratio, order < 2 and is_zero or is_kink), nil, nil
end)

return magnitudes
