-- Runs the calls that spell.py wrote into a folder, and writes their results there for judge.py.
--
-- A call's outcome is a line: "missing", "refused" and the error, or "gave" and a number of values. Each
-- value is a line with its type, length in bytes and shape, and then those bytes.
local ffi = require "ffi"
local tnp = require "tnp"

local folder = assert(arg[1], "give the folder")
local blob = assert(io.open(folder .. "/arrays", "rb")):read "*a"
local output = assert(io.open(folder .. "/results", "wb"))

local MISSING = {}
local WRITERS = { put = true, putmask = true, place = true, copyto = true }
WRITERS.fill_diagonal, WRITERS.put_along_axis = true, true

local words = { tnp = tnp, complex = ffi.typeof "complex double" }

function words.negated(number) return -number end

function words.array(dtype, shape, offset, size)
  return tnp.frombuffer(blob, dtype, size, offset):reshape(shape)
end

function words.call(name, ...)
  local found = tnp
  for part in name:gmatch "[^.]+" do
    found = type(found) == "table" and found[part]
  end
  if not found then error(MISSING) end
  if not WRITERS[name] then return found(...) end
  found(...)
  return (...)
end

jit.off(words.call) -- LuaJIT 2.1.0-beta3 can compile its `(...)` to give the second value.

function words.into(targets, where, ...)
  local results = { ... }
  for i, target in ipairs(targets) do
    if target then tnp.copyto(target, results[i], "unsafe", where) end
    results[i] = target or results[i]
  end
  return unpack(results)
end

local function encode(value, parts)
  local kind, bytes, shape = "text", tostring(type(value) ~= "cdata" and value), {}
  if tnp.is_array(value) then
    kind, bytes, shape = value.dtype.name, value:tobytes(), value.shape
  elseif type(value) == "number" or type(value) == "boolean" then
    kind, bytes = "plain", tnp.array(value, "float64"):tobytes()
  elseif type(value) == "table" and not value.itemsize then
    for _, item in ipairs(value) do
      encode(item, parts)
    end
    return parts
  end
  parts[#parts + 1] = ("%s %d %s\n"):format(kind, #bytes, table.concat(shape, " ")) .. bytes
  return parts
end

local function run(line) return encode({ setfenv(assert(loadstring("return " .. line)), words)() }, {}) end

for line in io.lines(folder .. "/calls") do
  local ok, outcome = pcall(run, line)
  if ok then
    output:write("gave ", #outcome, "\n", table.concat(outcome))
  else
    output:write(outcome == MISSING and "missing" or "refused " .. tostring(outcome):gsub("\n", " "), "\n")
  end
end
assert(output:close())
