-- Attention, and the rotary positions that go with it. Shapes are (..., heads, positions, depth).
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local attend = require "tnp.nn.attend"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local floats = require "tnp.nn.floats"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local positions = require "tnp.array.positions"
local shapes = require "tnp.runtime.shapes"

local raise, text_of = errors.raise, shapes.text_of

---@class tnp.nn
local M, takes = api.module()

---@param x tnp.Array
---@return tnp.Shape leading, integer heads, integer positions, integer depth
local function axes_of(x)
  local shape = shapes.of(x)
  return shapes.part(shape, 1, #shape - 3), shape[#shape - 2], shape[#shape - 1], shape[#shape]
end

---The leading axes that the three broadcast to.
---@param q tnp.Array
---@param k tnp.Array
---@param v tnp.Array
---@return tnp.Shape
local function checked_leading(q, k, v)
  local q_leading, heads, _, depth = axes_of(q)
  local k_leading, key_heads, keys, key_depth = axes_of(k)
  local v_leading, value_heads, values = axes_of(v)
  if depth ~= key_depth or key_heads ~= value_heads or keys ~= values then
    raise(
      "q %s, k %s and v %s do not match; each is (..., heads, positions, depth), with one depth for q and k, "
        .. "and the same heads and positions for k and v",
      text_of(q),
      text_of(k),
      text_of(v)
    )
  end
  if heads ~= key_heads and heads % key_heads ~= 0 then
    raise("the %d heads of k and v must divide the %d heads of q", key_heads, heads)
  end
  return shapes.broadcast(shapes.broadcast(q_leading, k_leading), v_leading)
end

---`x` with the leading axes as one axis of batches.
---@param x tnp.Array
---@param leading tnp.Shape
---@return tnp.Array
local function in_batches(x, leading)
  local own = shapes.part(shapes.of(x), x._ndim - 2)
  return ops.reshape(ops.stretch(x, shapes.join(leading, own)), shapes.join({ shapes.size(leading) }, own))
end

---Whether `x` broadcasts to a shape.
---@param x tnp.Array
---@param shape tnp.Shape
---@return boolean
local function fits(x, shape)
  for axis = 1, x._ndim do
    local length, wanted = shapes.length(x, axis), shape[#shape - x._ndim + axis]
    if not wanted or length ~= 1 and length ~= wanted then return false end
  end
  return true
end

---@param value tnp.ArrayLike
---@param scores tnp.Shape
---@param dtype tnp.DType
---@return tnp.Array
local function parse_mask(value, scores, dtype)
  local mask = arguments.real(value)
  if dtypes.of(mask).integer then
    raise("a mask is bool, or floats to add to the scores, not %s; use mask:ne(0)", dtypes.of(mask))
  end
  if not fits(mask, scores) then
    local wanted = shapes.text(scores)
    raise("a mask of shape %s does not broadcast to (..., heads, queries, keys), %s", text_of(mask), wanted)
  end
  mask = ops.pad_rank(dtypes.of(mask).inexact and ops.cast(mask, dtype) or mask, 3)
  mask = ops.stretch(mask, shapes.splice(shapes.of(mask), mask._ndim, 1, { scores[#scores] }))
  local leading = axes_of(mask)
  return in_batches(mask, shapes.size(leading) == 1 and leading or shapes.part(scores, 1, #scores - 3))
end

---@param value tnp.ArrayLike
---@param keys integer
---@return tnp.Array
local function parse_length(value, keys)
  local message = ("length must be from 0 to the number of keys, %d"):format(keys)
  local length = positions.parse(value)
  if length._ndim > 0 then
    raise(
      "length must be one number, not of shape %s; give rows their own by a mask or a map",
      text_of(length)
    )
  end
  if type(value) == "number" then return value >= 0 and value <= keys and length or raise(message) end
  return ops.checked(
    ops.bitwise_and(ops.greater_equal(length, 0), ops.less_equal(length, keys)),
    length,
    message
  )
end

takes.attention = "q, k, v, mask?, causal?, scale?, length?"
---Scaled dot-product attention, `softmax(scale * q * transpose(k)) * v` for each head. The scores are not
---stored. A query that can see no key gives 0.
---
---    local q, k = tnp.zeros { 1, 3, 4 }, tnp.zeros { 1, 3, 4 } -- equal scores, so each query takes a mean
---    local v = tnp.array { { { 10 }, { 20 }, { 60 } } }
---    print(tnp.nn.attention(q, k, v, { causal = true }):ravel()) --> [10. 15. 30.]
---@param q tnp.ArrayLike of shape (..., heads, queries, depth)
---@param k tnp.ArrayLike of shape (..., key heads, keys, depth); neighbouring heads of `q` share a key head
---@param v tnp.ArrayLike of shape (..., key heads, keys, any depth)
---@param mask? tnp.ArrayLike for (..., heads, queries, keys): false hides a key, a float is added; none by default
---@param causal? boolean true to hide later keys, with the last query at the last key in use; false by default
---@param scale? number `1 / sqrt(depth)` by default
---@param length? integer|tnp.Array how many keys to use, as in a cache that is partly full; all by default
---@return tnp.Array
function M.attention(q, k, v, mask, causal, scale, length)
  q = arguments.ranked(floats.of(q), "q", 3)
  k, v = arguments.ranked(floats.of(k), "k", 3), arguments.ranked(floats.of(v), "v", 3)
  local leading, keys = checked_leading(q, k, v), shapes.length(k, k._ndim - 1)
  local _, heads, queries, depth = axes_of(q)
  local dtype = convert.result_type { q, k, v }
  local wide = dtypes.promote(dtype, dtypes.float32)
  ---@type tnp.Attention
  local params = {
    scale = arguments.number(scale, "scale", 1 / math.sqrt(math.max(depth, 1))),
    causal = arguments.flag(causal, "causal"),
  }
  local operands = { in_batches(ops.cast(q, wide), leading), in_batches(k, leading), in_batches(v, leading) }
  if type(length) ~= "nil" then
    params.lengths_at = #operands + 1
    operands[params.lengths_at] = ops.stretch(parse_length(length, keys), { shapes.size(leading) })
  end
  if type(mask) ~= "nil" then
    params.mask_at = #operands + 1
    operands[params.mask_at] = parse_mask(mask, shapes.join(leading, { heads, queries, keys }), wide)
  end
  local output = attend(operands, params)[1]
  return ops.cast(ops.reshape(output, shapes.splice(shapes.of(output), 1, 1, leading)), dtype)
end

---@param x tnp.Array
---@param at tnp.Array
---@param base number
---@return tnp.Array
local function rotate(x, at, base)
  local shape, dtype, frequencies = shapes.of(x), dtypes.of(x), {}
  local half = shape[#shape] / 2
  for i = 1, half do
    frequencies[i] = base ^ ((1 - i) / half)
  end
  local angles = ops.pad_rank(ops.cast(at, dtype) - 1, at._ndim + 2, at._ndim + 1)
    * convert.asarray(frequencies, dtype)
  local signs = convert.asarray({ { -1 }, { 1 } }, dtype)
  local halves = ops.reshape(x, shapes.splice(shape, #shape, 1, { 2, half }))
  return ops.reshape(halves * ops.cos(angles) + ops.flip(halves, #shape) * (signs * ops.sin(angles)), shape)
end

takes.rope = "x, positions, base?"
---Rotary position embedding. It pairs element `i` of the first half of the last axis with element `i` of the
---second half, and rotates the pair by the angle `(position - 1) * base ^ (-2 * (i - 1) / depth)`.
---
---    print(tnp.nn.rope({ { 1, 0 }, { 1, 0 } }, { 1, 2 }))
---    --> [[1.         0.        ]
---    -->  [0.54030231 0.84147098]]
---@param x tnp.ArrayLike of shape (..., positions, depth)
---@param at tnp.ArrayLike the positions, from 1; they broadcast to `x` without its last axis
---@param base? number|table 10000 by default
---@return tnp.Array
function M.rope(x, at, base)
  x, at = arguments.ranked(floats.of(x), "x", 2), arguments.real(at)
  base = arguments.number(base, "base", 10000)
  if base <= 0 or base ~= base then raise("base must be positive, not %s", base) end
  if shapes.length(x, x._ndim) % 2 ~= 0 then
    raise("the last axis of %s must have an even length", text_of(x))
  end
  if not fits(at, shapes.part(shapes.of(x), 1, x._ndim - 1)) then
    raise(
      "positions of shape %s do not fit x of shape %s, read as (..., positions, depth)",
      text_of(at),
      text_of(x)
    )
  end
  return ops.widened(rotate, x, at, base)
end

fusing.when_large(M, { "rope" })

return M
