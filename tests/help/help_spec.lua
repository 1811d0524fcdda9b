local raises = require("tests.support").raises
local read_entries = require "tnp.help.entries"
local tnp = require "tnp"

local function help(...)
  local lines, print = {}, _G.print
  _G.print = function(text) lines[#lines + 1] = text end
  local ok, problem = pcall(tnp.help, ...)
  _G.print = print
  assert(ok, problem)
  return table.concat(lines, "\n")
end

describe("help", function()
  it("prints an entry, given the function or any spelling of its name", function()
    local entry = help(tnp.linalg.solve)
    assert.matches("^tnp.linalg.solve%(a, b%)\n\n  The `x` for which.*\n  %- `b` %(`ArrayLike`%): ", entry)
    assert.matches("Returns `Array`.\n\n    print%(tnp.linalg.solve.* %-%-> %[2. 3.%]$", entry)
    for _, name in ipairs { "linalg.solve", "tnp.linalg.solve", "np.linalg.solve", "solve" } do
      assert.equal(entry, help(name))
    end
    assert.matches("^x:tolist%(%)", help(tnp.zeros(1).tolist))
    assert.matches("^tnp.sum%(", help(tnp.zeros(1).sum))
    assert.matches("^tape:gradient%(", help "tape:gradient")
  end)

  it("gives types and defaults that functions share, and the family keywords", function()
    assert.matches("`keepdims` %(`boolean`, optional%): .*false by", help "sum")
    assert.matches("`initial` %(`ArrayLike`, keyword only%)", help "amax")
    assert.matches("print%(tnp.amax ", help "amax")
    assert.matches("family keywords `dtype`, `where`, `casting`, `order`", help "sin")
    assert.matches("Returns `values` %(`Array`%), `positions` %(`Array`%)", help "top_k")
  end)

  it("knows every function of the reference", function()
    local known = {}
    for _, entry in ipairs(read_entries()) do
      assert.is_nil(known[entry.name], entry.name)
      known[entry.name] = true
    end
    local listing = io.popen [[grep -rhE '^[a-z_]*takes(\.|\[).* =|^function Array:' lua/tnp | wc -l]]
    assert.equal(tonumber(listing:read "*a"), #read_entries())
    listing:close()
  end)

  it("lists a namespace", function()
    assert.matches(" rfft ", help(tnp.fft))
    assert.matches(" load_state", help "optimizer")
    assert.matches("Positions and axes count from 1", help())
  end)

  it("gives what to use, or the nearest names", function()
    assert.equal("tnp has no jit. Use tnp.compile.", help "jax.jit")
    assert.matches("Use tnp.cumulative_max", help "np.maximum.accumulate")
    assert.matches("nearest names are tnp.arange", help "arnage")
    assert.equal("tnp has no xyzzy.", help "xyzzy")
    raises("or a name in quotes", tnp.help, print)
    raises("give the name in quotes", tnp.help, nil)
  end)

  it("recommends only what exists, and only for what does not", function()
    for _, row in ipairs(require "tnp.help.replacements") do
      for path in row[2]:gmatch "tnp%.([%w_.]*%w)" do
        local first, second = path:match "^([%w_]+)%.?(.*)"
        assert.is_truthy(second == "" and tnp[first] or (tnp[first] or {})[second], path)
      end
      for name in row[1]:gmatch "%S+" do
        assert.matches("^tnp has no .* Use ", help(name))
      end
    end
  end)
end)
