-- Every link from a page to a file of the checkout, or to a heading, leads somewhere.
local lfs = require "lfs"

local function add_pages(folder, pages)
  for name in lfs.dir(folder) do
    local path = folder .. "/" .. name
    if name:find "%.md$" then
      table.insert(pages, path)
    elseif not name:find "^%." and not name:find "^build" and lfs.attributes(path, "mode") == "directory" then
      add_pages(path, pages)
    end
  end
  return pages
end

local function without_code_blocks(path)
  local file = assert(io.open(path))
  local text = file:read "*a"
  file:close()
  return ("\n" .. text):gsub("\n```.-\n```", "")
end

-- The names that GitHub gives to a page's headings.
local function anchors_of(path)
  local anchors = {}
  for heading in without_code_blocks(path):gmatch "\n#+ ([^\n]*)" do
    anchors[heading:lower():gsub("[^%w\128-\255 _-]", ""):gsub(" ", "-")] = true
  end
  return anchors
end

describe("the manual's links", function()
  it("all resolve", function()
    local anchors, broken, count = {}, {}, 0
    local function resolves(page, link)
      local file, anchor = link:match "^([^#]*)#?(.*)$"
      local path = file == "" and page or page:gsub("[^/]*$", "") .. file
      if not lfs.attributes(path) then return false end
      if anchor == "" then return true end
      anchors[path] = anchors[path] or anchors_of(path)
      return anchors[path][anchor]
    end

    for _, page in ipairs(add_pages(".", {})) do
      for link in without_code_blocks(page):gsub("`[^`\n]*`", ""):gmatch "%]%((.-)%)" do
        count = count + 1
        if not link:find "^https?:" and not resolves(page, link) then
          table.insert(broken, page .. ": " .. link)
        end
      end
    end
    assert.is_true(count > 100)
    assert.are.same({}, broken)
  end)
end)
