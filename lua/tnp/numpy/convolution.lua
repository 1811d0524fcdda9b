-- Convolution and correlation of vectors. Each result is a plain sum of products, so a small one beside
-- large ones keeps its digits, and an infinity or a NaN reaches only the results that it overlaps.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local choose = require "tnp.transforms.control.cond"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local logic = require "tnp.numpy.logic"
local memory = require "tnp.runtime.memory"
local ops = require "tnp.primitives"
local scopes = require "tnp.runtime.scopes"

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
---@param before integer how many windows hang over the start
---@param after integer how many hang over the end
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

---How many results `by_blocks` makes from one row of the signal.
---@param taps tnp.Array
local function block_length(taps) return math.min(16 * math.ceil(math.sqrt(#taps) / 8), 256) end

---As `slide`, by products of matrices: the signal in rows, times square blocks of the band matrix that has
---the taps down each column. That multiplies by padding, so every value must be finite.
---@return tnp.Array
local function by_blocks(signal, taps, before, after)
  local length, count = block_length(taps), before + #signal - #taps + 1 + after
  local rows, blocks = math.ceil(count / length), math.ceil((#taps + length - 1) / length)
  local function padded(x, lead, total)
    return ops.concatenate({ ops.zeros_view(x, { lead }), x, ops.zeros_view(x, { total - lead - #x }) }, 1)
  end
  local matrix = ops.reshape(padded(signal, before, (rows + blocks) * length), { rows + blocks, length })
  local band, steps = padded(taps, length - 1, (blocks + 1) * length), ops.iota(length, taps)
  local places = ops.expand_dims(steps, 2) - steps + length
  local function add_block(total, block)
    local square = ops.take(narrow(band, 1, (block - 1) * length + 1, 2 * length - 1), places, 1)
    local part = ops.matmul(narrow(matrix, 1, block, rows), square)
    return total and total + part or part
  end
  local total
  for block = 1, blocks do
    local previous = total
    total = memory.scope(add_block, previous, block) -- Freeing at once keeps the work in the cache.
    if previous and not scopes.current().stack then memory.free(previous) end
  end
  return narrow(ops.ravel(total), 1, 1, count)
end

---`slide`, or `by_blocks` where that is right and takes fewer steps.
---@return tnp.Array
local function correlate(signal, taps, before, after)
  local count = before + #signal - #taps + 1 + after
  if #taps <= SHORT_TAPS or count < 2 * block_length(taps) then return slide(signal, taps, before, after) end
  local is_finite = ops.bitwise_and(ops.all(logic.isfinite(signal)), ops.all(logic.isfinite(taps)))
  if not dispatch.is_hidden(is_finite) then
    return (is_finite:item() and by_blocks or slide)(signal, taps, before, after)
  end
  local function branch(method)
    return function() return { method(signal, taps, before, after) } end
  end
  return choose(is_finite, branch(by_blocks), branch(slide))[1]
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
---The convolution of two vectors; by default wherever they overlap at all.
---@param a tnp.ArrayLike
---@param v tnp.ArrayLike
---@param mode? "full"|"same"|"valid"|table
---@return tnp.Array
function M.convolve(a, v, mode)
  a, v = vectors(a, v)
  return convolve(a, v, arguments.choice(mode, "mode", { "full", "same", "valid" }), false)
end

takes.correlate = takes.convolve
---The cross-correlation of two vectors; by default only where they overlap fully.
---@param a tnp.ArrayLike
---@param v tnp.ArrayLike
---@param mode? "valid"|"same"|"full"|table
---@return tnp.Array
function M.correlate(a, v, mode)
  a, v = vectors(a, v)
  local overlap = arguments.choice(mode, "mode", { "valid", "same", "full" })
  return convolve(a, ops.conjugate(ops.flip(v, 1)), overlap, #v > #a)
end

return M
