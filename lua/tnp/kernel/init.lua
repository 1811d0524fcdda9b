-- Runs a user's own compute shader on tnp arrays. The core checks the SPIR-V at its first launch.
local api = require "tnp.base.api"
local convert = require "tnp.primitives.convert"
local dispatch = require "tnp.runtime.dispatch"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local ops = require "tnp.primitives"
local primitive = require "tnp.primitives.primitive"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

local raise, show = errors.raise, errors.show

---@class tnp
local M, takes = api.module()

local SPIRV_MAGIC = "\3\2\35\7"
local MAX_ARRAYS, MAX_CONSTANTS = 16, 32

---The range of each type that a push constant may have.
local CONSTANT_RANGES = {
  [dtypes.float32] = {},
  [dtypes.int32] = { -2 ^ 31, 2 ^ 31 - 1 },
  [dtypes.uint32] = { 0, 2 ^ 32 - 1 },
}

---@class tnp.Shader
---@field words ffi.cdata* which `module` points into
---@field module ffi.cdata*
---@field inputs tnp.DType[]
---@field results tnp.DType[]
---@field constants tnp.DType[]

---@class tnp.Launch
---@field shader tnp.Shader
---@field values number[] three counts of workgroups, then the words of the push constants
---@field shapes integer[][] of the results

local launch

---@type tnp.BatchRule
local function launch_each_row(operands, mapped, params, size)
  local rows, results = {}, {}
  for row = 1, size do
    local inputs = {}
    for i, operand in ipairs(operands) do
      inputs[i] = mapped[i] and ops.select(operand, 1, row) or operand
    end
    rows[row] = dispatch.apply(launch, params, inputs)
  end
  for i, dtype in ipairs(params.shader.results) do
    local parts = {}
    for row = 1, size do
      parts[row] = rows[row][i]
    end
    results[i] = size > 0 and ops.stack(parts, 1)
      or ops.zeros_view(ops.cast(operands[1], dtype), shapes.splice(params.shapes[i], 1, 0, { 0 }))
  end
  return results
end

launch = primitive.define {
  name = "kernel",
  opcode = "shader",
  encode = function(operation, params)
    operation.shader = params.shader.module
    primitive.set_values(operation, params.values)
  end,
  describe = function(_, params, device)
    if device == 0 then raise "a shader runs only on a GPU; move an input there, or call it in tnp.device" end
    local results = {}
    for i, dtype in ipairs(params.shader.results) do
      results[i] = storage.placeholder(params.shapes[i], dtype, device)
    end
    return results
  end,
  vjp = function() return raise "a tnp.kernel has no gradient; give it one with tnp.custom_gradient" end,
  batch = launch_each_row,
}

---@param list any
---@param what string
---@param count? integer that it must have
---@return any[]
local function check_list(list, what, count)
  if type(list) ~= "table" or type(next(list)) == "string" then
    raise("`%s` must be a list, not %s", what, show(list))
  end
  if count and #list ~= count then raise("`%s` must have %d entries, not %d", what, count, #list) end
  return list
end

---@param list any
---@param what string
---@return tnp.DType[]
local function parse_types(list, what)
  local types = {}
  for i, name in ipairs(check_list(list or {}, what)) do
    types[i] = dtypes.parse(name)
  end
  return types
end

---@param value any
---@param dtype tnp.DType
---@return number word
local function constant_word(value, dtype)
  if type(value) ~= "number" then raise("a push constant must be a Lua number, not %s", show(value)) end
  local least, most = unpack(CONSTANT_RANGES[dtype])
  if not least then
    local bits = ffi.new "uint32_t[1]"
    ffi.copy(bits, ffi.new("float[1]", value), 4)
    return bits[0]
  end
  if value % 1 ~= 0 or value < least or value > most then raise("%s is not a value of %s", value, dtype) end
  return value % 2 ^ 32
end

---@param shader tnp.Shader
---@param keywords table<string, any>
---@return number[]
local function launch_values(shader, keywords)
  if type(keywords.groups) == "nil" then
    raise "the keyword `groups`, the number of workgroups, is missing"
  end
  local groups = shapes.wholes(keywords.groups, "a number of workgroups")
  if #groups < 1 or #groups > 3 then raise("`groups` must have 1 to 3 entries, not %d", #groups) end
  local values = { groups[1], groups[2] or 1, groups[3] or 1 }
  for i, value in ipairs(check_list(keywords.constants or {}, "constants", #shader.constants)) do
    values[3 + i] = constant_word(value, shader.constants[i])
  end
  return values
end

---@param shader tnp.Shader
---@param values any[]
---@return tnp.Array[]
local function parse_inputs(shader, values)
  if #values ~= #shader.inputs then raise("the shader takes %d inputs, not %d", #shader.inputs, #values) end
  local inputs = {}
  for i, dtype in ipairs(shader.inputs) do
    if storage.is_array(values[i]) and dtypes.of(values[i]) ~= dtype then
      raise("input %d must be %s, not %s; convert it with astype", i, dtype, dtypes.of(values[i]))
    end
    inputs[i] = convert.asarray(values[i], dtype)
  end
  return inputs
end

---@param shader tnp.Shader
---@param given any
---@param first_input tnp.Array?
---@return integer[][]
local function result_shapes(shader, given, first_input)
  if given then check_list(given, "shapes", #shader.results) end
  if not given and not first_input then raise "with no input to take them from, results need `shapes`" end
  local list = {}
  for i = 1, #shader.results do
    list[i] = given and shapes.parse(given[i]) or shapes.of(first_input --[[@as tnp.Array]])
  end
  return list
end

---@param shader tnp.Shader
---@return tnp.Array ...
local function call(shader, ...)
  local values, keywords = api.variadic({ "groups", "shapes", "constants" }, ...)
  local inputs = parse_inputs(shader, values)
  ---@type tnp.Launch
  local params = {
    shader = shader,
    values = launch_values(shader, keywords),
    shapes = result_shapes(shader, keywords.shapes, inputs[1]),
  }
  return unpack(dispatch.apply(launch, params, inputs))
end

---@param glsl string
---@return string spirv
local function compile(glsl)
  if glsl:find "%z" then
    raise "the string is neither GLSL text nor SPIR-V, which is what `glslangValidator -V` writes"
  end
  local module = ffi.new "tnp_shader[1]" --[[@as any]]
  errors.check(lib.tnp_compile_glsl(glsl, module))
  local spirv = ffi.string(module[0].words, 4 * module[0].word_count)
  lib.tnp_free_module(module)
  return spirv
end

---@param source any
---@return ffi.cdata* words, ffi.cdata* module
local function copy_module(source)
  if type(source) ~= "string" then raise("expected a string of GLSL or SPIR-V, not %s", show(source)) end
  local spirv = source:sub(1, 4) == SPIRV_MAGIC and #source % 4 == 0 and source or compile(source)
  local words = ffi.new("uint32_t[?]", #spirv / 4)
  ffi.copy(words, spirv, #spirv)
  return words, (ffi.new("tnp_shader[1]", { { words, #spirv / 4 } }))
end

takes.kernel = "source, inputs?, results?, constants?"
---Makes a function that runs a Vulkan compute shader. The shader's bindings are the inputs and then the
---results. The function takes the inputs and these keywords, and returns the results:
---
---- `groups`: the number of workgroups, or a list of up to three numbers.
---- `constants`: a value for each push constant.
---- `shapes`: a shape for each result; by default that of the first input.
---
---    local source = [[#version 450
---      layout(local_size_x = 1) in;
---      layout(binding = 0) readonly buffer Input { float x[]; };
---      layout(binding = 1) writeonly buffer Result { float y[]; };
---      void main() { y[gl_WorkGroupID.x] = 2 * x[gl_WorkGroupID.x]; }]]
---    local double = tnp.kernel(source, { inputs = { "float32" }, results = { "float32" } })
---    print(double(tnp.float32({ 1, 2, 3 }):to "GPU", { groups = 3 })) --> [2. 4. 6.]
---@param source string GLSL text, or the bytes of a SPIR-V module
---@param inputs? tnp.DTypeLike[]|table the type of each input; none by default
---@param results? tnp.DTypeLike[] the type of each result; none by default, but there must be at least one
---@param constants? tnp.DTypeLike[] the type of each push constant: float32, int32 or uint32; none by default
---@return function
function M.kernel(source, inputs, results, constants)
  local words, module = copy_module(source)
  ---@type tnp.Shader
  local shader = {
    words = words,
    module = module,
    inputs = parse_types(inputs, "inputs"),
    results = parse_types(results, "results"),
    constants = parse_types(constants, "constants"),
  }
  if #shader.results == 0 then raise "`results` must list the type of at least one result" end
  if #shader.inputs + #shader.results > MAX_ARRAYS then raise("a shader may have %d arrays", MAX_ARRAYS) end
  if #shader.constants > MAX_CONSTANTS then raise("a shader may have %d push constants", MAX_CONSTANTS) end
  for _, dtype in ipairs(shader.constants) do
    if not CONSTANT_RANGES[dtype] then raise("a push constant is float32, int32 or uint32, not %s", dtype) end
  end
  return api.wrap("tnp.kernel", "...", function(...) return call(shader, ...) end)
end

return M
