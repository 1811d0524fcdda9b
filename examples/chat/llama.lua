-- The Llama architecture, with weights from a folder as Hugging Face publishes it.
local read_json = require "common.json"
local tnp = require "tnp"

local llama, nn = {}, tnp.nn

local BITS = { int8 = 8, int4 = 4 }
local SIZES = "hidden_size intermediate_size num_attention_heads num_hidden_layers vocab_size"
  .. " max_position_embeddings"
local LONG_PIECE, SHORT_PIECE = 128, 32

local function check(holds, problem, ...)
  if not holds then error(problem:format(...), 0) end
end

function llama.read_config(folder)
  local config = read_json(folder .. "/config.json")
  local rope = config.rope_parameters or config.rope_scaling or {}
  check(
    config.model_type == "llama",
    "the architecture of %s is %s, not llama",
    folder,
    config.model_type or config.architecture
  )
  local is_plain = config.hidden_act == "silu" and (rope.rope_type or rope.type or "default") == "default"
  check(
    is_plain and not config.attention_bias and not config.mlp_bias,
    "%s needs biases, scaled positions or another activation, which this example lacks",
    folder
  )
  for name in SIZES:gmatch "%S+" do
    check(type(config[name]) == "number", "%s/config.json has no %s", folder, name)
  end
  local heads, key_heads =
    config.num_attention_heads, config.num_key_value_heads or config.num_attention_heads
  config.depth = config.head_dim or config.hidden_size / heads
  check(config.depth % 1 == 0, "%d heads do not divide a width of %d", heads, config.hidden_size)
  check(heads % key_heads == 0, "%d key heads do not divide %d heads", key_heads, heads)
  config.key_heads, config.base = key_heads, rope.rope_theta or config.rope_theta
  return config
end

-- `width` is float32, bfloat16, int8 or int4. Arrays are read one at a time, so the file is never in memory whole.
function llama.load(folder, width)
  local config, path = llama.read_config(folder), folder .. "/model.safetensors"
  local index = io.open(path .. ".index.json")
  if index and index:close() then path = path .. ".index.json" end

  local function load_array(bits, name, ...)
    local is_matrix, key = select("#", ...) == 2, name .. ".weight"
    local w =
      tnp.load(path, { key }, { dtype = is_matrix and width ~= "float32" and "bfloat16" or "float32" })[key]
    local given, wanted = table.concat(w.shape, " by "), table.concat({ ... }, " by ")
    check(given == wanted, "%s is %s, but config.json implies %s", key, given, wanted)
    return is_matrix and bits and nn.quantize(w, { bits = bits }) or w
  end
  local function read(...) return tnp.scope(load_array, BITS[width], ...) end
  -- The embedding also gives the logits, which suffer most from rounding, so it keeps 8 bits.
  local function read_table(name)
    local w = tnp.scope(load_array, BITS[width] and 8, name, config.vocab_size, config.hidden_size)
    tnp.trim_memory()
    return w
  end

  local size, inner = config.hidden_size, config.intermediate_size
  local query_size, key_size = config.num_attention_heads * config.depth, config.key_heads * config.depth
  local model = { config = config, embedding = read_table "model.embed_tokens", layers = {} }
  model.head = not config.tie_word_embeddings and read_table "lm_head" or nil
  model.norm = read("model.norm", size)
  for i = 1, config.num_hidden_layers do
    local function part(name, ...) return read(("model.layers.%d.%s"):format(i - 1, name), ...) end
    model.layers[i] = {
      attention_norm = part("input_layernorm", size),
      query = part("self_attn.q_proj", query_size, size),
      key = part("self_attn.k_proj", key_size, size),
      value = part("self_attn.v_proj", key_size, size),
      output = part("self_attn.o_proj", size, query_size),
      mlp_norm = part("post_attention_layernorm", size),
      gate = part("mlp.gate_proj", inner, size),
      up = part("mlp.up_proj", inner, size),
      down = part("mlp.down_proj", size, inner),
    }
  end
  tnp.trim_memory()
  return model
end

-- Room for each layer's keys and values. Attention reads only the positions that have been written.
function llama.new_cache(model, capacity)
  local cache, shape = {}, { model.config.key_heads, capacity, model.config.depth }
  for i = 1, #model.layers do
    cache[i] = { keys = tnp.empty(shape, "float32"), values = tnp.empty(shape, "float32") }
  end
  return cache
end

local function normed(config, x, scale)
  return nn.rms_norm(x, scale, { epsilon = config.rms_norm_eps or 1e-6 })
end

-- All the layers have the same shapes, so they share one program for each number of tokens.
llama.run_layer = tnp.compile(function(config, layer, cache, x, before)
  local positions = before + tnp.arange(1, #x + 1)
  local function heads(y, w) return nn.linear(y, w):reshape(#x, -1, config.depth):swapaxes(1, 2) end
  local function turned(y) return nn.rope(y, positions, { base = config.base }) end

  local y = normed(config, x, layer.attention_norm)
  cache.keys[{ ":", positions }] = turned(heads(y, layer.key))
  cache.values[{ ":", positions }] = heads(y, layer.value)
  y = nn.attention(
    turned(heads(y, layer.query)),
    cache.keys,
    cache.values,
    { causal = true, length = before + #x }
  )
  x = x + nn.linear(y:swapaxes(1, 2):reshape(#x, -1), layer.output)
  y = normed(config, x, layer.mlp_norm)
  return x + nn.linear(nn.silu(nn.linear(y, layer.gate)) * nn.linear(y, layer.up), layer.down)
end)

-- The final state of each token, given how many came before. Adds their keys and values to the cache.
function llama.forward(model, cache, tokens, before)
  local rows = tnp.tree.map(function(x) return x[tokens] end, model.embedding)
  local x = type(rows) == "table" and nn.dequantize(rows) or rows:astype "float32"
  before = tnp.int64(before) -- as a number, each value would need a trace of its own
  for i, layer in ipairs(model.layers) do
    x = llama.run_layer(model.config, layer, cache[i], x, before)
  end
  return x
end

function llama.logits(model, states)
  return nn.linear(normed(model.config, states, model.norm), model.head or model.embedding)
end

-- A function that takes the next tokens of a text, as a list, and gives the logits for the one after them.
-- It reads pieces of only three lengths, to keep to three traces. Later tokens overwrite any padding.
function llama.reader(model, context)
  local cache, seen = llama.new_cache(model, context + SHORT_PIECE), 0
  return function(tokens)
    check(seen + #tokens <= context, "%d tokens do not fit the context of %d", seen + #tokens, context)
    local done, state = 0, nil
    while done < #tokens do
      local left, piece = #tokens - done, {}
      for i = 1, left == 1 and 1 or left < LONG_PIECE and SHORT_PIECE or LONG_PIECE do
        piece[i] = tokens[done + i] or 1
      end
      local used = math.min(left, #piece)
      state = tnp.scope(llama.forward, model, cache, tnp.int64(piece), seen)[used]
      done, seen = done + used, seen + used
    end
    return llama.logits(model, state)
  end
end

return llama
