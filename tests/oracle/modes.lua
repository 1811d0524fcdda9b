-- The ways of running a case. Each mode raises what it finds wrong, and returns whether the case applied.
local cases = require "tests.oracle.cases"
local compare = require "tests.oracle.compare"
local tensor = require "tests.oracle.tensor"
local tnp = require "tnp"

local modes = { gradient = require "tests.oracle.gradient" }

local function map(list, transform)
  local results = {}
  for i, item in ipairs(list) do
    results[i] = transform(item, i)
  end
  return results
end

local function expect(actual, expected, context, step)
  local difference = compare.difference(actual, expected, context)
  if difference then error((step and step .. ": " or "") .. difference, 0) end
end

-- A GPU reports a bad position only when it is waited for, which must be before the next case.
local function attempt(fn, arrays)
  local succeeded, results = pcall(fn, unpack(arrays))
  local finished, message = pcall(tnp.synchronize)
  if succeeded and not finished then return false, message end
  return succeeded, results
end

local function expect_refusal(case, fn)
  local succeeded, message = attempt(fn, map(case.inputs, tensor.to_array))
  if succeeded then error("no error, but NumPy raises " .. case.refusal, 0) end
  if not compare.is_deliberate(message) then error("refused only by accident: " .. tostring(message), 0) end
  return true
end

-- Other inputs that are just as valid: the same values, rotated.
local function varied(input, steps)
  if input.fixed then return input end
  local values, shift = {}, steps * tensor.width(input)
  for i = 1, #input.values do
    values[i] = input.values[(i + shift - 1) % #input.values + 1]
  end
  return tensor.with(input, { values = values })
end

local function has_empty_input(case)
  for _, input in ipairs(case.inputs) do
    if #input.values == 0 then return true end
  end
  return false
end

-- Runs a transformed function. Returns nothing if it rightly said that it cannot be traced.
local function call_traced(case, fn, arrays)
  local succeeded, results = attempt(fn, arrays)
  if succeeded and case.traced == "raises" and not has_empty_input(case) then
    error("no error, though the result's shape or Lua value depends on data", 0)
  end
  if succeeded then return results end
  local names_remedy = compare.is_deliberate(results) and (results:find "where" or results:find "cond")
  if not (case.traced and names_remedy) then error(results, 0) end
end

function modes.eager(case, context)
  local fn = cases.to_function(case)
  if case.refusal then return expect_refusal(case, fn) end
  local arrays = map(case.inputs, tensor.to_array)
  expect(fn(unpack(arrays)), case.results, context)
  for i = case.writes and 2 or 1, #arrays do
    expect(arrays[i], case.inputs[i], { tolerance = "exact" }, "an input changed")
  end
  return true
end

-- The trace sees other values than the replay, so a value frozen into the program shows.
function modes.compiled(case, context)
  local compiled = tnp.compile(cases.to_function(case))
  if case.refusal then return case.refusal == "IndexError" and expect_refusal(case, compiled) end
  context.is_traced = true
  attempt(compiled, map(case.inputs, function(input) return tensor.to_array(varied(input, 1)) end))
  local arrays = map(case.inputs, tensor.to_array)
  local results = call_traced(case, compiled, arrays)
  if results then expect(results, case.results, context) end
  if results and case.writes then expect(arrays[1], case.results[1], context, "the argument") end
  return true
end

local function row_of(tree, row)
  if tnp.is_array(tree) then return tree[{ row, "..." }] end
  return type(tree) == "table" and map(tree, function(item) return row_of(item, row) end) or tree
end

local function stacked(rows, i)
  local values = {}
  for _, inputs in ipairs(rows) do
    for _, value in ipairs(inputs[i].values) do
      values[#values + 1] = value
    end
  end
  local first = rows[1][i]
  return tensor.to_array { dtype = first.dtype, shape = { #rows, unpack(first.shape) }, values = values }
end

-- Which axis of each input is mapped. Over the cases, inputs are mapped in every combination.
local function draw_in_axes(case)
  local subset = case.traced and -1 or case.number % (2 ^ #case.inputs - 1) + 1
  return map(case.inputs, function(input, i)
    if bit.band(subset, 2 ^ (i - 1)) == 0 then return false end
    return (case.number + i) % 5 == 0 and #input.shape + 1 or 1
  end)
end

-- The first row is the case itself, held to NumPy's answer. The rest are held to the plain function's.
function modes.mapped(case, context)
  if case.refusal or case.writes or #case.inputs == 0 then return false end
  local fn, in_axes = cases.to_function(case), draw_in_axes(case)
  local rows, expected = { case.inputs }, { case.results }
  for steps = 1, 1 + case.number % 4 do
    local inputs = map(
      case.inputs,
      function(input, i) return in_axes[i] and varied(input, steps) or input end
    )
    local succeeded, results = attempt(fn, map(inputs, tensor.to_array))
    rows[#rows + 1] = succeeded and inputs or case.inputs
    expected[#rows] = succeeded and compare.expectation(results, case.results) or case.results
  end

  local arrays = map(case.inputs, function(input, i)
    if not in_axes[i] then return tensor.to_array(input) end
    return in_axes[i] == 1 and stacked(rows, i) or tnp.moveaxis(stacked(rows, i), 1, -1)
  end)
  local mapped = tnp.vmap(fn, { in_axes = in_axes })
  local label = ("vmap with in_axes {%s}"):format(table.concat(map(in_axes, tostring), ", "))
  context.is_traced = true
  for _, step in ipairs { { mapped, label }, { tnp.compile(mapped), "compiled " .. label } } do
    local succeeded, results = pcall(call_traced, case, step[1], arrays)
    if not succeeded then error(("%s: %s"):format(step[2], results), 0) end
    for row = 1, results and #rows or 0 do
      expect(row_of(results, row), expected[row], context, ("%s, row %d of %d"):format(step[2], row, #rows))
    end
  end
  return true
end

local NARROWED = { float64 = "float32", complex128 = "complex64" }

-- Where NumPy makes float64 from integers or from nothing, the default float must take its place.
function modes.default_float(case)
  local expected = case.results and case.results[1]
  if not (expected and NARROWED[expected.dtype]) or expected.plain or case.code:find "[%a]%d%d" then
    return false
  end
  for _, input in ipairs(case.inputs) do
    if tensor.is_inexact(input) then return false end
  end
  tnp.set_default_float "float32"
  local succeeded, results = attempt(cases.to_function(case), map(case.inputs, tensor.to_array))
  tnp.set_default_float "float64"
  if not succeeded then error(results, 0) end
  if results[1].dtype.name ~= NARROWED[expected.dtype] then
    error(("with float32 as the default float, got %s"):format(results[1].dtype.name), 0)
  end
  return true
end

local function check(mode, case, device)
  local context = setmetatable({ on_gpu = device == "GPU" }, { __index = case })
  if context.on_gpu then return tnp.device(device, modes[mode], case, context) end
  return modes[mode](case, context)
end

-- Runs one function's cases. Returns how many applied, and a report of each failure.
local function run(group, mode, device)
  assert(modes[mode], "no such mode: " .. mode)
  local count, failures = 0, {}
  -- Each gradient takes its own path through the rules, so tracing them costs more than it saves.
  local pauses_jit = mode == "gradient" and jit.status()
  if pauses_jit then jit.off() end
  for _, case in ipairs(group) do
    local succeeded, outcome = pcall(check, mode, case, device)
    if not succeeded then
      local report = "-- %s, %s on the %s (%s)\n%s\n--> %s"
      failures[#failures + 1] = report:format(case.name, mode, device, case.place, cases.spell(case), outcome)
    end
    if outcome then count = count + 1 end
  end
  if pauses_jit then jit.on() end
  return count, failures
end

return { run = run, NAMES = { "eager", "compiled", "mapped", "gradient", "default_float" } }
