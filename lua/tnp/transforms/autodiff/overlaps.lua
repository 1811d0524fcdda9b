-- Whether two views of one root have an element in common.
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local ops = require "tnp.primitives"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

---@param x tnp.Array a stored one
---@return number first, number last the addresses of its lowest and highest bytes
local function extent_of(x)
  local first = tonumber(x._address) --[[@as number]]
  local last = first + x._itemsize - 1
  for axis = 1, x._ndim do
    local reach = (shapes.length(x, axis) - 1) * tonumber(x._strides[axis - 1]) * x._itemsize
    first, last = first + math.min(reach, 0), last + math.max(reach, 0)
  end
  return first, last
end

---A number for each element of `x`, which is the same in every view that has that element.
---@param aliases tnp.Aliases
---@param x tnp.Array
---@return tnp.Array? numbers nil if that is known only when a program runs
local function numbers_of(aliases, x)
  local origin, shape = aliases.origins[x], shapes.of(x)
  if storage.is_stored(x) then
    local numbers = ops.full({}, math.floor(tonumber(x._address) / x._itemsize), dtypes.int64)
    for axis, length in ipairs(shape) do
      numbers = ops.add(ops.expand_dims(numbers, axis), ops.multiply(ops.iota(length), x._strides[axis - 1]))
    end
    return numbers
  end
  if not origin then return ops.reshape(ops.iota(x._size), shape) end
  local base = origin.primitive and numbers_of(aliases, origin.base)
  return base and dispatch.apply(origin.primitive, origin.params, { base })
end

---@return boolean
local function share_a_number(aliases, a, b)
  local first, second = numbers_of(aliases, a), numbers_of(aliases, b)
  if not (first and second) then return true end
  local before = math.min(ops.min(first):item(), ops.min(second):item()) - 1
  local count = math.max(ops.max(first):item(), ops.max(second):item()) - before
  local marks = ops.full({ count }, false, dtypes.bool)
  marks = ops.scatter(marks, ops.subtract(ops.ravel(first), before), ops.full({ 1 }, true, dtypes.bool), 1)
  return ops.any(ops.take(marks, ops.subtract(second, before), 1)):item()
end

---@param aliases tnp.Aliases
---@param a tnp.Array
---@param b tnp.Array
---@return boolean
local function overlaps(aliases, a, b)
  if a._size == 0 or b._size == 0 then return false end
  if storage.is_stored(a) and storage.is_stored(b) then
    local a_first, a_last = extent_of(a)
    local b_first, b_last = extent_of(b)
    if a_last < b_first or b_last < a_first then return false end
  end
  return a._itemsize ~= b._itemsize or scopes.aside(share_a_number, aliases, a, b)
end

return overlaps
