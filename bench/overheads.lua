-- What tnp itself costs: its transforms, its start, its growth with a program's length, and its elements.
local ffi = require "ffi"
local timing = require "bench.support.timing"
local tnp = require "tnp"
local workloads = require "bench.support.workloads"

local noise, weights = workloads.noise, workloads.weights(32, 64, 2)

local function compare(title, slow, fast)
  print(("%-58s %9.1f us %9.1f us %7.1fx"):format(title, slow * 1e6, fast * 1e6, slow / fast))
end

local x, y = noise(512, 32), noise(512, 2)
compare(
  "gradient at batch 512: eager, compiled",
  timing.of(workloads.gradient, weights, x, y),
  timing.of(tnp.compile(workloads.gradient), weights, x, y)
)

x, y = noise(128, 32), noise(128, 2)
local looped, mapped = workloads.per_example(tnp.map_fn), workloads.per_example(tnp.vectorized_map)
compare(
  "128 per-example gradients: map_fn, vectorized_map",
  timing.of(looped, weights, x, y),
  timing.of(mapped, weights, x, y)
)
compare(
  "the same, both compiled",
  timing.of(tnp.compile(looped), weights, x, y),
  timing.of(tnp.compile(mapped), weights, x, y)
)

local function chain(length)
  return function(value)
    for _ = 1, length / 2 do
      value = tnp.sin(value) + 0.25
    end
    return value
  end
end

-- Past the size of the processor's caches, the cost of an operation is constant.
local function show_growth(title, transform, lengths)
  local seconds = {}
  for i, length in ipairs(lengths) do
    seconds[i] = math.huge
    for _ = 1, 3 do
      collectgarbage()
      local start = timing.now()
      transform(chain(length))(tnp.ones(4))
      seconds[i] = math.min(seconds[i], timing.now() - start)
    end
    if i > 1 then compare(title:format(length, lengths[i - 1]), seconds[i], seconds[i - 1]) end
  end
end
show_growth("a tape and its gradient: %d operations, %d", tnp.grad, { 1e4, 1e5, 1e6 })
show_growth("tracing and compiling: %d operations, %d", tnp.compile, { 2e3, 2e4, 2e5 })

local LOOP = "local x = ...; for i = 1, 1000 do x[i] = x[i] * 0.5 + 1 end"
local update_array, array = assert(load(LOOP)), tnp.zeros(1000)
compare(
  "reading and writing 1,000 x[i]: tnp, a raw FFI array",
  timing.of(update_array, array),
  timing.of(assert(load(LOOP)), ffi.new "double[1001]")
)
local function garbage_of_updates()
  local before = collectgarbage "count"
  for _ = 1, 1000 do
    update_array(array)
  end
  return (collectgarbage "count" - before) * 1024
end
collectgarbage "stop"
print(
  ("garbage from a million of those: %d bytes"):format(math.min(garbage_of_updates(), garbage_of_updates()))
)
collectgarbage "restart"

-- The least milliseconds for `code` in a fresh process.
local function in_fresh_process(preparation, code)
  local script =
    'local now = require "examples.common.clock"; %s; local start = now(); %s; print(now() - start)'
  local least = math.huge
  for _ = 1, 7 do
    least =
      math.min(least, tonumber(timing.output_of(("luajit -e '%s'"):format(script:format(preparation, code)))))
  end
  return least * 1e3
end
local start_up = in_fresh_process("local _", 'require "tnp".exp { 1, 2 }')
print(("require and a first operation: %.1f ms"):format(start_up))

local GRADIENT_INPUTS = [[
local tnp, w = require "tnp", require "bench.support.workloads"
local weights, x, y = w.weights(32, 64, 2), w.noise(512, 32), w.noise(512, 2)]]
local first_gradient = in_fresh_process(GRADIENT_INPUTS, "tnp.compile(w.gradient)(weights, x, y)")
print(("the first call of the compiled gradient: %.1f ms"):format(first_gradient))
