-- Products with weights that are kept narrow or quantised, and the quantising itself.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local composite = require "tnp.transforms.composite"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local floats = require "tnp.nn.floats"
local fusing = require "tnp.transforms.compile.fusing"
local lib = require "tnp.base.ffi"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

local is_array, raise, text_of = storage.is_array, errors.raise, shapes.text_of
local float32, int8, uint8 = dtypes.float32, dtypes.int8, dtypes.uint8

---Each weight is a whole number times its group's scale. core/binding/composites.h gives the packing.
---@class tnp.Quantized
---@field values tnp.Array int8; or uint8, with two numbers of 4 bits in each
---@field scales tnp.Array

---@class tnp.nn
local M, takes = api.module()

---@param x tnp.Array
---@return integer
local function width_of(x) return shapes.length(x, x._ndim) end

---`x` with other axes in place of its last `count`.
---@param x tnp.Array
---@param count integer
---@param lengths integer[]
---@return tnp.Array
local function with_last_axes(x, count, lengths)
  return ops.reshape(x, shapes.splice(shapes.of(x), x._ndim - count + 1, count, lengths))
end

---How many weights a row holds.
---@param values tnp.Array floats, or the values of quantised weights
---@return integer
local function input_count(values) return width_of(values) * (dtypes.of(values) == uint8 and 2 or 1) end

---@param values tnp.Array
---@param scales tnp.Array
---@return tnp.Array
local function dequantize(values, scales)
  local groups, ndim = width_of(scales), values._ndim
  local numbers = with_last_axes(values, 1, { groups, 1, width_of(values) / math.max(groups, 1) })
  if dtypes.of(values) == uint8 then
    local shifts = ops.cast(ops.expand_dims(ops.iota(2, values) * 4, 2), uint8)
    numbers = ops.cast(ops.bitwise_and(ops.right_shift(numbers, shifts), 15), float32) - 8
  end
  local weights = ops.cast(numbers, float32) * ops.pad_rank(scales, ndim + 2, ndim + 1)
  return with_last_axes(weights, 3, { input_count(values) })
end

---@param q any
---@param name string
---@return tnp.Array values, tnp.Array scales
local function parse_quantized(q, name)
  local parts = type(q) == "table" and q or {}
  local values, scales = parts.values, parts.scales
  if not is_array(values) or not is_array(scales) then
    raise("%s must be what nn.quantize gave, a table of `values` and `scales`, not %s", name, errors.show(q))
  end
  local dtype, rows = dtypes.of(values), shapes.part(shapes.of(values), 1, values._ndim - 1)
  local matches = values._ndim > 0
    and scales._ndim == values._ndim
    and shapes.has(scales, shapes.join(rows, { width_of(scales) }))
    and (width_of(values) % width_of(scales) == 0 or width_of(values) + width_of(scales) == 0)
  if not matches or dtype ~= int8 and dtype ~= uint8 or dtypes.of(scales).kind ~= "f" then
    raise(
      "the values, %s, and the scales, %s, are not what nn.quantize gives",
      errors.show(values),
      errors.show(scales)
    )
  end
  return values, ops.cast(scales, float32)
end

---The smallest scale for each group that needs no clipping. The integers reach one further below 0 than above,
---so the scale's sign is chosen to map the weight of greatest magnitude to a negative one.
---@param groups tnp.Array
---@param limit integer the magnitude of the least number
---@return tnp.Array
local function scales_for(groups, limit)
  local axes, wide = { groups._ndim }, ops.cast(groups, float32)
  local high, low = ops.max(wide, axes), -ops.min(wide, axes)
  local magnitude = ops.maximum(ops.maximum(high, low) / limit, ops.minimum(high, low) / (limit - 1))
  return ops.stop_gradient(ops.where(ops.less(low, high), -magnitude, magnitude))
end

---@param groups tnp.Array
---@param scales tnp.Array
---@param limit integer
---@return tnp.Array
local function rounded(groups, scales, limit)
  local divisors = ops.expand_dims(ops.where(ops.equal(scales, 0), 1, scales), groups._ndim)
  return ops.minimum(ops.maximum(ops.rint(ops.cast(groups, float32) / divisors), -limit), limit - 1)
end

local function as_bytes(groups, scales) return ops.cast(rounded(groups, scales, 128), int8) end

local function as_nibbles(groups, scales)
  local half = width_of(groups) / 2
  local function from(first) return rounded(ops.narrow(groups, groups._ndim, first, half), scales, 8) + 8 end
  return ops.cast(from(1) + 16 * from(half + 1), uint8)
end

takes.quantize = "w, bits?, group?"
---Rounds weights to small integers times a scale, to save memory. `nn.linear` takes the result as it is. The
---result holds two arrays, both with a row for each row of `w`.
---
---    local w = tnp.linspace(-1, 1, 64, { dtype = "float32" }):reshape(2, 32)
---    local q = tnp.nn.quantize(w, { bits = 8 })
---    print(tnp.allclose(tnp.nn.dequantize(q), w, { atol = 0.01 })) --> true
---@param w tnp.ArrayLike
---@param bits? 8|4|table 8 by default
---@param group? integer how many neighbours along the last axis share a scale; 32 by default
---@return tnp.Quantized
function M.quantize(w, bits, group)
  w = arguments.ranked(floats.of(w), "w", 1)
  bits, group = arguments.whole(bits, "bits", 8), arguments.whole(group, "group", 32)
  if bits ~= 8 and bits ~= 4 then raise("bits must be 8 or 4, not %d", bits) end
  if group < 1 or width_of(w) % group ~= 0 then
    raise("group must divide the last axis of %s, but is %d", text_of(w), group)
  end
  if bits == 4 and group % 2 ~= 0 then raise("with 4 bits, group must be even, not %d", group) end
  local groups = with_last_axes(w, 1, { width_of(w) / group, group })
  local scales = fusing.call(w._size, scales_for, groups, 2 ^ (bits - 1))
  local values = fusing.call(w._size, bits == 8 and as_bytes or as_nibbles, groups, scales)
  return { values = with_last_axes(values, 2, { width_of(w) * bits / 8 }), scales = scales }
end

takes.dequantize = "q"
---The weights that a result of `quantize` stands for, in float32.
---
---    local q = tnp.nn.quantize(tnp.linspace(0, 1, 32, { dtype = "float32" }):reshape(1, 32))
---    print(tnp.nn.dequantize(q)["1, -3:"]:round(2)) --> [0.94 0.97 1.  ]
---@param q tnp.Quantized
---@return tnp.Array
function M.dequantize(q)
  local values, scales = parse_quantized(q, "q")
  return fusing.call(values._size, dequantize, values, scales)
end

---@param operands tnp.Array[] x, the weights or their values, and any scales
---@param params { transposed: boolean }
---@return tnp.Array[]
local function multiply(operands, params)
  local x, values, scales = operands[1], operands[2], operands[3]
  local weights = ops.cast(scales and dequantize(values, scales) or values, dtypes.of(x))
  return { ops.matmul(x, params.transposed and weights or ops.transpose(weights)) }
end

---@param x tnp.Array
---@return tnp.Array
local function as_rows(x) return ops.reshape(x, { shapes.size(shapes.of(x), 1, x._ndim - 1), width_of(x) }) end

local derivative, batching = composite.derivative_of(multiply), composite.batching_of(multiply)
local product

product = composite.define {
  name = "linear",
  kind = lib.TNP_LINEAR,
  struct = "linear",
  definition = multiply,
  geometry = function(operands, params)
    local x, values, scales = operands[1], operands[2], operands[3]
    return {
      rows = shapes.size(shapes.of(x), 1, x._ndim - 1),
      inputs = input_count(values),
      outputs = shapes.length(values, 1),
      bits = not scales and 0 or dtypes.of(values) == int8 and 8 or 4,
      group = scales and input_count(values) / math.max(width_of(scales), 1) or 0,
      transposed = params.transposed,
    }
  end,
  describe = function(operands, params, device)
    local x, values = operands[1], operands[2]
    local width = params.transposed and input_count(values) or shapes.length(values, 1)
    return { storage.placeholder(shapes.splice(shapes.of(x), x._ndim, 1, { width }), dtypes.of(x), device) }
  end,
  reads = function(number, followed) return number > 1 or followed[2] or followed[3] end,
  vjp = function(g, operands, results, params, wanted)
    if wanted[3] then return derivative(g, operands, results, params, wanted) end
    local by_x = wanted[1]
      and product(shapes.splice(operands, 1, 1, g), { transposed = not params.transposed })[1]
    if not wanted[2] then return { by_x } end
    local inputs, outputs = as_rows(operands[1]), as_rows(g[1])
    if params.transposed then
      inputs, outputs = outputs, inputs
    end
    return { by_x, ops.conform(ops.matmul(ops.transpose(outputs), inputs), operands[2]) }
  end,
  batch = function(operands, mapped, params, size)
    if mapped[2] or mapped[3] then return batching(operands, mapped, params, size) end
    return product(operands, params)
  end,
}

---@param x tnp.Array
---@param values tnp.Array
---@param scales tnp.Array?
---@return tnp.Array
local function times_transpose(x, values, scales)
  if not scales and not dtypes.of(values).narrow then return ops.matmul(x, ops.transpose(values)) end
  return product({ x, values, scales }, { transposed = false })[1]
end

takes.linear = "x, w, bias?"
---`x` times the transpose of `w`, plus `bias`. Sums are in float32 or wider, and the result has `x`'s type.
---
---    print(tnp.nn.linear({ 1, 2 }, { { 1, 0 }, { 0, 1 }, { 1, 1 } }, { 0, 0, 10 })) --> [ 1.  2. 13.]
---@param x tnp.ArrayLike of shape (..., inputs)
---@param w tnp.ArrayLike|tnp.Quantized of shape (outputs, inputs). Narrow weights are not widened in memory
---@param bias? tnp.ArrayLike of shape (outputs); none by default
---@return tnp.Array
function M.linear(x, w, bias)
  local scales
  if type(w) == "table" and type(next(w)) == "string" then
    w, scales = parse_quantized(w, "w")
  else
    w = floats.of(w)
  end
  x, w = arguments.ranked(floats.of(x), "x", 1), arguments.ranked(w, "w", 2, 2)
  local outputs, inputs, dtype = shapes.length(w, 1), input_count(w), dtypes.of(x)
  if width_of(x) ~= inputs then
    local message =
      "x of shape %s and w of shape %s do not match; they must be (..., inputs) and (outputs, inputs)"
    raise(message, text_of(x), shapes.text { outputs, inputs })
  end
  local result = times_transpose(ops.cast(x, dtypes.promote(dtype, float32)), w, scales)
  if type(bias) == "nil" then return ops.cast(result, dtype) end
  bias = arguments.real(bias)
  if bias._ndim > 0 and not shapes.has(bias, { outputs }) then
    raise("bias must have the shape (%d), not %s", outputs, text_of(bias))
  end
  return ops.cast(result + ops.cast(bias, dtypes.of(result)), dtype)
end

return M
