-- The manual's examples print what their `-->` comments say, and the example programs work.
local tnp = require "tnp"

local function read(path)
  local file = assert(io.open(path))
  local text = file:read "*a"
  file:close()
  return text
end

local function squeezed(text) return (text:gsub("%s+", " ")) end

local LUA_BLOCK = "```lua\n(.-)```"

local function check_outputs(code, page)
  local expected, printed = {}, {}
  for output in code:gmatch "%-%-> ([^\n]*)" do
    table.insert(expected, squeezed(output))
  end
  local function print(...)
    local texts = {}
    for i = 1, select("#", ...) do
      texts[i] = tostring((select(i, ...)))
    end
    table.insert(printed, squeezed(table.concat(texts, " ")))
  end
  assert(load(code, page, "t", setmetatable({ tnp = tnp, print = print }, { __index = _G })))()
  assert.are.same(expected, printed)
end

describe("the manual", function()
  for _, page in ipairs {
    "README.md",
    "docs/numpy-users.md",
    "docs/gradients.md",
    "docs/compiling.md",
    "docs/vectorizing.md",
    "docs/models.md",
    "docs/games.md",
  } do
    it("is right in " .. page, function()
      for code in read(page):gmatch(LUA_BLOCK) do
        check_outputs(code, page)
      end
    end)
  end

  it("has a tutorial that runs as one script, and shows each plot that it draws", function()
    local text, blocks = read "docs/tutorial.md", {}
    for code in text:gmatch(LUA_BLOCK) do
      table.insert(blocks, code)
    end

    local plot, scratch, drawn = tnp.plot, os.tmpname(), {}
    finally(function()
      tnp.plot = plot
      tnp.set_default_float "float64"
      os.remove(scratch)
      os.remove(scratch .. ".svg")
    end)
    function tnp.plot(name, ...)
      table.insert(drawn, name)
      plot(scratch .. ".svg", ...)
    end
    check_outputs(table.concat(blocks), "docs/tutorial.md")

    local shown = {}
    for name in text:gmatch "%]%(tutorial/(.-)%)" do
      table.insert(shown, name)
    end
    assert.are.same(shown, drawn)
  end)
end)

describe("the example", function()
  local endings = {
    tour = "%(16, 2, 32%).*%(128, 32, 64%)\t%(128, 64%)\t%(128, 64, 2%).*copied to CPU:0",
    inverse_kinematics = "missed by 0%.000.*missed by 0%.000.*missed by 0%.000",
    penguins = "Gentoo +123 birds, mean 5076 g, 54%.6 g per mm.*wrote penguins.*tnp.polyfit%(",
    projectile = "attempt 60: [^\n]* missed by 0%.000",
  }
  for name, ending in pairs(endings) do
    it(name .. " runs to its end", function()
      local command = "folder=$(mktemp -d); luajit examples/%s.lua %s 2>&1; rm -r $folder"
      local pipe = assert(io.popen(command:format(name, name == "penguins" and "$folder" or "")))
      local output = pipe:read "*a"
      pipe:close()
      assert.matches(ending, output)
    end)
  end
end)
