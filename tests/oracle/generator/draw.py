"""Seeded random arguments."""

import numpy as np

from .table import EXACT, NORMWISE, POINTWISE
from .terms import OMIT, Input, Literal, position

DTYPES = [
    np.dtype(name)
    for name in """bool int8 int16 int32 int64 uint8 uint16 uint32 uint64
    float16 float32 float64 complex64 complex128""".split()
]
ANY, REAL, BITS, NUMBERS, INEXACT = "biufc", "biuf", "biu", "iufc", "fc"  # NumPy's kind codes
LAYOUTS = ["transposed", "reversed", "strided", "cropped", "broadcast"]
TAIL_LENGTHS = [9, 17, 19, 33, 67, 131, 259, 1027, 4099, 70001]

# Each function's cases take these in turn. A plain case is float64 where it can be, and valid.
FLAVOURS = ["plain", "special", "degenerate", "long", "typed", "typed", "special", "typed"]


def special_values(dtype, extremes):
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        return [0, 1, info.max, info.min, info.max - 1, -1 if info.min else 2]
    values = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1, -1]
    if extremes:
        info = np.finfo(dtype)
        values += [0.5, -2.5, 100, -100, info.max, -info.max, info.tiny, info.eps, 1 - info.eps]
    return values


class Draw:
    def __init__(self, random, name, rules, flavour, longest):
        self.random = random
        self.name = name
        self.rules = rules
        self.flavour = flavour
        self.long_lengths = [n for n in TAIL_LENGTHS if n <= longest]
        self.may_be_long = flavour == "long"
        self.is_compact = longest < 32

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def integer(self, low, high):
        """From low to high, both included."""
        return self.random.randint(low, high)

    def real(self, low=-4, high=4):
        """A number that Lua would not take for an integer."""
        number = round(self.random.uniform(low, high), 2)
        return number + 0.01 if number.is_integer() else number

    def maybe(self, value, probability=0.5):
        return value if self.chance(probability) else OMIT

    def flag(self):
        return self.pick(OMIT, OMIT, True, True, False)

    def mistake(self, probability=0.04):
        """Whether to try an argument that NumPy should refuse."""
        return self.flavour != "plain" and self.chance(probability)

    def dtype(self, kinds=ANY):
        choices = [dtype for dtype in DTYPES if dtype.kind in kinds]
        if self.flavour == "plain":
            return next((t for t in map(np.dtype, ["f8", "i8"]) if t in choices), choices[-1])
        weights = [4 if dtype.name in ("float32", "float64") else 1 for dtype in choices]
        return self.random.choices(choices, weights)[0]

    def dtype_keyword(self, kinds=ANY):
        if self.flavour == "plain" or self.chance(0.7):
            return OMIT
        dtype = self.dtype(kinds)
        return self.pick(dtype, dtype.name)

    def length(self, least=0, short=False):
        """A long case has one long axis, so that its size stays in proportion."""
        if self.may_be_long and not short:
            self.may_be_long = False
            return self.pick(*self.long_lengths)
        if self.flavour == "degenerate":
            return max(least, self.pick(0, 0, 1, 1, 2, 3))
        least = max(least, 2 if self.flavour == "plain" else 1)
        return self.integer(least, 3 if self.is_compact else 5)

    def shape(self, least=0, most=3, shortest=0):
        """A shape with from `least` to `most` axes."""
        if self.flavour == "degenerate":
            rank = self.pick(least, self.integer(least, most))
        elif self.flavour == "long":
            rank = min(most, max(least, self.pick(1, 1, 1, 2)))
        else:
            ranks = (1, 2, 2, 2, 3) if self.is_compact else (1, 1, 2, 2, 2, 3, 3, 4)
            rank = min(most, max(least, self.pick(*ranks)))
        lengths = [self.length(shortest) for _ in range(rank)]
        self.random.shuffle(lengths)
        return tuple(lengths)

    def broadcastable(self, shape):
        """A shape that broadcasts to `shape`."""
        if shape and self.mistake():
            return (*shape[:-1], shape[-1] + 2)
        if self.chance(0.5):
            return tuple(shape)
        return tuple(self.pick(n, n, 1) for n in shape[self.integer(0, len(shape)) :])

    def values(self, shape, dtype, domain=(-4, 4), finite=False):
        dtype = np.dtype(dtype)
        if dtype.kind == "c":
            finite = finite or self.rules.tolerance != EXACT
            result = np.empty(shape, dtype)
            result.real = self.values(shape, result.real.dtype, domain, finite)
            result.imag = self.values(shape, result.real.dtype, domain, finite)
            return result

        low, high = domain
        is_special = self.flavour == "special" and not (finite or self.rules.finite)
        specials = is_special and dtype.kind != "b"
        extremes = self.rules.tolerance not in (NORMWISE, POINTWISE)

        def element():
            if specials and self.chance(0.45):
                return self.pick(*special_values(dtype, extremes))
            if dtype.kind == "b":
                return self.chance(0.5)
            if dtype.kind == "u":
                return self.integer(max(int(low), 0), int(2 * high))
            if dtype.kind == "i" or (self.flavour != "plain" and self.chance(0.2)):
                return self.integer(int(low), int(high))
            return self.real(low, high)

        return np.array([element() for _ in range(int(np.prod(shape)))], dtype).reshape(shape)

    def array(self, shape=None, kinds=ANY, dtype=None, domain=(-4, 4), finite=False):
        shape = self.shape() if shape is None else tuple(shape)
        values = self.values(shape, self.dtype(kinds) if dtype is None else dtype, domain, finite)
        layout = self.layout(shape, LAYOUTS)
        if layout == "broadcast":
            values = np.broadcast_to(values[:1], shape).copy()
        return Input(values, layout)

    def layout(self, shape, choices):
        if shape and self.flavour != "plain" and self.chance(0.5):
            return self.pick(*choices)
        return None

    def given(self, values):
        """An array whose values have a structure, such as an order."""
        return Input(values, self.layout(np.shape(values), LAYOUTS[:-1]), fixed=True)

    def like(self, other, shape=None, kinds=ANY, **options):
        """An array that often has the other's type."""
        dtype = other.dtype if self.chance(0.55) else self.dtype(kinds)
        return self.array(other.shape if shape is None else shape, dtype=dtype, **options)

    def mask(self, shape):
        return self.array(shape, dtype="bool")

    def number(self, kinds="if", domain=(-4, 4)):
        """A Lua number, which is weak as Python's are."""
        if "f" in kinds and self.chance(0.5):
            if self.flavour == "special" and not self.rules.finite and self.chance(0.4):
                return self.pick(np.nan, np.inf, -np.inf)
            return self.real(*domain)
        return self.integer(int(domain[0]), int(domain[1]))

    def weak(self, beside, shape=(), kinds="if", domain=(0, 4)):
        """A Lua number or list, with the type that it takes beside an array."""
        numbers = [self.number(kinds, domain) for _ in range(int(np.prod(shape)))]
        if not numbers:
            return self.like(beside, shape)
        dtype = np.result_type(beside.dtype, *numbers)
        nested = np.array(numbers, object).reshape(shape).tolist()
        return Literal(np.array(nested, dtype), nested)

    def operand(self, beside, shape, kinds=ANY, domain=(-4, 4)):
        """The other operand of an elementwise function: an array, a number or a list."""
        if self.flavour == "plain" or self.chance(0.7):
            return self.like(beside, shape, kinds, domain=domain)
        if np.prod(shape) < 20 and self.chance(0.3):
            return self.weak(beside, shape, kinds, (max(domain[0], 0), domain[1]))
        return self.number(kinds, domain)

    def index(self, length):
        """A Python position on an axis of this length, from either end."""
        if length == 0 or self.mistake():
            return self.pick(length, -length - 1)
        return self.integer(-length, length - 1)

    def axis(self, ndim):
        if ndim == 0:  # NumPy lets some functions treat 0-d arrays as vectors, for history's sake
            return position(self.pick(1, -2))
        return position(self.index(ndim))

    def distinct_axes(self, ndim, count):
        axes = self.random.sample(range(ndim), count)
        if count > 1 and self.mistake():
            axes[0] = axes[1]
        return position(tuple(self.pick(axis, axis - ndim) for axis in axes))

    def optional_axis(self, x):
        return self.maybe(self.axis(x.ndim), 0.7) if x.ndim else OMIT

    def axes(self, x):
        """No axis, one, or several."""
        if x.ndim and self.chance(0.3):
            return self.distinct_axes(x.ndim, self.integer(1, x.ndim))
        return self.optional_axis(x)

    def positions(self, length, shape, negative=True, as_array=False):
        """Positions on an axis of this length, as a Lua list or an array of any suitable type."""
        low = -length if negative and self.chance(0.5) else 0
        flat = [self.integer(low, max(length - 1, 0)) for _ in range(int(np.prod(shape)))]
        if flat and self.mistake():
            flat[-1] = length
        values = np.array(flat, np.int64).reshape(shape)
        if flat and not as_array and self.chance(0.3):
            return position(values.tolist())
        dtype = self.pick("int64", "int64", "int32", "float64", "int32" if low else "uint32")
        for_lua = (values + (values >= 0)).astype(dtype)
        return Input(values, self.layout(shape, LAYOUTS[:-1]), for_lua=for_lua)
