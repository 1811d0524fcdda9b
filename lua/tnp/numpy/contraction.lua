-- The tensor contractions behind einsum, done two arrays at a time. A term is an array and its labels: a string
-- with a character for each axis.
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"

local raise = errors.raise

local REPEATED = "(.).*%1"
local STORE_COST = 8 -- of an element of an intermediate result, in multiplications
local MOST_SEARCHED = 4 -- up to this many terms, every order is tried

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

---The two terms to multiply next, and the cost. For a few terms it tries every order. For more it is greedy,
---and leaves outer products for last, since they only make the result larger.
---@param terms { labels: string }[]
---@param output string
---@param lengths table<string, integer>
---@return integer first, integer second, number cost
local function cheapest_pair(terms, output, lengths)
  local first, second, least, best_is_outer = 1, 2, math.huge, true
  for i = 1, #terms - 1 do
    for j = i + 1, #terms do
      local extra, others = without(terms[j].labels, terms[i].labels), shapes.splice(terms, j, 1, {})
      local involved = terms[i].labels .. extra
      others[i] = { labels = within(involved, labels_needed(others, output, i)) }
      local cost = size_of(involved, lengths) + STORE_COST * size_of(others[i].labels, lengths)
      local is_outer = #terms > MOST_SEARCHED and extra == terms[j].labels
      if #terms <= MOST_SEARCHED and #others > 1 then
        cost = cost + select(3, cheapest_pair(others, output, lengths))
      end
      if best_is_outer and not is_outer or is_outer == best_is_outer and cost < least then
        first, second, least, best_is_outer = i, j, cost, is_outer
      end
    end
  end
  return first, second, least
end

---@param given tnp.Term[]
---@param output string
---@param dtype tnp.DType
---@return tnp.Array
local function contract(given, output, dtype)
  local lengths, terms = lengths_of(given), {}
  local is_computed = #given > 1 or without(given[1].labels, output) ~= ""
  for i, term in ipairs(given) do
    local array = dtype.narrow and ops.cast(term.array, dtypes.float32) or term.array
    terms[i] = simplified({ array = array, labels = term.labels }, lengths)
  end
  for i, term in ipairs(terms) do
    terms[i] = summed(term, labels_needed(terms, output, i))
  end
  while #terms > 1 do
    local first, second = 1, 2
    if #terms > 2 then
      first, second = cheapest_pair(terms, output, lengths)
    end
    local b = table.remove(terms, second)
    terms[first] = product(terms[first], b, labels_needed(terms, output, first), lengths)
  end
  local result = terms[1]
  if is_computed and result.labels == output then return ops.cast(result.array, dtype) end
  return ops.copy(ops.transpose(result.array, axes_of(result, output)), dtype)
end

local contraction = { REPEATED = REPEATED, without = without }

---Large operands run as one program, in which stacks of small products are unrolled and fused.
---@param terms tnp.Term[] all of one type
---@param output string
---@param dtype tnp.DType
---@return tnp.Array
function contraction.run(terms, output, dtype)
  local size = 0
  for _, term in ipairs(terms) do
    size = size + term.array._size
  end
  return fusing.call(#terms > 1 and size or 0, contract, terms, output, dtype)
end

return contraction
