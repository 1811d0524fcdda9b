-- Loading and saving 100 MB, against NumPy on the same files. TNP_PYTHON lists one that has NumPy first.
-- Both work on one thread, so this counts processor time, which other programs disturb less.
local tnp = require "tnp"

local MEGABYTES, RUNS, COLUMNS = 100, 3, 10
local python = require("bench.support.timing").pythons()()

local function best_seconds(fn, ...)
  local best = math.huge
  for _ = 1, RUNS do
    local start = os.clock()
    tnp.scope(function(...) fn(...) end, ...)
    best = math.min(best, os.clock() - start)
  end
  return best
end

local function numpy_seconds(statement, preparation, path)
  local script = [[
import numpy as np, sys, time, timeit
path = sys.argv[1]
%s
print(min(timeit.repeat("""%s""", timer=time.process_time, number=1, repeat=%d, globals=globals())))]]
  local pipe =
    io.popen(("%s -c '%s' %s 2>/dev/null"):format(python, script:format(preparation, statement, RUNS), path))
  local seconds = tonumber(pipe:read "*a")
  pipe:close()
  return seconds
end

local function report(name, ours, theirs)
  local comparison = theirs and ("%9.0f %8.1fx"):format(1e3 * theirs, theirs / ours) or "  no NumPy"
  print(("%-34s %7.0f %s"):format(name, 1e3 * ours, comparison))
end

local function write_table(path, format, delimiter, scale)
  local file, row = io.open(path, "wb"), {}
  while file:seek() < MEGABYTES * 1e6 do
    for column = 1, COLUMNS do
      row[column] = format:format(scale * (2 * math.random() - 1))
    end
    file:write(table.concat(row, delimiter), "\n")
  end
  file:close()
end

local path, copy = os.tmpname(), os.tmpname()
print(("%-34s %7s %9s %9s"):format(MEGABYTES .. " MB", "tnp, ms", "NumPy, ms", "speed-up"))

for _, case in ipairs {
  { "loadtxt, small integers, commas", "%d", ",", 255 },
  { "loadtxt, %.6f, commas", "%.6f", ",", 1000 },
  { "loadtxt, %.18e near 1e-30, spaces", "%.18e", " ", 1e-30 },
  { "loadtxt, %.18e, spaces", "%.18e", " ", 1 },
} do
  local name, format, delimiter, scale = unpack(case)
  write_table(path, format, delimiter, scale)
  local statement = ("np.loadtxt(path, delimiter=%s)"):format(delimiter == " " and "None" or '","')
  report(name, best_seconds(tnp.loadtxt, path), numpy_seconds(statement, "", path))
end

local x = tnp.loadtxt(path)
local statement = ("np.savetxt(%q, x)"):format(copy)
report(
  "savetxt, %.18e",
  best_seconds(tnp.savetxt, copy, x),
  numpy_seconds(statement, "x = np.loadtxt(path)", path)
)

x = tnp.frombuffer(("\1\2\3\4\5\6\7\8"):rep(MEGABYTES * 1e6 / 8), "float64")
tnp.save(path, x)
report("load, .npy", best_seconds(tnp.load, path), numpy_seconds("np.load(path)", "", path))
tnp.savez(path, { x = x })
report("load, .npz", best_seconds(tnp.load, path), numpy_seconds("dict(np.load(path))", "", path))

os.remove(path)
os.remove(copy)
