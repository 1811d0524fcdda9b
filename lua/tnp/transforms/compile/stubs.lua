-- Writes the two Lua functions through which a compiled function is called for one signature:
--
--   matches(a1, a2)     if not is_array(a1) or likeness(a1, K[1]) < 1 then return false end ...
--   run(a1, a2)         local r1 = blank(8); inputs[0] = a1; outputs[0] = r1; program:run(); return r1
--
-- Straight-line code like this makes no garbage, and LuaJIT compiles it into the caller's loop. Walking
-- the trees at each call would cost several times what a small program does.
local Signature = require "tnp.transforms.compile.signature"
local errors = require "tnp.base.errors"
local lib = require "tnp.base.ffi"
local luajit = require "tnp.base.luajit"
local memory = require "tnp.runtime.memory"
local storage = require "tnp.runtime.storage"
local tree = require "tnp.runtime.tree"

local stubs = {}

---@class tnp.Source
---@field lines string[]
---@field constants any[] which the code reads as K[n]
---@field count integer of constants
local Source = {}
Source.__index = Source

---@return tnp.Source
local function new_source() return setmetatable({ lines = {}, constants = {}, count = 0 }, Source) end

---@param format string
function Source:add(format, ...) self.lines[#self.lines + 1] = format:format(...) end

---An expression for a value.
---@param value any
---@return string
function Source:refer(value)
  if type(value) == "nil" or type(value) == "boolean" then return tostring(value) end
  if type(value) == "number" and value % 1 == 0 and value > 0 and value < 2 ^ 31 then
    return ("%d"):format(value)
  end
  self.count = self.count + 1
  self.constants[self.count] = value
  return ("K[%d]"):format(self.count)
end

-- Errors skip frames from this file when they look for the user's line.
local CHUNK_NAME = debug.getinfo(1, "S").source

local PRELUDE = [[
local K, is_array, likeness, same, count_keys, blank, adopt,
  metatable_of, next, type, rawget, rawequal, setmetatable = ...
]]

---@return function
function Source:load()
  local chunk = load(PRELUDE .. table.concat(self.lines, "\n"), CHUNK_NAME)
  if not chunk then
    errors.raise "too many arguments or results, or too deep; put them in flat tables, and numbers in arrays"
  end
  ---@cast chunk function
  return luajit.guard(chunk)(
    self.constants,
    storage.is_array,
    lib.tnp_likeness,
    Signature.same_value,
    Signature.count_keys,
    storage.blank,
    memory.adopt,
    debug.getmetatable,
    next,
    type,
    rawget,
    rawequal,
    setmetatable
  )
end

---"a1, a2, a3", or a name that nothing uses.
---@param prefix string
---@param count integer
---@return string
local function names(prefix, count)
  local list = {}
  for i = 1, count do
    list[i] = prefix .. i
  end
  return count > 0 and table.concat(list, ", ") or "_"
end

---@param source tnp.Source
---@param part tnp.Part
---@return string
local function path_of(source, part)
  if not part.parent then return "a" .. part.key end
  return ("rawget(%s, %s)"):format(path_of(source, part.parent), source:refer(part.key))
end

---A condition that holds if an expression no longer has this value.
---@return string
local function differs(source, expression, value)
  local by_value = type(value) == "number" or type(value) == "cdata"
  return ("not %s(%s, %s)"):format(by_value and "same" or "rawequal", expression, source:refer(value))
end

-- A loop over the keys splits the caller's trace, which costs more than a few separate steps.
local MOST_UNROLLED_KEYS = 16

---Has the code return false if the table `x` has more keys than `count`. A missing one fails its own check.
---@param source tnp.Source
---@param count integer
local function refuse_further_keys(source, count)
  if count > MOST_UNROLLED_KEYS then
    return source:add("if count_keys(x) > %d then return false end", count)
  end
  local steps = ("key = next(x, key); "):rep(count)
  source:add('do local key = next(x); %sif type(key) ~= "nil" then return false end end', steps)
end

---@param signature tnp.CallSignature
---@param with_strides boolean
---@return fun(...): boolean
function stubs.matches(signature, with_strides)
  local source = new_source()
  source:add("return function(%s) local x", names("a", signature.count))
  for _, part in ipairs(signature.parts) do
    local condition
    if part.kind == "table" then
      condition = ('type(x) ~= "table" or not rawequal(metatable_of(x), %s)'):format(source:refer(part.value))
    elseif part.kind == "array" then
      local least = with_strides and lib.TNP_SAME_LAYOUT or lib.TNP_SAME_SHAPE
      condition = ("not is_array(x) or likeness(x, %s) < %d"):format(source:refer(part.value), least)
    elseif part.kind == "repeat" then
      condition = ("not rawequal(x, %s)"):format(path_of(source, part.value))
    else
      condition = differs(source, "x", part.value)
    end
    source:add("x = %s; if %s then return false end", path_of(source, part), condition)
    if part.kind == "table" then refuse_further_keys(source, part.count) end
  end
  source:add "return true end"
  return source:load()
end

local UPVALUES_PER_CHECK = 50 -- a function has at most 60, and these need a few of their own

---A function that tells whether the upvalues of `fn` still have their values. It shares them with `fn`,
---because LuaJIT cannot compile debug.getupvalue.
---@param signature tnp.CallSignature
---@param fn any
---@param first? integer
---@return fun(): boolean
function stubs.upvalues_match(signature, fn, first)
  first = first or 1
  local source, last = new_source(), math.min(first + UPVALUES_PER_CHECK - 1, #signature.upvalues)
  local count = last - first + 1
  source:add("local %s = ...; %s = nil", names("u", count), names("u", count)) -- assigned, so not constant
  source:add("return function() local %s = %s", names("x", count), count > 0 and names("u", count) or "nil")
  for i = 1, count do
    source:add(
      "if %s then return false end",
      differs(source, "x" .. i, signature.upvalues[first + i - 1].value)
    )
  end
  local rest = last < #signature.upvalues and stubs.upvalues_match(signature, fn, last + 1)
  source:add("return %s end", rest and source:refer(rest) .. "()" or "true")

  local check = source:load()
  for i = 1, count do
    debug.upvaluejoin(check, i, fn, first + i - 1)
  end
  return check
end

---An expression that builds a tree like `value`, with a blank for each array.
---@param source tnp.Source
---@param value tnp.Tree
---@param path string
---@param program tnp.Program
---@param output_paths string[] gets the path of each array
---@return string
local function constructor(source, value, path, program, output_paths)
  if storage.is_array(value) then
    table.insert(output_paths, path)
    return ("blank(%d)"):format(program.capacities[#output_paths])
  end
  if not tree.is_branch(value) then return source:refer(value) end
  local fields, is_in_list = {}, true
  for i, key in ipairs(tree.keys(value)) do
    local index = ("[%s]"):format(source:refer(key))
    local field = constructor(source, value[key], path .. index, program, output_paths)
    is_in_list = is_in_list and rawequal(key, i)
    fields[i] = is_in_list and field or index .. " = " .. field
  end
  local built, metatable = "{ " .. table.concat(fields, ", ") .. " }", debug.getmetatable(value)
  return metatable and ("setmetatable(%s, %s)"):format(built, source:refer(metatable)) or built
end

---@param signature tnp.CallSignature
---@param program tnp.Program whose inputs after the signature's are filled in already
---@param results { n: integer, [integer]: any } as traced
---@return function
function stubs.run(signature, program, results)
  local source, output_paths = new_source(), {}
  source:add(
    "local program = %s; local inputs, outputs = program.inputs, program.outputs",
    source:refer(program)
  )
  source:add("return function(%s)", names("a", signature.count))
  for i = 1, results.n do
    source:add("local r%d = %s", i, constructor(source, results[i], "r" .. i, program, output_paths))
  end
  local count = 0
  for _, part in ipairs(signature.parts) do
    if part.kind == "array" then
      source:add("inputs[%d] = %s", count, path_of(source, part))
      count = count + 1
    end
  end
  for i, path in ipairs(output_paths) do
    source:add("outputs[%d] = %s", i - 1, path)
  end
  source:add "program:run()"
  for _, path in ipairs(output_paths) do
    source:add("adopt(%s)", path)
  end
  source:add("return %s end", results.n > 0 and names("r", results.n) or "")
  return source:load()
end

return stubs
