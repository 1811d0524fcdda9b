-- A tensor is an array as plain Lua data: { dtype, shape, values }, with the values flat in C order
-- and a complex number as two. It crosses into tnp as bytes, so that few functions are trusted.
local ffi = require "ffi"
local tnp = require "tnp"

local tensor = {}

local STORAGE = {
  bool = "uint8_t",
  float16 = "uint16_t",
  float32 = "float",
  float64 = "double",
  complex64 = "float",
  complex128 = "double",
}
tensor.NAN = math.abs(0 / 0) -- with the sign bit clear, as NumPy's is

local function storage_of(dtype) return STORAGE[dtype] or dtype .. "_t" end
function tensor.is_complex(t) return t.dtype:match "^complex" ~= nil end
function tensor.is_inexact(t) return tensor.is_complex(t) or t.dtype:match "^float" ~= nil end
function tensor.width(t) return tensor.is_complex(t) and 2 or 1 end

function tensor.size(shape)
  local size = 1
  for _, length in ipairs(shape) do
    size = size * length
  end
  return size
end

function tensor.with(t, changes) return setmetatable(changes, { __index = t }) end

local function to_half(number)
  if number ~= number then return 0x7E00 end
  local sign, magnitude = 1 / number < 0 or number < 0, math.abs(number)
  local bits = 0x7C00
  if magnitude < math.huge then
    local exponent = math.max(select(2, math.frexp(magnitude)), -13)
    local significand = magnitude * 2 ^ (11 - exponent) + 2 ^ 52 - 2 ^ 52 -- ties round to even
    bits = magnitude == 0 and 0 or (exponent + 13) * 1024 + significand
  end
  return (sign and 0x8000 or 0) + math.min(bits, 0x7C00)
end

local function from_half(bits)
  local exponent, fraction = math.floor(bits / 1024) % 32, bits % 1024
  local magnitude = (1024 + fraction) * 2 ^ (exponent - 25)
  if exponent == 0 then magnitude = fraction * 2 ^ -24 end
  if exponent == 31 then magnitude = fraction == 0 and math.huge or tensor.NAN end
  return bits >= 0x8000 and -magnitude or magnitude
end

local function encode(dtype, values)
  local buffer = ffi.new(storage_of(dtype) .. "[?]", #values)
  for i, value in ipairs(values) do
    buffer[i - 1] = dtype == "float16" and to_half(value) or value
  end
  return ffi.string(buffer, ffi.sizeof(buffer))
end

-- LuaJIT would take a negative NaN's payload for a type tag. This is the top word of minus infinity.
local MINUS_INFINITY = { float = 0xFF800000, double = 0xFFF00000 }

local function clear_payloads(buffer, storage, count)
  local words, stride = ffi.cast("uint32_t *", buffer), ffi.sizeof(storage) / 4
  for i = 1, count do
    if words[i * stride - 1] > MINUS_INFINITY[storage] then buffer[i - 1] = 0 / 0 end
  end
end

local function decode(dtype, bytes)
  local storage = storage_of(dtype)
  local count = #bytes / ffi.sizeof(storage)
  local buffer, values = ffi.new(storage .. "[?]", count), {}
  ffi.copy(buffer, bytes, #bytes)
  if MINUS_INFINITY[storage] then clear_payloads(buffer, storage, count) end
  for i = 1, count do
    local value = buffer[i - 1]
    if dtype == "float16" then value = from_half(value) end
    local number = tonumber(value)
    values[i] = math.abs(number) < 2 ^ 53 and number or value
  end
  return values
end

-- The values as the type holds them, rather than as their shortest decimals.
function tensor.rounded(dtype, values) return decode(dtype, encode(dtype, values)) end

local function with_last(shape, length)
  local changed = { unpack(shape) }
  changed[#changed] = length
  return changed
end

-- Each layout gives the shape of a base, the Lua that views the tensor in it, and where in the base
-- the element goes that is at a row and column (from 0) of the tensor's last axis.
local LAYOUTS = {}

function LAYOUTS.reversed(shape, n)
  return shape, '%s["..., ::-1"]', function(row, column) return row * n + n - 1 - column end
end

function LAYOUTS.strided(shape, n)
  return with_last(shape, 2 * n), '%s["..., ::2"]', function(row, column) return 2 * (row * n + column) end
end

function LAYOUTS.cropped(shape, n)
  return with_last(shape, n + 1), '%s["..., 2:"]', function(row, column) return row * (n + 1) + column + 1 end
end

function LAYOUTS.transposed(shape)
  local reversed = {}
  for axis, length in ipairs(shape) do
    reversed[#shape + 1 - axis] = length
  end
  return reversed,
    "%s.T",
    function(row, column)
      local place = column
      for axis = #shape - 1, 1, -1 do
        place = place * shape[axis] + row % shape[axis]
        row = math.floor(row / shape[axis])
      end
      return place
    end
end

function LAYOUTS.broadcast(shape, n)
  local base = { 1, unpack(shape, 2) }
  local view = "tnp.broadcast_to(%s, {" .. table.concat(shape, ", ") .. "})"
  return base, view, function(row, column) return (row * n + column) % tensor.size(base) end
end

local function lay_out(t)
  if not t.layout then return t, "%s" end
  local length, width = t.shape[#t.shape], tensor.width(t)
  local shape, view, place = LAYOUTS[t.layout](t.shape, length)
  local values = {}
  for i = 1, tensor.size(shape) * width do
    values[i] = t.dtype == "bool" and 1 or 77 -- shows in the result if a gap is read
  end
  for i = 0, tensor.size(t.shape) - 1 do
    local target = place(math.floor(i / length), i % length)
    for part = 1, width do
      values[target * width + part] = t.values[i * width + part]
    end
  end
  return { dtype = t.dtype, shape = shape, values = values }, view
end

function tensor.to_array(t)
  local base, view = lay_out(t)
  local array = tnp.frombuffer(encode(t.dtype, base.values), t.dtype):reshape(base.shape)
  if not t.layout then return array end
  return assert(loadstring("local tnp, base = ... return " .. view:format "base"))(tnp, array)
end

function tensor.from_array(array)
  local dtype, shape = array.dtype.name, {}
  for axis = 1, array.ndim do
    shape[axis] = array.shape[axis]
  end
  return { dtype = dtype, shape = shape, values = decode(dtype, array:tobytes()) }
end

local function spell_number(number)
  if number ~= number then return "tnp.nan" end
  if type(number) == "cdata" then return tostring(number) end
  if math.abs(number) == math.huge then return number > 0 and "tnp.inf" or "-tnp.inf" end
  local short = tostring(number)
  return short == "-0" and "-0.0" or tonumber(short) == number and short or ("%.17g"):format(number)
end

function tensor.spell_element(t, i)
  if t.dtype == "bool" and (t.values[i] == 0 or t.values[i] == 1) then return tostring(t.values[i] == 1) end
  if not tensor.is_complex(t) then return spell_number(t.values[i]) end
  local real, imaginary = spell_number(t.values[2 * i - 1]), spell_number(t.values[2 * i])
  return ('ffi.new("complex", %s, %s)'):format(real, imaginary)
end

function tensor.spell_values(t, most)
  local elements, size = {}, tensor.size(t.shape)
  for i = 1, math.min(size, most) do
    elements[i] = tensor.spell_element(t, i)
  end
  return "{" .. table.concat(elements, ", ") .. (size > most and " --[[ and more ]]}" or "}")
end

-- Lua code that makes the same array, with the same strides.
function tensor.spell(t)
  local base, view = lay_out(t)
  local code = ('tnp.array(%s, "%s")'):format(tensor.spell_values(base, 80), t.dtype)
  if #base.shape ~= 1 then code = ("%s:reshape({%s})"):format(code, table.concat(base.shape, ", ")) end
  return view:format(code)
end

return tensor
