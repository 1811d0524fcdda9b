local noise = require("tests.support").noise
local support = require "tests.io.support"
local tnp = require "tnp"

local RED = "#ff0000"

local function texts_of(svg)
  local list = {}
  for text in svg:gmatch "<text[^>]*>(.-)</text>" do
    list[#list + 1] = text
  end
  return " " .. table.concat(list, " ") .. " "
end

---Where the tick with this label is, on the axis whose labels have this anchor.
local function tick(svg, anchor, label)
  local x, y = svg:match(('<text x="([^"]*)" y="([^"]*)" text%%-anchor="%s">%s<'):format(anchor, label))
  return anchor == "end" and y - 4 or tonumber(x)
end

local function at(svg, x, y) return ("%.1f %.1f"):format(tick(svg, "middle", x), tick(svg, "end", y)) end

local function red_path(svg) return svg:match('.*"' .. RED .. '"[^>]- d="(.-)"') end

describe("a plot", function()
  local folder, path
  setup(function()
    folder = support.new_folder()
    path = folder .. "/plot.svg"
  end)
  teardown(function() support.remove_folder(folder) end)

  local function draw(...)
    tnp.plot(path, ...)
    return support.read(path)
  end

  it("puts lines, points and bars where its axes say", function()
    local series = { x = { 0, 20, 50 }, y = { 40, 0, 10 }, color = RED }
    local svg = draw(series)
    assert.equal(("M%sL%sL%s"):format(at(svg, 0, 40), at(svg, 20, 0), at(svg, 50, 10)), red_path(svg))
    svg = draw(series, { kind = "points" })
    assert.equal(
      ("M%sh.01M%sh.01M%sh.01"):format(at(svg, 0, 40), at(svg, 20, 0), at(svg, 50, 10)),
      red_path(svg)
    )
    svg = draw({ x = { "a", "b" }, y = { 40, 10 }, color = RED }, { kind = "bars" })
    local left, top, right, foot = red_path(svg):match "zM(%S+) (.-)H(.-)V(.-)H"
    assert.near(tick(svg, "middle", "b"), (left + right) / 2, 0.1)
    assert.near(tick(svg, "end", 10), tonumber(top), 0.1)
    assert.near(tick(svg, "end", 0), tonumber(foot), 0.1)
  end)

  it("keeps bars apart when their positions are out of order", function()
    local svg = draw({ x = { 0, 10, 1, 11 }, y = { 1, 2, 3, 4 }, color = RED }, { kind = "bars" })
    local left, right = red_path(svg):match "M(%S+) .-H(.-)V"
    assert.near(0.08 * (tick(svg, "middle", 10) - tick(svg, "middle", 0)), right - left, 0.2)
  end)

  it("spaces the decades of a logarithmic axis evenly", function()
    local svg = draw(
      { x = { 1, 100, 1e4 }, y = { 1e-9, 1e-6, 1e-3 }, color = RED },
      { xscale = "log", yscale = "log" }
    )
    assert.matches(at(svg, 100, "1e%-6"), red_path(svg), 1, true)
    assert.near(tick(svg, "middle", 100), (tick(svg, "middle", 1) + tick(svg, "middle", 10000)) / 2, 0.1)
  end)

  it("breaks a line at NaN, and cuts it at the limits", function()
    assert.matches("^M[^M]+M[^M]+$", red_path(draw { y = { 1, 2, tnp.nan, 1, 2, tnp.inf }, color = RED }))
    local svg = draw(
      { x = { 0, 100 }, y = { 0, 1000 }, color = RED },
      { xlim = { 0, 50 }, ylim = { 0, 100 } }
    )
    assert.equal(("M%sL%s"):format(at(svg, 0, 0), at(svg, 10, 100)), red_path(svg))
  end)

  it("has labels that tell its ticks apart at any scale", function()
    assert.matches(" 1700000001 ", texts_of(draw { x = { 1.7e9, 1.7e9 + 4 }, y = { 0, 1 } }))
    assert.matches(" 1e%-200 1.5e%-200 ", texts_of(draw { 0, 2e-200 }))
    for _, y in ipairs {
      {},
      { 0 },
      { 7, 7 },
      { tnp.nan },
      { 1, 1 + 2 ^ -52 },
      { -1e300, 1e300 },
      { 0, 5e-324 },
    } do
      for _, kind in ipairs { "line", "points", "bars" } do
        local svg = draw({ y = y }, { kind = kind })
        assert.is_nil(svg:find "nan" or svg:find "inf", svg)
      end
    end
  end)

  it("takes any CSS colour", function()
    for _, colour in ipairs { "aliceblue", "DarkRed", "yellowgreen", "#f00", "#ff000080" } do
      assert.matches(('stroke="%s"'):format(colour), draw { y = { 1, 2 }, color = colour })
    end
  end)

  it("keeps its labels as text", function()
    local label = "<script>&\"'\0\27é"
    local svg = draw(
      { x = { label }, y = { 1 }, label = label },
      { title = label, xlabel = label, ylabel = label }
    )
    assert.equal(5, select(2, svg:gsub("&lt;script&gt;&amp;&quot;&apos;  é", "")))
    assert.is_nil(svg:find "<script")
    support.assert_refused("`color` must be", draw, { y = { 1 }, color = '"/><script>' })
    support.assert_refused("must be UTF-8", draw, { 1 }, { title = "\xE9" })
  end)

  it("of a million points is small, and keeps a lone spike or outlier", function()
    local x, y = tnp.tile(noise({ 997 }, 1), 1004)[":1000000"], tnp.tile(noise({ 1009 }, 2), 992)[":1000000"]
    y[654321] = 50
    local svg = draw { y = y, color = RED }
    assert.is_true(#svg < 1e5)
    assert.matches((" %.1fL"):format(tick(svg, "end", 50)), red_path(svg), 1, true)
    for _, kind in ipairs { "line", "points", "bars" } do
      assert.is_true(#draw({ x = x, y = y }, { kind = kind, ylim = { -1, 1 } }) < 1e6, kind)
    end
    svg = draw({ x = x, y = y, color = RED }, { ylim = { -1, 60 } })
    assert.is_true(#svg < 1e6)
    svg = draw({ x = x, y = y, color = RED }, { ylim = { -1, 51 }, height = 4000, kind = "points" })
    assert.near(tick(svg, "end", 50), tonumber(red_path(svg):match "^M0 .5m%d+ (%d+)"), 2)
  end)

  it("says what it cannot draw, and leaves the old file", function()
    support.write(path, "old")
    local function refuses(fragment, ...) support.assert_refused(fragment, tnp.plot, path, ...) end
    refuses("series 2 has 1 values of `x` and 2 of `y`", { { 1, 2 }, { x = { 1 }, y = { 1, 2 } } })
    refuses("must be a 1-d array", tnp.zeros { 2, 2 })
    refuses("{ x = x, y = y }", tnp.zeros(2), tnp.zeros(2))
    refuses("{ x = x, y = y }", { 1, 2 }, { 3, 4 })
    refuses("cannot show y = 0", { 0, 1 }, { yscale = "log" })
    refuses("`kind` must be", { 1 }, { kind = "pie" })
    refuses('unknown keyword "colour"', { y = { 1 }, colour = "red" })
    for _, colour in ipairs { "r", "gren", "#12345" } do
      refuses("`color` must be a CSS name", { y = { 1 }, color = colour })
    end
    refuses('the list of series has the key "label"', { tnp.zeros(2), label = "a" })
    refuses("series 2 is nil", { { 1, 2 }, nil, { 3, 4 } })
    refuses('two bars are named "a"', { x = { "a", "b", "a" }, y = { 1, 2, 3 } }, { kind = "bars" })
    refuses("`xlim` must be", { 1 }, { xlim = { 1, 1 } })
    refuses("no room", { 1 }, { height = 10 })
    support.assert_refused("end the path in .svg", tnp.plot, folder .. "/plot.png", { 1 })
    assert.equal("old", support.read(path))
  end)
end)
