-- Turns plain functions into public ones, which take keywords and are named in errors.
--
--   ---@class tnp
--   local M, takes = api.module()
--
--   takes.sum = "a, axis?, dtype?, keepdims?"
--   ---The sum of the elements, over all axes or the given ones.
--   ---
--   ---    print(tnp.sum { 1, 2, 3 }) --> 6.0
--   ---@param ...
--   function M.sum(a, axis, dtype, keepdims) ... end
--
-- A parameter marked `?` is optional, and may also come by keyword; those after a `*`, only so. The
-- function itself always gets its arguments by position, and tnp's own code calls it that way, as
-- `M.sum`. After `...`, the arguments arrive untouched: see `api.variadic`. A function whose first
-- parameter has one of ARRAY_NAMES is a method of arrays too. One that may have over four results ends
-- its signature with `-> ...`.
local errors = require "tnp.base.errors"
local luajit = require "tnp.base.luajit"
local raw_pairs = require "tnp.base.raw_pairs"
local wrappers = require "tnp.base.wrappers"

local pass, raise, select, type = errors.pass, errors.raise, select, type

local api = {}

local NO_KEYWORDS = {}

local ARRAY_NAMES = { a = true, x = true, x1 = true, m = true, v = true, y = true, condition = true }

---The methods of arrays, by name.
---@type table<string, function>
api.methods = {}

---@type table<table, table<string, string>>
local signatures_of = {}

---A new module, and the table in which to give the signatures of its public functions.
---@return table module, table<string, string> takes
function api.module()
  local module, takes = {}, {}
  signatures_of[module] = takes
  return module, takes
end

---@type table<table, table<string, fun(fn: function): function>>
local adapters_of = {}

---Has users get `adapt(fn)` for each of these functions of a module, while tnp's own code calls `fn`.
---@param module table
---@param names string[]
---@param adapt fun(fn: function): function
function api.adapt(module, names, adapt)
  adapters_of[module] = adapters_of[module] or {}
  for _, name in ipairs(names) do
    adapters_of[module][name] = adapt
  end
end

---@param value any
---@return boolean
local function is_keywords(value)
  return type(value) == "table" and type(value[1]) == "nil" and not getmetatable(value)
end

---@param name any
---@param allowed string[]
local function refuse_keyword(name, allowed)
  if name == "out" then raise "there is no `out` keyword; write the result with target:assign(result)" end
  if #allowed == 0 then raise("unknown keyword %s; it takes none", errors.show(name)) end
  raise("unknown keyword %s; it takes %s", errors.show(name), table.concat(allowed, ", "))
end

---Checks a table of keywords, or nil, against the names allowed.
---@param keywords any
---@param allowed string[]
---@return table<string, any>
function api.keywords(keywords, allowed)
  if type(keywords) == "nil" then return {} end
  if type(keywords) ~= "table" then raise("expected a table of keywords, not %s", errors.show(keywords)) end
  for name in raw_pairs(keywords) do
    local known = false
    for _, candidate in ipairs(allowed) do
      known = known or candidate == name
    end
    if not known then refuse_keyword(name, allowed) end
  end
  return keywords
end

---Splits `...` into a list, and the keywords in a last table, for which nil may stand.
---@param allowed string[]
---@return any[] values, table<string, any> keywords
function api.variadic(allowed, ...)
  local values, count = { ... }, select("#", ...)
  local keywords = {}
  if count > 0 and (is_keywords(values[count]) or type(values[count]) == "nil") then
    keywords = api.keywords(values[count], allowed)
    values[count], count = nil, count - 1
  end
  for i = 1, count do
    if type(values[i]) == "nil" then raise("got nil in place %d of a list of arguments", i) end
  end
  return values, keywords
end

---@class tnp.Signature
---@field names string[]
---@field required integer
---@field positional integer how many may come by position
---@field optional string[]
---@field position table<string, integer> of each optional parameter

-- Many functions share one. A smaller heap makes each cycle of the collector cheaper.
---@type table<string, tnp.Signature>
local parsed_signatures = {}

---@param text string
---@return tnp.Signature
local function parse_signature(text)
  if parsed_signatures[text] then return parsed_signatures[text] end
  local signature = { names = {}, required = 0, optional = {}, position = {} }
  for name, mark in text:gmatch "([%w_]+)(%??)" do
    table.insert(signature.names, name)
    if mark == "" then
      signature.required = #signature.names
    else
      table.insert(signature.optional, name)
      signature.position[name] = #signature.names
    end
  end
  signature.positional = select(2, text:match("^[^*]*"):gsub("[%w_]+", ""))
  parsed_signatures[text] = signature
  return signature
end

-- Required parameters that take any value, nil included.
local MAY_BE_NIL = { value = true, tree = true, state = true, init = true }

---Moves any keywords to their positions, or says what is wrong with the arguments.
---@param signature tnp.Signature
---@param values any[]
---@param count integer no less than the number of values
---@return any[] values
local function arrange(signature, values, count)
  while count > 0 and type(values[count]) == "nil" do
    count = count - 1
  end
  for i = 1, signature.required do
    local name = signature.names[i]
    if type(values[i]) == "nil" and not MAY_BE_NIL[name] then raise("the argument `%s` is missing", name) end
  end
  local keywords = count > signature.required and is_keywords(values[count]) and values[count]
  if keywords then values[count] = nil end
  for i = signature.positional + 1, count do
    if type(values[i]) ~= "nil" then
      local hint = signature.positional < #signature.names and "; give the others by keyword" or ""
      raise("takes at most %d arguments, not %d%s", signature.positional, i, hint)
    end
  end
  for name, value in raw_pairs(keywords or NO_KEYWORDS) do
    local position = signature.position[name] or refuse_keyword(name, signature.optional)
    if type(values[position]) ~= "nil" then raise("`%s` is given both by position and by keyword", name) end
    values[position] = value
  end
  return values
end

---Makes a call that has some of an extension's keywords. `values` are the function's own arguments.
---@alias tnp.Extension fun(fn: function, values: { n: integer, [integer]: any }, given: table<string, any>): ...

---@type table<string, { keywords: string, call: tnp.Extension }>
local extensions = {}

---Gives more keywords to functions that have yet to be exported.
---@param names string without "tnp.", and with spaces between them
---@param keywords string as in a signature
---@param call tnp.Extension
function api.extend(names, keywords, call)
  local extension = { keywords = keywords, call = call }
  for name in names:gmatch "%S+" do
    extensions["tnp." .. name] = extension
  end
end

---The keywords that `api.extend` gave a function, as in a signature.
---@param name string such as "tnp.add"
---@return string
function api.extra_keywords(name) return extensions[name] and extensions[name].keywords or "" end

---`fn`, taking the arguments of a signature that has keywords after the function's own.
---@param fn function
---@param own_count integer
---@param signature tnp.Signature
---@param call tnp.Extension
---@return function
local function extended(fn, own_count, signature, call)
  return function(...)
    local given
    for position = own_count + 1, #signature.names do
      local value = select(position, ...)
      if type(value) ~= "nil" then
        given = given or {}
        given[signature.names[position]] = value
      end
    end
    if not given then return fn(...) end
    return call(fn, { n = own_count, ... }, given)
  end
end

---The public form of one function.
---@param name string as errors show it
---@param takes string
---@param fn function
---@return function
function api.wrap(name, takes, fn)
  if takes:find "%.%.%.$" and not takes:find "%-> %.%.%.$" then
    return errors.named(name, function(...) return pass(fn(...)) end)
  end
  local signature, extension = parse_signature(takes), extensions[name]
  if extension then
    local longer = parse_signature(takes .. ", *, " .. extension.keywords)
    local with_keywords = extended(fn, #signature.names, longer, extension.call)
    return errors.named(name, wrappers.new(fn, longer, arrange, with_keywords))
  end
  if not takes:find "%-> %.%.%.$" then return errors.named(name, wrappers.new(fn, signature, arrange)) end
  return errors.named(
    name,
    function(...) return pass(fn(unpack(arrange(signature, { ... }, select("#", ...)), 1, #signature.names))) end
  )
end

---Puts the public form of each function that `module` gave a signature into `namespace`.
---@generic T: table
---@param namespace T
---@param prefix string such as "tnp.linalg."; only "tnp." makes methods
---@param module table
---@return T
function api.export(namespace, prefix, module)
  for name, takes in raw_pairs(signatures_of[module]) do
    local adapt = adapters_of[module] and adapters_of[module][name] or pass
    local public = api.wrap(prefix .. name, takes, adapt((assert(module[name], name))))
    rawset(namespace, name, public)
    if prefix == "tnp." and ARRAY_NAMES[takes:match "^[%w_]*"] then
      api.methods[name] = api.methods[name] or public
    end
  end
  return namespace
end

luajit.for_loading(parse_signature, api.extend, api.wrap, api.export)

return api
