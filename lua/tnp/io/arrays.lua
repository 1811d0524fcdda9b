-- Arrays on their way to and from files.
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"

local arrays = {}

local MAX_NAMES_SHOWN = 12

---Converts a user's value to an array. Raises an error under a transform that has no values to give.
---@param value any
---@param what string how to refer to it
---@return tnp.Array
function arrays.to_save(value, what)
  if dispatch.is_tracing() then
    errors.raise "cannot save under compile or a map; return the arrays, and save them outside"
  end
  if type(value) == "table" and type((next(value))) == "string" and type(value[1]) == "nil" then
    errors.raise(
      "%s is a table with names of its own; use tnp.savez, with one flat table that names each array",
      what
    )
  end
  local x = convert.asarray(value)
  dispatch.check_readable(x)
  return x
end

---A typed pointer to the elements of a contiguous CPU array.
---@param x tnp.Array
---@return ffi.cdata*
function arrays.data(x) return ffi.cast(dtypes.of(x).pointer, x._address) end

---Makes a result of an array that the core has just filled: contiguous, of type `dtype`, and on the device of
---the enclosing `tnp.device`.
---@param x tnp.Array
---@param dtype tnp.DType
---@param transposed boolean? whether to reverse its axes
---@return tnp.Array
function arrays.deliver(x, dtype, transposed)
  if transposed then
    local order = shapes.range(1, x._ndim)
    table.sort(order, function(a, b) return a > b end)
    return ops.copy(ops.transpose(x, order), dtype)
  end
  return dtype == dtypes.of(x) and convert.placed(x) or ops.copy(x, dtype)
end

---The first few of a file's names, for a message.
---@param names string[]
---@return string
function arrays.show_names(names)
  local shown = {}
  for i = 1, math.min(#names, MAX_NAMES_SHOWN) do
    shown[i] = errors.show(names[i])
  end
  return #names == 0 and "none" or table.concat(shown, ", ") .. (#names > #shown and ", ..." or "")
end

return arrays
