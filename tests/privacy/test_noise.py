"""The noise cannot be seeded, so every tolerance is at least seven standard errors."""

import numpy as np
import pytest

from fairveil.errors import InputError
from fairveil.privacy.noise import Laplace


@pytest.mark.parametrize(("sensitivity", "epsilon"), [(1, 1), (3, 0.1), (2**35, 7)])
def test_noise_is_two_sided_geometric_at_the_stated_scale(sensitivity, epsilon):
    laplace = Laplace(sensitivity, epsilon)
    noise = laplace(np.full((100, 100), 5)) - 5
    mean_size = 1 / np.sinh(epsilon / sensitivity)
    assert np.abs(noise).mean() == pytest.approx(mean_size, rel=0.1)
    assert abs(noise.mean()) < 0.12 * mean_size
    assert epsilon * (1 - 1e-9) < laplace.spent <= epsilon


@pytest.mark.parametrize("epsilon", [0, -1, float("nan"), "1", True, None])
def test_a_bad_epsilon_is_refused(epsilon):
    with pytest.raises(InputError, match="epsilon"):
        Laplace(1, epsilon)


def test_fractions_are_refused():
    with pytest.raises(TypeError):
        Laplace(1, 1)(np.array([0.5]))
