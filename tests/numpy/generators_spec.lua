local tnp = require "tnp"

local random = tnp.random

local function some_draws(source)
  return { source.random(3):tolist(), source.randint(100), source.gamma(2, 1, 2):tolist() }
end

local function methods_of(rng)
  return setmetatable({}, {
    __index = function(_, name)
      return function(...) return rng[name](rng, ...) end
    end,
  })
end

describe("a generator", function()
  it("gives its seed's numbers, whatever else draws", function()
    random.seed(-5)
    local expected = some_draws(random)
    local rng, state = random.default_rng(-5), random.get_state()
    assert.same(expected, some_draws(methods_of(rng)))
    assert.same(state:tolist(), random.get_state():tolist())
    assert.are_not.equal(random.default_rng():random(), random.default_rng():random())
  end)

  it("resumes from a state, as the shared stream does", function()
    local rng = random.default_rng(tnp.iinfo("uint64").max)
    rng:normal()
    local state = tnp.frombuffer(rng:get_state():tobytes(), "int64")
    local expected = some_draws(methods_of(rng))
    rng:set_state(state)
    assert.same(expected, some_draws(methods_of(rng)))
    random.set_state(state)
    assert.same(expected, some_draws(random))
    assert.error_matches(function() rng:set_state(tnp.zeros(2)) end, "get_state gave")
  end)

  it("advances at each call of a compiled function, closed over or passed", function()
    local function draw(rng) return rng:random(2) + rng:normal(0, 1, 2) end
    local plain, closed, passed = random.default_rng(1), random.default_rng(1), random.default_rng(1)
    local closing, passing = tnp.compile(function() return draw(closed) end), tnp.compile(draw)
    for _ = 1, 3 do
      local expected = draw(plain)
      assert.is_true(tnp.allclose(closing(), expected))
      assert.is_true(tnp.allclose(passing(passed), expected))
    end
    assert.same(plain:get_state():tolist(), closed:get_state():tolist())
  end)

  it("never repeats its numbers in the rows of a map or of a compiled loop", function()
    local rng = random.default_rng(1)
    local function noisy(x) return x + rng:random() end
    local compiled = tnp.compile(noisy)
    compiled(tnp.zeros {})
    for _, run in ipairs {
      tnp.vmap(noisy),
      tnp.vmap(compiled),
      tnp.compile(function(x) return tnp.map_fn(noisy, x) end),
    } do
      local ok, rows = pcall(run, tnp.zeros(4))
      assert.is_true(not ok or #tnp.unique(rows) == 4)
    end
    assert.error_matches(function() tnp.vmap(noisy)(tnp.zeros(4)) end, "map over its draws")
  end)

  it("needs a colon", function()
    assert.error_matches(function() random.default_rng(1).random(3) end, "with a colon")
  end)
end)
