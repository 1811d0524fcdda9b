"""Functions that rearrange, join, split and pad."""

import numpy as np
from generator.draw import REAL
from generator.table import NORMWISE, RAISES, Undefined, cases
from generator.terms import OMIT, Call, Input, Script, position


def regrouped(draw, shape):
    """Another shape of the same size."""
    lengths = [n for n in shape if n != 1] + [1] * draw.integer(0, 1)
    draw.random.shuffle(lengths)
    if len(lengths) > 1 and draw.chance(0.6):
        lengths[:2] = [lengths[0] * lengths[1]]
    if lengths and draw.chance(0.4):
        lengths[draw.integer(0, len(lengths) - 1)] = -1
    return (*lengths, draw.pick(7, -1)) if draw.mistake() else tuple(lengths)


@cases("reshape", weight=2)
def reshape(draw):
    x = draw.array()
    shape = regrouped(draw, x.shape)
    if shape and draw.chance(0.3):
        return Script(
            f"return {{0}}:reshape({str(list(shape))[1:-1]})", lambda x: x.reshape(shape), x
        )
    return Call(x, shape, order=draw.pick(OMIT, OMIT, OMIT, "C", "F"))


@cases("ravel")
@cases("flatten", numpy=np.ndarray.flatten)
def ravel(draw):
    return Call(draw.array(), order=draw.pick(OMIT, OMIT, "C", "F"))


@cases("transpose permute_dims")
def transpose(draw):
    x = draw.array(draw.shape(0, 4))
    return Call(x, axes=draw.maybe(draw.distinct_axes(x.ndim, x.ndim), 0.7) if x.ndim else OMIT)


@cases("properties", weight=2)
def properties(draw):
    name = draw.pick("T", "real", "imag", "ndim", "size", "shape")
    return Script(f"return {{0}}.{name}", lambda x: getattr(x, name), draw.array())


@cases("matrix_transpose fliplr flipud atleast_1d atleast_2d atleast_3d")
def whole_array(draw):
    return Call(draw.array())


@cases("swapaxes")
def swapaxes(draw):
    x = draw.array(draw.shape(1, 4))
    return Call(x, draw.axis(x.ndim), draw.axis(x.ndim))


@cases("moveaxis")
def moveaxis(draw):
    x = draw.array(draw.shape(1, 4))
    if draw.chance(0.5):
        return Call(x, draw.axis(x.ndim), draw.axis(x.ndim))
    count = draw.integer(1, x.ndim)
    return Call(x, draw.distinct_axes(x.ndim, count), draw.distinct_axes(x.ndim, count))


@cases("expand_dims")
def expand_dims(draw):
    x = draw.array()
    return Call(x, draw.pick(draw.axis(x.ndim + 1), draw.distinct_axes(x.ndim + 2, 2)))


@cases("squeeze")
def squeeze(draw):
    x = draw.array([draw.pick(n, 1) for n in draw.shape(0, 4)])
    ones = tuple(axis for axis, n in enumerate(x.shape) if n == 1)
    return Call(x, axis=position(ones) if ones and draw.chance(0.4) else draw.optional_axis(x))


@cases("broadcast_to")
def broadcast_to(draw):
    shape = draw.shape()
    return Call(draw.array(draw.broadcastable(shape)), shape)


@cases("broadcast_arrays")
def broadcast_arrays(draw):
    shape = draw.shape()
    return Call(*(draw.array(draw.broadcastable(shape)) for _ in range(draw.integer(1, 3))))


@cases("flip")
def flip(draw):
    x = draw.array()
    return Call(x, axis=draw.axes(x))


@cases("rot90")
def rot90(draw):
    x = draw.array(draw.shape(2))
    return Call(
        x, k=draw.maybe(draw.integer(-5, 5)), axes=draw.maybe(draw.distinct_axes(x.ndim, 2))
    )


@cases("roll")
def roll(draw):
    x = draw.array()
    if x.ndim and draw.chance(0.3):
        shifts = draw.pick((draw.integer(-7, 7), draw.integer(-7, 7)), draw.integer(-7, 7))
        return Call(x, shifts, axis=position((draw.index(x.ndim), draw.index(x.ndim))))
    return Call(x, draw.integer(-7, 7), axis=draw.optional_axis(x))


@cases("diagonal")
def diagonal(draw):
    x = draw.array(draw.shape(2, 4))
    axes = map(position, draw.distinct_axes(x.ndim, 2).value) if draw.chance(0.6) else []
    keywords = dict(zip(("axis1", "axis2"), axes, strict=False))
    return Call(x, offset=draw.maybe(draw.integer(-3, 3)), **keywords)


@cases("tile")
def tile(draw):
    counts = tuple(draw.pick(0, 1, 1, 2, 2) for _ in range(draw.integer(1, 3)))
    return Call(draw.array(draw.shape(0, 2)), draw.pick(counts, counts[0]))


@cases("repeat", weight=2)
def repeat(draw):
    x = draw.array(draw.shape(0, 2))
    axis = draw.optional_axis(x)
    if draw.chance(0.5) or x.size == 0:
        return Call(x, -1 if draw.mistake() else draw.integer(0, 3), axis=axis)
    length = x.size if axis is OMIT else x.shape[axis.value % x.ndim]
    counts = [draw.integer(0, 2) for _ in range(length)]
    if draw.chance(0.6):
        return Call(x, counts, axis=axis)
    return Call(x, Input(counts, for_lua=counts), axis=axis).where(traced=RAISES)


def pieces(draw, shape, free_axis):
    """Arrays whose shapes agree, except along the free axis."""
    first = draw.array(shape)
    others, count = [], draw.integer(0, 2)
    for _ in range(count):
        other = list(shape)
        if shape and free_axis is not None:
            other[free_axis % len(shape)] = draw.length(short=True)
        other = other + [2] if draw.mistake() else other
        is_list = count == 1 and np.prod(other) < 9 and draw.chance(0.25)
        others.append(draw.weak(first, other) if is_list else draw.like(first, other))
    return [first, *others]


def joined_dtype(draw, arrays):
    return draw.dtype_keyword("fc") if isinstance(arrays[-1], Input) else OMIT


@cases("concatenate concat", weight=2, lists=False)
def concatenate(draw):
    shape = draw.shape(0 if draw.mistake() else 1)
    axis = draw.maybe(draw.axis(len(shape)), 0.7)
    arrays = pieces(draw, shape, 0 if axis is OMIT else axis.value)
    return Call(arrays, axis=axis, dtype=joined_dtype(draw, arrays))


@cases("stack", lists=False)
def stack(draw):
    shape = draw.shape(0, 2)
    axis = draw.maybe(draw.axis(len(shape) + 1))
    arrays = pieces(draw, shape, None)
    return Call(arrays, axis=axis, dtype=joined_dtype(draw, arrays))


@cases("vstack hstack dstack column_stack", lists=False)
def named_stack(draw):
    shape = draw.shape()
    axis = {"vstack": 0, "dstack": 2}.get(draw.name, 1)
    if draw.name == "hstack" and len(shape) == 1:
        return Call(pieces(draw, shape, 0))
    return Call(pieces(draw, shape, axis if len(shape) > max(axis, 1) else None))


@cases("block", lists=False)
def block(draw):
    rows, columns = ([draw.length(short=True) for _ in range(2)] for _ in range(2))
    first = draw.array((rows[0], columns[0]))
    grid = [[draw.like(first, (r, c)) for c in columns] for r in rows]
    vectors = [draw.like(first, (n,)) for n in columns]
    return Call(draw.pick(grid, grid, grid[0], vectors, [vectors, vectors[::-1]], [first, [first]]))


@cases("append")
def append(draw):
    x = draw.array()
    axis = draw.optional_axis(x)
    if axis is OMIT:
        return Call(x, draw.pick(draw.like(x, draw.shape(0, 2)), draw.weak(x), draw.weak(x, (2,))))
    shape = list(x.shape)
    shape[axis.value % x.ndim] = draw.length(short=True)
    return Call(x, draw.like(x, shape), axis=axis)


def cuts(draw):
    points = sorted(draw.integer(-1, 5) for _ in range(draw.integer(1, 3)))
    return draw.pick(points, draw.integer(0 if draw.mistake() else 1, 3))


@cases("split array_split")
def split(draw):
    x = draw.array(draw.shape(1))
    return Call(x, cuts(draw), axis=draw.optional_axis(x))


@cases("vsplit hsplit dsplit")
def named_split(draw):
    least = {"hsplit": 1, "vsplit": 2, "dsplit": 3}[draw.name]
    return Call(draw.array(draw.shape(least - draw.mistake())), cuts(draw))


@cases("unstack")
def unstack(draw):
    x = draw.array([draw.length(short=True) for _ in range(draw.integer(0, 3))])
    return Call(x, axis=draw.optional_axis(x))


def pad_widths(draw, ndim):
    pairs = tuple((draw.integer(0, 2), draw.integer(0, 5 - ndim)) for _ in range(ndim))
    return -1 if draw.mistake() else draw.pick(pairs, pairs, pairs[0], pairs[0][0])


@cases("pad", weight=3)
def pad(draw):
    x = draw.array(draw.shape(1, 2))
    mode = draw.pick(OMIT, "constant", "edge", "reflect", "symmetric", "wrap")
    values = draw.pick(OMIT, 3, 1.5, (1, 2), [(i, i + 4) for i in range(x.ndim)])
    is_constant = mode in (OMIT, "constant")
    return Call(
        x, pad_widths(draw, x.ndim), mode=mode, constant_values=values if is_constant else OMIT
    )


@cases("pad", NORMWISE, finite=True)
def pad_with_statistic(draw):
    mode = draw.pick("maximum", "minimum", "mean", "median", "linear_ramp")
    x = draw.array(draw.shape(1, 2), REAL if mode.startswith(("max", "min")) else "f")
    if x.size == 0:
        raise Undefined
    return Call(x, pad_widths(draw, x.ndim), mode=mode)
