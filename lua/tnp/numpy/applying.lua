-- Arrays made by calling a user's function.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local joining = require "tnp.numpy.joining"
local ops = require "tnp.primitives"
local ranges = require "tnp.numpy.ranges"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local values = require "tnp.array.values"
local vectorize = require "tnp.transforms.batching.vectorize"

local asarray, raise = convert.asarray, errors.raise

---@class tnp
local M, takes = api.module()

---Single values of one type are joined as Lua numbers, which is quicker than as arrays.
---@param results tnp.Array[]
---@return tnp.Array
local function stacked(results)
  if scopes.current().stack or scopes.current().device then return joining.stack(results) end
  local numbers, first = {}, results[1]
  for i, x in ipairs(results) do
    if x._ndim > 0 or x._device ~= 0 or x._dtype ~= first._dtype then return joining.stack(results) end
    numbers[i] = values.item(x)
  end
  return asarray(numbers, dtypes.of(first))
end

---`fn` of each row, stacked. Unless the rows are traced or mapped, this loops, so that `fn` may branch on values.
---@param fn fun(row: tnp.Array): tnp.Array
---@param rows tnp.Array
---@return tnp.Array
local function of_each_row(fn, rows)
  if dispatch.is_hidden(rows) then return (vectorize.vectorized_map(fn, rows)) end
  local results = {}
  for i = 1, arguments.part_count(#rows) do
    results[i] = fn(rows[i])
  end
  return stacked(results)
end

takes.apply_along_axis = "fn, axis, a, ..."
---Calls `fn(line, ...)` for each one-dimensional slice along an axis. The axes of its result replace that
---axis.
---
---    print(tnp.apply_along_axis(tnp.ptp, 2, { { 1, 5, 2 }, { 7, 7, 8 } })) --> [4. 1.]
---@param fn fun(line: tnp.Array, ...: any): tnp.ArrayLike
---@param axis integer
---@param a tnp.ArrayLike
---@param ... any further arguments of `fn`
---@return tnp.Array
function M.apply_along_axis(fn, axis, a, ...)
  errors.check_callable(fn, "the first argument")
  a = arguments.ranked(a, "a", 1)
  axis = shapes.axis(axis, a._ndim)
  local others, extra = shapes.splice(shapes.of(a), axis, 1, {}), { n = select("#", ...), ... }
  if shapes.size(others) == 0 then raise("the shape %s has no lines along axis %d", a.shape, axis) end
  local rows = ops.reshape(ops.moveaxis(a, axis, a._ndim), { shapes.size(others), shapes.length(a, axis) })
  local results = of_each_row(function(row) return asarray((fn(row, unpack(extra, 1, extra.n)))) end, rows)
  local own = shapes.part(shapes.of(results), 2)
  local order = shapes.splice(shapes.range(1, #others), axis, 0, shapes.range(#others + 1, #others + #own))
  return ops.copy(ops.transpose(ops.reshape(results, shapes.join(others, own)), order))
end

takes.fromfunction = "fn, shape, *, dtype?"
---Calls `fn` once, with an array of positions for each axis of a shape. The positions count from 1.
---
---    print(tnp.fromfunction(function(row, column) return 10 * row + column end, { 2, 3 }))
---    --> [[11. 12. 13.]
---    -->  [21. 22. 23.]]
---@param fn fun(...: tnp.Array): any
---@param shape tnp.ShapeLike
---@param dtype? tnp.DTypeLike of the positions; float64 by default, or what `set_default_float` chose
---@return any
function M.fromfunction(fn, shape, dtype)
  errors.check_callable(fn, "the first argument")
  local grids = ranges.indices(shape, dtypes.parse(dtype, dtypes.default_float))
  return (fn(unpack(joining.unstack(grids))))
end

takes.piecewise = "x, condlist, funclist, ..."
---Evaluates a function that is defined in pieces. Each element gets the last piece whose condition holds, or
---else 0.
---
---    local x = tnp.array { -2, -1, 1, 2 }
---    print(tnp.piecewise(x, { x:lt(0), x:ge(0) }, { 0, tnp.square })) --> [0. 0. 1. 4.]
---@param x tnp.ArrayLike
---@param condlist tnp.ArrayLike[]|tnp.Array a mask for each piece
---@param funclist (function|tnp.ArrayLike)[] values, or elementwise functions of `x`; an extra one replaces the 0
---@param ... any further arguments of those functions
---@return tnp.Array
function M.piecewise(x, condlist, funclist, ...)
  x = asarray(x)
  local conditions, pieces = asarray(condlist, dtypes.bool), arguments.list(funclist, "funclist")
  conditions = ops.pad_rank(conditions, x._ndim + 1)
  if #pieces == #conditions + 1 then
    conditions = ops.concatenate({ conditions, ops.invert(ops.any(conditions, { 1 }, true)) }, 1)
  end
  if #pieces ~= #conditions then raise("there are %d pieces for %d conditions", #pieces, #conditions) end
  local result = ops.zeros_view(x)
  for i, piece in ipairs(pieces) do
    local holds = ops.stretch(ops.select(conditions, 1, i), shapes.of(x))
    if type(piece) == "function" or type(piece) == "table" and getmetatable(piece) then
      -- A piece may have no derivative outside its own range.
      piece = piece(dispatch.is_followed(x) and ops.where(holds, x, ops.stop_gradient(x)) or x, ...)
    end
    piece = storage.is_array(piece) and piece or asarray(piece, convert.result_type({ x, piece }, 2))
    result = ops.where(holds, ops.cast(piece, dtypes.of(x)), result)
  end
  return result
end

return M
