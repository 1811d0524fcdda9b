-- Random programs of all the primitives, under random nestings of the transforms.
-- TNP_TEST_LONG=1 runs many more, and TNP_TEST_SEED=n only that one.
local cases = require "tests.transforms.cases"
local checks = require "tests.transforms.checks"
local support = require "tests.support"

local SHAPES = { {}, { 0 }, { 1 }, { 5 }, { 2, 3 }, { 3, 0 }, { 2, 1, 3 }, { 17 } }

local function sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

local CASE_NAMES = sorted_keys(cases)
local LAYER_NAMES = { "gradient", "tangent", unpack(sorted_keys(checks.TRANSFORMS)) }

-- The rarer, structural cases are where transforms meet each other, so they get extra tickets.
for _ = 1, 4 do
  for name in ("update scatter gather cond scan while_loop custom_gradient matmul broadcast"):gmatch "%S+" do
    table.insert(CASE_NAMES, name)
  end
end

local function pick(list) return list[math.random(#list)] end

-- Each step combines two earlier values, and the result adds the last two.
local function random_program(story)
  local steps = {}
  for i = 1, math.random(2, 6) do
    steps[i] = { name = pick(CASE_NAMES), first = i + 1, second = math.random(i) }
    table.insert(story, steps[i].name)
  end
  return function(x, y)
    local values = { x, y }
    for i, step in ipairs(steps) do
      values[i + 2] = cases[step.name](values[step.first], values[step.second])
    end
    return values[#values] + values[#values - 1]
  end
end

local function check(seed, story)
  math.randomseed(seed)
  local plain = random_program(story)
  local transformed, order = plain, 0
  for _ = 1, math.random(1, 4) do
    local name = pick(LAYER_NAMES)
    local forms = checks.TRANSFORMS[name]
    if forms then
      transformed, plain = forms[1](transformed), forms[2](plain)
    elseif order < 2 then
      transformed, plain, order = checks[name](transformed), checks[name](plain), order + 1
    end
    table.insert(story, "then " .. name)
  end

  local shape = pick(SHAPES)
  local x, y = support.noise(shape, seed), support.noise(shape, seed + 0.5)
  support.close(plain(x, y), transformed(x, y), 1e-9)
  if order < 2 then checks.derivatives(transformed, x, y, seed) end
end

describe("random programs", function()
  it("are the same compiled, mapped and looped, and their derivatives equal differences", function()
    local only = tonumber(os.getenv "TNP_TEST_SEED" or "")
    local failures = {}
    for seed = only or 1, only or (os.getenv "TNP_TEST_LONG" and 5000 or 120) do
      local story = {}
      local ok, problem = pcall(check, seed, story)
      if not ok then
        table.insert(failures, ("seed %d (%s): %s"):format(seed, table.concat(story, ", "), problem))
      end
    end
    assert(#failures == 0, table.concat(failures, "\n"))
  end)
end)
