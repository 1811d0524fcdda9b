-- Writes an array as a table of text. LuaJIT's string.format ignores the C locale, so the decimal mark is
-- always a point.
local api = require "tnp.base.api"
local arrays = require "tnp.io.arrays"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local handles = require "tnp.io.handles"
local lib = require "tnp.base.ffi"
local names = require "tnp.io.text.names"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"
local values = require "tnp.array.values"

---@class tnp
local M, takes = api.module()

local PIECES_PER_WRITE = 4096
local CONVERSION = "%%[-+ #0]*%d?%d?%.?%d?%d?[diuxXoeEfgGs]"

---@param value any
---@param name string
---@param default string
---@return string
local function text_or(value, name, default)
  if type(value) == "nil" then return default end
  if type(value) ~= "string" then errors.raise("`%s` must be a string, not %s", name, errors.show(value)) end
  return value
end

---Cuts a format into pieces with one conversion each.
---@param format any
---@return string[]
local function split_format(format)
  local masked = text_or(format, "fmt", ""):gsub("%%%%", "  ")
  local pieces, start = {}, 1
  for after in masked:gmatch(CONVERSION .. "()") do
    pieces[#pieces + 1], start = format:sub(start, after - 1), after --[[@as integer]]
  end
  if #pieces == 0 or masked:gsub(CONVERSION, ""):find "%%" then
    errors.raise('`fmt` must format a number, as "%%.3f" does, not %s', errors.show(format))
  end
  pieces[#pieces] = pieces[#pieces] .. format:sub(start)
  return pieces
end

---A format for each column. Each ends with the delimiter, and the last with the newline.
---@param fmt string|string[]
---@param count integer
---@param delimiter string
---@param newline string
---@return string[]
local function column_formats(fmt, count, delimiter, newline)
  local formats = {}
  for _, format in ipairs(type(fmt) == "table" and fmt or { fmt }) do
    for _, piece in ipairs(split_format(format)) do
      formats[#formats + 1] = piece
    end
  end
  -- One string with several conversions has its own delimiters.
  if type(fmt) == "string" and #formats > 1 then delimiter = "" end
  if type(fmt) == "string" and #formats == 1 then formats = shapes.filled(count, formats[1]) end
  if #formats ~= count then errors.raise("`fmt` has %d formats for %d columns", #formats, count) end
  for column, format in ipairs(formats) do
    formats[column] = format .. (column < count and delimiter or newline):gsub("%%", "%%%%")
  end
  return formats
end

---The text between the first two conversions of a format for a whole row, such as "," in "%d,%g".
---@param fmt any
---@return string?
local function delimiter_in(fmt)
  return type(fmt) == "string" and fmt:match(CONVERSION .. "([%s,;|]+)%%") or nil
end

---@param text string
---@param marker string
---@param delimiter string
---@param newline string
---@return string
local function comment_lines(text, marker, delimiter, newline)
  if text == "" then return "" end
  local lines = text:gsub("\r\n?", "\n"):gsub("\n", { ["\n"] = "\n" .. marker })
  return names.without_formulas(marker .. lines, delimiter) .. newline
end

---@param header string[]
---@param count integer
---@param delimiter string
---@return string
local function name_row(header, count, delimiter)
  if #header ~= count then errors.raise("`header` has %d names for %d columns", #header, count) end
  local cells = {}
  for column = 1, count do
    cells[column] = names.to_cell(text_or(header[column], "header", ""), delimiter)
  end
  return table.concat(cells, delimiter)
end

---A function that formats one value. It adapts the format to the type, so that `%d` and `%s` keep every
---digit.
---@param format string
---@param dtype tnp.DType
---@return fun(value: any): string
local function formatter(format, dtype)
  local masked = format:gsub("%%%%", "  ")
  local before, letter = masked:match "%%[^%a]*()(%a)"
  local function with(conversion) return format:sub(1, before - 1) .. conversion .. format:sub(before + 1) end
  local whole = with(dtype.kind == "u" and "u" or "d")

  if not dtype.inexact then
    if letter:find "[eEfgG]" then
      return function(value) return format:format(tonumber(value)) end
    end
    if letter:find "[dius]" then format = whole end
    return function(value) return format:format(value) end
  end
  if letter == "s" then format = with(masked:find "%%[^%a]*%.%d*s" and "s" or ".17g") end
  if not letter:find "[diuxXo]" then
    return function(value) return format:format(value) end
  end
  return function(value)
    if value ~= value or math.abs(value) >= 2 ^ 63 then
      errors.raise("%s is not an integer that %%%s can write; use a format such as %%g", value, letter)
    end
    return (letter == "u" and whole or format):format(value)
  end
end

takes.savetxt = "path, x, fmt?, delimiter?, newline?, header?, footer?, comments?"
---Writes a 1-d or 2-d array as text, gzipped if the path ends in .gz.
---
---    local points = tnp.array { { 0, 1.5 }, { 1, 2.5 } }
---    tnp.savetxt("points.csv", points, { fmt = "%g", delimiter = ",", header = { "t", "y" } })
---    print(assert(io.open "points.csv"):read "*a")
---    --> t,y
---    --> 0,1.5
---    --> 1,2.5
---@param path string
---@param x tnp.ArrayLike
---@param fmt? string|string[]|table as for `string.format`; by default one that loses nothing
---@param delimiter? string a space by default
---@param newline? string "\n" by default
---@param header? string|string[] a comment, or the names of the columns; none by default
---@param footer? string a comment for the end; none by default
---@param comments? string what starts each line of a comment; "# " by default
function M.savetxt(path, x, fmt, delimiter, newline, header, footer, comments)
  handles.check_path(path)
  x = arrays.to_save(x, "the second argument")
  local shape, dtype = shapes.of(x), dtypes.of(x)
  if #shape < 1 or #shape > 2 then
    errors.raise("needs a 1-d or 2-d array, not shape %s; reshape it, or use tnp.save", shapes.text(shape))
  end
  if dtype.kind == "c" then
    errors.raise "cannot write complex numbers; write x.real and x.imag, or use tnp.save"
  end

  local count = shape[2] or 1
  delimiter = delimiter_in(fmt) or text_or(delimiter, "delimiter", " ")
  newline = text_or(newline, "newline", "\n")
  comments = text_or(comments, "comments", "# ")
  local top = type(header) == "table" and name_row(header, count, delimiter) .. newline
    or comment_lines(text_or(header, "header", ""), comments, delimiter, newline)
  local bottom = comment_lines(text_or(footer, "footer", ""), comments, delimiter, newline)
  local formatters = {}
  for column, format in
    ipairs(column_formats(fmt or dtype.inexact and "%.18e" or "%d", count, delimiter, newline))
  do
    formatters[column] = formatter(format, dtype)
  end

  x = values.on_host(dtype.narrow and ops.cast(x, dtypes.float32) or x)
  handles.replace(path, path:sub(-3) == ".gz", function(output, fail)
    local function write(text) handles.check(fail, lib.tnp_output_write(output, text, #text)) end
    local data, pieces = arrays.data(x), {}
    write(top)
    for start = 0, x._size - 1, PIECES_PER_WRITE do
      local length = math.min(PIECES_PER_WRITE, x._size - start)
      for i = 0, length - 1 do
        pieces[i + 1] = formatters[(start + i) % count + 1](data[start + i])
      end
      write(table.concat(pieces, "", 1, length))
    end
    write(bottom)
  end)
end

return M
