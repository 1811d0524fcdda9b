-- Fuses tnp's own multi-pass functions, such as softmax, by compiling them when their arrays are large.
--
-- Programs are cached under two kinds of key. `fusing.call` traces at every call, and looks the program up by
-- its graph. `fusing.pure` looks it up by the arguments, without tracing. Neither key holds an array.
local Program = require "tnp.transforms.compile.program"
local Trace = require "tnp.transforms.compile.trace"
local dtypes = require "tnp.runtime.dtypes"
local keys = require "tnp.transforms.compile.keys"
local onlookers = require "tnp.runtime.onlookers"
local raw_pairs = require "tnp.base.raw_pairs"
local scopes = require "tnp.runtime.scopes"
local storage = require "tnp.runtime.storage"

local fusing = {}

-- The element counts from which fusing pays for a trace at every call, or for an occasional compilation.
local TRACED_SIZE, PURE_SIZE = 2 ^ 17, 2 ^ 15

local MOST_PROGRAMS = 128

---@class tnp.Fused
---@field program tnp.Program
---@field used integer the clock at its last use
---@field inputs (integer|tnp.Array)[]? for `pure`: each input's number among the arguments' arrays, or tnp's own array

---@type table<string, tnp.Fused>
local cache, count, clock = {}, 0, 0

---@param key string?
---@return tnp.Fused?
local function recall(key)
  local fused = cache[key or ""]
  clock = clock + 1
  if fused then fused.used = clock end
  return fused
end

---@param key string
---@param fused tnp.Fused
local function remember(key, fused)
  if count >= MOST_PROGRAMS then
    local oldest
    for candidate, entry in raw_pairs(cache) do
      if not oldest or entry.used < cache[oldest].used then oldest = candidate end
    end
    cache[oldest], count = nil, count - 1
  end
  cache[key], count = fused, count + 1
end

---@param fn fun(...): (tnp.Array|tnp.Array[])?
---@return tnp.Program? program nil if the trace refuses an argument, such as an axis in an array
---@return tnp.Array[] inputs, boolean is_kept
local function program_for(fn, ...)
  local trace = Trace.new(Trace.new_captures(), {}, true)
  local ok, result = pcall(trace.run, trace, nil, fn, ...)
  if not ok and trace.was_asked_for_values then return nil, {}, false end
  result = scopes.unprotect(ok, result)
  local graph = trace:graph({}, trace:values_of(type(result) == "table" and result or { result }))
  local key = keys.of_graph(graph)
  local fused = recall(key)
  if not fused then
    fused = { program = Program.compile(graph), used = clock }
    if key then remember(key, fused) end
  end
  return fused.program, trace.captures.arrays, key ~= nil
end

---@param program tnp.Program
---@param inputs tnp.Array[]
---@return any result an array, or a list of several
local function run(program, inputs)
  local outputs = program:call(inputs)
  if scopes.onlookers > 0 then onlookers.show(inputs, outputs, "note_result") end
  return outputs[2] and outputs or outputs[1]
end

---Calls `fn(...)`, which must give one new array or a list of several, and have no other effect.
---@generic T: tnp.Array|tnp.Array[]
---@param size integer of the arrays that it works on
---@param fn fun(...): T
---@return T
function fusing.call(size, fn, ...)
  if size < TRACED_SIZE or scopes.current().stack then return (fn(...)) end
  local program, inputs = program_for(fn, ...)
  if not program then return (fn(...)) end
  return (run(program, inputs))
end

---@param inputs tnp.Array[]
---@param arrays tnp.Array[] those in the arguments
---@return (integer|tnp.Array)[]
local function numbered(inputs, arrays)
  local numbers, list = {}, {}
  for i, x in ipairs(arrays) do
    numbers[x] = i
  end
  for i, x in ipairs(inputs) do
    list[i] = numbers[x] or x
  end
  return list
end

---@param fn function
local function call_by_arguments(fn, ...)
  local key, arrays = keys.of_call(fn, scopes.current().device, dtypes.default_float, ...)
  local fused, inputs = recall(key), {}
  if fused then
    for i, input in ipairs(fused.inputs) do
      inputs[i] = type(input) == "number" and arrays[input] or input
    end
    return (run(fused.program, inputs))
  end
  local program, captures, is_kept = program_for(fn, ...)
  if not program then return (fn(...)) end
  if key and is_kept then
    remember(key, { program = program, used = clock, inputs = numbered(captures, arrays) })
  end
  return (run(program, captures))
end

---Wraps `fn` so that it is fused when its first argument is a large array. `fn` may write to its arguments and
---may return nothing, but must depend on nothing else. Keys hold the addresses of functions, so neither `fn`
---nor a function among its arguments may ever be collected.
---@generic F: function
---@param fn F
---@return F
function fusing.pure(fn)
  return function(x, ...)
    if storage.is_array(x) and x._size >= PURE_SIZE and not scopes.current().stack then
      return (call_by_arguments(fn, x, ...))
    end
    return (fn(x, ...))
  end
end

---Makes these functions of a module `pure`.
---@param module table
---@param names string[]
function fusing.when_large(module, names)
  for _, name in ipairs(names) do
    module[name] = fusing.pure(module[name])
  end
end

return fusing
