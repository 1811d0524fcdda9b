-- The FFT as matrix products and elementwise work, which every device can run. As on the CPU, it splits one
-- small factor off the length at a time (Cooley-Tukey). A length with none becomes a convolution (Bluestein).
local dtypes = require "tnp.runtime.dtypes"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"

local GOOD_RADIX, LARGEST_RADIX = 16, 61

---`exp(sign * 2 pi i * turns / period)`. The angle is first reduced by whole quarter turns, in integers, so
---that it is small and the roots on the axes are exact.
---@param turns tnp.Array of int64, from 0 to `period`
---@param period integer
---@param sign integer
---@param like tnp.Array
---@return tnp.Array
local function roots_of_unity(turns, period, sign, like)
  local quarters = ops.floor_divide(4 * turns + math.floor(period / 2), period)
  local angle = ops.cast(4 * turns - quarters * period, dtypes.real(dtypes.of(like))) * (math.pi / 2 / period)
  local cos, sin = ops.cos(angle), ops.sin(angle)
  local is_odd = ops.equal(ops.bitwise_and(quarters, 1), 1)
  local is_far = ops.equal(ops.bitwise_and(quarters, 2), 2)
  local root = ops.complex(ops.where(is_odd, -sin, cos), sign * ops.where(is_odd, cos, sin))
  return ops.where(is_far, -root, root)
end

---The matrix of `exp(sign * 2 pi i * j * k / period)`, with j and k from 0.
local function root_matrix(rows, columns, period, sign, like)
  local products = ops.reshape(ops.iota(rows, like), { rows, 1 }) * ops.iota(columns, like)
  return roots_of_unity(rows * columns > period and products % period or products, period, sign, like)
end

---@param length integer
---@return integer?
local function radix_for(length)
  for radix = GOOD_RADIX, 2, -1 do
    if length % radix == 0 then return radix end
  end
  for radix = GOOD_RADIX + 1, LARGEST_RADIX do
    if length % radix == 0 then return radix end
  end
end

---@param rows tnp.Array
---@param length integer
local function padded(rows, length)
  local count, given = unpack(shapes.of(rows))
  if given == length then return rows end
  return ops.concatenate({ rows, ops.zeros_view(rows, { count, length - given }) }, 2)
end

local transform_rows

local function by_convolution(rows, length, sign)
  local wide, offsets = 2 ^ math.ceil(math.log(2 * length - 1) / math.log(2)), ops.iota(length, rows)
  local chirp = roots_of_unity(offsets * offsets % (2 * length), 2 * length, sign, rows)
  local ahead = ops.reshape(ops.conjugate(chirp), { 1, length })
  local behind = ops.narrow(ahead, 2, length, length - 1, -1)
  local response = transform_rows(ops.concatenate({ padded(ahead, wide - length + 1), behind }, 2), -1)
  local convolved = transform_rows(transform_rows(padded(rows * chirp, wide), -1) * response, 1)
  return ops.narrow(convolved, 2, 1, length) * (chirp / wide)
end

---@param rows tnp.Array a complex matrix
---@param sign integer
---@return tnp.Array
function transform_rows(rows, sign)
  local count, length = unpack(shapes.of(rows))
  local radix = radix_for(length)
  if length == 1 then return rows end
  if not radix then return by_convolution(rows, length, sign) end
  local small, rest = root_matrix(radix, radix, radix, sign, rows), length / radix
  if rest == 1 then return ops.matmul(rows, small) end
  local mixed = ops.matmul(small, ops.reshape(rows, { count, radix, rest }))
  local twisted = ops.reshape(mixed * root_matrix(radix, rest, length, sign, rows), { count * radix, rest })
  local spectra = ops.reshape(transform_rows(twisted, sign), { count, radix, rest })
  return ops.reshape(ops.matrix_transpose(spectra), { count, length })
end

---@param x tnp.Array
---@param params tnp.Fourier
---@return tnp.Array
return function(x, params)
  local last, lines = x._ndim, ops.moveaxis(x, params.axis, x._ndim)
  local shape = shapes.of(lines)
  local rows = ops.reshape(
    ops.cast(lines, dtypes.complex(params.dtype)),
    { shapes.size(shape, 1, last - 1), shape[last] }
  )
  local spectra = ops.narrow(transform_rows(padded(rows, params.length), params.sign), 2, 1, params.kept)
  if params.dtype.kind ~= "c" then spectra = ops.real(spectra) end
  shape[last] = params.kept
  return ops.moveaxis(ops.reshape(spectra, shape), last, params.axis)
    * params.length ^ (params.root_power / -2)
end
