-- Protects column names such as =A1 and 2019, which a spreadsheet or `loadtxt` would take for a formula or a
-- value. They are written in quotes after an apostrophe, which is how spreadsheets mark text.
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local words = require "tnp.io.text.words"

local names = {}

local SEMICOLONS = ffi.new("tnp_dialect", (";"):byte())

---@param name string
---@return boolean
local function is_text(name) return lib.tnp_cell_kind_of(name, #name, SEMICOLONS) == lib.TNP_CELL_TEXT end

---Whether the name needs an apostrophe. Any that it already starts with are ignored, so '=A1 gets a second
---one, and reading can always remove exactly one.
---@param name string
---@return boolean
local function needs_mark(name)
  local bare = name:match "^'*(.*)"
  if name == "" then return false end
  return words.is_formula(bare) or not words.is_name(bare) or not is_text(bare:match "^%s*(.-)%s*$")
end

---@param text string
---@return string
local function quoted(text) return '"' .. text:gsub('"', '""') .. '"' end

---The cell to write for a name.
---@param name string
---@param delimiter string
---@return string
function names.to_cell(name, delimiter)
  if needs_mark(name) then return quoted("'" .. name) end
  return name:find '^[^%s"#,;|]+$' and not name:find(delimiter, 1, true) and name or quoted(name)
end

---The inverse of `to_cell`, for a cell whose quotes have been removed.
---@param text string
---@param was_quoted boolean
---@return string
function names.from_cell(text, was_quoted)
  return was_quoted and text:find "^'." and needs_mark(text:sub(2)) and text:sub(2) or text
end

---Marks as text each cell of a free-form header or footer that a spreadsheet would run as a formula.
---@param text string
---@param delimiter string
---@return string
function names.without_formulas(text, delimiter)
  local separator = delimiter:match "[,;\t]" or ""
  return (
    text:gsub("[^\r\n" .. separator .. "]+", function(cell)
      local bare = cell:match '^"(.*)"$' or cell
      local runs = words.is_formula(bare) and bare:find "[%w(]" and is_text(bare)
      return runs and quoted("'" .. bare) or nil
    end)
  )
end

return names
