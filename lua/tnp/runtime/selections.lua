-- The copies that a mask or a list of positions gave, and their views. Updating one in place is a mistake, since
-- the array that it came from would not change.
local collector = require "tnp.runtime.collector"
local errors = require "tnp.base.errors"

local selections = {}

---@type table<tnp.Array, true>
local marks = setmetatable({}, { __mode = "k" })

---@param x tnp.Array
---@return tnp.Array x
function selections.mark(x)
  marks[x] = true
  collector.charge(0)
  return x
end

---@param x tnp.Array
---@return boolean
function selections.has(x) return marks[x] == true end

---Marks `view` if it is a view of a selection.
---@param view tnp.Array
---@param base tnp.Array
---@return tnp.Array view
function selections.inherit(view, base)
  if marks[base] and view._is_view ~= 0 then selections.mark(view) end
  return view
end

---@param x tnp.Array
function selections.refuse_update(x)
  if marks[x] then
    errors.raise(
      "a mask or a list of positions gives a copy, so the original would not change. "
        .. "Write x[mask] = ..., or first call :copy() or tnp.copy if you mean to update the copy"
    )
  end
end

return selections
