local support = require "tests.support"
local tnp = require "tnp"

local function rows_of(text)
  local rows = {}
  for kind, runs, unit in text:gmatch "\n +%d+  (%S+) +%b() +%S+ +(%d+) +[%d.]+ +%d+%% +[%d.]+ (%S+)" do
    rows[#rows + 1] = ("%s %s %s"):format(kind, runs, unit)
  end
  return rows
end

for _, device in ipairs { "CPU", support.gpu() } do
  describe("a profile on " .. tostring(device), function()
    local function noise(shape) return support.noise(shape, 1, "float32"):to(device) end

    it("has a row for each kernel, with its runs and its rate", function()
      local program = tnp.compile(function(w, state, inputs)
        state = tnp.scan(function(h, x) return tnp.tanh(tnp.matmul(h, w) + x) end, state * 2, inputs)
        return state:sum()
      end)
      local text = program:profile(noise { 32, 32 }, noise { 8, 32 }, noise { 5, 8, 32 })
      local expected = { "map 1 GB/s", "matmul 5 GFLOP/s", "map 5 GB/s", "sum 1 GB/s" }
      if device == "CPU" then table.remove(expected, 3) end -- only a GPU copies the state back
      assert.are.same(expected, rows_of(text), text)
    end)

    it("makes the function's writes once", function()
      local x = noise { 100 }
      local expected, double = x * 4, tnp.compile(function(a) a:assign_mul(2) end)
      double:profile(x)
      double(x)
      support.same(expected, x)
    end)
  end)
end

describe("a profile", function()
  it("raises the function's error, and can then be taken again", function()
    local take, x = tnp.compile(tnp.take), tnp.ones(3)
    support.raises("position 4", take.profile, take, x, tnp.array({ 4, 1 }, "int64"))
    assert.are.same({ "gather 1 GB/s" }, rows_of(take:profile(x, tnp.array({ 3, 1 }, "int64"))))
  end)

  it("is refused inside a transform", function()
    local sine = tnp.compile(tnp.sin)
    support.raises("inside a transform", tnp.grad(function(x) return sine:profile(x) end), tnp.ones(1))
  end)
end)
