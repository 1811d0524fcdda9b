-- Checks of each kernel family, at sizes on either side of where its method changes.
local compare = require "tests.backends.vulkan.compare"
local ops = require "tnp.primitives"
local tnp = require "tnp"

local noise, positions, run = compare.noise, compare.positions, compare.run

local checks = {}

-- `more` is the types that only a long run adds.
local function check(name, types, more, body)
  for _, list in ipairs { types, more } do
    for dtype in list:gmatch "%S+" do
      local label = name .. " of " .. dtype
      local function on(gpu)
        body(
          dtype,
          function(fn, arguments, tolerance)
            run(gpu, ("%s %s"):format(label, arguments[1].shape), fn, arguments, tolerance)
          end
        )
      end
      table.insert(checks, { label, on, long = list == more })
    end
  end
end

local OTHER_TYPES = "int8 uint16 uint64 float64 complex64 complex128"

-- Whole numbers whose sums are exact in any order.
local function whole(shape, dtype, seed)
  if tnp[dtype].kind ~= "c" then return noise(shape, dtype, seed, 4) end
  return ops.cast(ops.complex(whole(shape, "float64", seed), whole(shape, "float64", 50)), tnp[dtype])
end

local function with_nans(x)
  if x.dtype.kind ~= "f" and x.dtype.kind ~= "c" then return x end
  return ops.where(noise(x.shape, "int32", 9, 40):eq(0), tnp.array(0 / 0, x.dtype), x)
end

check("copies", "float32 bool", "float16 int64 complex128", function(dtype, agree)
  for _, shape in ipairs { { 3, 5, 7 }, { 2, 70, 45 }, { 33, 3, 130 } } do
    agree(
      function(x) return ops.copy(ops.transpose(x, { 1, 3, 2 })), ops.copy(x.T) end,
      { noise(shape, dtype) }
    )
    agree(
      function(x) return ops.concatenate({ x["::-1, ::2"], x[":, 2::2, ::-1"] }, 2) end,
      { noise(shape, dtype) }
    )
  end
end)

check("writes that leave their neighbours", "bool", "float16 uint8", function(dtype, agree)
  agree(function(x, y)
    x = x:copy()
    x["2:1000:3"] = y["1:333"]
    return x
  end, { noise({ 1001 }, dtype), noise({ 1001 }, dtype, 1) })
end)

check("counting", "int64", "", function(dtype, agree)
  agree(function(x) return ops.iota(x.size, x) * (2 ^ 32 + 1) + x end, { noise({ 70001 }, dtype) })
end)

local REDUCED = { { 1, 1 }, { 3, 7 }, { 130, 5 }, { 600, 33 }, { 2, 8193 }, { 20011, 3 } }

check("sums", "float32 bool", "int32 int64 " .. OTHER_TYPES, function(dtype, agree)
  for _, shape in ipairs(REDUCED) do
    agree(
      function(x) return ops.sum(x, { 1 }), ops.sum(x["::-1"], { 2 }), ops.sum(x.T) end,
      { whole(shape, dtype) }
    )
  end
  agree(function(x) return ops.sum(x, { 1, 3 }), ops.sum(x, { 2, 4 }) end, { whole({ 5, 6, 7, 8 }, dtype) })
end)

check("zeros that a driver could fold away", "float32", "float64", function(dtype, agree)
  local values = tnp.array({ { -0.0, -0.0 }, { math.huge, 0 } }, dtype)
  agree(function(x) return ops.sum(x, { 2 }), ops.prod(x[2], nil, false, tnp.complex64) end, { values })
end)

check("products", "float32", "int32 " .. OTHER_TYPES, function(dtype, agree)
  agree(
    function(x) return ops.prod(x, { 2 }), ops.cumprod(x, 2) end,
    { whole({ 40, 9 }, dtype) },
    { units = 1 }
  )
end)

check("extremes", "float32", "bool int32 int64 " .. OTHER_TYPES, function(dtype, agree)
  for _, shape in ipairs(REDUCED) do
    for _, x in ipairs { noise(shape, dtype), with_nans(whole(shape, dtype)) } do
      agree(function(y) return ops.max(y, { 1 }), ops.min(y, { 2 }) end, { x })
      agree(function(y) return ops.argmax(y, { 1 }), ops.argmax(y, { 2 }), ops.argmin(y, { 2 }) end, { x })
    end
  end
end)

check("cumulative sums", "float32 int64", "bool " .. OTHER_TYPES, function(dtype, agree)
  for _, shape in ipairs(REDUCED) do
    agree(function(x) return ops.cumsum(x, 1), ops.cumsum(x[":, ::-1"], 2) end, { whole(shape, dtype) })
  end
  agree(function(x) return ops.cumsum(x, 2) end, { whole({ 3, 700, 40 }, dtype) })
end)

check("sorts", "float32 int64", "bool " .. OTHER_TYPES, function(dtype, agree)
  for _, shape in ipairs { { 1, 1 }, { 2, 3 }, { 300, 17 }, { 3, 512 }, { 2, 5001 } } do
    local values = with_nans(whole(shape, dtype))
    agree(function(x) return ops.argsort(x, 1), ops.argsort(x, 2) end, { values })
    agree(function(x) return ops.sort(x["::-1"], 2) end, { noise(shape, dtype) })
  end
end)

check("gathers", "float32 bool", "float16 complex128", function(dtype, agree)
  local source = noise({ 300, 200 }, dtype)
  agree(function(x, at) return ops.gather(x, at, 1) end, { source, positions({ 500, 1 }, 300) })
  agree(function(x, at) return ops.gather(x["::-1"].T, at, 2) end, { source, positions({ 200, 9 }, 300) })
end)

check("scatters", "float32", "bool int32 int64 " .. OTHER_TYPES, function(dtype, agree)
  local function both(base, at, patch)
    return ops.scatter(base, at, patch, 1), ops.scatter_add(base, at, patch, 1)
  end
  -- The base's rows and columns, and how many rows are put into it.
  for _, case in ipairs { { 5, 3, 9 }, { 7, 30, 600 }, { 900, 2, 3000 }, { 2, 1, 66001 }, { 40000, 1, 50 } } do
    local rows, columns, count = unpack(case)
    agree(
      both,
      { whole({ rows, columns }, dtype), positions({ count, 1 }, rows), whole({ count, columns }, dtype, 1) }
    )
  end
end)

check("scatters of many long rows", "bool", "", function(dtype, agree)
  local arguments = { noise({ 90, 2100 }, dtype), positions({ 300, 1 }, 90), noise({ 300, 2100 }, dtype, 1) }
  agree(function(base, at, patch) return ops.scatter(base, at, patch, 1) end, arguments)
end)

check("matrix products", "float32", "bool int32 int64 " .. OTHER_TYPES, function(dtype, agree)
  local sizes = {
    { 1, 1, 1 },
    { 3, 5, 2 },
    { 1, 300, 70 },
    { 70, 9001, 1 },
    { 40, 1, 40 },
    { 33, 17, 47 },
    { 17, 5003, 20 },
  }
  for _, size in ipairs(sizes) do
    local rows, inner, columns = unpack(size)
    agree(ops.matmul, { whole({ rows, inner }, dtype), whole({ inner, columns }, dtype, 1) }, { units = 0.5 })
    local transposed = { whole({ inner, rows }, dtype), whole({ columns, inner }, dtype, 1) }
    agree(function(a, b) return ops.matmul(a.T, b["::-1"].T) end, transposed, { units = 0.5 })
  end
  agree(ops.matmul, { whole({ 3, 1, 20, 30 }, dtype), whole({ 4, 30, 40 }, dtype, 1) }, { units = 0.5 })
end)

check("products in large tiles", "", "float32 int32", function(dtype, agree)
  for _, size in ipairs { { 1000, 21, 1030 }, { 2000, 9, 2030 } } do
    agree(
      ops.matmul,
      { whole({ size[1], size[2] }, dtype), whole({ size[2], size[3] }, dtype, 1) },
      { units = 0.5 }
    )
  end
end)

check(
  "products that keep every bit",
  "float32",
  "float64",
  function(dtype, agree)
    agree(ops.matmul, { noise({ 40, 100 }, dtype), noise({ 100, 40 }, dtype, 1) }, { units = 16, scale = 4 })
  end
)

check("packs", "float32 bool float16", "bfloat16 int8 int16 float64 complex128", function(dtype, agree)
  local x = noise({ 3, 4104 }, dtype)
  -- Whole packs, a ragged end, a start that is not aligned, and a row that is broadcast.
  for _, range in ipairs { ":", ":12303", "2:" } do
    agree(function(y) return ops.maximum(ops.ravel(y)[range], y[1][1]) end, { x })
  end
  agree(function(y) return ops.maximum(y, y[2]), ops.maximum(y, y[":, :1"]) end, { x })
  agree(function(y) return ops.maximum(y, y.T) end, { noise({ 75, 75 }, dtype) })
  agree(function(y, at) return ops.gather(y, at, 1) end, { x, positions({ 5, 1 }, 3) })
end)

check("row programs", "float32", "float64", function(dtype, agree)
  local function centre(x, axis)
    local shifted = x - ops.max(x, { axis }, true)
    return shifted * 2 - ops.sum(shifted, { axis }, true), ops.argmin(shifted, { axis })
  end
  -- In registers, ragged, streamed, short, and side by side.
  for _, case in ipairs {
    { 40, 256, 2 },
    { 9, 1001, 2 },
    { 2, 9000, 2 },
    { 900, 20, 2 },
    { 13, 70, 1 },
    { 64, 128, 1 },
  } do
    agree(
      tnp.compile(function(x) return centre(x, case[3]) end),
      { whole({ case[1], case[2] }, dtype) },
      { units = 0.5 }
    )
  end
end)

check("shifts and joins", "float32", "int8 complex128", function(dtype, agree)
  local function stencil(x) return tnp.roll(x, 1, 1) + tnp.roll(x, -2, 2) + tnp.pad(x["2:-2, 2:-2"], 1) end
  agree(tnp.compile(stencil), { whole({ 150, 130 }, dtype) }, { units = 0.5 })
  local function sum_of_rows(x, at) return ops.sum(tnp.take(x, at, 1), { 2 }) end
  agree(tnp.compile(sum_of_rows), { whole({ 700, 32 }, dtype), positions({ 50, 20 }, 700) }, { units = 0.5 })
end)

check("products in tiles", "float32 float16", "bfloat16 int8 int64 float64 complex64", function(dtype, agree)
  local a, b = whole({ 136, 40 }, dtype), whole({ 40, 152 }, dtype, 1)
  local function each_layout(x, y) return ops.matmul(x, y), ops.matmul(ops.copy(x.T).T, ops.copy(y.T).T) end
  agree(tnp.compile(each_layout), { a, b }, { units = 0.5 })
  agree(tnp.compile(function(x, y) return ops.maximum(ops.matmul(x, y), y[1]) end), { a, b }, { units = 0.5 })
  agree(ops.matmul, { a["2:, 2:"], b["2:, 2:"] }, { units = 0.5 })
end)

check("convolutions", "float32", "float64", function(dtype, agree)
  -- Channels in packs and not, and enough windows for the filters' gradient to be taken in parts.
  for _, case in ipairs {
    { { 2, 9, 7, 8 }, { 3, 2, 4, 8 }, { groups = 2, stride = { 2, 1 }, dilation = { 1, 2 }, padding = 1 } },
    { { 2, 47, 47, 1 }, { 2, 2, 1, 3 }, {} },
  } do
    local function with_gradients(x, w)
      local features, pullback = tnp.vjp(
        function(images, filters) return tnp.nn.conv2d(images, filters, case[3]) end,
        x,
        w
      )
      return features, pullback(features)
    end
    agree(with_gradients, { whole(case[1], dtype), whole(case[2], dtype, 1) }, { units = 0.5 })
  end
end)

check("Fourier transforms", "float32", "float64", function(dtype, agree)
  -- Every radix, an odd real length, two steps, and a length that has no kernel.
  for _, shape in ipairs { { 6, 840 }, { 2, 15 }, { 1, 10000 }, { 11, 1 } } do
    local function both_ways(x)
      local spectrum = tnp.fft.rfft2(x)
      return spectrum, tnp.fft.ifft(spectrum, shape[2], 2, "forward") / shape[2] ^ 0.5
    end
    agree(both_ways, { noise(shape, dtype) }, { units = 16, scale = (shape[1] * shape[2]) ^ 0.5 })
  end
end)

check("fused programs", "float32", "int64", function(dtype, agree)
  local arguments = {}
  for i = 1, 9 do
    arguments[i] = whole({ 70, 300 }, dtype, i)
  end
  local function mix(a, b, c, d, e, f, g, h, i) return (a + b) * (c - d) + ops.where(e:gt(f), g, h) * i end
  local function sum_too(...) return mix(...), ops.sum(mix(...) * 2, { 2 }) end
  agree(tnp.compile(mix), arguments, { units = 0.5 })
  agree(tnp.compile(sum_too), arguments, { units = 0.5 })
  local function layer(a, b, c, d) return ops.maximum(ops.matmul(a, b.T) + c[":, 1"], 0) * d[":, :70"] end
  agree(tnp.compile(layer), { unpack(arguments, 1, 4) }, { units = 0.5 })
  local function long_loops(a, b) return ops.sum(ops.remainder(a * 2 ^ 60, b * 2 + 1)) end
  agree(tnp.compile(long_loops), { unpack(arguments, 1, 2) })
end)

return checks
