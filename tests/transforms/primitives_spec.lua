local cases = require "tests.transforms.cases"
local checks = require "tests.transforms.checks"
local dispatch = require "tnp.runtime.dispatch"
local primitive = require "tnp.primitives.primitive"
local support = require "tests.support"
local tnp = require "tnp"

-- The names of the primitives that a compiled call of `case` issues.
local function issued_by(case)
  local issued, Trace = {}, require "tnp.transforms.compile.trace"
  local apply = Trace.apply
  function Trace.apply(self, below, applied, ...)
    issued[applied.name] = true
    return apply(self, below, applied, ...)
  end
  local ok, problem = pcall(tnp.compile(case), support.noise { 3 }, support.noise({ 3 }, 1))
  Trace.apply = apply
  assert(ok, problem)
  return issued
end

describe("the primitive", function()
  for _, record in ipairs(primitive.all) do
    it(record.name .. " has its rules, and a case that keeps every law", function()
      assert.is_function(record.vjp)
      assert.is_function(record.batch)
      local case = assert(cases[record.name], "tests/transforms/cases.lua has no case for it")
      assert.is_true(issued_by(case)[record.name])

      for seed, shape in ipairs { {}, { 0, 2 }, { 2, 3 } } do
        local x, y = support.noise(shape, seed), support.noise(shape, seed + 0.5)
        for _, forms in pairs(checks.TRANSFORMS) do
          support.close(forms[2](case)(x, y), forms[1](case)(x, y))
        end
        checks.derivatives(case, x, y, seed)
        checks.derivatives(checks.gradient(case), x, y, seed)
      end
      assert.is_false(dispatch.is_tracing())
    end)
  end
end)
