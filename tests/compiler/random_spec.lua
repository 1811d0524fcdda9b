local ffi = require "ffi"
local compare = require "tests.compiler.compare"
local lib = require("tests.eager.raw").lib
local machines = require "tests.compiler.machines"
local random_program = require "tests.compiler.random_program"

local scale = os.getenv "TNP_TEST_LONG" == "1" and 30 or 1
local generates_code = jit.arch == "x64" and not ffi.string(lib.tnp_device_description(0)):find "baseline"

-- How `explain` shows each form of kernel that the programs must come to use.
local FORMS = { "rows over", "= gather ", "= check ", "reads float16" }
local CPU_FORMS = { "= carry ", "reads bfloat16", "writes b?float16", unpack(FORMS) }
for _, forms in ipairs { FORMS, generates_code and CPU_FORMS or nil } do
  table.insert(forms, "= load [^\n]* if v")
  table.insert(forms, "%+%d+ %b[] = store v%d+\n[^\n]*%+%d+ %b[] = store") -- an unrolled axis
end

local function try_programs(count, options, device_name, forms)
  local seen = {}
  for seed = 1, count * scale do
    local text = compare("seed " .. seed, random_program(seed, options)):explain()
    for kernel in (text .. "\n"):gmatch("kernel %d+: [^\n]* on " .. device_name .. ".-\n\n") do
      for _, form in ipairs(forms) do
        seen[form] = seen[form] or kernel:find(form)
      end
    end
  end
  for _, form in ipairs(forms) do
    assert(seen[form], "no kernel matches " .. form)
  end
end

describe("a random program", function()
  it("gives exactly what eager evaluation does", function() try_programs(400, {}, "CPU", CPU_FORMS) end)

  it("leaves its inputs as they were if it fails", function()
    local restores = false
    for seed = 1, 30 * scale do
      local fn, make_inputs = random_program(seed, { fails = true })
      local inputs = make_inputs()
      local program = machines.compile(fn, inputs)
      restores = restores or program:explain():find "restore"
      assert.is_false(pcall(program.run, program, inputs))
      for i, original in ipairs(make_inputs()) do
        assert.are.same(machines.values(original), machines.values(inputs[i]), "seed " .. seed)
      end
    end
    assert.is_truthy(restores)
  end)

  it("agrees with eager evaluation across the CPU and a GPU", function()
    if lib.tnp_discover_devices() < 2 then return pending "there is no GPU" end
    try_programs(12, { device = 1 }, "GPU", {})
  end)
end)
