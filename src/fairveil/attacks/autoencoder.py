"""Taillandier's reconstructor (2020): an autoencoder from released rows to original ones."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from fairveil.attacks.column_scores import Rows
from fairveil.models import neural
from fairveil.models.layout import Layout, Matrix
from fairveil.models.neural import Layers, jax, optax
from fairveil.progress import step

HIDDEN, LATENT, BATCH = 64, 32, 64
LEARNING_RATE = 2e-3
# A column's loss is at most 1, so a full-weight prior would drown it and empty the latent layer.
PRIOR_WEIGHT = 1e-3
# Epochs are as many as fit in this many steps of Adam, within the bounds.
STEPS, QUICK_STEPS = 30_000, 5_000
FEWEST_EPOCHS, MOST_EPOCHS = 3, 300

Network = tuple[Layers, Layers]


def rebuild_table(
    inputs: Matrix,
    original: pd.DataFrame,
    training: Rows,
    validation: Rows,
    *,
    variational: bool,
    squared: bool,
    seed: int,
    quick: bool,
) -> pd.DataFrame:
    """A guess at every row of `original`, from the epoch with the least validation loss."""
    layout = Layout(original.iloc[np.concatenate([training, validation])])
    network = (
        neural.init_mlp([seed, 0], [inputs.shape[1], HIDDEN, LATENT * (1 + variational)]),
        neural.init_mlp([seed, 1], [LATENT, HIDDEN, layout.width]),
    )
    steps_in_epoch = max(len(training) // BATCH, 1) * len(layout.slices)
    budget = QUICK_STEPS if quick else STEPS
    epochs = int(np.clip(budget // steps_in_epoch, FEWEST_EPOCHS, MOST_EPOCHS))
    optimizer = optax.adam(optax.cosine_decay_schedule(LEARNING_RATE, epochs * steps_in_epoch))

    def forward(network: Network, X: jax.Array, noise: Any = None) -> tuple[jax.Array, Any]:
        """The rebuilt rows and the prior's penalty. Only training adds `noise`."""
        code, penalty = neural.apply_mlp(network[0], X), jax.numpy.zeros(())
        latent = code[:, :LATENT]
        if noise is not None:
            # It starts narrow, or the noise hides the first epochs' signal.
            log_variance = jax.numpy.clip(code[:, LATENT:] - 4, -12, 4)
            divergence = (latent**2 + jax.numpy.exp(log_variance) - log_variance - 1) / 2
            penalty = PRIOR_WEIGHT * divergence.mean()
            latent += noise * jax.numpy.exp(log_variance / 2)
        return neural.apply_mlp(network[1], latent), penalty

    @jax.jit
    def run_epoch(carry: Any, epoch: int, learn: Any, check: Any) -> tuple[Any, jax.Array]:
        order_key, noise_key = jax.random.split(jax.random.fold_in(neural.random_key(seed), epoch))
        order = neural.batches(order_key, len(training), BATCH)
        noise = jax.random.normal(noise_key, (*order.shape, LATENT)) if variational else None

        def run_batch(carry: Any, batch: Any) -> tuple[Any, None]:
            X, y, noise = batch

            def losses(network: Network) -> jax.Array:
                rows, penalty = forward(network, X, noise)
                return neural.column_losses(layout, rows, y, squared) + penalty

            return neural.step_per_column(losses, optimizer, *carry), None

        carry = jax.lax.scan(run_batch, carry, (learn[0][order], learn[1][order], noise))[0]
        rows = forward(carry[0], check[0])[0]
        return carry, neural.column_losses(layout, rows, check[1], squared).mean()

    learn, check = (
        jax.device_put((inputs[rows], layout.encode(original.iloc[rows])))
        for rows in (training, validation)
    )
    carry, least = (network, jax.jit(optimizer.init)(network)), np.inf
    with step("Training the autoencoder", epochs) as advance:
        for epoch in range(epochs):
            carry, loss = run_epoch(carry, epoch, learn, check)
            if epoch == 0 or float(loss) < least:
                network, least = carry[0], float(loss)
            advance()
    return layout.decode(jax.jit(forward)(network, inputs)[0])
