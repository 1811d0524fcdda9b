-- Turns a function's bytecode into statements about where values go, in no particular order.
--
-- Registers are reused all the time, so each assignment to one makes a new variable. Where paths join, a
-- register holds a variable that has all of theirs as its `sources`.
local RULES = require "tnp.transforms.reads.instructions"
local bytecode = require "tnp.transforms.reads.bytecode"
local flow = require "tnp.transforms.reads.flow"
local luajit = require "tnp.base.luajit"
local raw_pairs = require "tnp.base.raw_pairs"
local util = require "jit.util"

luajit.interpret()

---@class tnp.Variable
---@field constant any
---@field sources tnp.Variable[]?
---@field origins tnp.Variable[]? its sources, through any other joins
---@field uses integer?
---@field addend tnp.Variable? `n`, if this is `n + constant`
---@field place any the upvalue's number or the key that it was read from
---@field sum tnp.Variable? this plus a constant, if that is stored back where this was read
---@field upvalue integer? the one that it is
---@field is_environment boolean?
---@field object tnp.Variable? the table that it was read from

---@class tnp.Code
---@field statements table[] each has a `kind`, and is carried out by the method of that name in activation.lua
---@field parameters tnp.Tuple of variables

---@class tnp.Lowering
---@field prototype tnp.Prototype
---@field statements table[]
---@field current table<integer, tnp.Variable> by register
---@field cells table<integer, tnp.Variable> for the registers that an inner function shares
---@field assignments { pc: integer, register: integer, variable: tnp.Variable }[]
---@field joins table<integer, table<integer, tnp.Variable>> by a jump's target, and then by register
---@field used_joins tnp.Variable[]
---@field pc integer
---@field varargs tnp.Tuple
---@field pending tnp.Tuple the results of the last call that keeps them all
---@field test { register: integer?, value: tnp.Variable? }? what changes if the next jump is taken
local Lowering = {}
Lowering.__index = Lowering

local NIL = {}
local JUMP_BIAS = 0x8000
local JUMPS = { JMP = true, UCLO = true, ISNEXT = true, FORI = true, FORL = true, ITERL = true }

function Lowering:peek(register) return self.cells[register] or self.current[register] or NIL end

function Lowering:use(variable)
  if variable.sources and not variable.uses then table.insert(self.used_joins, variable) end
  variable.uses = (variable.uses or 0) + 1
  return variable
end

function Lowering:get(register) return self:use(self:peek(register)) end

function Lowering:assign(register, variable)
  self.current[register] = variable
  if self.cells[register] then
    self:emit { kind = "copy", from = self:use(variable), to = self.cells[register] }
  end
end

function Lowering:set(register, variable)
  self:assign(register, variable)
  table.insert(self.assignments, { pc = self.pc, register = register, variable = variable })
  return variable
end

function Lowering:emit(statement) self.statements[#self.statements + 1] = statement end

function Lowering:string(index) return { constant = self.prototype.objects[index] } end

---The variables in `count` registers, followed by those of `tail`.
---@return tnp.Tuple
function Lowering:list(first, count, tail)
  local list = { rest = tail and tail.rest }
  for i = 1, count do
    list[i] = self:get(first + i - 1)
  end
  for i = 1, tail and #tail or 0 do
    list[count + i] = tail[i]
  end
  return list
end

---New variables for `count` results. A count of -1 keeps them all, for the next instruction.
---@return tnp.Tuple
function Lowering:results(first, count)
  if count < 0 then
    self.pending = flow.open_tuple(0)
    return self.pending
  end
  local results = {}
  for i = 1, count do
    results[i] = self:set(first + i - 1, {})
  end
  return results
end

function Lowering:join_into(target)
  for register, joined in raw_pairs(self.joins[target]) do
    local is_changed = self.test and self.test.register == register
    table.insert(joined.sources, is_changed and self.test.value or self:peek(register))
  end
end

function Lowering:jump(instruction)
  local target = self.pc + 1 + instruction.d - JUMP_BIAS
  self:join_into(target)
  if target > self.pc or not next(self.cells) then return end
  -- A closure from one turn of a loop sees what the next turn assigns before making another.
  for i = #self.assignments, 1, -1 do
    local assignment = self.assignments[i]
    if assignment.pc < target then break end
    local cell = self.cells[assignment.register]
    if cell then self:emit { kind = "copy", from = assignment.variable, to = cell } end
  end
end

function Lowering:operate(event, a, b)
  local result = {}
  self:emit { kind = "operate", event = event, operands = { a, b or a }, to = result }
  return result
end

function Lowering:index(register, object, key)
  local to = self:set(register, { object = object, place = key.constant })
  self:emit { kind = "get", object = object, key = key, to = to }
end

---Notes `n = n + 1`, which reads `n` for no other purpose.
function Lowering.note_count(place, value)
  if value.addend and place ~= nil and value.addend.place == place then value.addend.sum = value end
end

function Lowering:store(object, key, value)
  self.note_count(key.constant, value)
  self:emit { kind = "set", object = object, key = key, value = value }
end

function Lowering:call(callee, arguments, results)
  local is_method = callee.object ~= nil and callee.object == arguments[1]
  self:emit { kind = "call", callee = callee, arguments = arguments, results = results, is_method = is_method }
end

function Lowering:give(values)
  self:emit { kind = "give", values = values }
  self.current = {}
end

---@param capture tnp.Capture
---@return tnp.Variable
function Lowering:captured(capture)
  local register = capture.register
  if not register then return { upvalue = capture.upvalue } end
  if capture.is_assigned and not self.cells[register] then
    local cell = {}
    self:emit { kind = "copy", from = self:get(register), to = cell }
    self.cells[register] = cell
  end
  return self:get(register)
end

---@param prototype tnp.Prototype
---@return table<integer, table<integer, tnp.Variable>>
local function joins_of(prototype)
  local joins = {}
  for pc, instruction in ipairs(prototype.instructions) do
    local target = JUMPS[instruction.name] and pc + 1 + instruction.d - JUMP_BIAS
    if target and not joins[target] then
      joins[target] = {}
      for register = 0, prototype.registers - 1 do
        joins[target][register] = { sources = {} }
      end
    end
  end
  return joins
end

---@param join tnp.Variable
---@return tnp.Variable[]
local function origins_of(join)
  local origins, seen, pending = {}, { [join] = true }, { join }
  while #pending > 0 do
    for _, source in ipairs(table.remove(pending).sources) do
      if not seen[source] then table.insert(source.sources and pending or origins, source) end
      seen[source] = true
    end
  end
  return origins
end

---@param prototype tnp.Prototype
---@return tnp.Code
function Lowering.lower(prototype)
  local self = { prototype = prototype, statements = {}, current = {}, cells = {}, assignments = {}, pc = 0 }
  self.joins, self.used_joins, self.varargs = joins_of(prototype), {}, flow.open_tuple(0)
  setmetatable(self, Lowering)
  self:results(0, prototype.parameters)
  local parameters = self:list(0, prototype.parameters, self.varargs)

  for pc, instruction in ipairs(prototype.instructions) do
    self.pc = pc
    if self.joins[pc] then
      self:join_into(pc)
      for register, joined in raw_pairs(self.joins[pc]) do
        self:assign(register, joined)
      end
    end
    local rule = RULES[instruction.name]
    if rule then rule(self, instruction) end
  end
  for _, join in ipairs(self.used_joins) do
    join.origins = origins_of(join)
    for _, origin in ipairs(join.origins) do
      self:use(origin)
    end
  end
  return { statements = self.statements, parameters = parameters }
end

---@type table<any, tnp.Code>
local codes = setmetatable({}, { __mode = "k" })

---@param fn function a Lua one
---@return tnp.Code
local function code_of(fn)
  local key = util.funcinfo(fn).proto or fn
  codes[key] = codes[key] or Lowering.lower(bytecode.read(fn))
  return codes[key]
end

return code_of
