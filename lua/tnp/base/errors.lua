-- Errors and warnings that blame the user's line and name the function that they called.
local ffi = require "ffi"
local lib = require "tnp.base.ffi"

local errors = {}

-- On Windows either separator may follow the folder: `require` writes one kind, and package.path the other.
local own_folder = debug.getinfo(1, "S").source:match "^(.*)[/\\]base[/\\]errors%.lua$" or "=?"
local own_pattern = "^" .. own_folder:gsub("%p", "%%%0") .. "[/\\]"

---@type table<function, string>
local function_names = setmetatable({}, { __mode = "k" })
---@type table<function, string>
local operator_names = {}

---Has errors raised while `fn` is on the stack carry this name. `fn` must not end in a tail call.
---@generic F: function
---@param name string
---@param fn F
---@return F
function errors.named(name, fn)
  function_names[fn] = name
  return fn
end

---As `named`, for a metamethod. tnp uses these itself, so a function's name wins over theirs.
---@generic F: function
---@param name string
---@param fn F
---@return F
function errors.named_operator(name, fn)
  operator_names[fn] = name
  return fn
end

---The name that `named` gave a function.
---@param fn any
---@return string?
function errors.name_of(fn) return function_names[fn] end

---Returns its arguments: `return errors.pass(f())` keeps the caller on the stack.
function errors.pass(...) return ... end

---Whether a frame of the stack runs tnp's own code.
---@param frame { source: string } as `debug.getinfo` gives it
---@return boolean
function errors.is_own_frame(frame) return frame.source:find(own_pattern) ~= nil end

---@param fn function
---@return boolean
function errors.is_own(fn) return errors.is_own_frame(debug.getinfo(fn, "S")) end

---The function that the user called, and the place that they called it from.
---@return string name, string place
function errors.caller()
  local name, operator
  for level = 2, math.huge do
    local frame = debug.getinfo(level, "Slfn")
    if not frame then break end
    if frame.currentline > 0 and not errors.is_own_frame(frame) then
      return name or operator or "tnp", ("%s:%d: "):format(frame.short_src, frame.currentline)
    end
    if frame.namewhat == "method" then -- tnp calls methods too, so a name further out wins over theirs.
      operator = function_names[frame.func] or operator
    else
      name, operator = name or function_names[frame.func], operator_names[frame.func] or operator
    end
  end
  return name or operator or "tnp", ""
end

---@param format string
---@return string
local function blame(format, ...)
  local name, place = errors.caller()
  return ("%s%s: %s"):format(place, name, format:format(...))
end

---Raises an error, formatted as by `string.format`.
---@param format string
---@return any never
function errors.raise(format, ...) error(blame(format, ...), 0) end

---@param format string
function errors.warn(format, ...) io.stderr:write("warning: ", blame(format, ...), "\n") end

---Raises the core's message unless `status` is TNP_OK.
---@param status integer
function errors.check(status)
  if status ~= 0 then errors.raise("%s", ffi.string(lib.tnp_last_error())) end
end

---A value as a message should show it.
---@param value any
---@return string
function errors.show(value)
  local kind = type(value)
  if kind == "string" then return ("%q"):format(#value > 40 and value:sub(1, 40) .. "..." or value) end
  if kind == "cdata" and ffi.istype("tnp_array", value) then
    return ("a %s array of shape %s"):format(value.dtype, value.shape)
  end
  if kind == "table" and not getmetatable(value) or kind == "function" then return "a " .. kind end
  return tostring(value)
end

local NUMBER_HINT = "; under a transform, an element or a differentiated number is a 0-d array: "
  .. "use tnp's functions in place of math's, and keep counts out of differentiated arguments"

---An error from inside a transform, with the remedy if Lua has met an array where it needs a number.
---@param problem any
---@return any
function errors.with_remedy(problem)
  if type(problem) ~= "string" or problem:find(NUMBER_HINT, 1, true) then return problem end
  if not (problem:find "number expected, got cdata" or problem:find "'for' [%a ]+ must be a number") then
    return problem
  end
  -- After a tail call, Lua blames the line of tnp's that called the user's function.
  local complaint = problem:match "^[^\n]*dispatch%.lua:%d+: bad argument.*%((.*)%)$"
  return (complaint and blame("%s", complaint) or problem) .. NUMBER_HINT
end

---@param fn any
---@param what string
function errors.check_callable(fn, what)
  if type(fn) == "function" then return end
  local metatable = type(fn) == "table" and getmetatable(fn)
  if type(metatable) ~= "table" or not metatable.__call then
    errors.raise("%s must be a function, not %s", what, errors.show(fn))
  end
end

return errors
