-- Run by Windows' LuaJIT in a game's folder, whose UTF-8 path is in game_folder.txt. With the argument
-- `love`, it poses as LÖVE, whose paths are UTF-8, and finds the library by that path alone.
local folder = assert(io.open "game_folder.txt"):read "*l"

if arg[1] == "love" then
  love = { filesystem = { getSource = function() return folder end } } -- luacheck: ignore
end
local tnp = require "lib.tnp"
assert((require "tnp.base.library_path" == "libtnp.dll") == (arg[1] == "love"))

local slope = tnp.compile(tnp.grad(function(x) return tnp.linalg.det(x) end))
assert(tnp.allclose(slope(tnp.array({ { 1, 2 }, { 3, 4 } }, "float64")), { { 4, -3 }, { -2, 1 } }))

local path = folder .. "/сохранение 保存 é"
tnp.savez_compressed(path .. ".npz", { x = { 1, 2 } })
assert(tnp.load(path .. ".npz").x[2] == 2)
for last = 2, 3 do -- The second time replaces the file.
  tnp.savetxt(path .. ".csv", { 1, last })
  assert(tnp.loadtxt(path .. ".csv")[2] == last)
end
