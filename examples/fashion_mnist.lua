-- Trains a 784-256-10 network on Fashion-MNIST, with the whole step compiled.
--
--   ./dev run examples/fashion_mnist.lua [--device gpu] [--epochs N] [FOLDER]
package.path = arg[0]:gsub("[^/\\]*$", "?.lua;", 1) .. package.path

local now = require "common.clock"
local read_data = require "common.fashion_data"
local tnp = require "tnp"

local BATCH, MOMENTUM = 128, 0.9

local options = { device = "cpu", epochs = 8 }
while arg[1] do
  local word = table.remove(arg, 1)
  local name = word:match "^%-%-(.*)"
  assert(
    not name or options[name] and arg[1],
    "usage: fashion_mnist.lua [--device gpu] [--epochs N] [FOLDER]"
  )
  options[name or "folder"] = name and table.remove(arg, 1) or word
end

local function layer(inputs, outputs)
  return { w = tnp.random.randn(inputs, outputs) * math.sqrt(2 / inputs), b = tnp.zeros(outputs) }
end

local function logits_of(model, images)
  local hidden = tnp.maximum(tnp.matmul(images, model[1].w) + model[1].b, 0)
  return tnp.matmul(hidden, model[2].w) + model[2].b
end

local function cross_entropy(model, images, labels)
  local logits = logits_of(model, images)
  logits = logits - tnp.stop_gradient(logits:max { axis = 2, keepdims = true })
  local chosen = tnp.take_along_axis(logits, labels:reshape(-1, 1), 2)
  return tnp.log(tnp.exp(logits):sum(2)):mean() - chosen:mean()
end

local function show_progress(epoch, fraction, loss, seconds)
  local bar = ("#"):rep(math.floor(30 * fraction))
  io.write(("\repoch %d [%-30s] loss %.3f  %.2f s"):format(epoch, bar, loss, seconds))
  io.flush()
end

local function main()
  local train, test = read_data(options.folder)
  local model = { layer(784, 256), layer(256, 10) }
  local velocity, rate, total_loss = tnp.tree.map(tnp.zeros_like, model), tnp.zeros {}, tnp.zeros {}

  local step = tnp.compile(function(rows)
    local loss, gradients = tnp.value_and_grad(cross_entropy)(model, train.images[rows], train.labels[rows])
    tnp.tree.map(function(weights, speed, gradient)
      speed:assign(MOMENTUM * speed + gradient)
      weights:assign_sub(rate * speed)
    end, model, velocity, gradients)
    total_loss:assign_add(loss)
  end)

  local epochs, steps = tonumber(options.epochs), math.floor(#train.labels / BATCH)
  for epoch = 1, epochs do
    local started = now()
    local batches = tnp.random.permutation(#train.labels)[tnp.slice(1, steps * BATCH)]:reshape(steps, BATCH)
    rate:assign(0.08 * (1 - (epoch - 1) / epochs))
    total_loss:assign(0)
    for i, rows in ipairs(batches) do
      step(rows)
      if i % 78 == 0 or i == steps then
        show_progress(epoch, i / steps, total_loss:item() / i, now() - started)
      end
    end
    print()
  end

  local is_right = logits_of(model, test.images):argmax(2):eq(test.labels)
  print(("test accuracy %.1f%%"):format(100 * is_right:mean():item()))
end

tnp.set_default_float "float32"
tnp.random.seed(1)
tnp.device(options.device, main)
