"""jax.nn, and layers written with it."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import nn

from programs.inputs import flags, integers, normal


def layer_norm(x, scale):
    centred = x - x.mean(-1, keepdims=True)
    return centred * jax.lax.rsqrt((centred**2).mean(-1, keepdims=True) + 1e-5) * scale


def perceptron(x, first, second):
    return nn.log_softmax(nn.gelu(x @ first) @ second)


def rotary(x):
    angles = jnp.arange(len(x))[:, None] / 1e4 ** jnp.linspace(0, 1, x.shape[1] // 2)
    a, b = x[:, ::2], x[:, 1::2]
    turned = (a * jnp.cos(angles) - b * jnp.sin(angles), a * jnp.sin(angles) + b * jnp.cos(angles))
    return jnp.stack(turned, -1).reshape(x.shape)


def experts(x, router, weights):
    gates, chosen = jax.lax.top_k(nn.softmax(x @ router), 2)
    return jnp.einsum("tk,tkio,ti->to", gates, weights[chosen], x)


ROWS = 3 * normal(6, 50)
HEADS = [normal(2, 20, 4, 16) for _ in range(3)]
ACTIVATIONS = [
    *("relu", "relu6", "leaky_relu", "elu", "selu", "celu", "sigmoid", "log_sigmoid", "softplus"),
    *("silu", "mish", "hard_swish", "soft_sign", "gelu", "glu", "softmax", "log_softmax"),
    "standardize",
]

PROGRAMS = {name: (getattr(nn, name), ROWS) for name in ACTIVATIONS} | {
    "exact_gelu": (partial(nn.gelu, approximate=False), ROWS),
    "logsumexp": (partial(nn.logsumexp, axis=0), ROWS),
    "masked_softmax": (lambda x, keep: nn.softmax(x, where=keep), ROWS, flags(6, 50)),
    "half_softmax": (nn.softmax, ROWS.astype(np.float16)),
    "one_hot": (partial(nn.one_hot, num_classes=7), integers(-1, 9, 3, 5)),
    "layer_norm": (layer_norm, ROWS, normal(50)),
    "perceptron": (perceptron, ROWS, normal(50, 32) / 7, normal(32, 10)),
    "attention": (nn.dot_product_attention, *HEADS),
    "causal_attention": (partial(nn.dot_product_attention, is_causal=True), *HEADS),
    "grouped_attention": (nn.dot_product_attention, HEADS[0], *(x[:, :, :2] for x in HEADS[1:])),
    "rotary": (rotary, normal(12, 16)),
    "experts": (experts, normal(5, 8), normal(8, 4), normal(4, 8, 6)),
    "resize": (
        lambda x: [jax.image.resize(x, (9, 4, 3), method) for method in ("nearest", "cubic")],
        normal(5, 7, 3),
    ),
}
