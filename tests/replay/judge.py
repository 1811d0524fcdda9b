"""Compares tnp's results with NumPy's."""

import numpy as np
from spell import bound, function_named

POSITIONS = set(
    """argmax argmin nanargmax nanargmin argsort argpartition lexsort nonzero flatnonzero argwhere
    searchsorted digitize indices unravel_index ravel_multi_index ix_ tril_indices triu_indices
    diag_indices tril_indices_from triu_indices_from diag_indices_from""".split()
)
ANY_ZERO = {"maximum", "minimum", "fmax", "fmin"}  # NumPy's sign of zero varies with the machine
EPSILONS = 16
NUDGES = 3


def read_outcome(file):
    """The word "missing" or "refused" and a message, or "gave" and a list of values."""
    word, _, rest = file.readline().decode(errors="replace").strip().partition(" ")
    return word, [read_value(file) for _ in range(int(rest))] if word == "gave" else rest


def read_value(file):
    kind, length, *shape = file.readline().decode().split()
    content = file.read(int(length))
    if kind == "text":
        return content.decode()
    if kind == "plain":
        return np.frombuffer(content).item()
    return np.frombuffer(content, kind).reshape([int(length) for length in shape])


def leaves(result):
    if isinstance(result, list | tuple):
        return [leaf for part in result for leaf in leaves(part)]
    if isinstance(result, np.dtype):
        return [result.name]
    return [] if result is None else [result]


def arguments_of(call):
    return {name: value for name, value, _ in bound(call)}


def places_of_positions(call, count):
    """Which of the results count from 0 in NumPy."""
    if call.name in POSITIONS or (call.name == "where" and len(call.arguments) == 1):
        return range(count)
    if call.name == "unique":
        return range(1, count - bool(arguments_of(call).get("return_counts")))
    return {"unique_all": (1, 2), "unique_inverse": (1,), "intersect1d": (1, 2)}.get(call.name, ())


def expected(call, result):
    is_its_argument = call.name in ("trim_zeros", "diff")  # which may be a list
    values = leaves(np.asarray(result) if is_its_argument else result)
    shifted = places_of_positions(call, len(values))
    return [value + 1 if i in shifted else value for i, value in enumerate(values)]


def nudged(value, generator):
    """The value with an error like that of rounding it."""
    if isinstance(value, list | tuple):
        return type(value)(nudged(item, generator) for item in value)
    if isinstance(value, np.ndarray | np.inexact) and value.dtype.kind in "fc":
        noise = generator.choice([-2, -1, 1, 2], np.shape(value)) * np.finfo(value.dtype).eps
        return (value * (1 + noise)).astype(value.dtype)
    return value


def sensitivity(call, place, want):
    """How far NumPy's own result moves when its inputs are rounded differently."""
    generator, furthest = np.random.default_rng(0), 0
    for _ in range(NUDGES):
        keywords = {name: nudged(value, generator) for name, value in call.keywords.items()}
        try:
            first, *others = call.arguments
            if call.name.startswith(("linalg.", "polyfit")):  # which turn integers into floats
                first = np.asarray(first) * 1.0
            moved = function_named(call.name)(*nudged([first, *others], generator), **keywords)
            distance = abs(leaves(moved)[place].astype(complex) - want)
        except (ValueError, IndexError, AttributeError, TypeError):
            continue
        furthest = np.maximum(furthest, np.nan_to_num(distance, posinf=0))
    return furthest


def parts(x):
    return np.stack([x.real, x.imag])


def float_difference(call, place, got, want):
    function = function_named(call.name)
    is_elementwise = isinstance(function, np.ufunc) and not function.signature
    is_finite = np.isfinite(want)
    if not np.array_equal(parts(got[~is_finite]), parts(want[~is_finite]), equal_nan=True):
        return "NaN or infinity"
    is_zero = (parts(want) == 0) & (parts(got) == 0)
    if is_elementwise and call.name not in ANY_ZERO:
        if np.any(np.signbit(parts(got)[is_zero]) != np.signbit(parts(want)[is_zero])):
            return "sign of zero"

    limits = np.finfo(want.dtype)
    exact = np.where(is_finite, want, 0).astype(complex)
    error, size = abs(np.where(is_finite, got, 0) - exact), abs(exact)
    allowed = EPSILONS * (limits.eps.item() * (size if is_elementwise else size.max(initial=0)))
    if np.all(error <= allowed + limits.smallest_subnormal):
        return None
    response = sensitivity(call, place, exact)
    allowed = allowed + EPSILONS * (response if is_elementwise else np.max(response, initial=0))
    return None if np.all(error <= allowed) else "values"


def value_difference(call, place, got, want):
    if isinstance(got, str) or isinstance(want, str):
        return None if str(got) == str(want) else "text"
    if isinstance(got, float) or not isinstance(want, np.ndarray | np.generic):
        return None if np.array_equal(got, want, equal_nan=True) else "values"
    want = np.asarray(want)
    if got.shape != want.shape:
        return "shape"
    if got.dtype != want.dtype:
        return "type"
    if got.tobytes() == (want.view("u1") != 0 if want.dtype == bool else want).tobytes():
        return None
    return float_difference(call, place, got, want) if want.dtype.kind in "fc" else "values"


def difference(call, got):
    """What is wrong with tnp's results, or None."""
    want = expected(call, call.result)
    if len(got) != len(want):
        return "number of results"
    if call.name in NORMAL_FORMS and all(map(have_one_shape, got, want)):
        normal_form = NORMAL_FORMS[call.name]
        got, want = normal_form(arguments_of(call), *got), normal_form(arguments_of(call), *want)
    elif call.keywords.get("where") is not None and isinstance(function_named(call.name), np.ufunc):
        if arguments_of(call).get("out") is None:  # NumPy leaves the other places unset
            want = [np.where(call.keywords["where"], x, np.zeros_like(x)) for x in want]
    problems = (
        value_difference(call, i, *pair) for i, pair in enumerate(zip(got, want, strict=True))
    )
    return next(filter(None, problems), None)


def have_one_shape(got, want):
    return np.shape(got) == np.shape(want)


# Where several results are equally right, these reduce them to what they have in common.


def unset(_, x):
    return [np.zeros_like(x)]


def padded(given, x):
    if given.get("mode") != "empty" or x.ndim == 0:
        return [x]
    inside = np.pad(np.ones(np.shape(given["array"]), bool), given["pad_width"])
    return [x[inside]]


def ordered_values(given, order):
    if order.size == 0:
        return [order]
    axis = given.get("axis", -1)
    values = np.take_along_axis(np.atleast_1d(given["a"]), order - 1, axis)
    is_stable = given.get("stable") or str(given.get("kind"))[0] in "sm"
    return [order] if is_stable else [values, np.sort(order, axis)]


def partitioned(given, x):
    """Each part between the chosen ranks, sorted."""
    axis = given.get("axis", -1) or 0
    ranks = np.unique(np.array(given["kth"], int) % max(x.shape[axis], 1))
    return [np.sort(part, axis) for part in np.split(x, np.sort([*ranks, *ranks + 1]), axis)]


def partitioning(given, order):
    x = np.take_along_axis(np.asarray(given["a"]), order - 1, given.get("axis", -1))
    return partitioned(given, x)


def adjoint(x):
    return x.conj().mT


def deviation_from_unitary(x):
    """Near 1, so that rounding errors are measured against 1."""
    return adjoint(x) @ x


def eigenvalues(_, values):
    """NumPy 2.4 gives real ones where it can. Rounding keeps conjugates together in the order."""
    values = values.astype(np.result_type(values, np.complex64))
    return [np.take_along_axis(values, np.argsort(values.round(4)), -1)]


def eigenvectors(given, values, vectors):
    a = np.asarray(given["a"])
    dtype = np.result_type(values, np.complex64)
    size = abs(a).max(initial=1)
    misfit = (a @ vectors - vectors * values[..., None, :]) / size
    lengths = np.linalg.norm(vectors, axis=-2)
    return [*eigenvalues(given, values), (1 + misfit).astype(dtype), lengths]


def hermitian_factors(_, values, vectors):
    product = (vectors * values[..., None, :]) @ adjoint(vectors)
    return [values, product, deviation_from_unitary(vectors)]


def singular_factors(_, *factors):
    if len(factors) == 1:
        return factors
    u, s, vh = factors
    rank = s.shape[-1]
    product = (u[..., :rank] * s[..., None, :]) @ vh[..., :rank, :]
    return [s, product, deviation_from_unitary(u), deviation_from_unitary(adjoint(vh))]


def qr_factors(_, *factors):
    r = factors[-1]
    if len(factors) == 1:
        return [adjoint(r) @ r, np.tril(r, -1)]
    return [factors[0] @ r, deviation_from_unitary(factors[0]), np.tril(r, -1)]


def distinct_values(given, values, *others):
    if values.dtype.kind == "c":  # Any NaN may stand for them all.
        values = np.where(np.isnan(values), np.nan, values)
    return [values, *others] if given.get("sorted", True) or others else [np.sort(values, None)]


NORMAL_FORMS = {
    "empty": unset,
    "empty_like": unset,
    "pad": padded,
    "argsort": ordered_values,
    "partition": partitioned,
    "argpartition": partitioning,
    "unique": distinct_values,
    "unique_values": lambda _, values: [np.sort(values)],
    "roots": lambda _, roots: [roots[np.argsort(roots.round(4))]],
    "linalg.eigvals": eigenvalues,
    "linalg.eig": eigenvectors,
    "linalg.eigh": hermitian_factors,
    "linalg.svd": singular_factors,
    "linalg.qr": qr_factors,
}
