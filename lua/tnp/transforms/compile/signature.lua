-- What a trace assumed about a call: its arguments, its function's upvalues and its surroundings.
local constants = require "tnp.runtime.constants"
local devices = require "tnp.runtime.devices"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local raw_pairs = require "tnp.base.raw_pairs"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local tree = require "tnp.runtime.tree"

---One table, array or other value among the arguments.
---@class tnp.Part
---@field parent tnp.Part? nil for an argument itself
---@field key any in the parent, or the argument's number
---@field kind "table"|"array"|"value"|"repeat"
---@field value any a table's metatable, an array's placeholder, the value, or the part that it repeats
---@field count integer? of a table's keys
---@field copy table? of a table, which the function is given
---@field stand_in any what the function is given

---@class tnp.CallSignature
---@field count integer of arguments
---@field parts tnp.Part[] each after its parent
---@field inputs tnp.Array[] the placeholders
---@field array_of table<tnp.Array, tnp.Array> the caller's array for each placeholder, while tracing
---@field upvalues { name: string, value: any }[]
---@field device integer?
---@field default_float tnp.DType
local Signature = {}
Signature.__index = Signature

---A placeholder with the strides of `x` too, since they decide which reshapes are views.
---@param x tnp.Array
---@return tnp.Array
local function placeholder_for(x)
  storage.check_stored(x)
  local placeholder = storage.placeholder_like(x)
  placeholder._strides, placeholder._contiguous, placeholder._readonly =
    x._strides, x._contiguous, x._readonly
  return placeholder
end

---@param part tnp.Part
---@param value any
---@param seen table<tnp.Array, tnp.Part|true> true for an array that is to be passed as itself
---@param depth integer
function Signature:add(part, value, seen, depth)
  table.insert(self.parts, part)
  part.kind, part.value, part.stand_in = "value", value, value
  if tree.is_branch(value) then
    tree.check_depth(depth)
    local keys, copy = tree.keys(value), {}
    for _, key in ipairs(keys) do
      local child = { parent = part, key = key }
      self:add(child, value[key], seen, depth + 1)
      copy[key] = child.stand_in
    end
    part.kind, part.value, part.count = "table", debug.getmetatable(value), #keys
    part.stand_in = setmetatable(copy, part.value)
  elseif storage.is_array(value) and not seen[value] then
    local input = placeholder_for(value)
    part.kind, part.value, part.stand_in = "array", input, input
    seen[value], self.array_of[input] = part, value
    table.insert(self.inputs, input)
  elseif storage.is_array(value) and seen[value] ~= true then
    part.kind, part.value, part.stand_in = "repeat", seen[value], seen[value].stand_in
  end
end

---@param fn function|table
---@param device integer?
---@param pinned table<tnp.Array, true> arrays to match by identity, and to pass as themselves
---@return tnp.CallSignature, any[] stand_ins for the arguments
function Signature.of_call(fn, device, pinned, ...)
  local self = { count = select("#", ...), parts = {}, inputs = {}, array_of = {}, upvalues = {} }
  self.device, self.default_float = device, dtypes.default_float
  setmetatable(self, Signature)

  local arguments, seen = { ... }, setmetatable({}, { __index = pinned })
  for i = 1, self.count do
    local part = { key = i }
    self:add(part, arguments[i], seen, 1)
    arguments[i] = part.stand_in
  end
  for i = 1, type(fn) == "function" and debug.getinfo(fn, "u").nups or 0 do
    local name, value = debug.getupvalue(fn --[[@as function]], i)
    self.upvalues[i] = { name = name, value = value }
  end
  return self, arguments
end

---Whether a function would find no difference between two values.
---@return boolean
function Signature.same_value(a, b)
  if type(a) == "number" and type(b) == "number" then
    return a == b and (a ~= 0 or 1 / a == 1 / b) or a ~= a and b ~= b
  end
  if rawequal(a, b) then return true end
  local kind = type(a) == "cdata" and type(b) == "cdata" and constants.kind_of(a)
  if not kind or constants.kind_of(b) ~= kind then return false end
  if kind == "c" then return Signature.same_value(a.re, b.re) and Signature.same_value(a.im, b.im) end
  return a == b and (a < 0) == (b < 0)
end

---@param branch table
---@return integer
function Signature.count_keys(branch)
  local count = 0
  for _ in raw_pairs(branch) do
    count = count + 1
  end
  return count
end

---@param part tnp.Part
---@return string
local function name_of(part)
  if not part.parent then return "argument " .. part.key end
  return tree.path_to(name_of(part.parent), part.key)
end

---@param part tnp.Part
---@return boolean
local function has_changed(part)
  local given = part.stand_in
  if part.parent and not Signature.same_value(rawget(part.parent.stand_in, part.key), given) then
    return true
  end
  return part.kind == "table"
    and (Signature.count_keys(given) ~= part.count or not rawequal(debug.getmetatable(given), part.value))
end

---Raises an error if the function changed a table that it was given: a replay could not do that.
function Signature:check_unchanged()
  for _, part in ipairs(self.parts) do
    if has_changed(part) then
      errors.raise(
        "the function changed %s, which a compiled one cannot; use x:assign(value), or return the new value",
        name_of(part)
      )
    end
  end
end

---@param value any
---@return string
local function show_value(value)
  if type(value) == "string" then return errors.show(value) end
  if storage.is_array(value) or tree.is_branch(value) then
    return ("the %s at %p"):format(type(value) == "table" and "table" or "array", value)
  end
  return tostring(value)
end

---@return { name: string, text: string }[]
function Signature:facts()
  local facts = {
    { name = "the device scope", text = self.device and devices.at(self.device).name or "none" },
    { name = "the default float", text = self.default_float.name },
    { name = "the number of arguments", text = tostring(self.count) },
  }
  for _, upvalue in ipairs(self.upvalues) do
    facts[#facts + 1] = { name = "the upvalue " .. upvalue.name, text = show_value(upvalue.value) }
  end
  for _, part in ipairs(self.parts) do
    local x, text = part.stand_in, show_value(part.stand_in)
    if part.kind == "table" then text = ("a table of %d"):format(part.count) end
    if part.kind == "array" or part.kind == "repeat" then
      text = ("%s %s on %s"):format(dtypes.of(x), shapes.text_of(x), devices.at(x._device))
    end
    facts[#facts + 1] = { name = name_of(part), text = text }
  end
  return facts
end

---What first differs from an earlier signature, in words.
---@param earlier tnp.CallSignature
---@return string
function Signature:change_from(earlier)
  local before = earlier:facts()
  for i, fact in ipairs(self:facts()) do
    if not before[i] or before[i].name ~= fact.name then return fact.name .. " is new" end
    if before[i].text ~= fact.text then
      return ("%s went from %s to %s"):format(fact.name, before[i].text, fact.text)
    end
  end
  return "the layout or identity of an argument changed"
end

return Signature
