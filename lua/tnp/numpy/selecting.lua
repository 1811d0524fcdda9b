-- Choosing elements by position or by condition.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local indices = require "tnp.numpy.indices"
local ops = require "tnp.primitives"
local positions = require "tnp.array.positions"
local shapes = require "tnp.runtime.shapes"
local writes = require "tnp.array.writes"

local asarray, raise = convert.asarray, errors.raise

---@class tnp
local M, takes = api.module()

takes.where = "condition, x?, y?"
---`x` where the condition holds and `y` elsewhere. With neither, the same as `nonzero`.
---@param condition tnp.ArrayLike
---@param x? tnp.ArrayLike
---@param y? tnp.ArrayLike
---@return tnp.Array
---@overload fun(condition: tnp.ArrayLike): tnp.Array[]
function M.where(condition, x, y)
  if type(x) ~= "nil" and type(y) ~= "nil" then return ops.where(condition, x, y) end
  if type(x) ~= "nil" or type(y) ~= "nil" then raise "takes both `x` and `y`, or neither" end
  return indices.nonzero(condition) --[[@as any]]
end

takes.select = "condlist, choicelist, default?"
---For each element, the choice whose condition is the first to hold.
---@param condlist tnp.ArrayLike[]
---@param choicelist tnp.ArrayLike[]
---@param default? tnp.ArrayLike where none holds; 0 by default
---@return tnp.Array
function M.select(condlist, choicelist, default)
  local conditions, choices = arguments.list(condlist, "condlist"), arguments.list(choicelist, "choicelist")
  if #conditions ~= #choices then raise("there are %d conditions for %d choices", #conditions, #choices) end
  choices[#choices + 1] = type(default) == "nil" and 0 or default
  choices = convert.promote_all(choices)
  local result = choices[#choices]
  for i = #conditions, 1, -1 do
    local condition = asarray(conditions[i])
    if dtypes.of(condition) ~= dtypes.bool then
      raise("condition %d must be bool, not %s", i, dtypes.of(condition))
    end
    result = ops.where(condition, choices[i], result)
  end
  return result
end

takes.take = "a, indices, axis?, mode?"
---The elements at some positions along an axis, or in the flattened array.
---@param a tnp.ArrayLike
---@param chosen tnp.ArrayLike
---@param axis? tnp.Axis
---@param mode? "raise"|"wrap"|"clip"|table what becomes of a position out of range
---@return tnp.Array
function M.take(a, chosen, axis, mode)
  local x, along = arguments.along(asarray(a), axis)
  return ops.take(x, indices.fitted(positions.parse(chosen), shapes.length(x, along), mode), along)
end

takes.compress = "condition, a, axis?"
---The slices along an axis for which a vector of conditions holds.
---@param condition tnp.ArrayLike
---@param a tnp.ArrayLike
---@param axis? tnp.Axis
---@return tnp.Array
function M.compress(condition, a, axis)
  local mask = asarray(condition, dtypes.bool)
  if mask._ndim ~= 1 then raise("the condition must be a vector, but has the shape %s", mask.shape) end
  return M.take(a, positions.of_true(mask), axis)
end

---@param x tnp.Array
---@return tnp.Array chosen, integer axis, tnp.Shape selected
local function lined_up_positions(x, chosen, axis)
  chosen, axis = positions.parse(chosen), arguments.axis(axis, x._ndim, -1)
  if chosen._ndim ~= x._ndim then
    raise("positions of shape %s need as many dimensions as the shape %s", chosen.shape, x.shape)
  end
  return chosen, axis, shapes.broadcast(shapes.splice(shapes.of(x), axis, 1, { 1 }), shapes.of(chosen))
end

takes.take_along_axis = "a, indices, axis?"
---For each line along an axis, the elements at that line's own positions, such as `argsort` gives.
---@param a tnp.ArrayLike
---@param chosen tnp.ArrayLike with as many dimensions as `a`
---@param axis? tnp.Axis|false the last by default; false flattens `a`
---@return tnp.Array
function M.take_along_axis(a, chosen, axis)
  a = asarray(a)
  if rawequal(axis, false) then
    a, axis = ops.ravel(a), 1
  end
  local lined_up, along = lined_up_positions(a, chosen, axis)
  return ops.gather(a, lined_up, along)
end

takes.put_along_axis = "a, indices, values, axis?"
---Writes values into the places that `take_along_axis` would read.
---@param a tnp.Array
---@param chosen tnp.ArrayLike with as many dimensions as `a`
---@param values tnp.ArrayLike
---@param axis? tnp.Axis the last by default
function M.put_along_axis(a, chosen, values, axis)
  if not rawequal(asarray(a), a) then raise("can write only into an array, not %s", errors.show(a)) end
  local lined_up, along, shape = lined_up_positions(a, chosen, axis)
  writes.scatter("scatter", a, lined_up, ops.pad_rank(writes.patch(values, a, shape), a._ndim), along)
end

return M
