-- The rules that choose the width of a histogram's bins from the values.
local arguments = require "tnp.array.arguments"
local dtypes = require "tnp.runtime.dtypes"
local ops = require "tnp.primitives"
local positions = require "tnp.array.positions"
local quantiles = require "tnp.numpy.quantiles"
local ranges = require "tnp.numpy.ranges"
local sorting = require "tnp.numpy.sorting"
local statistics = require "tnp.numpy.statistics"

local bin_rules = {}

local function log2(x) return math.log(x, 2) end

---Of the values, their number and their spread, and the ends of the range. 0 means one bin.
---@type table<string, fun(x: tnp.Array, n: integer, spread: number, low: number, high: number): number>
local WIDTHS = {}

function WIDTHS.sqrt(_, n, spread) return spread / math.sqrt(n) end
function WIDTHS.sturges(_, n, spread) return spread / (log2(n) + 1) end
function WIDTHS.rice(_, n, spread) return spread / (2 * n ^ (1 / 3)) end
function WIDTHS.scott(x, n) return (24 * math.sqrt(math.pi) / n) ^ (1 / 3) * statistics.std(x):item() end

function WIDTHS.fd(x, n)
  local quartiles = quantiles.percentile(x, { 25, 75 }):tolist()
  return 2 * (quartiles[2] - quartiles[1]) * n ^ (-1 / 3)
end

function WIDTHS.auto(...) return math.min(math.max(WIDTHS.fd(...), WIDTHS.sqrt(...) / 2), WIDTHS.sturges(...)) end

function WIDTHS.doane(x, n, spread)
  local deviation = statistics.std(x):item()
  if n <= 2 or deviation == 0 then return 0 end
  local skewness = statistics.mean(((x - statistics.mean(x)) / deviation) ^ 3):item()
  local standard_error = math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
  return spread / (1 + log2(n) + log2(1 + math.abs(skewness) / standard_error))
end

---The width whose cross-validated estimate of the squared error is least.
function WIDTHS.stone(x, n, spread, low, high)
  if n <= 1 or spread == 0 then return 0 end
  local sorted, best, least_risk = ops.sort(x, 1), 1, math.huge
  for count = 1, math.max(100, math.sqrt(n)) do
    local starts =
      sorting.searchsorted(sorted, ranges.linspace(low, high, count, false, false, dtypes.float64))
    local ends =
      ops.concatenate({ ops.narrow(starts, 1, 2, count - 1), ops.full({ 1 }, n + 1, dtypes.int64) }, 1)
    local shares = ops.cast(ends - starts, dtypes.float64) / n
    local risk = (2 - (n + 1) * ops.sum(shares * shares):item()) / (spread / count)
    if risk < least_risk then
      best, least_risk = count, risk
    end
  end
  return spread / best
end

local NAMES = { "auto", "fd", "doane", "scott", "stone", "rice", "sturges", "sqrt" }

---How many equal bins a rule puts between two ends.
---@param name string
---@param values tnp.Array
---@param low number
---@param high number
---@return integer
function bin_rules.count(name, values, low, high)
  local rule = WIDTHS[arguments.choice(name, "a rule for the bins", NAMES)]
  local x = ops.copy(ops.ravel(values), dtypes.float64, 0)
  x = ops.take(x, positions.of_true(ops.bitwise_and(ops.greater_equal(x, low), ops.less_equal(x, high))), 1)
  local width = #x > 0 and rule(x, #x, (ops.max(x) - ops.min(x)):item(), low, high) or 0
  if width == 0 then return 1 end
  return math.ceil((high - low) / (dtypes.of(values).inexact and width or math.max(width, 1)))
end

return bin_rules
