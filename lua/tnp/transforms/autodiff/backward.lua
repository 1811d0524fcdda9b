-- The reverse pass over a recording. It is made of ordinary operations, so the transforms that are
-- open when it runs apply to it too.
local constants = require "tnp.runtime.constants"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local results = require "tnp.transforms.results"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

---@class tnp.ReversePass
---@field recording tnp.Recording
---@field gradients table<tnp.TapeNode, tnp.Array>
---@field leads_to_source table<tnp.TapeNode|false, true>
---@field is_source table<tnp.TapeNode, true>
---@field writes table<tnp.Array, tnp.TapeEntry> for each root, the earliest write passed so far
local Pass = {}
Pass.__index = Pass

---Finds the nodes that depend on a source, so that no other gradient is computed.
function Pass:mark_paths()
  local leads = self.leads_to_source
  for _, entry in ipairs(self.recording.entries) do
    local depends = false
    for i = 1, entry.primitive and #entry.operands or 0 do
      depends = depends or leads[entry.parents[i]]
    end
    if depends and entry.children then
      for _, child in ipairs(entry.children) do
        if child then leads[child] = true end
      end
    elseif depends then
      leads[entry] = true
    end
  end
end

---@param node tnp.TapeNode
---@param gradient tnp.Array
function Pass:accumulate(node, gradient)
  local so_far = self.gradients[node]
  self.gradients[node] = so_far and ops.add(so_far, gradient) or gradient
end

---The gradient of a node, which is complete once the pass has reached its entry.
---@param node tnp.TapeNode|false
---@return tnp.Array|false
function Pass:take(node)
  local gradient = node and self.gradients[node]
  if node and not self.is_source[node] then self.gradients[node] = nil end
  return gradient or false
end

---@param x tnp.Array
---@param version integer
---@return tnp.Array?
function Pass:before_write(x, version)
  local write, origin = self.writes[x], self.recording.aliases.origins[x]
  if write then return write.version == version and write.old_values or nil end
  local base = origin and self:before_write(origin.base, version)
  if not base then return nil end
  if origin.window then return origin.window.read(base) end
  return dispatch.apply(origin.primitive, origin.params, { base })
end

---The arrays with the values that they had. Where those are gone, a stand-in raises an error if used.
---@param arrays tnp.Array[]
---@param versions integer[]
---@param skipped integer how many versions come before theirs
---@return tnp.Array[]
function Pass:as_recorded(arrays, versions, skipped)
  local recorded = arrays
  for i = 1, #arrays do
    local x, version = arrays[i], versions[skipped + i]
    if self.recording.aliases:version_of(x) ~= version then
      recorded = shapes.splice(recorded, i, 1, { self:before_write(x, version) or storage.lost(x) })
    end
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
function Pass:step(entry)
  local g, primitive = self:incoming(entry), entry.primitive --[[@as tnp.Primitive]]
  if not g then return end
  local operands, result, wanted, any_wanted = entry.operands, entry.result, { false, false }, false
  for i = 1, #operands do
    wanted[i] = self.leads_to_source[entry.parents[i]] or false
    any_wanted = any_wanted or wanted[i]
  end
  if not any_wanted then return end

  if not primitive.linear then
    operands = self:as_recorded(operands, entry.versions, 0)
    result = self:as_recorded(entry.children and result or { result }, entry.versions, #operands)
    if not entry.children then result = result[1] end
  end
  local gradients = primitive.vjp(g, operands, result, entry.params, wanted)
  for i = 1, #operands do
    if wanted[i] and gradients[i] then
      self:accumulate(entry.parents[i] --[[@as tnp.TapeNode]], gradients[i])
    end
  end
end

---@param recording tnp.Recording
---@param x tnp.Array
---@return tnp.TapeNode?
local function present_node(recording, x)
  recording:check_visible(x)
  dispatch.refresh(x)
  return recording.aliases and recording:node_of(x, recording.aliases:version_of(x))
end

---@param recording tnp.Recording
---@param source tnp.Array
---@return tnp.TapeNode
local function source_node(recording, source)
  local node = recording.sources[source] or present_node(recording, source)
  if not node or node.unrecorded then
    errors.raise(
      "the source, %s, was not watched; call tape:watch(source) before using it",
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

---The gradient of each source, as arrays of their own.
---@param recording tnp.Recording
---@param targets tnp.Array[]
---@param seeds (tnp.Array|false)[]? the gradient of each target, or false for none; ones by default
---@param sources tnp.Array[]
---@return tnp.Array[]
local function backward(recording, targets, seeds, sources)
  local pass = { recording = recording, gradients = {}, leads_to_source = {}, is_source = {}, writes = {} }
  setmetatable(pass, Pass)
  local nodes = {}
  for i, source in ipairs(sources) do
    nodes[i] = source_node(recording, source)
    pass.is_source[nodes[i]], pass.leads_to_source[nodes[i]] = true, true
  end
  pass:mark_paths()
  for i, target in ipairs(targets) do
    local node = present_node(recording, target)
    local seed = node and (not seeds and ones_for(target) or seeds and seeds[i])
    if node and seed then pass:accumulate(node, seed) end
  end

  local owned = results.tracker(scopes.tick())
  for i = #recording.entries, 1, -1 do
    local entry = recording.entries[i]
    if entry.overwritten then
      pass.writes[entry.overwritten] = entry
    else
      pass:step(entry)
    end
  end

  local gradients = {}
  for i, source in ipairs(sources) do
    local gradient = pass.gradients[nodes[i]]
    gradients[i] = gradient and results.own(owned, ops.conform(gradient, source)) or ops.zeros_like(source)
  end
  return gradients
end

return backward
