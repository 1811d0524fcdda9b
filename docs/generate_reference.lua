-- Writes the pages of the reference, from the comments above the public functions in lua/.
--
--   ./dev run docs/generate_reference.lua docs/reference
local layout = require "tnp.help.layout"
local read_entries = require "tnp.help.entries"
local topics = require "docs.reference_topics"

local LINE_WIDTH = 110
local NOTICE = "<!-- Made by docs/generate_reference.lua from the comments in lua/. Edit those, not this. -->"

-- luacheck: push no max line length
local TYPES_AND_CONSTANTS = [[
## Types

| Name | Meaning |
| --- | --- |
| `Array` | An array. It has the fields `shape`, `ndim`, `size`, `dtype`, `device`, `itemsize`, `nbytes`, `strides`, `T`, `real` and `imag` |
| `ArrayLike` | An array, a number, a boolean, or a nested list of those |
| `Axis`, `Axes` | An axis, from 1, where -1 is the last; one of those, or a list of them |
| `Shape`, `ShapeLike` | A list of lengths; that, or a single length |
| `DType`, `DTypeLike` | An element type, such as `tnp.float32`; that, or its name |
| `Family` | A set of element types, such as `tnp.floating` |
| `Device`, `DeviceLike` | A device; that, or a name such as `"CPU"` or `"GPU:0"` |
| `Tree` | An array, or tables that hold arrays at any depth |
| `Drawn` | An array, or a Lua number for a single draw |
| `X[]`, `X?` | A Lua list of `X`; a result that is given only when asked for |

Any other name is that of an object which one function makes, and explains.

## Constants

| Kind | Fields of `tnp` |
| --- | --- |
| Numbers | `pi`, `e`, `inf`, `nan` |
| Indexing | `newaxis` |
| Element types | `bool`, `int8` to `int64`, `uint8` to `uint64`, `float16`, `bfloat16`, `float32`, `float64`, `complex64`, `complex128` |
| Families | `number`, `integer`, `signedinteger`, `unsignedinteger`, `inexact`, `floating`, `complexfloating` |

## In an editor

The installed Lua files carry these types and texts as annotations. For an editor that uses the
[Lua language server](https://luals.github.io), add the folder that holds `tnp/` to `workspace.library`, in
your project's `.luarc.json`. It then completes and checks `tnp.`, its namespaces, and the methods of arrays.

```json
{ "runtime.version": "LuaJIT", "workspace.library": ["~/.luarocks/share/lua/5.1"] }
```

That is where `luarocks make --local` installs. Without `--local` it is `/usr/local/share/lua/5.1`, and in a
checkout it is `lua`.]]
-- luacheck: pop

local folder = assert(arg[1], "usage: generate_reference.lua FOLDER")
local entries, addresses = read_entries(), {}

-- Gives each topic its entries, and each entry its address.
for _, topic in ipairs(topics) do
  topic.entries = {}
  for path in topic.paths:gmatch "%S+" do
    for _, entry in ipairs(entries) do
      if not addresses[entry.name] and entry.path:sub(1, #path) == path then
        table.insert(topic.entries, entry)
        addresses[entry.name] = ("%s.md#%s"):format(topic.file, (entry.name:lower():gsub("[.:]", "")))
      end
    end
  end
end
for _, entry in ipairs(entries) do
  assert(addresses[entry.name], entry.path .. " has no page in docs/reference_topics.lua")
end

-- Links each name in backticks that is another function's. A short name is looked up beside `entry` first.
local function with_links(line, entry)
  local prefix, is_local = entry and entry.name:match "^.*[.:]" or "", {}
  for _, values in ipairs(entry and { entry.parameters, entry.results } or {}) do
    for _, value in ipairs(values) do
      is_local[value.name] = true
    end
  end
  local keywords = line:match "^%- The family keywords (.*)"
  if keywords then return "- The [family keywords](README.md#reading-an-entry) " .. keywords end
  -- What comes before the colon in these lines is a name and a type.
  local head = line:match "^%- `[^:]*" or line:match "^Returns `[^:]*" or ""
  return head
    .. line:sub(#head + 1):gsub("`([^`]+)`", function(name)
      local address = addresses[prefix .. name] or addresses["tnp." .. name] or addresses[name]
      local is_other = address and not is_local[name] and address ~= addresses[entry and entry.name]
      return is_other and ("[`%s`](%s)"):format(name, address)
    end)
end

local function prose(lines, entry)
  local wrapped = {}
  for i, line in ipairs(lines) do
    wrapped[i] = layout.wrapped(with_links(line, entry), LINE_WIDTH, "")
  end
  return table.concat(wrapped, "\n")
end

local function contents(topic)
  local links = {}
  for i, entry in ipairs(topic.entries) do
    links[i] = ("[`%s`](%s)"):format(entry.name:gsub("^tnp%.", ""), addresses[entry.name])
  end
  return table.concat(links, ",\n")
end

local function write_page(name, title, blocks)
  local file = assert(io.open(("%s/%s.md"):format(folder, name), "w"))
  assert(file:write(("# %s\n\n%s\n\n%s\n"):format(title, NOTICE, table.concat(blocks, "\n\n"))))
  assert(file:close())
end

local function write_topic(topic)
  local lead = (topic.lead or "") .. " The [index](README.md) explains the notation and the types."
  local blocks = { prose { lead }, contents(topic) }
  for _, entry in ipairs(topic.entries) do
    table.insert(blocks, ("## %s\n\n`%s`"):format(entry.name, layout.call(entry)))
    table.insert(blocks, prose(layout.prose(entry), entry))
    table.insert(blocks, ("```lua\n%s\n```"):format(table.concat(entry.example, "\n")))
  end
  write_page(topic.file, topic.title, blocks)
end

local function write_index()
  local pages, sections = {}, {}
  for i, topic in ipairs(topics) do
    pages[i] = ("- [%s](%s.md)"):format(topic.title, topic.file)
    sections[i] = ("### %s\n\n%s"):format(topic.title, contents(topic))
  end
  write_page("README", "Reference", {
    prose {
      "Every function, with its parameters and an example. `tnp.help` prints the same text. The examples assume "
        .. '`local tnp = require "tnp"`, and the tests run them all.',
    },
    table.concat(pages, "\n"),
    "## Reading an entry",
    prose(layout.CONVENTIONS),
    TYPES_AND_CONSTANTS,
    "## Every function",
    table.concat(sections, "\n\n"),
  })
end

for _, topic in ipairs(topics) do
  write_topic(topic)
end
write_index()
