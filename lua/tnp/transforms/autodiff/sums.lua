-- Accumulates each node's gradient during a reverse pass.
--
-- A gradient may be shared: that of `a + b` goes unchanged to both operands. A private one can be updated in
-- place, so that reading or writing a row costs the reverse pass only that row's work. A large one is freed as
-- soon as no node holds it, so that the next one reuses memory that is still in the cache.
local dtypes = require "tnp.runtime.dtypes"
local memory = require "tnp.runtime.memory"
local ops = require "tnp.primitives"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local writes = require "tnp.array.writes"

---@class tnp.Sums
---@field totals table<tnp.TapeNode, tnp.Array>
---@field is_private table<tnp.Array, true> no other array or node can see its memory
---@field holders table<tnp.Array, number>? reference counts of large gradients; nil under another transform
---@field birth integer the clock when the pass began; older arrays must not be freed
local Sums = {}
Sums.__index = Sums

---@return tnp.Sums
function Sums.new()
  local holders = not scopes.current().stack and {} or nil
  return setmetatable({ totals = {}, is_private = {}, holders = holders, birth = scopes.tick() }, Sums)
end

---Whether `x` is large enough to free early, and no transform may still need it.
---@param x tnp.Array
---@return boolean
function Sums:manages(x) return self.holders ~= nil and storage.is_large(x) end

---@param x tnp.Array
---@param change number
function Sums:count(x, change)
  if not self:manages(x) or x._birth < self.birth then return end
  local count = (self.holders[x] or 0) + change
  self.holders[x] = count > 0 and count or nil
  if count <= 0 then memory.free(x) end
end

---@param node tnp.TapeNode
---@param total tnp.Array
function Sums:replace(node, total)
  local before = self.totals[node]
  self.totals[node] = total
  self:count(total, 1)
  if before then self:release(before) end
end

---Drops one reference to a gradient that was taken from a node.
---@param gradient tnp.Array
function Sums:release(gradient)
  self.is_private[gradient] = nil
  self:count(gradient, -1)
end

---@param node tnp.TapeNode
---@param gradient tnp.Array
function Sums:add(node, gradient)
  local total = self.totals[node]
  if not total then return self:replace(node, gradient) end
  local is_alike = total._dtype == gradient._dtype and total._device == gradient._device
  if is_alike and self:manages(total) and self.is_private[total] then
    return writes.accumulate("add", total, gradient)
  end
  local sum = ops.add(total, gradient)
  self:replace(node, sum)
  self.is_private[sum] = true
end

---The node's gradient as an array that may be written to, with the type and device of `like`.
---@param node tnp.TapeNode
---@param shape tnp.Shape
---@param like tnp.Array
---@return tnp.Array? total nil if it has another type
function Sums:writable(node, shape, like)
  local total = self.totals[node]
  if total and total._dtype ~= like._dtype then return nil end
  if
    not (total and self.is_private[total] and total._device == like._device and shapes.has(total, shape))
  then
    total = total and ops.copy(total, nil, like._device) or ops.full(shape, 0, dtypes.of(like), like._device)
    self:replace(node, total)
    self.is_private[total] = true
  end
  return total
end

return Sums
