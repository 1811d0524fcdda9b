-- Turns a function's bytecode into statements about where values go, in no particular order.
--
-- Registers are reused all the time, so each assignment to one makes a new variable. Where paths join, a
-- register holds a variable that has all of theirs as its `sources`.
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
---@field addend tnp.Variable? what it is a constant more than
---@field place any the upvalue's number or the key that it was read from
---@field sum tnp.Variable? what goes back there, if that is a constant more
---@field upvalue integer? the one that it is
---@field object tnp.Variable? the table that it was read from

---@class tnp.Code
---@field statements table[] each has a `kind`, and is carried out by the method of that name in analysis.lua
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

local NIL, FALSE, UNKNOWN = {}, { constant = false }, { constant = flow.UNKNOWN }
local PRIMITIVES = { [0] = NIL, FALSE, { constant = true } }
local JUMP_BIAS = 0x8000
local JUMPS = { JMP = true, UCLO = true, ISNEXT = true, FORI = true, FORL = true, ITERL = true }

local lower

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
local function note_count(place, value)
  if value.addend and place ~= nil and value.addend.place == place then value.addend.sum = value end
end

function Lowering:store(object, key, value)
  note_count(key.constant, value)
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

---What each instruction does. Those that are missing move no value.
---@type table<string, fun(self: tnp.Lowering, i: tnp.Instruction)>
local RULES = {}

local function define(names, rule)
  for name in names:gmatch "%S+" do
    RULES[name] = rule
  end
end

local function comparison(event)
  return function(self, i)
    self:operate(event, self:get(i.a), self:get(i.d))
    if event == "__le" then self:operate("__lt", self:get(i.d), self:get(i.a)) end -- its fallback
    self.test = {}
  end
end

define("ISLT ISGE", comparison "__lt")
define("ISLE ISGT", comparison "__le")
define("ISEQV ISNEV", comparison "__eq")
define("ISEQS ISNES ISEQN ISNEN ISEQP ISNEP IST", function(self, i)
  self:get(i.name == "IST" and i.d or i.a)
  self.test = {}
end)
function RULES:ISTC(i) self.test = { register = i.a, value = self:get(i.d) } end
define("ISF ISFC", function(self, i)
  self:get(i.d)
  self.test = { register = i.name == "ISF" and i.d or i.a, value = FALSE }
end)

define("JMP UCLO ISNEXT", function(self, i)
  self:jump(i)
  if not self.test then self.current = {} end
  self.test = nil
end)
define("FORI FORL", function(self, i)
  self:set(i.a + 3, UNKNOWN)
  self:jump(i)
end)
function RULES:ITERL(i)
  self:set(i.a - 1, self:get(i.a))
  self:jump(i)
end

for name, event in raw_pairs { ADD = "__add", SUB = "__sub", MUL = "__mul", DIV = "__div", MOD = "__mod" } do
  RULES[name .. "VN"] = function(self, i) self:set(i.a, self:operate(event, self:get(i.b), UNKNOWN)) end
  RULES[name .. "NV"] = function(self, i) self:set(i.a, self:operate(event, UNKNOWN, self:get(i.b))) end
  RULES[name .. "VV"] = function(self, i) self:set(i.a, self:operate(event, self:get(i.b), self:get(i.c))) end
end
function RULES:ADDVN(i)
  local addend = self:get(i.b)
  self:set(i.a, self:operate("__add", addend, UNKNOWN)).addend = addend
end
function RULES:POW(i) self:set(i.a, self:operate("__pow", self:get(i.b), self:get(i.c))) end
function RULES:UNM(i) self:set(i.a, self:operate("__unm", self:get(i.d))) end
function RULES:LEN(i) self:set(i.a, self:operate("__len", self:get(i.d))) end
function RULES:CAT(i)
  local joined = self:get(i.c)
  for register = i.c - 1, i.b, -1 do
    joined = self:operate("__concat", self:get(register), joined)
  end
  self:set(i.a, joined)
end

define("NOT KCDATA OPERATOR", function(self, i) self:set(i.a, UNKNOWN) end)
function RULES:MOV(i) self:set(i.a, self:get(i.d)) end
function RULES:KSTR(i) self:set(i.a, self:string(i.d)) end
function RULES:KSHORT(i) self:set(i.a, { constant = i.d < 2 ^ 15 and i.d or i.d - 2 ^ 16 }) end
function RULES:KNUM(i) self:set(i.a, { constant = self.prototype.numbers[i.d] }) end
function RULES:KPRI(i) self:set(i.a, PRIMITIVES[i.d]) end
function RULES:KNIL(i)
  for register = i.a, i.d do
    self:set(register, NIL)
  end
end

function RULES:UGET(i)
  self:emit { kind = "get_upvalue", to = self:set(i.a, { upvalue = i.d + 1, place = i.d + 1 }) }
end
function RULES:USETV(i)
  note_count(i.a + 1, self:peek(i.d))
  self:emit { kind = "set_upvalue", index = i.a + 1, value = self:get(i.d) }
end
function RULES:USETP(i) self:emit { kind = "set_upvalue", index = i.a + 1, value = PRIMITIVES[i.d] } end
define(
  "USETS USETN",
  function(self, i) self:emit { kind = "set_upvalue", index = i.a + 1, value = UNKNOWN } end
)

function RULES:FNEW(i)
  local inner, captures = self.prototype.objects[i.d], {}
  local closure = self:set(i.a, {}) -- first, since a local function may capture itself
  for index, capture in ipairs(inner.captures) do
    captures[index] = self:captured(capture)
  end
  self:emit { kind = "closure", code = lower(inner), captures = captures, to = closure }
end

function RULES:TNEW(i) self:emit { kind = "table", template = {}, to = self:set(i.a, {}) } end
function RULES:TDUP(i)
  self:emit { kind = "table", template = self.prototype.objects[i.d], to = self:set(i.a, {}) }
end

local ENVIRONMENT = { is_environment = true }
function RULES:GGET(i) self:index(i.a, ENVIRONMENT, self:string(i.d)) end
function RULES:GSET(i) self:store(ENVIRONMENT, self:string(i.d), self:get(i.a)) end

define("TGETV TGETR", function(self, i) self:index(i.a, self:get(i.b), self:get(i.c)) end)
function RULES:TGETS(i) self:index(i.a, self:get(i.b), self:string(i.c)) end
function RULES:TGETB(i) self:index(i.a, self:get(i.b), { constant = i.c }) end
define("TSETV TSETR", function(self, i) self:store(self:get(i.b), self:get(i.c), self:get(i.a)) end)
function RULES:TSETS(i) self:store(self:get(i.b), self:string(i.c), self:get(i.a)) end
function RULES:TSETB(i) self:store(self:get(i.b), { constant = i.c }, self:get(i.a)) end
function RULES:TSETM(i)
  local first = self.prototype.numbers[i.d] % 2 ^ 32
  for position, value in ipairs(self.pending) do
    self:store(self:get(i.a - 1), { constant = first + position - 1 }, value)
  end
  self:store(self:get(i.a - 1), UNKNOWN, self.pending.rest)
end

define("CALL CALLM", function(self, i)
  local tail = i.name == "CALLM" and self.pending or nil
  local callee = self:get(i.a)
  local arguments = self:list(i.a + 1 + self.prototype.call_gap, tail and i.c or i.c - 1, tail)
  self:call(callee, arguments, self:results(i.a, i.b - 1))
end)
define("CALLT CALLMT", function(self, i)
  local tail = i.name == "CALLMT" and self.pending or nil
  self:call(self:get(i.a), self:list(i.a + 1 + self.prototype.call_gap, tail and i.d or i.d - 1, tail))
  self.current = {}
end)
define("ITERC ITERN", function(self, i)
  local callee, arguments = self:get(i.a - 3), self:list(i.a - 2, 2)
  self:call(callee, arguments, self:results(i.a, i.b - 1))
end)
function RULES:VARG(i)
  if i.b == 0 then self.pending = self.varargs end
  for position = 1, i.b - 1 do
    self:set(i.a + position - 1, flow.at(self.varargs, position))
  end
end

define("RET RET0 RET1", function(self, i) self:give(self:list(i.a, i.d - 1)) end)
function RULES:RETM(i) self:give(self:list(i.a, i.d, self.pending)) end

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
function lower(prototype)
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
  codes[key] = codes[key] or lower(bytecode.read(fn))
  return codes[key]
end

return code_of
