-- No row with a value in it vanishes without an error.
local same = require("tests.support").same
local support = require "tests.io.support"
local tnp = require "tnp"

local NAN, SQUARE = 0 / 0, { { 1, 2 }, { 3, 4 } }

local function load(text, keywords)
  keywords = keywords or {}
  keywords.text = text
  return tnp.loadtxt(keywords)
end

local function reads(values, text, keywords) same(values, (load(text, keywords))) end

local function refuses(fragment, text, keywords) support.assert_refused(fragment, load, text, keywords) end

describe("loadtxt's header", function()
  it("does not depend on the columns left out", function()
    local rows = "22,A5\n38,B1\n35,113\n54,174\n2,349\n27,347\n"
    for _, usecols in ipairs { "size", 1, -2 } do
      reads({ 22, 38, 35, 54, 2, 27 }, "size,code\n" .. rows, { usecols = usecols })
    end
    reads({ 22, 38, 35, 54, 2, 27 }, rows, { usecols = 1 })
    reads({ 1, 2 }, "2019,x\n5,1\n6,2", { usecols = 2 })
    reads({ NAN, NAN }, "x,y\n,1\n,2", { usecols = 1 })
    reads({ 5, 6 }, "country,2019\nChad,5\nPeru,6", { usecols = "2019" })
    refuses("line 1 may be a header or data", ",x\n0,5\n1,6", { usecols = 1 })
  end)

  it("is followed by every row, once promised", function()
    local text = "item,size,code\nbolt,,A5\nnut,38,101\npin,35,113\ncog,54,174\n"
    for _, header in ipairs { true, 1 } do
      reads({ NAN, 38, 35, 54 }, text, { usecols = "size", header = header })
      refuses('line 2, column 1: "ND"', "level\nND\n3\n4", { header = header })
      refuses('line 2, column 1: "lost"', "x,y\nlost,lost\n3,4", { header = header })
    end
    refuses("line 1 or 2 may be the header", "x,\n1,2\n3,4", { header = true })
    refuses('decimal = ","', "level\n1,5\n2,25", { header = true })
  end)

  it("may have units below it", function()
    refuses("line 2 seems to hold units; pass header = 1", "x,y\nm/s²,[kg]\n1,2\n3,4")
    refuses("line 2 seems to hold units", "x,y\nm,kg\n1,2\n3,4", { header = true })
    reads(SQUARE, "x,y\nm/s²,[kg]\n1,2\n3,4", { header = 1 })
    refuses("header = 1, skiprows = 2 if it holds units", "x,y\nfathoms,stone\n1,2\n3,4")
    reads(SQUARE, "x,y\nfathoms,stone\n1,2\n3,4", { header = 1, skiprows = 2 })
  end)

  it("is never a first value that is not a number", function()
    for _, cell in ipairs { "<0.1", "< 0.1", "≤5", "~3", "$5M", "(3)", "5%", "1/2", "#DIV/0!", "?" } do
      refuses(
        ('line 2, column 1: "%s"'):format(cell),
        ("level\n%s\n3\n4\n"):format(cell),
        { delimiter = "," }
      )
      refuses(('line 1, column 1: "%s"'):format(cell), ("%s\n3\n4\n"):format(cell), { delimiter = "," })
    end
    refuses("line 1 or 2 may be the header", "level\nbelow limit\n3\n4")
    refuses("line 1 or 2 may be the header", "level\n1.5 kg\n3\n4")
    refuses("line 1 or 2 may be the header", "x y\nlost lost\n3 4")
    refuses('line 2, column 1: "ND"', "level\nND\nND\nND\n3\n4\n5\n6")
    refuses('line 2, column 2: "O"', "x,y\n1,O\nlost,lost\n3,4")
    refuses("line 1 has values", "1,O\nlost,lost\n3,4")
    refuses("line 2 has values", "name,x\nAnn,1\n\nname,y\nBob,2", { usecols = "y" })
  end)

  it('keeps the "" of a single column', function()
    reads({ 1.5, NAN, 2.5 }, 'heat\n1.5\n""\n\n2.5\n')
    reads({ NAN, 1.5, NAN }, 'heat\n""\n1.5\n""\n')
    reads({ NAN, 1.5 }, '""\n1.5\n')
    reads(SQUARE, '1,2\n"",""\n3,4')
  end)
end)

describe("a # amid the data", function()
  it("is a cell where it can be one", function()
    for _, cell in ipairs { "#NV", "#WERT!", "#ЗНАЧ!", "#N/D", "#BEZUG", "#¡VALOR!" } do
      refuses(('line 3, column 1: "%s"'):format(cell), ("r;a\n0,5;1\n%s;1\n0,25;1"):format(cell))
      refuses(('line 3, column 2: "%s"'):format(cell), ("r;a\n0,5;1\n1;%s\n0,25;1"):format(cell))
      refuses(('line 3, column 1: "%s"'):format(cell), ("r\n1\n%s\n2"):format(cell))
      reads({ 1, 2, 3 }, ("r;a\n0,5;1\n%s;2\n0,25;3"):format(cell), { usecols = "a" })
    end
    reads({ 1, 2, 3 }, "colour,x\n#ff0000,1\nred,2\n#00ff00,3", { usecols = "x" })
    reads({ 1, 2 }, "rank,x\n#1,1\n#2,2", { usecols = "x" })
    reads({ 1, 2 }, "#ff0000 1\nred 2", { usecols = 2 })
    reads({ 1, 2, 3 }, "home,x\n12 #4 High St,1\nFlat # 2,2\nHall,3", { usecols = "x" })
    reads(SQUARE, "x,colour,y\n1,#f00,2\n3,#0f0,4", { usecols = { 1, 3 } })
    refuses('line 2, column 2: "####"', "1,2,3\n4,####,6")
  end)

  it("is a comment where it cannot", function()
    for _, line in ipairs { "# note", "#note", "# one, two", "#x,y", "# 5,6", "# rate, 20", "#5,6,7", "####" } do
      reads(SQUARE, ("x,y\n%s\n1,2\n%s\n3,4 %s\n"):format(line, line, line))
      reads(SQUARE, ("1 2\n%s\n3 4\n"):format(line:gsub("^#5,6,7", "#5 6 7")))
    end
    reads({ 1, 2 }, "1\n#note\n# 5\n2 # last")
    reads(SQUARE, "1 2\n#block 2\n3 4")
    reads(SQUARE, "1,2,# a\n3,4,# b")
    assert.same({ "T/K", "P/MPa" }, select(2, load "#T/K P/MPa\n1 2"))
    reads(SQUARE, "#N 2\n1 2\n3 4")
    reads(SQUARE, "x,y,\n1,2, # first\n3,4,")
    reads({ 1, 2 }, "name,x\nAnn,1\n# one, two\nBob,2 # tall", { usecols = "x" })
  end)

  it("is an error where it can be either", function()
    refuses('line 2 may be a comment or a row; pass comments = "#"', "1,2\n#5,6\n3,4")
    reads(SQUARE, "1,2\n#5,6\n3,4", { comments = "#" })
    local text = "name,x\nAnn,1\n# of items,2\n"
    refuses("line 3 may be a comment or a row", text, { usecols = "x" })
    reads({ 1, 2 }, text, { usecols = "x", comments = false })
    refuses("every line starts with", "#f00,1\n#0f0,2", { usecols = 2 })
  end)
end)

describe("a table with one spoilt cell or two", function()
  it("gives every row or an error", function()
    local cells = { "x", "ND", "<1", "#NV", "#1", "", "NA", '""', "1 kg", "-", "é" }
    math.randomseed(1)
    for _ = 1, 1500 do
      local width, delimiter = math.random(2, 3), ({ ",", ";", "\t" })[math.random(3)]
      local rows = { { "a", "b", "c", "d" } }
      for row = 2, 6 do
        rows[row] = { row, row, row, row }
      end
      for _ = 1, math.random(2) do
        rows[math.random(2, 4)][math.random(width)] = cells[math.random(#cells)]
      end
      for i, row in ipairs(rows) do
        rows[i] = table.concat(row, delimiter, 1, width + 1)
      end
      local text = table.concat(rows, "\n")
      local keywords =
        { usecols = ({ 1, 2, "a", "b" })[math.random(5)], header = ({ true, 1 })[math.random(3)] }
      local ok, result = pcall(load, text, keywords)
      assert.is_true(ok and #result == 5 or not ok and result:find "line %d" ~= nil, text)
    end
  end)
end)
