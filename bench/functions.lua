-- NumPy's rarer functions, against NumPy and SciPy, and against themselves at a tenth of the size. Both
-- sides run on one thread and count processor time. Arguments are patterns that choose among the rows.
--
--   TNP_PYTHON=python3 ./dev bench functions
local timing = require "bench.support.timing"
local tnp = require "tnp"

local SIZE, MOST_RATIO = 10 ^ 6, 2

-- Ten times the elements may take this many times as long, which allows for falling out of the cache.
local LINEAR, CUBIC = 40, 100

-- Each call is Lua and also Python, except for a second spelling after "|". The names are in `operands`.
local CALLS = [[
np.apply_along_axis(np.sum, 2, rows) | np.apply_along_axis(np.sum, 1, rows)
np.argpartition(x, n / 2) | np.argpartition(x, n // 2)
np.array_equiv(x, x)
np.asarray_chkfinite(x)
np.bartlett(n)
np.bitwise_count(k)
np.blackman(n)
np.choose(pick, { x, y, u }) | np.choose(pick - 1, (x, y, u))
np.copyto(target, x, "same_kind", mask)
np.cumulative_max(x) | np.maximum.accumulate(x)
np.ediff1d(x)
np.extract(mask, x)
np.fill_diagonal(square_target, 1)
np.frexp(x)
np.fromfunction(np.add, square.shape)
np.hamming(n)
np.histogram2d(x, y)
np.histogram_bin_edges(x, "auto")
np.histogramdd(points)
np.i0(x)
np.intersect1d(k, j)
np.kaiser(n, 5)
np.ldexp(x, pick)
np.lexsort { k, pick } | np.lexsort((k, pick))
np.matvec(square, line)
np.modf(x)
np.nancumsum(holes)
np.nanmedian(holes)
np.nanquantile(holes, 0.3)
np.packbits(mask)
np.partition(x, n / 2) | np.partition(x, n // 2)
np.piecewise(x, { mask }, { np.negative, np.exp }) | np.piecewise(x, [mask], [np.negative, np.exp])
np.place(target, mask, line)
np.poly(few)
np.polyadd(x, y)
np.polyder(x)
np.polydiv(line, divisor)
np.polyfit(x, y, 3)
np.polyint(x)
np.polymul(x, divisor)
np.put(target, k, x)
np.putmask(target, mask, x)
np.real_if_close(z)
np.resize(line, n)
np.roots(few)
np.setdiff1d(k, j)
np.setxor1d(k, j)
np.sliding_window_view(x, 5) | np.lib.stride_tricks.sliding_window_view(x, 5)
np.sort_complex(z)
np.spacing(x)
np.top_k(x, 40) | np.argpartition(x, -40)
np.tril_indices_from(square)
np.trim_zeros(x)
np.union1d(k, j)
np.unique_all(k)
np.unique_counts(k)
np.unpackbits(bytes)
np.unwrap(x)
np.vecmat(line, square)
np.fft.hfft(z, n)
np.fft.ihfft(x)
np.linalg.cond(small)
np.linalg.cross(points, points)
np.linalg.eig(small)
np.linalg.eigvals(small)
np.linalg.matrix_norm(square)
np.linalg.multi_dot { square, square, line } | np.linalg.multi_dot([square, square, line])
np.linalg.tensorinv(small, 1)
np.linalg.vector_norm(x)
np.random.beta(2, 3, n) | rng.beta(2, 3, n)
np.random.binomial(10, 0.3, n) | rng.binomial(10, 0.3, n)
np.random.binomial(1000, 0.3, n) | rng.binomial(1000, 0.3, n)
np.random.categorical(x) | np.argmax(x + rng.gumbel(size=n))
np.random.dirichlet(shares, n / 4) | rng.dirichlet(shares, n // 4)
np.random.gamma(2, 1, n) | rng.gamma(2, 1, n)
np.random.lognormal(0, 1, n) | rng.lognormal(0, 1, n)
np.random.multinomial(100, shares, n / 4) | rng.multinomial(100, shares, n // 4)
np.random.multivariate_normal(shares, np.eye(4), n / 4) | rng.multivariate_normal(shares, np.eye(4), n // 4)
np.special.digamma(x) | special.digamma(x)
np.special.erf(x) | special.erf(x)
np.special.erfc(x) | special.erfc(x)
np.special.erfinv(u) | special.erfinv(u)
np.special.gammaln(x) | special.gammaln(x)
]]

local function operands(n)
  local random, side = tnp.random, math.floor(math.sqrt(n))
  local x = random.randn(n)
  return {
    x = x,
    y = random.randn(n),
    u = random.rand(n),
    z = x:astype "complex128",
    holes = tnp.where(x:gt(2), tnp.nan, x),
    mask = x:gt(0),
    k = random.randint(1, n, n),
    j = random.randint(1, n, n),
    pick = random.randint(1, 4, n),
    bytes = random.randint(0, 256, n / 8, "uint8"),
    target = tnp.zeros(n),
    rows = random.randn(n / 100, 100),
    points = random.randn(n / 4, 3),
    line = random.randn(side),
    square = random.randn(side, side),
    square_target = tnp.zeros { side, side },
    small = random.randn(math.floor(side / 4), math.floor(side / 4)),
    few = random.randn(math.floor(side / 8)),
    divisor = tnp.array { 1, 0.5, 0.25 },
    shares = tnp.array { 0.1, 0.2, 0.3, 0.4 },
  }
end

local function seconds(call, names)
  local work = setfenv(assert(loadstring(call)), setmetatable({ np = tnp }, { __index = names }))
  local best, deadline, runs = math.huge, os.clock() + 0.05, 0
  repeat
    local start = os.clock()
    tnp.scope(work)
    best, runs = math.min(best, os.clock() - start), runs + 1
  until runs >= 3 and os.clock() > deadline
  return math.max(best, 1e-6)
end

local function is_wanted(call)
  for _, pattern in ipairs(arg) do
    if call:find(pattern) then return true end
  end
  return #arg == 0
end

tnp.set_num_threads(1)
tnp.random.seed(0)
local large, small, path = operands(SIZE), operands(SIZE / 10), os.tmpname()
tnp.savez(path .. ".npz", large)
large.n, small.n = SIZE, SIZE / 10

local ours, theirs = {}, {}
for line in CALLS:gmatch "[^\n]+" do
  if is_wanted(line) then
    ours[#ours + 1], theirs[#theirs + 1] = line:match "^[^|]*[^| ]", ("'%s'"):format(line:match "[^| ][^|]*$")
  end
end
local command = 'OPENBLAS_NUM_THREADS=1 "%s" bench/support/functions.py %s.npz %s'
local answers =
  timing.output_of(command:format(timing.pythons()(), path, table.concat(theirs, " "))):gmatch "%S+"
os.remove(path)
os.remove(path .. ".npz")

local misses = 0
print(("%-58s %9s %9s %6s %7s"):format("", "tnp, ms", "NumPy", "ratio", "growth"))
for _, call in ipairs(ours) do
  local peer = assert(tonumber(answers()), "TNP_PYTHON needs NumPy and SciPy")
  local time = seconds(call, large)
  local growth = time / seconds(call, small)
  local is_cubic = call:find "small" or call:find "roots"
  local is_miss = time / peer > MOST_RATIO or growth > (is_cubic and CUBIC or LINEAR)
  misses = misses + (is_miss and 1 or 0)
  local row = ("%-58s %9.3f %9.3f %6.2f %7.1f"):format(
    call:sub(4),
    1e3 * time,
    1e3 * peer,
    time / peer,
    growth
  )
  print(is_miss and row .. "  <" or row)
end
print(("%d of %d take over %d times NumPy's time, or grow too fast"):format(misses, #ours, MOST_RATIO))
