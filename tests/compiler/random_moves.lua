-- The steps of a random program, other than control flow. A commoner one is listed several times.
local Writer = require "tests.compiler.random_writer"
local machines = require "tests.compiler.machines"
local lib = require("tests.eager.raw").lib

local along, shape_of = Writer.along, machines.shape
local BOOL, LENGTHS, NUMERIC = lib.TNP_BOOL, Writer.LENGTHS, Writer.NUMERIC
local NARROW = { lib.TNP_FLOAT16, lib.TNP_BFLOAT16 }

-- Each makes a value from `x`, or returns nothing if it does not apply.
local moves = {}
local function move(weight, make)
  for _ = 1, weight do
    moves[#moves + 1] = make
  end
end

move(14, function(w, x, shape)
  local name = w:choose { "add", "add", "subtract", "multiply", "multiply", "maximum", "minimum", "divide" }
  if name == "divide" and x.dtype < lib.TNP_FLOAT32 then return w:apply("negative", { x }) end
  local y = w:partner(shape, x.dtype)
  local result = w:apply(name, w:one_in(2) and { x, y } or { y, x })
  -- Which zero wins a tie is not specified.
  if name == "maximum" or name == "minimum" then return w:apply("add", { result, w:number(0, x.dtype) }) end
  return result
end)
move(2, function(w, x) return w:apply(w:choose { "negative", "absolute" }, { x }) end)
move(2, function(w, x) return w:cast(x, w:choose(NUMERIC)) end)
move(2, function(w, x, shape)
  local condition = w:one_in(4) and w:partner(shape, BOOL)
    or w:apply("less", { x, w:partner(shape, x.dtype) })
  return w:apply("where", { condition, x, w:partner(shape, x.dtype) })
end)
move(3, function(w, x) return w:apply("slice", { x }, (w:slice_of(x))) end)
move(2, function(w, x)
  local order = {}
  for axis = 1, x.ndim do
    table.insert(order, w:draw(axis), axis - 1)
  end
  return w:apply("transpose", { x }, order)
end)
move(2, function(w, x, shape)
  if #shape > 1 and w:one_in(2) then
    local axis = w:draw(#shape - 1)
    local length = table.remove(shape, axis)
    shape[axis] = shape[axis] * length
  elseif #shape > 0 and shape[1] % 2 == 0 then
    shape = { 2, shape[1] / 2, unpack(shape, 2) }
  else
    table.insert(shape, w:draw(#shape + 1), 1)
  end
  return w:apply("reshape", { x }, shape)
end)
move(2, function(w, x, shape) return w:apply("broadcast", { x }, { w:choose(LENGTHS), unpack(shape) }) end)
move(1, function(w, x) return x.ndim > 1 and w:apply("diagonal", { x }) end)
move(1, function(w) return w:apply("iota", {}, { w:choose { 3, 4, 1100 } }) end)
move(3, function(w, x)
  local parameters, shape = w:slice_of(x)
  return w:apply("update", { x, w:partner(shape, x.dtype) }, parameters)
end)
move(1, function(w, x, shape)
  if x.ndim == 0 then return end
  local axis = w:draw(x.ndim)
  shape[axis] = w:draw(3) - 1
  return w:apply(
    "concatenate",
    { x, w:exactly(shape, x.dtype), w:one_in(2) and x or nil },
    { axis = axis - 1 }
  )
end)
move(2, function(w, x, shape)
  if x.ndim == 0 or x.size == 0 then return end
  local axis = w:draw(x.ndim)
  local extent = table.remove(shape, axis)
  for _ = 1, 3 do
    local parameters = along(shape_of(x), axis, w:draw(extent) - 1, 1, 0)
    x = w:apply("update", { x, w:partner(shape, x.dtype) }, parameters)
  end
  return x
end)
move(2, function(w, x, shape)
  local parameters, part = w:slice_of(x)
  local function padded()
    if w:one_in(2) then
      parameters, part = w:slice_of(x)
    end
    local blank = w:apply("broadcast", { w:number(0, x.dtype) }, { unpack(shape) })
    return w:apply("update", { blank, w:partner(part, x.dtype) }, parameters)
  end
  local total = w:one_in(3) and x or padded()
  for _ = 1, w:draw(4) do
    total = w:apply("add", w:one_in(2) and { total, padded() } or { padded(), total })
  end
  return total
end)
move(4, function(w, x)
  local name = x.size > 0 and w:choose { "sum", "sum", "max", "argmin" } or "sum"
  if name == "argmin" and x.ndim == 0 then return end
  local axes = name == "argmin" and 2 ^ (w:draw(x.ndim) - 1) or w:draw(2 ^ x.ndim) - 1
  return w:apply(name, { w:small(x) }, { axes, w:draw(2) - 1 })
end)
move(
  1,
  function(w, x)
    return x.ndim > 0
      and w:apply(w:choose { "cumsum", "sort" }, { w:small(x) }, { axis = w:draw(x.ndim) - 1 })
  end
)
move(1, function(w, x, shape)
  if x.size > 60 then return end
  shape[#shape + 1] = 1
  local column = w:apply("reshape", { x }, { 1, unpack(shape) })
  return w:apply("matmul", { w:small(column), w:small(w:exactly({ 1, 50 }, x.dtype)) })
end)
move(4, function(w, x, shape)
  if x.ndim < 2 then return end
  local y = w:exactly({ shape[#shape], w:choose(LENGTHS) }, x.dtype)
  return w:apply("matmul", { w:small(x), w:small(y) })
end)
move(2, function(w, x, shape)
  if x.ndim == 0 or x.size == 0 then return end
  local axis = w:draw(x.ndim)
  local extent = shape[axis]
  shape[axis] = w:draw(3)
  local name, positions = w:choose { "gather", "scatter", "scatter_add" }, w:positions(shape, extent)
  if name == "gather" then return w:apply(name, { x, positions }, { axis = axis - 1 }) end
  local base = name == "scatter" and x or w:small(x)
  return w:apply(name, { base, positions, w:small(w:exactly(shape, x.dtype)) }, { axis = axis - 1 })
end)

-- A stencil of rolls.
move(3, function(w, x)
  if x.ndim == 0 or x.size == 0 then return end
  return w:apply("subtract", { w:roll(x), w:one_in(3) and w:roll(w:roll(x)) or w:roll(x) })
end)

-- A stencil over a padded array.
move(2, function(w, x, shape)
  if x.ndim == 0 or x.size == 0 then return end
  local axis, before = w:draw(x.ndim), w:draw(3) - 1
  local length = shape[axis]
  shape[axis] = length + 2
  local border = w:apply("broadcast", { w:number(w:choose { 0, 5 }, x.dtype) }, { unpack(shape) })
  local padded = w:apply("update", { border, x }, along(shape, axis, before, length, 1))
  if w:one_in(3) then padded = w:roll(padded) end
  return w:apply("subtract", { w:part(padded, axis, 0, length), w:part(padded, axis, 2, length) })
end)

-- Reductions along the same axes, with work between them and after.
move(4, function(w, x)
  if x.ndim == 0 or x.size == 0 then return end
  local axes = w:one_in(3) and w:draw(2 ^ x.ndim - 1) or 2 ^ (x.ndim - 1)
  local function reduced(y)
    local name = w:choose { "sum", "max", "min", axes == 2 ^ (x.ndim - 1) and "argmax" or "sum" }
    return w:cast(w:apply(name, { w:small(y) }, { axes, 1 }), x.dtype)
  end
  local row = reduced(x)
  for _ = 1, w:draw(3) do
    x = w:one_in(3) and x or w:apply("subtract", { x, row })
    w.pool[#w.pool + 1] = w:choose { x, row }
    row = w:apply("add", { reduced(x), row })
  end
  return w:one_in(3) and row or w:apply("add", { x, row })
end)

-- Components of the last axis, combined and stacked again.
move(3, function(w, x, shape)
  if x.ndim == 0 or x.size == 0 then return end
  local parts = {}
  for i = 1, w:draw(3) + 1 do
    local a, b = w:draw(shape[x.ndim]) - 1, w:draw(shape[x.ndim]) - 1
    parts[i] = w:apply("subtract", { w:part(x, x.ndim, a, 1), w:part(x, x.ndim, b, 1) })
  end
  return w:apply("concatenate", parts, { axis = x.ndim - 1 })
end)

-- A stack of tiny products.
move(2, function(w, x, shape)
  if x.ndim == 0 or x.size == 0 or x.size > 600 then return end
  local inner = shape[x.ndim]
  local left = w:apply("reshape", { x }, { x.size / inner, 1, inner })
  return w:apply(
    "matmul",
    { w:small(left), w:small(w:exactly({ x.size / inner, inner, w:draw(3) }, x.dtype)) }
  )
end)

-- A product of narrow floats, widened by the product itself or by casts.
move(2, function(w, x, shape)
  if x.ndim < 2 then return end
  local narrow, factors = w:choose(NARROW), { x, w:exactly({ shape[#shape], w:choose(LENGTHS) }, x.dtype) }
  for i, factor in ipairs(factors) do
    factors[i] = w:cast(w:small(factor), narrow)
    if w:one_in(2) then factors[i] = w:cast(factors[i], lib.TNP_FLOAT32) end
  end
  local rounded = w:cast(w:apply("matmul", factors), narrow)
  return w:cast(rounded.size > 0 and w:one_in(2) and w:roll(rounded) or rounded, lib.TNP_FLOAT32)
end)

move(1, function(w, x)
  local holds = w:apply("less", { w:small(x), w:number(200, x.dtype) })
  return w:apply("where", { w:apply("check", { holds }), x, w:number(0, x.dtype) })
end)

return moves
