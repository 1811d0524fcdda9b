-- Sorting, and searching what is sorted.
local api = require "tnp.api"
local arguments = require "tnp.numpy.arguments"
local convert = require "tnp.convert"
local ops = require "tnp.primitives"

---@class tnp
local M, takes = api.module()

---@alias tnp.Sort fun(a: tnp.ArrayLike, axis?: tnp.Axis|false, kind?: string, stable?: boolean): tnp.Array

local KINDS = { "stable", "quicksort", "mergesort", "heapsort" }

---A stable sort is a valid answer to every request, so `kind` and `stable` change nothing.
---@param sort fun(x: tnp.Array, axis: integer): tnp.Array
---@return tnp.Sort
local function sorting(sort)
  return function(a, axis, kind, stable)
    arguments.choice(kind, "kind", KINDS)
    arguments.flag(stable, "stable")
    a = convert.asarray(a)
    if axis == false then return sort(ops.ravel(a), 1) end
    return sort(a, arguments.axis(axis, a._ndim, -1))
  end
end

takes.sort = "a, axis?, kind?, stable?"
---A sorted copy, along the last axis by default, with NaN last. An axis of false flattens first.
---@type tnp.Sort
M.sort = sorting(ops.sort)

takes.argsort = takes.sort
---The positions that would sort the array. Equal elements keep their order.
---@type tnp.Sort
M.argsort = sorting(ops.argsort)

return M
