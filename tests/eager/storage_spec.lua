local ffi = require "ffi"
local raw = require "tests.eager.raw"

local counter, lib = raw.counter, raw.lib
local MEGABYTE = 2 ^ 20

local function allocate(bytes)
  local array = raw.placeholder({ bytes }, lib.TNP_UINT8)
  raw.check(lib.tnp_allocate(array))
  return array
end

describe("storage", function()
  setup(function() collectgarbage "stop" end)
  teardown(function() collectgarbage "restart" end)
  before_each(function() lib.tnp_trim_pools() end)

  it("lasts until its last view is released", function()
    local before = counter "TNP_LIVE_BYTES"
    local base = raw.counting { 4 }
    local view = raw.apply("slice", { base }, { 3, 2, -2 })
    lib.tnp_release(base)
    lib.tnp_release(base)
    assert.equal(before + 32, counter "TNP_LIVE_BYTES")
    assert.same({ 4, 2 }, raw.values(view))
    lib.tnp_release(view)
    assert.equal(before, counter "TNP_LIVE_BYTES")
  end)

  it("is inline when it fits", function()
    local holder = ffi.new "struct { tnp_array array; double room[2]; }"
    local operands = { raw.counting { 2 } }
    holder.array.capacity = 16
    raw.check(lib.tnp_apply(raw.operation("negative", {}), raw.pointers(operands), #operands, holder.array))
    assert.equal(lib.TNP_BORROWED, holder.array.state)
    assert.same({ -1, -2 }, { holder.room[0], holder.room[1] })
  end)

  it("is aligned, and reused for a similar size", function()
    for _, bytes in ipairs { 100, 5000, 1000000, 5000000 } do
      local first = allocate(bytes)
      local address = first.address
      assert.equal(0, tonumber(address % 64))
      ffi.fill(ffi.cast("void *", address), bytes)
      lib.tnp_release(first)
      assert.is_true(allocate(bytes - 1).address == address)
    end
  end)

  it("stays idle only up to a bound, and can be given back", function()
    local arrays = {}
    for i = 1, 40 do
      arrays[i] = allocate(10 * MEGABYTE)
    end
    for _, array in ipairs(arrays) do
      lib.tnp_release(array)
    end
    assert.near(250 * MEGABYTE, counter "TNP_POOLED_BYTES", 6 * MEGABYTE)
    lib.tnp_trim_pools()
    assert.equal(0, counter "TNP_POOLED_BYTES")
  end)

  it("does not pile up while sizes keep growing", function()
    for megabytes = 1, 40 do
      lib.tnp_release(allocate(megabytes * MEGABYTE))
    end
    assert.is_true(counter "TNP_POOLED_BYTES" <= (64 + 41) * MEGABYTE)
  end)

  it("leaves a placeholder and no leak when it cannot be had", function()
    for spared = 0, 1 do
      local array, blocks = raw.placeholder { 100 }, counter "TNP_HOST_BLOCKS"
      lib.tnp_fail_allocations(spared, 1)
      assert.equal(lib.TNP_OUT_OF_MEMORY, tonumber(lib.tnp_allocate(array)))
      assert.matches("cannot allocate 800 bytes", ffi.string(lib.tnp_last_error()))
      assert.equal(blocks, counter "TNP_HOST_BLOCKS")
      raw.check(lib.tnp_allocate(array))
    end
  end)
end)
