-- Has other libraries repeat and check what tnp did.
local timing = require "bench.support.timing"
local tnp = require "tnp"

local peers = {}

local folder, saved = nil, 0

-- Saves a case for peers.py, and returns its file.
function peers.save(mode, task, arguments, result)
  folder = folder or timing.output_of("mktemp -d"):match "[^\n]+"
  saved = saved + 1
  local named, path = {}, ("%s/%s.%s.%d.npz"):format(folder, mode, task, saved)
  for role, arrays in pairs { argument = arguments, result = result } do
    for i, x in ipairs(tnp.tree.leaves(arrays)) do
      named[role .. i] = x
    end
  end
  tnp.savez(path, named)
  return path
end

-- The seconds that a library takes for each file that it can do on a "CPU" or a "GPU", in the first Python
-- that has it.
function peers.time(name, paths, device_type)
  local seconds = {}
  for python in timing.pythons() do
    local command = ("%s bench/support/peers.py %s %s %s 2>%s/log"):format(
      python,
      name,
      device_type,
      table.concat(paths, " "),
      folder
    )
    for path, time, is_right in timing.output_of(command):gmatch "(%S+) (%S+) (%a+)\n" do
      assert(is_right == "True", ("%s and tnp disagree on %s"):format(name, path))
      seconds[path] = tonumber(time)
    end
    if next(seconds) then break end
  end
  return seconds
end

function peers.clean_up()
  if folder then os.execute(("rm -r '%s'"):format(folder)) end
  folder = nil
end

return peers
