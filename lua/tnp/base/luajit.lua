-- Fits LuaJIT's compiler to tnp. It must load before any other module.
local luajit = {}

local FIRST_ROLLING_RELEASE = 20199 -- August 2023

-- On Arm, an older LuaJIT can lose half of its stack pointer on entering a side trace, and crash the
-- host. tnp's own code is interpreted there; the host's is compiled as before.
local miscompiles = jit.arch:find "^arm" and jit.version_num < FIRST_ROLLING_RELEASE

---Keeps a chunk, and every function in it, from a compiler that would get it wrong.
---@param chunk function
---@return function chunk
function luajit.guard(chunk)
  if miscompiles then jit.off(chunk, true) end
  return chunk
end

---Finds tnp's modules through the host's own loaders, and guards them.
---@param name string
---@return function?
local function find_guarded(name)
  if not name:find "^tnp%." then return nil end
  for _, find in ipairs(package.loaders) do
    local chunk = find ~= find_guarded and find(name)
    if type(chunk) == "function" then return luajit.guard(chunk) end
  end
end

if miscompiles then
  luajit.guard(debug.getinfo(1, "f").func)
  table.insert(package.loaders, 1, find_guarded)
end

-- A training loop compiles to more than LuaJIT's default 512 KB of machine code. At the limit it discards
-- every trace and starts over, for ever, which is slower than interpreting. These are OpenResty's limits.
if jit.opt then jit.opt.start("maxmcode=40960", "maxtrace=8000") end

return luajit
