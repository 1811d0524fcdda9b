"""Reductions, running totals and differences."""

import numpy as np
from generator.draw import ANY, INEXACT, NUMBERS, REAL
from generator.table import MAY_RAISE, NORMWISE, RAISES, Plain, Undefined, cases, from_one
from generator.terms import OMIT, Call, position

FACTORS = (0.6, 1.5)  # long products of these stay within float16's range


def reduce_call(draw, x, **keywords):
    return Call(x, axis=draw.axes(x), keepdims=draw.flag(), **keywords)


def accumulator(draw, x):
    """A `dtype` keyword that `x` converts to in a way that C defines."""
    return draw.dtype_keyword({"f": INEXACT, "c": "c"}.get(x.dtype.kind, NUMBERS))


def selection(draw, x):
    return draw.maybe(draw.mask(draw.broadcastable(x.shape)), 0.15)


def terms_of(draw, shape=None):
    is_product = "prod" in draw.name
    x = draw.array(shape, domain=FACTORS if is_product and draw.flavour == "long" else (-3, 3))
    dtype = accumulator(draw, x)
    is_inexact = x.dtype.kind in INEXACT or (dtype is not OMIT and np.dtype(dtype).kind in INEXACT)
    # Whether an intermediate overflows depends on the order, and on how wide the accumulator is.
    if is_inexact and x.dtype.kind in "iu" and abs(x.value.astype(float)).max(initial=0) > 99:
        raise Undefined
    if is_product and np.dtype(x.dtype if dtype is OMIT else dtype).kind == "c":
        x.value[~np.isfinite(x.value)] = 1  # complex products of infinities depend on the formula
    if is_inexact and is_product and x.size > 8:
        logs = np.nan_to_num(np.log(abs(x.value).astype(float)), posinf=0, neginf=0)
        if abs(logs).sum() > (9 if np.float16 in (x.dtype, dtype) else 80):
            raise Undefined
    return x, dtype


@cases("sum prod", NORMWISE, weight=3)
@cases("nansum nanprod", NORMWISE)
def total(draw):
    x, dtype = terms_of(draw)
    return reduce_call(draw, x, dtype=dtype, initial=draw.maybe(2, 0.15), where=selection(draw, x))


@cases("max min amax amin", signed_zeros=False)
def extreme(draw):
    x = draw.array(finite=draw.chance(0.1))
    if x.dtype.kind == "c" and np.isnan(x.value).any():
        raise Undefined
    if draw.chance(0.2):
        return reduce_call(draw, x, initial=1, where=selection(draw, x))
    return reduce_call(draw, x)


@cases("nanmax nanmin ptp", signed_zeros=False)
def real_extreme(draw):
    return reduce_call(draw, draw.array(kinds=REAL))


@cases("argmax argmin", weight=2, result=from_one)
@cases("nanargmax nanargmin", result=from_one)
def arg_extreme(draw):
    x = draw.array(kinds=REAL if draw.name.startswith("nan") else ANY)
    # NumPy documents that its answer cannot be trusted when only NaN and infinities are left.
    if draw.name.startswith("nan") and np.isnan(x.value).any() and np.isinf(x.value).any():
        raise Undefined
    return Call(x, axis=draw.optional_axis(x), keepdims=draw.flag())


@cases("any all", weight=2)
def truth(draw):
    x = draw.array(domain=(-1, 1))
    call = Call(x, axis=draw.axes(x), keepdims=draw.pick(OMIT, OMIT, True))
    return call if call.keywords else call.where(result=Plain, traced=RAISES)


@cases("count_nonzero", result=np.asarray)
def count_nonzero(draw):
    return reduce_call(draw, draw.array(domain=(-1, 1)))


@cases("allclose", traced=RAISES)
def allclose(draw):
    x = draw.array()
    y = draw.pick(x, draw.like(x, draw.broadcastable(x.shape), finite=x.dtype.kind == "c"))
    return Call(
        x, y, rtol=draw.pick(OMIT, 0.3137), atol=draw.pick(OMIT, 7.071), equal_nan=draw.flag()
    )


@cases("array_equal", traced=MAY_RAISE)
def array_equal(draw):
    x = draw.array()
    y = draw.pick(x, draw.given(x.value.astype(complex)), draw.like(x, draw.broadcastable(x.shape)))
    return Call(x, y, equal_nan=draw.flag())


@cases("cumsum cumprod", NORMWISE, weight=2)
def running(draw):
    x, dtype = terms_of(draw)
    return Call(x, axis=draw.optional_axis(x), dtype=dtype)


@cases("cumulative_sum cumulative_prod", NORMWISE)
def cumulative(draw):
    x, dtype = terms_of(draw)
    return Call(x, axis=draw.optional_axis(x), dtype=dtype, include_initial=draw.flag())


@cases("trace", NORMWISE)
def trace(draw):
    x, dtype = terms_of(draw, draw.shape(2, 4))
    axes = map(position, draw.distinct_axes(x.ndim, 2).value) if draw.chance(0.5) else []
    keywords = dict(zip(("axis1", "axis2"), axes, strict=False))
    return Call(x, offset=draw.maybe(draw.integer(-2, 2)), dtype=dtype, **keywords)


@cases("diff", NORMWISE, weight=2)
def diff(draw):
    x = draw.array()
    draw_end = draw.pick(draw.like, draw.weak)
    prepend, append = draw.maybe(draw_end(x), 0.2), draw.maybe(draw_end(x), 0.2)
    order = draw.maybe(-1 if draw.mistake() else draw.integer(0, 3))
    return Call(x, n=order, axis=draw.optional_axis(x), prepend=prepend, append=append)


def coordinates(draw, length):
    return draw.given(np.cumsum([draw.integer(2, 9) / 4 for _ in range(length)]))


@cases("gradient", NORMWISE, weight=2, finite=True)
def gradient(draw):
    x = draw.array(draw.shape(1, shortest=1 if draw.mistake() else 2), NUMBERS)
    order = draw.pick(OMIT, 1, 2)
    if draw.chance(0.3):
        axis = draw.integer(0, x.ndim - 1)
        return Call(x, coordinates(draw, x.shape[axis]), axis=position(axis), edge_order=order)
    if draw.chance(0.3):
        return Call(x, *(draw.real(0.5, 3) for _ in x.shape), edge_order=order)
    return Call(x, draw.maybe(draw.real(0.5, 3)), axis=draw.axes(x), edge_order=order)


@cases("trapezoid", NORMWISE, finite=True)
def trapezoid(draw):
    y = draw.array(draw.shape(1), "ifc")
    axis = draw.optional_axis(y)
    if draw.chance(0.5):
        return Call(y, dx=draw.maybe(draw.real(0.5, 3)), axis=axis)
    length = y.shape[-1 if axis is OMIT else axis.value % y.ndim]
    x = draw.pick(coordinates(draw, length), draw.array(y.shape, dtype=y.dtype))
    return Call(y, x=x, axis=axis).where(narrowest=True)
