-- Arrays as text, in NumPy's layout.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local ffi = require "ffi"
local ops = require "tnp.primitives"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local values = require "tnp.array.values"

local printing = {}

local options = { precision = 8, threshold = 1000, edgeitems = 3, linewidth = 75, suppress = false }

---@class tnp
local M, takes = api.module()
printing.public = M

takes.set_printoptions = "precision?, threshold?, edgeitems?, linewidth?, suppress?"
---Changes how arrays print. An option that is not given stays as it is.
---
---    tnp.set_printoptions { precision = 2 }
---    print(tnp.sqrt { 2, 3 }) --> [1.41 1.73]
---    tnp.set_printoptions { precision = 8 }
---@param precision? integer|table the most decimals to show; 8 by default
---@param threshold? number an array with more elements than this is shown without its middle; 1000 by default
---@param edgeitems? integer how many elements are then shown at each end of an axis; 3 by default
---@param linewidth? integer the longest line; 75 by default
---@param suppress? boolean true to print small numbers without an exponent; false by default
function M.set_printoptions(precision, threshold, edgeitems, linewidth, suppress)
  options = {
    precision = math.min(arguments.count(precision, "precision", options.precision), 99),
    threshold = arguments.number(threshold, "threshold", options.threshold),
    edgeitems = arguments.count(edgeitems, "edgeitems", options.edgeitems),
    linewidth = arguments.count(linewidth, "linewidth", options.linewidth),
    suppress = arguments.flag(suppress, "suppress", options.suppress),
  }
end

local function is_finite(number) return number - number == 0 end

---Whether `text` is nearer to `number` than to any other value of its float type.
---@param text string
---@param number number
---@param dtype tnp.DType
---@return boolean
local function identifies(text, number, dtype)
  local parsed = tonumber(text) --[[@as number]]
  if dtype == dtypes.float64 then return parsed == number end
  if dtype == dtypes.float32 then return tonumber(ffi.new("float", parsed)) == number end
  local _, exponent = math.frexp(number)
  return math.abs(parsed - number) < 2 ^ (math.max(exponent, -13) - 12)
end

---The shortest text in a style ("f" or "e") that identifies a number, with at most `most` decimals.
---@return string whole, string decimals, string exponent
local function shortest(number, dtype, style, most)
  local text
  for decimals = 0, most do
    text = ("%." .. decimals .. style):format(number)
    if identifies(text, number, dtype) then break end
  end
  local whole, decimals, exponent = text:match "^(-?%d+)%.?(%d*)(.*)$"
  return whole, (decimals:gsub("0+$", "")), exponent
end

local function nonfinite_text(number)
  if number ~= number then return "nan" end
  return number > 0 and "inf" or "-inf"
end

---A float on its own, as Python prints it.
local function float_text(number, dtype)
  if not is_finite(number) then return nonfinite_text(number) end
  local magnitude = math.abs(number)
  if magnitude ~= 0 and (magnitude < 1e-4 or magnitude >= 1e16) then
    local whole, decimals, exponent = shortest(number, dtype, "e", 17)
    return whole .. (decimals == "" and "" or ".") .. decimals .. exponent
  end
  local whole, decimals = shortest(number, dtype, "f", 21)
  return whole .. "." .. (decimals == "" and "0" or decimals)
end

---@param numbers number[]
---@return boolean
local function needs_exponents(numbers)
  local least, greatest = math.huge, 0
  for _, number in ipairs(numbers) do
    if is_finite(number) and number ~= 0 then
      least, greatest = math.min(least, math.abs(number)), math.max(greatest, math.abs(number))
    end
  end
  return greatest >= 1e8 or not options.suppress and (least < 1e-4 or greatest / least > 1e3)
end

---Floats in one style, padded on the right so that their points line up.
---@param numbers number[]
---@param dtype tnp.DType
---@param suffix string
---@param signed boolean
---@return string[]
local function float_column(numbers, dtype, suffix, signed)
  local style, parts, most = needs_exponents(numbers) and "e" or "f", {}, 0
  for i, number in ipairs(numbers) do
    parts[i] = is_finite(number) and { shortest(number, dtype, style, options.precision) }
    most = math.max(most, parts[i] and #parts[i][2] or 0)
  end
  local texts = {}
  for i, number in ipairs(numbers) do
    local text = nonfinite_text(number) .. suffix
    if parts[i] then
      local whole, decimals, exponent = unpack(parts[i])
      local padding = most - #decimals
      text = whole .. "." .. decimals
      text = text
        .. (style == "e" and ("0"):rep(padding) .. exponent .. suffix or suffix .. (" "):rep(padding))
    end
    texts[i] = signed and not text:find "^%-" and "+" .. text or text
  end
  return texts
end

---@param texts string[]
---@param width integer at least
---@return string[]
local function right_aligned(texts, width)
  for _, text in ipairs(texts) do
    width = math.max(width, #text)
  end
  for i, text in ipairs(texts) do
    texts[i] = (" "):rep(width - #text) .. text
  end
  return texts
end

local function exact_text(value)
  if type(value) == "boolean" then return value and "True" or "False" end
  return type(value) == "number" and ("%.0f"):format(value) or (tostring(value):gsub("U?LL", ""))
end

---@param elements any[]
---@param dtype tnp.DType
---@return string[] of one width
local function column(elements, dtype)
  if dtype.kind == "f" then return right_aligned(float_column(elements, dtype, "", false), 0) end
  local texts, imaginary = {}, {}
  for i, element in ipairs(elements) do
    texts[i] = dtype.kind == "c" and element.re or exact_text(element)
    imaginary[i] = dtype.kind == "c" and element.im or nil
  end
  if dtype.kind ~= "c" then return right_aligned(texts, dtype.kind == "b" and 5 or 0) end
  texts = column(texts, dtypes.real(dtype))
  for i, text in ipairs(right_aligned(float_column(imaginary, dtypes.real(dtype), "j", true), 0)) do
    texts[i] = texts[i] .. text
  end
  return texts
end

---@param x tnp.Array 0-d
---@return string
local function scalar_text(x)
  local value, dtype = values.item(x), dtypes.of(x)
  if dtype.kind == "f" then return float_text(value, dtype) end
  if dtype.kind ~= "c" then return exact_text(value) end
  local real = float_text(value.re, dtypes.real(dtype)):gsub("%.0$", "")
  local imaginary = float_text(value.im, dtypes.real(dtype)):gsub("%.0$", "")
  if real == "0" then return imaginary .. "j" end
  return ("(%s%s%sj)"):format(real, imaginary:find "^%-" and "" or "+", imaginary)
end

---The edges of a large array, and which axes lost their middle.
---@param x tnp.Array
---@return tnp.Array, boolean[]
local function shortened(x)
  local is_cut, is_large, edge = {}, x._size > options.threshold, options.edgeitems
  for axis, length in ipairs(shapes.of(x)) do
    is_cut[axis] = is_large and length > 2 * edge
    if is_cut[axis] then
      x =
        ops.concatenate({ ops.narrow(x, axis, 1, edge), ops.narrow(x, axis, length - edge + 1, edge) }, axis)
    end
  end
  return x, is_cut
end

---@param words string[]
---@param indent integer
---@return string
local function wrapped(words, indent)
  local lines, line = {}, nil
  for _, word in ipairs(words) do
    if line and indent + #line + 1 + #word > options.linewidth - indent then
      lines[#lines + 1], line = line:gsub("%s+$", ""), nil
    end
    line = line and line .. " " .. word or word
  end
  lines[#lines + 1] = line
  return table.concat(lines, "\n" .. (" "):rep(indent))
end

---@param x tnp.Array
---@return string
local function array_text(x)
  if x._size == 0 then return "[]" end
  if x._ndim == 0 then return scalar_text(x) end
  local shown, is_cut = shortened(x)
  local texts, taken = column(values.tolist(ops.ravel(shown)), dtypes.of(x)), 0

  local function block(axis)
    if axis > x._ndim then
      taken = taken + 1
      return texts[taken]
    end
    local parts = {}
    for i = 1, shapes.length(shown, axis) do
      parts[i] = block(axis + 1)
    end
    if is_cut[axis] then table.insert(parts, options.edgeitems + 1, "...") end
    if axis == x._ndim then return "[" .. wrapped(parts, axis) .. "]" end
    return "[" .. table.concat(parts, ("\n"):rep(x._ndim - axis) .. (" "):rep(axis)) .. "]"
  end
  return block(1)
end

---@param x tnp.Array
---@return string
function printing.text(x)
  if storage.is_stored(x) and not dispatch.is_hidden(x) then return scopes.aside(array_text, x) end
  local state = (storage.is_stored(x) or storage.is_placeholder(x)) and "traced" or "freed"
  return ("<%s %s array of shape %s>"):format(state, dtypes.of(x), shapes.text_of(x))
end

return printing
