-- Window functions for spectral analysis, and the Bessel function that Kaiser's is made from.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local series = require "tnp.numpy.series"

---@class tnp
local M, takes = api.module()

local FAR = 20 -- from here on, the asymptotic series reaches double precision

-- In powers of (x / FAR)^2 and of FAR / x, so that every coefficient fits float32.
local NEAR_SERIES = series.by_ratio(1, 36, function(k) return (FAR / 2 / k) ^ 2 end)
local FAR_SERIES = series.by_ratio(1, 22, function(k) return (2 * k - 1) ^ 2 / (8 * k * FAR) end)

---@param x tnp.Array of float32 or float64
---@return tnp.Array
local function bessel_i0(x)
  local is_near = ops.less(ops.absolute(x), FAR)
  local near, far = ops.where(is_near, x, 0), ops.where(is_near, FAR, ops.absolute(x))
  local half_growth = ops.exp(far / 2) -- exp(far) overflows before the result does
  local scale = half_growth / ops.sqrt(2 * math.pi * ops.minimum(far, 1e4))
  local asymptotic = series.sum(FAR_SERIES, FAR / far) * scale * half_growth
  return ops.where(is_near, series.sum(NEAR_SERIES, near * near / FAR ^ 2), asymptotic)
end

takes.i0 = "x"
---The modified Bessel function of the first kind, of order 0.
---
---    print(tnp.i0 { 0, 1 }) --> [1.         1.26606588]
---@type tnp.Unary
function M.i0(x)
  x = arguments.real(x)
  x = ops.cast(x, dtypes.promote_weak(dtypes.of(x), "f"))
  return fusing.call(16 * x._size, ops.widened, bessel_i0, x) -- it has many passes
end

---@param count any
---@param taper fun(position: tnp.Array): tnp.Array of evenly spaced positions from -1 to 1
---@return tnp.Array
local function window(count, taper)
  count = math.max(arguments.whole(count, "the length"), 0)
  if count < 2 then return ops.full({ count }, 1, dtypes.default_float) end
  local function compute()
    return taper((2 * ops.cast(ops.iota(count), dtypes.default_float) - (count - 1)) / (count - 1))
  end
  return fusing.call(count, compute)
end

takes.bartlett = "M"
---A triangular window of `M` points, with zeros at its ends.
---
---    print(tnp.bartlett(5)) --> [0.  0.5 1.  0.5 0. ]
---@param count integer
---@return tnp.Array
function M.bartlett(count)
  return window(count, function(x) return 1 - ops.absolute(x) end)
end

takes.hanning = takes.bartlett
---Hann's window of `M` points: a raised cosine with zeros at its ends.
---
---    print(tnp.hanning(5)) --> [0.  0.5 1.  0.5 0. ]
---@param count integer
---@return tnp.Array
function M.hanning(count)
  return window(count, function(x) return 0.5 + 0.5 * ops.cos(math.pi * x) end)
end

takes.hamming = takes.bartlett
---Hamming's window of `M` points: a raised cosine with 0.08 at its ends.
---
---    print(tnp.hamming(5)) --> [0.08 0.54 1.   0.54 0.08]
---@param count integer
---@return tnp.Array
function M.hamming(count)
  return window(count, function(x) return 0.54 + 0.46 * ops.cos(math.pi * x) end)
end

takes.blackman = takes.bartlett
---Blackman's window of `M` points: a sum of three cosines.
---
---    print(tnp.blackman(5)["2:4"]) --> [0.34 1.   0.34]
---@param count integer
---@return tnp.Array
function M.blackman(count)
  return window(
    count,
    function(x) return 0.42 + 0.5 * ops.cos(math.pi * x) + 0.08 * ops.cos(2 * math.pi * x) end
  )
end

takes.kaiser = "M, beta"
---Kaiser's window of `M` points. A greater `beta` narrows it.
---
---    print(tnp.kaiser(5, 4):round(3)) --> [0.088 0.633 1.    0.633 0.088]
---@param count integer
---@param beta tnp.ArrayLike
---@return tnp.Array
function M.kaiser(count, beta)
  beta = convert.asarray(arguments.real(beta), dtypes.default_float)
  return window(count, function(x) return bessel_i0(beta * ops.sqrt(1 - x * x)) / bessel_i0(beta) end)
end

return M
