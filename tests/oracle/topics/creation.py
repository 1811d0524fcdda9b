"""Functions that make arrays, and that convert them."""

import numpy as np
from generator.draw import ANY, INEXACT, NUMBERS, REAL
from generator.table import NORMWISE, POINTWISE, cases, from_one
from generator.terms import OMIT, Call, Literal

CLEARED = "return tnp.zeros_like({})"


def shape_argument(draw):
    shape = draw.shape()
    if draw.mistake():
        return (*shape, -1)
    return shape[0] if len(shape) == 1 and draw.chance(0.5) else shape


def bare(numbers):
    """Lua numbers with no array beside them have the default float type."""
    return Literal(np.array(numbers, float), numbers)


def castable(draw, dtype, shape=None):
    """An array that converts to `dtype` in a way that C defines."""
    is_integer = dtype is not OMIT and np.dtype(dtype).kind in "iu"
    x = draw.array(shape)
    if is_integer and x.dtype.kind in INEXACT:
        lowest = 0 if np.dtype(dtype).kind == "u" else -100
        return draw.array(x.shape, dtype=x.dtype, domain=(lowest, 100), finite=True)
    return x


@cases("zeros ones")
def filled(draw):
    return Call(shape_argument(draw), dtype=draw.dtype_keyword())


@cases("zeros_like ones_like")
def filled_like(draw):
    return Call(draw.array(), dtype=draw.dtype_keyword(), shape=draw.maybe(draw.shape(1), 0.2))


cases("empty", numpy=np.zeros, lua=CLEARED)(filled)
cases("empty_like", numpy=np.zeros_like, lua=CLEARED)(filled_like)


@cases("full")
def full(draw):
    shape, dtype = draw.shape(), draw.dtype_keyword()
    array = castable(draw, dtype, draw.broadcastable(shape))
    value = draw.pick(array, bare(draw.integer(0, 9)), bare(draw.real(0, 9)), True)
    return Call(shape, value, dtype=dtype)


@cases("full_like")
def full_like(draw):
    return Call(draw.array(), draw.pick(3, 2.5, True), dtype=draw.dtype_keyword())


@cases("array asarray asanyarray ascontiguousarray")
def conversion(draw):
    dtype = draw.dtype_keyword()
    return Call(castable(draw, dtype), dtype=dtype)


@cases("array")
def list_of_arrays(draw):
    x = draw.array(draw.shape(0, 2))
    return Call(draw.pick([x, draw.like(x)], [[x], [x]], [x, draw.like(x, (*x.shape, 2))]))


@cases("astype", weight=6, lists=False)
def astype(draw):
    dtype = draw.dtype()
    return Call(castable(draw, dtype), draw.pick(dtype, dtype.name))


@cases("copy")
def copy(draw):
    return Call(draw.array())


@cases("eye tri")
def unit_matrix(draw):
    columns, k = draw.maybe(draw.length(short=True)), draw.maybe(draw.integer(-3, 3))
    return Call(draw.length(short=True), M=columns, k=k, dtype=draw.dtype_keyword())


@cases("identity")
def identity(draw):
    return Call(draw.length(short=True), dtype=draw.dtype_keyword())


@cases("arange", NORMWISE, weight=2, finite=True)
def arange(draw):
    start, stop = draw.number(), draw.number(domain=(-4, 9))
    step = draw.pick(1, 2, -1, -3, 0.5, 0.7, -0.75, 0 if draw.mistake() else 3)
    arguments = draw.pick([stop], [start, stop], [start, stop, step])
    is_whole = all(isinstance(number, int) for number in arguments)
    return Call(*arguments, dtype=draw.dtype_keyword("if" if is_whole else "f"))


def ends(draw, domain):
    if draw.chance(0.6):
        return draw.number(domain=domain), draw.number(domain=domain), OMIT
    start = draw.array(draw.shape(0, 1), NUMBERS, domain=domain)
    stop = draw.like(start, draw.broadcastable(start.shape), REAL, domain=domain)
    return start, stop, draw.maybe(draw.axis(start.ndim + 1))


def spaced(draw, domain, **keywords):
    start, stop, axis = ends(draw, domain)
    dtype = draw.dtype_keyword("f") if isinstance(start, int | float) else OMIT
    return Call(
        start, stop, num=draw.length(), endpoint=draw.flag(), dtype=dtype, axis=axis, **keywords
    )


@cases("linspace", NORMWISE, weight=2, finite=True, lists=False)
def linspace(draw):
    if draw.chance(0.8):
        return spaced(draw, (-4, 4))
    call = Call(draw.real(), draw.real(), draw.length(2), endpoint=draw.flag(), retstep=True)
    return call.where(several=True, lua="local y, step = {} return y, tnp.asarray(step)")


@cases("logspace", NORMWISE, finite=True)
def logspace(draw):
    return spaced(draw, (-1, 1), base=draw.pick(OMIT, 2, 1.5))


@cases("geomspace", NORMWISE, finite=True)
def geomspace(draw):
    if draw.chance(0.2):
        return Call(draw.pick(-1, -2.5, 0), -9, draw.length())
    return spaced(draw, (1, 9))


@cases("meshgrid", lists=False)
def meshgrid(draw):
    vectors = [draw.array(draw.shape(1, 1)) for _ in range(draw.integer(1, 3))]
    return Call(*vectors, indexing=draw.pick(OMIT, "xy", "ij"), sparse=draw.flag())


@cases("indices", result=from_one)
def indices(draw):
    return Call(draw.shape(1, 2), sparse=draw.flag())


@cases("diag")
def diag(draw):
    shape = [draw.length(short=True) for _ in range(3 if draw.mistake() else draw.integer(1, 2))]
    return Call(draw.array(shape), k=draw.maybe(draw.integer(-2, 2)))


@cases("diagflat")
def diagflat(draw):
    shape = draw.pick((), (draw.length(short=True),), (2, 2))
    return Call(draw.array(shape), k=draw.maybe(draw.integer(-2, 2)))


@cases("tril triu")
def triangle(draw):
    shape = draw.shape(2) if draw.chance(0.8) else (draw.length(short=True),)
    return Call(draw.array(shape), k=draw.maybe(draw.integer(-3, 3)))


@cases("vander", POINTWISE, finite=True)
def vander(draw):
    x = draw.array((draw.length(short=True),), ANY, domain=(-2, 2))
    return Call(x, N=draw.maybe(draw.integer(0, 4)), increasing=draw.flag())


@cases("diag_indices", result=from_one)
def diag_indices(draw):
    return Call(draw.length(), ndim=draw.maybe(draw.integer(1, 3)))


@cases("tril_indices triu_indices", result=from_one)
def triangle_indices(draw):
    k, columns = draw.maybe(draw.integer(-2, 2)), draw.maybe(draw.length(short=True))
    return Call(draw.length(short=True), k=k, m=columns)
