-- Small calls, gradients and single operations, beside whichever of NumPy, TensorFlow (with and without
-- XLA), JAX and PyTorch are installed.
--
--   TNP_PYTHON=python3:other/bin/python ./dev run bench/speed.lua [PATTERN [SCALE]]
local race = require "bench.support.race"
local workloads = require "bench.support.workloads"

race(workloads.rows(tonumber(arg[2] or 1)), arg[1] or "", { "NumPy", "TensorFlow", "XLA", "JAX", "PyTorch" })
