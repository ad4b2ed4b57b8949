"""grad and its kin, mostly of the other families' programs."""

import jax
import jax.numpy as jnp
import numpy as np

from programs import control, indexing, neural, numeric, primitives
from programs.inputs import integers, normal


def gradient(function, *arguments):
    """Of a sum in which each element of the results has a weight of its own."""

    def loss(*values):
        results = [y.ravel() for y in jax.tree.leaves(function(*values)) if y.dtype.kind == "f"]
        return sum(jnp.sum(y * jnp.cos(jnp.arange(len(y)))) for y in results)

    floats = [index for index, value in enumerate(arguments) if value.dtype.kind == "f"]
    return (jax.grad(loss, floats), *arguments)


def cross_entropy(weights, x, labels):
    return -jnp.take_along_axis(jax.nn.log_softmax(x @ weights), labels[:, None], 1).mean()


def bend(x):
    return jnp.tanh(x) * x.sum()


DIFFERENTIATED = {
    numeric: "broadcasting sums maxima moments cumulative einsum matmul_batched cho_solve",
    indexing: "slices pads interior_pad take_columns take_along dynamic_update set_rows sort top_k",
    primitives: "max_pool sum_pool conv conv_channels_last conv_dilated conv_spread conv_groups "
    "conv_depthwise conv_transpose",
    neural: "softmax layer_norm perceptron causal_attention experts",
    control: "recurrent cond",
}
MAX_POOL = primitives.PROGRAMS["max_pool"]

PROGRAMS = {
    name: gradient(*family.PROGRAMS[name])
    for family, names in DIFFERENTIATED.items()
    for name in names.split()
} | {
    "max_pool_ties": gradient(MAX_POOL[0], integers(0, 3, 1, 7, 7, 2).astype(np.float32)),
    "max_pool_forward": (lambda x: jax.jvp(MAX_POOL[0], (x,), (x**2,)), MAX_POOL[1]),
    "loss": (jax.value_and_grad(cross_entropy), normal(8, 5), normal(12, 8), integers(0, 5, 12)),
    "jacobians": (lambda x: (jax.jacfwd(bend)(x), jax.jacrev(bend)(x)), normal(6)),
    "hessian": (jax.hessian(lambda x: jax.nn.logsumexp(bend(x))), normal(5)),
    "checkpoint": gradient(jax.checkpoint(bend), normal(9)),
    "per_example": (
        jax.vmap(jax.grad(cross_entropy), (None, 0, 0)),
        *(normal(8, 5), normal(4, 3, 8), integers(0, 5, 4, 3)),
    ),
}
