"""The peers' side of bench/science.lua: prints each workload's best time in the library named."""

import sys
import time

import numpy as np

BATCH = 128
LAYERS = [(3, 3, 1, 16), (3, 3, 16, 32), (7 * 7 * 32, 256), (256, 10)]
random = np.random.default_rng(0)


def best_seconds(work):
    work()
    best, deadline = np.inf, time.perf_counter() + 1
    while (start := time.perf_counter()) < deadline:
        work()
        best = min(best, time.perf_counter() - start)
    return best


def numpy_workloads():
    def fft(length):
        signal = random.normal(size=length) + 1j * random.normal(size=length)
        return lambda: np.fft.fft(signal)

    def solve(*shape):
        a, b = random.normal(size=(*shape, shape[-1])), random.normal(size=(*shape, 1))
        return lambda: np.linalg.solve(a, b)

    return {
        "fft": fft(65536),
        "prime": fft(65537),
        "solve": solve(512),
        "small": solve(10000, 3),
    }


def network_data():
    weights = [0.05 * random.normal(size=shape).astype("f4") for shape in LAYERS]
    biases = [np.zeros(shape[-1], "f4") for shape in LAYERS]
    return weights, biases, random.random((BATCH, 28, 28, 1), "f4"), np.arange(BATCH) % 10


def jax_workloads():
    import jax

    def loss(model, x, labels):
        w, b = model
        for i in range(2):
            layout = ("NHWC", "HWIO", "NHWC")
            x = jax.lax.conv_general_dilated(x, w[i], (1, 1), "SAME", dimension_numbers=layout)
            x = x.reshape(BATCH, x.shape[1] // 2, 2, x.shape[2] // 2, 2, -1).max((2, 4))
            x = jax.nn.relu(x + b[i])
        logits = jax.nn.relu(x.reshape(BATCH, -1) @ w[2] + b[2]) @ w[3] + b[3]
        return -jax.nn.log_softmax(logits)[np.arange(BATCH), labels].mean()

    @jax.jit
    def step(model, x, labels):
        return jax.tree.map(lambda p, g: p - 0.01 * g, model, jax.grad(loss)(model, x, labels))

    *model, images, labels = jax.device_put(network_data())

    def train():
        model[:] = jax.block_until_ready(step(model, images, labels))

    return {"cnn": train}


def torch_workloads():
    import torch
    from torch import nn

    layers = []
    for _, _, inputs, outputs in LAYERS[:2]:
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.MaxPool2d(2), nn.ReLU()]
    layers += [nn.Flatten(), nn.Linear(*LAYERS[2]), nn.ReLU(), nn.Linear(*LAYERS[3])]
    model = nn.Sequential(*layers).to(memory_format=torch.channels_last)  # its faster layout
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    images, labels = map(torch.from_numpy, network_data()[2:])
    images = images.permute(0, 3, 1, 2)

    def train():
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), labels).backward()
        optimizer.step()

    return {"cnn": train}


WORKLOADS = {"NumPy": numpy_workloads, "JAX": jax_workloads, "PyTorch": torch_workloads}

for name, work in WORKLOADS[sys.argv[1]]().items():
    print(name, best_seconds(work))
