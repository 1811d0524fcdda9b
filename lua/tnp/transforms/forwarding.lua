-- Describes the functions that transforms return, such as `tnp.grad(fn)`, for the analysis in reads/. A
-- description names the user's functions that are called, since a compiled caller must guard what those read.
local errors = require "tnp.base.errors"

local forwarding = {}

---@class tnp.Forwarding
---@field callees any[]
---@field walked integer[]? the arguments that it reads as trees. The others go to the callee unchanged
---@field converts_lists boolean? a list among those that it reads may reach the callee as an array
---@field call function?

-- Each description is kept alive by the function that it describes.
---@type table<any, tnp.Forwarding>
local descriptions = setmetatable({}, { __mode = "kv" })

---@param callable function|table which must hold the description
---@param description tnp.Forwarding
function forwarding.describe(callable, description) descriptions[callable] = description end

---@param callable any
---@return tnp.Forwarding?
function forwarding.of(callable) return descriptions[callable] end

---A function that does `call(...)`, and has this name in errors.
---@param name string
---@param description tnp.Forwarding
---@param call function
---@return function
function forwarding.new(name, description, call)
  description.call = call
  local fn = errors.named(name, function(...) return errors.pass(description.call(...)) end)
  descriptions[fn] = description
  return fn
end

return forwarding
