-- Reading and writing `x[index]`.
local constants = require "tnp.runtime.constants"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local memory = require "tnp.runtime.memory"
local ops = require "tnp.primitives"
local raw_pairs = require "tnp.base.raw_pairs"
local repeats = require "tnp.array.repeats"
local scopes = require "tnp.runtime.scopes"
local selection = require "tnp.array.selection"
local selections = require "tnp.runtime.selections"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local values = require "tnp.array.values"
local weak = require "tnp.runtime.weak"
local writes = require "tnp.array.writes"

local indexing = {}

---The elementwise operation that combines an element's old value with the one written.
---@alias tnp.Combiner "add"|"multiply"|"minimum"|"maximum"

---A position along an axis as an offset from 0, or nil if it is not a valid position.
---@param x tnp.Array
---@param axis integer from 0
---@param position any
---@return integer?
local function steps_along(x, axis, position)
  if type(position) ~= "number" then return nil end
  local length = tonumber(x._shape[axis])
  if position < 0 then position = position + length + 1 end
  if position >= 1 and position <= length and math.floor(position) == position then return position - 1 end
end

---Whether `x` is in CPU memory and no transform is open, so that it can be read and written directly.
---@param x tnp.Array
---@return boolean
local function is_plain(x)
  if x._device ~= 0 or not storage.is_stored(x) then return false end
  return scopes.open == 0 or not (scopes.current().stack or scopes.current().stream)
end

---The offset of `x[index]`, if that is one element of a plain vector or matrix.
---@param x tnp.Array
---@param index any
---@return any
local function plain_offset(x, index)
  if not is_plain(x) then return nil end
  if x._ndim == 1 then
    local steps = steps_along(x, 0, index)
    return steps and steps * x._strides[0]
  end
  if x._ndim == 2 and type(index) == "table" and #index == 2 then
    local row, column = steps_along(x, 0, index[1]), steps_along(x, 1, index[2])
    return row and column and row * x._strides[0] + column * x._strides[1]
  end
end

---@param x tnp.Array with two axes or more
---@param position number
---@return tnp.Array
local function row_at(x, position)
  local steps = is_plain(x) and steps_along(x, 0, position)
  if not steps then
    scopes.leave_fast_path()
    return ops.select(x, 1, shapes.position(position, shapes.length(x, 1)))
  end
  local row = storage.blank(0)
  lib.tnp_view_row(x, steps, row)
  return (memory.adopt(row, x))
end

---Fast path that writes a list of numbers into a row of a float matrix. Returns false if it does not apply.
---@param x tnp.Array
---@param position any
---@param list table
---@return boolean done
local function write_row(x, position, list)
  local dtype, length = dtypes.of(x), #list
  local steps = x._ndim == 2 and is_plain(x) and steps_along(x, 0, position)
  if not steps or dtype.kind ~= "f" or dtype.narrow or x._shape[1] ~= length then return false end
  local count = 0
  for key, entry in raw_pairs(list) do
    count = count + 1
    if key ~= count or type(entry) ~= "number" then return false end
  end
  if count ~= length then return false end
  local row = ffi.cast(dtype.pointer, x._address) + steps * x._strides[0]
  for i = 1, length do
    row[(i - 1) * x._strides[1]] = list[i]
  end
  storage.count_write(x)
  return true
end

---One selected element: a Lua value, unless a transform has to follow it.
---@param element tnp.Array
---@return any
local function as_element(element)
  if dtypes.of(element) ~= dtypes.bool and dispatch.is_followed(element) then
    return weak.mark_element(ops.copy(element))
  end
  return values.item(element, "a boolean element")
end

---Whether every index array is 0-d. Outside a transform, those would have been Lua numbers.
---@param chosen tnp.Selection
---@return boolean
local function has_hidden_numbers(chosen)
  for _, pick in ipairs(chosen.picks) do
    if pick.is_mask or pick.array._ndim > 0 then return false end
  end
  return true
end

---Indexes by traced or mapped 0-d positions. Lua numbers would give a view, so the result must act as one: it
---is read by a gather, and a write to it is scattered back into the base.
---@param chosen tnp.Selection
---@param joined tnp.Array
---@param position tnp.Array
---@return tnp.Array
local function window_at(chosen, joined, position)
  local axis, shape = chosen.axis, shapes.of(joined)
  local place = ops.copy(ops.reshape(position, shapes.filled(#shape, 1))) -- safe from later writes
  local function read(base) return ops.squeeze(ops.gather(ops.reshape(base, shape), place, axis), axis) end
  local function write_through(base, value)
    local written = ops.scatter(ops.reshape(base, shape), place, ops.expand_dims(value, axis), axis)
    return ops.reshape(written, shapes.of(base))
  end
  return dispatch.open_window(chosen.view, read, write_through)
end

---@param x tnp.Array
---@param index any
---@return any
function indexing.get(x, index)
  local offset = plain_offset(x, index)
  if offset then return (values.read(x, offset)) end
  if type(index) == "number" and x._ndim > 1 then return (selections.inherit(row_at(x, index), x)) end
  scopes.leave_fast_path()
  local chosen = selection.of(x, index)
  local result, is_copy = chosen.view, selections.has(x)
  if #chosen.picks > 0 then
    selection.thin_out(chosen)
    local joined, positions = selection.join(chosen)
    local is_view = has_hidden_numbers(chosen) and (joined._ndim > 1 or chosen.has_ellipsis)
    result = is_view and window_at(chosen, joined, positions) or ops.take(joined, positions, chosen.axis)
    is_copy = is_copy or not is_view
  end
  if result._ndim == 0 and not chosen.has_ellipsis then return as_element(result) end
  return is_copy and selections.mark(result) or result
end

---Writes through a single mask with `where`, which needs no data-dependent shape and so works under every
---transform. Returns false if it does not apply, as when each selected element gets its own value.
---@param chosen tnp.Selection
---@param value tnp.Array
---@param combiner tnp.Combiner?
---@return boolean done
local function write_where(chosen, value, combiner)
  local view, pick = chosen.view, chosen.picks[1]
  if #chosen.picks > 1 or not pick.is_mask then return false end
  local shape, lengths = shapes.of(view), shapes.of(value)
  local trailing = #shape + 1 - pick.axis - pick.count
  if (lengths[#lengths - trailing] or 1) ~= 1 then return false end

  local selected_shape = shapes.splice(shape, pick.axis, pick.count, { 1 })
  local patch = ops.pad_rank(writes.patch(value, view, selected_shape), #selected_shape)
  patch = ops.reshape(patch, shapes.splice(shapes.of(patch), pick.axis, 1, shapes.filled(pick.count, 1)))
  local mask = ops.pad_rank(pick.array, pick.count + trailing, pick.count + 1)
  writes.assign(view, ops.where(mask, combiner and ops[combiner](view, patch) or patch, view))
  return true
end

---@param chosen tnp.Selection
---@param value tnp.Array
---@param combiner tnp.Combiner?
local function write_picked(chosen, value, combiner)
  local joined, positions = selection.join(chosen)
  local shape, axis = shapes.of(joined), chosen.axis
  local selected_shape = shapes.splice(shape, axis, 1, shapes.of(positions))
  local patch = writes.patch(value, joined, selected_shape)
  if patch._size == 1 then
    patch = ops.reshape(patch, shapes.filled(#shape, 1))
  else
    patch =
      ops.reshape(ops.stretch(patch, selected_shape), shapes.splice(shape, axis, 1, { positions._size }))
  end
  if combiner and combiner ~= "add" then
    positions, patch = repeats.combine(combiner, joined, ops.ravel(positions), patch, axis)
  end
  positions = ops.reshape(positions, shapes.splice(shapes.filled(#shape, 1), axis, 1, { positions._size }))
  writes.scatter(combiner == "add" and "scatter_add" or "scatter", joined, positions, patch, axis)
  if joined._is_view == 0 then writes.assign(chosen.view, ops.reshape(joined, shapes.of(chosen.view))) end
end

---@param x tnp.Array
---@param index any
---@param value tnp.ArrayLike
---@param combiner tnp.Combiner?
local function write(x, index, value, combiner)
  writes.check_writable(x)
  local chosen = selection.of(x, index)
  if combiner then value = convert.asarray(value, writes.check_accumulable(x, value)) end
  if #chosen.picks == 0 then
    if combiner then return writes.accumulate(combiner, chosen.view, value) end
    return writes.assign(chosen.view, value)
  end
  local patch = writes.cast(value, x)
  if not write_where(chosen, patch, combiner) then write_picked(chosen, patch, combiner) end
end

---@param x tnp.Array
---@param index any
---@param value tnp.ArrayLike
function indexing.set(x, index, value)
  if (type(value) == "number" or type(value) == "boolean") and x._readonly == 0 then
    local offset, dtype = plain_offset(x, index), dtypes.of(x)
    if offset and not dtype.narrow then
      if dtype.integer and type(value) == "number" then writes.check_whole(value, dtype) end
      ffi.cast(dtype.pointer, x._address)[offset] = constants.storable(value, dtype)
      storage.count_write(x)
      return
    end
  end
  if type(value) == "table" and x._readonly == 0 and write_row(x, index, value) then return end
  scopes.leave_fast_path()
  write(x, index, value)
end

---Combines `value` with the elements at the index, once for each time that a position is named.
---@type fun(x: tnp.Array, index: any, value: tnp.ArrayLike, combiner: tnp.Combiner)
indexing.combine = write

return indexing
