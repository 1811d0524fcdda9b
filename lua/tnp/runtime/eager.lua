-- The bottom of the stack: hands a primitive to the core, to run now or only to be described.
local devices = require "tnp.runtime.devices"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local memory = require "tnp.runtime.memory"
local storage = require "tnp.runtime.storage"

local blank, adopt = storage.blank, memory.adopt

local eager = {}

local Operation = ffi.typeof "tnp_operation" --[[@as fun(): any]]
local Pointers = ffi.typeof "tnp_array *[?]"

local GUESSED_BYTES = 256

---@param arrays tnp.Array[]
---@param pointers any
---@return ffi.cdata* pointers
local function point_at(arrays, pointers)
  local count = #arrays
  if count > 0 then pointers[0] = arrays[1] end
  if count > 1 then pointers[1] = arrays[2] end
  if count > 2 then pointers[2] = arrays[3] end
  for i = 4, count do
    pointers[i - 1] = arrays[i]
  end
  return pointers
end

---The core's pointers to a list of arrays. The caller must hold the list until the core is done.
---@param arrays tnp.Array[]
---@return ffi.cdata*
local function pointers_to(arrays) return point_at(arrays, Pointers(#arrays + 1)) end
eager.pointers_to = pointers_to

---Where an operation runs outside a device scope: on the first GPU among its operands'.
---@param operands tnp.Array[]
---@return integer
function eager.device_of(operands)
  local count = #operands
  if count > 0 and operands[1]._device ~= 0 then return operands[1]._device end
  if count > 1 and operands[2]._device ~= 0 then return operands[2]._device end
  if count > 2 and operands[3]._device ~= 0 then return operands[3]._device end
  for i = 4, count do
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
local function label(operation) ffi.copy(operation.label, (errors.caller()):sub(1, 31)) end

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

-- Allocation is most of a small operation's cost, so one struct is reused. If a finalizer runs an operation while
-- it is in use, that allocates its own.
local Call = ffi.typeof "struct { tnp_operation operation; tnp_array *operands[3]; }"
local spare_call = Call() --[[@as any]]

---@return any call, any operation, ffi.cdata* pointers to the operands
local function borrow_call(primitive, params, operands, device)
  local call = spare_call or Call() --[[@as any]]
  spare_call = nil
  local operation = call.operation
  operation.code, operation.device, operation.count = primitive.code, device, 0
  if primitive.encode then primitive.encode(operation, params) end
  if primitive.can_fail and operation.device ~= 0 then label(operation) end
  return call, operation, point_at(operands, #operands <= 3 and call.operands or Pointers(#operands))
end

local function return_call(call, status, operands)
  local device = call.operation.device
  spare_call = call
  if status ~= 0 then fail(status, operands) end
  if device ~= 0 then devices.warn_of_fallback() end
end

---Room for a result whose size only the core knows. If it is too little, the core allocates.
---@param operand tnp.Array?
---@return integer
local function guess_bytes(operand)
  local bytes = operand and operand._size * 8 or GUESSED_BYTES
  return bytes < GUESSED_BYTES and bytes + 8 or GUESSED_BYTES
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

  local call, operation, inputs =
    borrow_call(primitive, params, operands, device or eager.device_of(operands))
  local result = blank(primitive.view and 0 or guess_bytes(operands[1]))
  local status = lib.tnp_apply(operation, inputs, #operands, result)
  if status ~= 0 and memory.reclaimed(status) then
    status = lib.tnp_apply(operation, inputs, #operands, result)
  end
  return_call(call, status, operands)
  return (adopt(result, operands[1]))
end

---Runs an update, a scatter or an elementwise primitive into its first operand.
---@param primitive tnp.Primitive
---@param params table?
---@param operands tnp.Array[]
function eager.run_in_place(primitive, params, operands)
  local call, operation, inputs = borrow_call(primitive, params, operands, operands[1]._device)
  return_call(call, lib.tnp_apply_in_place(operation, inputs, #operands), operands)
end

---Broadcasts and casts `source` into `target`.
---@param target tnp.Array
---@param source tnp.Array
function eager.assign(target, source)
  local status = lib.tnp_assign(target, source)
  if status ~= 0 then fail(status, { target, source }) end
end

return eager
