"""Linear algebra. Vectors that are unique only up to a sign or a phase are compared as products."""

import numpy as np
from generator.table import NORMWISE, Undefined, cases
from generator.terms import OMIT, Call, Script

KINDS = "iufc"


def stack(draw):
    return tuple(draw.length(short=True) for _ in range(draw.pick(0, 0, 0, 1, 1, 2)))


def side(draw):
    return min(draw.length(), 19)


def matrices(draw, rows, columns, dtype=None, leading=None):
    """Well conditioned and with distinct singular values, so that every answer is well defined."""
    shape = (*(stack(draw) if leading is None else leading), rows, columns)
    dtype = draw.dtype(KINDS) if dtype is None else dtype
    values = draw.values(shape, dtype, (-2, 2), finite=True)
    values += (np.eye(rows, columns) * (2 * max(rows, columns) + 3 * np.arange(columns))).astype(
        dtype
    )
    if rows > 1 and draw.chance(0.5):
        values = values[..., ::-1, :]  # so that pivoting matters
    return draw.given(values)


def square(draw):
    order = side(draw)
    return matrices(draw, order, order + draw.mistake())


def wide_enough(draw):
    return draw.pick(
        *map(np.dtype, ["f8"] if draw.flavour == "plain" else ["f4", "f8", "c8", "c16"])
    )


def adjoint(x):
    return x.conj().mT


@cases("linalg.solve", NORMWISE, weight=3)
def solve(draw):
    a = square(draw)
    rows = a.shape[-2] + draw.mistake()
    leading = draw.pick(draw.broadcastable(a.shape[:-2]), (2, *a.shape[:-2]))
    shape = draw.pick((rows,), *[(*leading, rows, draw.length(short=True))] * 2)
    return Call(a, draw.like(a, shape, KINDS, finite=True))


@cases("linalg.inv linalg.det linalg.slogdet", NORMWISE, several=True)
def of_square(draw):
    return Call(square(draw))


@cases("linalg.matrix_power", NORMWISE)
def matrix_power(draw):
    order = draw.length(short=True)
    a = matrices(draw, order, order + draw.mistake(), draw.pick(wide_enough(draw), np.dtype("i8")))
    return Call(a, draw.integer(-3, 5))


def hermitian(draw):
    """Lua and NumPy for a positive definite matrix, which stays Hermitian when nudged."""
    order = side(draw)
    lua = "tnp.matmul({0}, tnp.swapaxes({0}, -1, -2):conj())"
    return matrices(draw, order, order, wide_enough(draw)), lua, lambda a: a @ adjoint(a)


@cases("linalg.cholesky", NORMWISE, weight=2)
def cholesky(draw):
    a, lua, gram = hermitian(draw)
    return Script(
        f"return tnp.linalg.cholesky({lua}, {{1}})",
        lambda a, upper: np.linalg.cholesky(gram(a), upper=upper),
        a,
        draw.chance(0.3),
    )


@cases("linalg.eigvalsh", NORMWISE)
def eigvalsh(draw):
    a, lua, gram = hermitian(draw)
    return Script(
        f"return tnp.linalg.eigvalsh({lua}, {{1}})",
        lambda a, triangle: np.linalg.eigvalsh(gram(a), triangle),
        a,
        draw.pick("L", "U"),
    )


@cases("linalg.eigh", NORMWISE, weight=2, several=True)
def eigh(draw):
    def in_numpy(a, triangle):
        w, v = np.linalg.eigh(gram(a), triangle)
        return w, (v * np.sqrt(w)[..., None, :]) @ adjoint(v)

    a, lua, gram = hermitian(draw)
    return Script(
        f"local w, v = tnp.linalg.eigh({lua}, {{1}}); "
        "return w, tnp.matmul(v * w:sqrt():expand_dims(-2), v:swapaxes(-1, -2):conj())",
        in_numpy,
        a,
        draw.pick("L", "U"),
    )


@cases("linalg.qr", NORMWISE, weight=2, several=True)
def qr(draw):
    a = matrices(draw, side(draw), side(draw))
    if a.dtype.kind == "c" and a.shape[-2] <= a.shape[-1] and (a.value.imag == 0).any():
        raise Undefined  # LAPACK's last reflection jumps where an imaginary part is 0
    has_gradient = a.shape[-2] <= a.shape[-1] or a.dtype.kind in "iu"
    return Call(a, mode=draw.pick(OMIT, "reduced", "r", "complete" if has_gradient else "r"))


@cases("linalg.svd", NORMWISE, weight=2, several=True)
def svd(draw):
    def in_numpy(a):
        u, s, vh = np.linalg.svd(a, False)
        return s, (u * np.sqrt(s)[..., None, :]) @ vh

    a = matrices(draw, side(draw), side(draw))
    if draw.chance(0.2):
        return Call(a, compute_uv=False)
    return Script(
        "local u, s, vh = tnp.linalg.svd({0}, false); "
        "return s, tnp.matmul(u * s:sqrt():expand_dims(-2), vh)",
        in_numpy,
        a,
    )


@cases("linalg.svdvals linalg.pinv", NORMWISE, weight=2)
def of_any(draw):
    a = matrices(draw, side(draw), side(draw))
    if a.size == 0 and a.dtype.char not in "fdFD":
        raise Undefined  # NumPy's pinv then keeps the type, whatever it is
    return Call(a)


@cases("linalg.lstsq", NORMWISE, weight=2, several=True)
def lstsq(draw):
    a = matrices(draw, max(side(draw), 1), max(side(draw), 1), leading=())
    rows = a.shape[0] + draw.mistake()
    shape = draw.pick((rows,), (rows, draw.length(1, short=True)))
    return Call(a, draw.like(a, shape, KINDS, finite=True), rcond=draw.maybe(1e-4))


@cases("linalg.matrix_rank", finite=True)
def matrix_rank(draw):
    rows, columns, rank = (draw.length(1, short=True) for _ in range(3))
    left, right = (
        draw.values(shape, "i8") for shape in [(*stack(draw), rows, rank), (rank, columns)]
    )
    a = draw.given((left @ right).astype(draw.pick("i8", "f4", "f8", "c16")))
    return Call(a, **draw.pick({}, {}, {"tol": 2.345}, {"rtol": 0.321}))


@cases("linalg.norm", NORMWISE, weight=5, finite=True)
def norm(draw):
    x = draw.array(
        draw.shape(1), dtype=draw.pick(wide_enough(draw), wide_enough(draw), np.dtype("i4"))
    )
    count = draw.pick(0, 1, 1, min(2, x.ndim), min(2, x.ndim))
    axis = [OMIT, draw.axis(x.ndim), count == 2 and draw.distinct_axes(x.ndim, 2)][count]
    if (count or x.ndim) == 2:
        order = draw.pick(OMIT, "fro", "nuc", 1, -1, 2, -2, np.inf, -np.inf)
    else:
        order = draw.pick(OMIT, OMIT, 0, 1, 2, 3, 0.5, np.inf, -np.inf)
    return Call(x, ord=order, axis=axis, keepdims=draw.flag())
