-- Devices as Lua objects, the device scope, and the settings that the whole process shares.
local api = require "tnp.base.api"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local lib = require "tnp.base.ffi"
local raw_pairs = require "tnp.base.raw_pairs"
local scopes = require "tnp.runtime.scopes"
local shapes = require "tnp.runtime.shapes"

---@class tnp.Device
---@field name string such as "GPU:0"
---@field device_type string "CPU" or "GPU"
---@field description string

---@alias tnp.DeviceLike tnp.Device|string

---@class tnp
local M, takes = api.module()

local devices = { public = M }

local Device = { __tnp_leaf = true }
function Device.__tostring(device) return device.name end
function Device.__concat(a, b) return tostring(a) .. tostring(b) end

---@type table<integer, tnp.Device>
local by_index = {}
---@type table<any, integer>
local index_of = {}

---@param name string
---@return string
local function canonical(name)
  name = name:upper():gsub("DEVICE:", ""):gsub("^/", "")
  return name:find ":%d+$" and name or name .. ":0"
end

---@param index integer the core's
---@return tnp.Device
function devices.at(index)
  if not by_index[index] then
    local device = setmetatable({
      name = ffi.string(lib.tnp_device_name(index)),
      device_type = ffi.string(lib.tnp_device_type(index)),
      description = ffi.string(lib.tnp_device_description(index)),
    }, Device)
    by_index[index], index_of[device], index_of[canonical(device.name)] = device, index, index
  end
  return by_index[index]
end

---The core's index of the device that a user gave.
---@param device any
---@return integer
function devices.parse(device)
  if index_of[device] then return index_of[device] end
  if type(device) ~= "string" then
    errors.raise('expected a device or a name such as "GPU:0", not %s', errors.show(device))
  end
  local name = canonical(device)
  local list, names = name:find "^TASK" and M.list_logical_devices or M.list_physical_devices, {}
  for i, known in ipairs(name == "CPU:0" and { devices.at(0) } or list()) do
    names[i] = known.name
  end
  if not index_of[name] then
    local hint = name:find "^GPU"
      and #names == 1
      and "; a software Vulkan driver is listed only with TNP_SOFTWARE_GPU=1"
    errors.raise("there is no device %q, only %s%s", device, table.concat(names, ", "), hint or "")
  end
  index_of[device] = index_of[name]
  return index_of[name]
end

---@type table<integer, tnp.DType>
local widest_floats = { [0] = dtypes.float64 }

---float64, or float32 for a GPU that cannot compute in that.
---@param index integer
---@return tnp.DType
function devices.widest_float(index)
  widest_floats[index] = widest_floats[index]
    or lib.tnp_device_computes_in(index, dtypes.float64.code) ~= 0 and dtypes.float64
    or dtypes.float32
  return widest_floats[index]
end

local warned_of_fallback = false

---Warns, once, if work meant for another device has run on the CPU.
function devices.warn_of_fallback()
  if warned_of_fallback then return end
  local reason = lib.tnp_take_fallback()
  if reason == nil then return end
  warned_of_fallback = true
  errors.warn("%s; such work runs on the CPU, and tnp.stats() counts it", ffi.string(reason))
end

---The devices that other processes lend to this one. tnp.distributed replaces this.
---@return tnp.Device[]
function devices.list_remote() return {} end

takes.list_physical_devices = "device_type?"
---The devices of this machine.
---
---    print(tnp.list_physical_devices("CPU")[1]) --> CPU:0
---@param device_type? string "CPU" or "GPU"; both by default
---@return tnp.Device[]
function M.list_physical_devices(device_type)
  local wanted = type(device_type) == "string" and device_type:upper() or device_type
  if type(wanted) ~= "nil" and wanted ~= "CPU" and wanted ~= "GPU" then
    errors.raise('a device type is "CPU" or "GPU", not %s', errors.show(device_type))
  end
  local list = {}
  for index = 0, lib.tnp_discover_devices() - 1 do
    local device = devices.at(index)
    if (not wanted or device.device_type == wanted) and not device.name:find "^/task" then
      list[#list + 1] = device
    end
  end
  return list
end

takes.list_logical_devices = "device_type?"
---The devices that work can be placed on. That includes those which other processes lend with `world:serve`.
---
---    for _, device in ipairs(tnp.list_logical_devices "CPU") do print(device) end --> CPU:0
---@param device_type? string "CPU" or "GPU"; both by default
---@return tnp.Device[]
function M.list_logical_devices(device_type)
  local list = M.list_physical_devices(device_type)
  for _, device in ipairs(devices.list_remote()) do
    if not device_type or device.device_type == device_type:upper() then list[#list + 1] = device end
  end
  return list
end

takes.device = "device, fn, ..."
---Calls `fn(...)`, and places the arrays that it makes and the operations that it runs on a device.
---
---    local x = tnp.device("GPU", function() return tnp.ones(3, "float32") * 2 end)
---    print(x, x.device) --> [2. 2. 2.]  GPU:0
---@param device tnp.DeviceLike
---@param fn function
---@param ... any the arguments of `fn`
---@return any ...
function M.device(device, fn, ...)
  local index = devices.parse(device)
  errors.check_callable(fn, "the second argument")
  return scopes.run({ device = index }, fn, ...)
end

takes.synchronize = ""
---Waits for all queued work, and raises any error that it ran into.
---
---    local y = tnp.ones(3, "float32"):to "GPU" * 2 -- queued, and perhaps not done yet
---    tnp.synchronize() -- as before reading a clock
---    print(y) --> [2. 2. 2.]
function M.synchronize() errors.check(lib.tnp_synchronize()) end

takes.set_soft_device_placement = "allowed"
---Chooses what happens to an operation that a GPU cannot run. At first it runs on the CPU instead.
---
---    local a = tnp.eye(2, { dtype = "float32", device = "GPU" })
---    tnp.set_soft_device_placement(false)
---    print((pcall(tnp.linalg.eigvals, a))) --> false
---    tnp.set_soft_device_placement(true)
---@param allowed boolean false to make it an error
function M.set_soft_device_placement(allowed)
  if type(allowed) ~= "boolean" then errors.raise("expected true or false, not %s", errors.show(allowed)) end
  lib.tnp_set_soft_placement(allowed and 1 or 0)
end

takes.set_num_threads = "count"
---Sets how many threads the CPU may use.
---
---    tnp.set_num_threads(1) -- leaves the other cores to the rest of the program
---@param count integer
function M.set_num_threads(count)
  count = shapes.whole(count, "the number of threads")
  errors.check(lib.tnp_set_num_threads(math.max(math.min(count, 2 ^ 31 - 1), -2 ^ 31)))
end

takes.set_default_float = "dtype"
---Sets the default float: the type that Lua numbers get when no array gives them one. At first it is float64.
---
---    tnp.set_default_float "float32"
---    print(tnp.ones(2).dtype) --> float32
---    tnp.set_default_float "float64"
---@param dtype tnp.DTypeLike
function M.set_default_float(dtype)
  local parsed = dtypes.parse(dtype)
  if parsed.kind ~= "f" then errors.raise("expected a float type, not %s", parsed) end
  dtypes.default_float = parsed
end

local COUNTERS = {
  live_bytes = lib.TNP_LIVE_BYTES,
  peak_bytes = lib.TNP_PEAK_BYTES,
  pooled_bytes = lib.TNP_POOLED_BYTES,
  allocations = lib.TNP_ALLOCATIONS,
  gpu_dispatches = lib.TNP_GPU_DISPATCHES,
  gpu_submissions = lib.TNP_GPU_SUBMISSIONS,
  transfers = lib.TNP_TRANSFERS,
  cpu_fallbacks = lib.TNP_CPU_FALLBACKS,
}

takes.stats = ""
---Counts of native memory, GPU work, transfers and CPU fallbacks, for the whole process.
---
---    local before = tnp.stats().live_bytes
---    local x = tnp.zeros(1000000, "uint8")
---    print(tnp.stats().live_bytes - before >= x.nbytes) --> true
---@return table<string, number>
function M.stats()
  local stats = {}
  for name, counter in raw_pairs(COUNTERS) do
    stats[name] = lib.tnp_read_counter(counter)
  end
  return stats
end

return devices
