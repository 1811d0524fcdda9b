-- Trains a 784-256-10 network on Fashion-MNIST, or a convolutional one, with the whole step compiled.
-- It uses a GPU if there is one.
package.path = arg[0]:gsub("[^/\\]*$", "?.lua;", 1) .. package.path

local progress_bar = require "common.progress"
local read_data = require "common.fashion_data"
local tnp = require "tnp"

local BATCH, nn = 128, tnp.nn
local USAGE = "usage: fashion_mnist.lua [--cnn] [--device cpu|gpu] [--epochs N] [--plot FILE.svg] [FOLDER]"

local options = { cnn = false, device = false, epochs = 6, plot = false }
while arg[1] do
  local word = table.remove(arg, 1)
  local name = word:match "^%-%-(.*)"
  assert(not name or options[name] ~= nil, USAGE)
  options[name or "folder"] = name == "cnn" or name and assert(table.remove(arg, 1), USAGE) or word
end

local function layer(...)
  local w = tnp.random.randn(...)
  return { w = w * math.sqrt(2 * w.shape[-1] / w.size), b = tnp.zeros(w.shape[-1]) }
end

local function logits_of(model, images)
  local x = images:reshape(-1, 28, 28, 1)
  for _, filters in ipairs(model.filters) do
    x = nn.relu(nn.max_pool2d(nn.conv2d(x, filters.w, { padding = "same" })) + filters.b)
  end
  x = nn.relu(tnp.matmul(x:reshape(#x, -1), model.hidden.w) + model.hidden.b)
  return tnp.matmul(x, model.output.w) + model.output.b
end

local function main()
  local train, test = read_data(options.folder)
  local filters = options.cnn and { layer(3, 3, 1, 16), layer(3, 3, 16, 32) } or {}
  local model =
    { filters = filters, hidden = layer(options.cnn and 7 * 7 * 32 or 784, 256), output = layer(256, 10) }
  local optimizer, total_loss = tnp.optim.adam(model), tnp.zeros {}

  local step = tnp.compile(function(rows)
    local function loss_of(m) return nn.cross_entropy(logits_of(m, train.images[rows]), train.labels[rows]) end
    local loss, gradients = tnp.value_and_grad(loss_of)(model)
    optimizer:step(gradients)
    total_loss:assign_add(loss)
    return loss
  end)

  local steps, losses = math.floor(#train.labels / BATCH), {}
  for epoch = 1, options.epochs do
    local show_progress, order = progress_bar(epoch, steps), tnp.random.permutation(#train.labels)
    optimizer.learning_rate = 0.002 * (1 - (epoch - 1) / options.epochs)
    total_loss:assign(0)
    for i, rows in ipairs(order[tnp.slice(1, steps * BATCH)]:reshape(steps, BATCH)) do
      local loss = step(rows)
      if options.plot then losses[#losses + 1] = loss end
      show_progress(i, total_loss)
    end
  end

  if options.plot then
    tnp.plot(
      options.plot,
      tnp.stack(losses),
      { title = "Fashion-MNIST", xlabel = "step", ylabel = "loss", yscale = "log" }
    )
  end

  local logits = tnp.map_fn(function(x) return logits_of(model, x) end, test.images:reshape(-1, 100, 784))
  print(("test accuracy %.1f%%"):format(100 * logits:argmax(3):ravel():eq(test.labels):mean():item()))
end

tnp.set_default_float "float32"
tnp.set_soft_device_placement(false)
tnp.random.seed(1)
local device = options.device or tnp.list_physical_devices("GPU")[1] or "cpu"
print("training on " .. tostring(tnp.zeros({}):to(device).device))
tnp.device(device, main)
