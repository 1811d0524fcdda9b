-- Einstein summation, as a series of matrix products.
--
-- The labels of an array are a string with a character for each axis. The axes under an ellipsis get
-- control characters, numbered from the right so that they line up as broadcasting has them.
local api = require "tnp.base.api"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"

local raise = errors.raise

---@class tnp
local M, takes = api.module()

local REPEATED = "(.).*%1"

---@class tnp.Term
---@field array tnp.Array
---@field labels string

---@param labels string
---@param label string
---@return integer?
local function axis_of(labels, label) return (labels:find(label, 1, true)) end

---The labels that are among `others`.
---@param labels string
---@param others string
---@return string
local function within(labels, others)
  return (labels:gsub(".", function(label) return axis_of(others, label) and label or "" end))
end

---The labels that are not among `others`.
---@param labels string
---@param others string
---@return string
local function without(labels, others)
  return (labels:gsub(".", function(label) return axis_of(others, label) and "" or label end))
end

---@param labels string
---@param lengths table<string, integer>
---@return tnp.Shape
local function shape_of(labels, lengths)
  local shape = {}
  for axis = 1, #labels do
    shape[axis] = lengths[labels:sub(axis, axis)]
  end
  return shape
end

local function size_of(labels, lengths) return shapes.size(shape_of(labels, lengths)) end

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
  if without(named, inputs) ~= "" then
    raise("the output has %q, which no operand has", without(named, inputs))
  end
  if named:find(REPEATED) then raise("the output has %q twice", named:match(REPEATED)) end
  return terms, before .. unnamed(most_unnamed) .. after
end

---@param terms tnp.Term[]
---@return table<string, integer>
local function lengths_of(terms)
  local lengths = {}
  for _, term in ipairs(terms) do
    for axis, length in ipairs(shapes.of(term.array)) do
      local label = term.labels:sub(axis, axis)
      local known = lengths[label] or 1
      local is_repeat = axis_of(term.labels, label) < axis
      if is_repeat then
        known = shapes.length(term.array, axis_of(term.labels, label) --[[@as integer]])
      end
      if known ~= length and (is_repeat or known ~= 1 and length ~= 1) then
        raise("%q has the lengths %d and %d", label:find "%a" and label or "...", known, length)
      end
      if length ~= 1 or not lengths[label] then lengths[label] = length end
    end
  end
  return lengths
end

---The term with one axis for each label, and none that is only there to broadcast.
---@param term tnp.Term
---@param lengths table<string, integer>
---@return tnp.Term
local function simplified(term, lengths)
  local array, labels = term.array, term.labels
  local first, second, label = labels:find(REPEATED)
  while first and second do
    array = ops.diagonal(ops.moveaxis(ops.moveaxis(array, second, #labels), first, #labels))
    labels = labels:sub(1, first - 1) .. labels:sub(first + 1, second - 1) .. labels:sub(second + 1) .. label
    first, second, label = labels:find(REPEATED)
  end
  for axis = #labels, 1, -1 do
    if shapes.length(array, axis) ~= lengths[labels:sub(axis, axis)] then
      array, labels = ops.squeeze(array, axis), labels:sub(1, axis - 1) .. labels:sub(axis + 1)
    end
  end
  return { array = array, labels = labels }
end

---@param term tnp.Term
---@param labels string
---@return integer[]
local function axes_of(term, labels)
  local axes = {}
  for i = 1, #labels do
    axes[i] = axis_of(term.labels, labels:sub(i, i))
  end
  return axes
end

---The term summed over the labels that are not needed.
---@param term tnp.Term
---@param needed string
---@return tnp.Term
local function summed(term, needed)
  local axes = axes_of(term, without(term.labels, needed))
  if #axes == 0 then return term end
  return {
    array = ops.sum(term.array, axes, false, dtypes.of(term.array)),
    labels = within(term.labels, needed),
  }
end

---The term as a stack of matrices, without a copy if its own layout allows.
---@param term tnp.Term
---@param lengths table<string, integer>
---@return tnp.Array
local function as_matrices(term, batch, rows, columns, lengths)
  if rows ~= "" and columns ~= "" and term.labels == batch .. columns .. rows then
    return ops.matrix_transpose(as_matrices(term, batch, columns, rows, lengths))
  end
  local shape = { size_of(rows, lengths), size_of(columns, lengths) }
  if batch ~= "" then table.insert(shape, 1, size_of(batch, lengths)) end
  return ops.reshape(ops.transpose(term.array, axes_of(term, batch .. rows .. columns)), shape)
end

---@param a tnp.Term
---@param b tnp.Term
---@param needed string the labels to keep, those of the output first
---@param lengths table<string, integer>
---@return tnp.Term
local function product(a, b, needed, lengths)
  local shared = within(a.labels, b.labels)
  -- With the output's first free label on the left, the result seldom needs transposing.
  local leading = within(needed, without(a.labels .. b.labels, shared)):sub(1, 1)
  if leading ~= "" and axis_of(b.labels, leading) then
    a, b = b, a
  end
  local batch, inner = within(shared, needed), without(shared, needed)
  local rows, columns = without(a.labels, shared), without(b.labels, shared)
  local left, right =
    as_matrices(a, batch, rows, inner, lengths), as_matrices(b, batch, inner, columns, lengths)
  local labels = batch .. rows .. columns
  return {
    array = ops.reshape(inner == "" and left * right or ops.matmul(left, right), shape_of(labels, lengths)),
    labels = labels,
  }
end

---The two terms whose product takes the least work. One that sums nothing comes last, as it only grows.
---@param terms tnp.Term[]
---@param lengths table<string, integer>
---@return integer, integer
local function cheapest_pair(terms, lengths)
  local first, second, least, best_shares = 1, 2, math.huge, false
  for i = 1, #terms - 1 do
    for j = i + 1, #terms do
      local extra = without(terms[j].labels, terms[i].labels)
      local work, shares = size_of(terms[i].labels .. extra, lengths), #extra < #terms[j].labels
      if shares and not best_shares or shares == best_shares and work < least then
        first, second, least, best_shares = i, j, work, shares
      end
    end
  end
  return first, second
end

---The labels of the output and of every term but one.
---@param terms tnp.Term[]
---@param output string
---@param skipped? integer
---@return string
local function labels_needed(terms, output, skipped)
  for i, term in ipairs(terms) do
    if i ~= skipped then output = output .. term.labels end
  end
  return output
end

takes.einsum = "subscripts, ..."
---The sum of products that subscripts such as `"ij,jk->ik"` describe. Keyword: `optimize` (always on).
---@param subscripts string
---@param ... tnp.ArrayLike|table
---@return tnp.Array
function M.einsum(subscripts, ...)
  if type(subscripts) ~= "string" then
    raise('takes subscripts such as "ij,jk->ik" first, not %s', errors.show(subscripts))
  end
  local operands = api.variadic({ "optimize" }, ...)
  local dtype = convert.result_type(operands)
  local terms, output = parse(subscripts, convert.promote_all(operands, dtype))
  local lengths, is_computed = lengths_of(terms), #terms > 1 or without(terms[1].labels, output) ~= ""
  for i, term in ipairs(terms) do
    if dtype.narrow then term.array = ops.cast(term.array, dtypes.float32) end
    terms[i] = simplified(term, lengths)
  end
  for i, term in ipairs(terms) do
    terms[i] = summed(term, labels_needed(terms, output, i))
  end
  while #terms > 1 do
    local first, second = cheapest_pair(terms, lengths)
    local b = table.remove(terms, second)
    terms[first] = product(terms[first], b, labels_needed(terms, output, first), lengths)
  end
  local result = terms[1]
  if is_computed and result.labels == output then return ops.cast(result.array, dtype) end
  return ops.copy(ops.transpose(result.array, axes_of(result, output)), dtype)
end

return M
