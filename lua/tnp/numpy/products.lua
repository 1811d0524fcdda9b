-- Products of vectors, matrices and tensors.
local api = require "tnp.api"
local ops = require "tnp.primitives"

---@class tnp
local M, takes = api.module()

takes.matmul = "x1, x2"
---The matrix product. Axes before the last two broadcast.
---@type tnp.Binary
M.matmul = ops.matmul

return M
