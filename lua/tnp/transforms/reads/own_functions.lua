-- What tnp's own functions do with their arguments. Most read them whole, and call any that are functions.
-- Those listed here pass some on unread, which keeps a game's whole state out of a signature.
local Heap = require "tnp.transforms.reads.heap"
local errors = require "tnp.base.errors"
local flow = require "tnp.transforms.reads.flow"
local forwarding = require "tnp.transforms.forwarding"
local luajit = require "tnp.base.luajit"

luajit.interpret()

local UNKNOWN, at, without_first = flow.UNKNOWN, flow.at, flow.without_first

---By public name.
---@type table<string, tnp.Model>
local MODELS = {}

---@param model tnp.Model
local function define(model, ...)
  for _, name in ipairs { ... } do
    MODELS[name] = model
  end
end

define(function(analysis, site) analysis.flow:spread(analysis.unknown, site.results) end, "tnp.is_array")

---@param analysis tnp.Analysis
---@param site tnp.Site
---@return tnp.Set results which are read as trees, and copied
local function tree_results(analysis, site)
  local results = analysis.heap:walked_set()
  analysis.flow:add(results, UNKNOWN)
  analysis.flow:spread(results, site.results)
  return results
end

---@param first integer the positions of the callees
---@param last integer
---@return tnp.Model
local function calls_with_the_rest(first, last)
  return function(analysis, site)
    local results = { rest = tree_results(analysis, site) }
    for i = first, last do
      analysis:pass_on(site, at(site.arguments, i), without_first(site.arguments, last), results)
    end
  end
end
define(calls_with_the_rest(1, 1), "tnp.scope")
define(calls_with_the_rest(2, 2), "tnp.device", "tape:record")
define(calls_with_the_rest(2, 3), "tnp.cond")

---A function that a transform has returned: see forwarding.lua.
---@param callees tnp.Set
---@param walked tnp.Set of positions
---@param converts_lists boolean?
---@return tnp.Model
local function forwarder(callees, walked, converts_lists)
  return function(analysis, site)
    local solver, results, arguments = analysis.flow, tree_results(analysis, site), { rest = {} }
    for i = 1, #site.arguments do
      arguments[i] = {}
    end
    solver:deliver(site.arguments, arguments)
    analysis:pass_on(site, callees, arguments, { rest = results })
    solver:follow(walked, function(position)
      if rawequal(position, UNKNOWN) then solver:follow(callees, analysis:pool_of(site).callees) end
      if type(position) ~= "number" then return end
      solver:follow(at(site.arguments, position), results)
      if converts_lists then solver:add(at(arguments, position), UNKNOWN) end
    end)
  end
end

---@param walked_of fun(analysis: tnp.Analysis, site: tnp.Site): tnp.Set
---@return tnp.Model
local function transform(walked_of)
  return function(analysis, site)
    local callees = {}
    analysis.flow:gather(site.arguments, callees)
    analysis.flow:add(at(site.results, 1), Heap.new_closure(forwarder(callees, walked_of(analysis, site))))
  end
end

local function argnums_of(analysis, site)
  local positions = analysis.heap:walked_set()
  analysis.flow:add(positions, 1)
  analysis.flow:follow(at(site.arguments, 2), positions)
  return positions
end

define(transform(function() return {} end), "tnp.compile", "tnp.checkpoint")
define(transform(argnums_of), "tnp.grad", "tnp.value_and_grad", "tnp.jacobian", "tnp.hessian")
define(
  transform(function(analysis, site)
    analysis.flow:gather(without_first(site.arguments, 1), analysis.walked)
    return analysis.unknown
  end),
  "tnp.vmap",
  "tnp.custom_gradient"
)

---@param description tnp.Forwarding
---@return tnp.Model
local function described(description)
  return function(analysis, site)
    local callees, walked = {}, {}
    for _, callee in ipairs(description.callees) do
      analysis.flow:add(callees, callee)
    end
    for _, position in ipairs(description.walked or { UNKNOWN }) do
      analysis.flow:add(walked, position)
    end
    forwarder(callees, walked, description.converts_lists)(analysis, site)
  end
end

---@type tnp.Model
local function reads_all(analysis, site) analysis:read_all(site) end

---@param callee any
---@return tnp.Model? model nil unless it is tnp's
local function own_model_of(callee)
  local description = forwarding.of(callee)
  if description then return described(description) end
  local name = errors.name_of(callee)
  if name or type(callee) == "function" and errors.is_own(callee) then
    return MODELS[name or ""] or reads_all
  end
end

return own_model_of
