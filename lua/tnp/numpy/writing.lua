-- Functions that write into their first argument.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local indices = require "tnp.numpy.indices"
local ops = require "tnp.primitives"
local positions = require "tnp.array.positions"
local rearranging = require "tnp.numpy.rearranging"
local reducing = require "tnp.numpy.reducing"
local selecting = require "tnp.numpy.selecting"
local selections = require "tnp.runtime.selections"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local types = require "tnp.numpy.types"
local writes = require "tnp.array.writes"

local raise = errors.raise

---@class tnp
local M, takes = api.module()

local function check_target(a)
  if not storage.is_array(a) then raise("can write only into an array, not %s", errors.show(a)) end
  writes.check_writable(a)
end

---Writes at positions in the flattened array, repeating the values as often as is needed.
---@param a tnp.Array
---@param places tnp.Array a vector
---@param values tnp.ArrayLike
local function put_flat(a, places, values)
  local patch = ops.ravel(writes.cast(values, a))
  if #patch == 0 then return end
  if #patch > 1 and #patch ~= #places then patch = rearranging.resize(patch, #places) end
  if a._contiguous ~= 0 or a._ndim == 1 then
    return writes.scatter("scatter", ops.ravel(a), places, patch, 1)
  end
  writes.assign(a, ops.reshape(ops.scatter(ops.ravel(a), places, patch, 1), shapes.of(a)))
end

takes.put = "a, indices, values, mode?"
---Writes values at positions in the flattened array. Too few values are repeated.
---
---    local x = tnp.zeros(4)
---    tnp.put(x, { 1, 4 }, { 7, 8 })
---    print(x) --> [7. 0. 0. 8.]
---@param a tnp.Array
---@param chosen tnp.ArrayLike
---@param values tnp.ArrayLike
---@param mode? "raise"|"wrap"|"clip"|table what to do with a position out of range; "raise" by default
function M.put(a, chosen, values, mode)
  check_target(a)
  put_flat(a, indices.fitted(ops.ravel(positions.parse(chosen)), a._size, mode), values)
end

takes.put_along_axis = "a, indices, values, axis?"
---Writes values into the places that `take_along_axis` would read.
---
---    local m = tnp.array { { 1, 9 }, { 8, 2 } }
---    tnp.put_along_axis(m, m:argmax { axis = 2, keepdims = true }, 0)
---    print(m)
---    --> [[1. 0.]
---    -->  [0. 2.]]
---@param a tnp.Array
---@param chosen tnp.ArrayLike positions, with as many axes as `a`
---@param values tnp.ArrayLike
---@param axis? tnp.Axis|false the last by default; false flattens the array first
function M.put_along_axis(a, chosen, values, axis)
  check_target(a)
  if rawequal(axis, false) then
    local places = arguments.ranked(positions.parse(chosen), "the positions", 1, 1)
    return put_flat(a, places, writes.patch(values, a, { #places }))
  end
  local lined_up, along, shape = selecting.lined_up_positions(a, chosen, axis)
  writes.scatter("scatter", a, lined_up, ops.pad_rank(writes.patch(values, a, shape), a._ndim), along)
end

---@param a tnp.Array
---@return tnp.Array mask in the shape of `a`
---@return tnp.Array values as a vector
local function mask_and_values(a, mask, values)
  check_target(a)
  mask = convert.asarray(mask, dtypes.bool)
  if mask._size ~= a._size then raise("the mask has %d elements, and the array %d", mask._size, a._size) end
  return ops.reshape(mask, shapes.of(a)), ops.ravel(writes.cast(values, a))
end

takes.putmask = "a, mask, values"
---Copies `values` into `a` where the mask holds, position for position. Too few values are repeated.
---
---    local x = tnp.zeros(4)
---    tnp.putmask(x, { false, true, false, true }, { 1, 2, 3, 4 })
---    print(x) --> [0. 2. 0. 4.]
---@param a tnp.Array
---@param mask tnp.ArrayLike
---@param values tnp.ArrayLike
function M.putmask(a, mask, values)
  mask, values = mask_and_values(a, mask, values)
  if #values == 0 then return end
  local patch = #values == 1 and ops.reshape(values, {}) or rearranging.resize(values, shapes.of(a))
  writes.assign(a, ops.where(mask, patch, a))
end

takes.place = takes.putmask
---Writes the first value to the first place where the mask holds, the second to the second, and so on. Too
---few values are repeated.
---
---    local x = tnp.zeros(4)
---    tnp.place(x, { false, true, false, true }, { 1, 2, 3, 4 })
---    print(x) --> [0. 1. 0. 2.]
---@param a tnp.Array
---@param mask tnp.ArrayLike
---@param values tnp.ArrayLike
function M.place(a, mask, values)
  mask, values = mask_and_values(a, mask, values)
  if #values == 1 then return M.putmask(a, mask, values) end
  if #values == 0 then
    local guard = arguments.check_values("there are no values to place", ops.invert, mask)
    return writes.assign(a, arguments.guarded(guard, a))
  end
  if not dispatch.is_hidden(mask) then return put_flat(a, positions.of_true(mask), values) end
  local turns = (ops.cumsum(ops.cast(ops.ravel(mask), dtypes.int64), 1) - 1) % #values + 1
  writes.assign(a, ops.where(mask, ops.reshape(ops.take(values, turns, 1), shapes.of(a)), a))
end

takes.copyto = "a, source, casting?, where?"
---Copies `source` into `a`. The source broadcasts.
---
---    local x = tnp.array { 1, -2, 3 }
---    tnp.copyto(x, 0, { where = x:lt(0) })
---    print(x) --> [1. 0. 3.]
---@param a tnp.Array
---@param source tnp.ArrayLike
---@param casting? "same_kind"|"no"|"equiv"|"safe"|"unsafe"|table as for `can_cast`; "same_kind" by default
---@param where? tnp.ArrayLike
function M.copyto(a, source, casting, where)
  check_target(a)
  selections.refuse_update(a)
  types.check_cast(source, dtypes.of(a), casting)
  if casting == "unsafe" then source = ops.cast(convert.asarray(source), dtypes.of(a)) end
  local patch, mask = writes.patch(source, a, shapes.of(a)), reducing.mask(a, where)
  writes.assign(a, mask and ops.where(mask, patch, a) or patch)
end

takes.fill_diagonal = "a, values, wrap?"
---Writes values along the main diagonal. Too few values are repeated.
---
---    local distances = tnp.ones { 2, 2 }
---    tnp.fill_diagonal(distances, tnp.inf)
---    print(distances)
---    --> [[inf  1.]
---    -->  [ 1. inf]]
---@param a tnp.Array a matrix, or an array whose axes all have one length
---@param values tnp.ArrayLike
---@param wrap? boolean|table true to start again in a tall matrix, one row below its square part; false by default
function M.fill_diagonal(a, values, wrap)
  check_target(a)
  local shape, step = shapes.of(arguments.ranked(a, "a", 2)), 1
  for axis = 2, #shape do
    if #shape > 2 and shape[axis] ~= shape[1] then raise("the lengths of the shape %s differ", a.shape) end
    step = step * shape[axis] + 1
  end
  local count = arguments.flag(wrap, "wrap") and math.ceil(a._size / step) or math.min(shape[1], shape[2])
  put_flat(a, ops.iota(count, a) * step + 1, values)
end

return M
