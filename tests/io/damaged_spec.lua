local lib = require "tnp.base.ffi"
local support = require "tests.io.support"
local tnp = require "tnp"

local refused, little_endian = support.assert_refused, support.little_endian

local ARCHIVES = { "plain.npy", "fortran.npy", "stored.npz", "deflated.npz", "model.safetensors" }

local function overwrite(bytes, at, new) return bytes:sub(1, at - 1) .. new .. bytes:sub(at + #new) end

local function refused_without_allocating(fragment, bytes)
  local before = tnp.stats().allocations
  refused(fragment, tnp.loads, bytes)
  assert.equal(before, tnp.stats().allocations)
end

describe("a damaged file", function()
  local folder
  setup(function() folder = support.new_folder() end)
  teardown(function() support.remove_folder(folder) end)

  it("is refused when cut at any byte", function()
    for _, name in ipairs(ARCHIVES) do
      local bytes = support.fixture(name)
      for length = 9, #bytes - 1 do
        refused("truncated", tnp.loads, bytes:sub(1, length))
      end
      for length = 0, 8 do
        refused("tnp.loads: the string of " .. length, tnp.loads, bytes:sub(1, length))
      end
    end
  end)

  it("is refused when an .npy header lies", function()
    local function with(descr, shape)
      return support.npy(
        ("{'descr': %s, 'fortran_order': False, 'shape': %s}"):format(descr, shape),
        "12345678"
      )
    end
    refused_without_allocating("needs 8000000000 bytes, and there are 8", with("'<f8'", "(1000000000,)"))
    refused_without_allocating("too large for any array", with("'<f8'", "(4294967296, 4294967296)"))
    refused_without_allocating("too large for any array", with("'<f8'", "(0, 4294967296, 4294967296)"))
    refused_without_allocating("expected a length", with("'<f8'", "(-1,)"))
    refused_without_allocating("more than 12 axes", with("'<f8'", "(" .. ("1,"):rep(13) .. ")"))
    refused_without_allocating("dtype '<f16'", with("'<f16'", "()"))
    refused_without_allocating("once", support.npy "{'shape': (), 'shape': (), 'descr': '<f8'}")
    refused_without_allocating("over the limit", "\147NUMPY\2\0\255\255\255\255")
    refused_without_allocating("version 4.0", "\147NUMPY\4\0\0\0\0\0")
  end)

  it("is refused when a safetensors header lies", function()
    local function entry(name, dtype, shape, offsets)
      return ('"%s":{"dtype":"%s","shape":%s,"data_offsets":%s}'):format(name, dtype, shape, offsets)
    end
    local good = entry("a", "F32", "[2]", "[0,8]")
    for fragment, entries in pairs {
      ["claims 8000000080 bytes"] = entry("a", "F64", "[1000000000]", "[0,8000000000]"),
      ["needs 4000000000 bytes"] = entry("a", "F32", "[1000000000]", "[0,8]"),
      ["accounts for 4 of its 8"] = entry("a", "F32", "[1]", "[0,8]"),
      ["too long"] = entry("a", "F32", "[1]", "[0,4]"),
      ["not a range"] = entry("a", "F32", "[2]", "[8,0]"),
      ["not a list of lengths"] = entry("a", "F32", "[-2]", "[0,8]"),
      ["dtype 'F8_E4M3'"] = entry("a", "F8_E4M3", "[8]", "[0,8]"),
      ["does not start where"] = good .. "," .. entry("b", "F32", "[2]", "[0,8]"),
      ["duplicate"] = good .. "," .. good,
      ["not valid JSON"] = '"a":' .. ("["):rep(1e5),
    } do
      refused_without_allocating(fragment, support.safetensors("{" .. entries .. "}", "12345678"))
    end
    refused_without_allocating("truncated", little_endian(2 ^ 40, 8) .. "{}")
    refused_without_allocating("over the limit", support.safetensors("{" .. (" "):rep(1e8) .. "}"))
  end)

  it("is refused when a ZIP directory lies", function()
    local bytes = support.fixture "deflated.npz"
    local entry, last = bytes:find "PK\1\2", bytes:find "PK\5\6"
    refused_without_allocating("cannot hold", overwrite(bytes, entry + 24, little_endian(2 ^ 31, 4)))
    refused_without_allocating("more bytes than", overwrite(bytes, entry + 20, little_endian(2 ^ 31, 4)))
    refused_without_allocating("damaged", overwrite(bytes, last + 8, "\255\127\255\127"))
    refused_without_allocating("damaged", overwrite(bytes, last + 8, "\1\0\1\0"))
    refused_without_allocating("encrypted", overwrite(bytes, entry + 8, "\1"))
    refused_without_allocating("method 12", overwrite(bytes, entry + 10, "\12"))
    refused("checksum", tnp.loads, overwrite(bytes, entry + 16, "1234"))
  end)

  it("must unpack to its claimed size before it earns a large allocation", function()
    local noise = {}
    for i = 1, 5000 do
      noise[i] = math.sin(i)
    end
    tnp.savez_compressed(folder .. "/x", { x = noise })
    local bytes = support.read(folder .. "/x")
    local size = little_endian(3e7, 4)
    bytes = overwrite(overwrite(bytes, 23, size), bytes:find "PK\1\2" + 24, size)
    refused_without_allocating("holds less than", bytes)
  end)

  it("never changes a value of an .npz unnoticed, crashes or leaks", function()
    math.randomseed(1)
    collectgarbage()
    local blocks = lib.tnp_read_counter(lib.TNP_HOST_BLOCKS)
    for _, name in ipairs(ARCHIVES) do
      local bytes = support.fixture(name)
      for _ = 1, 1000 do
        local ok, result = pcall(tnp.loads, support.mutate(bytes))
        if not ok then
          assert.is_truthy(result:find "tnp.loads: the string", result)
        elseif name:find "npz" and result.grid then
          assert.same({ { 0, 1, 2 }, { 3, 4, 5 } }, result.grid:tolist())
        end
      end
    end
    collectgarbage()
    assert.equal(blocks, lib.tnp_read_counter(lib.TNP_HOST_BLOCKS))
  end)

  it("is named for what it is", function()
    refused("pickled array", tnp.loads, support.fixture "pickled.npy")
    refused("structured array", tnp.loads, support.fixture "structured.npy")
    refused("Python pickle", tnp.loads, "\x80\x04\x95 and so on")
    refused(
      "PyTorch checkpoint",
      tnp.loads,
      (support.fixture("stored.npz"):gsub("größe/2.npy", "arch/data.pkl"))
    )
    refused("git lfs pull", tnp.loads, "version https://git-lfs.github.com/spec/v1\n")
    refused("use tnp.loadtxt", tnp.loads, "1,2,3\n4,5,6\n")
    refused("it is empty", tnp.loads, "")
    refused("tnp.load: " .. folder .. "/absent: No such file", tnp.load, folder .. "/absent")
    refused(jit.os == "Windows" and "Is a directory" or "it is a folder", tnp.load, folder)
  end)
end)
