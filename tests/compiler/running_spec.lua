local ffi = require "ffi"
local machines = require "tests.compiler.machines"
local random_program = require "tests.compiler.random_program"
local raw = require "tests.eager.raw"

local lib, eager, values = raw.lib, machines.eager, machines.values
local INT64 = lib.TNP_INT64

jit.off() -- compiled Lua cannot be called back from C

local function vector(list, dtype) return machines.array({ #list }, list, dtype) end

local function raises(text, fn, ...)
  local ok, message = pcall(fn, ...)
  assert.is_false(ok)
  assert.is_truthy(message:find(text, 1, true), message)
end

local function accumulate(m, inputs) return {}, { m:apply("add", inputs) } end

describe("running a program", function()
  it("reads and writes inputs of any layout", function()
    local program = machines.compile(accumulate, { vector { 0, 0 }, vector { 0, 0 } })
    local base = vector { 1, 2, 3, 4 }
    local backwards = eager:apply("slice", { base }, { 3, 2, -2 })
    program:run { backwards, eager:apply("broadcast", { vector { 10 } }, { 2 }) }
    program:run { backwards, vector { 100, 200 } }
    assert.are.same({ 1, 212, 3, 114 }, values(base))
  end)

  it("counts one write on a written input, and none on the others", function()
    local x, y = vector { 1, 2 }, vector { 3, 4 }
    local versions = { x.version[0] + 1, y.version[0] }
    machines.compile(accumulate, { x, y }):run { x, y }
    assert.are.same(versions, { x.version[0], y.version[0] })
  end)

  it("refuses inputs that it cannot use, and changes nothing", function()
    local base = vector { 1, 2, 3 }
    local head, tail =
      eager:apply("slice", { base }, { 0, 2, 1 }), eager:apply("slice", { base }, { 1, 2, 1 })
    local program = machines.compile(accumulate, { head, tail })
    local function refuses(text, x, y) raises(text, program.run, program, { x, y }) end

    program:run { head, vector { 0, 0 } }
    refuses("overlaps another", head, tail)
    refuses("overlaps another", head, tail)
    refuses("overlaps another", head, head)
    refuses("read-only", eager:apply("broadcast", { head }, { 2 }), vector { 1, 1 })
    refuses("input 2 is float64 (3) on CPU:0, but was compiled as float64 (2)", head, base)
    refuses("input 2 is int64 (2)", head, vector({ 1, 1 }, INT64))
    lib.tnp_release(tail)
    refuses("freed", head, tail)
    assert.are.same({ 1, 2, 3 }, values(base))
  end)

  it("leaves written inputs untouched when a position is bad", function()
    local function step(m, inputs)
      local counts, table, first, second = unpack(inputs)
      local doubled = m:apply("add", { counts, counts })
      local patched = m:apply("scatter", { table, first, counts })
      return { m:apply("gather", { patched, second }) }, { doubled, patched }
    end
    local counts, table = vector { 1, 2 }, vector { 7, 8, 9 }
    local good, bad = vector({ 1, 3 }, INT64), vector({ 1, 4 }, INT64)
    local program = machines.compile(step, { counts, table, good, good })

    raises("4", program.run, program, { counts, table, bad, good })
    raises("4", program.run, program, { counts, table, good, bad })
    assert.are.same({ { 1, 2 }, { 7, 8, 9 } }, { values(counts), values(table) })
    program:run { counts, table, good, good }
    assert.are.same({ { 2, 4 }, { 1, 8, 2 } }, { values(counts), values(table) })
  end)

  it("allocates nothing but its outputs once warm", function()
    for seed = 1, 40 do
      local fn, make_inputs = random_program(seed, {})
      local inputs = make_inputs()
      local program = machines.compile(fn, inputs)
      program:run(inputs)
      local before, stored = raw.counter "TNP_ALLOCATIONS", 0
      for _, output in ipairs(program:run(inputs)) do
        stored = stored + (output.size > 0 and 1 or 0)
      end
      assert.are.equal(stored, raw.counter "TNP_ALLOCATIONS" - before)
    end
  end)
end)

describe("a routine", function()
  local calls
  local function log_and_negate(operation, operands, _, results)
    calls[#calls + 1] = tonumber(operation.values[0])
    assert(operands[0].contiguous == 1)
    for i = 0, operands[0].size - 1 do
      ffi.cast("double *", results[0].address)[i] = -ffi.cast("double *", operands[0].address)[i]
    end
    return lib.TNP_OK
  end
  local pure = ffi.new("tnp_routine", { "negate", log_and_negate, 0 })
  local sending = ffi.new("tnp_routine", { "send", log_and_negate, 1 })
  before_each(function() calls = {} end)

  it("gets contiguous operands, and is dropped if unused", function()
    local program = machines.compile(function(m, inputs)
      m:call(pure, { 1 }, inputs)
      return { m:call(pure, { 2 }, { m:apply("slice", inputs, { 2, 2, -2 }) }) }
    end, { vector { 1, 2, 3 } })
    assert.are.same({ -3, -1 }, values(program:run({ vector { 1, 2, 3 } })[1]))
    assert.are.same({ 2 }, calls)
  end)

  it("that communicates is never dropped, merged, hoisted or reordered", function()
    local x = vector { 1, 2 }
    local program = machines.compile(function(m, inputs)
      m:call(sending, { 1 }, inputs)
      m:call(sending, { 1 }, inputs)
      m:scan(function(body, captured)
        body:call(sending, { 2 }, captured)
        return {}
      end, 3, {}, {}, inputs)
      return { m:call(sending, { 3 }, { m:constant(x) }) }
    end, { x })
    program:run { x }
    assert.are.same({ 1, 1, 2, 2, 2, 3 }, calls)
  end)
end)

describe("recording a graph", function()
  local x = vector { 1, 2 }

  it("refuses a body that does not fit", function()
    local function shrink(m, inputs) return { m:apply("sum", inputs, { 1, 0 }) } end
    raises(
      "bodies of a scan do not match",
      machines.trace,
      function(m, inputs) return m:scan(shrink, 2, inputs, {}, {}) end,
      { x }
    )
  end)

  it("refuses a write-back of another shape", function()
    raises(
      "shape and type",
      machines.trace,
      function(m, inputs) return {}, { m:apply("sum", inputs, { 1, 0 }) } end,
      { x }
    )
  end)

  it("nests control flow up to its limit", function()
    local function nested(depth)
      return function(m, inputs)
        if depth == 0 then return { m:apply("negative", inputs) } end
        return m:scan(nested(depth - 1), 1, inputs, {}, {})
      end
    end
    assert.are.same({ -1, -2 }, values(machines.compile(nested(100), { x }):run({ x })[1]))
    raises("nested more than 100 deep", machines.trace, nested(101), { x })
  end)
end)

describe("running out of memory", function()
  local function blocks_in_use()
    collectgarbage()
    collectgarbage()
    return raw.counter "TNP_HOST_BLOCKS"
  end

  -- Fails each allocation of `attempt` in turn, and returns how many there were.
  local function fail_each_allocation(attempt)
    local before = blocks_in_use()
    for spared = 0, math.huge do
      lib.tnp_fail_allocations(spared, 1)
      local ok, message = pcall(attempt)
      local failed = lib.tnp_fail_allocations(0, 0) > 0
      assert(ok or failed and message:find "out of memory", message)
      if not failed then
        assert.are.equal(before, blocks_in_use())
        return spared
      end
    end
  end

  it("is an error that leaks nothing, at every allocation", function()
    for seed = 1, 8 do
      local fn, make_inputs = random_program(seed, { most_moves = 10 })
      local count = fail_each_allocation(function()
        local inputs = make_inputs()
        machines.compile(fn, inputs):run(inputs)
      end)
      assert.is_true(count > 10)
    end
  end)

  it("is an error for temporaries that no machine has", function()
    raises("out of memory", machines.compile, function(m, inputs)
      local sorted = m:apply("sort", { m:apply("broadcast", inputs, { 2 ^ 50, 2 }) })
      return { m:apply("max", { sorted }, { 3, 0 }) }
    end, { vector { 1, 2 } })
  end)
end)
