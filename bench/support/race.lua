-- Prints a table of tnp beside other libraries, on the same inputs, with their results checked against
-- each other.
local peers = require "bench.support.peers"
local timing = require "bench.support.timing"
local tnp = require "tnp"

local ROUNDS = 3

local gpu = tnp.list_logical_devices("GPU")[1]
if gpu and gpu.description:find ", software," then gpu = nil end

local function on_gpu(row)
  local arguments = tnp.tree.map(function(x) return x:to(gpu) end, row.arguments)
  return timing.per_call(timing.bound(row.fn, unpack(arguments)), tnp.synchronize)
end

-- Leaves each library's best time in every row's `seconds`, and returns the names of those that ran.
local function measure(rows, libraries)
  local paths, columns, is_listed = {}, {}, {}
  for i, row in ipairs(rows) do
    tnp.random.seed(i)
    row.arguments, row.seconds = { row.make() }, {}
    paths[i] = peers.save(row.mode, row.task, row.arguments, row.fn(unpack(row.arguments)))
  end
  local function note(row, column, seconds)
    if not seconds then return end
    if not is_listed[column] then table.insert(columns, column) end
    row.seconds[column], is_listed[column] = math.min(seconds, row.seconds[column] or math.huge), true
  end

  for _ = 1, ROUNDS do
    for _, row in ipairs(rows) do
      note(row, "tnp", timing.of(row.fn, unpack(row.arguments)))
      note(row, "tnp, GPU", gpu and on_gpu(row))
    end
    for _, name in ipairs(libraries) do
      local seconds = peers.time(name, paths)
      for i, row in ipairs(rows) do
        note(row, name, seconds[paths[i]])
      end
    end
  end
  peers.clean_up()
  return columns
end

local function microseconds(seconds)
  if not seconds then return "" end
  return (seconds < 1e-5 and "%.2f" or seconds < 1e-4 and "%.1f" or "%.0f"):format(seconds * 1e6)
end

local function report(rows, columns)
  print(("| Microseconds | %s | Speed-up |"):format(table.concat(columns, " | ")))
  print("| --- |" .. (" ---: |"):rep(#columns + 1))
  local log_total, raced = 0, 0
  for _, row in ipairs(rows) do
    local cells, fastest = { row.name }, math.huge
    for _, column in ipairs(columns) do
      table.insert(cells, microseconds(row.seconds[column]))
      if not column:find "^tnp" then fastest = math.min(fastest, row.seconds[column] or math.huge) end
    end
    local speed_up = fastest < math.huge and fastest / row.seconds.tnp
    if speed_up then
      log_total, raced = log_total + math.log(speed_up), raced + 1
    end
    print(("| %s | %s |"):format(table.concat(cells, " | "), speed_up and ("%.2f"):format(speed_up) or ""))
  end
  if raced == 0 then return print "\nNo other library was found; TNP_PYTHON lists the Pythons to look in." end
  local mean = math.exp(log_total / raced)
  print(("\nGeometric mean of %d speed-ups over the fastest other library: %.2f"):format(raced, mean))
end

-- Races the rows whose names match. See workloads.rows for what a row is.
return function(rows, pattern, libraries)
  local chosen = {}
  for _, row in ipairs(rows) do
    if row.name:find(pattern) then table.insert(chosen, row) end
  end
  report(chosen, measure(chosen, libraries))
end
