local ffi = require "ffi"
local support = require "tests.support"
local tnp = require "tnp"

local function normalised(x) return tnp.tanh(x) / tnp.sum(x * x, { axis = -1, keepdims = true }) end

local WORK = {
  tnp.sum,
  tnp.argmax,
  tnp.exp,
  function(x) return tnp.sum(x, 1) end,
  function(x) return tnp.sum(x, 2) end,
  function(x) return tnp.prod(1 + x / 100, 1) end,
  function(x) return tnp.argmin(x, 1) end,
  function(x) return tnp.cumsum(x, 2) end,
  function(x) return x.T:copy() end,
  tnp.compile(function(x) return tnp.sum(tnp.exp(x)) end),
  tnp.compile(normalised),
  function(x) return tnp.vdot(x, x) end,
  function(x) return tnp.matmul(x.T[":3"], x[":, :3"]) end,
  tnp.compile(function(x) return tnp.tanh(tnp.matmul(x[":3"], x[":2"].T)) end),
}

describe("the thread pool", function()
  it("changes no bit of any result", function()
    local values = support.noise({ 300000 }, 1, "float32")
    for _, shape in ipairs { { 100000, 3 }, { 3, 100000 }, { 500, 600 }, { 60, 5000 } } do
      local x = values:reshape(shape)
      for index, work in ipairs(WORK) do
        tnp.set_num_threads(1)
        local alone = work(x):tobytes()
        for _, threads in ipairs { 2, 3, 16 } do
          tnp.set_num_threads(threads)
          assert(work(x):tobytes() == alone, ("work %d differs on %d threads"):format(index, threads))
        end
      end
    end
  end)

  it("changes no bit of a stack of complex factorisations", function()
    local values = support.noise({ 2, 64, 24, 24 }, 2)
    for _, dtype in ipairs { "complex64", "complex128" } do
      local stack = (values[1] + values[2] * ffi.new("complex", 0, 1)):astype(dtype)
      tnp.set_num_threads(1)
      local alone = tnp.linalg.inv(stack):tobytes()
      tnp.set_num_threads(4)
      for _ = 1, 5 do
        assert(tnp.linalg.inv(stack):tobytes() == alone, dtype .. " differs on 4 threads")
      end
    end
  end)

  it("survives many short jobs on more threads than processors", function()
    tnp.set_num_threads(32)
    local total, one = tnp.zeros(2 ^ 16), tnp.ones(2 ^ 16)
    for _ = 1, 500 do
      total:assign_add(one)
    end
    assert.is_true(tnp.all(total:eq(500)))
  end)

  it("goes to sleep when there is no work #posix", function()
    ffi.cdef "int usleep(unsigned);"
    tnp.set_num_threads(4)
    tnp.exp(tnp.zeros(2 ^ 18))
    ffi.C.usleep(50000)
    local busy_before = os.clock()
    ffi.C.usleep(200000)
    assert.is_true(os.clock() - busy_before < 0.02)
  end)

  it("starts afresh in a forked child #posix", function()
    ffi.cdef "int fork(void); int waitpid(int, int *, int); void _exit(int); unsigned alarm(unsigned);"
    tnp.set_num_threads(4)
    local x = tnp.ones(2 ^ 20)
    assert.are.equal(2 ^ 20, x:sum():item())
    local child = ffi.C.fork()
    if child == 0 then
      ffi.C.alarm(60)
      ffi.C._exit((x + x):sum():item() == 2 ^ 21 and 0 or 1)
    end
    local status = ffi.new "int[1]"
    assert.are.equal(child, ffi.C.waitpid(child, status, 0))
    assert.are.equal(0, status[0])
  end)

  it("refuses a size that makes no sense", function()
    support.raises("threads", tnp.set_num_threads, 0)
    support.raises("threads", tnp.set_num_threads, 100000)
  end)
end)
