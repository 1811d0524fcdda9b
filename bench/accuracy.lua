-- Prints the table in docs/accuracy.md: each float function's worst error, in units in the last place.
-- Usage: ./dev run bench/accuracy.lua [ARGUMENTS-PER-FUNCTION]
local accuracy = require "tests.oracle.accuracy"
local tnp = require "tnp"

local count = tonumber(arg[1]) or 20000
local DTYPES = { "float32", "float64" }
local devices = { "CPU", tnp.list_logical_devices("GPU")[1] and "GPU" }

local function print_row(cells) print("| " .. table.concat(cells, " | ") .. " |") end

local headings, rules = { "Function" }, { "---" }
for _, device in ipairs(devices) do
  for _, dtype in ipairs(DTYPES) do
    headings[#headings + 1], rules[#rules + 1] = device .. " " .. dtype, "---:"
  end
end
print_row(headings)
print_row(rules)

local remarks = {}
for _, row in ipairs(accuracy.FUNCTIONS) do
  local cells = { "`" .. row[1] .. "`" }
  for _, device in ipairs(devices) do
    for _, dtype in ipairs(DTYPES) do
      local fallbacks = tnp.stats().cpu_fallbacks
      local units, call = accuracy.measure(row, dtype, device, count)
      cells[#cells + 1] = tnp.stats().cpu_fallbacks > fallbacks and "on the CPU" or ("%.2f"):format(units)
      if units > 4 then
        remarks[#remarks + 1] = ("%s is %.1f units out on the %s"):format(call, units, device)
      end
    end
  end
  print_row(cells)
end
print("\n" .. table.concat(remarks, "\n"))
