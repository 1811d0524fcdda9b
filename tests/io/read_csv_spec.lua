local same = require("tests.support").same
local support = require "tests.io.support"
local tnp = require "tnp"

local NAN = 0 / 0
local PEOPLE = { name = { "Ann", "Bob" }, age = tnp.array { 31, 4.5 } }

local function read(text, keywords)
  keywords = keywords or {}
  keywords.text = text
  return tnp.read_csv(keywords)
end

local function reads(columns, text, keywords) same(columns, (read(text, keywords))) end

local function refuses(fragment, text, keywords) support.assert_refused(fragment, read, text, keywords) end

describe("read_csv", function()
  local warn
  before_each(function() warn = stub(require "tnp.base.errors", "warn") end)
  after_each(function() warn:revert() end)

  it("gives arrays for numbers and strings for the rest, with the names in order", function()
    local columns, names = read 'name,age,day\n"Lee, ""Al""",31,2024-01-02\nNA,,\n'
    assert.same({ "name", "age", "day" }, names)
    same({ name = { 'Lee, "Al"', "NA" }, age = tnp.array { 31, NAN }, day = { "2024-01-02", "" } }, columns)
    same(
      { a = tnp.array { 1, 3 }, ['b "c"'] = tnp.array { 2, 4 } },
      (tnp.read_csv(support.fixture_path "table.csv.gz"))
    )
  end)

  it("finds the delimiter among text", function()
    reads(PEOPLE, "name;age\nAnn;31\nBob;4,5")
    reads(PEOPLE, "name\tage\r\nAnn\t31\r\nBob\t4.5")
    reads(PEOPLE, "name age\nAnn  31\nBob  4.5")
    reads(PEOPLE, "| name | age |\n|---|---|\n| Ann | 31 |\n| Bob | 4.5 |")
    reads(
      { name = { "Ann", "Bob" }, home = { "1 High St", "2 Low St" } },
      "name,home\nAnn,1 High St\nBob,2 Low St"
    )
    reads({ a = { "x, y", "z" }, b = { "u", "v" } }, "a;b\nx, y;u\nz;v")
    reads({ room = { "Hall 1", "Hall 2" } }, "room\nHall 1\nHall 2")
  end)

  it("takes the first full line for the header, and keeps every row below it", function()
    reads(
      { size = tnp.array { 22, 38, 35, 54 }, code = { "A5", "B1", "113", "174" } },
      "size,code\n22,A5\n38,B1\n35,113\n54,174"
    )
    reads(
      { name = { "Ann", "Bob", "Cy" }, age = { "unknown", "4", "5" } },
      "name,age\nAnn,unknown\nBob,4\nCy,5"
    )
    reads({ level = { "<0.1", "3" } }, "level\n<0.1\n3")
    reads({ a = { "x", "z" }, b = { "y", "w" } }, "a,b\nx,y\n\nz,w")
    reads({ a = tnp.zeros(0), b = tnp.zeros(0) }, "a,b\n")
    reads({}, "")
    for _, top in ipairs { "People\n", "People,\n,\n", "sep=,\n", "# made today\n" } do
      reads(PEOPLE, top .. "name,age\nAnn,31\nBob,4.5")
    end
    reads({ a = { "u" }, b = { 1 }, c = { 2 } }, "By,Ann,\nRows,1,\n\na,b,c\nu,1,2")
    reads({ a = { "u" }, b = { 1 }, c = { 2 } }, "Left,Right,\na,b,c\nu,1,2")
  end)

  it("asks where the header is in doubt", function()
    refuses("line 2 seems to hold units", "name,mass\n,kg\nAnn,1\nBob,2")
    reads({ name = { "Ann" }, mass = { 1 } }, "name,mass\n,kg\nAnn,1", { header = 1 })
    refuses("line 1 or 3 may be the header", "By,Ann\n\nname,age\nAnn,1\nBob,2")
    refuses("line 1 may be a header or data", "id,2019\n1,5\n2,6")
    refuses("line 1 may be a title, the header or data", "Ann,\nBob,2\nCy,3")
    refuses("line 1 may be a title, the header or data", "name,\nAnn,x\nBob,y")
    for _, rows in ipairs { "1,50 €\n2,25 €", "€1,50\n€2,25", "12,5%\n7,5%", "1,5 kg\n2,5 kg" } do
      refuses("line 2 may be one number or two", "x\n" .. rows)
    end
    refuses('columns 1 and 2 are both named "x"', "x,x\n1,2")
    refuses("line 4 looks like a row of totals", "name,x\nAnn,1\nBob,2\nTotal,3")
  end)

  it("keys a column with no name by its position", function()
    local columns, names = read "Ann,1\nBob,2"
    same({ { { "Ann", "Bob" }, { 1, 2 } }, { 1, 2 } }, { columns, names })
    reads({ tnp.array { 0, 1 }, x = { "a", "b" } }, ",x\n0,a\n1,b")
  end)

  it("keeps a # that can be part of a cell", function()
    reads({ colour = { "#f00", "#0f0" }, tag = { "#a", "Flat #4" } }, "colour,tag\n#f00,#a\n#0f0,Flat #4")
    reads({ x = { 1, 2 }, note = { "see # 3", "12 #4" } }, "x,note\n1,see # 3\n# aside\n2,12 #4")
    reads({ ["#"] = { 1, 2 }, name = { "Ann", "Bob" } }, "#,name\n1,Ann\n2,Bob")
  end)

  it("keeps identifiers exact", function()
    local columns = read "id,card,zip\n9007199254740993,89014103211118510720,01234\n1,1,2"
    assert.equal("9007199254740993LL", tostring(columns.id[1]))
    assert.same({ "89014103211118510720", "1" }, columns.card)
    reads({ zip = { "01234" } }, "zip\n01234", { strings = "zip" })
  end)

  it("rounds no integer to a narrower default float", function()
    tnp.set_default_float "float32"
    finally(function() tnp.set_default_float "float64" end)
    local text = "id,time,count,mass\n16777217,1700000001,3,0.5\n2,,4,1\n"
    local columns = read(text)
    assert.are.equal("int64", columns.id.dtype.name)
    same({ 16777217, 2 }, columns.id)
    same({ 1700000001, NAN }, columns.time)
    for _, column in ipairs { columns.count, columns.mass, read(text, { dtype = "float32" }).id } do
      assert.are.equal("float32", column.dtype.name)
    end
  end)

  it("warns of a column that only a number's spelling makes text", function()
    reads({ x = { "1", "(3)" }, seat = { "2A", "1B" } }, "x,seat\n1,2A\n(3),1B", { strings = "x" })
    assert.stub(warn).was_not_called()
    local cells = { "(3.75)", "3.75-", "１.５", "#DIV/0!", "1.50 USD", "12%", "1.5 kg" }
    for _, cell in ipairs(cells) do
      reads({ name = { "Ann", "Bob" }, x = { "1", cell } }, "name,x\nAnn,1\nBob," .. cell)
    end
    assert.stub(warn).was_called(#cells)
  end)

  it("reads amounts of money as numbers, in one currency for each column", function()
    local cells = { '" $1,234.50 "', "$(3.75)", "($2)", "-$.5", "$-4", "$ 6", "7", "" }
    local prices = tnp.array { 1234.5, -3.75, -2, -0.5, -4, 6, 7, NAN }
    same(prices, read("price,name\n" .. table.concat(cells, ",Ann\n") .. ",Ann").price)
    reads({ a = { 1.5, -1003 }, b = { 2.25, 4 } }, "a;b\n1,50 €;£2,25\n-1.003,00\194\160€;£4")
    reads({ a = { "$1", "€2" } }, "a\n$1\n€2", { strings = "a" })
    assert.stub(warn).was_not_called()
    reads({ a = { "$$", "$5M", "$1-$5", "-$-1", "$inf" } }, "a\n$$\n$5M\n$1-$5\n-$-1\n$inf")
    refuses('line 4, column 1: "€2" is in another currency', "a\n$1\n3\n€2")
    refuses('"$1,234" may have a decimal mark or a thousands separator', 'a,b\n"$1,234",2')
  end)

  it(
    "gives dates as they are written, even as a spreadsheet's counts of days",
    function() reads({ from = { "01/02/2024" }, to = { 45306 } }, "from,to\n01/02/2024,45306") end
  )

  it("warns of a stray text among numbers", function()
    for i, cell in ipairs { "-", "..", "<0.1", "about 2", "x" } do
      reads({ x = { "1", cell, "3" }, y = { 4, 5, 6 } }, ("x,y\n1,4\n%s,5\n3,6"):format(cell), { header = 1 })
      assert.stub(warn).was_called(i)
    end
    reads({ flat = { "A", "B", "3" } }, "flat\nA\nB\n3")
    assert.stub(warn).was_called(5)
  end)

  it(
    "gives equal strings for text that looks equal",
    function() reads({ ["é"] = { "Zürich", "Zürich" } }, "e\204\129\nZu\204\136rich\nZürich") end
  )

  it("takes loadtxt's keywords", function()
    local text = "Name,Age,Town\nAnn,31,Oslo\nBob,4,Rome\n"
    reads(
      { age = tnp.array({ 31 }, "int8"), Town = { "Oslo" } },
      text,
      { usecols = { "age", -1 }, dtype = "int8", max_rows = 1 }
    )
    reads({ ["вес"] = { "да" } }, "\226\229\241\n\228\224", { encoding = "CP1251" })
    reads({ { "a", "1" } }, "a\n1", { header = false })
  end)

  it("reads past the rows that it sampled", function()
    local columns = read("x,y\n" .. ("1,2\n"):rep(5000) .. "3,late\n")
    assert.same({ 5001, 3, "2", "late" }, { #columns.y, columns.x[-1], columns.y[1], columns.y[5001] })
    assert.stub(warn).was_called(1)
  end)

  it("answers any text with columns of one length, or an error of its own", function()
    local seeds = { 'Title\n\n"a";b\nx;2\ny;4,25\n', "# x y\n1 a\n3 b\n", "n,x,\n#f,1,\nBob,,\n", "x\na\n" }
    local options = { {}, { header = true }, { usecols = -1 }, { header = 2 }, { header = false } }
    math.randomseed(1)
    for i = 1, 1000 do
      local text = support.mutate(seeds[i % #seeds + 1], ',;\t "#\n\r.-e1a')
      local ok, columns, names = pcall(read, text, options[i % #options + 1])
      assert.is_truthy(ok or columns:find "tnp.read_csv: ", columns)
      assert.is_true(not ok or #names == 0 or #columns[names[1]] == #columns[names[#names]], text)
    end
  end)
end)
