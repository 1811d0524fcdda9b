-- Reads the cases that generate.py writes, one to a line.
local tensor = require "tests.oracle.tensor"
local tnp = require "tnp"

local cases = { SAMPLE = "tests/oracle/sample" }

local PARAMETERS = "a, b, c, d, e, f, g, h, i, j, k, l"

-- In a case, any other bare word stands for itself.
local words = setmetatable({ nan = tensor.NAN, inf = math.huge }, {
  __index = function(_, word) return word end,
})

local function name_fields(node)
  if type(node) ~= "table" then return end
  if node.list then
    for _, item in ipairs(node) do
      name_fields(item)
    end
  else
    node.dtype, node.shape, node.values = node[1], node[2], tensor.rounded(node[1], node[3])
  end
end

local function parse(line)
  line = line:gsub("%-0%.0%f[%W]", "(-1 / (1 / 0))") -- LuaJIT on Arm reads -0.0 as the integer 0
  local case = setfenv(assert(loadstring("return " .. line)), words)()
  case.name, case.code, case.inputs = case[1], case[2], case[3]
  case.tolerance = case.tolerance or "exact"
  case.inputs.list = true
  name_fields(case.inputs)
  if case.results then
    case.results.list = true
    name_fields(case.results)
  end
  return case
end

function cases.topics(folder)
  local topics = {}
  for file in require("lfs").dir(folder) do
    topics[#topics + 1] = file:match "^(.*)%.cases$"
  end
  table.sort(topics)
  return topics
end

-- A topic's cases, grouped by function: a list of lists, each with a `name`.
function cases.load(folder, topic, is_wanted)
  local path, groups, by_name, number = ("%s/%s.cases"):format(folder, topic), {}, {}, 0
  for line in io.lines(path) do
    number = number + 1
    local name = line:match '^{"(.-)"'
    if name and (not is_wanted or is_wanted(name)) then
      if not by_name[name] then
        by_name[name] = { name = name }
        groups[#groups + 1] = by_name[name]
      end
      local case = parse(line)
      case.place, case.number = path .. ":" .. number, number
      table.insert(by_name[name], case)
    end
  end
  return groups
end

-- The case as a function from its inputs to a list of its results.
function cases.to_function(case)
  local source = ("local tnp = ... return function(%s) %s end"):format(PARAMETERS, case.code)
  local call = assert(loadstring(source, "=case"))(tnp)
  return function(...) return { call(...) } end
end

function cases.spell(case, inputs)
  local lines = {}
  for i, input in ipairs(inputs or case.inputs) do
    lines[i] = ("local %s = %s"):format(string.char(96 + i), tensor.spell(input))
  end
  lines[#lines + 1] = case.code
  return table.concat(lines, "\n")
end

return cases
