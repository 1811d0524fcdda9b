-- Byte-level byte-pair encoding, from a model's tokenizer.json. Tokens count from 1, as positions do.
local class_of = require "chat.unicode"
local read_json = require "common.json"

local Tokenizer = {}
Tokenizer.__index = Tokenizer

local CHARACTER = "[^\128-\191]?[\128-\191]*"
local CONTRACTIONS = { s = true, t = true, m = true, d = true, re = true, ve = true, ll = true }

-- The file spells each byte as a visible character: itself, or else the next from U+0100 on.
local spelling_of, byte_of, next_code = {}, {}, 256
for byte = 0, 255 do
  local code = byte
  if byte <= 32 or byte >= 127 and byte <= 160 or byte == 173 then
    code, next_code = next_code, next_code + 1
  end
  local spelling = code < 128 and string.char(code)
    or string.char(192 + math.floor(code / 64), 128 + code % 64)
  spelling_of[byte], byte_of[spelling] = spelling, string.char(byte)
end

function Tokenizer.load(path)
  local file = read_json(path)
  local steps = file.pre_tokenizer and file.pre_tokenizer.pretokenizers or {}
  if #steps ~= 2 or not steps[1].individual_digits or steps[2].type ~= "ByteLevel" or file.normalizer then
    error(path .. " does not split text as SmolLM2's tokenizer does", 0)
  end
  local self = setmetatable({ tokens = {}, spellings = {}, ranks = {}, special = {} }, Tokenizer)
  for spelling, id in pairs(file.model.vocab) do
    self.tokens[spelling], self.spellings[id + 1] = id + 1, spelling
  end
  for rank, pair in ipairs(file.model.merges) do
    self.ranks[type(pair) == "table" and table.concat(pair, " ") or pair] = rank
  end
  for _, added in ipairs(file.added_tokens) do
    self.special[added.content] = added.id + 1
  end
  return self
end

-- A word is a digit, a contraction's ending, or a run of one class of character. A space joins the word after it.
local function word_end(characters, classes, first)
  local class = classes[first]
  if class == "number" then return first end
  if characters[first] == "'" and characters[first + 1] then
    if CONTRACTIONS[characters[first + 1]] then return first + 1 end
    if CONTRACTIONS[characters[first + 1] .. (characters[first + 2] or "")] then return first + 2 end
  end
  local function starts_word(at) return classes[at] == "letter" or classes[at] == "other" end
  local last = characters[first] == " " and starts_word(first + 1) and first + 1 or first
  class = classes[last]
  while classes[last + 1] == class do
    last = last + 1
  end
  return class == "space" and last > first and starts_word(last + 1) and last - 1 or last
end

-- Joins neighbouring parts for as long as some pair has a rank, the lowest rank first.
function Tokenizer:add_word(word, tokens)
  local parts = {}
  for i = 1, #word do
    local spelling = spelling_of[word:byte(i)]
    parts[#parts + 1] = self.tokens[spelling] and spelling or nil -- a few control bytes have no token
  end
  while true do
    local function rank_at(i) return parts[i + 1] and self.ranks[parts[i] .. " " .. parts[i + 1]] or math.huge end
    local best, joined, i = math.huge, {}, 1
    for at = 1, #parts do
      best = math.min(best, rank_at(at))
    end
    if best == math.huge then break end
    while parts[i] do
      local count = rank_at(i) == best and 2 or 1
      joined[#joined + 1], i = table.concat(parts, "", i, i + count - 1), i + count
    end
    parts = joined
  end
  for _, part in ipairs(parts) do
    tokens[#tokens + 1] = self.tokens[part]
  end
end

function Tokenizer:add_text(text, tokens)
  local characters, classes, first = {}, {}, 1
  for character in text:gmatch(CHARACTER) do
    if character ~= "" then
      characters[#characters + 1], classes[#classes + 1] = character, class_of(character)
    end
  end
  while characters[first] do
    local last = word_end(characters, classes, first)
    self:add_word(table.concat(characters, "", first, last), tokens)
    first = last + 1
  end
end

function Tokenizer:encode(text)
  local tokens, done = {}, 0
  for first, tag, after in text:gmatch "()(<[^<>]+>)()" do
    if self.special[tag] then
      self:add_text(text:sub(done + 1, first - 1), tokens)
      tokens[#tokens + 1], done = self.special[tag], after - 1
    end
  end
  self:add_text(text:sub(done + 1), tokens)
  return tokens
end

-- A token's bytes, which may be only part of a character.
function Tokenizer:decode(token) return ((self.spellings[token] or ""):gsub(CHARACTER, byte_of)) end

return Tokenizer
