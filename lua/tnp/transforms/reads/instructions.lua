-- What each of LuaJIT's instructions does with values, as statements.lua lowers a function.
local flow = require "tnp.transforms.reads.flow"
local luajit = require "tnp.base.luajit"
local raw_pairs = require "tnp.base.raw_pairs"

luajit.interpret()

local FALSE, UNKNOWN = { constant = false }, { constant = flow.UNKNOWN }
local NIL, ENVIRONMENT = {}, { is_environment = true }
local PRIMITIVES = { [0] = NIL, FALSE, { constant = true } }

---By opcode. Those that are missing move no value.
---@type table<string, fun(self: tnp.Lowering, i: tnp.Instruction)>
local RULES = {}

---@param names string
---@param rule fun(self: tnp.Lowering, i: tnp.Instruction)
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
function RULES.ISTC(self, i) self.test = { register = i.a, value = self:get(i.d) } end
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
function RULES.ITERL(self, i)
  self:set(i.a - 1, self:get(i.a))
  self:jump(i)
end

for name, event in raw_pairs { ADD = "__add", SUB = "__sub", MUL = "__mul", DIV = "__div", MOD = "__mod" } do
  RULES[name .. "VN"] = function(self, i) self:set(i.a, self:operate(event, self:get(i.b), UNKNOWN)) end
  RULES[name .. "NV"] = function(self, i) self:set(i.a, self:operate(event, UNKNOWN, self:get(i.b))) end
  RULES[name .. "VV"] = function(self, i) self:set(i.a, self:operate(event, self:get(i.b), self:get(i.c))) end
end
function RULES.ADDVN(self, i)
  local addend = self:get(i.b)
  self:set(i.a, self:operate("__add", addend, UNKNOWN)).addend = addend
end
function RULES.POW(self, i) self:set(i.a, self:operate("__pow", self:get(i.b), self:get(i.c))) end
function RULES.UNM(self, i) self:set(i.a, self:operate("__unm", self:get(i.d))) end
function RULES.LEN(self, i) self:set(i.a, self:operate("__len", self:get(i.d))) end
function RULES.CAT(self, i)
  local joined = self:get(i.c)
  for register = i.c - 1, i.b, -1 do
    joined = self:operate("__concat", self:get(register), joined)
  end
  self:set(i.a, joined)
end

define("NOT KCDATA OPERATOR", function(self, i) self:set(i.a, UNKNOWN) end)
function RULES.MOV(self, i) self:set(i.a, self:get(i.d)) end
function RULES.KSTR(self, i) self:set(i.a, self:string(i.d)) end
function RULES.KSHORT(self, i) self:set(i.a, { constant = i.d < 2 ^ 15 and i.d or i.d - 2 ^ 16 }) end
function RULES.KNUM(self, i) self:set(i.a, { constant = self.prototype.numbers[i.d] }) end
function RULES.KPRI(self, i) self:set(i.a, PRIMITIVES[i.d]) end
function RULES.KNIL(self, i)
  for register = i.a, i.d do
    self:set(register, NIL)
  end
end

function RULES.UGET(self, i)
  self:emit { kind = "get_upvalue", to = self:set(i.a, { upvalue = i.d + 1, place = i.d + 1 }) }
end
function RULES.USETV(self, i)
  self.note_count(i.a + 1, self:peek(i.d))
  self:emit { kind = "set_upvalue", index = i.a + 1, value = self:get(i.d) }
end
function RULES.USETP(self, i) self:emit { kind = "set_upvalue", index = i.a + 1, value = PRIMITIVES[i.d] } end
define(
  "USETS USETN",
  function(self, i) self:emit { kind = "set_upvalue", index = i.a + 1, value = UNKNOWN } end
)

function RULES.FNEW(self, i)
  local inner, captures = self.prototype.objects[i.d], {}
  local closure = self:set(i.a, {}) -- first, since a local function may capture itself
  for index, capture in ipairs(inner.captures) do
    captures[index] = self:captured(capture)
  end
  self:emit { kind = "closure", code = self.lower(inner), captures = captures, to = closure }
end

function RULES.TNEW(self, i) self:emit { kind = "table", template = {}, to = self:set(i.a, {}) } end
function RULES.TDUP(self, i)
  self:emit { kind = "table", template = self.prototype.objects[i.d], to = self:set(i.a, {}) }
end

function RULES.GGET(self, i) self:index(i.a, ENVIRONMENT, self:string(i.d)) end
function RULES.GSET(self, i) self:store(ENVIRONMENT, self:string(i.d), self:get(i.a)) end

define("TGETV TGETR", function(self, i) self:index(i.a, self:get(i.b), self:get(i.c)) end)
function RULES.TGETS(self, i) self:index(i.a, self:get(i.b), self:string(i.c)) end
function RULES.TGETB(self, i) self:index(i.a, self:get(i.b), { constant = i.c }) end
define("TSETV TSETR", function(self, i) self:store(self:get(i.b), self:get(i.c), self:get(i.a)) end)
function RULES.TSETS(self, i) self:store(self:get(i.b), self:string(i.c), self:get(i.a)) end
function RULES.TSETB(self, i) self:store(self:get(i.b), { constant = i.c }, self:get(i.a)) end
function RULES.TSETM(self, i)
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
function RULES.VARG(self, i)
  if i.b == 0 then self.pending = self.varargs end
  for position = 1, i.b - 1 do
    self:set(i.a + position - 1, flow.at(self.varargs, position))
  end
end

define("RET RET0 RET1", function(self, i) self:give(self:list(i.a, i.d - 1)) end)
function RULES.RETM(self, i) self:give(self:list(i.a, i.d, self.pending)) end

return RULES
