-- What a cell's text says about it: a name, a value that is not quite a number, or a unit.
local words = {}

---Symbols that stand before a number, as in "≤0.1". Any other character beyond ASCII counts as a letter.
local SYMBOLS = { "≤", "≥", "≈", "±", "−", "–", "—", "€", "£", "¥" }

local UNIT_PREFIXES = { "", "p", "n", "u", "µ", "μ", "m", "c", "d", "h", "k", "M", "G" }
local UNITS =
  [[m g s A K mol N Pa J W Wh V Hz l L t bar eV Ω ohm B dB rad deg min h hr sec yr ft in lb oz mph
  rpm psi ppm ppb % ‰ ° °C °F $ € £ ¥ USD EUR GBP]]

local is_unit_symbol = {}
for unit in UNITS:gmatch "%S+" do
  for _, prefix in ipairs(UNIT_PREFIXES) do
    is_unit_symbol[prefix .. unit] = true
  end
end

---Whether a text can name a column, unlike "<0.1", "2x", "?" and "#DIV/0!", which are values gone wrong.
---@param text string
---@return boolean
function words.is_name(text)
  if text:find "^#[%u\128-\255][^%l%s]*$" then return false end
  for _, symbol in ipairs(SYMBOLS) do
    text = text:gsub(symbol, "")
  end
  return text:find "^[%p%s]*[%a\128-\255]" ~= nil or text:find "%s%p*[%a\128-\255]" ~= nil
end

---Whether a text is a unit such as "kg", "m/s^2" or "[°C]".
---@param text string
---@return boolean
function words.is_unit(text)
  local found = false
  for symbol in text:gsub("²", " "):gsub("³", " "):gsub("·", " "):gmatch "[^][()/*^%d%s-]+" do
    if not is_unit_symbol[symbol] then return false end
    found = true
  end
  return found and not text:gsub("1/", ""):find "^[^%a]*%d"
end

---Whether a spreadsheet would take the text for a formula.
---@param text string
---@return boolean
function words.is_formula(text) return text:find "^%s*[=+@-]" ~= nil end

return words
