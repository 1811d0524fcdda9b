local ffi = require "ffi"

-- A GPU with no optional feature, so that float64 has to fall back.
ffi.cdef "int setenv(const char *name, const char *value, int overwrite);"
ffi.C.setenv("TNP_VULKAN_DEBUG", "minimal", 1)

local support = require "tests.support"
local tnp = require "tnp"

local gpu = support.gpu()

-- How each counter moves over one warm call.
local function cost_of(fn, ...)
  fn(...)
  tnp.synchronize()
  local before = tnp.stats()
  fn(...)
  tnp.synchronize()
  local cost = tnp.stats()
  for name, count in pairs(before) do
    cost[name] = cost[name] - count
  end
  return cost
end

describe("a program on a GPU", function()
  if not gpu then return pending "there is no GPU" end
  local x, w = support.noise({ 8, 4 }, 1, "float32"), support.noise({ 4, 4 }, 2, "float32")
  local function layers(a, b) return tnp.sum(tnp.tanh(tnp.matmul(tnp.matmul(a, b) * 0.5 + 1, b)), 1) end

  it("is one submission, and transfers no constant", function()
    local program = tnp.compile(layers)
    support.close(layers(x, w), program(x:to(gpu), w:to(gpu)), 1e-5)
    local cost = cost_of(program, x:to(gpu), w:to(gpu))
    assert.are.same({ 1, 0, 0 }, { cost.gpu_submissions, cost.transfers, cost.cpu_fallbacks })
  end)

  it("moves an operand from the CPU once, however often it is used", function()
    local cost = cost_of(tnp.compile(layers), x:to(gpu), w)
    assert.are.same({ 1, 1 }, { cost.gpu_submissions, cost.transfers })
  end)

  it("runs a scan without waiting between steps", function()
    local function smooth(rows)
      return tnp.scan(function(state, row) return state * 0.5 + row end, rows[1], rows)
    end
    local program = tnp.compile(smooth)
    support.close(smooth(x), program(x:to(gpu)), 1e-5)
    assert.are.equal(1, cost_of(program, x:to(gpu)).gpu_submissions)
  end)

  it("runs on the CPU only the kernels that the GPU lacks something for, if that is allowed", function()
    local function mixed(a, b) return tnp.sum(tnp.sort(tnp.matmul(a, b)):astype "float64", 1) end
    local program, a, b = tnp.compile(mixed), x:to(gpu), w:to(gpu)
    support.close(mixed(x, w), program(a, b), 1e-5)
    assert.is_truthy(program:explain(a, b):find "lacks float64")
    local cost = cost_of(program, a, b)
    assert.are.same({ 1, true }, { cost.cpu_fallbacks, cost.gpu_dispatches > 0 })

    tnp.set_soft_device_placement(false)
    finally(function() tnp.set_soft_device_placement(true) end)
    support.raises("lacks float64", program, a, b)
  end)
end)
