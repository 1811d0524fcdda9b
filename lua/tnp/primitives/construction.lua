-- Primitives that build a new array out of others without computing on the values.
local constants = require "tnp.runtime.constants"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local eager = require "tnp.runtime.eager"
local memory = require "tnp.runtime.memory"
local primitive = require "tnp.primitives.primitive"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"

---@class tnp.Ops
local ops = require "tnp.primitives.ops"

local apply = dispatch.apply

local function encode_cast(operation, params)
  operation.dtype = params.dtype.code
  if params.device then operation.device = params.device end
end

local cast = primitive.define {
  name = "cast",
  linear = true,
  encode = encode_cast,
  vjp = function(g, operands) return { ops.conform(g, operands[1]) } end,
  batch = function(operands, _, params) return ops.copy(operands[1], params.dtype, params.device) end,
}

---A new contiguous array.
---@param x tnp.Array
---@param dtype? tnp.DType
---@param device? integer by default the scope's, or else that of `x`
---@return tnp.Array
function ops.copy(x, dtype, device)
  return (apply(cast, { dtype = dtype or dtypes.of(x), device = device }, { x }))
end

---`x` itself if it has the type.
---@param x tnp.Array
---@param dtype tnp.DType
---@return tnp.Array
function ops.cast(x, dtype)
  if x._dtype == dtype.code then return x end
  return ops.copy(x, dtype)
end

---`x` with the type and device of `like`; itself if it has them.
---@param x tnp.Array
---@param like tnp.Array
---@return tnp.Array
function ops.conform(x, like)
  if x._dtype == like._dtype and x._device == like._device then return x end
  return ops.copy(x, dtypes.of(like), like._device)
end

---Calls `fn(x, ...)`. A narrow float is cast to float32 and back, since the core does no arithmetic in it.
---@param fn fun(x: tnp.Array, ...): tnp.Array
---@param x tnp.Array
---@return tnp.Array
function ops.widened(fn, x, ...)
  if not dtypes.of(x).narrow then return fn(x, ...) end
  local result = fn(ops.cast(x, dtypes.float32), ...)
  return result._dtype == dtypes.float32.code and ops.cast(result, dtypes.of(x)) or result
end

local stop_gradient = primitive.define {
  name = "stop_gradient",
  opcode = "cast",
  encode = encode_cast,
  vjp = primitive.no_gradient,
  batch = function(operands) return ops.stop_gradient(operands[1]) end,
}

---A copy that no gradient flows through.
---@param x tnp.Array
---@return tnp.Array
function ops.stop_gradient(x) return (apply(stop_gradient, { dtype = dtypes.of(x) }, { x })) end

-- Below this size, clearing a pooled block is faster than taking page faults on fresh memory.
local LAZY_ZERO_BYTES = 2 ^ 22

---@param shape tnp.Shape
---@param value number|boolean|ffi.cdata*
---@param dtype tnp.DType
---@param device? integer
---@return tnp.Array
function ops.full(shape, value, dtype, device)
  if rawequal(value, 0) and 1 / value > 0 and shapes.size(shape) * dtype.itemsize >= LAZY_ZERO_BYTES then
    local context = scopes.current()
    if not context.stack and (device or context.device or 0) == 0 then
      return memory.allocate_zeros(shape, dtype)
    end
  end
  local scalar = constants.scalar(value, dtype)
  if scopes.open > 0 or device and device ~= 0 then
    return ops.copy(ops.stretch(scalar, shape), dtype, device)
  end
  local x = memory.allocate(shape, dtype)
  eager.assign(x, scalar)
  return x
end

---New zeros with the shape, type and device of `like`.
---@param like tnp.Array
---@return tnp.Array
function ops.zeros_like(like) return ops.full(shapes.of(like), 0, dtypes.of(like), like._device) end

---Read-only zeros of the type of `like`, that take no memory.
---@param like tnp.Array
---@param shape? tnp.Shape that of `like` by default
---@return tnp.Array
function ops.zeros_view(like, shape)
  return ops.stretch(constants.scalar(0, dtypes.of(like)), shape or shapes.of(like))
end

local iota = primitive.define {
  name = "iota",
  encode = function(operation, params)
    primitive.set_values(operation, { math.min(params.length, 2 ^ 62) })
    if params.device then operation.device = params.device end
  end,
  vjp = primitive.no_gradient,
  batch = function() error "iota has no operand to be mapped" end,
}

---0, 1, ..., length - 1, as int64.
---@param length integer
---@param beside? tnp.Array if this is on a GPU, the result is too
---@return tnp.Array
function ops.iota(length, beside)
  return (apply(iota, { length = length, device = beside and beside._device ~= 0 and beside._device }, {}))
end

local concatenate = primitive.define {
  name = "concatenate",
  linear = true,
  encode = function(operation, params) operation.axis = params.axis - 1 end,
  vjp = function(g, operands, _, params, wanted)
    local gradients, first = {}, 1
    for i, operand in ipairs(operands) do
      local length = shapes.length(operand, params.axis)
      gradients[i] = wanted[i] and ops.narrow(g, params.axis, first, length) or nil
      first = first + length
    end
    return gradients
  end,
  batch = function(operands, mapped, params, size)
    local parts = {}
    for i, operand in ipairs(operands) do
      parts[i] = ops.batched(operand, mapped[i], size)
    end
    return ops.concatenate(parts, params.axis + 1)
  end,
}

---@param parts tnp.Array[] at least one, all of one type
---@param axis integer
---@return tnp.Array
function ops.concatenate(parts, axis)
  return (apply(concatenate, { axis = axis }, shapes.splice(parts, 1, 0, {})))
end

---@param parts tnp.Array[] at least one, all of one type and shape
---@param axis integer of the result
---@return tnp.Array
function ops.stack(parts, axis)
  if axis <= parts[1]._ndim then -- Concatenate and reshape, to avoid making a view of each part.
    return ops.reshape(ops.concatenate(parts, axis), shapes.splice(shapes.of(parts[1]), axis, 0, { #parts }))
  end
  local expanded = {}
  for i, part in ipairs(parts) do
    expanded[i] = ops.expand_dims(part, axis)
  end
  return ops.concatenate(expanded, axis)
end

local update = primitive.define {
  name = "update",
  linear = true,
  encode = ops.encode_spans,
  vjp = function(g, operands, _, spans, wanted)
    return {
      wanted[1] and ops.update(g, constants.scalar(0, dtypes.of(g)), spans) or nil,
      wanted[2] and ops.sum_like(ops.slice(g, spans), operands[2]) or nil,
    }
  end,
  batch = function(operands, mapped, spans, size)
    local ndim = 1
    for _, span in ipairs(spans) do
      ndim = ndim + (span[3] == 0 and 0 or 1)
    end
    local patch = mapped[2] and ops.pad_rank(operands[2], ndim, 2) or operands[2]
    local base = ops.batched(operands[1], mapped[1], size)
    return ops.update(base, patch, shapes.splice(spans, 1, 0, { { 1, size, 1 } }))
  end,
}

---A copy of `base` with `patch`, of the same type, broadcast into a slice of it.
---@param base tnp.Array
---@param patch tnp.Array
---@param spans table<integer, tnp.Span> as for `slice`
---@return tnp.Array
function ops.update(base, patch, spans)
  return (apply(update, ops.complete_spans(base, spans), { base, patch }))
end
