-- Jacobians, as one reverse pass mapped over a basis of the target. If the target is much larger than the
-- sources, the basis is that of the sources.
local Mapping = require "tnp.transforms.batching.mapping"
local Recording = require "tnp.transforms.autodiff.recording"
local backward = require "tnp.transforms.autodiff.backward"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local pullbacks = require "tnp.transforms.autodiff.pullbacks"
local rows_are_independent = require "tnp.transforms.autodiff.independence"
local shapes = require "tnp.runtime.shapes"
local tree = require "tnp.runtime.tree"

local join, part = shapes.join, shapes.part

local jacobians = {}

-- A basis of up to this many rows is small, whatever the size of the sources.
local FEW_ROWS = 64

---For each source, its gradients for a batch of seeds, which broadcast against the target.
---@param recording tnp.Recording
---@param target tnp.Array
---@param seeds tnp.Array
---@param sources tnp.Tree
---@return tnp.Array[]
local function gradients_for(recording, target, seeds, sources)
  return Mapping.over(
    function(rows)
      return backward(recording, { target }, { ops.stretch(rows[1], shapes.of(target)) }, sources)
    end,
    { seeds },
    { true },
    shapes.length(seeds, 1)
  )
end

---One-hot seeds for the elements of `shape`, the target's trailing axes: all, or `count` from `first` on.
---@param target tnp.Array
---@param shape tnp.Shape
---@param first? integer
---@param count? integer
---@return tnp.Array
local function basis_of(target, shape, first, count)
  local numbers = ops.iota(shapes.size(shape), target)
  local picked = first and ops.narrow(numbers, 1, first, count --[[@as integer]]) or numbers
  local basis = ops.cast(ops.equal(ops.expand_dims(picked, 2), numbers), dtypes.of(target))
  return ops.reshape(basis, join({ picked._size }, shape))
end

---Whether a derivative of these entries or nodes calls a rule of the user's, which need not be linear.
---@param steps (tnp.TapeEntry|tnp.Node)[]
---@return boolean
local function calls_back(steps)
  for _, step in ipairs(steps) do
    if step.primitive.calls_back then return true end
    for _, body in ipairs(step.params and step.params.bodies or {}) do
      if calls_back(body.nodes) then return true end
    end
  end
  return false
end

---The reverse pass is linear in its seed, so its own Jacobian is the transpose of the one that is wanted.
---@return tnp.Array[] jacobians with one axis for the target's elements
local function by_columns(recording, target, sources)
  local second = Recording.new()
  local seed = pullbacks.watch_afresh(second, ops.zeros_like(target))
  local list = second:record(backward, recording, { target }, { seed }, sources)
  for i, gradient in ipairs(list) do
    local shape = shapes.of(gradient)
    local columns = gradients_for(second, gradient, basis_of(gradient, shape), seed)[1]
    local rows = ops.transpose(ops.reshape(columns, { gradient._size, target._size }))
    list[i] = ops.conform(ops.reshape(rows, join({ target._size }, shape)), gradient)
  end
  return list
end

---@param step integer how many rows to take at a time
---@return tnp.Array[] jacobians with one axis for the target's elements
local function by_rows(recording, target, sources, step)
  local shape = shapes.of(target)
  if step >= target._size then return gradients_for(recording, target, basis_of(target, shape), sources) end
  local list = {}
  for first = 1, target._size, step do
    local basis = basis_of(target, shape, first, math.min(step, target._size + 1 - first))
    for i, rows in ipairs(gradients_for(recording, target, basis, sources)) do
      list[i] = list[i] or {}
      table.insert(list[i], rows)
    end
  end
  for i, pieces in ipairs(list) do
    list[i] = ops.concatenate(pieces, 1)
  end
  return list
end

---A tree like `sources`, of arrays with the target's axes and then the source's.
---@param recording tnp.Recording
---@param target tnp.Array
---@param sources tnp.Tree
---@return tnp.Tree
function jacobians.full(recording, target, sources)
  local columns, is_real = 0, dtypes.of(target).kind == "f"
  for _, source in ipairs(tree.leaves(sources)) do
    columns, is_real = columns + source._size, is_real and dtypes.of(source).kind == "f"
  end
  local step = math.max(FEW_ROWS, 2 * columns)
  local list = target._size > step
      and is_real
      and not calls_back(recording.entries)
      and by_columns(recording, target, sources)
    or by_rows(recording, target, sources, dispatch.is_tracing() and math.huge or step)
  for i, rows in ipairs(list) do
    list[i] =
      ops.copy(ops.reshape(rows, shapes.splice(shapes.of(rows), 1, 1, shapes.of(target))), nil, rows._device)
  end
  return tree.rebuild(sources, list)
end

---Sets of rows, such that for any two rows one set has the first but not the second: for each bit of a row's
---number, those that have it and those that do not.
---@param target tnp.Array
---@return tnp.Array is_member by set and by row
local function separating_sets(target)
  local count = shapes.length(target, 1)
  local numbers, sets = ops.iota(count, target), {}
  for bit_number = 0, math.ceil(math.log(count, 2)) - 1 do
    local has_bit = ops.greater_equal(ops.remainder(numbers, 2 ^ (bit_number + 1)), 2 ^ bit_number)
    table.insert(sets, has_bit)
    table.insert(sets, ops.invert(has_bit))
  end
  return ops.stack(sets, 1)
end

---Tests numerically that rows are independent: seeding some rows must leave the gradient of the others exactly
---0, or NaN where a slope is infinite.
---@return tnp.Array holds
local function stays_in_its_rows(recording, target, source)
  local is_member = separating_sets(target)
  -- Irregular weights, so that the effects of one row on another do not cancel.
  local numbers = ops.cast(ops.iota(target._size, target), dtypes.float32)
  local weights = ops.reshape(ops.cast(ops.sin(numbers) + 2, dtypes.of(target)), shapes.of(target))
  local seeds = ops.where(ops.pad_rank(is_member, target._ndim + 1, 3), weights, 0)
  local gradients = gradients_for(recording, target, seeds, source)[1]
  local is_quiet = ops.invert(ops.greater(ops.absolute(gradients), 0))
  return ops.all(ops.where(ops.pad_rank(is_member, source._ndim + 1, 3), true, is_quiet))
end

---The Jacobian of each row of the target by the same row of the source.
---@param recording tnp.Recording
---@param target tnp.Array
---@param source tnp.Array
---@return tnp.Array
function jacobians.by_row(recording, target, source)
  if target._ndim == 0 or source._ndim == 0 or shapes.length(target, 1) ~= shapes.length(source, 1) then
    errors.raise("shapes %s and %s do not share a first axis", shapes.text_of(target), shapes.text_of(source))
  end
  local row_shape = part(shapes.of(target), 2)
  local rows = gradients_for(recording, target, basis_of(target, row_shape), source)[1]
  if shapes.length(target, 1) > 1 and not rows_are_independent(recording, target, source) then
    local complaint = "a row of the target depends on other rows of the source; use tape:jacobian"
    rows = ops.checked(stays_in_its_rows(recording, target, source), rows, complaint)
  end
  rows = ops.reshape(rows, shapes.splice(shapes.of(rows), 1, 1, row_shape))
  return ops.copy(ops.moveaxis(rows, #row_shape + 1, 1), nil, rows._device)
end

return jacobians
