-- Checks of each elementwise operation and cast, at awkward values and in all their pairs.
local bit = require "bit"
local compare = require "tests.backends.vulkan.compare"
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local ops = require "tnp.primitives"
local tnp = require "tnp"

local function words(text)
  local list = {}
  for word in text:gmatch "%S+" do
    list[#list + 1] = word
  end
  return list
end

local TYPES = words [[bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64
  complex64 complex128]]
local EXACT = {
  words "negative sign floor ceil trunc rint signbit invert real imag conjugate",
  words [[maximum minimum lead copysign nextafter gcd equal not_equal less less_equal bitwise_and bitwise_or
    bitwise_xor left_shift right_shift complex threefry]],
}
local ROUNDED = {
  words [[absolute sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh
    tanh arcsinh arccosh arctanh erfc]],
  words "add subtract multiply weigh divide floor_divide remainder fmod power arctan2 hypot",
}

local INTEGERS = { 0, 1, 2, 3, 7, 8, 10, 25, 31, 32, 33, 63, 64, 127, 128, 255, 32767, 65535, 16777217 }
local LONG_INTEGERS = { 2 ^ 31 - 1, 2 ^ 31, 2 ^ 32 - 1, 2 ^ 32, 0x123456789ABCD }
local REALS = { 0, 1e-30, 1e-6, 0.1, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 7, 20.5, 88, 100, 65519, 65520, 2 ^ 31 }
local LARGE_REALS = { 1e10, 2 ^ 63, 2 ^ 64, 1e30, 3e38, math.huge }
local COMPLEX_PARTS = { 0, 1e-20, 0.3, 1, 2, 30, 1e10 }

local function with_negatives(dtype, ...)
  local parts = {}
  for _, list in ipairs { ... } do
    table.insert(parts, tnp.array(list, dtype))
    table.insert(parts, -tnp.array(list, dtype))
  end
  return ops.concatenate(parts, 1)
end

local function all_pairs(x)
  local shape = { x.size, x.size }
  return ops.ravel(ops.broadcast(x:reshape(-1, 1), shape)), ops.ravel(ops.broadcast(x, shape))
end

local function awkward_values(name, arity)
  local dtype = tnp[name]
  local values
  if dtype.kind == "c" then
    local parts = with_negatives("float64", COMPLEX_PARTS)
    if arity == 1 then parts = ops.concatenate({ parts, tnp.array { math.huge, -math.huge, 0 / 0 } }, 1) end
    values = ops.complex(all_pairs(arity == 1 and parts or tnp.array { 0, 0.3, -1, 2, -3 }))
  elseif dtype.kind == "f" then
    local noise = compare.noise({ 20 }, "float64") * 10
    values = ops.concatenate({ with_negatives("float64", REALS, LARGE_REALS, { 0 / 0 }), noise }, 1)
  else
    local lowest = ffi.new("int64_t", -2 ^ 63)
    local ends = { lowest, lowest + 1, ffi.new("int64_t", 2 ^ 53 + 2 ^ 29) + 1 }
    values = with_negatives("int64", INTEGERS, LONG_INTEGERS, ends)
  end
  return ops.cast(values, dtype)
end

local function takes(operation, name)
  return bit.band(lib.tnp_operation_types(lib.tnp_opcode(operation)), 2 ^ lib["TNP_" .. name:upper()]) ~= 0
end

local function tolerance_for(operation, name)
  -- A complex power is an exponential, which magnifies the error of its argument.
  return { units = operation == "power" and tnp[name].kind == "c" and 32 or 8 }
end

-- A negative power of an integer is an error on the CPU.
local function operation_for(name, dtype)
  if name ~= "power" or dtype.kind ~= "i" then return ops[name] end
  return function(x, y) return ops.power(x, ops.maximum(y, 0)) end
end

local function check_operations(gpu, name)
  local failures = {}
  for _, group in ipairs { EXACT, ROUNDED } do
    for arity, operations in ipairs(group) do
      local values = awkward_values(name, arity)
      local arguments = arity == 1 and { values } or { all_pairs(values) }
      for _, operation in ipairs(operations) do
        if takes(operation, name) then
          local tolerance = group == ROUNDED and tolerance_for(operation, name) or nil
          local _, failure = pcall(
            compare.run,
            gpu,
            operation .. " " .. name,
            operation_for(operation, tnp[name]),
            arguments,
            tolerance
          )
          failures[#failures + 1] = failure
        end
      end
    end
  end
  if #failures > 0 then error(table.concat(failures, "\n"), 0) end
end

local function check_casts(gpu, name)
  local function cast_to_all(x)
    local results = {}
    for i, target in ipairs(TYPES) do
      results[i] = ops.copy(ops.cast(x, tnp[target]))
    end
    return unpack(results)
  end
  local values = awkward_values(name, 1)
  if tnp[name].kind == "f" then
    local subnormal =
      with_negatives("float64", { 6e-8, 3e-8, 2.9e-8, 1e-40, 7.1e-46, 1e-310, 1 + 2 ^ -11 + 2 ^ -40 })
    values = ops.concatenate({ values, ops.cast(subnormal, values.dtype) }, 1)
  end
  compare.run(gpu, "casts, float64 among them, of " .. name, tnp.compile(cast_to_all), { values })
end

local REQUIRED = { bool = true, int32 = true, int64 = true, float32 = true }

local checks = {}
for _, name in ipairs(TYPES) do
  local long = not REQUIRED[name]
  if name ~= "float16" then
    table.insert(
      checks,
      { "operations on " .. name, function(gpu) check_operations(gpu, name) end, long = long }
    )
  end
  table.insert(checks, { "casts of " .. name, function(gpu) check_casts(gpu, name) end })
end
return checks
