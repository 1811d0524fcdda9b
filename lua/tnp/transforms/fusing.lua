-- Functions composed of several passes over a large array run as one program, made for that call alone.
-- Compiling it takes less time than the passes that it saves.
local Program = require "tnp.transforms.program"
local Trace = require "tnp.transforms.trace"
local scopes = require "tnp.scopes"
local storage = require "tnp.storage"

local fusing = {}

local LARGE_SIZE = 2 ^ 17

---@param fn fun(...): tnp.Array
---@return tnp.Array
local function trace_and_run(fn, ...)
  local trace = Trace.new(Trace.new_captures(), {})
  local result = trace:run(nil, fn, ...)
  return Program.run_once(trace:graph({}, { trace:value_of(result) }), trace.captures.arrays)[1]
end

---Calls `fn(...)`, which must give one new array and have no other effect.
---@param size integer of the arrays that it works on
---@param fn fun(...): tnp.Array
---@return tnp.Array
function fusing.call(size, fn, ...)
  if size >= LARGE_SIZE and not scopes.current().stack and (scopes.current().device or 0) == 0 then
    -- A trace refuses some arguments that the plain call takes, such as an axis in an array.
    local ok, result = pcall(trace_and_run, fn, ...)
    if ok then return result end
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
