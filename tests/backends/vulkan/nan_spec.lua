local payloads = require "tests.support.payloads"
local support = require "tests.backends.vulkan.support"
local tnp = require "tnp"

-- Each type costs a shader for each operation.
local TYPES = os.getenv "TNP_TEST_LONG" and { "float32", "float64", "complex64" } or { "float32" }

describe("a NaN that a GPU makes has no payload", function()
  for _, dtype in ipairs(TYPES) do
    support.on_gpu("in " .. dtype, function(gpu)
      local x, y = payloads.operands(dtype)
      x, y = x:to(gpu), y:to(gpu)
      local results, count = payloads.elementwise(x, y), 0
      results.sum, results.prod, results.max = y:sum(2), y:prod(2), y:max(2)
      results.cumsum, results.cumprod, results.matmul = y:cumsum(2), y:cumprod(2), tnp.matmul(x, y)
      results.narrowed = tnp.abs(tnp.log(x)):astype "float16"
      for name, result in pairs(results) do
        count = count + payloads.check(name, result)
      end
      assert.is_true(count > 0)
    end)
  end
end)
