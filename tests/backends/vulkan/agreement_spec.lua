local checks = require "tests.backends.vulkan.checks"
local on_gpu = require("tests.backends.vulkan.support").on_gpu

describe("the GPU agrees with the CPU on", function()
  for _, check in ipairs(checks.list({ "elementwise", "structured", "large" }, os.getenv "TNP_TEST_LONG")) do
    on_gpu(check[1], check[2])
  end
end)
