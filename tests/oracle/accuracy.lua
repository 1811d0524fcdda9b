-- Measures float functions against MPFR at 128 bits, in units in the last place (ULP).
local ffi = require "ffi"
local tensor = require "tests.oracle.tensor"
local tnp = require "tnp"

ffi.cdef [[
typedef struct { long precision; int sign; long exponent; void *digits; } mpfr_number;
void mpfr_init2(mpfr_number *, long);
int mpfr_set_d(mpfr_number *, double, int);
int mpfr_sub_d(mpfr_number *, const mpfr_number *, double, int);
int mpfr_mul_2si(mpfr_number *, const mpfr_number *, long, int);
double mpfr_get_d(const mpfr_number *, int);
int mpfr_const_pi(mpfr_number *, int);
]]
local mpfr = ffi.load "libmpfr.so.6"
local NEAREST = 0

local function new_number(value)
  local number = ffi.new "mpfr_number"
  mpfr.mpfr_init2(number, 128)
  mpfr.mpfr_set_d(number, value or 0, NEAREST)
  return number
end

-- Each reference sets its first argument to a function of the others.
local function unary(name)
  ffi.cdef(("int mpfr_%s(mpfr_number *, const mpfr_number *, int);"):format(name))
  return function(result, x) mpfr["mpfr_" .. name](result, x, NEAREST) end
end

local function binary(name)
  ffi.cdef(("int mpfr_%s(mpfr_number *, const mpfr_number *, const mpfr_number *, int);"):format(name))
  return function(result, x, y) mpfr["mpfr_" .. name](result, x, y, NEAREST) end
end

local add, multiply, divide, sin_pi = binary "add", binary "mul", binary "div", unary "sinpi"
local ONE, HALF_TURN, PI = new_number(1), new_number(180), new_number()
mpfr.mpfr_const_pi(PI, NEAREST)

local function times_ratio(numerator, denominator)
  return function(result, x)
    multiply(result, x, numerator)
    divide(result, result, denominator)
  end
end

local function sinc(result, x)
  sin_pi(result, x)
  divide(result, result, x)
  divide(result, result, PI)
end

local function log_of_sum(exp, log)
  return function(result, x, y)
    exp(x, x)
    exp(y, y)
    add(result, x, y)
    log(result, result)
  end
end

local FORMATS = {
  float32 = { digits = 24, least = -126, most = 127 },
  float64 = { digits = 53, least = -1022, most = 1023 },
}

-- Each source of arguments is a function of the format.
local function between(low, high)
  return function() return low + (high - low) * math.random() end
end

local function signed(number) return math.random() < 0.5 and -number or number end

local function anywhere(format)
  return signed(math.ldexp(1 + math.random(), math.random(format.least - format.digits + 1, format.most - 1)))
end

local function small(format) return signed(math.ldexp(1 + math.random(), -math.random(format.digits))) end
local function near_one(format) return signed(1 + small(format)) end
local function below_one(format) return 1 - math.abs(small(format)) / 2 - 2 ^ -format.digits end
local function near_largest(format) return signed(math.ldexp(below_one(format), format.most + 1)) end
local function near_overflow(format)
  local limit = (format.most + math.random(2)) * (math.random(3) == 1 and 1 or math.log(2))
  return signed(limit * below_one(format))
end
local function near_right_angle() return math.random(-1e5, 1e5) * math.pi / 2 end
local function up_to_overflow(format) return signed(math.random() * (format.most + format.digits)) end

local GENERAL = { between(-10, 10), between(-1, 1), anywhere, small, near_one, near_largest }
local PERIODIC = { between(-10, 10), between(-1e4, 1e4), anywhere, small, near_right_angle }
local GROWING = { between(-10, 10), between(-1, 1), up_to_overflow, near_overflow, anywhere, small }
local MODERATE = { between(-10, 10), between(-1, 1), up_to_overflow, small }
local EXPONENTS =
  { between(-10, 10), up_to_overflow, small, near_one, function() return math.random(-40, 40) end }

local accuracy = {}

-- { name, reference, sources of the first argument, sources of the second }
-- With `least_unit`, errors count in the last place of that number when the result is smaller.
accuracy.FUNCTIONS = {
  { "reciprocal", function(result, x) divide(result, ONE, x) end, GENERAL },
  { "divide", divide, GENERAL, GENERAL },
  { "sqrt", unary "sqrt", GENERAL },
  { "cbrt", unary "cbrt", GENERAL },
  { "hypot", binary "hypot", GENERAL, GENERAL },
  { "power", binary "pow", GENERAL, EXPONENTS },
  { "exp", unary "exp", GROWING },
  { "exp2", unary "exp2", GROWING },
  { "expm1", unary "expm1", GROWING },
  { "log", unary "log", GENERAL },
  { "log2", unary "log2", GENERAL },
  { "log10", unary "log10", GENERAL },
  { "log1p", unary "log1p", GENERAL },
  { "logaddexp", log_of_sum(unary "exp", unary "log"), MODERATE, MODERATE, least_unit = 1 },
  { "logaddexp2", log_of_sum(unary "exp2", unary "log2"), MODERATE, MODERATE, least_unit = 1 },
  { "sin", unary "sin", PERIODIC },
  { "cos", unary "cos", PERIODIC },
  { "tan", unary "tan", PERIODIC },
  { "sinc", sinc, GENERAL },
  { "arcsin", unary "asin", GENERAL },
  { "arccos", unary "acos", GENERAL },
  { "arctan", unary "atan", GENERAL },
  { "arctan2", binary "atan2", GENERAL, GENERAL },
  { "sinh", unary "sinh", GROWING },
  { "cosh", unary "cosh", GROWING },
  { "tanh", unary "tanh", GROWING },
  { "arcsinh", unary "asinh", GENERAL },
  { "arccosh", unary "acosh", GENERAL },
  { "arctanh", unary "atanh", GENERAL },
  { "deg2rad", times_ratio(PI, HALF_TURN), GENERAL },
  { "rad2deg", times_ratio(HALF_TURN, PI), GENERAL },
}

local function draw_arguments(sources, dtype, count)
  local values = {}
  for i = 1, count do
    values[i] = sources[math.random(#sources)](FORMATS[dtype])
  end
  return { dtype = dtype, shape = { count }, values = tensor.rounded(dtype, values) }
end

local truth, first, second = new_number(), new_number(), new_number()
local narrow = ffi.new "float[1]"

local function nearest_to_truth(dtype)
  local nearest = mpfr.mpfr_get_d(truth, NEAREST)
  narrow[0] = nearest
  return dtype == "float32" and narrow[0] or nearest
end

local function error_in_units(got, nearest, format, least_unit)
  if nearest ~= nearest then return got ~= got and 0 or math.huge end
  if math.abs(nearest) == math.huge then return got == nearest and 0 or math.huge end
  if got ~= got then return math.huge end
  local _, exponent = math.frexp(math.max(math.abs(nearest), least_unit or 2 ^ format.least))
  mpfr.mpfr_sub_d(truth, truth, got, NEAREST)
  mpfr.mpfr_mul_2si(truth, truth, format.digits - exponent, NEAREST)
  return math.abs(mpfr.mpfr_get_d(truth, NEAREST))
end

-- The worst error of a row of FUNCTIONS over `count` seeded arguments, and the call that has it.
-- Vulkan lets a GPU flush subnormal numbers to zero, so there they are left out.
function accuracy.measure(row, dtype, device, count)
  math.randomseed(1)
  local name, reference, format = row[1], row[2], FORMATS[dtype]
  local xs, ys = draw_arguments(row[3], dtype, count), row[4] and draw_arguments(row[4], dtype, count)
  local arrays = { tensor.to_array(xs), ys and tensor.to_array(ys) }
  local results = tensor.from_array(tnp.device(device, tnp[name], unpack(arrays)))
  assert(results.dtype == dtype)

  local function is_flushed(number)
    return device == "GPU" and number ~= 0 and math.abs(number) < 2 ^ format.least
  end

  local worst, worst_at = 0, 1
  for i, got in ipairs(results.values) do
    local x, y = xs.values[i], ys and ys.values[i] or 0
    mpfr.mpfr_set_d(first, x, NEAREST)
    mpfr.mpfr_set_d(second, y, NEAREST)
    reference(truth, first, second)
    local nearest = nearest_to_truth(dtype)
    if not (is_flushed(x) or is_flushed(y) or is_flushed(nearest)) then
      local units = error_in_units(got, nearest, format, row.least_unit)
      if units > worst then
        worst, worst_at = units, i
      end
    end
  end
  local arguments = { tensor.spell_element(xs, worst_at), ys and tensor.spell_element(ys, worst_at) }
  return worst, ("%s(%s) in %s"):format(name, table.concat(arguments, ", "), dtype)
end

return accuracy
