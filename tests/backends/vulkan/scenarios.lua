-- Checks that each need a process of their own. See environment_spec.lua.
local ffi = require "ffi"
local support = require "tests.support"
local tnp = require "tnp"

local raises, same = support.raises, support.same

local scenarios = {}

local function on_gpu(values) return tnp.array(values, "float32"):to "GPU" end
local function check_cpu_works() same({ 2, 4 }, tnp.array { 1, 2 } * 2) end

function scenarios.no_gpu()
  assert(#tnp.list_logical_devices "GPU" == 0)
  raises("TNP_SOFTWARE_GPU=1", on_gpu, { 1 })
  check_cpu_works()
end

function scenarios.misspelt_option()
  raises("TNP_VULKAN_DEBUG has 'stagin'; it takes staging", on_gpu, { 1 })
  check_cpu_works()
end

function scenarios.poison()
  local lib = require "tnp.base.ffi"
  local x = require("tnp.runtime.storage").placeholder({ 3 }, tnp.float32, lib.tnp_discover_devices() - 1)
  assert(lib.tnp_allocate(x) == 0)
  same({ 0 / 0, 0 / 0, 0 / 0 }, x)
end

-- With 24 MiB.
function scenarios.little_memory()
  local source = tnp.ones({ 2 ^ 20 }, "float32")
  local kept = source:to "GPU"
  local message = "out of memory on GPU:0: cannot allocate 25165824 bytes, with 4194304 in use"
  raises(message, tnp.copy, tnp.broadcast_to(kept, { 6, kept.size }))
  -- Garbage and idle blocks make way, for uploads and for results.
  for i = 1, 12 do
    same(i + 1, (source:to "GPU" + i)[-1])
  end
  same(3, tnp.concatenate({ kept, kept * 3 }, 1)[-1])
end

-- With the first block refused, once.
function scenarios.failed_allocation() same({ 2, 4 }, on_gpu { 1, 2 } * 2) end

-- With the second submission lost.
function scenarios.lost_device()
  local x = on_gpu { 1, 2 }
  local double = tnp.compile(function(y) return y * 2 end)
  same({ 2, 4 }, double(x))
  raises("GPU:0 was lost", function() return (x + 1):tolist() end)
  raises("GPU:0 was lost", double, x)
  raises("GPU:0 was lost", on_gpu, { 1 })
  x:free()
  collectgarbage()
  tnp.synchronize()
  check_cpu_works()
end

-- With the second submission out of memory, once.
function scenarios.crowded_submission()
  local x = on_gpu { 1, 2 }
  for i = 1, 3 do
    tnp.scope(function() same(2 ^ 21 * i, tnp.full({ 2 ^ 21 }, i, "float32"):to("GPU"):sum()) end)
    same({ i, 2 * i }, x * i)
  end
end

-- With the first pipeline refused.
function scenarios.refused_kernel()
  local x = on_gpu { 0, 0 }
  local step = tnp.compile(function(y) return tnp.exp(y) + y end)
  raises("GPU:0 cannot build its kernel for exp, add, so run that on the CPU", step, x)
  check_cpu_works()
  same({ 1, 1 }, step(x))
end

function scenarios.half_product()
  local x = tnp.ones({ 16, 24 }, "float16"):to "GPU"
  same(tnp.full({ 16, 16 }, 24, "float16"), tnp.matmul(x, x.T))
end

function scenarios.small_job() same({ 3, 7 }, on_gpu({ { 1, 2 }, { 3, 4 } }):sum(2)) end

-- Linux lists what a process has loaded.
function scenarios.no_early_start()
  local function has_vulkan() return assert(io.open "/proc/self/maps"):read("*a"):find "libvulkan" ~= nil end
  check_cpu_works()
  assert(not has_vulkan())
  on_gpu { 1 }
  assert(has_vulkan())
end

function scenarios.strict_placement()
  local x = tnp.array { 1, 4 }:to "GPU"
  same({ 1, 2 }, tnp.sqrt(x))
  tnp.sqrt(x)
  assert(tnp.stats().cpu_fallbacks == 2)
  tnp.set_soft_device_placement(false)
  raises("GPU:0 lacks float64", tnp.sqrt, x)
  same({ 4, 1 }, x["::-1"]:astype "float32" * 1)

  -- Numbers from Lua that say where or how many need no float64 on the GPU.
  tnp.device("GPU", function()
    local y = tnp.array({ 10, 20, 30 }, "float32")
    same({ 30, 10 }, y[{ { 3, 1 } }])
    same({ 10, 30, 30 }, y:repeat_ { 1, 0, 2 })
    same({ 15, 30 }, y:quantile { 0.25, 1 })
    same({ 2, 7 }, tnp.random.randint({ 2, 7 }, { 3, 8 }))
  end)
end

function scenarios.two_gpus()
  local x = on_gpu { 1, 2 }
  local y = (x * 2):to "GPU:1" + 1
  assert(tostring(y.device) == "GPU:1")
  same({ 4, 7 }, x + y)
  local across = tnp.compile(function(a) return tnp.device("GPU:1", tnp.square, a + 1):to "GPU:0" - a end)
  same({ 3, 7 }, across(x))
end

function scenarios.fork()
  ffi.cdef "int fork(void); int waitpid(int, int *, int); void _exit(int);"
  local x = on_gpu { 1, 2 } * 2
  local child = ffi.C.fork()
  if child == 0 then
    local ok = pcall(function()
      raises("GPU:0 cannot be used after a fork", function() return x + 1 end)
      x:free()
      tnp.synchronize()
      check_cpu_works()
    end)
    ffi.C._exit(ok and 0 or 1)
  end
  local status = ffi.new "int[1]"
  assert(ffi.C.waitpid(child, status, 0) == child and status[0] == 0)
  same({ 3, 5 }, x + 1)
end

function scenarios.exit_while_busy()
  local x = tnp.ones({ 300, 300 }, "float32"):to "GPU"
  tnp.compile(function(y) return tnp.tanh(tnp.matmul(y, y)) end)(x)
  os.exit(0)
end

local WORKER = [[
  local ffi, tnp = require "ffi", require "tnp"
  local function work(seed)
    local step = tnp.compile(function(x) return x * 2 + 1 end)
    for i = 1, 60 do
      local x = tnp.full({ 100 + i }, seed + i, "float32"):to "GPU"
      assert(step(x[":100"]):sum():item() == 100 * (2 * (seed + i) + 1))
    end
  end
  start = ffi.cast("intptr_t (*)(intptr_t)", function(seed) return pcall(work, tonumber(seed)) and 0 or 1 end)
  return tonumber(ffi.cast("intptr_t", start))
]]

function scenarios.threads()
  ffi.cdef [[
    void *luaL_newstate(void); void luaL_openlibs(void *); int luaL_loadstring(void *, const char *);
    int lua_pcall(void *, int, int, int); double lua_tonumber(void *, int); void lua_close(void *);
    int pthread_create(uintptr_t *, void *, void *, intptr_t); int pthread_join(uintptr_t, intptr_t *);
  ]]
  local C, states, threads = ffi.C, {}, ffi.new "uintptr_t[4]"
  for i = 0, 3 do
    states[i] = C.luaL_newstate()
    C.luaL_openlibs(states[i])
    assert(C.luaL_loadstring(states[i], WORKER) == 0 and C.lua_pcall(states[i], 0, 1, 0) == 0)
    assert(
      C.pthread_create(threads + i, nil, ffi.cast("void *", C.lua_tonumber(states[i], -1)), 100 * i) == 0
    )
  end
  for i = 0, 3 do
    local outcome = ffi.new "intptr_t[1]"
    assert(C.pthread_join(threads[i], outcome) == 0 and outcome[0] == 0)
    C.lua_close(states[i])
  end
  assert(tnp.stats().live_bytes == 0)
end

scenarios[arg[1]]()
