-- When work is submitted, how much of it there is, and that queuing never changes a result.
local compare = require "tests.backends.vulkan.compare"
local support = require "tests.support"
local tnp = require "tnp"
local vulkan = require "tests.backends.vulkan.support"

local counted, on_gpu, raises, same = vulkan.counted, vulkan.on_gpu, support.raises, support.same

local function floats(values, gpu) return tnp.array(values, "float32"):to(gpu) end

describe("eager work", function()
  on_gpu("is submitted only when a value is read", function(gpu)
    local x = floats({ 1, 2 }, gpu)
    tnp.synchronize()
    local growth = counted(function()
      for _ = 1, 10 do
        x = x + 1
      end
    end)
    assert.are.same({ 10, 0, 0 }, { growth.gpu_dispatches, growth.gpu_submissions, growth.transfers })
    assert.are.equal(1, counted(function() same({ 11, 12 }, x) end).gpu_submissions)
  end)

  on_gpu("does not wait to check arguments that come from Lua", function(gpu)
    local x = floats({ 10, 20, 30 }, gpu)
    -- One at a time, since together they may fill a batch of commands.
    for _, work in ipairs {
      function() return tnp.take(x, { 3, 1 }) end,
      function() return tnp.percentile(x, 50) end,
      function() return x:astype "int32" ^ { 1 } end,
    } do
      tnp.synchronize()
      assert.are.equal(0, counted(function() tnp.device(gpu, work) end).gpu_submissions)
    end
  end)

  on_gpu("keeps its order while memory is freed and reused", function(gpu)
    local total, expected = floats({ 0 }, gpu), 0
    for i = 1, 400 do
      tnp.scope(function() total:assign_add(tnp.full({ 1 + i * 37 % 500 }, i, "float32"):to(gpu)["-1:"]) end)
      expected = expected + i
    end
    same({ expected }, total)
  end)

  on_gpu("has its own copy of what the host uploads", function(gpu)
    local host = tnp.array({ 1, 2 }, "float32")
    local busy = floats({ 1, 1 }, gpu) + 1
    local sum = busy + host:to(gpu)
    host:assign(0)
    same({ 3, 4 }, sum)
  end)
end)

describe("a compiled call", function()
  on_gpu("is one dispatch for an elementwise chain, and one submission", function(gpu)
    local sigmoid = tnp.compile(function(x) return 1 / (1 + tnp.exp(-x)) end)
    local x = floats({ 0, 0 }, gpu)
    tnp.synchronize()
    for _ = 1, 4 do
      local growth = counted(function() sigmoid(x) end)
      assert.are.same({ 1, 1, 0 }, { growth.gpu_dispatches, growth.gpu_submissions, growth.transfers })
    end
    same({ 0.5, 0.5 }, sigmoid(x))
  end)

  on_gpu("is one submission however many dispatches it has", function(gpu)
    local step = tnp.compile(function(x)
      for _ = 1, 100 do
        x:assign(tnp.cumsum(x) - x + 1)
      end
    end)
    local x = floats({ 0, 0 }, gpu)
    tnp.synchronize()
    for _ = 1, 3 do
      local growth = counted(function() step(x) end)
      assert.is_true(growth.gpu_dispatches >= 200)
      assert.are.equal(1, growth.gpu_submissions)
    end
    same({ 1, 2 }, x)
  end)

  on_gpu("follows its arguments as they move", function(gpu)
    local add = tnp.compile(function(total, row) total:assign_add(row) end)
    local rows = compare.noise({ 7, 5 }, "int32")
    local moved, total, expected = rows:to(gpu), tnp.zeros(5, "int32"):to(gpu), tnp.zeros(5, "int32")
    for _, row in ipairs { 1, 1, 1, 2, 1, 2, 2, 3, 4, 5, 6, 7, 1, 7, 7, 1, 1 } do
      add(total, moved[row])
      expected = expected + rows[row]
    end
    same(expected, total)
  end)

  on_gpu("takes large arguments that start anywhere, in turn", function(gpu)
    local double = tnp.compile(function(x) return x * 2, x:sum() end)
    local values = compare.noise({ 9000 }, "int32")
    local moved = values:to(gpu)
    for _, first in ipairs { 1, 5, 1, 2, 1, 4, 5 } do
      local range = tnp.slice(first, first + 8191)
      local doubled, total = double(moved[range])
      compare.arrays("doubled", values[range] * 2, doubled)
      same(values[range]:sum(), total)
    end
  end)

  on_gpu("gives each of many calls under way its own results", function(gpu)
    local step = tnp.compile(function(x) return tnp.cumsum(x) + 1 end)
    local results, expected = { floats({ 0, 0 }, gpu) }, { 0, 0 }
    for i = 1, 30 do
      results[i + 1] = step(results[i])
    end
    for i = 1, 31 do
      same(expected, results[i])
      expected = { expected[1] + 1, expected[1] + expected[2] + 1 }
    end
  end)

  on_gpu("is profiled by the device's clock", function(gpu)
    local x = floats({ 3, 1, 2 }, gpu)
    local report = tnp.compile(function(y) return tnp.sort(y) * 2 end):profile(x)
    assert.matches("sort", report)
    assert.matches("GB/s", report)
  end)

  on_gpu("outlives the memory that an earlier call used", function(gpu)
    local last = tnp.compile(function(x) return x["-1:"] * 2 end)
    for i = 1, 3 do
      tnp.scope(function()
        local x = tnp.full({ 2 ^ 21 }, i, "float32"):to(gpu)
        for _ = 1, 3 do
          tnp.scope(function() same({ 2 * i }, last(x)) end)
        end
      end)
      require("tnp.base.ffi").tnp_trim_pools()
    end
  end)
end)

describe("running out of host memory", function()
  on_gpu("at any point is an error that loses nothing", function(gpu)
    local lib = require "tnp.base.ffi"
    local x = floats({ 3, 1, 2 }, gpu)
    for spared = 0, math.huge do
      local sorted = tnp.compile(function(y) return tnp.sort(y * 2):cumsum() end)
      lib.tnp_fail_allocations(spared, 2)
      local ok, outcome = pcall(function() return sorted(x):tolist() end)
      local failures = lib.tnp_fail_allocations(0, 0)
      if not ok then assert.matches("out of memory", outcome) end
      same({ 2, 6, 12 }, ok and outcome or sorted(x))
      if failures == 0 then break end
    end
  end)
end)

describe("a bad position that only the GPU sees", function()
  on_gpu("is raised once by the next wait, naming the operation", function(gpu)
    local x = floats({ 1, 2, 3 }, gpu)
    tnp.take(x, tnp.array({ 2, 4 }, "int64"):to(gpu))
    raises("tnp.take: position 4 is out of range for an axis of length 3", tnp.synchronize)
    tnp.take(x, tnp.array({ 2 ^ 32 + 1 }, "int64"):to(gpu))
    raises("position 4294967297", x.tolist, x)
    same({ 1, 2, 3 }, x)
  end)

  on_gpu("writes nothing, in a short scatter or a sorted one", function(gpu)
    for _, count in ipairs { 1, 300 } do
      for _, bad in ipairs { 0, 4, -4, -2 ^ 63 } do
        local around = floats({ 1, 2, 3, 4, 5 }, gpu)
        around["2:4"][tnp.full({ count }, bad, "int64"):to(gpu)] = 9
        raises("position", tnp.synchronize)
        same({ 1, 2, 3, 4, 5 }, around)
      end
    end
  end)
end)
