-- The table of operations that derivatives, batching rules and NumPy's functions are written with. The files of
-- this folder fill it, and call each other through it. Require "tnp.primitives" to get it complete.
--
-- Elementwise operations, `where` and `matmul` take anything array-like and promote as NumPy does.
-- The others take arrays, and axes that are already checked and positive.

---@class tnp.Ops
local ops = {}

return ops
