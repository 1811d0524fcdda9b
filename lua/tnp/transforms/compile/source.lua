-- Generates Lua functions that are specialised to one signature. Straight-line code makes no garbage, and
-- LuaJIT compiles it into the caller's loop. Walking tables at each call would cost several times as much as
-- running a small program.
--
-- LuaJIT's traces keep the closures that they inline alive. So these functions close over nothing of the
-- user's, and get their constants as an argument, `K`.
local errors = require "tnp.base.errors"
local luajit = require "tnp.base.luajit"
local raw_pairs = require "tnp.base.raw_pairs"

---@class tnp.Source
---@field lines string[]
---@field constants any[] which the code reads as K[n]
---@field helpers table<string, any> which the code reads by name
local Source = {}
Source.__index = Source

-- Errors skip frames from this file when they look for the user's line.
local CHUNK_NAME = debug.getinfo(1, "S").source

---@param helpers table<string, any>
---@param constants table
---@return tnp.Source
function Source.new(helpers, constants)
  return setmetatable({ lines = {}, helpers = helpers, constants = constants }, Source)
end

---@param format string
function Source:add(format, ...) self.lines[#self.lines + 1] = format:format(...) end

---An expression for a value.
---@param value any
---@return string
function Source:refer(value)
  if type(value) == "nil" or type(value) == "boolean" then return tostring(value) end
  if type(value) == "string" and value:find "^[%w_]*$" then return ('"%s"'):format(value) end
  if type(value) == "number" and value % 1 == 0 and value > 0 and value < 2 ^ 31 then
    return ("%d"):format(value)
  end
  table.insert(self.constants, value)
  return ("K[%d]"):format(#self.constants)
end

---A list such as "a1, a2, a3", preceded by `before` unless it is empty.
---@param prefix string
---@param count integer
---@param before string
---@return string
function Source.names(prefix, count, before)
  local list = {}
  for i = 1, count do
    list[i] = prefix .. i
  end
  return count > 0 and before .. table.concat(list, ", ") or ""
end

---Loads the lines so far as the body of a function of `K` and these further parameters, and clears them.
---@param parameters string
---@return function
function Source:load(parameters)
  local names, values = {}, {}
  for name, value in raw_pairs(self.helpers) do
    names[#names + 1], values[#values + 1] = name, value
  end
  local text = ("local %s = ...\nreturn function(K%s) local S, x = K.slots\n%s\nend"):format(
    table.concat(names, ", "),
    parameters,
    table.concat(self.lines, "\n")
  )
  self.lines = {}
  local chunk = load(text, CHUNK_NAME)
    or errors.raise "too many arguments or results, or too deep; put them in flat tables, and numbers in arrays"
  return luajit.guard(chunk)(unpack(values))
end

return Source
