-- Finds the delimiter, by splitting the first rows at each candidate.
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local sample = require "tnp.io.text.sample"

local Cursor, Dialect = ffi.typeof "tnp_cursor", ffi.typeof "tnp_dialect"

---The candidates. Earlier ones win a tie, because they are less likely to occur inside a cell.
local DELIMITERS = { "\t", ";", "|", ",", " " }

---@alias tnp.io.Splitter fun(delimiter: string): tnp.io.Sample

---For `loadtxt`: the split that finds the most numbers.
---@param split_at tnp.io.Splitter
---@param single_column tnp.io.Sample
---@param decimal string?
---@return tnp.io.Sample?
local function best_for_numbers(split_at, single_column, decimal)
  local best = single_column.width <= 1 and single_column.score > 0 and single_column or nil
  for _, delimiter in ipairs(DELIMITERS) do
    local split = split_at(delimiter)
    local wins_tie = best == single_column and delimiter ~= decimal
    if
      split.width > 1 and (not best or split.score > best.score or split.score == best.score and wins_tie)
    then
      best = split
    end
  end
  return best
end

---How many rows have the split's width, or 0 if it does not look like a table.
---@param split tnp.io.Sample
---@return integer
local function count_agreeing(split)
  local count, top = 0, nil
  for _, row in ipairs(split.rows) do
    if row.width == split.width then
      count, top = count + 1, top or row
    end
  end
  if split.width <= 1 or not top then return 0 end
  if not split:is_spaced() then return (split.score > 0 or 2 * count > #split.rows) and count or 0 end
  -- Spaces also occur inside cells, so they need more evidence: "room" above "Hall 1" and "Hall 2" is one
  -- column.
  return split.score > 0 and (count == #split.rows or top.numbers == 0 or top.texts == 0) and count or 0
end

---For `read_csv`, whose table may have no numbers: the split that gives the most rows of one width.
---@param split_at tnp.io.Splitter
---@param _ tnp.io.Sample
---@param decimal string?
---@return tnp.io.Sample?
local function best_for_text(split_at, _, decimal)
  local best, most = nil, 0
  for _, delimiter in ipairs(DELIMITERS) do
    local split = split_at(delimiter)
    local count = delimiter ~= decimal and count_agreeing(split) or 0
    if count > most or best and count == most and split.score > best.score then
      best, most = split, count
    end
  end
  return best
end

---@param text ffi.cdata*
---@param count integer
---@return ffi.cdata* cursor
local function skip_lines(text, count)
  local cursor, no_quotes = Cursor(), Dialect((" "):byte())
  for _ = 1, count do
    if lib.tnp_text_row(text, no_quotes, cursor, nil, 0) < 0 then break end
  end
  return cursor
end

---The first rows after `skipped` lines, split at the delimiter that was given or that suits them best.
---@param text ffi.cdata*
---@param options tnp.io.Options
---@param skipped integer
---@return tnp.io.Sample
return function(text, options, skipped)
  local start = skip_lines(text, skipped)
  local function split_at(delimiter)
    local quote, decimal = options.quotechar:byte() or 0, (options.decimal or "\0"):byte()
    local dialect = Dialect(delimiter:byte(), quote, decimal, options.comments, options.trusts_marker)
    return sample.take(text, dialect, start, options)
  end
  if options.delimiter then return split_at(options.delimiter) end

  -- A single column still needs a delimiter. With a comma, a stray "1,5" is reported as a row of two cells.
  local single_column = split_at(options.decimal == "," and ";" or ",")
  local choose = options.mixed and best_for_text or best_for_numbers
  return choose(split_at, single_column, options.decimal) or single_column
end
