local support = require "tests.support"
local tnp = require "tnp"

local raises = support.raises

local x, v = tnp.zeros { 2, 3 }, tnp.arange(3)

local cycle = {}
cycle[1] = cycle

-- The function, what its message must hold, and its arguments.
local MISTAKES = {
  { "zeros", "negative length", { 2, -1 } },
  { "zeros", "must be a whole number, not 1.5", 1.5 },
  { "zeros", "dimensions", { 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1 } },
  { "full", "int8 cannot hold 300", 2, 300, "int8" },
  { "eye", "too large", 2 ^ 31 },
  { "indices", "too large", { 2 ^ 31, 2 ^ 31 } },
  { "arange", "must not be 0", 0, 1, 0 },
  { "arange", "must be finite", math.huge },
  { "arange", 'must be a real number, not "3"', "3" },
  { "linspace", "num must not be negative", 0, 1, -1 },
  { "geomspace", "cannot include 0", 0, 1 },
  { "reshape", "cannot reshape (2, 3), with 6 elements, into (4, -1)", x, { 4, -1 } },
  { "reshape", "may have one -1", x, -1, -1 },
  { "reshape", "`shape` is missing", x },
  { "transpose", "axis 1 is given twice", x, { 1, 1 } },
  { "squeeze", "does not have length 1", x, 1 },
  { "expand_dims", "an axis must be a whole number", x },
  { "sum", "tnp counts from 1", x, 0 },
  { "sum", "axis 3 is out of range for 2 dimensions", x, 3 },
  { "sum", "where must be bool", x, { where = 1 } },
  { "max", "no greatest or least", tnp.zeros(0) },
  { "max", "needs `initial`", v, { where = { true, false, true } } },
  { "nanargmax", "every element is NaN", { 0 / 0 } },
  { "concatenate", "(2, 3) and (3) may differ only along axis 1", { x, v } },
  { "concatenate", "is empty", {} },
  { "concatenate", "nothing in place 2", { v, nil, v } },
  { "concatenate", "convert it with astype", { x }, { dtype = "int8" } },
  { "stack", "(2, 3) and (3) differ", { x, v } },
  { "block", "contains itself", cycle },
  { "split", "use array_split", v, 2 },
  { "unstack", "cannot split into", tnp.zeros { 2 ^ 40, 0 } },
  { "take", "counts from 1", v, { 0 } },
  { "take", "4", v, 4 },
  { "take", "whole number", v, { 1.5 } },
  { "put_along_axis", "read-only", tnp.broadcast_to(1, 3), { 1 }, 5, 1 },
  { "put_along_axis", "only into an array", { 1, 2 }, { 1 }, 5, 1 },
  { "where", "both `x` and `y`", v, 1 },
  { "bincount", "counts from 1", v },
  { "repeat_", "must not be negative", v, { 1, -1, 1 } },
  { "pad", 'mode must be one of "constant", "edge"', v, 1, "zeros" },
  { "pad", "a pair for each of 2 axes", x, { { 1, 1 }, { 1, 1 }, { 1, 1 } } },
  { "dot", "(2, 3) and (2, 3) do not align: 3 ~= 2", x, x },
  { "cross", "must have length 2 or 3", { 1 }, { 3 } },
  { "einsum", "has 2 terms, but there are 1 operands", "ij,jk", x },
  { "einsum", '"j" has the lengths 3 and 2', "ij,jk", x, x },
  { "einsum", "does not fit operand 1, of shape (2, 3)", "i", x },
  { "einsum", "not letters", "i1", x },
  { "quantile", "q must be from 0 to 1", v, 50 },
  { "average", "the weights sum to 0", v, { weights = { 1, -1, 0 } } },
  { "digitize", "all rise or all fall", v, { 1, 3, 2 } },
  { "histogram", "must be finite", { 1, math.huge } },
  { "finfo", "use iinfo", "int8" },
  { "exp", "is missing", nil },
  { "add", 'not "1"', v, "1" },
  { "mean", "ragged", { { 1 }, { 1, 2 } } },
}

describe("a mistake in a call of", function()
  for _, mistake in ipairs(MISTAKES) do
    local name, text = mistake[1], mistake[2]
    it(("%s says %s"):format(name, text), function()
      local message = raises(text, function()
        local result = tnp[name](unpack(mistake, 3, math.max(table.maxn(mistake), 3)))
        return result
      end)
      assert.matches("errors_spec.lua:%d+: tnp." .. name .. ": ", message)
    end)
  end
end)

describe("under grad", function()
  it("a bound of arange is refused, since its gradient would be lost", function()
    raises(
      "no gradient can flow through start",
      tnp.grad(function(start) return tnp.arange(start, 3) end),
      0.5
    )
  end)
end)

describe("under compile", function()
  local data_dependent = {
    nonzero = tnp.nonzero,
    unique = tnp.unique,
    bincount = tnp.bincount,
    compress = function(y) return tnp.compress(y, y) end,
    repeat_ = function(y) return tnp.repeat_(y, y) end,
    delete = function(y) return tnp.delete(y, y) end,
  }
  for name, fn in pairs(data_dependent) do
    it(
      name .. " says that its shape depends on data",
      function() raises("a shape that depends on data", tnp.compile(fn), v + 1) end
    )
  end

  it("values that would be refused eagerly fail the run", function()
    local quantile = tnp.compile(function(q) return tnp.quantile(v, q) end)
    support.same(1, quantile(tnp.float64(0.5)))
    assert.has_error(function() quantile(tnp.float64(2)) end)
    local nanargmax = tnp.compile(tnp.nanargmax)
    support.same(2, nanargmax(tnp.array { 0 / 0, 1 }))
    assert.has_error(function() nanargmax(tnp.array { 0 / 0, 0 / 0 }) end)
  end)
end)
