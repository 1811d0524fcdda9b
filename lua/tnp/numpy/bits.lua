-- Counting bits, and packing them into bytes.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives.lines"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local types = require "tnp.numpy.types"

local asarray, raise, uint8 = convert.asarray, errors.raise, dtypes.uint8

---@class tnp
local M, takes = api.module()

---@param x tnp.ArrayLike
---@return tnp.Array
local function integers(x)
  local dtype, all_whole = convert.result_type({ x }, 1)
  if dtype.inexact and not all_whole then raise("takes integers or booleans, not %s", dtype) end
  return asarray(x, dtype.inexact and dtypes.int64 or dtype)
end

takes.bitwise_count = "x"
---How many bits are set in the absolute value, as uint8.
---
---    print(tnp.bitwise_count(tnp.uint8 { 0, 5, 255 })) --> [0 2 8]
---@type tnp.Unary
function M.bitwise_count(x)
  x = integers(x)
  local width = 8 * dtypes.of(x).itemsize
  local unsigned = dtypes.parse("uint" .. width)
  local function each_byte(byte) return asarray(types.iinfo(unsigned).max / 255 * byte, unsigned) end
  local function masked(value, shift, byte)
    return ops.bitwise_and(shift > 0 and ops.right_shift(value, shift) or value, each_byte(byte))
  end
  -- Counts in each 2 bits, then each 4, then each byte; the product adds the bytes up in the top one.
  local counts = ops.cast(ops.absolute(x), unsigned)
  counts = counts - masked(counts, 1, 0x55)
  counts = masked(counts, 0, 0x33) + masked(counts, 2, 0x33)
  counts = masked(counts + ops.right_shift(counts, 4), 0, 0x0F)
  return ops.cast(ops.right_shift(counts * each_byte(1), width - 8), uint8)
end

---@return boolean
local function is_little_first(bitorder)
  local is_short = type(bitorder) == "string" and bitorder:find "^l"
  return arguments.choice(is_short and "little" or bitorder, "bitorder", { "big", "little" }) == "little"
end

---The value of each of a byte's eight bits in turn, along the axis after `axis`.
---@param ndim integer
---@return tnp.Array
local function place_values(is_little, axis, ndim)
  local values = is_little and { 1, 2, 4, 8, 16, 32, 64, 128 } or { 128, 64, 32, 16, 8, 4, 2, 1 }
  return ops.pad_rank(asarray(values, uint8), ndim - axis + 1, 2)
end

---`x` cut, or padded with zeros, to a length along an axis.
---@param x tnp.Array
---@return tnp.Array
local function with_length(x, axis, length)
  local missing = length - shapes.length(x, axis)
  if missing == 0 then return x end
  if missing < 0 then return ops.copy(ops.narrow(x, axis, 1, length)) end
  return ops.concatenate({ x, ops.zeros_view(x, shapes.splice(shapes.of(x), axis, 1, { missing })) }, axis)
end

takes.packbits = "a, axis?, bitorder?"
---Packs each eight elements along an axis into the bits of one uint8. Any value other than 0 sets its bit.
---
---    print(tnp.packbits(tnp.uint8 { 1, 0, 0, 0, 0, 0, 1, 1 })) --> [131]
---@param a tnp.ArrayLike
---@param axis? tnp.Axis by default the array is flattened
---@param bitorder? "big"|"little"|table "big" puts the highest bit first; "big" by default
---@return tnp.Array
function M.packbits(a, axis, bitorder)
  local bits, along = arguments.along(ops.cast(integers(a), dtypes.bool), axis)
  local count = math.ceil(shapes.length(bits, along) / 8)
  local padded, is_little = with_length(bits, along, 8 * count), is_little_first(bitorder)
  if ops.runs_on_cpu(bits) then
    return ops.along_lines(ops.packbits, padded, along, { is_little and 1 or 0 })
  end
  local groups = ops.reshape(padded, shapes.splice(shapes.of(bits), along, 1, { count, 8 }))
  return ops.sum(groups * place_values(is_little, along, bits._ndim), { along + 1 }, false, uint8)
end

---@param bytes tnp.Array
---@return tnp.Array
local function all_bits(bytes, axis, is_little)
  if ops.runs_on_cpu(bytes) then
    return ops.along_lines(ops.unpackbits, bytes, axis, { is_little and 1 or 0 })
  end
  local masked = ops.bitwise_and(ops.expand_dims(bytes, axis + 1), place_values(is_little, axis, bytes._ndim))
  return ops.reshape(
    ops.minimum(masked, 1),
    shapes.splice(shapes.of(bytes), axis, 1, { 8 * shapes.length(bytes, axis) })
  )
end

takes.unpackbits = "a, axis?, count?, bitorder?"
---Unpacks each uint8 along an axis into eight elements, one for each bit.
---
---    print(tnp.unpackbits(tnp.uint8 { 131 })) --> [1 0 0 0 0 0 1 1]
---@param a tnp.ArrayLike
---@param axis? tnp.Axis by default the array is flattened
---@param count? integer how many bits to keep, or if negative, to drop from the end; all are kept by default
---@param bitorder? "big"|"little"|table "big" puts the highest bit first; "big" by default
---@return tnp.Array
function M.unpackbits(a, axis, count, bitorder)
  if storage.is_array(a) and dtypes.of(a) ~= uint8 then raise("takes uint8, not %s", dtypes.of(a)) end
  local bytes, along = arguments.along(asarray(a, uint8), axis)
  local length = 8 * shapes.length(bytes, along)
  count = arguments.whole(count, "count", length)
  if count < -length then raise("cannot drop %d of %d bits", -count, length) end
  local bits = all_bits(bytes, along, is_little_first(bitorder))
  return with_length(bits, along, count < 0 and length + count or count)
end

fusing.when_large(M, { "bitwise_count" })

return M
