-- all_reduce against a bare MPI_Allreduce of the same float32 values, and the cost of a remote device.
-- This script starts itself as two ranks on this machine, with the bare call's library as its argument.
local ffi = require "ffi"
local mpirun = require "tests.distributed.mpirun"
local timing = require "bench.support.timing"
local tnp = require "tnp"

local BATCHES, CALLS = 15, 20
local DEDICATED_CORES = "--bind-to core:overload-allowed --mca mpi_yield_when_idle 0"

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
  local status, output = mpirun.run(2, ("%s '%s'"):format(arg[0], library), DEDICATED_CORES)
  io.write(output)
  os.exit(status)
end

if not arg[1] then return launch() end

local world = tnp.distributed.init()
ffi.cdef "void bare_all_reduce(const float *source, float *target, int count);"
local bare = ffi.load(arg[1])

-- The microseconds of every call, in a row for each function. They take turns, to meet the same noise.
local function race(functions)
  local times = tnp.zeros { #functions, BATCHES, CALLS }
  for batch = 1, BATCHES do
    for i, fn in ipairs(functions) do
      local seconds = {}
      for call = 1, CALLS do
        local start = timing.now()
        fn()
        seconds[call] = timing.now() - start
      end
      times[{ i, batch }] = seconds
    end
  end
  return times:reshape(#functions, -1) * 1e6
end

local function report(format, ...)
  if world.rank == 1 then print(format:format(...)) end
end

-- The bare call writes to one array again and again. So does a loop that frees its results, while those
-- left to the collector take turns in memory that has dropped out of the cache.
local function time_all_reduce(name, count, leaves)
  local whole, target = tnp.ones(count, "float32"), tnp.zeros(count, "float32")
  local tree = leaves > 1 and tnp.split(whole, leaves) or whole
  local function reduce() world:all_reduce(tree) end
  local times = race {
    function() bare.bare_all_reduce(whole:data(), target:data(), count) end,
    function() tnp.scope(reduce) end,
    tnp.compile(reduce),
    reduce,
  }
  for _, statistic in ipairs { "min", "median" } do
    local typical = tnp[statistic](times, 2)
    local ratios = (typical["2:"] / typical[1]):tolist()
    report("%-26s %12.1f %9.2f %9.2f %10.2f", name .. ", " .. statistic, typical[1], unpack(ratios))
  end
end

report("%-26s %12s %9s %9s %10s", "all_reduce / bare", "bare MPI, us", "in scope", "compiled", "collected")
time_all_reduce("4 MB", 2 ^ 20, 1)
time_all_reduce("4 MB in 64 arrays", 2 ^ 20, 64)
time_all_reduce("4 bytes", 1, 1)

if world.rank > 1 then return world:serve() end

local x = tnp.ones(1):to "/task:2/device:CPU:0"
local medians = tnp.median(race { function() return x + x end, function() x:item() end }, 2)
report("\nremote CPU, median us: an operation %.1f, reading a value %.1f", medians[1], medians[2])
