-- A busted output handler for report.awk. busted's own TAP handler crashes on a syntax error.
return function()
  local busted = require "busted"
  local handler = require "busted.outputHandlers.base"()
  local count = 0

  local function report(verdict, element, note)
    count = count + 1
    print(("%s %d - %s%s"):format(verdict, count, handler.getFullName(element), note or ""))
  end

  local function on_problem(element, _, message, trace)
    report("not ok", element)
    print(tostring(message) .. (trace and trace.traceback or ""):gsub("\n+$", ""))
    return nil, true
  end

  local skip_reason
  busted.subscribe({ "pending" }, function(_, _, message)
    skip_reason = message
    return nil, true
  end)
  busted.subscribe({ "test", "end" }, function(element, _, status)
    if status == "success" then report("ok", element) end
    if status == "pending" then report("ok", element, " # SKIP " .. (skip_reason or "")) end
    skip_reason = nil
    return nil, true
  end)
  busted.subscribe({ "suite", "end" }, function()
    print("1.." .. count)
    return nil, true
  end)
  busted.subscribe({ "failure" }, on_problem)
  busted.subscribe({ "error" }, on_problem)

  return handler
end
