"""Sorting, searching and choosing."""

from functools import partial

import numpy as np
from generator.draw import ANY, REAL
from generator.table import MAY_RAISE, NORMWISE, RAISES, Undefined, cases, from_one, verdict
from generator.terms import OMIT, Call, Input, Literal, position


@cases("sort", weight=2, numpy=partial(np.sort, stable=True))
@cases("argsort", weight=2, numpy=partial(np.argsort, stable=True), result=from_one)
def sort(draw):
    x = draw.array(draw.shape(1))
    return Call(x, axis=draw.optional_axis(x))


def ascending(draw, kinds=REAL, **options):
    return draw.given(np.sort(draw.array(draw.shape(1, 1), kinds, **options).value))


@cases("searchsorted", weight=2, result=from_one)
def searchsorted(draw):
    table = ascending(draw)
    values = draw.pick(draw.like(table, draw.shape(), REAL), draw.weak(table), table)
    side = draw.pick(OMIT, "left", "right", "middle" if draw.mistake() else "right")
    if draw.chance(0.8):
        return Call(table, values, side=side)
    order = np.arange(table.size)[::-1]
    sorter = Input(order, fixed=True, for_lua=order + 1)
    return Call(draw.given(table.value[::-1]), values, side=side, sorter=sorter)


@cases("digitize", result=from_one)
def digitize(draw):
    bins = ascending(draw, finite=True)
    x = draw.like(bins, draw.shape(), REAL)
    return Call(x, draw.pick(bins, draw.given(bins.value[::-1])), right=draw.flag())


@cases("interp", NORMWISE, weight=2)
def interp(draw):
    knots = np.cumsum([-3] + [draw.integer(1, 4) / 2 for _ in range(draw.integer(0, 5))])
    heights = draw.array((knots.size + draw.mistake(),), finite=True)
    x = draw.array(kinds=REAL, finite=heights.dtype.kind == "c")
    if draw.chance(0.15):
        return Call(draw.array(kinds="f", finite=True), draw.given(knots), heights, period=11)
    left, right = (draw.maybe(draw.real(), 0.3) for _ in range(2))
    return Call(x, draw.given(knots), heights, left=left, right=right)


@cases("unique", weight=2, several=True, traced=RAISES, signed_zeros=False)
def unique(draw):
    x = draw.array(kinds=REAL, domain=(-2, 2))
    flags = {key: draw.flag() for key in ("return_index", "return_inverse", "return_counts")}
    shifts = [0] + [key != "return_counts" for key, wanted in flags.items() if wanted is True]

    def translate(result):
        parts = zip(result if isinstance(result, tuple) else [result], shifts, strict=True)
        return tuple(from_one(part) if shift else part for part, shift in parts)

    is_ordered = x.size and not np.isnan(x.value).any()
    axis = draw.optional_axis(x) if is_ordered and draw.chance(0.3) else OMIT
    return Call(x, axis=axis, **flags).where(result=translate)


@cases("isin", result=verdict)
def isin(draw):
    x = draw.array(domain=(-2, 2))
    known = draw.pick(draw.like(x, draw.shape(0, 2), domain=(-2, 2)), draw.weak(x, (3,), "i"))
    return Call(x, known, invert=draw.flag())


@cases("nonzero flatnonzero argwhere where", result=from_one, traced=RAISES)
def nonzero(draw):
    return Call(draw.array(domain=(-1, 1)))


@cases("where", weight=3)
def where(draw):
    shape = draw.shape()
    condition = draw.array(draw.broadcastable(shape), draw.pick("b", "b", ANY), domain=(-1, 1))
    if draw.chance(0.1):
        return Call(condition, Literal(1.0, 1), Literal(0.0, 0))
    x = draw.array(draw.broadcastable(shape))
    y = draw.operand(x, draw.broadcastable(shape), domain=(0, 4))
    return Call(condition, *draw.pick((x, y), (y, x)))


@cases("select", lists=False)
def select(draw):
    shape, count = draw.shape(), draw.integer(1, 3)
    first = draw.array(shape)
    choices = [first] + [draw.like(first, draw.broadcastable(shape)) for _ in range(count - 1)]
    conditions = [draw.mask(draw.broadcastable(shape)) for _ in range(count + draw.mistake())]
    return Call(conditions, choices, default=draw.maybe(draw.number(domain=(0, 4))))


def along(draw, x):
    """An axis keyword, and the number of elements along it."""
    if x.ndim == 0 or draw.chance(0.3):
        return OMIT, x.size
    axis = draw.integer(-x.ndim, x.ndim - 1)
    return position(axis), x.shape[axis]


@cases("compress")
def compress(draw):
    x = draw.array(draw.shape(1))
    axis, length = along(draw, x)
    condition = draw.mask((max(length - draw.integer(0, 1), 0),))
    if condition.size and draw.chance(0.5):
        return Call(condition.value.tolist(), x, axis=axis)
    return Call(condition, x, axis=axis).where(traced=RAISES)


@cases("take", weight=2)
def take(draw):
    x = draw.array(draw.shape(1))
    axis, length = along(draw, x)
    mode = draw.pick(OMIT, OMIT, OMIT, "raise", "wrap", "clip")
    is_lenient = mode in ("wrap", "clip")
    reach = length + 3 if is_lenient else length
    chosen = draw.positions(reach, draw.shape(0, 2), negative=not is_lenient)
    if x.size == 0 and length:  # NumPy checks no position when there is nothing to copy
        chosen = position([0])
    return Call(x, chosen, axis=axis, mode=mode)


def positions_along(draw):
    x = draw.array(draw.shape(1, shortest=1))
    axis = draw.integer(-x.ndim, x.ndim - 1)
    shape = [draw.pick(n, n, 1) for n in x.shape]
    shape[axis] = draw.length(short=True)
    return x, draw.positions(x.shape[axis], shape, as_array=True), position(axis)


@cases("take_along_axis", weight=2)
def take_along_axis(draw):
    return Call(*positions_along(draw))


def put_into_copy(x, *arguments):
    np.put_along_axis(x, *arguments)
    return x


@cases("put_along_axis", weight=2, numpy=put_into_copy, lists=False)
def put_along_axis(draw):
    x, chosen, axis = positions_along(draw)
    values = draw.pick(draw.array(draw.broadcastable(chosen.shape), dtype=x.dtype), 1)
    return Call(x, chosen, values, axis).where(lua="a = tnp.copy(a) {} return a")


def place(draw, length):
    """A position, or several. Given as an array, they may decide the shape of the result."""
    if draw.chance(0.4):
        return position(draw.index(length))
    return draw.positions(length, (draw.integer(1, 3),))


@cases("delete", weight=2)
def delete(draw):
    x = draw.array(draw.shape(1))
    axis, length = along(draw, x)
    mask = draw.mask((length,))
    chosen = draw.pick(place(draw, length), place(draw, length), mask)
    call = Call(x, chosen, axis=axis)
    return call.where(traced=MAY_RAISE) if isinstance(chosen, Input) else call


@cases("insert", weight=2)
def insert(draw):
    x = draw.array(draw.shape(1, 2))
    axis, length = along(draw, x)
    chosen = place(draw, length + 1)
    # Out of range, NumPy wraps twice or scrambles the result, unless there is only one position.
    if chosen.size > 1 and np.any(abs(np.asarray(chosen.value)) > length):
        raise Undefined
    shape = chosen.shape if axis is OMIT or x.ndim == 1 else draw.pick((), (1,), x.shape[:1])
    call = Call(x, chosen, draw.pick(draw.array(shape, dtype=x.dtype), 1), axis=axis)
    return call.where(traced=MAY_RAISE) if isinstance(chosen, Input) else call


@cases("ix_", result=from_one)
def ix_(draw):
    vectors = [np.array([draw.integer(0, 5) for _ in range(draw.length())], int) for _ in range(3)]
    return Call(*(Input(vector, for_lua=vector + 1) for vector in vectors[: draw.integer(1, 3)]))


@cases("unravel_index", result=from_one)
def unravel_index(draw):
    shape = draw.shape(1, shortest=1)
    flat = draw.positions(int(np.prod(shape)), draw.shape(0, 2, shortest=1), negative=False)
    return Call(flat, shape, order=draw.pick(OMIT, OMIT, "C", "F"))


@cases("ravel_multi_index", result=from_one)
def ravel_multi_index(draw):
    shape, count = draw.shape(1, shortest=1), draw.shape(0, 1, shortest=1)
    mode = draw.pick(OMIT, OMIT, "wrap", "clip")
    reach = 0 if mode is OMIT else 2
    parts = [draw.positions(n + reach, count, negative=False) for n in shape]
    return Call(parts, shape, mode=mode, order=draw.pick(OMIT, OMIT, "C", "F"))
