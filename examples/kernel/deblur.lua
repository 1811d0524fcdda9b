-- Runs a compute shader of your own, smooth.comp, inside a compiled training step: gradient descent
-- recovers a signal from its blurred copy.
--
--   ./dev run examples/kernel/deblur.lua
local tnp = require "tnp"

local folder = arg[0]:match "^(.*/)" or ""
local file = assert(io.open(folder .. "smooth.comp"))
local glsl = file:read "*a"
file:close()

local shader = tnp.kernel(glsl, {
  inputs = { "float32" },
  results = { "float32" },
  constants = { "uint32", "float32" },
})

local function launch(x) return shader(x, { groups = math.ceil(x.size / 64), constants = { x.size, 0.1 } }) end

-- Smoothing multiplies by a symmetric matrix, so its gradient is smoothing again.
local smooth = tnp.custom_gradient(launch, function(upstream) return launch(upstream) end)

local function loss(guess, blurred) return tnp.sum(tnp.square(smooth(guess) - blurred)) end

local step = tnp.compile(function(guess, blurred) guess:assign_sub(0.5 * tnp.grad(loss)(guess, blurred)) end)

tnp.device("GPU", function()
  local signal = tnp.sign(tnp.sin(tnp.arange(1000):astype "float32" / 20))
  local blurred = smooth(signal)
  local guess = blurred:copy()
  print(("blurred    largest error %.6f"):format(tnp.abs(guess - signal):max():item()))
  for _ = 1, 40 do
    step(guess, blurred)
  end
  print(("recovered  largest error %.6f"):format(tnp.abs(guess - signal):max():item()))
end)
