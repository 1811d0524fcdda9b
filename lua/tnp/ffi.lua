-- Finds libtnp, checks its version and declares its functions.
local ffi = require "ffi"

local VERSION = "0.1.0"

local FILE_NAME = ffi.os == "Windows" and "libtnp.dll" or "libtnp.so"

---@param path any
---@return string?
local function folder_of(path) return type(path) == "string" and path:match "^(.*[/\\])" or nil end

---@param folder string?
---@return string?
local function look_in(folder)
  local file = folder and io.open(folder .. FILE_NAME, "rb")
  if not file then return nil end
  file:close()
  return folder .. FILE_NAME
end

---LÖVE names files from the top of the game, which may be an archive that no library can load from.
---@param modules string the folder of these files
---@return string?
local function look_around_game(modules)
  local love = rawget(_G, "love")
  local files = type(love) == "table" and love.filesystem
  if not files then return nil end
  return look_in(files.getSource() .. "/" .. modules) or look_in(files.getSourceBaseDirectory() .. "/")
end

---A bundled library comes before an installed one, which may be of another version.
---@return string
local function find_library()
  local chosen = os.getenv "TNP_LIBRARY"
  if chosen and chosen ~= "" then return chosen end

  local modules = folder_of(debug.getinfo(1, "S").source:match "^@(.*)") or "./"
  local script = rawget(_G, "arg")
  local found = look_around_game(modules)
    or look_in(modules)
    or package.searchpath("libtnp", package.cpath)
    or look_in(type(script) == "table" and folder_of(script[0]) or nil)
  if not found then return FILE_NAME end
  -- Without a slash, the system's loader would search its own folders instead.
  return folder_of(found) and found or "./" .. found
end

local path = find_library()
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
