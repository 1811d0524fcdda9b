-- Whole programs, and the kernels of networks, beside JAX, PyTorch and torch.compile.
--
--   TNP_PYTHON=python3:other/bin/python ./dev run bench/programs.lua [PATTERN [SCALE]]
local program_rows = require "bench.support.programs"
local race = require "bench.support.race"

race(program_rows("CPU", tonumber(arg[2] or 1)), arg[1] or "", { "JAX", "PyTorch", "torch.compile" })
