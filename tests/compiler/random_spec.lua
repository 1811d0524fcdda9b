local compare = require "tests.compiler.compare"
local lib = require("tests.eager.raw").lib
local random_program = require "tests.compiler.random_program"

local scale = os.getenv "TNP_TEST_LONG" == "1" and 30 or 1

describe("a random program", function()
  it("gives exactly what eager evaluation does", function()
    for seed = 1, 400 * scale do
      compare("seed " .. seed, random_program(seed, {}))
    end
  end)

  it("does so across the CPU and a GPU", function()
    if lib.tnp_discover_devices() < 2 then return pending "there is no GPU" end
    for seed = 1, 12 * scale do
      compare("seed " .. seed, random_program(seed, { device = 1 }))
    end
  end)
end)
