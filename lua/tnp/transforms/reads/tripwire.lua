-- Refuses calls that the analysis cannot follow, such as `load`. Much code can reach one but never makes it, so a
-- debug hook catches the actual call. The hook is set only if the analysis found one reachable.
local errors = require "tnp.base.errors"
local scopes = require "tnp.runtime.scopes"

local tripwire = {}

---@param forbidden table<function|thread, string>
---@return string? complaint about the call that the hook has been called for
local function complaint_about_call(forbidden)
  local callee = debug.getinfo(3, "f").func
  if callee == coroutine.resume then callee = select(2, debug.getlocal(3, 1)) or callee end
  local complaint = forbidden[callee]
  -- tnp loads code and reads upvalues too, by name. A tail call from the user's function has another name.
  local name = complaint and debug.getinfo(3, "n").name
  local is_by_name = name and (rawget(_G, name) == callee or debug[name] == callee)
  return not (is_by_name and errors.is_own_frame(debug.getinfo(4, "S"))) and complaint or nil
end

---Calls `fn(...)`.
---@param forbidden table<function|thread, string> what not to call or resume, each with the complaint
---@param fn function
function tripwire.run(forbidden, fn, ...)
  local _, any = next(forbidden)
  if not any then return fn(...) end
  local host_hook, mask, count = debug.gethook()
  if type(host_hook) == "string" then errors.raise("%s", any) end -- A hook in C could not be put back.

  local owner, is_main = coroutine.running()
  local complaint, is_set = nil, true
  local function unset()
    if is_set then debug.sethook(host_hook, mask, count) end
    is_set = false
  end
  local function hook()
    if owner and not is_main and coroutine.status(owner) == "suspended" then
      complaint = any -- It may never be resumed, and the host must not be left with this hook.
      return unset()
    end
    local found = complaint_about_call(forbidden)
    complaint = complaint or found
    if found then errors.raise("%s", found) end
  end
  local function finish(...)
    unset()
    if complaint and (...) then errors.raise("%s", complaint) end
    return scopes.unprotect(...)
  end
  debug.sethook(hook, "c")
  return finish(pcall(fn, ...))
end

return tripwire
