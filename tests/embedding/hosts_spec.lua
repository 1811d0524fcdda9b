-- What hosts do to a library. This state never loads tnp, so that closing another really unloads it.
local State = require "tests.embedding.states"

local WORKLOAD = 'return require("tests.embedding.workload").run()'
local LIVE_BYTES = 'return require("tnp").stats().live_bytes'

describe("tnp in a host", function()
  local state
  before_each(function() state = State.new() end)
  after_each(function() state:close() end)

  it("frees its arrays when a state closes, and works in the next", function()
    for _ = 1, 3 do
      local other = State.new()
      assert.equal("0", other:run(LIVE_BYTES))
      other:run [[
        local tnp = require "tnp"
        tnp.set_num_threads(3)
        ARRAY, PROGRAM = tnp.ones(100000), tnp.compile(function(x) return tnp.sort(x * 2) + x end)
        PROGRAM(ARRAY)
        coroutine.wrap(tnp.scope)(function() coroutine.yield(ARRAY * 2) end)
      ]]
      assert.equal("passed", other:run(WORKLOAD))
      other:close()
    end
    assert.equal("0", state:run(LIVE_BYTES))
  end)

  it("serves several states on several threads at once", function()
    local others = {}
    for i = 1, 4 do
      others[i] = State.new()
      others[i]:start(([[
        local tnp, workload = require "tnp", require "tests.embedding.workload"
        for round = 1, 3 do
          tnp.set_num_threads(1 + (round + %d) %% 3)
          workload.run()
          tnp.trim_memory()
          for _ = 1, 50 do
            local _, message = pcall(tnp.matmul, tnp.ones { 2, %d }, tnp.ones { 9, 2 })
            assert(message:find "%d ~= 9", message)
          end
        end
        return #tnp.list_logical_devices "CPU"
      ]]):format(i, i, i))
    end
    for _, other in ipairs(others) do
      assert.equal("1", other:join())
      other:close()
    end
    assert.equal("0", state:run(LIVE_BYTES))
  end)

  it("leaves what a closed state had shared or exported intact", function()
    local worker = State.new()
    worker:start [[
      local ffi, tnp, handles = require "ffi", require "tnp", {}
      local wrapped = tnp.from_pointer(ffi.new("double[3]", 1, 2, 3), 3, "float64")
      for _, x in ipairs { tnp.arange(1, 4), tnp.arange(9)["2:4"], tnp.arange(1e5)["2:4"], wrapped } do
        local address = tonumber(ffi.cast("uintptr_t", x:to_dlpack()))
        table.insert(handles, ("{ %q, %.0f }"):format(x:share(), address))
      end
      return table.concat(handles, ", ")
    ]]
    local handles = worker:join()
    worker:close()
    local received = state:run(([[
      local ffi, tnp, values = require "ffi", require "tnp", {}
      for _, handle in ipairs { %s } do
        table.insert(values, table.concat(tnp.from_shared(handle[1]):tolist()))
        table.insert(values, table.concat(tnp.from_dlpack(ffi.cast("void *", handle[2])):tolist()))
      end
      return table.concat(values, " ")
    ]]):format(handles))
    assert.equal(("123 "):rep(7) .. "123", received)
  end)

  it("loads from a folder of the host's, with or without ?/init.lua on the path", function()
    for path, name in pairs { ["./?.lua;./?/init.lua"] = "lua.tnp", ["./?.lua"] = "lua.tnp.init" } do
      local other = State.new()
      local result = other:run(([[
        package.path = %q
        local tnp = require %q
        local _, message = pcall(function() local _ = tnp.linalg.inv(tnp.ones(3)) end)
        assert(message:find "^%%[string.*tnp.linalg.inv", message)
        return tostring(require "tnp" == tnp)
      ]]):format(path, name))
      other:close()
      assert.equal("true", result)
    end
  end)

  it("can be required again, and its old arrays still work", function()
    for _, forgotten in ipairs { "^tnp$", "^tnp" } do
      local result = state:run(([[
        local old = require "tnp"
        local x, double = old.ones(3, "float32"), old.compile(function(x) return 2 * x end)
        for name in pairs(package.loaded) do
          if name:find %q or name:find "workload" then package.loaded[name] = nil end
        end
        local tnp = require "tnp"
        assert(tnp.is_array(x) and x.dtype == tnp.float32)
        return tnp.grad(function(y) return double(y):sum() end)(x):sum():item()
      ]]):format(forgotten))
      assert.equal("6", result)
      assert.equal("passed", state:run(WORKLOAD))
    end
  end)

  it("sets no global", function()
    state:run 'setmetatable(_G, { __newindex = function(_, name) error("set " .. name) end })'
    assert.equal("passed", state:run(WORKLOAD))
  end)

  it("works with the JIT compiler off", function()
    state:run "jit.off()"
    assert.equal("passed", state:run(WORKLOAD))
  end)

  describe("on Arm", function()
    -- Whether finished traces hold code of the host's, and of tnp's, under a LuaJIT of this version.
    local function compiled_under(version)
      return state:run(([[
        jit.arch, jit.version_num = "arm64", %d
        local funcinfo, recording, compiled = require("jit.util").funcinfo, {}, {}
        jit.attach(function(_, fn)
          local source = funcinfo(fn).source or ""
          recording[source:find "^@.*lua/tnp[/\\]" and "tnp" or "host"] = true
        end, "record")
        jit.attach(function(event)
          for owner in pairs(event == "stop" and recording or {}) do compiled[owner] = true end
          recording = {}
        end, "trace")

        local tnp = require "tnp"
        local x, double, total = tnp.ones(3), tnp.compile(function(x) return x * 2 end), 0
        for _ = 1, 1000 do x = tnp.nn.relu(double(x) / 2) end
        for i = 1, 1000 do total = total + i end
        assert(require("tests.embedding.workload").run() == "passed")
        return ("host %%s, tnp %%s"):format(compiled.host, compiled.tnp)
      ]]):format(version))
    end

    it(
      "is interpreted where LuaJIT would miscompile it",
      function() assert.equal("host true, tnp nil", compiled_under(20100)) end
    )

    it(
      "is compiled by a rolling release",
      function() assert.equal("host true, tnp true", compiled_under(20199)) end
    )
  end)
end)
