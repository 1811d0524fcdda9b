-- An array's elements as Lua values.
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local eager = require "tnp.runtime.eager"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local memory = require "tnp.runtime.memory"
local shapes = require "tnp.runtime.shapes"

local values = {
  ---How often `on_host` has been called, which tells a loop whether its body looked at any data.
  reads = 0,
}

local Complex128 = ffi.typeof "complex double"

---@param bits integer
---@param dtype tnp.DType a narrow float
---@return number
local function decode_narrow(bits, dtype)
  local unit = 2 ^ dtype.fraction_bits
  local sign, magnitude, top = bits >= 0x8000 and -1 or 1, bits % 0x8000, 0x8000 / unit - 1
  local exponent, fraction = math.floor(magnitude / unit), magnitude % unit / unit
  if exponent == top then return fraction == 0 and sign * math.huge or 0 / 0 end
  return sign * math.ldexp(exponent == 0 and 2 * fraction or 1 + fraction, exponent - (top - 1) / 2)
end

local Words, Floats, Doubles = ffi.typeof "int32_t *", ffi.typeof "float *", ffi.typeof "double *"
local HIGH_WORD = ffi.abi "le" and 1 or 0

---@param word integer the top one of a float
---@return integer
local function negated(word) return (bit.bxor(word, 0x80000000)) end

---LuaJIT keeps its type tags in the payloads of negative NaNs, so loading one from memory could give nil
---or a wild reference. Those are found by their bits.
---@param address ffi.cdata*
---@param index integer|ffi.cdata*
---@param itemsize integer
---@return number
local function read_float(address, index, itemsize)
  local words = ffi.cast(Words, address)
  if itemsize == 4 then
    return negated(words[index]) > 0x7F800000 and 0 / 0 or ffi.cast(Floats, address)[index]
  end
  return negated(words[2 * index + HIGH_WORD]) > 0x7FF00000 and 0 / 0 or ffi.cast(Doubles, address)[index]
end

---The element of a stored CPU array that is `offset` elements past its first.
---@param x tnp.Array
---@param offset integer|ffi.cdata*
---@return any
function values.read(x, offset)
  local dtype, address = dtypes.of(x), x._address
  if dtype.kind == "f" and dtype.itemsize > 2 then return read_float(address, offset, dtype.itemsize) end
  if dtype.kind == "c" then
    local size = dtype.itemsize / 2
    return Complex128(read_float(address, 2 * offset, size), read_float(address, 2 * offset + 1, size))
  end
  local value = ffi.cast(dtype.pointer, address)[offset]
  if dtype.kind == "f" then return decode_narrow(value, dtype) end
  if dtype.kind == "b" then return value ~= 0 end
  if dtype.itemsize < 8 then return value end
  local number = tonumber(value) --[[@as number]]
  if math.abs(number) < 2 ^ 53 or number < dtype.limit and value == number then return number end
  return value
end

---The same values, contiguous and on the CPU, where no transform sees them. Often `x` itself.
---@param x tnp.Array
---@param need? string what depends on the values, for the error if there are none
---@return tnp.Array
function values.on_host(x, need)
  dispatch.check_readable(x, need)
  values.reads = values.reads + 1
  if x._device == 0 and x._contiguous ~= 0 then return x end
  local copy = memory.allocate(shapes.of(x), dtypes.of(x))
  eager.assign(copy, x)
  return copy
end

---@param x tnp.Array of one element
---@param need? string
---@return any
function values.item(x, need)
  if x._size ~= 1 then
    errors.raise("an array of shape %s is not one value; index it, or use tolist", shapes.text_of(x))
  end
  local host = values.on_host(x, need)
  local value = values.read(host, 0)
  memory.hold(host)
  return value
end

---@param x tnp.Array
---@return any
function values.tolist(x)
  local host, shape, taken = values.on_host(x), shapes.of(x), -1
  local function nest(axis)
    if axis > #shape then
      taken = taken + 1
      return values.read(host, taken)
    end
    local list = {}
    for i = 1, shape[axis] do
      list[i] = nest(axis + 1)
    end
    return list
  end
  return (nest(1))
end

return values
