-- Settings for LuaJIT's compiler, and ways round its faults.
local luajit = {}

local FIRST_ROLLING_RELEASE = 20199 -- August 2023

-- On Arm, an older LuaJIT can lose half of its stack pointer on entering a side trace, and crash the
-- host. tnp's own code is interpreted there; the host's is compiled as before.
luajit.miscompiles = jit.arch:find "^arm" and jit.version_num < FIRST_ROLLING_RELEASE

---Turns the JIT off for a chunk and its functions, if this LuaJIT miscompiles.
---@param chunk function
---@return function chunk
function luajit.guard(chunk)
  if luajit.miscompiles then jit.off(chunk, true) end
  return chunk
end

---Leaves the calling module to the interpreter. It is for code that branches at every step and runs only while
---tracing, which takes twice as long when LuaJIT tries to compile it.
function luajit.interpret() jit.off(debug.getinfo(2, "f").func, true) end

---Leaves functions that run only while tnp loads to the interpreter, since compiling them would slow the start.
---The functions that they make are compiled as usual.
---@param ... function
function luajit.for_loading(...)
  for i = 1, select("#", ...) do
    jit.off((select(i, ...)))
  end
end

luajit.guard(debug.getinfo(1, "f").func)

-- A training loop compiles to more than LuaJIT's default 512 KB of machine code. At the limit it discards
-- every trace and starts over, for ever, which is slower than interpreting. These are OpenResty's limits.
if jit.opt then jit.opt.start("maxmcode=40960", "maxtrace=8000") end

return luajit
