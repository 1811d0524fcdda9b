-- Rounding, `nextafter` and `nan_to_num`.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local types = require "tnp.numpy.types"
local writes = require "tnp.array.writes"

local asarray = convert.asarray

---@class tnp
local M, takes = api.module()

---Applies a function of real numbers to each part of `x`.
---@param fn fun(x: tnp.Array, ...): tnp.Array
---@param x tnp.Array
---@return tnp.Array
local function by_parts(fn, x, ...)
  if dtypes.of(x).kind ~= "c" then return fn(x, ...) end
  return ops.complex(fn(ops.real(x), ...), fn(ops.imag(x), ...))
end

takes.floor = "x"
---Rounds down.
---
---    print(tnp.floor { -1.5, 1.5 }) --> [-2.  1.]
---@type tnp.Unary
M.floor = ops.floor

takes.ceil = "x"
---Rounds up.
---
---    print(tnp.ceil { -1.5, 1.5 }) --> [-1.  2.]
---@type tnp.Unary
M.ceil = ops.ceil

takes.trunc = "x"
---Rounds towards 0.
---
---    print(tnp.trunc { -1.5, 1.5 }) --> [-1.  1.]
---@type tnp.Unary
M.trunc = ops.trunc

takes.fix = takes.trunc
---The same as `trunc`.
M.fix = M.trunc

takes.rint = "x"
---Rounds to the nearest whole number. A tie goes to the even one.
---
---    print(tnp.rint { 0.5, 1.5, 2.6 }) --> [0. 2. 3.]
---@type tnp.Unary
function M.rint(x) return by_parts(ops.rint, asarray(x)) end

---@param x tnp.Array
---@param decimals integer
local function round_floats(x, decimals)
  local scale = 10 ^ math.abs(decimals)
  if decimals < 0 then return ops.rint(x / scale) * math.min(scale, types.finfo(x).max) end
  -- A value too large to scale has no fraction left to round.
  local rounded = ops.rint(x * scale) / scale
  return ops.where(ops.less(ops.absolute(rounded), math.huge), rounded, ops.stop_gradient(x))
end

---Exactly, however many digits the integers have.
---@param x tnp.Array
---@param unit integer
local function round_integers(x, unit)
  if unit > 2 ^ 62 then return ops.zeros_like(x) end
  local wide = ops.cast(x, dtypes.accumulator(dtypes.of(x)))
  local units = ops.floor_divide(wide, unit)
  local goes_up = ops.greater(wide % unit + ops.bitwise_and(units, 1), unit / 2)
  return ops.cast((units + goes_up) * unit, dtypes.of(x))
end

takes.round = "a, decimals?"
---Rounds to a number of decimals. A tie goes to the even digit.
---
---    print(tnp.round({ 3.14159, 2.71828 }, 2)) --> [3.14 2.72]
---    print(tnp.round({ 1234 }, -2)) --> [1200.]
---@param a tnp.ArrayLike
---@param decimals? integer|table negative for tens, hundreds and so on; 0 by default
---@return tnp.Array
function M.round(a, decimals)
  a, decimals = asarray(a), arguments.whole(decimals, "decimals", 0)
  if dtypes.of(a).integer then return decimals < 0 and round_integers(a, 10 ^ -decimals) or ops.copy(a) end
  if decimals == 0 then return M.rint(a) end
  return by_parts(round_floats, ops.cast(a, dtypes.inexact(dtypes.of(a))), decimals)
end

takes.around = takes.round
---The same as `round`.
M.around = M.round

---`nextafter` for a narrow float: adds just over half the gap in float32, and lets the cast round it.
---@param x tnp.Array of float32, with values of `dtype`
---@param target tnp.Array
---@param dtype tnp.DType
local function next_narrow(x, target, dtype)
  local limits = types.finfo(dtype)
  local beyond = limits.max * (1 + limits.eps / 2) -- what an infinity steps down from
  local start = ops.minimum(ops.maximum(x, -beyond), beyond)
  local step =
    ops.maximum(ops.absolute(start) * (limits.epsneg * (1 + limits.eps)), limits.smallest_subnormal)
  local moved = start + ops.stop_gradient(ops.sign(target - start) * step)
  moved = ops.where(ops.equal(moved, 0), ops.copysign(moved, x), moved)
  return ops.cast(ops.where(ops.equal(x, target), target, moved), dtype)
end

takes.nextafter = "x1, x2"
---The next float after `x1` in the direction of `x2`.
---
---    print(tnp.nextafter({ 1 }, 2) - 1) --> [2.22044605e-16]
---@type tnp.Binary
function M.nextafter(x1, x2)
  local dtype = convert.inexact_type(x1, x2)
  if not dtype.narrow then return ops.nextafter(x1, x2) end
  local function widen(x) return ops.cast(asarray(x, dtype), dtypes.float32) end
  return next_narrow(widen(x1), widen(x2), dtype)
end

---@param x tnp.Array
local function replace_specials(x, nan, posinf, neginf)
  local dtype, largest = dtypes.of(x), types.finfo(x).max
  local replaced = ops.where(ops.not_equal(x, x), asarray(nan or 0, dtype), x)
  replaced = ops.where(ops.equal(x, math.huge), asarray(posinf or largest, dtype), replaced)
  return ops.where(ops.equal(x, -math.huge), asarray(neginf or -largest, dtype), replaced)
end

takes.nan_to_num = "x, copy?, nan?, posinf?, neginf?"
---Replaces NaN and the infinities by finite numbers.
---
---    print(tnp.nan_to_num({ 1, tnp.nan, tnp.inf }, { posinf = 99 })) --> [ 1.  0. 99.]
---@param x tnp.ArrayLike
---@param copy? boolean|table false to write into `x` itself; true by default
---@param nan? tnp.ArrayLike 0 by default
---@param posinf? tnp.ArrayLike the greatest finite value by default
---@param neginf? tnp.ArrayLike the least finite value by default
---@return tnp.Array
function M.nan_to_num(x, copy, nan, posinf, neginf)
  local given = arguments.viewable(x)
  local replaced = dtypes.of(given).inexact
      and fusing.call(given._size, by_parts, replace_specials, given, nan, posinf, neginf)
    or given
  if arguments.flag(copy, "copy", true) then
    return rawequal(replaced, given) and ops.copy(given) or replaced
  end
  writes.assign(given, replaced)
  return given
end

fusing.when_large(M, { "round", "around" })

return M
