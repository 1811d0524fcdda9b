"""tnp.nn, against the plain formulas in float64. tests/science/ask_jax.py compares it with JAX."""

import functools
import math

import numpy as np
from generator.table import NORMWISE, POINTWISE, cases
from generator.terms import OMIT, Call


def precisely(formula):
    """Rounds to the first argument's type at the end only."""

    @functools.wraps(formula)
    def rounded(x, *arguments, **keywords):
        return np.asarray(formula(x.astype(float), *arguments, **keywords)).astype(x.dtype)

    return rounded


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def gelu(x, approximate=False):
    if approximate:
        return x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))
    return x * np.vectorize(math.erfc, [float])(-x / math.sqrt(2)) / 2


def logsumexp(x, axis=None, keepdims=False):
    return np.log(np.exp(x).sum(axis, keepdims=keepdims))


def log_softmax(x, axis=-1):
    shifted = x - x.max(axis, keepdims=True, initial=-np.inf)
    return shifted - logsumexp(shifted, axis, True)


def layer_norm(x, scale=1, bias=0, axis=-1, epsilon=1e-5):
    centered = x - x.mean(axis, keepdims=True)
    return centered / np.sqrt(x.var(axis, keepdims=True) + epsilon) * scale + bias


def cross_entropy(logits, labels, reduction="mean"):
    losses = -np.take_along_axis(log_softmax(logits), np.asarray(labels)[..., None], -1)[..., 0]
    return losses if reduction == "none" else getattr(losses, reduction)()


def margins(padding, lengths, spans, stride):
    if padding == "same":
        extra = np.maximum((np.array(lengths) - 1) // stride * stride + spans - lengths, 0)
        return [(n // 2, n - n // 2) for n in extra]
    entries = padding if isinstance(padding, list) else [0 if padding == "valid" else padding] * 2
    return [tuple(np.broadcast_to(entry, 2)) for entry in entries]


def windows(x, size, stride, padding, fill, dilation=1):
    """Has the axes (..., down, across, channels, window's height, window's width)."""
    size, stride, dilation = (np.broadcast_to(value, 2) for value in (size, stride, dilation))
    spans = (size - 1) * dilation + 1
    widths = [(0, 0)] * (x.ndim - 3) + margins(padding, x.shape[-3:-1], spans, stride) + [(0, 0)]
    x = np.pad(x, widths, constant_values=fill)
    view = np.lib.stride_tricks.sliding_window_view(x, tuple(spans), (-3, -2))
    return view[..., :: stride[0], :: stride[1], :, :: dilation[0], :: dilation[1]]


def by_group(convolve, x, w, groups):
    pairs = zip(np.split(x, groups, -1), np.split(w, groups, -1), strict=True)
    return np.concatenate([convolve(*pair) for pair in pairs], -1)


def conv2d(x, w, stride=1, padding="valid", dilation=1, groups=1):
    def convolve(x, w):
        patches = windows(x, w.shape[:2], stride, padding, 0, dilation)
        return np.tensordot(patches, w, ([-2, -1, -3], [0, 1, 2]))

    return by_group(convolve, x, w, groups)


def conv1d(x, w, stride=1, padding="valid", dilation=1, groups=1):
    if not isinstance(padding, str):
        padding = [0, padding[0] if isinstance(padding, list) else padding]
    return conv2d(x[..., None, :, :], w[None], stride, padding, dilation, groups)[..., 0, :, :]


def conv2d_transpose(x, w, stride=1, padding="valid", dilation=1, groups=1, output_padding=0):
    """Spreads each pixel over a canvas with room to spare, and crops that."""
    stride, dilation = np.broadcast_to(stride, 2), np.broadcast_to(dilation, 2)
    counts, spans = np.array(x.shape[-3:-1]), (np.array(w.shape[:2]) - 1) * dilation + 1
    crops = np.array(margins(padding, counts * stride, spans, stride))
    lengths = counts * stride if padding == "same" else (counts - 1) * stride + spans - crops.sum(1)
    ends = crops[:, 0] + lengths + output_padding
    assert (ends > crops[:, 0]).all()

    def spread(x, w):
        canvas = np.zeros((*x.shape[:-3], *(counts * stride + spans + output_padding), w.shape[-1]))
        for tap in np.ndindex(w.shape[:2]):
            top, left = tap * dilation
            places = canvas[..., top :: stride[0], left :: stride[1], :]
            places[..., : counts[0], : counts[1], :] += x @ w[tap]
        return canvas[..., crops[0, 0] : ends[0], crops[1, 0] : ends[1], :]

    return by_group(spread, x, w, groups)


def pooling(reduce):
    def pool(x, window=2, stride=None, padding="valid"):
        assert not isinstance(padding, int) or padding < np.min(window)
        return reduce(windows(x, window, stride or window, padding, np.nan), (-2, -1))

    return precisely(pool)


def floats(draw, least=0, shortest=0):
    return draw.array(draw.shape(least, shortest=shortest), "f", finite=True)


@cases("nn.relu", numpy=precisely(lambda x: np.maximum(x, 0)), signed_zeros=False)
@cases("nn.sigmoid", POINTWISE, numpy=precisely(sigmoid))
def activation(draw):
    return Call(floats(draw))


@cases("nn.gelu", POINTWISE, numpy=precisely(gelu))
def smooth_activation(draw):
    return Call(floats(draw), approximate=draw.flag())


@cases("nn.softmax", NORMWISE, numpy=precisely(lambda x, axis=-1: np.exp(log_softmax(x, axis))))
@cases("nn.log_softmax", NORMWISE, numpy=precisely(log_softmax))
def softmax(draw):
    x = floats(draw, 1)
    return Call(x, axis=draw.axes(x))


@cases("nn.logsumexp", NORMWISE, numpy=precisely(logsumexp))
def log_of_sum(draw):
    x = floats(draw, 1)
    return Call(x, axis=draw.axes(x), keepdims=draw.flag())


@cases("nn.layer_norm", NORMWISE, numpy=precisely(layer_norm), lists=False)
def normalization(draw):
    x = floats(draw, 1, 1)
    scale, bias = (draw.maybe(draw.array(x.shape[-1:], dtype=x.dtype, finite=True)) for _ in "12")
    return Call(x, scale=scale, bias=bias, axis=draw.axes(x), epsilon=draw.maybe(0.1))


@cases("nn.one_hot", numpy=lambda labels, classes: np.eye(classes)[np.asarray(labels)])
def one_hot(draw):
    classes = draw.length(1, short=True)
    return Call(draw.positions(classes, draw.shape(1, 2), negative=False), classes)


@cases("nn.cross_entropy", NORMWISE, weight=2, numpy=precisely(cross_entropy), lists=False)
def loss(draw):
    logits = floats(draw, 2, 1)
    labels = draw.positions(logits.shape[-1], logits.shape[:-1], negative=False)
    return Call(logits, labels, reduction=draw.pick(OMIT, OMIT, "sum", "none"))


def images(draw, channels=None):
    leading = draw.pick((), (draw.length(short=True),), (2,), (2, 1))
    sides = (draw.length(1) + draw.integer(0, 2) for _ in "hw")
    return draw.array((*leading, *sides, channels or draw.integer(1, 2)), "f", finite=True)


def one_or_pair(draw):
    return draw.pick(OMIT, draw.integer(1, 3), [draw.integer(1, 3), draw.integer(1, 3)])


def padding(draw, *more):
    return draw.pick(OMIT, "valid", "same", "same", 1, *more)


def filters(draw, x, groups, *size):
    shape = (*size, x.shape[-1] // groups + draw.mistake(), groups * draw.integer(1, 3))
    return draw.array(shape, dtype=x.dtype, finite=True)


@cases("nn.conv2d", NORMWISE, weight=4, numpy=precisely(conv2d))
@cases("nn.conv2d_transpose", NORMWISE, weight=3, numpy=precisely(conv2d_transpose))
def convolution(draw):
    groups = draw.pick(1, 1, 2, 3)
    x = images(draw, groups * draw.integer(1, 2))
    return Call(
        x,
        filters(draw, x, groups, draw.integer(1, 3), draw.integer(1, 3)),
        stride=one_or_pair(draw),
        padding=padding(draw, [2, 0], [[0, 3], 1]),
        dilation=draw.maybe(one_or_pair(draw)),
        groups=groups if groups > 1 else OMIT,
        output_padding=draw.maybe(1) if "transpose" in draw.name else OMIT,
    )


@cases("nn.conv1d", NORMWISE, weight=2, numpy=precisely(conv1d))
def convolution_along_one_axis(draw):
    groups = draw.pick(1, 2)
    shape = (*draw.pick((), (2,)), draw.length(1) + 2, groups * draw.integer(1, 2))
    x = draw.array(shape, "f", finite=True)
    return Call(
        x,
        filters(draw, x, groups, draw.integer(1, 3)),
        stride=draw.maybe(2),
        padding=padding(draw, [[2, 0]]),
        dilation=draw.maybe(2),
        groups=groups,
    )


@cases("nn.max_pool2d", weight=2, numpy=pooling(np.nanmax), signed_zeros=False)
@cases("nn.avg_pool2d", NORMWISE, weight=2, numpy=pooling(np.nanmean))
def pool(draw):
    return Call(
        images(draw), window=one_or_pair(draw), stride=one_or_pair(draw), padding=padding(draw)
    )
