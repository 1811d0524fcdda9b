-- Arrays in awkward layouts whose elements are known by formula, and checks of whole results. None of
-- it goes through a kernel.
local ffi = require "ffi"
local tnp = require "tnp"

local grids = {}

local INEXACT_C_TYPES = { float32 = "float", float64 = "double", complex128 = "complex double" }

-- Every grid has three axes. Each layout lists them from the slowest in memory to the fastest, and may
-- leave gaps after rows, step along the fastest axis, or stand still along some axes.
grids.layouts = {
  contiguous = { 1, 2, 3 },
  padded = { 1, 2, 3, gap = 3 },
  transposed = { 1, 3, 2 },
  rotated = { 3, 2, 1 },
  stepped = { 1, 2, 3, step = 2 },
  reversed = { 1, 2, 3, step = -1 },
  row = { 3 },
  column = { 1, 2 },
  scalar = {},
}

-- Last axes that are short, that leave a tail after whole vectors, and that take several tiles.
grids.shapes = {
  { 1, 1, 1 },
  { 1, 700, 2 },
  { 2, 333, 3 },
  { 1, 65, 4 },
  { 90, 3, 3 },
  { 3, 50, 10 },
  { 2, 17, 33 },
  { 1, 130, 67 },
  { 1, 3, 4099 },
}

function grids.each_point(shape, visit)
  for i = 0, shape[1] - 1 do
    for j = 0, shape[2] - 1 do
      for k = 0, shape[3] - 1 do
        visit(i, j, k)
      end
    end
  end
end

local function strides_of(shape, layout)
  local strides, step = { 0, 0, 0 }, layout.step or 1
  local span = math.abs(step)
  for position = #layout, 1, -1 do
    strides[layout[position]] = span
    span = span * shape[layout[position]] + (layout.gap or 0)
  end
  if step > 0 then return strides, span, 0 end
  strides[3] = step
  return strides, span, shape[3] - 1
end

-- Returns an array of small whole numbers, and a function that gives its element at (i, j, k) from 0.
function grids.make(shape, layout, dtype, seed)
  local strides, span, start = strides_of(shape, layout)
  local c_type = INEXACT_C_TYPES[dtype] or dtype .. "_t"
  local items = ffi.new(c_type .. "[?]", span)
  local function value_at(offset) return (offset * offset + offset * 31 + (seed or 0) * 7) % 101 % 11 end
  for offset = 0, span - 1 do
    items[offset] = value_at(offset)
  end
  local size = ffi.sizeof(c_type)
  local array = tnp.from_pointer(items + start, shape, dtype, {
    strides = { strides[1] * size, strides[2] * size, strides[3] * size },
    owner = items,
  })
  return array,
    function(i, j, k) return value_at(start + i * strides[1] + j * strides[2] + k * strides[3]) end
end

-- Asserts that a contiguous result with three axes holds `expected(i, j, k)`.
function grids.check(result, expected, label)
  local items, offset = result:data(), 0
  grids.each_point(result.shape, function(i, j, k)
    local actual, wanted = tonumber(items[offset]), expected(i, j, k)
    if actual ~= wanted then
      error(("%s: %s, not %s, at (%d, %d, %d) of %s"):format(label, actual, wanted, i, j, k, result.shape))
    end
    offset = offset + 1
  end)
end

-- Calls `visit(shape, layout, name)` for every pair.
function grids.each(visit)
  for _, shape in ipairs(grids.shapes) do
    for name, layout in pairs(grids.layouts) do
      visit(shape, layout, name)
    end
  end
end

return grids
