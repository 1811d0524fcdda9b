-- Loads libtnp_mpi, and with it MPI, when a script first asks for the world.
local errors = require "tnp.base.errors"
local ffi = require "ffi"
local libtnp_path = require "tnp.base.library_path"

local library = {}

---@type any
local mpi

---@return any
function library.load()
  if mpi then return mpi end
  local path = libtnp_path:gsub("[^/\\]*$", "libtnp_mpi.so", 1)
  local loaded, result = pcall(ffi.load, path)
  if not loaded then
    errors.raise(
      "cannot load libtnp_mpi; install MPI, such as libopenmpi-dev, and build tnp again (%s)",
      result
    )
  end
  mpi = result
  return mpi
end

---A whole number that is the same on every rank for the same text.
---@param text string
---@return number
function library.digest(text) return mpi.tnp_mpi_digest(text, #text) end

return library
