-- The primitives of linear algebra: one for each routine of core/binding/science.h.
local derivatives = require "tnp.linalg.derivatives"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local lib = require "tnp.base.ffi"
local matrix = require "tnp.linalg.matrix"
local primitive = require "tnp.primitives.primitive"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

---@class tnp.Ops
local ops = require "tnp.primitives"

local apply, sides = dispatch.apply, matrix.sides

---The shape of one result without the stack's axes, and whether it is always real or always complex.
---@alias tnp.ResultForm { [integer]: integer, real: boolean?, complex: boolean? }

---@param name string
---@param forms fun(rows: integer, columns: integer, params: any): tnp.ResultForm[] of the last operand
---@param batch? tnp.BatchRule
---@return tnp.Primitive
local function define(name, forms, batch)
  local routine, record = lib.tnp_linalg_routine(name), nil
  record = primitive.define {
    name = name,
    opcode = "routine",
    encode = function(operation) operation.routine = routine end,
    describe = function(operands, params, device)
      local a, results = operands[#operands], {}
      local rows, columns = sides(a)
      for i, form in ipairs(forms(rows, columns, params)) do
        local dtype = form.real and dtypes.real(dtypes.of(a)) or dtypes.of(a)
        if form.complex then dtype = dtypes.complex(dtype) end
        local shape = matrix.stacked(a, form[1], form[2])
        local bytes = shapes.size(shape) * dtype.itemsize
        results[i] = storage.placeholder(shape, dtype, device, bytes <= storage.INLINE_BYTES and bytes or 0)
      end
      return results
    end,
    vjp = derivatives[name],
    needs_reach = name == "eigh" or name == "eig" or name == "svd",
    batch = batch or function(operands, _, params) return apply(record, params, operands) end,
  }
  return record
end

local function same_form(rows, columns) return { { rows, columns } } end

local solve = define(
  "solve",
  same_form,
  function(operands) return { ops.solve(operands[1], operands[2]) } end
)
local det = define("det", function() return { {} } end)
local slogdet = define("slogdet", function() return { {}, { real = true } } end)
local cofactors = define("cofactors", same_form)
local cholesky = define("cholesky", same_form)

---Which vectors a factorisation gives: none, as many as the shorter side, or whole square matrices.
---@alias tnp.Vectors "none"|"reduced"|"full"

local qr = define("qr", function(rows, columns, params)
  local kept = params.vectors == "full" and rows or math.min(rows, columns)
  return { { kept, columns }, params.vectors ~= "none" and { rows, kept } or nil }
end)

local eigh = define(
  "eigh",
  function(order, _, params)
    return { { order, real = true }, params.vectors ~= "none" and { order, order } or nil }
  end
)

local eig = define(
  "eig",
  function(order, _, params)
    return { { order, complex = true }, params.vectors ~= "none" and { order, order, complex = true } or nil }
  end
)

local svd = define("svd", function(rows, columns, params)
  local rank, is_full = math.min(rows, columns), params.vectors == "full"
  if params.vectors == "none" then return { { rank, real = true } } end
  return {
    { rank, real = true },
    { rows, is_full and rows or rank },
    { is_full and columns or rank, columns },
  }
end)

---Solves a stack of right-hand sides as the columns of one, so that their shared matrix is factored only once.
---@param a tnp.Array
---@param b tnp.Array
---@return tnp.Array
local function solve_with_shared(a, b)
  local by_row = ops.moveaxis(b, b._ndim - 1, 1)
  local shape = shapes.of(by_row)
  local solution = ops.solve(a, ops.reshape(by_row, { shape[1], shapes.size(shape, 2) }))
  return ops.copy(ops.moveaxis(ops.reshape(solution, shape), 1, b._ndim - 1))
end

---@param a tnp.Array
---@param b tnp.Array of the same inexact type and as many rows; the stacks broadcast
---@return tnp.Array
function ops.solve(a, b)
  if a._ndim == 2 and b._ndim > 2 then return solve_with_shared(a, b) end
  if a._ndim > 2 then
    local stack = shapes.broadcast(matrix.stacked(a), matrix.stacked(b))
    a, b = ops.stretch(a, shapes.join(stack, { sides(a) })), ops.stretch(b, shapes.join(stack, { sides(b) }))
  end
  return apply(solve, nil, { a, b })[1]
end

---@param a tnp.Array
---@return tnp.Array
function ops.inverse(a) return ops.solve(a, matrix.identity_like(a)) end

---@param a tnp.Array
---@return tnp.Array
function ops.det(a) return apply(det, nil, { a })[1] end

---@param a tnp.Array
---@return tnp.Array sign, tnp.Array log
function ops.slogdet(a) return unpack(apply(slogdet, nil, { a })) end

---The derivative of the determinant, which a singular matrix has too.
---@param a tnp.Array
---@return tnp.Array
function ops.cofactors(a) return apply(cofactors, nil, { a })[1] end

---@param a tnp.Array
---@return tnp.Array
function ops.cholesky(a) return apply(cholesky, nil, { a })[1] end

---@param a tnp.Array
---@param vectors tnp.Vectors
---@return tnp.Array r, tnp.Array q
function ops.qr(a, vectors) return unpack(apply(qr, { vectors = vectors }, { a })) end

---@param a tnp.Array
---@param vectors tnp.Vectors
---@return tnp.Array values, tnp.Array vectors
function ops.eigh(a, vectors) return unpack(apply(eigh, { vectors = vectors }, { a })) end

---@param a tnp.Array
---@param vectors tnp.Vectors
---@return tnp.Array values, tnp.Array vectors
function ops.eig(a, vectors) return unpack(apply(eig, { vectors = vectors }, { a })) end

---@param a tnp.Array
---@param vectors tnp.Vectors
---@return tnp.Array s, tnp.Array u, tnp.Array vh
function ops.svd(a, vectors) return unpack(apply(svd, { vectors = vectors }, { a })) end

return ops
