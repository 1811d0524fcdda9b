-- An onlooker is a tape that watches arrays but is not recording. It notes what is computed from them, so that
-- using such a result later is an error and not a lost gradient.
local ffi = require "ffi"
local raw_pairs = require "tnp.base.raw_pairs"
local scopes = require "tnp.runtime.scopes"

---@class tnp.Onlooker
---@field cares_for fun(self, x: tnp.Array): boolean
---@field note_result fun(self, x: tnp.Array) of an operation on an array that it cares for
---@field note_write fun(self, x: tnp.Array) likewise, for the target of a write
---@field ticket ffi.cdata*? while it is counted

local onlookers = {}

---@type table<tnp.Onlooker, true>
local present = setmetatable({}, { __mode = "k" })

local function count_out() scopes.count_onlookers(-1) end

---@param onlooker tnp.Onlooker which leaves by itself if it is collected
function onlookers.join(onlooker)
  if onlooker.ticket then return end
  onlooker.ticket, present[onlooker] = ffi.gc(ffi.new "char[1]", count_out), true
  scopes.count_onlookers(1)
end

---@param onlooker tnp.Onlooker
function onlookers.leave(onlooker)
  if not onlooker.ticket then return end
  ffi.gc(onlooker.ticket, nil --[[@as function]])
  onlooker.ticket, present[onlooker] = nil, nil
  count_out()
end

---@param onlooker tnp.Onlooker
---@param values table
---@return boolean
local function cares_for_any(onlooker, values)
  for _, value in raw_pairs(values) do
    if type(value) == "cdata" and onlooker:cares_for(value) then return true end
  end
  return false
end

---@param operands table whose values are the arrays that were read, and perhaps others
---@param results tnp.Array[]
---@param note "note_result"|"note_write"
function onlookers.show(operands, results, note)
  for onlooker in raw_pairs(present) do
    for i = 1, cares_for_any(onlooker, operands) and #results or 0 do
      onlooker[note](onlooker, results[i])
    end
  end
end

return onlookers
