-- Programs whose kernels may run a few rows at a time, and programs whose kernels must not.
local support = require "tests.support"
local tnp = require "tnp"

local by_row, by_column = { axis = -1, keepdims = true }, { axis = 1, keepdims = true }

local function softmax(x)
  local grown = tnp.exp(x - tnp.max(x, by_row))
  return grown / tnp.sum(grown, by_row)
end

local PROGRAMS = {
  ["a softmax"] = softmax,
  ["rows that need their columns"] = function(x)
    local rows = softmax(x)
    return softmax(rows / tnp.max(rows, by_column))
  end,
  ["rows that need the row before"] = function(x)
    local rows = softmax(x)
    return softmax(rows["2:"] - rows[":-2"])
  end,
  ["rows that need the rows in reverse"] = function(x)
    local rows = softmax(x)
    return softmax(rows["::-1"] * x)
  end,
  ["memory that is reused for narrower rows"] = function(x)
    local narrow = softmax(softmax(x)[":, :2"] + tnp.sum(softmax(x * x) * x, by_row))
    return softmax(narrow * narrow)
  end,
  ["products with work on their results"] = function(x)
    local weights = tnp.cos(x[":8"].T)
    return softmax(tnp.matmul(tnp.tanh(tnp.matmul(x, weights) + x[":, :1"]), weights.T) * 0.5)
  end,
}

describe("a plan", function()
  for name, program in pairs(PROGRAMS) do
    it("runs " .. name .. " as the eager operations do", function()
      for _, shape in ipairs { { 8, 5 }, { 4099, 3 }, { 1000, 10 }, { 97, 300 } } do
        local x = support.noise(shape)
        local expected = program(x)
        local actual = tnp.compile(program)(x)
        assert.are.equal(tostring(expected.shape), tostring(actual.shape))
        assert.is_true(tnp.max(tnp.abs(actual - expected)):item() < 1e-12)
      end
    end)
  end
end)
