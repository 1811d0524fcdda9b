-- Evenly spaced values, and grids.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local constants = require "tnp.runtime.constants"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local values = require "tnp.array.values"

local flag, raise = arguments.flag, errors.raise

---@class tnp
local M, takes = api.module()

---An end or the step of `arange`: a Lua number, or an FFI integer where a double would lose digits.
---@return any number, boolean is_whole
local function range_argument(value, name)
  local number = arguments.number(value, name)
  if number - number ~= 0 then raise("%s must be finite, not %s", name, number) end
  if storage.is_array(value) then return values.item(value), dtypes.of(value).integer end
  return value, number % 1 == 0
end

---@param counted tnp.Array 0, 1, 2 and so on
---@param first any
---@param step any
---@return tnp.Array
local function progression(counted, first, step)
  if step ~= 1 then counted = counted * step end
  return first == 0 and counted or counted + first
end

takes.arange = "start, stop?, step?, dtype?"
---Evenly spaced values from `start` up to but not including `stop`.
---
---    print(tnp.arange(4)) --> [0 1 2 3]
---    print(tnp.arange(1, 2, 0.25)) --> [1.   1.25 1.5  1.75]
---@param start number|tnp.Array
---@param stop? number|tnp.Array|table none by default, and then the values run from 0 up to `start`
---@param step? number|tnp.Array|table 1 by default
---@param dtype? tnp.DTypeLike by default int64 for whole numbers, and otherwise the default float
---@return tnp.Array
function M.arange(start, stop, step, dtype)
  local alone = type(stop) == "nil"
  local first, whole_first = range_argument(alone and 0 or start, "start")
  local limit, whole_limit = range_argument(alone and start or stop, "stop")
  local stride, whole_stride = range_argument(type(step) == "nil" and 1 or step, "step")
  if stride == 0 then raise "the step must not be 0" end
  local distance = limit >= first and tonumber(limit - first) or -tonumber(first - limit)
  local has_any = distance ~= 0 and (distance > 0) == (stride > 0) -- though the quotient may underflow
  local counted = ops.iota(has_any and math.max(math.ceil(distance / tonumber(stride)), 1) or 0)
  local result =
    dtypes.parse(dtype, whole_first and whole_limit and whole_stride and dtypes.int64 or dtypes.default_float)

  local are_whole = whole_first and whole_stride
  if result.integer then
    if not are_whole then -- As in NumPy, the step is the difference of the first two values, truncated.
      first, stride = math.modf(first), math.modf(first + stride) - math.modf(first)
    end
    if counted._size > 0 then constants.storable(first, result) end
    if result == dtypes.uint64 then return ops.cast(progression(counted, 0, stride), result) + first end
  elseif
    not are_whole
    or math.abs(tonumber(first) or 0) + math.abs(distance) + math.abs(tonumber(stride) or 0) > 2 ^ 62
  then
    counted = ops.cast(counted, dtypes.promote(dtypes.real(dtypes.inexact(result)), dtypes.float32))
  end
  return ops.cast(progression(counted, first, stride), result)
end

---Two ends in the inexact type to compute with, broadcast together, and the type of the result.
---@return tnp.Array, tnp.Array, tnp.DType
local function ends_of(start, stop, dtype)
  local own = dtypes.promote_weak(convert.result_type({ start, stop }, 2), "f")
  local result = dtypes.parse(dtype, own)
  if type(start) == "number" and type(stop) == "number" and result.kind == "f" then own = result end
  local computed = dtypes.promote(own, dtypes.float32)
  local first, last = convert.asarray(start, computed), convert.asarray(stop, computed)
  local shape = shapes.broadcast(shapes.of(first), shapes.of(last))
  return ops.stretch(first, shape), ops.stretch(last, shape), result
end

---@param first tnp.Array
---@param span tnp.Array the distance from the first value to the last, divided by `unit`
---@param unit tnp.Array
---@param intervals integer
---@param num integer
---@param last tnp.Array|false the exact value for the last place, if there is one
---@return tnp.Array
local function stepped(first, span, unit, intervals, num, last)
  local counted = ops.pad_rank(ops.iota(num, first), first._ndim + 1, 2)
  -- If the step underflows to 0, divide the counts by `intervals` instead, and multiply by the span.
  local step = span / intervals
  local is_lost = ops.equal(step, 0)
  local shrinking = ops.where(is_lost, convert.asarray(1 / intervals, dtypes.of(first)), 1)
  local points = ops.cast(counted, dtypes.of(first)) * shrinking * ops.where(is_lost, span, step)
    + first / unit
  points = points * unit
  return last and ops.update(points, last, { { num, 1, 0 } }) or points
end

---The values along a new first axis, and their spacing.
---@param first tnp.Array
---@param last tnp.Array
---@return tnp.Array, tnp.Array
local function spaced(first, last, num, endpoint)
  num, endpoint = arguments.count(num, "num", 50), flag(endpoint, "endpoint", true)
  local intervals = endpoint and num - 1 or num
  local overflows = ops.equal(ops.absolute(last - first), math.huge)
  local unit = ops.where(overflows, convert.asarray(2, dtypes.real(dtypes.of(first))), 1)
  local span, final = last / unit - first / unit, endpoint and intervals > 0 and last
  local points =
    fusing.call(num * first._size, stepped, first, span, unit, math.max(intervals, 1), num, final)
  return points, intervals < 1 and span * (0 / 0) or span / intervals * unit
end

---@param points tnp.Array
---@param dtype tnp.DType
---@return tnp.Array
local function with_axis_moved(points, axis, dtype)
  axis = arguments.axis(axis, points._ndim, 1)
  return axis == 1 and ops.cast(points, dtype) or ops.copy(ops.moveaxis(points, 1, axis), dtype)
end

takes.linspace = "start, stop, num?, endpoint?, retstep?, dtype?, axis?"
---`num` evenly spaced values from `start` to `stop`.
---
---    print(tnp.linspace(0, 1, 5)) --> [0.   0.25 0.5  0.75 1.  ]
---@param start tnp.ArrayLike
---@param stop tnp.ArrayLike
---@param num? integer|table 50 by default
---@param endpoint? boolean|table false to stop short of `stop`; true by default
---@param retstep? boolean true to get the spacing as a second result; false by default
---@param dtype? tnp.DTypeLike float64 by default, or what `set_default_float` chose
---@param axis? integer the axis of the result along which the values run; 1 by default
---@return tnp.Array values, tnp.Array? step
function M.linspace(start, stop, num, endpoint, retstep, dtype, axis)
  local first, last, result = ends_of(start, stop, dtype)
  local points, step = spaced(first, last, num, endpoint)
  points = with_axis_moved(result.integer and ops.floor(points) or points, axis, result)
  if flag(retstep, "retstep") then return points, step end
  return points
end

takes.logspace = "start, stop, num?, endpoint?, base?, dtype?, axis?"
---`num` values from `base ^ start` to `base ^ stop`, evenly spaced on a logarithmic scale.
---
---    print(tnp.logspace(0, 3, 4)) --> [   1.   10.  100. 1000.]
---@param start tnp.ArrayLike
---@param stop tnp.ArrayLike
---@param num? integer|table 50 by default
---@param endpoint? boolean|table false to stop short of `stop`; true by default
---@param base? tnp.ArrayLike 10 by default
---@param dtype? tnp.DTypeLike float64 by default, or what `set_default_float` chose
---@param axis? integer the axis of the result along which the values run; 1 by default
---@return tnp.Array
function M.logspace(start, stop, num, endpoint, base, dtype, axis)
  local first, last, result = ends_of(start, stop, dtype)
  base = convert.asarray(base or 10, dtypes.of(first))
  local exponents = spaced(ops.pad_rank(first, base._ndim), last, num, endpoint)
  return with_axis_moved(ops.power(base, exponents), axis, result)
end

local function are_nonzero(x, y) return ops.bitwise_and(ops.not_equal(x, 0), ops.not_equal(y, 0)) end

takes.geomspace = "start, stop, num?, endpoint?, dtype?, axis?"
---`num` values from `start` to `stop`, each a constant multiple of the one before.
---
---    print(tnp.geomspace(1, 16, 5)) --> [ 1.  2.  4.  8. 16.]
---@param start tnp.ArrayLike
---@param stop tnp.ArrayLike
---@param num? integer|table 50 by default
---@param endpoint? boolean|table false to stop short of `stop`; true by default
---@param dtype? tnp.DTypeLike float64 by default, or what `set_default_float` chose
---@param axis? integer the axis of the result along which the values run; 1 by default
---@return tnp.Array
function M.geomspace(start, stop, num, endpoint, dtype, axis)
  local guard = arguments.check_values("a geometric sequence cannot include 0", are_nonzero, start, stop)
  local own =
    dtypes.promote(convert.result_type({ start, stop }, 2), dtypes.parse(dtype, dtypes.default_float))
  local result = dtypes.parse(dtype, own)
  local first, last = ends_of(convert.asarray(start, dtypes.inexact(own)), stop)

  local unit = first / ops.absolute(first)
  local function log10(x) return dtypes.of(x).kind == "c" and ops.log(x) / math.log(10) or ops.log10(x) end
  local points = unit * 10 ^ (spaced(log10(first / unit), log10(last / unit), num, endpoint))
  if #points > 1 and endpoint ~= false then points = ops.update(points, last, { { #points, 1, 0 } }) end
  if #points > 0 then points = ops.update(points, first, { { 1, 1, 0 } }) end
  return with_axis_moved(arguments.guarded(guard, points), axis, result)
end

---A copy of a vector that runs along one axis of a grid.
---@param vector tnp.Array
---@param axis integer
---@param shape tnp.Shape
---@param sparse boolean whether the other axes keep a length of 1
---@return tnp.Array
local function spread(vector, axis, shape, sparse)
  local line = ops.reshape(vector, shapes.splice(shapes.filled(#shape, 1), axis, 1, { shape[axis] }))
  return ops.copy(sparse and line or ops.stretch(line, shape))
end

takes.meshgrid = "..."
---A list of coordinate grids, one for each vector. The keywords are:
---
---- `indexing`: "xy" runs the first vector along the columns, and "ij" along the rows; "xy" by default.
---- `sparse`: true to leave each grid with length 1 along the other axes; false by default.
---- `copy`: accepted as in NumPy, and ignored.
---
---    local x, y = unpack(tnp.meshgrid({ 1, 2, 3 }, { 10, 20 }))
---    print(x + y)
---    --> [[11. 12. 13.]
---    -->  [21. 22. 23.]]
---@param ... tnp.ArrayLike the vectors, then the keywords
---@return tnp.Array[]
function M.meshgrid(...)
  local vectors, keywords = api.variadic({ "indexing", "sparse", "copy" }, ...)
  flag(keywords.copy, "copy")
  local axes, shape, grids = shapes.range(1, #vectors), {}, {}
  if arguments.choice(keywords.indexing, "indexing", { "xy", "ij" }) == "xy" and #vectors > 1 then
    axes[1], axes[2] = 2, 1
  end
  for i, axis in ipairs(axes) do
    vectors[i] = convert.asarray(vectors[i])
    shape[axis] = vectors[i]._size
  end
  for i, axis in ipairs(axes) do
    grids[i] = spread(vectors[i], axis, shape, flag(keywords.sparse, "sparse"))
  end
  return grids
end

takes.indices = "dimensions, dtype?, sparse?"
---The positions of a grid's points. Row `i` of the result holds each point's position along axis `i`.
---
---    local grid = tnp.indices { 2, 3 }
---    print(10 * grid[1] + grid[2])
---    --> [[11 12 13]
---    -->  [21 22 23]]
---@param dimensions tnp.ShapeLike
---@param dtype? tnp.DTypeLike int64 by default
---@param sparse? boolean true for a list of arrays that broadcast to those; false by default
---@return tnp.Array|tnp.Array[]
function M.indices(dimensions, dtype, sparse)
  local shape, grids = shapes.parse(dimensions), {}
  dtype, sparse = dtypes.parse(dtype, dtypes.int64), flag(sparse, "sparse")
  if not sparse then arguments.check_size(shape) end
  for axis, length in ipairs(shape) do
    grids[axis] = spread(M.arange(1, length + 1, 1, dtype), axis, shape, sparse)
  end
  if sparse then return grids end
  return #grids > 0 and ops.stack(grids, 1) or ops.full({ 0 }, 0, dtype)
end

return M
