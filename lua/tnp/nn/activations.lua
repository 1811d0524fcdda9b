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
---@param x tnp.ArrayLike
---@return tnp.Array
function M.sigmoid(x) return floats.compute(sigmoid, x) end

-- Beyond this, the normal distribution function is 0 or 1 even in float64.
local GELU_LIMIT = 40

---@param x tnp.Array
---@param approximate boolean
---@return tnp.Array
local function gelu(x, approximate)
  local is_large = ops.greater(x, GELU_LIMIT)
  local bounded = ops.where(is_large, 0, ops.where(ops.less(x, -GELU_LIMIT), -GELU_LIMIT, x))
  local probability = approximate and sigmoid(math.sqrt(8 / math.pi) * bounded * (1 + 0.044715 * bounded ^ 2))
    or 0.5 * ops.erfc(bounded * -math.sqrt(0.5))
  return ops.where(is_large, x, bounded * probability)
end

takes.gelu = "x, approximate?"
---`x` times the normal distribution function at `x`, or times its usual approximation by `tanh`.
---@param x tnp.ArrayLike
---@param approximate? boolean|table false by default
---@return tnp.Array
function M.gelu(x, approximate) return floats.compute(gelu, x, arguments.flag(approximate, "approximate")) end

fusing.when_large(M, { "sigmoid", "gelu" })

return M
