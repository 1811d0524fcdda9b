"""Averages, spreads, quantiles, correlations and histograms."""

import numpy as np
from generator.draw import NUMBERS, REAL
from generator.table import NORMWISE, RAISES, Undefined, cases
from generator.terms import OMIT, Call, Input

METHODS = [OMIT, OMIT, OMIT, "linear", "lower", "higher", "nearest", "midpoint"]
METHODS += ["inverted_cdf", "averaged_inverted_cdf", "closest_observation"]
METHODS += ["interpolated_inverted_cdf", "hazen", "weibull", "median_unbiased", "normal_unbiased"]


def wider_float(draw, x):
    if draw.chance(0.8):
        return OMIT
    return np.promote_types(x.dtype, draw.pick("float32", "float64"))


@cases("mean", NORMWISE, weight=2)
@cases("nanmean", NORMWISE)
def mean(draw):
    x = draw.array()
    where = draw.maybe(draw.mask(draw.broadcastable(x.shape)), 0.15)
    return Call(x, axis=draw.axes(x), dtype=wider_float(draw, x), keepdims=draw.flag(), where=where)


@cases("var std", NORMWISE, weight=2)
@cases("nanvar nanstd", NORMWISE, narrowest=True)
def spread(draw):
    x = draw.array()
    correction = {draw.pick("ddof", "ddof", "correction"): draw.pick(OMIT, OMIT, 0, 1, 1, 2)}
    dtype = OMIT if x.dtype.kind == "c" else wider_float(draw, x)
    return Call(x, axis=draw.axes(x), dtype=dtype, keepdims=draw.flag(), **correction)


def weights_for(draw, shape):
    return draw.array(shape, "iuf", domain=(1, 4), finite=True)


@cases("average", NORMWISE, weight=2, several=True)
def average(draw):
    x = draw.array(draw.shape(shortest=1))
    axis = draw.axes(x)
    weights = draw.maybe(weights_for(draw, x.shape), 0.7)
    if axis is not OMIT and draw.chance(0.4):
        weights = weights_for(draw, [x.shape[i % x.ndim] for i in np.atleast_1d(axis.value)])
    return Call(x, axis=axis, weights=weights, returned=draw.flag(), keepdims=draw.flag())


@cases("median", NORMWISE, weight=2)
def median(draw):
    x = draw.array(kinds=REAL)
    axis = draw.axes(x)
    if x.size == 0 and axis is not OMIT and axis.ndim:  # NumPy fails in an inner reshape
        raise Undefined
    return Call(x, axis=axis, keepdims=draw.flag())


@cases("quantile percentile", NORMWISE, weight=2)
def quantile(draw):
    x = draw.array(draw.shape(shortest=1), "iuf")
    # NumPy subtracts neighbours in their own type, so infinities give NaN and extremes wrap.
    if np.isinf(x.value).any() or np.any(abs(x.value.astype(float)) > 50):
        raise Undefined
    whole = 100 if draw.name == "percentile" else 1
    levels = [whole * draw.pick(0.125, 0.25, 0.5, 0.31, 0.875, 0.0, 1.0) for _ in range(3)]
    q = whole * 1.5 if draw.mistake() else draw.pick(levels[0], Input(levels, for_lua=levels))
    q = int(q) if q in (0, 1) else q  # as Lua's whole numbers act
    return Call(x, q, axis=draw.axes(x), method=draw.pick(*METHODS), keepdims=draw.flag())


def observations(draw):
    count, variables = draw.length(3), draw.integer(2, 3)
    rowvar = draw.flag()
    shape = draw.pick((count,), (count, variables) if rowvar is False else (variables, count))
    x = draw.array(shape, NUMBERS)
    return x, draw.maybe(draw.like(x, kinds=NUMBERS), 0.4), rowvar, count


@cases("cov", NORMWISE, weight=2, finite=True)
def cov(draw):
    x, y, rowvar, count = observations(draw)
    frequencies = [draw.integer(1, 3) for _ in range(count)]
    return Call(
        x,
        y=y,
        rowvar=rowvar,
        bias=draw.flag(),
        ddof=draw.pick(OMIT, OMIT, 0, 2),
        fweights=draw.maybe(Input(frequencies, for_lua=frequencies), 0.2),
        aweights=draw.maybe(weights_for(draw, (count,)), 0.2),
    )


@cases("corrcoef", NORMWISE, finite=True)
def corrcoef(draw):
    x, y, rowvar, _ = observations(draw)
    call = Call(x, y=y, rowvar=rowvar)
    # The correlation of a constant is a ratio of rounding errors.
    variances = np.cov(x.value, None if y is OMIT else y.value, rowvar is not False)
    if np.any(abs(np.diag(np.atleast_2d(variances))) < 1e-3):
        raise Undefined
    return call


@cases("bincount", NORMWISE, traced=RAISES)
def bincount(draw):
    shape = draw.shape(1, 1)
    x = draw.positions(5, shape, negative=False, as_array=True)
    weights = draw.maybe(draw.array(shape, REAL)) if x.size else OMIT
    return Call(x, weights=weights, minlength=draw.maybe(draw.integer(0, 8)))


@cases("histogram", NORMWISE, weight=2, several=True, finite=True, narrowest=True)
def histogram(draw):
    x = draw.array(kinds="iuf")
    edges = np.cumsum([-3] + [draw.integer(1, 4) / 2 for _ in range(4)])
    bins = draw.pick(OMIT, 1, 4, 7, draw.given(edges), 0 if draw.mistake() else 2)
    limits = OMIT if isinstance(bins, Input) else draw.pick(OMIT, (-2, 3), (0.5, 2.5))
    weights = draw.maybe(draw.array(x.shape, "f", domain=(1, 4)), 0.3)
    x.is_data = False  # a nudge would move values between bins
    return Call(x, bins=bins, range=limits, density=draw.flag(), weights=weights)
