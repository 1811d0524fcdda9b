-- Functions that depend on memory layout: `sliding_window_view` and `shares_memory`.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local dispatch = require "tnp.runtime.dispatch"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local ops = require "tnp.primitives"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

local raise = errors.raise

---@class tnp
local M, takes = api.module()

---The windows along one axis, as a view whose new last axis has that axis's stride.
---@param x tnp.Array
---@return tnp.Array
local function strided_windows(x, axis, width, count)
  local starts = ops.expand_dims(ops.narrow(x, axis, 1, width > 0 and count or 0), x._ndim + 1)
  local shape = shapes.join(shapes.splice(shapes.of(x), axis, 1, { count }), { width })
  if width == 0 then return ops.zeros_view(x, shape) end
  local view = ops.broadcast(starts, shape)
  view._strides[x._ndim] = x._strides[axis - 1]
  return view
end

---The same values as a copy, which transforms can follow.
---@param x tnp.Array
---@return tnp.Array
local function gathered_windows(x, axis, width, count)
  local places = ops.expand_dims(ops.iota(count, x) + 1, 2) + ops.iota(width, x)
  local windows = ops.moveaxis(ops.take(x, places, axis), axis + 1, x._ndim + 1)
  return ops.broadcast(windows, shapes.of(windows))
end

takes.sliding_window_view = "x, window_shape, axis?"
---A read-only view of every window of a shape. The window's own axes come last. Under `compile`, a gradient
---or a map, it is a copy.
---
---    print(tnp.sliding_window_view({ 1, 2, 3, 4 }, 3))
---    --> [[1. 2. 3.]
---    -->  [2. 3. 4.]]
---@param x tnp.ArrayLike
---@param window_shape tnp.ShapeLike
---@param axis? tnp.Axes one for each length of the window; all by default
---@return tnp.Array
function M.sliding_window_view(x, window_shape, axis)
  x = arguments.viewable(x)
  local widths = shapes.parse(window_shape)
  local axes = type(axis) == "nil" and shapes.range(1, x._ndim) or shapes.wholes(axis, "an axis")
  if #widths ~= #axes then raise("the window has %d lengths, for %d axes", #widths, #axes) end
  local windows, ndim = scopes.current().stack and gathered_windows or strided_windows, x._ndim
  for i, width in ipairs(widths) do
    local along = shapes.axis(axes[i], ndim)
    local length = shapes.length(x, along)
    if width > length then raise("a window of %d does not fit a length of %d", width, length) end
    x = windows(x, along, width, length - width + 1)
  end
  return x
end

---One axis in the search for an overlap: 0 to `most` steps of `stride` bytes. The other fields prune the search.
---@class tnp.StrideTerm
---@field stride integer
---@field most integer
---@field rest integer the greatest sum of the later terms
---@field divisor integer the greatest common divisor of this stride and all the later ones

---Adds an array's axes to `terms`, and gives the offset of its lowest element from its first.
---@param terms tnp.StrideTerm[]
---@param x tnp.Array
---@return integer low, integer extent in bytes, from the lowest element to the highest
local function add_terms(terms, x)
  local low, extent = 0, 0
  for axis, length in ipairs(shapes.of(x)) do
    local stride = tonumber(x._strides[axis - 1]) * x._itemsize
    low, extent = low + math.min(stride, 0) * (length - 1), extent + math.abs(stride) * (length - 1)
    if stride ~= 0 and length > 1 then
      table.insert(terms, { stride = math.abs(stride), most = length - 1 })
    end
  end
  return low, extent
end

local function gcd(m, n) return n == 0 and m or gcd(n, m % n) end

---@param terms tnp.StrideTerm[]
---@return tnp.StrideTerm[] terms with the longest stride first, and equal ones merged
local function prepared(terms)
  table.sort(terms, function(a, b) return a.stride < b.stride end)
  local merged = {}
  for _, term in ipairs(terms) do
    local shorter = merged[1]
    if shorter and shorter.stride == term.stride then
      shorter.most = shorter.most + term.most
    else
      term.rest = shorter and shorter.rest + shorter.most * shorter.stride or 0
      term.divisor = gcd(term.stride, shorter and shorter.divisor or 0)
      table.insert(merged, 1, term)
    end
  end
  return merged
end

---Whether steps of the terms from `first` on can sum to `target`.
---@param terms tnp.StrideTerm[]
---@return boolean
local function reaches(terms, first, target)
  local term = terms[first]
  if not term then return target == 0 end
  if target % term.divisor ~= 0 then return false end
  local fewest = math.max(math.ceil((target - term.rest) / term.stride), 0)
  for steps = fewest, math.min(math.floor(target / term.stride), term.most) do
    if reaches(terms, first + 1, target - steps * term.stride) then return true end
  end
  return false
end

takes.shares_memory = "a, b"
---Whether two arrays have a byte in common, as a Lua boolean.
---
---    local x = tnp.arange(4)
---    print(tnp.shares_memory(x, x["2:3"]), tnp.shares_memory(x, x:copy())) --> true  false
---@param a tnp.ArrayLike
---@param b tnp.ArrayLike
---@return boolean
function M.shares_memory(a, b)
  if not (storage.is_array(a) and storage.is_array(b)) then return false end
  ---@cast a tnp.Array
  ---@cast b tnp.Array
  dispatch.check_readable(a, "an address")
  dispatch.check_readable(b, "an address")
  if a._size == 0 or b._size == 0 or a._device ~= b._device then return false end
  if a._device ~= 0 and a._buffer ~= b._buffer then return false end
  -- They overlap if steps up from the lowest element of `a` can meet steps down from the highest of `b`.
  local terms = {}
  local a_low = add_terms(terms, a)
  local b_low, b_extent = add_terms(terms, b)
  local gap = tonumber(ffi.cast("int64_t", b._address - a._address)) + b_low + b_extent - a_low
  terms = prepared(terms)
  for slack = 1 - a._itemsize, b._itemsize - 1 do
    if reaches(terms, 1, gap + slack) then return true end
  end
  return false
end

return M
