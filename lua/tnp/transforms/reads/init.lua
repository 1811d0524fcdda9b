-- What a call of a user's function depends on, and what it changes, outside the arrays that a trace sees.
local Analysis = require "tnp.transforms.reads.analysis"
local bytecode = require "tnp.transforms.reads.bytecode"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local model_of = require "tnp.transforms.reads.builtins"
local scopes = require "tnp.runtime.scopes"
local storage = require "tnp.runtime.storage"
local tree = require "tnp.runtime.tree"
local tripwire = require "tnp.transforms.reads.tripwire"

local raise = errors.raise

local reads = {}

local IS_UNDERSTOOD = bytecode.is_understood()

---@param fn any
---@param further tnp.Set? the values of any arguments after these
---@return tnp.Snapshot
local function analyse(fn, further, ...)
  if not IS_UNDERSTOOD then
    raise("cannot read the bytecode of %s; use a release of LuaJIT 2.1", jit.version)
  end
  local analysis, values = Analysis.new(model_of), { ... }
  local arguments = { rest = further and analysis.unknown }
  for i = 1, select("#", ...) do
    arguments[i] = analysis.flow:set_of(analysis.snapshot:add("argument", nil, i, values[i]).value)
  end
  analysis:call(
    analysis.flow:set_of(fn),
    { arguments = arguments, results = { rest = analysis.walked }, depth = 0 }
  )
  analysis.flow:solve()
  return analysis.snapshot
end

---The places that `fn(...)` may read or set. Its arguments are the first of them.
---@param fn any
---@return tnp.Snapshot
function reads.of_call(fn, ...) return analyse(fn, nil, ...) end

---As `of_call`, for any arguments that are arrays or numbers.
---@param fn any
---@return tnp.Snapshot
function reads.of_function(fn) return analyse(fn, {}) end

-- math.random's state is a userdata, compared before and after to detect a draw. A host's replacement in Lua is
-- analysed like other code; one in C cannot be checked.
local generator = select(2, debug.getupvalue(math.random, 1))
local GENERATOR_BYTES = 32

local function generator_state()
  return type(generator) == "userdata" and ffi.string(ffi.cast("const char *", generator), GENERATOR_BYTES)
end

local function refuse_draws(state, ...)
  if state ~= generator_state() then
    raise "math.random would give one number for every call, step or row; use tnp.random, or pass the number in"
  end
  return ...
end

---Calls `fn(...)`, which stands for many calls, and raises an error if it drew from math.random.
---@param fn function
local function without_draws(fn, ...) return refuse_draws(generator_state(), fn(...)) end

---Calls `fn(...)`, which runs the function that a snapshot is of. If that fails, all that it set is undone.
---@param snapshot tnp.Snapshot
---@param fn function
---@return tnp.Change[] changes, { n: integer, [integer]: any } results
function reads.observe(snapshot, fn, ...)
  local outcome = tree.pack(pcall(tripwire.run, snapshot.forbidden, without_draws, fn, ...))
  if not outcome[1] then snapshot:undo() end
  local results = tree.pack(scopes.unprotect(tree.unpack(outcome)))
  return snapshot:changes(), results
end

---Whether a change has left an array outside the trace that has values only inside it.
---@param change tnp.Change
---@return boolean
function reads.leaks(change)
  for _, x in ipairs(tree.arrays_within(change.value)) do
    if not storage.is_stored(x) then return true end
  end
  return false
end

---Undoes what the function set, and raises an error about one change.
---@param snapshot tnp.Snapshot
---@param change tnp.Change
---@param complaint string with a %s for the place's name
function reads.refuse(snapshot, change, complaint)
  snapshot:undo()
  raise(complaint, change.name)
end

---Has `run` refuse to set anything, as it calls `fn` to trace a branch or the body of a loop.
---@param run function
---@param fn any
---@param ... any arguments that are like those which `fn` will get
---@return function
function reads.without_effects(run, fn, ...)
  local arguments = tree.pack(...)
  return function(...)
    local snapshot = reads.of_call(fn, tree.unpack(arguments))
    local changes, results = reads.observe(snapshot, run, ...)
    if changes[1] then
      reads.refuse(
        snapshot,
        changes[1],
        "a traced branch or loop body runs only once, so it cannot change %s; "
          .. "return the new value, or carry it in the state"
      )
    end
    return tree.unpack(results)
  end
end

---Calls `fn(...)` once, for all the rows of a map. It may not change what a later row would have read, but
---it may fill a cache, or count its calls.
---@param fn function
---@return any ...
function reads.for_all_rows(fn, ...)
  local snapshot = reads.of_call(fn, ...)
  local changes, results = reads.observe(snapshot, fn, ...)
  for _, change in ipairs(changes) do
    if change.place.is_used and not change.is_first then
      reads.refuse(
        snapshot,
        change,
        "a mapped function runs once for all rows, so it cannot change %s between them; "
          .. "map over that too, or use tnp.scan"
      )
    end
  end
  return tree.unpack(results)
end

return reads
