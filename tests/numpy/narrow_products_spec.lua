-- Products widen narrow floats as they load them.
local support = require "tests.support"
local tnp = require "tnp"

local function whole(shape, seed) return tnp.rint(support.noise(shape, seed, "float32") * 8) end

for _, device in ipairs { "CPU", support.gpu() } do
  describe("a product of narrow floats on " .. tostring(device), function()
    local a, b = whole({ 3, 6, 40 }, 1):to(device), whole({ 1, 40, 5 }, 2):to(device)
    local function total(factors) return tnp.matmul(factors[1], factors[2]):astype("float32"):sum() end

    for _, types in ipairs {
      { "float16", "float16", "float16" },
      { "bfloat16", "bfloat16", "bfloat16" },
      { "float32", "bfloat16", "float32" },
      { "float16", "bfloat16", "float32" },
    } do
      it(("%s by %s is %s, rounded once, and so are its gradients"):format(unpack(types)), function()
        local factors = { a:astype(types[1]), b:astype(types[2]) }
        local product, gradients = tnp.matmul(unpack(factors)), tnp.grad(total)(factors)
        assert.are.equal(tnp[types[3]], product.dtype)
        support.same(tnp.matmul(a, b):astype(types[3]), product)
        for i, expected in ipairs(tnp.grad(total) { a, b }) do
          assert.are.equal(tnp[types[i]], gradients[i].dtype)
          support.same(expected:astype(types[i]), gradients[i])
        end
      end)
    end

    it("allocates only its result", function()
      local x, w = whole({ 1, 200 }, 1):to(device), whole({ 200, 200 }, 2):astype("float16"):to(device)
      collectgarbage()
      collectgarbage "stop"
      finally(function() collectgarbage "restart" end)
      local before = tnp.stats().live_bytes
      tnp.matmul(x, w)
      assert.is_true(tnp.stats().live_bytes - before <= 200 * 4)
    end)
  end)
end
