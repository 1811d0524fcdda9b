local accuracy = require "tests.oracle.accuracy"
local on_gpu = require("tests.backends.vulkan.support").on_gpu
local same = require("tests.support").same
local tnp = require "tnp"

local LONG = os.getenv "TNP_TEST_LONG"

for _, row in ipairs(accuracy.FUNCTIONS) do
  on_gpu(row[1] .. " is within 8 units in the last place on the GPU", function()
    for _, dtype in ipairs { "float32", LONG and "float64" } do
      local units, call = accuracy.measure(row, dtype, "GPU", LONG and 100000 or 2000)
      assert.is_true(units <= 8, ("%s is %.1f units out"):format(call, units))
    end
  end)
end

on_gpu("quotients and square roots that are whole come out whole", function()
  local wholes = tnp.arange(1, 4000):astype "float32"
  local x = wholes:to "GPU"
  local y = tnp.flip(x)
  same(wholes, x * y / y)
  same(wholes, tnp.sqrt(x * x))
  same(wholes + 2 ^ 22, tnp.floor_divide((x + 2 ^ 22) * 3, 3))
end)
