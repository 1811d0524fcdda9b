-- The reference's entries, from the `takes` lines and the annotations above each public function.
-- `tnp.help` and docs/generate_reference.lua both read them from here.
local sources = require "tnp.help.sources"
local tnp = require "tnp"

---@class tnp.help.Entry
---@field name string as users write it: "tnp.linalg.solve", "x:tolist"
---@field parameters string
---@field description string
---@field notes string[] on the parameters
---@field path string of its file, from tnp's folder

---Splits what follows a parameter's name into its type and its note. A type may have spaces in brackets,
---and after a comma or a colon.
---@param text string
---@return string kind, string note
local function split_type(text)
  local masked = text:gsub("%b()", function(part) return ("x"):rep(#part) end)
  masked = masked:gsub("%b{}", function(part) return ("x"):rep(#part) end)
  masked = masked:gsub("%b<>", function(part) return ("x"):rep(#part) end):gsub("[,:] ", "xx")
  local length = #masked:match "^%S*"
  return text:sub(1, length), text:sub(length + 2)
end

---@param entry tnp.help.Entry
---@param comments string[] the block of annotations, without the dashes
local function describe(entry, comments)
  local sentences, names, count = {}, {}, 0
  for name in entry.parameters:gmatch "[%w_.]+" do
    names[#names + 1] = name
  end
  entry.notes = {}
  for _, comment in ipairs(comments) do
    local annotated, rest = comment:match "^@param (%S+) (.*)$"
    if annotated then
      count = count + 1
      local kind, note = split_type(rest)
      local choices = kind:find '^"' and kind:gsub("|table", ""):gsub("|", ", ")
      note = choices and (choices .. " " .. note):gsub(" $", "") or note
      local name = annotated ~= "..." and names[count] or "..."
      if note ~= "" then table.insert(entry.notes, ("`%s`: %s."):format(name, note)) end
    elseif not comment:find "^@" and comment ~= "" then
      sentences[#sentences + 1] = comment
    end
  end
  entry.description = table.concat(sentences, " ")
end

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
---@param text string
---@param entries tnp.help.Entry[] where to add them
local function parse(path, text, entries)
  local signatures, comments, pending = {}, {}, nil
  for line in text:gsub('(takes%S+ =)\n +"', '%1 "'):gmatch "(.-)\n" do
    local owner, name, value = line:match '^([%w_]-)takes[.[]"?([%w_]+)"?%]? = (.*)$'
    local method, parameters = line:match "^function Array:([%w_]+)%((.-)%)"
    if name then
      signatures[name] = value:match '^"(.*)"' or assert(signatures[value:match "%.([%w_]+)$"], line)
      signatures[name] = signatures[name]:gsub(" %-> .*", "")
      pending, comments = { name = prefix_of(path, owner, name) .. name, parameters = signatures[name] }, {}
      if owner ~= "" then pending.parameters = pending.parameters:gsub("^[%w_]+,? ?", "") end
    elseif line:find "^%-%-%-" then
      comments[#comments + 1] = line:sub(4)
    else
      pending = pending or method and { name = "x:" .. method, parameters = parameters }
      if pending then
        describe(pending, comments)
        pending.path, entries[#entries + 1] = path, pending
      end
      pending, comments = nil, {}
    end
  end
end

---Every entry, in the order of the files and of their lines.
---@return tnp.help.Entry[]
return function()
  local entries, paths, texts = {}, sources.all()
  for _, path in ipairs(paths) do
    parse(path, texts[path], entries)
  end
  return entries
end
