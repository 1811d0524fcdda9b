-- tnp.nn: the pieces of a neural network, as plain functions composed from the primitives.
local api = require "tnp.base.api"

---@class tnp.nn
local nn = {}

api.export(nn, "tnp.nn.", require "tnp.nn.activations")
api.export(nn, "tnp.nn.", require "tnp.nn.attention")
api.export(nn, "tnp.nn.", require "tnp.nn.convolutions")
api.export(nn, "tnp.nn.", require "tnp.nn.layers")
api.export(nn, "tnp.nn.", require "tnp.nn.linear")
api.export(nn, "tnp.nn.", require "tnp.nn.normalizing")
api.export(nn, "tnp.nn.", require "tnp.nn.pooling")
api.export(nn, "tnp.nn.", require "tnp.nn.resize")

return nn
