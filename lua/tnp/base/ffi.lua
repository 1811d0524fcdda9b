-- Loads libtnp, checks its version and declares its functions.
local ffi = require "ffi"
local path = require "tnp.base.library_path"

local VERSION = "0.2.0"

local loaded, library = pcall(ffi.load, path)
if not loaded then
  error(("tnp: cannot load libtnp; put it on package.cpath or set TNP_LIBRARY (%s)"):format(library), 0)
end
---@type any
local lib = library

ffi.cdef "const char *tnp_version(void); const char *tnp_declarations(void);"
local version = ffi.string(lib.tnp_version())
if version ~= VERSION then
  error(("tnp: the Lua files are version %s, but %s is version %s"):format(VERSION, path, version), 0)
end

-- A struct's fields bypass __index, so an array's get names that no user would type. The room at
-- its end holds the values of a small array.
local declarations = ffi.string(lib.tnp_declarations()):gsub(
  "struct tnp_array {(.-)}",
  function(fields)
    return ("struct tnp_array {%s uint8_t _inline[?]; }"):format((fields:gsub("([%w_]+[;%[])", "_%1")))
  end
)
-- Without const, one type of pointer list serves every call.
ffi.cdef((declarations:gsub("const tnp_array", "tnp_array")))

return lib
