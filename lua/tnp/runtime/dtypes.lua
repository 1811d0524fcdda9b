-- The element types, and NumPy 2's rules for combining them.
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local lib = require "tnp.base.ffi"

---@class tnp.DType
---@field name string
---@field kind "b"|"i"|"u"|"f"|"c" as in NumPy
---@field itemsize integer
---@field code integer the core's tnp_dtype
---@field pointer ffi.ctype* to one element; a narrow float is seen as its bits
---@field inexact boolean float or complex
---@field integer boolean signed or unsigned
---@field narrow boolean only stored: arithmetic widens it to float32
---@field fraction_bits integer for a float type, how many it stores
---@field least number for an integer type
---@field limit number for an integer type, one more than its greatest value
---@overload fun(value: tnp.ArrayLike): tnp.Array

---@alias tnp.DTypeLike tnp.DType|string|table

---Each type is here under its name, as in `dtypes.float32`.
---@class tnp.dtypes
---@field [string] tnp.DType
local dtypes = {}

---@type table<integer, tnp.DType>
local by_code = {}
---@type table<any, tnp.DType>
local by_name = {}
dtypes.by_code = by_code

local FRACTION_BITS = { bfloat16 = 7, float16 = 10, float32 = 23, float64 = 52 }

local DType = { __tnp_leaf = true }
function DType.__tostring(dtype) return dtype.name end
function DType.__concat(a, b) return tostring(a) .. tostring(b) end

---Has `dtype(value)` call `convert(value, dtype)`, which belongs to a later layer.
---@param convert fun(value: any, dtype: tnp.DType): tnp.Array
function dtypes.set_constructor(convert)
  function DType.__call(dtype, value) return convert(value, dtype) end
end

---@param code integer
---@param row any the core's tnp_type_info
local function define(code, row)
  local name, kind, itemsize = ffi.string(row.name), string.char(row.kind), row.size
  local dtype = setmetatable({
    name = name,
    kind = kind,
    itemsize = itemsize,
    code = code,
    pointer = ffi.typeof((kind == "c" and "complex %s *" or "%s *"):format(ffi.string(row.c_type))),
    inexact = kind == "f" or kind == "c",
    integer = kind == "i" or kind == "u",
    narrow = row.computes_in ~= code,
    fraction_bits = FRACTION_BITS[name],
    least = kind == "i" and -2 ^ (8 * itemsize - 1) or 0,
    limit = 2 ^ (8 * itemsize - (kind == "i" and 1 or 0)),
  }, DType)
  dtypes[name], by_code[code], by_name[name], by_name[dtype] = dtype, dtype, dtype, dtype
end

for code = 0, math.huge do
  local row = lib.tnp_type_at(code)
  if row == nil then break end
  define(code, row)
end

---What a Lua number becomes, and what stands in wherever NumPy turns integers into float64.
dtypes.default_float = dtypes.float64

---@param x tnp.Array|any an array
---@return tnp.DType
function dtypes.of(x) return by_code[x._dtype] end

---The type that `value` is or names, or nil.
---@param value any
---@return tnp.DType?
function dtypes.find(value) return by_name[value] end

-- Hints for a call such as `zeros(2, 3)`, where missing braces put another value in the place of the type.
local HINTS = {
  number = ". A shape is one list, as in { 2, 3 }",
  cdata = ". Several arrays go in one list, as in { a, b }",
}

---The type that a user's argument is or names. `default` stands in for nil.
---@param value any
---@param default? tnp.DType
---@return tnp.DType
function dtypes.parse(value, default)
  if default and type(value) == "nil" then return default end
  return by_name[value]
    or errors.raise(
      '%s is not a type; use one such as tnp.float32 or "int64"%s',
      errors.show(value),
      HINTS[type(value)] or ""
    )
end

---The type of this kind and size, or nil.
---@param kind string
---@param itemsize integer
---@return tnp.DType?
local function sized(kind, itemsize)
  local prefix = ({ i = "int", u = "uint", f = "float", c = "complex" })[kind]
  return by_name[prefix .. 8 * itemsize]
end

---The type of a complex type's parts; any other type itself.
---@param dtype tnp.DType
---@return tnp.DType
function dtypes.real(dtype)
  if dtype.kind ~= "c" then return dtype end
  return dtype == dtypes.complex64 and dtypes.float32 or dtypes.float64
end

---The narrowest inexact type that holds the values of `dtype`, as `sqrt` would choose it.
---@param dtype tnp.DType
---@return tnp.DType
function dtypes.inexact(dtype)
  if dtype.inexact then return dtype end
  return dtype.itemsize <= 2 and sized("f", 2 * dtype.itemsize) or dtypes.default_float
end

---The narrowest complex type that holds the values of `dtype`.
---@param dtype tnp.DType
---@return tnp.DType
function dtypes.complex(dtype)
  return dtypes.real(dtypes.inexact(dtype)).itemsize <= 4 and dtypes.complex64 or dtypes.complex128
end

---The type in which sums and products of `dtype` are taken.
---@param dtype tnp.DType
---@return tnp.DType
function dtypes.accumulator(dtype)
  if dtype.inexact then return dtype end
  return dtype.kind == "u" and dtypes.uint64 or dtypes.int64
end

---@param a tnp.DType
---@param b tnp.DType
---@return tnp.DType
function dtypes.promote(a, b)
  if a == b or b.kind == "b" then return a end
  if a.kind == "b" then return b end
  if a.narrow and b.narrow then return dtypes.float32 end
  if a.kind == b.kind then return a.itemsize > b.itemsize and a or b end
  if a.integer and b.integer then
    local signed, unsigned = a.kind == "i" and a or b, a.kind == "u" and a or b
    return sized("i", math.max(signed.itemsize, 2 * unsigned.itemsize)) or dtypes.default_float
  end
  if a.narrow and b.itemsize == 1 or b.narrow and a.itemsize == 1 then return a.narrow and a or b end
  local float = dtypes.promote(dtypes.real(dtypes.inexact(a)), dtypes.real(dtypes.inexact(b)))
  return (a.kind == "c" or b.kind == "c") and dtypes.complex(float) or float
end

---The kind of Python value that a Lua value acts as.
---@alias tnp.WeakKind "b"|"i"|"f"|"c"

---The type of an array's result with weak values of this kind.
---@param dtype tnp.DType
---@param kind tnp.WeakKind
---@return tnp.DType
function dtypes.promote_weak(dtype, kind)
  if kind == "c" then return dtypes.complex(dtype.inexact and dtype or dtypes.default_float) end
  if kind == "f" and not dtype.inexact then return dtypes.default_float end
  if kind == "i" and dtype.kind == "b" then return dtypes.int64 end
  return dtype
end

---The type of weak values with no array beside them.
---@param kind tnp.WeakKind
---@return tnp.DType
function dtypes.alone(kind)
  if kind == "b" then return dtypes.bool end
  return kind == "c" and dtypes.complex(dtypes.default_float) or dtypes.default_float
end

return dtypes
