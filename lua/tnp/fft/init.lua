-- tnp.fft: NumPy's discrete Fourier transforms, in O(n log n) time at every length.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local rearranging = require "tnp.numpy.rearranging"
local shapes = require "tnp.runtime.shapes"
local transform = require "tnp.numpy.fourier"

local raise = errors.raise

---@alias tnp.FFTNorm "backward"|"ortho"|"forward" which way divides by the length; "ortho" shares it
---@alias tnp.FFT fun(a: tnp.ArrayLike, n?: integer|table, axis?: integer, norm?: tnp.FFTNorm): tnp.Array
---@alias tnp.FFTN fun(a: tnp.ArrayLike, s?: integer[]|table, axes?: integer[], norm?: tnp.FFTNorm): tnp.Array

---@class tnp.fft
local M, takes = api.module()

local FORWARD, INVERSE = -1, 1
local FORWARD_ROOT_POWERS = { backward = 0, ortho = 1, forward = 2 }
local LONGEST = 2 ^ 31

---Weights for the half spectrum of a real signal: 2 for a frequency whose mirror image is left out, else 1.
---@param x tnp.Array
---@param axis integer
---@param length integer of the signal
---@return tnp.Array
local function multiplicities(x, axis, length)
  local offsets = ops.iota(shapes.length(x, axis), x)
  local has_twin = ops.bitwise_and(ops.greater(offsets, 0), ops.less(2 * offsets, length))
  return ops.pad_rank(ops.cast(has_twin, dtypes.real(dtypes.of(x))) + 1, x._ndim - axis + 1, 2)
end

---@param x tnp.Array
---@param length integer? of the signal
---@param axis integer
---@param norm any
---@param sign integer
---@param is_real boolean whether the signal is real, so that only the first half of its spectrum is stored
---@return tnp.Array
local function along(x, length, axis, norm, sign, is_real)
  local given, is_from_half = shapes.length(x, axis), is_real and sign == INVERSE
  length = length or is_from_half and 2 * (given - 1) or given
  if length < 1 or length > LONGEST then raise("a transform takes 1 to 2^31 points, not %.0f", length) end
  local half = math.floor(length / 2) + 1
  local used = is_from_half and half or length
  if given > used then x = ops.narrow(x, axis, 1, used) end
  if is_from_half then x = x * multiplicities(x, axis, length) end

  local power = FORWARD_ROOT_POWERS[arguments.choice(norm, "norm", { "backward", "ortho", "forward" })]
  return transform(x, {
    axis = axis,
    length = length,
    sign = sign,
    root_power = sign == FORWARD and power or 2 - power,
    kept = is_real and sign == FORWARD and half or length,
    dtype = is_from_half and dtypes.real(dtypes.of(x)) or dtypes.complex(dtypes.of(x)),
  })
end

---@param a tnp.ArrayLike
---@param must_be_real boolean
---@return tnp.Array
local function signal(a, must_be_real)
  local x = arguments.ranked(must_be_real and arguments.real(a) or a, "a", 1)
  local dtype = dtypes.of(x)
  return ops.cast(x, dtype.inexact and dtypes.promote(dtype, dtypes.float32) or dtypes.default_float)
end

---@param sign integer
---@param is_real boolean
---@return tnp.FFT
local function over_one_axis(sign, is_real)
  return function(a, n, axis, norm)
    local x = signal(a, is_real and sign == FORWARD)
    local length = type(n) ~= "nil" and arguments.whole(n, "n") or nil
    return along(x, length, arguments.axis(axis, x._ndim, -1), norm, sign, is_real)
  end
end

---The axes to transform, and the lengths that were given for them.
---@param x tnp.Array
---@return integer[] axes, table<integer, integer> lengths
local function axes_and_lengths(x, s, given_axes)
  local lengths = type(s) ~= "nil" and shapes.wholes(s, "a length")
  local axes = type(given_axes) ~= "nil" and shapes.wholes(given_axes, "an axis")
    or shapes.range(-(lengths and #lengths or x._ndim), -1)
  if lengths and #lengths ~= #axes then raise("s has %d lengths, but there are %d axes", #lengths, #axes) end
  if #axes == 0 then raise "there must be at least one axis to transform" end
  for i, axis in ipairs(axes) do
    axes[i] = shapes.axis(axis, x._ndim)
    if lengths and lengths[i] == -1 then lengths[i] = shapes.length(x, axes[i]) end
  end
  if lengths then return axes, lengths end
  -- An axis may repeat, and by then a real transform has shortened it.
  local original = {}
  for i = 1, #axes - 1 do
    original[i] = shapes.length(x, axes[i])
  end
  return axes, original
end

---@param sign integer
---@param is_real boolean
---@param default_axes? integer[]
---@return tnp.FFTN
local function over_axes(sign, is_real, default_axes)
  -- As one program, the results between axes reuse memory that is still in the cache.
  local along_each = fusing.pure(function(x, axes, lengths, norm)
    for step = 1, #axes do
      local i = is_real and sign == INVERSE and step or #axes + 1 - step -- the real signal is at one end
      x = along(x, lengths[i], axes[i], norm, sign, is_real and i == #axes)
    end
    return x
  end)
  return function(a, s, given_axes, norm)
    local x = signal(a, is_real and sign == FORWARD)
    local axes, lengths = axes_and_lengths(x, s, given_axes or default_axes)
    return (along_each(x, axes, lengths, norm))
  end
end

local LAST_TWO = { -2, -1 }

takes.fft = "a, n?, axis?, norm?"
---The discrete Fourier transform along an axis.
---
---    print(tnp.fft.fft { 1, 2, 3, 4 }) --> [10.+0.j -2.+2.j -2.+0.j -2.-2.j]
---@type tnp.FFT
M.fft = over_one_axis(FORWARD, false)

takes.ifft = takes.fft
---The inverse of `fft`.
---
---    print(tnp.fft.ifft(tnp.fft.fft { 1, 2, 3, 4 }).real) --> [1. 2. 3. 4.]
---@type tnp.FFT
M.ifft = over_one_axis(INVERSE, false)

takes.rfft = takes.fft
---The `fft` of a real signal, up to the frequency `n / 2`. The other half would be its mirror image.
---
---    local wave = tnp.cos(2 * tnp.pi * 2 * tnp.arange(8) / 8) -- two cycles
---    print(tnp.fft.rfft(wave):abs():round(6)) --> [0. 0. 4. 0. 0.]
---@type tnp.FFT
M.rfft = over_one_axis(FORWARD, true)

takes.irfft = takes.fft
---The inverse of `rfft`: a real signal of length `n`, which must be given if it is odd.
---
---    print(tnp.fft.irfft(tnp.fft.rfft { 1, 2, 3, 4, 5 }, 5)) --> [1. 2. 3. 4. 5.]
---@type tnp.FFT
M.irfft = over_one_axis(INVERSE, true)

local OTHER_WAY = { backward = "forward", ortho = "ortho", forward = "backward" }

---@return tnp.FFTNorm
local function swapped(norm)
  return OTHER_WAY[arguments.choice(norm, "norm", { "backward", "ortho", "forward" })]
end

takes.hfft = takes.fft
---The spectrum of a signal with Hermitian symmetry, of which `a` is the first half. The result is real.
---
---    print(tnp.fft.hfft { 1, 2, 3 }) --> [ 8. -2.  0. -2.]
---@type tnp.FFT
function M.hfft(a, n, axis, norm) return M.irfft(ops.conjugate(a), n, axis, swapped(norm)) end

takes.ihfft = takes.fft
---The inverse of `hfft`.
---
---    print(tnp.fft.ihfft({ 8, -2, 0, -2 }).real) --> [1. 2. 3.]
---@type tnp.FFT
function M.ihfft(a, n, axis, norm) return ops.conjugate(M.rfft(a, n, axis, swapped(norm))) end

takes.fft2 = "a, s?, axes?, norm?"
---`fft` along two axes.
---
---    print(tnp.fft.fft2({ { 1, 2 }, { 3, 4 } }).real)
---    --> [[10. -2.]
---    -->  [-4.  0.]]
---@type tnp.FFTN
M.fft2 = over_axes(FORWARD, false, LAST_TWO)

takes.ifft2 = takes.fft2
---The inverse of `fft2`.
---
---    print(tnp.fft.ifft2(tnp.fft.fft2 { { 1, 2 }, { 3, 4 } }).real)
---    --> [[1. 2.]
---    -->  [3. 4.]]
---@type tnp.FFTN
M.ifft2 = over_axes(INVERSE, false, LAST_TWO)

takes.rfft2 = takes.fft2
---The `fft2` of a real signal. The second of the axes holds only the frequencies from 0 up.
---
---    print(tnp.fft.rfft2(tnp.ones { 8, 8 }).shape) --> (8, 5)
---@type tnp.FFTN
M.rfft2 = over_axes(FORWARD, true, LAST_TWO)

takes.irfft2 = takes.fft2
---The inverse of `rfft2`.
---
---    local image = tnp.array { { 1, 2, 3 }, { 4, 5, 6 } }
---    print(tnp.fft.irfft2(tnp.fft.rfft2(image), image.shape))
---    --> [[1. 2. 3.]
---    -->  [4. 5. 6.]]
---@type tnp.FFTN
M.irfft2 = over_axes(INVERSE, true, LAST_TWO)

takes.fftn = takes.fft2
---`fft` along any number of axes.
---
---    local spectrum = tnp.fft.fftn(tnp.ones { 2, 2, 2 })
---    print(spectrum.real:ravel()) --> [8. 0. 0. 0. 0. 0. 0. 0.]
---@type tnp.FFTN
M.fftn = over_axes(FORWARD, false)

takes.ifftn = takes.fft2
---The inverse of `fftn`.
---
---    local volume = tnp.arange(8):reshape(2, 2, 2)
---    print(tnp.allclose(tnp.fft.ifftn(tnp.fft.fftn(volume)), volume)) --> true
---@type tnp.FFTN
M.ifftn = over_axes(INVERSE, false)

takes.rfftn = takes.fft2
---The `fftn` of a real signal. The last of the axes holds only the frequencies from 0 up.
---
---    print(tnp.fft.rfftn(tnp.ones { 4, 4, 4 }).shape) --> (4, 4, 3)
---@type tnp.FFTN
M.rfftn = over_axes(FORWARD, true)

takes.irfftn = takes.fft2
---The inverse of `rfftn`.
---
---    local volume = tnp.arange(12):reshape(2, 2, 3)
---    print(tnp.allclose(tnp.fft.irfftn(tnp.fft.rfftn(volume), volume.shape), volume)) --> true
---@type tnp.FFTN
M.irfftn = over_axes(INVERSE, true)

---@param n any
---@return integer
local function point_count(n)
  n = arguments.whole(n, "n")
  if n < 1 then raise("n must be at least 1, not %d", n) end
  return n
end

---@param cycles tnp.Array how many cycles each frequency makes in the whole signal
---@return tnp.Array
local function frequencies(cycles, n, d)
  if d == 0 then raise "the spacing d must not be 0" end
  return ops.cast(cycles, dtypes.default_float) * (type(d) == "nil" and 1 / n or 1 / (n * convert.asarray(d)))
end

takes.fftfreq = "n, d?"
---The frequency of each entry of an `fft` of `n` samples that are `d` apart.
---
---    print(tnp.fft.fftfreq(4, 0.01)) --> [  0.  25. -50. -25.]
---@param n integer
---@param d? tnp.ArrayLike 1 by default
---@return tnp.Array
function M.fftfreq(n, d)
  n = point_count(n)
  local offsets = ops.iota(n)
  return frequencies(ops.where(ops.less(2 * offsets, n), offsets, offsets - n), n, d)
end

takes.rfftfreq = takes.fftfreq
---The frequency of each entry of an `rfft` of `n` samples that are `d` apart.
---
---    print(tnp.fft.rfftfreq(8, 1 / 8000)) --> [   0. 1000. 2000. 3000. 4000.]
---@param n integer
---@param d? tnp.ArrayLike 1 by default
---@return tnp.Array
function M.rfftfreq(n, d)
  n = point_count(n)
  return frequencies(ops.iota(math.floor(n / 2) + 1), n, d)
end

---@param x tnp.ArrayLike
---@param axes any
---@param direction integer
---@return tnp.Array
local function roll_by_half(x, axes, direction)
  x = arguments.ranked(x, "x", 1)
  axes = type(axes) == "nil" and shapes.range(1, x._ndim) or shapes.wholes(axes, "an axis")
  local shifts = {}
  for i, axis in ipairs(axes) do
    shifts[i] = direction * math.floor(shapes.length(x, shapes.axis(axis, x._ndim)) / 2)
  end
  return rearranging.roll(x, shifts, axes)
end

takes.fftshift = "x, axes?"
---Moves the frequency 0 to the middle of a spectrum, so that the frequencies rise.
---
---    print(tnp.fft.fftshift(tnp.fft.fftfreq(5))) --> [-0.4 -0.2  0.   0.2  0.4]
---@param x tnp.ArrayLike
---@param axes? tnp.Axes all by default
---@return tnp.Array
function M.fftshift(x, axes) return roll_by_half(x, axes, 1) end

takes.ifftshift = takes.fftshift
---The inverse of `fftshift`.
---
---    print(tnp.fft.ifftshift { -2, -1, 0, 1, 2 }) --> [ 0.  1.  2. -2. -1.]
---@param x tnp.ArrayLike
---@param axes? tnp.Axes all by default
---@return tnp.Array
function M.ifftshift(x, axes) return roll_by_half(x, axes, -1) end

return api.export({}, "tnp.fft.", M)
