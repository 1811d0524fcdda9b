-- The text of tnp's own modules, wherever they are installed.
local sources = {}

local own_folder = debug.getinfo(1, "S").source:match "^@(.*)help[/\\]sources%.lua$"

---@param path string
---@return string?
local function read(path)
  -- A LÖVE game's files may be in an archive.
  local love = rawget(_G, "love")
  local packed = type(love) == "table" and love.filesystem and love.filesystem.read(path)
  if packed then return packed end
  local file = io.open(path, "rb")
  if not file then return nil end
  local text = file:read "*a"
  file:close()
  return text
end

---Lua cannot list a folder, so this starts at init.lua and follows every module that is named in quotes.
---@return string[] paths in order, from tnp's folder: "numpy/shaping.lua"
---@return table<string, string> texts by path
function sources.all()
  local paths, texts, seen = {}, {}, {}
  local function visit(path)
    local text = own_folder and not seen[path] and read(own_folder .. path)
    seen[path] = true
    if not text then return end
    paths[#paths + 1], texts[path] = path, text:gsub("\r\n", "\n")
    for module in text:gmatch '"tnp%.([%w_.]*%w)"' do
      local stem = module:gsub("%.", "/")
      visit(stem .. ".lua")
      visit(stem .. "/init.lua")
    end
  end
  visit "init.lua"
  table.sort(paths)
  return paths, texts
end

return sources
