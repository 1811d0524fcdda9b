-- Prints the reference's entry for a function, or what to use for a name that tnp lacks.
local api = require "tnp.base.api"
local errors = require "tnp.base.errors"
local layout = require "tnp.help.layout"
local read_entries = require "tnp.help.entries"
local replacements = require "tnp.help.replacements"
local tnp = require "tnp"

---@class tnp
local M, takes = api.module()

local LINE_WIDTH, MAX_SUGGESTIONS = 96, 5
local LIBRARIES = { "tnp", "np", "numpy", "jnp", "jax", "lax", "torch", "tf", "pd", "plt", "scipy" }

local USAGE = '`tnp.help(tnp.sum)` or `tnp.help "linalg.solve"` explains a function, and `tnp.help "linalg"` '
  .. "lists a namespace."

---@type tnp.help.Entry[]?
local entries

---@param lines string[]
---@param indent string
---@return string
local function show_prose(lines, indent)
  local shown = {}
  for i, line in ipairs(lines) do
    shown[i] = layout.wrapped(line, LINE_WIDTH, indent)
  end
  return table.concat(shown, "\n")
end

---@param entry tnp.help.Entry
---@return string
local function show_entry(entry)
  local example = "    " .. table.concat(entry.example, "\n    ")
  return table.concat({ layout.call(entry), show_prose(layout.prose(entry), "  "), example }, "\n\n")
end

---@param name string
---@return string
local function last_word(name) return name:match "[^.:]*$" end

---How many letters must be added, dropped, changed or swapped to turn one word into the other.
---@param a string
---@param b string
---@return integer
local function edit_distance(a, b)
  local rows = {}
  for i = 0, #a do
    rows[i] = { [0] = i }
    for j = 1, #b do
      local change = a:byte(i) == b:byte(j) and 0 or 1
      local best = i == 0 and j
        or math.min(rows[i - 1][j] + 1, rows[i][j - 1] + 1, rows[i - 1][j - 1] + change)
      local is_swap = i > 1 and j > 1 and a:byte(i) == b:byte(j - 1) and a:byte(i - 1) == b:byte(j)
      rows[i][j] = is_swap and math.min(best, rows[i - 2][j - 2] + 1) or best
    end
  end
  return rows[#a][#b]
end

---The closest names: those within a small edit distance of this one, or that contain it or are part of it.
---@param name string
---@param known tnp.help.Entry[]
---@return string[]
local function nearest_names(name, known)
  local word, names, distances = last_word(name):lower():sub(1, 40), {}, {}
  local limit = math.max(1, #word / 3)
  for _, entry in ipairs(known) do
    local candidate = last_word(entry.name):lower()
    local distance = edit_distance(word, candidate)
    local is_part = #word > 2 and candidate:find(word, 1, true)
      or #candidate > 3 and word:find(candidate, 1, true)
    if distance <= limit or is_part then
      names[#names + 1], distances[entry.name] = entry.name, math.min(distance, limit + distance / 100)
    end
  end
  table.sort(
    names,
    function(a, b) return distances[a] < distances[b] or distances[a] == distances[b] and a < b end
  )
  return { unpack(names, 1, math.min(#names, MAX_SUGGESTIONS)) }
end

---@param name string
---@return string?
local function replacement_for(name)
  for _, row in ipairs(replacements) do
    if (" " .. row[1] .. " "):find(" " .. name .. " ", 1, true) then return row[2] end
  end
  return nil
end

---@param known tnp.help.Entry[]
---@param test fun(name: string): any
---@param show fun(entry: tnp.help.Entry): string
---@param separator string
---@return string?
local function show_matches(known, test, show, separator)
  local shown = {}
  for _, entry in ipairs(known) do
    if test(entry.name) then shown[#shown + 1] = show(entry) end
  end
  return shown[1] and table.concat(shown, separator)
end

---@param name string without "tnp."
---@param known tnp.help.Entry[]
---@return string
local function explain(name, known)
  local function entries_where(test) return show_matches(known, test, show_entry, "\n\n") end
  local exact = entries_where(
    function(own) return own == "tnp." .. name or own == name or own == "x:" .. name end
  )
  if exact then return exact end

  local function is_member(own)
    return own == ("tnp.%s.%s"):format(name, last_word(own)) or own == name .. ":" .. last_word(own)
  end
  local members = show_matches(known, is_member, function(entry) return last_word(entry.name) end, " ")
  if members then return ("%s has:\n%s"):format(name, show_prose({ members }, "  ")) end
  if type(tnp[name]) ~= "nil" then return ("tnp.%s is a constant: %s"):format(name, tnp[name]) end

  local advice = replacement_for(name)
  local namesakes = not advice and entries_where(function(own) return last_word(own) == last_word(name) end)
  if namesakes then return namesakes end
  if
    (" shape ndim size dtype device T nbytes itemsize strides "):find(" " .. last_word(name) .. " ", 1, true)
  then
    return ("x.%s is a property of arrays."):format(last_word(name))
  end
  advice = advice or replacement_for(last_word(name))
  if advice then return ("tnp has no %s. Use %s."):format(name, advice) end
  local nearest = table.concat(nearest_names(name, known), ", ")
  return ("tnp has no %s.%s"):format(
    name,
    nearest == "" and "" or " The nearest names are " .. nearest .. "."
  )
end

---The name of one of tnp's functions or namespaces.
---@param subject any
---@param known tnp.help.Entry[]
---@return string
local function name_of(subject, known)
  local name = type(subject) == "function" and errors.name_of(subject)
  if name then return name end
  for _, entry in ipairs(known) do
    local namespace, method = entry.name:match "^tnp%.(%w+)%.", entry.name:match "^x:(.*)"
    if namespace and rawequal(tnp[namespace], subject) then return namespace end
    if method and rawequal(api.methods[method], subject) then return entry.name end
  end
  return errors.raise("expected one of tnp's functions, or a name in quotes, not %s", errors.show(subject))
end

takes.help = "..."
---Prints a function's entry in this reference, or the names in a namespace. For a name that tnp lacks, prints
---what to use instead.
---
---    tnp.help "jax.jit" --> tnp has no jit. Use tnp.compile.
---    tnp.help "special"
---    --> special has:
---    -->   erf erfc erfinv gammaln digamma
---@param ... any a function or a namespace, or its name
function M.help(...)
  local subject = ...
  if select("#", ...) == 0 or rawequal(subject, tnp) then
    return print(show_prose({ USAGE, "", unpack(layout.CONVENTIONS) }, ""))
  end
  if type(subject) == "nil" then
    errors.raise 'got nil, so tnp has no such function; give the name in quotes, as in tnp.help "jit"'
  end
  entries = entries or read_entries()
  if #entries == 0 then errors.raise "tnp's Lua sources are not installed; see docs/reference" end
  local name = type(subject) == "string" and subject or name_of(subject, entries)
  for _, library in ipairs(LIBRARIES) do
    name = name:match("^" .. library .. "%.(.+)") or name
  end
  print(explain(name, entries))
end

return M
