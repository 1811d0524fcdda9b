-- The library's `pairs`.
--
-- LuaJIT's parser gives a loop over the names `pairs` and `next` an instruction of its own. Compiled, that
-- can end the loop early or skip an entry, with no error: LuaJIT's issues 827 and 1510, the second mended
-- only in 2026. Under any other name the loop makes plain calls to `next`, which compile correctly.

local next = next

---Walks a table's own entries, whatever its metatable says.
---@generic K, V
---@param map table<K, V>
---@return fun(map: table<K, V>, key?: K): K, V
---@return table<K, V>
local function raw_pairs(map) return next, map end

return raw_pairs
