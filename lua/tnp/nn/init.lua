-- tnp.nn: the pieces of a neural network, as plain functions composed from the primitives.
local api = require "tnp.base.api"

---@class tnp.nn
local nn = {}

api.export(nn, "tnp.nn.", require "tnp.nn.activations")
api.export(nn, "tnp.nn.", require "tnp.nn.images")
api.export(nn, "tnp.nn.", require "tnp.nn.normalizing")

return nn
