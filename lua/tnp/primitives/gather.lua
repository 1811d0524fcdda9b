-- Primitives that read or write at int64 positions along an axis, as NumPy's take_along_axis does.
-- Positions count from 1, or from -1 at the end, and a bad one is an error.
local dispatch = require "tnp.runtime.dispatch"
local primitive = require "tnp.primitives.primitive"
local shapes = require "tnp.runtime.shapes"

---@class tnp.Ops
local ops = require "tnp.primitives.ops"

local apply, splice = dispatch.apply, shapes.splice

local function encode_axis(operation, params) operation.axis = params.axis - 1 end

---The shape of `x` with another length along one axis.
local function resized(x, axis, length) return splice(shapes.of(x), axis, 1, { length }) end

---Batches a gather whose source is not mapped as one larger gather, so that the source's gradient is not built
---once for each row.
local function gather_from_shared(source, positions, axis, size)
  local count = shapes.length(positions, axis + 1)
  local moved = ops.moveaxis(positions, 1, axis)
  local gathered =
    ops.gather(source, ops.reshape(moved, splice(shapes.of(moved), axis, 2, { size * count })), axis)
  return ops.moveaxis(ops.reshape(gathered, splice(shapes.of(gathered), axis, 1, { size, count })), axis, 1)
end

local gather = primitive.define {
  name = "gather",
  reads = primitive.reads_the_positions,
  can_fail = true,
  encode = encode_axis,
  vjp = function(g, operands, _, params)
    local source, axis = operands[1], params.axis
    local zeros = ops.zeros_view(g, resized(g, axis, shapes.length(source, axis)))
    return { ops.sum_like(ops.scatter_add(zeros, operands[2], g, axis), source) }
  end,
  batch = function(operands, mapped, params, size)
    local source, positions = operands[1], operands[2]
    if not mapped[1] then return gather_from_shared(source, positions, params.axis, size) end
    return ops.gather(source, ops.pad_rank(positions, source._ndim), params.axis + 1)
  end,
}

---@param source tnp.Array
---@param positions tnp.Array of the same rank; the two broadcast off `axis`
---@param axis integer
---@return tnp.Array
function ops.gather(source, positions, axis) return apply(gather, { axis = axis }, { source, positions }) end

---As NumPy's `take`: the axis is replaced by those of `positions`.
---@param source tnp.Array
---@param positions tnp.Array
---@param axis integer
---@return tnp.Array
function ops.take(source, positions, axis)
  local lined_up = splice(shapes.filled(source._ndim, 1), axis, 1, { positions._size })
  local gathered = ops.gather(source, ops.reshape(positions, lined_up), axis)
  if positions._ndim == 1 then return gathered end
  return ops.reshape(gathered, splice(shapes.of(source), axis, 1, shapes.of(positions)))
end

---@param name string
---@param vjp tnp.VJP
---@return tnp.Primitive, fun(base: tnp.Array, positions: tnp.Array, patch: tnp.Array, axis: integer): tnp.Array
local function scattering(name, vjp)
  local record
  -- The patch is broadcast to full size here, so that the rules need not handle broadcasting.
  local function run(base, positions, patch, axis)
    local count = shapes.length(positions, axis)
    if count == 1 then count = shapes.length(patch, axis) end
    if shapes.length(positions, axis) ~= count then
      positions = ops.broadcast(positions, resized(positions, axis, count))
    end
    return apply(record, { axis = axis }, { base, positions, ops.stretch(patch, resized(base, axis, count)) })
  end
  record = primitive.define {
    name = name,
    reads = primitive.reads_the_positions,
    can_fail = true,
    encode = encode_axis,
    vjp = vjp,
    batch = function(operands, mapped, params, size)
      local base = ops.batched(operands[1], mapped[1], size)
      return run(
        base,
        ops.pad_rank(operands[2], base._ndim),
        ops.pad_rank(operands[3], base._ndim),
        params.axis + 1
      )
    end,
  }
  return record, run
end

---True for the last occurrence of each position, which is the one whose value a scatter keeps.
---@param positions tnp.Array
---@param axis integer
---@param length integer of the base's axis
---@return tnp.Array
local function is_last_mention(positions, axis, length)
  local count = shapes.length(positions, axis)
  local order =
    ops.reshape(ops.iota(count, positions), splice(shapes.filled(positions._ndim, 1), axis, 1, { count }))
  local last =
    ops.scatter(ops.zeros_view(positions, resized(positions, axis, length)), positions, order, axis)
  return ops.equal(ops.gather(last, positions, axis), order)
end

---`scatter` and `scatter_add` take (base, positions, patch, axis), all of one rank, and return a copy of
---the base with the patch put or added at the positions. Their primitives are for writing in place.
ops.scatter_primitive, ops.scatter = scattering("scatter", function(g, operands, _, params, wanted)
  local positions, axis, gradients = operands[2], params.axis, {}
  if wanted[1] then gradients[1] = ops.scatter(g, positions, ops.zeros_view(operands[3]), axis) end
  if wanted[3] then gradients[3] = ops.gather(g, positions, axis) end
  if wanted[3] and shapes.length(positions, axis) > 1 then
    gradients[3] = ops.where(is_last_mention(positions, axis, shapes.length(g, axis)), gradients[3], 0)
  end
  return gradients
end)

local scatter_add_primitive, scatter_add = scattering(
  "scatter_add",
  function(g, operands, _, params, wanted)
    return { g, nil, wanted[3] and ops.gather(g, operands[2], params.axis) or nil }
  end
)
ops.scatter_add_primitive = scatter_add_primitive

---@param base tnp.Array
---@param positions tnp.Array
---@param patch tnp.Array
---@param axis integer
---@return tnp.Array
function ops.scatter_add(base, positions, patch, axis)
  return ops.widened(
    function(wide) return scatter_add(wide, positions, ops.cast(patch, wide.dtype), axis) end,
    base
  )
end
