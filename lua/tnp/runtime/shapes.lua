-- Shapes and axes as plain Lua lists, and the checks on those that users give.
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local new_list = require "table.new"
local raw_pairs = require "tnp.base.raw_pairs"

local raise = errors.raise

---@alias tnp.Shape integer[]
---@alias tnp.ShapeLike integer|integer[]|tnp.Array
---@alias tnp.Axis integer|table an axis, or the table of keywords
---@alias tnp.Axes integer|integer[]|table one axis or several, or the table of keywords

local shapes = { MAX_DIMS = lib.TNP_MAX_DIMS }

---A new list of the array's lengths.
---@param x tnp.Array
---@return tnp.Shape
function shapes.of(x)
  local ndim, lengths = x._ndim, x._shape
  if ndim == 0 then return {} end
  if ndim == 1 then return { (tonumber(lengths[0])) } end
  local shape = { tonumber(lengths[0]), (tonumber(lengths[1])) }
  for axis = 3, ndim do
    shape[axis] = tonumber(lengths[axis - 1])
  end
  return shape
end

---@param x tnp.Array
---@param axis integer from 1
---@return integer
function shapes.length(x, axis)
  return (tonumber(x._shape[axis - 1])) --[[@as integer]]
end

---@param x tnp.Array
---@param shape tnp.Shape
---@return boolean
function shapes.has(x, shape)
  if x._ndim ~= #shape then return false end
  for axis = 1, #shape do
    if x._shape[axis - 1] ~= shape[axis] then return false end
  end
  return true
end

---@param x tnp.Array
---@param y tnp.Array
---@return boolean
function shapes.match(x, y)
  if x._size ~= y._size or x._ndim ~= y._ndim then return false end
  if lib.tnp_likeness(x, y) ~= lib.TNP_UNLIKE then return true end
  for axis = 0, x._ndim - 1 do
    if x._shape[axis] ~= y._shape[axis] then return false end
  end
  return true
end

---The product of the lengths, or of those from `first` to `last`.
---@param shape tnp.Shape
---@param first? integer
---@param last? integer
---@return integer
function shapes.size(shape, first, last)
  local size = 1
  for axis = first or 1, last or #shape do
    size = size * shape[axis]
  end
  return size
end

---@param shape tnp.Shape
---@return string
function shapes.text(shape)
  local lengths = {}
  for axis, length in ipairs(shape) do
    lengths[axis] = ("%.0f"):format(length)
  end
  return "(" .. table.concat(lengths, ", ") .. ")"
end

---@param x tnp.Array
---@return string
function shapes.text_of(x) return shapes.text(shapes.of(x)) end

---A new list with `count` entries from `first` on replaced by those of `inserted`.
---@generic T
---@param list T[]
---@param first integer
---@param count integer
---@param inserted T[]
---@return T[]
function shapes.splice(list, first, count, inserted)
  local spliced = new_list(#list + #inserted, 0)
  for i = 1, first - 1 do
    spliced[i] = list[i]
  end
  for i = 1, #inserted do
    spliced[first - 1 + i] = inserted[i]
  end
  for i = first + count, #list do
    spliced[#spliced + 1] = list[i]
  end
  return spliced
end

---A new list with the entries of each list in turn.
---@generic T
---@param ... T[]
---@return T[]
function shapes.join(...)
  local joined = {}
  for i = 1, select("#", ...) do
    for _, entry in ipairs((select(i, ...))) do
      joined[#joined + 1] = entry
    end
  end
  return joined
end

---A new list with the entries from `first` to `last`, or to the end.
---@generic T
---@param list T[]
---@param first integer
---@param last? integer
---@return T[]
function shapes.part(list, first, last)
  local part = {}
  for i = first, last or #list do
    part[i - first + 1] = list[i]
  end
  return part
end

---@generic T
---@param count integer
---@param value T
---@return T[]
function shapes.filled(count, value)
  local list = new_list(4, 0)
  for i = 1, count do
    list[i] = value
  end
  return list
end

---The list first, first + 1, ..., last.
---@param first integer
---@param last integer
---@return integer[]
function shapes.range(first, last)
  local list = {}
  for value = first, last do
    list[#list + 1] = value
  end
  return list
end

---@param a tnp.Shape
---@param b tnp.Shape
---@return tnp.Shape
function shapes.broadcast(a, b)
  local shape, ndim = {}, math.max(#a, #b)
  for axis = 1, ndim do
    local m, n = a[axis - ndim + #a] or 1, b[axis - ndim + #b] or 1
    if m ~= n and m ~= 1 and n ~= 1 then
      raise("shapes %s and %s do not broadcast: %d ~= %d", shapes.text(a), shapes.text(b), m, n)
    end
    shape[axis] = m == 1 and n or m
  end
  return shape
end

---A user's whole number, which may also be an FFI integer or an array of one element.
---@param value any
---@param what string
---@return integer
function shapes.whole(value, what)
  local number = value
  if type(number) == "cdata" then
    if ffi.istype("tnp_array", value) and value._size == 1 then number = value:item() end
    if ffi.istype("int64_t", number) or ffi.istype("uint64_t", number) then number = tonumber(number) end
  end
  if type(number) ~= "number" or number % 1 ~= 0 then
    raise("%s must be a whole number, not %s", what, errors.show(value))
  end
  if math.abs(number) > 2 ^ 53 then raise("%s is too large: %s", what, number) end
  return number
end

---A user's whole number or list of them, as a new list.
---@param value any
---@param what string names one entry
---@return integer[]
function shapes.wholes(value, what)
  if type(value) == "cdata" and ffi.istype("tnp_array", value) then value = value:tolist() end
  if type(value) ~= "table" or getmetatable(value) and getmetatable(value).__tnp_leaf then
    return { shapes.whole(value, what) }
  end
  local list, count = {}, 0
  for _ in raw_pairs(value) do
    count = count + 1
    list[count] = shapes.whole(rawget(value, count), what)
  end
  return list
end

---@param value any a length or a list of them
---@return tnp.Shape
function shapes.parse(value)
  if type(value) == "number" and value >= 0 then return { shapes.whole(value, "a length") } end
  local shape = shapes.wholes(value, "a length")
  for _, length in ipairs(shape) do
    if length < 0 then raise("the shape %s has a negative length", shapes.text(shape)) end
  end
  return shape
end

---A user's axis, as a positive one.
---@param axis any
---@param ndim integer
---@return integer
function shapes.axis(axis, ndim)
  axis = shapes.whole(axis, "an axis")
  if axis == 0 then raise "there is no axis 0: tnp counts from 1, and -1 is the last" end
  if math.abs(axis) > ndim then raise("axis %d is out of range for %d dimensions", axis, ndim) end
  return axis > 0 and axis or ndim + 1 + axis
end

---A user's axis or axes, as a list of positive ones in the order given. nil means all.
---@param axes any
---@param ndim integer
---@return integer[]
function shapes.axes(axes, ndim)
  if type(axes) == "nil" then return shapes.range(1, ndim) end
  if type(axes) == "number" then return { shapes.axis(axes, ndim) } end
  local list, seen = shapes.wholes(axes, "an axis"), {}
  for i, given in ipairs(list) do
    local axis = shapes.axis(given, ndim)
    if seen[axis] then raise("axis %d is given twice", axis) end
    list[i], seen[axis] = axis, true
  end
  return list
end

---A user's position along an axis of this length, as a positive one.
---@param position any
---@param length integer
---@return integer
function shapes.position(position, length)
  position = shapes.whole(position, "a position")
  if position == 0 then raise "there is no position 0: tnp counts from 1, and -1 is the last" end
  if math.abs(position) > length then
    raise("position %d is out of range for an axis of length %d", position, length)
  end
  return position > 0 and position or length + 1 + position
end

return shapes
