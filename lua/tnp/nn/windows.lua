-- Windows that slide over images, whose axes are (..., height, width, channels).
local arguments = require "tnp.array.arguments"
local constants = require "tnp.runtime.constants"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"

---A sweep describes the windows along one axis: the height or the width.
---@class tnp.Sweep
---@field length integer of the image
---@field size integer of a window
---@field stride integer
---@field dilation integer the distance between the taps of a window
---@field count integer of windows
---@field before integer the padding before the image's first element

local windows = {}

---A whole number, or a list with one for each of `count` axes, as such a list.
---@param value any
---@param name string
---@param default integer[] which also gives the count
---@param least? integer 1 by default
---@return integer[]
function windows.per_axis(value, name, default, least)
  if type(value) == "nil" then return default end
  local list = shapes.wholes(value, name)
  if #list == 1 then list = shapes.filled(#default, list[1]) end
  if #list ~= #default or math.min(unpack(list)) < (least or 1) then
    local kind = least == 0 and "a number that is not negative" or "a positive number"
    errors.raise("%s must be %s, or one for each axis, not %s", name, kind, shapes.text(list))
  end
  return list
end

---What to add before and after each axis, or nil for "same", where that depends on the windows.
---@param padding any "valid", "same", a number, or for each axis a number or a pair
---@param count integer of axes
---@return integer[][]?
function windows.margins(padding, count)
  if type(padding) == "nil" or type(padding) == "string" then
    if arguments.choice(padding, "padding", { "valid", "same" }) == "same" then return nil end
    padding = 0
  end
  if type(padding) == "table" and #padding ~= count then
    errors.raise("padding must have an entry for each axis: %d, not %d", count, #padding)
  end
  local margins = {}
  for i = 1, count do
    local entry = type(padding) ~= "table" and padding or padding[i]
    margins[i] = windows.per_axis(entry, "padding", { 0, 0 }, 0)
  end
  return margins
end

---The margins of "same", which give a window at every stride. If they are uneven, the end gets more.
---@param length integer
---@param span integer of a window
---@param stride integer
---@return integer[]
function windows.same_margins(length, span, stride)
  local overhang = math.max((math.ceil(length / stride) - 1) * stride + span - length, 0)
  return { math.floor(overhang / 2), math.ceil(overhang / 2) }
end

---@param x tnp.Array whose last axis is the channels
---@param size integer[] for each of the axes before that
---@param stride integer[]
---@param padding any as for `margins`
---@param dilation? integer[]
---@return tnp.Sweep[]
function windows.sweeps(x, size, stride, padding, dilation)
  local margins, sweeps = windows.margins(padding, #stride), {}
  for i = 1, #stride do
    local length, gap = shapes.length(x, x._ndim - 1 - #stride + i), dilation and dilation[i] or 1
    local span = (size[i] - 1) * gap + 1
    local before, after = unpack(margins and margins[i] or windows.same_margins(length, span, stride[i]))
    local count = math.floor((before + length + after - span) / stride[i]) + 1
    if count < 1 then
      errors.raise(
        "a window of %s%s does not fit the shape %s, read as (..., %s, channels)",
        table.concat(size, " by ", 1, #stride),
        gap > 1 and ", once dilated," or "",
        shapes.text_of(x),
        #stride == 1 and "length" or "height, width"
      )
    end
    sweeps[i] =
      { length = length, size = size[i], stride = stride[i], dilation = gap, count = count, before = before }
  end
  return sweeps
end

---@param sweep tnp.Sweep
---@return integer
local function covered(sweep) return (sweep.count - 1) * sweep.stride + (sweep.size - 1) * sweep.dilation + 1 end

---Just the part of the plane that the windows cover, with `fill` outside the images.
---@param x tnp.Array
---@param sweeps tnp.Sweep[]
---@param fill number
---@return tnp.Array
function windows.padded(x, sweeps, fill)
  local shape, spans = shapes.of(x), {}
  for i, sweep in ipairs(sweeps) do
    local axis = x._ndim - 3 + i
    local kept = math.min(sweep.length, math.max(covered(sweep) - sweep.before, 0))
    if kept < sweep.length then x = ops.narrow(x, axis, 1, kept) end
    shape[axis], spans[axis] = covered(sweep), { kept > 0 and sweep.before + 1 or 1, kept, 1 }
  end
  if shapes.has(x, shape) then return x end
  return ops.update(ops.broadcast(constants.scalar(fill, dtypes.of(x)), shape), x, spans)
end

---One strided view for each tap of a window, row by row. It holds that tap's element of every window.
---@param padded tnp.Array
---@param sweeps tnp.Sweep[]
---@return tnp.Array[]
function windows.taps(padded, sweeps)
  local down, across, taps = sweeps[1], sweeps[2], {}
  for row = 1, down.size do
    for column = 1, across.size do
      taps[#taps + 1] = ops.slice(padded, {
        [padded._ndim - 2] = { (row - 1) * down.dilation + 1, down.count, down.stride },
        [padded._ndim - 1] = { (column - 1) * across.dilation + 1, across.count, across.stride },
      })
    end
  end
  return taps
end

---Every window as part of one array, and the axes of that array which run within a window.
---@param x tnp.Array
---@param sweeps tnp.Sweep[]
---@param fill number
---@return tnp.Array, integer[]
function windows.all(x, sweeps, fill)
  local down, across, ndim, padded = sweeps[1], sweeps[2], x._ndim, windows.padded(x, sweeps, fill)
  if down.size ~= down.stride or across.size ~= across.stride then
    return ops.stack(windows.taps(padded, sweeps), ndim), { ndim }
  end
  local tiles = shapes.splice(shapes.of(x), ndim - 2, 2, { down.count, down.size, across.count, across.size })
  return ops.reshape(padded, tiles), { ndim - 1, ndim + 1 }
end

return windows
