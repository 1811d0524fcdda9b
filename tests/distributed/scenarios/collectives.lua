-- Every rank can work out what the others hold, and so the right answer.
local assert = require "luassert"
local scenario = require "tests.distributed.scenario"
local support = require "tests.support"
local tnp = require "tnp"

local check, close, same = scenario.check, support.close, support.same
local world = tnp.distributed.init()
local rank, size = world.rank, world.size

local OPS = { "sum", "mean", "max", "min" }
local TYPES =
  "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 complex128"

local function stack(...) return tnp.stack { ... } end

-- The trees that `make(rank)` gives for every rank, stacked.
local function stacked(make)
  local trees = {}
  for other = 1, size do
    trees[other] = make(other)
  end
  return tnp.tree.map(stack, unpack(trees))
end

local function reduced(make, op)
  return tnp.tree.map(function(x) return tnp[op](x, 1) end, stacked(make))
end

-- Passes a tree round the ranks, each to the next, and returns what arrives.
local function pass_on(tree)
  local following, preceding = rank % size + 1, (rank - 2) % size + 1
  if rank % 2 == 1 then world:send(tree, following) end
  local received = world:receive(tree, preceding)
  if rank % 2 == 0 then world:send(tree, following) end
  return received, preceding
end

local function check_all(make, compare)
  for _, op in ipairs(OPS) do
    compare(reduced(make, op), world:all_reduce(make(rank), { op = op }))
  end
  compare(stacked(make), world:all_gather(make(rank)))
  compare(make(1), world:broadcast(make(rank)))
  compare(make(size), world:broadcast(make(rank), { root = size }))
  if size == 1 then return end
  local received, sender = pass_on(make(rank))
  compare(make(sender), received)
end

check("the world", function()
  assert.are.equal(world, tnp.distributed.init())
  assert.are.equal(tonumber(os.getenv "OMPI_COMM_WORLD_SIZE") or 1, size)
  same(tnp.arange(1, size + 1), world:all_gather(tnp.array(rank, "int64")))
  same(size, world:all_reduce(1))
  same(true, world:all_reduce(rank == size, "max"))
  same({}, world:all_reduce {})
  world:barrier()
end)

check("a tree of every type and of awkward shapes", function()
  check_all(function(owner)
    local tree =
      { nested = { tnp.zeros { 0, 3 }, tnp.array(owner / 4), support.noise({ 2, 3 }, owner):round().T } }
    for name in TYPES:gmatch "%S+" do
      local values = (support.noise({ 67 }, owner) * 120):astype("int64"):astype(name)
      tree[name] = name:find "complex" and values + tnp.sqrt(values * 0 - owner ^ 2) or values
    end
    return tree
  end, same)
end)

check("NaN and the ends of a type", function()
  check_all(
    function(owner)
      return {
        tnp.array { owner == 1 and tnp.nan or 1, owner == size and tnp.nan or 1, -tnp.inf },
        tnp.full(2, 60000, "float16"),
        tnp.full(2, owner % 2 * 2 ^ 63, "uint64"),
      }
    end,
    same
  )
end)

local function identical(expected, actual)
  tnp.tree.map(function(x, y) assert(x.dtype == y.dtype and tnp.array_equal(x, y)) end, expected, actual)
end

check("large arrays among small ones", function()
  check_all(
    function(owner)
      return {
        tnp.arange(3) * owner,
        tnp.arange(40000) * owner,
        tnp.arange(20000):astype "int32" % (owner + 7),
      }
    end,
    identical
  )
end)

check("an array of several pieces", function()
  if size ~= 2 then return end
  local function make(owner) return tnp.arange(2 ^ 21 + 5) + owner / 4 end
  identical(reduced(make, "sum"), world:all_reduce(make(rank)))
  identical(stacked(make), world:all_gather(make(rank)))
  identical(make(2), world:broadcast(make(rank), 2))
  identical(make(3 - rank), (pass_on(make(rank))))
end)

check("results are arrays of their own", function()
  local x = tnp.ones(2)
  for _, result in ipairs { world:all_reduce(x), world:broadcast(x), world:all_gather(x) } do
    result:assign(7)
  end
  same({ 1, 1 }, x)
end)

local function noise(owner) return { support.noise({ 2, 3 }, owner), b = support.noise({ 2 }, owner + 0.5) } end

check("GPU arrays", function()
  local gpu = size == 2 and tnp.list_physical_devices("GPU")[1]
  if not gpu then return end
  local function singles(owner) return tnp.tree.map(tnp.float32, noise(owner)) end
  local on_gpu = tnp.tree.map(function(x) return x:to(gpu) end, singles(rank))
  local double_sum = tnp.compile(function(tree) return world:all_reduce(tree).b * 2 end)
  close(reduced(singles, "sum").b * 2, double_sum(on_gpu))
  local mixed = world:all_gather(rank == 1 and on_gpu or singles(rank))
  same(stacked(singles), mixed)
  assert.are.equal(rank == 1 and "GPU:0" or "CPU:0", mixed.b.device.name)
  assert.are.equal(0, tnp.stats().cpu_fallbacks)
end)

check("compile keeps every call, in order", function()
  local function step(x)
    world:all_reduce(x) -- unused, but the other ranks wait for it
    world:barrier()
    local passed = size > 1 and pass_on(x) or x
    return world:all_reduce(passed * 2, "mean") + world:all_gather(x):sum(1) + world:all_reduce(1)
  end
  local compiled = tnp.compile(step)
  for round = 1, 3 do
    local expected = tnp.full(2, (size + 1) * round * (1 + size / 2) + size, "float64")
    close(expected, (rank <= round and compiled or step)(tnp.full(2, rank * round, "float64")))
  end
  assert.are.equal(rank <= 3 and 1 or 0, compiled:trace_count())
end)

-- Each is a collective, and what it gives on any rank as a function of every rank's values.
local FORMS = {
  { function(tree) return world:all_gather(tree) end, function(x) return x end },
  { function(tree) return world:broadcast(tree, size) end, function(x) return x[size] end },
  {
    function(tree)
      return tnp.scan(function(carry) return world:all_reduce(carry, "mean") end, tree, tnp.zeros(2))
    end,
    function(x) return x:mean(1) end,
  },
}
for _, op in ipairs(OPS) do
  table.insert(
    FORMS,
    { function(tree) return world:all_reduce(tree, op) end, function(x) return x[op](x, 1) end }
  )
end

local function loss_on(owner, tree)
  return tnp.sin(tree[1] * owner):sum() + (owner == 1 and tree.b:prod() or 0)
end

-- Rounding makes ties, where the maximum's gradient is shared.
local function coarse(owner)
  return tnp.tree.map(function(x) return tnp.round(x) + 0.5 end, noise(owner))
end

local function own_part(tree)
  return tnp.tree.map(function(x) return x[rank] end, tree)
end

local function squared_gradient(fn)
  return function(tree) return tnp.square(tnp.grad(fn)(tree)[1]):sum() end
end

check("derivatives are those of the sum of every rank's loss", function()
  for _, form in ipairs(FORMS) do
    local function own_loss(tree) return loss_on(rank, (form[1](tree))) end
    local function total_loss(all)
      local total = 0
      for owner = 1, size do
        total = total + loss_on(owner, tnp.tree.map(form[2], all))
      end
      return total
    end
    local expected = own_part(tnp.grad(total_loss)(stacked(coarse)))
    close(expected, tnp.grad(own_loss)(coarse(rank)))
    close(expected, tnp.compile(tnp.grad(own_loss))(coarse(rank)))
    close(
      own_part(tnp.grad(squared_gradient(total_loss))(stacked(coarse))),
      tnp.grad(squared_gradient(own_loss))(coarse(rank))
    )
  end
end)

check("maps and tangents", function()
  for _, form in ipairs(FORMS) do
    local rows, shared = noise(rank)[1], noise(rank).b
    local function with_shared(row) return (form[1] { row, shared }) end
    close(tnp.tree.map(stack, with_shared(rows[1]), with_shared(rows[2])), tnp.vmap(with_shared)(rows))

    local _, tangent = tnp.jvp(form[2], { stacked(coarse)[1] }, { stacked(noise)[1] })
    local function first_result(x) return (form[1](x)) end
    close(tangent, select(2, tnp.jvp(first_result, { coarse(rank)[1] }, { rows })))
  end
end)

scenario.finish()
