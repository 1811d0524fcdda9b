"""Reading and writing through every kind of index."""

import numpy as np
from generator.draw import INEXACT
from generator.table import (
    MAY_RAISE,
    NORMWISE,
    RAISES,
    ROUNDED,
    WORKS,
    Plain,
    Undefined,
    cases,
    without_wrapping,
)
from generator.terms import Input, Literal, Script, Source, position

ELLIPSIS = Literal(..., "...")
NEWAXIS = Literal(None, Source("tnp.newaxis"))


def python_slice(first, last, step):
    """tnp's ranges count from 1 and include their end."""
    start = first if first is None or first < 0 else first - 1
    if last is None:
        return slice(start, None, step)
    direction = -1 if step and step < 0 else 1
    stop = (last - 1 if last > 0 else last) + direction
    crosses_the_end = (stop < 0) != (last < 0)
    return slice(start, None if crosses_the_end else stop, step)


def draw_range(draw, length):
    def end():
        return draw.pick(None, draw.integer(1, length + 2), -draw.integer(1, length + 2))

    first, last, step = end(), end(), draw.pick(None, None, None, 1, 2, 3, -1, -1, -2)
    if draw.chance(0.3):
        first = last = None
    parts = [first, last] + ([step] if step else [])
    if first and last and draw.chance(0.4):
        spelled = Source(f"tnp.slice({', '.join(map(str, parts))})")
    else:
        spelled = ":".join("" if part is None else str(part) for part in parts)
    return Literal(python_slice(first, last, step), spelled)


def draw_items(draw, shape, kinds):
    """One item for each axis, or fewer; a mask may take two axes."""
    items, axis = [], 0
    common = draw.shape(1, 2)
    while axis < len(shape):
        kind, width = draw.pick(*kinds), 1
        if kind == "position":
            items.append(position(draw.index(shape[axis])))
        elif kind == "range":
            items.append(draw_range(draw, shape[axis]))
        elif kind == "positions":
            items.append(draw.positions(shape[axis], draw.broadcastable(common) or (1,)))
        else:
            width = draw.integer(1, min(2, len(shape) - axis))
            mask = draw.mask([n + draw.mistake(0.02) for n in shape[axis : axis + width]])
            is_list = mask.size and draw.chance(0.3)
            items.append(Literal(mask.value, mask.value.tolist()) if is_list else mask)
        axis += width
    return items


def draw_index(draw, shape, kinds):
    items = draw_items(draw, shape, kinds)
    start = draw.integer(0, len(items))
    if draw.chance(0.25) or not items:
        items[start : draw.integer(start, len(items))] = [ELLIPSIS]
    elif draw.chance(0.3):
        items = items[: max(start, 1)]
    if draw.chance(0.2):
        items.insert(draw.integer(0, len(items)), NEWAXIS)
    if draw.mistake(0.02):
        items += [position(0)] * len(shape) + [position(0)]

    spellings = [item.lua if isinstance(item, Literal) else item for item in items]
    if len(items) == 1 and not isinstance(spellings[0], list) and draw.chance(0.8):
        return Literal(tuple(items), items[0])
    if all(type(spelling) is str for spelling in spellings) and draw.chance(0.7):
        return Literal(tuple(items), ", ".join(spellings))
    return Literal(tuple(items), items)


BASIC = ["position", "range", "range"]
ADVANCED = ["position", "range", "positions", "positions"]
MASKED = ["position", "range", "mask", "mask", "mask", "positions"]


def writable(draw, shape):
    x = draw.array(shape)
    x.layout = None if x.layout == "broadcast" else x.layout
    return x


def indexed(draw):
    x = writable(draw, draw.shape(0, 4))
    index = draw_index(draw, x.shape, draw.pick(BASIC, BASIC, ADVANCED, ADVANCED, MASKED))
    harmless = [
        np.zeros(item.shape, int) if has_positions(item) else item.value for item in index.value
    ]
    try:
        shape = np.shape(x.value[tuple(harmless)])
    except IndexError:
        shape = ()
    # Neither NumPy nor a compiled program checks positions that select nothing.
    if 0 in (*shape, *x.shape) and any(has_positions(item) and item.size for item in index.value):
        raise Undefined
    return x, index, shape


def has_positions(item):
    return isinstance(item.value, np.ndarray | list) and item.dtype.kind == "i"


def has_traced_mask(index):
    return any(isinstance(item, Input) and item.dtype == bool for item in index.value)


def read(x, index):
    result = x[index]
    return Plain(result) if isinstance(result, np.generic) else result


@cases("indexing", weight=16)
def reading(draw):
    x, index, shape = indexed(draw)
    is_boolean_element = x.dtype == bool and shape == () and ELLIPSIS not in index.value
    traced = RAISES if has_traced_mask(index) or is_boolean_element else WORKS
    return Script("return {0}[{1}]", read, x, index).where(traced=traced)


def new_values(draw, x, shape):
    """Values of any type that converts to the target's in a way that C defines."""
    shape = draw.broadcastable(shape)
    if draw.chance(0.25):
        fraction = draw.real(0, 9)
        return draw.pick(
            draw.integer(0, 9), int(fraction) if x.dtype.kind in "iu" else fraction, True
        )
    if draw.chance(0.7):
        return draw.array(shape, dtype=x.dtype)
    if 0 < np.prod(shape) < 9 and draw.chance(0.3):
        return draw.weak(Input(np.float64(0)), shape) if x.dtype.kind in INEXACT else 2
    return draw.array(shape, "biuf", domain=(0, 9), finite=True)


def write(x, index, values):
    x[index] = values
    return x


def add_at(x, index, values):
    # Left to broadcast the values itself, NumPy can read past their end.
    np.add.at(x, index, np.broadcast_to(values, x[index].shape))
    return x


def write_script(lua, function, x, index, values):
    """Only a lone mask with a scalar is sure to need no count of its true elements."""
    is_simple = len(index.value) == 1 and np.ndim(getattr(values, "value", values)) == 0
    traced = MAY_RAISE if has_traced_mask(index) and not is_simple else WORKS
    return Script(lua, function, x, index, values).where(traced=traced)


@cases("assignment", weight=12)
def writing(draw):
    x, index, shape = indexed(draw)
    values = new_values(draw, x, shape)
    if draw.chance(0.5):
        script = write_script("{0}[{1}] = {2} return {0}", write, x, index, values)
        return script.where(writes=True)
    lua = "local y = tnp.copy({0}) y[{1}] = {2} return y"
    return write_script(lua, write, x, index, values)


@cases("at", weight=4)
def setting(draw):
    x, index, shape = indexed(draw)
    values = new_values(draw, x, shape)
    return write_script("return {0}:at({1}):set({2})", write, x, index, values)


@cases("at", NORMWISE, weight=4)
def adding(draw):
    x, index, shape = indexed(draw)
    values = draw.array(draw.broadcastable(shape), dtype=x.dtype)
    return write_script("return {0}:at({1}):add({2})", add_at, x, index, values)


def write_through_view(x, outer, inner, values):
    x[outer][inner] = values
    return x


@cases("assignment", weight=4)
def writing_through_a_view(draw):
    x = draw.array(draw.shape(2))
    outer = draw_range(draw, x.shape[0])
    inner = draw_index(draw, x.value[outer.value].shape, BASIC)
    values = draw.array((), dtype=x.dtype)
    lua = "local y = tnp.copy({0}) y[{1}][{2}] = {3} return y"
    return Script(lua, write_through_view, x, outer, inner, values)


UPDATES = {
    "assign": lambda x, y: write(x, ..., y),
    "assign_add": lambda x, y: np.add(x, y, out=x),
    "assign_sub": lambda x, y: np.subtract(x, y, out=x),
}


@cases("assignment", ROUNDED, weight=4, writes=True)
def updating(draw):
    method = draw.pick(*UPDATES)
    x = writable(draw, draw.shape())
    shape = draw.broadcastable(x.shape)
    values = new_values(draw, x, x.shape) if method == "assign" else draw.operand(x, shape)
    update = UPDATES[method]
    if method != "assign" and not isinstance(values, Input):
        update = without_wrapping(update)
    return Script(f"{{0}}:{method}({{1}}) return {{0}}", update, x, values)


@cases("assignment", ROUNDED, weight=4, writes=True)
def overlapping(draw):
    method = draw.pick(*UPDATES)
    x = writable(draw, draw.shape(1, 2))
    tail, head = Literal(slice(1, None), "2:"), Literal(slice(-1), ":-2")
    backwards, whole = Literal(slice(None, None, -1), "::-1"), Literal(slice(None), ":")
    first = Literal(slice(1), ":1")
    target, source = draw.pick((tail, head), (head, tail), (whole, backwards), (backwards, first))

    def update(x, target, source):
        UPDATES[method](x[target], x[source])
        return x

    lua = f"{{0}}[{{1}}]:{method}({{0}}[{{2}}]) return {{0}}"
    return Script(lua, update, x, target, source)
