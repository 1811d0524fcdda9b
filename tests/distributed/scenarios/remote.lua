-- Ranks 2 and 3 serve rank 1. A fourth waits for a message, and lends nothing.
local assert = require "luassert"
local scenario = require "tests.distributed.scenario"
local support = require "tests.support"
local tnp = require "tnp"

local check, close, raises, same = scenario.check, support.close, support.raises, support.same
local world = tnp.distributed.init()

if world.rank > 1 then
  if world.rank == 4 then
    world:receive(0, 1)
    raises("rank 2 is serving", world.all_reduce, world, 1)
  else
    os.execute "sleep 0.05" -- rank 1 must not miss a server that is late
    world:serve()
    same(0, tnp.stats().live_bytes)
    raises("only once", world.serve, world)
  end
  same(world.size, world:all_reduce(1))
  return scenario.finish()
end

local CPU, GPU = "/task:2/device:CPU:0", "/task:2/device:GPU:0"
local servers, local_count = math.min(world.size - 1, 2), #tnp.list_physical_devices()

check("listing", function()
  assert.are.equal(local_count * (1 + servers), #tnp.list_logical_devices())
  assert.are.equal(local_count, #tnp.list_physical_devices())
  assert.are.equal(CPU, tnp.list_logical_devices("CPU")[2].name)
  raises("there is no device", tnp.device, "/task:4/device:CPU:0", tnp.ones, 1)
end)

local function work(x, w)
  local y = tnp.tanh(tnp.matmul(x, w.T)):cumsum(2)["::-1"]
  local last = tnp.scan(function(total, row) return total * 0.5 + row end, y[1], tnp.sort(y))
  return (tnp.take(last, { 3, 1 }) + tnp.arange(2):astype "float32"):sum() + tnp.concatenate({ x, w }):max()
end

local x, w = support.noise({ 4, 5 }, 0, "float32"), support.noise({ 3, 5 }, 1, "float32")

local function check_device(device)
  local there = x:to(device)
  assert.are.equal(device, (there + 1).device.name)
  same(x, there:to "cpu")
  same(x.T["::2"], there.T["::2"])
  same(tnp.zeros { 0, 2 }, tnp.device(device, tnp.ones, { 0, 2 }))
  close(work(x, w), tnp.device(device, work, x, w), 1e-6)
  close(tnp.grad(work)(x, w), tnp.compile(tnp.grad(work))(there, w), 1e-6)
end

check("operations, gradients and programs", function() check_device(CPU) end)

check("arrays stay remote until read", function()
  local total, halve = tnp.device(CPU, tnp.zeros, 3), tnp.compile(function(y) y:assign(y / 2 + 1) end)
  halve(total)
  local transfers = tnp.stats().transfers
  for _ = 1, 600 do
    halve(total)
  end
  local doubled = total * 2
  assert.are.equal(transfers, tnp.stats().transfers)
  same({ 4, 4, 4 }, doubled)
end)

check("an array of several pieces, by way of another server", function()
  local large = tnp.arange(2 ^ 21 + 3)
  local moved = (large:to(CPU) + 1):to(("/task:%d/device:CPU:0"):format(1 + servers))
  assert(tnp.array_equal(large + 1, moved:to "cpu"))
end)

check("a remote error is raised here, and the device carries on", function()
  local there = tnp.arange(3):to(CPU)
  local message = raises("tnp.take: position 9", tnp.take, there, tnp.array({ 9 }, "int64"))
  assert.matches("^[^ ]* tnp.take: position[^:]*%(on rank 2%)$", message)
  raises("out of memory", tnp.device, CPU, tnp.zeros, 2 ^ 50)

  local take = tnp.compile(function(positions) return tnp.take(there, positions) end)
  raises("position 9", function() return take(tnp.array({ 9 }, "int64")):tolist() end)
  take(tnp.array({ 8 }, "int64"))
  raises("position 8", tnp.synchronize)
  same({ 1 }, take(tnp.array({ 2 }, "int64")))
end)

check("a server's GPU", function()
  if world.size > 2 or not support.gpu() then return end
  check_device(GPU)
  same(x, x:to(GPU):to(CPU))

  local pipe = assert(io.popen [[
    module=$(mktemp) && glslangValidator -V --quiet -o "$module" tests/distributed/scenarios/scale.comp &&
      cat "$module"; rm -f "$module"]])
  local scale = tnp.kernel(pipe:read "*a", { "float32" }, { "float32" }, { "float32" })
  pipe:close()
  local function triple(y) return scale(y, { groups = { #y }, constants = { 3 } }) end
  local y = tnp.array({ 1, 2 }, "float32")
  same({ 3, 6 }, triple(y:to(GPU)))
  same({ 3, 6 }, tnp.compile(triple)(y:to(GPU)))
  raises("lacks shaders", triple, y:to(CPU))
end)

if world.size == 4 then world:send(0, 4) end

check("a collective that servers cannot join", function()
  raises("rank 1 calls all_reduce (sum), but rank 2 is serving", world.all_reduce, world, 1)
  same(x, x:to(CPU))
end)

check("closing", function()
  local there = x:to(CPU)
  world:close()
  world:close()
  raises("since the world was closed", there.tolist, there)
  raises("since the world was closed", tnp.device, CPU, tnp.ones, 2)
  assert.are.equal(local_count, #tnp.list_logical_devices())
  tnp.synchronize()
  same(world.size, world:all_reduce(1))
end)

scenario.finish()
