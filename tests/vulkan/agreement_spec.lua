local checks = require "tests.vulkan.checks"
local on_gpu = require("tests.vulkan.support").on_gpu

describe("the GPU agrees with the CPU on", function()
  for _, check in ipairs(checks.list({ "elementwise", "structured", "large" }, os.getenv "TNP_TEST_LONG")) do
    on_gpu(check[1], check[2])
  end
end)
