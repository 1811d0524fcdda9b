-- Updates at positions that may repeat, for the operations that no scatter accumulates.
local ops = require "tnp.primitives"
local positions = require "tnp.array.positions"
local shapes = require "tnp.runtime.shapes"

local repeats = {}

---Positions and a patch that a plain scatter, in which the last mention of a place wins, turns into
---`ops[name]` of the base and every value that was given for each place.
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

  -- A prefix scan within each run of equal places, whose reach doubles at each pass.
  local reach = 1
  while reach < count do
    local length = count - reach
    local is_run = ops.equal(ops.narrow(places, 1, 1, length), ops.narrow(places, 1, reach + 1, length))
    local earlier, later = ops.narrow(patch, axis, 1, length), ops.narrow(patch, axis, reach + 1, length)
    is_run = ops.pad_rank(is_run, base._ndim - axis + 1, 2)
    -- An operand that changes nothing, so that values from another run reach no gradient.
    local neutral = name == "multiply" and ops.full({}, 1, patch.dtype) or later
    local scanned = combine(ops.where(is_run, earlier, neutral), later)
    patch, reach = ops.concatenate({ ops.narrow(patch, axis, 1, reach), scanned }, axis), 2 * reach
  end
  return places, combine(ops.take(base, places, axis), patch)
end

return repeats
