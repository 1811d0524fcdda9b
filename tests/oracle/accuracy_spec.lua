local accuracy = require "tests.oracle.accuracy"

local COUNT = os.getenv "TNP_TEST_LONG" and 100000 or 4000

describe("on the CPU", function()
  for _, row in ipairs(accuracy.FUNCTIONS) do
    it(row[1] .. " is within 4 units in the last place", function()
      for _, dtype in ipairs { "float32", "float64" } do
        local units, call = accuracy.measure(row, dtype, "CPU", COUNT)
        assert.is_true(units <= 4, ("%s is %.1f units out"):format(call, units))
      end
    end)
  end
end)
