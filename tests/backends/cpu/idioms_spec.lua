local support = require "tests.support"
local tnp = require "tnp"

local FORMS = {
  sigmoid = function(x) return 1 / (1 + tnp.exp(-x)) end,
  silu = function(x) return x / (tnp.exp(-x) + 1) end,
  ["a broadcast argument"] = function(x) return 3 / (1 + tnp.exp(-x[1])) * x end,
  ["another constant"] = function(x) return 1 / (2 + tnp.exp(-x)) end,
  ["a part that is used again"] = function(x)
    local power = tnp.exp(-x)
    return 1 / (1 + power) + power
  end,
  ["an argument overwritten meanwhile"] = function(x)
    local denominator = 1 + tnp.exp(-x)
    x:assign(x * 2)
    return 1 / denominator
  end,
}

describe("a compiled logistic function", function()
  for name, form in pairs(FORMS) do
    it("gives the eager values exactly: " .. name, function()
      for _, dtype in ipairs { "float32", "float64" } do
        for _, shape in ipairs { { 3, 5 }, { 40, 3 }, { 3, 9001 } } do
          local x = support.noise(shape, 0, dtype) * 120
          x[{ 1, "1:3" }] = { tnp.nan, tnp.inf, -tnp.inf }
          local y = x:copy()
          support.same({ form(x), x }, { tnp.compile(form)(y), y })
        end
      end
    end)
  end
end)
