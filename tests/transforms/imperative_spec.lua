-- Random programs of views and writes, under each transform. TNP_TEST_LONG=1 runs many more.
local support = require "tests.support"
local tnp = require "tnp"

-- $M is a 2 x 2 matrix and $V a vector of 2, both of the program's own making. $m and $v may also be inputs.
local MATRICES = {
  "tnp.zeros { 2, 2 }",
  "tnp.sin($m) * $m",
  "tnp.matmul($m, $m) / 3",
  "$m:at(1):add($v)",
  "$M.T",
  "$M['::-1']",
  "tnp.cond($v:sum():gt(0.0123), tnp.cos, function(m) return m end, $m)",
  "tnp.scan(function(_, row) return $m, row end, $m, $m)",
  "tnp.compile(function() return $m end)()",
  "tnp.scope(tnp.tanh, $m)",
}
local VECTORS =
  { "tnp.array { 0.5, $m[1][2] }", "$m:sum(1) * $v", "$M[2]", "$M[':, 1']", "$M:ravel()['2:3']" }
local WRITES = {
  "$M[1] = $v",
  "$M[2][1] = $v[1] * $v[2]",
  "$M[{ 1, 1 }] = 2",
  "$M[$m:gt(0.123)] = 0.5",
  "$M[{ { 1, 2 }, { 2, 1 } }] = $v",
  "$M:assign($m.T)",
  "$V[2] = 1.5",
  "$V:assign_add($v['::-1'])",
}

local function pick(list) return list[math.random(#list)] end

local function random_source()
  local names = { M = { "m0" }, V = { "v0" }, m = { "m0", "x" }, v = { "v0", "x[1]" } }
  local lines = { "local tnp = ...; return function(x) local m0, v0 = tnp.eye(2), tnp.ones(2)" }
  local function fill(template)
    return (template:gsub("%$(%a)", function(kind) return pick(names[kind]) end))
  end
  local function define(kind, templates)
    local name = kind .. #lines
    table.insert(lines, ("local %s = %s"):format(name, fill(pick(templates))))
    table.insert(names[kind], name)
    table.insert(names[kind:upper()], name)
  end
  for _ = 1, math.random(3, 6) do
    define("m", MATRICES)
    table.insert(lines, fill(pick(WRITES)))
    define("v", VECTORS)
    table.insert(lines, fill(pick(WRITES)))
  end
  local result = "return tnp.sin(%s) * tnp.sin(%s) end"
  table.insert(lines, result:format(table.concat(names.m, " + "), table.concat(names.v, " + ")))
  return table.concat(lines, "\n")
end

local function check(fn, seed)
  local x, direction = support.noise({ 2, 2 }, seed), support.noise({ 2, 2 }, seed + 0.5)
  x:assign_add(0.01) -- A tape counts the writes to an array, so it should meet one that has had some.
  local function taped()
    local tape = tnp.GradientTape()
    tape:watch(x)
    return tape:gradient(tape:record(fn, x), x)
  end
  local value, gradient, batch = fn(x), taped(), tnp.stack { x }
  local difference = (fn(x + 1e-6 * direction) - fn(x - 1e-6 * direction)):sum() / 2e-6
  support.close(difference, (gradient * direction):sum(), 1e-5)
  support.close(value, tnp.compile(fn)(x), 1e-9)
  support.close(value, tnp.vmap(fn)(batch)[1], 1e-9)
  support.close(gradient, tnp.compile(taped)(), 1e-9)
  support.close(gradient, tnp.vmap(tnp.grad(fn))(batch)[1], 1e-9)
  support.close(gradient, tnp.grad(tnp.vmap(fn))(batch)[1], 1e-9)
end

describe("random programs with views and writes", function()
  it("are the same plain, compiled, mapped and differentiated", function()
    for seed = 1, os.getenv "TNP_TEST_LONG" and 400 or 25 do
      math.randomseed(seed)
      local source = random_source()
      local ok, problem = pcall(check, assert(load(source))(tnp), seed)
      assert(ok, ("seed %d: %s\n%s"):format(seed, tostring(problem), source))
    end
  end)
end)
