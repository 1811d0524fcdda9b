-- How near the large kernels come to what the machine can do, and how other types and sizes fare.
local timing = require "bench.support.timing"
local tnp = require "tnp"
local workloads = require "bench.support.workloads"

local SIDE, LARGE_SIDE = 2048, 6476 -- The second has ten times the elements.

local function machine_peaks(megabytes)
  local program = os.getenv "TNP_BUILD_DIR" .. "/peak"
  local command = "cc -O3 -march=native -ffp-contract=fast -fopenmp bench/support/peak.c -o '%s' && '%s' %d"
  local bandwidth, arithmetic =
    timing.output_of(command:format(program, program, megabytes)):match "(%S+) (%S+)"
  return tonumber(bandwidth), tonumber(arithmetic)
end

local function square(side, dtype) return (workloads.noise(side, side) * 10):astype(dtype) end

-- `moves` is how many times an array of that size must be read or written.
local KERNELS = {
  { name = "sum, first axis", moves = 1, fn = function(x) return tnp.sum(x, 1) end },
  { name = "sum, last axis", moves = 1, fn = function(x) return tnp.sum(x, 2) end },
  { name = "argmax, last axis", moves = 1, fn = function(x) return tnp.argmax(x, 2) end },
  { name = "x + x", moves = 2, fn = function(x) return x + x end },
  { name = "x + x.T", moves = 3, fn = function(x) return x + x.T end },
  { name = "compiled sigmoid", moves = 2, fn = tnp.compile(workloads.sigmoid) },
  { name = "sort, last axis", fn = tnp.sort },
}

-- On a shared machine one trial may fall in a busy moment.
local bandwidth, arithmetic = 0, 0
for _ = 1, 8 do
  local bytes, operations = machine_peaks(4 * LARGE_SIDE ^ 2 / 2 ^ 20)
  bandwidth, arithmetic = math.max(bandwidth, bytes), math.max(arithmetic, operations)
end
print(("this machine reads %.1f GB/s from memory, and does %.0f GFLOP/s\n"):format(bandwidth, arithmetic))
print "| Kernel | float32, ms | float64 | int32 | 10 times the size | Share of bandwidth | Memory, in operands |"
print("| --- |" .. (" ---: |"):rep(6))

local operands =
  { square(SIDE, "float32"), square(SIDE, "float64"), square(SIDE, "int32"), square(LARGE_SIDE, "float32") }
for _, kernel in ipairs(KERNELS) do
  local seconds = {}
  for i, x in ipairs(operands) do
    seconds[i] = timing.of(kernel.fn, x)
  end
  local bytes = 4 * operands[4].size
  tnp.trim_memory()
  local before, result = tnp.stats(), kernel.fn(operands[4])
  local after = tnp.stats()
  result:free()
  print(
    ("| %s | %.2f | %.1fx | %.1fx | %.1fx | %s | %.2f |"):format(
      kernel.name,
      seconds[1] * 1e3,
      seconds[2] / seconds[1],
      seconds[3] / seconds[1],
      seconds[4] / seconds[1],
      kernel.moves and ("%.0f%%"):format(100 * kernel.moves * bytes / 1e9 / seconds[4] / bandwidth) or "",
      (after.live_bytes + after.pooled_bytes - before.live_bytes - before.pooled_bytes) / bytes
    )
  )
end

print "\n| Matrix product | GFLOP/s | Share of peak |\n| --- | ---: | ---: |"
for _, case in ipairs {
  { 1024, "float32", 1 },
  { 3238, "float32", 1 },
  { 1024, "float64", 0.5 },
  { 1024, "int32" },
} do
  local side, dtype, peak_share = unpack(case)
  local rate = 2 * side ^ 3 / 1e9 / timing.of(tnp.matmul, square(side, dtype), square(side, dtype))
  local share = peak_share and ("%.0f%%"):format(100 * rate / (peak_share * arithmetic)) or ""
  print(("| %d, %s | %.0f | %s |"):format(side, dtype, rate, share))
end
