-- The hot paths must compile whole: a loop over one becomes a single trace that loops.
local tnp = require "tnp"
local util = require "jit.util"

local function compiles_whole(body)
  local aborts, loops, is_of_loop, loop = {}, 0, false, nil
  -- `detail` is a side trace's parent at its start, and the reason at an abort.
  local function watch(event, trace, fn, pc, detail)
    if event == "start" then is_of_loop = fn == loop and not detail end
    if not is_of_loop then return end
    if event == "abort" then table.insert(aborts, ("%s: %s"):format(util.funcinfo(fn, pc).loc, detail)) end
    if event == "stop" and util.traceinfo(trace).linktype == "loop" then loops = loops + 1 end
  end
  body(1)
  jit.flush()
  jit.attach(watch, "trace")
  for _ = 1, 10 do -- Heat is counted by address in a small table, so a loop may never seem hot.
    loop = assert(load "local body = ...; for i = 1, 400 do body(i) end")
    if loops + #aborts == 0 then loop(body) end
  end
  jit.attach(watch)
  assert.are.same({}, aborts)
  assert.is_true(loops > 0)
end

describe("LuaJIT compiles", function()
  if not jit.status() then return end
  local x, m = tnp.ones(400, "float32"), tnp.ones { 3, 3 }
  local function sigmoid(y) return 1 / (1 + tnp.exp(-y)) end

  it("eager arithmetic", function()
    compiles_whole(function() return (sigmoid(x)) end)
  end)

  it("a small product and its sum", function()
    compiles_whole(function() return (tnp.sum(tnp.matmul(m, m))) end)
  end)

  it("a compiled call", function()
    local compiled = tnp.compile(sigmoid)
    compiles_whole(function() return (compiled(x)) end)
  end)

  it("a compiled call on nested tables", function()
    local state = { x = x:copy(), layers = { m, m.T } }
    local step = tnp.compile(function(s) s.x:assign_add(s.layers[2]:sum()) end)
    compiles_whole(function() step(state) end)
  end)

  it("a whole training loop without running out of room", function()
    local function loss(w, row)
      local hidden = tnp.tanh(tnp.matmul(row, w) + w[1])
      hidden = (hidden - hidden:mean(-1)) / tnp.sqrt(hidden:var(-1) + 1e-5)
      local scores = tnp.matmul(tnp.maximum(hidden, 0), w)
      return tnp.log(tnp.exp(scores - scores:max()):sum()) - scores[scores:argmax()] + hidden["1:2"]:sum()
    end
    local per_example, flushes = tnp.vmap(tnp.grad(loss), { in_axes = { false, 1 } }), 0
    local function watch(event) flushes = flushes + (event == "flush" and 1 or 0) end
    jit.attach(watch, "trace")
    for _ = 1, 300 do
      per_example(m, m)
      tnp.value_and_grad(loss)(m, m[1])
    end
    jit.attach(watch)
    assert.are.equal(0, flushes)
  end)

  it("element access, even after much slower indexing", function()
    for _ = 1, 5000 do
      m["1:2, ::-1"] = m[{ { 1, 2 } }]
    end
    compiles_whole(function(i) x[i] = x[i] + m[{ 1, 2 }] end)
  end)
end)

describe("where LuaJIT would miscompile a loop over pairs", function()
  -- Bytecodes are numbered differently between versions, so a sample tells which one this is.
  local function opcodes_of(fn)
    local opcodes = {}
    for pc = 1, util.funcinfo(fn).bytecodes - 1 do
      opcodes[pc] = bit.band(util.funcbc(fn, pc), 0xff)
    end
    return opcodes
  end
  local ISNEXT = opcodes_of(assert(load "for _ in next, nil do end"))[3]

  local function find_loops(fn, places)
    for pc, opcode in ipairs(opcodes_of(fn)) do
      if opcode == ISNEXT then places[#places + 1] = util.funcinfo(fn, pc).loc end
    end
    for i = 1, util.funcinfo(fn).gcconsts do
      local constant = util.funck(fn, -i)
      if type(constant) == "proto" then find_loops(constant, places) end
    end
    return places
  end

  it("the library has none", function()
    local sample = "return function(t)\nfor _ in ipairs(t) do end\nfor _ in pairs(t) do end end"
    assert.are.same({ "sample:3" }, find_loops(assert(load(sample, "=sample")), {}))
    local files, places, count = assert(io.popen "find lua -name '*.lua'"), {}, 0
    for path in files:lines() do
      find_loops(assert(loadfile(path)), places)
      count = count + 1
    end
    files:close()
    assert.is_true(count > 0)
    assert.are.same({}, places)
  end)

  it("an index in a hot loop keeps all of its entries", function()
    local x = tnp.zeros { 2, 3, 4 }
    for _ = 1, 100000 do
      local size = x[{ 1, 2, "::2" }].size
      if size ~= 2 then assert.are.equal(2, size) end
    end
  end)
end)
