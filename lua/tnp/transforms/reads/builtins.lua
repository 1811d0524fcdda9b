-- What Lua's and the host's functions, which an analysis cannot look into, do with their arguments. One that is
-- not listed here reads them whole, calls any that are functions, and sets nothing.
local Heap = require "tnp.transforms.reads.heap"
local ffi = require "ffi"
local flow = require "tnp.transforms.reads.flow"
local luajit = require "tnp.base.luajit"
local own_model_of = require "tnp.transforms.reads.own_functions"
local raw_pairs = require "tnp.base.raw_pairs"

luajit.interpret()

local UNKNOWN, at, without_first = flow.UNKNOWN, flow.at, flow.without_first

---@type table<function, tnp.Model>
local MODELS = {}

---@param model tnp.Model
local function define(model, ...)
  for i = 1, select("#", ...) do
    local callee = select(i, ...) -- not every LuaJIT has each one
    if callee then MODELS[callee] = model end
  end
end

---@type tnp.Model
local function reads_all(analysis, site) analysis:read_all(site) end

---@type tnp.Model
local function reads_nothing(analysis, site) analysis.flow:spread(analysis.unknown, site.results) end

---@param analysis tnp.Analysis
---@param site tnp.Site
---@param visit fun(object: tnp.Object)
local function each_first(analysis, site, visit) analysis.heap:each_object(at(site.arguments, 1), visit) end

-- Values and tables.

define(reads_nothing, type, tonumber, ffi.istype, ffi.sizeof, debug.getinfo, debug.traceback)

define(function(analysis, site)
  analysis.snapshot.compares_arrays = true
  reads_nothing(analysis, site)
end, rawequal)

define(function(analysis, site)
  reads_nothing(analysis, site)
  analysis:operate(site, "__tostring")
end, tostring, print, string.format)

define(function(analysis, site)
  reads_all(analysis, site)
  analysis:get(at(site.arguments, 3), analysis.unknown, {})
end, string.gsub)

-- LuaJIT writes this in Lua, but with a loop that no other bytecode has.
define(reads_all, rawget(table, "foreach"))

define(function(analysis, site)
  analysis.flow:deliver(site.arguments, site.results)
  analysis.flow:follow(at(site.arguments, 2), analysis.thrown)
end, assert)

define(function(analysis, site)
  local values = analysis.flow:set_of(UNKNOWN)
  analysis.flow:gather(without_first(site.arguments, 1), values)
  analysis.flow:spread(values, site.results)
end, select)

define(function(analysis, site)
  each_first(analysis, site, function(object)
    analysis.flow:follow(
      at(site.arguments, 2),
      function(key) analysis.heap:load(object, key, at(site.results, 1)) end
    )
  end)
end, rawget)

define(function(analysis, site)
  analysis.flow:follow(at(site.arguments, 1), at(site.results, 1))
  each_first(analysis, site, function(object)
    analysis.flow:follow(
      at(site.arguments, 2),
      function(key) analysis.heap:store(object, key, at(site.arguments, 3)) end
    )
  end)
end, rawset)

define(function(analysis, site)
  reads_nothing(analysis, site)
  each_first(analysis, site, function(object) analysis.heap:note_length(object) end)
end, rawget(_G, "rawlen"))

define(function(analysis, site)
  each_first(analysis, site, function(object)
    analysis.flow:follow(analysis.heap:metatables(object), at(site.results, 1))
    analysis.heap:metamethods(object, "__metatable", at(site.results, 1))
  end)
end, getmetatable, debug.getmetatable)

define(function(analysis, site)
  analysis.flow:follow(at(site.arguments, 1), at(site.results, 1))
  each_first(analysis, site, function(object)
    analysis.flow:follow(at(site.arguments, 2), analysis.heap:metatables(object))
    if object.metatable_place then object.metatable_place.is_set = true end
  end)
end, setmetatable, debug.setmetatable)

local next_in_list = ipairs {}

define(function(analysis, site)
  analysis.flow:follow(at(site.arguments, 1), function(value)
    local object = analysis.heap:object_of(value)
    if not object then return reads_nothing(analysis, site) end
    analysis.flow:follow(analysis.heap:contents(object), at(site.results, 2))
    analysis.flow:follow(object.keys, at(site.results, 1))
  end)
end, next, next_in_list)

for iterate, event in raw_pairs { [pairs] = "__pairs", [ipairs] = "__ipairs" } do
  define(function(analysis, site)
    analysis.flow:add(at(site.results, 1), next)
    analysis.flow:follow(at(site.arguments, 1), at(site.results, 2))
    analysis:operate(site, event)
  end, iterate)
end

define(function(analysis, site)
  each_first(
    analysis,
    site,
    function(object) analysis.flow:spread(analysis.heap:contents(object), site.results) end
  )
  analysis.flow:follow(at(site.arguments, 1), function(value)
    if rawequal(value, UNKNOWN) then reads_nothing(analysis, site) end
  end)
end, unpack)

-- These move a table's entries about, and may add their other arguments to it.
define(function(analysis, site)
  each_first(analysis, site, function(object)
    local values = {}
    analysis.flow:gather(without_first(site.arguments, 1), values)
    analysis.flow:follow(analysis.heap:contents(object), values)
    analysis.heap:store(object, UNKNOWN, values)
  end)
end, table.insert, (require "table.clear"))

define(function(analysis, site)
  each_first(analysis, site, function(object)
    local contents = analysis.heap:contents(object)
    analysis.heap:store(object, UNKNOWN, contents)
    analysis:pass_on(site, at(site.arguments, 2), { contents, contents }, {})
    analysis:operate({ arguments = { contents, contents }, results = {}, depth = site.depth }, "__lt")
  end)
end, table.sort)

define(function(analysis, site)
  local made, values = Heap.new_object(), analysis.flow:set_of(UNKNOWN)
  analysis.flow:gather(site.arguments, values)
  analysis.heap:store(made, UNKNOWN, values)
  analysis.flow:add(at(site.results, 1), made)
end, rawget(table, "pack"), (require "table.new"))

define(function(analysis, site)
  each_first(analysis, site, function(object) analysis.heap:contents(object) end)
  analysis.flow:follow(at(site.arguments, 1), at(site.results, 1))
end, package.preload["table.clone"] and require "table.clone")

define(function(analysis, site)
  reads_nothing(analysis, site)
  analysis:get(analysis.flow:set_of(package.loaded), at(site.arguments, 1), at(site.results, 1))
end, require)

define(
  function(analysis, site) analysis.flow:follow(analysis.environments, at(site.results, 1)) end,
  getfenv,
  debug.getfenv
)

define(function(analysis, site)
  analysis.flow:follow(at(site.arguments, 1), at(site.results, 1))
  analysis.flow:follow(at(site.arguments, 2), analysis.new_environments)
end, setfenv, debug.setfenv)

-- The FFI.

define(function(analysis, site)
  reads_all(analysis, site)
  analysis.flow:follow(at(site.arguments, 1), function(ctype)
    local is_type, parsed = pcall(ffi.typeof, ctype)
    local made = is_type and analysis.heap:instance_of(parsed) or ctype
    analysis.flow:add(at(site.results, 1), made)
  end)
  analysis.flow:follow(at(site.arguments, 2), at(site.results, 1)) -- a cast may be written through
end, ffi.new, ffi.cast, ffi.typeof)

define(function(analysis, site)
  reads_all(analysis, site)
  each_first(analysis, site, function(object) analysis.heap:store(object, UNKNOWN, {}) end)
end, ffi.copy, ffi.fill)

-- Errors and coroutines.

define(function(analysis, site) analysis.flow:follow(at(site.arguments, 1), analysis.thrown) end, error)

---@param skipped integer arguments before the callee's
---@return tnp.Model
local function protected_call(skipped)
  return function(analysis, site)
    local results = without_first(site.results, 1)
    analysis.flow:add(at(site.results, 1), UNKNOWN)
    analysis.flow:add(analysis.thrown, UNKNOWN)
    analysis.flow:follow(analysis.thrown, at(results, 1))
    analysis:pass_on(site, at(site.arguments, 1), without_first(site.arguments, skipped), results)
    if skipped > 1 then analysis:pass_on(site, at(site.arguments, 2), { analysis.thrown }, results) end
  end
end
define(protected_call(1), pcall)
define(protected_call(2), xpcall)

---@type tnp.Model
local function switches(analysis, site)
  analysis.flow:add(analysis.thrown, UNKNOWN)
  analysis.flow:gather(site.arguments, analysis.thrown)
  analysis.flow:spread(analysis.thrown, site.results)
end

local RESUMES = "the function resumes a coroutine that was made outside it, which a replay could not; "
  .. "resume it before the call, and pass what it gives"

---@param callee function
---@param complaint string
---@return tnp.Model
local function forbidden(callee, complaint)
  return function(analysis) analysis.snapshot.forbidden[callee] = complaint end
end

define(switches, coroutine.yield)

define(function(analysis, site)
  analysis.flow:follow(at(site.arguments, 1), function(value)
    if type(value) == "thread" then analysis.snapshot.forbidden[value] = RESUMES end
  end)
  switches(analysis, site)
end, coroutine.resume)

define(function(analysis, site)
  analysis:pass_on(site, at(site.arguments, 1), { rest = analysis.thrown }, { rest = analysis.thrown })
  analysis.flow:add(at(site.results, 1), Heap.new_closure(switches))
end, coroutine.create, coroutine.wrap)

for prefix, names in raw_pairs {
  [""] = { "load", "loadstring", "loadfile", "dofile" },
  ["debug."] = { "getlocal", "setlocal", "getupvalue", "setupvalue", "upvaluejoin", "getregistry" },
} do
  for _, name in ipairs(names) do
    local callee = rawget(prefix == "" and _G or debug, name)
    local complaint = "the function calls %s%s, so there is no telling what it reads; do that before the call"
    define(forbidden(callee, complaint:format(prefix, name)), callee)
  end
end

local love = rawget(_G, "love")
local love_random = type(love) == "table" and love.math and love.math.random
local DRAWS = "love.math.random would give one number for every call, step or row; use tnp.random"

---@param callee any
---@return tnp.Model? model nil for the user's code
local function model_of(callee)
  local own_model = own_model_of(callee)
  if own_model or type(callee) ~= "function" then return own_model end
  if rawequal(callee, love_random) then return forbidden(callee, DRAWS) end
  if MODELS[callee] or debug.getinfo(callee, "S").what ~= "C" then return MODELS[callee] end
  local is_wrapped_coroutine = type(select(2, debug.getupvalue(callee, 1)) or nil) == "thread"
  return is_wrapped_coroutine and forbidden(callee, RESUMES) or reads_all
end

return model_of
