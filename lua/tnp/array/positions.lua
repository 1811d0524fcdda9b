-- Arrays of positions: from what a user gave, and from masks.
local constants = require "tnp.runtime.constants"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local lib = require "tnp.base.ffi"
local memory = require "tnp.runtime.memory"
local ops = require "tnp.primitives"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local weak = require "tnp.runtime.weak"

local positions = {}

local int64 = dtypes.int64

---@param x tnp.Array of floats
local function check_whole(x)
  local fractional = ops.not_equal(x, ops.floor(x))
  if ops.any(fractional):item() then
    local first = ops.argmax(ops.ravel(fractional), { 1 }):item()
    errors.raise("a position must be a whole number, not %s", ops.ravel(x)[first])
  end
end

---A user's positions as int64. Whether they are in range is checked where they are used.
---@param value tnp.ArrayLike
---@return tnp.Array
function positions.parse(value)
  if not storage.is_array(value) and not constants.survey(value).array_type then
    return convert.settled(scopes.aside(positions.parse, convert.asarray(value, dtypes.float64)))
  end
  local x = storage.is_array(value) and value or convert.asarray(value) ---@cast x tnp.Array
  if weak.kind_of(x) then x = ops.copy(x) end -- in its own type, which may be exact already
  local dtype = dtypes.of(x)
  if dtype.kind == "b" or dtype.kind == "c" then
    errors.raise("positions must be whole numbers, not %s", dtype)
  end
  if dtype == dtypes.uint64 then x = ops.minimum(x, 2 ^ 62) end -- or the cast could make it negative
  if dtype.integer then return ops.cast(x, int64) end
  if dispatch.is_hidden(x) then
    local is_whole = ops.equal(x, ops.floor(x))
    return ops.refused_unless(
      is_whole,
      ops.cast(x, int64),
      "a position must be a whole number; round it first"
    )
  end
  scopes.aside(check_whole, x)
  return ops.cast(x, int64)
end

---Positions along an axis of this length as offsets from 0. A bad one is an error.
---@param x tnp.Array of int64
---@param length integer
---@return tnp.Array
function positions.offsets(x, length)
  if length <= 4 * x._size + 4096 then return ops.take(ops.iota(length, x), x, 1) end
  -- A gather from a broadcast zero checks the bounds, without allocating anything as long as the axis.
  return ops.take(ops.zeros_view(x, { length }), x, 1) + ops.where(ops.less(x, 0), x + length, x - 1)
end

---The positions of the first `count` true elements of a vector, padded with `filler`.
local function ranked_positions(flat, count, filler)
  local ranks = ops.where(flat, ops.minimum(ops.cumsum(ops.cast(flat, int64), 1), count + 1), count + 1)
  local blank = ops.stretch(convert.asarray(filler, int64), { count + 1 })
  return ops.narrow(ops.scatter(blank, ranks, ops.iota(flat._size, flat) + 1, 1), 1, 1, count)
end

local function true_positions(mask)
  local flat = ops.ravel(mask)
  local count = ops.sum(flat):item()
  if flat._device == 0 and flat._contiguous ~= 0 then
    local listed = memory.allocate({ count }, int64)
    errors.check(lib.tnp_list_true(flat, listed))
    return listed
  end
  return ranked_positions(flat, count, 0)
end

---The positions, in C order and from 1, at which a bool array is true. Their number depends on its
---values, so this is an error for a traced or mapped array.
---@param mask tnp.Array
---@return tnp.Array
function positions.of_true(mask)
  dispatch.check_readable(mask, "a shape that depends on data")
  return convert.settled(scopes.aside(true_positions, mask))
end

---As `of_true`, but cut or padded to a length, so that the mask may be traced or mapped.
---@param mask tnp.Array
---@param size integer
---@param filler integer
---@return tnp.Array
function positions.first_true(mask, size, filler) return ranked_positions(ops.ravel(mask), size, filler) end

---As `ops.take`, but an empty axis gives `filler` for each position.
---@param x tnp.Array
---@param chosen tnp.Array a vector
---@param axis integer
---@param filler integer
---@return tnp.Array
function positions.take_or_fill(x, chosen, axis, filler)
  if shapes.length(x, axis) > 0 then return ops.take(x, chosen, axis) end
  return ops.full(shapes.splice(shapes.of(x), axis, 1, { #chosen }), filler, dtypes.of(x), x._device)
end

return positions
