-- `x:at(i):multiply`, `:min` and `:max` with positions that may repeat. The core's scatter can only set or add.
local ops = require "tnp.primitives"
local positions = require "tnp.array.positions"
local shapes = require "tnp.runtime.shapes"

local repeats = {}

---Turns the update into a plain scatter, in which the last write to a position wins. That last value is made to
---be `ops[name]` of the base's element and of every value given for the position.
---@param name tnp.Combiner any but "add"
---@param base tnp.Array
---@param places tnp.Array a vector of positions along `axis`
---@param patch tnp.Array with the rank of the base
---@param axis integer
---@return tnp.Array places, tnp.Array patch
function repeats.combine(name, base, places, patch, axis)
  local count, combine = places._size, ops[name]
  patch = ops.stretch(patch, shapes.splice(shapes.of(base), axis, 1, { count }))
  places = positions.offsets(places, shapes.length(base, axis)) + 1
  local order = ops.argsort(places, 1)
  places, patch = ops.take(places, order, 1), ops.take(patch, order, axis)

  -- A segmented prefix scan over each run of equal positions, doubling the distance at each pass.
  local reach = 1
  while reach < count do
    local length = count - reach
    local is_run = ops.equal(ops.narrow(places, 1, 1, length), ops.narrow(places, 1, reach + 1, length))
    local earlier, later = ops.narrow(patch, axis, 1, length), ops.narrow(patch, axis, reach + 1, length)
    is_run = ops.pad_rank(is_run, base._ndim - axis + 1, 2)
    -- Across runs, use an operand that changes nothing, so that another run's values cannot affect the gradient.
    local neutral = name == "multiply" and ops.full({}, 1, patch.dtype) or later
    local scanned = combine(ops.where(is_run, earlier, neutral), later)
    patch, reach = ops.concatenate({ ops.narrow(patch, axis, 1, reach), scanned }, axis), 2 * reach
  end
  return places, combine(ops.take(base, places, axis), patch)
end

return repeats
