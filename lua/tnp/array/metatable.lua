-- How arrays behave in Lua code: operators, properties, indexing and iteration.
local api = require "tnp.base.api"
local constants = require "tnp.runtime.constants"
local devices = require "tnp.runtime.devices"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local indexing = require "tnp.array.indexing"
local operators = require "tnp.array.operators"
local ops = require "tnp.primitives"
local printing = require "tnp.array.printing"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local values = require "tnp.array.values"

require "tnp.array.methods"

local methods, named, raise = api.methods, errors.named_operator, errors.raise

local Shape = { __tostring = shapes.text }
function Shape.__index(shape, axis)
  if axis == 0 then raise "there is no axis 0: tnp counts from 1, and -1 is the last" end
  if type(axis) == "number" and axis < 0 then return rawget(shape, #shape + 1 + axis) end
end
function Shape.__eq(a, b) return shapes.text(a) == shapes.text(b) end
function Shape.__concat(a, b) return tostring(a) .. tostring(b) end

---A property that is a copy is read-only, since `z.real[1] = 0` would not change `z`.
---@param copy tnp.Array
---@return tnp.Array
local function read_only(copy)
  copy._readonly = 1
  return copy
end

---@param x tnp.Array
---@return integer[]
local function byte_strides(x)
  local strides, stack = {}, scopes.current().stack
  while stack do
    stack.layer.needs_layout, stack = true, stack.below
  end
  for axis = 1, x._ndim do
    strides[axis] = tonumber(x._strides[axis - 1]) * x._itemsize
  end
  return strides
end

---@type table<string, fun(x: tnp.Array): any>
local properties = {
  shape = function(x) return setmetatable(shapes.of(x), Shape) end,
  ndim = function(x) return x._ndim end,
  size = function(x) return x._size end,
  itemsize = function(x) return x._itemsize end,
  nbytes = function(x) return x._size * x._itemsize end,
  strides = function(x) return setmetatable(byte_strides(x), Shape) end,
  dtype = dtypes.of,
  device = function(x) return devices.at(x._device) end,
  T = function(x) return ops.transpose(x) end,
  real = function(x) return dtypes.of(x).kind == "c" and read_only(ops.real(x)) or x end,
  imag = function(x) return read_only(ops.imag(x)) end,
}

local metatable = {}

metatable.__index = named("tnp indexing", function(x, key)
  if type(key) == "string" then
    if properties[key] then return (properties[key](x)) end
    if methods[key] then return methods[key] end
  end
  return (indexing.get(x, key))
end)

metatable.__newindex = named("tnp indexing", function(x, key, value)
  if type(key) == "string" and key:find "^[%a_]" then raise("the field %q of an array cannot be set", key) end
  indexing.set(x, key, value)
end)

local is_plain, apply = operators.is_plain, operators.apply

-- Each has its own body, so that LuaJIT specialises each to its operation.
metatable.__add = named(
  "tnp.add",
  function(x, y) return is_plain("add", x, y) and ops.add(x, y) or apply("add", x, y) end
)
metatable.__sub = named(
  "tnp.subtract",
  function(x, y) return is_plain("subtract", x, y) and ops.subtract(x, y) or apply("subtract", x, y) end
)
metatable.__mul = named(
  "tnp.multiply",
  function(x, y) return is_plain("multiply", x, y) and ops.multiply(x, y) or apply("multiply", x, y) end
)
metatable.__div = named(
  "tnp.divide",
  function(x, y) return is_plain("divide", x, y) and ops.divide(x, y) or apply("divide", x, y) end
)
metatable.__mod = named(
  "tnp.remainder",
  function(x, y) return is_plain("remainder", x, y) and ops.remainder(x, y) or apply("remainder", x, y) end
)
metatable.__pow = named(
  "tnp.power",
  function(x, y) return is_plain("power", x, y) and ops.power(x, y) or apply("power", x, y) end
)
metatable.__unm = named("tnp.negative", function(x) return (operators.negative(x)) end)

---@param name string of the elementwise function
---@param remedy string
---@return fun(x: any, y: any): boolean
local function comparison(name, remedy)
  return named("tnp comparison", function(x, y)
    for _, side in ipairs { x, y } do
      if storage.is_array(side) and side._size ~= 1 then
        raise("an array of shape %s is not one value; for each element use %s", side.shape, remedy)
      end
    end
    return (values.item(ops[name](x, y), "a comparison in Lua"))
  end)
end

local function is_comparable(value) return storage.is_array(value) or constants.kind_of(value) ~= nil end

local equal = comparison("equal", "tnp.equal(x, y) or x:eq(y), and for ~= x:ne(y)")
function metatable.__eq(x, y) return is_comparable(x) and is_comparable(y) and equal(x, y) end
metatable.__lt = comparison("less", "tnp.less(x, y) or x:lt(y), and for > tnp.greater or x:gt(y)")
metatable.__le =
  comparison("less_equal", "tnp.less_equal(x, y) or x:le(y), and for >= tnp.greater_equal or x:ge(y)")

metatable.__len = named("tnp length", function(x)
  if x._ndim == 0 then raise "a 0-d array has no first axis; use x.size or x:item()" end
  return shapes.length(x, 1)
end)

local function next_row(x, position)
  if position < #x then return position + 1, x[position + 1] end
end

function metatable.__ipairs(x) return next_row, x, 0 end
metatable.__pairs = metatable.__ipairs

metatable.__tostring = printing.text
function metatable.__concat(a, b) return tostring(a) .. tostring(b) end

metatable.__call = named("tnp", function() raise "an array cannot be called; index it with [ ]" end)

ffi.metatype(storage.Array, metatable)
