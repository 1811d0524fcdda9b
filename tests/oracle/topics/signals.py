"""Polynomials, windows, special functions and work along sequences."""

import numpy as np
from generator.draw import BITS, NUMBERS, REAL
from generator.table import (
    ELEMENTARY,
    NORMWISE,
    POINTWISE,
    RAISES,
    ROUNDED,
    Undefined,
    cases,
)
from generator.terms import OMIT, Call, Script, position
from scipy import special


def wide_type(draw):
    return np.dtype(draw.pick("f8") if draw.flavour == "plain" else draw.pick("f4", "f8", "c16"))


def polynomial(draw, dtype=None):
    """Its leading coefficient is large enough to divide by."""
    values = draw.values((draw.integer(1, 5),), dtype or wide_type(draw), (-2, 2), finite=True)
    values[0] += 4
    return draw.given(values)


@cases("polyadd polysub polymul", NORMWISE)
def of_two(draw):
    return Call(polynomial(draw), polynomial(draw, draw.dtype(NUMBERS)))


@cases("polydiv", NORMWISE, several=True)
def polydiv(draw):
    a = polynomial(draw)
    b = polynomial(draw, a.dtype)
    remainder = np.polydiv(a.value, b.value)[1]
    if remainder.size < min(a.size, b.size - 1) or abs(remainder[0]) < 0.01:
        raise Undefined  # whether a coefficient counts as 0 would depend on rounding
    return Call(a, b)


@cases("polyder", NORMWISE)
def polyder(draw):
    return Call(polynomial(draw), m=draw.maybe(draw.integer(0, 3)))


@cases("polyint", NORMWISE)
def polyint(draw):
    return Call(polynomial(draw, np.dtype("f8")), m=draw.integer(0, 3), k=draw.maybe(draw.real()))


@cases("poly", NORMWISE, finite=True)
def poly(draw):
    order = draw.integer(1, 4)
    shape = draw.pick((order,), (order,), (order, order))
    values = draw.values(shape, "f8") + (9 * np.diag(np.arange(order)) if len(shape) > 1 else 0)
    return Call(draw.given(values))


@cases("roots", NORMWISE, traced=RAISES)
def roots(draw):
    zeros = 1.5 * np.arange(draw.integer(1, 3)) + draw.real(0.3, 1)
    return Script(
        "return tnp.sort(tnp.roots({0}))",
        lambda p: np.sort(np.roots(p)),
        draw.given(np.poly(zeros) * draw.real(1, 2)),
    )


@cases("polyfit", NORMWISE, several=True, finite=True)
def polyfit(draw):
    degree = draw.integer(0, 2)
    count = degree + draw.integer(3, 5)
    x = draw.given(np.linspace(-2, 2, count) + draw.real(-0.2, 0.2))
    y = draw.array(draw.pick((count,), (count, 2)), dtype="f8")
    weights = draw.maybe(draw.array((count,), dtype="f8", domain=(1, 2)), 0.3)
    return Call(x, y, degree, w=weights, cov=draw.pick(OMIT, OMIT, True, "unscaled"))


@cases("bartlett blackman hamming hanning", NORMWISE)
def window(draw):
    count = draw.pick(0, 1) if draw.flavour == "degenerate" else draw.length(3) + 2
    return Call(count)


@cases("kaiser", NORMWISE)
def kaiser(draw):
    return Call(draw.length(), draw.real(0, 3))


def in_own_precision(function):
    """SciPy's types are those of its loops; tnp's follow `sinc`."""
    return lambda x: function(x.astype("f8")).astype(x.dtype if x.dtype.kind == "f" else "f8")


def of_reals(name, function, domain, tolerance=POINTWISE):
    @cases(name, tolerance, numpy=in_own_precision(function))
    def call(draw):
        x = draw.array(kinds=REAL if domain[1] > 1 else "f", domain=domain)
        if name.endswith(("gammaln", "digamma")) and np.any(np.isneginf(x.value)):
            raise Undefined  # SciPy's answer has changed between versions
        return Call(x)


of_reals("i0", lambda x: np.where(np.isinf(x), np.inf, special.i0(x)), (-30, 30))
of_reals("special.erf", special.erf, (-3, 3), ELEMENTARY)
of_reals("special.erfc", special.erfc, (-3, 6))
of_reals("special.erfinv", special.erfinv, (-0.99, 0.99))
of_reals("special.gammaln", special.gammaln, (-4, 14))
of_reals("special.digamma", special.digamma, (-4, 14))


@cases("frexp modf", several=True)
@cases("spacing")
def of_floats(draw):
    return Call(draw.array(kinds=REAL))


@cases("ldexp", ROUNDED)
def ldexp(draw):
    x = draw.array(kinds="f")
    reach = draw.pick(4, 4, 40) if draw.flavour != "plain" else 4
    return Call(x, draw.array(draw.broadcastable(x.shape), dtype="i4", domain=(-reach, reach)))


@cases("real_if_close", traced=RAISES, lists=False)
def real_if_close(draw):
    values = draw.values(draw.shape(), "f8", finite=True)
    return Call(draw.given(values + draw.pick(1e-15j, 1j)))


@cases("bitwise_count")
def bitwise_count(draw):
    return Call(draw.array(kinds=BITS, domain=(-60, 60)))


@cases("packbits")
def packbits(draw):
    x = draw.array(kinds=BITS, domain=(0, 1))
    return Call(x, axis=draw.optional_axis(x), bitorder=draw.pick(OMIT, "big", "little"))


@cases("unpackbits")
def unpackbits(draw):
    x = draw.array(draw.shape(1, shortest=1), dtype="u1", domain=(0, 127))
    count, order = draw.maybe(draw.integer(-8, 30)), draw.pick(OMIT, "big", "little")
    return Call(x, axis=draw.optional_axis(x), count=count, bitorder=order)


@cases("cumulative_max", numpy=np.maximum.accumulate, signed_zeros=False)
@cases("cumulative_min", numpy=np.minimum.accumulate, signed_zeros=False)
def running_extreme(draw):
    x = draw.array(draw.shape(1), REAL)
    return Call(x, draw.axis(x.ndim))


@cases("nancumsum nancumprod", NORMWISE)
def running_total(draw):
    x = draw.array(domain=(-1.5, 1.5))
    return Call(x, axis=draw.optional_axis(x))


@cases("ediff1d", ROUNDED)
def ediff1d(draw):
    x = draw.array(kinds=NUMBERS)
    return Call(x, to_end=draw.maybe(draw.like(x, (2,))), to_begin=draw.maybe(draw.like(x, ())))


@cases("unwrap", NORMWISE, finite=True)
def unwrap(draw):
    x = draw.array(draw.shape(1), dtype=draw.pick("f8", "f8", "i8"), domain=(-9, 9))
    period = draw.pick(OMIT, 5.1234, 4 if x.dtype.kind == "i" else OMIT)
    return Call(x, axis=draw.optional_axis(x), period=period)


@cases("trim_zeros", traced=RAISES)
def trim_zeros(draw):
    values = np.pad(draw.values(draw.shape(1, 2), draw.dtype()), draw.integer(0, 2))
    return Call(draw.given(values), trim=draw.pick(OMIT, "f", "b", "fb"))


@cases("sliding_window_view", numpy=np.lib.stride_tricks.sliding_window_view)
def sliding_window_view(draw):
    x = draw.array(draw.shape(1, 2, shortest=1))
    if draw.chance(0.5):
        return Call(x, tuple(draw.integer(1, min(length, 3)) for length in x.shape))
    axis = draw.integer(-x.ndim, x.ndim - 1)
    return Call(x, draw.integer(0, min(x.shape[axis], 3)) + draw.mistake(), axis=position(axis))


@cases("fft.hfft fft.ihfft", NORMWISE, finite=True)
def hermitian_fft(draw):
    dtype = draw.pick("f8", "f4", "c16" if draw.name == "fft.hfft" else "f8")
    x = draw.array(draw.shape(1, 2, shortest=2), dtype=dtype)
    return Call(x, n=draw.maybe(draw.integer(1, 7)), norm=draw.pick(OMIT, "ortho", "forward"))


@cases("apply_along_axis", NORMWISE, finite=True)
def apply_along_axis(draw):
    x = draw.array(draw.shape(1, shortest=1), "f")
    return Script(
        "return tnp.apply_along_axis(function(v, k) return v:outer(v[1] * v + k) end, {1}, {0}, 2)",
        lambda x, axis: np.apply_along_axis(lambda v, k: np.outer(v, v[0] * v + k), axis, x, 2),
        x,
        draw.axis(x.ndim),
    )


@cases("fromfunction")
def fromfunction(draw):
    return Script(
        "return tnp.fromfunction(function(i, j) return 10 * i - j end, {0})",
        lambda shape: np.fromfunction(lambda i, j: 10 * (i + 1) - (j + 1), shape),
        draw.shape(2, 2),
    )


@cases("piecewise", ELEMENTARY)
def piecewise(draw):
    return Script(
        "return tnp.piecewise({0}, {{ {0}:gt(0.123), {0}:gt(2.123) }}, "
        "{{ tnp.sqrt, 7, tnp.negative }})",
        lambda x: np.piecewise(x, [x > 0.123, x > 2.123], [np.sqrt, 7, np.negative]),
        draw.array(draw.shape(1), "f"),
    )


@cases("pad", NORMWISE, finite=True)
def odd_reflection(draw):
    x = draw.array(draw.shape(1, 2, shortest=1), dtype=draw.pick("f8", "i8"))
    widths = (draw.integer(0, 7), draw.integer(0, 7))
    return Call(x, widths, draw.pick("reflect", "symmetric"), reflect_type="odd")
