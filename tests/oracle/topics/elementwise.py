"""Functions and operators that work element by element."""

import numpy as np
from generator.draw import ANY, BITS, INEXACT, REAL
from generator.table import (
    ELEMENTARY,
    EXACT,
    POINTWISE,
    ROUNDED,
    Undefined,
    cases,
    verdict,
    without_wrapping,
)
from generator.terms import OMIT, Call, Input, Literal, Script, Term


def value_of(term):
    return term.value if isinstance(term, Term) else term


def one_operand(kinds=ANY, domain=(-4, 4)):
    def draw_call(draw):
        return Call(draw.array(kinds=ANY if draw.mistake(0.1) else kinds, domain=domain))

    return draw_call


def draw_operands(draw, kinds=ANY, domain=(-4, 4)):
    kinds = ANY if draw.mistake(0.1) else kinds
    shape = draw.shape()
    x = draw.array(draw.broadcastable(shape) if draw.chance(0.2) else shape, kinds, domain=domain)
    y = draw.operand(x, draw.broadcastable(shape), kinds, domain)
    if isinstance(y, int) and draw.chance(0.2):
        y = draw.pick(127, 128, 255, 300, -129, 70000, 2**31, 2**40)
    return (x, y) if draw.chance(0.7) else (y, x)


def nextafter(x, y):
    """From one zero to the other in float16, NumPy gives `y` only since 2.5."""
    result = np.nextafter(x, y)
    return np.where(np.equal(x, 0) & np.equal(y, 0), np.asarray(y).astype(result.dtype), result)


def two_operands(kinds=ANY, domain=(-4, 4)):
    return lambda draw: Call(*draw_operands(draw, kinds, domain))


def power_operands(draw):
    base, exponent = draw_operands(draw, domain=draw.pick((0.1, 3), (-3, 3)))
    x, y = value_of(base), value_of(exponent)
    # Checking each element of an exponent would make a GPU wait, so tnp truncates the true value.
    if isinstance(exponent, Term) and np.result_type(x, y).kind == "i" and np.any(y < 0):
        raise Undefined
    # NumPy sometimes takes a square root instead, which differs at -inf and -0.
    if np.any(y == 0.5) and np.any((x == 0) | np.isinf(x)):
        raise Undefined
    # NumPy's complex power of zero or by a non-finite number follows no standard.
    if np.result_type(x, y).kind == "c" and not all(map(is_moderate, (x, y))):
        raise Undefined
    return base, exponent


def is_moderate(x):
    return np.all((0.01 <= np.abs(x)) & (np.abs(x) < 50))


def arithmetic_operands(draw):
    """Complex products of infinities and extremes depend on the formula and on fused operations."""
    operands = draw_operands(draw)
    values = [np.asarray(value_of(operand)) for operand in operands]
    if any(map(np.iscomplexobj, values)) and not all(map(is_moderate, values)):
        raise Undefined
    return operands


def widened(function):
    """NumPy's own complex log1p and expm1 lose digits near zero."""
    return lambda x: (
        function(x.astype(np.clongdouble)).astype(x.dtype) if x.dtype.kind == "c" else function(x)
    )


def exact_sinc(x):
    """At whole numbers NumPy gives the rounding error of pi times x rather than 0."""
    return np.sinc(x) * ((x == 0) | (x != np.rint(x.real)) | np.isinf(x))


cases("negative positive conj conjugate real imag")(one_operand())
cases("logical_not isnan isinf isfinite iscomplex isreal", result=verdict)(one_operand())
cases("isneginf isposinf signbit", result=verdict)(one_operand(REAL))
cases("fabs floor ceil trunc fix")(one_operand(REAL))
cases("rint")(one_operand())
cases("invert bitwise_not bitwise_invert")(one_operand(BITS))
cases("square", ROUNDED)(one_operand())
cases("abs absolute sign", ELEMENTARY)(one_operand())
cases("exp exp2 sin cos tan sinh cosh tanh arcsinh asinh arctan atan", ELEMENTARY)(one_operand())
cases("sqrt log log2 log10", ELEMENTARY)(one_operand(domain=(0.05, 9)))
cases("log1p", ELEMENTARY, numpy=widened(np.log1p))(one_operand(domain=(-0.9, 4)))
cases("expm1", ELEMENTARY, numpy=widened(np.expm1))(one_operand())
cases("arcsin asin arccos acos arctanh atanh", ELEMENTARY)(one_operand(domain=(-1, 1)))
cases("arccosh acosh", ELEMENTARY)(one_operand(domain=(1, 9)))
cases("cbrt deg2rad radians rad2deg degrees", ELEMENTARY)(one_operand(REAL))
cases("sinc", POINTWISE, numpy=exact_sinc)(one_operand())

cases("add subtract", ROUNDED, weight=2)(two_operands())
cases("equal not_equal less less_equal greater greater_equal", result=verdict)(two_operands())
cases("logical_and logical_or logical_xor", result=verdict)(two_operands())
cases("maximum minimum fmax fmin", signed_zeros=False)(two_operands())
cases("nextafter", numpy=nextafter)(two_operands(REAL))
cases("copysign heaviside fmod mod remainder floor_divide")(two_operands(REAL))
cases("divmod", several=True)(two_operands(REAL))
cases("bitwise_and bitwise_or bitwise_xor")(two_operands(BITS))
cases("gcd lcm")(two_operands("iu", (-30, 30)))
cases("left_shift right_shift bitwise_left_shift bitwise_right_shift")(two_operands(BITS, (-2, 9)))
cases("arctan2 atan2 hypot", ELEMENTARY)(two_operands(REAL))
cases("logaddexp logaddexp2", POINTWISE)(two_operands(REAL, (-30, 30)))


@cases("multiply divide true_divide", ROUNDED)
def product(draw):
    return Call(*arithmetic_operands(draw))


@cases("power pow float_power", ELEMENTARY)
def power(draw):
    operands = power_operands(draw)
    if draw.name == "float_power" and any(isinstance(term, Literal) for term in operands):
        raise Undefined  # the list would take the array's type, though a number takes float64
    return Call(*operands)


@cases("reciprocal", ROUNDED)
def reciprocal(draw):
    x = draw.array()
    if x.dtype.kind != "f" and not x.value.all():
        raise Undefined
    return Call(x)


@cases("angle", ELEMENTARY)
def angle(draw):
    return Call(draw.array(), deg=draw.flag())


@cases("round around", ROUNDED, finite=True)
def rounding(draw):
    x = draw.array(kinds="iufc", domain=(-40, 40))
    return Call(x, decimals=draw.maybe(draw.integer(-1, 2)))


@cases("clip", weight=2, signed_zeros=False)
def clip(draw):
    x = draw.array(kinds=REAL)
    low = draw.operand(x, draw.broadcastable(x.shape), REAL, (-3, 1))
    high = draw.operand(x, draw.broadcastable(x.shape), REAL, (0, 3))
    return draw.pick(Call(x, low, high), Call(x, low, high), Call(x, min=low), Call(x, max=high))


@cases("nan_to_num")
def nan_to_num(draw):
    x = draw.array(kinds=draw.pick(ANY, INEXACT))
    return Call(x, **{key: draw.maybe(draw.real(), 0.4) for key in ("nan", "posinf", "neginf")})


@cases("isclose", result=verdict)
def isclose(draw):
    x = draw.array()
    return Call(
        x,
        draw.pick(x, draw.like(x, draw.broadcastable(x.shape), finite=x.dtype.kind == "c")),
        rtol=draw.pick(OMIT, 0.3137),
        atol=draw.pick(OMIT, 0.7071),
        equal_nan=draw.flag(),
    )


OPERATORS = {
    "+": (np.add, ROUNDED, draw_operands),
    "-": (np.subtract, ROUNDED, draw_operands),
    "*": (np.multiply, ROUNDED, arithmetic_operands),
    "/": (np.divide, ROUNDED, arithmetic_operands),
    "%": (np.remainder, EXACT, lambda draw: draw_operands(draw, REAL)),
    "^": (np.power, ELEMENTARY, power_operands),
}
COMPARISONS = {
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
}


@cases("operators", weight=12)
def binary_operator(draw):
    symbol = draw.pick(*OPERATORS)
    function, tolerance, operands = OPERATORS[symbol]
    terms = operands(draw)
    if symbol != "%" and not all(isinstance(term, Input) for term in terms):
        function = without_wrapping(function)
    script = Script(f"return ({{0}}) {symbol} {{1}}", function, *terms)
    return script.where(tolerance=tolerance)


@cases("operators")
def unary_minus(draw):
    return Script("return -{0}", np.negative, draw.array())


@cases("operators", weight=4, result=verdict)
def comparison_method(draw):
    method = draw.pick(*COMPARISONS)
    x = draw.array()
    y = draw.operand(x, draw.broadcastable(x.shape))
    return Script(f"return {{0}}:{method}({{1}})", COMPARISONS[method], x, y)


@cases("operators", POINTWISE, weight=4, finite=True)
def fusable_chain(draw):
    x = draw.array(kinds=INEXACT)
    y, z = (draw.array(draw.broadcastable(x.shape), dtype=x.dtype) for _ in range(2))
    lua, numpy = draw.pick(
        ("{0} * {1} + {2}", lambda x, y, z: x * y + z),
        ("({0} - {1}) * ({0} + {2}) / 3", lambda x, y, z: (x - y) * (x + z) / 3),
        ("-{0} * 0.5 + {1} * {1} - {2}", lambda x, y, z: -x * 0.5 + y * y - z),
        ("tnp.sin({0} * {1}) * {2} + {0}", lambda x, y, z: np.sin(x * y) * z + x),
    )
    return Script(f"return {lua}", numpy, x, y, z)
