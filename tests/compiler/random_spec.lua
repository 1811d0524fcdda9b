local ffi = require "ffi"
local compare = require "tests.compiler.compare"
local lib = require("tests.eager.raw").lib
local machines = require "tests.compiler.machines"
local random_program = require "tests.compiler.random_program"

local scale = os.getenv "TNP_TEST_LONG" == "1" and 30 or 1
local generates_code = jit.arch == "x64" and not ffi.string(lib.tnp_device_description(0)):find "baseline"

-- How `explain` shows each form of kernel that the programs must come to use.
local FORMS = { "rows over", "= gather ", "= check ", "reads b?float16" }
if generates_code then
  table.insert(FORMS, "= load [^\n]* if v")
  table.insert(FORMS, "%+%d+ %b[] = store v%d+\n[^\n]*%+%d+ %b[] = store") -- an unrolled axis
end

-- Those of the forms that the program has no kernel of on this device.
local function unused(forms, program, device_name)
  local kernels, rest = {}, {}
  for kernel in (program:explain() .. "\n"):gmatch("kernel %d+: [^\n]* on " .. device_name .. ".-\n\n") do
    kernels[#kernels + 1] = kernel
  end
  for _, form in ipairs(forms) do
    rest[#rest + 1] = not table.concat(kernels):find(form) and form or nil
  end
  return rest
end

describe("a random program", function()
  it("gives exactly what eager evaluation does", function()
    local forms = { "= carry ", "writes b?float16", unpack(FORMS) }
    for seed = 1, 300 * scale do
      forms = unused(forms, compare("seed " .. seed, random_program(seed, {})), "CPU")
    end
    assert.are.same({}, forms)
  end)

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
    local forms = FORMS
    -- A GPU is slow to compile, so after the first few it gets only programs that promise a new form.
    for seed = 1, 400 * scale do
      local fn, make_inputs = random_program(seed, { device = 0, most_moves = 14 })
      if
        seed <= 8 * scale
        or #forms > 0 and #unused(forms, machines.compile(fn, make_inputs()), "CPU") < #forms
      then
        forms = unused(
          forms,
          compare("seed " .. seed, random_program(seed, { device = 1, most_moves = 14 })),
          "GPU"
        )
      end
    end
    assert.are.same({}, forms)
  end)
end)
