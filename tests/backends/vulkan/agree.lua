-- Checks the first GPU against the CPU outside busted, so that it can have an environment of its own.
--
--   ./dev run tests/backends/vulkan/agree.lua elementwise structured large
local checks = require "tests.backends.vulkan.checks"
local tnp = require "tnp"

local gpu = assert(tnp.list_logical_devices("GPU")[1], "there is no GPU")
local count, failures = checks.run(gpu, checks.list(arg, os.getenv "TNP_TEST_LONG"))
for _, failure in ipairs(failures) do
  print(failure)
end
print(("%d of %d checks agree with the CPU"):format(count - #failures, count))
os.exit(#failures == 0)
