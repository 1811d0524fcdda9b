-- Functions composed of several passes over a large array run as one program, made for that call alone.
-- Compiling it takes less time than the passes that it saves.
local Program = require "tnp.transforms.compile.program"
local Trace = require "tnp.transforms.compile.trace"
local dispatch = require "tnp.runtime.dispatch"
local scopes = require "tnp.runtime.scopes"
local storage = require "tnp.runtime.storage"

local fusing = {}

local LARGE_SIZE = 2 ^ 17

---@param fn fun(...): tnp.Array
---@return tnp.Array? result nil if the trace refuses an argument, such as an axis in an array
local function run_fused(fn, ...)
  local trace = Trace.new(Trace.new_captures(), {})
  local ok, result = pcall(trace.run, trace, nil, fn, ...)
  if not ok and dispatch.asked_for_values(result) then return nil end
  local outputs = { trace:value_of(scopes.unprotect(ok, result)) }
  return Program.run_once(trace:graph({}, outputs), trace.captures.arrays)[1]
end

---Calls `fn(...)`, which must give one new array and have no other effect.
---@param size integer of the arrays that it works on
---@param fn fun(...): tnp.Array
---@return tnp.Array
function fusing.call(size, fn, ...)
  local context = size >= LARGE_SIZE and scopes.current()
  if context and not context.stack and (context.device or 0) == 0 then
    return run_fused(fn, ...) or fn(...)
  end
  return (fn(...))
end

---Has these functions of a module go through `call` when their first argument is a large CPU array.
---@param module table
---@param names string[]
function fusing.when_large(module, names)
  for _, name in ipairs(names) do
    local fn = module[name]
    module[name] = function(x, ...)
      if storage.is_array(x) and x._size >= LARGE_SIZE and x._device == 0 then
        return (fusing.call(x._size, fn, x, ...))
      end
      return (fn(x, ...))
    end
  end
end

return fusing
