-- Causal attention against PyTorch, and the chat example's decoding against llama.cpp. TNP_MODEL names the
-- model's folder. The peers need a Python in TNP_PYTHON with PyTorch and gguf, and llama-bench on PATH.
--
--   TNP_MODEL=smollm2 TNP_PYTHON=python3 ./dev bench models
package.path = "examples/?.lua;" .. package.path

local llama = require "chat.llama"
local timing = require "bench.support.timing"
local tnp = require "tnp"

local WIDTHS = { "float32", "bfloat16", "int8", "int4" }
local GGUF_TYPES = { float32 = "F32", bfloat16 = "BF16", int8 = "Q8_0", int4 = "Q4_0" }
local TOKENS, POSITION = 48, 30

local folder, now = os.getenv "TNP_MODEL", timing.now
local threads = tonumber(os.getenv "TNP_NUM_THREADS" or timing.output_of "nproc")

local function ask_python(...)
  for python in timing.pythons() do
    local command = ("'%s' bench/support/models.py %s 2>/dev/null"):format(python, string.format(...))
    local number = tonumber(timing.output_of(command))
    if number then return number end
  end
end

local function shown(format, number) return number and format:format(number) or "-" end

local function bench_attention()
  local q, k, v = unpack(tnp.unstack(tnp.random.standard_normal({ 3, 9, 2048, 64 }, "float32")))
  local function attend() return tnp.nn.attention(q, k, v, { causal = true }) end
  local before = tnp.stats().live_bytes
  attend()
  local megabytes = (tnp.stats().peak_bytes - before) / 1e6
  local ours, theirs = timing.of(tnp.scope, attend), ask_python("attention %d", threads)
  print(
    ("Causal attention, 9 heads of 2,048 by 64: %.1f ms and %.1f MB of arrays"):format(1e3 * ours, megabytes)
  )
  print(
    ("PyTorch: %s ms, a ratio of %s\n"):format(
      shown("%.1f", theirs and 1e3 * theirs),
      shown("%.2f", theirs and ours / theirs)
    )
  )
end

-- The median time of a token, from about POSITION on.
local function seconds_per_token(model, context)
  local read, times = llama.reader(model, context), {}
  local token = read(tnp.arange(100, 100 + POSITION):tolist()):argmax():item()
  for i = 1, TOKENS do
    local start = now()
    token = tnp.scope(function() return read({ token }):argmax():item() end)
    times[i] = now() - start
  end
  table.sort(times)
  return times[TOKENS / 2]
end

local function llama_cpp_rate(source, width)
  local command =
    "llama-quantize '%s' '%s.q' %s >/dev/null 2>&1 && llama-bench -m '%s.q' -t %d -p 0 -n %d -o json 2>&1"
  local output = timing.output_of(command:format(source, source, GGUF_TYPES[width], source, threads, TOKENS))
  os.remove(source .. ".q")
  return tonumber(output:match '"avg_ts": ([%d.]+)')
end

-- The most memory that the whole example has resident, on Linux.
local function peak_megabytes(width)
  local script = "arg = { [0] = 'examples/chat.lua', [[%s]], '--prompt', 'Hello', '--weights', '%s', '--tokens', 32 }"
    .. " dofile(arg[0]) print(io.open('/proc/self/status'):read '*a')"
  local kilobytes =
    timing.output_of(('luajit -e "%s" 2>&1'):format(script:format(folder, width))):match "VmHWM:%s*(%d+)"
  return kilobytes and tonumber(kilobytes) * 1024 / 1e6
end

local function bench_decoding()
  local row, source, single = "%-9s %9s %9s %10s %12s %11s %8s", os.tmpname(), nil
  local has_source = ask_python("gguf '%s' '%s'", folder, source)
  print(row:format("weights", "tokens/s", "speed-up", "llama.cpp", "8,192 / 128", "weights, MB", "peak, MB"))
  for _, width in ipairs(WIDTHS) do
    tnp.trim_memory()
    tnp.scope(function()
      local model, bytes = llama.load(folder, width), 0
      for _, leaf in ipairs(tnp.tree.leaves(model)) do
        bytes = bytes + leaf.nbytes
      end
      local seconds = seconds_per_token(model, 128)
      single = single or seconds
      local cache_cost = seconds_per_token(model, 8192) / seconds
      print(
        row:format(
          width,
          shown("%.1f", 1 / seconds),
          shown("%.2f", single / seconds),
          shown("%.1f", has_source and llama_cpp_rate(source, width)),
          shown("%.2f", cache_cost),
          shown("%.0f", bytes / 1e6),
          shown("%.0f", peak_megabytes(width))
        )
      )
    end)
  end
  os.remove(source)
end

bench_attention()
if not folder then
  return print "To time decoding, set TNP_MODEL. examples/chat.lua says how to get a model."
end
bench_decoding()
