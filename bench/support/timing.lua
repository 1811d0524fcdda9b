-- Timing that the benchmarks share.
local now = require "examples.common.clock"

local timing = { now = now }

local WARM_UP_SECONDS, BATCH_SECONDS, BATCHES = 0.1, 0.02, 5

-- The seconds that one call takes: the median of several batches, each long enough to time. `finish`
-- waits for work that is still queued.
function timing.per_call(call, finish)
  -- A loop of its own, so that LuaJIT does not make one trace serve every benchmark.
  local repeated = assert(load "local call, count = ...; for _ = 1, count do call() end")
  local function seconds(count)
    local start = now()
    repeated(call, count)
    if finish then finish() end
    return now() - start
  end

  local warm_at = now() + WARM_UP_SECONDS
  repeat
    seconds(2)
  until now() > warm_at
  local count, times = 1, {}
  while seconds(count) < BATCH_SECONDS do
    count = 2 * count
  end
  for i = 1, BATCHES do
    times[i] = seconds(count) / count
  end
  table.sort(times)
  jit.flush()
  return times[math.ceil(BATCHES / 2)]
end

-- A function of no arguments that calls `fn` with up to three.
function timing.bound(fn, a, b, c)
  if type(c) ~= "nil" then
    return function() return (fn(a, b, c)) end
  elseif type(b) ~= "nil" then
    return function() return (fn(a, b)) end
  end
  return function() return (fn(a)) end
end

function timing.of(fn, ...) return timing.per_call(timing.bound(fn, ...)) end

-- Everything that a shell command prints.
function timing.output_of(command)
  local pipe = assert(io.popen(command))
  local output = pipe:read "*a"
  pipe:close()
  return output
end

-- The Python executables that TNP_PYTHON lists, separated by colons.
function timing.pythons() return (os.getenv "TNP_PYTHON" or "python3"):gmatch "[^:]+" end

return timing
