-- Seeded random functions for tests.program.machines. Whatever is added up is a small whole number,
-- so that no order of evaluation rounds, and results can be compared exactly.
local machines = require "tests.compiler.machines"
local lib = require("tests.eager.raw").lib

local shape_of = machines.shape
local BOOL, INT8, INT64 = lib.TNP_BOOL, lib.TNP_INT8, lib.TNP_INT64
local NUMERIC = { lib.TNP_INT32, INT64, lib.TNP_FLOAT32, lib.TNP_FLOAT32, lib.TNP_FLOAT64 }
local LENGTHS = { 1, 2, 2, 3, 3, 3, 4, 4, 6, 13, 37 }
local NARROW = { lib.TNP_FLOAT16, lib.TNP_BFLOAT16 }
local MAX_SIZE, MAX_DEPTH = 3000, 2

local Writer = {}
Writer.__index = Writer

local function new_writer(seed, machine, pool, options, depth)
  local fields = { state = seed * 7919 % 2147483646 + 1, machine = machine, options = options, depth = depth }
  fields.pool = { unpack(pool) }
  return setmetatable(fields, Writer)
end

function Writer:draw(count)
  self.state = self.state * 48271 % 2147483647
  return math.floor(self.state / 16) % count + 1
end

function Writer:choose(list) return list[self:draw(#list)] end
function Writer:one_in(count) return self:draw(count) == 1 end

function Writer:apply(name, operands, parameters)
  parameters = parameters or {}
  if self.options.device and self:one_in(4) then
    parameters.device = self:choose { 0, self.options.device }
  end
  return self.machine:apply(name, operands, parameters)
end

function Writer:any_shape()
  local shape = {}
  for axis = 1, self:draw(4) - 1 do
    shape[axis] = self:one_in(60) and 0 or self:choose(LENGTHS)
  end
  if self:one_in(5) then return { self:choose { 33, 70, 300 }, self:choose { 2, 3, 4, 9 } } end
  return shape
end

local function size_of(shape)
  local size = 1
  for _, length in ipairs(shape) do
    size = size * length
  end
  return size
end

function Writer:array(shape, dtype, device)
  local values = {}
  for i = 1, size_of(shape) do
    values[i] = self:choose { 0, -1 / math.huge, 1, 1, 2, -1, -3, 4, 5, 7 }
  end
  return machines.array(shape, values, dtype, device)
end

function Writer:number(value, dtype) return self.machine:constant(machines.array({}, { value }, dtype)) end
function Writer:cast(x, dtype) return self:apply("cast", { x }, { dtype = dtype }) end
function Writer:small(x) return self:cast(self:cast(x, INT8), x.dtype) end

-- Mostly a recent value, so that chains grow long.
function Writer:value()
  local count = #self.pool
  return self.pool[self:one_in(3) and self:draw(count) or count + 1 - self:draw(math.min(count, 3))]
end

local function broadcasts_to(x, shape)
  for i, length in ipairs(shape_of(x)) do
    local wanted = shape[#shape - x.ndim + i]
    if not wanted or length ~= 1 and length ~= wanted then return false end
  end
  return true
end

-- Something that broadcasts to the shape.
function Writer:partner(shape, dtype)
  for _ = 1, self:one_in(6) and 0 or 6 do
    local x = self:value()
    if broadcasts_to(x, shape) then return x.dtype == dtype and x or self:cast(x, dtype) end
    if x.size == size_of(shape) then
      return self:cast(self:apply("reshape", { x }, { unpack(shape) }), dtype)
    end
  end
  return self.machine:constant(self:array(self:one_in(2) and {} or shape, dtype))
end

function Writer:exactly(shape, dtype)
  return self:apply("broadcast", { self:partner(shape, dtype) }, { unpack(shape) })
end

-- Returns the parameters of a slice, and its shape.
function Writer:slice_of(x)
  local parameters, shape = {}, {}
  for axis, extent in ipairs(shape_of(x)) do
    local start, length, step = 0, extent, 1
    if extent > 0 and self:one_in(2) then
      start, step = self:draw(extent) - 1, self:choose { 0, 1, 1, -1, 2 }
      length = step > 0 and math.ceil((extent - start) / step) or start + 1
    end
    parameters[3 * axis - 2], parameters[3 * axis - 1], parameters[3 * axis] = start, length, step
    if step ~= 0 then shape[#shape + 1] = length end
  end
  return parameters, shape
end

function Writer:positions(shape, extent)
  local offsets = self:apply("remainder", { self:exactly(shape, INT64), self:number(extent, INT64) })
  return self:apply("add", { offsets, self:number(self:one_in(4) and -extent or 1, INT64) })
end

-- The parameters of a slice that is whole but along one axis.
local function along(shape, axis, start, length, step)
  local parameters = {}
  for i, whole in ipairs(shape) do
    local range = i == axis and { start, length, step } or { 0, whole, 1 }
    parameters[3 * i - 2], parameters[3 * i - 1], parameters[3 * i] = unpack(range)
  end
  return parameters
end

function Writer:part(x, axis, start, length)
  return self:apply("slice", { x }, along(shape_of(x), axis, start, length, 1))
end

function Writer:roll(x)
  local axis = self:draw(x.ndim)
  local length = shape_of(x)[axis]
  local cut = self:draw(length) - 1
  local parts = { self:part(x, axis, cut, length - cut), self:part(x, axis, 0, cut) }
  return self:apply("concatenate", parts, { axis = axis - 1 })
end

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
  local narrow, factors =
    w.options.device and NARROW[1] or w:choose(NARROW),
    { x, w:exactly({ shape[#shape], w:choose(LENGTHS) }, x.dtype) }
  for i, factor in ipairs(factors) do
    factors[i] = w:cast(w:small(factor), narrow)
    if w:one_in(2) or w.options.device then factors[i] = w:cast(factors[i], lib.TNP_FLOAT32) end
  end
  local rounded = w:cast(w:apply("matmul", factors), narrow)
  return w:cast(rounded.size > 0 and w:one_in(2) and w:roll(rounded) or rounded, lib.TNP_FLOAT32)
end)

move(1, function(w, x)
  if w.options.device then return end
  local holds = w:apply("less", { w:small(x), w:number(200, x.dtype) })
  return w:apply("where", { w:apply("check", { holds }), x, w:number(0, x.dtype) })
end)

function Writer:extend(count)
  for _ = 1, count do
    local x = self:value()
    local made = self:choose(moves)(self, x, shape_of(x))
    if made and made.size <= MAX_SIZE and made.ndim <= 5 then self.pool[#self.pool + 1] = made end
  end
end

function Writer:several(most)
  local values = {}
  for i = 1, self:draw(most) do
    values[i] = self:value()
  end
  return values
end

-- Two of the rows of `x`, as interleaved views of one new array. The second may run backwards.
function Writer:fields_of(x)
  local order = {}
  for axis = 1, x.ndim do
    order[axis] = axis % x.ndim
  end
  local records = self:cast(self:apply("transpose", { x }, order), x.dtype)
  local shape, fields = shape_of(records), {}
  for i = 1, 2 do
    fields[i] = self:apply("slice", { records }, along(shape, #shape, shape[#shape] - i, 1, 0))
  end
  if shape[1] > 0 and self:one_in(3) then
    fields[2] = self:apply("slice", { fields[2] }, along(shape_of(fields[2]), 1, shape[1] - 1, shape[1], -1))
  end
  return fields
end

function Writer:gather_badly(x)
  local total = self:apply("sum", { self:small(x) }, { 2 ^ x.ndim - 1, 0, dtype = INT64 })
  local position = self:apply("maximum", { self:apply("reshape", { total }, { 1 }), self:number(2, INT64) })
  return self:apply("gather", { self:exactly({ 1 }, INT64), position })
end

-- A few changes to the elements of `x`.
function Writer:patched(x)
  local shape = shape_of(x)
  for _ = 1, x.ndim > 0 and x.size > 0 and self:draw(3) or 0 do
    local part = { 1, unpack(shape, 2) }
    if self:one_in(2) then
      local row = along(shape, 1, self:draw(shape[1]) - 1, 1, 1)
      x = self.machine:apply("update", { x, self:partner(part, x.dtype) }, row)
    else
      x = self.machine:apply("scatter", { x, self:positions(part, shape[1]), self:exactly(part, x.dtype) })
    end
  end
  return x
end

-- A value to take the place of `model`, on its device.
function Writer:successor(model)
  local shape = shape_of(model)
  local x = self:one_in(8) and self:exactly(shape, model.dtype) or self:partner(shape, model.dtype)
  if table.concat(shape_of(x), " ") ~= table.concat(shape, " ") then
    x = self:apply("subtract", { model, x })
  end
  return self.machine:apply("cast", { x }, { device = model.device })
end

-- A body that gives successors of its first `kept` inputs, and then `extra` other values.
function Writer:body(kept, extra)
  local seed = self:draw(1e6)
  return function(machine, inputs)
    local writer, outputs = new_writer(seed, machine, inputs, self.options, self.depth + 1), {}
    writer:extend(writer:draw(10) - 1)
    for i = 1, kept + extra do
      if i > kept then
        outputs[i] = writer:value()
      else
        outputs[i] = writer:one_in(4) and inputs[i] or writer:successor(inputs[i])
      end
    end
    return outputs
  end
end

local function control(make)
  move(1, function(w, x, shape)
    if w.depth == MAX_DEPTH then return end
    for _, result in ipairs(make(w, x, shape)) do
      w.pool[#w.pool + 1] = result.size <= MAX_SIZE and result or nil
    end
  end)
end

control(function(w)
  local operands = w:several(4)
  local count = w:draw(#operands)
  return w.machine:cond(w:partner({}, BOOL), w:body(count, 0), w:body(count, 0), operands)
end)

control(function(w, x, shape)
  local state = w:one_in(4) and {} or w:several(3)
  local steps, stacks = shape[1] or w:draw(3) - 1, shape[1] and { x } or {}
  if steps > 13 then return {} end
  return w.machine:scan(w:body(#state, w:draw(3) - 1), steps, state, stacks, w:several(3))
end)

-- A scan whose body is elementwise. Its two parts of state may trade places.
control(function(w, x, shape)
  if x.ndim == 0 then return {} end
  local steps, swaps = table.remove(shape, 1), w:one_in(2)
  local function body(machine, inputs)
    local a, b, row = unpack(inputs)
    local difference = machine:apply("subtract", { row, a })
    return swaps and { b, difference, a } or { difference, machine:apply("add", { a, b }), difference }
  end
  local state = {}
  for i = 1, 2 do
    state[i] = w.machine:apply("cast", { w:exactly(shape, x.dtype) }, { device = x.device })
  end
  return w.machine:scan(body, steps, state, { x }, {})
end)

control(function(w)
  local state = w:several(3)
  local count, step, limit = #state, w:body(#state, 0), w:draw(4) - 1
  local function number(machine, value) return machine:constant(machines.array({}, { value }, INT64)) end
  local function test(machine, inputs)
    return { machine:apply("less", { inputs[count + 1], number(machine, limit) }) }
  end
  local function body(machine, inputs)
    local outputs = step(machine, inputs)
    outputs[count + 1] = machine:apply("add", { inputs[count + 1], number(machine, 1) })
    return outputs
  end
  state[count + 1] = number(w.machine, 0)
  return w.machine:while_loop(test, body, state, w:several(2))
end)

-- Returns a function, and one that makes its inputs anew. `options.device` brings in a GPU.
-- With `options.fails`, it ends with a bad position that depends on what it has written.
return function(seed, options)
  local function make_inputs()
    local writer, inputs = new_writer(seed, machines.eager, {}, {}, 0), {}
    local shared = options.fails and { 9000, writer:draw(4) } or writer:any_shape()
    for i = 1, writer:draw(4) do
      local shape = writer:one_in(2) and shared or writer:any_shape()
      inputs[i] = writer:array(shape, writer:choose(NUMERIC), writer:one_in(2) and options.device or 0)
      if #shape == 2 and writer:one_in(4) then
        inputs[i] = writer:apply("transpose", { inputs[i] }, { 1, 0 })
      end
    end
    if #shared > 0 and writer:one_in(4) then
      local records =
        writer:array({ writer:draw(2) + 1, unpack(shared) }, writer:choose(NUMERIC), options.device or 0)
      for _, field in ipairs(writer:fields_of(records)) do
        inputs[#inputs + 1] = field
      end
    end
    return inputs
  end

  local function fn(machine, inputs)
    local writer, writes = new_writer(seed + 1e6, machine, inputs, options, 0), {}
    writer:extend(writer:draw(options.most_moves or writer:one_in(10) and 150 or 25))
    for i, input in ipairs(inputs) do
      writes[i] = writer:one_in(3) and writer:successor(input) or nil
      if writer:one_in(options.fails and 2 or 6) then writes[i] = writer:patched(input) end
    end
    local outputs = writer:several(6)
    if options.fails then outputs[#outputs + 1] = writer:gather_badly(writes[1] or outputs[1]) end
    return outputs, writes
  end
  return fn, make_inputs
end
