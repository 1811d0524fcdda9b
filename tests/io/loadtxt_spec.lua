local support = require "tests.io.support"
local tnp = require "tnp"

local NAN = "nan"
local SQUARE, HALVES, XY = { { 1, 2 }, { 3, 4 } }, { { 1.5, 2 }, { 3, 4.25 } }, { "x", "y" }

local function comparable(value)
  if type(value) ~= "table" then return value ~= value and NAN or value end
  for i, item in ipairs(value) do
    value[i] = comparable(item)
  end
  return value
end

describe("loadtxt", function()
  local folder
  setup(function() folder = support.new_folder() end)
  teardown(function() support.remove_folder(folder) end)

  local function load(text, ...) return tnp.loadtxt(support.write(folder .. "/table", text), ...) end

  local function reads(text, values, names, keywords)
    local x, found = load(text, keywords or {})
    assert.same({ values, names }, { comparable(x:tolist()), found }, text)
  end

  local function refuses(text, fragment, keywords)
    support.assert_refused(fragment, load, text, keywords or {})
  end

  it("finds the delimiter", function()
    for _, delimiter in ipairs { ",", ", ", ";", "\t", " ", "   ", " | ", ",\t", "\xC2\xA0;" } do
      reads(("1.5_2\n3_4.25\n"):gsub("_", delimiter), HALVES)
      reads(("x_y\n1.5_2\n3_4.25"):gsub("_", delimiter), HALVES, XY)
    end
    reads("  1\t\t2\n  3 \t4  \n", SQUARE)
    reads("1:2\n3:4", SQUARE, nil, { delimiter = ":" })
    reads("Item 12,5\nItem 13,6", { 5, 6 }, nil, { usecols = 2 })
  end)

  it("reads decimal commas and thousands", function()
    for _, text in ipairs { "1,5;2\n3;4,25", "1,5\t2\n3\t4,25", "1,5 2\n3 4,25", '"1,5",2\n3,"4,25"' } do
      reads(text, HALVES)
    end
    reads("$1.50,2 €\n$3,4.25 €", HALVES)
    reads('"$1,200.00",(5 €)', { 1200, -5 }, nil, { dtype = "int32" })
    reads("1,250;2,500", { 1.25, 2.5 })
    reads("1.234,5;1.234;1 234,5;1\xE2\x80\xAF234", { 1234.5, 1234, 1234.5, 1234 })
    reads('"1,234.5","1,234","12,34,567",1\'234', { 1234.5, 1234, 1234567, 1234 })
    reads("x\n1,5\n2", { 1.5, 2 }, { "x" }, { decimal = "," })
    reads("1,234\t2\n" .. ("1\t2\n"):rep(300) .. "1\t2,5", { 1.234, 2 }, nil, { decimal = ",", max_rows = 1 })
    assert.equal(1.234, load("1,234\t2\n" .. ("1\t2\n"):rep(300) .. "1\t2,5")[{ 1, 1 }])
  end)

  it("asks when a mark could be either", function()
    refuses(
      "1,234\t2\n5,678\t3",
      'line 1, column 1: "1,234" may have a decimal mark or a thousands separator'
    )
    refuses("1.234;2", 'pass decimal = "," or decimal = "."')
    refuses("1.250;1\n3,5;2", 'line 1, column 1: "1.250" may have')
    refuses("1.5;2\n3,5;4", 'line 2, column 1: "3,5" has a decimal comma, but line 1 has a decimal point')
    refuses("x\n1,5\n2,25", "line 2 may be one number or two")
    refuses("1,5\n2,25\n3", 'pass decimal = ","')
    refuses("1\t1.200\n2\t56", 'line 1, column 2: "1.200" may have a thousands separator')
    reads("1\t1.200\n2\t56.000", { { 1, 1.2 }, { 2, 56 } })
    reads("1,234\t2", { 1234, 2 }, nil, { decimal = "." })
    reads("x\n1,2\n3,4", SQUARE, nil, { delimiter = "," })
  end)

  it("reads any line ending, and any encoding that it is told of", function()
    for _, ending in ipairs { "\r\n", "\r", "\r\r\n", "\n\n" } do
      reads(("x,y\n1,2\n3,4\n"):gsub("\n", ending), SQUARE, XY)
    end
    reads("\xEF\xBB\xBF1,2\n3,4\n\26", SQUARE)
    reads("\xB0C,\x80\n1,2\n3,4", SQUARE, { "°C", "€" }, { encoding = "WINDOWS-1252" })
    reads("\226\229\241,b\n1,2\n3,4", SQUARE, { "вес", "b" }, { encoding = "CP1251" })
    reads("1,2\n3,4", SQUARE, nil, { encoding = "CP1258" })
    for encoding, unit in pairs { ["UTF-16LE"] = "%0\0", ["UTF-16BE"] = "\0%0", ["UTF-32LE"] = "%0\0\0\0" } do
      local text = ("x\ty\r\n1\t2\r\n3\t4"):gsub(".", unit)
      reads(text, SQUARE, XY, { encoding = encoding })
      refuses(text, 'encoding = "UTF-16"')
    end
    reads(support.fixture "utf16.csv", { 1.5, 1234.5 }, { "ä", "😀" }, { encoding = "UTF-16" })
    refuses("# a\r\n\226\229\241,b\n1,2", "line 2 is not UTF-8; pass the file's encoding")
    refuses("x\n\xED\xA0\x80", "line 2 is not UTF-8")
    refuses("x\n\xB0", "line 2 is not valid ASCII", { encoding = "ASCII" })
    refuses("\xEF\xBB\xBF1\n2", "it is marked as UTF-8", { encoding = "LATIN1" })
    refuses("1", 'no encoding "klingon"', { encoding = "klingon" })
    reads(support.fixture "table.csv.gz", SQUARE, { "a", 'b "c"' })
  end)

  it("reads quotes and comments", function()
    reads('"a, b" , "c\nd"\n"1"," 2 "\n3,4', SQUARE, { "a, b", "c\nd" })
    reads("# made today\nx,y\n1,2 # first\n  # aside\n3,4#last", SQUARE, XY)
    reads("% note\n1 2\n% note\n3 4", SQUARE, nil, { comments = "%", header = false })
    reads("Item #,C#\n1,2\n3,4", SQUARE, { "Item #", "C#" })
    reads("'x';'y'\n'1';2\n3;4", SQUARE, XY, { quotechar = "'" })
    reads('"a,1\n"b,2\nc,3', { 1, 2, 3 }, nil, { usecols = 2 })
    reads(support.fixture "table.txt", { { 1.5, -2 }, { 3, NAN } }, XY)
    refuses("1,2\n#DIV/0!,4\n5,6", 'line 2, column 1: "#DIV/0!" is not a number')
  end)

  it("passes over titles, blank rows and margins", function()
    reads("Run 3 of 4\n\nx,y\n1,2\n,\n\n3,4\n,\n", SQUARE, XY)
    reads("Results;;\nYear;2024;\n;;\n;x;y\n;1;2\n;3;4", SQUARE, XY)
    reads("sep=;\nx;y;\n1;2;\n3;4", SQUARE, XY)
    reads("Results,\n1,2\n3,4", SQUARE)
    reads("| x | y |\n|---|---|\n| 1 | 2 |\n| 3 | 4 |", SQUARE, XY)
    reads("Heights\n\nx\n1\n2", { 1, 2 }, { "x" })
    reads("3 3\n1 2\n3 4\nthe end", SQUARE, nil, { skiprows = 1, max_rows = 2 })
  end)

  it("makes blank and missing cells NaN", function()
    reads("x,y\nNA,\n,2\n#N/A,null\n3,n/a", { { NAN, NAN }, { NAN, 2 }, { NAN, NAN }, { 3, NAN } }, XY)
    reads("1\t\t3\n\t5\t6", { { 1, NAN, 3 }, { NAN, 5, 6 } })
    reads("x,y\n1,\n2,", { { 1, NAN }, { 2, NAN } }, XY)
    reads("name,x\nAnn,\nBob,2", { NAN, 2 }, { "x" }, { usecols = "x" })
    assert.same({ 301, 2 }, { unpack(load(("1,\n"):rep(300) .. "1,2").shape) })
  end)

  it("never takes a mistyped row for the header", function()
    refuses("1,2x\n3,4\n5,6", 'line 1, column 2: "2x" is not a number; mend it, or if the line is the header')
    refuses("x,y\n1,O\n3,4\n5,6", 'line 2, column 2: "O" is not a number')
    refuses("1.2.3\n4\n5", 'line 1, column 1: "1.2.3" is not a number')
    refuses("x\n?\n1\n2", 'line 2, column 1: "?" is not a number')
    refuses("n,x\nAnn\nBob,2", "line 2 has 1 cell where the table has 2", { usecols = 2 })
    refuses("Ann Lee 1 2\nBob 2 3\nCy 4 5", "line 1 has 4 cells where the table has 3", { usecols = 2 })
    refuses(",0,1\n0,5,6\n1,7,8", "line 1 may be a header or data")
    refuses("x,y\nu,v\n1,2", "line 1 or 2 may be the header")
    refuses("x,y\n1,2,3\n4,5,6", "line 1 has 2 cells where the table has 3")
    refuses("x,y\n1,2", 'line 1, column 1: "x" is not a number', { header = false })
    reads("x,y\nm,kg\n1,2\n3,4", SQUARE, XY, { header = 1 })
    reads("Sales\n2023,2024\n1,2\n3,4", SQUARE, { "2023", "2024" }, { header = true })
  end)

  it("names the line and the cause of a fault", function()
    refuses("1,2,3\n4,5,6\n7,8", "line 3 has 2 cells where the table has 3")
    refuses("1 2\n3 4 5\n6 7", "line 2 has 3 cells where the table has 2")
    refuses("1\n2 3\n4 5", "line 1 has 1 cell where the table has 2")
    refuses('"a\nb",c\n1,2\n3,four', 'line 4, column 2: "four" is not a number')
    refuses("day,x\n2024-01-02,1\n2024-01-03,2", "with usecols")
    refuses("a,b\nc,d", 'line 2, column 1: "c" is not a number')
    refuses("hello there", "it holds no numbers")
    refuses("PK\3\4\20\0", "export a workbook as CSV")
    refuses(support.fixture "plain.npy", "use tnp.load")
    refuses(support.fixture("table.csv.gz"):sub(1, -5), "truncated")
    support.assert_refused("No such file", tnp.loadtxt, folder .. "/absent")
  end)

  it("chooses columns by position and by name", function()
    local text = "name,x,y,\nAnn,1,2,\nBob,3,4,\n"
    reads(text, SQUARE, XY, { usecols = { 2, 3 } })
    reads(text, { { 2, 1, 2 }, { 4, 3, 4 } }, { "y", "x", "y" }, { usecols = { -1, "x", "y" } })
    reads(text, SQUARE, { "X", "y" }, { usecols = { "X", 3 } })
    reads(text, SQUARE, XY, { usecols = tnp.array { 2, 3 } })
    refuses(text .. "Total,4,6,", "line 4 looks like a row of totals; pass max_rows = 2", { usecols = 2 })
    reads(text .. "Total,4,6,", { 1, 3, 4 }, { "x" }, { usecols = 2, max_rows = 3 })
    refuses(text, "counts from 1", { usecols = 0 })
    refuses(text, "column 9, but the table has 3", { usecols = 9 })
    refuses(text, 'no column "z", among "name", "x", "y"', { usecols = "z" })
  end)

  it("gives NumPy's shapes", function()
    local function shape(text, keywords) return { unpack(load(text, keywords or {}).shape) } end
    assert.same(
      { {}, { 2 }, { 2 }, { 0 }, { 0, 2 } },
      { shape "1", shape "1 2", shape "1\n2", shape "# a\n", shape "x,y" }
    )
    assert.same({ { 1 }, { 2, 1 } }, { shape("1", { ndmin = 1 }), shape("1\n2", { ndmin = 2 }) })
    reads("1 3\n2 4", SQUARE, nil, { unpack = true })
  end)

  it("reads integers exactly, and only those that fit", function()
    local x = load("9223372036854775807 -9223372036854775808 1.0e3", "int64")
    assert.same({ "9223372036854775807LL", -2 ^ 63, 1000 }, { tostring(x[1]), x[2], x[3] })
    assert.equal(("\255"):rep(8), load("18446744073709551615", "uint64"):tobytes())
    reads("-128 127", { -128, 127 }, nil, { dtype = "int8" })
    reads("0 1", { false, true }, nil, { dtype = "bool" })
    for _, cell in ipairs { "256", "-1", "1.5", "", "inf", "18446744073709551616" } do
      refuses("1," .. cell .. ",1", ('column 2: "%s" does not fit uint8'):format(cell), { dtype = "uint8" })
    end
    assert.equal(tnp.float32, load("1", tnp.float32).dtype)
  end)

  it("rounds as LuaJIT's own parser does", function()
    -- stylua: ignore
    local cells = {
      "9007199254740993", "9007199254740993.0000000000000000001", "4503599627370496.5", "4503599627370497.5",
      "1e23", "8.5e-27", "2.4703282292062328e-324", "2.2250738585072011e-308", "1.7976931348623159e308",
      "1e-400", "0." .. ("0"):rep(900) .. "1e901", "18446744073709551616", "-0.0", "1.", ".5", "+1E+2",
    }
    math.randomseed(1)
    for _ = 1, 20000 do
      local value = (math.random() - 0.5) * 10 ^ math.random(-320, 308)
      cells[#cells + 1] = ("%." .. math.random(0, 22) .. "e"):format(value)
    end
    local values = load(table.concat(cells, "\n")):tolist()
    for i, cell in ipairs(cells) do
      if values[i] ~= tonumber(cell) then error(("%s read as %.17g"):format(cell, values[i])) end
    end
    assert.equal(-math.huge, 1 / values[13])
    reads("1.5D+02 \xE2\x88\x922 -Inf 1e99999999999999999999", { 150, -2, -math.huge, math.huge })
  end)

  it("takes { text = s } in place of the path", function()
    local x, names = tnp.loadtxt({ text = "7,8\n1,2\n3,4" }, { header = 1 })
    assert.same({ SQUARE, { "7", "8" } }, { x:tolist(), names })
    assert.equal(tnp.int8, tnp.loadtxt({ text = "1" }, "int8").dtype)
    assert.same({ "1" }, tnp.read_csv({ text = "a;b\n1;2", header = true }, { strings = "a" }).a)
    support.assert_refused("`text` is given twice", tnp.loadtxt, { text = "1" }, { text = "2" })
    support.assert_refused("or a string as { text = s }, not a table", tnp.loadtxt, { "1 2", "3 4" })
  end)

  it("checks its keywords", function()
    refuses("1", "or else `text`", { text = "2" })
    refuses("1", "unknown keyword", { converters = {} })
    refuses("1", "`delimiter` must be one punctuation mark", { delimiter = ", " })
    refuses("1", "`skiprows` must be at least 0", { skiprows = -1 })
    refuses("1", "complex", { dtype = "complex64" })
  end)

  it("answers any text with values or an error of its own", function()
    local seeds = { 'Title\n"a";b\n1,5;2\n3;4,25\n', "# x y\n1 2\n3 4\n", "n,x,\nAnn,1,\nBob,,\n", "x\n1\n" }
    local options =
      { {}, { header = true }, { usecols = -1 }, { header = 2 }, { max_rows = 1, decimal = "," } }
    math.randomseed(1)
    for i = 1, 1000 do
      local text = support.mutate(seeds[i % #seeds + 1], ',;\t "#\n\r.-e1a\xC2\xA0')
      local keywords = options[i % #options + 1]
      keywords.text = text
      local ok, result = pcall(tnp.loadtxt, keywords)
      assert.is_truthy(ok or result:find "tnp.loadtxt: ", result)
    end
  end)
end)
