-- Derivatives at zeros, ties, infinities and NaN. Each is the true value, a stated convention, or NaN.
local ffi = require "ffi"
local support = require "tests.support"
local tnp = require "tnp"

local A, close, grad, hessian, linalg = tnp.array, support.close, tnp.grad, tnp.hessian, tnp.linalg
local inf, nan = math.huge, tnp.nan

-- Checks a derivative as it is, compiled and mapped.
local function check(expected, derivative, x)
  x = tnp.asarray(x)
  close(expected, derivative(x))
  close(expected, tnp.compile(derivative)(x))
  close(expected, tnp.vmap(derivative)(tnp.stack { x, x })[{ 2, "..." }])
end

local function of_pair(fn)
  return function(v) return fn(v[1], v[2]) end
end

local function has_nan(x) return tnp.any(tnp.isnan(x)) end

describe("the derivative", function()
  it("of a power is right at an exponent or a base of 0, and at infinity", function()
    check({ { 0, 0.5 }, { 0.5, math.log(2) ^ 2 } }, hessian(of_pair(tnp.power)), { 2, 0 })
    check({ { 2, 0 }, { 0, 0 } }, hessian(of_pair(tnp.power)), { 0, 2 })
    check({ 0, 0 }, grad(of_pair(tnp.power)), { inf, -1 })
    check({ 0, 0 }, grad(of_pair(tnp.power)), { 0.5, inf })
    check(6, grad(grad(grad(function(x) return (x ^ tnp.arange(5)):sum() end))), 0)
  end)

  it("of an extreme goes to a NaN, and is not lost", function()
    check({ 0, 1, 0 }, grad(tnp.max), { 1, nan, 3 })
    check({ 0, nan, 0 }, grad(function(x) return tnp.min(x) ^ 2 end), { 1, nan, 3 })
    check({ 0, nan, 0.5 }, grad(function(x) return tnp.clip(x, 0, 1) ^ 2 end), { -1, nan, 0.25 })
    check({ 0, 0.5, 1 }, grad(function(x) return tnp.maximum(x, 0) end), { -inf, 0, inf })
    check({ 0, nan, 0 }, grad(function(x) return tnp.median(x) ^ 2 end), { 1, nan, 3 })
    check({ 0, 1 }, grad(of_pair(tnp.fmax)), { nan, 1 })
  end)

  it("of logsumexp leaves impossible states out", function()
    local sum = tnp.nn.logsumexp
    local function nested(x) return sum(tnp.stack { sum(x["1:2"]), x[3] }) end
    check({ 0, 0, 1 }, grad(nested), { -inf, -inf, 2 })
    check(tnp.zeros { 3, 3 }, hessian(nested), { -inf, -inf, 2 })
    check({ 1, 0 }, grad(sum), { inf, 2 })
  end)

  it("of a length is 0 at the origin, where a second one is NaN", function()
    local lengths = {
      tnp.std,
      linalg.norm,
      of_pair(tnp.hypot),
      function(v) return tnp.abs(v[1] + v[2] * ffi.new("complex", 0, 1)) end,
    }
    for _, order in ipairs { 0.5, 1.5, 3 } do
      table.insert(lengths, function(v) return linalg.norm(v, order) end)
    end
    for _, length in ipairs(lengths) do
      check({ 0, 0 }, grad(length), { 0, 0 })
      close(0, select(2, tnp.jvp(length, { tnp.zeros(2) }, { A { 1, 2 } })))
      assert.is_true(has_nan(hessian(function(v) return length(v) ^ 2 end)(tnp.zeros(2))))
    end
    check({ 0, 0 }, grad(of_pair(tnp.arctan2)), { 0, 0 })
    check({ 0, 0 }, grad(function(v) return linalg.norm(v, -1) end), { 0, 3 })
  end)

  it("of a norm is right beside a zero, or beside a row of them", function()
    check({ 1, 0 }, grad(function(v) return linalg.norm(v, 0.5) end), { 4, 0 })
    check({ { 0, 0 }, { 0, 0.25 } }, hessian(linalg.norm), { 4, 0 })
    check({ { 0, 0 }, { 0, 0 } }, hessian(function(v) return linalg.norm(v, 3) end), { 4, 0 })
    local function spacing(x) return linalg.norm((x:reshape(2, 1) - x):reshape(4, 1), { axis = 2 }):sum() end
    check(tnp.zeros { 2, 2 }, hessian(spacing), { 1, 3 })
  end)

  it("has its limit at infinity", function()
    check({ -1, 0 }, grad(of_pair(tnp.hypot)), { -inf, 2 })
    check({ 0, 0 }, grad(of_pair(tnp.arctan2)), { inf, -inf })
    for _, fn in ipairs { tnp.tanh, tnp.arctan, tnp.arcsinh, tnp.nn.sigmoid } do
      check({ 0, 0 }, grad(fn), { -inf, inf })
      check({ 0, 0 }, grad(grad(fn)), { -inf, inf })
    end
  end)

  it("keeps its digits where a simpler formula would lose them", function()
    local function ratio(derivative, x, expected) return derivative(tnp.float32(x)):item() / expected end
    close(1, ratio(grad(tnp.tanh), -10, math.cosh(10) ^ -2), 1e-6)
    close(1, ratio(grad(grad(tnp.tanh)), 30, -2 * math.cosh(30) ^ -2), 1e-6)
    close(1, ratio(grad(grad(tnp.arctan)), 1e12, -2e-36), 1e-6)
    check(-2, grad(grad(grad(tnp.tanh))), 0)
    close({ 0.6, 0.8 }, grad(linalg.norm)(A({ 3e-30, 4e-30 }, "float32")), 1e-6)
  end)

  it("of a product is right beside partial products that are out of range", function()
    check(tnp.zeros(400):at(1):set(inf), grad(tnp.prod), tnp.arange(400):astype "float64")
    check(tnp.zeros(399), function(x) return grad(tnp.cumprod)(x)["2:"] end, tnp.arange(400):astype "float64")
    local factors = A { 2 ^ 600, 2 ^ 600, 3, 2 ^ -600, 2 ^ -600 }
    check({ 3, 3, 3, 3, 3 }, function(x) return grad(tnp.prod)(x) * x end, factors)
    check({ { 0, 5, 0 }, { 5, 0, 2 }, { 0, 2, 0 } }, hessian(tnp.prod), { 2, 0, 5 })
  end)

  it("of a simple eigenvector or singular vector exists beside equal values", function()
    local function third(a) return select(2, linalg.eigh(a))[":, 3"]:sum() ^ 2 / 2 end
    local a, expected = tnp.diag(A { 1, 1, 3 }), A { { 0, 0, 0.25 }, { 0, 0, 0.25 }, { 0.25, 0.25, 0 } }
    check(expected, grad(third), a)
    close(1, select(2, tnp.jvp(third, { a }, { tnp.ones { 3, 3 } })))

    local function first(m) return linalg.svd(m, false)[":, 1"]:sum() ^ 2 / 2 end
    local rank_one = tnp.zeros({ 4, 3 }):at({ 1, 1 }):set(2)
    check(tnp.zeros({ 4, 3 }):at("2:, 1"):set(0.5), grad(first), rank_one)
  end)

  it("is NaN, not 0, through vectors that belong to equal values", function()
    local function log_sum(a)
      local values, vectors = linalg.eigh(a)
      return tnp.matmul(vectors * tnp.log(values), vectors.T):sum()
    end
    assert.is_true(has_nan(grad(log_sum)(tnp.eye(2))))
    assert.is_true(has_nan(grad(log_sum)(2 * tnp.eye(2))))
    assert.is_false(tnp.isfinite(select(2, tnp.jvp(log_sum, { 2 * tnp.eye(2) }, { tnp.ones { 2, 2 } }))))
  end)

  it(
    "is NaN where a factor of 0 hides the vectors of equal values, or rounding parts those values",
    function()
      local function by_eigh(a)
        local values, vectors = linalg.eigh(a)
        return tnp.matmul(vectors * tnp.log(values), vectors.T)[{ 1, 2 }]
      end
      local function by_svd(a)
        local u, s, vh = linalg.svd(a)
        return tnp.matmul(u * tnp.log(s), vh)[{ 1, 2 }]
      end
      for _, a in ipairs { tnp.eye(2), tnp.diag(A { 3, 3 + 2 ^ -50 }) } do
        for _, slope in ipairs { grad(by_eigh), grad(by_svd) } do
          assert.is_true(has_nan(slope(a)) and has_nan(tnp.compile(slope)(a)))
          assert.is_true(has_nan(tnp.vmap(slope)(tnp.stack { a, a })))
        end
      end
      assert.is_true(
        has_nan(hessian(function(a) return tnp.square(linalg.eigvalsh(a) - 1):sum() end)(tnp.eye(2)))
      )
    end
  )

  it("of equal values exists, also beside a simple vector", function()
    check(tnp.eye(2), grad(function(a) return tnp.log((linalg.eigh(a))):sum() end), tnp.eye(2))
    local function loss(a)
      local values, vectors = linalg.eigh(a)
      return values:sum() + tnp.flip(vectors, 2)[{ ":", { 1 } }]:sum() ^ 2 / 2
    end
    check(A { { 1, 0, 0.25 }, { 0, 1, 0.25 }, { 0.25, 0.25, 1 } }, grad(loss), tnp.diag(A { 1, 1, 3 }))
  end)
end)
