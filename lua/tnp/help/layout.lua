-- Formats an entry of the reference. The text is Markdown that also reads well in a terminal, so that
-- `tnp.help` and the reference's pages can share it.
local layout = {}

---@param kind string as in an annotation
---@return string
local function type_name(kind) return (kind:gsub("tnp%.", ""):gsub("|", " or ")) end

---@param note string
---@return string
local function explained(note) return note == "" and "" or ": " .. note .. "." end

---@param parameter tnp.help.Parameter
---@return string
local function parameter_line(parameter)
  local use = parameter.is_keyword_only and ", keyword only" or parameter.is_optional and ", optional" or ""
  return ("- `%s` (`%s`%s)%s"):format(
    parameter.name,
    type_name(parameter.type),
    use,
    explained(parameter.note)
  )
end

---@param keywords string[]
---@return string
local function keywords_line(keywords)
  return ("- The family keywords `%s`."):format(table.concat(keywords, "`, `"))
end

---@param results tnp.help.Value[]
---@return string
local function results_line(results)
  if #results == 0 then return "Returns nothing." end
  local parts = {}
  for i, result in ipairs(results) do
    parts[i] = (result.name == "" and "`%s%s`" or "`%s` (`%s`)"):format(result.name, type_name(result.type))
  end
  local note = explained(results[#results].note)
  return "Returns " .. table.concat(parts, ", ") .. (note == "" and "." or note)
end

---How the function is called: "tnp.sum(a, axis?)".
---@param entry tnp.help.Entry
---@return string
function layout.call(entry) return ("%s(%s)"):format(entry.name, entry.signature) end

---The description, the parameters and the results: a line for each paragraph and each item of a list,
---with "" between paragraphs.
---@param entry tnp.help.Entry
---@return string[]
function layout.prose(entry)
  local lines = { unpack(entry.prose) }
  table.insert(lines, "")
  for _, parameter in ipairs(entry.parameters) do
    table.insert(lines, parameter_line(parameter))
  end
  if #entry.family_keywords > 0 then table.insert(lines, keywords_line(entry.family_keywords)) end
  if #entry.parameters > 0 then table.insert(lines, "") end
  table.insert(
    lines,
    results_line(entry.results) .. (entry.is_method and " It is also a method of arrays." or "")
  )
  return lines
end

---Breaks a line of prose between words. An item of a list keeps its hanging indent.
---@param line string
---@param width integer
---@param indent string
---@return string
function layout.wrapped(line, width, indent)
  local lines, hanging = {}, line:find "^%- " and indent .. "  " or indent
  for word in line:gmatch "%S+" do
    -- At the start of a line, a lone sign would begin a list or a quotation.
    if #lines > 0 and (#lines[#lines] + 1 + #word <= width or word:find "^[-+*>]$") then
      lines[#lines] = lines[#lines] .. " " .. word
    else
      table.insert(lines, (#lines == 0 and indent or hanging) .. word)
    end
  end
  return table.concat(lines, "\n")
end

---How to read an entry.
layout.CONVENTIONS = {
  "Positions and axes count from 1. A parameter marked `?` is optional. It can also be given by keyword, in a "
    .. "table after the other arguments: `tnp.sum(x, { axis = 1 })`. Those after a `*` can only be given so. "
    .. "In an example, `-->` shows what is printed. The default float is float64, unless "
    .. "`set_default_float` has changed it.",
  "",
  "Some functions also take family keywords, which mean the same for all of them:",
  "",
  "- `dtype`: the type to compute in and to return. By default it follows from the arguments.",
  "- `where`: a mask of the elements to compute. The rest of the result is 0. By default all are computed.",
  '- `casting`: which conversions of the arguments are allowed, as for `can_cast`. It is "same_kind" by default.',
  '- `order`: "F" lays the result out by columns. By default it is laid out by rows, which is "C".',
  "- `device`: where to put the new array. By default that is the device of the enclosing `tnp.device`.",
}

return layout
