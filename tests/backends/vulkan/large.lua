-- Checks at sizes past Vulkan's guaranteed limits, and past the 65,535 iterations of some drivers.
local compare = require "tests.backends.vulkan.compare"
local ops = require "tnp.primitives"
local tnp = require "tnp"

local MILLION = 1000003

local function whole(shape, seed) return compare.noise(shape, "float32", seed, 2) + 0.5 end

local checks = {}

local function check(name, long, fn, make_arguments)
  local function on(gpu)
    tnp.scope(function() compare.run(gpu, name, fn, { make_arguments() }, { units = 0.5 }) end)
  end
  table.insert(checks, { name, on, long = long })
end

local function vectors() return whole { MILLION }, whole({ MILLION }, 1) end

check(
  "reductions and a scan of a million",
  false,
  function(x, y)
    return ops.sum(x),
      ops.argmax(ops.cumsum(x, 1), { 1 }),
      ops.matmul(x[{ tnp.newaxis }], y[{ ":", tnp.newaxis }])
  end,
  vectors
)
check(
  "an inner axis of a million",
  true,
  ops.matmul,
  function() return whole { 16, MILLION }, whole({ MILLION, 17 }, 1) end
)
check("a sort of a million", true, function(x, y) return ops.argsort(x + 4 * y, 1) end, vectors)
check(
  "a million positions into three",
  true,
  function(base, at, x) return ops.scatter_add(base, at, x, 1) end,
  function() return whole { 3 }, compare.positions({ MILLION }, 3), whole { MILLION } end
)

table.insert(checks, {
  "a product that is cut for the watchdog",
  function(gpu)
    local operands = { whole({ 200, 400 }):astype "complex128", whole({ 400, 500 }, 1):astype "complex128" }
    compare.run(gpu, "a product of complex128", ops.matmul, operands, { units = 0.5 })
  end,
  long = true,
})

-- 200 MB, of which every element differs from its neighbours.
local function huge() return whole { 2000, 1 } + whole({ 25000 }, 1) end

check("200 MB, read at its ends", false, function(x)
  local at = tnp.array({ { 1 }, { -1 }, { 1400 } }, "int64")
  return x["::-1, ::5000"] * 2, ops.sum(x[":, -3:"], { 1 }), ops.cumsum(x[":, -2:"], 1), ops.gather(x, at, 1)
end, huge)
check("200 MB, mapped and turned", true, function(x) return x["::-1"] * 2 + x, ops.copy(x.T) end, huge)
check(
  "200 MB, reduced and scanned",
  true,
  function(x) return ops.sum(x, { 1 }), ops.max(x), ops.argmin(ops.ravel(x), { 1 }), ops.cumsum(x, 1) end,
  huge
)
check("200 MB, multiplied and scattered into", true, function(x)
  local at = tnp.array({ { 2000 }, { 1 }, { -1 } }, "int64")
  return ops.matmul(x[":, :16"].T, x), ops.scatter_add(x, at, x[":3"], 1)
end, huge)
check(
  "more workgroups than one axis holds",
  true,
  function(x) return ops.invert(x) end,
  function() return compare.noise({ 9000001 }, "bool") end
)

return checks
