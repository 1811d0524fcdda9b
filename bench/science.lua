-- Fourier transforms, linear systems and a convolutional network, against NumPy, JAX and PyTorch.
-- TNP_PYTHON lists the Pythons to look for those in, between colons.
--
--   TNP_PYTHON=python3 ./dev bench science
local timing = require "bench.support.timing"
local tnp = require "tnp"

local nn, now, randn = tnp.nn, timing.now, tnp.random.randn

local function best_seconds(work)
  tnp.scope(work)
  local best, deadline = math.huge, now() + 1
  repeat
    local start = now()
    tnp.scope(work)
    best = math.min(best, now() - start)
  until start > deadline
  return best
end

-- The times by workload, from the first Python that has the library.
local function ask(library)
  for python in timing.pythons() do
    local command, times = ('"%s" bench/support/science.py %s 2>/dev/null'):format(python, library), {}
    for name, seconds in timing.output_of(command):gmatch "(%w+) (%S+)" do
      times[name] = tonumber(seconds)
    end
    if next(times) then return times end
  end
  print(("No Python in TNP_PYTHON could run %s, so it is left out."):format(library))
  return {}
end

local function fft(length)
  local signal = randn(length) + randn(length) * require("ffi").new("complex", 0, 1)
  return function() tnp.fft.fft(signal) end
end

local function solve(a, b)
  return function() tnp.linalg.solve(a, b) end
end

local function cnn()
  local w, b = {}, {}
  for i, shape in ipairs { { 3, 3, 1, 16 }, { 3, 3, 16, 32 }, { 7 * 7 * 32, 256 }, { 256, 10 } } do
    w[i], b[i] = 0.05 * randn(unpack(shape)):astype "float32", tnp.zeros(shape[#shape], "float32")
  end
  local function loss(model, x, labels)
    for i = 1, 2 do
      x = nn.relu(nn.max_pool2d(nn.conv2d(x, model.w[i], { padding = "same" })) + model.b[i])
    end
    x = nn.relu(tnp.matmul(x:reshape(#x, -1), model.w[3]) + model.b[3])
    return nn.cross_entropy(tnp.matmul(x, model.w[4]) + model.b[4], labels)
  end
  local optimizer = tnp.optim.sgd { w = w, b = b }
  local step = tnp.compile(function(...) optimizer:step(tnp.grad(loss)(optimizer.params, ...)) end)
  local images, labels = tnp.random.rand(128, 28, 28, 1):astype "float32", tnp.arange(128) % 10 + 1
  return function() step(images, labels) end
end

local WORKLOADS = {
  { "fft", "FFT of 65,536", fft(65536) },
  { "prime", "FFT of 65,537", fft(65537) },
  { "solve", "solve, 512 by 512", solve(randn(512, 512), randn(512, 1)) },
  { "small", "10,000 solves, 3 by 3", solve(randn(10000, 3, 3), randn(10000, 3, 1)) },
  { "cnn", "CNN training step", cnn() },
}

local ours, rows = {}, {}
for _, library in ipairs { "NumPy", "JAX", "PyTorch" } do
  local theirs = ask(library)
  for _, workload in ipairs(WORKLOADS) do
    local name, title, work = unpack(workload)
    -- Timed after each peer, so that both sides of a ratio see the same load.
    if theirs[name] or library == "PyTorch" and not ours[name] then
      ours[name] = best_seconds(work)
      local row = ("%-22s %8.3f"):format(title, 1e3 * ours[name])
      local peer = theirs[name]
      rows[#rows + 1] = row
        .. (peer and ("  %-8s %8.3f %6.2f"):format(library, 1e3 * peer, ours[name] / peer) or "")
    end
  end
end
print(("%-22s %8s  %-8s %8s %6s"):format("", "tnp, ms", "peer", "ms", "ratio"))
print(table.concat(rows, "\n"))
