-- Sorting, and searching what is sorted.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local fusing = require "tnp.transforms.compile.fusing"
local memory = require "tnp.runtime.memory"
local ops = require "tnp.primitives"
local positions = require "tnp.array.positions"
local predicates = require "tnp.array.predicates"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

local read = require("tnp.array.values").read

local asarray, flag, raise = convert.asarray, arguments.flag, errors.raise

---@class tnp
local M, takes = api.module()

---@alias tnp.Sort fun(a: tnp.ArrayLike, axis?: tnp.Axis|false, kind?: string, stable?: boolean,
---  descending?: boolean): tnp.Array

local FEW_ELEMENTS = 16 -- up to here, comparing with each beats a binary search
local KINDS = { "stable", "quicksort", "mergesort", "heapsort" }

---Values whose order is the opposite, except that NaN stays last. It is its own inverse.
---@param x tnp.Array
---@return tnp.Array
local function opposite(x) return dtypes.of(x).inexact and ops.negative(x) or ops.invert(x) end

---A stable sort is a valid answer to every request, so `kind` and `stable` change nothing.
---@param sort fun(x: tnp.Array, axis: integer): tnp.Array
---@param gives_values boolean
---@return tnp.Sort
local function sorting(sort, gives_values)
  return function(a, axis, kind, stable, descending)
    if not (type(kind) == "string" and kind:find "^[sqmhSQMH]") then arguments.choice(kind, "kind", KINDS) end
    flag(stable, "stable")
    a = asarray(a)
    if rawequal(axis, false) or a._ndim == 0 and not gives_values then a = ops.ravel(a) end
    axis = arguments.axis(axis or nil, a._ndim, -1)
    if not flag(descending, "descending") then return sort(a, axis) end
    local sorted = sort(opposite(a), axis)
    return gives_values and opposite(sorted) or sorted
  end
end

takes.sort = "a, axis?, kind?, stable?, *, descending?"
---A sorted copy, with any NaN last.
---
---    print(tnp.sort { 3, 1, 2 }) --> [1. 2. 3.]
---    print(tnp.sort({ 3, 1, 2 }, { descending = true })) --> [3. 2. 1.]
---@type tnp.Sort
M.sort = sorting(ops.sort, true)

takes.argsort = takes.sort
---The positions that would sort the array. Equal elements keep their order.
---
---    print(tnp.argsort { 30, 10, 20 }) --> [2 3 1]
---@type tnp.Sort
M.argsort = sorting(ops.argsort, false)

takes.lexsort = "keys, axis?"
---The positions that sort by several keys. The last key decides first, and ties go to the one before it.
---
---    local age, team = { 30, 20, 25, 20 }, { 1, 2, 1, 1 }
---    print(tnp.lexsort { age, team }) --> [4 3 1 2]
---@param keys tnp.ArrayLike[]|tnp.Array all of one shape
---@param axis? tnp.Axis the last by default
---@return tnp.Array
function M.lexsort(keys, axis)
  local order
  for _, entry in ipairs(arguments.list(keys, "keys")) do
    local key = asarray(entry)
    if order and not shapes.match(key, order) then
      raise("keys have the shapes %s and %s", order.shape, key.shape)
    end
    if key._ndim == 0 then return ops.full({}, 1, dtypes.int64) end
    local along = arguments.axis(axis, key._ndim, -1)
    local refined = ops.argsort(order and ops.gather(key, order, along) or key, along)
    order = order and ops.gather(order, refined, along) or refined
  end
  return order
end

takes.sort_complex = "a"
---A sorted copy as complex numbers, by real part and then by imaginary part.
---
---    print(tnp.sort_complex { 2, 1i, -1i }) --> [0.-1.j 0.+1.j 2.+0.j]
---@param a tnp.ArrayLike
---@return tnp.Array
function M.sort_complex(a)
  local sorted = M.sort(a)
  local dtype = dtypes.of(sorted)
  local is_narrow = dtype.kind == "c" or dtype.integer and dtype.itemsize <= 2
  return ops.cast(sorted, dtypes.complex(is_narrow and dtype or dtypes.default_float))
end

---A value as an array to compare with `like`. Whole Lua numbers take 64 bits, since `like`'s type may not hold them.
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

---A binary search for all the values at once. The number of steps depends only on the sorted array's length.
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

---As `search`, for one value, in plain Lua. That is faster than even one step of `search`.
---@param sorted tnp.Array
---@param value number
---@param after_equals boolean
---@return integer
function M.search_for_one(sorted, value, after_equals)
  local low, high, stride = 0, sorted._size, tonumber(sorted._strides[0])
  while low < high do
    local middle = math.floor((low + high) / 2)
    local entry = read(sorted, middle * stride)
    if entry < value or after_equals and entry == value then
      low = middle + 1
    else
      high = middle
    end
  end
  memory.hold(sorted)
  return low + 1
end

---The one value to look for, if Lua can read both arrays and compare their elements exactly.
---@param sorted tnp.Array
---@param values tnp.Array
---@return number?
local function lone_number(sorted, values)
  if values._ndim > 0 or values._device + sorted._device > 0 or dispatch.is_tracing() then return nil end
  local dtype = dtypes.of(values)
  if dtype ~= dtypes.of(sorted) or dtype.kind == "b" or dtype.kind == "c" then return nil end
  storage.check_stored(sorted)
  storage.check_stored(values)
  local value = read(values, 0)
  return type(value) == "number" and value == value and value or nil
end

takes.searchsorted = "a, v, side?, sorter?"
---The position that each value would have if it were inserted into a sorted vector.
---
---    print(tnp.searchsorted({ 10, 20, 30 }, { 5, 20, 25 })) --> [1 2 3]
---@param a tnp.ArrayLike
---@param v tnp.ArrayLike
---@param side? "left"|"right"|table which side of any equal elements; "left" by default
---@param sorter? tnp.ArrayLike positions that sort `a`, if it is not sorted itself; none by default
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
  local number = lone_number(a, values)
  if number then return ops.full({}, M.search_for_one(a, number, after_equals), dtypes.int64) end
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
---
---    print(tnp.digitize({ 5, 18, 40, 70 }, { 18, 65 })) --> [1 2 2 3]
---@param x tnp.ArrayLike
---@param bins tnp.ArrayLike the edges, rising or falling
---@param right? boolean|table true if a bin holds its right edge, and not its left; false by default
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

takes.isin = "x, test_elements, assume_unique?, invert?, *, kind?"
---Whether each element is among the test elements.
---
---    print(tnp.isin({ 1, 2, 3, 4 }, { 2, 4, 6 })) --> [False  True False  True]
---@param x tnp.ArrayLike
---@param test_elements tnp.ArrayLike
---@param assume_unique? boolean|table accepted as in NumPy, and ignored; false by default
---@param invert? boolean true for the opposite; false by default
---@param kind? "sort"|"table" accepted as in NumPy, and ignored; none by default
---@return tnp.Array
function M.isin(x, test_elements, assume_unique, invert, kind)
  arguments.choice(kind, "kind", { "sort", "table" })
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

predicates.declare(M, { "isin" })

return M
