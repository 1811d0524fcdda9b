-- Scratch files and hand-made headers for the file specs.
local assert = require "luassert"
local ffi = require "ffi"

local support = {}

function support.shell(command)
  local pipe = io.popen(command)
  local output = pipe:read "*a"
  pipe:close()
  return (output:gsub("%s+$", ""))
end

function support.new_folder() return support.shell "mktemp -d" end

function support.remove_folder(folder) os.execute(("rm -rf '%s'"):format(folder)) end

function support.read(path)
  local file = io.open(path, "rb") or error("cannot open " .. path)
  local bytes = file:read "*a"
  file:close()
  return bytes
end

function support.write(path, bytes)
  local file = io.open(path, "wb") or error("cannot open " .. path)
  file:write(bytes)
  file:close()
  return path
end

function support.fixture_path(name) return "tests/io/fixtures/" .. name end

function support.fixture(name) return support.read(support.fixture_path(name)) end

function support.little_endian(value, size) return ffi.string(ffi.new("uint64_t[1]", value), size) end

function support.npy(dictionary, values)
  return "\147NUMPY\1\0" .. support.little_endian(#dictionary, 2) .. dictionary .. (values or "")
end

function support.safetensors(json, data) return support.little_endian(#json, 8) .. json .. (data or "") end

function support.assert_refused(fragment, fn, ...)
  local ok, message = pcall(fn, ...)
  assert.is_false(ok, "no error, where one should say: " .. fragment)
  assert.is_truthy(message:find(fragment, 1, true), message)
end

---Changes, inserts or drops a few bytes, drawing new ones from `alphabet` if there is one.
function support.mutate(bytes, alphabet)
  for _ = 1, math.random(3) do
    local at, pick = math.random(#bytes + 1), math.random(alphabet and #alphabet or 256)
    local new = alphabet and alphabet:sub(pick, pick) or string.char(pick - 1)
    bytes = bytes:sub(1, at - 1) .. new:rep(math.random(0, 1)) .. bytes:sub(at + math.random(0, 1))
  end
  return bytes
end

return support
