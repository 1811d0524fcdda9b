-- Run by host.c: brings each channel of the host's samples to full volume, in the host's memory.
local tnp = require "tnp"

local pointer, frames, channels = ...
local samples = tnp.from_pointer(pointer, { frames, channels }, tnp.float32)

local gains = 1 / tnp.max(tnp.abs(samples), 1)
samples:assign(samples * gains)

return gains, samples[":, 2"]
