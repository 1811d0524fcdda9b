"""Rarer functions of shapes, statistics and linear algebra, and the keywords of whole families."""

import numpy as np
from generator.draw import NUMBERS, REAL
from generator.table import NORMWISE, RAISES, ROUNDED, Undefined, cases, from_one
from generator.terms import OMIT, Call, Script, position
from topics.linalg import matrices, wide_enough


@cases("add multiply divide maximum", ROUNDED, lists=False)
def elementwise_keywords(draw):
    def call(x, y, where=True, **keywords):
        result = getattr(np, draw.name)(x, y, **keywords)
        return np.where(where, result, np.zeros((), result.dtype))

    x = draw.array(kinds=REAL, finite=True, domain=(1, 4))
    y = draw.like(x, kinds=REAL, finite=True, domain=(1, 4))
    dtype = draw.maybe(np.dtype(draw.pick("f4", "f8", "f8", "i8")))
    casting = draw.pick(OMIT, OMIT, "safe", "unsafe") if dtype is not OMIT else OMIT
    mask = draw.maybe(draw.mask(x.shape))
    return Call(x, y, dtype=dtype, casting=casting, where=mask).where(numpy=call)


@cases("array_equiv", traced=RAISES, lists=False)
def array_equiv(draw):
    x = draw.array(finite=True)
    return Call(x, draw.given(np.broadcast_to(x.value, (2, *x.shape)) * draw.pick(1, 1, 2)))


@cases("asarray_chkfinite", lists=False)
def asarray_chkfinite(draw):
    return Call(draw.array())


@cases("broadcast_shapes")
def broadcast_shapes(draw):
    shape = draw.shape(1)
    return Call(shape, draw.broadcastable(shape), (1,))


@cases("min_scalar_type", result=lambda dtype: dtype.name, lua="return {}.name")
def min_scalar_type(draw):
    return Call(draw.pick(0, 255, 256, -1, -129, 2**40, 0.5, 70000.5, -3.5e10 - 0.5))


@cases("diag_indices_from tril_indices_from triu_indices_from", result=from_one)
def indices_from(draw):
    order = draw.length(short=True)
    if draw.name == "diag_indices_from":
        return Call(draw.array((order, order + draw.mistake())))
    return Call(draw.array((order, draw.length(short=True))), k=draw.maybe(draw.integer(-2, 2)))


@cases("resize")
def resize(draw):
    return Call(draw.array(), draw.shape(1))


@cases("rollaxis")
def rollaxis(draw):
    x = draw.array(draw.shape(1))
    return Call(x, draw.axis(x.ndim), start=draw.maybe(position(draw.integer(-x.ndim, x.ndim))))


@cases("nanmedian", NORMWISE)
def nanmedian(draw):
    x = draw.array(draw.shape(shortest=1), REAL)
    if np.isinf(x.value).any():
        raise Undefined  # NumPy's route through masked arrays takes an infinity for missing
    return Call(x, axis=draw.axes(x), keepdims=draw.flag())


@cases("nanquantile nanpercentile", NORMWISE)
def nanquantile(draw):
    x = draw.array(draw.shape(shortest=1), dtype=draw.pick("f8", "f8", "i8"))
    if np.any(abs(x.value.astype(float)) > 50):
        raise Undefined  # NumPy subtracts neighbours, so infinities give NaN and extremes wrap
    whole = 100 if draw.name == "nanpercentile" else 1
    q = draw.pick(0.3137 * whole, [0.1137 * whole, 0.8713 * whole])
    method = draw.pick(OMIT, OMIT, "lower", "nearest", "midpoint", "hazen")
    return Call(x, q, axis=draw.optional_axis(x), method=method, keepdims=draw.flag())


@cases("quantile nanquantile")
def weighted_quantile(draw):
    x = draw.array(draw.shape(1, shortest=1), dtype="f8", finite=True)
    weights = draw.array(x.shape, dtype="f8", domain=(1, 4), finite=True)
    q = draw.pick(0.3137, [0.1137, 0.8713])
    return Call(x, q, axis=draw.optional_axis(x), method="inverted_cdf", weights=weights)


@cases("var", NORMWISE, finite=True)
def known_mean(draw):
    x = draw.array(draw.shape(1, shortest=1), dtype="f8")
    return Call(x, axis=position(0), mean=draw.array((1, *x.shape[1:]), dtype="f8"))


RULES = ("auto", "fd", "doane", "scott", "rice", "sturges", "sqrt")


def points(draw, shape):
    """Clear of the edges of bins."""
    return draw.given(draw.values(shape, "f8", finite=True) + 0.00123)


@cases("histogram_bin_edges", NORMWISE)
def histogram_bin_edges(draw):
    x = points(draw, (draw.length(1) + 4,))
    if draw.chance(0.5):
        return Call(x, draw.integer(1, 5), range=draw.maybe((-2, 3)))
    return Call(x, draw.pick(*RULES)).where(traced=RAISES)


@cases("histogram2d", NORMWISE, several=True)
def histogram2d(draw):
    count = draw.length(1) + 2
    bins = draw.pick(3, (2, 4), [-5.5, 0, 1, 5])
    weights = draw.maybe(draw.array((count,), dtype="f8", domain=(1, 2), finite=True))
    x, y = points(draw, (count,)), points(draw, (count,))
    return Call(x, y, bins, ((-5, 5), (-5, 6)), density=draw.flag(), weights=weights)


@cases("histogramdd", NORMWISE, several=True, lists=False)
def histogramdd(draw):
    ndim = draw.integer(1, 3)
    sample = points(draw, (draw.length(1) + 2, ndim))
    return Call(sample, draw.pick(2, (2, 3, 1)[:ndim]), ((-3, 3),) * ndim)


def pair(draw, first, second):
    x = draw.array(first, NUMBERS, finite=True)
    return x, draw.like(x, second, NUMBERS, finite=True)


@cases("matvec vecmat linalg.matmul linalg.vecdot linalg.tensordot", NORMWISE)
def products(draw):
    m, n = draw.length(short=True), draw.length()
    shapes = {
        "matvec": [(2, m, n), (n,)],
        "vecmat": [(2, n), (n, m)],
        "linalg.matmul": [(m, n), (n, 2)],
        "linalg.vecdot": [(m, n), (n,)],
        "linalg.tensordot": [(2, m, n), (m, n)],
    }
    return Call(*pair(draw, *shapes[draw.name]))


@cases("linalg.outer", NORMWISE)
def outer(draw):
    return Call(*pair(draw, (draw.length(),), (draw.length(),) * (1 + draw.mistake())))


@cases("linalg.cross", NORMWISE)
def cross(draw):
    return Call(*pair(draw, (draw.length(), 3), (3 - draw.mistake(),)))


@cases("linalg.diagonal linalg.matrix_transpose")
@cases("linalg.trace", NORMWISE)
def of_last_two(draw):
    offset = OMIT if draw.name.endswith("transpose") else draw.maybe(draw.integer(-2, 2))
    return Call(draw.array(draw.shape(2)), offset=offset)


@cases("linalg.multi_dot", NORMWISE, finite=True, lists=False)
def multi_dot(draw):
    sides = [draw.length(short=True) for _ in range(draw.integer(3, 6))]
    shapes = list(zip(sides, sides[1:], strict=False))
    shapes[0], shapes[-1] = shapes[0][draw.integer(0, 1) :], shapes[-1][: draw.integer(1, 2)]
    return Call([draw.array(shape, dtype="f8") for shape in shapes])


@cases("linalg.vector_norm linalg.matrix_norm", NORMWISE, finite=True)
def norms(draw):
    x = draw.array(draw.shape(2, shortest=1), dtype=wide_enough(draw))
    if draw.name.endswith("matrix_norm"):
        return Call(x, ord=draw.pick(OMIT, 1, 2, np.inf, "nuc"), keepdims=draw.flag())
    return Call(x, axis=draw.axes(x), ord=draw.pick(OMIT, 1, 3, np.inf), keepdims=draw.flag())


@cases("linalg.cond", NORMWISE)
def cond(draw):
    order = draw.length(1, short=True)
    return Call(matrices(draw, order, order), p=draw.pick(OMIT, OMIT, -2, 1, np.inf, "fro"))


@cases("linalg.tensorinv linalg.tensorsolve", NORMWISE)
def tensor_systems(draw):
    a = matrices(draw, 6, 6, wide_enough(draw), leading=()).value
    if draw.name.endswith("inv"):
        return Call(draw.given(a.reshape(6, 2, 3)), 1)
    return Call(draw.given(a.reshape(2, 3, 6)), draw.array((2, 3), dtype=a.dtype, finite=True))


def separated(draw):
    """Eigenvalues whose real parts are well apart, and eigenvectors with a clear largest entry."""
    order, dtype = draw.length(short=True), wide_enough(draw)
    values = draw.values((*draw.pick((), (2,)), order, order), dtype, (-1, 1), finite=True)
    return draw.given(values + (4 * order * np.diag(np.arange(order) + 1)).astype(dtype))


def as_complex(x):
    return x.astype(np.result_type(x, np.complex64))


@cases("linalg.eigvals", NORMWISE)
def eigvals(draw):
    return Script(
        "return tnp.sort(tnp.linalg.eigvals({0}))",
        lambda a: np.sort(as_complex(np.linalg.eigvals(a))),
        separated(draw),
    )


@cases("linalg.eig", NORMWISE, several=True)
def eig(draw):
    def in_numpy(a):
        values, vectors = map(as_complex, np.linalg.eig(a))
        order = np.argsort(values)
        squares = np.take_along_axis(vectors * vectors, order[..., None, :], -1)
        return np.take_along_axis(values, order, -1), squares

    return Script(
        "local w, v = tnp.linalg.eig({0}); local o = tnp.argsort(w); "
        "return w:take_along_axis(o), (v * v):take_along_axis(o:expand_dims(-2))",
        in_numpy,
        separated(draw),
    )
