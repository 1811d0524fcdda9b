-- Distinct values, and arrays as sets.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local joining = require "tnp.numpy.joining"
local ops = require "tnp.primitives"
local positions = require "tnp.array.positions"
local shapes = require "tnp.runtime.shapes"
local sorting = require "tnp.numpy.sorting"

local asarray, flag, int64 = convert.asarray, arguments.flag, dtypes.int64

---@class tnp
local M, takes = api.module()

---The positions that sort a matrix's rows, by their first column, then their second, and so on.
---@param rows tnp.Array
---@return tnp.Array
local function order_of_rows(rows)
  if shapes.length(rows, 2) == 0 then return ops.iota(#rows, rows) + 1 end
  return sorting.lexsort(ops.flip(ops.transpose(rows), 1))
end

---All but the last row, and all but the first.
---@param x tnp.Array
---@return tnp.Array earlier, tnp.Array later
local function neighbours(x)
  local count = math.max(#x - 1, 0)
  return ops.narrow(x, 1, 1, count), ops.narrow(x, 1, 2, count)
end

---Whether each row of a sorted matrix differs from the one before.
---@param sorted tnp.Array
---@param equal_nan boolean
---@return tnp.Array
local function starts_of_runs(sorted, equal_nan)
  local earlier, later = neighbours(sorted)
  local differs = ops.not_equal(earlier, later)
  if equal_nan and dtypes.of(sorted).inexact then
    differs = ops.bitwise_and(differs, ops.bitwise_or(ops.equal(earlier, earlier), ops.equal(later, later)))
  end
  return ops.concatenate(
    { ops.full({ math.min(#sorted, 1) }, true, dtypes.bool), ops.any(differs, { 2 }) },
    1
  )
end

---Where each run starts and where the next one does. With a `size`, runs that do not exist are empty.
---@param is_start tnp.Array
---@param size integer?
---@return tnp.Array starts, tnp.Array ends
local function bounds_of_runs(is_start, size)
  local past_end = #is_start + 1
  if size then return neighbours(positions.first_true(is_start, size + 1, past_end)) end
  return neighbours(ops.concatenate({ positions.of_true(is_start), ops.full({ 1 }, past_end, int64) }, 1))
end

takes.unique =
  "a, return_index?, return_inverse?, return_counts?, axis?, equal_nan?, *, sorted?, size?, fill_value?"
---The distinct values, sorted. Each `return_` flag adds a result.
---
---    print(tnp.unique { 3, 1, 3, 2 }) --> [1. 2. 3.]
---    print(tnp.unique({ 3, 1, 3, 2 }, { return_counts = true })) --> [1. 2. 3.]  [1 1 2]
---@param a tnp.ArrayLike
---@param return_index? boolean|table true to get where each first occurs; false by default
---@param return_inverse? boolean true to get which of them each element of `a` is; false by default
---@param return_counts? boolean true to get how often each occurs; false by default
---@param axis? integer an axis along which to compare whole slices; by default the array is flattened
---@param equal_nan? boolean false to keep every NaN; true by default
---@param sorted? boolean accepted as in NumPy, and ignored; true by default
---@param size? integer|table a fixed number to give, which `compile` needs; all by default
---@param fill_value? tnp.ArrayLike what pads the values up to `size`, with counts of 0; the least value by default
---@return tnp.Array values, tnp.Array ...
function M.unique(a, return_index, return_inverse, return_counts, axis, equal_nan, sorted, size, fill_value)
  a, size = asarray(a), arguments.result_size(size, fill_value)
  if not size then dispatch.check_readable(a, "without `size`, a shape that depends on data") end
  return_index, return_inverse = flag(return_index, "return_index"), flag(return_inverse, "return_inverse")
  flag(sorted, "sorted")
  local x, along = arguments.along(a, axis)
  local moved = ops.moveaxis(x, along, 1)
  local rows = ops.reshape(moved, { #moved, shapes.size(shapes.of(moved), 2) })
  local order = (return_index or return_inverse or x._ndim > 1) and order_of_rows(rows) or nil
  local ranked = order and ops.take(rows, order, 1) or ops.sort(rows, 1)
  local is_start = starts_of_runs(ranked, flag(equal_nan, "equal_nan", true))
  local starts, ends = bounds_of_runs(is_start, size)

  local exists = size and ops.less(starts, ends)
  local chosen = exists and ops.where(exists, starts, 1) or starts
  local firsts = order and positions.take_or_fill(order, chosen, 1, 1)
  local values = positions.take_or_fill(firsts and x or ops.ravel(ranked), firsts or chosen, along, 0)
  if exists and type(fill_value) ~= "nil" then
    local filler = asarray(fill_value, dtypes.of(x))
    if filler._ndim == x._ndim - 1 then filler = ops.expand_dims(filler, along) end
    values = ops.where(ops.pad_rank(exists, x._ndim - along + 1, 2), values, filler)
  end

  local results = { values }
  if return_index then table.insert(results, firsts) end
  if order and return_inverse then
    local inverse = ops.scatter(ops.zeros_view(order), order, ops.cumsum(ops.cast(is_start, int64), 1), 1)
    table.insert(results, axis and inverse or ops.reshape(inverse, shapes.of(a)))
  end
  if flag(return_counts, "return_counts") then table.insert(results, ends - starts) end
  return unpack(results)
end

---@alias tnp.Unique fun(x: tnp.ArrayLike, size?: integer, fill_value?: tnp.ArrayLike): tnp.Array, ...

---@return tnp.Unique
local function unique_with(index, inverse, counts)
  return function(x, size, fill_value)
    return M.unique(x, index, inverse, counts, nil, false, true, size, fill_value)
  end
end

takes.unique_values = "x, *, size?, fill_value?"
---The distinct values, sorted. No NaN equals another.
---
---    print(tnp.unique_values { 3, 1, 3, 2 }) --> [1. 2. 3.]
---@type tnp.Unique
M.unique_values = unique_with(false, false, false)

takes.unique_counts = takes.unique_values
---`unique_values`, and how often each occurs.
---
---    print(tnp.unique_counts { 3, 1, 3, 2 }) --> [1. 2. 3.]  [1 1 2]
---@type tnp.Unique
M.unique_counts = unique_with(false, false, true)

takes.unique_inverse = takes.unique_values
---`unique_values`, and which of them each element is.
---
---    print(tnp.unique_inverse { 30, 10, 30, 20 }) --> [10. 20. 30.]  [3 1 3 2]
---@type tnp.Unique
M.unique_inverse = unique_with(false, true, false)

takes.unique_all = takes.unique_values
---`unique_values`, where each first occurs, which of them each element is, and how often each occurs.
---
---    print(tnp.unique_all { 30, 10, 30 }) --> [10. 30.]  [2 1]  [2 1 2]  [1 2]
---@type tnp.Unique
M.unique_all = unique_with(true, true, true)

---@param x tnp.Array
---@param mask tnp.Array
---@return tnp.Array
local function kept(x, mask) return ops.take(x, positions.of_true(mask), 1) end

---The distinct values as a vector, and if wanted, where each first occurs.
---@param x tnp.ArrayLike
---@param assume_unique any
---@param wants_index? boolean
---@return tnp.Array values, tnp.Array index
local function members(x, assume_unique, wants_index)
  if not flag(assume_unique, "assume_unique") then return M.unique(x, wants_index) end
  x = ops.ravel(asarray(x))
  return x, ops.iota(wants_index and x._size or 0, x) + 1
end

takes.union1d = "x1, x2"
---The sorted values that are in either array.
---
---    print(tnp.union1d({ 3, 1 }, { 2, 3 })) --> [1. 2. 3.]
---@type tnp.Binary
function M.union1d(x1, x2) return (M.unique(joining.concatenate({ x1, x2 }, false))) end

takes.intersect1d = "x1, x2, assume_unique?, return_indices?"
---The sorted values that are in both arrays.
---
---    print(tnp.intersect1d({ 1, 2, 3 }, { 4, 3, 2 })) --> [2. 3.]
---@param x1 tnp.ArrayLike
---@param x2 tnp.ArrayLike
---@param assume_unique? boolean|table true if neither repeats a value, which saves time; false by default
---@param return_indices? boolean true to also get where they first occur in each array; false by default
---@return tnp.Array values, tnp.Array? in_first, tnp.Array? in_second
function M.intersect1d(x1, x2, assume_unique, return_indices)
  return_indices = flag(return_indices, "return_indices")
  x1, x2 = convert.promote(x1, x2)
  local first, first_index = members(x1, assume_unique, return_indices)
  local second, second_index = members(x2, assume_unique, return_indices)
  local both = ops.concatenate({ first, second }, 1)
  local order = return_indices and ops.argsort(both, 1)
  local sorted = order and ops.take(both, order, 1) or ops.sort(both, 1)
  local shared = positions.of_true(ops.equal(neighbours(sorted)))
  if not order then return ops.take(sorted, shared, 1) end
  return ops.take(sorted, shared, 1),
    ops.take(first_index, ops.take(order, shared, 1), 1),
    ops.take(second_index, ops.take(order, shared + 1, 1) - #first, 1)
end

takes.setxor1d = "x1, x2, assume_unique?"
---The sorted values that are in exactly one of the arrays.
---
---    print(tnp.setxor1d({ 1, 2, 3 }, { 4, 3, 2 })) --> [1. 4.]
---@param x1 tnp.ArrayLike
---@param x2 tnp.ArrayLike
---@param assume_unique? boolean|table true if neither repeats a value, which saves time; false by default
---@return tnp.Array
function M.setxor1d(x1, x2, assume_unique)
  x1, x2 = convert.promote(x1, x2)
  local sorted = ops.sort(ops.concatenate({ members(x1, assume_unique), (members(x2, assume_unique)) }, 1), 1)
  if #sorted == 0 then return sorted end
  local edge = ops.full({ 1 }, true, dtypes.bool)
  local is_boundary = ops.concatenate({ edge, ops.not_equal(neighbours(sorted)), edge }, 1)
  return kept(sorted, ops.bitwise_and(neighbours(is_boundary)))
end

takes.setdiff1d = takes.setxor1d
---The sorted values of `x1` that are not in `x2`.
---
---    print(tnp.setdiff1d({ 1, 2, 3 }, { 2 })) --> [1. 3.]
---@param x1 tnp.ArrayLike
---@param x2 tnp.ArrayLike
---@param assume_unique? boolean|table true to keep the order of `x1`, and any repeats; false by default
---@return tnp.Array
function M.setdiff1d(x1, x2, assume_unique)
  local values = members(x1, assume_unique)
  return kept(values, sorting.isin(values, x2, nil, true))
end

return M
