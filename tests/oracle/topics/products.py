"""Matrix and tensor products, polynomials and convolutions."""

from generator.draw import NUMBERS
from generator.table import NORMWISE, cases
from generator.terms import OMIT, Call, position

EINSUMS = """ij,jk->ik ij,jk ij,kj->ki ii ii->i ij->ji ij-> ji i,i i,j i,i->i ij,j ijk,ikl->ijl
    iij->j iji->ij ij,ij->j ij,jk,kl->il i,ij,j ij,ik,il->jkl ij,jk,ki ,ij->ij ijk,jil->kl
    ...i,...i ...ij,...jk ...ii->...i i...->... i...,i...->i ...j,jk->k... ij,jk,kl,lm->mi
    iij,jk->ik Ab,bC ij,k->i""".split()
BAD_EINSUMS = ["ij,jk->ix", "ij->ii", "i,i,->j"]


def pair(draw, left, right, kinds="biufc"):
    x = draw.array(left, kinds, domain=(-3, 3))
    if 0 < len(right) < 3 and max(right) < 5 and draw.mistake(0.08):
        return x, draw.weak(x, right)
    y = draw.like(x, right, kinds, domain=(-3, 3))
    # Products of complex infinities depend on the formula, and integers' extremes overflow floats.
    if x.dtype != y.dtype:
        x, y = (draw.array(t.shape, dtype=t.dtype, finite=True) for t in (x, y))
    return x, y


def lengths(draw, count):
    drawn = [draw.length() for _ in range(count)]
    draw.random.shuffle(drawn)
    return drawn


def batch(draw):
    return tuple(draw.length(short=True) for _ in range(draw.pick(0, 0, 1, 1, 2)))


@cases("matmul", NORMWISE, weight=4)
def matmul(draw):
    rows, inner, columns = lengths(draw, 3)
    stack = batch(draw)
    left = draw.pick((inner,), *[(*draw.broadcastable(stack), rows, inner)] * 4)
    inner += draw.mistake()
    right = draw.pick((inner,), *[(*draw.broadcastable(stack), inner, columns)] * 4)
    return Call(*pair(draw, left, () if draw.mistake() else right))


@cases("dot", NORMWISE, weight=2)
def dot(draw):
    rows, inner, columns = lengths(draw, 3)
    left = draw.pick((), (inner,), (rows, inner), (rows, inner), (2, rows, inner))
    inner += draw.mistake()
    right = draw.pick((), (inner,), (inner, columns), (inner, columns), (2, inner, columns))
    x, y = pair(draw, left, right)
    if not left or not right:  # BLAS scales by zero without looking at NaN
        x, y = (draw.array(t.shape, dtype=t.dtype, finite=True) for t in (x, y))
    return Call(x, y)


@cases("inner", NORMWISE, finite=True)
def inner(draw):
    length = draw.length()
    right = draw.pick((), *[(*batch(draw)[:1], length + draw.mistake())] * 4)
    return Call(*pair(draw, (*batch(draw), length), right))


@cases("outer kron", NORMWISE)
def outer(draw):
    return Call(*pair(draw, draw.shape(0, 2), batch(draw)))


@cases("vdot", NORMWISE)
def vdot(draw):
    shape = draw.shape()
    return Call(*pair(draw, shape, (*shape, 2) if draw.mistake() else shape[::-1]))


@cases("vecdot", NORMWISE)
def vecdot(draw):
    length, stack = draw.length(), batch(draw)
    if draw.chance(0.3):
        return Call(*pair(draw, (length, *stack), (length, *stack)), axis=position(0))
    return Call(
        *pair(draw, (*stack, length), (*draw.broadcastable(stack), length + draw.mistake()))
    )


@cases("tensordot", NORMWISE, weight=2, finite=True)
def tensordot(draw):
    shared = lengths(draw, draw.integer(0, 2))
    left, right = [*batch(draw)[:1], *shared], [*shared, *batch(draw)[:1]]
    if not shared or draw.chance(0.4):
        return Call(*pair(draw, left, right), axes=OMIT if len(shared) == 2 else len(shared))
    right_axes = [len(right) - 1 - i for i in range(len(shared))]
    axes = [list(range(-len(shared), 0)), right_axes]
    return Call(*pair(draw, left, right[::-1]), axes=position(axes))


@cases("einsum", NORMWISE, weight=6, finite=True)
def einsum(draw):
    subscripts = draw.pick(*(BAD_EINSUMS if draw.mistake() else EINSUMS))
    labels = sorted(set(filter(str.isalpha, subscripts)))
    sizes = dict(zip(labels, lengths(draw, len(labels)), strict=True))
    if "ii" in subscripts or "iji" in subscripts:
        sizes["i"] = min(sizes["i"], 4)
    stack, dtype = batch(draw), draw.dtype()

    def operand(term):
        before, dots, after = term.partition("...")
        middle = draw.broadcastable(stack) if dots else ()
        shape = (*map(sizes.get, before), *middle, *map(sizes.get, after))
        return draw.array(shape, dtype=dtype if draw.chance(0.8) else None, domain=(-2, 2))

    return Call(subscripts, *map(operand, subscripts.split("->")[0].split(",")))


@cases("cross", NORMWISE, finite=True)
def cross(draw):
    stack, length = draw.shape(0, 2), 4 if draw.mistake() else 3
    if draw.chance(0.3):
        return Call(*pair(draw, (length, *stack), (3, *stack), NUMBERS), axis=position(0))
    return Call(*pair(draw, (*stack, length), (*draw.broadcastable(stack), 3), NUMBERS))


@cases("polyval", NORMWISE, finite=True)
def polyval(draw):
    coefficients, x = pair(draw, (draw.length(1, short=True),), draw.shape(), NUMBERS)
    return Call(coefficients, x)


@cases("convolve correlate", NORMWISE, weight=2)
def convolution(draw):
    mode = draw.pick(OMIT, "full", "same", "valid", "circular" if draw.mistake() else "same")
    return Call(*pair(draw, *((n,) for n in lengths(draw, 2))), mode=mode)
