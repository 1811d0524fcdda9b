-- The reference's entries: one for each `takes` line and each method of arrays, made from its doc comment.
-- `tnp.help`, docs/generate_reference.lua and docs/run_examples.lua all read them from here.
local annotations = require "tnp.help.annotations"
local api = require "tnp.base.api"
local shared_notes = require "tnp.help.shared_notes"
local sources = require "tnp.help.sources"
local tnp = require "tnp"

---@class tnp.help.Parameter: tnp.help.Value
---@field is_optional boolean
---@field is_keyword_only boolean

---@class tnp.help.Entry
---@field name string as users write it: "tnp.linalg.solve", "x:tolist"
---@field signature string as in a `takes` line
---@field prose string[]
---@field parameters tnp.help.Parameter[]
---@field family_keywords string[] those that `api.extend` adds
---@field results tnp.help.Value[]
---@field example string[]
---@field is_method boolean whether a function of the `tnp` table is also a method of arrays
---@field path string of its file, from tnp's folder

---A public function, as it stands in the source.
---@class tnp.help.Declaration
---@field name string
---@field signature string
---@field comment tnp.help.Comment
---@field code string the line after the comment
---@field path string

---What users write before the name: "tnp.", a namespace, or the object that it is a method of.
---@param path string
---@param owner string
---@param name string
---@return string
local function prefix_of(path, owner, name)
  if owner ~= "" then return (owner:gsub("_$", ":")) end
  local folder = path:match "^runtime/(%w+)" or path:match "^io/(image)" or path:match "^(%w+)"
  local namespace = type(tnp[folder]) == "table" and tnp[folder]
  return namespace and namespace[name] and "tnp." .. folder .. "." or "tnp."
end

---@param path string
---@param source string
---@param aliases table<string, string>
---@param declarations tnp.help.Declaration[] where to add them
local function add_declarations(path, source, aliases, declarations)
  local signatures, lines, pending = {}, {}, nil
  for line in source:gsub('(takes%S+ =)\n +"', '%1 "'):gmatch "(.-)\n" do
    local owner, name, value = line:match '^([%w_]-)takes[.[]"?([%w_]+)"?%]? = (.*)$'
    local method, parameters = line:match "^function Array:([%w_]+)%((.-)%)"
    if name then
      signatures[name] = value:match '^"(.*)"' or assert(signatures[value:match "%.([%w_]+)$"], line)
      local signature = signatures[name]:gsub(" %-> .*", "")
      if owner ~= "" then signature = signature:gsub("^[%w_]+,? ?", "") end
      pending, lines = { name = prefix_of(path, owner, name) .. name, signature = signature }, {}
    elseif line:find "^%-%-%-" then
      table.insert(lines, line:sub(4))
    else
      pending = pending or method and { name = "x:" .. method, signature = parameters }
      if pending then
        pending.comment, pending.code, pending.path = annotations.parse(lines, aliases), line, path
        table.insert(declarations, pending)
      end
      pending, lines = nil, {}
    end
  end
end

---Lets an alias, as in `M.abs = M.absolute`, inherit the original's parameters, results and example.
---@param declaration tnp.help.Declaration
---@param by_name table<string, tnp.help.Declaration>
local function inherit(declaration, by_name)
  local comment, original = declaration.comment, by_name["tnp." .. declaration.code:match "[%w_]*$"]
  if #comment.parameters > 0 or not (original and declaration.code:find "^M%S+ = %S+$") then return end
  comment.parameters, comment.results = original.comment.parameters, original.comment.results
  comment.alias = original.comment.alias
  if #comment.example > 0 then return end
  for i, line in ipairs(original.comment.example) do
    comment.example[i] = line:gsub(original.name .. "%f[ (]", declaration.name)
  end
end

---A type as the reference shows it. An alias for a choice of strings is expanded. A trailing `|table` (for
---keywords in place of an optional argument) or `|any` only silences editors' warnings, and is dropped.
---@param kind string
---@param aliases table<string, string>
---@return string
local function plain_type(kind, aliases)
  local function choices(name) return (aliases[name] or ""):find '^"' and plain_type(aliases[name], aliases) end
  return (kind:gsub("|table$", ""):gsub("|any$", ""):gsub("tnp%.%w+", choices))
end

---Takes names from the signature, which has those that users know, and matches annotations to them in order.
---@param declaration tnp.help.Declaration
---@param aliases table<string, string>
---@return tnp.help.Parameter[]
local function parameters_of(declaration, aliases)
  local comment, parameters, is_keyword_only = declaration.comment, {}, false
  local last = comment.parameters[#comment.parameters]
  for name, mark in declaration.signature:gmatch "([%w_.*]+)(%??)" do
    if name == "*" then
      is_keyword_only = true
    else
      local annotated = name ~= "..." and comment.parameters[#parameters + 1]
        or last and last.name == "..." and last
        or { type = "", note = "" }
      local shared = shared_notes[comment.alias or declaration.path:match "^%w+"] or {}
      local note = annotated.name == "..." and name ~= "..." and "" or annotated.note
      if note == "" and mark == "?" then note = shared[name] or shared_notes.anywhere[name] or "" end
      table.insert(parameters, {
        name = name,
        type = plain_type(annotated.type, aliases),
        note = note,
        is_optional = mark == "?",
        is_keyword_only = is_keyword_only,
      })
    end
  end
  return parameters
end

---Asks a real array, since a field such as `shape` hides the method of that name.
---@param name string
---@return boolean
local function is_method(name)
  local key = name:match "^tnp%.([%w_]+)$"
  return key ~= nil and api.methods[key] ~= nil and rawequal(tnp.zeros(0)[key], tnp[key])
end

---@param declaration tnp.help.Declaration
---@param aliases table<string, string>
---@return tnp.help.Entry
local function entry_of(declaration, aliases)
  local name, comment = declaration.name, declaration.comment
  local keywords, results = {}, {}
  for keyword in api.extra_keywords(name):gmatch "[%w_]+" do
    table.insert(keywords, keyword)
  end
  for i, result in ipairs(comment.results) do
    results[i] = { name = result.name, type = plain_type(result.type, aliases), note = result.note }
  end
  return {
    name = name,
    signature = declaration.signature,
    prose = comment.prose,
    parameters = parameters_of(declaration, aliases),
    family_keywords = keywords,
    results = results,
    example = comment.example,
    is_method = is_method(name),
    path = declaration.path,
  }
end

---Every entry, in the order of the files and of their lines.
---@return tnp.help.Entry[]
return function()
  local paths, texts = sources.all()
  local aliases, declarations, by_name, entries = {}, {}, {}, {}
  for _, path in ipairs(paths) do
    annotations.add_aliases(texts[path], aliases)
  end
  for _, path in ipairs(paths) do
    if texts[path]:find("takes", 1, true) then add_declarations(path, texts[path], aliases, declarations) end
  end
  for _, declaration in ipairs(declarations) do
    by_name[declaration.name] = declaration
  end
  for i, declaration in ipairs(declarations) do
    inherit(declaration, by_name)
    entries[i] = entry_of(declaration, aliases)
  end
  return entries
end
