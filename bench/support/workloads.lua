-- What bench/speed.lua times. peers.py does each `task` with the other libraries.
local tnp = require "tnp"

local workloads = {}

local LAST_AXIS = { axis = -1, keepdims = true }

local function noise(...) return tnp.random.uniform(-2, 2, { ... }):astype "float32" end
workloads.noise = noise

function workloads.sigmoid(x) return 1 / (1 + tnp.exp(-x)) end

local function softmax(x)
  local powers = tnp.exp(x - tnp.max(x, LAST_AXIS))
  return powers / tnp.sum(powers, LAST_AXIS)
end

local function orbit(position, velocity)
  local squared = tnp.sum(position * position, LAST_AXIS) + 0.01
  velocity = velocity - position / (squared * tnp.sqrt(squared)) * 0.016
  return { position + velocity * 0.016, velocity }
end

local function network(w, x) return tnp.matmul(tnp.maximum(tnp.matmul(x, w[1]) + w[2], 0), w[3]) end

-- With few bits, a first layer's sums are exact and never 0. Otherwise rounding could put two libraries on
-- different sides of the kink, with different gradients.
local function coarse(x, bits) return tnp.rint(x * 2 ^ bits) / 2 ^ bits end
local function features(rows, columns) return coarse(noise(rows, columns), 4) end

function workloads.weights(inputs, hidden, outputs)
  return {
    coarse(noise(inputs, hidden) / (2 * inputs ^ 0.5), 10),
    coarse(noise(hidden) / 16, 10) + 2 ^ -15,
    noise(hidden, outputs) / (2 * hidden ^ 0.5),
  }
end

local function taped(loss, w, x, y)
  local tape = tnp.GradientTape()
  tape:watch(w)
  return tape:gradient(tape:record(loss, w, x, y), w)
end

local function squared_error(w, x, y) return tnp.sum(tnp.square(network(w, x) - y)) end
local function log_loss(w, x, y) return -tnp.sum(y * tnp.log(softmax(network(w, x)))) / #x end

function workloads.gradient(w, x, y) return taped(squared_error, w, x, y) end

function workloads.per_example(map)
  return function(w, xs, ys)
    local function of_one(row) return workloads.gradient(w, row[1]:expand_dims(1), row[2]:expand_dims(1)) end
    return map(of_one, { xs, ys })
  end
end

local function batch_jacobian(w, x)
  local tape = tnp.GradientTape()
  tape:watch(x)
  return tape:batch_jacobian(tape:record(network, w, x), x)
end

local function train_step(w, x, y)
  return tnp.tree.map(function(value, slope) return value - 0.1 * slope end, w, taped(log_loss, w, x, y))
end

local TASKS = {
  sigmoid = workloads.sigmoid,
  gradient = workloads.gradient,
  ["per-example"] = workloads.per_example(tnp.vectorized_map),
  ["map-fn"] = workloads.per_example(tnp.map_fn),
  ["batch-jacobian"] = batch_jacobian,
  softmax = softmax,
  particles = orbit,
  ["train-step"] = train_step,
  matmul = tnp.matmul,
  ["sum-first-axis"] = function(x) return tnp.sum(x, 1) end,
  ["sum-last-axis"] = function(x) return tnp.sum(x, -1) end,
  ["argmax-last-axis"] = function(x) return tnp.argmax(x, -1) end,
  ["add-transposed"] = function(x) return x + x.T end,
  sort = tnp.sort,
}

-- Each row has a `mode`, a `task`, a `name`, the function `fn` and `make`, which gives its arguments.
function workloads.rows(scale)
  local rows = {}
  local function add(mode, task, size, make, label)
    local n = math.max(1, math.floor(size * scale + 0.5))
    table.insert(rows, {
      mode = mode,
      task = task,
      name = ("%s/%s-%s"):format(mode, task, label or size),
      fn = mode == "compiled" and tnp.compile(TASKS[task]) or TASKS[task],
      make = function() return make(n) end,
    })
  end
  local function square(n) return noise(n, n) end
  local function small_batch(n) return workloads.weights(32, 64, 2), features(n, 32), noise(n, 2) end

  for _, mode in ipairs { "eager", "compiled" } do
    for power = 0, 20, 5 do
      add(mode, "sigmoid", 2 ^ power, noise)
    end
    add(mode, "gradient", 512, small_batch)
  end
  add("compiled", "per-example", 128, small_batch)
  add("compiled", "map-fn", 128, small_batch)
  add("compiled", "batch-jacobian", 16, function(n) return workloads.weights(32, 64, 2), features(n, 32) end)
  add("compiled", "softmax", 1024, square)
  add("compiled", "particles", 100000, function(n) return noise(n, 3), noise(n, 3) end)
  add(
    "compiled",
    "train-step",
    128,
    function(n) return workloads.weights(784, 256, 10), features(n, 784), softmax(noise(n, 10)) end
  )
  for _, side in ipairs { 64, 256, 1024 } do
    add("eager", "matmul", side, function(n) return square(n), square(n) end)
  end
  add("eager", "matmul", 4096, function(n) return noise(n, 4, 4), noise(n, 4, 4) end, "4096x4x4")
  for _, task in ipairs { "sum-first-axis", "sum-last-axis", "argmax-last-axis", "add-transposed" } do
    add("eager", task, 2048, square)
  end
  add("eager", "sort", 2 ^ 20, noise)
  return rows
end

return workloads
