-- The bottom of the stack: hands a primitive to the core, to run now or only to be described.
local devices = require "tnp.devices"
local errors = require "tnp.errors"
local ffi = require "ffi"
local lib = require "tnp.ffi"
local memory = require "tnp.memory"
local storage = require "tnp.storage"

local blank, adopt = storage.blank, memory.adopt

local eager = {}

local Operation = ffi.typeof "tnp_operation"
local Pointers = ffi.typeof "tnp_array *[?]"

-- Enough for the typical small result, whose size is not known until the core has it.
local GUESSED_BYTES = 256

---The core's pointers to a list of arrays. The caller must hold the list until the core is done.
---@param arrays tnp.Array[]
---@return ffi.cdata*
local function pointers_to(arrays)
  local count = #arrays
  local pointers = Pointers(count + 1)
  -- The usual counts take no loop, which would keep LuaJIT from compiling the caller's.
  if count > 0 then pointers[0] = arrays[1] end
  if count > 1 then pointers[1] = arrays[2] end
  if count > 2 then
    for i = 3, count do
      pointers[i - 1] = arrays[i]
    end
  end
  return pointers
end
eager.pointers_to = pointers_to

---Where an operation runs outside a device scope: on the first GPU among its operands'.
---@param operands tnp.Array[]
---@return integer
function eager.device_of(operands)
  local count = #operands
  if count > 0 and operands[1]._device ~= 0 then return operands[1]._device end
  if count > 1 and operands[2]._device ~= 0 then return operands[2]._device end
  for i = 3, count do
    if operands[i]._device ~= 0 then return operands[i]._device end
  end
  return 0
end

---@param primitive tnp.Primitive
---@param params table?
---@param operands tnp.Array[]
---@param device integer? of the device scope
---@return ffi.cdata*|any operation
function eager.encode(primitive, params, operands, device)
  local operation = Operation()
  operation.code, operation.device = primitive.code, device or eager.device_of(operands)
  if primitive.encode then primitive.encode(operation, params) end
  return operation
end

---Has an error that surfaces after the call name the function that the user called.
---@param operation any
function eager.label(operation) ffi.copy(operation.label, (errors.caller()):sub(1, 31)) end

---@param status integer
---@param operands tnp.Array[]
local function fail(status, operands)
  for _, operand in ipairs(operands) do
    storage.check_stored(operand)
  end
  errors.check(status)
end

---Placeholders for what a primitive would return.
---@param primitive tnp.Primitive
---@param params table?
---@param operands tnp.Array[]
---@param device integer?
---@return any result a list, if the primitive describes its own results
function eager.infer(primitive, params, operands, device)
  for _, operand in ipairs(operands) do
    storage.check_usable(operand)
  end
  if primitive.describe then
    return primitive.describe(operands, params, device or eager.device_of(operands))
  end
  local result, operation = blank(0), eager.encode(primitive, params, operands, device)
  errors.check(lib.tnp_infer(operation, pointers_to(operands), #operands, result))
  return result
end

---@return tnp.Array[]
local function run_described(primitive, params, operands, device)
  local results = eager.infer(primitive, params, operands, device)
  local operation = eager.encode(primitive, params, operands, device)
  local inputs, outputs = pointers_to(operands), pointers_to(results)
  local status = lib.tnp_apply_described(operation, inputs, #operands, outputs, #results)
  if status ~= 0 then fail(status, operands) end
  for _, result in ipairs(results) do
    adopt(result)
  end
  if operation.device ~= 0 then devices.warn_of_fallback() end
  return results
end

---@param primitive tnp.Primitive
---@param params table?
---@param operands tnp.Array[]
---@param device integer?
---@return any result
function eager.run(primitive, params, operands, device)
  if primitive.run then
    local result = primitive.run(operands, params, device)
    if result then return result end
  end
  if primitive.describe then return run_described(primitive, params, operands, device) end

  local operation = eager.encode(primitive, params, operands, device)
  if primitive.checks_positions and operation.device ~= 0 then eager.label(operation) end
  local result, inputs = blank(primitive.view and 0 or GUESSED_BYTES), pointers_to(operands)
  local status = lib.tnp_apply(operation, inputs, #operands, result)
  if status ~= 0 and memory.reclaimed(status) then
    result = blank(0)
    status = lib.tnp_apply(operation, inputs, #operands, result)
  end
  if status ~= 0 then fail(status, operands) end
  if operation.device ~= 0 then devices.warn_of_fallback() end
  return adopt(result, operands[1])
end

---Runs an update, a scatter or an elementwise primitive into its first operand.
---@param primitive tnp.Primitive
---@param params table?
---@param operands tnp.Array[]
function eager.run_in_place(primitive, params, operands)
  local operation = eager.encode(primitive, params, operands, operands[1]._device)
  if primitive.checks_positions and operation.device ~= 0 then eager.label(operation) end
  local status = lib.tnp_apply_in_place(operation, pointers_to(operands), #operands)
  if status ~= 0 then fail(status, operands) end
  if operation.device ~= 0 then devices.warn_of_fallback() end
end

---Broadcasts and casts `source` into `target`.
---@param target tnp.Array
---@param source tnp.Array
function eager.assign(target, source)
  local status = lib.tnp_assign(target, source)
  if status ~= 0 then fail(status, { target, source }) end
end

return eager
