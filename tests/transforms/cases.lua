-- A smooth, well-scaled use of every primitive: a function of two float64 arrays of one shape, any shape,
-- that gives a third. The property spec chains them, and the primitives spec checks that none is missing.
local ops = require "tnp.primitives"
local shapes = require "tnp.runtime.shapes"
local tnp = require "tnp"

local cases = {}

local function bounded(x) return tnp.tanh(x) * 0.9 end
local function positive(x) return bounded(x) + 1.5 end

-- Whole numbers from 1 to 8. Inputs are random, so none is near enough to a step to upset a difference.
local function whole(x) return (tnp.floor(bounded(x) * 4.1 + 0.123) + 5):astype "int64" end

local function uses(names, case)
  for name in names:gmatch "%S+" do
    cases[name] = case(ops[name])
  end
end

uses(
  "negative exp exp2 expm1 log1p sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh arctanh erfc",
  function(op)
    return function(x) return op(bounded(x)) end
  end
)
uses("sqrt cbrt log log2 log10", function(op)
  return function(x) return op(positive(x)) end
end)
uses("absolute sign floor ceil trunc rint signbit", function(op)
  return function(x, y) return op(bounded(x) * 2 + 0.0123) * bounded(y) end
end)
uses("add subtract multiply divide power arctan2 hypot", function(op)
  return function(x, y) return op(positive(x), positive(y)) end
end)
uses("maximum minimum lead weigh copysign floor_divide remainder fmod", function(op)
  return function(x, y) return op(bounded(x) + 0.0123, tnp.sign(y + 0.0321) * positive(y) / 4) end
end)
uses("equal not_equal less less_equal gcd bitwise_and bitwise_or bitwise_xor right_shift", function(op)
  return function(x, y) return op(whole(x), whole(y)) * bounded(x) / 4 end
end)
uses("left_shift threefry", function(op)
  return function(x, y) return op(whole(x), whole(y)) % 3 * bounded(x) end
end)
uses("real imag conjugate complex", function(op)
  return function(x, y)
    local z = tnp.exp(ops.complex(bounded(x), bounded(y)))
    return tnp.abs(op(op == ops.complex and z.real or z, z.imag) + z + 9) - 9
  end
end)
uses("sum prod max min", function(op)
  return function(x, y)
    local padded = tnp.stack { bounded(x), bounded(y) + 0.0123 }
    return op(padded, { 1 })
      + (x.size > 0 and op(padded * (1 + tnp.arange(x.size):reshape(x.shape) / 97)) or 0) / 4
  end
end)
uses("argmax argmin", function(op)
  return function(x, y) return op(tnp.stack { x, y + 0.0123 }, { 1 }) * bounded(y) end
end)
uses("cumsum cumprod sort argsort", function(op)
  return function(x, y)
    return bounded(op(tnp.stack { bounded(x), bounded(y) + 0.0123, x * 0 + 0.321 }, 1)[{ 2, "..." }] * y)
  end
end)

-- `fn` of the flattened arrays and their length.
local function flat(fn)
  return function(x, y)
    if x.size == 0 then return x + y end
    return fn(x:ravel(), y:ravel(), x.size):reshape(x.shape)
  end
end

function cases.arccosh(x) return tnp.arccosh(positive(x) + 1) end
function cases.nextafter(x, y) return tnp.nextafter(x, y) end
function cases.invert(x) return tnp.invert(whole(x)) * bounded(x) / 8 end
function cases.where(x, y) return tnp.where(x:gt(0.0123), y, bounded(x)) end
function cases.cast(x) return x:astype("complex128"):copy().real end
function cases.stop_gradient(x, y) return tnp.stop_gradient(tnp.floor(x + 0.0123)) * bounded(y) / 4 end
function cases.transpose(x, y) return (x.T * bounded(y).T).T end
function cases.reshape(x) return x.T:reshape(-1):reshape(x.shape) end
function cases.broadcast(x, y) return bounded(tnp.broadcast_to(x, { 2, unpack(x.shape) }) * y:sum()):sum(1) end
function cases.concatenate(x, y) return tnp.stack({ x, y, x }, -1)["..., 2:3"]:mean(-1) end
function cases.slice(x, y) return tnp.stack { x, y, -x }["::-2"][{ 1, "..." }] end

cases.iota = flat(function(x, _, n) return bounded(x) * tnp.arange(n) / n end)
cases.diagonal = flat(function(x, y) return tnp.diagonal(tnp.outer(bounded(x), tnp.concatenate { y, y })) end)
cases.gather = flat(function(x, y, n) return tnp.take(x, whole(y) % n + 1) end)
cases.check = flat(function(x, y, n) return tnp.take(x, tnp.floor(bounded(y) + 2.0123) % n + 1) end)
cases.scatter = flat(function(x, y, n) return x:at(whole(y) % n + 1):set(y) end)
cases.scatter_add = flat(function(x, y, n) return bounded(x:at(-(whole(y) % n) - 1):add(y)) end)
cases.matmul = flat(function(x, y, n) return tnp.matmul(bounded(tnp.outer(x, y)), bounded(x)) / n end)

cases.update = flat(function(x, y)
  local filled = tnp.zeros { 2, #x }
  local reversed = filled[2]["::-1"]
  filled[1] = x
  reversed["::2"] = filled[1]["::2"] * bounded(y["::2"])
  filled.T[-1]:assign_add(y[1])
  return (filled[1] + reversed) / 2
end)

-- `fn` of a symmetric, positive definite matrix for each element, whose eigenvalues are well apart.
local function of_matrices(fn)
  return function(x, y)
    local p, q = bounded(x), bounded(y) / 2
    local matrices = tnp.stack({ p + 5, q, q, p * q + 2 }, -1):reshape(shapes.join(x.shape, { 2, 2 }))
    return bounded(fn(matrices):reshape(shapes.join(x.shape, { 4 })):mean(-1))
  end
end

local fft, linalg, nn = tnp.fft, tnp.linalg, tnp.nn
local function scaled_by(fn)
  return of_matrices(
    function(a) return a * fn(a):reshape(shapes.splice(a.shape, a.ndim - 1, 2, { 1, 1 })) / 50 end
  )
end

cases.solve = of_matrices(function(a) return linalg.solve(a, tnp.sin(a)) end)
cases.det = scaled_by(linalg.det)
cases.slogdet = scaled_by(function(a) return select(2, linalg.slogdet(a)) end)
cases.cofactors = of_matrices(function(a) return ops.cofactors(a) / 4 end)
cases.cholesky = of_matrices(linalg.cholesky)
cases.qr = of_matrices(function(a) return tnp.multiply(linalg.qr(a)) / 4 end)
cases.fft = of_matrices(function(a) return fft.irfft(fft.fft(a, 3, -2)["..., 2:, :"] ^ 2 / 50, 2) end)

cases.conv2d = flat(function(x, y, n)
  local filters = tnp.stack({ bounded(y), bounded(x) }):reshape(2, n, 1, 1)
  return nn.conv2d(bounded(tnp.stack { x, y }):reshape(2, n, 1), filters, { 2, 1 }, "same") / n
end)

local function attended(x, y, n)
  local q, k = bounded(tnp.stack { x, y }):reshape(2, n, 1), bounded(y):reshape(1, n, 1)
  return nn.attention(q, k, tnp.sin(x):reshape(1, n, 1), { causal = true }):mean(1):ravel()
end
cases.attention = flat(attended)
cases.attention_gradient = flat(function(x, y, n)
  return bounded(tnp.grad(function(varied) return attended(varied, y, n) ^ 2 end)(x))
end)

cases.linear = flat(function(x, y)
  local w =
    { values = tnp.array({ { 3, -5 }, { 1, 2 } }, "int8"), scales = tnp.full({ 2, 1 }, 0.125, "float32") }
  return tnp.prod(nn.linear(bounded(tnp.stack({ x, y }, -1)), w), -1)
end)

cases.eigh = of_matrices(function(a)
  local values, vectors = linalg.eigh(a)
  return vectors ^ 2 * values:expand_dims(-2) / 4
end)

cases.eig = of_matrices(function(a)
  local values, vectors = linalg.eig(a + { { 0, -12 }, { 3, 0 } })
  return (vectors ^ 2 * values:expand_dims(-2)).real / 4
end)

require "tnp.primitives.lines"
require "tnp.transforms.autodiff.custom_gradient"
require "tnp.transforms.control"

local function three_apart(x, y) return tnp.stack({ bounded(x) + 2, bounded(y), bounded(x * y) - 2 }, -1) end
function cases.partition(x, y) return (ops.partition(three_apart(x, y), { 1 }) * { 0.1, 0.2, 0.3 }):sum(-1) end
function cases.argpartition(x, y) return ops.argpartition(three_apart(x, y), { 1 }):sum(-1) * bounded(x) / 8 end

function cases.packbits(x, y)
  return tnp.unpackbits(tnp.packbits(whole(three_apart(x, y)) % 2, -1), -1):sum(-1):astype "float64"
    * bounded(x)
    / 3
end
cases.unpackbits = cases.packbits

cases.svd = of_matrices(function(a)
  local u, s, vh = linalg.svd(a)
  return u ^ 2 * s:expand_dims(-2) * vh ^ 2 / 4
end)

local product = tnp.custom_gradient(tnp.multiply, function(g, _, x, y) return g * y, g * x end)
function cases.custom_gradient(x, y) return product(bounded(x), y) end

function cases.cond(x, y)
  return tnp.cond(x:sum():gt(0.0123), function() return bounded(x) * y end, function() return tnp.sin(y) end)
end

function cases.scan(x, y)
  local last, steps = tnp.scan(
    function(h, row) return bounded(h * y + row), h * row end,
    x,
    tnp.stack { y, x }
  )
  return bounded(last + steps:sum(1))
end

-- Only whole numbers pass through it, since it has no derivative.
function cases.while_loop(x, y)
  local start = whole(x:sum())
  return tnp.while_loop(function(n) return n:lt(6) end, function(n) return n + 2 end, start) * bounded(y) / 8
end

return cases
