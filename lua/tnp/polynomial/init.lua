-- Polynomials as vectors of coefficients, the highest power first.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local convolution = require "tnp.numpy.convolution"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local fusing = require "tnp.transforms.compile.fusing"
local least_squares = require "tnp.linalg.least_squares"
local matrices = require "tnp.numpy.matrices"
local matrix = require "tnp.linalg.matrix"
local ops = require "tnp.linalg.routines"
local products = require "tnp.numpy.products"
local scopes = require "tnp.runtime.scopes"
local sequences = require "tnp.numpy.sequences"
local shapes = require "tnp.runtime.shapes"
local types = require "tnp.numpy.types"
local values = require "tnp.array.values"

local asarray, narrow, raise = convert.asarray, ops.narrow, errors.raise

---@class tnp
local M, takes = api.module()

---@param value tnp.ArrayLike
---@return tnp.Array
local function coefficients(value)
  return arguments.ranked(ops.pad_rank(asarray(value), 1), "a polynomial", 1, 1)
end

---@return tnp.Array, tnp.Array
local function two_polynomials(a, b)
  a, b = convert.promote(a, b)
  return coefficients(a), coefficients(b)
end

local function as_float(x) return ops.cast(x, dtypes.promote_weak(dtypes.of(x), "f")) end

---@param p tnp.Array
---@return tnp.Array
local function with_zeros(before, p, after)
  if before + after == 0 then return p end
  return ops.concatenate({ ops.zeros_view(p, { before }), p, ops.zeros_view(p, { after }) }, 1)
end

---Drops leading coefficients of magnitude up to `negligible`, keeping at least one. A traced or mapped array
---cannot change shape, so there such a coefficient is an error when the program runs.
---@param p tnp.Array
---@param negligible number
---@return tnp.Array
local function without_leading(p, negligible)
  if #p <= 1 then return #p == 1 and p or with_zeros(1, p, 0) end
  local function counts(x) return ops.invert(ops.less_equal(ops.absolute(x), negligible)) end
  if dispatch.is_hidden(p) then
    local message =
      "a leading coefficient is 0, which would shorten the result; call it without the transform"
    return arguments.guarded(arguments.check_values(message, counts, ops.select(p, 1, 1)), p)
  end
  local first = scopes.aside(
    function()
      return ops
        .argmax(ops.concatenate({ counts(narrow(p, 1, 1, #p - 1)), asarray { true } }, 1), { 1 })
        :item()
    end
  )
  return narrow(p, 1, first, #p - first + 1)
end

---@param combine tnp.Binary
---@return tnp.Binary
local function termwise(combine)
  return function(a, b)
    a, b = two_polynomials(a, b)
    return combine(with_zeros(math.max(#b - #a, 0), a, 0), with_zeros(math.max(#a - #b, 0), b, 0))
  end
end

takes.polyadd = "a, b"
---The sum of two polynomials, whose coefficients come with the highest power first.
---
---    print(tnp.polyadd({ 1, 0, 0 }, { 2, 3 })) --> [1. 2. 3.]
---@type tnp.Binary
M.polyadd = termwise(ops.add)

takes.polysub = takes.polyadd
---The difference of two polynomials.
---
---    print(tnp.polysub({ 1, 0, 0 }, { 2, 3 })) --> [ 1. -2. -3.]
---@type tnp.Binary
M.polysub = termwise(ops.subtract)

takes.polymul = takes.polyadd
---The product of two polynomials, without leading zeros.
---
---    print(tnp.polymul({ 1, 1 }, { 1, -1 })) --> [ 1.  0. -1.]
---@type tnp.Binary
function M.polymul(a, b)
  a, b = two_polynomials(a, b)
  return convolution.convolve(without_leading(a, 0), without_leading(b, 0))
end

takes.polydiv = takes.polyadd
---The quotient and the remainder of two polynomials. Leading coefficients of the remainder are dropped if
---they are within 1e-8 of 0.
---
---    print(tnp.polydiv({ 1, 0, 1 }, { 1, -1 })) --> [1. 1.]  [2.]
---@param a tnp.ArrayLike
---@param b tnp.ArrayLike
---@return tnp.Array quotient, tnp.Array remainder
function M.polydiv(a, b)
  a, b = two_polynomials(a, b)
  if #a == 0 or #b == 0 then raise "a polynomial needs at least one coefficient" end
  local dtype = dtypes.promote_weak(dtypes.of(a), "f")
  a, b = ops.cast(a, dtype), ops.cast(b, dtype)
  if #a < #b then return ops.full({ 1 }, 0, dtype), ops.copy(without_leading(a, 1e-8)) end
  local leading, rest = narrow(b, 1, 1, 1), narrow(b, 1, 2, #b - 1)
  local quotient, remainder = {}, narrow(a, 1, 1, #rest)
  for i = 1, #a - #rest do
    local dividend = ops.concatenate({ remainder, narrow(a, 1, i + #rest, 1) }, 1)
    quotient[i] = narrow(dividend, 1, 1, 1) / leading
    remainder = narrow(dividend, 1, 2, #rest) - quotient[i] * rest
  end
  return ops.concatenate(quotient, 1), ops.copy(without_leading(remainder, 1e-8))
end

---The powers `count`, ..., 2, 1.
local function falling(count, beside) return count - ops.iota(count, beside) end

takes.polyder = "a, m?"
---The derivative of a polynomial.
---
---    print(tnp.polyder { 1, 0, 5, 7 }) --> [3. 0. 5.]
---@param a tnp.ArrayLike
---@param m? integer|table how many times to differentiate; 1 by default
---@return tnp.Array
function M.polyder(a, m)
  a, m = coefficients(a), arguments.count(m, "m", 1)
  for _ = 1, math.min(m, #a + 1) do
    local degree = math.max(#a - 1, 0)
    a = narrow(a, 1, 1, degree) * falling(degree, a)
  end
  return m == 0 and ops.copy(a) or a
end

---@param a tnp.Array
---@param constant tnp.Array of one element
---@return tnp.Array
local function integral(a, constant)
  return ops.concatenate(convert.promote_all { a / falling(#a, a), constant }, 1)
end

takes.polyint = "a, m?, k?"
---The integral of a polynomial.
---
---    print(tnp.polyint({ 3, 0, 5 }, { k = 7 })) --> [1. 0. 5. 7.]
---@param a tnp.ArrayLike
---@param m? integer|table how many times to integrate; 1 by default
---@param k? tnp.ArrayLike the constant of every integration, or of each in turn; 0 by default
---@return tnp.Array
function M.polyint(a, m, k)
  a, m = coefficients(a), arguments.count(m, "m", 1)
  k = coefficients(k or asarray(0, dtypes.default_float))
  if #k ~= 1 and #k < m then raise("got %d constants for %d integrations", #k, m) end
  for i = 1, m do
    a = fusing.call(#a, integral, a, narrow(k, 1, math.min(i, #k), 1))
  end
  return m == 0 and ops.copy(a) or a
end

---@param x tnp.Array
---@return boolean
local function is_own_conjugate(x)
  return values.item(ops.all(ops.equal(ops.sort(x, 1), ops.sort(ops.conjugate(x), 1))), "the type")
end

local LONGEST_BATCHED = 1024 -- beyond this, the matrix of shifted copies takes too much memory

---The products of the rows of the first half of a matrix with those of the second.
---@param factors tnp.Array with an even number of rows
---@return tnp.Array
local function pair_products(factors)
  local count, length = #factors / 2, shapes.length(factors, 2)
  local margin = ops.zeros_view(factors, { count, length - 1 })
  local padded = ops.concatenate({ margin, narrow(factors, 1, 1, count), margin }, 2)
  local shifts = matrix.column(ops.iota(2 * length - 1, factors) + length) - ops.iota(length, factors)
  return products.matvec(ops.take(padded, shifts, 2), narrow(factors, 1, count + 1, count))
end

---Multiplies the linear factors in pairs, all at once, and then the few long products that are left.
---@param zeros tnp.Array a vector
---@return tnp.Array
local function from_roots(zeros)
  local count = 2 ^ math.ceil(math.log(math.max(#zeros, 1), 2)) -- padded with factors of 1
  local factors =
    ops.stack({ ops.full({ count }, 1, dtypes.of(zeros)), with_zeros(0, -zeros, count - #zeros) }, 2)
  while #factors > 1 and shapes.length(factors, 2) <= LONGEST_BATCHED do
    factors = pair_products(factors)
  end
  local product = ops.select(factors, 1, 1)
  for row = 2, #factors do
    product = convolution.convolve(product, ops.select(factors, 1, row))
  end
  return ops.copy(narrow(product, 1, 1, #zeros + 1))
end

takes.poly = "a"
---The polynomial with these roots, and a leading coefficient of 1. Given a square matrix, its characteristic
---polynomial. The result is real if the roots come in conjugate pairs.
---
---    print(tnp.poly { 2, 3 }) --> [ 1. -5.  6.]
---@param a tnp.ArrayLike
---@return tnp.Array
function M.poly(a)
  a = arguments.ranked(ops.pad_rank(asarray(a), 1), "a", 1, 2)
  if a._size == 0 and a._ndim == 1 then return ops.full({}, 1, dtypes.default_float) end
  local dtype = dtypes.of(a)
  local zeros = a._ndim == 2 and ops.eig(matrix.parse_square(a), "none")
    or ops.cast(a, dtype.inexact and dtype.itemsize > 2 and dtype or dtypes.default_float)
  local product = from_roots(zeros)
  return (dtype.kind ~= "c" or is_own_conjugate(zeros)) and ops.real(product) or product
end

takes.roots = "a"
---The roots of a polynomial. The result is of a complex type only if some root is complex.
---
---    print(tnp.roots({ 1, -5, 6 }):sort()) --> [2. 3.]
---@param a tnp.ArrayLike
---@return tnp.Array
function M.roots(a)
  a = sequences.trim_zeros(coefficients(a), "f")
  if #a == 0 then return ops.full({ 0 }, 0, dtypes.default_float) end
  local p = sequences.trim_zeros(ops.cast(a, matrix.type_for(a)), "b")
  local degree = #p - 1
  if degree == 0 then return ops.full({ #a - 1 }, 0, dtypes.default_float) end
  local top = ops.expand_dims(-narrow(p, 1, 2, degree) / ops.select(p, 1, 1), 1)
  local found =
    ops.eig(ops.concatenate({ top, matrices.eye(degree - 1, degree, 0, dtypes.of(p)) }, 1), "none")
  local is_real = dtypes.of(p).kind ~= "c" and not values.item(ops.any(ops.imag(found)))
  return with_zeros(0, is_real and ops.real(found) or found, #a - #p)
end

---The covariance of fitted coefficients, with one more axis if there are several sets of them.
---@param design tnp.Array with unit columns
---@param scale tnp.Array what each column was divided by
---@param residuals tnp.Array? nil to leave it unscaled
---@param is_stacked boolean
---@return tnp.Array
local function fit_covariance(design, scale, residuals, is_stacked)
  local points, order = matrix.sides(design)
  local unscaled = ops.inverse(ops.matmul(ops.transpose(design), design)) / (matrix.column(scale) * scale)
  if is_stacked then unscaled = matrix.column(unscaled) end
  if not residuals then return unscaled end
  if points <= order then raise "scaling the covariance takes more points than coefficients" end
  return unscaled * (residuals / (points - order))
end

takes.polyfit = "x, y, deg, rcond?, full?, w?, cov? -> ..."
---The polynomial of a degree that fits the points best, by least squares.
---
---    print(tnp.polyfit({ 0, 1, 2, 3 }, { 1, 3, 5, 7 }, 1)) --> [2. 1.]
---@param x tnp.ArrayLike
---@param y tnp.ArrayLike a vector, or a column for each fit
---@param deg integer
---@param rcond? number|table as for `linalg.pinv`; epsilon times the number of points by default
---@param full? boolean true to also get the other results of `linalg.lstsq`, and `rcond`; false by default
---@param w? tnp.ArrayLike a weight for each residual; all 1 by default
---@param cov? boolean|"unscaled" true to also get the covariance of the coefficients; false by default
---@return tnp.Array coefficients, any ...
function M.polyfit(x, y, deg, rcond, full, w, cov)
  x, y = arguments.ranked(as_float(asarray(x)), "x", 1, 1), arguments.ranked(as_float(asarray(y)), "y", 1, 2)
  if #x ~= #y or #x == 0 then raise("needs as many y as x, and at least one, not %d and %d", #y, #x) end
  rcond = arguments.number(rcond, "rcond", #x * types.finfo(x).eps)
  local design, columns = matrices.vander(x, arguments.count(deg, "deg") + 1), ops.pad_rank(y, 2, 2)
  if w then
    w = asarray(w)
    if not shapes.match(w, x) then raise("w has the shape %s, for %d points", w.shape, #x) end
    design = ops.conform(design * matrix.column(w), design)
    columns = ops.conform(columns * matrix.column(w), columns)
  end
  local scale = ops.sqrt(ops.sum(design * design, { 1 }))
  design = design / scale
  local scaled, residuals, rank, singular_values = least_squares.lstsq(design, columns, rcond)
  local fitted = scaled / matrix.column(scale)
  if y._ndim == 1 then fitted = ops.squeeze(fitted, 2) end
  if arguments.flag(full, "full") then return fitted, residuals, rank, singular_values, rcond end
  if cov ~= "unscaled" and not arguments.flag(cov, "cov") then return fitted end
  return fitted, fit_covariance(design, scale, cov == true and residuals or nil, y._ndim == 2)
end

return M
