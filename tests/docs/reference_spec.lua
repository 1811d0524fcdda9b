-- The reference is complete, its examples print what it says, and its links lead somewhere.
local entries = require "tnp.help.entries"()
local tnp = require "tnp"

-- They leave nothing to print.
local SILENT = { ["tnp.plot"] = true, ["tnp.set_num_threads"] = true }

local function output_of(command)
  local pipe = assert(io.popen(command))
  local output = pipe:read "*a"
  pipe:close()
  return output
end

local function read(path)
  local file = assert(io.open(path))
  local text = file:read "*a"
  file:close()
  return text
end

local function gaps_in(entry)
  local gaps, example = {}, table.concat(entry.example, "\n")
  local function expect(holds, gap) gaps[#gaps + 1] = not holds and entry.name .. " " .. gap or nil end
  expect(#entry.prose > 0, "has no description")
  expect(example:find(entry.name:match "[%w_]*$", 1, true), "has no example that uses it")
  expect(example:find "%-%->" or SILENT[entry.name], "shows no output")
  for _, parameter in ipairs(entry.parameters) do
    expect(parameter.type ~= "", "has no type for " .. parameter.name)
    expect(
      not parameter.is_optional or parameter.note:find "default",
      "has no default for " .. parameter.name
    )
  end
  return gaps
end

local function has_anchor(page, anchor)
  for heading in page:gmatch "\n#+ ([^\n]*)" do
    if heading:lower():gsub("[^%w_ -]", ""):gsub(" ", "-") == anchor then return true end
  end
  return false
end

describe("the reference", function()
  it("has every public function, and only those", function()
    local documented = {}
    for _, entry in ipairs(entries) do
      local first, second = entry.name:match "^tnp%.([%w_]+)%.?(.*)"
      assert(not first or second == "" and tnp[first] or tnp[first][second], entry.name)
      documented[entry.name] = true
    end
    local function check(namespace, prefix)
      for name, value in pairs(namespace) do
        assert(type(value) ~= "function" or documented[prefix .. name], prefix .. name .. " has no entry")
        if namespace == tnp and type(value) == "table" and not getmetatable(value) then
          check(value, "tnp." .. name .. ".")
        end
      end
    end
    check(tnp, "tnp.")
  end)

  it("gives each a description, an example, types and defaults", function()
    for _, entry in ipairs(entries) do
      assert.same({}, gaps_in(entry))
    end
  end)

  it("has examples that print what they say", function()
    local output = output_of 'luajit docs/run_examples.lua 2>&1; echo "status $?"'
    assert(output:find "status 0\n$", output)
  end)

  it("has links that resolve", function()
    local pages = setmetatable({}, {
      __index = function(pages, name) return rawset(pages, name, read("docs/reference/" .. name))[name] end,
    })
    local count = 0
    for name in output_of("ls docs/reference"):gmatch "%S+" do
      for file, anchor in pages[name]:gmatch "%]%(([%w./-]+%.md)#?([^)]*)%)" do
        assert(pages[file] and (anchor == "" or has_anchor(pages[file], anchor)), file .. "#" .. anchor)
        count = count + 1
      end
    end
    assert.is_true(count > #entries)
  end)
end)
