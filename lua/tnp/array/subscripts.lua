-- Parses the index in `x[index]` into a list of subscripts: positions, slices, masks and so on.
local constants = require "tnp.runtime.constants"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local positions = require "tnp.array.positions"
local raw_pairs = require "tnp.base.raw_pairs"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

local raise = errors.raise

---A range of positions that includes its end.
---@class tnp.Slice
---@field kind "slice"
---@field first integer?
---@field last integer?
---@field step integer

---@class tnp.Subscript
---@field kind "position"|"slice"|"newaxis"|"ellipsis"|"positions"|"mask"
---@field position integer?
---@field array tnp.Array?

local subscripts = {}

local Subscript = { __tnp_leaf = true }

function Subscript.__tostring(subscript)
  if subscript.kind ~= "slice" then return subscript.kind end
  return ("%s:%s:%d"):format(subscript.first or "", subscript.last or "", subscript.step)
end

---@type tnp.Subscript
subscripts.newaxis = setmetatable({ kind = "newaxis" }, Subscript)
local ELLIPSIS = { kind = "ellipsis" }

---@param value any
---@return integer?
local function range_end(value)
  if type(value) == "nil" then return nil end
  if type(value) == "number" and math.abs(value) > 2 ^ 53 then return value > 0 and 2 ^ 53 or -2 ^ 53 end
  return shapes.whole(value, "the end of a range")
end

---@param first any
---@param last any
---@param step any
---@return tnp.Slice
function subscripts.slice(first, last, step)
  first, last, step =
    range_end(first), range_end(last), shapes.whole(type(step) == "nil" and 1 or step, "a step")
  if step == 0 then raise "a step cannot be 0" end
  if first == 0 and step > 0 then raise "a range cannot start at 0: tnp counts from 1" end
  return setmetatable({ kind = "slice", first = first, last = last, step = step }, Subscript)
end

---The part of an axis of this length that a slice takes.
---@param slice tnp.Slice
---@param length integer
---@return tnp.Span
function subscripts.span(slice, length)
  local step = slice.step
  local first, last = slice.first or (step > 0 and 1 or -1), slice.last or (step > 0 and -1 or 1)
  if first < 0 then first = length + 1 + first end
  if last < 0 then last = length + 1 + last end
  if step > 0 then
    first, last = math.max(first, 1), math.min(last, length)
  else
    first, last = math.min(first, length), math.max(last, 1)
  end
  local count = math.max(math.floor((last - first) / step) + 1, 0)
  return { count > 0 and first or 1, count, count > 1 and step or 1 }
end

---@param part string
---@return tnp.Subscript|tnp.Slice|nil
local function parse_part(part)
  part = part:match "^%s*(.-)%s*$"
  if part == "..." then return ELLIPSIS end
  if part:find "^%-?%d+$" then return { kind = "position", position = tonumber(part) } end
  local fields = {}
  for field in (part .. ":"):gmatch "%s*(.-)%s*:" do
    if field ~= "" and not field:find "^%-?%d+$" then return nil end
    fields[#fields + 1] = field
  end
  if #fields == 2 or #fields == 3 then
    return subscripts.slice(tonumber(fields[1]), tonumber(fields[2]), tonumber(fields[3] or ""))
  end
end

---@type table<string, tnp.Subscript[]>
local parsed_texts = setmetatable({}, { __mode = "v" })

---@param text string
---@return tnp.Subscript[]
local function parse_text(text)
  local list = parsed_texts[text]
  if list then return list end
  list = {}
  for part in (text .. ","):gmatch "(.-)," do
    list[#list + 1] = parse_part(part)
      or raise('%s is neither a field of arrays nor an index such as "2:4" or ":, -1"', errors.show(text))
  end
  parsed_texts[text] = list
  return list
end

---@param value any anything but a string
---@return tnp.Subscript
local function parse_one(value)
  if getmetatable(value) == Subscript then return value end
  if type(value) == "boolean" then
    raise "a boolean is not an index; Lua's == and < give one, but x:eq(y) and x:lt(y) give a mask"
  end
  if type(value) ~= "table" and not storage.is_array(value) then
    return { kind = "position", position = shapes.whole(value, "a position") }
  end
  local dtype = storage.is_array(value) and dtypes.of(value) or constants.own_type(constants.survey(value))
  if dtype == dtypes.bool then return { kind = "mask", array = convert.asarray(value) } end
  -- A 0-d array stands for a number, so `m[tnp.argmax(p)]` is a view.
  if storage.is_array(value) and value._ndim == 0 and not dispatch.is_hidden(value) then
    return { kind = "position", position = shapes.whole(value, "a position") }
  end
  return { kind = "positions", array = positions.parse(value) }
end

---@param index any
---@return tnp.Subscript[]
function subscripts.parse(index)
  if type(index) == "string" then return parse_text(index) end
  if type(index) ~= "table" or getmetatable(index) == Subscript then return { parse_one(index) } end
  local list, count = {}, 0
  for _ in raw_pairs(index) do
    count = count + 1
    local entry = index[count]
    if type(entry) == "string" then
      list = shapes.splice(list, #list + 1, 0, parse_text(entry))
    elseif type(entry) == "nil" then
      raise('an index has no entry %d; use ":" for a whole axis, or tnp.newaxis', count)
    else
      list[#list + 1] = parse_one(entry)
    end
  end
  return list
end

return subscripts
