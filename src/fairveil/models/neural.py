"""Small networks in JAX. Importing this needs the `neural` extra, so import it only when asked."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from fairveil.errors import InputError
from fairveil.extras import require
from fairveil.models.layout import Layout

if TYPE_CHECKING:
    import jax as jax
    import jax.numpy as jnp
    import optax as optax
else:
    jax, optax = require("jax", "neural"), require("optax", "neural")
    jnp = jax.numpy


Layers = list[tuple[jax.Array, jax.Array]]
Parameters = TypeVar("Parameters")


def random_key(seed: int) -> jax.Array:
    return jax.random.key(seed % 2**32)


def init_mlp(seed: int | Sequence[int], sizes: Sequence[int]) -> Layers:
    """Glorot's uniform weights. NumPy draws them, since JAX would compile for each shape."""
    rng = np.random.default_rng(seed)
    return [
        (
            jax.device_put(np.float32(rng.uniform(-1, 1, (a, b)) * np.sqrt(6 / (a + b)))),
            jax.device_put(np.zeros(b, np.float32)),
        )
        for a, b in pairwise(sizes)
    ]


def apply_mlp(layers: Layers, values: jax.Array) -> jax.Array:
    """Leaky ReLU between the layers, and nothing after the last."""
    for weights, bias in layers[:-1]:
        values = jax.nn.leaky_relu(values @ weights + bias)
    weights, bias = layers[-1]
    return values @ weights + bias


def batches(key: jax.Array, rows: int, size: int) -> jax.Array:
    """One epoch's row numbers, a batch to a line. Rows that fill no batch wait for the next."""
    size = min(size, rows)
    return jax.random.permutation(key, rows)[: rows - rows % size].reshape(-1, size)


def column_losses(
    layout: Layout, rows: jax.Array, truth: jax.Array, squared: bool = False
) -> jax.Array:
    """Each column's mean L1 or L2 loss. A wholly wrong category costs 1, as does a whole span.

    A category's loss is always squared. L1 aims each place at its median, which is 0 for all but
    a majority, and so loses the rarer categories.
    """
    errors = jnp.where(layout.one_hot | squared, (rows - truth) ** 2, jnp.abs(rows - truth))
    # A missing number has no value to miss; its flag bears the loss.
    errors = errors.at[:, layout.flags - 1].multiply(1 - truth[:, layout.flags])
    belongs = layout.owner[:, None] == np.arange(len(layout.slices))
    return errors.mean(axis=0) @ (belongs * np.where(layout.one_hot, 0.5, 1)[:, None])


def step_per_column(
    losses: Callable[[Parameters], jax.Array],
    optimizer: optax.GradientTransformation,
    parameters: Parameters,
    state: Any,
) -> tuple[Parameters, Any]:
    """One step of the optimizer for each of the losses in turn.

    A single step on their sum tends to give every row the median (Aïvodji et al., 2021).
    """

    def run(carry: tuple[Parameters, Any], column: jax.Array) -> tuple[Any, None]:
        return descend(lambda each: losses(each)[column], optimizer, *carry), None

    columns = jnp.arange(len(jax.eval_shape(losses, parameters)))
    return jax.lax.scan(run, (parameters, state), columns)[0]


def descend(
    loss: Callable[[Parameters], jax.Array],
    optimizer: optax.GradientTransformation,
    parameters: Parameters,
    state: Any,
) -> tuple[Parameters, Any]:
    """One step of the optimizer."""
    updates, state = optimizer.update(jax.grad(loss)(parameters), state, parameters)
    return optax.apply_updates(parameters, updates), state


def cross_entropy(logits: jax.Array, classes: jax.Array, weights: jax.Array) -> jax.Array:
    truth = jax.nn.one_hot(classes, logits.shape[1])
    return -(weights * (truth * jax.nn.log_softmax(logits)).sum(axis=1)).mean()


def finite(layers: Layers) -> Layers:
    """The layers as NumPy arrays, which pickle without JAX. Refuses those that diverged."""
    fetched: Layers = jax.device_get(layers)
    if not all(np.isfinite(part).all() for layer in fetched for part in layer):
        raise InputError("The network's training diverged. Try another seed.")
    return fetched
