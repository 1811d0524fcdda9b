-- Two fast ways to correlate a signal with many taps: by matrix products, and by FFT. The signal is padded with
-- `before` and `after` zeros. Both ways multiply values by padding, so every value must be finite.
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local fourier = require "tnp.numpy.fourier"
local magnitudes = require "tnp.numpy.magnitudes"
local memory = require "tnp.runtime.memory"
local ops = require "tnp.primitives"
local positions = require "tnp.array.positions"
local scopes = require "tnp.runtime.scopes"

local narrow = ops.narrow

local long = {}

---The results are computed in rows of this length.
---@param taps tnp.Array
---@return integer
function long.block_length(taps) return math.min(16 * math.ceil(math.sqrt(#taps) / 8), 256) end

---`x` with `lead` zeros before it, and enough after it to make `total` elements.
local function padded(x, lead, total)
  return ops.concatenate({ ops.zeros_view(x, { lead }), x, ops.zeros_view(x, { total - lead - #x }) }, 1)
end

---Rows of results. The signal is cut into rows, and multiplied by square blocks of the taps' Toeplitz matrix.
---@param rows integer how many there are
---@param chosen? tnp.Array the positions of those that are wanted; all by default
---@return tnp.Array
local function result_rows(signal, taps, before, rows, chosen)
  local length = long.block_length(taps)
  local blocks = math.ceil((#taps + length - 1) / length)
  local matrix = ops.reshape(padded(signal, before, (rows + blocks) * length), { rows + blocks, length })
  local band, steps = padded(taps, length - 1, (blocks + 1) * length), ops.iota(length, taps)
  local places = ops.expand_dims(steps, 2) - steps + length
  local function add_block(total, block)
    local square = ops.take(narrow(band, 1, (block - 1) * length + 1, 2 * length - 1), places, 1)
    local windows = narrow(matrix, 1, block, rows)
    local part = ops.matmul(chosen and ops.take(windows, chosen, 1) or windows, square)
    return total and total + part or part
  end
  local total
  for block = 1, blocks do
    local previous = total
    total = memory.scope(add_block, previous, block) -- Freeing at once keeps the work in the cache.
    if previous and not scopes.current().stack then memory.free(previous) end
  end
  return total
end

---By matrix products, whose rounding errors are those of direct sums.
---@param signal tnp.Array
---@param taps tnp.Array
---@param before integer
---@param after integer
---@return tnp.Array
function long.by_blocks(signal, taps, before, after)
  local count = before + #signal - #taps + 1 + after
  local rows = result_rows(signal, taps, before, math.ceil(count / long.block_length(taps)))
  return narrow(ops.ravel(rows), 1, 1, count)
end

---The full convolution of two vectors in double precision, followed by zeros.
---@param a tnp.Array
---@param v tnp.Array
---@param length integer even
---@return tnp.Array
local function product_of_spectra(a, v, length)
  local is_real = dtypes.of(a).kind == "f"
  local kept = is_real and length / 2 + 1 or length
  local forward =
    { axis = 1, length = length, sign = -1, root_power = 0, kept = kept, dtype = dtypes.complex128 }
  local product = fourier(a, forward) * fourier(v, forward)
  if is_real then -- Each frequency but the first and the last also stands for its mirror image.
    local mirrored = narrow(product, 1, 2, kept - 2)
    mirrored:assign_add(mirrored)
  end
  return fourier(
    product,
    { axis = 1, length = length, sign = 1, root_power = 2, kept = length, dtype = dtypes.of(a) }
  )
end

local function length_of(x) return magnitudes.root_of_squares(x, nil, false):item() end
local function is_whole(x) return dtypes.of(x).kind == "f" and ops.all(ops.equal(x, ops.rint(x))):item() end

local LEAST_SPECTRAL_LENGTH = 1024

-- An FFT's rounding errors are relative to the largest result. A row whose peak is below this fraction of that
-- is summed directly. The FFT is always in float64, so float32 results can go lower.
local QUIETEST = { [dtypes.float32] = 2 ^ -26, [dtypes.float64] = 2 ^ -14 }

-- Limits on the results' size: for whole ones to round to the exact answer, and for no spectrum to overflow.
local MOST_EXACT, MOST_SAFE = 2 ^ 44, 2 ^ 900

---By FFT, with rows that are too small for its accuracy recomputed by matrix products. That needs the values,
---so it returns nil under a transform. It also does where the FFT would be no faster, or unsafe.
---@param signal tnp.Array
---@param taps tnp.Array
---@param before integer
---@param after integer
---@return tnp.Array?
function long.by_spectra(signal, taps, before, after)
  local dtype, count = dtypes.of(signal), before + #signal - #taps + 1 + after
  if not dtype.inexact or math.min(#taps, count) < LEAST_SPECTRAL_LENGTH then return nil end
  if (scopes.current().device or signal._device + taps._device) ~= 0 then return nil end
  if dispatch.is_followed(signal) or dispatch.is_followed(taps) then return nil end

  local wide, block = dtypes.promote(dtype, dtypes.float64), long.block_length(taps)
  local a, v = ops.cast(signal, wide), ops.cast(ops.flip(taps, 1), wide)
  local bound, are_whole = length_of(a) * length_of(v), is_whole(v) and is_whole(a)
  if not (bound < (are_whole and MOST_EXACT or MOST_SAFE) and bound > 1 / MOST_SAFE) then return nil end
  local length, rows = 2 ^ math.ceil(math.log(#a + #v - 1) / math.log(2)), math.ceil(count / block)
  local results = narrow(product_of_spectra(a, v, length), 1, #taps - before, count)
  if are_whole then return ops.cast(ops.rint(results) + 0, dtype) end -- The sum turns -0 into 0.

  results = ops.reshape(padded(results, 0, rows * block), { rows, block })
  local peaks = ops.max(ops.absolute(results), { 2 })
  local loudest = ops.max(peaks):item() + bound / math.sqrt(length)
  local quiet = positions.of_true(ops.less(peaks, loudest * QUIETEST[dtypes.real(dtype)]))
  results = ops.cast(results, dtype)
  if #quiet > 0 then
    results =
      ops.scatter(results, ops.expand_dims(quiet, 2), result_rows(signal, taps, before, rows, quiet), 1)
  end
  return narrow(ops.ravel(results), 1, 1, count)
end

return long
