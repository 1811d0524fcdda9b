-- The example's worker, with a meter on its frames.
local compile_frame, meter = require "with_tnp", require "meter"
local step

function package.loaded.with_tnp(world)
  step = compile_frame(world)
  return function()
    meter.note_frame()
    step()
  end
end

love.filesystem.load "worker.lua"(...)
love.thread.getChannel("worker's meter"):push { changes = meter.changes, traces = step:trace_count() }
