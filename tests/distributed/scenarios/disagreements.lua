-- The last rank does something else than the others. All get an error, and can carry on.
local lib = require "tnp.base.ffi"
local scenario = require "tests.distributed.scenario"
local support = require "tests.support"
local tnp = require "tnp"

local raises = support.raises
local world = tnp.distributed.init()
local rank, last = world.rank, world.size
local x = tnp.ones(3)

local function check(name, fn)
  scenario.check(name, function()
    fn()
    support.same(x * last, world:all_reduce(x))
  end)
end

-- Each call is a method's name and its arguments.
local function disagree(text, usual, odd)
  local call = rank == last and odd or usual
  check(text, function() raises((text:gsub("LAST", last)), world[call[1]], world, unpack(call, 2)) end)
end

local SUM = { "all_reduce", x }
disagree("array 1 is float64 (3) on rank 1, but float64 (4) on rank LAST", SUM, { "all_reduce", tnp.ones(4) })
disagree("but float64 (3, 1) on rank LAST", SUM, { "all_reduce", tnp.ones { 3, 1 } })
disagree("but float32 (3) on rank LAST", SUM, { "all_reduce", x:astype "float32" })
disagree("array 2 is", { "all_gather", { x, x } }, { "all_gather", { x, tnp.ones(1e6) } })
disagree("rank LAST calls all_reduce (sum) with 2 arrays", SUM, { "all_reduce", { x, x } })
disagree("differ in their keys or types", { "all_reduce", { a = x } }, { "all_reduce", { b = x } })
disagree("keys or types", { "all_reduce", x:astype "int8" }, { "all_reduce", x:astype "int32" })
disagree("(sum), but rank LAST calls all_reduce (mean)", SUM, { "all_reduce", x, "mean" })
disagree("but rank LAST calls all_gather", SUM, { "all_gather", x })
disagree("rank 1 calls barrier, but", { "barrier" }, SUM)
disagree("but rank LAST calls broadcast from rank 2", { "broadcast", x }, { "broadcast", x, 2 })

disagree("would wait for ever", SUM, { "receive", x, 1 })
disagree("calls send to rank 1", { "barrier" }, { "send", x, 1 })

check(
  "a ring of ranks that all send first",
  function()
    raises(last == 2 and "the ranks disagree" or "would wait for ever", world.send, world, x, rank % last + 1)
  end
)

check("the two ends of a message", function()
  local complaint = "(3) on rank 1, but float64 (2) on rank 2"
  if rank == 1 then raises(complaint, world.send, world, x, 2) end
  if rank == 2 then raises(complaint, world.receive, world, tnp.ones(2), 1) end
  if rank <= 2 then raises("but rank 2 calls receive from rank 1", world.receive, world, x, 3 - rank) end
end)

check("a slow rank is not a deadlock", function()
  if rank == 1 then
    os.execute "sleep 0.1"
    world:send(x * 5, last)
  elseif rank == last then
    support.same(x * 5, world:receive(x, 1))
  end
end)

check("a compiled call", function()
  raises("the ranks disagree", tnp.compile(function(y) return world:all_reduce(y) end), tnp.ones(rank))
end)

check("a gradient that only some ranks take", function()
  local function total(y) return world:all_reduce(y):sum() end
  local function twice(y) return total(y) + total(y) end
  raises("rank 1 calls the gradient of all_reduce, but", rank == 1 and tnp.grad(total) or twice, x)
end)

check("a rank with no memory to pack a tree in", function()
  local total = tnp.compile(function(y) world:all_reduce { y, y } end)
  total(x)
  lib.tnp_fail_allocations(0, rank == last and 1 or 0)
  raises("out of memory", total, x)
end)

check("bad arguments are refused before anything is sent", function()
  raises('`op` is "sum", "mean", "max" or "min", not "prod"', world.all_reduce, world, x, { op = "prod" })
  raises('tree.name is "net", but only arrays', world.all_reduce, world, { x, name = "net" })
  raises("there is no rank 0", world.broadcast, world, x, 0)
  raises("there is no rank 9", world.receive, world, x, 9)
  raises("with itself", world.send, world, x, rank)
  raises("with a colon", world.all_reduce, x, x)
  raises("cannot be compiled", tnp.compile(function() world:close() end))
  if rank == 1 then raises("cannot serve itself", world.serve, world) end
end)

scenario.finish()
