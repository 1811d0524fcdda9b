-- A little of everything that tnp does, with answers that are known exactly.
local tnp = require "tnp"

local function expect(what, expected, actual)
  if tnp.item(actual) ~= expected then error(("%s is %s, not %s"):format(what, actual, expected), 2) end
end

local function sum_of_squares(x) return tnp.sum(x * x) end

local workload = {}

function workload.eager(side)
  local count = side * side
  local x = tnp.arange(count):astype(tnp.float64):reshape(side, side)
  local total = count * (count - 1) / 2
  expect("the sum", 2 * total, (x + x.T):sum())
  expect("the product", side * total, tnp.matmul(x, tnp.ones { side, side }):sum())
  expect("the last sorted", count - 1, tnp.sort(x.T:reshape(-1))[-1])
  expect("the last running sum", total, tnp.cumsum(x:reshape(-1))[-1])
  expect("the largest joined", count, tnp.concatenate({ x, x + 1 }, 2):max())
  expect("the gathered", count - 1, x[{ { 1, -1 } }][{ 2, -1 }])
  x:assign_add(x.T)
  expect("the sum after a write", 2 * total, x:sum())
end

function workload.transformed(side)
  local x = tnp.ones { side, side }
  expect("the gradient", 2 * x.size, tnp.grad(sum_of_squares)(x):sum())

  local step = tnp.compile(function(state)
    state:assign_add(tnp.vectorized_map(tnp.grad(sum_of_squares), state))
    local total = tnp.scan(function(sum, row) return sum + row:sum() end, tnp.float64(0), state)
    return total + tnp.matmul(state, state):max()
  end)
  expect("the first step", 3 * x.size + 9 * side, step(x))
  expect("the second step", 9 * x.size + 81 * side, step(x))
end

-- Large enough for the kernels to use their threads.
function workload.run()
  workload.eager(400)
  workload.transformed(400)
  return "passed"
end

return workload
