-- Counts the frames in which a Lua state's heap changed. LuaJIT's traces live there too, so a few may.
local WARM_FRAMES = 1000

local meter = { frames = 0, changes = 0 }
local kilobytes

function meter.note_frame()
  local now = collectgarbage "count"
  meter.frames = meter.frames + 1
  if meter.frames > WARM_FRAMES and now ~= kilobytes then meter.changes = meter.changes + 1 end
  kilobytes = now
end

return meter
