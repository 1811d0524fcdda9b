-- Convolution by every method of its kernels. The oracle has the small cases.
local support = require "tests.science.support"
local tnp = require "tnp"

local nn = tnp.nn

describe("conv2d", function()
  local windows = require "tnp.nn.windows"

  local function by_taps(x, w, options)
    local stride, dilation, groups = options.stride or 1, options.dilation or 1, options.groups or 1
    local sweeps = windows.sweeps(x, w.shape, { stride, stride }, options.padding, { dilation, dilation })
    local filters, total = w:reshape(-1, w.shape[3], groups, w.shape[4] / groups), 0
    for i, tap in ipairs(windows.taps(windows.padded(x, sweeps, 0), sweeps)) do
      total = total + tnp.einsum("pgi,igo->pgo", tap:reshape(-1, groups, w.shape[3]), filters[i])
    end
    return total:reshape(-1, sweeps[1].count, sweeps[2].count, w.shape[4])
  end

  local function with_gradients(convolve, x, w, ...)
    local function loss(...) return tnp.sin(convolve(...)) end
    return { convolve(x, w, ...), unpack(tnp.grad(loss, { argnums = { 1, 2 } })(x, w, ...)) }
  end

  it("is the sum over its taps when the work is cut into many blocks", function()
    for _, case in ipairs {
      { { 17, 19, 23, 5 }, { 3, 4, 5, 7 }, { padding = "same" } },
      { { 1, 410, 96, 1 }, { 2, 2, 1, 1 }, { padding = "same" } },
      { { 9, 31, 33, 8 }, { 5, 3, 8, 3 }, { stride = 4 } },
      { { 2, 11, 32, 3 }, { 7, 5, 3, 112 }, { padding = 3, stride = 2 } },
      { { 2, 9, 9, 160 }, { 5, 5, 160, 7 }, { padding = "same" } },
      { { 3, 2, 2, 1 }, { 7, 6, 1, 2 }, { padding = "same" } },
      { { 1, 9, 8, 70 }, { 3, 3, 70, 105 }, { padding = 1, stride = 2 } },
      { { 2, 30, 31, 83 }, { 3, 2, 1, 83 }, { padding = 3, groups = 83, dilation = 2 } },
      { { 2, 40, 21, 6 }, { 3, 3, 2, 60 }, { padding = 9, groups = 3, stride = 4, dilation = 6 } },
    } do
      local x, w = support.normal(case[1]), support.normal(case[2]) / 8
      local double = with_gradients(nn.conv2d, x, w, case[3])
      local single = with_gradients(nn.conv2d, x:astype "float32", w:astype "float32", case[3])
      for i, expected in ipairs(with_gradients(by_taps, x, w, case[3])) do
        support.near(expected, double[i], 1e-12)
        support.near(expected, single[i], 1e-5)
      end
    end
  end)

  it("gives each example's gradient under a map", function()
    local x, w = support.normal { 3, 4, 40, 40, 6 }, support.normal { 3, 3, 6, 2 }
    local gradient = tnp.grad(function(filters, images) return nn.conv2d(images, filters) ^ 2 end)
    local function of_example(images) return gradient(w, images) end
    support.near(tnp.map_fn(of_example, x), tnp.vectorized_map(of_example, x), 1e-12)
  end)
end)

describe("a narrower instruction set", function() require "tests.backends.cpu.repeat_narrower"(it) end)
