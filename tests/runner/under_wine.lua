-- Runs before each spec under Wine, to supply what the specs expect of Unix.

-- Two C modules that busted loads and barely uses.
function package.preload.system()
  return { gettime = os.time, monotime = os.clock, sleep = function() end }
end

function package.preload.term()
  return { isatty = function() return false end }
end
package.preload["term.colors"] = package.preload.term

-- Windows' own would name a file at the top of the drive.
local names_made = 0

function os.tmpname() -- luacheck: ignore
  names_made = names_made + 1
  return ("%s/file %d"):format(os.getenv "TNP_TEST_FOLDER", names_made)
end

-- LuaJIT keeps a function's first declaration, so this one serves the specs that declare it again.
local ffi = require "ffi"
ffi.cdef 'int setenv(const char *name, const char *value, int overwrite) __asm__("_putenv_s");'

-- The specs' commands are written for sh. Wine can start this system's, but cannot wait for it.
ffi.cdef [[
  intptr_t _spawnl(int mode, const char *path, const char *name, ...);
  void Sleep(unsigned milliseconds);
]]
local NO_WAIT = 1

-- Runs a command to its end, and gives its exit status and the file that holds its output.
local function run_in_sh(command)
  local name = os.tmpname()
  local script = assert(io.open(name, "wb"))
  script:write(
    ("(\n%s\n) >'%s.out'\necho $? >'%s.new' && mv '%s.new' '%s.status'\n"):format(
      command,
      name,
      name,
      name,
      name
    )
  )
  script:close()
  ffi.C._spawnl(NO_WAIT, "/bin/sh", "sh", ('"%s"'):format(name), nil)
  while true do
    local ending = io.open(name .. ".status")
    if ending then return ending:read "*n", name .. ".out", ending:close() end
    ffi.C.Sleep(2)
  end
end

function os.execute(command) return (run_in_sh(command)) * 256 end -- luacheck: ignore
function io.popen(command) return io.open((select(2, run_in_sh(command))), "rb") end -- luacheck: ignore
