-- A tour of tnp on one small network: arrays, gradients, compiling, vectorizing and devices.
package.path = arg[0]:gsub("[^/\\]*$", "?.lua;", 1) .. package.path

local now = require "common.clock"
local tnp = require "tnp"

tnp.set_default_float "float32"
tnp.random.seed(0)

local function section(title) print("\n== " .. title) end

local function microseconds(fn, ...)
  for _ = 1, 100 do -- Warming up leaves out tracing, by tnp and by LuaJIT.
    fn(...)
  end
  local calls, started = 0, now()
  repeat
    fn(...)
    calls = calls + 1
  until now() - started > 0.2
  return (now() - started) / calls * 1e6
end

local function compare(slow_name, slow, fast_name, fast, ...)
  local slow_time, fast_time = microseconds(slow, ...), microseconds(fast, ...)
  print(
    ("%s %.1f us, %s %.1f us: %.1f times faster"):format(
      slow_name,
      slow_time,
      fast_name,
      fast_time,
      slow_time / fast_time
    )
  )
end

local function shapes_of(arrays) return arrays[1].shape, arrays[2].shape, arrays[3].shape end

-- A 32-64-2 network with a ReLU and a squared loss.
local weights =
  { tnp.random.randn(32, 64) / math.sqrt(32), tnp.random.randn(64), tnp.random.randn(64, 2) / 8 }

local function predict(w, x) return tnp.matmul(tnp.maximum(tnp.matmul(x, w[1]) + w[2], 0), w[3]) end

local function gradients(w, x, y)
  local tape = tnp.GradientTape()
  tape:watch(w)
  local loss = tape:record(function() return tnp.sum(tnp.square(predict(w, x) - y)) end)
  return tape:gradient(loss, w)
end

local function batch(size) return tnp.random.randn(size, 32), tnp.random.randn(size, 2) end

section "Arrays are passed around without a copy"
local m = tnp.arange(6):reshape(2, 3)
local second_column = tnp.asarray(m).T[2]
second_column:assign(-1)
print(m)
print("a row starts at its matrix's address:", m[1]:data() == m:data())

section "Gradients of the weights"
print(shapes_of(gradients(weights, batch(16))))

section "The Jacobian of each prediction by its input"
local inputs, tape = batch(16), tnp.GradientTape()
tape:watch(inputs)
print(tape:batch_jacobian(tape:record(predict, weights, inputs), inputs).shape)

section "Compiling, at batch 512"
compare("eager", gradients, "compiled", tnp.compile(gradients), weights, batch(512))

section "Gradients for each of 128 examples"
local function per_example(map)
  return function(xs, ys)
    return map(
      function(row) return gradients(weights, row[1]:expand_dims(1), row[2]:expand_dims(1)) end,
      { xs, ys }
    )
  end
end
local looped, vectorized = per_example(tnp.map_fn), per_example(tnp.vectorized_map)
print(shapes_of(vectorized(batch(128))))
compare("map_fn", looped, "vectorized_map", vectorized, batch(128))
compare("compiled, map_fn", tnp.compile(looped), "vectorized_map", tnp.compile(vectorized), batch(128))

section "Devices"
for _, device in ipairs(tnp.list_logical_devices()) do
  print(device.name, device.description)
end
local device = tnp.list_logical_devices("GPU")[1] or "CPU:0"
local prediction = tnp.device(device, predict, weights, inputs)
local back = tnp.device("CPU:0", tnp.copy, prediction)
print(("predicted on %s, copied to %s: %s"):format(prediction.device, back.device, back[1]))
