-- tnp.linalg: NumPy's linear algebra. Axes before the last two are a stack of matrices.
local api = require "tnp.base.api"

---@class tnp.linalg
local linalg = {}

api.export(linalg, "tnp.linalg.", require "tnp.linalg.factorisations")
api.export(linalg, "tnp.linalg.", require "tnp.linalg.least_squares")
api.export(linalg, "tnp.linalg.", require "tnp.linalg.norm")
api.export(linalg, "tnp.linalg.", require "tnp.linalg.solving")
api.export(linalg, "tnp.linalg.", require "tnp.linalg.tensors")

return linalg
