-- Truncated power series, whose coefficients are Lua numbers.
local series = {}

---The coefficients of the powers from 0 to `degree`, each made from the one before.
---@param first number
---@param degree integer
---@param ratio fun(power: integer): number of a coefficient to the one before it
---@return number[]
function series.by_ratio(first, degree, ratio)
  local coefficients = { first }
  for power = 1, degree do
    coefficients[power + 1] = coefficients[power] * ratio(power)
  end
  return coefficients
end

---@param coefficients number[] the lowest power first; at least two
---@param x tnp.Array
---@return tnp.Array
function series.sum(coefficients, x)
  local total = coefficients[#coefficients] * x + coefficients[#coefficients - 1]
  for i = #coefficients - 2, 1, -1 do
    total = total * x + coefficients[i]
  end
  return total
end

return series
