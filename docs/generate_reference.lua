-- Prints the reference, from the `takes` lines and the annotations in lua/.
--
--   ./dev run docs/generate_reference.lua > docs/reference.md
local read_entries = require "tnp.help.entries"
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
  { "Plots and images", "io/plot", "io/image" },
  { "Files", "io/" },
  { "Others", "" },
}

local function row_of(entry)
  local notes = table.concat(entry.notes, " ")
  local text = notes == "" and entry.description or entry.description .. "<br>" .. notes
  return ("| `%s(%s)` | %s |"):format(entry.name, entry.parameters, (text:gsub("|", "\\|")))
end

local function check_entry(entry)
  local own_name = entry.name:match "^tnp%.([%w_]+)$"
  assert(
    not own_name or tnp[own_name],
    ("%s describes %s, which does not exist"):format(entry.path, entry.name)
  )
  assert(entry.description ~= "", ("%s has no description in %s"):format(entry.name, entry.path))
end

local entries, listed, documented, contents, body = read_entries(), {}, {}, {}, {}
for _, section in ipairs(SECTIONS) do
  local rows = {}
  for i = 2, #section do
    for _, entry in ipairs(entries) do
      if not listed[entry] and entry.path:sub(1, #section[i]) == section[i] then
        check_entry(entry)
        rows[#rows + 1], listed[entry], documented[entry.name] = row_of(entry), true, true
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
