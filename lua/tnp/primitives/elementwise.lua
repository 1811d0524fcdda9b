-- Makes an elementwise operation from its name, its type rule and its partial derivatives.
local constants = require "tnp.runtime.constants"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local lib = require "tnp.base.ffi"
local luajit = require "tnp.base.luajit"
local memory = require "tnp.runtime.memory"
local ops = require "tnp.primitives.ops"
local primitive = require "tnp.primitives.primitive"
local scopes = require "tnp.runtime.scopes"
local storage = require "tnp.runtime.storage"
local weak = require "tnp.runtime.weak"

local adopt, apply, blank, is_array = memory.adopt, dispatch.apply, storage.blank, storage.is_array
local float32 = dtypes.float32
local INLINE_BYTES = storage.INLINE_BYTES

local elementwise = {}

---The primitive behind each operation, by name.
---@type table<string, tnp.Primitive>
elementwise.primitives = {}

---The type to compute in, given the operands' common one.
---@alias tnp.TypeRule fun(dtype: tnp.DType, all_whole: boolean): tnp.DType

---The gradient of one operand, before it is summed over broadcast axes: of (g, x, result) for one
---operand, and of (g, x, y, result) for two.
---@alias tnp.Partial fun(g: tnp.Array, ...: tnp.Array): tnp.Array

---@type tnp.TypeRule
function elementwise.same(dtype) return dtype end

---@type tnp.TypeRule
function elementwise.inexact(dtype) return dtypes.inexact(dtype) end

---@type tnp.TypeRule
function elementwise.numeric(dtype) return dtype == dtypes.bool and dtypes.int8 or dtype end

---For operations on integers only, which would otherwise refuse plain Lua numbers.
---@type tnp.TypeRule
function elementwise.integral(dtype, all_whole) return all_whole and dtype.inexact and dtypes.int64 or dtype end

---@param x tnp.Array
---@return tnp.Array
local function room_for_result_like(x)
  local bytes = x._size * x._itemsize
  return (blank(bytes <= INLINE_BYTES and bytes or 0))
end

-- The fast path (core/eager/shortcut.c) takes CPU operands of one type. These return nil for anything else.

local function try_unary(code, x)
  local result = room_for_result_like(x)
  if lib.tnp_try_elementwise(code, x, nil, 0, result) ~= 0 then return (adopt(result)) end
end

local function try_binary(code, x, y)
  local result, done
  if is_array(x) then
    if is_array(y) then
      result = room_for_result_like(x._size >= y._size and x or y)
      done = lib.tnp_try_elementwise(code, x, y, 0, result)
    elseif type(y) == "number" then
      result = room_for_result_like(x)
      done = lib.tnp_try_elementwise(code, x, nil, y, result)
    end
  elseif type(x) == "number" and is_array(y) then
    result = room_for_result_like(y)
    done = lib.tnp_try_elementwise(code, nil, y, x, result)
  end
  if done == 1 then return (adopt(result)) end
end

---@param partials tnp.Partial[]
---@return tnp.VJP
local function vjp_from(partials)
  if #partials == 0 then return primitive.no_gradient end
  local first, second = partials[1], partials[2]
  return function(g, operands, result, _, wanted)
    local x, y = operands[1], operands[2]
    if not y then return { first(g, x, result) } end
    return {
      wanted[1] and ops.sum_like(first(g, x, y, result), x) or nil,
      wanted[2] and second and ops.sum_like(second(g, x, y, result), y) or nil,
    }
  end
end

---Lines the mapped operands up so that their batch axes broadcast with each other only.
---@param operands tnp.Array[]
---@param mapped boolean[]
---@return tnp.Array[]
function elementwise.align(operands, mapped)
  local ndim, aligned = 0, {}
  for i, operand in ipairs(operands) do
    ndim = math.max(ndim, operand._ndim + (mapped[i] and 0 or 1))
  end
  for i, operand in ipairs(operands) do
    aligned[i] = mapped[i] and ops.pad_rank(operand, ndim, 2) or operand
  end
  return aligned
end

local LINEAR = { add = true, subtract = true, negative = true }

---@param name string
---@param partials tnp.Partial[]
---@return tnp.Primitive record, table<integer, boolean> takes by type code
local function define(name, partials)
  local record
  record = primitive.define {
    name = name,
    reads = name == "multiply" and primitive.reads_the_other or nil,
    linear = LINEAR[name],
    vjp = vjp_from(partials),
    batch = function(operands, mapped) return apply(record, nil, elementwise.align(operands, mapped)) end,
    run = function(operands, _, device)
      if device and device ~= 0 then return nil end
      if operands[2] then return (try_binary(record.code, operands[1], operands[2])) end
      return (try_unary(record.code, operands[1]))
    end,
  }
  elementwise.primitives[name] = record

  local takes, bits = {}, lib.tnp_operation_types(record.code)
  for code = 0, #dtypes.by_code do
    takes[code] = bit.band(bits, bit.lshift(1, code)) ~= 0
  end
  return record, takes
end
luajit.for_loading(define)

---@param record tnp.Primitive
---@param takes table<integer, boolean>
---@param type_rule tnp.TypeRule
---@param values tnp.ArrayLike[]
---@param count integer
---@return tnp.Array
local function promote_and_apply(record, takes, type_rule, values, count)
  scopes.leave_fast_path()
  local is_float_pair = count == 2 and type_rule == elementwise.inexact
  local dtype = is_float_pair and convert.inexact_type(values[1], values[2])
    or type_rule(convert.result_type(values, count))
  local computed = dtype.narrow and float32 or dtype
  if not takes[computed.code] then errors.raise("%s is not defined for %s", record.name, dtype) end
  local operands = {}
  for i = 1, count do
    operands[i] = convert.asarray(values[i], dtype)
  end
  if dtype.narrow and scopes.open == 0 then -- the CPU widens and rounds in the same pass
    local x, y = operands[1], operands[2]
    local result = count == 2 and try_binary(record.code, x, y) or count == 1 and try_unary(record.code, x)
    if result then return result end
  end
  for i = 1, count do
    operands[i] = ops.cast(operands[i], computed)
  end
  local result = apply(record, nil, operands)
  return dtype.narrow and result._dtype == float32.code and ops.cast(result, dtype) or result
end

---@param name string in the core's table of operations
---@param type_rule tnp.TypeRule
---@param derivative? tnp.Partial none for a step function
---@return fun(x: tnp.ArrayLike): tnp.Array
function elementwise.unary(name, type_rule, derivative)
  local record, takes = define(name, { derivative })
  local code = record.code
  ---@param x any
  return function(x)
    if is_array(x) and takes[x._dtype] and (scopes.open == 0 or not weak.kind_of(x)) then
      return scopes.open == 0 and try_unary(code, x) or apply(record, nil, { x })
    end
    return promote_and_apply(record, takes, type_rule, { x }, 1)
  end
end

---@param name string in the core's table of operations
---@param type_rule tnp.TypeRule
---@param by_first? tnp.Partial
---@param by_second? tnp.Partial
---@return fun(x: tnp.ArrayLike, y: tnp.ArrayLike): tnp.Array
function elementwise.binary(name, type_rule, by_first, by_second)
  local record, takes = define(name, { by_first, by_second })
  local code = record.code
  ---@param x any
  ---@param y any
  return function(x, y)
    local result = scopes.open == 0 and try_binary(code, x, y)
    if result then return result end

    local like = is_array(x) and x or y
    if is_array(like) and takes[like._dtype] and not (weak.kind_of(x) or weak.kind_of(y)) then
      local dtype = dtypes.of(like)
      if dtype.inexact and type(x) == "number" then x = constants.scalar(x, dtype) end
      if dtype.inexact and type(y) == "number" then y = constants.scalar(y, dtype) end
      if is_array(x) and is_array(y) and x._dtype == y._dtype then return (apply(record, nil, { x, y })) end
    end
    return promote_and_apply(record, takes, type_rule, { x, y }, 2)
  end
end

return elementwise
