-- Joining arrays, and splitting them.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"
local shaping = require "tnp.numpy.shaping"
local storage = require "tnp.runtime.storage"
local types = require "tnp.numpy.types"

local raise = errors.raise

---@class tnp
local M, takes = api.module()

---The entries of a user's list, as arrays of one type.
---@param adapt? fun(x: tnp.Array): tnp.Array
---@return tnp.Array[]
local function parts_of(arrays, dtype, casting, adapt)
  local list = arguments.list(arrays, "the list of arrays")
  dtype = arguments.dtype(dtype)
  if dtype or casting then
    dtype = dtype or convert.result_type(list)
    for _, entry in ipairs(list) do
      types.check_cast(entry, dtype, casting)
    end
  end
  local parts = convert.promote_all(list, dtype)
  for i, part in ipairs(parts) do
    parts[i] = adapt and adapt(part) or part
  end
  return parts
end

---@param parts tnp.Array[]
---@param axis any
---@return tnp.Array
local function join(parts, axis)
  local first = parts[1]
  if first._ndim == 0 then raise "0-d arrays have no axis to join along; use stack" end
  axis = arguments.axis(axis, first._ndim, 1)
  local shape = shapes.of(first)
  for i = 2, #parts do
    shape[axis] = parts[i]._ndim == #shape and shapes.length(parts[i], axis) or 0
    if not shapes.has(parts[i], shape) then
      raise(
        "shapes %s and %s may differ only along axis %d",
        shapes.text_of(first),
        shapes.text_of(parts[i]),
        axis
      )
    end
  end
  return ops.concatenate(parts, axis)
end

takes.concatenate = "arrays, axis?, dtype?, *, casting?"
---Joins a list of arrays along an existing axis.
---
---    print(tnp.concatenate { { 1, 2 }, { 3 }, { 4, 5 } }) --> [1. 2. 3. 4. 5.]
---@param arrays tnp.ArrayLike[]|tnp.Array
---@param axis? tnp.Axis|false 1 by default; false flattens them first
---@param dtype? tnp.DTypeLike by default the common type of the arrays
---@param casting? string as for `can_cast`; "same_kind" by default
---@return tnp.Array
function M.concatenate(arrays, axis, dtype, casting)
  if rawequal(axis, false) then return join(parts_of(arrays, dtype, casting, ops.ravel), 1) end
  return join(parts_of(arrays, dtype, casting), axis)
end

takes.concat = takes.concatenate
---The same as `concatenate`.
M.concat = M.concatenate

takes.stack = takes.concatenate
---Joins a list of arrays of one shape along a new axis.
---
---    print(tnp.stack({ { 1, 2, 3 }, { 4, 5, 6 } }, { axis = 2 }))
---    --> [[1. 4.]
---    -->  [2. 5.]
---    -->  [3. 6.]]
---@param arrays tnp.ArrayLike[]|tnp.Array
---@param axis? tnp.Axis the position of the new axis in the result; 1 by default
---@param dtype? tnp.DTypeLike by default the common type of the arrays
---@param casting? string as for `can_cast`; "same_kind" by default
---@return tnp.Array
function M.stack(arrays, axis, dtype, casting)
  local parts = parts_of(arrays, dtype, casting)
  for _, part in ipairs(parts) do
    if not shapes.match(part, parts[1]) then
      raise("shapes %s and %s differ", shapes.text_of(parts[1]), shapes.text_of(part))
    end
  end
  return ops.stack(parts, arguments.axis(axis, parts[1]._ndim + 1, 1))
end

takes.vstack = "arrays, dtype?, *, casting?"
---Joins along the first axis, with vectors as rows.
---
---    print(tnp.vstack { tnp.eye(2), { 7, 8 } })
---    --> [[1. 0.]
---    -->  [0. 1.]
---    -->  [7. 8.]]
---@param arrays tnp.ArrayLike[]|tnp.Array
---@param dtype? tnp.DTypeLike by default the common type of the arrays
---@param casting? string as for `can_cast`; "same_kind" by default
---@return tnp.Array
function M.vstack(arrays, dtype, casting) return join(parts_of(arrays, dtype, casting, shaping.atleast_2d), 1) end

takes.hstack = takes.vstack
---Joins along the second axis, or vectors end to end.
---
---    print(tnp.hstack { tnp.eye(2), { { 7 }, { 8 } } })
---    --> [[1. 0. 7.]
---    -->  [0. 1. 8.]]
---@param arrays tnp.ArrayLike[]|tnp.Array
---@param dtype? tnp.DTypeLike by default the common type of the arrays
---@param casting? string as for `can_cast`; "same_kind" by default
---@return tnp.Array
function M.hstack(arrays, dtype, casting)
  local parts = parts_of(arrays, dtype, casting, shaping.atleast_1d)
  return join(parts, math.min(parts[1]._ndim, 2))
end

takes.dstack = "arrays"
---Joins along the third axis.
---
---    local red, green, blue = tnp.ones { 4, 6 }, tnp.zeros { 4, 6 }, tnp.zeros { 4, 6 }
---    print(tnp.dstack({ red, green, blue }).shape) --> (4, 6, 3)
---@param arrays tnp.ArrayLike[]|tnp.Array
---@return tnp.Array
function M.dstack(arrays) return join(parts_of(arrays, nil, nil, shaping.atleast_3d), 3) end

local function as_columns(x) return ops.pad_rank(x, 2, x._ndim + 1) end

takes.column_stack = "arrays"
---Joins along the second axis, with vectors as columns.
---
---    print(tnp.column_stack { { 1, 2 }, { 10, 20 } })
---    --> [[ 1. 10.]
---    -->  [ 2. 20.]]
---@param arrays tnp.ArrayLike[]|tnp.Array
---@return tnp.Array
function M.column_stack(arrays) return join(parts_of(arrays, nil, nil, as_columns), 2) end

takes.append = "a, values, axis?"
---A copy with values added at the end of an axis.
---
---    print(tnp.append({ 1, 2 }, { 3, 4 })) --> [1. 2. 3. 4.]
---@param a tnp.ArrayLike
---@param values tnp.ArrayLike
---@param axis? tnp.Axis by default both arrays are flattened
---@return tnp.Array
function M.append(a, values, axis) return M.concatenate({ a, values }, axis or false) end

---Adds the blocks of a nested list to `blocks`, and returns how deep they lie.
---@param level integer
---@return integer
local function collect_blocks(value, blocks, level)
  if type(value) ~= "table" then
    blocks[#blocks + 1] = value
    return level
  end
  if level == shapes.MAX_DIMS then raise("the list contains itself, or is over %d deep", shapes.MAX_DIMS) end
  local depth
  for _, entry in ipairs(arguments.list(value, "a list of blocks")) do
    local found = collect_blocks(entry, blocks, level + 1)
    if depth and found ~= depth then raise("some blocks lie %d lists deep, and others %d", depth, found) end
    depth = found
  end
  return depth
end

takes.block = "arrays"
---Assembles an array from nested lists of blocks. The innermost lists join along the last axis.
---
---    print(tnp.block { { tnp.eye(2), tnp.zeros { 2, 1 } }, { tnp.full({ 1, 3 }, 7) } })
---    --> [[1. 0. 0.]
---    -->  [0. 1. 0.]
---    -->  [7. 7. 7.]]
---@param arrays tnp.ArrayLike
---@return tnp.Array
function M.block(arrays)
  local blocks = {}
  local depth = collect_blocks(arrays, blocks, 0)
  if depth == 0 then return ops.copy(convert.asarray(arrays)) end
  local dtype, ndim = convert.result_type(blocks), depth
  for _, block in ipairs(blocks) do
    ndim = math.max(ndim, storage.is_array(block) and block._ndim or 0)
  end
  local function assemble(value, axis)
    if axis == 0 then return ops.pad_rank(convert.asarray(value, dtype), ndim) end
    local parts = {}
    for i, entry in ipairs(value) do
      parts[i] = assemble(entry, axis + 1)
    end
    return join(parts, axis)
  end
  return assemble(arrays, -depth)
end

---Where each part ends, as a count of the elements before the cut, and whether a number of parts was given.
---@param length integer
---@return integer[], boolean
local function cuts_of(sections, length)
  local cuts = {}
  if type(sections) == "table" or storage.is_array(sections) and sections._ndim > 0 then
    for i, cut in ipairs(shapes.wholes(sections, "a cut")) do
      cuts[i] = cut < 0 and math.max(length + cut, 0) or math.min(cut, length)
    end
    cuts[#cuts + 1] = length
    return cuts, false
  end
  local count = shapes.whole(sections, "the number of parts")
  if count < 1 then raise("cannot split into %d parts", count) end
  for i = 1, arguments.part_count(count) do
    cuts[i] = i * math.floor(length / count) + math.min(i, length % count)
  end
  return cuts, true
end

---@param must_be_even boolean
---@return tnp.Array[]
local function split(a, sections, axis, must_be_even)
  a = arguments.viewable(a)
  axis = arguments.axis(axis, a._ndim, 1)
  local length, parts = shapes.length(a, axis), {}
  local cuts, is_count = cuts_of(sections, length)
  if must_be_even and is_count and length % #cuts ~= 0 then
    raise("a length of %d does not split into %d equal parts; use array_split", length, #cuts)
  end
  for i, cut in ipairs(cuts) do
    local before = cuts[i - 1] or 0
    parts[i] = ops.narrow(a, axis, before + 1, math.max(cut - before, 0))
  end
  return parts
end

takes.split = "a, sections, axis?"
---Cuts an array into a list of views.
---
---    print(unpack(tnp.split(tnp.arange(6), 3))) --> [0 1]  [2 3]  [4 5]
---    print(unpack(tnp.split(tnp.arange(6), { 1, 4 }))) --> [0]  [1 2 3]  [4 5]
---@param a tnp.ArrayLike
---@param sections tnp.ShapeLike a number of equal parts, or a list of how many elements lie before each cut
---@param axis? tnp.Axis the axis to cut along; 1 by default
---@return tnp.Array[]
function M.split(a, sections, axis) return split(a, sections, axis, true) end

takes.array_split = takes.split
---As `split`, but the parts need not be equal. The first ones are then longer by one.
---
---    print(unpack(tnp.array_split(tnp.arange(7), 3))) --> [0 1 2]  [3 4]  [5 6]
---@param a tnp.ArrayLike
---@param sections tnp.ShapeLike
---@param axis? tnp.Axis the axis to cut along; 1 by default
---@return tnp.Array[]
function M.array_split(a, sections, axis) return split(a, sections, axis, false) end

takes.vsplit = "a, sections"
---`split` along the first axis of a matrix.
---
---    print(unpack(tnp.vsplit({ { 1, 2 }, { 3, 4 } }, 2))) --> [[1. 2.]]  [[3. 4.]]
---@param a tnp.ArrayLike
---@param sections tnp.ShapeLike
---@return tnp.Array[]
function M.vsplit(a, sections) return M.split(arguments.ranked(a, "a", 2), sections, 1) end

takes.hsplit = takes.vsplit
---`split` along the second axis, or along a vector.
---
---    print(tnp.hsplit({ { 1, 2, 3, 4 }, { 5, 6, 7, 8 } }, 2)[1])
---    --> [[1. 2.]
---    -->  [5. 6.]]
---@param a tnp.ArrayLike
---@param sections tnp.ShapeLike
---@return tnp.Array[]
function M.hsplit(a, sections)
  a = arguments.ranked(a, "a", 1)
  return M.split(a, sections, math.min(a._ndim, 2))
end

takes.dsplit = takes.vsplit
---`split` along the third axis.
---
---    local rgb, alpha = unpack(tnp.dsplit(tnp.zeros { 8, 8, 4 }, { 3 }))
---    print(rgb.shape, alpha.shape) --> (8, 8, 3)  (8, 8, 1)
---@param a tnp.ArrayLike
---@param sections tnp.ShapeLike
---@return tnp.Array[]
function M.dsplit(a, sections) return M.split(arguments.ranked(a, "a", 3), sections, 3) end

takes.unstack = "x, axis?"
---A list of views, one for each position along an axis.
---
---    local xs, ys = unpack(tnp.unstack({ { 1, 10 }, { 2, 20 }, { 3, 30 } }, { axis = 2 }))
---    print(xs, ys) --> [1. 2. 3.]  [10. 20. 30.]
---@param x tnp.ArrayLike
---@param axis? tnp.Axis the axis to cut along; 1 by default
---@return tnp.Array[]
function M.unstack(x, axis)
  x = arguments.viewable(x)
  axis = arguments.axis(axis, x._ndim, 1)
  local parts = {}
  for position = 1, arguments.part_count(shapes.length(x, axis)) do
    parts[position] = ops.select(x, axis, position)
  end
  return parts
end

return M
