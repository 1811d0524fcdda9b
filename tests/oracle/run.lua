-- Runs cases and prints each failure as Lua, for larger samples and for work on one function.
local cases = require "tests.oracle.cases"
local modes = require "tests.oracle.modes"

local USAGE = [[
Usage: ./dev run tests/oracle/run.lua [OPTION=VALUE...] [FUNCTION-OR-TOPIC...]

  modes=eager,mapped   of %s (default: all)
  device=GPU           with TNP_SOFTWARE_GPU=1 for lavapipe (default: CPU)
  cases=FOLDER         as written by generate.py (default: the committed sample)
  most=N               cases to run for each function (default: all)
  show=N               failures to print for each function and mode (default: 1)
]]

local options = { modes = table.concat(modes.NAMES, ","), device = "CPU", cases = cases.SAMPLE, show = 1 }
options.most = math.huge
local wanted = {}
for _, argument in ipairs(arg) do
  local key, value = argument:match "^(%w+)=(.*)$"
  if argument:find "^%-" or (key and not options[key]) then
    io.stderr:write(USAGE:format(table.concat(modes.NAMES, ", ")))
    os.exit(2)
  end
  if key then
    options[key] = value
  else
    wanted[argument] = true
  end
end

io.stdout:setvbuf "line"
local checked, failed, summary = 0, 0, {}

local function run_group(group)
  while #group > tonumber(options.most) do
    table.remove(group)
  end
  for mode in options.modes:gmatch "[^,]+" do
    local count, failures = modes.run(group, mode, options.device:upper())
    checked, failed = checked + count, failed + #failures
    for i = 1, math.min(#failures, tonumber(options.show)) do
      print(failures[i] .. "\n")
    end
    if #failures > 0 then
      summary[#summary + 1] = ("%s(%s %d/%d)"):format(group.name, mode, #failures, count)
      if mode == "eager" then return end -- the other modes would only repeat it
    end
  end
end

for _, topic in ipairs(cases.topics(options.cases)) do
  local function is_wanted(name) return next(wanted) == nil or wanted[topic] or wanted[name] end
  for _, group in ipairs(cases.load(options.cases, topic, is_wanted)) do
    run_group(group)
  end
end

if #summary > 0 then print("Failed: " .. table.concat(summary, " ")) end
print(("%d checks, %d failed"):format(checked, failed))
os.exit(failed == 0 and checked > 0)
