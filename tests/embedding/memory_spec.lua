local support = require "tests.support"
local tnp = require "tnp"

local raises = support.raises

local MEGABYTE = 2 ^ 20

local function live_bytes() return tnp.stats().live_bytes end

local function megabyte() return tnp.ones(MEGABYTE, "uint8") end

-- The most native memory that was live after any of the calls, in megabytes.
local function worst_megabytes(calls, fn)
  local before, worst = live_bytes(), 0
  for _ = 1, calls do
    fn()
    worst = math.max(worst, live_bytes() - before)
  end
  return worst / MEGABYTE
end

describe("garbage", function()
  before_each(tnp.trim_memory)

  it("stays bounded without any call to collectgarbage", function()
    local x = megabyte()
    assert.is_true(worst_megabytes(1000, function() return x + 1 end) < 100)
  end)

  it("stays bounded when only views hold it", function()
    local function first_part() return megabyte()["1:2"] end
    assert.is_true(worst_megabytes(500, function() return tnp.scope(first_part) end) < 100)
  end)

  it(
    "stays bounded inside one long scope",
    function() assert.is_true(tnp.scope(worst_megabytes, 500, megabyte) < 100) end
  )

  it("stays under 300 MB beside a large Lua heap", function()
    local heap, x = {}, megabyte()
    for i = 1, 500000 do
      heap[i] = {}
    end
    assert.is_true(worst_megabytes(1000, function() return x + 1 end) < 300)
    assert.equal(500000, #heap)
  end)

  it("is left alone while the host has stopped the collector", function()
    collectgarbage "stop"
    finally(function() collectgarbage "restart" end)
    assert.equal(200, worst_megabytes(200, megabyte))
    assert.is_false(collectgarbage "isrunning")
  end)

  it("is given back to the system by trim_memory", function()
    local before = live_bytes()
    megabyte()
    megabyte():free()
    assert.is_true(tnp.stats().pooled_bytes >= MEGABYTE)
    tnp.trim_memory()
    assert.same({ before, 0 }, { live_bytes(), tnp.stats().pooled_bytes })
  end)
end)

describe("a scope", function()
  before_each(tnp.trim_memory)

  it("frees all but its results and what is kept", function()
    local before, lost, kept = live_bytes(), nil, nil
    local number, result = tnp.scope(function(addend)
      lost, kept = megabyte(), tnp.keep(megabyte())
      return 7, { nested = { (lost + addend)["2:3"] } }
    end, 2)
    assert.equal(before + 2 * MEGABYTE, live_bytes())
    assert.same({ 7, { 3, 3 }, 1 }, { number, result.nested[1]:tolist(), kept[1] })
    raises("freed", tnp.sum, lost)
  end)

  it("hands its results to the scope around it", function()
    local inner
    tnp.scope(function()
      inner = tnp.scope(tnp.ones, 2)
      assert.equal(1, inner[1])
    end)
    raises("freed", tnp.sum, inner)
  end)

  it("frees everything when its function raises", function()
    local before = live_bytes()
    raises("on purpose", tnp.scope, function() error("on purpose " .. #megabyte()) end)
    assert.equal(before, live_bytes())
  end)

  it("leaves alone what is made while its coroutine is suspended", function()
    local resume = coroutine.wrap(tnp.scope)
    local inside = resume(function() coroutine.yield(tnp.ones(2)) end)
    local outside = tnp.ones(2)
    resume()
    assert.equal(1, outside[1])
    raises("freed", tnp.sum, inside)
  end)

  it("spares what a compiled function holds", function()
    local scale = tnp.scope(function()
      local factors = tnp.ones(2000) * 3
      local compiled = tnp.compile(function(x) return (x * factors):sum() end)
      compiled(tnp.ones(2000))
      return compiled
    end)
    assert.equal(6000, scale(tnp.ones(2000)):item())
  end)

  it("takes no more room the longer it stays open", function()
    local x, first = tnp.ones(1), nil
    local growth = tnp.scope(function()
      first = x + 1
      local before = collectgarbage "count"
      for _ = 1, 1000000 do
        x = -x
      end
      collectgarbage()
      return (collectgarbage "count" - before) * 1024
    end)
    assert.is_true(growth < MEGABYTE)
    raises("freed", tnp.sum, first)
    raises("freed", tnp.sum, x)
  end)
end)

describe("a warm compiled step that writes in place", function()
  it("allocates nothing, in Lua or in C", function()
    local lib = require "tnp.base.ffi"
    local state, mixing = tnp.ones { 5000, 4 }, tnp.eye(4) / 8
    local step = tnp.compile(function(x) x:assign_sub(tnp.matmul(x, mixing) / tnp.sum(x * x)) end)
    local function run()
      for _ = 1, 300 do
        step(state)
      end
    end
    run()

    finally(function() collectgarbage "restart" end)
    lib.tnp_fail_allocations(0, 1)
    local growth = support.garbage_of(run, 10)
    assert.same({ 0, 0 }, { growth, lib.tnp_fail_allocations(0, 0) })
  end)
end)
