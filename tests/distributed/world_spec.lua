local scenario = require "tests.distributed.scenario"

describe("a world", function()
  it("of one needs no mpirun", function() scenario.passes "collectives" end)

  for _, ranks in ipairs { 2, 4 } do
    describe("of " .. ranks, function()
      it("combines trees, under every transform", function() scenario.passes("collectives", ranks) end)
      it("gives an error to ranks that disagree", function() scenario.passes("disagreements", ranks) end)
      it("lends devices to rank 1", function() scenario.passes("remote", ranks) end)
    end)
  end
end)
