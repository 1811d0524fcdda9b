"""Partitions, sets, and results of a fixed size."""

import numpy as np
from generator.draw import REAL
from generator.table import RAISES, Undefined, cases, from_one
from generator.terms import OMIT, Call, Input, Script, position


def line_and_rank(draw):
    x = draw.array(draw.shape(1, shortest=1), finite=True)
    axis = draw.integer(-x.ndim, x.ndim - 1)
    return x, position(draw.index(x.shape[axis])), position(axis)


@cases("partition", signed_zeros=False)
def partition(draw):
    """Only the chosen rank has a set place. partitioning_spec.lua checks the two sides."""
    return Script(
        "return tnp.take(tnp.partition({0}, {1}, {2}), {1}, {2})",
        lambda x, k, axis: np.take(np.partition(x, k, axis), k, axis),
        *line_and_rank(draw),
    )


@cases("argpartition", signed_zeros=False)
def argpartition(draw):
    return Script(
        "return tnp.take_along_axis({0}, tnp.argpartition({0}, {1}, {2}), {2}):take({1}, {2})",
        lambda x, k, axis: np.take(np.partition(x, k, axis), k, axis),
        *line_and_rank(draw),
    )


def greatest_first(x, k, axis=-1):
    order = x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, stable=True), axis)
    top = np.take(order, np.arange(k), axis)
    return np.take_along_axis(x, top, axis), top + 1


@cases("top_k", numpy=greatest_first, several=True, signed_zeros=False)
def top_k(draw):
    x = draw.array(draw.shape(1, shortest=1), REAL)
    axis = draw.integer(-x.ndim, x.ndim - 1)
    return Call(x, draw.integer(0, x.shape[axis]) + draw.mistake(), axis=position(axis))


def descending_order(x, axis=-1, descending=True):
    return np.argsort(-x if x.dtype.kind in "fc" else ~x, axis, stable=True)


@cases("argsort", numpy=descending_order, result=from_one)
def descending(draw):
    x = draw.array(draw.shape(1))
    return Call(x, axis=draw.optional_axis(x), descending=True)


@cases("lexsort", result=from_one, lists=False)
def lexsort(draw):
    first = draw.array(draw.shape(1), domain=(-1, 1))
    keys = [first] + [draw.like(first, domain=(-1, 1)) for _ in range(draw.integer(0, 2))]
    return Call(keys, axis=draw.optional_axis(first))


@cases("sort_complex", signed_zeros=False)
def sort_complex(draw):
    return Call(draw.array(draw.shape(1), finite=True))


def sorted_values(x):
    return np.unique(x, equal_nan=False)


def with_positions(*places):
    return lambda result: tuple(from_one(r) if i in places else r for i, r in enumerate(result))


SETS = {"traced": RAISES, "signed_zeros": False, "several": True}


@cases("unique_values", numpy=sorted_values, **SETS)
@cases("unique_counts", result=with_positions(), **SETS)
@cases("unique_inverse", result=with_positions(1), **SETS)
@cases("unique_all", result=with_positions(1, 2), **SETS)
def of_one_set(draw):
    return Call(draw.array(kinds=REAL, domain=(-2, 2)))


@cases("union1d intersect1d setdiff1d setxor1d", lists=False, **SETS)
def of_two_sets(draw):
    x = draw.array(kinds=REAL, domain=(-2, 2), finite=True)
    y = draw.like(x, draw.shape(), REAL, domain=(-2, 2), finite=True)
    if draw.name == "intersect1d" and draw.chance(0.5):
        return Call(x, y, return_indices=True).where(result=with_positions(1, 2))
    return Call(x, y)


@cases("extract", traced=RAISES)
def extract(draw):
    x = draw.array()
    return Call(draw.mask(x.shape), x)


def fitted(x, size, filler):
    """Cut or padded along the first axis."""
    padding = np.full((max(size - len(x), 0), *x.shape[1:]), filler, x.dtype)
    return np.concatenate([x[:size], padding])


def sized_positions(function):
    def call(x, size, fill_value=1):
        found = from_one(function(x))
        if isinstance(found, tuple):
            return tuple(fitted(along, size, fill_value) for along in found)
        return fitted(found, size, fill_value)

    return call


@cases("nonzero flatnonzero argwhere")
def positions_with_size(draw):
    x = draw.array(draw.shape(1), domain=(-1, 1))
    call = Call(x, size=draw.integer(0, x.size + 2), fill_value=draw.maybe(-1))
    return call.where(numpy=sized_positions(getattr(np, draw.name)))


@cases("compress extract")
def values_with_size(draw):
    def call(condition, x, size, fill_value=0):
        return fitted(np.extract(condition, x), size, fill_value)

    x = draw.array(draw.shape(1))
    size = draw.integer(0, x.size + 2)
    return Call(draw.mask((x.size,)), x, size=size, fill_value=draw.maybe(1)).where(numpy=call)


@cases("unique", several=True, signed_zeros=False)
def unique_with_size(draw):
    def call(x, size, fill_value=None, **_):
        values, firsts, counts = np.unique(x, return_index=True, return_counts=True)
        filler = values[0] if fill_value is None else fill_value
        return (
            fitted(values, size, filler),
            fitted(firsts + 1, size, firsts[0] + 1),
            fitted(counts, size, 0),
        )

    x = draw.array(draw.shape(1, shortest=1), REAL, domain=(-2, 2), finite=True)
    size, filler = draw.integer(0, x.size + 2), draw.maybe(1)
    keywords = {"return_index": True, "return_counts": True, "size": size, "fill_value": filler}
    return Call(x, **keywords).where(numpy=call)


@cases("bincount")
def bincount_with_length(draw):
    def call(x, length):
        return fitted(np.bincount(x), length, 0)

    x = draw.positions(6, (draw.length(1),), negative=False, as_array=True)
    return Call(x, length=draw.integer(0, 8)).where(numpy=call)


@cases("choose", lists=False)
def choose(draw):
    shape, count = draw.shape(shortest=1), draw.integer(1, 3)
    first = draw.array(shape)
    choices = [first] + [draw.like(first, draw.broadcastable(shape)) for _ in range(count - 1)]
    mode = draw.pick(OMIT, OMIT, "wrap", "clip")
    reach = count if mode is OMIT else count + 2
    return Call(draw.positions(reach, shape, negative=False, as_array=True), choices, mode=mode)


def into_copy(draw, *arguments, **keywords):
    def call(x, *others, **named):
        getattr(np, draw.name)(x, *others, **named)
        return x

    rules = {"numpy": call, "lua": "a = tnp.copy(a) {} return a", "lists": False}
    return Call(*arguments, **keywords).where(**rules)


def some_values(draw, x):
    return draw.pick(draw.array((draw.length(1, short=True),), dtype=x.dtype), 1)


@cases("put")
def put(draw):
    x = draw.array(draw.shape(1, shortest=1))
    chosen = draw.positions(x.size, draw.shape(0, 2))
    if not isinstance(chosen, Input) or np.all(np.asarray(chosen.value) < x.size):
        return into_copy(draw, x, chosen, some_values(draw, x))
    raise Undefined


@cases("putmask place")
def through_mask(draw):
    x = draw.array()
    return into_copy(draw, x, draw.mask(x.shape), some_values(draw, x))


@cases("copyto")
def copyto(draw):
    x = draw.array()
    source = draw.like(x, draw.broadcastable(x.shape), finite=True)
    return into_copy(draw, x, source, where=draw.maybe(draw.mask(x.shape)))


@cases("fill_diagonal")
def fill_diagonal(draw):
    x = draw.array(draw.pick(draw.shape(2, 2), draw.shape(2, 2), (2, 2, 2)))
    return into_copy(draw, x, some_values(draw, x), wrap=draw.flag())
