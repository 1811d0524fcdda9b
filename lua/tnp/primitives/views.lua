-- Primitives that give views, such as reshape, transpose and slice, and helpers built from them.
local dispatch = require "tnp.runtime.dispatch"
local errors = require "tnp.base.errors"
local new_list = require "table.new"
local primitive = require "tnp.primitives.primitive"
local selections = require "tnp.runtime.selections"
local shapes = require "tnp.runtime.shapes"

---@class tnp.Ops
local ops = require "tnp.primitives.ops"

local apply, inherit, splice = dispatch.apply, selections.inherit, shapes.splice

local function encode_shape(operation, shape)
  if #shape > shapes.MAX_DIMS then
    errors.raise("an array has at most %d dimensions, not %d", shapes.MAX_DIMS, #shape)
  end
  primitive.set_values(operation, shape)
end

local reshape = primitive.define {
  name = "reshape",
  view = true,
  linear = true,
  encode = encode_shape,
  vjp = function(g, operands) return { ops.reshape(g, shapes.of(operands[1])) } end,
  batch = function(operands, _, shape, size) return ops.reshape(operands[1], splice(shape, 1, 0, { size })) end,
  write_through = function(base, value) return ops.reshape(value, shapes.of(base)) end,
}

---A view if strides can describe it, and otherwise a copy.
---@param x tnp.Array
---@param shape tnp.Shape without -1
---@return tnp.Array
function ops.reshape(x, shape) return (inherit(apply(reshape, shape, { x }), x)) end

---`x` with axes of length 1 put before `axis`, until it has `ndim`.
---@param x tnp.Array
---@param ndim integer
---@param axis? integer 1 by default
---@return tnp.Array
function ops.pad_rank(x, ndim, axis)
  if x._ndim >= ndim then return x end
  return (ops.reshape(x, splice(shapes.of(x), axis or 1, 0, shapes.filled(ndim - x._ndim, 1))))
end

---@param x tnp.Array
---@param axis integer of the result
---@return tnp.Array
function ops.expand_dims(x, axis) return ops.pad_rank(x, x._ndim + 1, axis) end

---@param x tnp.Array
---@param axis integer of length 1
---@return tnp.Array
function ops.squeeze(x, axis) return (ops.reshape(x, splice(shapes.of(x), axis, 1, {}))) end

---@param x tnp.Array
---@return tnp.Array
function ops.ravel(x) return (ops.reshape(x, { x._size })) end

local broadcast = primitive.define {
  name = "broadcast",
  view = true,
  linear = true,
  encode = encode_shape,
  vjp = function(g, operands) return { ops.sum_like(g, operands[1]) } end,
  batch = function(operands, _, shape, size)
    return (ops.broadcast(ops.pad_rank(operands[1], #shape + 1, 2), splice(shape, 1, 0, { size })))
  end,
}

---A read-only view.
---@param x tnp.Array
---@param shape tnp.Shape
---@return tnp.Array
function ops.broadcast(x, shape) return (apply(broadcast, shape, { x })) end

---As `broadcast`, but `x` itself if it has the shape.
---@param x tnp.Array
---@param shape tnp.Shape
---@return tnp.Array
function ops.stretch(x, shape)
  if shapes.has(x, shape) then return x end
  return (ops.broadcast(x, shape))
end

---An operand of a batching rule, with the batch axis whether it was mapped or not.
---@param x tnp.Array
---@param mapped boolean
---@param size integer
---@return tnp.Array
function ops.batched(x, mapped, size)
  if mapped then return x end
  return (ops.broadcast(x, splice(shapes.of(x), 1, 0, { size })))
end

local SWAP_MATRIX_AXES = { 2, 1 }

local function untranspose(x, order)
  local inverse = {}
  for axis = 1, #order do
    inverse[order[axis]] = axis
  end
  return (ops.transpose(x, inverse))
end

local transpose = primitive.define {
  name = "transpose",
  view = true,
  linear = true,
  encode = function(operation, order)
    operation.count = #order
    for axis = 1, math.min(#order, shapes.MAX_DIMS) do
      operation.values[axis - 1] = order[axis] - 1
    end
  end,
  vjp = function(g, _, _, order) return { untranspose(g, order) } end,
  batch = function(operands, _, order)
    local shifted = { 1 }
    for axis, from in ipairs(order) do
      shifted[axis + 1] = from + 1
    end
    return (ops.transpose(operands[1], shifted))
  end,
  write_through = function(_, value, order) return untranspose(value, order) end,
}

---@param x tnp.Array
---@param order? integer[] the axis of `x` for each axis of the result; reversed by default
---@return tnp.Array
function ops.transpose(x, order)
  if not order and x._ndim == 2 then
    order = SWAP_MATRIX_AXES
  elseif not order then
    order = {}
    for axis = 1, x._ndim do
      order[axis] = x._ndim + 1 - axis
    end
  end
  return (inherit(apply(transpose, order, { x }), x))
end

---`x` itself if the axis stays where it is.
---@param x tnp.Array
---@param from integer
---@param to integer
---@return tnp.Array
function ops.moveaxis(x, from, to)
  if from == to then return x end
  local order = shapes.range(1, x._ndim)
  table.insert(order, to, table.remove(order, from))
  return (ops.transpose(x, order))
end

---Swaps the last two axes.
---@param x tnp.Array
---@return tnp.Array
function ops.matrix_transpose(x)
  if x._ndim == 2 then return (ops.transpose(x, SWAP_MATRIX_AXES)) end
  return ops.moveaxis(x, x._ndim, x._ndim - 1)
end

---Part of an axis: `{ first, count, step }`, within bounds. A step of 0 takes one element and drops the axis.
---@alias tnp.Span integer[]

---@param x tnp.Array
---@param spans table<integer, tnp.Span>
---@return tnp.Span[]
function ops.complete_spans(x, spans)
  local complete = new_list(x._ndim, 0)
  for axis = 1, x._ndim do
    complete[axis] = spans[axis] or { 1, shapes.length(x, axis), 1 }
  end
  return complete
end

---@param operation any
---@param spans tnp.Span[]
function ops.encode_spans(operation, spans)
  operation.count = 3 * #spans
  for axis = 1, #spans do
    local span, at = spans[axis], 3 * (axis - 1)
    operation.values[at], operation.values[at + 1], operation.values[at + 2] = span[1] - 1, span[2], span[3]
  end
end

local slice = primitive.define {
  name = "slice",
  view = true,
  linear = true,
  encode = ops.encode_spans,
  vjp = function(g, operands, _, spans) return { ops.update(ops.zeros_view(operands[1]), g, spans) } end,
  batch = function(operands, _, spans, size)
    return (ops.slice(operands[1], splice(spans, 1, 0, { { 1, size, 1 } })))
  end,
  write_through = function(base, value, spans) return ops.update(base, value, spans) end,
}

---@param x tnp.Array
---@param spans table<integer, tnp.Span> by axis; an axis without one is kept whole
---@return tnp.Array
function ops.slice(x, spans) return (inherit(apply(slice, ops.complete_spans(x, spans), { x }), x)) end

---`count` elements along one axis, from `first` on.
---@param x tnp.Array
---@param axis integer
---@param first integer
---@param count integer
---@param step? integer
---@return tnp.Array
function ops.narrow(x, axis, first, count, step)
  return (ops.slice(x, { [axis] = { count > 0 and first or 1, count, step or 1 } }))
end

---One position along an axis, without that axis.
---@param x tnp.Array
---@param axis integer
---@param position integer
---@return tnp.Array
function ops.select(x, axis, position) return (ops.slice(x, { [axis] = { position, 1, 0 } })) end

---@param x tnp.Array
---@param axis integer
---@return tnp.Array
function ops.flip(x, axis)
  local length = shapes.length(x, axis)
  return ops.narrow(x, axis, length, length, -1)
end

local diagonal = primitive.define {
  name = "diagonal",
  view = true,
  linear = true,
  vjp = function(g, operands)
    local shape = shapes.of(operands[1])
    local ndim, columns = #shape, shape[#shape]
    local flat = splice(shape, ndim - 1, 2, { shape[ndim - 1] * columns })
    local span = { 1, shapes.length(g, ndim - 1), columns + 1 }
    local zeros = ops.zeros_view(g, flat)
    return { ops.reshape(ops.update(zeros, g, { [ndim - 1] = span }), shape) }
  end,
  batch = function(operands) return ops.diagonal(operands[1]) end,
}

---A read-only view that turns the last two axes into their main diagonal.
---@param x tnp.Array
---@return tnp.Array
function ops.diagonal(x) return (apply(diagonal, nil, { x })) end
