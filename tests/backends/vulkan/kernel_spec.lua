local support = require "tests.support"
local tnp = require "tnp"
local vulkan = require "tests.backends.vulkan.support"

local on_gpu, raises, same = vulkan.on_gpu, support.raises, support.same

local function spirv_of(source)
  local spirv
  vulkan.with_folder(function(folder)
    vulkan.write(folder .. "/shader.comp", "#version 450\n" .. source)
    vulkan.shell(("cd %s && LD_PRELOAD= glslangValidator -V shader.comp"):format(folder))
    local file = assert(io.open(folder .. "/comp.spv", "rb"))
    spirv = file:read "*a"
    file:close()
  end)
  return spirv
end

local SCALE_SOURCE = [[
  layout(local_size_x = 4) in;
  layout(binding = 0) readonly buffer X { float x[]; };
  layout(binding = 1) buffer Y { float y[]; };
  layout(push_constant) uniform Constants { float factor; int offset; };
  void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < x.length()) y[i] = x[i] * factor + offset;
  }
]]
local SCALE = spirv_of(SCALE_SOURCE)
local SCALE_TYPES = { inputs = { "float32" }, results = { "float32" }, constants = { "float32", "int32" } }

local function scaler(spirv, types)
  local shader = tnp.kernel(spirv or SCALE, types or SCALE_TYPES)
  return function(x) return shader(x, { groups = math.ceil(x.size / 4), constants = { 0.5, -1 } }) end
end

local function floats(values, gpu) return tnp.array(values, "float32"):to(gpu) end

describe("tnp.kernel", function()
  on_gpu("runs on views of any layout, and on empty arrays", function(gpu)
    local x, scale = floats({ { 2, 4, 6 }, { 8, 10, 12 } }, gpu), scaler()
    same({ { 0, 1, 2 }, { 3, 4, 5 } }, scale(x))
    same({ { 0, 3 }, { 1, 4 }, { 2, 5 } }, scale(x.T))
    same({ 3, 4, 5 }, scale(x[2]))
    same({}, scale(x[1]["1:0"]))
    same({ 0 }, tnp.device(gpu, scale, tnp.array({ 2 }, "float32")))
  end)

  on_gpu("gives several results, which start as zeros", function(gpu)
    local count = tnp.kernel(
      spirv_of [[
      layout(local_size_x = 1) in;
      layout(binding = 0) readonly buffer Bytes { uint bytes[]; };
      layout(binding = 1) buffer Counts { uint counts[]; };
      layout(binding = 2) buffer Last { uint last[]; };
      void main() {
        uint i = gl_GlobalInvocationID.y;
        atomicAdd(counts[bytes[i / 4] >> 8 * (i % 4) & 255], 1);
        atomicMax(last[0], i);
      }
    ]],
      { inputs = { "uint8" }, results = { "uint32", "uint8" } }
    )
    local counts, last = tnp.device(gpu, count, { 2, 0, 2, 2, 0 }, { groups = { 1, 5 }, shapes = { 4, {} } })
    same({ 2, 0, 3, 0 }, counts)
    same(tnp.uint8(4), last)
  end)

  on_gpu("works inside compile, after its Lua function is gone", function(gpu)
    local twice = tnp.compile(function(x) return scaler()(scaler()(x + 2)["2:"]) * 2 end)
    for i = 1, 4 do
      same({ 2 * i - 2 }, twice(floats({ 0, 4 * i }, gpu)))
      collectgarbage()
    end
  end)

  on_gpu("takes its gradient from custom_gradient, and maps row by row", function(gpu)
    local x, scale = floats({ { 2, 4 }, { 6, 8 } }, gpu), scaler()
    local function gradient_of(fn)
      return tnp.grad(function(y) return tnp.square(fn(y)):sum() end)
    end
    raises("tnp.custom_gradient", gradient_of(scale), x)
    local gradient =
      gradient_of(tnp.custom_gradient(scale, function(upstream) return scale(upstream) + 1 end))
    same({ { 0, 1 }, { 2, 3 } }, gradient(x))
    same({ { 0, 1 }, { 2, 3 } }, tnp.compile(gradient)(x))
    same({ { 0, 1 }, { 2, 3 } }, tnp.vectorized_map(gradient, x))
    assert.are.equal("(0, 2)", tostring(tnp.vectorized_map(scale, x["1:0"]).shape))
  end)

  on_gpu("refuses a call that does not match its declaration", function(gpu)
    local shader, x = tnp.kernel(SCALE, SCALE_TYPES), floats({ 1 }, gpu)
    local function refuses(text, input, groups, constants)
      raises(text, shader, input, { groups = groups, constants = constants })
    end
    refuses("input 1 must be float32, not float64", x:astype "float64", 1, { 1, 1 })
    refuses("runs only on a GPU", x:to "CPU", 1, { 1, 1 })
    refuses("`groups`", x, nil, { 1, 1 })
    refuses("workgroups along axis 2", x, { 1, 2 ^ 32 }, { 1, 1 })
    refuses("`constants` must have 2 entries, not 1", x, 1, { 1 })
    refuses("0.5 is not a value of int32", x, 1, { 1, 0.5 })
    raises("takes 1 inputs, not 2", shader, x, x, { groups = 1 })
    raises("at least one result", tnp.kernel, SCALE)
  end)

  on_gpu("refuses a shader that does not match its declaration or the device", function(gpu)
    local x = floats({ 1 }, gpu)
    for _, case in ipairs {
      { "has a binding 2, but was given 1 inputs and 1 results", "binding = 1", "binding = 2" },
      { "is an input, so it must be readonly", "readonly", "" },
      { "must be a single storage buffer in set 0", "binding = 1", "set = 1, binding = 1" },
      { "must be a single storage buffer", "void main", "layout(binding = 2) uniform U { int u; }; %0" },
      { "has 12 bytes of push constants, but was given 8", "int offset;", "int unused, offset;" },
      { "workgroup is 1024 x 1024 x 1", "local_size_x = 4", "local_size_x = 1024, local_size_y = 1024" },
      { "4000000 bytes of shared memory", "void main%(%) {", "shared int big[1000000]; %0 big[0] = 1;" },
    } do
      raises(case[1], scaler(spirv_of((SCALE_SOURCE:gsub(case[2], case[3])))), x)
    end
    local two_results =
      { inputs = { "float32" }, results = { "float32", "int32" }, constants = SCALE_TYPES.constants }
    raises("has no binding 2, for a result", scaler(SCALE, two_results), x)
    raises("no compute entry point named main", scaler((SCALE:gsub("main", "mane"))), x)
  end)

  on_gpu("takes GLSL text, with or without a version", function(gpu)
    same({ 0, 1 }, scaler(SCALE_SOURCE)(floats({ 2, 4 }, gpu)))
    same({ 0, 1 }, scaler("#version 460\n" .. SCALE_SOURCE)(floats({ 2, 4 }, gpu)))
  end)

  it("gives the line of a mistake in GLSL", function()
    local function fails(message, source) raises(message, tnp.kernel, source, SCALE_TYPES) end
    fails(
      "does not compile: line 7: 'facter' : undeclared identifier",
      (SCALE_SOURCE:gsub("%* factor", "* facter"))
    )
    fails("line 2: '#error' : unfinished", "#version 450\n#error unfinished\n")
    fails("entry point", "")
  end)

  on_gpu("refuses malformed SPIR-V", function(gpu)
    local x = floats({ 1 }, gpu)
    raises("neither GLSL text nor SPIR-V", tnp.kernel, SCALE:sub(2), SCALE_TYPES)
    for length = 4, #SCALE - 4, 28 do
      raises("the shader", scaler(SCALE:sub(1, length)), x)
    end
    raises("not valid SPIR-V", scaler(SCALE:sub(1, 12) .. "\2\0\0\0" .. SCALE:sub(17)), x)
    same({ -0.5 }, scaler()(x))
  end)

  on_gpu("runs its example", function()
    local output = vulkan.shell "luajit examples/kernel/deblur.lua"
    assert.is_true(tonumber(output:match "blurred +largest error (%S+)") > 0.1)
    assert.is_true(tonumber(output:match "recovered +largest error (%S+)") < 1e-4)
  end)
end)
