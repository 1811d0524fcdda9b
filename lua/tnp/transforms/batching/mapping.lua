-- The layer behind the maps. The function sees placeholders for one row, and each stands for a batch
-- that holds every row along its first axis. A primitive on rows becomes its batching rule on batches.
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local eager = require "tnp.runtime.eager"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

---@class tnp.Mapping: tnp.Layer
---@field size integer
---@field batches table<tnp.Array, tnp.Array> by row; a batch is never written to
---@field filled tnp.Array[] ordinary arrays that a write turned into rows
local Mapping = { hides_values = true }
Mapping.__index = Mapping

---@param size integer
---@return tnp.Mapping
function Mapping.new(size) return setmetatable({ size = size, batches = {}, filled = {} }, Mapping) end

---A placeholder for each row of `batch`. Those made before `run` cannot be written to.
---@param batch tnp.Array
---@return tnp.Array
function Mapping:row_of(batch)
  local row = storage.placeholder(shapes.splice(shapes.of(batch), 1, 1, {}), dtypes.of(batch), batch._device)
  self.batches[row] = batch
  return row
end

---The number of the row, from 0.
---@return tnp.Array
function Mapping:row_number() return self:row_of(scopes.run({ beneath = self }, ops.iota, self.size)) end

---Every row's value of `x`, along a new first axis. For use outside `run`.
---@param x tnp.Array
---@return tnp.Array
function Mapping:batch_of(x) return self.batches[x] or ops.batched(x, false, self.size) end

---Calls `fn(...)` once for all the rows.
---@param stream tnp.Stream?
---@param fn function
function Mapping:run(stream, fn, ...) return dispatch.run_hidden(self, stream, fn, ...) end

function Mapping:follows(x) return self.batches[x] ~= nil end

function Mapping:apply(below, primitive, params, operands, device)
  local unwrapped, mapped, any_mapped = {}, {}, false
  for i, operand in ipairs(operands) do
    local batch = self.batches[operand]
    unwrapped[i], mapped[i] = batch or operand, batch and true or false
    any_mapped = any_mapped or mapped[i]
  end
  if not any_mapped then return dispatch.issue(below, primitive, params, operands, device) end

  local result = eager.infer(primitive, params, operands, device) -- so that errors show one row's shapes
  local batch = scopes.run({ beneath = self }, primitive.batch, unwrapped, mapped, params, self.size)
  if primitive.describe then
    for i, row in ipairs(result) do
      self.batches[row] = batch[i]
    end
  else
    self.batches[result] = batch
  end
  return result
end

function Mapping:before_write(root)
  if root._birth < self.birth then
    errors.raise "a mapped function cannot write to an array from outside it; use x:at(index):set(value)"
  end
end

function Mapping:rebind(x, value)
  local batch = self.batches[value]
  if not batch and not self.batches[x] then return false end
  if not self.batches[x] then table.insert(self.filled, x) end
  self.batches[x] = batch or scopes.run({ beneath = self }, ops.batched, value, false, self.size)
  return true
end

---Maps a function from a list of arrays to a list of arrays. Its results may be views.
---@param fn fun(rows: tnp.Array[]): tnp.Array[]
---@param operands tnp.Array[]
---@param mapped boolean[] which operands have the batch axis
---@param size integer
---@return tnp.Array[]
function Mapping.over(fn, operands, mapped, size)
  local mapping, rows, batches = Mapping.new(size), {}, {}
  for i, operand in ipairs(operands) do
    rows[i] = mapped[i] and mapping:row_of(operand) or operand
  end
  for i, result in ipairs((mapping:run(nil, fn, rows))) do
    batches[i] = mapping:batch_of(result)
  end
  return batches
end

return Mapping
