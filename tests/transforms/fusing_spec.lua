-- Functions of several passes over a large array run as programs, which are kept.
local Program = require "tnp.transforms.compile.program"
local support = require "tests.support"
local tnp = require "tnp"

local close, same = support.close, support.same

local function compilations_in(fn)
  local compile, count = Program.compile, 0
  Program.compile = function(graph)
    count = count + 1
    return compile(graph)
  end
  local ok, problem = pcall(fn)
  Program.compile = compile
  assert(ok, problem)
  return count
end

local function live_bytes()
  tnp.trim_memory()
  return tnp.stats().live_bytes
end

describe("a composed function", function()
  local LENGTH = 2 ^ 17

  for _, device in ipairs { "CPU", support.gpu() } do
    it("is compiled once on " .. tostring(device), function()
      same(
        2,
        compilations_in(function()
          for i = 1, 3 do
            local x = tnp.full(LENGTH + 1, i, "float32"):to(device)
            same(math.min(i, 2), tnp.clip(x, 0, 2)[-1])
            assert.is_true(tnp.device(device, tnp.random.rand, LENGTH + 1, { dtype = "float32" })[1] < 1)
          end
        end)
      )
    end)
  end

  it("tells apart numbers, axes, types and repeated arrays", function()
    local x, y = tnp.full({ 256, 128 }, 3), tnp.full({ 256, 128 }, 5)
    for _ = 1, 2 do
      same(
        { 1, 2, 1 / 0 },
        { tnp.clip(x, 0, 1)[1][1], tnp.clip(x, 0, 2)[1][1], 1 / tnp.clip(-x, 0, 2)[1][1] }
      )
      same({ 3, 5 }, { tnp.fmax(x, x)[1][1], tnp.fmax(x, y)[1][1] })
      same(
        { 768, 384, 384 },
        { tnp.nansum(x, 1)[1], tnp.nansum(x, { 2 })[1], tnp.nansum(x, tnp.int64(2))[1] }
      )
      assert.are.equal(tnp.float32, tnp.nansum(x, 1, "float32").dtype)
    end
  end)

  it("keeps a bounded number of programs, and no array", function()
    local x = tnp.ones(2 ^ 15)
    tnp.clip(x, 0, 0)
    local before = live_bytes()
    for limit = 1, 200 do
      tnp.clip(tnp.ones(2 ^ 15), 0, limit)
    end
    same(before, live_bytes())
    same(1, compilations_in(function() return tnp.clip(x, 0, 200), tnp.clip(x, 0, 0) end))
  end)
end)

describe("an eager optimizer's step", function()
  it("allocates nothing for a large parameter, and equals the step of a small one", function()
    local large, small = tnp.ones(2 ^ 15), tnp.ones(1)
    local optimizer = tnp.optim.adam({ large, small }, { weight_decay = 0.1 })
    local gradients = { large * 3, small * 3 }
    optimizer:step(gradients)
    local before = tnp.stats().allocations
    optimizer:step(gradients)
    same(before, tnp.stats().allocations)
    close(small[1], large[-1])
  end)

  it("uses the gradients as they were, if they are its own parameters", function()
    for _, length in ipairs { 1, 2 ^ 15 } do
      local a, b = tnp.full(length, 1), tnp.full(length, 3)
      tnp.optim.sgd({ a, b }, 1):step { b, a["::-1"] }
      same({ -2, 2 }, { a[1], b[1] })
    end
  end)
end)
