-- Attention over many blocks, against the formula. The oracle has the small cases.
local support = require "tests.science.support"
local tnp = require "tnp"

local nn, normal = tnp.nn, support.normal

local function by_formula(q, k, v, options)
  local queries, length = q.shape[-2], options.length or k.shape[-2]
  local function per_head(x)
    return tnp.repeat_(x[{ "...", tnp.slice(1, length), ":" }], q.shape[-3] / k.shape[-3], -3)
  end
  local scores = tnp.matmul(q, per_head(k):swapaxes(-1, -2)) / math.sqrt(q.shape[-1])
  if options.mask then scores = tnp.where(options.mask, scores, -tnp.inf) end
  if options.causal then
    scores = tnp.where(tnp.tri(queries, length, length - queries, "bool"), scores, -tnp.inf)
  end
  return tnp.matmul(nn.softmax(scores), per_head(v))
end

local function with_gradients(attend, inputs, options)
  local function loss(x) return tnp.sin(attend(x[1], x[2], x[3], options)) end
  return { attend(inputs[1], inputs[2], inputs[3], options), unpack(tnp.grad(loss)(inputs)) }
end

-- The cases after the first need shaders of their own, which are slow to compile.
local QUICK_GPU_CASES = 1

local CASES = {
  { q = { 2, 401, 8 }, k = { 1, 401, 8 }, width = 8, options = { causal = true } },
  { q = { 2, 6, 70, 5 }, k = { 2, 2, 250, 5 }, width = 19, options = { causal = true, length = 203 } },
  { q = { 128, 66, 4 }, k = { 128, 65, 4 }, width = 4, options = {} },
  { q = { 2, 3, 40, 12 }, k = { 2, 1, 90, 12 }, width = 140, options = {} },
  { q = { 9, 1, 64 }, k = { 3, 700, 64 }, width = 64, options = { length = 577 } },
  {
    q = { 2, 2, 33, 130 },
    k = { 2, 2, 200, 130 },
    width = 3,
    options = { mask = normal({ 2, 1, 33, 200 }):gt(-1) },
  },
}

for _, device in ipairs { "CPU", not os.getenv "TNP_CPU_ISA" and support.gpu() and "GPU" or nil } do
  describe("attention on the " .. device, function()
    local function moved(arrays, dtype)
      return tnp.tree.map(function(x) return x:astype(dtype or x.dtype):to(device) end, arrays)
    end

    it("is the formula, and has its gradients, when the work is cut into many blocks", function()
      for number, case in ipairs(CASES) do
        if device == "GPU" and number > QUICK_GPU_CASES and not os.getenv "TNP_TEST_LONG" then break end
        local v_shape = { unpack(case.k) }
        v_shape[#v_shape] = case.width
        local inputs = { 2 * normal(case.q), normal(case.k), normal(v_shape) }
        local expected = with_gradients(by_formula, inputs, case.options)
        for dtype, tolerance in pairs { float32 = 1e-5, float64 = device == "CPU" and 1e-13 or nil } do
          for i, actual in ipairs(with_gradients(nn.attention, moved(inputs, dtype), moved(case.options))) do
            support.near(expected[i], actual, tolerance, ("case %d, %s, result %d"):format(number, dtype, i))
          end
        end
      end
    end)

    it("reads no key past the length, which may change from call to call", function()
      local q, cache = normal({ 4, 2, 16 }, "float32"), tnp.full({ 2, 300, 16 }, tnp.nan, "bfloat16")
      local attend = tnp.compile(
        function(x, k, length) return nn.attention(x, k, k, { length = length, causal = true }) end
      )
      for _, length in ipairs { 2, 260 } do
        cache[{ ":", tnp.slice(1, length) }] = normal { 2, length, 16 }
        local wide = cache:astype "float32"
        local actual = attend(unpack(moved { q, cache, tnp.int64(length) }))
        support.near(by_formula(q, wide, wide, { length = length, causal = true }), actual, 1e-5)
      end
      assert.has_error(function() attend(unpack(moved { q, cache, tnp.int64(301) })):tolist() end)
    end)

    it("gives 0 for a query that sees nothing, and takes huge scores", function()
      local x = moved(tnp.array { { { 1e3 }, { 2e3 }, { -1e3 } } }, "float32")
      local mask = { { false, false, false }, { true, true, true }, { true, true, false } }
      support.close({ 0, 2e3, 1e3 }, nn.attention(x, x, x, { mask = mask }):ravel())
      if device == "GPU" and not os.getenv "TNP_TEST_LONG" then return end
      support.close(
        { 1, 1, 0 },
        tnp.grad(function(v) return nn.attention(x, x, v, { mask = mask }) end)(x):ravel()
      )
    end)
  end)
end

describe("attention", function()
  it("stores no scores, in either direction", function()
    local x = normal({ 1, 2048, 8 }, "float32")
    local gradient = tnp.grad(function(y) return nn.attention(y, y, y, { causal = true }) end)
    tnp.trim_memory()
    local room = tnp.empty(tnp.stats().peak_bytes, "uint8") -- so that any more sets a new peak
    local before = tnp.stats().live_bytes
    gradient(x)
    assert.is_true(tnp.stats().peak_bytes - before < 2 ^ 21)
    room:free()
  end)

  it("says what does not fit", function()
    local q, k = tnp.zeros { 4, 2, 8 }, tnp.zeros { 2, 5, 8 }
    support.raises("the 2 heads of k and v must divide the 3 heads", nn.attention, q["1:3"], k, k)
    support.raises("do not match", nn.attention, q, k, k[":, 2:"])
    support.raises("from 0 to the number of keys, 5", nn.attention, q, k, k, { length = 6 })
    support.raises("does not broadcast", nn.attention, q, k, k, { mask = tnp.ones({ 5, 2 }, "bool") })
    support.raises("mask:ne(0)", nn.attention, q, k, k, { mask = tnp.ones(5, "int64") })
  end)
end)

describe("a narrower instruction set", function() require "tests.backends.cpu.repeat_narrower"(it) end)
