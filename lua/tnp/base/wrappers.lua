-- The Lua function that stands in front of each public one, written out for its number of parameters.
--
-- LuaJIT compiles by prototype. One wrapper shared by every function would need `...`, which cannot start
-- a trace, and would gather a side trace for each function that it wraps.
local luajit = require "tnp.base.luajit"

local wrappers = {}

-- Errors skip frames from this file when they look for the user's line.
local CHUNK_NAME = debug.getinfo(1, "S").source

-- The call is no tail call, so that an error finds the wrapper on the stack, and its name.
local TEMPLATE = [[
local fn, with_keywords, signature, arrange, type = ...
return function($parameters)
  local r1, r2, r3, r4
  if $is_unusual then
    local v = arrange(signature, { $parameters }, $count)
    r1, r2, r3, r4 = with_keywords($arranged)
  else
    r1, r2, r3, r4 = fn($positional)
  end
  if type(r2) == "nil" then return r1 end
  if type(r3) == "nil" then return r1, r2 end
  if type(r4) == "nil" then return r1, r2, r3 end
  return r1, r2, r3, r4
end
]]

---@param format string
---@param first integer
---@param last integer
---@param list? string[]
---@return string[]
local function numbered(format, first, last, list)
  list = list or {}
  for i = first, last do
    list[#list + 1] = format:format(i)
  end
  return list
end

---@param required integer
---@param positional integer
---@param total integer
---@return string bytecode
local function compile(required, positional, total)
  local count = positional + 2 -- room for the keywords, and for one argument too many
  local tests = numbered('type(a%d) == "nil"', 1, required)
  numbered('type(a%d) == "table"', required + 1, positional, tests)
  numbered('type(a%d) ~= "nil"', positional + 1, count, tests)
  local source = TEMPLATE:gsub("%$([%w_]+)", {
    count = count,
    parameters = table.concat(numbered("a%d", 1, count), ", "),
    positional = table.concat(numbered("a%d", 1, positional), ", "),
    arranged = table.concat(numbered("v[%d]", 1, total), ", "),
    is_unusual = table.concat(tests, " or "),
  })
  return string.dump(assert(load(source, CHUNK_NAME)))
end

---@type table<string, string>
local bytecodes = {}

---@param fn function
---@param signature tnp.Signature
---@param arrange fun(signature: tnp.Signature, values: any[], count: integer): any[]
---@param with_keywords? function stands in for `fn` in a call that may have keywords
---@return function
function wrappers.new(fn, signature, arrange, with_keywords)
  local required, positional, total = signature.required, signature.positional, #signature.names
  local key = ("%d %d %d"):format(required, positional, total)
  bytecodes[key] = bytecodes[key] or compile(required, positional, total)
  return assert(load(bytecodes[key]))(fn, with_keywords or fn, signature, arrange, type)
end

luajit.for_loading(numbered, compile, wrappers.new)

return wrappers
