-- tnp.distributed: collectives and remote devices over MPI.
local api = require "tnp.base.api"

return api.export({}, "tnp.distributed.", require "tnp.distributed.world")
