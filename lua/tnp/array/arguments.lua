-- Checks on the kinds of argument that many NumPy functions share.
local constants = require "tnp.runtime.constants"
local convert = require "tnp.primitives.convert"
local creation = require "tnp.array.creation"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local raw_pairs = require "tnp.base.raw_pairs"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local values = require "tnp.array.values"
local weak = require "tnp.runtime.weak"

local is_array, raise, show = storage.is_array, errors.raise, errors.show

---@alias tnp.Unary fun(x: tnp.ArrayLike, keywords?: table): tnp.Array
---@alias tnp.Binary fun(x1: tnp.ArrayLike, x2: tnp.ArrayLike, keywords?: table): tnp.Array

local arguments = {}

local MOST_ELEMENTS, MOST_PARTS = 2 ^ 48, 2 ^ 24

---Refuses an impossibly large result before any time or memory is spent on it.
---@param shape tnp.Shape
function arguments.check_size(shape)
  if shapes.size(shape) > MOST_ELEMENTS then raise("the shape %s is too large", shapes.text(shape)) end
end

---Refuses a Lua list of so many views that making them would exhaust the Lua heap.
---@param count integer
---@return integer count
function arguments.part_count(count)
  if count > MOST_PARTS then raise("cannot split into %d parts; the most is %d", count, MOST_PARTS) end
  return count
end

---A value as an array that the user may be given a view of. Unlike `convert.asarray`, this puts Lua values on
---the scope's device, and lets open transforms see them.
---@param value tnp.ArrayLike
---@return tnp.Array
function arguments.viewable(value)
  if not weak.is_strong(value) then return creation.asarray(value) end
  storage.check_usable(value --[[@as tnp.Array]])
  return value --[[@as tnp.Array]]
end

---Only a boolean will do, since 0 is true in Lua.
---@param value any
---@param name string
---@param default? boolean
---@return boolean
function arguments.flag(value, name, default)
  if type(value) == "nil" then return default or false end
  if type(value) ~= "boolean" then raise("%s must be true or false, not %s", name, show(value)) end
  return value
end

---@param value any
---@param name string
---@param default? integer
---@return integer
function arguments.whole(value, name, default)
  if default and type(value) == "nil" then return default end
  return shapes.whole(value, name)
end

---A whole number that is not negative.
---@param value any
---@param name string
---@param default? integer
---@return integer
function arguments.count(value, name, default)
  local count = arguments.whole(value, name, default)
  if count < 0 then raise("%s must not be negative, but is %d", name, count) end
  return count
end

---The `size` keyword, which fixes the length of a result that would otherwise depend on values.
---@param size any
---@param fill_value any
---@return integer?
function arguments.result_size(size, fill_value)
  if type(size) ~= "nil" then return arguments.count(size, "size") end
  if type(fill_value) ~= "nil" then raise "`fill_value` needs `size`" end
end

---A real number that is needed in Lua, and so may not be traced.
---@param value any
---@param name string
---@param default? number
---@return number
function arguments.number(value, name, default)
  if default and type(value) == "nil" then return default end
  local number = value
  if is_array(value) and value._size == 1 then
    number = values.item(value, name)
    if dtypes.of(value).inexact and dispatch.is_followed(value) then
      raise("no gradient can flow through %s; if none is wanted, pass its :item()", name)
    end
  end
  local kind = constants.kind_of(number)
  if kind ~= "i" and kind ~= "f" then raise("%s must be a real number, not %s", name, show(value)) end
  return tonumber(number) --[[@as number]]
end

---One of a list of strings, of which the first is the default.
---@param value any
---@param name string
---@param choices string[]
---@return string
function arguments.choice(value, name, choices)
  if type(value) == "nil" then return choices[1] end
  for _, choice in ipairs(choices) do
    if rawequal(value, choice) then return choice end
  end
  return raise('%s must be one of "%s", not %s', name, table.concat(choices, '", "'), show(value))
end

---@param value any
---@param ndim integer
---@param default integer
---@return integer
function arguments.axis(value, ndim, default)
  if type(value) == "nil" then value = default end
  return shapes.axis(value, ndim)
end

---The array and its axis; with no axis, the flattened array and 1.
---@param x tnp.Array
---@param axis any
---@return tnp.Array, integer
function arguments.along(x, axis)
  if type(axis) == "nil" then return x._ndim == 1 and x or ops.ravel(x), 1 end
  x = ops.pad_rank(x, 1)
  return x, shapes.axis(axis, x._ndim)
end

---The type given, or nil for none.
---@param value any
---@return tnp.DType?
function arguments.dtype(value)
  if type(value) ~= "nil" then return dtypes.parse(value) end
end

---@param value tnp.ArrayLike
---@param name string
---@param least integer
---@param most? integer
---@return tnp.Array
function arguments.ranked(value, name, least, most)
  local x = arguments.viewable(value)
  if x._ndim < least or most and x._ndim > most then
    local wanted = not most and "at least " .. least or most == least and least or least .. " or " .. most
    local noun = (most or least) == 1 and "dimension" or "dimensions"
    raise("%s must have %s %s, but has the shape %s", name, wanted, noun, shapes.text_of(x))
  end
  return x
end

---@param value tnp.ArrayLike
---@return tnp.Array
function arguments.real(value)
  local x = convert.asarray(value)
  if dtypes.of(x).kind == "c" then raise("takes real numbers, not %s", dtypes.of(x)) end
  return x
end

---The entries of a list that is not empty, or the rows of an array.
---@param value any
---@param name string
---@return any[]
function arguments.list(value, name)
  local list = {}
  if is_array(value) and value._ndim > 0 then
    for i = 1, arguments.part_count(#value) do
      list[i] = ops.select(value, 1, i)
    end
  elseif type(value) == "table" and not dtypes.find(value) then
    for _ in raw_pairs(value) do
      local entry = rawget(value, #list + 1)
      if type(entry) == "nil" then
        raise("%s must be a list, but has nothing in place %d", name, #list + 1)
      end
      list[#list + 1] = entry
    end
  else
    raise("%s must be a list, not %s", name, show(value))
  end
  if #list == 0 then raise("%s is empty, and must hold at least one array", name) end
  return list
end

---Raises an error unless `holds(x, y)` is true everywhere. Traced or mapped values cannot be checked in Lua, so
---for those the check is made when the program runs.
---@param message string
---@param holds fun(x: any, y: any): tnp.Array
---@param x any
---@param y? any
---@return tnp.Array? guard for traced or mapped values; pass it to `guarded`, or the check is dropped
function arguments.check_values(message, holds, x, y)
  if is_array(x) and dispatch.is_hidden(x) or is_array(y) and dispatch.is_hidden(y) then
    return ops.assertion(holds(x, y), message)
  end
  if not scopes.aside(function() return ops.all(holds(x, y)):item() end) then raise("%s", message) end
end

---`result`, made to depend on a guard from `check_values`, so that no compiler drops the check.
---@param guard tnp.Array?
---@param result tnp.Array
---@return tnp.Array
function arguments.guarded(guard, result)
  return guard and ops.where(guard, result, ops.zeros_view(result, {})) or result
end

return arguments
