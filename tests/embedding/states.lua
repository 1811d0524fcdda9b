-- Further Lua states in this process, made as a C host would make them.
local ffi = require "ffi"

ffi.cdef [[
typedef struct lua_State lua_State;
lua_State *luaL_newstate(void);
void luaL_openlibs(lua_State *);
void lua_close(lua_State *);
int luaL_loadstring(lua_State *, const char *);
int lua_pcall(lua_State *, int arguments, int results, int handler);
const char *lua_tolstring(lua_State *, int index, size_t *length);
void lua_settop(lua_State *, int index);

int pthread_create(uintptr_t *thread, const void *attributes, void *(*start)(void *), void *argument);
int pthread_join(uintptr_t thread, void **result);

void *CreateThread(void *security, size_t stack, void *start, void *argument, unsigned flags, void *id);
unsigned WaitForSingleObject(void *thread, unsigned milliseconds);
]]
local C = ffi.C

-- Runs a C function on a new thread, and gives a function that waits for it.
local function start_thread(start)
  if ffi.os == "Windows" then
    local FOR_EVER, thread = 0xFFFFFFFF, C.CreateThread(nil, 0, start, nil, 0, nil)
    return function() assert(C.WaitForSingleObject(thread, FOR_EVER) == 0) end
  end
  local thread = ffi.new "uintptr_t[1]"
  assert(C.pthread_create(thread, nil, start, nil) == 0)
  return function() assert(C.pthread_join(thread[0], nil) == 0) end
end

local State = {}
State.__index = State

function State.new()
  local state = setmetatable({ lua = C.luaL_newstate() }, State)
  C.luaL_openlibs(state.lua)
  state:run(("package.path, package.cpath = %q, %q"):format(package.path, package.cpath))
  return state
end

-- Runs a chunk, and returns its result as a string or nil.
function State:run(code)
  local failed = C.luaL_loadstring(self.lua, code) ~= 0 or C.lua_pcall(self.lua, 0, 1, 0) ~= 0
  local text = C.lua_tolstring(self.lua, -1, nil)
  local result = text ~= nil and ffi.string(text) or nil
  C.lua_settop(self.lua, 0)
  if failed then error(result, 0) end
  return result
end

-- Starts running a chunk on a thread of its own. Until `join`, nothing else may touch the state.
function State:start(code)
  local address = self:run(([[
    local ffi, chunk = require "ffi", assert(loadstring(%q))
    local function main() THREAD_OUTCOME = { xpcall(chunk, debug.traceback) } end
    return ("%%.0f"):format(tonumber(ffi.cast("uintptr_t", ffi.cast("void *(*)(void *)", main))))
  ]]):format(code))
  self.wait = start_thread(ffi.cast("void *(*)(void *)", tonumber(address)))
end

function State:join()
  self.wait()
  return self:run "return select(2, assert(unpack(THREAD_OUTCOME)))"
end

function State:close() C.lua_close(self.lua) end

return State
