-- Draws the time of 1 / (1 + exp(-x)) against the size of x, as an SVG.
--
--   ./dev run bench/sigmoid.lua [FILE]
local peers = require "bench.support.peers"
local timing = require "bench.support.timing"
local tnp = require "tnp"
local workloads = require "bench.support.workloads"

local MOST_POWER, LEAST_DECADE, MOST_DECADE = 20, -7, -2
local LEFT, RIGHT, TOP, BOTTOM = 70, 540, 20, 300
local COLOURS = { "#888888", "#1f77b4", "#d62728", "#2ca02c" }
local DECADE_NAMES = { "0.1 µs", "1 µs", "10 µs", "100 µs", "1 ms", "10 ms" }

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
  local seconds = peers.time("NumPy", paths)
  for i, path in ipairs(paths) do
    lines[1][i] = seconds[path]
  end
  peers.clean_up()
  return lines
end

local function x_of(power) return LEFT + (RIGHT - LEFT) * power / MOST_POWER end

local function y_of(seconds)
  return BOTTOM - (BOTTOM - TOP) * (math.log10(seconds) - LEAST_DECADE) / (MOST_DECADE - LEAST_DECADE)
end

local function draw(lines, file)
  local function add(format, ...) file:write(format:format(...), "\n") end
  local function text(x, y, anchor, colour, words)
    add('<text x="%.0f" y="%.0f" text-anchor="%s" fill="%s">%s</text>', x, y, anchor, colour, words)
  end

  add '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 580 345" font-family="sans-serif" font-size="13">'
  add '<rect width="580" height="345" fill="white"/>'
  for i, name in ipairs(DECADE_NAMES) do
    local y = y_of(10 ^ (LEAST_DECADE + i - 1))
    add('<path d="M%d %.0fH%d" stroke="#dddddd"/>', LEFT, y, RIGHT)
    text(LEFT - 8, y + 4, "end", "black", name)
  end
  for power = 0, MOST_POWER, 5 do
    text(x_of(power), BOTTOM + 18, "middle", "black", 2 ^ power)
  end
  text((LEFT + RIGHT) / 2, BOTTOM + 38, "middle", "black", "float32 elements in 1 / (1 + exp(-x))")
  for number, line in ipairs(lines) do
    local points = {}
    for i, seconds in ipairs(line) do
      points[i] = ("%.0f,%.0f"):format(x_of(i - 1), y_of(seconds))
    end
    if #points > 0 then
      add(
        '<polyline points="%s" fill="none" stroke="%s" stroke-width="2"/>',
        table.concat(points, " "),
        COLOURS[number]
      )
      text(LEFT + 12, TOP + 17 * number, "start", COLOURS[number], line.name)
    end
  end
  add "</svg>"
end

local path = arg[1] or os.getenv "TNP_BUILD_DIR" .. "/sigmoid.svg"
local lines, file = measure(), assert(io.open(path, "w"))
draw(lines, file)
file:close()
print("drew " .. path)
