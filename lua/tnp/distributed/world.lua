-- The processes of one MPI job, and what they do together with trees of arrays.
local api = require "tnp.base.api"
local collectives = require "tnp.distributed.collectives"
local convert = require "tnp.primitives.convert"
local devices = require "tnp.runtime.devices"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local library = require "tnp.distributed.library"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local tree = require "tnp.runtime.tree"

local raise, show = errors.raise, errors.show

---@class tnp.distributed
local M, takes = api.module()

---@class tnp.World
---@field rank integer this process's number, from 1
---@field size integer how many processes there are
local World, world_takes = api.module()

---@type tnp.World?
local the_world

---@param world any
local function check_world(world)
  if not rawequal(world, the_world) then raise "call this with a colon, as a method of the world" end
end

---The leaves of a tree as arrays, and a digest of their paths and types.
---@param value tnp.Tree
---@return tnp.Array[] arrays, number structure
local function flatten(value)
  local arrays, outline = {}, {}
  tree.zip(value, value, "tree", function(leaf, _, path)
    if not storage.is_array(leaf) and type(leaf) ~= "number" and type(leaf) ~= "boolean" then
      raise("%s is %s, but only arrays, numbers and booleans can travel", path, show(leaf))
    end
    table.insert(arrays, convert.asarray(leaf))
    table.insert(outline, path .. " " .. dtypes.of(arrays[#arrays]).name)
  end)
  return arrays, library.digest(table.concat(outline, "\n"))
end

---Runs a collective over the leaves of a tree.
---@param collective fun(arrays: tnp.Array[], exchange: tnp.Exchange): tnp.Array[]
---@param value tnp.Tree
---@param title string
---@param argument integer
---@return tnp.Tree
local function exchange(collective, value, title, argument)
  local arrays, structure = flatten(value)
  local params = { world = the_world, title = title, argument = argument, structure = structure }
  return tree.refill(value, collective(arrays, params))
end

---@param world tnp.World
---@param rank any
---@return integer
local function parse_rank(world, rank)
  check_world(world)
  rank = shapes.whole(rank, "a rank")
  if rank < 1 or rank > world.size then
    raise("there is no rank %d; they go from 1 to %d", rank, world.size)
  end
  return rank
end

---@param world tnp.World
---@param rank any
---@return integer
local function parse_other_rank(world, rank)
  rank = parse_rank(world, rank)
  if rank == world.rank then raise("rank %d cannot exchange a message with itself", rank) end
  return rank
end

---@param dtype tnp.DType
---@return tnp.DType
local function own_type(dtype) return dtype end

---@param dtype tnp.DType
---@return tnp.DType
local function mean_type(dtype) return dtype.inexact and dtype or dtypes.default_float end

---@type table<any, { code: integer, result_type: fun(dtype: tnp.DType): tnp.DType }>
local REDUCTIONS = {
  sum = { code = lib.tnp_opcode "add", result_type = dtypes.accumulator },
  mean = { code = lib.tnp_opcode "add", result_type = mean_type },
  max = { code = lib.tnp_opcode "maximum", result_type = own_type },
  min = { code = lib.tnp_opcode "minimum", result_type = own_type },
}

world_takes.all_reduce = "world, tree, op?"
---Combines each array of a tree over all ranks, element by element. Every rank gets the result, in the type
---that `tnp.sum` or its counterpart would give.
---
---    local world = tnp.distributed.init()
---    print(world:all_reduce(tnp.array { 1, 10 } * world.rank)) --> [ 3. 30.]
---@param value tnp.Tree
---@param op? "sum"|"mean"|"max"|"min"|table "sum" by default
---@return tnp.Tree
function World:all_reduce(value, op)
  check_world(self)
  if type(op) == "nil" then op = "sum" end
  local reduction = REDUCTIONS[op] or raise('`op` is "sum", "mean", "max" or "min", not %s', show(op))

  local function reduce(arrays, params)
    local types, operands, results = {}, {}, {}
    for i, x in ipairs(arrays) do
      types[i] = reduction.result_type(dtypes.of(x))
      operands[i] = ops.cast(x, types[i].narrow and dtypes.float32 or types[i])
    end
    for i, total in ipairs(collectives.all_reduce(operands, params)) do
      results[i] = ops.cast(op == "mean" and total / self.size or total, types[i])
    end
    return results
  end
  return exchange(reduce, value, ("all_reduce (%s)"):format(op), reduction.code)
end

world_takes.all_gather = "world, tree"
---Stacks each array of a tree from all ranks, along a new first axis.
---
---    local world = tnp.distributed.init()
---    print(world:all_gather(10 * world.rank)) --> [10. 20.]
---@param value tnp.Tree
---@return tnp.Tree
function World:all_gather(value)
  check_world(self)
  return exchange(collectives.all_gather, value, "all_gather", 0)
end

world_takes.broadcast = "world, tree, root?"
---Gives every rank a copy of one rank's tree. The others pass a tree with the same keys, shapes and types.
---
---    local world = tnp.distributed.init()
---    print(world:broadcast(tnp.full(3, world.rank), { root = 2 })) --> [2. 2. 2.]
---@param value tnp.Tree
---@param root? integer|table the rank to copy from; 1 by default
---@return tnp.Tree
function World:broadcast(value, root)
  root = parse_rank(self, type(root) == "nil" and 1 or root)
  return exchange(collectives.broadcast, value, ("broadcast from rank %d"):format(root), root)
end

world_takes.send = "world, tree, to"
---Sends a tree to another rank, and waits until that rank receives it.
---
---    local world = tnp.distributed.init()
---    if world.rank == 2 then world:send(tnp.array { 4, 5 }, 1) end
---    if world.rank == 1 then print(world:receive(tnp.zeros(2), 2)) end --> [4. 5.]
---@param value tnp.Tree
---@param to integer
function World:send(value, to)
  to = parse_other_rank(self, to)
  exchange(collectives.send, value, ("send to rank %d"):format(to), to)
end

world_takes.receive = "world, like, from"
---The tree that another rank sends, which must have the keys, shapes and types of `like`.
---
---    local world = tnp.distributed.init()
---    if world.rank == 2 then world:send({ loss = 0.25 }, 1) end
---    if world.rank == 1 then print(world:receive({ loss = 0 }, 2).loss) end --> 0.25
---@param like tnp.Tree
---@param from integer
---@return tnp.Tree
function World:receive(like, from)
  from = parse_other_rank(self, from)
  return exchange(collectives.receive, like, ("receive from rank %d"):format(from), from)
end

world_takes.barrier = "world"
---Waits until every rank has called it.
---
---    local world = tnp.distributed.init()
---    world:barrier()
---    print "every rank has got here" --> every rank has got here
function World:barrier()
  check_world(self)
  exchange(collectives.barrier, {}, "barrier", 0)
end

---@param world tnp.World
local function check_untraced(world)
  check_world(world)
  if dispatch.is_tracing() then raise "this cannot be compiled or mapped; call it outside the function" end
end

world_takes.serve = "world"
---Lends this rank's devices to rank 1. It returns when rank 1 closes the world or exits.
---
---    local world = tnp.distributed.init()
---    if world.rank > 1 then return world:serve() end
---    local x = tnp.device("/task:2/device:CPU:0", tnp.ones, 1000)
---    print(x:sum()) --> 1000.0
---    world:close()
function World:serve()
  check_untraced(self)
  if self.rank == 1 then raise "rank 1 uses the devices that other ranks serve, and cannot serve itself" end
  errors.check(library.load().tnp_mpi_serve())
end

world_takes.close = "world"
---On rank 1, makes every `serve` return, and frees the arrays on the devices that were lent. On other ranks
---it does nothing.
---
---    local world = tnp.distributed.init()
---    if world.rank > 1 then world:serve() else world:close() end
---    print(world:all_gather(world.rank)) --> [1. 2.]
function World:close()
  check_untraced(self)
  errors.check(library.load().tnp_mpi_close())
end

local metatable = { __index = api.export({}, "world:", World), __tnp_leaf = true }
function metatable.__tostring(world) return ("rank %d of %d"):format(world.rank, world.size) end

---@return tnp.Device[]
local function list_lent_devices()
  local mpi, list = library.load(), {}
  errors.check(mpi.tnp_mpi_find_servers())
  for index = 0, lib.tnp_discover_devices() - 1 do
    if mpi.tnp_mpi_is_lent(index) ~= 0 then list[#list + 1] = devices.at(index) end
  end
  return list
end

takes.init = ""
---Starts MPI, if it has not started, and returns the world. Its `.rank` is this process's number, from 1, and
---its `.size` is the number of processes.
---
---    local world = tnp.distributed.init()
---    print(world.rank, world.size) --> 1  2
---@return tnp.World
function M.init()
  if the_world then return the_world end
  local rank, size = ffi.new "int[1]", ffi.new "int[1]"
  errors.check(library.load().tnp_mpi_start(lib.tnp_core_services(), rank, size))
  the_world = setmetatable({ rank = rank[0], size = size[0] }, metatable)
  if the_world.rank == 1 then devices.list_remote = list_lent_devices end
  return the_world
end

return M
