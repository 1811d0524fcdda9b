-- What published models need: bfloat16, conversion, shards and metadata.
local same = require("tests.support").same
local support = require "tests.io.support"
local tnp = require "tnp"

local refused = support.assert_refused

describe("a model's file", function()
  local folder, path
  setup(function()
    folder = support.new_folder()
    path = folder .. "/model.safetensors"
  end)
  teardown(function() support.remove_folder(folder) end)

  it("keeps the bits of bfloat16, and widens them unless asked not to", function()
    local bits = "\x80\x3F\x81\x7F\x01\x80"
    tnp.save_safetensors(path, { w = tnp.frombuffer(bits, "bfloat16") })
    assert.matches('"BF16"', support.read(path))
    local narrow = tnp.load(path, { dtype = "bfloat16" }).w
    assert.same({ "bfloat16", bits }, { narrow.dtype.name, narrow:tobytes() })
    assert.equal((bits:gsub("..", "\0\0%0")), tnp.load(path).w:tobytes())
  end)

  it("converts its floats as they load, and leaves the rest", function()
    local named = { w = tnp.array { 1.5, -2 }, steps = tnp.int32(7), z = tnp.array({ 1 }, "complex64") }
    for _, save in ipairs { tnp.savez, tnp.save_safetensors } do
      save(path, named)
      same(
        { w = named.w:astype "float16", steps = named.steps, z = named.z },
        tnp.load(path, { dtype = "float16" })
      )
    end
    tnp.save(path, named.w)
    same(named.w:astype "float32", tnp.loads(support.read(path), { dtype = tnp.float32 }))
    refused("must be a float type", tnp.load, path, { dtype = "int8" })
  end)

  it("is never whole in memory in a second type", function()
    local named = {}
    for i = 1, 8 do
      named[i] = tnp.zeros(2 ^ 16, "bfloat16")
    end
    tnp.save_safetensors(path, named)
    collectgarbage()
    collectgarbage "stop"
    local before = tnp.stats().live_bytes
    local loaded = tnp.load(path, { dtype = "float16" })
    local grown = tnp.stats().live_bytes - before
    collectgarbage "restart"
    assert.same({ 8 * loaded.arr_0.size * 2, 8 }, { grown, #named })
  end)

  it("keeps its metadata", function()
    local metadata = { format = "pt", ["größe"] = 'a\0"b"\n' }
    tnp.save_safetensors(path, { w = 1 }, { metadata = metadata })
    assert.same(metadata, select(2, tnp.load(path, { metadata = true })))
    assert.equal(1, select("#", tnp.load(path)))
    assert.same({}, select(2, tnp.load(support.fixture_path "stored.npz", { metadata = true })))
    refused('"step" is 7; use tostring', tnp.save_safetensors, path, {}, { metadata = { step = 7 } })
  end)

  it("may have any header that the format allows", function()
    local entry = '"w":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}}'
    for json, metadata in pairs {
      [" \n\t{" .. entry] = {},
      ['{"__metadata__":null,' .. entry] = {},
      ['{"__metadata__":{"a":"\\u0000"},' .. entry] = { a = "\0" },
      ['{"__metadata__":{"\\u0000":"\\\\u0000"},' .. entry] = { ["␀"] = "\\u0000" },
      ["{" .. entry .. (" "):rep(2 ^ 24)] = {},
    } do
      local named, found = tnp.loads(support.safetensors(json, "\7"), { metadata = true })
      assert.same({ 7, metadata }, { named.w[1], found })
    end
  end)

  it("loads from shards by their index", function()
    local a, b, c = tnp.ones(2), tnp.zeros(3), tnp.int8(4)
    tnp.save_safetensors(folder .. "/1.safetensors", { a = a, c = c }, { metadata = { format = "pt" } })
    tnp.save_safetensors(folder .. "/2.safetensors", { b = b })
    local function index(shard_of_b)
      local json =
        '{"metadata": {"total_size": 41},\n"weight_map": {"a": "1.safetensors", "b": %s, "c": "1.safetensors"}}'
      return support.write(path .. ".index.json", json:format(shard_of_b))
    end
    same(
      { { a = a, b = b, c = c }, { format = "pt" } },
      { tnp.load(index '"2.safetensors"', { metadata = true }) }
    )
    same({ a = a:astype "float32" }, tnp.load(index '"absent"', { only = "a", dtype = "float32" }))
    refused("absent: No such file", tnp.load, index '"absent"')
    refused('1.safetensors: it has no array "b"', tnp.load, index '"1.safetensors"')
    refused("only tnp.load can follow", tnp.load, index '"model.safetensors.index.json"')
    for _, shard in ipairs { '"../2.safetensors"', '"/2.safetensors"', '""', "2" } do
      refused("must be a file in the index's folder", tnp.load, index(shard))
    end
    refused("has no weight_map", tnp.loads, '{"hidden_size": 8}')
  end)
end)
