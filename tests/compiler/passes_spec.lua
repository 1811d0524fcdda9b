-- What each pass does, as `explain` shows it. Every function is also checked against eager results.
local kernels = require "tests.compiler.kernels"
local support = require "tests.support"
local tnp = require "tnp"

local compiled, count, expect = kernels.compiled, kernels.count, kernels.expect
local noise = support.noise
local first_axis = { axis = 1, keepdims = true }

local x, y = noise({ 40, 16 }, 1), noise({ 40, 16 }, 2)
local row, w = noise({ 16 }, 3), noise({ 16, 16 }, 4)

describe("simplifying", function()
  it("folds constants", function()
    local program = expect("map", 0, function(a) return a * tnp.sum(tnp.exp(tnp.arange(4))) end, x)
    assert.are.equal(0, count(program, "exp"))
  end)

  it("does not fold large constants into the program", function()
    local program = expect("map", 0, function(a) return tnp.arange(1e5) * 2 + a[1][1] end, x)
    assert.is_truthy(program.text:find " 0 of constants")
  end)

  it("computes a common subexpression once", function()
    assert.are.equal(1, count(compiled(function(a) return tnp.sin(a * 3) / tnp.sin(a * 3) end, x), "sin"))
  end)

  it("drops dead code", function()
    expect("map", 0, function(a) return select(2, tnp.sort(tnp.matmul(a, w)), -a) end, x)
  end)

  it("drops copies and identities, and folds views into strides", function()
    local program = expect(
      "matmul",
      0,
      function(a, b) return tnp.matmul((-(-(a:copy() * 1))).T, b:reshape(8, 5, 16):reshape(40, 16) - 0) end,
      x,
      y
    )
    assert.is_nil(program.text:find "store")
  end)

  it("keeps every NaN, infinity and signed zero", function()
    local special = tnp.array { math.huge, -math.huge, 0 / 0, -1 / math.huge, 0, 2 }
    for _, fn in ipairs {
      function(a) return a * 0 end,
      function(a) return a + 0 end,
      function(a) return a - a end,
      function(a) return a / a end,
      function(a) return 0 - a end,
      function(a) return a ^ 2 end,
      function(a) return tnp.sum(a:reshape(6, 1), 2) end,
      function(a) return tnp.matmul(a:reshape(6, 1), a:reshape(1, 6)) end,
    } do
      support.same(1 / fn(special), 1 / tnp.compile(fn)(special))
    end
  end)

  it("computes once along an axis that only repeats", function()
    local program = compiled(function(a) return tnp.matmul(tnp.broadcast_to(a, { 1000, 16 }), w) end, row)
    assert.is_truthy(program.text:find("matmul over (1, 16, 16)", 1, true), program.text)
  end)

  it("adds the gradient of each element into its place", function()
    local function rosenbrock(v)
      local total = 0
      for i = 1, 10 do
        total = total + (v[i + 1] - v[i] ^ 2) ^ 2
      end
      return total
    end
    local program = compiled(tnp.grad(rosenbrock), noise { 1000 })
    assert.are.equal(1, select(2, program.text:gsub("over %(1000%)", "")), program.text)
  end)

  it("makes a sum of products over a stack one product", function()
    expect(
      "matmul",
      0,
      function(a, b) return tnp.sum(tnp.matmul(a:reshape(40, 16, 1), b:reshape(40, 1, 16)), 1) end,
      x,
      y
    )
    expect(
      "matmul",
      0,
      function(a, b)
        return tnp.sum(tnp.matmul(tnp.swapaxes(a:reshape(10, 4, 16), 2, 3), b:reshape(10, 4, 16)), 1)
      end,
      x,
      y
    )
  end)
end)

describe("fusing", function()
  it("makes an elementwise chain one kernel, through broadcasts and views", function()
    expect("map", 0, function(a) return 1 / (1 + tnp.exp(-a)) end, x)
    expect("map", 0, function(a, b) return tnp.sin((a + row).T)["::-1"] * (b * 2).T end, x, y)
    expect("map", 0, function(a) return tnp.where(a:gt(0), a, 0):astype "int32" + 1 end, x)
  end)

  it("gives one kernel several outputs", function()
    local program = expect("map", 0, function(a)
      local shared = tnp.exp(a)
      return tnp.sin(shared), shared, tnp.cos(shared)
    end, x)
    assert.are.equal(1, count(program, "exp"))
  end)

  it("fuses into reductions, which store what is needed later", function()
    expect("sum", 0, function(a, b) return tnp.sum(tnp.square(a - b), 1) end, x, y)
    local columns = expect("max sum map", nil, function(a)
      local e = tnp.exp(a - tnp.max(a, first_axis))
      return e / tnp.sum(e, first_axis)
    end, noise { 100, 16 })
    assert.are.equal(1, count(columns, "exp"))
    assert.is_true(columns.temporaries < 100 * 16 * 8)
  end)

  it("fuses into the epilogue of a matmul", function()
    expect("matmul", 0, function(a) return tnp.maximum(tnp.matmul(a, w) + row, 0) end, x)
    expect("matmul", 0, function(a) return tnp.tanh(tnp.matmul(a, w):reshape(-1)) end, x)
    expect("matmul", nil, function(a) return tnp.matmul(a, w).T * 2 end, x)
  end)

  it("computes the parts of a concatenation in place", function()
    expect("map map", 0, function(a, b) return tnp.concatenate { tnp.sin(a), b[":7"] * 2 } end, x, y)
    expect("map", 0, function(a)
      local shared = tnp.exp(a)
      return tnp.stack({ shared + 1, shared * a, -shared }, -1)
    end, row)
  end)

  it("does not recompute what is expensive", function()
    local program = compiled(function(a)
      local e = tnp.exp(a)
      return e["2:"] - e[":-2"]
    end, x)
    assert.are.equal(1, count(program, "exp"))
    expect("map map", nil, function(a, b) return a * tnp.exp(b) end, x, row)
  end)

  it("splits what one kernel cannot hold", function()
    local terms = {}
    for i = 1, 40 do
      terms[i] = noise({ 5 }, i)
    end
    local program = compiled(function(list)
      local total = 0
      for i, term in ipairs(list) do
        total = tnp.sin(total) + term * i
      end
      return total
    end, terms)
    assert.is_true(#program.kernels <= #"map map map map map", program.kernels)
  end)
end)

describe("planning memory", function()
  it("reuses temporaries", function()
    local program = compiled(function(a)
      for _ = 1, 20 do
        a = tnp.tanh(tnp.matmul(a, w))
      end
      return a
    end, x)
    assert.are.equal(2 * x.size * 8, program.temporaries)
  end)

  it("updates and scatters in place", function()
    expect("map map map scatter_add", 0, function(a, positions)
      local result = tnp.sin(a)
      result[1] = 5
      result["3:8"] = result["3:8"] * 2
      return result:at(positions):add(1)
    end, row, tnp.array({ 2, 2, 7 }, "int64"))
  end)

  it("writes back in place", function()
    expect("map", 0, function(p, g) p:assign_sub(0.1 * g) end, x, y)
    expect("map", 0, function(position, velocity)
      velocity:assign_sub(position * 0.1)
      position:assign_add(velocity * 0.1)
    end, x, y)
    expect("map", 0, function(a, b)
      local held = a:copy()
      a:assign(b)
      b:assign(held)
    end, x, y)
    expect("matmul", w.size * 8, function(p, a, b) p:assign_sub(0.1 * tnp.matmul(a.T, b)) end, w, x, y)
  end)

  it("copies only the parts of a written input that are in the way", function()
    local program = compiled(function(a)
      local first = a[1]:copy()
      a[1] = a[2]
      a[2] = first
    end, x)
    assert.is_true(program.temporaries <= 2 * row.size * 8, program.text)
  end)

  it("goes through a temporary where a write would overtake a read", function()
    expect("map map", w.size * 8, function(a) a:assign_add(a.T) end, w)
  end)
end)

describe("control flow", function()
  local function recurrence(state, rows)
    return tnp.scan(function(carry, input)
      local next = carry * tnp.exp(row) + input
      return next, next * 2
    end, state, rows)
  end

  it("hoists what a loop does not change, and keeps state and rows in place", function()
    local program = expect("map map loop", nil, recurrence, row, x)
    assert.is_truthy(program.text:find "= exp.*loop over", program.text)
    assert.are.equal(row.size * 8, program.temporaries)
  end)

  it("is the same program for any number of steps", function()
    local function outline(steps)
      return (compiled(recurrence, row, noise { steps, 16 }).text:gsub("%d+", "N"))
    end
    assert.are.equal(outline(10), outline(1000))
  end)

  it("swaps two buffers for state that cannot be updated in place, and never copies it", function()
    local function mixed(a) return tnp.tanh(tnp.matmul(tnp.roll(a, 1, 1) + a, w)) end
    local function step(state, input)
      local smooth = (tnp.roll(state[1], 1, 1) + tnp.roll(state[1], -1, 2)) * input
      return { smooth, mixed(mixed(state[2])) + tnp.roll(state[2], 1, 2) }, tnp.sum(state[1] * state[2])
    end
    for _, rows in ipairs { 3, 2000 } do
      for steps = 1, 4 do
        local start = noise({ rows, 16 }, 5)
        local program = compiled(
          function(a, inputs) return tnp.scan(step, { a, a + 1 }, inputs) end,
          start,
          noise { steps }
        )
        assert.is_truthy(program.text:find "next%(output1%)[^\n]*= store", program.text)
        assert.is_falsy(program.text:find "scan of.* output1 [^\n]*= store", program.text)
      end
    end
  end)

  it("drops unused results, and state that feeds only itself", function()
    local program = compiled(function(a)
      local final = tnp.scan(
        function(state, input) return { state[1] + input, tnp.sin(state[2]) }, tnp.cos(input) end,
        { row, row },
        a
      )
      return final[1]
    end, x)
    assert.are.equal(0, count(program, "sin") + count(program, "cos"))
  end)

  it("keeps work inside the branch that needs it", function()
    local program = compiled(function(a)
      return tnp.cond(tnp.sum(a):gt(0), function() return tnp.exp(a) end, function() return -a end)
    end, x)
    assert.is_truthy(program.text:find "cond on.*= exp.*else.*= negative.*end", program.text)
  end)

  it("updates a loop's state without copying it", function()
    local program = compiled(function(a)
      return tnp.while_loop(function(state) return tnp.less(state[1], 5) end, function(state)
        local function bump() return state:at(1):add(1) end
        return tnp.cond(tnp.less(state[2], 2), bump, function() return state end)
      end, a)
    end, noise { 1000 })
    assert.is_true(program.temporaries < 1000, program.text)
  end)
end)

describe("a graph of 20,000 operations", function()
  it("compiles without recursion, into full kernels", function()
    local program = compiled(function(a)
      for _ = 1, 10000 do
        a = tnp.sin(a) + row
      end
      return a
    end, row)
    assert.is_true(tonumber(program.text:match "(%d+) kernels") < 400)
  end)
end)
