-- Runs a program's `main(options, ...)`. Each `--name` replaces a default, and the other words follow.
-- An error ends the program with its message alone.
return function(usage, options, main)
  local ok, problem = pcall(function()
    local words = {}
    while arg[1] do
      local word = table.remove(arg, 1)
      local name = word:match "^%-%-(.*)"
      if not name then
        words[#words + 1] = word
      elseif options[name] == false then
        options[name] = true
      else
        options[name] = options[name] and table.remove(arg, 1) or error(usage, 0)
      end
    end
    main(options, unpack(words))
  end)
  if not ok then
    io.stderr:write(tostring(problem), "\n")
    os.exit(1)
  end
end
