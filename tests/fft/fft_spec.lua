-- Every strategy of the transform, against its definition.
local support = require "tests.science.support"
local tnp = require "tnp"

local fft, near, normal = tnp.fft, support.near, support.normal

-- The transform of each row, at some of the frequencies.
local function by_definition(rows, frequencies)
  local n = rows.shape[-1]
  return tnp.matmul(rows, tnp.exp(tnp.outer(tnp.arange(n), frequencies) % n * (-2 * math.pi / n) * support.I))
end

local function check_length(n, count, dtype, device, tolerance)
  local rows, what = normal({ count, n }, dtype), ("%d rows of %d"):format(count, n)
  local frequencies = n <= 200 and tnp.arange(n) or tnp.random.randint(0, n, 12)
  local spectra = fft.fft(rows:to(device))
  near(by_definition(rows, frequencies), spectra:take(frequencies + 1, 2), tolerance, what)
  near(rows, fft.ifft(spectra.T, { axis = 1 }).T, tolerance, what)
  local halves = fft.rfft(rows.real:to(device))
  near(
    fft.fft(rows.real:astype "complex128")[{ ":", tnp.slice(1, halves.shape[2]) }],
    halves,
    tolerance,
    what
  )
  near(rows.real, fft.irfft(halves, n), tolerance, what)
end

describe("tnp.fft", function()
  it("is right at every short length, alone and in a batch", function()
    for n = 1, 135 do
      check_length(n, 1, "complex128", "CPU", 1e-14)
      check_length(n, 11, "complex128", "CPU", 1e-14)
      if n % 8 < 2 then check_length(n, 35, "complex64", "CPU", 1e-6) end
    end
  end)

  it("is right at long lengths, smooth and prime", function()
    for _, n in ipairs { 1009, 2048, 61 * 59, 2 * 61 * 61, 10000, 67 * 128, 65536, 65537 } do
      check_length(n, n > 20000 and 2 or 19, "complex128", "CPU", 1e-14)
      check_length(n, 1, "complex64", "CPU", 1e-6)
    end
  end)

  if not os.getenv "TNP_CPU_ISA" then
    it("is right on a GPU, without falling back", function()
      if not support.gpu() then return pending "no GPU" end
      local fallbacks = tnp.stats().cpu_fallbacks
      for _, n in ipairs { 1, 61, 67, 2 * 67, 1000, 4096, 10007 } do
        check_length(n, 2, "complex64", "GPU", 2e-6)
      end
      assert.are.equal(fallbacks, tnp.stats().cpu_fallbacks)
    end)
  end

  it("pads and cuts long signals", function()
    for _, n in ipairs { 5000, 5003 } do
      local short = normal { 777, 3 }
      local padded = tnp.concatenate { short, tnp.zeros { n - 777, 3 } }
      near(fft.fft(padded.T).T, fft.fft(short, n, 1), 1e-15)
      support.same(fft.fft(short, { axis = 1 }), fft.fft(padded, 777, 1))
    end
  end)

  it("gives a real transform the gradient that a complex one has", function()
    for _, n in ipairs { 70, 20000 } do
      local x, half, first =
        normal { 2, n }, normal({ 2, n / 2 + 1 }, "complex128"), { ":", tnp.slice(1, n / 2 + 1) }
      local function gradient(transform, at, weights)
        return tnp.grad(function(y) return (transform(y) * weights).real end)(at)
      end
      near(gradient(function(y) return fft.fft(y)[first] end, x, half), gradient(fft.rfft, x, half), 1e-14)
      local twice = tnp.concatenate { { 1 }, tnp.full(n / 2 - 1, 2), { 1 } }
      near(
        gradient(function(y) return fft.ifft(y * twice, n).real end, half, x),
        gradient(fft.irfft, half, x),
        1e-14
      )
    end
  end)

  it("is exact where only quarter turns are involved", function()
    local spectrum = fft.fft { 1, 2, 3, 4 }
    support.same({ { 10, -2, -2, -2 }, { 0, 2, 0, -2 } }, { spectrum.real, spectrum.imag })
  end)

  it("refuses what has no transform", function()
    support.raises("takes 1 to 2^31 points, not 0", fft.fft, tnp.zeros(0))
    support.raises("takes real numbers", fft.rfft, normal({ 4 }, "complex64"))
    support.raises("s has 1 lengths, but there are 2 axes", fft.fft2, tnp.ones { 2, 2 }, { 2 })
    support.raises("out of range", fft.fft2, tnp.ones(4))
  end)
end)

describe("a narrower instruction set", function() require "tests.backends.cpu.repeat_narrower"(it) end)
