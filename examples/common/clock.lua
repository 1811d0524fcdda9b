-- Seconds on the wall clock. os.clock would add up the time of every thread.
local ffi = require "ffi"

if ffi.os == "Windows" then return os.clock end

local Time = ffi.typeof "struct { long seconds, nanoseconds; }"
ffi.cdef 'int example_clock(int, void *) __asm__("clock_gettime");'
local MONOTONIC = ffi.os == "OSX" and 6 or 1

return function()
  local time = Time()
  ffi.C.example_clock(MONOTONIC, time)
  return tonumber(time.seconds) + tonumber(time.nanoseconds) * 1e-9
end
