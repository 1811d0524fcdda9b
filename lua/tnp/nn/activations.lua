-- Elementwise activations. Their values and gradients are right for every input, infinities included.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local floats = require "tnp.nn.floats"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"

---@class tnp.nn
local M, takes = api.module()

takes.relu = "x"
---`x` where it is positive, and 0 elsewhere. The gradient at 0 is 0.
---
---    print(tnp.nn.relu { -1, 0, 2 }) --> [0. 0. 2.]
---@param x tnp.ArrayLike
---@return tnp.Array
function M.relu(x)
  x = arguments.real(x)
  return ops.where(ops.less_equal(x, 0), ops.zeros_view(x, {}), x)
end

---@param x tnp.Array
---@return tnp.Array
local function sigmoid(x)
  local is_negative = ops.less(x, 0)
  local decay = ops.exp(ops.where(is_negative, x, -x)) -- abs would have no slope at 0
  return ops.where(is_negative, decay, 1) / (1 + decay)
end

takes.sigmoid = "x"
---The logistic function, `1 / (1 + exp(-x))`.
---
---    print(tnp.nn.sigmoid { -2, 0, 2 }) --> [0.11920292 0.5        0.88079708]
---@param x tnp.ArrayLike
---@return tnp.Array
function M.sigmoid(x) return floats.compute(sigmoid, x) end

takes.leaky_relu = "x, negative_slope?"
---`x` where it is not negative, and `negative_slope * x` elsewhere.
---
---    print(tnp.nn.leaky_relu({ -10, 0, 2 }, 0.1)) --> [-1.  0.  2.]
---@param x tnp.ArrayLike
---@param negative_slope? tnp.ArrayLike 0.01 by default
---@return tnp.Array
function M.leaky_relu(x, negative_slope)
  local slope = type(negative_slope) == "nil" and 0.01 or negative_slope --[[@as tnp.ArrayLike]]
  return floats.compute(
    function(wide) return ops.where(ops.less(wide, 0), ops.multiply(wide, slope), wide) end,
    x
  )
end

---@param x tnp.Array
---@return tnp.Array
local function softplus(x)
  local is_negative = ops.less(x, 0)
  return ops.where(is_negative, 0, x) + ops.log1p(ops.exp(ops.where(is_negative, x, -x)))
end

takes.softplus = "x"
---`log(1 + exp(x))`, a smooth `relu`.
---
---    print(tnp.nn.softplus { -2, 0, 20 }) --> [ 0.12692801  0.69314718 20.        ]
---@param x tnp.ArrayLike
---@return tnp.Array
function M.softplus(x) return floats.compute(softplus, x) end

-- Beyond this, the logistic function is 0 or 1 even in float64.
local SILU_LIMIT = 750

---`x * gate(x)`, for a gate that rises from 0 to 1 between `-limit` and `limit`. Avoids infinity times 0.
---@param x tnp.Array
---@param limit number
---@param gate fun(x: tnp.Array): tnp.Array
---@return tnp.Array
local function gated(x, limit, gate)
  local is_large = ops.greater(x, limit)
  local bounded = ops.where(is_large, 0, ops.where(ops.less(x, -limit), -limit, x))
  return ops.where(is_large, x, bounded * gate(bounded))
end

takes.silu = "x"
---`x * sigmoid(x)`, also called swish.
---
---    print(tnp.nn.silu { -1, 0, 1 }) --> [-0.26894142  0.          0.73105858]
---@param x tnp.ArrayLike
---@return tnp.Array
function M.silu(x) return floats.compute(gated, x, SILU_LIMIT, sigmoid) end

-- Beyond this, the normal distribution function is 0 or 1 even in float64.
local GELU_LIMIT = 40

local function normal_distribution(x) return 0.5 * ops.erfc(x * -math.sqrt(0.5)) end
local function nearly_normal(x) return sigmoid(math.sqrt(8 / math.pi) * x * (1 + 0.044715 * x ^ 2)) end

takes.gelu = "x, approximate?"
---`x` times the normal distribution function at `x`.
---
---    print(tnp.nn.gelu { -1, 0, 1 }) --> [-0.15865525  0.          0.84134475]
---@param x tnp.ArrayLike
---@param approximate? boolean|table true for the usual approximation by `tanh`; false by default
---@return tnp.Array
function M.gelu(x, approximate)
  local gate = arguments.flag(approximate, "approximate") and nearly_normal or normal_distribution
  return floats.compute(gated, x, GELU_LIMIT, gate)
end

fusing.when_large(M, { "sigmoid", "gelu", "leaky_relu", "silu", "softplus" })

return M
