local support = require "tests.io.support"
local tnp = require "tnp"

describe("savetxt", function()
  local folder, path
  setup(function()
    folder = support.new_folder()
    path = folder .. "/table"
  end)
  teardown(function() support.remove_folder(folder) end)

  local function text_of(...)
    tnp.savetxt(path, ...)
    return support.read(path)
  end

  it("writes as NumPy does", function()
    assert.equal(
      "1.000000000000000056e-01 nan\n-inf 2.000000000000000000e+00\n",
      text_of { { 0.1, 0 / 0 }, { -1 / 0, 2 } }
    )
    assert.equal("1.5\n2.0\n", text_of(tnp.array({ 1.5, 2 }, "float16"), "%.1f"))
    assert.equal(
      "1,2.50\r\n",
      text_of({ { 1.9, 2.5 } }, { fmt = { "%d", "%.2f" }, delimiter = ",", newline = "\r\n" })
    )
    assert.equal("(1: 2%)\n", text_of({ { 1, 2 } }, "(%d: %g%%)"))
    assert.equal("# a\n# b\n1\n# c\n", text_of({ 1 }, { fmt = "%d", header = "a\nb", footer = "c" }))
    assert.equal("1 3\n2 4\n", text_of(tnp.array({ { 1, 2 }, { 3, 4 } }).T, "%g"))
    assert.equal("", text_of(tnp.array {}))
  end)

  it("keeps every digit", function()
    assert.equal("18446744073709551615\n", text_of(tnp.frombuffer(("\255"):rep(8), "uint64")))
    assert.equal("-9007199254740993\n", text_of(tnp.array({ -2 ^ 53 }, "int64") - 1, "%s"))
    assert.equal("0.10000000000000001\n", text_of({ 0.1 }, "%s"))
    assert.equal("1\n0\n", text_of { true, false })
  end)

  it("writes what loadtxt reads back, names included", function()
    local rows, names = {}, { "time, s", '#"x"', "2024" }
    for i = 1, 3000 do
      rows[i] = { i / 7, -2 ^ (i % 2000 - 1000), i }
    end
    for _, file in ipairs { path, path .. ".gz" } do
      tnp.savetxt(file, rows, { header = names, delimiter = "," })
      local x, found = tnp.loadtxt(file, { header = true })
      assert.same({ rows, names }, { x:tolist(), found })
    end
    assert.equal("\x1F\x8B", support.read(path .. ".gz"):sub(1, 2))
  end)

  it("writes a name so that it stays one, in a spreadsheet and when read back", function()
    assert.equal(
      '"\'=1+1",b\n1,2\n',
      text_of({ { 1, 2 } }, { header = { "=1+1", "b" }, delimiter = ",", fmt = "%d" })
    )
    -- stylua: ignore
    local names = {
      "2019", "1e5", "-1", "nan", "NA", "1,5", "1 234", "2x", "%", "#", "#N/A", "=A1", "+x", "-x", "@x", "\t=x",
      "'=A1", "''7", "'x", "'", "a;=1",
    }
    for _, name in ipairs(names) do
      for _, delimiter in ipairs { ",", ";", "\t", " " } do
        for _, header in ipairs { { name }, { name, name } } do
          local text = text_of(tnp.ones { 2, #header }, { header = header, delimiter = delimiter })
          local x, found = tnp.loadtxt(path)
          assert.same({ 2, header }, { #x, found }, text)
          assert.not_matches('^"?%s*[=+@-]', text)
        end
      end
    end
  end)

  it("leaves no formula in a header of free text", function()
    local keywords = { header = "x,=A1", footer = "-1,-b\n---", comments = "", delimiter = ",", fmt = "%d" }
    assert.equal('x,"\'=A1"\n1,2\n-1,"\'-b"\n---\n', text_of({ { 1, 2 } }, keywords))
    assert.equal("# a = b\n1\n", text_of({ 1 }, { header = "a = b", fmt = "%d" }))
    assert.equal('"\'=1+1"\n1\n', text_of({ 1 }, { header = "=1+1", comments = "", fmt = "%d" }))
    assert.equal('# x,"\'=A1"\n1,2\n', text_of({ { 1, 2 } }, { header = "x,=A1", fmt = "%d,%d" }))
  end)

  it(
    "separates names as a format for the whole row separates values",
    function() assert.equal("a;b\n1;2.0\n", text_of({ { 1, 2 } }, { header = { "a", "b" }, fmt = "%d;%.1f" })) end
  )

  it(
    "keeps a line of a comment that ends in CR out of the data",
    function() assert.equal("# a\n# 5\n# b\n1\n", text_of({ 1 }, { header = "a\r5\r\nb", fmt = "%d" })) end
  )

  it("reads and writes points under a locale of decimal commas", function()
    local script = [[
      local tnp = require "tnp"
      if not os.setlocale "de_DE.ISO-8859-1" then return print "no locale" end
      tnp.savetxt("PATH", { 1.5, 2.5e-300 }, "%.1e")
      print(io.open("PATH"):read(), tnp.loadtxt("PATH")[2])]]
    local command =
      "localedef -i de_DE -f ISO-8859-1 %s/de_DE.ISO-8859-1 2>/dev/null; LOCPATH=%s luajit -e '%s'"
    local output = support.shell(command:format(folder, folder, (script:gsub("PATH", path))))
    if output == "no locale" then return pending "localedef cannot build a German locale" end
    assert.equal("1.5e+00\t2.5e-300", output)
  end)

  it("says what it cannot write", function()
    local function refuses(fragment, ...) support.assert_refused(fragment, tnp.savetxt, path, ...) end
    refuses("1-d or 2-d array, not shape (1, 1, 1)", { { { 1 } } })
    refuses("complex", tnp.array({ 1 }, "complex64"))
    refuses("2 formats for 3 columns", { { 1, 2, 3 } }, "%d %d")
    refuses("must format a number", { 1 }, ",")
    refuses("must format a number", { 1 }, "%d %y")
    refuses("1 names for 2 columns", { { 1, 2 } }, { header = { "x" } })
  end)
end)
