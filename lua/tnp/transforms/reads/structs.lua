-- What the FFI knows about a cdata: the bytes that it owns, its members, and the metatypes in it.
local ffi = require "ffi"

local band, rshift = bit.band, bit.rshift

local structs = {}

-- From LuaJIT's lj_ctype.h.
local STRUCT, POINTER, ARRAY, FUNCTION, TYPEDEF, ATTRIBUTE, FIELD = 1, 2, 3, 6, 7, 8, 9
local IS_REFERENCE = 0x800000

---@type fun(id: integer): { info: integer, size: integer?, sib: integer?, name: string? }
local typeinfo = (ffi --[[@as any]]).typeinfo

-- ffi.metatype keeps each type's metatable in its environment, under the negated number of the type.
local metatables_by_type = debug.getfenv(ffi.metatype)

local function kind_of(ctype) return rshift(ctype.info, 28) end
local function child_of(ctype) return band(ctype.info, 0xffff) end

---@param id integer
---@return table ctype without references, qualifiers or other names
local function plain_type(id)
  local ctype = typeinfo(id)
  local kind = kind_of(ctype)
  local is_reference = kind == POINTER and band(ctype.info, IS_REFERENCE) ~= 0
  if is_reference or kind == TYPEDEF or kind == ATTRIBUTE then return plain_type(child_of(ctype)) end
  return ctype
end

local function id_of(value)
  return tonumber(ffi.typeof(value)) --[[@as integer]]
end

---Part of a cdata's own memory, or a struct within it.
---@class tnp.Member
---@field pointer ffi.cdata*?
---@field size integer?
---@field struct ffi.cdata*?

---All of a struct or an array. A pointer has no memory of its own, and neither has a type or a number.
---@param value ffi.cdata*
---@return tnp.Member?
function structs.whole(value)
  local kind = kind_of(plain_type(id_of(value)))
  if tonumber(value) or kind ~= STRUCT and kind ~= ARRAY then return nil end
  return { pointer = ffi.cast("uint8_t *", value), size = ffi.sizeof(value) }
end

---Whether `value` is a struct of fixed size, not a reference into another, and has no finalizer to run twice.
---@param value ffi.cdata*
---@return boolean
function structs.is_copyable(value)
  local id = id_of(value)
  local metatable = metatables_by_type[-id]
  if tonumber(value) or type(metatable) == "table" and metatable.__gc then return false end
  return kind_of(typeinfo(id)) == STRUCT and ffi.sizeof(ffi.typeof(value)) ~= nil
end

---What `value[key]` reads, if that is its own memory.
---@param value any a cdata
---@param key any
---@return tnp.Member?
function structs.member(value, key)
  local whole, ctype = structs.whole(value), plain_type(id_of(value))
  if not whole or kind_of(ctype) == ARRAY then return whole end
  if type(key) ~= "string" or not ffi.offsetof(value, key) then return nil end
  local field = ctype
  while field.sib and field.name ~= key or field == ctype and field.sib do
    field = typeinfo(field.sib)
  end
  local member = field.name == key and kind_of(field) == FIELD and plain_type(child_of(field))
  if not (member and member.size) then return whole end -- a bit field, or part of an unnamed union
  if kind_of(member) == STRUCT then return { struct = value[key] } end
  return { pointer = whole.pointer + field.size, size = member.size }
end

local function collect_metatables(id, seen, list)
  local ctype = not seen[id] and typeinfo(id)
  if not ctype then return list end
  seen[id] = true
  local kind = kind_of(ctype)
  if type(metatables_by_type[-id]) == "table" then table.insert(list, metatables_by_type[-id]) end
  if kind == POINTER or kind == ARRAY or kind >= FUNCTION then
    collect_metatables(child_of(ctype), seen, list)
  end
  if ctype.sib then collect_metatables(ctype.sib, seen, list) end
  return list
end

---The metatables of a cdata or a type, and of every type that can be reached from it.
---@param value ffi.cdata*
---@return table[]
function structs.metatables(value) return collect_metatables(id_of(value), {}, {}) end

return structs
