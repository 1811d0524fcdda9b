-- Cache keys for fusing.lua: strings that are equal only if two calls, or two graphs, give the same program.
local eager = require "tnp.runtime.eager"
local ffi = require "ffi"
local storage = require "tnp.runtime.storage"
local tree = require "tnp.runtime.tree"

local keys = {}

-- Beyond these, a key would be slow to make and its program large to keep.
local MOST_PARTS, MOST_CONSTANT_BYTES = 128, 4096

---@param x tnp.Array
---@return string
local function layout_of(x)
  return string.char(x._dtype, x._device, x._ndim, x._readonly) .. ffi.string(x._shape, 8 * x._ndim)
end

---@param parts string[]
---@param arrays tnp.Array[] the arrays found so far; it also maps each to its first position
---@return boolean is_described
local function describe(value, parts, arrays)
  local kind = type(value)
  if #parts > MOST_PARTS then return false end
  if storage.is_array(value) then
    arrays[#arrays + 1] = value
    arrays[value] = arrays[value] or #arrays
    parts[#parts + 1] = ("array %d %s"):format(arrays[value], layout_of(value))
    return storage.is_stored(value)
  elseif tree.is_branch(value) then
    parts[#parts + 1] = "{"
    for _, key in ipairs(tree.keys(value)) do
      if not (describe(key, parts, arrays) and describe(value[key], parts, arrays)) then return false end
    end
    parts[#parts + 1] = "}"
  elseif kind == "number" or kind == "string" then
    parts[#parts + 1] = (kind == "number" and "%a" or "%q"):format(value)
  else
    parts[#parts + 1] = kind == "function" and ("%p"):format(value) or tostring(value)
  end
  return kind ~= "userdata" and kind ~= "thread" and not (kind == "cdata" and tostring(value):find "^cdata")
end

---@return string? key nil if these values are too many, or cannot be told apart
---@return tnp.Array[] arrays those among them
function keys.of_call(...)
  local values, parts, arrays = { ... }, {}, {}
  for i = 1, select("#", ...) do
    if not describe(values[i], parts, arrays) then return nil, arrays end
  end
  return table.concat(parts, ","), arrays
end

---@param graph tnp.Graph
---@return string? key nil if it has large constants, or points to a body or a shader
function keys.of_graph(graph)
  local parts, numbers, count = {}, {}, 0
  local function define(label, x)
    count = count + 1
    numbers[x], parts[#parts + 1] = count, label .. layout_of(x)
  end
  for _, input in ipairs(graph.inputs) do
    define("input", input)
  end
  for _, constant in ipairs(graph.constants) do
    if constant._size * constant._itemsize > MOST_CONSTANT_BYTES then return nil end
    define("constant", constant)
    parts[#parts + 1] = ffi.string(ffi.cast("void *", constant._address), constant._size * constant._itemsize)
  end
  for _, node in ipairs(graph.nodes) do
    local operation = eager.encode(node.primitive, node.params, node.operands, node.device)
    if operation.bodies[0] ~= nil or operation.shader ~= nil then return nil end
    parts[#parts + 1] = ffi.string(operation, ffi.sizeof(operation)) .. (node.caller or "")
    for _, operand in ipairs(node.operands) do
      parts[#parts + 1] = numbers[operand]
    end
    for _, result in ipairs(node.results) do
      define("result", result)
    end
  end
  for _, output in ipairs(graph.outputs) do
    parts[#parts + 1] = "output" .. numbers[output]
  end
  for _, write_back in ipairs(graph.write_backs) do
    parts[#parts + 1] = ("write %d %d"):format(numbers[write_back.input], numbers[write_back.value])
  end
  return table.concat(parts, ",")
end

return keys
