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
ops.log10 = unary("log10", function(g, x) return g / (x * LN_10) end)
ops.log1p = unary("log1p", function(g, x) return g / (x + 1) end)
ops.erfc = unary("erfc", function(g, x) return g * ops.exp(-x * x) * (-2 / math.sqrt(math.pi)) end)

ops.sin = unary("sin", function(g, x) return g * ops.cos(x) end)
ops.cos = unary("cos", function(g, x) return -g * ops.sin(x) end)
ops.tan = unary("tan", function(g, _, y) return g * (1 + y * y) end)
ops.arcsin = unary("arcsin", function(g, x) return g / ops.sqrt((1 - x) * (1 + x)) end)
ops.arccos = unary("arccos", function(g, x) return -g / ops.sqrt((1 - x) * (1 + x)) end)
ops.arctan = unary("arctan", function(g, x) return g / (1 + x * x) end)

ops.sinh = unary("sinh", function(g, x) return g * ops.cosh(x) end)
ops.cosh = unary("cosh", function(g, x) return g * ops.sinh(x) end)
ops.tanh = unary("tanh", function(g, _, y) return g * ((1 - y) * (1 + y)) end)
ops.arcsinh = unary(
  "arcsinh",
  function(g, x) return g / (dtypes.of(x).kind == "c" and ops.sqrt(1 + x * x) or ops.hypot(x, 1)) end
)
ops.arccosh = unary("arccosh", function(g, x) return g / (ops.sqrt(x - 1) * ops.sqrt(x + 1)) end)
ops.arctanh = unary("arctanh", function(g, x) return g / ((1 - x) * (1 + x)) end)

---`x / length`, or 0 at the origin.
local function direction(x, length) return x / ops.where(ops.equal(length, 0), 1, length) end

ops.hypot = elementwise.binary(
  "hypot",
  elementwise.inexact,
  function(g, x, _, length) return g * direction(x, length) end,
  function(g, _, y, length) return g * direction(y, length) end
)

---`x / (x^2 + y^2)`, without overflow in the squares.
local function over_squared_length(x, y)
  local length = ops.hypot(x, y)
  return x / length / length
end

ops.arctan2 = elementwise.binary(
  "arctan2",
  elementwise.inexact,
  function(g, y, x) return g * over_squared_length(x, y) end,
  function(g, y, x) return -g * over_squared_length(y, x) end
)
