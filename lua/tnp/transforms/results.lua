-- Makes sure that the arrays that a transform returns are contiguous, and share no memory with anything else.
local ops = require "tnp.primitives"
local scopes = require "tnp.runtime.scopes"
local storage = require "tnp.runtime.storage"
local tree = require "tnp.runtime.tree"
local weak = require "tnp.runtime.weak"

local results = {}

---@class tnp.ResultTracker
---@field birth integer the clock when the transform began; older arrays must be copied
---@field [tnp.Array] true those handed out already

---@param birth integer
---@return tnp.ResultTracker
function results.tracker(birth) return { birth = birth } end

---`x` itself if the transform computed it and has not handed it out before, and otherwise a copy.
---@param tracker tnp.ResultTracker
---@param x tnp.Array
---@return tnp.Array
function results.own(tracker, x)
  if weak.kind_of(x) then return x end -- It stands for a Lua value, which cannot be written to.
  local is_new = x._birth >= tracker.birth and x._birth ~= math.huge and not tracker[x]
  if not is_new or x._is_view ~= 0 or x._readonly ~= 0 then return ops.copy(x, nil, x._device) end
  tracker[x] = true
  return x
end

---The values, with `own` applied to each array in them.
---@param birth integer the clock when the transform began
---@return any ...
function results.own_all(birth, ...)
  local tracker = results.tracker(birth)
  if select("#", ...) == 1 and storage.is_array((...)) then return (results.own(tracker, (...))) end
  return tree.unpack(tree.map_arrays(function(x) return results.own(tracker, x) end, tree.pack(...)))
end

---Calls `fn(...)` with no transform, but copies any result that shares memory, as a program would. Writing to a
---result then has the same effect either way.
---@param fn function
---@return any ...
function results.of_call(fn, ...) return results.own_all(scopes.tick(), fn(...)) end

return results
