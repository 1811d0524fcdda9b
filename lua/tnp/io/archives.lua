-- Files of arrays: .npy, .npz and safetensors.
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

local UTF8_CHARACTERS = {
  "[\1-\127]",
  "[\194-\223][\128-\191]",
  "\224[\160-\191][\128-\191]",
  "[\225-\236\238\239][\128-\191][\128-\191]",
  "\237[\128-\159][\128-\191]",
  "\240[\144-\191][\128-\191][\128-\191]",
  "[\241-\243][\128-\191][\128-\191][\128-\191]",
  "\244[\128-\143][\128-\191][\128-\191]",
}

---Both formats store names as UTF-8, and other readers reject anything else.
---@param name string
---@return boolean
local function is_utf8(name)
  for _, character in ipairs(UTF8_CHARACTERS) do
    name = name:gsub(character, " ")
  end
  return not name:find "[^ ]"
end

---The names in order, and their arrays. The entries of a list are arr_0, arr_1, ..., as in NumPy.
---@param named any
---@return string[] names, tnp.Array[] values
local function split_named(named)
  if type(named) ~= "table" then
    errors.raise("expected a table of arrays by name, such as { x = x }, not %s", errors.show(named))
  end
  local names, keys = {}, {}
  for key in raw_pairs(named) do
    local name = type(key) == "number" and key >= 1 and key % 1 == 0 and "arr_" .. key - 1 or key
    if type(name) ~= "string" or not is_utf8(name) then
      errors.raise("an array's name must be UTF-8 text, not %s", errors.show(key))
    end
    if keys[name] then errors.raise("two arrays would be named %q", name) end
    names[#names + 1], keys[name] = name, key
  end
  table.sort(names)

  local values = {}
  for i, name in ipairs(names) do
    values[i] = arrays.to_save(named[keys[name]], ("%q"):format(name))
  end
  return names, values
end

---@param path string
---@param named table
---@param write fun(output, names, arrays, count): integer
local function save_named(path, named, write)
  handles.check_path(path)
  local names, values = split_named(named)
  handles.replace(path, false, function(output, fail)
    local c_names = ffi.new("const char *[?]", #names, names)
    check(fail, write(output, c_names, eager.pointers_to(values), #names))
  end)
end

takes.save = "path, x"
---Saves one array as an .npy file.
---@param path string
---@param x tnp.ArrayLike
function M.save(path, x)
  handles.check_path(path)
  x = arrays.to_save(x, "the second argument")
  handles.replace(path, false, function(output, fail) check(fail, lib.tnp_write_npy(output, x)) end)
end

---@param compress boolean
local function npz_writer(compress)
  return function(output, names, values, count)
    return lib.tnp_write_npz(output, names, values, count, compress)
  end
end

takes.savez = "path, named"
---Saves a table of arrays by name as an .npz file.
---@param path string
---@param named table<string|integer, tnp.ArrayLike>
function M.savez(path, named) save_named(path, named, npz_writer(false)) end

takes.savez_compressed = "path, named"
---As `savez`, with the arrays deflated.
---@param path string
---@param named table<string|integer, tnp.ArrayLike>
function M.savez_compressed(path, named) save_named(path, named, npz_writer(true)) end

takes.save_safetensors = "path, named"
---Saves a table of arrays by name as a safetensors file.
---@param path string
---@param named table<string|integer, tnp.ArrayLike>
function M.save_safetensors(path, named) save_named(path, named, lib.tnp_write_safetensors) end

---@param archive ffi.cdata*
---@param index integer from 0
---@param fail tnp.io.Fail
---@return tnp.Array
local function read_array(archive, index, fail)
  local stored = ffi.new "tnp_stored_array" --[[@as any]]
  check(fail, lib.tnp_archive_select(archive, index, stored))
  local shape = {}
  for axis = 1, stored.ndim do
    shape[axis] = tonumber(stored.shape[axis - 1])
  end
  local x = memory.allocate(shape, dtypes.by_code[stored.dtype])
  check(fail, lib.tnp_archive_read(archive, arrays.data(x)))
  return arrays.deliver(x, dtypes.of(x), stored.transposed ~= 0)
end

---@param archive ffi.cdata*
---@param fail tnp.io.Fail
---@return string[] names, table<string, integer> indices
local function list_members(archive, fail)
  local names, indices = {}, {}
  for index = 0, lib.tnp_archive_count(archive) - 1 do
    local name = ffi.string(lib.tnp_archive_name(archive, index))
    if indices[name] then fail("it has two arrays named %s", errors.show(name)) end
    names[index + 1], indices[name] = name, index
  end
  return names, indices
end

---@param archive ffi.cdata*
---@param only string[]?
---@param fail tnp.io.Fail
---@return tnp.Array|table<string, tnp.Array>
local function read_archive(archive, only, fail)
  if lib.tnp_archive_count(archive) == 1 and lib.tnp_archive_name(archive, 0) == nil then
    if only then fail "it holds one array with no name, so `only` does not apply" end
    return read_array(archive, 0, fail)
  end

  local names, indices = list_members(archive, fail)
  local hint = #names > 1 and not only and " (to load just the others, list them in `only`)" or ""
  local named = {}
  for _, name in ipairs(only or names) do
    if not indices[name] then
      fail("it has no array %s, among %s", errors.show(name), arrays.show_names(names))
    end
    named[name] = read_array(
      archive,
      indices[name],
      function(format, ...) return fail("%s: %s%s", errors.show(name), format:format(...), hint) end
    )
  end
  return named
end

---@param open fun(slot: ffi.cdata*): integer
---@param only any
---@param fail tnp.io.Fail
local function load_from(open, only, fail)
  if type(only) == "string" then only = { only } end
  if type(only) ~= "nil" and type(only) ~= "table" then
    errors.raise("`only` must be a list of names, not %s", errors.show(only))
  end
  return (handles.with("archive", fail, open, function(archive) return read_archive(archive, only, fail) end))
end

takes.load = "path, only?"
---Loads an .npy file as an array, or an .npz or safetensors file as a table of arrays by name.
---@param path string
---@param only? string[] the names to load, when not all
---@return any
function M.load(path, only)
  local fail = handles.check_path(path)
  return load_from(function(slot) return lib.tnp_archive_open(path, slot) end, only, fail)
end

takes.loads = "bytes, only?"
---As `load`, from a file's contents.
---@param bytes string
---@param only? string[]
---@return any
function M.loads(bytes, only)
  if type(bytes) ~= "string" then
    errors.raise("expected a file's contents as a string, not %s", errors.show(bytes))
  end
  local function fail(format, ...)
    return errors.raise("the string of %d bytes: %s", #bytes, format:format(...))
  end
  return load_from(function(slot) return lib.tnp_archive_open_bytes(bytes, #bytes, slot) end, only, fail)
end

return M
