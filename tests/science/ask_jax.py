"""Rewrites jax.npz: JAX's values and gradients, for jax_spec.lua.

An array's name is a Lua expression in `a` and `b`, then #, its role and its place.
"""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, nn
from jax.numpy import fft, linalg

jax.config.update("jax_enable_x64", True)
random = np.random.default_rng(0)
arrays = {}


def noise(*shape, dtype=float):
    values = random.normal(size=shape)
    return values + 1j * random.normal(size=shape) if dtype is complex else values


def record(lua, function, *inputs):
    def as_list(*arguments):
        result = function(*arguments)
        return list(result) if isinstance(result, tuple | list) else [result]

    values, pullback = jax.vjp(as_list, *inputs)
    seeds = [noise(*y.shape, dtype=complex if jnp.iscomplexobj(y) else float) for y in values]
    name = f"{lua} --[[{' '.join(f'{x.dtype}{list(x.shape)}' for x in inputs)} ]]"
    roles = {"input": inputs, "value": values, "seed": seeds, "gradient": pullback(seeds)}
    for role, items in roles.items():
        arrays.update({f"{name}#{role}#{i + 1}": np.asarray(x) for i, x in enumerate(items)})


def magnitudes(results):
    return [abs(x) for x in results]


def conv2d(stride, padding):
    layout = ("NHWC", "HWIO", "NHWC")
    return lambda x, w: lax.conv_general_dilated(x, w, stride, padding, dimension_numbers=layout)


def pool(x, start, combine, window, stride, padding):
    return lax.reduce_window(x, start, combine, (1, *window, 1), (1, *stride, 1), padding)


def average(x, *geometry):
    return pool(x, 0.0, lax.add, *geometry) / pool(jnp.ones_like(x), 0.0, lax.add, *geometry)


def record_linalg(dtype):
    square = noise(2, 3, 3, dtype=dtype) + 3 * np.eye(3)
    definite = square @ square.conj().mT
    record("linalg.solve(a, b)", linalg.solve, square, noise(3, 2, dtype=dtype))
    record("linalg.matrix_power(a, -3)", lambda a: linalg.matrix_power(a, -3), square)
    for name in ["inv", "det", "slogdet"]:
        record(f"linalg.{name}(a)", getattr(linalg, name), square)
    record("linalg.cholesky(a)", linalg.cholesky, definite)
    record("magnitudes(linalg.eigh(a))", lambda a: magnitudes(linalg.eigh(a)), definite)
    record('linalg.norm(a, "nuc", {2, 3})', lambda a: linalg.norm(a, "nuc", (1, 2)), square)
    tall, wide = noise(4, 2, dtype=dtype), noise(2, 4, dtype=dtype)
    record("linalg.qr(a)", linalg.qr, tall)
    for a in [tall, wide]:
        record("magnitudes(linalg.svd(a, false))", lambda a: magnitudes(linalg.svd(a, False)), a)
        record("linalg.pinv(a)", linalg.pinv, a)
        b = noise(len(a), 2, dtype=dtype)
        record("(linalg.lstsq(a, b))", lambda a, b: linalg.lstsq(a, b)[0], a, b)


def record_fft():
    real, spectrum = noise(3, 6), noise(3, 4, dtype=complex)
    record("fft.fft(a, 67)", lambda a: fft.fft(a, 67), real[0])
    record("fft.ifft(a, 2, 1)", lambda a: fft.ifft(a, 2, 0), spectrum)
    record('fft.fftn(a, {norm = "ortho"})', lambda a: fft.fftn(a, norm="ortho"), spectrum)
    record("fft.rfft(a, 5)", lambda a: fft.rfft(a, 5), real)
    record("fft.irfft(a, 7)", lambda a: fft.irfft(a, 7), spectrum)
    record("fft.rfft2(a)", fft.rfft2, real)
    record("fft.irfft2(a)", fft.irfft2, spectrum)


def record_nn():
    x, images, filters = 3 * noise(3, 5), noise(2, 5, 4, 2), noise(3, 2, 2, 3)
    for name in ["relu", "sigmoid", "softmax", "log_softmax", "logsumexp"]:
        record(f"nn.{name}(a)", getattr(nn, name), x)
    record("nn.gelu(a)", lambda a: nn.gelu(a, approximate=False), x)
    record("nn.gelu(a, true)", nn.gelu, x)
    record("nn.layer_norm(a, b)", lambda a, b: nn.standardize(a) * b, x, noise(5))
    chosen = (np.arange(3), np.array([1, 4, 0]))
    record("nn.cross_entropy(a, {2, 5, 1})", lambda a: -nn.log_softmax(a)[chosen].mean(), x)
    record("nn.conv2d(a, b)", conv2d((1, 1), "VALID"), images, filters)
    record('nn.conv2d(a, b, {2, 1}, "same")', conv2d((2, 1), "SAME"), images, filters)
    for lua, geometry in [
        ("a", ((2, 2), (2, 2), "VALID")),
        ('a, 3, {1, 2}, "same"', ((3, 3), (1, 2), "SAME")),
    ]:
        record(f"nn.max_pool2d({lua})", lambda a, g=geometry: pool(a, -np.inf, lax.max, *g), images)
        record(f"nn.avg_pool2d({lua})", lambda a, g=geometry: average(a, *g), images)


record_linalg(float)
record_linalg(complex)
record_fft()
record_nn()
np.savez_compressed(Path(__file__).with_name("jax.npz"), **arrays)
