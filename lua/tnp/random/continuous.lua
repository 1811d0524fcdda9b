-- Distributions that are made from gamma and normal numbers.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local custom_gradient = require("tnp.transforms.autodiff.custom_gradient").custom_gradient
local draws = require "tnp.random.draws"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local parameters = require "tnp.random.parameters"
local rejection = require "tnp.random.rejection"
local shapes = require "tnp.runtime.shapes"

local asarray, raise = convert.asarray, errors.raise
local delivered, float_types, shape_for = parameters.delivered, parameters.float_types, parameters.shape_for

---@class tnp.random
local M, takes = api.module()

local GAMMA_ROUNDS = 7 -- each accepts over 95%

-- Differentiating an accepted candidate would ignore the rejections, and so be biased.
local without_gradient = custom_gradient(
  function(x) return x end,
  function() raise "no gradient can flow through the shape of a gamma distribution; use stop_gradient" end
)

---Marsaglia and Tsang's method, for a shape `d + 1/3` of at least 1.
---@type tnp.Attempt
local function gamma_attempt(bits, d)
  local x = draws.normal(bits(), dtypes.of(d))
  local step = x / ops.sqrt(9 * d)
  local growth = step * (3 + step * (3 + step)) -- (1 + step)^3 - 1
  local log_ratio = x * x / 2 + d * (3 * ops.log1p(step) - growth)
  local is_accepted = ops.less(-draws.exponential(bits(), dtypes.of(d)), log_ratio)
  return ops.where(is_accepted, d * (1 + step) * (1 + step) * (1 + step), 0 / 0)
end

---A gamma draw as `base * exp(exponent)`. For a small `alpha` the product may underflow, but the parts do not.
---@param alpha tnp.Array
---@param given any `alpha`, as the user gave it
---@param key tnp.Array
---@param shape tnp.Shape
---@return tnp.Array base, tnp.Array? exponent
local function gamma_parts(alpha, given, key, shape)
  alpha = without_gradient(alpha)
  local is_small = ops.less(alpha, 1)
  local d = ops.where(is_small, alpha + 1, alpha) - 1 / 3
  local sample = rejection(gamma_attempt, GAMMA_ROUNDS, key, shape, { d })
  local base = fusing.call(
    sample._size,
    function() return ops.where(ops.equal(sample, sample), sample, d) end
  )
  if type(given) == "number" and given >= 1 then return base end
  local function exponent()
    local wait = draws.exponential(draws.bits(key, shape), dtypes.of(alpha))
    return ops.where(is_small, -wait / alpha, 0)
  end
  return base, fusing.call(shapes.size(shape), exponent)
end

takes.gamma = "shape, scale?, size?, dtype?"
---Draws from a gamma distribution, whose mean is `shape * scale`. Only `scale` has a gradient.
---
---    tnp.random.seed(1)
---    print(tnp.random.gamma(2, 10, 3):round(2)) --> [55.35 20.87 30.97]
---@param shape tnp.ArrayLike
---@param scale? tnp.ArrayLike 1 by default
---@param size? tnp.ShapeLike
---@param dtype? tnp.DTypeLike
---@return tnp.Drawn
function M.gamma(shape, scale, size, dtype)
  local result, computed = float_types(dtype, shape, scale or 1)
  local alpha = parameters.not_negative(shape, "shape", computed)
  scale = parameters.not_negative(scale or 1, "scale", computed)
  local base, exponent = gamma_parts(alpha, shape, parameters.next_key(), shape_for(size, alpha, scale))
  return delivered(ops.cast((exponent and base * ops.exp(exponent) or base) * scale, result), size)
end

---@param dtype tnp.DType
---@return tnp.Array
local function positive(value, name, dtype)
  local x = asarray(value, dtype)
  return arguments.guarded(arguments.check_values(name .. " must be above 0", ops.greater, x, 0), x)
end

takes.beta = "a, b, size?, dtype?"
---Draws from a beta distribution, which lies from 0 to 1 and has the mean `a / (a + b)`.
---
---    tnp.random.seed(1)
---    print(tnp.random.beta(8, 2, 3):round(2)) --> [0.61 0.67 0.51]
---@param a tnp.ArrayLike
---@param b tnp.ArrayLike
---@param size? tnp.ShapeLike
---@param dtype? tnp.DTypeLike
---@return tnp.Drawn
function M.beta(a, b, size, dtype)
  local result, computed = float_types(dtype, a, b)
  local first, second = positive(a, "a", computed), positive(b, "b", computed)
  local key, shape = parameters.next_key(), shape_for(size, first, second)
  local x, x_exponent = gamma_parts(first, a, draws.subkey(key, 1), shape)
  local y, y_exponent = gamma_parts(second, b, draws.subkey(key, 2), shape)
  local function share()
    local odds_against = y / x
    if x_exponent or y_exponent then
      odds_against = odds_against * ops.exp((y_exponent or 0) - (x_exponent or 0))
    end
    return ops.cast(1 / (1 + odds_against), result)
  end
  return delivered(fusing.call(shapes.size(shape), share), size)
end

takes.dirichlet = "alpha, size?, dtype?"
---Draws shares that sum to 1, along a new last axis. On average they are in proportion to `alpha`.
---
---    tnp.random.seed(1)
---    print(tnp.random.dirichlet({ 10, 10, 80 }):round(2)) --> [0.15 0.09 0.76]
---@param alpha tnp.ArrayLike
---@param size? tnp.ShapeLike how many sets of shares, as a shape; one by default
---@param dtype? tnp.DTypeLike
---@return tnp.Array
function M.dirichlet(alpha, size, dtype)
  local result, computed = float_types(dtype, alpha)
  alpha = arguments.ranked(parameters.not_negative(alpha, "alpha", computed), "alpha", 1)
  local shape, last = parameters.shape_of_vectors(size, alpha)
  local base, exponent = gamma_parts(alpha, nil, parameters.next_key(), shape)
  return fusing.call(base._size, function()
    local logs = ops.log(base) + exponent
    local weights = ops.exp(logs - ops.max(logs, { last }, true))
    return ops.cast(weights / ops.sum(weights, { last }, true), result)
  end)
end

takes.lognormal = "mean?, sigma?, size?, dtype?"
---Draws numbers whose logarithms are normally distributed.
---
---    tnp.random.seed(1)
---    print(tnp.random.lognormal(0, 0.5, 3):round(2)) --> [1.53 0.48 1.55]
---@param mean? tnp.ArrayLike of the logarithms; 0 by default
---@param sigma? tnp.ArrayLike the standard deviation of the logarithms; 1 by default
---@param size? tnp.ShapeLike
---@param dtype? tnp.DTypeLike
---@return tnp.Drawn
function M.lognormal(mean, sigma, size, dtype)
  local result, computed = float_types(dtype, mean or 0, sigma or 1)
  mean, sigma = asarray(mean or 0, computed), parameters.not_negative(sigma or 1, "sigma", computed)
  local function spread(bits) return ops.cast(ops.exp(mean + sigma * draws.normal(bits, computed)), result) end
  return parameters.drawn(size, shape_for(size, mean, sigma), spread)
end

---A matrix whose product with its transpose is the covariance.
---@param cov tnp.Array
---@param method string
---@return tnp.Array
local function covariance_root(cov, method)
  local linalg = require "tnp.linalg.routines"
  local root
  if method == "cholesky" then
    root = linalg.cholesky(cov)
  else
    local variances, directions = linalg.eigh(cov, "full")
    root = directions * ops.sqrt(ops.maximum(variances, 0))
  end
  local function is_root(x, square)
    local tolerance = (dtypes.of(x).itemsize == 8 and 1e-8 or 1e-4) * ops.max(ops.absolute(square))
    return ops.less_equal(ops.absolute(ops.matmul(x, ops.matrix_transpose(x)) - square), tolerance)
  end
  local guard = arguments.check_values("cov must be symmetric and positive semidefinite", is_root, root, cov)
  return arguments.guarded(guard, root)
end

takes.multivariate_normal = "mean, cov, size?, *, method?, dtype?"
---Draws vectors from a normal distribution with this mean and covariance matrix. They lie along the last
---axis. The method "cholesky" needs a positive definite `cov`, and is the only one that always has a gradient
---by it.
---
---    tnp.random.seed(1)
---    local points = tnp.random.multivariate_normal({ 0, 0 }, { { 1, 0.8 }, { 0.8, 1 } }, 10000)
---    print(tnp.cov(points.T):round(1))
---    --> [[1.  0.8]
---    -->  [0.8 1. ]]
---@param mean tnp.ArrayLike
---@param cov tnp.ArrayLike
---@param size? tnp.ShapeLike how many vectors, as a shape; one by default
---@param method? "eigh"|"svd"|"cholesky" how to factor `cov`; "eigh" by default
---@param dtype? tnp.DTypeLike
---@return tnp.Array
function M.multivariate_normal(mean, cov, size, method, dtype)
  local result, computed = float_types(dtype, mean, cov)
  mean, cov = arguments.ranked(asarray(mean, computed), "mean", 1, 1), asarray(cov, computed)
  if not shapes.has(cov, { #mean, #mean }) then
    raise("cov has the shape %s, for a mean of length %d", cov.shape, #mean)
  end
  local root = covariance_root(cov, arguments.choice(method, "method", { "eigh", "svd", "cholesky" }))
  local shape = parameters.shape_of_vectors(size, mean)
  local noise = parameters.drawn(shape, shape, function(bits) return draws.normal(bits, computed) end)
  return ops.cast(mean + ops.matmul(noise, ops.matrix_transpose(root)), result)
end

return M
