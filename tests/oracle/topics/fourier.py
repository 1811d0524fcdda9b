"""Fourier transforms and their frequencies."""

from generator.draw import ANY, REAL
from generator.table import NORMWISE, POINTWISE, Undefined, cases
from generator.terms import OMIT, Call


def signal(draw, least):
    kinds = REAL if draw.name.startswith("fft.r") and not draw.mistake() else ANY
    x = draw.array(draw.shape(least), kinds)
    if x.dtype == "float16":
        raise Undefined  # NumPy rounds the normalisation to float16, and some results too
    return x


def norm(draw):
    return draw.pick(OMIT, OMIT, "backward", "ortho", "forward", "none" if draw.mistake() else OMIT)


@cases("fft.fft fft.ifft fft.rfft fft.irfft", NORMWISE, weight=2, finite=True)
def along_one_axis(draw):
    x = signal(draw, 1)
    if x.size == 0 and draw.name == "fft.irfft":
        raise Undefined  # NumPy reads past the end
    length = 0 if draw.mistake() else draw.pick(OMIT, OMIT, draw.integer(1, 12))
    return Call(x, n=length, axis=draw.optional_axis(x), norm=norm(draw))


@cases("fft.fft2 fft.ifft2 fft.rfft2 fft.irfft2", NORMWISE, finite=True)
@cases("fft.fftn fft.ifftn fft.rfftn fft.irfftn", NORMWISE, finite=True)
def along_axes(draw):
    x = signal(draw, 2)
    if draw.chance(0.5) or x.size == 0:
        return Call(x, norm=norm(draw))
    count = draw.integer(1, x.ndim)
    lengths = draw.maybe([draw.pick(-1, draw.integer(1, 5), 4) for _ in range(count)])
    return Call(x, s=lengths, axes=draw.distinct_axes(x.ndim, count), norm=norm(draw))


@cases("fft.fftfreq fft.rfftfreq", POINTWISE)
def frequencies(draw):
    return Call(draw.length(1) + draw.integer(0, 4), d=draw.maybe(draw.real(0.1, 4)))


@cases("fft.fftshift fft.ifftshift")
def shift(draw):
    x = draw.array(draw.shape(1))
    return Call(x, axes=draw.axes(x))
