-- The core through its bare FFI declarations, with none of the Lua modules in between.
local ffi = require "ffi"

local lib = ffi.load(package.searchpath("libtnp", package.cpath))
ffi.cdef "const char *tnp_declarations(void);"
ffi.cdef(ffi.string(lib.tnp_declarations()))

local raw = { lib = lib }

function raw.check(status)
  if status ~= lib.TNP_OK then error(ffi.string(lib.tnp_last_error()), 0) end
end

function raw.blank() return ffi.gc(ffi.new "tnp_array", lib.tnp_release) end

function raw.placeholder(shape, dtype)
  local array = raw.blank()
  local lengths = ffi.new("int64_t[?]", #shape, shape)
  raw.check(lib.tnp_describe(array, 0, dtype or lib.TNP_FLOAT64, #shape, lengths))
  return array
end

-- A float64 array that holds 1, 2, 3 and so on.
function raw.counting(shape)
  local array = raw.placeholder(shape)
  raw.check(lib.tnp_allocate(array))
  for i = 1, array.size do
    ffi.cast("double *", array.address)[i - 1] = i
  end
  return array
end

function raw.values(array)
  local buffer, values = ffi.new("double[?]", array.size), {}
  raw.check(lib.tnp_array_read(array, buffer, array.size * 8))
  for i = 1, array.size do
    values[i] = buffer[i - 1]
  end
  return values
end

-- `parameters` holds the operation's values as a list, and its other fields by name.
function raw.operation(name, parameters)
  return ffi.new("tnp_operation", {
    code = lib.tnp_opcode(name),
    dtype = parameters.dtype or lib.TNP_FLOAT64,
    axis = parameters.axis,
    count = #parameters,
    values = { parameters[1] or 0, parameters[2] or 0, unpack(parameters, 3) },
  })
end

function raw.pointers(arrays) return ffi.new("const tnp_array *[?]", #arrays, arrays) end

function raw.apply(name, operands, parameters)
  local result = raw.blank()
  raw.check(lib.tnp_apply(raw.operation(name, parameters or {}), raw.pointers(operands), #operands, result))
  return result
end

function raw.apply_in_place(name, operands, parameters)
  local pointers = ffi.new("tnp_array *[?]", #operands, operands)
  raw.check(lib.tnp_apply_in_place(raw.operation(name, parameters or {}), pointers, #operands))
end

function raw.counter(name) return lib.tnp_read_counter(lib[name]) end

return raw
