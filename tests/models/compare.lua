-- Holds the model examples to what ask_pytorch.py recorded in a folder: compare.lua FOLDER
package.path = "examples/?.lua;" .. package.path

local Tokenizer = require "chat.tokenizer"
local llama = require "chat.llama"
local resnet = require "common.resnet"
local tnp = require "tnp"

local folder, failures = assert(arg[1]), 0
local record, arrays =
  require "common.json"(folder .. "/record.json"), tnp.load(folder .. "/record.safetensors")
local chat_folder = folder .. "/smollm2"

local function report(holds, ...)
  print(holds and "ok  " or "FAIL", string.format(...))
  failures = failures + (holds and 0 or 1)
end

local function report_close(what, expected, actual, tolerance)
  local miss = tnp.abs(actual - expected):max():item()
  report(miss <= tolerance, "%s: off by %.2g", what, miss)
end

local function output_of(...)
  local pipe = assert(io.popen("luajit " .. string.format(...)))
  local output = pipe:read "*a"
  pipe:close()
  return output
end

local tokenizer = Tokenizer.load(chat_folder .. "/tokenizer.json")
for number, case in ipairs(record.texts) do
  local tokens = tokenizer:encode(case.text)
  report(
    table.concat((tnp.array(tokens) - 1):tolist(), " ") == table.concat(case.tokens, " "),
    "the %d tokens of text %d",
    #tokens,
    number
  )
end

local prose = arrays.prose + 1

local function perplexity(model)
  local states, total = llama.forward(model, llama.new_cache(model, #prose), prose, 0), 0
  for first = 1, #prose - 1, 128 do
    local last = math.min(first + 127, #prose - 1)
    local logits = llama.logits(model, states[tnp.slice(first, last)])
    total = total + tnp.nn.cross_entropy(logits, prose[tnp.slice(first + 1, last + 1)], "sum"):item()
  end
  return math.exp(total / (#prose - 1))
end

-- The file is in bfloat16, so those weights lose nothing.
for _, case in ipairs { { "float32", 1e-4 }, { "bfloat16", 1e-4 }, { "int8", 0.01 }, { "int4", 0.4 } } do
  local width, tolerance = unpack(case)
  local model = llama.load(chat_folder, width)
  local found = perplexity(model)
  report(
    math.abs(found / record.perplexity - 1) <= tolerance,
    "%s perplexity %.3f, against %.3f",
    width,
    found,
    record.perplexity
  )
  if width:find "float" then
    local read = llama.reader(model, 300)
    read(prose["1:299"]:tolist())
    report_close(width .. " logits", arrays.prose_logits, read { prose[300] }, 1e-3)
    local answer = output_of(
      "examples/chat.lua '%s' --greedy --weights %s --tokens %d --prompt '%s'",
      chat_folder,
      width,
      record.tokens,
      record.prompt
    )
    report(answer:match "^(.*)\n[%d.]+ tokens/s\n$" == record.answer, "%s greedy text %q", width, answer)
  end
end

local weights, settings = resnet.load(folder .. "/resnet18")
report_close("ResNet logits", arrays.image_logits, resnet.logits(weights, arrays.image), 1e-4)
-- Pillow rounds to bytes after each axis, and one level of a byte is 0.0175 here.
report_close(
  "the prepared photograph",
  arrays.image,
  resnet.prepare(tnp.image.load(folder .. "/cat.png"), settings),
  0.025
)
local classes = output_of("examples/classify.lua '%s/resnet18' '%s/cat.png'", folder, folder)
report(classes:find "^[^\n]*cat\n" or classes:find "^[^\n]*tabby\n", "the photograph shows %q", classes)
os.exit(failures == 0 and 0 or 1)
