-- Lua values, and nested lists of them, as CPU arrays that no transform sees being made.
local dtypes = require "tnp.runtime.dtypes"
local eager = require "tnp.runtime.eager"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local memory = require "tnp.runtime.memory"
local raw_pairs = require "tnp.base.raw_pairs"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local weak = require "tnp.runtime.weak"

local is_array, istype, raise = storage.is_array, ffi.istype, errors.raise
local Int64, UInt64 = ffi.typeof "int64_t", ffi.typeof "uint64_t"
local Complex64, Complex128 = ffi.typeof "complex float", ffi.typeof "complex double"

local constants = {}

local KIND_RANKS = { b = 1, i = 2, f = 3, c = 4 }
local NO_AXES = {}

---What a single Lua value acts as, or nil if it is not one that an array can hold.
---@param value any
---@return tnp.WeakKind?
local function kind_of(value)
  local lua_type = type(value)
  if lua_type == "number" then return value % 1 == 0 and "i" or "f" end
  if lua_type == "boolean" then return "b" end
  if istype(Int64, value) or istype(UInt64, value) then return "i" end
  -- istype also takes `double[2]` and `float[2]` for complex numbers.
  local ctype = (istype(Complex128, value) or istype(Complex64, value)) and ffi.typeof(value)
  if ctype and (ctype == Complex128 or ctype == Complex64) then return "c" end
end
constants.kind_of = kind_of

---Whether an integer type holds a number or FFI integer, once any fraction is cut off.
---@param value any
---@param dtype tnp.DType
---@return boolean
function constants.fits(value, dtype)
  if type(value) == "number" then
    return (value >= dtype.least or value > dtype.least - 1) and value < dtype.limit
  end
  if dtype.itemsize < 8 then return constants.fits(tonumber(value), dtype) end
  return istype(dtype.kind == "i" and Int64 or UInt64, value) or ffi.cast(Int64, value) >= 0
end

---A value as C can store it in an element of this type.
---@param value any
---@param dtype tnp.DType
---@return any
function constants.storable(value, dtype)
  if type(value) == "boolean" then return value and 1 or 0 end
  if type(value) ~= "number" and kind_of(value) == "c" then
    if dtype.kind == "b" then return value.re ~= 0 or value.im ~= 0 end
    if dtype.kind ~= "c" then raise("%s cannot hold the complex number %s", dtype, tostring(value)) end
  elseif dtype.kind == "b" then
    return value ~= 0
  elseif dtype.integer and not constants.fits(value, dtype) then
    raise("%s cannot hold %s; use astype to choose a wider type", dtype, tostring(value))
  end
  return value
end

---@param shape tnp.Shape
---@param dtype tnp.DType
---@param fill fun(data: any, dtype: tnp.DType, value: any, depth: integer, at: integer)
---@param value any
---@return tnp.Array
local function build(shape, dtype, fill, value)
  local x = memory.allocate(shape, dtype)
  if dtype.narrow then -- which C cannot store
    eager.assign(x, build(shape, dtypes.float64, fill, value))
  else
    fill(ffi.cast(dtype.pointer, x._address), dtype, value, #shape, 0)
  end
  return x
end

local function fill_one(data, dtype, value) data[0] = constants.storable(value, dtype) end

---@param value number|boolean|ffi.cdata*
---@param dtype tnp.DType
---@return tnp.Array
function constants.scalar(value, dtype)
  if dtype.narrow then return build(NO_AXES, dtype, fill_one, value) end
  local x = memory.allocate_scalar(dtype)
  fill_one(ffi.cast(dtype.pointer, x._address), dtype, value)
  return x
end

---@return integer next_offset
local function fill_nested(data, dtype, value, depth, at)
  if depth == 0 then
    data[at] = constants.storable(value, dtype)
    return at + 1
  elseif depth == 1 then
    for i = 1, #value do
      data[at + i - 1] = constants.storable(value[i], dtype)
    end
    return at + #value
  end
  for i = 1, #value do
    at = fill_nested(data, dtype, value[i], depth - 1, at)
  end
  return at
end

---What a value or a nested list holds.
---@class tnp.Survey
---@field shape tnp.Shape
---@field kind tnp.WeakKind? the widest among its Lua values
---@field ffi_integer tnp.DType? the type of any FFI integers among them
---@field array_type tnp.DType? the promoted type of any arrays in it; a weak one counts as bool
---@field is_strong boolean? whether any of those arrays is not weak
---@field checked table<table, integer> the depth at which each long list was found sound

---@param value any
---@return boolean
local function is_list(value)
  if type(value) ~= "table" then return false end
  local metatable = debug.getmetatable(value)
  return not (metatable and metatable.__tnp_leaf)
end

---@param value any
---@return tnp.Shape
local function shape_by_first_entries(value)
  local shape = {}
  while is_list(value) do
    if #shape == shapes.MAX_DIMS then
      raise("the list contains itself, or has over %d dimensions, the most there can be", shapes.MAX_DIMS)
    end
    shape[#shape + 1], value = #value, value[1]
  end
  if is_array(value) then return shapes.splice(shape, #shape + 1, 0, shapes.of(value)) end
  return shape
end

---@param survey tnp.Survey
---@param value any
---@param depth integer
local function complain(survey, value, depth)
  if is_list(value) or is_array(value) or kind_of(value) then
    local found = is_list(value) and ("a list of %d"):format(#value) or errors.show(value)
    local expected = shapes.text(shapes.splice(survey.shape, 1, depth - 1, {}))
    raise("the list is ragged: it has %s where its first entries imply the shape %s", found, expected)
  end
  raise("expected an array, a number, a boolean or a list of them, not %s", errors.show(value))
end

---@param survey tnp.Survey
---@param value any
---@param depth integer
local function survey_leaf(survey, value, depth)
  local kind = kind_of(value) or weak.kind_of(value)
  if kind and depth > #survey.shape then
    if not survey.kind or KIND_RANKS[kind] > KIND_RANKS[survey.kind] then survey.kind = kind end
    if is_array(value) then
      survey.array_type = survey.array_type or dtypes.bool
    elseif kind == "i" and type(value) == "cdata" and survey.ffi_integer ~= dtypes.uint64 then
      survey.ffi_integer = istype(UInt64, value) and dtypes.uint64 or dtypes.int64
    end
  elseif is_array(value) and shapes.has(value, shapes.splice(survey.shape, 1, depth - 1, {})) then
    survey.array_type = dtypes.promote(survey.array_type or dtypes.bool, dtypes.of(value))
    survey.is_strong = true
  else
    complain(survey, value, depth)
  end
end

---@param survey tnp.Survey
---@param value any
---@param depth integer
local function survey_part(survey, value, depth)
  if not is_list(value) then return survey_leaf(survey, value, depth) end
  if survey.checked[value] == depth then return end
  local length = #value
  for key in raw_pairs(value) do
    if type(key) ~= "number" then raise("expected a list, but the table has the key %s", errors.show(key)) end
    if key < 1 or key > length or key % 1 ~= 0 then raise("the list has a nil before the key %s", key) end
  end
  if length ~= survey.shape[depth] then complain(survey, value, depth) end
  for i = 1, length do
    survey_part(survey, value[i], depth + 1)
  end
  -- A few tables that share their rows can describe more elements than there is time to visit.
  if depth < #survey.shape then survey.checked[value] = depth end
end

---Checks that a value or nested list is rectangular, and finds what it holds.
---@param value any
---@return tnp.Survey
function constants.survey(value)
  local survey = { shape = shape_by_first_entries(value), checked = {} }
  survey_part(survey, value, 1)
  return survey
end

---The type that surveyed values get with no other array beside them.
---@param survey tnp.Survey
---@return tnp.DType
function constants.own_type(survey)
  if survey.is_strong then return dtypes.promote_weak(survey.array_type, survey.kind or "b") end
  return survey.kind == "i" and survey.ffi_integer or dtypes.alone(survey.kind or "f")
end

---@param value any a surveyed value or list, with no array in it
---@param shape tnp.Shape
---@param dtype tnp.DType
---@return tnp.Array
function constants.from_list(value, shape, dtype) return build(shape, dtype, fill_nested, value) end

return constants
