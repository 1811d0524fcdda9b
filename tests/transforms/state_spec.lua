-- Random programs that read and change globals, fields and upvalues, which also change between calls. Under
-- each transform, every call gives what the plain function does and leaves the same state, or is refused.
-- TNP_TEST_LONG=1 runs many more, and TNP_TEST_SEED=n only that one.
local support = require "tests.support"
local tnp = require "tnp"

local PRELUDE = [[
local tnp, ffi = ...
local rate, flag, w, key = 1, true, tnp.array { 1, 2 }, "a"
local Base = { shared = 2 }
Base.__index = Base
function Base:scaled(x) return x * self.a + self.shared end
local one, two = setmetatable({ a = 1, b = 2, w = tnp.array { 3, 4 } }, Base),
  setmetatable({ a = 3, b = 4, w = w }, Base)
local game, list, struct = { player = one, frame = 0 }, { 1, 2 }, ffi.new("struct { double v; }", 1)
GAIN, WEIGHT, CURRENT = 2, tnp.array { 5, 6 }, two
local proxy = setmetatable({}, { __index = function(_, name) return game.player[name] end })
local function same(...) return ... end
local function get_rate() return rate end
local function total(t) local sum = 0; for _, v in ipairs(t) do sum = sum + v end return sum end
local function state()
  return rate, flag, w, key, Base.shared, one.a, one.b, one.w, two.a, two.b, two.w, game.player == one,
    game.frame, #list, total(list), struct.v, GAIN, WEIGHT, CURRENT == one, rawget(one, "shared") or 0
end
]]

-- $T is a table, $N a number and $A an array. $n and $a are places that hold such, and $k is a new number.
local GRAMMAR = {
  T = {
    "one",
    "two",
    "game.player",
    "CURRENT",
    "(flag and $T or $T)",
    "same($T)",
    "({ $T, $T })[#list % 2 + 1]",
    "select(2, pcall(same, $T))",
    "(function() local t; for _, v in pairs { x = $T } do t = v end return t end)()",
    "setmetatable({}, { __index = $T })",
  },
  n = {
    "rate",
    "GAIN",
    "one.a",
    "game.player.b",
    "CURRENT[key]",
    "one.shared",
    "Base.shared",
    "list[1]",
    "struct.v",
  },
  a = { "w", "WEIGHT", "one.w", "CURRENT.w" },
  N = {
    "$n",
    "$n",
    "$T.a",
    "$T[key]",
    "$T.shared",
    "proxy.b",
    "get_rate()",
    "#list",
    "total(list)",
    "($T == one and 1 or 2)",
  },
  A = { "x", "x", "$a", "$T.w", "($A * $N)", "($A + $A)", "$T:scaled($A)", "(tnp.array(list):sum() * x)" },
  change = {
    "$n = $k",
    "$n = $n + 1",
    "$a = tnp.array { $k, 1 }",
    "$a = $a",
    "$a:assign_add(1)",
    "flag = not flag",
    "key = key == 'a' and 'b' or 'a'",
    "game.player = two",
    "CURRENT = game.player",
    "game.frame = game.frame + 1",
    "table.insert(list, $k)",
  },
  effect = {
    "",
    "",
    "",
    "",
    "$change",
    "$n = $N",
    "$a = $A",
    "local kept = rate; rate = $k; y = y * get_rate(); rate = kept",
  },
}

local function pick(list) return list[math.random(#list)] end

local function expand(text, depth)
  return (
    text:gsub("%$(%a+)", function(kind)
      if kind == "k" then return math.random(9) end
      return expand(depth > 3 and GRAMMAR[kind][1] or pick(GRAMMAR[kind]), depth + 1)
    end)
  )
end

local function random_source()
  local changes = {}
  for i = 1, 8 do
    changes[i] = expand("function() $change end", 0)
  end
  local body = expand("function(x) local y = $A * $N; $effect\n return y + $A * x end", 0)
  return ("%sreturn %s, state, {\n%s }"):format(PRELUDE, body, table.concat(changes, ",\n"))
end

local function plainly(fn) return fn end

local function over_rows(map)
  return function(fn)
    return function(x) return map(fn, tnp.stack { x, -x }) end
  end
end

local function in_branch(fn)
  return function(x) return tnp.cond(x:sum():gt(0), fn, tnp.sin, x) end
end

-- Each is what to run plainly, and what to compile if that differs.
local USES = {
  { plainly },
  { plainly },
  { tnp.grad },
  { in_branch },
  { over_rows(tnp.map_fn) },
  { tnp.grad, function(fn) return tnp.grad(tnp.checkpoint(fn)) end },
  { plainly, tnp.compile },
}

local function world_of(source)
  return setfenv(assert(load(source, "=program")), setmetatable({}, { __index = _G }))(tnp, require "ffi")
end

local function copied(...) return tnp.tree.map(tnp.copy, { ... }) end

-- Gives the number of calls that were not refused.
local function check(source)
  local plain, plain_state, plain_changes = world_of(source)
  local traced, traced_state, traced_changes = world_of(source)
  local use = pick(USES)
  plain, traced = use[1](plain), tnp.compile((use[2] or use[1])(traced))
  local answered = 0
  for step = 1, 7 do
    local x, before = tnp.array { step % 3 - 1, 0.5 }, copied(traced_state())
    local ok, result = pcall(traced, x)
    if ok then
      support.close(plain(x), result)
      answered = answered + 1
    else
      assert(tostring(result):find "tnp[%w._]*: " or tostring(result):find "array:assign_add: ", result)
      support.same(before, { traced_state() })
    end
    support.close({ plain_state() }, { traced_state() })
    plain_changes[step]()
    traced_changes[step]()
  end
  return answered
end

describe("random programs with state", function()
  it("are the same compiled, or are refused", function()
    local only, answered, count = tonumber(os.getenv "TNP_TEST_SEED" or ""), 0, 0
    for seed = only or 1, only or (os.getenv "TNP_TEST_LONG" and 5000 or 120) do
      math.randomseed(seed)
      local source = random_source()
      local ok, result = pcall(check, source)
      assert(ok, ("seed %d: %s\n%s"):format(seed, tostring(result), source:sub(#PRELUDE + 1)))
      answered, count = answered + result, count + 7
    end
    assert(only or answered > 0.7 * count, "too many calls were refused")
  end)
end)
