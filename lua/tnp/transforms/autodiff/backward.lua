-- The reverse pass over a recording. It is made of ordinary operations, so the transforms that are
-- open when it runs apply to it too.
local Sums = require "tnp.transforms.autodiff.sums"
local Trace = require "tnp.transforms.compile.trace"
local constants = require "tnp.runtime.constants"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local memory = require "tnp.runtime.memory"
local ops = require "tnp.primitives"
local parts = require "tnp.transforms.autodiff.parts"
local results = require "tnp.transforms.results"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local tree = require "tnp.runtime.tree"

---@class tnp.ReversePass
---@field recording tnp.Recording
---@field sums tnp.Sums
---@field leads_to_source table<tnp.TapeNode|false, true>
---@field is_source table<tnp.TapeNode, true>
---@field reach table<tnp.TapeNode|false, tnp.Array|true>? see `note_reach`; true until a node is first read
---@field later_trace tnp.Trace? the open trace of a compiled function, if the recording is older than it
---@field handed_over tnp.Array? a gradient to mark as private once the current step has released it
local Pass = {}
Pass.__index = Pass

---Finds the nodes that depend on a source, so that no other gradient is computed.
function Pass:mark_paths()
  local leads = self.leads_to_source
  for _, entry in ipairs(self.recording.entries) do
    local depends = false
    for i = 1, #entry.operands do
      depends = depends or leads[entry.parents[i]]
    end
    if depends and entry.children then
      for _, child in ipairs(entry.children) do
        if child then leads[child] = true end
      end
    elseif depends then
      leads[entry] = true
    end
    if depends and (self.reach or entry.primitive.needs_reach) then self:track_reach(entry) end
  end
end

---Has `note_reach` follow the results of a primitive that needs it, and the views and gathers of those.
---@param entry tnp.TapeEntry
function Pass:track_reach(entry)
  local primitive, reach = entry.primitive, self.reach or {}
  self.reach = reach
  for _, child in ipairs(primitive.needs_reach and entry.children or {}) do
    if child then reach[child] = true end
  end
  if (primitive.view or primitive.name == "gather") and reach[entry.parents[1]] then reach[entry] = true end
end

---Counts how often each element of an entry's operands is read. A gradient of 0 does not show that an element
---is unused, since it may only have been multiplied by 0.
---@param entry tnp.TapeEntry
---@param operands tnp.Array[]
function Pass:note_reach(entry, operands)
  local reach = assert(self.reach)
  for i, operand in ipairs(operands) do
    local before, own = reach[entry.parents[i]], reach[entry]
    if before then
      local counts = storage.is_array(own) and self:apply_rule(entry, own, operands, { true, false })[1]
        or ops.full(shapes.of(operand), 1, dtypes.of(operand), operand._device)
      reach[entry.parents[i]] = storage.is_array(before) and ops.add(before, counts) or counts
    end
  end
end

---The gradient of a node, which is complete once the pass has reached its entry.
---@param node tnp.TapeNode|false
---@return tnp.Array|false
function Pass:take(node)
  local sums = self.sums
  if not (node and sums.totals[node]) then return false end
  local gradient = sums.totals[node]
  if self.is_source[node] then
    sums.is_private[gradient] = nil
    sums:count(gradient, 1)
  else
    sums.totals[node] = nil
  end
  return gradient
end

---Adds to a node a gradient that nothing else refers to, so that it may later be updated in place.
---@param node tnp.TapeNode
---@param gradient tnp.Array
function Pass:hand_over(node, gradient)
  if not self.sums.totals[node] then self.handed_over = gradient end
  self.sums:add(node, gradient)
end

---`x` with the values that it had when recorded. If those are lost, a stand-in that raises an error when used.
---@param x tnp.Array
---@param version integer|false false if no derivative reads them
---@return tnp.Array
function Pass:as_recorded(x, version)
  if not version then return x end
  local recorded = self.recording:values_at(x, version)
  if self.later_trace then self.later_trace.pinned[recorded] = storage.writes(recorded) end
  return recorded
end

---@param arrays tnp.Array[]
---@param versions (integer|false)[]
---@param skipped integer the offset of these arrays' entries in `versions`
---@return tnp.Array[]
function Pass:all_as_recorded(arrays, versions, skipped)
  local recorded = arrays
  for i = 1, #arrays do
    local x = self:as_recorded(arrays[i], versions[skipped + i])
    if not rawequal(x, arrays[i]) then recorded = shapes.splice(recorded, i, 1, { x }) end
  end
  return recorded
end

---@param entry tnp.TapeEntry
---@return any g a list if the results are one; false if no gradient has arrived
function Pass:incoming(entry)
  if not entry.children then return self:take(entry) end
  local gradients, any = {}, false
  for i, child in ipairs(entry.children) do
    gradients[i] = self:take(child)
    any = any or gradients[i]
  end
  return any and gradients
end

---@param entry tnp.TapeEntry
---@param g any
---@param operands tnp.Array[]
---@param wanted boolean[]
---@return table gradients
function Pass:apply_rule(entry, g, operands, wanted)
  local primitive, count = entry.primitive, #operands
  local result = entry.children and self:all_as_recorded(entry.result, entry.versions, count)
    or self:as_recorded(entry.result, entry.versions[count + 1])
  if primitive.calls_back and self.later_trace then
    errors.raise "a custom gradient that was recorded before this compiled function cannot run in it; record it inside"
  end
  local reached = primitive.needs_reach and {} or nil
  for i, child in ipairs(reached and entry.children or {}) do
    reached[i] = storage.is_array(self.reach[child]) and self.reach[child]
  end
  local has_temporaries = not (primitive.linear or primitive.calls_back)
  if has_temporaries and self.sums:manages(entry.children and result[1] or g) then
    return memory.scope(primitive.vjp, g, operands, result, entry.params, wanted, reached)
  end
  return primitive.vjp(g, operands, result, entry.params, wanted, reached)
end

---@param entry tnp.TapeEntry
---@param g any
function Pass:propagate(entry, g)
  local primitive, sums, wanted, any_wanted = entry.primitive, self.sums, { false, false }, false
  for i = 1, #entry.operands do
    wanted[i] = self.leads_to_source[entry.parents[i]] or false
    any_wanted = any_wanted or wanted[i]
  end
  if not any_wanted then return end
  local operands = self:all_as_recorded(entry.operands, entry.versions, 0)
  if self.reach then self:note_reach(entry, operands) end
  if parts[primitive.name] and parts[primitive.name](self, entry, g, operands) then return end

  local gradients = self:apply_rule(entry, g, operands, wanted)
  for i = 1, #operands do -- The user may still hold what a custom gradient returned, so never free that.
    if wanted[i] and gradients[i] then sums:count(gradients[i], primitive.calls_back and math.huge or 1) end
  end
  local stays_private = primitive.linear and #operands == 1 and sums.is_private[g]
  for i = 1, #operands do
    local gradient = wanted[i] and gradients[i]
    if gradient then
      local parent = entry.parents[i] --[[@as tnp.TapeNode]]
      sums.is_private[gradient] = nil
      if stays_private and gradient._readonly == 0 then
        self:hand_over(parent, gradient)
      else
        sums:add(parent, gradient)
      end
      sums:count(gradient, -1)
    end
  end
end

---@param entry tnp.TapeEntry
function Pass:step(entry)
  local g = self:incoming(entry)
  if not g then return end
  self:propagate(entry, g)
  for i = 1, entry.children and #g or 1 do
    local taken = g
    if entry.children then taken = g[i] end
    if taken then self.sums:release(taken) end
  end
  if self.handed_over then
    self.sums.is_private[self.handed_over], self.handed_over = true, nil
  end
end

---@param x tnp.Array
---@return tnp.TapeNode?
function Pass:present_node(x)
  local recording = self.recording
  recording:check_visible(x)
  dispatch.refresh(x)
  if self.later_trace then self.later_trace.pinned[x] = self.later_trace.pinned[x] or true end
  return recording.aliases and recording:node_of(x, recording.aliases:version_of(x))
end

---@param source tnp.Array
---@param sources tnp.Tree that it is in
---@return tnp.TapeNode
function Pass:source_node(source, sources)
  if self.later_trace then self.later_trace.pinned[source] = true end
  local node = self.recording.sources[source] or self:present_node(source)
  if not node or node.unrecorded then
    errors.raise(
      "%s, %s, was not watched; call tape:watch on it before using it",
      tree.path_of(source, sources, "the source"),
      errors.show(source)
    )
  end
  return node --[[@as tnp.TapeNode]]
end

---@param target tnp.Array
---@return tnp.Array
local function ones_for(target)
  if target._device ~= 0 then return ops.full(shapes.of(target), 1, dtypes.of(target), target._device) end
  return ops.stretch(constants.scalar(1, dtypes.of(target)), shapes.of(target))
end

---The gradient of each array of `sources`. The results share no memory with anything else.
---@param recording tnp.Recording
---@param targets tnp.Array[]
---@param seeds (tnp.Array|false)[]? the gradient of each target, or false for none; ones by default
---@param sources tnp.Tree
---@param is_last? boolean whether the recording may release each value once the pass has used it
---@return tnp.Array[]
local function backward(recording, targets, seeds, sources, is_last)
  local pass = setmetatable({ recording = recording, leads_to_source = {}, is_source = {} }, Pass)
  local trace, arrays, nodes = Trace.of_compiled(), tree.leaves(sources), {}
  pass.later_trace = trace and (recording.birth or math.huge) < trace.birth and trace or nil
  for i, source in ipairs(arrays) do
    nodes[i] = pass:source_node(source, sources)
    pass.is_source[nodes[i]], pass.leads_to_source[nodes[i]] = true, true
  end
  pass:mark_paths()
  pass.sums = Sums.new()
  for i, target in ipairs(targets) do
    local node = pass:present_node(target)
    local seed = node and (not seeds and ones_for(target) or seeds and seeds[i])
    if node and seed then pass.sums:add(node, seed) end
  end

  recording.is_spent = is_last
  for i = #recording.entries, 1, -1 do
    pass:step(recording.entries[i])
    if is_last then recording:let_go(i) end
  end

  local gradients, owned = {}, results.tracker(pass.sums.birth)
  for i, source in ipairs(arrays) do
    local gradient = pass.sums.totals[nodes[i]]
    gradients[i] = gradient and results.own(owned, ops.conform(gradient, source)) or ops.zeros_like(source)
  end
  return gradients
end

return backward
