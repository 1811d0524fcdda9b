-- Checks a case's derivatives against finite differences in float64, along a random direction.
-- A complex input is made from two real ones, so no convention about conjugates comes into it.
local cases = require "tests.oracle.cases"
local ffi = require "ffi"
local tensor = require "tests.oracle.tensor"
local tnp = require "tnp"

local I = ffi.new("complex", 0, 1)
local STEP = 1e-5
local RELATIVE_ERROR = 1e-6 -- far above truncation, STEP^2, and rounding, epsilon / STEP

-- Repeatable numbers between -1 and 1, none of them near 0.
local function noise(seed, count)
  local numbers = {}
  for i = 1, count do
    local unit = (math.sin(i * 12.9898 + seed * 78.233) * 43758.5453) % 1
    numbers[i] = unit < 0.5 and unit - 1 or unit
  end
  return numbers
end

local function is_finite(number) return math.abs(number) < math.huge end
local function is_variable(input) return tensor.is_inexact(input) and not input.discrete end

local function noise_like(t, seed)
  return tensor.to_array { dtype = "float64", shape = t.shape, values = noise(seed, tensor.size(t.shape)) }
end

-- The variable inputs as real float64 tensors. Extremes are replaced, and ties are broken. Unless
-- `jittered`, zeros, whole numbers and NaN stay, since those are where derivative rules go wrong.
local function draw_point(case, jittered)
  local point, seen = {}, {}
  for _, input in ipairs(case.inputs) do
    local width = tensor.width(input)
    for part = 1, is_variable(input) and width or 0 do
      local values = noise(#point, #input.values / width)
      for i, random in ipairs(values) do
        local value = input.values[(i - 1) * width + part]
        local size = math.abs(value)
        if size > 50 or (size > 0 and size < 1e-3) or (jittered and value ~= value) then value = random end
        if jittered or seen[value] then value = value + random / 50 end
        if value == value then seen[value] = true end
        values[i] = value
      end
      local layout = input.layout ~= "broadcast" and input.layout or nil
      point[#point + 1] = { dtype = "float64", shape = input.shape, values = values, layout = layout }
    end
  end
  return point
end

local function to_arrays(point, distance)
  local arrays = {}
  for p, t in ipairs(point) do
    local values = noise(-p, #t.values)
    for i, direction in ipairs(values) do
      values[i] = t.values[i] + distance * direction
    end
    arrays[p] = tensor.to_array(tensor.with(t, { values = values }))
  end
  return arrays
end

local function weighted_sum(results)
  local total = tnp.float64(0)
  local function add(result)
    if type(result) == "table" then
      for _, item in ipairs(result) do
        add(item)
      end
    elseif type(result) ~= "boolean" then
      local array = tnp.asarray(result)
      local t = { dtype = array.dtype.name, shape = { unpack(array.shape) } }
      if tensor.is_inexact(t) then total = total + tnp.sum(array.real * noise_like(t, 1)) end
      if tensor.is_complex(t) then total = total + tnp.sum(array.imag * noise_like(t, 2)) end
    end
  end
  add(results)
  return total
end

-- The case as a scalar function of a list of real arrays.
local function loss_of(case)
  local fn = cases.to_function(case)
  local constants = {}
  for i, input in ipairs(case.inputs) do
    constants[i] = not is_variable(input) and tensor.to_array(input)
  end
  return function(variables)
    local arguments, used = {}, 0
    for i, input in ipairs(case.inputs) do
      arguments[i] = constants[i] or variables[used + 1]
      if not constants[i] then used = used + tensor.width(input) end
      if not constants[i] and tensor.is_complex(input) then
        arguments[i] = arguments[i] + variables[used] * I
      end
    end
    return weighted_sum(fn(unpack(arguments)))
  end
end

-- The slope of `loss` at the point and its uncertainty, or nothing at a kink, a jump or a pole.
local function finite_difference(loss, point)
  local at = {}
  for steps = -2, 2 do
    local succeeded, value = pcall(loss, to_arrays(point, steps * STEP))
    at[steps] = succeeded and value:item()
    if not (succeeded and is_finite(at[steps])) then return end
  end
  local near, far = (at[1] - at[-1]) / (2 * STEP), (at[2] - at[-2]) / (4 * STEP)
  local kink = (4 * (at[1] + at[-1]) - (at[2] + at[-2]) - 6 * at[0]) / (2 * STEP)
  local allowed = RELATIVE_ERROR * (1 + math.abs(near) + math.abs(at[0]) / 100)
  if math.abs(near - far) < allowed and math.abs(kink) < allowed then return near, allowed end
end

-- The slope that a gradient predicts. What it says about a NaN input does not matter.
local function slope_of(gradients, point)
  local slope = 0
  for p, t in ipairs(point) do
    local gradient, direction = tensor.from_array(gradients[p]), noise(-p, #t.values)
    assert(table.concat(gradient.shape, " ") == table.concat(t.shape, " "), "a gradient has the wrong shape")
    for i, value in ipairs(t.values) do
      if value == value then slope = slope + gradient.values[i] * direction[i] end
    end
  end
  return slope
end

-- Returns whether the loss is smooth enough at the point to judge. Each way gives the slope.
local function check_slopes(loss, point, ways)
  local expected, allowed = finite_difference(loss, point)
  for _, way in ipairs(expected and ways or {}) do
    local succeeded, slope = pcall(way.slope, loss, to_arrays(point, 0), point)
    if not (succeeded and math.abs(slope - expected) <= 2 * allowed) then
      local spelled = {}
      for p, t in ipairs(point) do
        spelled[p] = tensor.spell_values(t, 20)
      end
      local report = "%s gives %s, but finite differences give %s, with the float inputs at %s"
      error(report:format(way.name, slope, expected, table.concat(spelled, ", ")), 0)
    end
  end
  return expected ~= nil
end

local function directions(point)
  local arrays = {}
  for p, t in ipairs(point) do
    arrays[p] = noise_like(t, -p)
  end
  return arrays
end

local function gradient_way(name, differentiate)
  return {
    name = name,
    slope = function(loss, arrays, point) return slope_of(differentiate(loss)(arrays), point) end,
  }
end

-- The last row's gradient, from a batch of two whose first row is elsewhere.
local function in_a_batch(differentiate)
  return function(arrays)
    local batch = tnp.tree.map(function(x) return tnp.stack { x * 0.999, x } end, arrays)
    return tnp.tree.map(function(x) return x[{ 2, "..." }] end, differentiate(batch))
  end
end

local REVERSE = gradient_way("grad", function(loss) return tnp.grad(loss) end)
local SECOND_ORDER = gradient_way("grad of grad", function(loss) return tnp.grad(loss) end)
local FORWARD = {
  name = "jvp",
  slope = function(loss, arrays, point)
    return select(2, tnp.jvp(loss, { arrays }, { directions(point) })):item()
  end,
}
local TRACED = {
  gradient_way("compile of grad", function(loss) return tnp.compile(tnp.grad(loss)) end),
  gradient_way("vmap of grad", function(loss) return in_a_batch(tnp.vmap(tnp.grad(loss))) end),
  gradient_way("grad of vmap", function(loss)
    return in_a_batch(tnp.grad(function(batch) return tnp.sum(tnp.vmap(loss)(batch)) end))
  end),
}

local function slope_function(loss, point)
  local along = directions(point)
  return function(arrays)
    local slope = tnp.float64(0)
    for p, gradient in ipairs(tnp.grad(loss)(arrays)) do
      slope = slope + tnp.sum(gradient * along[p])
    end
    return slope
  end
end

-- In the case's own types, each real variable's gradient has that variable's type.
local function check_types(case)
  local fn, arrays, argnums = cases.to_function(case), {}, {}
  for i, input in ipairs(case.inputs) do
    arrays[i] = tensor.to_array(input)
    if is_variable(input) and not tensor.is_complex(input) then argnums[#argnums + 1] = i end
  end
  for _, i in ipairs(argnums) do
    local gradient = tnp.grad(function(...) return weighted_sum(fn(...)) end, { argnums = i })(unpack(arrays))
    if gradient.dtype ~= arrays[i].dtype then
      error(("the gradient of input %d is %s"):format(i, gradient.dtype.name), 0)
    end
  end
end

local function has_inexact(node)
  if type(node) ~= "table" then return false end
  if not node.list then return tensor.is_inexact(node) and #node.values > 0 end
  for _, item in ipairs(node) do
    if has_inexact(item) then return true end
  end
  return false
end

return function(case)
  local point = draw_point(case, true)
  if #point == 0 or case.writes or not has_inexact(case.results) then return false end
  check_types(case)
  if case.code:find("tnp.inf", 1, true) then return false end
  -- A narrower type on the way would drown the differences in rounding.
  if case.code:find "float[13]" or case.code:find "complex64" then return false end

  local loss = loss_of(case)
  local at_special_values = check_slopes(loss, draw_point(case, false), { REVERSE })
  if not check_slopes(loss, point, { REVERSE, FORWARD, unpack(case.traced and {} or TRACED) }) then
    return at_special_values
  end
  check_slopes(slope_function(loss, point), point, { SECOND_ORDER })
  return true
end
