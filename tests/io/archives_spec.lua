local support = require "tests.io.support"
local tnp = require "tnp"

local refused = support.assert_refused

local function assert_array(dtype, values, x)
  assert.equal(dtype, x.dtype.name)
  assert.same(values, x:tolist())
end

local function load_fixture(name, ...) return tnp.load(support.fixture_path(name), ...) end

describe("load", function()
  it("reads .npy of each version, byte order and layout", function()
    assert_array("float32", { { 0, 1, 2 }, { 3, 4, 5 } }, load_fixture "plain.npy")
    local fortran = load_fixture "fortran.npy"
    assert_array("int16", { { { 0, 1 }, { 2, 3 }, { 4, 5 } }, { { 6, 7 }, { 8, 9 }, { 10, 11 } } }, fortran)
    assert.equal(1, fortran:data()[1])
    local complex = load_fixture "big_endian_v2.npy"
    assert.same({ 1, 2, 0, -3.5 }, { complex[1].re, complex[1].im, complex[2].re, complex[2].im })
    assert.equal("9223372036854775809ULL", tostring(load_fixture("scalar_v3.npy"):item()))
  end)

  it("reads headers as other writers spell them", function()
    local header = '{"shape":(2L,),"fortran_order":False,"descr":"u1"}'
    assert_array("uint8", { 7, 8 }, tnp.loads(support.npy(header, "\7\8")))
  end)

  it("reads a type by any of NumPy's names", function()
    local header = "{'descr': '%s', 'fortran_order': False, 'shape': (1,)}"
    for descr, dtype in pairs {
      ["<d"] = "float64",
      ["|?"] = "bool",
      float64 = "float64",
      [">h"] = "int16",
      B = "uint8",
      single = "float32",
      D = "complex128",
    } do
      assert.equal(dtype, tnp.loads(support.npy(header:format(descr), ("\0"):rep(16))).dtype.name)
    end
  end)

  it("makes every true byte 1", function()
    local header = "{'descr': '|b1', 'fortran_order': False, 'shape': (3,)}"
    assert.equal("\0\1\1", tnp.loads(support.npy(header, "\0\2\255")):tobytes())
  end)

  for _, name in ipairs { "stored.npz", "deflated.npz", "model.safetensors" } do
    it("reads " .. name .. " from a path and from a string", function()
      for _, named in ipairs { load_fixture(name), tnp.loads(support.fixture(name)) } do
        assert_array("int32", { { 0, 1, 2 }, { 3, 4, 5 } }, named.grid)
        assert_array("bool", { true, false }, named["größe/2"])
        assert.equal(2, #tnp.tree.leaves(named))
      end
    end)
  end

  it("widens bfloat16 to float32", function()
    local json = '{"w":{"dtype":"BF16","shape":[3],"data_offsets":[0,6]}}'
    local named = tnp.loads(support.safetensors(json, "\x80\x3F\x49\xC0\x80\x7F"))
    assert_array("float32", { 1, -3.140625, math.huge }, named.w)
  end)

  it("reads only what is asked for", function()
    refused('"labels": it holds strings', load_fixture, "with_strings.npz")
    refused("list them in `only`", load_fixture, "with_strings.npz")
    local named = load_fixture("with_strings.npz", { only = { "x" } })
    assert_array("float64", { 1.5 }, named.x)
    assert.is_nil(named.labels)
    refused('no array "y", among "x", "labels"', load_fixture, "with_strings.npz", { only = "y" })
  end)
end)

describe("saving", function()
  local folder, path
  setup(function()
    folder = support.new_folder()
    path = folder .. "/saved"
  end)
  teardown(function() support.remove_folder(folder) end)

  it("writes the bytes that NumPy writes", function()
    tnp.save(path, tnp.array({ { 0, 1, 2 }, { 3, 4, 5 } }, "float32"))
    assert.equal(support.fixture "plain.npy", support.read(path))
  end)

  it("saves views by their values", function()
    local x = tnp.array { { 1, 2, 3 }, { 4, 5, 6 } }
    for _, view in ipairs { x.T, x["::-1, 2:3"], x[2], x["1:0"] } do
      tnp.save(path, view)
      assert.same(view:tolist(), tnp.load(path):tolist())
    end
  end)

  for _, saver in ipairs { "savez", "savez_compressed", "save_safetensors" } do
    it(saver .. " keeps every type and shape", function()
      local named = { scalar = tnp.float32(0.5), empty = tnp.array { {}, {} }, ['a "b"\n'] = tnp.array { 1 } }
      for name in
        ("bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float64 complex64"):gmatch "%S+"
      do
        named[name] = tnp.array({ { 1, 0, 3 } }, name)
      end
      tnp[saver](path, named)
      local loaded = tnp.load(path)
      for name, x in pairs(named) do
        local y = loaded[name]
        assert.same(
          { x.dtype.name, tostring(x.shape), x:tobytes() },
          { y.dtype.name, tostring(y.shape), y:tobytes() }
        )
      end
    end)

    it(saver .. " takes a list, plain values, or nothing", function()
      tnp[saver](path, { { 1, 2 }, 3, step = 7 })
      local loaded = tnp.load(path)
      assert.same({ { 1, 2 }, 3, 7 }, { loaded.arr_0:tolist(), loaded.arr_1:item(), loaded.step:item() })
      tnp[saver](path, {})
      assert.same({}, tnp.load(path))
    end)
  end

  it("round-trips data that deflates a thousandfold", function()
    local bytes = ("\1"):rep(3e6)
    tnp.savez_compressed(path, { x = tnp.frombuffer(bytes, "uint8") })
    assert.is_true(#support.read(path) < 4000)
    assert.is_true(tnp.load(path).x:tobytes() == bytes)
  end)

  it("says what it cannot save", function()
    local x, freed = tnp.array { 1 }, tnp.array { 1 }
    freed:free()
    refused("tnp.save: the first argument must be the path of a file", tnp.save, x, path)
    refused("use tnp.savez", tnp.save, path, { w = x })
    refused("has been freed", tnp.save, path, freed)
    refused("such as { x = x }", tnp.savez, path, x)
    refused('"layer" is a table with names of its own', tnp.savez, path, { layer = { w = x } })
    refused("must be UTF-8", tnp.savez, path, { ["\xE4"] = x })
    refused("must be UTF-8", tnp.save_safetensors, path, { ["a\0b"] = x })
    refused('two arrays would be named "arr_0"', tnp.savez, path, { x, arr_0 = x })
    refused("reserves the name", tnp.save_safetensors, path, { __metadata__ = x })
    refused('"z" is complex128', tnp.save_safetensors, path, { z = tnp.array({ 1 }, "complex128") })
  end)

  it("refuses under a trace, which would save only once", function()
    local x = tnp.array { 1 }
    refused("return the arrays", tnp.compile(function() tnp.save(path, x) end))
  end)

  it("loads onto the scope's device and saves from it", function()
    if #tnp.list_logical_devices "GPU" == 0 then return pending "no Vulkan device" end
    local x = tnp.device("GPU:0", load_fixture, "plain.npy")
    assert.equal("GPU:0", tostring(x.device))
    tnp.save(path, x)
    assert.equal(support.fixture "plain.npy", support.read(path))
  end)
end)
