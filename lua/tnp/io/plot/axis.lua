-- An axis: its range, its ticks, and where a value falls on it.
local arrays = require "tnp.io.arrays"
local errors = require "tnp.base.errors"

local MARGIN = 0.04 -- of the data's range, at each end
local LARGEST = 1e300 -- so that no range overflows

---@class tnp.plot.Axis
---@field name "x"|"y"
---@field is_log boolean
---@field low number the value at its start, or the logarithm of that
---@field high number
---@field start number pixel
---@field pixels_per_unit number
---@field ticks { value: number, text: string }[]
local Axis = {}
Axis.__index = Axis

---Widens the range to hold a finite value.
---@param value number
function Axis:include(value)
  if self.is_log and value <= 0 then
    errors.raise("a logarithmic axis cannot show %s = %s; make such values tnp.nan", self.name, value)
  end
  if math.abs(value) > LARGEST then
    errors.raise("%s = %s is too large to plot; scale it", self.name, value)
  end
  local scaled = self.is_log and math.log10(value) or value
  self.low, self.high = math.min(self.low, scaled), math.max(self.high, scaled)
end

---Whether the range is so narrow that doubles cannot tell one pixel's value from the next.
---@return boolean
function Axis:is_flat()
  local size = math.max(math.abs(self.low), math.abs(self.high))
  return math.abs(self.high - self.low) <= math.max(size * 1e-14, 1 / LARGEST)
end

---Sets the range to the user's limits.
---@param limits any
function Axis:limit(limits)
  local ends = {}
  for i = 1, 2 do
    local value = type(limits) == "table" and limits[i] and arrays.to_save(limits[i], "a limit"):item()
    if type(value) ~= "number" or value ~= value then break end
    self:include(value)
    ends[i] = self.is_log and math.log10(value) or value
  end
  self.low, self.high = ends[1] or 0, ends[2] or ends[1] or 0
  if self:is_flat() then errors.raise("`%slim` must be two different numbers, as in { 0, 1 }", self.name) end
end

---Sets the range to the limits if there are any, or else leaves a margin around what was included.
---@param limits any
---@param keeps_zero boolean whether an end at 0 gets no margin, so that bars stand on the axis
function Axis:settle(limits, keeps_zero)
  if limits then return self:limit(limits) end
  if self.low > self.high then
    self.low, self.high = 0, 1
  end
  local size = math.max(math.abs(self.low), math.abs(self.high))
  local is_flat = self:is_flat()
  local margin = not is_flat and MARGIN * (self.high - self.low)
    or (self.is_log or size < 1 / LARGEST) and 0.5
    or size / 10
  local has_foot = keeps_zero and not is_flat
  if not (has_foot and self.low == 0) then self.low = self.low - margin end
  if not (has_foot and self.high == 0) then self.high = self.high + margin end
end

---Formats a tick's value, with as many digits as the `step` between ticks needs.
---@param value number
---@param step number
---@param largest number on the axis, so that all of its labels have one style
---@return string
local function label(value, step, largest)
  local last_place = math.floor(math.log10(step) + 1e-9)
  local digits = math.floor(math.log10(largest) + 1e-9) - last_place + 1
  -- An exponent saves no room where the labels differ only in their last digits.
  if largest >= 1e-4 and largest < (digits > 4 and 1e15 or 1e7) then
    return ("%." .. math.max(-last_place, 0) .. "f"):format(value)
  end
  if value == 0 then return "0" end
  return (("%." .. math.min(digits - 1, 16) .. "e"):format(value):gsub("%.?0*e%+?(%-?)0*", "e%1"))
end

---Ticks at multiples of a step, which is 1, 2 or 5 times a power of ten.
---@param low number
---@param high number
---@param wanted number about how many
---@return { value: number, text: string }[]
local function round_ticks(low, high, wanted)
  local rough = (high - low) / wanted
  local power = 10 ^ math.floor(math.log10(rough))
  local step = power * (rough > 7 * power and 10 or rough > 3 * power and 5 or rough > 1.4 * power and 2 or 1)
  local ticks, first = {}, math.ceil(low / step - 1e-9)
  for i = 0, math.floor(high / step + 1e-9) - first do
    local value = (first + i) * step
    ticks[i + 1] = { value = value, text = label(value, step, math.max(-low, high)) }
  end
  return ticks
end

---Ticks at powers of ten, and at 2 and 5 times each if there is room.
---@param low number logarithm
---@param high number
---@param wanted number
---@return { value: number, text: string }[]
local function log_ticks(low, high, wanted)
  if high - low < 1 then return round_ticks(10 ^ low, 10 ^ high, wanted) end
  local ticks, stride = {}, math.ceil((high - low) / (1.5 * wanted))
  local is_plain = low > -4 and high < 6
  for exponent = math.floor(low / stride) * stride, high, stride do
    for _, digit in ipairs(3 * (high - low) <= 1.3 * wanted and { 1, 2, 5 } or { 1 }) do
      local value, place = digit * 10 ^ exponent, exponent + math.log10(digit)
      if place >= low - 1e-9 and place <= high + 1e-9 then
        ticks[#ticks + 1] =
          { value = value, text = is_plain and ("%g"):format(value) or digit .. "e" .. exponent }
      end
    end
  end
  return ticks
end

---@param wanted number about how many
function Axis:choose_ticks(wanted)
  local low, high = math.min(self.low, self.high), math.max(self.low, self.high)
  self.ticks = (self.is_log and log_ticks or round_ticks)(low, high, math.max(wanted, 2))
end

---Maps the range onto the pixels from `start` to `finish`.
---@param start number
---@param finish number
function Axis:place(start, finish)
  self.start, self.pixels_per_unit = start, (finish - start) / (self.high - self.low)
end

---@param value number
---@return number
function Axis:pixel(value)
  return self.start + ((self.is_log and math.log10(value) or value) - self.low) * self.pixels_per_unit
end

---@param name "x"|"y"
---@param scale any
---@return tnp.plot.Axis
return function(name, scale)
  if scale and scale ~= "linear" and scale ~= "log" then
    errors.raise('`%sscale` must be "linear" or "log", not %s', name, errors.show(scale))
  end
  return setmetatable({ name = name, is_log = scale == "log", low = math.huge, high = -math.huge }, Axis)
end
