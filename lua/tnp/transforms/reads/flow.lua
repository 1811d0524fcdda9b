-- Sets of values that only grow, and flow into each other until nothing changes.
--
-- A value is a Lua value from outside the function, an object that stands for those which the function
-- makes, or UNKNOWN. nil is never a member.
local constants = require "tnp.runtime.constants"
local luajit = require "tnp.base.luajit"
local storage = require "tnp.runtime.storage"

luajit.interpret()

---@class tnp.Set
---@field [integer] any its values
---@field has table<any, true>?
---@field scalars integer? how many of them are numbers, strings or booleans
---@field followers (tnp.Set|function)[]?

---The arguments or results of a call, by position. `rest` stands for all the later ones.
---@class tnp.Tuple
---@field [integer] any
---@field rest any

---@class tnp.Flow
---@field package queue any[] pairs of a follower and a value that it has yet to get
---@field package length integer
local Flow = {}
Flow.__index = Flow

local flow = {}

---Any array, number, string or boolean, or anything else that a library makes and the user's code did not.
local UNKNOWN = function() end
flow.UNKNOWN = UNKNOWN

local MOST_SCALARS = 16
local OPEN_POSITIONS = 3
local SCALAR_TYPES = { number = true, string = true, boolean = true }

---@param value any
---@return boolean
function flow.is_scalar(value) return SCALAR_TYPES[type(value)] == true end

---@return tnp.Flow
function flow.new() return setmetatable({ queue = {}, length = 0 }, Flow) end

---A tuple of any length, which tells apart a few positions after the first `count`.
---@param count integer
---@return tnp.Tuple
function flow.open_tuple(count)
  local tuple = { rest = {} }
  for i = 1, count + OPEN_POSITIONS do
    tuple[i] = {}
  end
  return tuple
end

---@param tuple tnp.Tuple
---@param position integer
---@return tnp.Set
function flow.at(tuple, position) return tuple[position] or tuple.rest or {} end

---@param tuple tnp.Tuple
---@param count integer
---@return tnp.Tuple
function flow.without_first(tuple, count) return { rest = tuple.rest, unpack(tuple, count + 1) } end

---@private
function Flow:send(follower, value)
  local length = self.length + 2
  self.queue[length - 1], self.queue[length], self.length = follower, value, length
end

---@param set tnp.Set
---@param value any
function Flow:add(set, value)
  local kind = type(value)
  if kind == "nil" then return end
  if kind == "cdata" and (storage.is_array(value) or constants.kind_of(value)) then value = UNKNOWN end
  if kind == "number" and value ~= value then value = UNKNOWN end
  local has = set.has or {}
  if has[value] then return end
  if SCALAR_TYPES[type(value)] then
    set.scalars = (set.scalars or 0) + 1
    if set.scalars > MOST_SCALARS then return self:add(set, UNKNOWN) end
  end
  set.has, has[value], set[#set + 1] = has, true, value
  local followers = set.followers
  for i = 1, followers and #followers or 0 do
    self:send(followers and followers[i], value)
  end
end

---Has every value that `set` holds, now or later, go into another set or be passed to a function.
---@param set tnp.Set
---@param follower tnp.Set|fun(value: any)
function Flow:follow(set, follower)
  set.followers = set.followers or {}
  table.insert(set.followers, follower)
  for i = 1, #set do
    self:send(follower, set[i])
  end
end

---@param value any
---@return tnp.Set
function Flow:set_of(value)
  local set = {}
  self:add(set, value)
  return set
end

---Has each position of one tuple flow into that of another.
---@param from tnp.Tuple
---@param to tnp.Tuple
function Flow:deliver(from, to)
  for i = 1, math.max(#from, #to) do
    local source, target = from[i] or from.rest, to[i] or to.rest
    if source and target then self:follow(source, target) end
  end
  if from.rest and to.rest then self:follow(from.rest, to.rest) end
end

---Has every position of a tuple flow into one set.
---@param tuple tnp.Tuple
---@param set tnp.Set|fun(value: any)
function Flow:gather(tuple, set)
  for i = 1, #tuple do
    self:follow(tuple[i], set)
  end
  if tuple.rest then self:follow(tuple.rest, set) end
end

---Has one set flow into every position of a tuple.
---@param set tnp.Set
---@param tuple tnp.Tuple
function Flow:spread(set, tuple) self:deliver({ rest = set }, tuple) end

function Flow:solve()
  while self.length > 0 do
    local queue, length = self.queue, self.length
    self.queue, self.length = {}, 0
    for i = 1, length, 2 do
      if type(queue[i]) == "function" then
        queue[i](queue[i + 1])
      else
        self:add(queue[i], queue[i + 1])
      end
    end
  end
end

return flow
