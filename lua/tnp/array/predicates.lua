-- A predicate of single values is a Lua boolean, since any array would be true in an `if`.
local api = require "tnp.base.api"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local scopes = require "tnp.runtime.scopes"
local storage = require "tnp.runtime.storage"
local tree = require "tnp.runtime.tree"
local values = require "tnp.array.values"
local weak = require "tnp.runtime.weak"

local predicates = {}

---A predicate's result as the user gets it: a Lua boolean if it is 0-d and its value is known.
---@param truths tnp.Array
---@return tnp.Array|boolean
function predicates.verdict(truths)
  if truths._ndim > 0 then return truths end
  if dispatch.is_hidden(truths) then return weak.mark_predicate(truths) end
  return (values.item(truths))
end

---@param fn fun(...): tnp.Array
---@return fun(...): tnp.Array|boolean
local function giving_verdicts(fn)
  return function(first, ...)
    if scopes.open == 0 or storage.is_array(first) or #tree.leaves { first, ... } > 0 then
      return (predicates.verdict(fn(first, ...)))
    end
    local truths = scopes.aside(fn, first, ...) -- no arrays among them, so it is known while tracing
    if truths._ndim > 0 then return convert.placed(truths) end
    return (values.item(truths))
  end
end

---Applies `verdict` to what these functions return to users. tnp's own code still gets arrays from them.
---@param module table
---@param names string[]
function predicates.declare(module, names) api.adapt(module, names, giving_verdicts) end

return predicates
