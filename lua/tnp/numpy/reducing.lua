-- What the reductions share: their axes, their masks and the shapes of their results.
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"

local reducing = {}

---The axes to reduce, or nil for all. As in NumPy, a 0-d array may be taken for a vector.
---@param x tnp.Array
---@param axis any
---@return integer[]?
function reducing.axes(x, axis)
  if x._ndim == 0 and (rawequal(axis, 1) or rawequal(axis, -1)) then return {} end
  if type(axis) ~= "nil" then return shapes.axes(axis, x._ndim) end
end

---How many elements go into each result.
---@param x tnp.Array
---@param axes integer[]?
---@return integer
function reducing.count(x, axes)
  if not axes then return x._size end
  local count = 1
  for i = 1, #axes do
    count = count * shapes.length(x, axes[i])
  end
  return count
end

---The shape of the result.
---@param x tnp.Array
---@param axes integer[]?
---@param keepdims boolean
---@return tnp.Shape
function reducing.shape(x, axes, keepdims)
  local reduced, shape = {}, {}
  for _, axis in ipairs(axes or shapes.range(1, x._ndim)) do
    reduced[axis] = true
  end
  for axis = 1, x._ndim do
    if keepdims or not reduced[axis] then
      shape[#shape + 1] = reduced[axis] and 1 or shapes.length(x, axis)
    end
  end
  return shape
end

---A user's `where`, in the shape of `x`; or nil.
---@param x tnp.Array
---@param where any
---@return tnp.Array?
function reducing.mask(x, where)
  if type(where) == "nil" then return nil end
  local mask = convert.asarray(where)
  if dtypes.of(mask) ~= dtypes.bool then errors.raise("where must be bool, not %s", dtypes.of(mask)) end
  return ops.stretch(mask, shapes.of(x))
end

---A user's `where`, less the places where `x` is NaN; or nil if that is everywhere.
---@param x tnp.Array
---@param where any
---@return tnp.Array?
function reducing.mask_without_nan(x, where)
  local mask = reducing.mask(x, where)
  if not dtypes.of(x).inexact then return mask end
  local is_number = ops.equal(x, x)
  return mask and ops.bitwise_and(mask, is_number) or is_number
end

---`x` with `filler` wherever a mask is false.
---@param x tnp.Array
---@param mask tnp.Array?
---@param filler tnp.ArrayLike
---@return tnp.Array
function reducing.masked(x, mask, filler)
  return mask and ops.where(mask, x, convert.asarray(filler, dtypes.of(x))) or x
end

---@param value any
---@return boolean
function reducing.keepdims(value) return arguments.flag(value, "keepdims") end

return reducing
