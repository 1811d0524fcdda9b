-- Roots, exponentials, logarithms and trigonometry, each with its derivative.
local dtypes = require "tnp.runtime.dtypes"
local elementwise = require "tnp.primitives.elementwise"

---@class tnp.Ops
local ops = require "tnp.primitives.ops"

local LN_2, LN_10 = math.log(2), math.log(10)

---@param name string
---@param derivative tnp.Partial of (g, x, y), where y is the result
local function unary(name, derivative) return elementwise.unary(name, elementwise.inexact, derivative) end

ops.sqrt = unary("sqrt", function(g, _, y) return g / (y + y) end)
ops.cbrt = unary("cbrt", function(g, _, y) return g / (3 * y * y) end)

ops.exp = unary("exp", function(g, _, y) return g * y end)
ops.exp2 = unary("exp2", function(g, _, y) return g * y * LN_2 end)
ops.expm1 = unary("expm1", function(g, x) return g * ops.exp(x) end)
ops.log = unary("log", function(g, x) return g / x end)
ops.log2 = unary("log2", function(g, x) return g / (x * LN_2) end)
ops.log10 = unary("log10", function(g, x) return g / LN_10 / x end)
ops.log1p = unary("log1p", function(g, x) return g / (x + 1) end)
ops.erfc = unary("erfc", function(g, x) return g * ops.exp(-x * x) * (-2 / math.sqrt(math.pi)) end)

ops.sin = unary("sin", function(g, x) return g * ops.cos(x) end)
ops.cos = unary("cos", function(g, x) return -g * ops.sin(x) end)
ops.tan = unary("tan", function(g, _, y) return g * (1 + y * y) end)
ops.arcsin = unary("arcsin", function(g, x) return g / ops.sqrt((1 - x) * (1 + x)) end)
ops.arccos = unary("arccos", function(g, x) return -g / ops.sqrt((1 - x) * (1 + x)) end)
ops.arctan = unary("arctan", function(g, x)
  if dtypes.of(x).kind == "c" then return g / (1 + x * x) end
  local length = ops.hypot(x, 1) -- whose square may overflow
  return g / length / length
end)

ops.sinh = unary("sinh", function(g, x) return g * ops.cosh(x) end)
ops.cosh = unary("cosh", function(g, x) return g * ops.sinh(x) end)
ops.tanh = unary("tanh", function(g, x)
  -- 1 - tanh^2 cancels as tanh nears 1, and abs would spoil the higher derivatives at 0.
  local decay = ops.exp(x * ops.copysign(2, -x.real))
  return g * (4 * decay / (1 + decay) ^ 2)
end)
ops.arcsinh = unary(
  "arcsinh",
  function(g, x) return g / (dtypes.of(x).kind == "c" and ops.sqrt(1 + x * x) or ops.hypot(x, 1)) end
)
ops.arccosh = unary("arccosh", function(g, x) return g / (ops.sqrt(x - 1) * ops.sqrt(x + 1)) end)
ops.arctanh = unary("arctanh", function(g, x) return g / ((1 - x) * (1 + x)) end)

---The gradient of one leg `x` of a hypotenuse: 0 at the origin, and its limit where it alone is infinite.
local function by_leg(g, x, other, length)
  local is_zero = ops.equal(length, 0)
  local is_whole =
    ops.bitwise_and(ops.equal(ops.absolute(x), math.huge), ops.less(ops.absolute(other), math.huge))
  return ops.kinked(
    g,
    ops.where(is_whole, ops.sign(x), x) / ops.where(ops.bitwise_or(is_zero, is_whole), 1, length),
    is_zero
  )
end

ops.hypot = elementwise.binary(
  "hypot",
  elementwise.inexact,
  by_leg,
  function(g, x, y, length) return by_leg(g, y, x, length) end
)

---`g * x / (x^2 + y^2)`, without overflow in the squares: 0 at the origin, and at infinity.
local function over_squared_length(g, x, y)
  local length = ops.hypot(x, y)
  local is_zero = ops.equal(length, 0)
  local divisor = ops.where(is_zero, 1, length)
  return ops.kinked(g, ops.where(ops.equal(length, math.huge), 0, x) / divisor / divisor, is_zero)
end

ops.arctan2 = elementwise.binary(
  "arctan2",
  elementwise.inexact,
  function(g, y, x) return over_squared_length(g, x, y) end,
  function(g, y, x) return over_squared_length(-g, y, x) end
)
