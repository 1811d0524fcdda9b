-- Paces Lua's collector by what it cannot see: native bytes, finalizers and weak entries.
--
-- A cycle of the collector costs time in proportion to the Lua heap, so a larger heap is allowed more
-- native garbage between cycles. Its work is done in small steps, to keep a game's frames even.
local max, min = math.max, math.min

local collector = {}

local MEGABYTE = 2 ^ 20

-- Native bytes for each cycle: this many times the heap, within bounds.
local BYTES_PER_HEAP_BYTE = 16
local LEAST_BYTES, MOST_BYTES = 64 * MEGABYTE, 228 * MEGABYTE

-- A cycle clears all its weak entries in one pause, and this many take a few milliseconds.
local OBJECTS_PER_CYCLE = 50000

-- Up to this size a whole cycle takes a millisecond or two, so it is run at once. It then sweeps what is still in
-- the cache, and the collector can idle between cycles.
local SMALL_HEAP_KILOBYTES = 4096

-- A step exits JIT-compiled code, so none is taken until this much has been charged.
local STEP_BYTES, STEP_OBJECTS = MEGABYTE / 2, 64

-- The total step size that completes a cycle, as a fraction of the heap. It depends on the heap's contents, so
-- each cycle measures it for the next, unless the heap has grown.
local LEAST_SHARE, MOST_SHARE = 0.25, 0.65
local OUTDATING_GROWTH = 1.1
local share_per_cycle, measured_kilobytes, share_so_far = MOST_SHARE, 0, 0

-- Negative after arrays were freed by hand, so that a loop which frees what it makes never steps.
local owed_bytes, owed_objects = 0, 0

---@param cycles number
---@param heap_kilobytes number
local function collect_gradually(cycles, heap_kilobytes)
  local is_at_new_size = heap_kilobytes > OUTDATING_GROWTH * measured_kilobytes
  if is_at_new_size then share_per_cycle = MOST_SHARE end
  local share = min(cycles * share_per_cycle, 1)
  share_so_far = share_so_far + share
  local cycle_ended = collectgarbage("step", share * heap_kilobytes)
  if cycle_ended then
    -- The first cycle at a new size may have been under way already.
    if not is_at_new_size then share_per_cycle = min(max(share_so_far, LEAST_SHARE), MOST_SHARE) end
    measured_kilobytes, share_so_far = heap_kilobytes, 0
  end
end

-- Any collection clears this weak entry, which shows that the postponed work has been done.
local witness = setmetatable({}, { __mode = "v" })
local cycles_put_off = 0

---@param cycles number
---@param heap_kilobytes number
local function collect_at_once(cycles, heap_kilobytes)
  if not witness[1] then
    witness[1], cycles_put_off = {}, 0
  end
  cycles_put_off = cycles_put_off + cycles
  if cycles_put_off >= 1 then collectgarbage("step", heap_kilobytes) end
end

local function step()
  local heap_kilobytes = collectgarbage "count"
  local bytes_per_cycle = min(max(BYTES_PER_HEAP_BYTE * 1024 * heap_kilobytes, LEAST_BYTES), MOST_BYTES)
  local cycles = max(owed_bytes / bytes_per_cycle, owed_objects / OBJECTS_PER_CYCLE)
  owed_bytes, owed_objects = min(owed_bytes, 0), min(owed_objects, 0)
  ---@diagnostic disable-next-line: param-type-mismatch
  if not collectgarbage "isrunning" then return end
  local collect = heap_kilobytes <= SMALL_HEAP_KILOBYTES and collect_at_once or collect_gradually
  collect(cycles, heap_kilobytes)
end

---Accounts for one more object with a finalizer or a weak entry, and the native bytes behind it.
---@param bytes number
function collector.charge(bytes)
  owed_bytes, owed_objects = owed_bytes + bytes, owed_objects + 1
  if owed_bytes > STEP_BYTES or owed_objects > STEP_OBJECTS then step() end
end

---Takes back the charge for an object that was freed without the collector.
---@param bytes number
function collector.refund(bytes)
  owed_bytes, owed_objects = max(owed_bytes - bytes, -MOST_BYTES), max(owed_objects - 1, -OBJECTS_PER_CYCLE)
end

return collector
