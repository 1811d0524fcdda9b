-- The arguments that `loadtxt` and `read_csv` share.
local api = require "tnp.base.api"
local columns = require "tnp.io.text.columns"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local handles = require "tnp.io.handles"
local lib = require "tnp.base.ffi"
local raw_pairs = require "tnp.base.raw_pairs"
local shapes = require "tnp.runtime.shapes"

local options = {}

-- stylua: ignore
local KEYWORDS = {
  "text", "dtype", "usecols", "skiprows", "max_rows", "header", "delimiter", "decimal", "comments",
  "quotechar", "encoding",
}

options.NO_LIMIT = 2 ^ 53

---@class tnp.io.Options
---@field open fun(slot: ffi.cdata*): integer
---@field fail tnp.io.Fail
---@field mixed boolean? whether columns may hold text
---@field dtype tnp.DType?
---@field usecols tnp.io.Choices?
---@field delimiter string?
---@field decimal string?
---@field comments string
---@field trusts_marker boolean whether the user named the comment marker
---@field quotechar string
---@field header boolean|integer?
---@field skiprows integer
---@field max_rows number

---@param keywords table<string, any>
---@param name string
---@param least integer
---@param most? number
---@return integer?
function options.count(keywords, name, least, most)
  if type(keywords[name]) == "nil" then return nil end
  local count = shapes.whole(keywords[name], ("`%s`"):format(name))
  if count < least then errors.raise("`%s` must be at least %d, not %d", name, least, count) end
  if most and count > most then errors.raise("`%s` must be at most %d, not %d", name, most, count) end
  return math.min(count, options.NO_LIMIT)
end

---@param keywords table<string, any>
---@param name string
---@param pattern string
---@param description string
---@return string?
local function text_option(keywords, name, pattern, description)
  local value = keywords[name]
  if type(value) == "nil" or type(value) == "string" and value:find(pattern) then return value end
  return errors.raise("`%s` must be %s, not %s", name, description, errors.show(value))
end

---A keyword whose value is a marker. `false` turns it off, and gives the empty string.
---@param keywords table<string, any>
---@param name string
---@param pattern string
---@param description string
---@return string?
local function marker_option(keywords, name, pattern, description)
  return keywords[name] == false and "" or text_option(keywords, name, pattern, "false, or " .. description)
end

---@param first table<string, any>
---@param second table<string, any>
---@return table<string, any> keywords those of both tables
local function merge(first, second)
  local merged = {}
  for _, keywords in ipairs { first, second } do
    for name, value in raw_pairs(keywords) do
      if type(merged[name]) ~= "nil" then errors.raise("`%s` is given twice", name) end
      merged[name] = value
    end
  end
  return merged
end

---@param path any
---@param keywords table<string, any>
---@return fun(slot: ffi.cdata*): integer open, tnp.io.Fail fail
local function parse_source(path, keywords)
  local text = text_option(keywords, "text", "", "a string")
  local encoding = text_option(keywords, "encoding", "^[%w_.:-]+$", 'a name such as "WINDOWS-1252"')
  if text then
    local function open(slot) return lib.tnp_text_open_bytes(text, #text, encoding, slot) end
    return open, handles.fail_about "the text"
  end
  if type(path) ~= "string" then
    errors.raise("takes the path of a file, or a string as { text = s }, not %s", errors.show(path))
  end
  return function(slot) return lib.tnp_text_open(path, encoding, slot) end, handles.check_path(path)
end

---Parses a path or `{ text = s }`, then an optional dtype, then optional keywords.
---@param own_keywords string[] the keywords that only this reader takes
---@return tnp.io.Options, table<string, any> keywords
function options.parse(own_keywords, ...)
  local allowed = shapes.join(KEYWORDS, own_keywords)
  local values, keywords = api.variadic(allowed, ...)
  local path = table.remove(values, 1)
  if type(path) == "table" and path.text then
    path, keywords = nil, merge(api.keywords(path, allowed), keywords)
  end
  if path and keywords.text or #values > (keywords.dtype and 0 or 1) then
    errors.raise "takes a path and one dtype, or else `text`, and the rest as keywords"
  end
  local dtype = values[1] or keywords.dtype
  local parsed = {
    dtype = dtype and dtypes.parse(dtype),
    usecols = columns.parse(keywords.usecols, "usecols"),
    delimiter = text_option(keywords, "delimiter", "^[\1-\9 %p]$", "one punctuation mark, a tab or a space"),
    decimal = text_option(keywords, "decimal", "^[.,]$", '"." or ","'),
    comments = marker_option(
      keywords,
      "comments",
      "^[!-~]" .. ("[!-~]?"):rep(7) .. "$",
      "up to 8 characters"
    ),
    trusts_marker = type(keywords.comments) == "string",
    quotechar = marker_option(keywords, "quotechar", "^%p$", "one punctuation mark") or '"',
    header = keywords.header,
    skiprows = options.count(keywords, "skiprows", 0) or 0,
    max_rows = options.count(keywords, "max_rows", 0) or options.NO_LIMIT,
  }
  parsed.open, parsed.fail = parse_source(path, keywords)
  parsed.comments = parsed.comments or parsed.delimiter == "#" and "" or "#"
  if type(parsed.header) ~= "boolean" then parsed.header = options.count(keywords, "header", 1) end
  if parsed.delimiter == parsed.quotechar or parsed.delimiter == parsed.comments then
    errors.raise("the delimiter %q must differ from `comments` and `quotechar`", parsed.delimiter)
  end
  if parsed.dtype and parsed.dtype.kind == "c" then
    errors.raise "cannot read complex numbers; keep the real and imaginary parts in columns of their own"
  end
  return parsed, keywords
end

return options
