local State = require "tests.embedding.states"
local ffi = require "ffi"
local tnp = require "tnp"
local workload = require "tests.embedding.workload"

ffi.cdef [[
int fork(void);
int waitpid(int pid, int *status, int options);
unsigned alarm(unsigned seconds);
void _exit(int status);
]]
local C = ffi.C

-- The wait status of a child that runs `fn`: 0 if it returned.
local function status_of_child(fn)
  local child, status = C.fork(), ffi.new "int[1]"
  if child == 0 then
    C.alarm(60)
    local ok, message = pcall(fn)
    if not ok then io.stderr:write(message, "\n") end
    C._exit(ok and 0 or 1)
  end
  assert.equal(child, C.waitpid(child, status, 0))
  return status[0]
end

describe("after a fork", function()
  setup(function() tnp.set_num_threads(3) end)

  it("both sides work, each on its own copy of an array", function()
    workload.run()
    local x = tnp.ones(1000000)
    assert.equal(
      0,
      status_of_child(function()
        x:assign_add(x)
        assert(x:sum():item() == 2000000)
        workload.run()
      end)
    )
    assert.equal(1000000, x:sum():item())
    assert.equal("passed", workload.run())
  end)

  it("the child works although another thread was inside tnp", function()
    local stop, busy = ffi.new "int[1]", State.new()
    -- Warmed first: a sanitizer's malloc, unlike the system's, may stay locked in a child.
    busy:run [[
      local tnp = require "tnp"
      local large, small = tnp.ones(300000), tnp.ones(1000)
      function WORK()
        (large + large):free()
        for _ = 1, 200 do (small + small):free() end
      end
      WORK()
    ]]
    busy:start(([[
      local stop = require("ffi").cast("volatile int *", %s)
      while stop[0] == 0 do WORK() end
      return "stopped"
    ]]):format(ffi.cast("uintptr_t", stop)))

    local x, failures = tnp.ones(300000), 0
    for _ = 1, 50 do
      local status = status_of_child(function() assert((x + x):sum():item() == 600000) end)
      if status ~= 0 then failures = failures + 1 end
    end
    stop[0] = 1
    assert.equal("stopped", busy:join())
    busy:close()
    assert.equal(0, failures)
  end)
end)
