-- What the Vulkan specs share.
local assert = require "luassert"
local busted = require "busted"
local tnp = require "tnp"

local support = {}

-- Declares a test that is given the first GPU, and is skipped if there is none.
function support.on_gpu(name, test)
  busted.it(name, function()
    local gpu = tnp.list_logical_devices("GPU")[1]
    if not gpu then busted.pending "no Vulkan device" end
    test(gpu)
  end)
end

-- Runs a command, asserts that it succeeds with no word from a validation layer, and returns its output.
function support.shell(command)
  local process = assert(io.popen(("{ %s; } 2>&1; echo status $?"):format(command)))
  local output = process:read "*a"
  process:close()
  assert(output:find "status 0\n$" and not output:find "Validation", command .. "\n" .. output)
  return (output:gsub("\n?status 0\n$", ""))
end

-- Calls `fn(folder)` with a new folder, and then removes it.
function support.with_folder(fn)
  local folder = support.shell "mktemp -d"
  local ok, failure = pcall(fn, folder)
  support.shell("rm -r " .. folder)
  if not ok then error(failure, 0) end
end

function support.write(path, text)
  local file = assert(io.open(path, "wb"))
  file:write(text)
  file:close()
end

-- Runs one of scenarios.lua in a new process, since devices are found and configured only once.
function support.scenario(name, environment)
  return support.shell(("%s luajit tests/backends/vulkan/scenarios.lua %s"):format(environment or "", name))
end

-- How much each counter of tnp.stats grows during `fn`.
function support.counted(fn)
  local before = tnp.stats()
  fn()
  local growth = tnp.stats()
  for name, count in pairs(before) do
    growth[name] = growth[name] - count
  end
  return growth
end

return support
