-- The least or the greatest few elements, without sorting the rest.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives.lines"
local shapes = require "tnp.runtime.shapes"

---@class tnp
local M, takes = api.module()

local SHORT_LINE = 128 -- up to here, a sorting network is quicker
local MOST_RANKS = 3 * shapes.MAX_DIMS

---Whether to sort, which is one way to partition.
---@param x tnp.Array
---@param axis integer
---@param ranks integer[]
---@return boolean
local function should_sort(x, axis, ranks)
  return shapes.length(x, axis) <= SHORT_LINE
    or #ranks > MOST_RANKS
    or dtypes.of(x).kind == "c"
    or not ops.runs_on_cpu(x)
end

---@param partition fun(x: tnp.Array, ranks: integer[]): tnp.Array
---@param x tnp.Array
---@param axis integer
---@param ranks integer[]
---@return tnp.Array
local function along(partition, x, axis, ranks)
  local dtype = dtypes.of(x)
  if dtype.itemsize < 4 then x = ops.cast(x, dtype.inexact and dtypes.float32 or dtypes.int32) end
  return ops.along_lines(partition, x, axis, ranks)
end

---@param x tnp.Array
---@param axis integer
---@param ranks integer[]
---@return tnp.Array
local function partitioning_order(x, axis, ranks)
  return should_sort(x, axis, ranks) and ops.argsort(x, axis) or along(ops.argpartition, x, axis, ranks)
end

---@return tnp.Array x, integer axis, integer[] ranks from 0, rising
local function parse(a, kth, axis, kind)
  arguments.choice(kind, "kind", { "introselect" })
  local x = convert.asarray(a)
  if rawequal(axis, false) then x = ops.ravel(x) end
  axis = arguments.axis(axis or nil, x._ndim, -1)
  local ranks = shapes.wholes(kth, "kth")
  for i, position in ipairs(ranks) do
    ranks[i] = x._size == 0 and 0 or shapes.position(position, shapes.length(x, axis)) - 1
  end
  table.sort(ranks)
  return x, axis, ranks
end

takes.partition = "a, kth, axis?, kind?"
---A partly sorted copy. Position `kth` holds what a full sort would put there, with nothing greater before it
---and nothing less after it.
---
---    local x = tnp.partition({ 7, 1, 9, 3, 5 }, 2)
---    print(x[2]) --> 3
---@param a tnp.ArrayLike
---@param kth tnp.ShapeLike a position, or several
---@param axis? tnp.Axis|false the last by default; false flattens the array first
---@param kind? "introselect" accepted as in NumPy, and ignored; none by default
---@return tnp.Array
function M.partition(a, kth, axis, kind)
  local x, line, ranks = parse(a, kth, axis, kind)
  if should_sort(x, line, ranks) then return ops.sort(x, line) end
  return ops.cast(along(ops.partition, x, line, ranks), dtypes.of(x))
end

takes.argpartition = takes.partition
---The positions that would `partition` the array.
---
---    local positions = tnp.argpartition({ 7, 1, 9, 3, 5 }, 2)
---    print(positions[":2"]:sort()) --> [2 4]
---@param a tnp.ArrayLike
---@param kth tnp.ShapeLike a position, or several
---@param axis? tnp.Axis|false the last by default; false flattens the array first
---@param kind? "introselect" accepted as in NumPy, and ignored; none by default
---@return tnp.Array
function M.argpartition(a, kth, axis, kind) return partitioning_order(parse(a, kth, axis, kind)) end

takes.top_k = "x, k, axis?"
---The `k` greatest values, greatest first, and their positions. The earlier of equal values comes first,
---and NaN counts as the greatest.
---
---    print(tnp.top_k({ 7, 1, 9, 3, 5 }, 2)) --> [9. 7.]  [3 1]
---@param x tnp.ArrayLike
---@param k integer
---@param axis? tnp.Axis the last by default
---@return tnp.Array values, tnp.Array positions
function M.top_k(x, k, axis)
  x, k = arguments.ranked(x, "x", 1), arguments.count(k, "k")
  axis = arguments.axis(axis, x._ndim, -1)
  local length = shapes.length(x, axis)
  if k > length then errors.raise("cannot take the top %d of %d", k, length) end
  -- A stable order puts the later of equal values nearer the top, so this works on the reversed lines.
  local reversed = ops.flip(x, axis)
  local order = partitioning_order(reversed, axis, k > 0 and { length - k } or {})
  local top = ops.narrow(order, axis, length - k + 1, k)
  local ranking = ops.flip(ops.argsort(ops.gather(reversed, top, axis), axis), axis)
  local found = length + 1 - ops.gather(top, ranking, axis)
  return ops.gather(x, found, axis), found
end

return M
