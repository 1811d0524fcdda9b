local mpirun = require "tests.distributed.mpirun"
local support = require "tests.support"
local tnp = require "tnp"

local ROWS, EPOCHS = 512, 5

-- Noisy pictures in IDX files, in which the label shows as a bright band.
local function write_data(folder)
  tnp.random.seed(7)
  local labels = tnp.random.randint(0, 10, { size = ROWS })
  local band = tnp.equal(tnp.floor_divide(tnp.arange(784), 78), labels:reshape(-1, 1))
  local images = tnp.random.rand(ROWS, 784) * 128 + band * 127
  for _, part in ipairs { "train", "t10k" } do
    for name, content in pairs { ["images-idx3"] = { 16, images }, ["labels-idx1"] = { 8, labels } } do
      local file = assert(io.open(("%s/%s-%s-ubyte"):format(folder, part, name), "wb"))
      file:write(("\0"):rep(content[1]), content[2]:astype("uint8"):tobytes())
      file:close()
    end
  end
end

local function losses_of(ranks, folder)
  local status, output = mpirun.run(ranks, ("examples/data_parallel.lua %d %s"):format(EPOCHS, folder))
  assert(status == 0, output)
  local losses = {}
  for loss in output:gmatch "loss (%S+)" do
    losses[#losses + 1] = tonumber(loss)
  end
  return losses
end

describe("data-parallel training", function()
  it("follows one process with the same global batch, to rounding", function()
    local folder = os.tmpname()
    os.execute(("rm %s && mkdir %s"):format(folder, folder))
    finally(function() os.execute("rm -r " .. folder) end)
    write_data(folder)

    local alone = losses_of(nil, folder)
    assert(alone[EPOCHS] < alone[1] / 2, "it does not learn: " .. table.concat(alone, ", "))
    support.close(alone, losses_of(2, folder), 1e-5)
    support.close(alone, losses_of(4, folder), 1e-5)
  end)
end)
