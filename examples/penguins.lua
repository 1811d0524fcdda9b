-- Everyday data work: reads a table with text, groups it, fits lines, plots them, and edits an image.
--
--   ./dev run examples/penguins.lua [FOLDER FOR THE PICTURES]
--
-- data/README.md credits the measurements and the logo.
local tnp = require "tnp"

local data, output = arg[0]:gsub("[^/\\]*$", "data/", 1), (arg[1] or ".") .. "/"

local birds, names = tnp.read_csv(data .. "penguins.csv")
print(#birds.species .. " penguins: " .. table.concat(names, ", "))

-- A column of text is a Lua list, so a group is a list of rows. A missing number is NaN.
local species, rows_of = {}, {}
for row, name in ipairs(birds.species) do
  if not rows_of[name] then
    species[#species + 1], rows_of[name] = name, {}
  end
  if not tnp.isnan(birds.body_mass_g[row]) then table.insert(rows_of[name], row) end
end

local COLOURS, series = { "darkorange", "teal", "purple" }, {}
for i, name in ipairs(species) do
  local flipper = birds.flipper_length_mm:take(rows_of[name])
  local mass = birds.body_mass_g:take(rows_of[name])
  local line = tnp.polyfit(flipper, mass, 1)
  print(
    ("%-9s %3d birds, mean %.0f g, %.1f g per mm of flipper"):format(name, #mass, mass:mean():item(), line[1])
  )

  local ends = tnp.stack { flipper:min(), flipper:max() }
  table.insert(series, { x = flipper, y = mass, kind = "points", color = COLOURS[i], label = name })
  table.insert(series, { x = ends, y = tnp.polyval(line, ends), color = COLOURS[i] })
end
tnp.plot(output .. "penguins.svg", series, {
  title = "Penguins of the Palmer Archipelago",
  xlabel = "flipper length, mm",
  ylabel = "body mass, g",
})

-- An image is an array of (height, width, channels). This one is mirrored and made grey.
local logo = tnp.image.load(data .. "penguins.png", { channels = 4 }) / 255
local grey = tnp.matmul(logo["..., 1:3"], tnp.array { 0.299, 0.587, 0.114 })
tnp.image.save(output .. "penguins_grey.png", tnp.dstack({ grey, logo["..., 4"] })[":, ::-1"])
print(("wrote penguins.svg, and penguins_grey.png of shape %s, in %s"):format(grey.shape, output))

tnp.help(tnp.polyfit)
