-- The methods that are not also functions of the `tnp` table.
local api = require "tnp.base.api"
local devices = require "tnp.runtime.devices"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local indexing = require "tnp.array.indexing"
local memory = require "tnp.runtime.memory"
local ops = require "tnp.primitives"
local predicates = require "tnp.array.predicates"
local raw_pairs = require "tnp.base.raw_pairs"
local scopes = require "tnp.runtime.scopes"
local selections = require "tnp.runtime.selections"
local storage = require "tnp.runtime.storage"
local values = require "tnp.array.values"
local writes = require "tnp.array.writes"

---@class tnp.Array
local Array = {}

---The element of an array that has only one, as a Lua value.
---
---    local total = tnp.sum { 1.5, 2 }
---    print(math.floor(total:item())) --> 3
---@return any
function Array:item() return values.item(self) end

---The elements as nested Lua lists.
---
---    local rows = tnp.eye(2):tolist()
---    print(#rows, table.concat(rows[2], ", ")) --> 2  0, 1
---@return any
function Array:tolist() return values.tolist(self) end

---The elements' bytes in C order, as a string.
---
---    print(tnp.array({ 76, 117, 97 }, "uint8"):tobytes()) --> Lua
---@return string
function Array:tobytes()
  local host = values.on_host(self)
  local bytes = host._size > 0 and ffi.string(ffi.cast("void *", host._address), host._size * host._itemsize)
  memory.hold(host)
  return bytes or ""
end

---A typed FFI pointer to the elements of a contiguous CPU array. It is valid for as long as the array is.
---
---    local x = tnp.zeros(3)
---    x:data()[0] = 5 -- pointers count from 0
---    print(x) --> [5. 0. 0.]
---@return ffi.cdata*
function Array:data()
  if scopes.open > 0 or not storage.is_stored(self) then dispatch.check_readable(self, "a pointer") end
  if self._device ~= 0 then errors.raise('the array is on %s; use x:to("CPU")', self.device) end
  if self._contiguous == 0 then errors.raise "the array is not contiguous; use x:copy()" end
  return ffi.cast(dtypes.of(self).pointer, self._address)
end

---The array on a device: a copy, or the array itself if it is there already.
---
---    local x = tnp.ones(3, "float32"):to "GPU"
---    print((x + 1):to "CPU") --> [2. 2. 2.]
---@param device tnp.DeviceLike
---@return tnp.Array
function Array:to(device)
  local index = devices.parse(device)
  storage.check_usable(self)
  return self._device == index and self or ops.copy(self, nil, index)
end

---Frees the array now, without waiting for the collector. Its views keep their values.
---
---    local x = tnp.arange(4)
---    local tail = x["3:"]
---    x:free()
---    print(tail) --> [2 3]
function Array:free()
  if not dispatch.is_hidden(self) then memory.free(self) end
end

---Overwrites the elements with a value, which broadcasts, and returns the array.
---
---    local x = tnp.zeros(4)
---    x["2:3"]:assign { 7, 8 }
---    print(x) --> [0. 7. 8. 0.]
---@param value tnp.ArrayLike
---@return tnp.Array
function Array:assign(value)
  selections.refuse_update(self)
  writes.assign(self, value)
  return self
end

---Adds a value in place, and returns the array.
---
---    local position = tnp.array { 1, 2 }
---    position:assign_add { 0.5, -1 }
---    print(position) --> [1.5 1. ]
---@param value tnp.ArrayLike
---@return tnp.Array
function Array:assign_add(value)
  selections.refuse_update(self)
  writes.accumulate("add", self, value)
  return self
end

---Subtracts a value in place, and returns the array.
---
---    local weights, gradient = tnp.array { 1, 2 }, tnp.array { 4, -2 }
---    weights:assign_sub(0.1 * gradient)
---    print(weights) --> [0.6 2.2]
---@param value tnp.ArrayLike
---@return tnp.Array
function Array:assign_sub(value)
  selections.refuse_update(self)
  writes.accumulate("subtract", self, value)
  return self
end

---Multiplies by a value in place, and returns the array.
---
---    local velocity = tnp.array { 10, -4 }
---    velocity:assign_mul(0.5)
---    print(velocity) --> [ 5. -2.]
---@param value tnp.ArrayLike
---@return tnp.Array
function Array:assign_mul(value)
  selections.refuse_update(self)
  writes.accumulate("multiply", self, value)
  return self
end

---Divides a float or complex array by a value in place, and returns the array.
---
---    local counts = tnp.array { 1, 3 }
---    counts:assign_div(counts:sum())
---    print(counts) --> [0.25 0.75]
---@param value tnp.ArrayLike
---@return tnp.Array
function Array:assign_div(value)
  selections.refuse_update(self)
  local dtype = dtypes.of(self)
  if dtype.kind ~= "f" and dtype.kind ~= "c" then
    errors.raise("%s cannot hold a quotient; use x:assign(tnp.floor_divide(x, value)), or astype", dtype)
  end
  writes.accumulate("divide", self, value)
  return self
end

---The same memory, read as another type. A type of another size changes the length of the last axis.
---
---    print(tnp.array({ 1, 258 }, "uint16"):view "uint8") --> [1 0 2 1]
---@param dtype tnp.DTypeLike
---@return tnp.Array
function Array:view(dtype)
  return require "tnp.array.reinterpret"(
    self,
    type(dtype) == "nil" and dtypes.of(self) or dtypes.parse(dtype)
  )
end

---A place in an array, from which to make an updated copy.
---@class tnp.Update
---@field array tnp.Array
---@field index any
---@field set fun(self: tnp.Update, value: tnp.ArrayLike): tnp.Array a copy with the value there
---@field add fun(self: tnp.Update, value: tnp.ArrayLike): tnp.Array a copy with the value added there
---@field multiply fun(self: tnp.Update, value: tnp.ArrayLike): tnp.Array likewise, multiplied by the value
---@field min fun(self: tnp.Update, value: tnp.ArrayLike): tnp.Array likewise, with the lesser of the two
---@field max fun(self: tnp.Update, value: tnp.ArrayLike): tnp.Array likewise, with the greater of the two
local Place = {}
Place.__index = Place

---@type table<string, any>
local COMBINERS = { set = false, add = "add", multiply = "multiply", min = "minimum", max = "maximum" }

for name, combiner in raw_pairs(COMBINERS) do
  local write = combiner and indexing.combine or indexing.set
  Place[name] = api.wrap("at:" .. name, "place, value", function(place, value)
    if getmetatable(place) ~= Place then errors.raise("call it with a colon: x:at(index):%s(value)", name) end
    local copy = ops.copy(place.array)
    -- Compare in the promoted type: a value out of the array's range could otherwise wrap around and win.
    if name == "min" or name == "max" then copy = ops.cast(copy, writes.check_accumulable(copy, value)) end
    write(copy, place.index, value, combiner)
    return ops.cast(copy, dtypes.of(place.array))
  end)
end

---Selects `x[index]` for an update that leaves `x` as it is. Each of these methods of the result takes a
---value, and returns an updated copy of `x`:
---
---- `set` writes the value there.
---- `add` and `multiply` combine it with what is there, once for each time that a position is listed.
---- `min` and `max` keep the lesser or the greater of the two.
---
---    local x = tnp.zeros(3)
---    print(x:at(2):set(5)) --> [0. 5. 0.]
---    print(x:at({ { 1, 1, 3 } }):add(1)) --> [2. 0. 1.]
---@param index any anything that can index an array
---@return tnp.Update
function Array:at(index) return setmetatable({ array = self, index = index }, Place) end

---Elementwise `<`.
---
---    print(tnp.array({ 1, 2, 3 }):lt(2)) --> [ True False False]
---@param other tnp.ArrayLike
---@return tnp.Array|any truths a boolean for single values
function Array:lt(other) return (predicates.verdict(ops.less(self, other))) end

---Elementwise `<=`.
---
---    print(tnp.array({ 1, 2, 3 }):le(2)) --> [ True  True False]
---@param other tnp.ArrayLike
---@return tnp.Array|any truths a boolean for single values
function Array:le(other) return (predicates.verdict(ops.less_equal(self, other))) end

---Elementwise `>`.
---
---    local x = tnp.array { 1, 2, 3 }
---    print(x:gt(1)) --> [False  True  True]
---    print(x[x:gt(1)]) --> [2. 3.]
---@param other tnp.ArrayLike
---@return tnp.Array|any truths a boolean for single values
function Array:gt(other) return (predicates.verdict(ops.greater(self, other))) end

---Elementwise `>=`.
---
---    print(tnp.array({ 1, 2, 3 }):ge(2)) --> [False  True  True]
---@param other tnp.ArrayLike
---@return tnp.Array|any truths a boolean for single values
function Array:ge(other) return (predicates.verdict(ops.greater_equal(self, other))) end

---Elementwise `==`.
---
---    print(tnp.array({ 1, 2, 3 }):eq { 1, 0, 3 }) --> [ True False  True]
---@param other tnp.ArrayLike
---@return tnp.Array|any truths a boolean for single values
function Array:eq(other) return (predicates.verdict(ops.equal(self, other))) end

---Elementwise `~=`.
---
---    print(tnp.array({ 1, 2, 3 }):ne(2)) --> [ True False  True]
---@param other tnp.ArrayLike
---@return tnp.Array|any truths a boolean for single values
function Array:ne(other) return (predicates.verdict(ops.not_equal(self, other))) end

local TAKES_NOTHING = { item = true, tolist = true, tobytes = true, data = true, free = true }

for name, method in raw_pairs(Array) do
  local most = TAKES_NOTHING[name] and 0 or 1
  api.methods[name] = errors.named("array:" .. name, function(self, argument, extra)
    if not storage.is_array(self) then errors.raise("call it with a colon, as x:%s(...)", name) end
    if type(extra) ~= "nil" or most == 0 and type(argument) ~= "nil" then
      errors.raise("takes %s", most == 0 and "no argument" or "one argument")
    end
    local result = method(self, argument)
    return result
  end)
end
