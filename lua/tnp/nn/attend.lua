-- Attention and its gradient as composites. core/binding/composites.h describes their operands.
local composite = require "tnp.transforms.composite"
local dtypes = require "tnp.runtime.dtypes"
local lib = require "tnp.base.ffi"
local normalizing = require "tnp.nn.normalizing"
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"
local storage = require "tnp.runtime.storage"

---The operands are q, k and v, then the lengths and the mask if there are any. Each has a first axis of
---batches. The mask has four axes, of which all but the last may have length 1.
---@class tnp.Attention
---@field scale number
---@field causal boolean
---@field lengths_at integer? the operand's position
---@field mask_at integer? likewise

---@param operands tnp.Array[]
---@param params tnp.Attention
---@return table
local function geometry(operands, params)
  local q, v = shapes.of(operands[1]), shapes.of(operands[3])
  local mask = params.mask_at and shapes.of(operands[params.mask_at]) or { 1, 1, 1 }
  local function step(axis) return mask[axis] > 1 and shapes.size(mask, axis + 1) or 0 end
  return {
    batches = q[1],
    heads = q[2],
    queries = q[3],
    depth = q[4],
    key_heads = v[2],
    keys = v[3],
    value_depth = v[4],
    causal = params.causal,
    has_lengths = params.lengths_at ~= nil,
    has_mask = params.mask_at ~= nil,
    mask_batch_step = step(1),
    mask_head_step = step(2),
    mask_query_step = step(3),
    scale = params.scale,
  }
end

---Merges the heads of `x` that share a head of `k` into one head with more rows (grouped-query attention).
---@param x tnp.Array
---@param k tnp.Array
---@return tnp.Array
local function by_key_head(x, k)
  local batches, heads, queries, width = unpack(shapes.of(x))
  local key_heads = shapes.length(k, 2)
  return ops.reshape(x, { batches, key_heads, heads / math.max(key_heads, 1) * queries, width })
end

---The product of each head of `x` with its head of `k`.
---@param x tnp.Array
---@param k tnp.Array
---@return tnp.Array
local function times_heads(x, k)
  local shape = shapes.splice(shapes.of(x), 4, 1, { shapes.length(k, 4) })
  return ops.reshape(ops.matmul(by_key_head(x, k), k), shape)
end

---@param operands tnp.Array[]
---@param params tnp.Attention
---@return tnp.Array scores, tnp.Array k, tnp.Array v with the keys that do not count set to 0
local function scores_of(operands, params)
  local q, mask, lengths = operands[1], operands[params.mask_at], operands[params.lengths_at]
  local k, v = ops.cast(operands[2], dtypes.of(q)), ops.cast(operands[3], dtypes.of(q))
  local queries, keys = shapes.length(q, 3), shapes.length(k, 3)
  local key, seen = ops.iota(keys, q), lengths and ops.pad_rank(lengths, 4, 2) or keys
  if lengths then
    local counts = ops.less(ops.expand_dims(key, 2), seen)
    k, v = ops.where(counts, k, 0), ops.where(counts, v, 0)
  end
  local scores = times_heads(q * params.scale, ops.matrix_transpose(k))
  if mask then scores = dtypes.of(mask).inexact and scores + mask or ops.where(mask, scores, -math.huge) end
  if params.causal then seen = ops.expand_dims(ops.iota(queries, q), 2) - (queries - 1) + seen end
  if params.causal or lengths then scores = ops.where(ops.less(key, seen), scores, -math.huge) end
  return scores, k, v
end

---@param operands tnp.Array[]
---@param params tnp.Attention
---@return tnp.Array[]
local function attend(operands, params)
  local scores, _, v = scores_of(operands, params)
  local peak = normalizing.peak_of(scores, { 4 })
  local weights = ops.exp(scores - peak)
  local sums = ops.sum(weights, { 4 }, true)
  sums = ops.where(ops.equal(sums, 0), 1, sums)
  return { times_heads(weights, v) / sums, ops.squeeze(ops.log(sums) + peak, 4) }
end

---@param operands tnp.Array[]
---@param params tnp.Attention
---@return tnp.Array[]
local function differentiate(operands, params)
  local g, log_sums, offsets = unpack(operands, #operands - 2)
  local scores, k, v = scores_of(operands, params)
  local weights = ops.exp(scores - ops.expand_dims(log_sums, 4))
  local by_scores = weights * (times_heads(g, ops.matrix_transpose(v)) - ops.expand_dims(offsets, 4))
  local function summed_over_rows(a, b)
    return ops.matmul(ops.matrix_transpose(by_key_head(a, k)), by_key_head(b, k))
  end
  return {
    times_heads(by_scores, k) * params.scale,
    summed_over_rows(by_scores, operands[1]) * params.scale,
    summed_over_rows(weights, g),
  }
end

---The batching rule: merges the mapped axis into the axis of batches, and runs the composite once.
---@param run fun(operands: tnp.Array[], params: tnp.Attention): tnp.Array[]
---@type fun(run: function, operands: tnp.Array[], mapped: boolean[], params: any, size: integer): tnp.Array[]
local function as_batches(run, operands, mapped, params, size)
  local batches, joined, results = shapes.length(operands[1], mapped[1] and 2 or 1), {}, {}
  for i, operand in ipairs(operands) do
    local rest = shapes.part(shapes.of(operand), mapped[i] and 3 or 2)
    if i == params.mask_at and not mapped[i] and shapes.length(operand, 1) == 1 then
      joined[i] = operand
    else
      local whole = ops.stretch(operand, shapes.join({ size, batches }, rest))
      joined[i] = ops.reshape(whole, shapes.join({ size * batches }, rest))
    end
  end
  for i, result in ipairs(run(joined, params)) do
    results[i] = ops.reshape(result, shapes.splice(shapes.of(result), 1, 1, { size, batches }))
  end
  return results
end

local attention, attention_gradient

attention_gradient = composite.define {
  name = "attention_gradient",
  kind = lib.TNP_ATTENTION_GRADIENT,
  struct = "attention",
  geometry = geometry,
  definition = differentiate,
  describe = function(operands, _, device)
    local results = {}
    for i = 1, 3 do
      results[i] = storage.placeholder(shapes.of(operands[i]), dtypes.of(operands[1]), device)
    end
    return results
  end,
  batch = function(...) return as_batches(attention_gradient, ...) end,
}

local derivative_with_scores = composite.derivative_of(attend)

attention = composite.define {
  name = "attention",
  kind = lib.TNP_ATTENTION,
  struct = "attention",
  geometry = geometry,
  definition = attend,
  describe = function(operands, _, device)
    local rows, dtype = shapes.part(shapes.of(operands[1]), 1, 3), dtypes.of(operands[1])
    local output = storage.placeholder(shapes.join(rows, { shapes.length(operands[3], 4) }), dtype, device)
    return { output, storage.placeholder(rows, dtype, device) }
  end,
  vjp = function(g, operands, results, params, wanted)
    -- A mask's gradient is that of the scores, which the kernel does not store. So use the definition.
    if wanted[params.mask_at] then return derivative_with_scores(g, operands, results, params, wanted) end
    local by_output = g[1] or ops.zeros_view(results[1])
    local offsets = ops.sum(by_output * results[1], { 4 })
    local more = { by_output, results[2], g[2] and offsets - g[2] or offsets }
    local gradients = attention_gradient(shapes.join(operands, more), params)
    return { gradients[1], ops.conform(gradients[2], operands[2]), ops.conform(gradients[3], operands[3]) }
  end,
  batch = function(...) return as_batches(attention, ...) end,
}

return attention
