-- Where libtnp is in a LÖVE game, which names files from its own top and may be an archive.
local ffi = require "ffi"

local love = rawget(_G, "love")
local files = love.filesystem

-- A bundle lists its libraries in this file, each after its checksum.
local MANIFEST = "libraries.txt"
local UNPACKED = "tnp-libraries/"

-- LÖVE's paths are UTF-8, but on Windows io.open and ffi.load read them in a legacy code page. So there
-- the library is loaded here, and ffi.load then finds it by its bare name.
---@param path string
---@return boolean
local function load_on_windows(path)
  local CP_UTF8 = 65001
  ffi.cdef [[
    int tnp_widen(unsigned, unsigned long, const char *, int, wchar_t *, int) __asm__("MultiByteToWideChar");
    void *tnp_load_library(const wchar_t *) __asm__("LoadLibraryW");
  ]]
  local wide = ffi.new("wchar_t[?]", #path + 1)
  ffi.C.tnp_widen(CP_UTF8, 0, path:gsub("/", "\\"), -1, wide, #path + 1)
  return ffi.C.tnp_load_library(wide) ~= nil
end

---@param folder string
---@param name string
---@return string? path for ffi.load
local function look_in(folder, name)
  if ffi.os == "Windows" then return load_on_windows(folder .. name) and name or nil end
  local file = io.open(folder .. name, "rb")
  return file and file:close() and folder .. name or nil
end

---@param name string
---@param contents string?
local function write_unpacked(name, contents)
  files.remove(UNPACKED .. name) -- Another run of the game may have it loaded.
  local written, problem = files.write(UNPACKED .. name, contents or "")
  if not written then error(("tnp: cannot unpack %s into the save folder (%s)"):format(name, problem), 0) end
end

---No system loads a library out of an archive, so they are copied to the save folder, once.
---@param modules string
local function unpack_libraries(modules)
  local manifest = files.read(modules .. MANIFEST)
  if not manifest or files.read(UNPACKED .. MANIFEST) == manifest then return end
  files.createDirectory(UNPACKED)
  files.remove(UNPACKED .. MANIFEST)
  for name in manifest:gmatch "%x+ +(%S+)" do
    if files.getInfo(modules .. name) then write_unpacked(name, (files.read(modules .. name))) end
  end
  write_unpacked(MANIFEST, manifest)
end

local game = {}

---@param modules string the folder of tnp's Lua files
---@param name string of the library
---@return string? path for ffi.load
function game.find(modules, name)
  local found = look_in(files.getSource() .. "/" .. modules, name)
  if found then return found end
  if not files.getInfo(modules .. name) then return look_in(files.getSourceBaseDirectory() .. "/", name) end
  if love.thread then -- Several threads may require tnp at once.
    love.thread.getChannel("tnp.unpack"):performAtomic(function() unpack_libraries(modules) end)
  else
    unpack_libraries(modules)
  end
  return look_in(files.getSaveDirectory() .. "/" .. UNPACKED, name)
end

return game
