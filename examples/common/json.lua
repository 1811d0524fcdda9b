-- Reads a JSON file, such as those beside a model's weights. A null is read as nil.
local ESCAPES = { b = "\b", f = "\f", n = "\n", r = "\r", t = "\t" }
local WORDS = { ["true"] = true, ["false"] = false }

local function utf8_of(code)
  if code < 0x80 then return string.char(code) end
  local tail, room = "", 0x40
  while code >= room do
    tail, code, room = string.char(0x80 + code % 0x40) .. tail, math.floor(code / 0x40), room / 2
  end
  return string.char(0x100 - 2 * room + code) .. tail
end

return function(path)
  local file, problem = io.open(path, "rb")
  if not file then error(problem, 0) end
  local text = file:read "*a" or ""
  local at = text:find "^\239\187\191" and 4 or 1
  file:close()

  local function take(pattern)
    local found, after = text:match(pattern, at)
    at = after or at
    return found
  end
  local function need(pattern)
    return take(pattern) or error(("%s is cut short or damaged, at byte %d"):format(path, at), 0)
  end

  local function rest_of_string()
    local result = take '^([^"\\]*)()'
    while need '^(["\\])()' == "\\" do
      local letter = need "^(.)()"
      local code = letter == "u" and tonumber(need "^(%x%x%x%x)()", 16)
      if code and code >= 0xD800 and code < 0xDC00 then -- the first of a surrogate pair
        code = 0x10000 + (code - 0xD800) * 0x400 + tonumber(need "^\\u(%x%x%x%x)()", 16) - 0xDC00
      end
      result = result .. (code and utf8_of(code) or ESCAPES[letter] or letter) .. take '^([^"\\]*)()'
    end
    return result
  end

  local function value()
    local opening = take '^%s*(["{%[])()'
    if opening == '"' then return rest_of_string() end
    if not opening then
      local word = need "^%s*([%w.+-]+)()"
      return tonumber(word) or WORDS[word]
    end
    local result, count = {}, 0
    if take "^%s*([}%]])()" then return result end
    repeat
      count = count + 1
      local key = opening == "[" and count or need '^%s*(")()' and rest_of_string()
      if opening == "{" then need "^%s*(:)()" end
      result[key] = value()
    until need "^%s*([,}%]])()" ~= ","
    return result
  end

  local result = value()
  return type(result) == "table" and result or error(path .. " is not a JSON table", 0)
end
