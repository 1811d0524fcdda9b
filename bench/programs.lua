-- Whole programs, and the kernels of networks, beside JAX, PyTorch and torch.compile. Each library uses its
-- own functions for them: see support/programs.py.
--
--   TNP_PYTHON=python3:other/bin/python ./dev run bench/programs.lua [PATTERN [SCALE]]
local noise = require("bench.support.workloads").noise
local race = require "bench.support.race"
local tnp = require "tnp"

local matmul, nn = tnp.matmul, tnp.nn
local LAST_AXIS = { axis = -1, keepdims = true }
local scale, rows = tonumber(arg[2] or 1), {}

local function add(task, size, fn, make)
  local n = math.max(1, math.floor(size * scale + 0.5))
  local name = ("%s-%d"):format(task, size)
  table.insert(
    rows,
    { mode = "program", task = task, name = name, fn = fn, make = function() return make(n) end }
  )
end

local function layer(inputs, outputs) return noise(inputs, outputs) / inputs ^ 0.5 end
local function labels(count, classes) return tnp.random.randint(1, classes + 1, { count }) end
local function two_squares(n) return noise(n, n), noise(n, n) end

add("add", 2048, tnp.add, two_squares)
add(
  "add-float16",
  2048,
  tnp.add,
  function(n) return noise(n, n):astype "float16", noise(n, n):astype "float16" end
)
add(
  "bias-gelu",
  2048,
  tnp.compile(function(x, bias) return nn.gelu(x + bias) end),
  function(n) return noise(n, n), noise(n) end
)
add("softmax", 2048, nn.softmax, function(n) return noise(n, n) end)
add("layer-norm", 4096, nn.layer_norm, function(n) return noise(n, 1024) end)
add(
  "embedding",
  16384,
  function(words, at) return tnp.take(words, at, 1) end,
  function(n) return noise(50000, 256), labels(n, 50000) end
)

local function perceptron_loss(w, x, y) return nn.cross_entropy(matmul(tnp.tanh(matmul(x, w[1])), w[2]), y) end

add(
  "perceptron-gradient",
  128,
  tnp.compile(tnp.grad(perceptron_loss)),
  function(n) return { layer(784, 256), layer(256, 10) }, noise(n, 784), labels(n, 10) end
)

local function convolutional_loss(w, x, y)
  x = nn.avg_pool2d(tnp.tanh(nn.conv2d(x, w[1], { padding = "same" })))
  x = nn.avg_pool2d(tnp.tanh(nn.conv2d(x, w[2], { padding = "same" })))
  return nn.cross_entropy(matmul(x:reshape(#x, -1), w[3]), y)
end

add("convolution-gradient", 64, tnp.compile(tnp.grad(convolutional_loss)), function(n)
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
  tnp.compile(tnp.grad(block_loss)),
  function(n) return block_weights(128), noise(8, n, 128) end
)
add(
  "transformer-token",
  12,
  tnp.compile(block),
  function(n) return block_weights(64 * n), noise(1, 1, 64 * n) end
)

local function attraction(bodies)
  local apart = bodies:expand_dims(1) - bodies:expand_dims(2)
  local squared = tnp.sum(apart * apart, LAST_AXIS) + 0.01
  return tnp.sum(apart / (squared * tnp.sqrt(squared)), 2)
end

add("n-body", 1024, tnp.compile(attraction), function(n) return noise(n, 3) end)

local function diffusion(heat, source)
  for _ = 1, 20 do
    local around = tnp.roll(heat, 1, 1) + tnp.roll(heat, -1, 1) + tnp.roll(heat, 1, 2) + tnp.roll(heat, -1, 2)
    heat = (around + source) / 4
  end
  return heat
end

add("diffusion", 256, tnp.compile(diffusion), two_squares)

local function recurrence(w, first, inputs)
  return (tnp.scan(function(state, x) return tnp.tanh(matmul(state, w) + x) end, first, inputs))
end

add(
  "recurrence",
  200,
  tnp.compile(recurrence),
  function(n) return layer(128, 128) / 2, noise(32, 128), noise(n, 32, 128) end
)

race(rows, arg[1] or "", { "JAX", "PyTorch", "torch.compile" })
