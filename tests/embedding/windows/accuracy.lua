-- Run by this system's LuaJIT, which has MPFR: measures the functions of the Windows build against it.
-- The first argument is the command that starts Windows' LuaJIT.
local accuracy = require "tests.oracle.accuracy"
local tnp = require "tnp"

local COUNT, MOST_UNITS = 4000, 4
local path, failures = os.tmpname(), 0

local function on_windows(name)
  return function(x, y)
    tnp.savez(path, { x = x, y = y })
    local code = 'tnp = require "tnp" given = tnp.load(%q) tnp.save(%q, tnp.%s(given.x, given.y))'
    assert(os.execute(("%s -e '%s'"):format(arg[1], code:format(path, path, name))) == 0)
    return tnp.load(path)
  end
end

for _, row in ipairs(accuracy.FUNCTIONS) do
  tnp[row[1]] = on_windows(row[1])
  for _, dtype in ipairs { "float32", "float64" } do
    local units, call = accuracy.measure(row, dtype, "CPU", COUNT)
    if units > MOST_UNITS then
      print(("%s is %.1f units out"):format(call, units))
      failures = failures + 1
    end
  end
end
os.remove(path)
os.exit(failures == 0)
