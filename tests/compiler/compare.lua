-- Checks that a function gives exactly the same compiled as it does eagerly.
local machines = require "tests.compiler.machines"

local function text_of(array)
  local texts = {}
  for i, value in ipairs(machines.values(array)) do
    texts[i] = value ~= value and "nan" or ("%.17g"):format(value)
  end
  local shape = table.concat(machines.shape(array), ", ")
  return ("type %d, shape (%s): %s"):format(array.dtype, shape, table.concat(texts, " "))
end

return function(name, fn, make_inputs)
  local originals = make_inputs()
  local outputs, writes = fn(machines.eager, originals)
  local program = machines.compile(fn, originals)

  local function expect(what, expected, actual)
    expected, actual = text_of(expected), text_of(actual)
    if expected == actual then return end
    error(("%s, %s\nexpected %s\nbut got  %s\n%s"):format(name, what, expected, actual, program:explain()), 0)
  end

  for run = 1, 3 do -- later runs meet what the first left in the arenas
    local inputs = make_inputs()
    for i, input in ipairs(run == 3 and inputs or {}) do
      inputs[i] = machines.eager:apply("cast", { input }) -- contiguous, whatever was compiled for
    end
    for i, output in ipairs(program:run(inputs)) do
      expect("output " .. i, outputs[i], output)
    end
    for i, input in ipairs(inputs) do
      expect("input " .. i, writes and writes[i] or originals[i], input)
    end
  end
  return program
end
