-- Limiting the size of a tree of gradients.
local api = require "tnp.base.api"
local arguments = require "tnp.array.arguments"
local dtypes = require "tnp.runtime.dtypes"
local errors = require "tnp.base.errors"
local ops = require "tnp.primitives"
local storage = require "tnp.runtime.storage"
local tree = require "tnp.runtime.tree"

---@class tnp.optim
local M, takes = api.module()

---@param x tnp.Array
---@return tnp.Array
local function wide(x) return ops.cast(x, dtypes.promote(dtypes.of(x), dtypes.float32)) end

---The 2-norm of all the elements. Dividing by the greatest first keeps the squares from overflowing.
---@param leaves tnp.Array[] at least one, and none empty
---@return tnp.Array
local function global_norm(leaves)
  local peak, squares = 1, 0 ---@type any, any
  for _, leaf in ipairs(leaves) do
    peak = ops.maximum(ops.stop_gradient(ops.max(ops.absolute(wide(leaf)))), peak)
  end
  for _, leaf in ipairs(leaves) do
    local x = wide(leaf)
    squares = ops.sum((x / ops.cast(peak, dtypes.of(x))) ^ 2) + squares
  end
  local is_zero = ops.equal(squares, 0) -- where the root's infinite slope would make a derivative NaN
  return ops.where(is_zero, 0, ops.sqrt(ops.where(is_zero, 1, squares))) * peak
end

takes.clip_by_global_norm = "gradients, max_norm"
---Scales all the gradients by one factor, so that the 2-norm of all their elements is at most `max_norm`.
---
---    local clipped = tnp.optim.clip_by_global_norm({ w = tnp.array { 3 }, b = tnp.array { 4 } }, 1)
---    print(clipped.w, clipped.b) --> [0.6]  [0.8]
---@param gradients tnp.Tree
---@param max_norm number|tnp.Array
---@return tnp.Tree
function M.clip_by_global_norm(gradients, max_norm)
  local leaves, limit = {}, arguments.ranked(arguments.real(max_norm), "max_norm", 0, 0)
  limit = ops.checked(ops.greater(limit, 0), limit, "max_norm must be positive")
  tree.zip(gradients, gradients, "gradients", function(leaf, _, path)
    if type(leaf) == "number" or storage.is_array(leaf) and dtypes.of(leaf).kind ~= "f" then
      errors.raise("%s must be a float array, not %s", path, errors.show(leaf))
    end
    if storage.is_array(leaf) and leaf._size > 0 then leaves[#leaves + 1] = leaf end
  end)
  if #leaves == 0 then return tree.map_arrays(ops.copy, gradients) end
  local norm = global_norm(leaves)
  limit = ops.cast(limit, dtypes.of(norm))
  local is_within = ops.less_equal(norm, limit)
  local factor = ops.where(is_within, 1, limit / ops.where(is_within, 1, norm))
  return tree.map_arrays(function(leaf)
    return ops.widened(function(x) return x * ops.cast(factor, dtypes.of(x)) end, leaf)
  end, gradients)
end

return M
