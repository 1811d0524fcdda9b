-- Values and gradients against those that ask_jax.py recorded: in double precision on the CPU, and
-- compiled in single precision on a GPU.
local support = require "tests.support"
local tnp = require "tnp"

local cases = {}
for name, array in pairs(tnp.load "tests/science/jax.npz") do
  local code, role, place = name:match "^(.*)#(%a+)#(%d)$"
  cases[code] = cases[code] or { input = {}, value = {}, seed = {}, gradient = {} }
  cases[code][role][tonumber(place)] = array
end

local function magnitudes(...) return unpack(tnp.tree.map(tnp.abs, { ... })) end

local function values_and_gradients(code)
  local chunk = assert(loadstring("local a, b = ...; return { " .. code .. " }"))
  setfenv(chunk, setmetatable({ magnitudes = magnitudes }, { __index = tnp }))
  return function(inputs, seeds)
    local values, pullback = tnp.vjp(chunk, unpack(inputs))
    return { value = values, gradient = { pullback(seeds) } }
  end
end

local function narrowed(x) return x:astype(x.dtype == tnp.float64 and "float32" or "complex64"):to "GPU" end

for _, code in ipairs(require("tnp.runtime.tree").keys(cases)) do
  describe(code, function()
    local case, run = cases[code], values_and_gradients(code)
    local expected = { value = case.value, gradient = case.gradient }

    it("matches JAX on the CPU", function() support.close(expected, run(case.input, case.seed), 1e-11) end)

    it("matches JAX on a GPU", function()
      if not support.gpu() then return pending "no GPU" end
      local fallbacks, narrow = tnp.stats().cpu_fallbacks, tnp.tree.map(narrowed, case)
      local actual = tnp.compile(run)(narrow.input, narrow.seed)
      support.close({ value = narrow.value, gradient = narrow.gradient }, actual, 2e-5)
      assert.are.equal("GPU:0", actual.value[1].device.name)
      assert.are.equal(code:find "linalg" ~= nil, tnp.stats().cpu_fallbacks > fallbacks)
    end)
  end)
end
