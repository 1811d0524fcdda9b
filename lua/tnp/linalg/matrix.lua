-- Stacks of matrices: checking them as arguments, and the small operations that formulas are made of.
local arguments = require "tnp.array.arguments"
local convert = require "tnp.primitives.convert"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

local is_array = storage.is_array

local matrix = {}

---The type that a factorisation of `x` has.
---@param x tnp.Array
---@return tnp.DType
function matrix.type_for(x)
  local dtype = dtypes.of(x)
  if dtype.narrow then errors.raise('%s is not supported; convert with astype "float32"', dtype) end
  return dtype.inexact and dtype or dtypes.default_float
end

---@param value tnp.ArrayLike
---@param hermitian? any true if the lower triangle stands for the whole
---@return tnp.Array
function matrix.parse(value, hermitian)
  local a = arguments.ranked(value, "the matrix", 2)
  a = ops.cast(a, matrix.type_for(a))
  return arguments.flag(hermitian, "hermitian") and matrix.mirrored(matrix.check_square(a)) or a
end

---@param a tnp.Array
---@return integer rows, integer columns
function matrix.sides(a) return shapes.length(a, a._ndim - 1), shapes.length(a, a._ndim) end

---@param a tnp.Array
---@return tnp.Array
function matrix.check_square(a)
  local rows, columns = matrix.sides(a)
  if rows ~= columns then
    errors.raise("the matrix must be square, but has the shape %s", shapes.text_of(a))
  end
  return a
end

---@param value tnp.ArrayLike
---@return tnp.Array
function matrix.parse_square(value) return matrix.check_square(matrix.parse(value)) end

---The two sides of `a x = b`, as stacks of matrices of one type.
---@param a tnp.ArrayLike
---@param b tnp.ArrayLike
---@return tnp.Array a, tnp.Array b, boolean b_was_a_vector
function matrix.parse_system(a, b)
  local function inexact(x) return is_array(x) and ops.cast(x, matrix.type_for(x)) or x end
  a, b = convert.promote(inexact(a), inexact(b))
  a, b = matrix.parse(a), arguments.ranked(b, "b", 1)
  local is_vector = b._ndim == 1
  if shapes.length(b, is_vector and 1 or b._ndim - 1) ~= matrix.sides(a) then
    local hint = is_vector and "" or "; give a stack of vectors the shape (..., n, 1)"
    errors.raise("shapes %s and %s differ in their number of rows%s", a.shape, b.shape, hint)
  end
  return a, ops.cast(is_vector and matrix.column(b) or b, dtypes.of(a)), is_vector
end

---The shape of the stack, and then these lengths.
---@param a tnp.Array
---@param ... integer
---@return tnp.Shape
function matrix.stacked(a, ...) return shapes.splice(shapes.of(a), a._ndim - 1, 2, { ... }) end

---@param x tnp.Array
---@return tnp.Array
function matrix.conjugate(x) return dtypes.of(x).kind == "c" and ops.conjugate(x) or x end

---The conjugate transpose.
---@param a tnp.Array
---@return tnp.Array
function matrix.adjoint(a) return ops.matrix_transpose(matrix.conjugate(a)) end

---A stack of vectors as one of matrices, with one row or one column.
---@param v tnp.Array
---@return tnp.Array
function matrix.row(v) return ops.expand_dims(v, v._ndim) end

---@param v tnp.Array
---@return tnp.Array
function matrix.column(v) return ops.expand_dims(v, v._ndim + 1) end

---Masks of the diagonal, and of what is below it, for a square matrix as tall as `a`.
---@param a tnp.Array
---@return tnp.Array on, tnp.Array below
function matrix.masks(a)
  local offsets = ops.iota((matrix.sides(a)), a)
  local by_row = matrix.column(offsets)
  return ops.equal(offsets, by_row), ops.less(offsets, by_row)
end

---The Hermitian matrix that has the lower triangle of `x`.
---@param x tnp.Array
---@return tnp.Array
function matrix.mirrored(x)
  local on, below = matrix.masks(x)
  return ops.where(below, x, ops.where(on, ops.real(x), matrix.adjoint(x)))
end

local function identity(a)
  local offsets = ops.iota((matrix.sides(a)), a)
  return ops.cast(ops.equal(offsets, matrix.column(offsets)), dtypes.of(a))
end

local MOST_CACHED_SIDE = 8

---A cache of small identity matrices, by size and type. Making one takes longer than inverting a matrix that small.
---@type table<number, tnp.Array>
local identities = {}

---A read-only stack of identity matrices, with the shape and type of `a`.
---@param a tnp.Array
---@return tnp.Array
function matrix.identity_like(a)
  local side = matrix.sides(a)
  if side > MOST_CACHED_SIDE or a._device ~= 0 or scopes.open > 0 then
    return ops.stretch(identity(a), shapes.of(a))
  end
  local key = a._dtype * (MOST_CACHED_SIDE + 1) + side
  identities[key] = identities[key] or identity(a)
  return ops.stretch(identities[key], shapes.of(a))
end

---The spacing of floats at 1, in the precision that `a` is factorised in.
---@param a tnp.Array
---@return number
function matrix.epsilon(a) return dtypes.real(dtypes.of(a)) == dtypes.float32 and 2 ^ -23 or 2 ^ -52 end

return matrix
