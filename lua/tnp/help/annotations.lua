-- Parses the comment above a function: its prose, its example, and its LuaLS annotations.
local annotations = {}

---A parameter or a result.
---@class tnp.help.Value
---@field name string "" for a result that has none
---@field type string
---@field note string

---@class tnp.help.Comment
---@field prose string[] a line for each paragraph and each item of a list, with "" between paragraphs
---@field example string[] the lines that are indented as code
---@field parameters tnp.help.Value[]
---@field results tnp.help.Value[]
---@field alias string? the name of the function's type, if it shares one with other functions

---@param part string
---@return string
local function mask(part) return ("x"):rep(#part) end

---Splits off the type at the start of a text. A type has spaces only in brackets and after a colon.
---@param text string
---@return string type, string rest
local function split_type(text)
  local masked = text:gsub("%b()", mask):gsub("%b{}", mask):gsub("%b<>", mask):gsub(": ", mask)
  local length = #masked:match "^[^%s,]*"
  return text:sub(1, length), (text:sub(length + 1):gsub("^ ", ""))
end

---Parses "Type name, Type name note", in which the names and the note may be left out.
---@param text string
---@param results tnp.help.Value[] where to add them
local function add_results(text, results)
  local kind, rest = split_type(text)
  local name, note = rest:match "^([%w_.]*) ?(.*)$"
  local others = note:match "^, (.*)"
  table.insert(results, { name = name, type = kind, note = others and "" or note })
  if others then add_results(others, results) end
end

---Parses "fun(name: Type, name?: Type): Results".
---@param text string
---@param comment tnp.help.Comment where to add the parameters and the results
local function add_function_type(text, comment)
  local parameters, results = text:match "^fun(%b()): (.*)$"
  for name, kind in parameters:gmatch "([%w_]+)%??: ([^,)]+)" do
    table.insert(comment.parameters, { name = name, type = kind, note = "" })
  end
  add_results(results, comment.results)
end

---@param prose string[]
---@param line string
local function add_prose(prose, line)
  local continues = line ~= "" and not line:find "^%- " and (prose[#prose] or "") ~= ""
  if continues then
    prose[#prose] = prose[#prose] .. " " .. line:gsub("^ +", "")
  else
    table.insert(prose, line)
  end
end

---Adds the definition of each `@alias` in a source file to `aliases`, under its name.
---@param source string
---@param aliases table<string, string>
function annotations.add_aliases(source, aliases)
  for name, definition in source:gsub(",\n%-%-%-  ", ", "):gmatch "\n%-%-%-@alias (%S+) ([^\n]*)" do
    aliases[name] = definition:find "^fun%(" and definition or split_type(definition)
  end
end

---@param lines string[] without their dashes
---@param aliases table<string, string>
---@return tnp.help.Comment
function annotations.parse(lines, aliases)
  ---@type tnp.help.Comment
  local comment = { prose = {}, example = {}, parameters = {}, results = {} }
  for _, line in ipairs(lines) do
    local tag, rest = line:match "^@(%a+) (.*)$"
    if tag == "param" then
      local kind, note = split_type(rest:match "^%S+ (.*)")
      table.insert(comment.parameters, { name = rest:match "^[%w_.]+", type = kind, note = note })
    elseif tag == "return" then
      add_results(rest, comment.results)
    elseif tag == "type" then
      comment.alias = aliases[rest] and rest
      add_function_type(aliases[rest] or rest, comment)
    elseif line:find "^    " then
      table.insert(comment.example, line:sub(5))
    elseif not tag then
      add_prose(comment.prose, line)
    end
  end
  if comment.prose[#comment.prose] == "" then table.remove(comment.prose) end
  return comment
end

return annotations
