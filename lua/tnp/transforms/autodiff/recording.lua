-- The transform layer behind every derivative: it records the primitives that depend on a watched array.
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local memory = require "tnp.runtime.memory"
local ops = require "tnp.primitives"
local raw_pairs = require "tnp.base.raw_pairs"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

local issue, raise = dispatch.issue, errors.raise

---One value of an array. Gradients are kept by node, since a write gives an array a new value.
---@class tnp.TapeNode
---@field version integer of the array while it has this value
---@field primitive tnp.Primitive? that made it, if it is an entry
---@field unrecorded boolean? it was watched after the last recording

---One recorded primitive. A large array whose values the derivative does not read is replaced by a placeholder,
---so that it can be freed.
---@class tnp.TapeEntry: tnp.TapeNode
---@field primitive tnp.Primitive
---@field params table?
---@field operands tnp.Array[]
---@field parents (tnp.TapeNode|false)[] of each operand
---@field versions (integer|false)[] of each operand, then of each result; false if its values are not read
---@field result any with one result, the entry is its own node
---@field children (tnp.TapeNode|false)[]? of each result, if they are a list

---@class tnp.Recording: tnp.Layer
---@field entries tnp.TapeEntry[]
---@field nodes table<tnp.Array, tnp.TapeNode> the present value of each array that is followed
---@field sources table<tnp.Array, tnp.TapeNode> the value of each watched array when it was watched
---@field depth integer how many of its recordings are open
---@field periods integer[] the clock at the start and the end of each recording
---@field viewed table<tnp.Array, true>? the roots of watched views
---@field filled table<number, tnp.Array>? outer arrays that followed values were written to, by storage id
---@field needed table<tnp.Array, table<tnp.Array, true>>? by root, the arrays that entries[1..scanned] read
---@field scanned integer
---@field saved table<tnp.Array, table<integer, tnp.Array>>? copies of those that were overwritten, by version
---@field lookout tnp.Lookout?
---@field is_spent boolean? a reverse pass has released its values
local Recording = { hides_values = false }
Recording.__index = Recording

local WEAK_KEYS = { __mode = "k" }

---@return tnp.Recording
function Recording.new()
  local nodes = setmetatable({}, WEAK_KEYS)
  return setmetatable(
    { entries = {}, nodes = nodes, sources = {}, periods = {}, depth = 0, scanned = 0 },
    Recording
  )
end

---Refuses an array that is traced or mapped by a map or a loop that was opened inside this recording.
---@param x tnp.Array
function Recording:check_visible(x)
  local stack = self.depth > 0 and scopes.current().stack or nil
  local hidden = false
  while stack and stack.layer ~= self do
    hidden = hidden or stack.layer.hides_values and stack.layer:follows(x)
    stack = stack.below
  end
  if stack and hidden then raise "this tape records outside the map or loop; make a tape inside it" end
end

---@param x tnp.Array an inexact one
function Recording:watch(x)
  storage.check_usable(x)
  local stack = scopes.current().stack
  if stack then
    self:check_visible(x)
    dispatch.refresh(x)
    local root = stack.layer.aliases:root_of(x)
    if not rawequal(root, x) then
      self.viewed = self.viewed or {}
      self.viewed[root] = true
    end
  end
  local node = self.nodes[x] or { version = self.depth > 0 and self.aliases:version_of(x) or -1 }
  node.unrecorded = self.depth == 0 and not self.nodes[x] or node.unrecorded
  self.nodes[x], self.sources[x] = node, self.sources[x] or node
end

---@param self tnp.Recording
local function end_recording(self, ...)
  self.depth = self.depth - 1
  self.periods[#self.periods + 1] = scopes.tick()
  return scopes.unprotect(...)
end

---Calls `fn(...)` with this layer on top of the stack.
---@param fn function
function Recording:record(fn, ...)
  if self.depth > 0 and dispatch.is_open(scopes.current().stack, self) then return fn(...) end
  for x, source in raw_pairs(self.sources) do
    source.unrecorded, self.nodes[x] = false, self.nodes[x] or source
  end
  self.depth = self.depth + 1
  self.periods[#self.periods + 1] = scopes.tick()
  self.birth = self.periods[1]
  return end_recording(self, dispatch.protect({ layer = self }, fn, ...))
end

---Whether `x` was made during one of the recordings.
---@param x tnp.Array
---@return boolean
function Recording:saw_made(x)
  for i = 1, #self.periods, 2 do
    if x._birth >= self.periods[i] and x._birth < (self.periods[i + 1] or math.huge) then return true end
  end
  return false
end

---The node for the present value of `x`, if that depends on a watched array.
---@param x tnp.Array
---@param version integer its present one
---@return tnp.TapeNode?
function Recording:node_of(x, version)
  local filled = self.filled and storage.is_stored(x) and self.filled[storage.id(x)]
  if filled and not rawequal(filled, self.aliases:root_of(x)) then
    raise "the tape cannot follow a write into a view made before it began; use x:at(index):set(value)"
  end
  local node = self.nodes[x]
  if not node or node.version == version then return node end

  -- It was overwritten while this layer was not recording. That is harmless only for a source.
  node = self.sources[x]
  if not node then
    storage.check_usable(x)
    raise "an array that the tape follows was overwritten outside `record`; use x:at(index):set(value)"
  end
  node.version, self.nodes[x] = version, node
  return node
end

function Recording:follows(x) return self:node_of(x, self.aliases:version_of(x)) ~= nil end

---@param x tnp.Array
---@return tnp.Array
local function without_values(x) return storage.is_large(x) and storage.placeholder_like(x) or x end

---Takes out of an entry the values that its derivative does not read.
---@param entry tnp.TapeEntry
local function drop_unread(entry)
  local applied, operands, versions = entry.primitive, entry.operands, entry.versions
  if not (applied.linear or applied.reads) then return end
  for i = 1, #operands do
    if applied.linear or not applied.reads(i, entry.parents) then
      versions[i] = false
      local stand_in = without_values(operands[i])
      if not rawequal(stand_in, operands[i]) then
        entry.operands = entry.operands == operands and shapes.join(operands) or entry.operands
        entry.operands[i] = stand_in
      end
    end
  end
  for i = #operands + 1, #versions do
    versions[i] = false
  end
  if not entry.children then entry.result = without_values(entry.result) end
end

---@param entry tnp.TapeEntry
function Recording:add_results(entry)
  local result, versions, count = entry.result, entry.versions, #entry.operands
  if entry.primitive.describe then
    entry.children = {}
    for i, x in ipairs(result) do
      versions[count + i] = self.aliases:version_of(x)
      entry.children[i] = dtypes.of(x).inexact and { version = versions[count + i] }
      self.nodes[x] = entry.children[i] or nil
    end
  elseif dtypes.of(result).inexact then
    entry.version = self.aliases:version_of(result._is_view ~= 0 and entry.operands[1] or result)
    versions[count + 1] = entry.version
    self.nodes[result] = entry
  else
    return
  end
  drop_unread(entry)
  self.entries[#self.entries + 1] = entry
end

---Notes the node and the version of operand `i`, and returns whether it is followed.
---@return boolean
function Recording:look_up(operands, i, parents, versions)
  versions[i] = self.aliases:version_of(operands[i])
  parents[i] = self:node_of(operands[i], versions[i]) or false
  return parents[i] ~= false
end

function Recording:apply(below, applied, params, operands, device)
  local result = issue(below, applied, params, operands, device)
  if applied.has_no_gradient then return result end

  local parents, versions = { false, false }, { false, false, false }
  local is_followed = self:look_up(operands, 1, parents, versions)
  is_followed = operands[2] and self:look_up(operands, 2, parents, versions) or is_followed
  for i = 3, #operands do
    is_followed = self:look_up(operands, i, parents, versions) or is_followed
  end
  for i = 1, self.lookout and #operands or 0 do
    self.lookout:check(operands[i], parents[i], applied.view and result._is_view ~= 0 and result)
  end
  if is_followed then
    self:add_results {
      primitive = applied,
      params = params,
      operands = operands,
      parents = parents,
      versions = versions,
      result = result,
      version = 0,
    }
  end
  return result
end

---Indexes, by root, the arrays whose values are read by the entries added since the last scan.
function Recording:scan_entries()
  local needed = self.needed or {}
  for i = self.scanned + 1, #self.entries do
    local entry = self.entries[i]
    for j, x in ipairs(shapes.join(entry.operands, entry.children and entry.result or { entry.result })) do
      local root = entry.versions[j] and self.aliases:root_of(x)
      if root then
        needed[root] = needed[root] or {}
        needed[root][x] = true
      end
    end
  end
  self.needed, self.scanned = needed, #self.entries
end

---Before an array that the function made is overwritten, saves copies of the views that a derivative will read.
---An outer array is not saved: `gradient` raises an error if it needs the old values.
function Recording:before_write(root)
  if self.viewed and self.viewed[root] then
    raise "the tape cannot follow a write to an array that is being differentiated; use x:at(index):set(value)"
  end
  self:scan_entries()
  local views = root._birth >= self.birth and self.needed[root]
  if not views then return end
  self.needed[root], self.saved = nil, self.saved or {}
  for x in raw_pairs(views) do
    self.saved[x] = self.saved[x] or {}
    self.saved[x][self.aliases:version_of(x)] = ops.copy(x, nil, x._device)
  end
end

---An array with the values that `x` had. If those are gone, a stand-in that raises an error when it is used.
---@param x tnp.Array
---@param version integer
---@return tnp.Array
function Recording:values_at(x, version)
  if self.aliases:version_of(x) == version then return x end
  return self.saved and self.saved[x] and self.saved[x][version] or storage.lost(x)
end

---Releases the arrays of an entry that no reverse pass will need again.
---@param number integer
function Recording:let_go(number)
  local entry = self.entries[number]
  -- The user may still hold the result, so it cannot be freed here. Charging its size hastens the collector.
  local result = entry.result
  if not entry.children and storage.is_large(result) then memory.charge(result._size * result._itemsize) end
  entry.operands, entry.result = nil, nil
end

function Recording:rebind(x, value)
  self.nodes[x] = self.nodes[value]
  if self.nodes[x] and x._birth < self.birth and storage.is_stored(x) then
    self.filled = self.filled or {}
    self.filled[storage.id(x)] = self.aliases:root_of(x)
  end
  return false
end

function Recording:after_rebind(x)
  if self.nodes[x] then self.nodes[x].version = self.aliases:version_of(x) end
end

return Recording
