-- Trains on Fashion-MNIST with each batch split among the ranks. Any number of ranks that divides the
-- batch takes the same steps as one process does, to rounding.
--
--   ./dev build && mpirun -n 2 ./dev run examples/data_parallel.lua [EPOCHS [FOLDER]]
package.path = arg[0]:gsub("[^/\\]*$", "?.lua;", 1) .. package.path

local now = require "common.clock"
local read_data = require "common.fashion_data"
local tnp = require "tnp"

local GLOBAL_BATCH = 256

local epochs = assert(tonumber(arg[1] or 3), "usage: data_parallel.lua [EPOCHS [FOLDER]]")
local world = tnp.distributed.init()
assert(GLOBAL_BATCH % world.size == 0, "the number of ranks must divide " .. GLOBAL_BATCH)

local function report(format, ...)
  if world.rank == 1 then print(format:format(...)) end
end

-- With one seed, every rank starts from the same weights and shuffles the same way.
tnp.set_default_float "float32"
tnp.random.seed(1)
local train, test = read_data(arg[2])
local model = {
  w1 = tnp.random.randn(784, 256) / 28,
  b1 = tnp.zeros(256),
  w2 = tnp.random.randn(256, 10) / 16,
  b2 = tnp.zeros(10),
}
local optimizer = tnp.optim.sgd(model, { learning_rate = 0.05, momentum = 0.9 })

-- A smooth activation: at a kink, a difference in rounding would grow into one that shows.
local function predict(m, images) return tnp.matmul(tnp.tanh(tnp.matmul(images, m.w1) + m.b1), m.w2) + m.b2 end

local function loss_on(m, rows)
  return tnp.nn.cross_entropy(predict(m, train.images[rows]), train.labels[rows])
end

local step = tnp.compile(function(own_rows)
  local mean = world:all_reduce({ tnp.value_and_grad(loss_on)(model, own_rows) }, { op = "mean" })
  optimizer:step(mean[2])
  return mean[1]
end)

local steps = math.floor(#train.labels / GLOBAL_BATCH)
for epoch = 1, epochs do
  local started, total = now(), 0
  local order = tnp.random.permutation(#train.labels)[tnp.slice(1, steps * GLOBAL_BATCH)]
  for _, batch in ipairs(order:reshape(steps, world.size, -1)) do
    total = total + step(batch[world.rank]):item()
  end
  report("epoch %d  loss %.6f  %.2f s", epoch, total / steps, now() - started)
end
report("test accuracy %.2f%%", 100 * predict(model, test.images):argmax(2):eq(test.labels):mean():item())
