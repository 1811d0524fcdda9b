local mpirun = require "tests.distributed.mpirun"

local function run(ranks, code)
  return mpirun.run(ranks, ([[-e 'tnp = require "tnp"; world = tnp.distributed.init(); %s']]):format(code))
end

local function fails_with(pattern, ranks, code)
  local status, output = run(ranks, code)
  assert.matches(pattern, output)
  assert.are_not.equal(0, status)
end

describe("a job", function()
  it(
    "ends at a Lua error on one rank, even if the others are busy",
    function()
      fails_with("out of cheese", 4, [[if world.rank == 3 then error "out of cheese" end while true do end]])
    end
  )

  it(
    "ends when a rank exits before a collective",
    function()
      fails_with(
        "rank 1 calls barrier, but rank 2 has exited",
        2,
        [[if world.rank == 2 then os.exit(0) end world:barrier()]]
      )
    end
  )

  it(
    "ends when a rank exits before it has sent a message",
    function()
      fails_with(
        "rank 2 calls receive from rank 4, but rank 4 has exited",
        4,
        [[if world.rank == 2 then world:receive(0, 4) end]]
      )
    end
  )

  it(
    "ends when a server is killed",
    function()
      fails_with(
        "signal 9",
        2,
        [[if world.rank == 2 then os.execute "kill -9 $PPID" end tnp.ones(1):to "/task:2/device:CPU:0"]]
      )
    end
  )

  it("ends well when rank 1 exits without closing the world", function()
    local code = [[if world.rank > 1 then world:serve() io.write "returned\n" end]]
    assert.are.same({ 0, ("returned\n"):rep(3) }, { run(4, code) })
  end)
end)

describe("libtnp", function()
  it("works without libtnp_mpi, which only init asks for", function()
    local pipe = assert(io.popen(([[
      folder=$(mktemp -d) && ln -s "$(realpath %s)" "$folder" &&
        TNP_LIBRARY=$folder/libtnp.so luajit -e 'tnp = require "tnp" print(tnp.ones(1)) tnp.distributed.init()' 2>&1
      rm -r "$folder"]]):format(require "tnp.base.library_path")))
    local output = pipe:read "*a"
    pipe:close()
    assert.matches("[1.]", output, 1, true)
    assert.matches("tnp.distributed.init: cannot load libtnp_mpi; install MPI", output, 1, true)
  end)
end)
