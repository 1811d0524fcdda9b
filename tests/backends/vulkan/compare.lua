-- Runs a function on the CPU and on a GPU, and raises an error where the results differ.
local ffi = require "ffi"
local ops = require "tnp.primitives"
local tnp = require "tnp"

local compare = {}

local EPSILONS = { float16 = 2 ^ -10, float32 = 2 ^ -23, float64 = 2 ^ -52 }
local SMALLEST_NORMALS = { float16 = 0, float32 = 2 ^ -126, float64 = 2 ^ -1022 }

-- Values in [-1, 1), or for other types whole ones in [-spread, spread), quickly and repeatably.
function compare.noise(shape, dtype, seed, spread)
  local values = tnp.zeros(shape, "float64")
  local data, state = values:data(), 12345 + 7919 * (seed or 0)
  for i = 0, values.size - 1 do
    state = state * 48271 % 2147483647
    data[i] = state / 2 ^ 30 - 1
  end
  dtype = tnp[dtype or "float32"]
  if dtype == tnp.bool then return values:gt(0) end
  if dtype.kind == "c" then
    values = ops.complex(values, compare.noise(shape, "float64", (seed or 0) + 100))
  end
  if spread or dtype.kind == "i" or dtype.kind == "u" then values = ops.floor(values * (spread or 100)) end
  return ops.cast(values, dtype)
end

-- Positions within `extent`, some of them counted from the end.
function compare.positions(shape, extent, seed)
  local whole = compare.noise(shape, "int64", seed, extent)
  return ops.where(whole:ge(0), whole + 1, whole)
end

-- Which floats are further apart than `units` epsilons of `scale`. Vulkan lets a device flush
-- subnormal numbers to zero, so a tolerance also covers those.
local function floats_differ(expected, actual, units, scale)
  local name = expected.dtype.name
  expected, actual = ops.cast(expected, tnp.float64), ops.cast(actual, tnp.float64)
  local same = ops.bitwise_and(expected:eq(actual), ops.signbit(expected):eq(ops.signbit(actual)))
  if units then
    local allowed = scale * (units * EPSILONS[name]) + SMALLEST_NORMALS[name]
    same = ops.bitwise_or(expected:eq(actual), ops.absolute(expected - actual):lt(allowed))
  end
  return ops.invert(ops.bitwise_or(same, ops.bitwise_and(expected:ne(expected), actual:ne(actual))))
end

local function finite_size(x)
  local size = ops.cast(ops.absolute(x), tnp.float64)
  return ops.where(size:lt(math.huge), size, 0)
end

local function differences(expected, actual, tolerance)
  local kind = expected.dtype.kind
  if kind ~= "f" and kind ~= "c" then return ops.not_equal(expected, actual) end
  local parts = kind == "c" and { ops.real, ops.imag } or { ops.copy }
  local scale, differ = tnp.float64(tolerance.scale or 0), tnp.array(false)
  for _, part in ipairs(parts) do
    scale = ops.maximum(scale, finite_size(part(expected)))
  end
  for _, part in ipairs(parts) do
    differ = ops.bitwise_or(differ, floats_differ(part(expected), part(actual), tolerance.units, scale))
  end
  return differ
end

local function element(x, position)
  local value = ops.ravel(x)[position]
  return type(value) == "number" and ("%.17g"):format(value)
    or ffi.istype("complex", value) and ("%.9g%+.9gi"):format(value.re, value.im)
    or tostring(value)
end

-- `tolerance` is { units, scale }: epsilons of the larger of each value and the scale. With none,
-- results must be the same, down to the sign of a zero.
function compare.arrays(label, expected, actual, tolerance, arguments)
  actual = actual:to "CPU"
  local wanted, got = expected.shape .. expected.dtype.name, actual.shape .. actual.dtype.name
  if wanted ~= got then error(("%s: got %s, not %s"):format(label, got, wanted), 0) end
  local differ = ops.ravel(differences(expected, actual, tolerance or {}))
  local count = ops.sum(differ, nil, false, tnp.int64):item()
  if count == 0 then return end
  local first, inputs = ops.argmax(differ, { 1 }):item(), {}
  for _, argument in ipairs(arguments or {}) do
    if argument.size == expected.size then table.insert(inputs, element(argument, first)) end
  end
  local report = "%s: %d of %d differ; element %d is %s, not %s (from %s)"
  local values = { element(actual, first), element(expected, first), table.concat(inputs, ", ") }
  error(report:format(label, count, differ.size, first, unpack(values)), 0)
end

-- Checks `fn(unpack(arguments))` on the GPU, where it must dispatch something, against the CPU.
function compare.run(gpu, label, fn, arguments, tolerance)
  tnp.scope(function()
    local moved = {}
    for i, argument in ipairs(arguments) do
      moved[i] = argument:to(gpu)
    end
    local before = tnp.stats()
    local actual = { tnp.device(gpu, fn, unpack(moved)) }
    local after = tnp.stats()
    if after.gpu_dispatches + after.cpu_fallbacks == before.gpu_dispatches + before.cpu_fallbacks then
      error(label .. ": nothing ran on the GPU", 0)
    end
    local has_doubles = label:find "float64" or label:find "complex128"
    if after.cpu_fallbacks > before.cpu_fallbacks and not has_doubles then
      error(label .. ": fell back to the CPU", 0)
    end
    for i, expected in ipairs { fn(unpack(arguments)) } do
      compare.arrays(label, expected, actual[i], tolerance, arguments)
    end
  end)
end

return compare
