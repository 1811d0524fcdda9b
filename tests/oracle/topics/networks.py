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


def windows(x, size, stride, padding, fill):
    """Has the axes (..., down, across, channels, window's height, window's width)."""
    size, stride = np.broadcast_to(size, 2), np.broadcast_to(stride, 2)
    if padding == "same":
        lengths = np.array(x.shape[-3:-1])
        extra = np.maximum((lengths - 1) // stride * stride + size - lengths, 0)
        widths = [(0, 0)] * (x.ndim - 3) + [(n // 2, n - n // 2) for n in extra] + [(0, 0)]
        x = np.pad(x, widths, constant_values=fill)
    view = np.lib.stride_tricks.sliding_window_view(x, tuple(size), (-3, -2))
    return view[..., :: stride[0], :: stride[1], :, :, :]


def conv2d(x, w, stride=1, padding="valid"):
    return np.tensordot(windows(x, w.shape[:2], stride, padding, 0), w, ([-2, -1, -3], [0, 1, 2]))


def pooling(reduce):
    def pool(x, window=2, stride=None, padding="valid"):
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


def images(draw):
    leading = draw.pick((), (draw.length(short=True),), (2,), (2, 1))
    sides = (draw.length(1) + draw.integer(0, 2) for _ in "hw")
    return draw.array((*leading, *sides, draw.integer(1, 2)), "f", finite=True)


def one_or_pair(draw):
    return draw.pick(OMIT, draw.integer(1, 3), [draw.integer(1, 3), draw.integer(1, 3)])


def padding(draw):
    return draw.pick(OMIT, "valid", "same", "same")


@cases("nn.conv2d", NORMWISE, weight=3, numpy=precisely(conv2d))
def convolution(draw):
    x = images(draw)
    shape = (
        draw.integer(1, 3),
        draw.integer(1, 3),
        x.shape[-1] + draw.mistake(),
        draw.integer(1, 3),
    )
    w = draw.array(shape, dtype=x.dtype, finite=True)
    return Call(x, w, stride=one_or_pair(draw), padding=padding(draw))


@cases("nn.max_pool2d", weight=2, numpy=pooling(np.nanmax), signed_zeros=False)
@cases("nn.avg_pool2d", NORMWISE, weight=2, numpy=pooling(np.nanmean))
def pool(draw):
    return Call(
        images(draw), window=one_or_pair(draw), stride=one_or_pair(draw), padding=padding(draw)
    )
