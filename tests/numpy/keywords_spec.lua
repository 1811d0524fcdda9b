local tnp = require "tnp"

local function sign_bits(x) return tnp.signbit(x):tolist() end

describe("a shared keyword", function()
  it("chooses an elementwise function's type, within a rule for casting", function()
    local bytes = tnp.uint8 { 200 }
    assert.same({ 400 }, tnp.add(bytes, bytes, { dtype = "int32" }):tolist())
    assert.error_matches(function() tnp.add(tnp.ones(1), 1, { dtype = "int32" }) end, "same_kind")
    assert.error_matches(function() tnp.divide(bytes, bytes, { dtype = "int32" }) end, "result of type int32")
    assert.same({ 1 }, tnp.hstack({ tnp.array { 1.5 } }, { dtype = "int8", casting = "unsafe" }):tolist())
  end)

  it("leaves zeros, and no NaN in a gradient, where a mask is false", function()
    local function total(x) return tnp.log(x, { where = x:gt(0) }):sum() end
    assert.equal(0, total(tnp.array { 0, 1 }):item())
    assert.same({ 0, 0.5 }, tnp.grad(total)(tnp.array { 0, 2 }):tolist())
  end)

  it("lays an array out, and places it", function()
    local x = tnp.array({ { 1, 2 }, { 3, 4 } }, { order = "F", device = "cpu" })
    assert.same({ { 1, 2 }, { 3, 4 } }, x:tolist())
    assert.equal(3, x.T:data()[1])
    assert.equal(2, tnp.asarray(x, { order = "C" }):data()[1])
    assert.error_matches(function() tnp.zeros(2, { device = "TPU" }) end, "no device")
    assert.error_matches(function() tnp.array(x, { copy = 0 }) end, "true or false")
  end)

  it("may be nil", function() assert.equal(2, #tnp.meshgrid({ 1 }, { 2 }, nil)) end)
end)

describe("as in NumPy,", function()
  it("a quantile at a whole level keeps the type", function()
    assert.equal(tnp.int32, tnp.quantile(tnp.int32 { 1, 5 }, 1).dtype)
    assert.equal(tnp.float64, tnp.quantile(tnp.int32 { 1, 5 }, 1, { method = "weibull" }).dtype)
    assert.equal(tnp.float64, tnp.percentile(tnp.int32 { 1, 5 }, 100).dtype)
  end)

  it("a typed range widens the edges of a histogram", function()
    local _, edges = tnp.histogram(tnp.float32 { 1 }, 1, tnp.float64 { 0.1, 2 })
    assert.same({ 0.1, 2 }, edges:tolist())
  end)

  it(
    "a mean in an integer type drops each term's fraction",
    function() assert.equal(1, tnp.mean({ 1.9, 1.9, 2.9 }, { dtype = "int64" }):item()) end
  )

  it("a step may underflow", function()
    local least = tnp.finfo("float64").smallest_subnormal
    assert.same({ 0, 0, least, least }, tnp.linspace(0, least, 4):tolist())
    assert.same({ 0 }, tnp.arange(0, 1e-300, 1e300):tolist())
  end)

  it("zeros keep their signs", function()
    local zeros = tnp.copysign(tnp.zeros(2, "float16"), { 1, -1 })
    assert.same({ true, false }, sign_bits(tnp.nextafter(zeros, -zeros)))
    assert.same({ true }, sign_bits(tnp.reciprocal(tnp.complex128 { 2 }).imag))
  end)

  it("interp takes an infinite width, and each part of a complex number alone", function()
    assert.equal(10, tnp.interp(0.5, { -tnp.inf, tnp.inf }, { 10, 10 }):item())
    assert.is_true(tnp.isnan(tnp.interp(0.5, { 0, tnp.inf }, { 0, tnp.inf })))
    assert.equal(0, tnp.interp(0.5, { 0, 1 }, tnp.complex128 { 0, tnp.inf }).imag:item())
  end)

  it("ix_ keeps an integer type", function() assert.equal(tnp.uint8, tnp.ix_(tnp.uint8 { 1 })[1].dtype) end)

  it("a negative rcond is LAPACK's epsilon", function()
    local _, _, rank = tnp.linalg.lstsq(tnp.diag { 1, 1.5e-16 }, { 1, 1 }, -1)
    assert.equal(2, rank:item())
  end)

  it("a 0-d array has an axis", function() assert.equal(3, tnp.sum(tnp.array(3), -1):item()) end)

  it("vectors in the plane have a cross product", function()
    assert.equal(-2, tnp.cross({ 1, 2 }, { 3, 4 }):item())
    assert.same({ 10, -5, -2 }, tnp.cross({ 1, 2 }, { 3, 4, 5 }):tolist())
  end)
end)

describe("memory", function()
  it("is shared exactly when two views have an element in common", function()
    local x = tnp.arange(60):reshape(3, 4, 5)
    local views =
      { x, x[2], x[":, ::2"], x[":, 2::2"], x["::-1, :, 2::3"], x["..., ::2"], x.T[2], x[1]["2:1"] }
    for _, a in ipairs(views) do
      for _, b in ipairs(views) do
        assert.equal(#tnp.intersect1d(a, b) > 0, tnp.shares_memory(a, b))
      end
    end
    assert.is_false(tnp.shares_memory(x, x:copy()))
  end)

  it("is all that sliding windows take", function()
    local x = tnp.arange(4)
    local windows = tnp.sliding_window_view(x, 2)
    x[2] = 9
    assert.same({ { 0, 9 }, { 9, 2 }, { 2, 3 } }, windows:tolist())
    assert.error_matches(function() windows[1] = 0 end, "read%-only")
  end)
end)

describe("set_printoptions", function()
  it("changes what it is given, and nothing else", function()
    finally(function() tnp.set_printoptions(8, 1000, 3, 75, false) end)
    tnp.set_printoptions { precision = 2, suppress = true }
    tnp.set_printoptions { threshold = 3, edgeitems = 1 }
    assert.equal("[0.   ... 3.14]", tostring(tnp.array { 1e-9, 1, 2, math.pi }))
  end)
end)

describe("einsum", function()
  it("takes lists of labels", function()
    local m = tnp.arange(6):reshape(2, 3)
    assert.same(
      tnp.einsum("ij,kj->ki", m, m + 1):tolist(),
      tnp.einsum(m, { 1, 2 }, m + 1, { 3, 2 }, { 3, 1 }):tolist()
    )
    assert.same({ 3, 12 }, tnp.einsum(m, { "...", 0 }, { "..." }):tolist())
    assert.equal(15, tnp.einsum(m, { 1, 2 }, {}):item())
  end)

  it("orders its products so that no intermediate is large", function()
    -- Any order but from the right would need a matrix of 8 TB.
    local tall, wide = tnp.ones { 10 ^ 6, 1 }, tnp.ones { 1, 10 ^ 6 }
    assert.equal(10 ^ 6, tnp.einsum("ia,aj,j->i", tall, wide, tnp.ones(10 ^ 6))[1])
  end)
end)

describe("apply_along_axis", function()
  it("keeps the type of single results, and lets the function branch", function()
    local function extreme(line) return line[1] > 0 and line:max() or line:min() end
    local found = tnp.apply_along_axis(extreme, 1, tnp.int8 { { 1, -1 }, { 5, -7 } })
    assert.same({ tnp.int8, { 5, -7 } }, { found.dtype, found:tolist() })
  end)
end)

describe("reshape", function()
  it("copies, or refuses to, as it is told", function()
    local m = tnp.arange(6):reshape(2, 3)
    assert.is_false(tnp.shares_memory(m, m:reshape(6, { copy = true })))
    assert.is_true(tnp.shares_memory(m, m:reshape(6, { copy = false })))
    assert.error_matches(function() m.T:reshape(6, { copy = false }) end, "no view")
  end)
end)
