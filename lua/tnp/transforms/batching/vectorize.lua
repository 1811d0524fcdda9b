-- vectorized_map and vmap, which call a function once for every row at the same time.
local Mapping = require "tnp.transforms.batching.mapping"
local api = require "tnp.base.api"
local errors = require "tnp.base.errors"
local forwarding = require "tnp.transforms.forwarding"
local ops = require "tnp.primitives"
local raw_pairs = require "tnp.base.raw_pairs"
local reads = require "tnp.transforms.reads"
local results = require "tnp.transforms.results"
local rows = require "tnp.transforms.batching.rows"
local shapes = require "tnp.runtime.shapes"
local stand_ins = require "tnp.transforms.stand_ins"
local storage = require "tnp.runtime.storage"
local streams = require "tnp.primitives.streams"
local tree = require "tnp.runtime.tree"

local raise = errors.raise

---@class tnp
local M, takes = api.module()

---The axis for each array of a tree. `axes` is a tree that may stop short, with one axis for a whole branch.
---@param axes any
---@param value tnp.Tree
---@param path string
---@param list (integer|false)[]
---@return (integer|false)[]
local function axes_of_arrays(axes, value, path, list)
  if not tree.is_branch(axes) then
    if type(axes) == "nil" and #tree.leaves(value) > 0 then
      raise("%s is missing; give an axis, or false", path)
    end
    for _ = 1, #tree.leaves(value) do
      list[#list + 1] = axes
    end
    return list
  end
  if not tree.is_branch(value) then raise("%s is a table, but stands for %s", path, errors.show(value)) end
  for key in raw_pairs(axes) do
    if type(value[key]) == "nil" then raise("%s stands for nothing", tree.path_to(path, key)) end
  end
  for _, key in ipairs(tree.keys(value)) do
    axes_of_arrays(axes[key], value[key], tree.path_to(path, key), list)
  end
  return list
end

---@param mapping tnp.Mapping
---@param returned any[]
---@param count integer
---@param out_axes any
---@return any ...
local function stacked(mapping, returned, count, out_axes)
  if count == 1 and tree.is_branch(returned[1]) then out_axes = { out_axes } end
  local arrays, owned = tree.leaves(returned), results.tracker(mapping.birth)
  for i, axis in ipairs(axes_of_arrays(out_axes, returned, "out_axes", {})) do
    local x = arrays[i]
    if axis then
      arrays[i] = results.own(owned, ops.moveaxis(mapping:batch_of(x), 1, shapes.axis(axis, x._ndim + 1)))
    elseif mapping:follows(x) then
      raise "out_axes is false for a result that differs between rows; give it an axis"
    end
  end
  return unpack(tree.rebuild(returned, arrays), 1, count)
end

---A list of numbers passes through, unless it was given an axis of its own or there is nothing else to map.
---@param in_axes any
---@return any[] arguments
local function with_lists_as_arrays(in_axes, ...)
  local arguments, is_each = { ... }, tree.is_branch(in_axes)
  for i = 1, (is_each or #tree.leaves(arguments) == 0) and select("#", ...) or 0 do
    if not is_each or type(in_axes[i]) == "number" then arguments[i] = rows.from_list(arguments[i]) end
  end
  return arguments
end

---@param fn function
---@param in_axes any
---@param out_axes any
---@return any ...
local function map_call(fn, in_axes, out_axes, ...)
  local count, arguments, unmapped = select("#", ...), with_lists_as_arrays(in_axes, ...), {}
  for i = 1, tree.is_branch(in_axes) and count or 0 do
    if in_axes[i] == false and type(arguments[i]) ~= "nil" then
      unmapped[i], arguments[i] = arguments[i], false
    end
  end
  local arrays, axes, batches = tree.leaves(arguments), axes_of_arrays(in_axes, arguments, "in_axes", {}), {}
  local mapped = {}
  local function name_of(number) return tree.path_of(mapped[number], arguments, "arguments") end
  for i, x in ipairs(arrays) do
    if axes[i] then
      table.insert(mapped, x)
      if x._ndim == 0 then
        raise("%s is a 0-d array, with no axis to map over; mark it false in in_axes", name_of(#mapped))
      end
      arrays[i] = ops.moveaxis(x, shapes.axis(axes[i], x._ndim), 1)
      table.insert(batches, arrays[i])
    end
  end

  local mapping = Mapping.new(rows.count(batches, name_of))
  for i, x in ipairs(arrays) do
    arrays[i] = axes[i] and mapping:row_of(x) or x
  end
  local given, before = tree.rebuild(arguments, arrays), tree.rebuild(arguments, arrays)
  for i, argument in raw_pairs(unmapped) do
    given[i], before[i] = argument, argument
  end
  local stream = streams.for_row(streams.take(), function() return mapping:row_number() end)
  local function call(...) return rows.results(reads.for_all_rows(fn, ...)) end
  local returned, returned_count = mapping:run(stream, call, unpack(given, 1, count))
  stand_ins.check_arguments(before, given, count)
  return stacked(mapping, returned, returned_count, out_axes)
end

---The positions of the arguments that are mapped, unless all are.
---@param in_axes any
---@return integer[]?
local function mapped_positions(in_axes)
  if not tree.is_branch(in_axes) then return nil end
  local positions = {}
  for position, axes in raw_pairs(in_axes) do
    if axes then table.insert(positions, position) end
  end
  return positions
end

takes.vectorized_map = "fn, elems -> ..."
---Applies `fn` to each row of an array, or of a tree of arrays, and stacks the results. `fn` is written for
---one row, but is called only once, for all rows together.
---
---    local points = tnp.array { { 3, 4 }, { 5, 12 } }
---    print(tnp.vectorized_map(function(p) return tnp.sqrt(p:dot(p)) end, points)) --> [ 5. 13.]
---@param fn fun(row: tnp.Tree): ...
---@param elems tnp.Tree
---@return any ...
function M.vectorized_map(fn, elems)
  errors.check_callable(fn, "the first argument")
  return map_call(fn, 1, 1, (rows.source(elems)))
end

takes.vmap = "fn, in_axes?, out_axes?"
---Makes a function that applies `fn` to each slice of its arguments along an axis, as `vectorized_map` does
---for rows.
---
---    local dot_each_row = tnp.vmap(tnp.dot, { 1, false })
---    print(dot_each_row(tnp.array { { 1, 2 }, { 3, 4 } }, tnp.array { 10, 1 })) --> [12. 34.]
---@param fn function
---@param in_axes? integer|(integer|false)[]|table for all arguments or for each, with false for none; 1 by default
---@param out_axes? integer|integer[]|table where that axis goes in all results, or in each; 1 by default
---@return function
function M.vmap(fn, in_axes, out_axes)
  errors.check_callable(fn, "the first argument")
  if storage.is_array(in_axes) or storage.is_array(out_axes) then
    raise "an axis must be a Lua number, or false"
  end
  if in_axes == nil then in_axes = 1 end
  if out_axes == nil then out_axes = 1 end
  in_axes, out_axes = tree.copy(in_axes), tree.copy(out_axes) -- A compiled caller would not see a later change.
  local description = { callees = { fn }, walked = mapped_positions(in_axes), converts_lists = true }
  return forwarding.new(
    "tnp.vmap",
    description,
    function(...) return map_call(fn, in_axes, out_axes, ...) end
  )
end

return M
