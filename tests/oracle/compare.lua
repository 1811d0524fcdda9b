-- Decides whether a result is NumPy's. generator/table.py says which operations get which tolerance.
local ffi = require "ffi"
local tensor = require "tests.oracle.tensor"
local tnp = require "tnp"

local compare = {}

local HALF = { epsilon = 2 ^ -10, tiny = 2 ^ -14 }
local SINGLE = { epsilon = 2 ^ -23, tiny = 2 ^ -126 }
local DOUBLE = { epsilon = 2 ^ -52, tiny = 2 ^ -1022 }
local PRECISIONS =
  { float16 = HALF, float32 = SINGLE, float64 = DOUBLE, complex64 = SINGLE, complex128 = DOUBLE }

-- The error allowed, in epsilons of the result's type, times the element's size or its error scale.
local function epsilons(tolerance, dtype, on_gpu)
  if tolerance == "exact" then return 0 end
  if tolerance == "rounded" then
    -- A complex product or quotient is several operations, and Vulkan's division may be 2.5 units out.
    return (dtype:match "^complex" or on_gpu) and 4 or 0
  end
  if dtype == "float16" then return tolerance == "elementary" and 2 or 8 end
  -- Each side may be 4 units from the truth; a sum or a formula collects several such errors.
  return tolerance == "elementary" and 8 or 16
end

local function finite_size(number)
  local size = math.abs(number)
  return size < math.huge and size or 0
end

local function element_size(t, element)
  if not tensor.is_complex(t) then return finite_size(t.values[element]) end
  return math.max(finite_size(t.values[2 * element - 1]), finite_size(t.values[2 * element]))
end

local function is_negative(number) return number < 0 or 1 / number < 0 end

local function float_judge(expected, context)
  local dtype, scales = context.precision or expected.dtype, expected.scale
  local precision = PRECISIONS[dtype]
  local relative = epsilons(context.tolerance, dtype, context.on_gpu) * precision.epsilon
  local keeps_sign = not (context.any_zero or scales or (relative > 0 and tensor.is_complex(expected)))
  -- A GPU may flush subnormal numbers to zero.
  local least = context.on_gpu and precision ~= HALF and precision.tiny or relative * precision.tiny

  return function(got, wanted, element)
    if wanted ~= wanted then return got ~= got end
    if got == wanted then return wanted ~= 0 or not keeps_sign or is_negative(got) == is_negative(wanted) end
    if wanted == 0 and keeps_sign then return got ~= 0 and math.abs(got) <= least end
    local scale = math.max(element_size(expected, element), scales and (scales[element] or scales[1]) or 0)
    return math.abs(got - wanted) <= math.max(relative * scale, least)
  end
end

local function is_same(got, wanted) return got == wanted end

local function compare_values(actual, expected, context)
  local agrees = tensor.is_inexact(expected) and float_judge(expected, context) or is_same
  for i, wanted in ipairs(expected.values) do
    local element = math.ceil(i / tensor.width(expected))
    if not agrees(actual.values[i], wanted, element) then
      return ("element %d is %s, not %s\n     got %s\nexpected %s"):format(
        element,
        tensor.spell_element(actual, element),
        tensor.spell_element(expected, element),
        tensor.spell_values(actual, 12),
        tensor.spell_values(expected, 12)
      )
    end
  end
end

local function describe(t) return ("%s (%s)"):format(t.dtype, table.concat(t.shape, ", ")) end

-- A Lua value as the values of a 0-d tensor of this type, if it is the right kind of value.
local function plain_values(value, expected)
  if expected.dtype == "bool" then return type(value) == "boolean" and { value and 1 or 0 } end
  if tensor.is_complex(expected) then return ffi.istype("complex", value) and { value.re, value.im } end
  if type(value) == "number" then return { value } end
  local is_wide = ffi.istype("int64_t", value) or ffi.istype("uint64_t", value)
  return is_wide and type(expected.values[1]) == "cdata" and { value }
end

local function compare_leaf(actual, expected, context)
  -- Under a transform, a 0-d array of no fixed type stands for a Lua value.
  if expected.plain and context.is_traced and tnp.is_array(actual) and actual.ndim == 0 then
    actual = actual:item()
  end
  if not tnp.is_array(actual) then
    local values = expected.plain and plain_values(actual, expected)
    if values then return compare_values(tensor.with(expected, { values = values }), expected, context) end
    local wanted = (expected.plain and "a Lua value of " or "an array of ") .. describe(expected)
    return ("got the %s %s, not %s"):format(type(actual), tostring(actual), wanted)
  end
  if expected.plain then return "got an array, not a Lua value" end
  actual = tensor.from_array(actual)
  if describe(actual) ~= describe(expected) then
    return ("got %s, not %s"):format(describe(actual), describe(expected))
  end
  return compare_values(actual, expected, context)
end

-- Returns how a tree of results differs from the expected one, or nothing.
-- The context has the case's fields, and the mode's `on_gpu` and `is_traced`.
function compare.difference(actual, expected, context)
  if type(expected) == "string" then
    return actual ~= expected and ("got %s, not %s"):format(tostring(actual), expected) or nil
  end
  if not expected.list then return compare_leaf(actual, expected, context) end
  if type(actual) ~= "table" then return ("got a %s, not a list of %d"):format(type(actual), #expected) end
  if #actual ~= #expected then return ("got %d results or items, not %d"):format(#actual, #expected) end
  for i, item in ipairs(expected) do
    local difference = compare.difference(actual[i], item, context)
    if difference then return (#expected > 1 and ("item %d: "):format(i) or "") .. difference end
  end
end

-- What to expect of a transform, given the plain function's results for other inputs than the case's.
function compare.expectation(results, model)
  if type(model) == "string" then return results end
  if model.list then
    local items = { list = true }
    for i, item in ipairs(results) do
      items[i] = compare.expectation(item, model[i] or model[1])
    end
    return items
  end
  local expected = tnp.is_array(results) and tensor.from_array(results)
    or { dtype = model.dtype, shape = {}, values = plain_values(results, model) or { results }, plain = true }
  if model.scale then
    local scale = 0
    for _, number in ipairs(model.scale) do
      scale = math.max(scale, number)
    end
    for element = 1, tensor.size(expected.shape) do
      scale = math.max(scale, element_size(expected, element))
    end
    expected.scale = { scale }
  end
  return expected
end

local LUA_FAULTS =
  { "attempt to ", "bad argument #", "cannot convert '", "has no member", "/tnp/[%w_/]+%.lua:%d" }

-- Whether an error is one that tnp meant to raise, rather than a fault on the way.
function compare.is_deliberate(message)
  if type(message) ~= "string" then return false end
  for _, fault in ipairs(LUA_FAULTS) do
    if message:find(fault) then return false end
  end
  return true
end

return compare
