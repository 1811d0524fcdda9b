-- Moving arrays between devices, and falling back to the CPU, on a GPU with no optional feature.
local ffi = require "ffi"
ffi.cdef "int setenv(const char *name, const char *value, int overwrite);"
ffi.C.setenv("TNP_VULKAN_DEBUG", "minimal,poison", 1)

local support = require "tests.support"
local tnp = require "tnp"

local gpu, same = support.gpu(), support.same
if not gpu then return pending "needs a Vulkan device" end

local LAYOUTS = {
  function(x) return x end,
  function(x) return x.T end,
  function(x) return x["::-1, 2:, ::2"] end,
  function(x) return x[":, 1:0"] end,
  function(x) return tnp.broadcast_to(x["1:1"], { 3, 3, 4 }) end,
}

local function sample(dtype) return (tnp.arange(24) % 5):reshape(2, 3, 4):astype(dtype) end

local function counted(counter, fn)
  local before = tnp.stats()[counter]
  fn()
  return tnp.stats()[counter] - before
end

describe("between the CPU and a GPU", function()
  for _, dtype in ipairs { "float32", "float64", "int8" } do
    it(dtype .. " operands of any layout are moved, cast and written", function()
      for _, lay_out in ipairs(LAYOUTS) do
        local here, there = lay_out(sample(dtype)), lay_out(sample(dtype):to(gpu))
        same(here, there)
        same(here, here:to(gpu))
        same(here + here, there + here)
        same(tnp.concatenate({ here, here }, 2), tnp.concatenate({ here, there }, 2))

        local reversed = here.T.shape
        local target_here, target_there =
          tnp.zeros(reversed, "float32"), tnp.zeros(reversed, "float32"):to(gpu)
        target_here.T:assign(there)
        target_there.T:assign(here)
        same(here.T:astype "float32", target_here)
        same(target_here, target_there)
      end
    end)
  end

  it("a number is not transferred", function()
    local x = sample("float32"):to(gpu)
    assert.equal(0, counted("transfers", function() x:assign(x * 2)["1"]:assign(7) end))
  end)

  it("a fallback writes only the elements that it should", function()
    local here = sample "float64"
    local there = here:to(gpu)
    here[":, :, ::2"]:assign_add(here[":, :, 2::2"])
    assert.equal(
      1,
      counted("cpu_fallbacks", function() there[":, :, ::2"]:assign_add(there[":, :, 2::2"]) end)
    )
    same(here, there)
  end)

  it("a fallback is an error under strict placement", function()
    local x = sample("float64"):to(gpu)
    tnp.set_soft_device_placement(false)
    finally(function() tnp.set_soft_device_placement(true) end)
    support.raises("GPU:0 lacks float64", tnp.exp, x)
  end)
end)
