"""The layers of published networks, against the plain formulas in float64."""

import numpy as np
from generator.table import NORMWISE, POINTWISE, cases
from generator.terms import OMIT, Call, Input, Script

from .networks import floats, precisely, sigmoid


def beside(draw, x, shape, **options):
    return draw.array(shape, dtype=x.dtype, finite=True, **options)


def count(values):
    return Input(values, for_lua=values)


@cases("nn.silu", POINTWISE, numpy=precisely(lambda x: x * sigmoid(x)))
@cases("nn.softplus", POINTWISE, numpy=precisely(lambda x: np.logaddexp(x, 0)))
def gate(draw):
    return Call(floats(draw))


def leaky_relu(x, negative_slope=0.01):
    return np.where(x < 0, negative_slope * x, x)


@cases("nn.leaky_relu", POINTWISE, numpy=precisely(leaky_relu))
def leak(draw):
    return Call(floats(draw), negative_slope=draw.maybe(0.2))


def rms_norm(x, scale=1, axis=-1, epsilon=1e-5):
    return x / np.sqrt((x**2).mean(axis, keepdims=True) + epsilon) * scale


@cases("nn.rms_norm", NORMWISE, numpy=precisely(rms_norm), lists=False)
def root_mean_square(draw):
    x = floats(draw, 1, 1)
    scale = draw.maybe(beside(draw, x, x.shape[-1:]))
    return Call(x, scale=scale, axis=draw.axes(x), epsilon=draw.maybe(0.1))


def batch_norm(x, mean=None, variance=None, scale=1, bias=0, axis=-1, epsilon=1e-5):
    x = np.moveaxis(x, axis, -1)
    if mean is None:
        mean, variance = x.mean(tuple(range(x.ndim - 1))), x.var(tuple(range(x.ndim - 1)))
    normal = (x - mean) / np.sqrt(variance.astype(float) + epsilon)
    return np.moveaxis(normal * scale + bias, -1, axis)


@cases("nn.batch_norm", NORMWISE, weight=2, numpy=precisely(batch_norm), lists=False)
def batch(draw):
    x = floats(draw, 2, 1)
    axis = draw.maybe(draw.axis(x.ndim))
    channels = [x.shape[-1 if axis is OMIT else axis.value % x.ndim]]
    given = {name: draw.maybe(beside(draw, x, channels)) for name in ("scale", "bias")}
    if draw.chance(0.5):
        given["mean"] = beside(draw, x, channels)
        given["variance"] = beside(draw, x, channels, domain=(1, 4))
    return Call(x, **given, axis=axis, epsilon=draw.maybe(0.1))


def linear(x, w, bias=0):
    return x @ w.astype(float).T + bias


@cases("nn.linear", NORMWISE, weight=3, numpy=precisely(linear), lists=False, narrowest=True)
def dense(draw):
    x, outputs = floats(draw, 1), draw.length()
    dtype = draw.pick(x.dtype, "float16") if draw.flavour != "plain" else x.dtype
    w = draw.array((outputs, x.shape[-1] + draw.mistake()), dtype=dtype, finite=True)
    return Call(x, w, bias=draw.maybe(beside(draw, x, [outputs])))


def unpacked(values, scales):
    groups = values.reshape(*scales.shape, -1).astype(int)
    if values.dtype == np.uint8:
        groups = np.concatenate([groups % 16, groups // 16], -1) - 8
    return (groups.astype("float32") * scales[..., None]).reshape(*values.shape[:-1], -1)


def quantised(draw):
    dtype, rows, groups = draw.pick("int8", "uint8"), draw.length(1), draw.integer(1, 2)
    width = groups * draw.pick(1, 2, 16, 32)
    values = draw.values((rows, width), dtype, (-127, 127))
    return count(values), count(draw.values((rows, groups), "float32", (-1, 1), finite=True))


@cases("nn.dequantize", POINTWISE)
def dequantize(draw):
    return Script(
        "return tnp.nn.dequantize({{values = {0}, scales = {1}}})", unpacked, *quantised(draw)
    )


@cases("nn.linear", NORMWISE, weight=2)
def quantised_product(draw):
    values, scales = quantised(draw)
    inputs = unpacked(values.value, scales.value).shape[-1]
    return Script(
        "return tnp.nn.linear({0}, {{values = {1}, scales = {2}}})",
        precisely(lambda x, *q: linear(x, unpacked(*q))),
        draw.array((*draw.shape(0, 1), inputs), "f", finite=True),
        values,
        scales,
    )


@cases("nn.quantize", weight=2)
def round_trip(draw):
    """Whole multiples of a power of two come back exactly, if they reach the end of the range."""
    bits, group = draw.pick(4, 8), draw.pick(2, 4, 32)
    limit = 2 ** (bits - 1)
    numbers = draw.values((draw.length(1), 2, group), "int64", (1 - limit, limit - 1), finite=True)
    numbers[..., 0] = -limit
    w = (numbers * draw.pick(0.25, -2)).reshape(len(numbers), -1).astype(draw.dtype("f"))
    return Script(
        "return tnp.nn.dequantize(tnp.nn.quantize({0}, {1}, {2}))",
        lambda w, *_: w.astype("float32"),
        count(w),
        bits,
        group,
    ).where(signed_zeros=False)


def attention(q, k, v, mask=0.0, causal=False, scale=None, length=None):
    assert q.shape[-3] % k.shape[-3] == 0
    k, v = (np.repeat(x.astype(float), q.shape[-3] // k.shape[-3], -3) for x in (k, v))
    queries, keys = q.shape[-2], np.arange(k.shape[-2])
    length = len(keys) if length is None else length
    assert 0 <= length <= len(keys)
    scores = q @ k.swapaxes(-1, -2) * (scale or q.shape[-1] ** -0.5)
    scores = np.where(mask, scores, -np.inf) if np.asarray(mask).dtype == bool else scores + mask
    assert scores.shape[-2:] == (queries, len(keys))
    seen = length - causal * np.arange(queries)[::-1, None]
    weights = np.exp(np.where(keys < seen, scores, -np.inf))
    sums = weights.sum(-1, keepdims=True)
    return weights @ v / np.where(sums == 0, 1, sums)


@cases("nn.attention", NORMWISE, weight=5, numpy=precisely(attention))
def attend(draw):
    leading, key_heads, depth = draw.pick((), (), (2,)), draw.integer(1, 2), draw.integer(1, 3)
    heads, keys, queries = (
        key_heads * draw.integer(1, 2) + draw.mistake(),
        draw.length(),
        draw.length(),
    )
    q = draw.array((*leading, heads, queries, depth), "f", domain=(-2, 2), finite=True)
    k = beside(draw, q, (*draw.pick(leading, ()), key_heads, keys, depth), domain=(-2, 2))
    v = beside(draw, q, (*leading, key_heads, keys, draw.integer(1, 3)))
    mask_shape = draw.broadcastable((*leading, heads, queries, keys))
    length = draw.integer(0, keys) if not draw.mistake() else keys + 1
    return Call(
        q,
        k,
        v,
        mask=draw.pick(OMIT, OMIT, draw.mask(mask_shape), beside(draw, q, mask_shape)),
        causal=draw.flag(),
        scale=draw.maybe(0.3),
        length=draw.pick(OMIT, length, count(np.int64(length))),
    )


def rope(x, positions, base=10000):
    first, second = np.split(x, 2, -1)
    half = first.shape[-1]
    turns = np.exp(1j * (np.asarray(positions)[..., None] - 1) * base ** (-np.arange(half) / half))
    turned = (first + 1j * second) * turns
    return np.concatenate([turned.real, turned.imag], -1)


@cases("nn.rope", NORMWISE, weight=2, numpy=precisely(rope), lists=False)
def rotary(draw):
    shape = (*draw.shape(1, 2), 2 * draw.integer(1, 3) + draw.mistake())
    positions = count(
        draw.values(draw.pick(shape[-2:-1], shape[:-1]), "int64", (1, 9), finite=True)
    )
    return Call(draw.array(shape, "f", finite=True), positions, base=draw.maybe(100))


def cubic(d):
    return np.where(
        d < 1, 1.5 * d**3 - 2.5 * d**2 + 1, (d < 2) * (2 - 4 * d + 2.5 * d**2 - d**3 / 2)
    )


FILTERS = {
    "linear": lambda d: np.maximum(1 - d, 0),
    "cubic": cubic,
    "lanczos3": lambda d: (d < 3) * np.sinc(d) * np.sinc(d / 3),
}


def resize(x, shape, method="linear", antialias=True):
    for axis, (old, new) in enumerate(zip(x.shape, shape, strict=True)):
        centres = (np.arange(new)[:, None] + 0.5) * old / new
        if method == "nearest":
            weights = np.floor(centres) == np.arange(old)
        else:
            stretch = max(old / new, 1) if antialias else 1
            weights = FILTERS[method](abs(centres - 0.5 - np.arange(old)) / stretch)
        x = np.moveaxis(
            np.tensordot(weights / weights.sum(1, keepdims=True), x, (1, axis)), 0, axis
        )
    return x


@cases("nn.resize", NORMWISE, weight=3, numpy=precisely(resize))
def resample(draw):
    x = floats(draw, 1, 1)
    shape = [draw.pick(length, draw.integer(1, 7)) for length in x.shape]
    return Call(x, shape, method=draw.pick(OMIT, "nearest", *FILTERS), antialias=draw.flag())


@cases(
    "nn.dropout",
    numpy=lambda x, rate, deterministic=False: x if deterministic else x * 0**rate,
    signed_zeros=False,
)
def certain_dropout(draw):
    """tests/nn checks the rates in between."""
    return Call(floats(draw), draw.pick(0, 1), deterministic=draw.flag())


def clip(first, second, limit):
    norm = np.sqrt(sum((x.astype(float) ** 2).sum() for x in (first, second)))
    return [(x * (limit / max(norm, limit))).astype(x.dtype) for x in (first, second)]


@cases("optim.clip_by_global_norm", NORMWISE, weight=2, narrowest=True)
def clipping(draw):
    lua = "return tnp.optim.clip_by_global_norm({{{0}, {1}}}, {2})"
    return Script(lua, clip, floats(draw), floats(draw), draw.pick(0.5, 3.5, 100))
