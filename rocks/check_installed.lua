-- Exercises each layer of an installed tnp, on a machine with no Vulkan driver.
local tnp = require "tnp"

local slope = tnp.compile(tnp.grad(function(x) return tnp.sum(tnp.matmul(x, x)) end))
assert(tnp.array_equal(slope(tnp.array { { 1, 2 }, { 3, 4 } }), { { 7, 11 }, { 9, 13 } }))
assert(#tnp.list_logical_devices("GPU") == 0)

local path = os.tmpname()
tnp.savez_compressed(path, { x = { 1, 2 } })
assert(tnp.load(path).x[2] == 2)
os.remove(path)

tnp.help "linalg.solve" -- An error unless the installed sources can be read.

print("the installed tnp works, from " .. package.searchpath("tnp", package.path))
