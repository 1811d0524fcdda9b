-- Checks each GPU against the CPU, measures its bandwidth and arithmetic, counts what a training step sends
-- to it, and races it against JAX and PyTorch where they can use a GPU.
--
--   TNP_PYTHON=python3:other/bin/python ./dev bench gpu
--   ./dev run bench/gpu.lua [agree] [speed] [steps] [race]
local checks = require "tests.backends.vulkan.checks"
local compare = require "tests.backends.vulkan.compare"
local now = require("bench.support.timing").now
local program_rows = require "bench.support.programs"
local race = require "bench.support.race"
local tnp = require "tnp"
local workloads = require "bench.support.workloads"

local function is_software(gpu) return gpu.description:find ", software," ~= nil end

local function report_agreement(gpu)
  local count, failures = checks.run(gpu, checks.list({ "elementwise", "structured", "large" }, true))
  for _, failure in ipairs(failures) do
    print("  " .. failure)
  end
  print(("%d of %d checks agree with the CPU"):format(count - #failures, count))
  return #failures == 0
end

-- The best of three rounds, each long enough to hide the cost of waiting.
local function seconds_per_call(fn, ...)
  local function round(calls, ...)
    local start = now()
    for _ = 1, calls do
      fn(...):free()
    end
    tnp.synchronize()
    return (now() - start) / calls
  end
  round(1, ...)
  local calls = math.ceil(0.1 / round(1, ...))
  return math.min(round(calls, ...), round(calls, ...), round(calls, ...))
end

local function report_speed(gpu)
  local side = is_software(gpu) and 512 or 4096
  if is_software(gpu) then print "This is a software driver: these figures say nothing about a GPU." end
  local host = compare.noise { side, side }
  local x, y, count = host:to(gpu), compare.noise({ side, side }, "float32", 1):to(gpu), side * side
  local sigmoid = tnp.compile(function(a) return 1 / (1 + tnp.exp(-a)) end)
  local function stacked(a) return a:reshape(-1, 64, 64) end

  -- Bytes are those that must be read and written, once each.
  for _, row in ipairs {
    { "upload", "GB/s", 4 * count, function() return host:to(gpu) end },
    { "download", "GB/s", 4 * count, function() return x:to "CPU" end },
    { "add", "GB/s", 12 * count, function() return x + y end },
    { "compiled sigmoid", "GB/s", 8 * count, function() return sigmoid(x) end },
    { "transpose", "GB/s", 8 * count, function() return x.T:copy() end },
    { "sum", "GB/s", 4 * count, function() return x:sum() end },
    { "sum of columns", "GB/s", 4 * count, function() return x:sum(1) end },
    { "cumsum of rows", "GB/s", 8 * count, function() return x:cumsum(2) end },
    { "matrix by vector", "GB/s", 4 * count, function() return tnp.matmul(x, y[1]) end },
    { "sort of rows", "G elements/s", count, function() return x:sort(2) end },
    { "matmul", "GFLOP/s", 2 * side * count, function() return tnp.matmul(x, y) end },
    {
      "matmul of 64 x 64 stacks",
      "GFLOP/s",
      128 * count,
      function() return tnp.matmul(stacked(x), stacked(y)) end,
    },
  } do
    local name, unit, amount, fn = unpack(row)
    print(("%-26s %10.3f %s"):format(name, amount / seconds_per_call(fn) / 1e9, unit))
  end
  print(("(float32, %d x %d)"):format(side, side))
end

local function predict(w, x) return tnp.matmul(tnp.maximum(tnp.matmul(x, w[1]) + w[2], 0), w[3]) + w[4] end

local function squared_loss(w, x, y) return tnp.sum(tnp.square(predict(w, x) - y)) end

local function cross_entropy(w, x, labels)
  local logits = predict(w, x)
  logits = logits - tnp.stop_gradient(logits:max { axis = 2, keepdims = true })
  local chosen = tnp.take_along_axis(logits, labels, 2)
  return tnp.mean(tnp.log(tnp.exp(logits):sum { axis = 2, keepdims = true }) - chosen)
end

local function momentum_step(loss)
  return function(w, velocity, x, y)
    for i, gradient in ipairs(tnp.grad(loss)(w, x, y)) do
      velocity[i]:assign(0.9 * velocity[i] + gradient)
      w[i]:assign_sub(1e-4 * velocity[i])
    end
  end
end

local function report_step(gpu, name, step, sizes, x, y)
  local function on_gpu(shape) return (compare.noise(shape) * 0.1):to(gpu) end
  local w =
    { on_gpu { sizes[1], sizes[2] }, on_gpu { sizes[2] }, on_gpu { sizes[2], sizes[3] }, on_gpu { sizes[3] } }
  local arguments = { w, tnp.tree.map(tnp.zeros_like, w), x:to(gpu), y:to(gpu) }
  local function run_step()
    tnp.device(gpu, step, unpack(arguments))
    tnp.synchronize()
    return tnp.stats()
  end
  local before, after = run_step(), run_step()
  local function growth(counter) return after[counter] - before[counter] end
  print(
    ("%-36s %10d %12d %10d"):format(
      name,
      growth "gpu_dispatches",
      growth "gpu_submissions",
      growth "transfers"
    )
  )
end

local function report_steps(gpu)
  print(("%-36s %10s %12s %10s"):format("for each training step", "dispatches", "submissions", "transfers"))
  tnp.set_soft_device_placement(false)
  for _, network in ipairs {
    {
      "32-64-2, batch 512",
      squared_loss,
      { 32, 64, 2 },
      compare.noise { 512, 32 },
      compare.noise { 512, 2 },
    },
    {
      "784-256-10, batch 128",
      cross_entropy,
      { 784, 256, 10 },
      compare.noise { 128, 784 },
      compare.positions({ 128, 1 }, 10),
    },
  } do
    local step = momentum_step(network[2])
    report_step(gpu, network[1] .. ", eager", step, unpack(network, 3))
    report_step(gpu, network[1] .. ", compiled", tnp.compile(step), unpack(network, 3))
  end
  tnp.set_soft_device_placement(true)
end

local function report_race(gpu)
  -- A software driver would take hours over sizes that fill a GPU.
  local scale = is_software(gpu) and 1 / 64 or 1
  local rows = program_rows("GPU", scale)
  for _, row in ipairs(workloads.rows(scale)) do
    table.insert(rows, row)
  end
  race(rows, "", { "JAX", "PyTorch", "torch.compile" }, gpu.name)
end

local function wanted(part) return #arg == 0 or table.concat(arg, " "):find(part) end

local gpus, agree = tnp.list_physical_devices "GPU", true
if #gpus == 0 then print "There is no GPU. TNP_SOFTWARE_GPU=1 lists software drivers too." end
for _, gpu in ipairs(gpus) do
  print(("%s: %s"):format(gpu.name, gpu.description))
  if wanted "agree" then agree = report_agreement(gpu) and agree end
  if wanted "speed" then tnp.scope(report_speed, gpu) end
  if wanted "steps" then tnp.scope(report_steps, gpu) end
  if wanted "race" then report_race(gpu) end
end
os.exit(agree)
