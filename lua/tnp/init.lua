-- tnp: NumPy for LuaJIT, with automatic differentiation, compilation and vectorization.

-- FFI types last as long as the Lua state, so loading tnp again must find the same modules.
local registry = debug.getregistry()
if registry.tnp_reload then return registry.tnp_reload() end

local own_name = ... or "tnp"
require(own_name:gsub("[./]init$", "") .. ".base.loader").start(debug.getinfo(1, "f").func, own_name)

local api = require "tnp.base.api"
local dtypes = require "tnp.runtime.dtypes"
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local luajit = require "tnp.base.luajit"
local raw_pairs = require "tnp.base.raw_pairs"
local types = require "tnp.numpy.types"

require "tnp.array.metatable"
require "tnp.numpy.keywords"

luajit.for_loading(debug.getinfo(1, "f").func)

---@class tnp
---@field distributed tnp.distributed
---@field fft tnp.fft
---@field image tnp.image
---@field linalg tnp.linalg
---@field nn tnp.nn
---@field optim tnp.optim
---@field random tnp.random
---@field special tnp.special
---@field tree tnp.tree
---@field keep fun(tree: tnp.Tree): tnp.Tree stops every open `scope` from freeing these arrays
---@field scope fun(fn: function, ...: any): ... calls `fn(...)`, then frees the arrays that it does not return
---@field trim_memory fun() gives all idle memory back to the system
local tnp = {
  _VERSION = ffi.string(lib.tnp_version()),

  pi = math.pi,
  e = math.exp(1),
  inf = math.huge,
  nan = math.abs(0 / 0),
  newaxis = require("tnp.array.subscripts").newaxis,

  bool = dtypes.bool,
  int8 = dtypes.int8,
  int16 = dtypes.int16,
  int32 = dtypes.int32,
  int64 = dtypes.int64,
  uint8 = dtypes.uint8,
  uint16 = dtypes.uint16,
  uint32 = dtypes.uint32,
  uint64 = dtypes.uint64,
  float16 = dtypes.float16,
  bfloat16 = dtypes.bfloat16,
  float32 = dtypes.float32,
  float64 = dtypes.float64,
  complex64 = dtypes.complex64,
  complex128 = dtypes.complex128,

  number = types.families.number,
  integer = types.families.integer,
  signedinteger = types.families.signedinteger,
  unsignedinteger = types.families.unsignedinteger,
  inexact = types.families.inexact,
  floating = types.families.floating,
  complexfloating = types.families.complexfloating,

  tree = api.export({}, "tnp.tree.", require "tnp.runtime.tree"),
}

-- The modules whose public functions stand in the `tnp` table.
local MODULES = {
  "tnp.array.creation",
  "tnp.array.interop",
  "tnp.runtime.memory",
  "tnp.numpy.arithmetic",
  "tnp.numpy.creation",
  "tnp.numpy.indices",
  "tnp.numpy.joining",
  "tnp.numpy.logic",
  "tnp.numpy.matrices",
  "tnp.numpy.products",
  "tnp.numpy.ranges",
  "tnp.numpy.rearranging",
  "tnp.numpy.reductions",
  "tnp.numpy.rounding",
  "tnp.numpy.selecting",
  "tnp.numpy.shaping",
  "tnp.numpy.sorting",
  "tnp.numpy.statistics",
  "tnp.numpy.transcendental",
  "tnp.numpy.types",
  "tnp.transforms.compile",
  "tnp.transforms.autodiff.derivatives",
}

-- What few programs need is loaded at first use. Each of these modules returns its namespace.
local LAZY_NAMESPACES = {
  distributed = "tnp.distributed",
  fft = "tnp.fft",
  image = "tnp.io.image",
  linalg = "tnp.linalg",
  nn = "tnp.nn",
  optim = "tnp.optim",
  random = "tnp.random",
  special = "tnp.special",
}

-- Likewise for functions of the `tnp` table: the module that gives each a signature.
local LAZY_FUNCTIONS = {
  GradientTape = "tnp.transforms.autodiff.tape",
  checkpoint = "tnp.transforms.autodiff.checkpoint",
  custom_gradient = "tnp.transforms.autodiff.custom_gradient",
  stop_gradient = "tnp.transforms.autodiff.custom_gradient",
  cond = "tnp.transforms.control",
  map_fn = "tnp.transforms.control",
  scan = "tnp.transforms.control",
  while_loop = "tnp.transforms.control",
  vectorized_map = "tnp.transforms.batching.vectorize",
  vmap = "tnp.transforms.batching.vectorize",

  help = "tnp.help",
  kernel = "tnp.kernel",
  load = "tnp.io.load",
  loads = "tnp.io.load",
  save = "tnp.io.save",
  save_safetensors = "tnp.io.save",
  savez = "tnp.io.save",
  savez_compressed = "tnp.io.save",
  loadtxt = "tnp.io.loadtxt",
  plot = "tnp.io.plot",
  read_csv = "tnp.io.read_csv",
  savetxt = "tnp.io.savetxt",
}

for module, names in raw_pairs(require "tnp.numpy.lazy") do
  for name in names:gmatch "%S+" do
    LAZY_FUNCTIONS[name] = module
  end
end

api.export(tnp, "tnp.", require("tnp.runtime.devices").public)
api.export(tnp, "tnp.", require("tnp.array.printing").public)
for _, name in ipairs(MODULES) do
  api.export(tnp, "tnp.", require(name))
end

local loaded_modules = {}

local function remember_modules()
  for name, module in raw_pairs(package.loaded) do
    if type(name) == "string" and name:find "^tnp%." then loaded_modules[name] = module end
  end
end
luajit.for_loading(remember_modules)

function registry.tnp_reload()
  for name, module in raw_pairs(loaded_modules) do
    package.loaded[name] = module
  end
  return tnp
end

setmetatable(tnp, {
  __index = function(_, name)
    if LAZY_NAMESPACES[name] then rawset(tnp, name, require(LAZY_NAMESPACES[name])) end
    if LAZY_FUNCTIONS[name] then api.export(tnp, "tnp.", require(LAZY_FUNCTIONS[name])) end
    if rawget(tnp, name) then remember_modules() end
    return rawget(tnp, name)
  end,
})

setmetatable(api.methods, {
  __index = function(methods, name) return LAZY_FUNCTIONS[name] and tnp[name] and rawget(methods, name) end,
})

remember_modules()

return tnp
