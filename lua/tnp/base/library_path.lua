-- Where libtnp is.
local ffi = require "ffi"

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

---A bundled library comes before an installed one, which may be of another version.
---@return string
local function find_library()
  local chosen = os.getenv "TNP_LIBRARY"
  if chosen and chosen ~= "" then return chosen end

  local modules = debug.getinfo(1, "S").source:match "^@(.*[/\\])base[/\\]" or "./"
  local script = rawget(_G, "arg")
  local love = rawget(_G, "love")
  local in_game = type(love) == "table"
    and love.filesystem
    and require("tnp.base.love").find(modules, FILE_NAME)
  if in_game then return in_game end

  local found = look_in(modules)
    or package.searchpath("libtnp", package.cpath)
    or look_in(type(script) == "table" and folder_of(script[0]) or nil)
  if not found then return FILE_NAME end
  -- Without a slash, the system's loader would search its own folders instead.
  return folder_of(found) and found or "./" .. found
end

return find_library()
