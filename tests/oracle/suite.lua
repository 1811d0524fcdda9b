-- Turns the committed sample into specs, one for each topic.
local busted = require "busted"
local cases = require "tests.oracle.cases"
local modes = require "tests.oracle.modes"
local tnp = require "tnp"

local suite = {}

local function skip_without(device)
  if device == "GPU" and #tnp.list_logical_devices "GPU" == 0 then busted.pending "no Vulkan device" end
end

-- Declares a test for each device, and runs it in that device's scope.
function suite.on_both_devices(name, test)
  for _, device in ipairs { "CPU", "GPU" } do
    busted.it(("%s, on the %s"):format(name, device), function()
      skip_without(device)
      tnp.device(device, test, device)
    end)
  end
end

local function describe_topic(topic, mode, device)
  busted.it(("%s: %s on the %s"):format(topic, mode, device), function()
    skip_without(device)
    local checked, failures = 0, {}
    for _, group in ipairs(cases.load(cases.SAMPLE, topic)) do
      local count, found = modes.run(group, mode, device)
      checked = checked + count
      failures[#failures + 1] = found[1]
    end
    if #failures > 0 then
      error(("%d functions differ from NumPy\n%s"):format(#failures, table.concat(failures, "\n\n")), 0)
    end
    busted.assert.is_true(checked > 0, "no case applied")
  end)
end

-- `is_wanted` chooses among the topics.
function suite.describe(mode, device, is_wanted)
  for _, topic in ipairs(cases.topics(cases.SAMPLE)) do
    if not is_wanted or is_wanted(topic) then describe_topic(topic, mode, device) end
  end
end

return suite
