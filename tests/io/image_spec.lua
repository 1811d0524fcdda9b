local lib = require "tnp.base.ffi"
local same = require("tests.support").same
local support = require "tests.io.support"
local tnp = require "tnp"

local refused = support.assert_refused

local function big_endian(value, size) return support.little_endian(value, size):reverse() end

local function crc32(bytes)
  local crc = -1
  for i = 1, #bytes do
    crc = bit.bxor(crc, bytes:byte(i))
    for _ = 1, 8 do
      crc = bit.bxor(bit.rshift(crc, 1), bit.band(crc, 1) * 0xEDB88320)
    end
  end
  return bit.bnot(crc) % 2 ^ 32
end

---A PNG whose header, with a right checksum, claims another size.
local function png_claiming(bytes, width, height)
  local chunk = "IHDR" .. big_endian(width, 4) .. big_endian(height, 4) .. bytes:sub(25, 29)
  return bytes:sub(1, 12) .. chunk .. big_endian(crc32(chunk), 4) .. bytes:sub(34)
end

local function jpeg_claiming(bytes, width, height)
  local frame = bytes:find "\255[\192\194]"
  return bytes:sub(1, frame + 4) .. big_endian(height, 2) .. big_endian(width, 2) .. bytes:sub(frame + 9)
end

---Red grows downwards, and green to the right. peer.py draws the fixtures alike.
local function gradient()
  local rows, columns = unpack(tnp.meshgrid(tnp.arange(16), tnp.arange(24), { indexing = "ij" }))
  return tnp.stack({ 12 * rows, 8 * columns, 0 * rows + 100 }, 3):astype "uint8"
end

local function worst_difference(a, b) return tnp.max(tnp.abs(a:astype "int32" - b)):item() end

describe("an image", function()
  local folder, png, jpeg
  setup(function()
    folder = support.new_folder()
    png, jpeg = folder .. "/a.PNG", folder .. "/a.jpg"
  end)
  teardown(function() support.remove_folder(folder) end)

  it("loads as another program saved it", function()
    same(gradient(), tnp.image.load(support.fixture_path "gradient.png"))
    same(
      tnp.array({ { { 255, 0, 0, 0 }, { 0, 0, 255, 255 } } }, "uint8"),
      tnp.image.loads(support.fixture "palette.png")
    )
    same({ { { 0 }, { 128 }, { 255 } } }, tnp.image.loads(support.fixture "deep.png"))
    assert.is_true(
      worst_difference(gradient(), tnp.image.loads(support.fixture "progressive.jpg" .. "trailer")) < 8
    )
    same(
      { { { 255, 0, 0 }, { 0, 0, 255 } } },
      tnp.image.loads(support.fixture "palette.png", { channels = 3 })
    )
  end)

  it("comes back from PNG exactly, and from JPEG nearly", function()
    for channels = 1, 4 do
      local x = tnp.take(gradient(), { 2, 1, 3, 1 }, 3)[{ "::-1", ":", tnp.slice(1, channels) }]
      tnp.image.save(png, x)
      same(x, tnp.image.load(png))
    end
    tnp.image.save(jpeg, gradient(), { quality = 95 })
    assert.is_true(worst_difference(gradient(), tnp.image.load(jpeg)) < 8)
  end)

  it("saves from floats, booleans and wider integers", function()
    for _, x in ipairs { { { 0, 1.001 } }, { { false, true } }, tnp.array({ { 0, 255 } }, "int64") } do
      tnp.image.save(png, x)
      same({ { { 0 }, { 255 } } }, tnp.image.load(png))
    end
    tnp.image.save(png, (gradient() / 255):astype "float16")
    same(gradient(), tnp.image.load(png))
  end)

  it("is not saved from values that it cannot hold", function()
    support.write(png, "old")
    refused("float64 values must be from 0 to 1, not 200", tnp.image.save, png, { { 200 } })
    refused("not nan", tnp.image.save, png, { { tnp.nan } })
    refused(
      "int16 values must be from 0 to 255, not -1",
      tnp.image.save,
      png,
      tnp.full({ 1, 1 }, -1, "int16")
    )
    refused("not (3, 8, 8)", tnp.image.save, png, tnp.zeros { 3, 8, 8 })
    refused("not (0, 2)", tnp.image.save, png, tnp.zeros { 0, 2 })
    refused("JPEG has no alpha", tnp.image.save, jpeg, tnp.zeros { 1, 1, 4 })
    refused("at most 65535", tnp.image.save, jpeg, tnp.zeros { 1, 70000 })
    refused("must end in .png", tnp.image.save, folder .. "/a.gif", { { 0 } })
    assert.equal("old", support.read(png))
  end)

  it("is refused when cut at any byte", function()
    for _, name in ipairs { "gradient.png", "progressive.jpg" } do
      local bytes = support.fixture(name)
      for length = 8, #bytes - 1 do
        refused("it is truncated", tnp.image.loads, bytes:sub(1, length))
      end
    end
    refused("it is empty", tnp.image.loads, "")
    refused("not a PNG or JPEG", tnp.image.loads, "GIF89a")
    refused("No such file", tnp.image.load, folder .. "/absent.png")
  end)

  it("is refused when a stretch of a JPEG is lost or added", function()
    tnp.image.save(jpeg, gradient(), { quality = 100 })
    local files = { support.read(jpeg), support.fixture "progressive.jpg", support.fixture "restarts.jpg" }
    for _, bytes in ipairs(files) do
      local data, ending = bytes:sub(1, -3), bytes:sub(-2)
      assert.is_true(worst_difference(gradient(), tnp.image.loads(bytes)) < 8)
      same(tnp.image.loads(bytes), tnp.image.loads(data .. "ab" .. ("\0"):rep(100) .. ending))
      refused("missing or corrupt", tnp.image.loads, data:sub(1, -4) .. ending)
      refused("missing or corrupt", tnp.image.loads, data .. ("spare"):rep(20) .. ending)
    end
    refused("missing or corrupt", tnp.image.loads, files[1]:sub(1, -200) .. files[1]:sub(-100))
    refused("missing or corrupt", tnp.image.loads, (files[3]:gsub("\255\209.-\255\210", "\255\210")))
  end)

  it("is refused when its header claims too much, or its data unpacks to too much", function()
    for name, claiming in pairs { ["gradient.png"] = png_claiming, ["progressive.jpg"] = jpeg_claiming } do
      refused("too large: 60000 by 60000", tnp.image.loads, claiming(support.fixture(name), 60000, 60000))
      refused("cannot hold 9000 by 9000", tnp.image.loads, claiming(support.fixture(name), 9000, 9000))
    end
    tnp.image.save(png, tnp.zeros({ 1000, 1000 }, "uint8"))
    refused("damaged", tnp.image.loads, png_claiming(support.read(png), 2, 2))
  end)

  it("never has a pixel of a PNG changed unnoticed, crashes or leaks", function()
    local expected = gradient():tobytes()
    math.randomseed(1)
    collectgarbage()
    local blocks = lib.tnp_read_counter(lib.TNP_HOST_BLOCKS)
    for _, name in ipairs { "gradient.png", "progressive.jpg" } do
      local bytes = support.fixture(name)
      for _ = 1, 1000 do
        local ok, result = pcall(tnp.image.loads, support.mutate(bytes))
        assert.is_truthy(ok or result:find "tnp.image.loads: the string", result)
        assert.is_true(not ok or name:find "jpg" ~= nil or result:tobytes() == expected)
      end
    end
    collectgarbage()
    assert.is_true(lib.tnp_read_counter(lib.TNP_HOST_BLOCKS) <= blocks)
  end)
end)
