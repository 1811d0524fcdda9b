-- Compiles a function, checks it against its eager results, and reads its kernels from `explain`.
local assert = require "luassert"
local support = require "tests.support"
local tnp = require "tnp"

local kernels = {}

-- Returns the kind of each kernel in order, the bytes of temporaries, and the whole text.
function kernels.compiled(fn, ...)
  local eager_arguments, arguments = tnp.tree.map(tnp.copy, { ... }), tnp.tree.map(tnp.copy, { ... })
  local program = tnp.compile(fn)
  local tolerance = tnp.tree.leaves(arguments)[1].dtype == tnp.float32 and 1e-4 or nil
  support.close({ fn(unpack(eager_arguments)) }, { program(unpack(arguments)) }, tolerance)
  support.close(eager_arguments, arguments, tolerance)

  local text, kinds = program:explain(...), {}
  for kind in text:gmatch "kernel %d+: ([%w_]+)" do
    kinds[#kinds + 1] = kind
  end
  return { kernels = table.concat(kinds, " "), temporaries = tonumber(text:match "(%d+) bytes"), text = text }
end

function kernels.count(program, word) return select(2, program.text:gsub("= " .. word .. " ", "")) end

function kernels.expect(kinds, temporaries, fn, ...)
  local program = kernels.compiled(fn, ...)
  assert.are.equal(kinds, program.kernels, program.text)
  if temporaries then assert.are.equal(temporaries, program.temporaries, program.text) end
  return program
end

return kernels
