-- Prints the reference, from the `takes` lines and the annotations in lua/.
--
--   ./dev run docs/generate_reference.lua > docs/reference.md
local tnp = require "tnp"

local INTRODUCTION = [[
# Reference

<!-- Made by docs/generate_reference.lua from the annotations in lua/. Edit those, not this file. -->

A parameter marked `?` is optional, and may come by keyword in a last table; those after a `*` come only
by keyword. A function whose first parameter is `a`, `x`, `x1`, `m`, `v`, `y` or `condition`, and that
stands directly in `tnp`, is also a method of arrays. [tnp for NumPy users](numpy-users.md) has the rules
that all of them follow, and the keywords that whole families take: `dtype`, `where`, `casting`, `order` and
`device`.

| Constants | |
| --- | --- |
| Numbers | `pi`, `e`, `inf`, `nan` |
| Indexing | `newaxis` |
| Types | `bool`, `int8` to `int64`, `uint8` to `uint64`, `float16` to `float64`, `complex64`, `complex128` |
| Kinds | `number`, `integer`, `signedinteger`, `unsignedinteger`, `inexact`, `floating`, `complexfloating` |
| Properties of an array | `shape`, `ndim`, `size`, `dtype`, `device`, `T`, `real`, `imag` |
]]

-- Each section lists the files under one or more paths. A file goes to the first section that has it.
local SECTIONS = {
  { "Making arrays", "array/creation", "numpy/creation", "numpy/ranges" },
  { "Methods of arrays", "array/methods" },
  { "Types", "numpy/types" },
  { "Shapes", "numpy/shaping", "numpy/strides" },
  { "Joining, splitting and rearranging", "numpy/joining", "numpy/rearranging", "numpy/padding" },
  { "Diagonals and triangles", "numpy/matrices" },
  { "Selecting", "numpy/selecting", "numpy/indices", "numpy/writing", "numpy/applying" },
  { "Arithmetic and rounding", "numpy/arithmetic", "numpy/rounding", "numpy/floats" },
  { "Exponentials and trigonometry", "numpy/transcendental" },
  { "Logic and bits", "numpy/logic", "numpy/bits" },
  { "Reductions", "numpy/reductions" },
  { "Statistics", "numpy/statistics", "numpy/quantiles", "numpy/histograms" },
  { "Sorting and searching", "numpy/sorting", "numpy/partitioning", "numpy/sets" },
  { "Products", "numpy/products", "numpy/einsum", "numpy/convolution" },
  { "Differences and interpolation", "numpy/calculus", "numpy/sequences" },
  { "Polynomials", "polynomial" },
  { "Special functions and windows", "special", "numpy/windows" },
  { "Random numbers", "random" },
  { "Linear algebra", "linalg" },
  { "Fourier transforms", "fft" },
  { "Transforms", "transforms/", "runtime/tree" },
  { "Neural networks", "nn" },
  { "Optimizers", "optim" },
  { "Devices", "runtime/devices", "kernel" },
  { "Several processes", "distribut" },
  { "Memory", "runtime/memory", "array/interop" },
  { "Files", "io/" },
  { "Others", "" },
}

local function source_files()
  local listing, paths = assert(io.popen "find lua/tnp -name '*.lua'"), {}
  for path in listing:lines() do
    paths[#paths + 1] = path
  end
  listing:close()
  table.sort(paths)
  return paths
end

-- The description in a block of annotations, followed by what they say of each parameter.
local function describe(comments, parameters)
  local sentences, notes, names, count = {}, {}, {}, 0
  for name in parameters:gmatch "[%w_.]+" do
    names[#names + 1] = name
  end
  for _, comment in ipairs(comments) do
    local kind, note = comment:match "^@param %S+ (%S+) ?(.*)$"
    if kind then
      count = count + 1
      if kind:find "^[%w.]*[(<{]" or kind:find ",$" then note = "" end -- the type has spaces in it
      local choices = kind:find '^"' and kind:gsub("|table", ""):gsub("|", ", ")
      note = choices and (choices .. " " .. note):gsub(" $", "") or note
      if note ~= "" then notes[#notes + 1] = ("`%s`: %s."):format(names[count] or "...", note) end
    elseif not comment:find "^@" and comment ~= "" then
      sentences[#sentences + 1] = comment
    end
  end
  return table.concat(sentences, " "), table.concat(notes, " ")
end

-- What users write before the name: "tnp.", a namespace, or the object that it is a method of.
local function prefix_of(path, owner, name)
  if owner ~= "" then return owner:gsub("_$", ":") end
  local folder = path:match "^lua/tnp/runtime/(%w+)"
    or path:match "^lua/tnp/io/(image)"
    or path:match "^lua/tnp/(%w+)"
  local namespace = type(tnp[folder]) == "table" and tnp[folder]
  if namespace and namespace[name] then return "tnp." .. folder .. "." end
  assert(tnp[name], ("%s gives %s a signature, but tnp does not have it"):format(path, name))
  return "tnp."
end

local function entries_in(path)
  local entries, signatures, comments, pending = {}, {}, {}, nil
  local text = assert(io.open(path)):read "*a"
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
        pending.description, pending.notes = describe(comments, pending.parameters)
        assert(pending.description ~= "", ("%s has no description in %s"):format(pending.name, path))
        entries[#entries + 1] = pending
      end
      pending, comments = nil, {}
    end
  end
  return entries
end

local function row_of(entry)
  local text = entry.notes == "" and entry.description or entry.description .. "<br>" .. entry.notes
  return ("| `%s(%s)` | %s |"):format(entry.name, entry.parameters, (text:gsub("|", "\\|")))
end

local paths, listed, documented, contents, body = source_files(), {}, {}, {}, {}
for _, section in ipairs(SECTIONS) do
  local rows = {}
  for i = 2, #section do
    for _, path in ipairs(paths) do
      if not listed[path] and path:find("lua/tnp/" .. section[i], 1, true) then
        listed[path] = true
        for _, entry in ipairs(entries_in(path)) do
          rows[#rows + 1], documented[entry.name] = row_of(entry), true
        end
      end
    end
  end
  if #rows > 0 then
    local title = section[1]
    contents[#contents + 1] = ("- [%s](#%s)"):format(title, (title:lower():gsub(",", ""):gsub(" ", "-")))
    body[#body + 1] = ("## %s\n\n| Function | Result |\n| --- | --- |\n%s\n"):format(
      title,
      table.concat(rows, "\n")
    )
  end
end

local function check_documented(namespace, prefix)
  for name, value in pairs(namespace) do
    if type(value) == "function" then
      assert(documented[prefix .. name], prefix .. name .. " has no `takes` line to document it")
    elseif type(value) == "table" and namespace == tnp and not getmetatable(value) then
      check_documented(value, prefix .. name .. ".")
    end
  end
end
check_documented(tnp, "tnp.")

io.write(INTRODUCTION, "\n", table.concat(contents, "\n"), "\n\n", table.concat(body, "\n"))
