-- Machine code must give the interpreter's results to the bit, apart from which NaN it is.
local ffi = require "ffi"
local ops = require "tnp.primitives"
local lib = require "tnp.base.ffi"
local support = require "tests.support"
local tnp = require "tnp"

pcall(ffi.cdef, "int setenv(const char *, const char *, int);")

local GENERATES = jit.arch == "x64" and not tnp.list_logical_devices("CPU")[1].description:find "baseline"
local ROUNDS = os.getenv "TNP_TEST_LONG" and 1500 or 40
local FLOATS = { "float32", "float64" }
local INTEGERS = { "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64" }
local TYPES = { "bool", "float16", "bfloat16", "float32", "float64", unpack(INTEGERS) }
local by_row = { axis = -1, keepdims = true }

local function code_bytes() return lib.tnp_read_counter(lib.TNP_MACHINE_CODE_BYTES) end

-- Each way gets its own copies of the arguments, and what it leaves in them counts as results.
local function run(setting, program, arguments)
  local copies = {}
  for i, argument in ipairs(arguments) do
    copies[i] = argument:copy()
  end
  ffi.C.setenv("TNP_MACHINE_CODE", setting, 1)
  local before, compiled = code_bytes(), tnp.compile(function(...) return { program(...) } end)
  local ok, results = pcall(compiled, unpack(copies))
  local made = code_bytes() - before
  compiled:free()
  ffi.C.setenv("TNP_MACHINE_CODE", "", 1)
  assert(ok, results)
  return tnp.tree.leaves { results, copies }, made
end

local function bits(x)
  return (tostring(x.dtype):find "float" and tnp.where(tnp.isnan(x), 7, x) or x):tobytes()
end

local function agree(name, program, ...)
  local expected, none = run("never", program, { ... })
  local actual, some = run("always", program, { ... })
  assert(none == 0 and (some > 0 or not GENERATES), name .. " got no machine code")
  for i, result in ipairs(expected) do
    if bits(result) ~= bits(actual[i]) then
      error(("%s, result %d:\n%s\nagainst\n%s"):format(name, i, tostring(result), tostring(actual[i])))
    end
  end
end

local RARE =
  { 0, -1 / math.huge, 1, -1, 0.5, 2, 3, math.huge, -math.huge, tnp.nan, 1e-40, 1e-310, 88.5, -104, 709.5 }
for _, power in ipairs { 7, 8, 15, 16, 24, 31, 32, 53, 63, 64, 100 } do
  table.insert(RARE, 2 ^ power)
  table.insert(RARE, -2 ^ power)
end

-- Ordinary numbers in the first half, so that some vectors take no rare path.
local function awkward(count, dtype, seed)
  math.randomseed(seed)
  local numbers = {}
  for i = 1, count do
    numbers[i] = i > count / 2 and math.random(2) == 1 and RARE[math.random(#RARE)]
      or (math.random() - 0.3) * 3 ^ math.random(0, 4)
  end
  local x = tnp.array(numbers)
  return dtype == "bool" and x:gt(1) or x:astype(dtype)
end

local function each_of(names, x, y)
  local results = {}
  for name in names:gmatch "%S+" do
    results[#results + 1] = ops[name](x, y)
  end
  return results
end

local ORDERING = "maximum minimum equal not_equal less less_equal"

describe("machine code", function()
  it("agrees on every operation of floats", function()
    for _, dtype in ipairs(FLOATS) do
      local x, y = awkward(403, dtype, 1), awkward(403, dtype, 2)
      for _, names in ipairs {
        "negative absolute sign sqrt floor ceil trunc rint signbit",
        "exp expm1 log log1p tanh erfc",
        "sin cbrt cosh",
      } do
        agree(names, function(a) return each_of(names, a) end, x)
      end
      for _, names in ipairs {
        ORDERING,
        "add subtract multiply divide copysign",
        "remainder fmod floor_divide power arctan2 nextafter",
      } do
        agree(names, function(a, b) return each_of(names, a, b) end, x, y)
        for _, number in ipairs { 0, -1, 0.5, 2, 3 } do
          agree(names .. " " .. number, function(a) return each_of(names, a, number) end, x)
        end
        agree(names, function(a, b) return each_of(names, a, b) end, x, tnp.array(0.5, dtype))
      end
      agree("gradients", tnp.grad(function(a, b) return tnp.sum(tnp.maximum(a, b) * b) end), x, y)
    end
  end)

  it("agrees on every operation of integers and booleans", function()
    for _, dtype in ipairs(INTEGERS) do
      local x, y = awkward(203, dtype, 3), awkward(203, dtype, 4)
      agree(dtype, function(a) return each_of("negative absolute sign invert", a) end, x)
      for _, names in ipairs {
        ORDERING,
        "add subtract multiply bitwise_and bitwise_or bitwise_xor left_shift right_shift",
        "floor_divide remainder fmod gcd",
      } do
        agree(dtype .. " " .. names, function(a, b) return each_of(names, a, b) end, x, y)
      end
    end
    local x, y = awkward(99, "bool", 5), awkward(99, "bool", 6)
    agree(
      "bool",
      function(a, b) return each_of(ORDERING .. " add multiply bitwise_xor", a, b), ops.invert(a) end,
      x,
      y
    )
    agree("threefry", ops.threefry, awkward(99, "int64", 7), awkward(99, "int64", 8))
  end)

  it("agrees on every cast and choice", function()
    for _, from in ipairs(TYPES) do
      agree(from, function(mask, a, b)
        local chosen, results = tnp.where(mask, a, b), {}
        for _, to in ipairs(TYPES) do
          local rounds_twice = to:find "float16" and a.itemsize >= 4 and from ~= "float32"
          results[#results + 1] = not rounds_twice and chosen:astype(to) or nil
        end
        return results
      end, awkward(203, "bool", 1), awkward(203, from, 2), awkward(203, from, 3))
    end
  end)

  it("moves the fields of records, and leaves the others alone", function()
    for _, dtype in ipairs { "uint8", "int16", "float32", "float64" } do
      for _, fields in ipairs { 2, 3, 4, 5, 6, 16, 19 } do
        for _, count in ipairs { 64, 83 } do
          local x = awkward(count * fields, dtype, fields):reshape(count, fields)
          agree(("%d of %d %s"):format(count, fields, dtype), function(a, b, c)
            local function field(array, i) return array[{ ":", i }] end
            local first, last = field(a, 1), field(a, fields)
            field(b, 2):assign(first + field(a, 2))
            for i = 1, math.min(fields, 6) do
              field(c, i):assign(field(a, fields + 1 - i) * last)
            end
            return first["::-1"] + last, tnp.sum(a * a, by_row) - a
          end, x, x, x)
        end
      end
    end
  end)

  it("gathers elements, rows and records", function()
    for _, dtype in ipairs { "bool", "int16", "float32", "float64" } do
      for _, position_type in ipairs { "int32", "int64" } do
        local positions = tnp.array(support.noise({ 77 }, 1) * 1000 % 20 + 1):astype(position_type)
        positions["::3"] = -positions["::3"]
        for _, width in ipairs { 1, 3, 4, 6, 12, 37 } do
          agree(dtype .. " " .. width, function(source, at)
            local taken = tnp.take(source, at, 1)
            return taken * taken, tnp.max(taken, 2)
          end, awkward(20 * width, dtype, 1):reshape(20, width), positions)
        end
      end
    end
  end)

  it("names a bad position as the interpreter does", function()
    for _, bad in ipairs { 0, 21, -21, 2 ^ 32 + 1 } do
      for _, at in ipairs { 1, 40, 77 } do
        local positions, messages = tnp.ones(77, "int64"), {}
        positions[at] = bad
        for i, setting in ipairs { "never", "always" } do
          local function program(source, chosen) return source:take(chosen) * 2 + 1 end
          local ok, message = pcall(run, setting, program, { tnp.ones(20), positions })
          assert.is_false(ok)
          messages[i] = tostring(message):match "position.*"
        end
        assert.matches(("position %.0f"):format(bad), messages[1], 1, true)
        assert.are.equal(messages[1], messages[2])
      end
    end
  end)

  it("carries a scan's state", function()
    for _, dtype in ipairs { "float32", "float64", "int16" } do
      for _, width in ipairs { 1, 5, 100 } do
        local xs = (support.noise({ 30, width }, 1) * 9):astype(dtype)
        agree(dtype .. " " .. width, function(first, stack)
          return tnp.scan(function(state, x)
            local level = tnp.maximum(state[1], x) - state[2] * x
            return { level, state[1] }, level + x
          end, { first, first }, stack)
        end, xs[1], xs)
      end
    end
  end)

  -- Each keeps the shape and type of its operands.
  local MOVES = {
    function(a, b) return a + b end,
    function(a, b) return a * b - 0.25 end,
    function(a, b) return a / (b * b + 1) end,
    function(a, b) return tnp.where(a:lt(b), a, b * 2) end,
    function(a) return tnp.tanh(a) end,
    function(a) return tnp.log(tnp.abs(a) + 0.5) end,
    function(a) return tnp.sin(a) end,
    function(a) return tnp.roll(a, 1, 2) + tnp.roll(a, -2, 1) end,
    function(a, b) return tnp.concatenate({ a[":, 2:"], b[":, :1"] }, 2) end,
    function(a, b) return a[":, ::-1"] + b[":1"] * b[":, :1"] end,
    function(a) return a - tnp.mean(a, by_row) end,
    function(a, b) return a * tnp.max(b, { axis = 1, keepdims = true }) end,
    function(a) return tnp.nn.softmax(a) end,
    function(a) return tnp.nn.layer_norm(a) end,
    function(a) return a + tnp.argmax(a, by_row):astype(a.dtype) end,
    function(a) return a * tnp.arange(a.shape[2]):astype(a.dtype) end,
    function(a, b) return (a:astype "float64" + (b * 9):astype "int16"):astype(a.dtype) end,
    function(a, b) return tnp.take_along_axis(a, (tnp.abs(b) * 7):astype "int64" % a.shape[2] + 1, 2) end,
    function(a, b) return a + tnp.tanh(tnp.matmul(a[":, :2"], b[":2"]) * 0.5) end,
  }

  it("agrees on random programs", function()
    local WIDTHS = { 2, 3, 4, 7, 16, 33, 64, 100, 257, 9001 }
    for seed = 1, ROUNDS do
      math.randomseed(seed)
      local width, dtype, plan = WIDTHS[math.random(#WIDTHS)], FLOATS[math.random(2)], {}
      local shape = { math.random(2, math.ceil(3000 / width) + 2), width }
      for i = 1, math.random(2, seed % 5 == 0 and 60 or 12) do
        plan[i] = { MOVES[math.random(#MOVES)], math.random(i + 1), math.random(math.max(i - 2, 1), i + 1) }
      end
      agree("seed " .. seed, function(x, y)
        local values = { x, y }
        for i, step in ipairs(plan) do
          values[i + 2] = step[1](values[step[3]], values[step[2]])
        end
        x:assign_add(values[#values - 1])
        return values[#values] * 3, tnp.sum(values[#values] * y, seed % 2 + 1)
      end, support.noise(shape, seed, dtype), support.noise(shape, seed + 1, dtype))
    end
  end)

  it("agrees on results that are written past the cache, at any alignment", function()
    local x = tnp.arange(1531 * 2003):astype("float32"):reshape(1531, 2003)
    agree("streamed", function(a) return a * a[1] + 1, a - tnp.max(a, by_row) end, x)
    local total, rows = x + x[":, :1"], tnp.arange(1531, 0, -1)
    assert.is_true(tnp.array_equal(total[":, -1"], x[":, -1"] + x[":, 1"]))
    assert.are.equal(
      tnp.sum(x:astype "float64"):item(),
      tnp.sum((total - x[":, :1"]):astype "float64"):item()
    )
    assert.is_true(tnp.array_equal(tnp.take(x, rows, 1), x["::-1"]))
  end)

  it("is made only for hot kernels, and is freed with its program", function()
    local function settle()
      jit.flush()
      for _ = 1, 4 do
        collectgarbage()
      end
      return code_bytes()
    end
    local before, x = settle(), tnp.ones(1000)
    local function use()
      local compiled = tnp.compile(function(a) return a * a + a end)
      compiled(x)
      assert.are.equal(before, code_bytes())
      for _ = 1, 5000 do
        compiled(x)
      end
      assert.are.equal(GENERATES, code_bytes() > before)
      for line in io.lines "/proc/self/maps" do
        assert.is_nil(line:match "^%S+ rwx")
      end
    end
    use()
    assert.are.equal(before, settle())
  end)

  it("is done without where the system refuses executable memory #posix", function()
    local script = [[
      jit.off()
      local ffi, lib, tnp = require "ffi", require "tnp.base.ffi", require "tnp"
      ffi.cdef "int prctl(int, long, long, long, long);"
      local PR_SET_MDWE, REFUSE_EXEC_GAIN = 65, 1
      if ffi.C.prctl(PR_SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) ~= 0 then return io.write "unsupported" end
      local compiled = tnp.compile(function(x) return tnp.sum(x * x + x) end)
      io.write(compiled(tnp.ones(100) * 2):item(), " ", lib.tnp_read_counter(lib.TNP_MACHINE_CODE_BYTES))
    ]]
    local child = assert(io.popen(("TNP_MACHINE_CODE=always luajit -e '%s' 2>&1"):format(script)))
    local output = child:read "*a"
    child:close()
    if output == "unsupported" then return pending "this kernel cannot refuse it" end
    assert.are.equal("600 0", output)
  end)

  require "tests.backends.cpu.repeat_narrower"(it, { "avx2" })
end)
