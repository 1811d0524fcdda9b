-- Sorting, and searching what is sorted.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local positions = require "tnp.array.positions"
local predicates = require "tnp.array.predicates"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

local asarray, flag, raise = convert.asarray, arguments.flag, errors.raise

---@class tnp
local M, takes = api.module()

---@alias tnp.Sort fun(a: tnp.ArrayLike, axis?: tnp.Axis|false, kind?: string, stable?: boolean): tnp.Array

local FEW_ELEMENTS = 16 -- up to here, comparing with each beats a binary search
local KINDS = { "stable", "quicksort", "mergesort", "heapsort" }

---A stable sort is a valid answer to every request, so `kind` and `stable` change nothing.
---@param sort fun(x: tnp.Array, axis: integer): tnp.Array
---@return tnp.Sort
local function sorting(sort)
  return function(a, axis, kind, stable)
    arguments.choice(kind, "kind", KINDS)
    flag(stable, "stable")
    a = asarray(a)
    if rawequal(axis, false) then return sort(ops.ravel(a), 1) end
    return sort(a, arguments.axis(axis, a._ndim, -1))
  end
end

takes.sort = "a, axis?, kind?, stable?"
---A sorted copy, along the last axis by default, with NaN last. An axis of false flattens first.
---@type tnp.Sort
M.sort = sorting(ops.sort)

takes.argsort = takes.sort
---The positions that would sort the array. Equal elements keep their order.
---@type tnp.Sort
M.argsort = sorting(ops.argsort)

---A value as an array to compare with `like`. Whole Lua numbers need not fit an integer type of its.
---@param value tnp.ArrayLike
---@param like tnp.Array
---@return tnp.Array
local function comparable(value, like)
  if storage.is_array(value) then
    return value --[[@as tnp.Array]]
  end
  local dtype = convert.result_type({ like, value }, 2)
  return asarray(value, dtype.integer and dtype ~= dtypes.uint64 and dtypes.int64 or dtype)
end

---A binary search for all the values at once, in a number of steps that only the table's length decides.
---@param sorted tnp.Array
---@param values tnp.Array
---@param after_equals boolean
---@return tnp.Array
local function search(sorted, values, after_equals)
  local is_nan = dtypes.of(values).inexact and ops.not_equal(values, values)
  local function goes_before(entry)
    local is_before = (after_equals and ops.less_equal or ops.less)(entry, values)
    if not is_nan then return is_before end
    local is_before_nan = after_equals and is_nan or ops.bitwise_and(is_nan, ops.equal(entry, entry))
    return ops.bitwise_or(is_before, is_before_nan)
  end
  if sorted._size == 0 then return ops.full(shapes.of(values), 1, dtypes.int64) end
  local found, remaining = asarray(1, dtypes.int64), sorted._size + 1
  while remaining > 1 do
    local half = math.floor(remaining / 2)
    local entry = ops.take(ops.narrow(sorted, 1, half, sorted._size - half + 1), found, 1)
    found, remaining = ops.where(goes_before(entry), found + half, found), remaining - half
  end
  return found
end

takes.searchsorted = "a, v, side?, sorter?"
---The position that each value would have if it were inserted into a sorted vector.
---@param a tnp.ArrayLike
---@param v tnp.ArrayLike
---@param side? "left"|"right"|table of any equal elements
---@param sorter? tnp.ArrayLike positions that sort `a`, if it is not sorted itself
---@return tnp.Array
function M.searchsorted(a, v, side, sorter)
  a = arguments.ranked(storage.is_array(v) and comparable(a, v --[[@as tnp.Array]]) or a, "a", 1, 1)
  if sorter then
    sorter = positions.parse(sorter)
    if not shapes.match(sorter, a) then
      raise("sorter has the shape %s, and `a` %s", sorter.shape, a.shape)
    end
    a = ops.take(a, sorter, 1)
  end
  local values, after_equals =
    comparable(v, a), arguments.choice(side, "side", { "left", "right" }) == "right"
  return fusing.call(values._size, search, a, values, after_equals)
end

---@param x tnp.Array a vector
---@return tnp.Array
function M.is_ascending(x)
  local pair_count = math.max(x._size - 1, 0)
  return ops.all(ops.less_equal(ops.narrow(x, 1, 1, pair_count), ops.narrow(x, 1, 2, pair_count)))
end

takes.digitize = "x, bins, right?"
---The bin of each value: 1 before the first edge, 2 from there to the second, and so on.
---@param x tnp.ArrayLike
---@param bins tnp.ArrayLike the edges, rising or falling
---@param right? boolean|table true if a bin holds its right edge, and not its left
---@return tnp.Array
function M.digitize(x, bins, right)
  bins =
    arguments.ranked(storage.is_array(x) and comparable(bins, x --[[@as tnp.Array]]) or bins, "bins", 1, 1)
  local rises = M.is_ascending(arguments.real(bins))
  local sorted = ops.where(rises, bins, ops.flip(bins, 1))
  local guard = arguments.check_values("the bins must all rise or all fall", M.is_ascending, sorted)
  local found = search(sorted, arguments.real(comparable(x, bins)), not flag(right, "right"))
  return arguments.guarded(guard, ops.where(rises, found, bins._size + 2 - found))
end

takes.isin = "x, test_elements, assume_unique?, invert?"
---Whether each element is among the test elements.
---@param x tnp.ArrayLike
---@param test_elements tnp.ArrayLike
---@param assume_unique? boolean|table makes no difference
---@param invert? boolean true for the opposite
---@return tnp.Array
function M.isin(x, test_elements, assume_unique, invert)
  flag(assume_unique, "assume_unique")
  invert = flag(invert, "invert")
  x = storage.is_array(test_elements) and comparable(x, test_elements --[[@as tnp.Array]]) or asarray(x)
  local known = ops.sort(ops.ravel(comparable(test_elements, x)), 1)
  if known._size <= FEW_ELEMENTS then
    local found = ops.full(shapes.of(x), invert, dtypes.bool)
    for i = 1, known._size do
      found = ops.where(ops.equal(x, ops.select(known, 1, i)), not invert, found)
    end
    return found
  end
  local nearest = ops.take(known, search(ops.narrow(known, 1, 1, known._size - 1), x, false), 1)
  return (invert and ops.not_equal or ops.equal)(x, nearest)
end

---The positions that sort a matrix's rows, by their first column, then their second, and so on.
---@param rows tnp.Array
---@return tnp.Array
local function order_of_rows(rows)
  local order
  for column = shapes.length(rows, 2), 1, -1 do
    local keys = ops.select(rows, 2, column)
    order = order and ops.take(order, ops.argsort(ops.take(keys, order, 1), 1), 1) or ops.argsort(keys, 1)
  end
  return order or ops.iota(#rows, rows) + 1
end

---Whether each row of a sorted matrix differs from the one before.
---@param sorted tnp.Array
---@param equal_nan boolean
---@return tnp.Array
local function starts_of_runs(sorted, equal_nan)
  local first = ops.full({ math.min(#sorted, 1) }, true, dtypes.bool)
  local earlier, later =
    ops.narrow(sorted, 1, 1, #sorted - #first), ops.narrow(sorted, 1, 2, #sorted - #first)
  local differs = ops.not_equal(earlier, later)
  if equal_nan and dtypes.of(sorted).inexact then
    differs = ops.bitwise_and(differs, ops.bitwise_or(ops.equal(earlier, earlier), ops.equal(later, later)))
  end
  return ops.concatenate({ first, ops.any(differs, { 2 }) }, 1)
end

takes.unique = "a, return_index?, return_inverse?, return_counts?, axis?, equal_nan?"
---The distinct values, or slices along an axis, sorted. Each `return_` flag adds a result.
---@param a tnp.ArrayLike
---@param return_index? boolean|table where each first occurs
---@param return_inverse? boolean which of them each element of `a` is
---@param return_counts? boolean how often each occurs
---@param axis? integer
---@param equal_nan? boolean false to keep every NaN
---@return tnp.Array values, tnp.Array ...
function M.unique(a, return_index, return_inverse, return_counts, axis, equal_nan)
  a = asarray(a)
  dispatch.check_readable(a, "a shape that depends on data")
  return_index, return_inverse = flag(return_index, "return_index"), flag(return_inverse, "return_inverse")
  local x, along = arguments.along(a, axis)
  local moved = ops.moveaxis(x, along, 1)
  local rows = ops.reshape(moved, { #moved, shapes.size(shapes.of(moved), 2) })
  local order = (return_index or return_inverse or x._ndim > 1) and order_of_rows(rows) or nil
  local sorted = order and ops.take(rows, order, 1) or ops.sort(rows, 1)
  local is_start = starts_of_runs(sorted, flag(equal_nan, "equal_nan", true))
  local starts = positions.of_true(is_start)

  local firsts = order and ops.take(order, starts, 1)
  local results = { firsts and ops.take(x, firsts, along) or ops.take(ops.ravel(sorted), starts, 1) }
  if return_index then table.insert(results, firsts) end
  if order and return_inverse then
    local inverse =
      ops.scatter(ops.zeros_view(order), order, ops.cumsum(ops.cast(is_start, dtypes.int64), 1), 1)
    table.insert(results, axis and inverse or ops.reshape(inverse, shapes.of(a)))
  end
  if flag(return_counts, "return_counts") then
    local bounds = ops.concatenate({ starts, ops.full({ 1 }, #rows + 1, dtypes.int64) }, 1)
    table.insert(results, ops.narrow(bounds, 1, 2, #starts) - starts)
  end
  return unpack(results)
end

predicates.declare(M, { "isin" })

return M
