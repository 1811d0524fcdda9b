-- tnp beside whichever of NumPy, TensorFlow (with and without XLA), JAX and PyTorch are installed, on the
-- same float32 inputs, with their results checked against each other. A real GPU gets a column too.
--
--   TNP_PYTHON=python3:other/bin/python ./dev run bench/speed.lua [PATTERN [SCALE]]
local peers = require "bench.support.peers"
local timing = require "bench.support.timing"
local tnp = require "tnp"
local workloads = require "bench.support.workloads"

local ROUNDS = 3

local pattern, scale = arg[1] or "", tonumber(arg[2] or 1)
local gpu = tnp.list_logical_devices("GPU")[1]
if gpu and gpu.description:find ", software," then gpu = nil end

local rows, paths = {}, {}
for i, row in ipairs(workloads.rows(scale)) do
  if row.name:find(pattern) then
    tnp.random.seed(i)
    row.arguments, row.seconds = { row.make() }, {}
    row.path = peers.save(row.mode, row.task, row.arguments, row.fn(unpack(row.arguments)))
    table.insert(rows, row)
    table.insert(paths, row.path)
  end
end

local columns, is_listed = {}, {}
local function note(row, column, seconds)
  if not seconds then return end
  if not is_listed[column] then table.insert(columns, column) end
  row.seconds[column], is_listed[column] = math.min(seconds, row.seconds[column] or math.huge), true
end

local function on_gpu(row)
  local arguments = tnp.tree.map(function(x) return x:to(gpu) end, row.arguments)
  return timing.per_call(timing.bound(row.fn, unpack(arguments)), tnp.synchronize)
end

for _ = 1, ROUNDS do
  for _, row in ipairs(rows) do
    note(row, "tnp", timing.of(row.fn, unpack(row.arguments)))
    note(row, "tnp, GPU", gpu and on_gpu(row))
  end
  for _, name in ipairs(peers.NAMES) do
    local seconds = peers.time(name, paths)
    for _, row in ipairs(rows) do
      note(row, name, seconds[row.path])
    end
  end
end
peers.clean_up()

local function microseconds(seconds)
  if not seconds then return "" end
  return (seconds < 1e-5 and "%.2f" or seconds < 1e-4 and "%.1f" or "%.0f"):format(seconds * 1e6)
end

print(("| Microseconds | %s | Speed-up |"):format(table.concat(columns, " | ")))
print("| --- |" .. (" ---: |"):rep(#columns + 1))
local log_total, raced = 0, 0
for _, row in ipairs(rows) do
  local cells, fastest = {}, math.huge
  for i, column in ipairs(columns) do
    cells[i] = microseconds(row.seconds[column])
    if not column:find "^tnp" then fastest = math.min(fastest, row.seconds[column] or math.huge) end
  end
  local speed_up = fastest < math.huge and fastest / row.seconds.tnp
  if speed_up then
    log_total, raced = log_total + math.log(speed_up), raced + 1
  end
  print(
    ("| %s | %s | %s |"):format(
      row.name,
      table.concat(cells, " | "),
      speed_up and ("%.2f"):format(speed_up) or ""
    )
  )
end
if raced == 0 then return print "\nNo other library was found; TNP_PYTHON lists the Pythons to look in." end
print(
  ("\nGeometric mean of %d speed-ups over the fastest other library: %.2f"):format(
    raced,
    math.exp(log_total / raced)
  )
)
