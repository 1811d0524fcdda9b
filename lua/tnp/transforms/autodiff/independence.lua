-- A conservative test, from the recorded operations and their shapes, that each row of a target depends only on
-- the same row of a source. It lets `batch_jacobian` skip its numerical check.
local elementwise = require "tnp.primitives.elementwise"
local shapes = require "tnp.runtime.shapes"

---The axis of the result that an axis of an operand becomes, or nil if positions along it may be mixed.
---@alias tnp.AxisRule fun(entry: tnp.TapeEntry, operand: tnp.Array, axis: integer, number: integer): integer?

---@type tnp.AxisRule
local function broadcast(entry, operand, axis)
  local moved = axis + entry.result._ndim - operand._ndim
  return shapes.length(entry.result, moved) == shapes.length(operand, axis) and moved or nil
end

---@type tnp.AxisRule
local function reduction(entry, _, axis)
  local mask, moved = entry.params.mask, axis
  for earlier = 1, axis do
    local is_reduced = bit.band(mask, bit.lshift(1, earlier - 1)) ~= 0
    if is_reduced and earlier == axis then return nil end
    if is_reduced and not entry.params.keepdims then moved = moved - 1 end
  end
  return moved
end

---@type table<string, tnp.AxisRule>
local RULES = { cast = broadcast, broadcast = broadcast, sum = reduction, max = reduction, min = reduction }

function RULES.reshape(entry, operand, axis)
  local before, shape = shapes.size(shapes.of(operand), 1, axis - 1), shapes.of(entry.result)
  for moved, length in ipairs(shape) do
    if length == shapes.length(operand, axis) and shapes.size(shape, 1, moved - 1) == before then
      return moved
    end
  end
end

function RULES.transpose(entry, _, axis)
  for moved, from in ipairs(entry.params) do
    if from == axis then return moved end
  end
end

function RULES.matmul(entry, operand, axis, number)
  local summed = number == 1 and operand._ndim or operand._ndim - 1
  return axis ~= summed and broadcast(entry, operand, axis, number) or nil
end

---@param entry tnp.TapeEntry
---@param axes table<tnp.TapeNode|false, integer|false>
---@return integer|false|nil axis nil if it does not depend on the source, and false if rows may have mixed
local function axis_of_result(entry, axes)
  local name, found = entry.primitive.name, nil
  local rule = not entry.children and (RULES[name] or elementwise.primitives[name] and broadcast)
  for number, operand in ipairs(entry.operands) do
    local axis = axes[entry.parents[number]]
    if axis ~= nil then
      local moved = axis and rule and rule(entry, operand, axis, number)
      if not moved or found and found ~= moved then return false end
      found = moved
    end
  end
  return found
end

---@param recording tnp.Recording
---@param target tnp.Array
---@param source tnp.Array
---@return boolean is_proven
local function rows_are_independent(recording, target, source)
  local start = recording.sources[source] or recording.nodes[source] or false
  ---@type table<tnp.TapeNode|false, integer|false>
  local axes = { [start] = start and 1 or nil }
  for _, entry in ipairs(recording.entries) do
    local axis = axis_of_result(entry, axes)
    for _, node in ipairs(entry.children or { entry }) do
      if node and node ~= start then axes[node] = axis end
    end
  end
  local axis = axes[recording.nodes[target] or false]
  return axis == nil or axis == 1
end

return rows_are_independent
