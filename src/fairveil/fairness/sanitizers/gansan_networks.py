"""GANSan's sanitizer and discriminator. Both read a row as one level for each column."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairveil.arrays import Indexes
from fairveil.fairness.sanitizers.adversarial import adversary_weights, chunks, epoch_shape
from fairveil.models import neural
from fairveil.models.neural import Layers, jax, optax

jnp = jax.numpy

HIDDEN, NOISE = 64, 4
DISCRIMINATOR_STEPS = 2
SANITIZER_RATE, DISCRIMINATOR_RATE = 2e-3, 4e-3
# The head start of a cell's own level, in logits. Training begins near the identity.
SKIP = 6.0
# Without a pull toward the identity that never fades, choices harden and stop learning.
ANCHOR = 0.01

Cells = NDArray[np.int32]
# Each column's number of levels, and whether it may change.
Shape = tuple[tuple[int, bool], ...]


def _one_hot(shape: Shape, cells: jax.Array) -> list[jax.Array]:
    return [jax.nn.one_hot(cells[:, j], size) for j, (size, _) in enumerate(shape)]


def _propose(
    shape: Shape, layers: Layers, cells: jax.Array, groups: jax.Array, key: jax.Array
) -> tuple[list[jax.Array], jax.Array]:
    """Each column's chances for its levels, and the levels drawn with those chances."""
    own = _one_hot(shape, cells)
    draws = jax.random.uniform(key, (len(cells), len(shape) + NOISE))
    # There are few of these inputs beside the cells, so they are made louder.
    group = 2 * jax.nn.one_hot(groups, layers[0][0].shape[0] - layers[-1][0].shape[1] - NOISE)
    shifts = neural.apply_mlp(layers, jnp.hstack([*own, group, 4 * draws[:, -NOISE:] - 2]))
    chances, drawn, start = [], [], 0
    for j, (size, free) in enumerate(shape):
        chance, level = own[j], cells[:, j]
        if free:
            chance = jax.nn.softmax(SKIP * own[j] + shifts[:, start : start + size])
            passed = chance @ np.triu(np.ones((size, size), np.float32)) < draws[:, j, None]
            level = jnp.minimum(passed.sum(axis=1), size - 1)
        chances.append(chance)
        drawn.append(level)
        start += size
    return chances, jnp.stack(drawn, axis=1)


@partial(jax.jit, static_argnums=0)
def _draw(shape: Shape, layers: Layers, cells: Any, groups: Any, key: jax.Array) -> jax.Array:
    return _propose(shape, layers, cells, groups, key)[1]


def sanitize(shape: Shape, layers: Layers, cells: Cells, groups: Indexes, seed: int) -> Cells:
    key = neural.random_key(seed)
    parts = [
        _draw(shape, layers, cells[rows], groups[rows], jax.random.fold_in(key, rows.start))
        for rows in chunks(len(cells))
    ]
    return np.concatenate(parts)


def train(
    shape: Shape,
    distances: Sequence[NDArray[np.float64]],
    cells: Cells,
    groups: Indexes,
    *,
    pressure: float,
    epochs: int,
    seed: int,
) -> Iterator[Layers]:
    """The sanitizer after each epoch. `pressure` is the discriminator's weight in its losses."""
    width, count = sum(size for size, _ in shape), int(groups.max()) + 1
    changing = [j for j, (_, free) in enumerate(shape) if free]
    steps, batch = epoch_shape(len(cells))
    sanitizer = neural.init_mlp([seed, 0], [width + count + NOISE, HIDDEN, HIDDEN, width])
    discriminator = neural.init_mlp([seed, 1], [width, HIDDEN, HIDDEN // 2, count])
    for_sanitizer, for_discriminator = (
        optax.adam(optax.cosine_decay_schedule(rate, epochs * steps * turns, floor))
        for rate, turns, floor in (
            (SANITIZER_RATE, 1, 0.02),
            (DISCRIMINATOR_RATE, DISCRIMINATOR_STEPS, 0.2),
        )
    )

    def column_loss(layers: Layers, critic: Layers, rows: Any, key: Any, column: Any) -> jax.Array:
        cells, groups, weights = rows
        chances, drawn = _propose(shape, layers, cells, groups, key)
        # The discriminator reads the drawn levels, and its gradient passes to their chances.
        soft = jnp.hstack(chances)
        seen = jnp.hstack(_one_hot(shape, drawn)) + soft - jax.lax.stop_gradient(soft)
        logits = neural.apply_mlp(critic, seen)
        # A margin, unlike a probability, still has a slope where the discriminator is sure.
        margin = (logits * (jax.nn.one_hot(groups, count) - 1 / count)).sum(axis=1)
        own = _one_hot(shape, cells)
        damage = [
            (chances[j] * (own[j] @ distances[j])).sum(axis=1).mean()
            - ANCHOR * jnp.log((chances[j] * own[j]).sum(axis=1) + 1e-9).mean()
            for j in changing
        ]
        return len(changing) * jnp.stack(damage)[column] + pressure * (weights * margin).mean()

    @jax.jit
    def run_epoch(carry: Any, epoch: int, data: Any) -> Any:
        def run_step(carry: Any, number: jax.Array) -> tuple[Any, None]:
            maker, critic = carry
            keys = jax.random.split(jax.random.fold_in(neural.random_key(seed), number), 3)
            picks = jax.random.randint(keys[0], (DISCRIMINATOR_STEPS + 1, batch), 0, len(cells))

            def criticize(critic: Any, turn: Any) -> tuple[Any, None]:
                cells, groups, weights = (part[turn[0]] for part in data)
                drawn = _propose(shape, maker[0], cells, groups, turn[1])[1]
                seen = jnp.hstack(_one_hot(shape, drawn))

                def loss(layers: Layers) -> jax.Array:
                    return neural.cross_entropy(neural.apply_mlp(layers, seen), groups, weights)

                return neural.descend(loss, for_discriminator, *critic), None

            turns = picks[1:], jax.random.split(keys[1], DISCRIMINATOR_STEPS)
            critic = jax.lax.scan(criticize, critic, turns)[0]
            rows = [part[picks[0]] for part in data]
            loss = partial(
                column_loss, critic=critic[0], rows=rows, key=keys[2], column=number % len(changing)
            )
            return (neural.descend(loss, for_sanitizer, *maker), critic), None

        return jax.lax.scan(run_step, carry, epoch * steps + jnp.arange(steps))[0]

    data = jax.device_put((cells, groups, adversary_weights(groups, np.zeros_like(groups))))
    carry = (
        (sanitizer, jax.jit(for_sanitizer.init)(sanitizer)),
        (discriminator, jax.jit(for_discriminator.init)(discriminator)),
    )
    for epoch in range(epochs):
        carry = run_epoch(carry, epoch, data)
        yield neural.finite(carry[0][0])
