-- Questions about types, whose answers are Lua values.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local constants = require "tnp.runtime.constants"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local storage = require "tnp.runtime.storage"
local values = require "tnp.array.values"

local raise = errors.raise

---@class tnp
local M, takes = api.module()

---A family of types, for `issubdtype`.
---@class tnp.Family
---@field name string
---@field kinds string
local Family = { __tnp_leaf = true, __tostring = function(family) return family.name end }

---@return tnp.Family
local function family(name, kinds) return setmetatable({ name = name, kinds = kinds }, Family) end

M.families = {
  number = family("number", "iufc"),
  integer = family("integer", "iu"),
  signedinteger = family("signedinteger", "i"),
  unsignedinteger = family("unsignedinteger", "u"),
  inexact = family("inexact", "fc"),
  floating = family("floating", "f"),
  complexfloating = family("complexfloating", "c"),
}

---@param value any a type, its name or an array
---@return tnp.DType
local function type_of(value) return storage.is_array(value) and dtypes.of(value) or dtypes.parse(value) end

takes.promote_types = "type1, type2"
---The narrowest type that holds the values of both.
---
---    print(tnp.promote_types("uint8", "int8")) --> int16
---@param type1 tnp.DTypeLike
---@param type2 tnp.DTypeLike
---@return tnp.DType
function M.promote_types(type1, type2) return dtypes.promote(dtypes.parse(type1), dtypes.parse(type2)) end

takes.result_type = "..."
---The type that arithmetic on these arrays, types and Lua values would have.
---
---    print(tnp.result_type(tnp.ones(2, "float32"), 0.5), tnp.result_type("int32", "float32"))
---    --> float32  float64
---@param ... tnp.ArrayLike|tnp.DTypeLike
---@return tnp.DType
function M.result_type(...)
  local operands = api.variadic({}, ...)
  if #operands == 0 then raise "takes at least one array or type" end
  for i, operand in ipairs(operands) do
    if type(operand) == "string" or dtypes.find(operand) then
      operands[i] = constants.scalar(0, dtypes.parse(operand))
    end
  end
  return (convert.result_type(operands))
end

local CASTINGS = { "safe", "no", "equiv", "same_kind", "unsafe" }
local KIND_RANKS = { b = 1, u = 2, i = 3, f = 4, c = 5 }

takes.can_cast = "from, to, casting?"
---Whether a rule allows one type to be converted to another.
---
---    print(tnp.can_cast("int32", "float64"), tnp.can_cast("float64", "float32")) --> true  false
---@param from tnp.DTypeLike|tnp.Array
---@param to tnp.DTypeLike
---@param casting? "no"|"equiv"|"safe"|"same_kind"|"unsafe"|table "safe" by default, which loses nothing
---@return boolean
function M.can_cast(from, to, casting)
  local source, target = type_of(from), dtypes.parse(to)
  casting = arguments.choice(casting, "casting", CASTINGS)
  if casting == "unsafe" or source == target then return true end
  if casting == "same_kind" then return KIND_RANKS[source.kind] <= KIND_RANKS[target.kind] end
  if casting ~= "safe" then return false end
  -- Promotion may choose a default float that is too narrow to be safe.
  if source.integer and target.inexact then
    return dtypes.real(target).itemsize >= math.min(2 * source.itemsize, 8)
  end
  return dtypes.promote(source, target) == target
end

---Raises an error if `casting` forbids converting an array to `dtype`. Lua values have no type, so they pass.
---@param value any
---@param dtype tnp.DType
---@param casting any "same_kind" by default
function M.check_cast(value, dtype, casting)
  casting = type(casting) == "nil" and "same_kind" or arguments.choice(casting, "casting", CASTINGS)
  if storage.is_array(value) and not M.can_cast(value, dtype, casting) then
    raise("casting %q does not turn %s into %s; convert it with astype first", casting, value.dtype, dtype)
  end
end

local SMALLEST_FIRST = {
  u = { "uint8", "uint16", "uint32", "uint64" },
  i = { "int8", "int16", "int32", "int64" },
  f = { "float16", "float32", "float64" },
  c = { "complex64", "complex128" },
}

-- NumPy's round figures for the range of each type.
local FLOAT_LIMITS = { float16 = 65000, float32 = 3.4e38, complex64 = 3.4e38 }

takes.min_scalar_type = "a"
---The narrowest type of the same kind whose range holds a single value. An array with axes gives its own
---type.
---
---    print(tnp.min_scalar_type(tnp.int64(300))) --> uint16
---@param a tnp.ArrayLike
---@return tnp.DType
function M.min_scalar_type(a)
  local x = convert.asarray(a)
  if x._ndim > 0 or dtypes.of(x).kind == "b" then return dtypes.of(x) end
  local value, kind = values.item(x, "the type"), constants.kind_of(a) or dtypes.of(x).kind
  if kind == "i" or kind == "u" then kind = value < 0 and "i" or "u" end
  local size = kind == "c" and math.max(math.abs(value.re), math.abs(value.im))
    or math.abs(tonumber(value) or 0)
  for _, name in ipairs(SMALLEST_FIRST[kind]) do
    local dtype = dtypes.parse(name)
    if dtype.integer and constants.fits(value, dtype) then return dtype end
    if size < (FLOAT_LIMITS[name] or 0) or kind == "f" and size - size ~= 0 then return dtype end
  end
  return dtypes.of(x)
end

takes.issubdtype = "dtype, family"
---Whether a type is another, or belongs to a family such as `tnp.floating`, `tnp.integer` or `tnp.number`.
---
---    print(tnp.issubdtype("uint8", tnp.integer), tnp.issubdtype("uint8", tnp.floating)) --> true  false
---@param dtype tnp.DTypeLike|tnp.Family
---@param other tnp.DTypeLike|tnp.Family
---@return boolean
function M.issubdtype(dtype, other)
  local is_family = getmetatable(dtype) == Family
  if getmetatable(other) ~= Family then
    return not is_family and dtypes.parse(dtype) == dtypes.parse(other)
  end
  return other.kinds:find(is_family and dtype.kinds or dtypes.parse(dtype).kind) ~= nil
end

local NAMED_KINDS = {
  ["signed integer"] = "i",
  ["unsigned integer"] = "u",
  ["integral"] = "iu",
  ["real floating"] = "f",
  ["complex floating"] = "c",
  ["numeric"] = "iufc",
}

takes.isdtype = "dtype, kind"
---Whether a type is of a kind, such as "integral" or "real floating", or of any in a list of kinds and types.
---
---    print(tnp.isdtype("float32", "real floating")) --> true
---@param dtype tnp.DTypeLike
---@param kind tnp.DTypeLike|tnp.DTypeLike[]
---@return boolean
function M.isdtype(dtype, kind)
  local given, found = dtypes.parse(dtype), false
  for _, entry in ipairs(type(kind) == "table" and not getmetatable(kind) and kind or { kind or false }) do
    if NAMED_KINDS[entry] then
      found = found or NAMED_KINDS[entry]:find(given.kind) ~= nil
    elseif dtypes.find(entry) then
      found = found or dtypes.find(entry) == given
    else
      raise('%s is neither a type nor a kind, such as "integral" or "real floating"', errors.show(entry))
    end
  end
  return found
end

---@class tnp.FloatInfo
---@field dtype tnp.DType
---@field bits integer
---@field eps number the gap between 1 and the next value above it
---@field epsneg number the gap between 1 and the next value below it
---@field max number
---@field min number
---@field tiny number the same as `smallest_normal`
---@field smallest_normal number
---@field smallest_subnormal number
---@field precision integer in decimal digits
---@field resolution number
---@field nmant integer bits in the fraction
---@field nexp integer bits in the exponent
---@field maxexp integer
---@field minexp integer

takes.finfo = "dtype"
---The limits of a float type, or of a complex type's parts, as a table with `.eps`, `.max`, `.min`, `.tiny`,
---`.bits` and more.
---
---    print(tnp.finfo("float16").max, tnp.finfo("float16").eps) --> 65504  0.0009765625
---@param dtype tnp.DTypeLike|tnp.Array
---@return tnp.FloatInfo
function M.finfo(dtype)
  local float = dtypes.real(type_of(dtype))
  local fraction = float.fraction_bits or raise("%s is not a float type; use iinfo for integers", float)
  local exponent = 8 * float.itemsize - 1 - fraction
  local maxexp, eps = 2 ^ (exponent - 1), 2 ^ -fraction
  local largest, tiny = math.ldexp(2 - eps, maxexp - 1), math.ldexp(1, 2 - maxexp)
  local precision = math.floor(-math.log10(eps))
  return {
    dtype = float,
    bits = 8 * float.itemsize,
    eps = eps,
    epsneg = eps / 2,
    max = largest,
    min = -largest,
    tiny = tiny,
    smallest_normal = tiny,
    smallest_subnormal = tiny * eps,
    precision = precision,
    resolution = 1 / 10 ^ precision,
    nmant = fraction,
    nexp = exponent,
    maxexp = maxexp,
    minexp = 2 - maxexp,
  }
end

---@class tnp.IntegerInfo
---@field dtype tnp.DType
---@field bits integer
---@field min integer|ffi.cdata*
---@field max integer|ffi.cdata* an FFI integer for the 64-bit types

takes.iinfo = "dtype"
---The limits of an integer type, as a table with `.min`, `.max` and `.bits`.
---
---    print(tnp.iinfo("int8").min, tnp.iinfo("int8").max) --> -128  127
---@param dtype tnp.DTypeLike|tnp.Array
---@return tnp.IntegerInfo
function M.iinfo(dtype)
  local integer = type_of(dtype)
  if not integer.integer then raise("%s is not an integer type; use finfo for floats", integer) end
  local info = { dtype = integer, bits = 8 * integer.itemsize, min = integer.least, max = integer.limit - 1 }
  if integer == dtypes.int64 then info.max = ffi.new("int64_t", integer.least) - 1 end
  if integer == dtypes.uint64 then info.max = ffi.new("uint64_t", 0) - 1 end
  return info
end

takes.iscomplexobj = "x"
---Whether the type is complex, whatever the values.
---
---    print(tnp.iscomplexobj(tnp.complex64 { 1 }), tnp.iscomplexobj { 1 }) --> true  false
---@param x tnp.ArrayLike
---@return boolean
function M.iscomplexobj(x) return convert.result_type({ x }, 1).kind == "c" end

takes.isrealobj = "x"
---Whether the type is not complex.
---
---    print(tnp.isrealobj(tnp.complex64 { 1 }), tnp.isrealobj { 1 }) --> false  true
---@param x tnp.ArrayLike
---@return boolean
function M.isrealobj(x) return not M.iscomplexobj(x) end

takes.isscalar = "value"
---Whether a value is a Lua or FFI number, a boolean or a string. As in NumPy, even a 0-d array is not.
---
---    print(tnp.isscalar(3), tnp.isscalar(tnp.array(3))) --> true  false
---@param value any
---@return boolean
function M.isscalar(value) return type(value) == "string" or constants.kind_of(value) ~= nil end

return M
