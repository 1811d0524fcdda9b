-- Which elements an index selects: a view, and positions along one axis if the index holds arrays.
local errors = require "tnp.base.errors"
local new_list = require "table.new"
local ops = require "tnp.primitives"
local positions = require "tnp.array.positions"
local shapes = require "tnp.runtime.shapes"
local subscripts = require "tnp.array.subscripts"

local raise = errors.raise

---A pick is an index array or a mask, with the axes of the view that it indexes.
---@class tnp.Pick
---@field array tnp.Array
---@field is_mask boolean
---@field axis integer the first
---@field count integer

---@class tnp.Selection
---@field view tnp.Array with the picked axes next to each other
---@field picks tnp.Pick[]
---@field axis integer where the picked axes start
---@field picked integer how many there are
---@field has_ellipsis boolean

local selection = {}

---@param list tnp.Subscript[]
---@param ndim integer
---@return integer
local function count_unnamed_axes(list, ndim)
  local named, ellipses = 0, 0
  for _, subscript in ipairs(list) do
    if subscript.kind == "ellipsis" then
      ellipses = ellipses + 1
    elseif subscript.kind ~= "newaxis" then
      named = named + (subscript.kind == "mask" and subscript.array._ndim or 1)
    end
  end
  if ellipses > 1 then raise 'an index can have only one "..."' end
  if named > ndim then
    raise("%d indices are too many for %d dimensions; a list of positions is x[{ { 1, 3 } }]", named, ndim)
  end
  return ndim - named
end

local IS_BASIC = { slice = true, newaxis = true, ellipsis = true }

---Whether a slice separates the index arrays and single positions. NumPy then moves their axes to the front.
---@param list tnp.Subscript[]
---@return boolean
local function is_scattered(list)
  local runs = 0
  for i, subscript in ipairs(list) do
    if not IS_BASIC[subscript.kind] and (i == 1 or IS_BASIC[list[i - 1].kind]) then runs = runs + 1 end
  end
  return runs > 1
end

---@param chosen tnp.Selection
local function move_picks_first(chosen)
  local order, is_picked = {}, {}
  for _, pick in ipairs(chosen.picks) do
    local first = #order + 1
    for axis = pick.axis, pick.axis + pick.count - 1 do
      order[#order + 1], is_picked[axis] = axis, true
    end
    pick.axis = first
  end
  for axis = 1, chosen.view._ndim do
    if not is_picked[axis] then order[#order + 1] = axis end
  end
  chosen.view = ops.transpose(chosen.view, order)
end

---Adds `count` of the lengths to the shape, from `axis` on.
---@param shape tnp.Shape
---@param lengths tnp.Shape
---@param axis integer
---@param count integer
---@return integer next_axis
local function keep_axes(shape, lengths, axis, count)
  for kept = axis, axis + count - 1 do
    shape[#shape + 1] = lengths[kept]
  end
  return axis + count
end

---@param x tnp.Array
---@param index any
---@return tnp.Selection
function selection.of(x, index)
  local list, lengths = subscripts.parse(index), shapes.of(x)
  local unnamed = count_unnamed_axes(list, #lengths)
  local chosen = { view = x, axis = 1, picks = {}, picked = 0, has_ellipsis = false }
  local spans, shape, axis = new_list(#lengths, 0), new_list(#lengths, 0), 1

  for _, subscript in ipairs(list) do
    local kind, array = subscript.kind, subscript.array
    if kind == "position" then
      spans[axis], axis = { shapes.position(subscript.position, lengths[axis]), 1, 0 }, axis + 1
    elseif kind == "slice" then
      spans[axis] = subscripts.span(subscript --[[@as tnp.Slice]], lengths[axis])
      shape[#shape + 1], axis = spans[axis][2], axis + 1
    elseif kind == "newaxis" then
      shape[#shape + 1] = 1
    elseif array then
      local count = kind == "mask" and array._ndim or 1
      if kind == "mask" and not shapes.has(array, { unpack(lengths, axis, axis + count - 1) }) then
        raise("a mask of shape %s does not fit axis %d of shape %s", array.shape, axis, x.shape)
      end
      table.insert(
        chosen.picks,
        { array = array, is_mask = kind == "mask", axis = #shape + 1, count = count }
      )
      chosen.picked = chosen.picked + count
      axis = keep_axes(shape, lengths, axis, count)
    else
      chosen.has_ellipsis = true
      axis = keep_axes(shape, lengths, axis, unnamed)
    end
  end
  keep_axes(shape, lengths, axis, #lengths + 1 - axis)

  chosen.view = ops.slice(x, spans)
  if chosen.view._ndim < #shape then chosen.view = ops.reshape(chosen.view, shape) end
  if #chosen.picks > 0 and is_scattered(list) then move_picks_first(chosen) end
  chosen.axis = #chosen.picks > 0 and chosen.picks[1].axis or 1
  return chosen
end

---Sorts the picked axes by stride, so that `join` can merge those of a transposed array without a copy.
---@param chosen tnp.Selection
local function order_by_stride(chosen)
  local view, picks = chosen.view, chosen.picks
  if view._contiguous ~= 0 or #picks < 2 or #picks ~= chosen.picked then return end
  for _, pick in ipairs(picks) do
    if pick.count ~= 1 then return end
  end
  table.sort(picks, function(a, b) return view._strides[a.axis - 1] > view._strides[b.axis - 1] end)
  local order = shapes.range(1, view._ndim)
  for i, pick in ipairs(picks) do
    order[chosen.axis + i - 1], pick.axis = pick.axis, chosen.axis + i - 1
  end
  chosen.view = ops.transpose(view, order)
end

---For reads only. Gathers along the longest picked axis first, if that leaves `join` much less to copy.
---@param chosen tnp.Selection
function selection.thin_out(chosen)
  if chosen.view._contiguous ~= 0 or #chosen.picks < 2 then return end
  local longest, length = nil, 0
  for _, pick in ipairs(chosen.picks) do
    local own = not pick.is_mask and pick.array._ndim > 0 and shapes.length(chosen.view, pick.axis) or 0
    if own > math.max(length, 4 * pick.array._size) then
      longest, length = pick, own
    end
  end
  if not longest or chosen.view._size == 0 then return end
  local array = longest.array
  chosen.view = ops.take(chosen.view, ops.ravel(array), longest.axis)
  longest.array = ops.reshape(ops.iota(array._size, array) + 1, shapes.of(array))
end

---Merges the picked axes of the view into one, which may need a copy, and gives the positions along it.
---@param chosen tnp.Selection with at least one pick
---@return tnp.Array joined, tnp.Array positions
function selection.join(chosen)
  order_by_stride(chosen)
  local shape, joined = shapes.of(chosen.view), chosen.view
  if chosen.picked ~= 1 then
    local length = shapes.size(shape, chosen.axis, chosen.axis + chosen.picked - 1)
    joined = ops.reshape(joined, shapes.splice(shape, chosen.axis, chosen.picked, { length }))
  end
  if #chosen.picks == 1 and joined._size > 0 then -- An empty gather would check no bounds.
    local pick = chosen.picks[1]
    return joined, pick.is_mask and positions.of_true(pick.array) or pick.array
  end

  local offset
  for _, pick in ipairs(chosen.picks) do
    local length = shapes.size(shape, pick.axis, pick.axis + pick.count - 1)
    local within = pick.is_mask and positions.of_true(pick.array) - 1 or positions.offsets(pick.array, length)
    offset = offset and offset * length + within or within
  end
  return joined, offset + 1
end

return selection
