-- Fails each allocation of a workload in turn.
local lib = require "tnp.base.ffi"
local support = require "tests.support"
local tnp = require "tnp"
local workload = require "tests.embedding.workload"

local FROM_THEN_ON = 2 ^ 30

local function usage()
  jit.flush() -- a trace keeps alive the closures that it saw, and so their arrays
  tnp.trim_memory()
  return { live_bytes = tnp.stats().live_bytes, blocks = lib.tnp_read_counter(lib.TNP_HOST_BLOCKS) }
end

-- Each run must give the right answers or say what it could not allocate, and then leave nothing
-- behind. Returns how many allocations the workload makes.
local function fail_each_allocation(fn, failures_in_a_row)
  fn()
  local before = usage()
  for spared = 0, math.huge do
    lib.tnp_fail_allocations(spared, failures_in_a_row)
    local ok, message = pcall(fn)
    local failures = lib.tnp_fail_allocations(0, 0)
    if not ok then assert.matches("out of memory: cannot allocate %d+ bytes", message) end
    assert.same(before, usage(), ("after allocation %d failed"):format(spared + 1))
    if failures == 0 then return spared end
  end
end

local function save_and_load()
  local path, x = os.tmpname(), tnp.arange(2000):reshape(2, -1).T
  local ok, message = pcall(function()
    for _, save in ipairs { tnp.savez_compressed, tnp.save_safetensors } do
      save(path, { x = x })
      assert(tnp.array_equal(x, tnp.load(path).x))
    end
    tnp.savetxt(path, x)
    assert(tnp.array_equal(x, (tnp.loadtxt(path))))
  end)
  os.remove(path)
  assert(ok, message)
end

describe("a failed allocation", function()
  it("is an error that gives the size, after which tnp goes on", function()
    support.raises("tnp.zeros: out of memory: cannot allocate 8000000000000000 bytes", tnp.zeros, 1e15)
    assert.equal(3, tnp.ones(3):sum():item())
  end)

  it("is tried again once garbage has been collected", function()
    local x = tnp.ones(10000)
    lib.tnp_fail_allocations(0, 1)
    local sorted = tnp.sort(x)
    assert.equal(1, lib.tnp_fail_allocations(0, 0))
    support.same(x, sorted)
  end)

  for name, fn in pairs {
    ["eager operations"] = function() workload.eager(40) end,
    ["transforms"] = function() workload.transformed(40) end,
    ["files"] = save_and_load,
  } do
    it("leaks nothing and corrupts nothing in " .. name, function()
      assert.is_true(fail_each_allocation(fn, 1) > 20)
      assert.is_true(fail_each_allocation(fn, FROM_THEN_ON) > 20)
    end)
  end
end)
