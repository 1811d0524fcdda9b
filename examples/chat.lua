-- Chats with SmolLM2. With no --prompt, it answers each line that is typed.
package.path = arg[0]:gsub("[^/\\]*$", "?.lua;", 1) .. package.path

local Tokenizer = require "chat.tokenizer"
local llama = require "chat.llama"
local now = require "common.clock"
local run_with_options = require "common.options"
local tnp = require "tnp"

local USAGE = [[
usage: chat.lua FOLDER [--prompt TEXT] [--weights float32|bfloat16|int8|int4] [--greedy] [--tokens N] [--device gpu]

FOLDER holds config.json, tokenizer.json and model.safetensors. To get one (270 MB):

  from=https://huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main
  for file in config.json tokenizer.json model.safetensors; do
    curl -fL --create-dirs -o smollm2/$file $from/$file
  done]]

local WIDTHS = { float32 = true, bfloat16 = true, int8 = true, int4 = true }
local SYSTEM = "<|im_start|>system\nYou are a helpful AI assistant named SmolLM, trained by Hugging Face"
local TURN = "<|im_end|>\n<|im_start|>user\n%s<|im_end|>\n<|im_start|>assistant\n"
local TEMPERATURE, CANDIDATES = 0.5, 40

local function sample(logits)
  local best, tokens = tnp.top_k(logits, math.min(CANDIDATES, #logits))
  return tokens[tnp.random.categorical(best / TEMPERATURE)]
end

local function chat(options, folder)
  local context = llama.read_config(folder).max_position_embeddings
  local tokenizer = Tokenizer.load(folder .. "/tokenizer.json")
  local stop = tokenizer.special["<|im_end|>"] or error(folder .. " is not a chat model", 0)
  local choose, length, model, read = tnp.compile(options.greedy and tnp.argmax or sample), 0, nil, nil

  local function answer(prompt)
    local tokens = tokenizer:encode((length == 0 and SYSTEM or "") .. TURN:format(prompt))
    length = length + #tokens
    if length >= context then
      error(("the prompt needs %d tokens, but the context holds %d"):format(length + 1, context), 0)
    end
    local most = math.min(options.tokens, context - length)
    if not model then
      model = llama.load(folder, options.weights)
      read = llama.reader(model, options.prompt == "" and context or length + most)
    end

    -- The last token of the prompt is read alone, which also compiles the decoding step before it is timed.
    local last = table.remove(tokens)
    read(tokens)
    local token, count, start = choose(read { last }):item(), 0, now()
    while token ~= stop and count < most do
      io.write(tokenizer:decode(token))
      io.flush()
      token, count = tnp.scope(function() return choose(read { token }):item() end), count + 1
    end
    length = length + count
    print(("\n%.1f tokens/s"):format(count / math.max(now() - start, 1e-9)))
  end

  if options.prompt ~= "" then return answer(options.prompt) end
  io.stderr:write "> "
  for line in io.lines() do
    answer(line)
    io.stderr:write "> "
  end
end

local DEFAULTS = { prompt = "", weights = "bfloat16", greedy = false, tokens = 256, device = "cpu" }

run_with_options(USAGE, DEFAULTS, function(options, folder, extra)
  options.tokens = tonumber(tostring(options.tokens):match "^0*[1-9]%d*$")
  if not folder or extra or not options.tokens or not WIDTHS[options.weights] then error(USAGE, 0) end
  tnp.random.seed(os.time())
  tnp.device(options.device, chat, options, folder)
end)
