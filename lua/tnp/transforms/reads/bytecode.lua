-- Reads a Lua function's instructions. They come from string.dump, since those in memory are patched as
-- LuaJIT compiles them, and nothing else tells which variables an inner function captures.
local ffi = require "ffi"
local luajit = require "tnp.base.luajit"
local util = require "jit.util"

luajit.interpret()

local band, rshift = bit.band, bit.rshift

local bytecode = {}

-- LuaJIT 2.1's opcodes, in order. Later ones are operators that newer releases have added.
local NAMES = {}
for name in
  ([[ISLT ISGE ISLE ISGT ISEQV ISNEV ISEQS ISNES ISEQN ISNEN ISEQP ISNEP ISTC ISFC IST ISF ISTYPE ISNUM
  MOV NOT UNM LEN ADDVN SUBVN MULVN DIVVN MODVN ADDNV SUBNV MULNV DIVNV MODNV ADDVV SUBVV MULVV DIVVV MODVV
  POW CAT KSTR KCDATA KSHORT KNUM KPRI KNIL UGET USETV USETS USETN USETP UCLO FNEW TNEW TDUP GGET GSET
  TGETV TGETS TGETB TGETR TSETV TSETS TSETB TSETM TSETR CALLM CALL CALLMT CALLT ITERC ITERN VARG ISNEXT
  RETM RET RET0 RET1 FORI JFORI FORL IFORL JFORL ITERL IITERL JITERL LOOP ILOOP JLOOP JMP]]):gmatch "%S+"
do
  NAMES[#NAMES + 1] = name
end

local HEADER_BYTES = 5
local TWO_SLOT_FRAMES = 8
local CAPTURES_LOCAL, NEVER_ASSIGNED = 0x8000, 0x4000

---@class tnp.Instruction
---@field name string
---@field a integer
---@field b integer
---@field c integer
---@field d integer b and c together

---What an upvalue of an inner function refers to, in the function that makes it.
---@class tnp.Capture
---@field register integer? of a local variable
---@field upvalue integer? from 1
---@field is_assigned boolean after its declaration

---@class tnp.Prototype
---@field parameters integer
---@field registers integer
---@field call_gap integer registers between a callee and its first argument
---@field instructions tnp.Instruction[]
---@field captures tnp.Capture[]
---@field objects any[] its strings, template tables and inner prototypes, from 0
---@field numbers number[] from 0

---@class tnp.Dump
---@field bytes any
---@field at integer
---@field call_gap integer

---@param dump tnp.Dump
---@return integer
local function read_uleb128(dump)
  local value, scale = 0, 1
  repeat
    local byte = dump.bytes[dump.at]
    value, scale, dump.at = value + byte % 128 * scale, scale * 128, dump.at + 1
  until byte < 128
  return value
end

---@param word integer
---@return tnp.Instruction
local function instruction_of(word)
  local d = rshift(word, 16)
  local name = NAMES[band(word, 255) + 1] or "OPERATOR"
  return { name = name, a = band(rshift(word, 8), 255), b = rshift(d, 8), c = band(d, 255), d = d }
end

---@param word integer
---@return tnp.Capture
local function capture_of(word)
  local index, is_assigned = band(word, 255), band(word, NEVER_ASSIGNED) == 0
  if band(word, CAPTURES_LOCAL) ~= 0 then return { register = index, is_assigned = is_assigned } end
  return { upvalue = index + 1, is_assigned = is_assigned }
end

---A dump holds a function's inner prototypes, and then its own.
---@param dump tnp.Dump
---@param source any the function or prototype in memory, which gives the constants
---@return tnp.Prototype
local function read_prototype(dump, source)
  local info = util.funcinfo(source)
  local prototype = { instructions = {}, captures = {}, objects = {}, numbers = {} }
  prototype.parameters, prototype.registers, prototype.call_gap = info.params, info.stackslots, dump.call_gap
  for i = 0, info.gcconsts - 1 do
    local object = util.funck(source, -i - 1)
    prototype.objects[i] = type(object) == "proto" and read_prototype(dump, object) or object
  end
  for i = 0, info.nconsts - 1 do
    prototype.numbers[i] = util.funck(source, i)
  end

  local length = read_uleb128(dump)
  local finish = dump.at + length
  dump.at = dump.at + 4 -- flags, and the counts of parameters, registers and upvalues
  read_uleb128(dump)
  read_uleb128(dump)
  local count = read_uleb128(dump)
  local words = ffi.cast("const int32_t *", dump.bytes + dump.at) --[[@as any]]
  for pc = 1, count do
    prototype.instructions[pc] = instruction_of(words[pc - 1])
  end
  local halves = ffi.cast("const uint16_t *", words + count) --[[@as any]]
  for i = 1, info.upvalues do
    prototype.captures[i] = capture_of(halves[i - 1])
  end
  dump.at = finish
  return prototype
end

---@param fn function a Lua one
---@return tnp.Prototype
function bytecode.read(fn)
  local text = string.dump(fn, true)
  local call_gap = band(text:byte(HEADER_BYTES), TWO_SLOT_FRAMES) ~= 0 and 1 or 0
  local dump =
    { text = text, bytes = ffi.cast("const uint8_t *", text), at = HEADER_BYTES, call_gap = call_gap }
  return read_prototype(dump, fn)
end

---Whether this LuaJIT numbers its opcodes as they are listed here.
---@return boolean
function bytecode.is_understood()
  local instructions = bytecode.read(function(x) return x and x.y end).instructions
  return instructions[1].name == "ISFC" and instructions[2].name == "JMP" and instructions[4].name == "RET1"
end

return bytecode
