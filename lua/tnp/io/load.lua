-- Loads .npy, .npz and safetensors files.
local api = require "tnp.base.api"
local arrays = require "tnp.io.arrays"
local dtypes = require "tnp.runtime.dtypes"
local eager = require "tnp.runtime.eager"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local handles = require "tnp.io.handles"
local lib = require "tnp.base.ffi"
local memory = require "tnp.runtime.memory"
local raw_pairs = require "tnp.base.raw_pairs"

---@class tnp
local M, takes = api.module()

local check = handles.check

---@class tnp.io.Wanted
---@field only string[]?
---@field dtype tnp.DType? for float arrays

---@param archive ffi.cdata*
---@param index integer from 0
---@param float_type tnp.DType?
---@param fail tnp.io.Fail
---@return tnp.Array
local function read_array(archive, index, float_type, fail)
  local stored = ffi.new "tnp_stored_array" --[[@as any]]
  check(fail, lib.tnp_archive_select(archive, index, stored))
  local shape, stored_type = {}, dtypes.by_code[stored.dtype]
  for axis = 1, stored.ndim do
    shape[axis] = tonumber(stored.shape[axis - 1])
  end
  local x = memory.allocate(shape, stored_type)
  check(fail, lib.tnp_archive_read(archive, arrays.data(x)))

  local dtype = stored_type.kind == "f" and float_type
    or stored_type == dtypes.bfloat16 and dtypes.float32
    or stored_type
  if dtype ~= stored_type then
    -- Freed at once, so that a model is never held whole in both types.
    local converted = memory.allocate(shape, dtype)
    eager.assign(converted, x)
    memory.free(x)
    x = converted
  end
  return arrays.deliver(x, dtype, stored.transposed ~= 0)
end

---A safetensors file's metadata. For an index of shards, the file that holds each array.
---@param archive ffi.cdata*
---@return table<string, string|false> strings false where the file has something other than a string
local function read_strings(archive)
  local strings, entry = {}, ffi.new "tnp_named_string" --[[@as any]]
  while lib.tnp_archive_next_string(archive, entry) ~= 0 do
    strings[ffi.string(entry.name)] = entry.text ~= nil and ffi.string(entry.text, entry.length)
  end
  return strings
end

---@param name any
---@param names string[]
---@param fail tnp.io.Fail
local function fail_missing(name, names, fail)
  fail("it has no array %s, among %s", errors.show(name), arrays.show_names(names))
end

---@param archive ffi.cdata*
---@param wanted tnp.io.Wanted
---@param fail tnp.io.Fail
---@return table<string, tnp.Array>
local function read_members(archive, wanted, fail)
  local names, indices = {}, {}
  for index = 0, lib.tnp_archive_count(archive) - 1 do
    local name = ffi.string(lib.tnp_archive_name(archive, index))
    if indices[name] then fail("it has two arrays named %s", errors.show(name)) end
    names[index + 1], indices[name] = name, index
  end

  local hint = #names > 1 and not wanted.only and " (to load just the others, list them in `only`)" or ""
  local named = {}
  for _, name in ipairs(wanted.only or names) do
    if not indices[name] then fail_missing(name, names, fail) end
    local function fail_member(format, ...)
      return fail("%s: %s%s", errors.show(name), format:format(...), hint)
    end
    named[name] = read_array(archive, indices[name], wanted.dtype, fail_member)
  end
  return named
end

---The files that an index lists for the wanted arrays, and the names to read from each.
---@param index ffi.cdata*
---@param only string[]?
---@param fail tnp.io.Fail
---@return string[] shards, table<string, string[]> names_in
local function list_shards(index, only, fail)
  local shard_of, names, shards, names_in = read_strings(index), {}, {}, {}
  for name in raw_pairs(shard_of) do
    names[#names + 1] = name
  end
  table.sort(names)
  for _, name in ipairs(only or names) do
    if shard_of[name] == nil then fail_missing(name, names, fail) end
    local shard = shard_of[name] or ""
    -- A downloaded index must not lead to the user's other files.
    if ("/" .. shard .. "/"):find "[/\\]%.?%.?[/\\]" or shard:find "[%z:]" then
      fail("the shard of %s must be a file in the index's folder, not %q", errors.show(name), shard)
    end
    if not names_in[shard] then
      shards[#shards + 1], names_in[shard] = shard, {}
    end
    table.insert(names_in[shard], name)
  end
  return shards, names_in
end

---@param archive ffi.cdata*
---@param wanted tnp.io.Wanted
---@param fail tnp.io.Fail
---@return any loaded, table<string, string> metadata
local function read_archive(archive, wanted, fail)
  local format = lib.tnp_archive_format(archive)
  if format == lib.TNP_SHARD_INDEX then fail "it is an index of shards, which only tnp.load can follow" end
  if format == lib.TNP_NPY then
    if wanted.only then fail "it holds one array with no name, so `only` does not apply" end
    return read_array(archive, 0, wanted.dtype, fail), {}
  end
  local metadata = {}
  for name, text in raw_pairs(read_strings(archive)) do
    metadata[name] = text or nil
  end
  return read_members(archive, wanted, fail), metadata
end

---Calls `read(archive, wanted, fail)` with the file open.
---@param path string
---@param wanted tnp.io.Wanted
---@param read fun(archive: ffi.cdata*, wanted: tnp.io.Wanted, fail: tnp.io.Fail): any, table
---@return any loaded, table<string, string> metadata
local function read_file(path, wanted, read)
  local fail = handles.check_path(path)
  local function open(slot) return lib.tnp_archive_open(path, slot) end
  return handles.with("archive", fail, open, function(archive) return read(archive, wanted, fail) end)
end

---@param index ffi.cdata*
---@param folder string
---@param wanted tnp.io.Wanted
---@param fail tnp.io.Fail
---@return table<string, tnp.Array> named, table<string, string> metadata
local function read_shards(index, folder, wanted, fail)
  local shards, names_in = list_shards(index, wanted.only, fail)
  local named, metadata = {}, {}
  for _, shard in ipairs(shards) do
    local part, strings =
      read_file(folder .. shard, { only = names_in[shard], dtype = wanted.dtype }, read_archive)
    for name, x in raw_pairs(part) do
      named[name] = x
    end
    for name, text in raw_pairs(strings) do
      metadata[name] = text
    end
  end
  return named, metadata
end

---@param only any
---@param dtype any
---@return tnp.io.Wanted
local function parse_wanted(only, dtype)
  if type(only) == "string" then only = { only } end
  if type(only) ~= "nil" and type(only) ~= "table" then
    errors.raise("`only` must be a list of names, not %s", errors.show(only))
  end
  dtype = dtype and dtypes.parse(dtype)
  if dtype and dtype.kind ~= "f" then
    errors.raise("`dtype` converts the float arrays, so it must be a float type, not %s", dtype)
  end
  return { only = only, dtype = dtype }
end

takes.load = "path, only?, *, dtype?, metadata?"
---Loads an .npy file as an array. Loads an .npz or safetensors file, or an index of safetensors shards,
---as a table of arrays by name.
---
---    tnp.savez("model.npz", { weights = tnp.ones(3), bias = tnp.zeros(1) })
---    print(tnp.load("model.npz").weights) --> [1. 1. 1.]
---@param path string
---@param only? string[]|table the names to load; all by default
---@param dtype? tnp.DTypeLike the type to convert float arrays to; by default each keeps its own
---@param metadata? boolean true to also return a safetensors file's metadata; false by default
---@return any arrays
---@return table<string, string>? metadata
function M.load(path, only, dtype, metadata)
  local loaded, strings = read_file(path, parse_wanted(only, dtype), function(archive, wanted, fail)
    if lib.tnp_archive_format(archive) ~= lib.TNP_SHARD_INDEX then
      return read_archive(archive, wanted, fail)
    end
    return read_shards(archive, path:match "^.*[/\\]" or "", wanted, fail)
  end)
  if metadata then return loaded, strings end
  return loaded
end

takes.loads = "bytes, only?, *, dtype?, metadata?"
---As `load`, from a string that holds a file's contents.
---
---    tnp.save("counts.npy", tnp.arange(3))
---    local bytes = assert(io.open("counts.npy", "rb")):read "*a"
---    print(tnp.loads(bytes)) --> [0 1 2]
---@param bytes string
---@param only? string[]|table the names to load; all by default
---@param dtype? tnp.DTypeLike the type to convert float arrays to; by default each keeps its own
---@param metadata? boolean true to also return a safetensors file's metadata; false by default
---@return any arrays
---@return table<string, string>? metadata
function M.loads(bytes, only, dtype, metadata)
  local wanted, fail = parse_wanted(only, dtype), handles.check_bytes(bytes)
  local function open(slot) return lib.tnp_archive_open_bytes(bytes, #bytes, slot) end
  local function read(archive) return read_archive(archive, wanted, fail) end
  local loaded, strings = handles.with("archive", fail, open, read)
  if metadata then return loaded, strings end
  return loaded
end

return M
