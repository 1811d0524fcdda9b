-- GradientTape, as users see it.
local Recording = require "tnp.transforms.autodiff.recording"
local Trace = require "tnp.transforms.compile.trace"
local api = require "tnp.base.api"
local backward = require "tnp.transforms.autodiff.backward"
local errors = require "tnp.base.errors"
local jacobians = require "tnp.transforms.autodiff.jacobians"
local lookouts = require "tnp.transforms.autodiff.lookouts"
local onlookers = require "tnp.runtime.onlookers"
local pullbacks = require "tnp.transforms.autodiff.pullbacks"
local storage = require "tnp.runtime.storage"
local tree = require "tnp.runtime.tree"

local raise = errors.raise

---Records operations so that they can be differentiated.
---@class tnp.Tape
---@field private recording tnp.Recording? nil once a tape that is not persistent has been used
---@field private persistent boolean
local Tape, tape_takes = api.module()

local metatable = { __index = {}, __tnp_leaf = true }
function metatable.__tostring() return "GradientTape" end

---@param tape any
---@return tnp.Recording
local function recording_of(tape)
  if getmetatable(tape) ~= metatable then raise "call a tape's methods with a colon, as in tape:watch(x)" end
  if not tape.recording or tape.recording.is_spent then
    raise "this tape has been used; to use one again, make it with tnp.GradientTape { persistent = true }"
  end
  return tape.recording
end

---@param tape any
---@return tnp.Recording
local function recording_to_follow(tape)
  local recording, trace = recording_of(tape), Trace.of_compiled()
  if trace then trace.has_tapes = true end
  onlookers.join(recording.lookout --[[@as tnp.TapeLookout]])
  return recording
end

---@param tape any
---@return tnp.Recording
local function recording_to_differentiate(tape)
  local recording = recording_of(tape)
  if not tape.persistent then
    onlookers.leave(recording.lookout --[[@as tnp.TapeLookout]])
  end
  return recording
end

---@param value tnp.Tree
---@return boolean
local function holds_number(value)
  local found = false
  tree.map_leaves(function(leaf) found = found or type(leaf) == "number" end, value)
  return found
end

---@param value tnp.Tree
---@param role string
---@return tnp.Array[]
local function arrays_of(value, role)
  local arrays = tree.leaves(value)
  if #arrays == 0 and (not tree.is_branch(value) or holds_number(value)) then
    local shown = tree.is_branch(value) and "a table of Lua numbers" or errors.show(value)
    raise("the %s must be an array or a table of arrays, not %s", role, shown)
  end
  return arrays
end

---@param recording tnp.Recording
---@param target tnp.Tree
---@return tnp.Array[]
local function recorded_arrays_of(recording, target)
  if type(target) == "number" then
    raise "the target is a Lua number, which the tape did not record; index or reduce inside tape:record"
  end
  local targets = arrays_of(target, "target")
  for _, x in ipairs(targets) do
    if not recording.nodes[x] and not recording.sources[x] and not recording:saw_made(x) then
      raise "the tape did not record the target; compute it inside tape:record"
    end
  end
  return targets
end

---@generic T
---@param tape any
---@param result T
---@return T
local function used(tape, result)
  if not tape.persistent then tape.recording = nil end
  return result
end

tape_takes.watch = "tape, arrays"
---Marks arrays as sources, so that the tape records what is computed from them.
---
---    local w, b, tape = tnp.array { 2 }, tnp.array { 1 }, tnp.GradientTape()
---    tape:watch { w, b }
---    local y = tape:record(function() return 5 * w + b end)
---    print(unpack(tape:gradient(y, { w, b }))) --> [5.]  [1.]
---@param arrays tnp.Tree
function Tape:watch(arrays)
  local recording = recording_to_follow(self)
  for _, x in ipairs(arrays_of(arrays, "thing to watch")) do
    pullbacks.check_inexact(x, arrays, tree.is_branch(arrays) and "tree" or "it")
    recording:watch(x)
  end
  (recording.lookout --[[@as tnp.TapeLookout]]):note_watched()
end

tape_takes.record = "tape, fn, ..."
---Calls `fn(...)`, records what it does with watched arrays, and returns its results.
---
---    local x, tape = tnp.array { 1, 2 }, tnp.GradientTape()
---    tape:watch(x)
---    local y = tape:record(tnp.square, x)
---    print(y, tape:gradient(y, x)) --> [1. 4.]  [2. 4.]
---@param fn function
---@param ... any the arguments of `fn`
---@return any ...
function Tape:record(fn, ...)
  local recording = recording_to_follow(self)
  errors.check_callable(fn, "what is recorded")
  return recording:record(fn, ...)
end

tape_takes.gradient = "tape, target, sources, output_gradients?"
---The gradient of the sum of the target, as a tree like `sources`.
---
---    local x, tape = tnp.array { 1, 2 }, tnp.GradientTape()
---    tape:watch(x)
---    local y = tape:record(function() return x ^ 3 end)
---    print(tape:gradient(y, x)) --> [ 3. 12.]
---@param target tnp.Tree
---@param sources tnp.Tree
---@param output_gradients? tnp.Tree weights for the target's elements; all 1 by default
---@return tnp.Tree
function Tape:gradient(target, sources, output_gradients)
  local recording = recording_to_differentiate(self)
  local targets = recorded_arrays_of(recording, target)
  local seeds = output_gradients and pullbacks.matching(target, output_gradients, "output_gradients")
  arrays_of(sources, "source")
  local is_last = not self.persistent and recording.depth == 0
  return used(self, tree.rebuild(sources, backward(recording, targets, seeds, sources, is_last)))
end

tape_takes.jacobian = "tape, target, sources"
---The derivative of each element of the target by each element of the sources. The result is a tree like
---`sources`, whose arrays have the target's axes and then the source's.
---
---    local x, tape = tnp.array { 1, 2 }, tnp.GradientTape()
---    tape:watch(x)
---    print(tape:jacobian(tape:record(tnp.square, x), x))
---    --> [[2. 0.]
---    -->  [0. 4.]]
---@param target tnp.Tree
---@param sources tnp.Tree
---@return tnp.Tree
function Tape:jacobian(target, sources)
  local recording = recording_to_differentiate(self)
  arrays_of(sources, "source")
  recorded_arrays_of(recording, target)
  local function jacobian_of(y) return jacobians.full(recording, y, sources) end
  return used(self, tree.map_arrays(jacobian_of, target))
end

tape_takes.batch_jacobian = "tape, target, source"
---The Jacobian of each row of the target by the same row of the source. It is an error if one row affects
---another.
---
---    local x, tape = tnp.ones { 8, 3 }, tnp.GradientTape()
---    tape:watch(x)
---    local y = tape:record(tnp.matmul, x, tnp.ones { 3, 2 })
---    print(tape:batch_jacobian(y, x).shape) --> (8, 2, 3)
---@param target tnp.Array
---@param source tnp.Array
---@return tnp.Array
function Tape:batch_jacobian(target, source)
  local recording = recording_to_differentiate(self)
  recorded_arrays_of(recording, target)
  if not storage.is_array(target) or not storage.is_array(source) then
    raise("expected two arrays, not %s and %s", errors.show(target), errors.show(source))
  end
  return used(self, jacobians.by_row(recording, target, source))
end

api.export(metatable.__index, "tape:", Tape)

---@class tnp
local M, takes = api.module()

takes.GradientTape = "persistent?"
---A new tape, which records operations so that it can differentiate them.
---
---    local x, tape = tnp.array { 3 }, tnp.GradientTape { persistent = true }
---    tape:watch(x)
---    local y, z = tape:record(function() return x ^ 2, x ^ 3 end)
---    print(tape:gradient(y, x), tape:gradient(z, x)) --> [6.]  [27.]
---@param persistent? boolean|table true to allow more than one gradient or Jacobian; false by default
---@return tnp.Tape
function M.GradientTape(persistent)
  if persistent and persistent ~= true then
    raise("persistent must be a boolean, not %s", errors.show(persistent))
  end
  local recording = Recording.new()
  recording.lookout = lookouts.for_tape(recording)
  return setmetatable({ recording = recording, persistent = persistent }, metatable)
end

return M
