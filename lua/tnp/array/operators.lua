-- Where Lua's arithmetic operators differ from the named functions: weak arrays combine as Lua numbers
-- do, and integers do not wrap around beside a Lua number.
local constants = require "tnp.runtime.constants"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local elementwise = require "tnp.primitives.elementwise"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local overflow = require "tnp.array.overflow"
local scopes = require "tnp.runtime.scopes"
local weak = require "tnp.runtime.weak"

local is_plainly_absent = overflow.is_plainly_absent

local operators = {}

---Whether the operator behaves exactly like the named function for these operands.
---@param name tnp.Operator
---@param x any
---@param y any
---@return boolean
function operators.is_plain(name, x, y)
  if scopes.open > 0 and (weak.kind_of(x) or weak.kind_of(y)) then return false end
  if type(x) ~= "cdata" then return (is_plainly_absent(name, y, x, true)) end
  return type(y) == "cdata" or is_plainly_absent(name, x, y, false)
end

---@param value any
---@return tnp.WeakKind?
local function number_kind(value)
  return type(value) == "number" and constants.kind_of(value) or weak.kind_of(value)
end

---The kind of the result, as in Python.
---@param name tnp.Operator
---@return tnp.WeakKind
local function kind_of_result(name, x, y)
  local first, second = number_kind(x), number_kind(y)
  if first == "c" or second == "c" then return "c" end
  if first == "f" or second == "f" or name == "divide" then return "f" end
  return name == "power" and not (type(y) == "number" and y >= 0) and "f" or "i"
end

-- The derivatives of these are correct for weak operands, so those need not be copied to remove the mark.
local TAKES_WEAK = { add = true, subtract = true, multiply = true, divide = true }

---@param name tnp.Operator
---@param dtype tnp.DType
---@return tnp.Array
local function computed_in(dtype, name, x, y)
  if not TAKES_WEAK[name] then
    return ops[name](convert.asarray(x, dtype), type(y) == "number" and y or convert.asarray(y, dtype))
  end
  x = type(x) ~= "number" and x._dtype == dtype.code and x or convert.asarray(x, dtype)
  y = type(y) ~= "number" and y._dtype == dtype.code and y or convert.asarray(y, dtype)
  return dispatch.apply(elementwise.primitives[name], nil, { x, y })
end

---@param name tnp.Operator
---@return tnp.Array
local function among_numbers(name, x, y)
  local kind, dtype = kind_of_result(name, x, y), convert.number_type(x, y)
  local is_long = kind == "i" and (weak.is_long(x) or weak.is_long(y))
  local result = computed_in(dtype, name, x, y)
  return weak.mark(is_long and convert.checked_exact(result) or result, kind, is_long)
end

-- The stack level of the code that used the operator: 1 is `apply`, and 2 the metamethod.
local OPERATOR_LEVEL = 3

---The slow path, for when `is_plain` is false. Only a metamethod may call this, and not as a tail call.
---@param name tnp.Operator
---@param x any
---@param y any
---@return tnp.Array
function operators.apply(name, x, y)
  scopes.leave_fast_path()
  if number_kind(x) and number_kind(y) then return among_numbers(name, x, y) end
  local is_swapped = not weak.is_strong(x)
  local array, other = is_swapped and y or x, is_swapped and x or y
  -- tnp's own formulas either rely on wrapping around or cannot overflow, so they are not checked.
  local is_unchecked = not weak.is_strong(array)
    or errors.is_own_frame(debug.getinfo(OPERATOR_LEVEL, "S"))
    or overflow.is_absent(name, array, other, is_swapped)
  return is_unchecked and ops[name](x, y) or overflow.checked(name, x, y)
end

---@param x tnp.Array
---@return tnp.Array
function operators.negative(x)
  if scopes.open > 0 and weak.kind_of(x) then return among_numbers("multiply", x, -1) end
  return (ops.negative(x))
end

return operators
