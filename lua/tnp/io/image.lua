-- PNG and JPEG images, as arrays of (height, width, channels).
local api = require "tnp.base.api"
local arrays = require "tnp.io.arrays"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local handles = require "tnp.io.handles"
local lib = require "tnp.base.ffi"
local memory = require "tnp.runtime.memory"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"
local values = require "tnp.array.values"

---@class tnp.image
local M, takes = api.module()

local FORMATS = { png = "png", jpg = "jpeg", jpeg = "jpeg" }
local DEFAULT_QUALITY = 90

---@param value any
---@param name string
---@param most integer
---@return integer?
local function whole_up_to(value, name, most)
  if type(value) == "nil" then return nil end
  local number = shapes.whole(value, ("`%s`"):format(name))
  if number < 1 or number > most then
    errors.raise("`%s` must be from 1 to %d, not %d", name, most, number)
  end
  return number
end

---@param open fun(slot: ffi.cdata*): integer
---@param channels any
---@param fail tnp.io.Fail
---@return tnp.Array
local function decode(open, channels, fail)
  channels = whole_up_to(channels, "channels", 4) or 0
  local x = handles.with("image", fail, open, function(image)
    local shape, pixels = ffi.new "int64_t[3]", ffi.new "const uint8_t *[1]"
    handles.check(fail, lib.tnp_image_decode(image, channels, shape, pixels))
    local x = memory.allocate({ tonumber(shape[0]), tonumber(shape[1]), tonumber(shape[2]) }, dtypes.uint8)
    ffi.copy(arrays.data(x), pixels[0], x._size)
    return x
  end)
  return arrays.deliver(x, dtypes.uint8)
end

takes.load = "path, channels?"
---Reads a PNG or JPEG file as uint8, in the shape (height, width, channels).
---
---    tnp.image.save("grey.png", tnp.full({ 20, 30 }, 0.5))
---    print(tnp.image.load("grey.png", { channels = 3 }).shape) --> (20, 30, 3)
---@param path string
---@param channels? integer|table 1 for grey, 2 with alpha, 3 for RGB, 4 for RGBA; by default the file's
---@return tnp.Array
function M.load(path, channels)
  local fail = handles.check_path(path)
  return (decode(function(slot) return lib.tnp_image_open(path, slot) end, channels, fail))
end

takes.loads = "bytes, channels?"
---As `load`, from a string that holds a file's contents.
---
---    tnp.image.save("dots.png", { { true, false, true } })
---    local bytes = assert(io.open("dots.png", "rb")):read "*a"
---    print(tnp.image.loads(bytes):ravel()) --> [255   0 255]
---@param bytes string
---@param channels? integer|table as for `load`; by default the file's
---@return tnp.Array
function M.loads(bytes, channels)
  local fail = handles.check_bytes(bytes)
  return (decode(function(slot) return lib.tnp_image_open_bytes(bytes, #bytes, slot) end, channels, fail))
end

---Rounds each value to an integer from 0 to 255, scaling floats by 255 first. One out of range is an error.
---@param x tnp.Array
---@param shape tnp.Shape
---@return tnp.Array pixels contiguous uint8 on the CPU
local function to_pixels(x, shape)
  local dtype, pixels = dtypes.of(x), memory.allocate(shape, dtypes.uint8)
  if dtype.kind == "c" then errors.raise "cannot save complex numbers; save tnp.abs(x) or x.real" end
  local is_direct = dtype == dtypes.uint8 or dtype == dtypes.float64
  local host = values.on_host(is_direct and x or ops.cast(x, dtypes.float32))
  local source, target, scale = arrays.data(host), arrays.data(pixels), dtype.integer and 1 or 255
  for i = 0, pixels._size - 1 do
    local level = math.floor(source[i] * scale + 0.5)
    if not (level >= 0 and level <= 255) then -- luacheck: ignore 581 (NaN fails both tests)
      errors.raise(
        "%s values must be from 0 to %d, not %s; scale or clip them",
        dtype,
        255 / scale,
        source[i]
      )
    end
    target[i] = level
  end
  memory.hold(host)
  return pixels
end

takes.save = "path, x, quality?"
---Writes an image as PNG or JPEG, according to the path's ending. The shape is (height, width), or (height,
---width, channels) with 1 to 4 channels.
---
---    tnp.image.save("ramp.png", { { 0, 0.2, 1 } })
---    print(tnp.image.load("ramp.png"):ravel()) --> [  0  51 255]
---@param path string
---@param x tnp.ArrayLike integers from 0 to 255, floats from 0 to 1, or booleans
---@param quality? integer|table of a JPEG, from 1 to 100; 90 by default
function M.save(path, x, quality)
  local fail = handles.check_path(path)
  local format = FORMATS[path:lower():match "%.(%a+)$"] or fail "the path must end in .png, .jpg or .jpeg"
  quality = whole_up_to(quality, "quality", 100) or DEFAULT_QUALITY
  x = arrays.to_save(x, "the second argument")
  local shape = shapes.of(x)
  local channels = shape[3] or 1
  if #shape < 2 or #shape > 3 or channels > 4 or x._size == 0 then
    errors.raise(
      "needs the shape (height, width) or (height, width, 1 to 4 channels), not %s",
      shapes.text(shape)
    )
  end
  if format == "jpeg" and channels % 2 == 0 then
    fail "JPEG has no alpha channel; save as .png, or leave out the last channel"
  end

  local pixels = to_pixels(x, { shape[1], shape[2], channels })
  handles.replace(path, false, function(output)
    local status = format == "png" and lib.tnp_write_png(output, pixels)
      or lib.tnp_write_jpeg(output, pixels, quality)
    handles.check(fail, status)
  end)
end

return api.export({}, "tnp.image.", M)
