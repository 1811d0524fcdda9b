"""The tasks of programs.lua, with the functions that JAX and PyTorch have for them."""

import functools
from types import SimpleNamespace


def jax_parts():
    import jax
    import jax.numpy as jnp

    def convolve(x, w):
        layout = ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(x, w, (1, 1), "SAME", dimension_numbers=layout)

    def convolve_and_pool(x, w):
        x = jnp.tanh(convolve(x, w))
        count, height, width, channels = x.shape
        return x.reshape(count, height // 2, 2, width // 2, 2, channels).mean((2, 4))

    def attend(q, k, v):
        allowed = jnp.tri(q.shape[2], dtype=bool)
        return jax.nn.softmax(jnp.where(allowed, q @ k.swapaxes(2, 3) / 8, -jnp.inf)) @ v

    def cross_entropy(scores, y):
        return -jnp.take_along_axis(jax.nn.log_softmax(scores), y[:, None], 1).mean()

    return SimpleNamespace(
        gelu=functools.partial(jax.nn.gelu, approximate=False),
        softmax=jax.nn.softmax,
        layer_norm=functools.partial(jax.nn.standardize, epsilon=1e-5),
        cross_entropy=cross_entropy,
        scatter_add=lambda totals, at, values: totals.at[at].add(values),
        convolve=convolve,
        convolve_and_pool=convolve_and_pool,
        attend=attend,
        fold=lambda step, xs, first: jax.lax.scan(lambda s, x: (step(s, x), None), first, xs)[0],
    )


def torch_parts():
    from torch.nn import functional

    def channels_first(x, w):
        return functional.conv2d(x.permute(0, 3, 1, 2), w.permute(3, 2, 0, 1), padding=1)

    def convolve_and_pool(x, w):
        return functional.avg_pool2d(channels_first(x, w).tanh(), 2).permute(0, 2, 3, 1)

    return SimpleNamespace(
        gelu=functional.gelu,
        softmax=lambda x: x.softmax(-1),
        layer_norm=lambda x: functional.layer_norm(x, x.shape[-1:]),
        cross_entropy=functional.cross_entropy,
        scatter_add=lambda totals, at, values: totals.index_add(0, at, values),
        convolve=lambda x, w: channels_first(x, w).permute(0, 2, 3, 1),
        convolve_and_pool=convolve_and_pool,
        attend=functools.partial(functional.scaled_dot_product_attention, is_causal=True),
        fold=functools.reduce,
    )


def programs_of(peer):
    xp = peer.xp
    nn = torch_parts() if xp.__name__ == "torch" else jax_parts()

    def gradient_of(loss, weight_count):
        def gradient(*arguments):
            data = arguments[weight_count:]
            return peer.grad(lambda w: loss(w, *data))(arguments[:weight_count])

        return gradient

    def perceptron_loss(w, x, y):
        return nn.cross_entropy(xp.tanh(x @ w[0]) @ w[1], y)

    def convolutional_loss(w, x, y):
        x = nn.convolve_and_pool(nn.convolve_and_pool(x, w[0]), w[1])
        return nn.cross_entropy(x.reshape(len(x), -1) @ w[2], y)

    def block(w, x):
        normal = nn.layer_norm(x)
        heads = [(normal @ part).reshape(*x.shape[:2], -1, 64).swapaxes(1, 2) for part in w[:3]]
        x = x + nn.attend(*heads).swapaxes(1, 2).reshape(x.shape) @ w[3]
        return x + nn.gelu(nn.layer_norm(x) @ w[4]) @ w[5]

    def attraction(bodies):
        apart = bodies[None] - bodies[:, None]
        squared = (apart * apart).sum(-1)[..., None] + 0.01
        return (apart / (squared * xp.sqrt(squared))).sum(1)

    def diffusion(heat, source):
        for _ in range(20):
            around = xp.roll(heat, 1, 0) + xp.roll(heat, -1, 0)
            heat = (around + xp.roll(heat, 1, 1) + xp.roll(heat, -1, 1) + source) / 4
        return heat

    return {
        "add": xp.add,
        "add-float16": xp.add,
        "bias-gelu": lambda x, bias: nn.gelu(x + bias),
        "cumsum": lambda x: xp.cumsum(x, 1),
        "softmax": nn.softmax,
        "layer-norm": nn.layer_norm,
        "embedding": lambda words, at: words[at],
        "scatter-add": nn.scatter_add,
        "rfft2": xp.fft.rfft2,
        "matmul-float16": xp.matmul,
        "vector-by-matrix": xp.matmul,
        "matmul-64x64": xp.matmul,
        "convolution": nn.convolve,
        "perceptron-gradient": gradient_of(perceptron_loss, 2),
        "convolution-gradient": gradient_of(convolutional_loss, 3),
        "transformer-gradient": gradient_of(lambda w, x: xp.square(block(w, x)).mean(), 6),
        "transformer-token": lambda *arguments: block(arguments[:6], arguments[6]),
        "n-body": attraction,
        "diffusion": diffusion,
        "recurrence": lambda w, first, xs: nn.fold(lambda s, x: xp.tanh(s @ w + x), xs, first),
    }
