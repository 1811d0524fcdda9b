-- Flipping, rolling and repeating elements, and adding or removing some.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local positions = require "tnp.array.positions"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local shaping = require "tnp.numpy.shaping"
local writes = require "tnp.array.writes"

local asarray, int64, raise, splice = convert.asarray, dtypes.int64, errors.raise, shapes.splice

---@class tnp
local M, takes = api.module()

takes.flip = "m, axis?"
---A view with the order of the elements reversed along some axes.
---
---    print(tnp.flip { 1, 2, 3 }) --> [3. 2. 1.]
---@param m tnp.ArrayLike
---@param axis? tnp.Axes all by default
---@return tnp.Array
function M.flip(m, axis)
  m = arguments.viewable(m)
  local spans = {}
  for _, flipped in ipairs(shapes.axes(axis, m._ndim)) do
    local length = shapes.length(m, flipped)
    spans[flipped] = { math.max(length, 1), length, -1 }
  end
  return ops.slice(m, spans)
end

takes.flipud = "m"
---A view with the first axis reversed.
---
---    print(tnp.flipud { { 1, 2 }, { 3, 4 } })
---    --> [[3. 4.]
---    -->  [1. 2.]]
---@param m tnp.ArrayLike
---@return tnp.Array
function M.flipud(m) return ops.flip(arguments.ranked(m, "m", 1), 1) end

takes.fliplr = "m"
---A view with the second axis reversed.
---
---    print(tnp.fliplr { { 1, 2 }, { 3, 4 } })
---    --> [[2. 1.]
---    -->  [4. 3.]]
---@param m tnp.ArrayLike
---@return tnp.Array
function M.fliplr(m) return ops.flip(arguments.ranked(m, "m", 2), 2) end

takes.rot90 = "m, k?, axes?"
---A view rotated by `k` right angles, from the first of two axes towards the second. A matrix turns
---anticlockwise.
---
---    print(tnp.rot90 { { 1, 2 }, { 3, 4 } })
---    --> [[2. 4.]
---    -->  [1. 3.]]
---@param m tnp.ArrayLike
---@param k? integer|table 1 by default
---@param axes? integer[]|table the first two by default
---@return tnp.Array
function M.rot90(m, k, axes)
  m, k = arguments.ranked(m, "m", 2), arguments.whole(k, "k", 1) % 4
  axes = shapes.axes(axes or { 1, 2 }, m._ndim)
  if #axes ~= 2 then raise("a rotation has two axes, not %d", #axes) end
  if k % 2 == 0 then return M.flip(m, k == 2 and axes or {}) end
  return shaping.swapaxes(ops.flip(m, axes[k == 1 and 2 or 1]), axes[1], axes[2])
end

takes.roll = "a, shift, axis?"
---A copy with the elements shifted along axes. Those that leave at one end come back at the other.
---
---    print(tnp.roll({ 1, 2, 3, 4 }, 1)) --> [4. 1. 2. 3.]
---@param a tnp.ArrayLike
---@param shift tnp.ShapeLike one for all the axes, or one for each
---@param axis? tnp.Axes by default, the flattened array rolls
---@return tnp.Array
function M.roll(a, shift, axis)
  a = asarray(a)
  if type(axis) == "nil" then return ops.reshape(M.roll(ops.ravel(a), shift, 1), shapes.of(a)) end
  local shifts, axes = shapes.wholes(shift, "a shift"), shapes.wholes(axis, "an axis")
  if #shifts ~= #axes and #shifts ~= 1 and #axes ~= 1 then
    raise("got %d shifts for %d axes", #shifts, #axes)
  end
  local rolled = a
  for i = 1, #shifts == 1 and #axes or #shifts do
    local along = shapes.axis(axes[i] or axes[1], a._ndim)
    local length = shapes.length(a, along)
    local wrapped = math.fmod(math.fmod(shifts[i] or shifts[1], length) + length, length)
    if wrapped > 0 then
      local kept = length - wrapped
      local head, tail = ops.narrow(rolled, along, 1, kept), ops.narrow(rolled, along, kept + 1, wrapped)
      rolled = ops.concatenate({ tail, head }, along)
    end
  end
  return rawequal(rolled, a) and ops.copy(a) or rolled
end

---Repeats `count` times each block that the axes from `from` on form, making `axis` that many times as long.
---@param x tnp.Array
---@param axis integer
---@param from integer
---@param count integer
---@return tnp.Array
local function with_runs_repeated(x, axis, from, count)
  local shape = shapes.of(x)
  local runs, run = shapes.size(shape, 1, from - 1), shapes.size(shape, from)
  local repeated = ops.copy(ops.stretch(ops.reshape(x, { runs, 1, run }), { runs, count, run }))
  return ops.reshape(repeated, splice(shape, axis, 1, { shape[axis] * count }))
end

takes.tile = "a, reps"
---The whole array repeated a number of times along each axis.
---
---    print(tnp.tile({ 1, 2 }, 3)) --> [1. 2. 1. 2. 1. 2.]
---@param a tnp.ArrayLike
---@param reps tnp.ShapeLike the counts, which line up with the last axes
---@return tnp.Array
function M.tile(a, reps)
  local counts = shapes.wholes(reps, "a count")
  local x = ops.pad_rank(asarray(a), #counts)
  local tiled = x
  for i = #counts, 1, -1 do
    local axis = x._ndim - #counts + i
    if arguments.count(counts[i], "a count") ~= 1 then
      tiled = with_runs_repeated(tiled, axis, axis, counts[i])
    end
  end
  return rawequal(tiled, x) and ops.copy(x) or tiled
end

takes.resize = "a, new_shape"
---A copy in a shape of any size. The flattened elements are repeated to fill it, and an empty array gives
---zeros.
---
---    print(tnp.resize({ 1, 2, 3 }, { 2, 4 }))
---    --> [[1. 2. 3. 1.]
---    -->  [2. 3. 1. 2.]]
---@param a tnp.ArrayLike
---@param new_shape tnp.ShapeLike
---@return tnp.Array
function M.resize(a, new_shape)
  local flat, shape = ops.ravel(asarray(a)), shapes.parse(new_shape)
  if #flat == 0 then return ops.copy(ops.zeros_view(flat, shape)) end
  local size = shapes.size(shape)
  local run = ops.narrow(flat, 1, 1, math.min(size, #flat))
  return ops.reshape(ops.narrow(with_runs_repeated(run, 1, 1, math.ceil(size / #flat)), 1, 1, size), shape)
end

---Each position, as often as its count says.
---@param counts tnp.Array
---@return tnp.Array
local function repeated_positions(counts)
  if ops.any(ops.less(counts, 0)):item() then raise "a count must not be negative" end
  local ends = ops.cumsum(counts, 1)
  local on_host = ops.copy(counts, nil, 0)
  local total = shapes.whole(ops.sum(ops.cast(on_host, dtypes.float64)), "the sum of the counts")
  local steps = ops.scatter_add(ops.zeros_view(ends, { total + 1 }), ends + 1, ops.full({ 1 }, 1, int64), 1)
  return ops.cumsum(ops.narrow(steps, 1, 1, total), 1) + 1
end

takes.repeat_ = "a, repeats, axis?"
---Repeats each element along an axis. The name has an underscore because `repeat` is reserved in Lua.
---
---    print(tnp.repeat_({ 1, 2 }, 3)) --> [1. 1. 1. 2. 2. 2.]
---    print(tnp.repeat_({ 1, 2 }, { 1, 2 })) --> [1. 2. 2.]
---@param a tnp.ArrayLike
---@param repeats tnp.ArrayLike one count for all, or one for each
---@param axis? tnp.Axis by default the array is flattened
---@return tnp.Array
function M.repeat_(a, repeats, axis)
  local x, along = arguments.along(asarray(a), axis)
  if type(repeats) == "number" then
    return with_runs_repeated(x, along, along + 1, arguments.count(repeats, "a count"))
  end
  local counts = type(repeats) == "table" and asarray(shapes.wholes(repeats, "a count"), int64)
    or positions.parse(repeats)
  dispatch.check_readable(counts, "a shape that depends on data")
  if counts._size == 1 and counts._ndim <= 1 then
    return M.repeat_(x, shapes.whole(counts, "a count"), along)
  end
  local length = shapes.length(x, along)
  if not shapes.has(counts, { length }) then
    raise("got counts of shape %s for a length of %d", counts.shape, length)
  end
  return ops.take(x, convert.settled(scopes.aside(repeated_positions, counts)), along)
end

takes["repeat"] = takes.repeat_
---The same as `repeat_`. The word is reserved in Lua, so write `tnp["repeat"]`.
---
---    print(tnp["repeat"]({ 1, 2 }, 3)) --> [1. 1. 1. 2. 2. 2.]
M["repeat"] = M.repeat_

---The positions that a user's range, mask or positions stand for.
---@param length integer
---@return tnp.Array
local function places_of(obj, length)
  if type(obj) == "string" or type(obj) == "table" and getmetatable(obj) then
    return scopes.untransformed(function() return (ops.iota(length) + 1)[obj] end)
  end
  if convert.result_type({ obj }, 1) ~= dtypes.bool then return positions.parse(obj) end
  local mask = asarray(obj)
  if not shapes.has(mask, { length }) then
    raise("got a mask of shape %s for a length of %d", mask.shape, length)
  end
  return positions.of_true(mask)
end

---@param places tnp.Array
---@param length integer
local function other_positions(places, length)
  local all = ops.full({ length }, true, dtypes.bool)
  return positions.of_true(ops.scatter(all, ops.ravel(places), ops.zeros_view(all, { 1 }), 1))
end

takes.delete = "a, obj, axis?"
---A copy without some positions along an axis.
---
---    print(tnp.delete({ 10, 20, 30, 40 }, { 1, -1 })) --> [20. 30.]
---@param a tnp.ArrayLike
---@param obj tnp.ArrayLike|tnp.Slice|string positions, a mask or a range
---@param axis? tnp.Axis by default the array is flattened
---@return tnp.Array
function M.delete(a, obj, axis)
  local x, along = arguments.along(asarray(a), axis)
  local length = shapes.length(x, along)
  local places = places_of(obj, length)
  if places._size == 1 and length > 1 then -- The shape is known even if the position is not.
    local kept = ops.iota(length - 1, x)
    local is_after = ops.greater_equal(kept, positions.offsets(ops.ravel(places), length))
    return ops.take(x, kept + 1 + is_after, along)
  end
  dispatch.check_readable(places, "a shape that depends on data")
  return ops.take(x, scopes.untransformed(other_positions, places, length), along)
end

local FEW_PLACES = 64 -- up to here, joining the pieces is quicker than placing each slice

---`x` with each slice of `inserted` put in after as many slices of `x` as its offset says.
---@param x tnp.Array
---@param inserted tnp.Array
---@param offsets integer[] one for each slice, or one for all
---@param axis integer
---@return tnp.Array
local function joined_with(x, inserted, offsets, axis)
  local order, parts, taken = shapes.range(1, #offsets), {}, 0
  table.sort(order, function(i, j) return offsets[i] < offsets[j] or offsets[i] == offsets[j] and i < j end)
  for _, i in ipairs(order) do
    table.insert(parts, ops.narrow(x, axis, taken + 1, offsets[i] - taken))
    table.insert(parts, #offsets == 1 and inserted or ops.narrow(inserted, axis, i, 1))
    taken = offsets[i]
  end
  table.insert(parts, ops.narrow(x, axis, taken + 1, shapes.length(x, axis) - taken))
  return ops.concatenate(parts, axis)
end

---As `joined_with`, for an array of offsets. Each slice moves on by the number of new ones before it.
---@param offsets tnp.Array
local function interleaved(x, inserted, offsets, axis)
  local length, count = shapes.length(x, axis), #offsets
  local order = ops.argsort(offsets, 1)
  local targets = ops.take(offsets, order, 1) + ops.iota(count, offsets) + 1
  local is_new = ops.scatter(ops.zeros_view(order, { length + count }), targets, ops.full({ 1 }, 1, int64), 1)
  local old_sources = ops.iota(length + count, x) + (count + 1) - ops.cumsum(is_new, 1)
  return ops.take(ops.concatenate({ inserted, x }, axis), ops.scatter(old_sources, targets, order, 1), axis)
end

takes.insert = "a, obj, values, axis?"
---A copy with values put before some positions along an axis.
---
---    print(tnp.insert({ 10, 20, 30 }, 2, { 11, 12 })) --> [10. 11. 12. 20. 30.]
---@param a tnp.ArrayLike
---@param obj tnp.ArrayLike|tnp.Slice|string positions, a mask or a range; one past the last appends
---@param values tnp.ArrayLike
---@param axis? tnp.Axis by default the array is flattened
---@return tnp.Array
function M.insert(a, obj, values, axis)
  local x, along = arguments.along(asarray(a), axis)
  local length = shapes.length(x, along)
  local places, patch = places_of(obj, length), ops.pad_rank(writes.cast(values, x), x._ndim)
  if places._ndim > 1 then raise("the positions must be a vector, but have the shape %s", places.shape) end
  if places._ndim == 0 then patch = ops.moveaxis(patch, 1, along) end
  local count = places._size == 1 and shapes.length(patch, along) or places._size
  local shape = splice(shapes.of(x), along, 1, { count })

  local inserted = ops.stretch(writes.patch(patch, x, shape), shape)
  local function offsets()
    return positions.offsets(ops.ravel(ops.where(ops.less(places, 0), places - 1, places)), length + 1)
  end
  if places._size <= FEW_PLACES and places._device == 0 and not dispatch.is_hidden(places) then
    return joined_with(x, inserted, scopes.aside(offsets):tolist(), along)
  end
  return interleaved(x, inserted, ops.stretch(offsets(), { count }), along)
end

return M
