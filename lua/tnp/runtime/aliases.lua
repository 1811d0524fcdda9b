-- Which arrays are views of which, for as long as a transform is open.
--
-- Transforms see values, not memory. To follow a write they need the way from a view back to its
-- root, and afterwards the root's other views are stale until they are derived again.
local storage = require "tnp.runtime.storage"

---A slice at a traced or mapped position. It is a copy, which the transform keeps in step with its base.
---@class tnp.Window
---@field layer tnp.Layer which hides it
---@field read fun(base: tnp.Array): tnp.Array
---@field write_through fun(base: tnp.Array, value: tnp.Array): tnp.Array

---A view is made by a primitive, or else is a window.
---@class tnp.Origin
---@field base tnp.Array
---@field primitive tnp.Primitive?
---@field params table?
---@field window tnp.Window?

---@class tnp.Aliases
---@field origins table<tnp.Array, tnp.Origin>
---@field unfiled { [integer]: tnp.Array?, count: integer } views not yet in `children`, which only a write needs
---@field children table<tnp.Array, tnp.Array[]>
---@field stale table<tnp.Array, true>
---@field went_stale tnp.Array[] in order; some may be fresh again
---@field has_windows boolean?
---@field rebinds table<tnp.Array, integer>? for each root, the traced writes, which left its memory alone
local Aliases = {}
Aliases.__index = Aliases

-- A view that nothing else holds is forgotten, so that its memory can be freed.
local WEAK_KEYS, WEAK_VALUES = { __mode = "k" }, { __mode = "v" }

---@return tnp.Aliases
function Aliases.new()
  local origins, unfiled = setmetatable({}, WEAK_KEYS), setmetatable({ count = 0 }, WEAK_VALUES)
  return setmetatable(
    { origins = origins, unfiled = unfiled, children = {}, stale = {}, went_stale = {} },
    Aliases
  )
end

---@param view tnp.Array
---@param origin tnp.Origin
function Aliases:note(view, origin)
  self.origins[view] = origin
  self.stale[view] = nil
  if origin.window then self.has_windows = true end
  self.unfiled.count = self.unfiled.count + 1
  self.unfiled[self.unfiled.count] = view
end

---@param x tnp.Array
---@return tnp.Array
function Aliases:root_of(x)
  while self.origins[x] do
    x = self.origins[x].base
  end
  return x
end

---A number that changes whenever the array's values may have. It is the same for a root and its views.
---@param x tnp.Array
---@return integer
function Aliases:version_of(x)
  local rebinds = self.rebinds
  if storage.is_placeholder(x) then x = self:root_of(x) end
  return storage.writes(x) + (rebinds and rebinds[self:root_of(x)] or 0)
end

---@param root tnp.Array
function Aliases:count_rebind(root)
  self.rebinds = self.rebinds or {}
  self.rebinds[root] = (self.rebinds[root] or 0) + 1
end

---Marks every view of `root` as stale.
---@param root tnp.Array
function Aliases:outdate_views(root)
  local children = self.children
  for i = 1, self.unfiled.count do
    local view = self.unfiled[i]
    if view then
      local base = self.origins[view].base
      children[base] = children[base] or {}
      table.insert(children[base], view)
    end
  end
  self.unfiled = setmetatable({ count = 0 }, WEAK_VALUES)

  local pending = { root }
  while #pending > 0 do
    local base = table.remove(pending)
    for _, view in ipairs(children[base] or {}) do
      self.stale[view] = true
      table.insert(self.went_stale, view)
      table.insert(pending, view)
    end
    children[base] = nil
  end
end

return Aliases
