-- Checking and normalising UTF-8.
local ffi = require "ffi"
local lib = require "tnp.base.ffi"

local unicode = {}

local Room, USUAL_CAPACITY = ffi.typeof "int32_t[?]", 1024
local usual_room = Room(USUAL_CAPACITY)

---@param value any
---@return boolean
function unicode.is_utf8(value)
  return type(value) == "string" and lib.tnp_utf8_prefix(value, #value) == #value
end

---The text in form NFC, so that "é" is one string whether or not its accent was stored apart.
---@param text string
---@return string
function unicode.composed(text)
  local capacity = math.max(4 * #text + 1, USUAL_CAPACITY)
  local room = capacity == USUAL_CAPACITY and usual_room or Room(capacity)
  local length = lib.tnp_utf8_compose(text, #text, room, capacity)
  return length >= 0 and ffi.string(room, length) or text
end

return unicode
