-- Parses einsum's notations into labelled terms for contraction.lua. The axes of an ellipsis are labelled with
-- control characters, numbered from the right so that they line up as in broadcasting.
local api = require "tnp.base.api"
local contraction = require "tnp.numpy.contraction"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local keywords = require "tnp.numpy.keywords"
local raw_pairs = require "tnp.base.raw_pairs"
local shapes = require "tnp.runtime.shapes"
local types = require "tnp.numpy.types"

local raise = errors.raise

---@class tnp
local M, takes = api.module()

---@param text string
---@return string before, string dots, string after
local function split_at_dots(text)
  local before, dots, after = text:match "^([A-Za-z]*)(%.*)([A-Za-z]*)$"
  if dots ~= "" and dots ~= "..." then raise("%q is not letters with at most one ellipsis", text) end
  return before, dots, after
end

---@param count integer
---@return string
local function unnamed(count) return string.char(unpack(shapes.range(1, count))):reverse() end

---With no arrow, the labels that occur once, in alphabetical order.
---@param named string
---@return string
local function implicit_output(named)
  local once = {}
  for label in named:gmatch "%a" do
    if select(2, named:gsub(label, "")) == 1 then once[#once + 1] = label end
  end
  table.sort(once)
  return "..." .. table.concat(once)
end

---@param subscripts string
---@param arrays tnp.Array[]
---@return tnp.Term[] terms, string output
local function parse(subscripts, arrays)
  subscripts = subscripts:gsub("%s", "")
  local inputs, output = subscripts:match "^(.-)%->(.*)$"
  inputs = inputs or subscripts
  local count = select(2, inputs:gsub(",", "")) + 1
  if count ~= #arrays then raise("%q has %d terms, but there are %d operands", subscripts, count, #arrays) end

  local terms, most_unnamed = {}, 0
  for text in (inputs .. ","):gmatch "(.-)," do
    local array = arrays[#terms + 1]
    local before, dots, after = split_at_dots(text)
    local spare = array._ndim - #before - #after
    if spare < 0 or spare > 0 and dots == "" then
      raise("%q does not fit operand %d, of shape %s", text, #terms + 1, array.shape)
    end
    terms[#terms + 1] = { array = array, labels = before .. unnamed(spare) .. after }
    most_unnamed = math.max(most_unnamed, spare)
  end

  local before, dots, after = split_at_dots(output or implicit_output(inputs))
  if dots == "" and most_unnamed > 0 then raise("the output of %q needs an ellipsis too", subscripts) end
  local named = before .. after
  local unknown = contraction.without(named, inputs)
  if unknown ~= "" then raise("the output has %q, which no operand has", unknown) end
  if named:find(contraction.REPEATED) then
    raise("the output has %q twice", named:match(contraction.REPEATED))
  end
  return terms, before .. unnamed(most_unnamed) .. after
end

local LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

---@param sublist any
---@return string
local function letters_of(sublist)
  local letters = {}
  for i, label in ipairs(type(sublist) == "table" and sublist or shapes.wholes(sublist, "a label")) do
    local number = label ~= "..." and shapes.whole(label, "a label")
    if number and (number < 0 or number >= #LETTERS) then raise("a label is from 0 to 51, not %d", number) end
    letters[i] = number and LETTERS:sub(number + 1, number + 1) or "..."
  end
  return table.concat(letters)
end

---The subscripts and operands of a call in which a list of labels follows each operand.
---@param given any[]
---@return string, tnp.ArrayLike[]
local function from_sublists(given)
  if #given < 2 then
    raise 'takes subscripts such as "ij,jk->ik" first, or a list of labels after each operand'
  end
  local operands, texts = {}, {}
  for i = 1, #given / 2 do
    operands[i], texts[i] = given[2 * i - 1], letters_of(given[2 * i])
  end
  return table.concat(texts, ",") .. (#given % 2 == 1 and "->" .. letters_of(given[#given]) or ""), operands
end

---@return string subscripts, tnp.ArrayLike[] operands, table<string, any> keywords
local function parse_call(...)
  local given, options = api.variadic({ "optimize", "dtype", "casting", "order" }, ...)
  if type(given[1]) == "string" then return table.remove(given, 1), given, options end
  local is_empty = select(#given + 1, ...)
  for _ in raw_pairs(options) do
    is_empty = false
  end
  if is_empty then table.insert(given, {}) end -- It is the labels of a 0-d array, and not keywords.
  local subscripts, operands = from_sublists(given)
  return subscripts, operands, options
end

takes.einsum = "subscripts, ..."
---A sum of products in Einstein's notation, such as `"ij,jk->ik"`. Each letter names an axis, and those that
---are not after the arrow are summed over. In place of the subscripts, each operand can be followed by a list
---of labels for its axes, from 0 to 51 or "...". The labels of the result may then come last.
---
---The keywords `dtype` and `order` are as for `add`, and so is `casting`, which is "safe" by default.
---`optimize` is accepted, and is always on.
---
---    local a = tnp.array { { 1, 2 }, { 3, 4 } }
---    print(tnp.einsum("ij,j->i", a, { 10, 1 })) --> [12. 34.]
---    print(tnp.einsum("ii", a)) --> 5.0
---@param ... string|tnp.ArrayLike the operands, then the keywords
---@return tnp.Array
function M.einsum(...)
  local subscripts, operands, options = parse_call(...)
  local dtype = dtypes.parse(options.dtype, (convert.result_type(operands)))
  for _, operand in ipairs(operands) do
    types.check_cast(operand, dtype, options.casting or "safe")
  end
  local terms, output = parse(subscripts, convert.promote_all(operands, dtype))
  return keywords.in_order(contraction.run(terms, output, dtype), options.order)
end

return M
