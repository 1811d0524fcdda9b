-- What a transform hands back is contiguous and shares its memory with nothing.
local ops = require "tnp.primitives"

local results = {}

---@class tnp.ResultTracker
---@field birth integer arrays older than this belong to someone else
---@field [tnp.Array] true those handed out already

---@param birth integer
---@return tnp.ResultTracker
function results.tracker(birth) return { birth = birth } end

---`x` itself if the transform computed it and has not handed it out before, and otherwise a copy.
---@param tracker tnp.ResultTracker
---@param x tnp.Array
---@return tnp.Array
function results.own(tracker, x)
  if x._birth < tracker.birth or x._birth == math.huge or x._is_view ~= 0 or tracker[x] then
    return ops.copy(x, nil, x._device)
  end
  tracker[x] = true
  return x
end

return results
