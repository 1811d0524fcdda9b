-- The memory that programs take beyond their inputs and results.
local support = require "tests.support"
local tnp = require "tnp"

local function live_bytes()
  collectgarbage()
  collectgarbage()
  return tnp.stats().live_bytes
end

local function sum_of_sorted(x) return tnp.sort(tnp.outer(x, x)):sum() end

describe("large temporaries", function()
  before_each(live_bytes)

  it("are shared by all signatures, and go with the last", function()
    local before = live_bytes()
    local programs = { tnp.compile(sum_of_sorted) }
    for n = 101, 140 do
      programs[1](tnp.ones(n))
    end
    assert.is_true(live_bytes() - before < 3 * 140 * 140 * 8)
    programs[1] = nil
    jit.flush()
    assert.is_true(live_bytes() - before < 100 * 100 * 8)
  end)

  it("are not allocated again when programs take turns", function()
    local program, small, large = tnp.compile(sum_of_sorted), tnp.ones(100), tnp.ones(200)
    program(small)
    program(large)
    local before = tnp.stats().allocations
    for _ = 1, 3 do
      support.same({ 100 ^ 2, 200 ^ 2 }, { program(small):item(), program(large):item() })
    end
    assert.are.equal(before, tnp.stats().allocations)
  end)

  it("are freed by trim_memory, and come back", function()
    local program, x = tnp.compile(sum_of_sorted), tnp.ones(200)
    program(x)
    local before = live_bytes()
    tnp.trim_memory()
    assert.is_true(before - live_bytes() >= 200 * 200 * 8)
    assert.are.equal(200 ^ 2, program(x):item())
  end)
end)

describe("writing a row into each of two caches", function()
  local function write(keys, values, row, first, second)
    keys[first], values[second] = row, -row
  end

  for _, device in ipairs { "CPU", tnp.list_logical_devices("GPU")[1] and "GPU" } do
    it("copies neither, on " .. tostring(device), function()
      local keys, values = tnp.zeros({ 500, 16 }):to(device), tnp.zeros({ 500, 16 }):to(device)
      local arguments = { keys, values, tnp.ones(16):to(device), tnp.int64(5), tnp.int64(-1) }
      local program = tnp.compile(write)
      program(unpack(arguments))
      support.same(
        { 16, 16, -16, -16 },
        { keys:sum():item(), keys[5]:sum():item(), values:sum():item(), values[500]:sum():item() }
      )
      local text = program:explain(unpack(arguments))
      assert.is_true(tonumber(text:match "(%d+) bytes") < 1000 and not text:find "over %(8000%)", text)
    end)
  end

  it("changes neither if the second position is bad", function()
    local keys, values = tnp.zeros { 500, 16 }, tnp.zeros { 500, 16 }
    support.raises(
      "position 501",
      tnp.compile(write),
      keys,
      values,
      tnp.ones(16),
      tnp.int64(5),
      tnp.int64(501)
    )
    support.same({ tnp.zeros { 500, 16 }, tnp.zeros { 500, 16 } }, { keys, values })
  end)
end)

describe("small writes that come before a position is known", function()
  local function step(cache, rows, table)
    cache[rows] = 7
    cache["2:3, :4"] = cache["2:3, :4"] + 1
    cache:assign(cache:at(rows):add(1))
    return tnp.take(table, cache:max():astype "int64")
  end
  local program, rows = tnp.compile(step), tnp.array({ 2, -1, 2 }, "int64")

  it("are made in place", function()
    local cache, expected = tnp.zeros { 4000, 16 }, tnp.zeros { 4000, 16 }
    support.same(step(expected, rows, tnp.arange(10)), program(cache, rows, tnp.arange(10)))
    support.same(expected, cache)
    local text = program:explain(cache, rows, tnp.arange(10))
    assert.is_true(tonumber(text:match "(%d+) bytes") < 2000, text)
  end)

  it("are taken back if it is bad", function()
    local cache = support.noise { 4000, 16 }
    local original = cache:copy()
    support.raises("position 10 is out of range", program, cache, rows, tnp.arange(9))
    assert.is_true(tnp.array_equal(original, cache))
    support.raises("position 4001", program, cache, tnp.array({ 1, 2, 4001 }, "int64"), tnp.arange(10))
    assert.is_true(tnp.array_equal(original, cache))
  end)
end)
