local cases = require "tests.oracle.cases"
local tnp = require "tnp"

local function read(path)
  local file = assert(io.open(path))
  local text = file:read "*a"
  file:close()
  return text
end

local function lacking(has)
  local names = {}
  for name in read("tests/oracle/functions.txt"):gsub("#[^\n]*", ""):gmatch "%S+" do
    if not has(name) then names[#names + 1] = name end
  end
  return names
end

describe("each listed function", function()
  it("exists", function()
    local function exists(name)
      local found = tnp
      for part in name:gmatch "[^.]+" do
        found = found and found[part]
      end
      return found ~= nil
    end
    assert.same({}, lacking(exists))
  end)

  it("has a case that NumPy answers, or a statistical test", function()
    local tested = {}
    for _, topic in ipairs(cases.topics(cases.SAMPLE)) do
      for _, group in ipairs(cases.load(cases.SAMPLE, topic)) do
        tested[group.name] = group[1].results ~= nil
      end
    end
    local statistical = read "tests/oracle/random_spec.lua" .. read "tests/oracle/distributions_spec.lua"
    for name in (statistical .. read "tests/numpy/generators_spec.lua"):gmatch "random%.[%w_]+" do
      tested[name] = true
    end
    -- These are about memory and text, which a case cannot describe. tests/numpy has their specs.
    tested.shares_memory, tested.set_printoptions = true, true
    assert.same({}, lacking(function(name) return tested[name] end))
  end)
end)
