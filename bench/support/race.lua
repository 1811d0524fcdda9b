-- Prints a table of tnp beside other libraries, on the same inputs, with their results checked against
-- each other.
local peers = require "bench.support.peers"
local timing = require "bench.support.timing"
local tnp = require "tnp"

local ROUNDS = 3

-- Calls `use` with the row's function and its arguments on the device, which holds one row at a time.
local function on_device(device, row, use)
  local function moved(x) return x:to(device) end
  return use(row.fn, unpack(tnp.tree.map(moved, row.arguments)))
end

local function seconds_of(...) return timing.per_call(timing.bound(...), tnp.synchronize) end

-- Leaves each library's best time in every row's `seconds`, and returns the names of those that ran.
local function measure(rows, libraries, device)
  local paths, columns, is_listed = {}, {}, {}
  for i, row in ipairs(rows) do
    tnp.random.seed(i)
    row.arguments, row.seconds = { row.make() }, {}
    local function save(fn, ...) return peers.save(row.mode, row.task, row.arguments, fn(...)) end
    paths[i] = on_device(device, row, save)
  end
  local function note(row, column, seconds)
    if not seconds then return end
    if not is_listed[column] then table.insert(columns, column) end
    row.seconds[column], is_listed[column] = math.min(seconds, row.seconds[column] or math.huge), true
  end

  for _ = 1, ROUNDS do
    for _, row in ipairs(rows) do
      note(row, "tnp", on_device(device, row, seconds_of))
    end
    for _, name in ipairs(libraries) do
      local seconds = peers.time(name, paths, device:match "%a+")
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
      if column ~= "tnp" then fastest = math.min(fastest, row.seconds[column] or math.huge) end
    end
    local speed_up = fastest < math.huge and fastest / row.seconds.tnp
    if speed_up then
      log_total, raced = log_total + math.log(speed_up), raced + 1
    end
    print(("| %s | %s |"):format(table.concat(cells, " | "), speed_up and ("%.2f"):format(speed_up) or ""))
  end
  if raced == 0 then
    return print "\nNo other library can use this device; TNP_PYTHON lists the Pythons to look in."
  end
  local mean = math.exp(log_total / raced)
  print(("\nGeometric mean of %d speed-ups over the fastest other library: %.2f"):format(raced, mean))
end

-- Races the rows whose names match, on the CPU or on a device such as "GPU:0". See workloads.rows for what
-- a row is.
return function(rows, pattern, libraries, device)
  local chosen = {}
  for _, row in ipairs(rows) do
    if row.name:find(pattern) then table.insert(chosen, row) end
  end
  report(chosen, measure(chosen, libraries, device or "CPU"))
end
