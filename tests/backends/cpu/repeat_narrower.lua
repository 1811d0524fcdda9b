-- A process chooses its instruction set once, so a spec covers the others by running itself again.
local assert = require "luassert"

-- Call at the end of a spec file with busted's `it`, and the sets to cover if not all.
return function(it, sets)
  if os.getenv "TNP_CPU_ISA" then return end
  local file = debug.getinfo(2, "S").source:sub(2)
  for _, set in ipairs(jit.arch == "x64" and (sets or { "avx2", "baseline" }) or {}) do
    it("passes with TNP_CPU_ISA=" .. set, function()
      local command = "TNP_CPU_ISA=%s luajit tests/runner/start_busted.lua --ignore-lua '%s' 2>&1; echo $?"
      local child = assert(io.popen(command:format(set, file)))
      local output = child:read "*a"
      child:close()
      assert(output:find "\n0\n$" and output:find "[1-9]%d* successes", output)
    end)
  end
end
