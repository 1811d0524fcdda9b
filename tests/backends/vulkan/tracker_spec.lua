-- Validation layers miss some hazards and software drivers forgive all, so barriers are tested here.
local ffi = require "ffi"
local support = require "tests.backends.vulkan.support"

local lib
support.with_folder(function(folder)
  support.shell(
    ("LD_PRELOAD= cc -shared -fPIC -iquote core core/backends/vulkan/runtime/tracker.c -o %s/tracker.so"):format(
      folder
    )
  )
  ffi.cdef(support.shell "grep -v '^#' core/backends/vulkan/runtime/tracker.h")
  lib = ffi.load(folder .. "/tracker.so")
end)

local function reads(first, stop, block) return { block or 1, first, stop, false } end
local function writes(first, stop, block) return { block or 1, first, stop, true } end

-- Whether each command, which is a list of accesses, gets a barrier before it.
local function barriers(commands)
  local tracker, placed = ffi.new "Tracker", {}
  for i, accesses in ipairs(commands) do
    local array = ffi.new("BufferAccess[?]", #accesses, accesses)
    placed[i] = lib.tracker_admit(tracker, array, #accesses)
  end
  return placed
end

describe("the barrier tracker", function()
  it("separates a write from whatever overlaps it, by as little as a byte", function()
    assert.are.same({ false, true }, barriers { { writes(0, 16) }, { reads(15, 32) } })
    assert.are.same({ false, true }, barriers { { reads(15, 32) }, { writes(0, 16) } })
    assert.are.same({ false, true }, barriers { { writes(0, 64) }, { writes(16, 32) } })
  end)

  it("lets reads, neighbours and other blocks run together", function()
    local commands = { { reads(0, 16) }, { reads(0, 16) }, { writes(16, 32) }, { writes(0, 16, 2) } }
    assert.are.same({ false, false, false, false }, barriers(commands))
  end)

  it("forgets what came before a barrier, but not the command after it", function()
    local commands = { { writes(0, 8), writes(8, 16) }, { reads(0, 8) }, { reads(8, 16) }, { writes(0, 8) } }
    assert.are.same({ false, true, false, true }, barriers(commands))
  end)

  it("leaves no two conflicting commands without a barrier between them", function()
    math.randomseed(1)
    local commands = {}
    for i = 1, 3000 do
      commands[i] = {}
      for j = 1, math.random(16) do
        local first = math.random(0, 4000)
        commands[i][j] = (math.random(40) == 1 and writes or reads)(
          first,
          first + math.random(64),
          math.random(2)
        )
      end
    end
    local placed, touched, unseparated = barriers(commands), {}, 0
    for i, accesses in ipairs(commands) do
      if placed[i] then
        touched = {}
      else
        unseparated = unseparated + 1
      end
      for _, access in ipairs(accesses) do
        for byte = access[2], access[3] - 1 do
          local key = byte * 2 + access[1]
          local last = touched[key] or { command = i }
          assert(last.command == i or not (access[4] or last.written), "a hazard has no barrier")
          touched[key] = { command = last.command, written = last.written or access[4] }
        end
      end
    end
    assert.is_true(unseparated > 2000)
  end)
end)
