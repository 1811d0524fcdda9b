-- The chat example on a tiny model with random weights. CI's `models` stage tries the published one.
package.path = "examples/?.lua;" .. package.path

local llama = require "chat.llama"
local support = require "tests.support"
local tnp = require "tnp"

local CONFIG = [[{ "model_type": "llama", "hidden_act": "silu", "hidden_size": 64, "intermediate_size": 32,
  "num_attention_heads": 4, "num_key_value_heads": 2, "num_hidden_layers": 1, "vocab_size": 8,
  "max_position_embeddings": 400, "rope_scaling": null, "tie_word_embeddings": true }]]

local TOKENIZER =
  [[{ "pre_tokenizer": { "pretokenizers": [{ "individual_digits": true }, { "type": "ByteLevel" }] },
  "added_tokens": [{ "id": 0, "content": "<|im_start|>" }, { "id": 1, "content": "<|im_end|>" }],
  "model": { "vocab": { "a": 2, "\u0120": 3, "Ġa": 4, "Ã": 5, "©": 6, "Ã©": 7 }, "merges": ["Ġ a", ["Ã", "©"] ] } }]]

local SHAPES = {
  input_layernorm = { 64 },
  post_attention_layernorm = { 64 },
  ["self_attn.q_proj"] = { 64, 64 },
  ["self_attn.k_proj"] = { 32, 64 },
  ["self_attn.v_proj"] = { 32, 64 },
  ["self_attn.o_proj"] = { 64, 64 },
  ["mlp.gate_proj"] = { 32, 64 },
  ["mlp.up_proj"] = { 32, 64 },
  ["mlp.down_proj"] = { 64, 32 },
}

describe("the chat example", function()
  local folder = os.tmpname()

  local function write(name, text)
    local file = assert(io.open(folder .. "/" .. name, "wb"))
    file:write(text)
    file:close()
  end

  local function chat(options)
    local pipe = assert(io.popen(("luajit examples/chat.lua %s 2>&1; echo $?"):format(options)))
    local output = pipe:read "*a"
    pipe:close()
    return output
  end

  before_each(function()
    os.execute(("rm -rf '%s' && mkdir '%s'"):format(folder, folder))
    tnp.random.seed(1)
    local weights =
      { ["model.embed_tokens.weight"] = tnp.random.randn(8, 64), ["model.norm.weight"] = tnp.ones(64) }
    for name, shape in pairs(SHAPES) do
      weights[("model.layers.0.%s.weight"):format(name)] = (tnp.random.standard_normal(shape) / 4):astype "bfloat16"
    end
    tnp.save_safetensors(folder .. "/model.safetensors", weights)
    write("config.json", CONFIG)
    write("tokenizer.json", TOKENIZER)
  end)
  teardown(function() os.execute(("rm -rf '%s'"):format(folder)) end)

  it("splits text into tokens, and joins them again", function()
    local tokenizer = require("chat.tokenizer").load(folder .. "/tokenizer.json")
    assert.are.same({ 3, 4, 5, 2, 8 }, tokenizer:encode "a  a<|im_end|>é")
    assert.are.equal(" aé", tokenizer:decode(5) .. tokenizer:decode(8))
  end)

  it("gives the same logits however a text is cut into pieces", function()
    local tokens = tnp.random.randint(1, 9, 301)
    local model = llama.load(folder, "int4")
    local whole = llama.logits(model, llama.forward(model, llama.new_cache(model, 301), tokens, 0))
    local read, traces = llama.reader(model, 301), llama.run_layer:trace_count()
    for _, span in ipairs { { 1, 5 }, { 6, 6 }, { 7, 299 }, { 300, 301 } } do
      support.close(whole[span[2]], read(tokens[tnp.slice(span[1], span[2])]:tolist()), 1e-4)
    end
    assert.are.equal(traces + 3, llama.run_layer:trace_count())
    support.raises("302 tokens do not fit the context of 301", read, { 1 })
  end)

  it(
    "ends with its speed",
    function()
      assert.matches("\n[%d.]+ tokens/s\n0\n$", chat(folder .. " --prompt a --tokens 5 --weights int8"))
    end
  )

  it("says what is wrong with a folder or a prompt", function()
    local function refuses(text, prompt)
      local output = chat(folder .. " --prompt " .. (prompt or "a"))
      assert.matches(text .. ".*\n1\n$", output)
      assert.does_not.match("traceback", output)
    end
    assert.matches("huggingface.co", chat "")
    refuses("but the context holds 400", ("a"):rep(400))
    for change, text in pairs {
      ['"llama" "gpt2"'] = "is gpt2, not llama",
      ["4, 5,"] = "5 heads do not divide",
      ["32, 96,"] = "is 32 by 64, but config.json implies 96 by 64",
    } do
      write("config.json", (CONFIG:gsub(" " .. change:match "^%S+", " " .. change:match "%S+$")))
      refuses(text)
    end
    write("config.json", CONFIG)
    write("model.safetensors", assert(io.open(folder .. "/model.safetensors")):read(9000))
    refuses "model.safetensors.*truncated"
    write("tokenizer.json", TOKENIZER:sub(1, 200))
    refuses "tokenizer.json is cut short"
    os.remove(folder .. "/config.json")
    refuses "config.json: No such file"
  end)
end)
