-- Generates the Lua function that runs a program, once the guard has set its inputs, and builds its results:
--
--   local r1 = { loss = blank(8) }; outputs[0] = r1["loss"]; program:run(); adopt(r1["loss"]); return r1
local Source = require "tnp.transforms.compile.source"
local ffi = require "ffi"
local memory = require "tnp.runtime.memory"
local storage = require "tnp.runtime.storage"
local structs = require "tnp.transforms.reads.structs"
local tree = require "tnp.runtime.tree"
local values = require "tnp.array.values"
local weak = require "tnp.runtime.weak"

local HELPERS = {
  adopt = memory.adopt,
  blank = storage.blank,
  item = values.item,
  new = ffi.new,
  setmetatable = setmetatable,
}

---@class tnp.RunnerWriter
---@field source tnp.Source
---@field capacities integer[]
---@field known table<any, string> the tables from outside the function
---@field snapshot tnp.Snapshot
---@field output_paths string[]
---@field predicates table<string, true> the paths of those that become Lua booleans

---Whether `value` is a struct that the function made, so that each call must give a new one.
---@param snapshot tnp.Snapshot
---@param value any
---@return boolean
local function is_new_struct(snapshot, value)
  if type(value) ~= "cdata" or not structs.is_copyable(value) then return false end
  for _, place in ipairs(snapshot.places) do
    if rawequal(place.value, value) then return false end
  end
  return true
end

---An expression that builds a tree like `value`, with a blank for each array.
---@param writer tnp.RunnerWriter
---@param value tnp.Tree
---@param path string
---@return string
local function constructor(writer, value, path)
  local source = writer.source
  if storage.is_array(value) then
    table.insert(writer.output_paths, path)
    if weak.kind_of(value) == "b" then writer.predicates[path] = true end
    return ("blank(%d)"):format(writer.capacities[#writer.output_paths])
  end
  if is_new_struct(writer.snapshot, value) then
    return ("new(%s, %s)"):format(source:refer(ffi.typeof(value)), source:refer(value))
  end
  if not tree.is_branch(value) then return source:refer(value) end
  if writer.known[value] and not tree.holds_array(value) then return writer.known[value] end
  local fields, is_in_list = {}, true
  for i, key in ipairs(tree.keys(value)) do
    local index = ("[%s]"):format(source:refer(key))
    local field = constructor(writer, value[key], path .. index)
    is_in_list = is_in_list and rawequal(key, i)
    fields[i] = is_in_list and field or index .. " = " .. field
  end
  local built, metatable = "{ " .. table.concat(fields, ", ") .. " }", debug.getmetatable(value)
  return metatable and ("setmetatable(%s, %s)"):format(built, source:refer(metatable)) or built
end

---@param constants table a guard's, which the function must be passed
---@param known table<any, string> what that guard finds
---@param snapshot tnp.Snapshot
---@param results { n: integer, [integer]: any } as traced
---@return fun(constants: table): ...
local function write_runner(constants, known, snapshot, results)
  local source = Source.new(HELPERS, constants)
  local writer = { source = source, capacities = constants.program.capacities, known = known }
  writer.snapshot, writer.output_paths, writer.predicates = snapshot, {}, {}
  for i = 1, results.n do
    source:add("local r%d = %s", i, constructor(writer, results[i], "r" .. i))
  end
  source:add "local program = K.program; local outputs = program.outputs"
  for i, path in ipairs(writer.output_paths) do
    source:add("outputs[%d] = %s", i - 1, path)
  end
  source:add "program:run()"
  for _, path in ipairs(writer.output_paths) do
    source:add("adopt(%s)", path)
    if writer.predicates[path] then source:add("%s = item(%s)", path, path) end
  end
  source:add(Source.names("r", results.n, "return "))
  return source:load ""
end

return write_runner
