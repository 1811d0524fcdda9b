-- Finds all that a call may read or set, without running it.
--
-- It starts from the real arguments and upvalues, and works out which values each variable may hold on
-- any path: a points-to analysis, over the tables and functions as they are now. Only the user's code is
-- followed. builtins.lua and own_functions.lua say what the rest does with its arguments.
local Activation = require "tnp.transforms.reads.activation"
local Heap = require "tnp.transforms.reads.heap"
local code_of = require "tnp.transforms.reads.statements"
local errors = require "tnp.base.errors"
local flow = require "tnp.transforms.reads.flow"
local luajit = require "tnp.base.luajit"
local places = require "tnp.transforms.reads.places"

luajit.interpret()

local UNKNOWN = flow.UNKNOWN

---One call in the code.
---@class tnp.Site
---@field arguments tnp.Tuple
---@field results tnp.Tuple
---@field depth integer how many functions, such as pcall, have passed it on
---@field is_method boolean?
---@field pool tnp.Pool?

---What a library function that is given these values may do: read them all, and call any of `callees`.
---@class tnp.Pool
---@field values tnp.Set
---@field callees tnp.Set

---What a function does at a site.
---@alias tnp.Model fun(analysis: tnp.Analysis, site: tnp.Site)

---@class tnp.Analysis
---@field flow tnp.Flow
---@field heap tnp.Heap
---@field snapshot tnp.Snapshot
---@field model_of fun(value: any): tnp.Model? for what is not the user's code
---@field unknown tnp.Set
---@field walked tnp.Set values that tnp reads as trees or nested lists
---@field thrown tnp.Set values that travel as errors, or between coroutines
---@field environments tnp.Set what getfenv may give
---@field new_environments tnp.Set what setfenv is given
---@field private activations table<function, tnp.Activation>
---@field private upvalues table<lightuserdata, { set: tnp.Set, place: tnp.Place }>
local Analysis = {}
Analysis.__index = Analysis

-- After this many forwarding calls, such as `pcall`, the arguments are merged, so that the analysis terminates.
local DEEPEST = 4

---@param model_of fun(value: any): tnp.Model?
---@return tnp.Analysis
function Analysis.new(model_of)
  local self = { flow = flow.new(), snapshot = places.snapshot(), model_of = model_of }
  self.heap = Heap.new(self.flow, self.snapshot)
  self.unknown, self.walked, self.thrown = self.flow:set_of(UNKNOWN), self.heap:walked_set(), {}
  self.environments, self.new_environments, self.activations, self.upvalues = {}, {}, {}, {}
  return setmetatable(self, Analysis)
end

---Adds the functions in any lists among these arguments, such as the pieces of `piecewise`.
---@private
---@param arguments tnp.Tuple
---@param callees tnp.Set
function Analysis:call_listed(arguments, callees)
  local given, entries = {}, {}
  self.flow:gather(arguments, given)
  self.heap:each_object(given, function(object)
    self.flow:follow(object.keys, function(key)
      if type(key) == "number" or rawequal(key, UNKNOWN) then self.heap:load(object, key, entries) end
    end)
  end)
  self.flow:follow(entries, function(entry)
    if Heap.is_function(entry) then self.flow:add(callees, entry) end
  end)
end

---@param site tnp.Site
---@return tnp.Pool
function Analysis:pool_of(site)
  if site.pool then return site.pool end
  local solver, values, is_returned = self.flow, self.heap:walked_set(), false
  site.pool = { values = values, callees = {} }
  solver:gather(site.arguments, values)
  solver:gather(site.arguments, site.pool.callees)
  self:call_listed(site.arguments, site.pool.callees)
  solver:add(values, UNKNOWN)
  solver:spread(self.unknown, site.results)
  self:call(
    site.pool.callees,
    { arguments = { rest = values }, results = { rest = values }, depth = DEEPEST, pool = site.pool }
  )

  -- The results may be trees like these. That matters only if code can be reached through them.
  local function note_code()
    if not is_returned then solver:spread(values, site.results) end
    is_returned = true
  end
  solver:follow(values, function(value)
    if rawequal(value, UNKNOWN) or flow.is_scalar(value) then return end
    local object = self.heap:object_of(value)
    if not object then return note_code() end
    solver:follow(self.heap:metatables(object), note_code)
  end)
  return site.pool
end

---Has a library function read all its arguments, and call any that are functions. Most get only arrays.
---@param site tnp.Site
function Analysis:read_all(site)
  self.flow:spread(self.unknown, site.results)
  self.flow:gather(site.arguments, function(value)
    if not rawequal(value, UNKNOWN) and not flow.is_scalar(value) then self:pool_of(site) end
  end)
end

---Has the function at `site` call others.
---@param site tnp.Site
---@param callees tnp.Set
---@param arguments tnp.Tuple
---@param results tnp.Tuple
function Analysis:pass_on(site, callees, arguments, results)
  if site.depth < DEEPEST then
    return self:call(callees, { arguments = arguments, results = results, depth = site.depth + 1 })
  end
  local pool = self:pool_of(site)
  self.flow:follow(callees, pool.callees)
  self.flow:gather(arguments, pool.values)
  self.flow:spread(pool.values, results)
end

---@private
---@param object tnp.Object
---@param value any what it was made from
---@param site tnp.Site
function Analysis:call_object(object, value, site)
  local methods = {}
  self.heap:metamethods(object, "__call", methods)
  if type(value) == "cdata" then -- a C function, or a type
    self.heap:metamethods(object, "__new", methods)
    self.flow:spread(object.computed, site.results)
    self.flow:gather(site.arguments, self.walked)
  end
  self:pass_on(
    site,
    methods,
    { rest = site.arguments.rest, self.flow:set_of(value), unpack(site.arguments) },
    site.results
  )
end

---A method of an unknown value is called on that value, whatever else its variable may hold.
---@private
---@param site tnp.Site
function Analysis:call_unknown(site)
  local arguments = site.is_method and flow.without_first(site.arguments, 1)
  self:read_all(arguments and { arguments = arguments, results = site.results, depth = site.depth } or site)
end

---@param callees tnp.Set
---@param site tnp.Site
function Analysis:call(callees, site)
  self.flow:follow(callees, function(callee)
    if rawequal(callee, UNKNOWN) then return self:call_unknown(site) end
    if flow.is_scalar(callee) or type(callee) == "thread" then return end
    local model = type(callee) == "table" and Heap.is_function(callee) and callee.model
      or self.model_of(callee)
    if model then return model(self, site) end
    if type(callee) ~= "function" then
      return self:call_object(assert(self.heap:object_of(callee)), callee, site)
    end
    self.activations[callee] = self.activations[callee]
      or Activation.new(self, code_of(callee), { fn = callee })
    self.activations[callee]:enter(site)
  end)
end

---Has one of tnp's namespaces load a member that it makes at first use.
local function load_lazy_member(source, key)
  local metatable = type(source) == "table" and type(key) == "string" and debug.getmetatable(source)
  local index = metatable and rawget(metatable, "__index")
  if type(index) == "function" and type(rawget(source, key)) == "nil" and errors.is_own(index) then
    pcall(index, source, key)
  end
end

---Follows `objects[keys]`, read or set, through `__index` or `__newindex` to any depth.
---@private
---@param event string
---@param site tnp.Site with the metamethod's arguments and results
---@param access fun(object: tnp.Object, key: any)
function Analysis:index(event, site, access)
  local solver, heap, keys = self.flow, self.heap, site.arguments[2]
  local handlers, visit
  local function handlers_for_misses()
    if handlers then return handlers end
    local objects, functions = {}, {}
    handlers = {}
    solver:follow(site.arguments[1], objects)
    self:pass_on(site, functions, { objects, keys, site.arguments[3] }, site.results)
    solver:follow(handlers, function(handler)
      if Heap.is_function(handler) then return solver:add(functions, handler) end
      solver:add(objects, handler)
      visit(handler)
    end)
    return handlers
  end

  function visit(value)
    local object = heap:object_of(value)
    if type(value) == "boolean" then return end
    if not object then -- an array, which may be indexed by a list and be given one
      solver:gather(flow.without_first(site.arguments, 1), self.walked)
      return solver:spread(self.unknown, site.results)
    end
    local has_asked = false
    solver:follow(keys, function(key)
      load_lazy_member(object.source, key)
      access(object, key)
      if has_asked or not Heap.may_lack(object, key) then return end
      has_asked = true
      heap:metamethods(object, event, handlers_for_misses())
    end)
  end
  solver:follow(site.arguments[1], visit)
end

---@param objects tnp.Set
---@param keys tnp.Set
---@param to tnp.Set
---@param is_only_counted? boolean
function Analysis:get(objects, keys, to, is_only_counted)
  local site = { arguments = { objects, keys }, results = { to }, depth = 0 }
  self:index("__index", site, function(object, key) self.heap:load(object, key, to, is_only_counted) end)
  self.flow:follow(
    keys,
    function(key) -- A program may have given strings more methods, and two of Lua's call metamethods.
      local method = rawget(string, key)
      if type(method) == "function" and (not self.model_of(method) or key == "format" or key == "gsub") then
        self.flow:follow(objects, function(value)
          if type(value) == "string" or rawequal(value, UNKNOWN) then self.flow:add(to, method) end
        end)
      end
    end
  )
end

---@param objects tnp.Set
---@param keys tnp.Set
---@param values tnp.Set
function Analysis:set(objects, keys, values)
  local site = { arguments = { objects, keys, values }, results = {}, depth = 0 }
  self:index("__newindex", site, function(object, key) self.heap:store(object, key, values) end)
end

-- Every other operator may hand a table to an array's metamethod, as a nested list.
local SHALLOW_EVENTS = { __eq = true, __len = true, __tostring = true, __pairs = true, __ipairs = true }

---A program may have given strings an operator, such as `%` to format them.
---@param event string
local function string_metamethod(event) return rawget(debug.getmetatable "" or {}, event) end

---Calls the operands' metamethods for an event.
---@param site tnp.Site with the operands as its arguments
---@param event string
function Analysis:operate(site, event)
  local methods
  self.flow:gather(site.arguments, function(operand)
    local object = self.heap:object_of(operand)
    local of_strings = (type(operand) == "string" or rawequal(operand, UNKNOWN)) and string_metamethod(event)
    if not (object or of_strings) then return end
    if not methods then
      methods = {}
      self:pass_on(site, methods, site.arguments, site.results)
    end
    if not object then return self.flow:add(methods, of_strings) end
    if not SHALLOW_EVENTS[event] then self.flow:add(self.walked, operand) end
    if event == "__len" then self.heap:note_length(object) end
    self.heap:metamethods(object, event, methods)
  end)
end

---@param fn function
---@param index integer
function Analysis:upvalue(fn, index)
  local id = debug.upvalueid(fn, index)
  if not self.upvalues[id] then
    local place = self.snapshot:add("upvalue", fn, index)
    self.upvalues[id] = { set = self.flow:set_of(place.value), place = place }
  end
  return self.upvalues[id]
end

return Analysis
