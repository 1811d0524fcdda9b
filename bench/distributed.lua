-- all_reduce against a bare MPI_Allreduce of the same float32 values, and the cost of a remote device.
-- This script starts itself as two ranks on this machine, with the bare call's library as its argument.
local ffi = require "ffi"
local mpirun = require "tests.distributed.mpirun"
local now = require "examples.common.clock"
local tnp = require "tnp"

local BATCHES, CALLS = 41, 20

local BARE_SOURCE = [[
#include <mpi.h>
void bare_all_reduce(const float *source, float *target, int count) {
  MPI_Allreduce(source, target, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}
]]

local function launch()
  if os.execute "command -v mpicc >/dev/null" ~= 0 then return print "this needs Open MPI" end
  local library = os.getenv "TNP_BUILD_DIR" .. "/bare_all_reduce.so"
  local compiler = assert(io.popen(("mpicc -O2 -shared -fPIC -x c - -o '%s'"):format(library), "w"))
  compiler:write(BARE_SOURCE)
  compiler:close()
  local status, output = mpirun.run(2, ("%s '%s'"):format(arg[0], library))
  io.write(output)
  os.exit(status)
end

if not arg[1] then return launch() end

local world = tnp.distributed.init()
ffi.cdef "void bare_all_reduce(const float *source, float *target, int count);"
local bare = ffi.load(arg[1])

-- The microseconds of each call: the median of batches that take turns, so that all meet the same noise.
local function race(calls)
  local times, medians = {}, {}
  for batch = 1, BATCHES do
    for i, call in ipairs(calls) do
      local start = now()
      for _ = 1, CALLS do
        call()
      end
      times[i] = times[i] or {}
      times[i][batch] = (now() - start) / CALLS * 1e6
    end
  end
  for i in ipairs(calls) do
    medians[i] = tnp.median(times[i]):item()
  end
  return unpack(medians)
end

local function report(format, ...)
  if world.rank == 1 then print(format:format(...)) end
end

local function time_all_reduce(name, count, leaves)
  local whole, target = tnp.ones(count, "float32"), tnp.zeros(count, "float32")
  local tree = leaves > 1 and tnp.split(whole, leaves) or whole
  local compiled = tnp.compile(function(value) return world:all_reduce(value) end)
  local plain, eager, replayed = race {
    function() bare.bare_all_reduce(whole:data(), target:data(), count) end,
    function() world:all_reduce(tree) end,
    function() compiled(tree) end,
  }
  report("%-22s %9.1f %9.1f %6.2f %9.1f %6.2f", name, plain, eager, eager / plain, replayed, replayed / plain)
end

report("%-22s %9s %9s %6s %9s %6s", "all_reduce, us", "bare MPI", "eager", "ratio", "compiled", "ratio")
time_all_reduce("4 MB", 2 ^ 20, 1)
time_all_reduce("4 MB in 64 arrays", 2 ^ 20, 64)
time_all_reduce("4 bytes", 1, 1)

if world.rank > 1 then return world:serve() end

local x = tnp.ones(1):to "/task:2/device:CPU:0"
local increment = tnp.compile(function() x:assign_add(1) end)
local operation, program, read = race { function() return x + x end, increment, function() x:item() end }
report(
  "\nremote CPU, us: an operation %.1f, a compiled call %.1f, reading a value %.1f",
  operation,
  program,
  read
)
