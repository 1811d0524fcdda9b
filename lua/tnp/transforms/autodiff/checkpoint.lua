-- tnp.checkpoint. The function becomes a traced body, whose derivative runs it again from its inputs.
local api = require "tnp.base.api"
local choose = require "tnp.transforms.control.cond"
local constants = require "tnp.runtime.constants"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local forwarding = require "tnp.transforms.forwarding"
local memory = require "tnp.runtime.memory"
local ops = require "tnp.primitives"
local predicates = require "tnp.array.predicates"
local reads = require "tnp.transforms.reads"
local results = require "tnp.transforms.results"
local scopes = require "tnp.runtime.scopes"
local tree = require "tnp.runtime.tree"
local weak = require "tnp.runtime.weak"

---@class tnp
local M, takes = api.module()

-- Marked as older than any trace, so that programs take it as an input. A constant would be folded away.
local ALWAYS = memory.keep(constants.scalar(true, dtypes.bool))
ALWAYS._birth = 0

---@return boolean
local function is_recording()
  local stack = scopes.current().stack
  while stack and stack.layer.hides_values do
    stack = stack.below
  end
  return stack ~= nil
end

---Runs `fn` as the branch of a `cond` that is always taken. The derivative of `cond` runs the branch again, and
---the compiler cannot merge the two runs.
---@param fn function
local function call_as_body(fn, ...)
  local arguments, returned = tree.pack(...), nil
  local function body()
    returned = tree.pack(fn(tree.unpack(arguments)))
    return tree.leaves(returned)
  end
  local function zeros() return tree.map_arrays(ops.zeros_like, tree.leaves(returned)) end
  local arrays = choose(ALWAYS, reads.without_effects(body, fn, ...), zeros)
  for i, traced in ipairs(tree.leaves(returned)) do
    local kind = weak.kind_of(traced)
    if kind and kind ~= "b" then weak.mark(arrays[i], kind, weak.is_long(traced)) end
    if kind == "b" then
      arrays[i] = predicates.verdict(arrays[i]) --[[@as any]]
    end
  end
  return tree.unpack(tree.rebuild(returned, arrays))
end

takes.checkpoint = "fn"
---A function like `fn` that saves memory under a gradient. Its intermediate arrays are not kept, but computed
---again when the gradient needs them.
---
---    local layer = tnp.checkpoint(function(x) return tnp.square(x) * 3 end)
---    print(tnp.grad(layer)(tnp.array { 1, 2 })) --> [ 6. 12.]
---@param fn function
---@return function
function M.checkpoint(fn)
  errors.check_callable(fn, "the argument")
  return forwarding.new("tnp.checkpoint", { callees = { fn }, walked = {} }, function(...)
    if is_recording() then return call_as_body(fn, ...) end
    return results.of_call(fn, ...)
  end)
end

return M
