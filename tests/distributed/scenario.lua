-- Both ends of a scenario: a script of checks that every rank of a job runs, and the spec that starts it.
local assert = require "luassert"
local mpirun = require "tests.distributed.mpirun"

local scenario = {}

-- In a script: runs a check, which ends the job if it fails.
function scenario.check(name, fn)
  local ok, problem = xpcall(fn, debug.traceback)
  if not ok then error(("%s: %s"):format(name, tostring(problem)), 0) end
end

function scenario.finish() io.write "finished\n" end

-- In a spec: every rank must reach the end of the script, and print nothing else.
function scenario.passes(name, ranks)
  local status, output = mpirun.run(ranks, ("tests/distributed/scenarios/%s.lua"):format(name))
  -- One check runs a server out of memory on purpose.
  output = output:gsub("==%d+==WARNING: AddressSanitizer failed to allocate %w+ bytes\n", "")
  assert.are.equal(("finished\n"):rep(ranks or 1), output)
  assert.are.equal(0, status)
end

return scenario
