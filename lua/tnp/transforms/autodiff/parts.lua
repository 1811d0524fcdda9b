-- Derivatives of the primitives that read or write a small part of an array. Their usual rules make an array
-- of the whole size, which in a loop over rows would take quadratic time.
local dispatch = require "tnp.runtime.dispatch"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"
local writes = require "tnp.array.writes"

-- A part is small if the whole is this many times its size.
local RATIO = 8

---By primitive name. Each takes the gradient of the entry's result, and returns false to use the usual rule.
---@type table<string, fun(pass: tnp.ReversePass, entry: tnp.TapeEntry, g: tnp.Array, operands: tnp.Array[]): boolean>
local parts = {}

---Follows an entry's first operand up its chain of views, as far as a gradient can be written through them.
---@param pass tnp.ReversePass
---@param entry tnp.TapeEntry
---@return tnp.TapeEntry[] path from the entry to the one whose operand is the outermost array
local function path_to_whole(pass, entry)
  local path = { entry }
  while true do
    local last = path[#path]
    local parent = last.parents[1] --[[@as tnp.TapeEntry]]
    local is_view = parent.primitive and parent.primitive.write_through and not pass.is_source[parent]
    if not is_view or last.primitive.name == "reshape" then return path end
    path[#path + 1] = parent
  end
end

---The gradient of an entry's first operand, as a view to add to.
---@param pass tnp.ReversePass
---@param entry tnp.TapeEntry
---@param g tnp.Array
---@return tnp.Array?
local function operand_gradient(pass, entry, g)
  local path = path_to_whole(pass, entry)
  local top = path[#path]
  if g._size * RATIO > top.operands[1]._size then return nil end
  local view = pass.sums:writable(top.parents[1] --[[@as tnp.TapeNode]], shapes.of(top.operands[1]), g)
  for i = #path, 2, -1 do
    view = view and dispatch.apply(path[i].primitive, path[i].params, { view })
    if view and view._is_view == 0 then return nil end
  end
  return view
end

---Whether a slice covers the whole array. Indexing by lists of positions alone starts with such a slice.
---@param spans tnp.Span[]
---@param x tnp.Array
---@return boolean
local function is_whole(spans, x)
  for axis, span in ipairs(spans) do
    if span[2] ~= shapes.length(x, axis) or span[3] ~= 1 then return false end
  end
  return true
end

---@param pass tnp.ReversePass
---@param node tnp.TapeNode|false
---@param g tnp.Array
---@return true
local function pass_unchanged(pass, node, g)
  if not pass.leads_to_source[node] then return true end
  ---@cast node tnp.TapeNode
  if pass.sums.is_private[g] then
    pass:hand_over(node, g)
  else
    pass.sums:add(node, g)
  end
  return true
end

function parts.slice(pass, entry, g, operands)
  if is_whole(entry.params, operands[1]) then return pass_unchanged(pass, entry.parents[1], g) end
  local total = operand_gradient(pass, entry, g)
  if total then writes.accumulate("add", ops.slice(total, entry.params), g) end
  return total ~= nil
end

function parts.gather(pass, entry, g, operands)
  local axis = entry.params.axis
  local unbroadcast = shapes.splice(shapes.of(operands[1]), axis, 1, { shapes.length(g, axis) })
  local total = shapes.has(g, unbroadcast) and operand_gradient(pass, entry, g)
  if total then writes.scatter("scatter_add", total, operands[2], g, axis) end
  return total and true or false
end

---Makes the rule for a primitive that writes its last operand, the patch, into part of its first, the base.
---@param part_size fun(entry: tnp.TapeEntry, g: tnp.Array, operands: tnp.Array[]): integer
---@param erase? fun(entry: tnp.TapeEntry, rest: tnp.Array, operands: tnp.Array[]) if the part is replaced
local function writing(part_size, erase)
  return function(pass, entry, g, operands)
    local sums, last = pass.sums, #operands
    local base, patch = entry.parents[1], entry.parents[last]
    if not pass.leads_to_source[base] or part_size(entry, g, operands) * RATIO > g._size then return false end
    if pass.leads_to_source[patch] then
      local gradients = entry.primitive.vjp(g, operands, entry.result, entry.params, { [last] = true })
      sums:add(patch, ops.copy(gradients[last])) -- It may be a view of what is about to change.
    end
    local rest = sums.is_private[g] and g or ops.copy(g)
    if erase then erase(entry, rest, operands) end
    pass:hand_over(base, rest)
    return true
  end
end

local function patch_size(_, _, operands) return operands[3]._size end

local update_part = writing(
  function(entry, g) return ops.slice(g, entry.params)._size end,
  function(entry, rest) writes.assign(ops.slice(rest, entry.params), 0) end
)

function parts.update(pass, entry, g, operands)
  if is_whole(entry.params, g) and shapes.match(operands[2], g) then
    return pass_unchanged(pass, entry.parents[2], g)
  end
  return update_part(pass, entry, g, operands)
end

parts.scatter = writing(
  patch_size,
  function(entry, rest, operands)
    writes.scatter("scatter", rest, operands[2], ops.zeros_view(operands[3]), entry.params.axis)
  end
)

parts.scatter_add = writing(patch_size)

return parts
