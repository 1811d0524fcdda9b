-- Tests of fit. Each fails for a true sample about once in 10,000 seeds.
local ffi = require "ffi"

ffi.cdef "double erfc(double); double lgamma(double);"

local statistics = {}

local NORMAL_QUANTILE = 3.89 -- two-sided
local KOLMOGOROV_QUANTILE = 2.23

function statistics.normal_cdf(x) return ffi.C.erfc(-x / math.sqrt(2)) / 2 end

function statistics.poisson_pmf(k, mean) return math.exp(k * math.log(mean) - mean - ffi.C.lgamma(k + 1)) end

-- Kolmogorov and Smirnov's test, against a continuous distribution function.
function statistics.assert_follows(sample, cdf)
  local sorted, distance = {}, 0
  for i, value in ipairs(sample) do
    sorted[i] = value
  end
  table.sort(sorted)
  for i, value in ipairs(sorted) do
    distance = math.max(distance, i / #sorted - cdf(value), cdf(value) - (i - 1) / #sorted)
  end
  local statistic = distance * math.sqrt(#sorted)
  assert(
    #sorted >= 1000 and statistic < KOLMOGOROV_QUANTILE,
    ("the largest gap scores %.2f"):format(statistic)
  )
end

-- Pearson's test, against a table of each outcome's probability. Rare outcomes share one cell.
function statistics.assert_frequencies(sample, probabilities)
  local counts = {}
  for _, outcome in ipairs(sample) do
    assert((probabilities[outcome] or 0) > 0, ("%s cannot occur"):format(outcome))
    counts[outcome] = (counts[outcome] or 0) + 1
  end
  local statistic, freedom, rare_count, rare_expected = 0, -1, 0, 0
  for outcome, probability in pairs(probabilities) do
    local count, expected = counts[outcome] or 0, probability * #sample
    if expected < 10 then
      rare_count, rare_expected = rare_count + count, rare_expected + expected
    else
      statistic, freedom = statistic + (count - expected) ^ 2 / expected, freedom + 1
    end
  end
  statistic = statistic + (rare_count - rare_expected) ^ 2 / math.max(rare_expected, 10)
  -- Wilson and Hilferty: the cube root of a chi-squared variable is nearly normal.
  local variance = 2 / (9 * freedom)
  local score = ((statistic / freedom) ^ (1 / 3) - 1 + variance) / math.sqrt(variance)
  assert(
    score < NORMAL_QUANTILE,
    ("chi-squared is %.1f with %d degrees of freedom"):format(statistic, freedom)
  )
end

-- For two samples that are uniform on [0, 1): their pairs fill a grid evenly.
function statistics.assert_independent(first, second)
  local cells, probabilities = {}, {}
  for i = 1, math.min(#first, #second) do
    cells[i] = 8 * math.floor(8 * first[i]) + math.floor(8 * second[i])
  end
  for cell = 0, 63 do
    probabilities[cell] = 1 / 64
  end
  statistics.assert_frequencies(cells, probabilities)
end

-- For a count of independent trials.
function statistics.assert_count(count, trials, probability)
  local expected = trials * probability
  local score = (count - expected) / math.sqrt(expected * (1 - probability))
  assert(math.abs(score) < NORMAL_QUANTILE, ("counted %d, expecting %.0f"):format(count, expected))
end

return statistics
