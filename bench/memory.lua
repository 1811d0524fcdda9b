-- What garbage costs: 12 GB of 1 MB temporaries, beside a small and a large Lua heap. Linux only.
-- Each case runs in a process of its own, which this script starts with the case's number.
local timing = require "bench.support.timing"
local tnp = require "tnp"

local TEMPORARIES, RUNS = 12000, 3
local CASES = {
  { name = "collected", heap_megabytes = 0 },
  { name = "in tnp.scope", heap_megabytes = 0, scoped = true },
  { name = "collected, 100 MB heap", heap_megabytes = 100 },
  { name = "in tnp.scope, 100 MB heap", heap_megabytes = 100, scoped = true },
}

-- On one thread, processor time is the wall time of an idle machine, whatever else is running.
local now = os.getenv "TNP_NUM_THREADS" == "1" and os.clock or timing.now

local function resident_megabytes(field)
  local file = assert(io.open "/proc/self/status")
  local kilobytes = file:read("*a"):match(field .. ":%s*(%d+)")
  file:close()
  return kilobytes / 1024
end

-- Like a game's: many small tables and strings.
local function make_world(megabytes)
  local world = {}
  while collectgarbage "count" < megabytes * 1024 do
    local region = {}
    for i = 1, 1000 do
      region[i] = { x = i, y = #world, name = ("entity %d.%d"):format(#world, i) }
    end
    world[#world + 1] = region
  end
  collectgarbage()
  return world
end

local function measure(case)
  local x = tnp.ones(2 ^ 18, tnp.float32)
  local function make_temporary() tnp.multiply(x, 2) end
  local world = make_world(case.heap_megabytes)

  local resident, longest, start = resident_megabytes "VmRSS", 0, now()
  local previous = start
  for _ = 1, TEMPORARIES do
    if case.scoped then
      tnp.scope(make_temporary)
    else
      make_temporary()
    end
    local current = now()
    longest, previous = math.max(longest, current - previous), current
  end
  local peak = resident_megabytes "VmHWM"
  print(previous - start, longest, peak, peak - resident, #world)
end

-- The least time and pause of several runs, which other processes only lengthen, and the most memory.
local function run_apart(number)
  local best = { seconds = math.huge, pause = math.huge, peak = 0, extra = 0 }
  for _ = 1, RUNS do
    local pipe = assert(io.popen(("%s %s %d"):format(arg[-1], arg[0], number)))
    local seconds, pause, peak, extra = pipe:read("*n", "*n", "*n", "*n")
    pipe:close()
    best.seconds, best.pause = math.min(best.seconds, seconds), math.min(best.pause, pause)
    best.peak, best.extra = math.max(best.peak, peak), math.max(best.extra, extra)
  end
  return best
end

if arg[1] then return measure(CASES[tonumber(arg[1])]) end

print(("%-26s %8s %6s %10s %9s %10s"):format("", "us each", "ratio", "pause, ms", "peak, MB", "extra, MB"))
local row, baseline = "%-26s %8.1f %6.2f %10.1f %9.0f %10.0f", nil
for number, case in ipairs(CASES) do
  local result = run_apart(number)
  baseline = baseline or result.seconds
  local each = result.seconds / TEMPORARIES * 1e6
  print(row:format(case.name, each, result.seconds / baseline, result.pause * 1e3, result.peak, result.extra))
end
