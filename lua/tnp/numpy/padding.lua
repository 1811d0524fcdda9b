-- Padding.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local quantiles = require "tnp.numpy.quantiles"
local raw_pairs = require "tnp.base.raw_pairs"
local reductions = require "tnp.numpy.reductions"
local shapes = require "tnp.runtime.shapes"
local statistics = require "tnp.numpy.statistics"
local storage = require "tnp.runtime.storage"

local asarray, raise = convert.asarray, errors.raise

---@class tnp
local M, takes = api.module()

---The entry for one side of an axis, from a value, a pair or a pair for each axis.
---@param name string
---@param ndim integer
---@param axis integer
---@param side 1|2
---@return any
local function entry_for(setting, name, ndim, axis, side)
  local shape = shapes.of(asarray(setting))
  if
    #shape > 2
    or (shape[#shape] or 1) > 2
    or shapes.size(shape) == 0
    or #shape == 2 and shape[1] ~= 1 and shape[1] ~= ndim
  then
    raise(
      "%s must be a value, a pair, or a pair for each of %d axes, not of shape %s",
      name,
      ndim,
      shapes.text(shape)
    )
  end
  for level, length in ipairs(shape) do
    local position = math.min(level == #shape and side or axis, length)
    setting = storage.is_array(setting) and ops.select(setting, 1, position) or setting[position]
  end
  return setting
end

---What to put on one side of an axis. It need only broadcast to the width.
---@alias tnp.Border fun(x: tnp.Array, axis: integer, side: 1|2, width: integer, setting: any): tnp.Array

---@param x tnp.Array
---@param count integer
local function outermost(x, axis, side, count)
  return ops.narrow(x, axis, side == 1 and 1 or shapes.length(x, axis) - count + 1, count)
end

---@param fold fun(offsets: tnp.Array, length: integer): tnp.Array brings offsets from 0 into range
---@return tnp.Border
local function folded(fold)
  return function(x, axis, side, width)
    local length = shapes.length(x, axis)
    return ops.take(x, fold(ops.iota(width, x) + (side == 1 and -width or length), length) + 1, axis)
  end
end

local function reflect(offsets, length)
  return length - 1 - ops.absolute(offsets % (2 * length - 2) - (length - 1))
end
local function mirror(offsets, length)
  return ops.minimum(offsets % (2 * length), (-1 - offsets) % (2 * length))
end

---The border for "reflect" and "symmetric". With `reflect_type = "odd"` the values are also mirrored about the
---edge's value, so every second copy is the array shifted by twice the difference between its ends.
---@param fold fun(offsets: tnp.Array, length: integer): tnp.Array
---@param shared integer how many elements a copy shares with the next: 1 if the edge is not repeated
---@return tnp.Border
local function reflecting(fold, shared)
  local even = folded(fold)
  return function(x, axis, side, width, reflect_type)
    local values, length = even(x, axis, side, width), shapes.length(x, axis)
    if reflect_type ~= "odd" or length == 1 then return values end
    local outwards = side == 1 and width - 1 - ops.iota(width, x) or ops.iota(width, x)
    local copies = ops.pad_rank(ops.floor_divide(outwards, length - shared) + 1, x._ndim - axis + 1, 2)
    local edge, far = outermost(x, axis, side, 1), outermost(x, axis, 3 - side, 1)
    local rises = ops.cast(copies - copies % 2, dtypes.of(x)) * (edge - far)
    return ops.where(ops.equal(copies % 2, 1), edge + edge - values, values) + rises
  end
end

---@param statistic fun(x: tnp.Array, axis: integer): tnp.Array
---@return tnp.Border
local function summarised(statistic)
  return function(x, axis, side, _, stat_length)
    local length = shapes.length(x, axis)
    local count = math.min(arguments.count(stat_length, "stat_length", length), length)
    local value = ops.expand_dims(statistic(outermost(x, axis, side, count), axis), axis)
    if dtypes.of(x).integer and dtypes.of(value).inexact then value = ops.rint(value) end
    return ops.cast(value, dtypes.of(x))
  end
end

---@type tnp.Border
local function ramp(x, axis, side, width, end_value)
  local dtype = dtypes.promote(dtypes.promote_weak(dtypes.of(x), "f"), dtypes.float32)
  local edge, far = ops.cast(outermost(x, axis, side, 1), dtype), asarray(end_value or 0, dtype)
  local steps = ops.pad_rank(ops.cast(ops.iota(width, x), dtype), x._ndim - axis + 1, 2)
  local values = (side == 1 and steps or ops.flip(steps, 1)) * ((edge - far) / width) + far
  return ops.cast(dtypes.of(x).integer and ops.floor(values) or values, dtypes.of(x))
end

---@type table<string, { border: tnp.Border?, keyword: string? }>
local MODES = {
  constant = {
    keyword = "constant_values",
    border = function(x, _, _, _, value) return asarray(value or 0, dtypes.of(x)) end,
  },
  empty = {},
  edge = { border = function(x, axis, side) return outermost(x, axis, side, 1) end },
  reflect = { keyword = "reflect_type", border = reflecting(reflect, 1) },
  symmetric = { keyword = "reflect_type", border = reflecting(mirror, 0) },
  wrap = { border = folded(ops.remainder) },
  linear_ramp = { keyword = "end_values", border = ramp },
  maximum = { keyword = "stat_length", border = summarised(reductions.max) },
  minimum = { keyword = "stat_length", border = summarised(reductions.min) },
  mean = { keyword = "stat_length", border = summarised(statistics.mean) },
  median = { keyword = "stat_length", border = summarised(quantiles.median) },
}
local MODE_NAMES = {
  "constant",
  "edge",
  "reflect",
  "symmetric",
  "wrap",
  "linear_ramp",
  "maximum",
  "minimum",
  "mean",
  "median",
  "empty",
}

---With one value all round, a single pass will do.
---@param x tnp.Array
---@param widths integer[][]
local function surrounded(x, widths, value)
  local shape, spans = shapes.of(x), {}
  for axis, length in ipairs(shape) do
    spans[axis] = { length > 0 and widths[axis][1] + 1 or 1, length, 1 }
    shape[axis] = widths[axis][1] + length + widths[axis][2]
  end
  return ops.update(ops.stretch(asarray(value, dtypes.of(x)), shape), x, spans)
end

---@param x tnp.Array
---@param axis integer
---@param widths integer[]
---@param mode string
local function padded_along(x, axis, widths, mode, setting)
  if shapes.length(x, axis) == 0 and mode ~= "constant" then
    raise('axis %d is empty, so only the mode "constant" can pad it', axis)
  end
  local parts = { x }
  for side, width in ipairs(widths) do
    if width > 0 then
      local entry = type(setting) == "string" and setting
        or setting and entry_for(setting, MODES[mode].keyword, x._ndim, axis, side)
      local border = MODES[mode].border(x, axis, side, width, entry)
      border = ops.stretch(border, shapes.splice(shapes.of(x), axis, 1, { width }))
      table.insert(parts, side == 1 and 1 or #parts + 1, border)
    end
  end
  return ops.concatenate(parts, axis)
end

---@alias tnp.PadStatistic "maximum"|"minimum"|"mean"|"median"
---@alias tnp.PadMode "constant"|"edge"|"reflect"|"symmetric"|"wrap"|"linear_ramp"|"empty"|tnp.PadStatistic

takes.pad = "a, pad_width, mode?, *, constant_values?, end_values?, stat_length?, reflect_type?"
---A copy with a border. Widths and values can each be one number, a pair for before and after, or a pair for
---each axis.
---
---    print(tnp.pad({ 1, 2, 3 }, { 1, 2 })) --> [0. 1. 2. 3. 0. 0.]
---    print(tnp.pad({ 1, 2, 3 }, 2, "reflect")) --> [3. 2. 1. 2. 3. 2. 1.]
---@param a tnp.ArrayLike
---@param pad_width tnp.ArrayLike
---@param mode? tnp.PadMode|table how to fill the border; "constant" by default
---@param constant_values? tnp.ArrayLike for "constant"; 0 by default
---@param end_values? tnp.ArrayLike for "linear_ramp"; 0 by default
---@param stat_length? tnp.ArrayLike how many elements from the edge go into a statistic; all by default
---@param reflect_type? "even"|"odd" "odd" also mirrors the values about the edge's value; "even" by default
---@return tnp.Array
function M.pad(a, pad_width, mode, constant_values, end_values, stat_length, reflect_type)
  a, mode = asarray(a), arguments.choice(mode, "mode", MODE_NAMES)
  local settings = { constant_values = constant_values, end_values = end_values, stat_length = stat_length }
  settings.reflect_type = reflect_type and arguments.choice(reflect_type, "reflect_type", { "even", "odd" })
  for keyword in raw_pairs(settings) do
    if keyword ~= MODES[mode].keyword then raise("the mode %q does not take `%s`", mode, keyword) end
  end
  local setting, widths = settings[MODES[mode].keyword], {}
  for axis = 1, a._ndim do
    widths[axis] = {}
    for side = 1, 2 do
      widths[axis][side] = arguments.count(entry_for(pad_width, "pad_width", a._ndim, axis, side), "a width")
    end
  end
  if mode == "empty" or mode == "constant" and asarray(setting or 0)._ndim == 0 then
    return surrounded(a, widths, setting or 0)
  end

  local padded = a
  for axis, pair in ipairs(widths) do
    if pair[1] + pair[2] > 0 then padded = padded_along(padded, axis, pair, mode, setting) end
  end
  return rawequal(padded, a) and ops.copy(a) or padded
end

return M
