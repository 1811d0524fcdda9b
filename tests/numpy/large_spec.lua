-- On large arrays, composed functions run as one program. That must give what their single steps give.
local support = require "tests.support"
local tnp = require "tnp"

local ROWS, COLUMNS = 600, 251

local function sample(dtype)
  local x = (support.noise { ROWS, COLUMNS } * 40):astype(dtype)
  if dtype ~= "int32" then x["::7, 2:5"] = { tnp.nan, tnp.inf, -tnp.inf, -1 / tnp.inf } end
  return x
end

-- A tape that watches nothing changes no result, but lets no program be made.
local function step_by_step(fn, ...) return tnp.GradientTape():record(fn, ...) end

local function count_allocations(fn, ...)
  local before = tnp.stats().allocations
  fn(...)
  return tnp.stats().allocations - before
end

local EXACT = {
  clip = { -3, 7 },
  count_nonzero = { 2 },
  fmax = { 1 },
  fmin = { 1 },
  heaviside = { 0.5 },
  isclose = { 2, 0.5 },
  isfinite = {},
  isinf = {},
  logaddexp = { 1 },
  logaddexp2 = { 1 },
  nan_to_num = {},
  nanmax = { 1 },
  nanmin = { 2 },
  round = { 2 },
  sinc = {},
  tril = { 3 },
  triu = {},
}

local SUMMING = {
  tnp.linalg.norm,
  tnp.nanmean,
  tnp.nanstd,
  tnp.nanvar,
  tnp.nansum,
  tnp.std,
  tnp.var,
  tnp.nn.gelu,
  tnp.nn.layer_norm,
  tnp.nn.log_softmax,
  tnp.nn.logsumexp,
  tnp.nn.sigmoid,
  tnp.nn.softmax,
}

local function same_bits(expected, actual)
  assert.are.equal(expected.dtype, actual.dtype)
  assert.is_true(tnp.array_equal(expected, actual, true))
  assert.is_true(tnp.all(tnp.signbit(expected):eq(tnp.signbit(actual)):logical_or(tnp.isnan(expected))))
end

describe("a large array", function()
  for _, dtype in ipairs { "float16", "float32", "float64", "int32" } do
    it("of " .. dtype .. " gets the same elements, as a view too", function()
      local x = sample(dtype)
      for name, arguments in pairs(EXACT) do
        for _, operand in ipairs { x, x.T["::-1"] } do
          same_bits(
            step_by_step(tnp[name], operand, unpack(arguments)),
            tnp[name](operand, unpack(arguments))
          )
        end
      end
    end)
  end

  it("gets the same sums, to rounding", function()
    local x = support.noise { ROWS, COLUMNS }
    for _, fn in ipairs(SUMMING) do
      local expected, actual = step_by_step(fn, x), fn(x)
      assert.are.equal(expected.shape, actual.shape)
      assert.is_true(tnp.allclose(expected, actual, 1e-13, 1e-13))
    end
  end)

  it("is drawn, spaced and searched for as a small one is", function()
    local x, edges = sample "float64", tnp.linspace(-30, 30, 20)
    same_bits(step_by_step(tnp.searchsorted, edges, x), tnp.searchsorted(edges, x))
    same_bits(step_by_step(tnp.linspace, 0.1, 7, x.size), tnp.linspace(0.1, 7, x.size))
    for _, name in ipairs { "random", "standard_normal", "uniform", "normal", "exponential" } do
      tnp.random.seed(1)
      local few = tnp.random[name] { size = 100 }
      tnp.random.seed(1)
      same_bits(few, tnp.random[name]({ size = x.size })[":100"])
    end
  end)

  it("makes fewer temporaries", function()
    local x = sample "float64"
    assert.is_true(count_allocations(tnp.round, x, 2) < count_allocations(step_by_step, tnp.round, x, 2) / 2)
  end)

  it("still takes arguments that a trace would refuse, and blames the caller for bad ones", function()
    local x = sample "float64"
    same_bits(tnp.round(x, 2), tnp.round(x, tnp.array(2)))
    local message = support.raises("axis 3 is out of range", function() return (tnp.var(x, 3)) end)
    assert.matches("large_spec.lua:%d+: tnp.var", message)
  end)

  it("lets an error from the host's hook through", function()
    local softmax = tnp.nn.softmax
    for instructions = 200, 2000, 600 do
      local x = tnp.ones(2 ^ 17 + instructions) -- a new shape, so that it is traced
      support.raises("stopped", function()
        jit.flush()
        debug.sethook(function()
          debug.sethook()
          error "stopped"
        end, "", instructions)
        softmax(x)
        debug.sethook()
      end)
    end
  end)

  it("leaves nothing behind in a scope", function()
    local x = sample "float64"
    tnp.trim_memory()
    local before = tnp.stats().live_bytes
    tnp.scope(function() tnp.nn.softmax(x) end)
    assert.are.equal(before, tnp.stats().live_bytes)
    assert.are.equal(ROWS, #x)
  end)
end)
