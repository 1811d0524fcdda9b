-- Saves .npy, .npz and safetensors files.
local api = require "tnp.base.api"
local arrays = require "tnp.io.arrays"
local eager = require "tnp.runtime.eager"
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local handles = require "tnp.io.handles"
local lib = require "tnp.base.ffi"
local raw_pairs = require "tnp.base.raw_pairs"
local unicode = require "tnp.io.unicode"

---@class tnp
local M, takes = api.module()

local check = handles.check

---Both formats store names as UTF-8, and other readers reject anything else.
---@param name any
---@return boolean
local function is_storable(name) return unicode.is_utf8(name) and not name:find "%z" end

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
    if not is_storable(name) then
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
---
---    tnp.save("heights.npy", tnp.array { 1.6, 1.8 })
---    print(tnp.load "heights.npy") --> [1.6 1.8]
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
---
---    tnp.savez("run.npz", { steps = tnp.arange(3), loss = tnp.array { 9, 4, 1 } })
---    print(tnp.load("run.npz").loss) --> [9. 4. 1.]
---@param path string
---@param named table<string|integer, tnp.ArrayLike>
function M.savez(path, named) save_named(path, named, npz_writer(false)) end

takes.savez_compressed = "path, named"
---As `savez`, but compressed.
---
---    tnp.savez_compressed("mask.npz", { mask = tnp.zeros({ 100, 100 }, "bool") })
---    print(tnp.load("mask.npz").mask.shape) --> (100, 100)
---@param path string
---@param named table<string|integer, tnp.ArrayLike>
function M.savez_compressed(path, named) save_named(path, named, npz_writer(true)) end

---The metadata as a C array, sorted by name. It points into the table's strings, so the table must outlive
---it.
---@param metadata any
---@return ffi.cdata* entries, integer count
local function metadata_entries(metadata)
  if type(metadata) ~= "table" then
    errors.raise("`metadata` must be a table, not %s", errors.show(metadata))
  end
  local names = {}
  for name, text in raw_pairs(metadata) do
    if not (is_storable(name) and unicode.is_utf8(text)) then
      local format = "`metadata` holds only UTF-8 strings by name, but %s is %s; use tostring"
      errors.raise(format, errors.show(name), errors.show(text))
    end
    names[#names + 1] = name
  end
  table.sort(names)
  local entries = ffi.new("tnp_named_string[?]", #names)
  for i, name in ipairs(names) do
    entries[i - 1] = { name, metadata[name], #metadata[name] }
  end
  return entries, #names
end

takes.save_safetensors = "path, named, *, metadata?"
---Saves a table of arrays by name as a safetensors file.
---
---    tnp.save_safetensors("model.safetensors", { w = tnp.ones(2) }, { metadata = { epoch = "3" } })
---    local model, metadata = tnp.load("model.safetensors", { metadata = true })
---    print(model.w, assert(metadata).epoch) --> [1. 1.]  3
---@param path string
---@param named table<string|integer, tnp.ArrayLike>
---@param metadata? table strings by name, to store beside the arrays; none by default
function M.save_safetensors(path, named, metadata)
  save_named(
    path,
    named,
    function(output, names, values, count)
      return lib.tnp_write_safetensors(output, names, values, count, metadata_entries(metadata or {}))
    end
  )
end

return M
