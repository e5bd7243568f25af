import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
import pytest

from fairveil.models import neural
from fairveil.models.layout import Layout


def test_each_column_steps_from_where_the_last_one_ended():
    def losses(x):
        return (x - jnp.array([4.0, 10.0])) ** 2

    optimizer, start = optax.sgd(0.25), jnp.zeros(())
    # Each step goes half way: from 0 to 2, then to 6. One step on the sum would reach 7.
    assert neural.step_per_column(losses, optimizer, start, optimizer.init(start))[0] == 6


def test_losses_by_column_skip_the_value_of_a_missing_number():
    table = pd.DataFrame({"dose": [0, 10, None], "job": ["a", "a", "b"]})
    layout = Layout(table)
    rows = jnp.array([[0.25, 0, 0.75, 0.25]] * 3)
    losses = neural.column_losses(layout, rows, layout.encode(table))
    assert losses.tolist() == pytest.approx([(0.25 + 0.75 + 1) / 3, (2 * 0.25**2 + 0.75**2) / 3])
    squared = neural.column_losses(layout, rows, layout.encode(table), squared=True)
    assert squared[0] == pytest.approx((0.25**2 + 0.75**2 + 1) / 3)


def test_batches_repeat_no_row():
    order = np.asarray(neural.batches(neural.random_key(0), 10, 4))
    assert order.shape == (2, 4)
    assert len(np.unique(order)) == 8
