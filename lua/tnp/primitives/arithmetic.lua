-- Elementwise arithmetic. Complex gradients follow JAX: nothing is conjugated on the way back.
local constants = require "tnp.runtime.constants"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local elementwise = require "tnp.primitives.elementwise"
local errors = require "tnp.base.errors"
local scopes = require "tnp.runtime.scopes"
local weak = require "tnp.runtime.weak"

---@class tnp.Ops
local ops = require "tnp.primitives.ops"

local unary, binary = elementwise.unary, elementwise.binary
local same, inexact, numeric = elementwise.same, elementwise.inexact, elementwise.numeric

local function unchanged(g) return g end
local function negated(g) return -g end

---@param x tnp.Array
local function is_complex(x) return dtypes.of(x).kind == "c" end

---Wraps an operation so that it just copies an array whose kind is among `kinds`, such as "bu".
---@param kinds string
---@param operation fun(x: tnp.ArrayLike): tnp.Array
---@return fun(x: tnp.ArrayLike): tnp.Array
local function identity_for(kinds, operation)
  local is_identity = {}
  for code = 0, #dtypes.by_code do
    is_identity[code] = kinds:find(dtypes.by_code[code].kind) ~= nil
  end
  return function(x)
    x = convert.asarray(x)
    if is_identity[x._dtype] then return ops.copy(x) end
    return operation(x)
  end
end

ops.negative = unary("negative", same, negated)
ops.add = binary("add", same, unchanged, unchanged)
ops.subtract = binary("subtract", same, unchanged, negated)
ops.multiply = binary("multiply", same, function(g, _, y) return g * y end, function(g, x) return g * x end)

ops.divide = binary(
  "divide",
  function(dtype) return dtype.inexact and dtype or dtypes.default_float end,
  function(g, _, y) return g / y end,
  function(g, _, y, quotient) return -(g / y) * quotient end
)

ops.floor_divide = binary("floor_divide", numeric)
ops.remainder = binary(
  "remainder",
  numeric,
  unchanged,
  function(g, x, y) return -g * ops.floor_divide(x, y) end
)
ops.fmod = binary(
  "fmod",
  numeric,
  unchanged,
  function(g, x, y, rest) return -g * ops.rint((x - rest) / y) end
)
ops.gcd = binary("gcd", elementwise.integral)

local weigh = binary(
  "weigh",
  inexact,
  function(g, _, weight) return ops.weigh(g, weight) end,
  function(g, x) return ops.weigh(x, g) end
)

---`x * weight`, but 0 where the weight is 0, even if `x` is infinite or NaN. If both are complex, it is a plain
---product.
---@param x tnp.Array
---@param weight tnp.Array
---@return tnp.Array
function ops.weigh(x, weight)
  if is_complex(x) == is_complex(weight) then return is_complex(x) and x * weight or weigh(x, weight) end
  if is_complex(x) then return ops.complex(weigh(ops.real(x), weight), weigh(ops.imag(x), weight)) end
  return ops.complex(weigh(x, ops.real(weight)), weigh(x, ops.imag(weight)))
end

---`g * slope`, for a function with a kink where `slope` is 0 by convention, such as a norm at 0. The second
---derivative does not exist there, so this makes it NaN rather than a plausible number.
---@param g tnp.Array
---@param slope tnp.Array
---@param is_kink tnp.Array
---@return tnp.Array
function ops.kinked(g, slope, is_kink) return ops.weigh(ops.where(is_kink, 0 / 0, g), slope) end

---@type tnp.Partial
local function by_base(g, x, y)
  local is_constant = ops.bitwise_and(ops.equal(x, 0), ops.equal(y, 0)) -- or 0^0 would give 0 * infinity
  return g * ops.weigh(y, x ^ ops.where(is_constant, 1, y - 1))
end

---@type tnp.Partial
local function by_exponent(g, x, _, result)
  return g * ops.weigh(ops.log(ops.where(ops.equal(x, 0), 1, x)), result)
end

local power = binary("power", numeric, by_base, by_exponent)

local NEGATIVE_POWER = "an integer to a negative integer power is not an integer; convert with astype first"

local function has_negative(x) return ops.any(ops.less(x, 0)):item() end

---@param x tnp.ArrayLike
---@param y tnp.ArrayLike
---@return tnp.Array
function ops.power(x, y)
  if weak.is_strong(x) and type(y) == "number" and x._dtype ~= dtypes.bool.code then
    if y == 2 then return (ops.multiply(x, x)) end
    if y >= 0 then return power(x, y) end
  end
  local base, exponent = convert.promote(x, y)
  if dtypes.of(exponent).kind ~= "i" then return power(base, exponent) end
  if dispatch.is_hidden(exponent) then
    return power(base, ops.refused_unless(ops.greater_equal(exponent, 0), exponent, NEGATIVE_POWER))
  end
  if scopes.aside(has_negative, exponent) then errors.raise(NEGATIVE_POWER) end
  return power(base, exponent)
end

ops.absolute = identity_for(
  "b",
  unary("absolute", same, function(g, x, magnitude)
    if not is_complex(x) then return g * ops.sign(x) end
    local is_zero = ops.equal(magnitude, 0)
    return ops.kinked(g, ops.conjugate(x) / ops.where(is_zero, 1, magnitude), is_zero)
  end)
)

---Of real numbers only.
ops.sign = unary("sign", same)

---1 where `x` is the greater, 0.5 at a tie, and otherwise 0.
ops.lead = binary("lead", inexact)

---The part of a maximum's gradient that goes to `x`: none if `y` is greater, half at a tie, and otherwise all,
---even if either is NaN.
local function share(g, x, y)
  if not is_complex(g) then return (weigh(g, 1 - ops.lead(y, x))) end
  return ops.where(ops.less(x, y), 0, ops.where(ops.equal(x, y), g * 0.5, g))
end

local function by_greater_first(g, x, y) return (share(g, x, y)) end
local function by_lesser_first(g, x, y) return (share(g, y, x)) end

ops.maximum = binary("maximum", same, by_greater_first, by_lesser_first)
ops.minimum = binary("minimum", same, by_lesser_first, by_greater_first)

ops.floor = identity_for("biu", unary("floor", same))
ops.ceil = identity_for("biu", unary("ceil", same))
ops.trunc = identity_for("biu", unary("trunc", same))
ops.rint = unary("rint", inexact)

ops.copysign = binary(
  "copysign",
  inexact,
  function(g, x, y) return ops.where(ops.signbit(y), -g, g) * ops.sign(x) end
)

---Of float32 and float64 only: float16 would step by the wider type's spacing.
ops.nextafter = binary("nextafter", inexact, unchanged)

ops.complex = binary(
  "complex",
  inexact,
  function(g) return ops.real(g) end,
  function(g) return -ops.imag(g) end
)
ops.conjugate = identity_for("biuf", unary("conjugate", same, function(g) return ops.conjugate(g) end))
ops.real = identity_for("biuf", unary("real", same, function(g, x) return ops.cast(g, dtypes.of(x)) end))

local imag = unary("imag", same, function(g) return ops.complex(constants.scalar(0, dtypes.of(g)), -g) end)

---@param x tnp.ArrayLike
---@return tnp.Array
function ops.imag(x)
  x = convert.asarray(x)
  return is_complex(x) and imag(x) or ops.zeros_like(x)
end
