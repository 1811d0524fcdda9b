-- What the distributions share: their key, their shape, their type and the form of their result.
local arguments = require "tnp.array.arguments"
local constants = require "tnp.runtime.constants"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local draws = require "tnp.random.draws"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local fusing = require "tnp.transforms.compile.fusing"
local ops = require "tnp.primitives"
local predicates = require "tnp.array.predicates"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"
local streams = require "tnp.primitives.streams"
local values = require "tnp.array.values"
local weak = require "tnp.runtime.weak"

local is_array, raise = storage.is_array, errors.raise

local parameters = {}

---An array; or, for one value with no `size` given, a Lua number unless a transform is following it.
---@alias tnp.Drawn tnp.Array|any

---@return tnp.Array
function parameters.next_key() return streams.take()() end

---The shape of a draw: `size`, to which the parameters must broadcast, or else their common shape.
---@param ... tnp.Array|number
---@return tnp.Shape
function parameters.shape_for(size, ...)
  local common = {}
  for _, parameter in ipairs { ... } do
    if is_array(parameter) then
      common = shapes.broadcast(common, shapes.of(parameter --[[@as tnp.Array]]))
    end
  end
  if type(size) == "nil" then return common end
  local shape = shapes.parse(size)
  if shapes.text(shapes.broadcast(shape, common)) ~= shapes.text(shape) then
    raise("parameters of shape %s do not fit the size %s", shapes.text(common), shapes.text(shape))
  end
  return shape
end

---The shape of a draw of vectors, whose parameter `x` has them along its last axis; and that axis.
---@param x tnp.Array
---@return tnp.Shape, integer
function parameters.shape_of_vectors(size, x)
  local own = shapes.of(x)
  local length = table.remove(own)
  local shape = shapes.join(parameters.shape_for(size, storage.placeholder(own, dtypes.of(x), 0)), { length })
  return shape, #shape
end

---@param x tnp.Array
---@return tnp.Drawn
function parameters.delivered(x, size)
  if x._ndim > 0 or type(size) ~= "nil" then return x end
  if dtypes.of(x) == dtypes.bool then return predicates.verdict(x) end
  if dispatch.is_tracing() or dispatch.is_followed(x) then return weak.mark_element(x) end
  return values.item(x)
end

---A draw that applies `formula` to each element's random bits.
---@param shape tnp.Shape
---@param formula fun(bits: tnp.Array): tnp.Array
---@return tnp.Drawn
function parameters.drawn(size, shape, formula)
  if #shape == 0 and scopes.open == 0 then
    return parameters.delivered(formula(constants.scalar(streams.first_bits(), dtypes.int64)), size)
  end
  local key = parameters.next_key()
  return parameters.delivered(
    fusing.call(shapes.size(shape), function() return formula(draws.bits(key, shape)) end),
    size
  )
end

---The float type of a draw, which array parameters decide if none is given, and the type to compute it in.
---@param ... tnp.ArrayLike
---@return tnp.DType, tnp.DType
function parameters.float_types(dtype, ...)
  local result = dtypes.parse(dtype, dtypes.promote_weak(convert.result_type({ 0.5, ... }), "f"))
  if result.kind ~= "f" then raise("draws real floats, not %s", result) end
  return result, dtypes.promote(result, dtypes.float32)
end

---True for NaN too, which NumPy passes on.
---@param x tnp.Array
---@return tnp.Array
function parameters.is_not_negative(x) return ops.invert(ops.less(x, 0)) end

---@param value tnp.ArrayLike
---@param name string
---@param dtype tnp.DType
---@return tnp.Array
function parameters.not_negative(value, name, dtype)
  local x = convert.asarray(value, dtype)
  if type(value) == "number" and value >= 0 then return x end
  local guard = arguments.check_values(name .. " must not be negative", parameters.is_not_negative, x)
  return arguments.guarded(guard, x)
end

return parameters
