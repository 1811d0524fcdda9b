-- Missing, broken and limited devices, several devices, forks and threads.
local support = require "tests.backends.vulkan.support"

local on_gpu, scenario, shell, with_folder =
  support.on_gpu, support.scenario, support.shell, support.with_folder

local MANIFEST = '{ "file_format_version": "1.0.0", "ICD": { "library_path": "%s", "api_version": "1.1.0" } }'

describe("the list of GPUs is empty", function()
  it("without a driver", function() scenario("no_gpu", "VK_ICD_FILENAMES=/nonexistent") end)

  it("with a broken driver or loader", function()
    with_folder(function(folder)
      support.write(folder .. "/driver.json", MANIFEST:format(folder .. "/libvulkan.so.1"))
      support.write(folder .. "/libvulkan.so.1", "not a library")
      support.write(folder .. "/libvulkan.so", "not a library")
      scenario("no_gpu", ("VK_ICD_FILENAMES=%s/driver.json"):format(folder))
      scenario("no_gpu", "LD_LIBRARY_PATH=" .. folder)
    end)
  end)

  on_gpu("of software drivers, unless they are asked for", function(gpu)
    local list =
      [[TNP_SOFTWARE_GPU=0 luajit -e 'for _, gpu in ipairs(require("tnp").list_logical_devices "GPU") do
      print(gpu.description) end']]
    assert.is_nil(shell(list):find ", software,", gpu.description)
  end)
end)

describe("TNP_VULKAN_DEBUG", function()
  on_gpu(
    "refuses what it does not know",
    function() scenario("misspelt_option", "TNP_VULKAN_DEBUG=poison,stagin") end
  )
  on_gpu("fills new memory with NaN", function() scenario("poison", "TNP_VULKAN_DEBUG=poison") end)

  on_gpu("has kernels cut to fit tiny bindings, in modules that are all valid", function()
    with_folder(function(folder)
      local options = "TNP_VULKAN_DEBUG=staging,minimal,poison,binding=64,dump=" .. folder
      shell(options .. " luajit tests/backends/vulkan/agree.lua structured")
      assert.is_true(tonumber(shell(("ls %s | wc -l"):format(folder))) > 30)
      shell(("ls %s/*.spv | LD_PRELOAD= xargs -n 1 spirv-val --target-env vulkan1.1"):format(folder))
    end)
  end)
end)

describe("the cache of shaders", function()
  local function run_with(folder) scenario("small_job", "TNP_VULKAN_DEBUG= TNP_CACHE=" .. folder) end
  local function listing(folder) return shell(("ls -iA %s/shaders"):format(folder)) end

  on_gpu("is written once, and then only read", function()
    with_folder(function(folder)
      run_with(folder .. "/new")
      local first = listing(folder .. "/new")
      assert.matches("^%s*%d+ %x+$", first)
      run_with(folder .. "/new")
      assert.are.equal(first, listing(folder .. "/new"))
    end)
  end)

  on_gpu("replaces a file that is damaged", function()
    with_folder(function(folder)
      run_with(folder)
      local path = folder .. "/shaders/" .. listing(folder):match "%x+$"
      local function contents() return assert(io.open(path, "rb")):read "*a" end
      local whole = contents()
      for _, damaged in ipairs {
        "",
        whole:sub(1, -2),
        whole:sub(1, 99) .. "oops" .. whole:sub(104),
        ("\255"):rep(99),
      } do
        support.write(path, damaged)
        run_with(folder)
        assert.are.equal(whole:sub(17, 999), contents():sub(17, 999))
      end
    end)
  end)

  on_gpu("is done without where it cannot be written", function() run_with "/dev/null/cache" end)
end)

describe("a GPU", function()
  on_gpu(
    "that is out of memory reclaims, and then gives the sizes",
    function() scenario("little_memory", "TNP_VULKAN_DEBUG=staging,memory=24") end
  )

  on_gpu(
    "gets over an allocation that fails",
    function() scenario("failed_allocation", "TNP_VULKAN_DEBUG=fail=2") end
  )
  on_gpu("that is lost stays lost", function() scenario("lost_device", "TNP_VULKAN_DEBUG=lose=2") end)

  on_gpu(
    "tries a submission again that ran out of memory",
    function() scenario("crowded_submission", "TNP_VULKAN_DEBUG=staging,crowd=2") end
  )
  on_gpu(
    "names the operations of a kernel that its driver refuses",
    function() scenario("refused_kernel", "TNP_VULKAN_DEBUG=refuse=1") end
  )
  on_gpu("multiplies float16 on matrix units if it has them", function(gpu)
    with_folder(function(folder)
      scenario("half_product", "TNP_VULKAN_DEBUG=dump=" .. folder)
      local uses_them = shell(("cat %s/*.comp"):format(folder)):find "coopMatMulAdd" ~= nil
      assert.are.equal(gpu.description:find "matrix units" ~= nil, uses_them)
    end)
  end)

  on_gpu("is not looked for until it is wanted", function() scenario "no_early_start" end)

  on_gpu("without float64 leaves it to the CPU, with one warning", function()
    local _, warnings =
      scenario("strict_placement", "TNP_VULKAN_DEBUG=minimal"):gsub("GPU:0 lacks float64", "")
    assert.are.equal(1, warnings)
  end)

  on_gpu("refuses a forked child, and goes on in the parent", function() scenario "fork" end)
  on_gpu("lets the process exit while it is busy", function() scenario "exit_while_busy" end)
  on_gpu("serves several threads at once", function() scenario "threads" end)

  on_gpu("works beside another", function()
    -- A driver that is named twice lists its device twice.
    local drivers = os.getenv "VK_ICD_FILENAMES"
    if not drivers then pending "VK_ICD_FILENAMES is not set" end
    with_folder(function(folder)
      shell(("cp %s %s/again.json"):format(drivers:match "[^:]+", folder))
      scenario("two_gpus", ("VK_ICD_FILENAMES=%s:%s/again.json"):format(drivers, folder))
    end)
  end)
end)
