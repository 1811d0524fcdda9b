-- Files that version 0.1.0 wrote. They must load for ever, so never write them again.
local same = require("tests.support").same
local support = require "tests.io.support"
local tnp = require "tnp"

local GRID = { { 0.1, -2.5e-300, 3 }, { math.huge, 5, 1e22 } }

local function path_of(name) return support.fixture_path("0.1.0/" .. name) end

local function every_type(extra_types)
  local named = { scalar = tnp.float32(0.5), empty = tnp.zeros { 2, 0 }, ["größe/2"] = tnp.array { 1.5 } }
  local types = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 "
  for name in (types .. extra_types):gmatch "%S+" do
    named[name] = tnp.array({ { 1, 0, 3 }, { 4, 5, 6 } }, name)
  end
  return named
end

describe("a file of version 0.1.0", function()
  it("loads with every array", function()
    same(tnp.array(GRID), tnp.load(path_of "grid.npy"))
    same(every_type "complex128", tnp.load(path_of "stored.npz"))
    same(every_type "complex128", tnp.load(path_of "deflated.npz"))
    same(every_type "", tnp.load(path_of "types.safetensors"))
    assert.same({}, tnp.load(path_of "none.npz"))
  end)

  it("loads with every row and name", function()
    local letters, awkward = { "a", "b", "c" }, { "time, s", '#"x"', "=größe" }
    for _, case in ipairs {
      { "bare.txt" },
      { "comments.txt", letters },
      { "comments.csv", letters },
      { "names.csv", awkward },
      { "names.tsv.gz", awkward },
      { "years.csv", { "2019", "2020", "2021" }, header = true },
    } do
      local x, names = tnp.loadtxt(path_of(case[1]), { header = case.header })
      assert.same({ GRID, case[2] }, { x:tolist(), names }, case[1])
    end
  end)

  it("resumes an optimizer where it stopped", function()
    local model = { w = tnp.zeros(2), layers = { { b = tnp.zeros(1) } } }
    local optimizer = tnp.optim.adam(model)
    optimizer:load_state(tnp.load(path_of "adam.npz"))
    optimizer:step { w = tnp.array { -2, 0.25 }, layers = { { b = tnp.array { 1 } } } }
    local next_step =
      { w = { 0.95595035102005588, 2.1469468154765421 }, layers = { { b = { 2.8067820372085097 } } } }
    require("tests.support").close(next_step, model)
  end)
end)
