-- One function in an analysis: a set of values for each of its variables, joined as its statements say.
local Heap = require "tnp.transforms.reads.heap"
local flow = require "tnp.transforms.reads.flow"
local luajit = require "tnp.base.luajit"
local raw_pairs = require "tnp.base.raw_pairs"

luajit.interpret()

local UNKNOWN = flow.UNKNOWN

---All the calls of a function share one.
---@class tnp.Activation
---@field analysis tnp.Analysis
---@field fn function? the real one, unless the traced code makes it
---@field maker tnp.Activation?
---@field captures tnp.Variable[]? of the maker
---@field sets table<tnp.Variable, tnp.Set>
---@field parameters tnp.Tuple
---@field returned tnp.Tuple
local Activation = {}
Activation.__index = Activation

---@param analysis tnp.Analysis
---@param code tnp.Code
---@param self table with `fn`, or else `maker` and `captures`
---@return tnp.Activation
function Activation.new(analysis, code, self)
  self.analysis, self.sets, self.returned = analysis, {}, flow.open_tuple(0)
  setmetatable(self, Activation)
  self.parameters = self:tuple(code.parameters)
  for _, statement in ipairs(code.statements) do
    self[statement.kind](self, statement)
  end
  return self
end

---@param site tnp.Site
function Activation:enter(site)
  self.analysis.flow:deliver(site.arguments, self.parameters)
  self.analysis.flow:deliver(self.returned, site.results)
end

---@param index integer
---@return tnp.Set set, tnp.Place? place if the variable is outside the traced code
function Activation:upvalue(index)
  if self.fn then
    local upvalue = self.analysis:upvalue(self.fn, index)
    return upvalue.set, upvalue.place
  end
  local variable = self.captures[index]
  if variable.upvalue then return self.maker:upvalue(variable.upvalue) end
  return self.maker:values(variable), nil
end

---@return tnp.Set
function Activation:environment()
  if not self.fn then return self.maker:environment() end
  local analysis = self.analysis
  if not self.sets[self] then
    self.sets[self] = analysis.flow:set_of(analysis.snapshot:add("environment", self.fn).value)
    analysis.flow:follow(analysis.new_environments, self.sets[self])
    analysis.flow:follow(self.sets[self], analysis.environments)
  end
  return self.sets[self]
end

---@param variable tnp.Variable
---@return tnp.Set
function Activation:values(variable)
  if variable.upvalue then return (self:upvalue(variable.upvalue)) end
  if variable.is_environment then return self:environment() end
  if not self.sets[variable] then
    local solver = self.analysis.flow
    self.sets[variable] = solver:set_of(variable.constant)
    for _, origin in ipairs(variable.origins or {}) do
      solver:follow(self:values(origin), self.sets[variable])
    end
  end
  return self.sets[variable]
end

---@param variables tnp.Tuple
---@return tnp.Tuple
function Activation:tuple(variables)
  local sets = { rest = variables.rest and self:values(variables.rest) }
  for i, variable in ipairs(variables) do
    sets[i] = self:values(variable)
  end
  return sets
end

-- One method for each kind of statement.

function Activation:copy(s) self.analysis.flow:follow(self:values(s.from), self:values(s.to)) end

---Whether a variable is read only to be counted up, as in `calls = calls + 1`.
---@param variable tnp.Variable
---@return boolean
local function is_only_counted(variable)
  return variable.sum ~= nil and variable.uses == 1 and variable.sum.uses == 1
end

function Activation:get(s)
  self.analysis:get(self:values(s.object), self:values(s.key), self:values(s.to), is_only_counted(s.to))
end

function Activation:set(s) self.analysis:set(self:values(s.object), self:values(s.key), self:values(s.value)) end

function Activation:give(s) self.analysis.flow:deliver(self:tuple(s.values), self.returned) end

function Activation:get_upvalue(s)
  local _, place = self:upvalue(s.to.upvalue)
  if place and not is_only_counted(s.to) then place.is_used = true end
end

function Activation:set_upvalue(s)
  local set, place = self:upvalue(s.index)
  self.analysis.flow:follow(self:values(s.value), set)
  if place then place.is_set = true end
end

function Activation:operate(s)
  self.analysis.flow:add(self:values(s.to), UNKNOWN)
  self.analysis:operate(
    { arguments = self:tuple(s.operands), results = { self:values(s.to) }, depth = 0 },
    s.event
  )
end

function Activation:call(s)
  local results = s.results and self:tuple(s.results) or self.returned
  local site = { arguments = self:tuple(s.arguments), results = results, depth = 0, is_method = s.is_method }
  self.analysis:call(self:values(s.callee), site)
end

function Activation:table(s)
  local solver, object = self.analysis.flow, Heap.new_object()
  for key, value in raw_pairs(s.template) do
    if flow.is_scalar(value) then self.analysis.heap:store(object, key, solver:set_of(value)) end
  end
  solver:add(self:values(s.to), object)
end

function Activation:closure(s)
  local inner
  local closure = Heap.new_closure(function(analysis, site)
    inner = inner or Activation.new(analysis, s.code, { maker = self, captures = s.captures })
    inner:enter(site)
  end)
  self.analysis.flow:add(self:values(s.to), closure)
end

return Activation
