"""The vocabulary of the case tables in topics/."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# How far an inexact result may be from NumPy's. compare.lua turns these into numbers.
EXACT = "exact"  # values are only moved, chosen or compared
ROUNDED = "rounded"  # one IEEE operation
ELEMENTARY = "elementary"  # a few units in the last place
POINTWISE = "pointwise"  # as much as rounding the inputs would move each element
NORMWISE = "normwise"  # as much as rounding the inputs would move any element

# What a call does under compile and vmap.
WORKS = "works"
RAISES = "raises"  # it needs a Lua value or a shape from its inputs' data
MAY_RAISE = "may raise"  # it may have either outcome, but never a wrong one


@dataclass(frozen=True)
class Rules:
    """How to read a call. Set them for a function in `cases`, or for one call with `where`."""

    tolerance: str = EXACT
    traced: str = WORKS
    numpy: Callable | None = None  # stands in for NumPy's function of the same name
    result: Callable | None = None  # translates NumPy's result
    lua: str = "return {}"  # the statements around the call
    several: bool = False  # a tuple is several results rather than a list
    signed_zeros: bool = True  # False where NumPy's sign of zero varies with the machine
    narrowest: bool = False  # NumPy rounds to the narrowest input's type on the way
    finite: bool = False  # draw no NaN, infinities or extremes
    lists: bool = True  # a lone array may be spelled as a Lua list
    writes: bool = False  # it changes its first input


@dataclass(frozen=True)
class Entry:
    name: str
    draw_call: Callable
    weight: int
    rules: Rules


@dataclass(frozen=True)
class Plain:
    """A result that tnp gives as a Lua value, unless a transform is following it."""

    value: np.generic


class Undefined(Exception):
    """Drops a call whose answer is an accident of the machine or of NumPy's version."""


entries = defaultdict(list)


def cases(names, tolerance=EXACT, weight=1, **rules):
    """Registers a function from a `Draw` to a call, for each of the space-separated names."""

    def register(draw_call):
        for name in names.split():
            entry = Entry(name, draw_call, weight, Rules(tolerance, **rules))
            entries[draw_call.__module__].append(entry)
        return draw_call

    return register


def verdict(result):
    """A predicate of single values is a Lua boolean."""
    return Plain(result) if np.ndim(result) == 0 else result


def without_wrapping(function):
    """Beside a Lua number, an operator refuses the integers that NumPy would wrap around."""

    def call(x, y):
        estimate = np.asarray(x, complex), np.asarray(y, complex)
        result = function(x, y)
        if result.dtype.kind in "iu":
            error = abs(result - function(*estimate))
            if not np.all(error < 2.0 ** (8 * result.itemsize - 1)):
                raise OverflowError
        return result

    return call


def from_one(result):
    """Translates positions, or a tuple of them."""
    if isinstance(result, tuple):
        return tuple(from_one(part) for part in result)
    return np.asarray(result) + 1
