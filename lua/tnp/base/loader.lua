-- Lets tnp's modules require each other by their own names wherever the host keeps them, such as in lib/.
local own_name = ...

-- What the host calls the folder of modules.
local root = own_name:match "^(.*)%.base%.loader$"

local luajit = require(root .. ".base.luajit")
package.loaded["tnp.base.luajit"] = luajit
luajit.guard(debug.getinfo(1, "f").func)

---Finds one of tnp's modules through the host's own loaders, which may read from an archive.
---@param name string
---@return function?
local function find_module(name)
  local within = name:match "^tnp(%..+)" or name == "tnp" and ""
  if not within then return nil end
  -- Not every host's path has ?/init.lua.
  for _, candidate in ipairs { root .. within, root .. within .. ".init" } do
    for _, find in ipairs(package.loaders) do
      local chunk = find ~= find_module and find(candidate)
      if type(chunk) == "function" then return luajit.guard(chunk) end
    end
  end
end

local loader = {}

---@param entry function the chunk of init.lua
---@param entry_name string what it was required as
function loader.start(entry, entry_name)
  luajit.guard(entry)
  -- It goes first, so that no module comes from another copy of tnp.
  if entry_name ~= "tnp" or luajit.miscompiles then table.insert(package.loaders, 1, find_module) end
end

return loader
