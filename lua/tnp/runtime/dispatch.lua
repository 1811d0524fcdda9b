-- Sends a primitive down the stack of open transforms. Each layer passes it on or handles it, and the core runs
-- what reaches the bottom. With none open, elementwise operations bypass this: see primitives/elementwise.lua.
--
-- On the way from an operator to the core, results are written `return (f(x))` and the usual ranks and
-- operand counts take no loop: LuaJIT gives up on a trace with an inner loop or over 15 tail calls.
local Aliases = require "tnp.runtime.aliases"
local eager = require "tnp.runtime.eager"
local errors = require "tnp.base.errors"
local memory = require "tnp.runtime.memory"
local onlookers = require "tnp.runtime.onlookers"
local scopes = require "tnp.runtime.scopes"
local storage = require "tnp.runtime.storage"
local weak = require "tnp.runtime.weak"

---An open transform. It knows arrays by identity, and wraps none.
---@class tnp.Layer
---@field birth integer arrays with at least this birth were made inside it
---@field aliases tnp.Aliases shared by the whole stack
---@field hides_values boolean whether the arrays that it follows have no values to read
---@field is_barrier boolean? whether it answers everything, so that those below see nothing
---@field was_asked_for_values boolean? code tried to read a traced or mapped array while this was open
---@field needs_layout boolean? code read an array's strides while this was open
---@field predicates tnp.WeakMark[]? those that it hides, which must be used before it closes
---@field apply fun(self, below: tnp.Stack?, ...: any): any takes and gives what `issue` does
---@field follows fun(self, x: tnp.Array): boolean
---@field before_write fun(self, root: tnp.Array) refuses a write, or keeps values that it will destroy
---@field rebind fun(self, x: tnp.Array, value: tnp.Array): boolean as `dispatch.rebind`, for this layer
---@field after_rebind? fun(self, x: tnp.Array)

local dispatch = {}

---Passes a primitive to the top layer of `stack`.
---@param stack tnp.Stack?
---@param primitive tnp.Primitive
---@param params table?
---@param operands tnp.Array[]
---@param device integer?
---@return any result
local function issue(stack, primitive, params, operands, device)
  if stack then return (stack.layer:apply(stack.below, primitive, params, operands, device)) end
  return (eager.run(primitive, params, operands, device))
end
dispatch.issue = issue

---Has `x` stand for `value` from now on. Returns false if no layer holds its values, so memory does.
---@param stack tnp.Stack?
---@param x tnp.Array
---@param value tnp.Array
---@return boolean
function dispatch.rebind(stack, x, value)
  while stack do
    if stack.layer:rebind(x, value) then return true end
    stack = stack.below
  end
  return false
end

---Tells the layers that the memory and the version of `x` have caught up with a `rebind`.
---@param stack tnp.Stack?
---@param x tnp.Array
function dispatch.settle(stack, x)
  while stack and not stack.layer.is_barrier do
    if stack.layer.after_rebind then stack.layer:after_rebind(x) end
    stack = stack.below
  end
end

---@param stack tnp.Stack?
---@param layer tnp.Layer
---@return boolean
function dispatch.is_open(stack, layer)
  while stack and stack.layer ~= layer do
    stack = stack.below
  end
  return stack ~= nil
end

---Derives a view again if its root has been written.
---@param stack tnp.Stack
---@param view tnp.Array
local function refresh(stack, view)
  local aliases = stack.layer.aliases
  if not aliases.stale[view] then return end
  local origin = aliases.origins[view]
  local base, window = origin.base, origin.window
  if window and not dispatch.is_open(stack, window.layer) then return end
  refresh(stack, base)
  local value = window and window.read(base)
    or issue(stack, assert(origin.primitive), origin.params, { base })
  dispatch.rebind(stack, view, value)
  dispatch.settle(stack, view)
  aliases:note(view, origin)
end

---@param stack tnp.Stack?
local function refresh_all(stack)
  if not stack or #stack.layer.aliases.went_stale == 0 then return end
  local aliases = stack.layer.aliases
  local views = aliases.went_stale
  aliases.went_stale = {}
  for _, view in ipairs(views) do
    if storage.is_stored(view) or storage.is_placeholder(view) then refresh(stack, view) end
  end
end

---Brings what the layers know of `x` up to date, before one of them is asked about it directly.
---@param x tnp.Array
function dispatch.refresh(x)
  local stack = scopes.current().stack
  if stack then refresh(stack, x) end
end

---@param primitive tnp.Primitive
---@param operands tnp.Array[]
---@param result any
---@return any result
local function shown(primitive, operands, result)
  if scopes.onlookers > 0 and not primitive.has_no_gradient then
    onlookers.show(operands, primitive.describe and result or { result }, "note_result")
  end
  return result
end

---@param primitive tnp.Primitive
---@param params table? never changed afterwards
---@param operands tnp.Array[] never changed afterwards
---@return any result a list, if the primitive describes its own results
function dispatch.apply(primitive, params, operands)
  if scopes.open == 0 then return (eager.run(primitive, params, operands, nil)) end
  local context = scopes.current()
  local stack = context.stack
  if not stack then
    return (shown(primitive, operands, eager.run(primitive, params, operands, context.device)))
  end

  scopes.leave_fast_path()
  local aliases = stack.layer.aliases
  if #aliases.went_stale > 0 then
    for _, operand in ipairs(operands) do
      refresh(stack, operand)
    end
  end
  weak.note_used(operands)
  local result = stack.layer:apply(stack.below, primitive, params, operands, context.device)
  if primitive.view and result._is_view ~= 0 then
    aliases:note(result, { primitive = primitive, params = params, base = operands[1] })
  end
  return (shown(primitive, operands, result))
end

local function no() return false end

---The bottom layer for `record_only`: it returns placeholders, so nothing runs.
local DESCRIBER = { layer = { birth = math.huge, follows = no, rebind = no } }
function DESCRIBER.layer.apply(_, _, ...) return storage.placeholder_like(eager.infer(...)) end

---@param stack tnp.Stack?
---@return tnp.Stack
local function over_describer(stack)
  return stack and { layer = stack.layer, below = over_describer(stack.below) } or DESCRIBER
end

---Calls `fn(...)` so that the open tapes record its primitives, but none is run.
---@param fn function
function dispatch.record_only(fn, ...)
  return scopes.run({ stack = over_describer(scopes.current().stack) }, fn, ...)
end

---Makes a window: `read(base)`, a traced or mapped array, which then acts as a view of `base`.
---@param base tnp.Array
---@param read fun(base: tnp.Array): tnp.Array
---@param write_through fun(base: tnp.Array, value: tnp.Array): tnp.Array the base, with that part set
---@return tnp.Array
function dispatch.open_window(base, read, write_through)
  local view, stack = read(base), assert(scopes.current().stack)
  local hiding = stack
  while not (hiding.layer.hides_values and hiding.layer:follows(view)) do
    hiding = assert(hiding.below)
  end
  local window = { layer = hiding.layer, read = read, write_through = write_through }
  stack.layer.aliases:note(view, { base = base, window = window })
  dispatch.settle(stack, view)
  view._readonly = base._readonly
  return view
end

local function leave(...)
  refresh_all(scopes.current().stack)
  return ...
end

local function call_and_leave(fn, ...) return leave(fn(...)) end

local function with_remedy(ok, ...)
  if ok then return ok, ... end
  return ok, errors.with_remedy((...))
end

---As `pcall(fn, ...)`, with the frame's layer on top of the stack. No view is stale going in or out.
---@param frame tnp.Frame
---@param fn function
---@return boolean ok, any ...
function dispatch.protect(frame, fn, ...)
  local layer, below = assert(frame.layer), scopes.current().stack
  refresh_all(below)
  layer.aliases = below and below.layer.aliases or layer.aliases or Aliases.new()
  return with_remedy(scopes.protect(frame, call_and_leave, fn, ...))
end

---@param layer tnp.Mapping|tnp.Trace
---@param ok boolean
local function close_hidden(layer, ok, ...)
  -- Their memory missed the writes, and must not be read as if it had them.
  for _, x in ipairs(layer.filled) do
    memory.free(x)
  end
  if ok and layer.was_asked_for_values then
    errors.raise(
      "the function caught an error that only compile or a map raises, from reading an array's values; "
        .. "remove the pcall to see where"
    )
  end
  return scopes.unprotect(ok, ...)
end

---Calls `fn(...)` under a trace or a map. Ordinary arrays that it wrote traced values into are then freed.
---@param layer tnp.Mapping|tnp.Trace
---@param stream tnp.Stream?
---@param fn function
function dispatch.run_hidden(layer, stream, fn, ...)
  layer.birth = scopes.tick()
  local frame = { layer = layer, stream = stream }
  return close_hidden(layer, weak.check_predicates(layer, dispatch.protect(frame, fn, ...)))
end

---@param x tnp.Array
---@param only_hiding boolean
---@return boolean
local function any_layer_follows(x, only_hiding)
  local stack = scopes.open > 0 and scopes.current().stack or nil
  if stack then refresh(stack, x) end
  while stack do
    local layer = stack.layer
    if (layer.hides_values or not only_hiding) and layer:follows(x) then return true end
    stack = stack.below
  end
  return false
end

---Whether some transform follows `x`, so that its elements must stay arrays.
---@param x tnp.Array
---@return boolean
function dispatch.is_followed(x) return any_layer_follows(x, false) end

---Whether `x` is traced or mapped, and so has no values to read.
---@param x tnp.Array
---@return boolean
function dispatch.is_hidden(x) return any_layer_follows(x, true) end

---Whether a trace or a map is open, so that control flow must be traced too.
---@return boolean
function dispatch.is_tracing()
  local stack = scopes.open > 0 and scopes.current().stack or nil
  while stack and not stack.layer.hides_values do
    stack = stack.below
  end
  return stack ~= nil
end

---Raises an error unless the values of `x` can be read now.
---@param x tnp.Array
---@param need? string what depends on them
function dispatch.check_readable(x, need)
  if dispatch.is_hidden(x) then
    local stack = scopes.current().stack
    while stack do
      stack.layer.was_asked_for_values, stack = true, stack.below
    end
    errors.raise(
      "%s needs the values of an array, which are not known under compile or a map; "
        .. "keep it an array, and choose with tnp.where or tnp.cond",
      need or "a Lua value"
    )
  end
  storage.check_stored(x)
end

return dispatch
