-- Run-time checks, for values that Lua cannot read because they are traced, mapped or on a GPU. The kernel that
-- computes them fails instead. The compiler drops a check that no result depends on.
local dispatch = require "tnp.runtime.dispatch"
local errors = require "tnp.base.errors"
local lib = require "tnp.base.ffi"
local primitive = require "tnp.primitives.primitive"
local scopes = require "tnp.runtime.scopes"

---@class tnp.Ops
local ops = require "tnp.primitives.ops"

local check
check = primitive.define {
  name = "check",
  can_fail = true,
  encode = function(operation, params)
    primitive.set_values(operation, { lib.tnp_check_message(params.message) })
  end,
  vjp = primitive.no_gradient,
  batch = function(operands, _, params) return (dispatch.apply(check, params, operands)) end,
}

---Gives a 0-d true. Computing it fails unless `holds` is true everywhere.
---@param holds tnp.Array
---@param message string the cause and the remedy
---@return tnp.Array
function ops.assertion(holds, message)
  return (dispatch.apply(check, { message = message }, { ops.all(holds) }))
end

---Gives `value`. Computing it fails unless `holds` is true everywhere.
---@param holds tnp.Array that broadcasts to the shape of `value`
---@param value tnp.Array
---@param message string the cause and the remedy
---@return tnp.Array
function ops.refused_unless(holds, value, message)
  return ops.where(dispatch.apply(check, { message = message }, { holds }), value, ops.zeros_view(value, {}))
end

---As `refused_unless`, but raises the error at once if the values of `holds` can be read on the CPU.
---@param holds tnp.Array that broadcasts to the shape of `value`
---@param value tnp.Array
---@param message string the cause and the remedy
---@return tnp.Array
function ops.checked(holds, value, message)
  if holds._device ~= 0 or dispatch.is_hidden(holds) then return ops.refused_unless(holds, value, message) end
  if not scopes.aside(ops.all, holds):item() then errors.raise("%s", message) end
  return value
end
