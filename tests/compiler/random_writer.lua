-- Draws the shapes, operands and small expressions that random programs are made of.
local machines = require "tests.compiler.machines"
local lib = require("tests.eager.raw").lib

local shape_of = machines.shape
local INT8, INT64 = lib.TNP_INT8, lib.TNP_INT64
local LENGTHS = { 1, 2, 2, 3, 3, 3, 4, 4, 6, 13, 37 }

local Writer = {}
Writer.__index = Writer

function Writer.new(seed, machine, pool, options, depth)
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

Writer.along, Writer.LENGTHS = along, LENGTHS
Writer.NUMERIC = { lib.TNP_INT32, INT64, lib.TNP_FLOAT32, lib.TNP_FLOAT32, lib.TNP_FLOAT64 }

return Writer
