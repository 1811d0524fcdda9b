-- Windows that slide over images, whose axes are (..., height, width, channels).
local arguments = require "tnp.array.arguments"
local constants = require "tnp.runtime.constants"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"

---How windows lie along the height or the width.
---@class tnp.Sweep
---@field length integer of the image
---@field size integer of a window
---@field stride integer
---@field dilation integer the distance between the taps of a window
---@field count integer of windows
---@field before integer how far the first window hangs over the start

local windows = {}

---A positive whole number, or a list of two, as a list of two.
---@param value any
---@param name string
---@param default integer[]
---@return integer[]
function windows.pair(value, name, default)
  if type(value) == "nil" then return default end
  local pair = shapes.wholes(value, name)
  if #pair == 1 then pair[2] = pair[1] end
  if #pair ~= 2 or pair[1] < 1 or pair[2] < 1 then
    errors.raise("%s must be a positive number or a pair of them, not %s", name, shapes.text(pair))
  end
  return pair
end

---@param x tnp.Array
---@param size integer[]
---@param stride integer[]
---@param padding any "valid", or "same" for a window at every stride, padded more at the end if unevenly
---@return tnp.Sweep[] sweeps down and across
function windows.sweeps(x, size, stride, padding)
  local is_padded, sweeps = arguments.choice(padding, "padding", { "valid", "same" }) == "same", {}
  for i = 1, 2 do
    local length = shapes.length(x, x._ndim - 3 + i)
    local count = math.ceil((is_padded and length or length - size[i] + 1) / stride[i])
    if count < 1 then
      errors.raise(
        "a window of %d by %d does not fit images of shape %s, read as (..., height, width, channels)",
        size[1],
        size[2],
        shapes.text_of(x)
      )
    end
    local overhang = math.max((count - 1) * stride[i] + size[i] - length, 0)
    sweeps[i] = {
      length = length,
      size = size[i],
      stride = stride[i],
      dilation = 1,
      count = count,
      before = math.floor(overhang / 2),
    }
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

---For each place in a window, row by row, a view of what every window has there.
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
