-- Choosing elements by position or by condition.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local indices = require "tnp.numpy.indices"
local ops = require "tnp.primitives"
local positions = require "tnp.array.positions"
local shapes = require "tnp.runtime.shapes"
local shaping = require "tnp.numpy.shaping"
local storage = require "tnp.runtime.storage"
local writes = require "tnp.array.writes"

local asarray, raise = convert.asarray, errors.raise

---@class tnp
local M, takes = api.module()

takes.where = "condition, x?, y?"
---`x` where the condition holds, and `y` elsewhere.
---
---    local x = tnp.array { -2, 3, -1 }
---    print(tnp.where(x:lt(0), 0, x)) --> [0. 3. 0.]
---@param condition tnp.ArrayLike
---@param x? tnp.ArrayLike none by default; with neither, the result is that of `nonzero`
---@param y? tnp.ArrayLike none by default; with neither, the result is that of `nonzero`
---@return tnp.Array
---@overload fun(condition: tnp.ArrayLike): tnp.Array[]
function M.where(condition, x, y)
  if type(x) ~= "nil" and type(y) ~= "nil" then return ops.where(condition, x, y) end
  if type(x) ~= "nil" or type(y) ~= "nil" then raise "takes both `x` and `y`, or neither" end
  return indices.nonzero(condition) --[[@as any]]
end

takes.select = "condlist, choicelist, default?"
---For each element, the choice whose condition is the first to hold.
---
---    local score = tnp.array { 95, 70, 20 }
---    print(tnp.select({ score:ge(90), score:ge(50) }, { 1, 2 }, 3)) --> [1. 2. 3.]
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
---The elements at some positions along an axis.
---
---    print(tnp.take({ 10, 20, 30 }, { 3, 1, 1 })) --> [30. 10. 10.]
---@param a tnp.ArrayLike
---@param chosen tnp.ArrayLike
---@param axis? tnp.Axis by default the array is flattened
---@param mode? "raise"|"wrap"|"clip"|table what to do with a position out of range; "raise" by default
---@return tnp.Array
function M.take(a, chosen, axis, mode)
  local x, along = arguments.along(asarray(a), axis)
  return ops.take(x, indices.fitted(positions.parse(chosen), shapes.length(x, along), mode), along)
end

takes.compress = "condition, a, axis?, *, size?, fill_value?"
---The slices along an axis for which a vector of conditions holds.
---
---    print(tnp.compress({ true, false, true }, { { 1, 2 }, { 3, 4 }, { 5, 6 } }, { axis = 1 }))
---    --> [[1. 2.]
---    -->  [5. 6.]]
---@param condition tnp.ArrayLike
---@param a tnp.ArrayLike
---@param axis? tnp.Axis by default the array is flattened
---@param size? integer|table a fixed number to give, which `compile` needs; all by default
---@param fill_value? tnp.ArrayLike what pads the result up to `size`; 0 by default
---@return tnp.Array
function M.compress(condition, a, axis, size, fill_value)
  local mask = asarray(condition, dtypes.bool)
  if mask._ndim ~= 1 then raise("the condition must be a vector, but has the shape %s", mask.shape) end
  size = arguments.result_size(size, fill_value)
  if not size then
    dispatch.check_readable(mask, "without `size`, a shape that depends on data")
    return M.take(a, positions.of_true(mask), axis)
  end
  local x, along = arguments.along(asarray(a), axis)
  local found = positions.first_true(mask, size, 0)
  local exists = ops.pad_rank(ops.greater(found, 0), x._ndim - along + 1, 2)
  local taken = positions.take_or_fill(x, ops.maximum(found, 1), along, 0)
  return ops.where(exists, taken, writes.cast(fill_value or 0, x))
end

takes.extract = "condition, a, *, size?, fill_value?"
---The elements of the flattened array for which the flattened condition holds.
---
---    local x = tnp.arange(10)
---    print(tnp.extract((x % 3):eq(0), x)) --> [0 3 6 9]
---@param condition tnp.ArrayLike
---@param a tnp.ArrayLike
---@param size? integer|table a fixed number to give, which `compile` needs; all by default
---@param fill_value? tnp.ArrayLike what pads the result up to `size`; 0 by default
---@return tnp.Array
function M.extract(condition, a, size, fill_value)
  return M.compress(ops.ravel(asarray(condition, dtypes.bool)), a, nil, size, fill_value)
end

takes.choose = "a, choices, *, mode?"
---Picks each element from one of several arrays. `a` says which, counting from 1. All of them broadcast.
---
---    print(tnp.choose({ 1, 2, 1 }, { { 1, 2, 3 }, { 10, 20, 30 } })) --> [ 1. 20.  3.]
---@param a tnp.ArrayLike
---@param choices tnp.ArrayLike[]|tnp.Array
---@param mode? "raise"|"wrap"|"clip"|table what to do with a position out of range; "raise" by default
---@return tnp.Array
function M.choose(a, choices, mode)
  local chosen = positions.parse(a)
  local stacked = storage.is_array(choices) and arguments.ranked(choices, "choices", 1)
    or ops.stack(shaping.broadcast_arrays(unpack(convert.promote_all(arguments.list(choices, "choices")))), 1)
  local shape = shapes.broadcast(shapes.of(chosen), shapes.part(shapes.of(stacked), 2))
  chosen = ops.pad_rank(indices.fitted(chosen, #stacked, mode), #shape + 1)
  return ops.squeeze(ops.gather(ops.pad_rank(stacked, #shape + 1, 2), chosen, 1), 1)
end

---@param x tnp.Array
---@return tnp.Array chosen, integer axis, tnp.Shape selected
function M.lined_up_positions(x, chosen, axis)
  chosen, axis = positions.parse(chosen), arguments.axis(axis, x._ndim, -1)
  if chosen._ndim ~= x._ndim then
    raise("positions of shape %s need as many dimensions as the shape %s", chosen.shape, x.shape)
  end
  return chosen, axis, shapes.broadcast(shapes.splice(shapes.of(x), axis, 1, { 1 }), shapes.of(chosen))
end

takes.take_along_axis = "a, indices, axis?"
---Takes elements along an axis, at different positions in each row. `argsort` and `top_k` give such
---positions.
---
---    local m = tnp.array { { 30, 10, 20 }, { 5, 6, 4 } }
---    print(tnp.take_along_axis(m, m:argsort()))
---    --> [[10. 20. 30.]
---    -->  [ 4.  5.  6.]]
---@param a tnp.ArrayLike
---@param chosen tnp.ArrayLike positions, with as many axes as `a`
---@param axis? tnp.Axis|false the last by default; false flattens the array first
---@return tnp.Array
function M.take_along_axis(a, chosen, axis)
  a = asarray(a)
  if rawequal(axis, false) then
    a, axis = ops.ravel(a), 1
  end
  local lined_up, along = M.lined_up_positions(a, chosen, axis)
  return ops.gather(a, lined_up, along)
end

return M
