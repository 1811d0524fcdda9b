-- The scopes that are open: transforms, a device, a random stream, a memory scope.
--
-- Each coroutine has its own list of frames. Those of the coroutines that are running, or have
-- resumed another, fold into one context.
local raw_pairs = require "tnp.base.raw_pairs"

---@class tnp.Stack
---@field layer tnp.Layer
---@field below tnp.Stack?

---@class tnp.Context
---@field stack tnp.Stack? the open transforms, innermost first
---@field device integer?
---@field stream tnp.Stream?
---@field memory table?
---@field is_bystander boolean? every open transform belongs to a suspended coroutine

---What one scope changes.
---@class tnp.Frame
---@field layer tnp.Layer? goes on top of the stack
---@field stack tnp.Stack? takes the place of the whole stack
---@field beneath tnp.Layer|true|nil hides that layer and those above it, or every layer
---@field device integer|false|nil false hides the device scope
---@field stream tnp.Stream?
---@field memory table?
---@field context tnp.Context? with this frame applied; kept only on the main thread

local scopes = {
  ---How many frames and onlookers there are. While it is 0, hot paths skip everything else here.
  open = 0,
  ---See onlookers.lua.
  onlookers = 0,
  ---Advances whenever a transform opens or closes. An array's birth is compared with it.
  clock = 0,
}

---@type tnp.Context
local NO_SCOPE = {}

---@type tnp.Frame[]
local main_frames = {}
local main_context = NO_SCOPE

---@type table<thread, { [integer]: tnp.Frame, seen: integer }>
local coroutine_frames = setmetatable({}, { __mode = "k" })
local sightings = 0

---@param context tnp.Context
---@param frame tnp.Frame
---@return tnp.Context
local function derive(context, frame)
  local stack = frame.stack or context.stack
  if frame.layer then
    stack = { layer = frame.layer, below = stack }
  elseif frame.beneath then
    while stack and stack.layer ~= frame.beneath do
      stack = stack.below
    end
    stack = stack and stack.below
  end
  return {
    stack = stack,
    device = frame.device ~= false and (frame.device or context.device) or nil,
    stream = frame.stream or context.stream,
    memory = frame.memory or context.memory,
  }
end

local function seen_earlier(a, b) return a.seen < b.seen end

---@param frames tnp.Frame[]
---@return boolean
local function has_layer(frames)
  for _, frame in ipairs(frames) do
    if frame.layer then return true end
  end
  return false
end

---Merges the contexts of the active coroutines. Lua does not say which resumed which, so they are ordered by when
---each was last seen running.
---@return tnp.Context
local function fold_coroutines()
  local active, open = {}, #main_frames
  local transforms_here, transforms_elsewhere = has_layer(main_frames), false
  for thread, frames in raw_pairs(coroutine_frames) do
    local status = coroutine.status(thread)
    if status == "running" then
      sightings = sightings + 1
      frames.seen = sightings
    end
    if status == "running" or status == "normal" then
      active[#active + 1], transforms_here = frames, transforms_here or has_layer(frames)
    else
      transforms_elsewhere = transforms_elsewhere or has_layer(frames)
    end
    open = open + #frames
  end
  scopes.open = open + scopes.onlookers -- forgets the scopes of coroutines that were abandoned and collected
  if #active > 1 then table.sort(active, seen_earlier) end

  local context = main_context
  for _, frames in ipairs(active) do
    for _, frame in ipairs(frames) do
      context = derive(context, frame)
    end
  end
  if transforms_elsewhere and not transforms_here then
    context = derive(context, {})
    context.is_bystander = true
  end
  return context
end

---@return tnp.Context
function scopes.current()
  if scopes.open == #main_frames + scopes.onlookers then return main_context end
  return fold_coroutines()
end

---@param frame tnp.Frame
---@return thread? owner nil for the main thread
local function push(frame)
  scopes.open = scopes.open + 1
  local thread, is_main = coroutine.running()
  if not thread or is_main then
    main_context = derive(main_context, frame)
    frame.context = main_context
    main_frames[#main_frames + 1] = frame
    return nil
  end
  sightings = sightings + 1
  local frames = coroutine_frames[thread] or { seen = 0 }
  frames[#frames + 1], frames.seen = frame, sightings
  coroutine_frames[thread] = frames
  return thread
end

---@param owner thread?
local function pop(owner, ...)
  scopes.open = scopes.open - 1
  local frames = owner and coroutine_frames[owner] or main_frames
  frames[#frames] = nil
  if not owner then
    main_context = #frames > 0 and frames[#frames].context or NO_SCOPE
  elseif #frames == 0 then
    coroutine_frames[owner] = nil
  end
  return ...
end

---As `pcall(fn, ...)`, inside the scope.
---@param frame tnp.Frame
---@param fn function
---@return boolean ok, any ...
function scopes.protect(frame, fn, ...) return pop(push(frame), pcall(fn, ...)) end

---Returns the results of a `pcall`, or raises its error again.
---@param ok boolean
function scopes.unprotect(ok, ...)
  if not ok then error((...), 0) end
  return ...
end

---Calls `fn(...)` inside the scope.
---@param frame tnp.Frame
---@param fn function
function scopes.run(frame, fn, ...) return scopes.unprotect(scopes.protect(frame, fn, ...)) end

---Calls `fn(...)` where no transform sees it.
---@param fn function
function scopes.untransformed(fn, ...)
  if scopes.open == 0 then return fn(...) end
  return scopes.run({ beneath = true }, fn, ...)
end

---As `untransformed`, with operations running where their operands are. It is for checking arguments:
---those from Lua then cost no wait for a GPU, and need no type that it may lack.
---@param fn function
function scopes.aside(fn, ...)
  if scopes.open == 0 then return fn(...) end
  return scopes.run({ beneath = true, device = false }, fn, ...)
end

---Call this on leaving a fast path for code with loops. It does nothing, but LuaJIT cannot compile it and
---so ends its trace here. Otherwise the traces that start on the fast path would keep failing further on,
---until LuaJIT gave up on that path for good.
scopes.leave_fast_path = coroutine.running --[[@as fun()]]

---@param change integer
function scopes.count_onlookers(change)
  scopes.open, scopes.onlookers = scopes.open + change, scopes.onlookers + change
end

---Advances the clock. Arrays made from now on have at least this birth.
---@return integer
function scopes.tick()
  scopes.clock = scopes.clock + 1
  return scopes.clock
end

return scopes
