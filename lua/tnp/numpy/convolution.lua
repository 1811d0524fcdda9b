-- Convolution and correlation of vectors. Small results keep their accuracy beside large ones, and an infinity
-- or a NaN affects only the results whose windows overlap it.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local choose = require "tnp.transforms.control.cond"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local logic = require "tnp.numpy.logic"
local long = require "tnp.numpy.long_convolution"
local ops = require "tnp.primitives"

local narrow = ops.narrow

---@class tnp
local M, takes = api.module()

local FEW_TAPS = 4 -- up to here a sum of shifted views is as quick, and it fuses when compiled
local SHORT_TAPS = 24 -- up to here a pass for each tap is as quick as products of matrices

---The dot product of the taps with each window that lies wholly within the signal.
---@param signal tnp.Array
---@param taps tnp.Array
---@return tnp.Array
local function whole_windows(signal, taps)
  local width, count = #taps, #signal - #taps + 1
  if width <= FEW_TAPS then
    local total = narrow(signal, 1, 1, count) * ops.select(taps, 1, 1)
    for tap = 2, width do
      total = total + narrow(signal, 1, tap, count) * ops.select(taps, 1, tap)
    end
    return total
  end
  -- Windows that start a whole width apart lie end to end, so they are a matrix without being copied.
  local rows, phases = math.ceil(count / width), {}
  local extended = ops.concatenate({ signal, ops.zeros_view(signal, { rows * width - count }) }, 1)
  for first = 1, math.min(width, count) do
    phases[first] = ops.matmul(ops.reshape(narrow(extended, 1, first, rows * width), { rows, width }), taps)
  end
  return narrow(ops.ravel(ops.stack(phases, 2)), 1, 1, count)
end

---@param signal tnp.Array
---@param taps tnp.Array no longer than the signal
---@param before integer how many windows overlap the signal only partly, at its start
---@param after integer the same at its end
---@return tnp.Array
local function slide(signal, taps, before, after)
  local width, parts, row = #taps, {}, ops.pad_rank(signal, 2)
  for overhang = before, 1, -1 do
    parts[#parts + 1] =
      ops.matmul(narrow(row, 2, 1, width - overhang), narrow(taps, 1, overhang + 1, width - overhang))
  end
  parts[#parts + 1] = whole_windows(signal, taps)
  for overlap = width - 1, width - after, -1 do
    parts[#parts + 1] =
      ops.matmul(narrow(row, 2, #signal - overlap + 1, overlap), narrow(taps, 1, 1, overlap))
  end
  return ops.concatenate(parts, 1)
end

---`slide`, or a quicker way for long vectors of finite values.
---@return tnp.Array
local function correlate(signal, taps, before, after)
  local count = before + #signal - #taps + 1 + after
  if #taps <= SHORT_TAPS or count < 2 * long.block_length(taps) then
    return slide(signal, taps, before, after)
  end
  local is_finite = ops.bitwise_and(ops.all(logic.isfinite(signal)), ops.all(logic.isfinite(taps)))
  if not dispatch.is_hidden(is_finite) then
    if not is_finite:item() then return slide(signal, taps, before, after) end
    return long.by_spectra(signal, taps, before, after) or long.by_blocks(signal, taps, before, after)
  end
  local function branch(method)
    return function() return { method(signal, taps, before, after) } end
  end
  return choose(is_finite, branch(long.by_blocks), branch(slide))[1]
end

---@param a tnp.Array
---@param v tnp.Array
---@param mode string
---@param leans_right boolean which way "same" goes when the shorter length is even
---@return tnp.Array
local function convolve(a, v, mode, leans_right)
  if #a == 0 or #v == 0 then errors.raise "the vectors must not be empty" end
  if #v > #a then
    a, v = v, a
  end
  local before, after = 0, 0
  if mode == "full" then
    before, after = #v - 1, #v - 1
  elseif mode == "same" then
    before = math.floor((leans_right and #v - 1 or #v) / 2)
    after = #v - 1 - before
  end
  local taps = ops.copy(ops.flip(v, 1), dtypes.of(v).narrow and dtypes.float32 or nil)
  return ops.widened(correlate, a, taps, before, after)
end

---@return tnp.Array, tnp.Array
local function vectors(a, v)
  a, v = convert.promote(a, v)
  return arguments.ranked(ops.pad_rank(a, 1), "a", 1, 1), arguments.ranked(ops.pad_rank(v, 1), "v", 1, 1)
end

takes.convolve = "a, v, mode?"
---The convolution of two vectors. The mode "full" gives every overlap, "valid" only the complete ones, and
---"same" as many as the longer vector has elements.
---
---    print(tnp.convolve({ 1, 2, 6, 4 }, { 0.5, 0.5 }, "valid")) --> [1.5 4.  5. ]
---@param a tnp.ArrayLike
---@param v tnp.ArrayLike
---@param mode? "full"|"same"|"valid"|table "full" by default
---@return tnp.Array
function M.convolve(a, v, mode)
  a, v = vectors(a, v)
  return convolve(a, v, arguments.choice(mode, "mode", { "full", "same", "valid" }), false)
end

takes.correlate = takes.convolve
---The cross-correlation of two vectors.
---
---    print(tnp.correlate({ 0, 1, 2, 1, 0 }, { 1, 2, 1 })) --> [4. 6. 4.]
---@param a tnp.ArrayLike
---@param v tnp.ArrayLike
---@param mode? "valid"|"same"|"full"|table as for `convolve`, but "valid" by default
---@return tnp.Array
function M.correlate(a, v, mode)
  a, v = vectors(a, v)
  local overlap = arguments.choice(mode, "mode", { "valid", "same", "full" })
  return convolve(a, ops.conjugate(ops.flip(v, 1)), overlap, #v > #a)
end

return M
