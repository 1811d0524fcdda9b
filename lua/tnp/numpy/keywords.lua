-- Keywords that whole families of functions take. A call that gives none of them pays nothing.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local devices = require "tnp.runtime.devices"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local scopes = require "tnp.runtime.scopes"
local storage = require "tnp.runtime.storage"
local types = require "tnp.numpy.types"

local is_array, raise = storage.is_array, errors.raise

local keywords = {}

---`x` itself if it is laid out as `order` asks, and otherwise a copy that is.
---@param x tnp.Array
---@param order any
---@return tnp.Array
function keywords.in_order(x, order)
  order =
    arguments.choice(type(order) == "string" and order:upper() or order, "order", { "K", "A", "C", "F" })
  if order == "C" and x._contiguous == 0 then return ops.copy(x) end
  if order ~= "F" or ops.transpose(x)._contiguous ~= 0 then return x end
  return ops.transpose(ops.copy(ops.transpose(x)))
end

---The type that an operand is converted to, for a result of type `dtype`.
---@alias tnp.OperandRule fun(operand: any, place: integer, dtype: tnp.DType): tnp.DType?

---@param operand_type tnp.OperandRule
---@return tnp.Extension
local function elementwise(operand_type)
  return function(fn, operands, given)
    local dtype = arguments.dtype(given.dtype)
    local mask = type(given.where) ~= "nil" and convert.asarray(given.where, dtypes.bool)
    local common = convert.result_type(operands, operands.n)
    for place = 1, operands.n do
      local operand = operands[place]
      local wanted = dtype and operand_type(operand, place, dtype)
      types.check_cast(operand, wanted or common, given.casting)
      operand = wanted and convert.asarray(operand, wanted) or operand
      -- Masked-out elements are replaced by 1, so that they neither raise an error nor put NaN in a gradient.
      if mask and is_array(operand) then operand = ops.where(mask, operand, true) end
      operands[place] = operand
    end
    local results = { fn(unpack(operands, 1, operands.n)) }
    for i, result in ipairs(results) do
      local x = convert.asarray(result)
      if dtype and i == 1 and dtypes.of(x) ~= dtype then raise("cannot give a result of type %s", dtype) end
      if is_array(result) or mask then
        results[i] = keywords.in_order(mask and ops.where(mask, x, false) or x, given.order)
      end
    end
    return unpack(results)
  end
end

local ELEMENTWISE = "dtype?, where?, casting?, order?"

api.extend(
  [[acos acosh add arccos arccosh arcsin arcsinh arctan arctan2 arctanh asin asinh atan atan2 atanh
  bitwise_and bitwise_invert bitwise_left_shift bitwise_not bitwise_or bitwise_right_shift bitwise_xor cbrt
  ceil conj conjugate copysign cos cosh deg2rad degrees divide divmod exp exp2 expm1 fabs float_power floor
  floor_divide fmax fmin fmod frexp gcd heaviside hypot invert lcm left_shift log log10 log1p log2 logaddexp
  logaddexp2 maximum minimum mod modf multiply negative nextafter positive pow power rad2deg radians
  reciprocal remainder right_shift rint sign sin sinh spacing sqrt square subtract tan tanh true_divide
  trunc]],
  ELEMENTWISE,
  elementwise(function(_, _, dtype) return dtype end)
)

api.extend(
  "matmul matvec vecmat",
  "dtype?, casting?, order?",
  elementwise(function(_, _, dtype) return dtype end)
)

api.extend(
  [[bitwise_count equal greater greater_equal isfinite isinf isnan less less_equal logical_and logical_not
  logical_or logical_xor not_equal signbit]],
  ELEMENTWISE,
  elementwise(function() return nil end)
)

api.extend(
  "abs absolute",
  ELEMENTWISE,
  elementwise(function(x, _, dtype) return types.iscomplexobj(x) and dtypes.complex(dtype) or dtype end)
)

api.extend(
  "ldexp",
  ELEMENTWISE,
  elementwise(function(_, place, dtype) return place == 1 and dtype or nil end)
)

---@type tnp.Extension
local function creating(fn, values, given)
  local device = type(given.device) ~= "nil" and devices.parse(given.device) or nil
  local x, step = scopes.run({ device = device }, fn, unpack(values, 1, values.n))
  if device and x._device ~= device then x = ops.copy(x, nil, device) end
  return keywords.in_order(x, given.order), step
end

api.extend(
  [[arange array asanyarray asarray asarray_chkfinite astype copy empty empty_like eye full full_like
  linspace ones ones_like zeros zeros_like fft.fftfreq fft.rfftfreq]],
  "order?, device?",
  creating
)

return keywords
