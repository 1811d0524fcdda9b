-- Whole programs, and the kernels of networks. Other libraries use their own functions for them: see
-- programs.py.
local noise = require("bench.support.workloads").noise
local tnp = require "tnp"

local matmul, nn = tnp.matmul, tnp.nn
local LAST_AXIS = { axis = -1, keepdims = true }
local programs = {}

-- `make` gives the arguments of `fn` for a size.
local function add(task, cpu_size, gpu_size, fn, make)
  table.insert(programs, { task = task, sizes = { CPU = cpu_size, GPU = gpu_size }, fn = fn, make = make })
end

local function layer(inputs, outputs) return noise(inputs, outputs) / inputs ^ 0.5 end
local function labels(count, classes) return tnp.random.randint(1, classes + 1, { count }) end
local function square(n) return noise(n, n) end
local function two_squares(n) return square(n), square(n) end
local function two_halves(n) return square(n):astype "float16", square(n):astype "float16" end

local function bias_gelu(x, bias) return nn.gelu(x + bias) end
local function embed(words, at) return tnp.take(words, at, 1) end
local function tally(totals, at, values) return totals:at(at):add(values) end
local function convolve(x, w) return nn.conv2d(x, w, { padding = "same" }) end

add("add", 2048, 4096, tnp.add, two_squares)
add("add-float16", 2048, 4096, tnp.add, two_halves)
add("bias-gelu", 2048, 4096, tnp.compile(bias_gelu), function(n) return square(n), noise(n) end)
add("cumsum", 2048, 4096, function(x) return tnp.cumsum(x, 2) end, square)
add("softmax", 2048, 4096, nn.softmax, square)
add("layer-norm", 4096, 16384, nn.layer_norm, function(n) return noise(n, 1024) end)
add("embedding", 16384, 65536, embed, function(n) return noise(50000, 256), labels(n, 50000) end)
add("scatter-add", 2 ^ 20, 2 ^ 23, tally, function(n) return noise(65536), labels(n, 65536), noise(n) end)
add("rfft2", 512, 2048, tnp.fft.rfft2, square)
add("matmul-float16", 512, 4096, matmul, two_halves)
add("vector-by-matrix", 2048, 8192, matmul, function(n) return noise(1, n), square(n) end)
add("matmul-64x64", 128, 4096, matmul, function(n) return noise(n, 64, 64), noise(n, 64, 64) end)
add("convolution", 4, 32, convolve, function(n) return noise(n, 56, 56, 64), noise(3, 3, 64, 64) / 24 end)

local function perceptron_loss(w, x, y) return nn.cross_entropy(matmul(tnp.tanh(matmul(x, w[1])), w[2]), y) end

add(
  "perceptron-gradient",
  128,
  1024,
  tnp.compile(tnp.grad(perceptron_loss)),
  function(n) return { layer(784, 256), layer(256, 10) }, noise(n, 784), labels(n, 10) end
)

local function convolutional_loss(w, x, y)
  x = nn.avg_pool2d(tnp.tanh(convolve(x, w[1])))
  x = nn.avg_pool2d(tnp.tanh(convolve(x, w[2])))
  return nn.cross_entropy(matmul(x:reshape(#x, -1), w[3]), y)
end

add("convolution-gradient", 64, 512, tnp.compile(tnp.grad(convolutional_loss)), function(n)
  local w = { layer(27, 32):reshape(3, 3, 3, 32), layer(288, 64):reshape(3, 3, 32, 64), layer(4096, 10) }
  return w, noise(n, 32, 32, 3), labels(n, 10)
end)

-- Queries, keys, values and their mixing, then a hidden layer four times as wide.
local function block_weights(width)
  local w = { [5] = layer(width, 4 * width), [6] = layer(4 * width, width) }
  for i = 1, 4 do
    w[i] = layer(width, width)
  end
  return w
end

local function block(w, x)
  local normal = nn.layer_norm(x)
  local function heads(weights)
    return tnp.swapaxes(matmul(normal, weights):reshape(#x, x.shape[2], -1, 64), 2, 3)
  end
  local scores = matmul(heads(w[1]), tnp.swapaxes(heads(w[2]), 3, 4)) / 8
  scores = tnp.where(tnp.tri(x.shape[2]):astype "bool", scores, -math.huge)
  x = x + matmul(tnp.swapaxes(matmul(nn.softmax(scores), heads(w[3])), 2, 3):reshape(x.shape), w[4])
  return x + matmul(nn.gelu(matmul(nn.layer_norm(x), w[5])), w[6])
end

local function block_loss(w, x) return tnp.mean(tnp.square(block(w, x))) end

add(
  "transformer-gradient",
  128,
  512,
  tnp.compile(tnp.grad(block_loss)),
  function(n) return block_weights(128), noise(8, n, 128) end
)
add(
  "transformer-token",
  12,
  32,
  tnp.compile(block),
  function(n) return block_weights(64 * n), noise(1, 1, 64 * n) end
)

local function attraction(bodies)
  local apart = bodies:expand_dims(1) - bodies:expand_dims(2)
  local squared = tnp.sum(apart * apart, LAST_AXIS) + 0.01
  return tnp.sum(apart / (squared * tnp.sqrt(squared)), 2)
end

add("n-body", 1024, 8192, tnp.compile(attraction), function(n) return noise(n, 3) end)

local function diffusion(heat, source)
  for _ = 1, 20 do
    local around = tnp.roll(heat, 1, 1) + tnp.roll(heat, -1, 1) + tnp.roll(heat, 1, 2) + tnp.roll(heat, -1, 2)
    heat = (around + source) / 4
  end
  return heat
end

add("diffusion", 256, 2048, tnp.compile(diffusion), two_squares)

local function recurrence(w, first, inputs)
  return (tnp.scan(function(state, x) return tnp.tanh(matmul(state, w) + x) end, first, inputs))
end

add(
  "recurrence",
  200,
  200,
  tnp.compile(recurrence),
  function(n) return layer(128, 128) / 2, noise(32, 128), noise(n, 32, 128) end
)

-- The rows of a race on a "CPU" or a "GPU". See workloads.rows for what a row is.
return function(device_type, scale)
  local rows = {}
  for i, program in ipairs(programs) do
    local size = program.sizes[device_type]
    rows[i] = {
      mode = "program",
      task = program.task,
      name = ("%s-%d"):format(program.task, size),
      fn = program.fn,
      make = function() return program.make(math.max(1, math.floor(size * scale + 0.5))) end,
    }
  end
  return rows
end
