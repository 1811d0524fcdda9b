-- Draws the time of 1 / (1 + exp(-x)) against the size of x, as an SVG.
--
--   ./dev run bench/sigmoid.lua [FILE]
local peers = require "bench.support.peers"
local timing = require "bench.support.timing"
local tnp = require "tnp"
local workloads = require "bench.support.workloads"

local MOST_POWER = 20

local function measure()
  local sigmoid, compiled = workloads.sigmoid, tnp.compile(workloads.sigmoid)
  local gpu = tnp.list_logical_devices("GPU")[1]
  local lines =
    { { name = "NumPy" }, { name = "tnp, eager" }, { name = "tnp, compiled" }, { name = "tnp, GPU" } }
  local paths = {}
  for i = 1, MOST_POWER + 1 do
    local x = workloads.noise(2 ^ (i - 1))
    paths[i] = peers.save("eager", "sigmoid", x, sigmoid(x))
    lines[2][i], lines[3][i] = timing.of(sigmoid, x), timing.of(tnp.compile(sigmoid), x)
    if gpu and not gpu.description:find ", software," then
      lines[4][i] = timing.per_call(timing.bound(compiled, x:to(gpu)), tnp.synchronize)
    end
  end
  local seconds = peers.time("NumPy", paths, "CPU")
  for i, path in ipairs(paths) do
    lines[1][i] = seconds[path]
  end
  peers.clean_up()
  return lines
end

local series = {}
for _, line in ipairs(measure()) do
  if #line > 0 then
    series[#series + 1] =
      { x = tnp.logspace(0, #line - 1, #line, { base = 2 }), y = { unpack(line) }, label = line.name }
  end
end

local path = arg[1] or os.getenv "TNP_BUILD_DIR" .. "/sigmoid.svg"
tnp.plot(
  path,
  series,
  { xlabel = "float32 elements in 1 / (1 + exp(-x))", ylabel = "seconds", xscale = "log", yscale = "log" }
)
print("drew " .. path)
