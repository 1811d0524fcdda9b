-- The core's open files: closing them whatever happens, and naming them in errors.
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local lib = require "tnp.base.ffi"

local handles = {}

---Keeps callbacks alive while their file is open, because the core points into the strings and arrays that
---they close over.
---@type table<function, function>
local in_use = {} -- luacheck: no unused

---Raises an error about one file, formatted as by `string.format`.
---@alias tnp.io.Fail fun(format: string, ...): any

---@param fail tnp.io.Fail
---@param status integer
function handles.check(fail, status)
  if status ~= lib.TNP_OK then fail("%s", ffi.string(lib.tnp_last_error())) end
end

---@param subject string
---@return tnp.io.Fail
function handles.fail_about(subject)
  return function(format, ...) return errors.raise("%s: %s", subject, format:format(...)) end
end

---@param bytes any
---@return tnp.io.Fail
function handles.check_bytes(bytes)
  if type(bytes) ~= "string" then
    errors.raise("expected a file's contents as a string, not %s", errors.show(bytes))
  end
  return handles.fail_about(("the string of %d bytes"):format(#bytes))
end

---@param path any
---@return tnp.io.Fail
function handles.check_path(path)
  if type(path) ~= "string" or path == "" or path:find("\0", 1, true) then
    errors.raise("the first argument must be the path of a file, not %s", errors.show(path))
  end
  return handles.fail_about(path)
end

---Opens a file with `open(slot)`, which stores its handle in `slot[0]`, and calls `use(handle)`. Closes the
---file even if that raises an error.
---@param kind "archive"|"text"|"image"|"output"
---@param fail tnp.io.Fail
---@param open fun(slot: ffi.cdata*): integer
---@param use fun(handle: ffi.cdata*): any, any
---@return any, any
function handles.with(kind, fail, open, use)
  local slot = ffi.new(("tnp_%s *[1]"):format(kind))
  handles.check(fail, open(slot))
  in_use[use] = open
  local ok, result, second = pcall(use, slot[0])
  in_use[use] = nil
  lib[("tnp_%s_close"):format(kind)](slot[0])
  if not ok then error(result, 0) end
  return result, second
end

---Replaces the file with what `write` writes, or leaves it as it was if that fails.
---@param path string
---@param gzip boolean
---@param write fun(output: ffi.cdata*, fail: tnp.io.Fail)
function handles.replace(path, gzip, write)
  local fail = handles.check_path(path)
  local function open(slot) return lib.tnp_output_open(path, gzip, slot) end
  handles.with("output", fail, open, function(output)
    write(output, fail)
    handles.check(fail, lib.tnp_output_commit(output))
  end)
end

return handles
