"""Times one library on the cases that race.lua saved: peers.py LIBRARY CPU|GPU FILE...

A file is named MODE.TASK.N.npz, and holds the arguments and tnp's results. For each case that the
library can do, this prints the file, the seconds for a call, and whether the results agree.
"""

import os
import statistics
import sys
import time
from pathlib import Path

import numpy as np
from programs import programs_of


class NumPy:
    modes = ("eager",)
    grad = None

    def __init__(self, _device_type):
        self.xp = np

    def array(self, values):
        return self.xp.asarray(values)

    def to_numpy(self, array):
        return np.asarray(array)

    def relu(self, x):
        return self.xp.maximum(x, 0)

    def sort(self, x):
        return self.xp.sort(x)

    def wait(self, result):
        pass


class Jax(NumPy):
    modes = ("eager", "compiled", "program")

    def __init__(self, device_type):
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        import jax

        jax.config.update("jax_default_device", jax.devices(device_type.lower())[0])
        # Otherwise float32 products on a GPU keep only 10 bits of each factor.
        jax.config.update("jax_default_matmul_precision", "highest")
        self.jax, self.xp = jax, jax.numpy
        self.compile, self.grad, self.wait = jax.jit, jax.grad, jax.block_until_ready

    def vectorized_map(self, fn, rows):
        return self.jax.vmap(fn)(rows)

    def map_fn(self, fn, rows):
        return self.jax.lax.map(fn, rows)

    def batch_jacobian(self, fn, x):
        return self.jax.vmap(self.jax.jacrev(fn))(x)


class TensorFlow(NumPy):
    modes = ("eager", "compiled")
    uses_xla = False

    def __init__(self, _device_type):
        os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
        import tensorflow as tf

        tf.config.set_visible_devices([], "GPU")
        self.tf, self.xp = tf, tf.experimental.numpy
        self.xp.experimental_enable_numpy_behavior()
        self.vectorized_map = tf.vectorized_map

    def compile(self, fn):
        return self.tf.function(fn, jit_compile=self.uses_xla)

    def taped(self, fn, source):
        with self.tf.GradientTape() as tape:
            tape.watch(source)
            return tape, fn(source)

    def grad(self, fn):
        def gradient(w):
            tape, value = self.taped(fn, w)
            return tuple(tape.gradient(value, w))

        return gradient

    def map_fn(self, fn, rows):
        return self.tf.map_fn(fn, rows, fn_output_signature=3 * (self.tf.float32,))

    def batch_jacobian(self, fn, x):
        tape, y = self.taped(fn, x)
        return tape.batch_jacobian(y, x)


class Xla(TensorFlow):
    modes = ("compiled",)
    uses_xla = True


class PyTorch(NumPy):
    modes = ("eager", "program")

    def __init__(self, device_type):
        import torch

        self.xp, self.array, self.relu = torch, torch.tensor, torch.relu
        if device_type == "GPU":
            torch.cuda.init()
            torch.backends.cudnn.allow_tf32 = False
            torch.backends.cudnn.benchmark = True
            self.array = lambda values: torch.tensor(values, device="cuda")
            self.wait = lambda _: torch.cuda.synchronize()

    def to_numpy(self, array):
        return array.detach().cpu().numpy()

    def compile(self, fn):
        return fn

    def sort(self, x):
        return self.xp.sort(x).values

    def grad(self, fn):
        def gradient(w):
            w = [part.requires_grad_() for part in w]
            return self.xp.autograd.grad(fn(w), w)

        return gradient


class CompiledPyTorch(PyTorch):
    modes = ("program",)

    def compile(self, fn):
        return self.xp.compile(fn)

    def grad(self, fn):
        return self.xp.func.grad(fn)


def tasks_of(peer):
    xp = peer.xp

    def softmax(x):
        powers = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
        return powers / xp.sum(powers, axis=-1, keepdims=True)

    def orbit(position, velocity):
        squared = xp.sum(position * position, axis=-1, keepdims=True) + 0.01
        velocity = velocity - position / (squared * xp.sqrt(squared)) * 0.016
        return position + velocity * 0.016, velocity

    def network(w, x):
        return xp.matmul(peer.relu(xp.matmul(x, w[0]) + w[1]), w[2])

    def gradient(*arguments):
        *weights, x, y = arguments
        return peer.grad(lambda w: xp.sum(xp.square(network(w, x) - y)))(tuple(weights))

    def per_example(map_name):
        def run(*arguments):
            *weights, xs, ys = arguments
            return getattr(peer, map_name)(
                lambda row: gradient(*weights, row[0][None], row[1][None]), (xs, ys)
            )

        return run

    def train_step(*arguments):
        *weights, x, y = arguments
        slopes = peer.grad(lambda w: -xp.sum(y * xp.log(softmax(network(w, x)))) / x.shape[0])
        return [w - 0.1 * slope for w, slope in zip(weights, slopes(tuple(weights)), strict=True)]

    return {
        "sigmoid": lambda x: 1.0 / (1.0 + xp.exp(-x)),
        "gradient": peer.grad and gradient,
        "per-example": per_example("vectorized_map"),
        "map-fn": per_example("map_fn"),
        "batch-jacobian": lambda *a: peer.batch_jacobian(lambda x: network(a[:3], x), a[3]),
        "softmax": softmax,
        "particles": orbit,
        "train-step": train_step,
        "matmul": xp.matmul,
        "sum-first-axis": lambda x: xp.sum(x, 0),
        "sum-last-axis": lambda x: xp.sum(x, -1),
        "argmax-last-axis": lambda x: xp.argmax(x, -1),
        "add-transposed": lambda x: x + x.T,
        "sort": peer.sort,
    }


def seconds_per_call(peer, fn, arguments):
    """As timing.per_call in Lua."""

    def seconds(count):
        start = time.perf_counter()
        for _ in range(count):
            result = fn(*arguments)
        peer.wait(result)
        return time.perf_counter() - start

    warm_at = time.perf_counter() + 0.1
    while time.perf_counter() < warm_at:
        seconds(2)
    count = 1
    while seconds(count) < 0.02:
        count *= 2
    return statistics.median(seconds(count) for _ in range(5)) / count


def from_zero(array):
    """tnp's positions count from 1."""
    return array - 1 if array.dtype.kind == "i" else array


def agree(peer, results, expected):
    results = results if isinstance(results, (list, tuple)) else [results]
    for result, wanted in zip(results, expected, strict=True):
        # Neighbouring float16 values are up to a thousandth apart.
        tolerance = (2e-3 if wanted.dtype == np.float16 else 1e-4) * float(np.abs(wanted).max())
        if not np.allclose(peer.to_numpy(result), wanted, rtol=0, atol=tolerance):
            return False
    return True


def main():
    libraries = {
        "NumPy": NumPy,
        "TensorFlow": TensorFlow,
        "XLA": Xla,
        "JAX": Jax,
        "PyTorch": PyTorch,
        "torch.compile": CompiledPyTorch,
    }
    # A library that is missing, or cannot use the device, fails here and so prints no times.
    peer = libraries[sys.argv[1]](sys.argv[2])
    for path in sys.argv[3:]:
        mode, task = Path(path).name.split(".")[:2]
        if mode not in peer.modes:
            continue
        fn = (programs_of if mode == "program" else tasks_of)(peer)[task]
        if not fn:
            continue
        saved = np.load(path)
        names = sorted(saved.files)
        arguments = [peer.array(from_zero(saved[name])) for name in names if "argument" in name]
        fn = fn if mode == "eager" else peer.compile(fn)
        is_right = agree(
            peer, fn(*arguments), [from_zero(saved[name]) for name in names if "result" in name]
        )
        print(path, seconds_per_call(peer, fn, arguments), is_right, flush=True)


if __name__ == "__main__":
    main()
