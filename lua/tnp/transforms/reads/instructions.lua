-- What each of LuaJIT's instructions does with values, as statements.lua lowers a function.
local flow = require "tnp.transforms.reads.flow"
local luajit = require "tnp.base.luajit"
local raw_pairs = require "tnp.base.raw_pairs"

luajit.interpret()

local FALSE, UNKNOWN = { constant = false }, { constant = flow.UNKNOWN }
local NIL, ENVIRONMENT = {}, { is_environment = true }
local PRIMITIVES = { [0] = NIL, FALSE, { constant = true } }

---By opcode. Those that are missing move no value.
---@type table<string, fun(code: tnp.Lowering, i: tnp.Instruction)>
local RULES = {}

---@param names string
---@param rule fun(code: tnp.Lowering, i: tnp.Instruction)
local function define(names, rule)
  for name in names:gmatch "%S+" do
    RULES[name] = rule
  end
end

local function comparison(event)
  return function(code, i)
    code:operate(event, code:get(i.a), code:get(i.d))
    if event == "__le" then code:operate("__lt", code:get(i.d), code:get(i.a)) end -- its fallback
    code.test = {}
  end
end

define("ISLT ISGE", comparison "__lt")
define("ISLE ISGT", comparison "__le")
define("ISEQV ISNEV", comparison "__eq")
define("ISEQS ISNES ISEQN ISNEN ISEQP ISNEP IST", function(code, i)
  code:get(i.name == "IST" and i.d or i.a)
  code.test = {}
end)
function RULES.ISTC(code, i) code.test = { register = i.a, value = code:get(i.d) } end
define("ISF ISFC", function(code, i)
  code:get(i.d)
  code.test = { register = i.name == "ISF" and i.d or i.a, value = FALSE }
end)

define("JMP UCLO ISNEXT", function(code, i)
  code:jump(i)
  if not code.test then code.current = {} end
  code.test = nil
end)
define("FORI FORL", function(code, i)
  code:set(i.a + 3, UNKNOWN)
  code:jump(i)
end)
function RULES.ITERL(code, i)
  code:set(i.a - 1, code:get(i.a))
  code:jump(i)
end

for name, event in raw_pairs { ADD = "__add", SUB = "__sub", MUL = "__mul", DIV = "__div", MOD = "__mod" } do
  RULES[name .. "VN"] = function(code, i) code:set(i.a, code:operate(event, code:get(i.b), UNKNOWN)) end
  RULES[name .. "NV"] = function(code, i) code:set(i.a, code:operate(event, UNKNOWN, code:get(i.b))) end
  RULES[name .. "VV"] = function(code, i) code:set(i.a, code:operate(event, code:get(i.b), code:get(i.c))) end
end
function RULES.ADDVN(code, i)
  local addend = code:get(i.b)
  code:set(i.a, code:operate("__add", addend, UNKNOWN)).addend = addend
end
function RULES.POW(code, i) code:set(i.a, code:operate("__pow", code:get(i.b), code:get(i.c))) end
function RULES.UNM(code, i) code:set(i.a, code:operate("__unm", code:get(i.d))) end
function RULES.LEN(code, i) code:set(i.a, code:operate("__len", code:get(i.d))) end
function RULES.CAT(code, i)
  local joined = code:get(i.c)
  for register = i.c - 1, i.b, -1 do
    joined = code:operate("__concat", code:get(register), joined)
  end
  code:set(i.a, joined)
end

define("NOT KCDATA OPERATOR", function(code, i) code:set(i.a, UNKNOWN) end)
function RULES.MOV(code, i) code:set(i.a, code:get(i.d)) end
function RULES.KSTR(code, i) code:set(i.a, code:string(i.d)) end
function RULES.KSHORT(code, i) code:set(i.a, { constant = i.d < 2 ^ 15 and i.d or i.d - 2 ^ 16 }) end
function RULES.KNUM(code, i) code:set(i.a, { constant = code.prototype.numbers[i.d] }) end
function RULES.KPRI(code, i) code:set(i.a, PRIMITIVES[i.d]) end
function RULES.KNIL(code, i)
  for register = i.a, i.d do
    code:set(register, NIL)
  end
end

function RULES.UGET(code, i)
  code:emit { kind = "get_upvalue", to = code:set(i.a, { upvalue = i.d + 1, place = i.d + 1 }) }
end
function RULES.USETV(code, i)
  code.note_count(i.a + 1, code:peek(i.d))
  code:emit { kind = "set_upvalue", index = i.a + 1, value = code:get(i.d) }
end
function RULES.USETP(code, i) code:emit { kind = "set_upvalue", index = i.a + 1, value = PRIMITIVES[i.d] } end
define(
  "USETS USETN",
  function(code, i) code:emit { kind = "set_upvalue", index = i.a + 1, value = UNKNOWN } end
)

function RULES.FNEW(code, i)
  local inner, captures = code.prototype.objects[i.d], {}
  local closure = code:set(i.a, {}) -- first, since a local function may capture itself
  for index, capture in ipairs(inner.captures) do
    captures[index] = code:captured(capture)
  end
  code:emit { kind = "closure", code = code.lower(inner), captures = captures, to = closure }
end

function RULES.TNEW(code, i) code:emit { kind = "table", template = {}, to = code:set(i.a, {}) } end
function RULES.TDUP(code, i)
  code:emit { kind = "table", template = code.prototype.objects[i.d], to = code:set(i.a, {}) }
end

function RULES.GGET(code, i) code:index(i.a, ENVIRONMENT, code:string(i.d)) end
function RULES.GSET(code, i) code:store(ENVIRONMENT, code:string(i.d), code:get(i.a)) end

define("TGETV TGETR", function(code, i) code:index(i.a, code:get(i.b), code:get(i.c)) end)
function RULES.TGETS(code, i) code:index(i.a, code:get(i.b), code:string(i.c)) end
function RULES.TGETB(code, i) code:index(i.a, code:get(i.b), { constant = i.c }) end
define("TSETV TSETR", function(code, i) code:store(code:get(i.b), code:get(i.c), code:get(i.a)) end)
function RULES.TSETS(code, i) code:store(code:get(i.b), code:string(i.c), code:get(i.a)) end
function RULES.TSETB(code, i) code:store(code:get(i.b), { constant = i.c }, code:get(i.a)) end
function RULES.TSETM(code, i)
  local first = code.prototype.numbers[i.d] % 2 ^ 32
  for position, value in ipairs(code.pending) do
    code:store(code:get(i.a - 1), { constant = first + position - 1 }, value)
  end
  code:store(code:get(i.a - 1), UNKNOWN, code.pending.rest)
end

define("CALL CALLM", function(code, i)
  local tail = i.name == "CALLM" and code.pending or nil
  local callee = code:get(i.a)
  local arguments = code:list(i.a + 1 + code.prototype.call_gap, tail and i.c or i.c - 1, tail)
  code:call(callee, arguments, code:results(i.a, i.b - 1))
end)
define("CALLT CALLMT", function(code, i)
  local tail = i.name == "CALLMT" and code.pending or nil
  code:call(code:get(i.a), code:list(i.a + 1 + code.prototype.call_gap, tail and i.d or i.d - 1, tail))
  code.current = {}
end)
define("ITERC ITERN", function(code, i)
  local callee, arguments = code:get(i.a - 3), code:list(i.a - 2, 2)
  code:call(callee, arguments, code:results(i.a, i.b - 1))
end)
function RULES.VARG(code, i)
  if i.b == 0 then code.pending = code.varargs end
  for position = 1, i.b - 1 do
    code:set(i.a + position - 1, flow.at(code.varargs, position))
  end
end

define("RET RET0 RET1", function(code, i) code:give(code:list(i.a, i.d - 1)) end)
function RULES.RETM(code, i) code:give(code:list(i.a, i.d, code.pending)) end

return RULES
