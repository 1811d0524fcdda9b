-- `x:view(dtype)`: the same bytes as another type.
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local lib = require "tnp.base.ffi"
local memory = require "tnp.runtime.memory"
local ops = require "tnp.primitives"
local primitive = require "tnp.primitives.primitive"
local scopes = require "tnp.runtime.scopes"
local selections = require "tnp.runtime.selections"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

local NO_GRADIENT =
  "a view as another inexact type has no gradient; use .real and .imag, or view tnp.stop_gradient(x)"

---Whether a tape follows `x`, even if that is also traced or mapped.
---@param x tnp.Array
---@return boolean
local function is_taped(x)
  dispatch.refresh(x)
  local stack = scopes.current().stack
  while stack and (stack.layer.hides_values or not stack.layer:follows(x)) do
    stack = stack.below
  end
  return stack ~= nil
end

---@param x tnp.Array
---@param dtype tnp.DType
---@return tnp.Array view of the memory of `x`; transforms are not told that it is a view
local function alias(x, dtype)
  local view = storage.blank(0)
  errors.check(lib.tnp_reinterpret(x, dtype.code, view))
  return memory.adopt(view, x)
end

-- Each value in a graph has one type, so under a trace or a map the bytes are copied.
local copy_bytes

---@param x tnp.Array
---@param dtype tnp.DType
---@param shape tnp.Shape of as many bytes
---@return tnp.Array
local function retyped(x, dtype, shape)
  return dispatch.apply(copy_bytes, { dtype = dtype, shape = shape }, { x })[1]
end

copy_bytes = primitive.define {
  name = "copy_bytes",
  opcode = "routine",
  encode = function(operation) operation.routine = lib.tnp_copy_bytes_routine() end,
  describe = function(_, params, device) return { storage.placeholder(params.shape, params.dtype, device) } end,
  -- A tape calls this only if both types are inexact.
  vjp = function() return errors.raise(NO_GRADIENT) end,
  batch = function(operands, _, params, size)
    return { retyped(operands[1], params.dtype, shapes.splice(params.shape, 1, 0, { size })) }
  end,
}

---@param x tnp.Array
---@param dtype tnp.DType
---@return tnp.Array
return function(x, dtype)
  storage.check_usable(x)
  if dtype == dtypes.of(x) then return ops.slice(x, {}) end
  local is_differentiated = is_taped(x)
  if is_differentiated and not (dtype.integer or dtypes.of(x).integer) then errors.raise(NO_GRADIENT) end
  local view = alias(x, dtype)
  if dispatch.is_tracing() then
    local shape, readonly = shapes.of(view), view._readonly
    local function read(base) return retyped(base, dtype, shape) end
    local function write_through(base, value) return retyped(value, dtypes.of(base), shapes.of(base)) end
    if dispatch.is_hidden(read(x)) then view = dispatch.open_window(x, read, write_through) end
    view._readonly = readonly
  end
  if is_differentiated then view._readonly = 1 end -- The gradient could not follow a write through it.
  return selections.has(x) and selections.mark(view) or view
end
