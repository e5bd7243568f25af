"""The noise cannot be seeded, so every tolerance is at least seven standard errors."""

import numpy as np
import pytest
from scipy.special import expit

from fairveil.errors import InputError
from fairveil.privacy.noise import Gaussian, Laplace, Selection, epsilon_of, rho_for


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


@pytest.mark.parametrize(("sensitivity", "rho", "deviation"), [(1, 0.005, 10), (3, 0.02, 15)])
def test_gaussian_noise_has_the_deviation_that_rho_asks(sensitivity, rho, deviation):
    gaussian = Gaussian(sensitivity, rho)
    noise = gaussian(np.full((100, 100), 5)) - 5
    assert noise.std() == pytest.approx(deviation, rel=0.05)
    assert abs(noise.mean()) < 0.07 * deviation
    assert rho * (1 - 1e-9) < gaussian.spent <= rho


def test_selection_has_the_odds_of_the_exponential_mechanism():
    # It costs ε²/8, so ρ = 1/8 is ε = 1, and a lead of two sensitivities gives odds of e.
    selection = Selection(10, 1 / 8)
    wins = [selection(np.array([0, 20])) for _ in range(3000)]
    assert np.mean(wins) == pytest.approx(expit(1), abs=0.057)
    assert 0.1249 < selection.spent <= 1 / 8


@pytest.mark.parametrize(("epsilon", "delta"), [(0.1, 1e-9), (1, 1e-6), (10, 1e-5)])
def test_the_conversion_agrees_with_canonne_kamath_and_steinke(epsilon, delta):
    rho = rho_for(epsilon, delta)
    order = 1 + np.logspace(-3, 4, 20_000)
    bounds = order * rho + np.log1p(-1 / order) - np.log(delta * order) / (order - 1)
    assert epsilon_of(rho, delta) == pytest.approx(bounds.min(), rel=1e-5)
    assert 0.999 * epsilon < epsilon_of(rho, delta) <= epsilon
