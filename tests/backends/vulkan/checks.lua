-- The lists of agreement checks. Each check is { name, function(gpu), long = boolean }.
local checks = {}

-- The checks of the named files, with the long ones if asked.
function checks.list(names, with_long)
  local list = {}
  for _, name in ipairs(names) do
    for _, check in ipairs(require("tests.backends.vulkan." .. name)) do
      if with_long or not check.long then list[#list + 1] = check end
    end
  end
  return list
end

-- How many ran, and the messages of those that failed.
function checks.run(gpu, list)
  local failures = {}
  for _, check in ipairs(list) do
    local _, failure = pcall(check[2], gpu)
    failures[#failures + 1] = failure
  end
  return #list, failures
end

return checks
