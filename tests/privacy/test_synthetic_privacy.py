"""The noise cannot be seeded, so a sound mechanism fails each bound under once in 10⁸ runs."""

import itertools

import numpy as np
import pandas as pd
import pytest

from fairveil.errors import GuaranteeError
from fairveil.privacy import noise
from fairveil.privacy.synthetic import Synthetic, estimator, mechanism, network
from fairveil.privacy.synthetic.mechanism import SCORE_SENSITIVITY, bounded_rows, dependence

DOMAINS = {"a": ["x", "y"], "b": ["x", "y"]}
CROWD = pd.DataFrame({"id": range(400), "a": ["x", "y"] * 200, "b": ["x", "x", "y", "y"] * 100})
HEAVY = pd.concat([CROWD, pd.DataFrame({"id": [-1] * 300, "a": "y", "b": "y"})])


def model(epsilon=1):
    return Synthetic(epsilon, domains=DOMAINS, person="id", rows_per_person=3)


def advantage(runs):
    """How much more often the output is long when the person with 300 rows is in the table."""
    with_them, without = (
        np.array([len(model().fit_transform(table)) for _ in range(runs)])
        for table in (HEAVY, CROWD)
    )
    # Midway to the person's 3 bounded rows, and midway to all 300.
    return max((with_them > rows).mean() - (without > rows).mean() for rows in (401, 550))


@pytest.fixture
def known_rho(monkeypatch):
    rho = noise.rho_for(1, 1e-6)
    monkeypatch.setattr(estimator, "rho_for", lambda *_: rho)


# At this ρ no test has an advantage above √(ρ/2) = 0.11. Hoeffding's bound allows the rest.
MAX_ADVANTAGE = 0.11 + 0.46


@pytest.mark.usefixtures("known_rho")
def test_neighbouring_tables_are_hard_to_tell_apart():
    assert advantage(100) < MAX_ADVANTAGE


@pytest.mark.usefixtures("known_rho")
@pytest.mark.parametrize("fault", ["no noise", "no bound on a person"])
def test_that_audit_catches_a_fault(monkeypatch, fault):
    if fault == "no noise":
        monkeypatch.setattr(noise.Gaussian, "__call__", lambda self, exact: exact)
    else:
        monkeypatch.setattr(mechanism, "bounded_rows", lambda people, limit: slice(None))
    assert advantage(40) > MAX_ADVANTAGE


def test_the_noise_that_a_fit_draws_is_what_its_ledger_pays_for(monkeypatch):
    drawn, scales = [], []
    add, choose = noise.Gaussian.__call__, noise.Selection.__call__

    def watched(self, exact):
        noisy = add(self, exact)
        drawn.append((noisy - exact).ravel())
        return noisy

    monkeypatch.setattr(noise.Gaussian, "__call__", watched)
    monkeypatch.setattr(
        noise.Selection, "__call__", lambda self, s: scales.append(self.scale) or choose(self, s)
    )
    domains = dict.fromkeys("ab", ("x", "y", *range(5000)))
    fitted = model().set_params(domains=domains).fit(HEAVY)
    assert [spend.step for spend in fitted.budget_] == ["count", "count", "choose", "relate"]
    first, second, choice, relation = (spend.rho for spend in fitted.budget_)
    assert len(drawn) == 3
    for errors, rho in zip(drawn, (first, second), strict=False):
        assert errors.std() == pytest.approx(3 / np.sqrt(2 * rho), rel=0.07)
    assert scales == [pytest.approx(3 * SCORE_SENSITIVITY / np.sqrt(2 * choice))]
    assert f"±{3 / np.sqrt(2 * relation):.1f} " in fitted.budget_[-1].detail
    assert first + second + choice + relation == pytest.approx(0.02436, rel=1e-3)
    assert 0.999 < fitted.spent_[0] <= 1
    assert fitted.spent_[1] == 1e-6


def test_overspending_is_refused(monkeypatch):
    monkeypatch.setattr(network, "RELATIONS_SHARE", 0.71)
    with pytest.raises(GuaranteeError):
        model().fit(CROWD)


@pytest.mark.parametrize("shares", [(1, 0, 0), (1 / 3, 1 / 3, 1 / 3), (0.9, 0.09, 0.01)])
def test_no_row_moves_a_score_by_more_than_its_sensitivity(shares):
    shares = np.array(shares, dtype=float)
    additions = np.eye(6, dtype=np.int64).reshape(6, 2, 3)
    moves = [
        abs(dependence(counts + row, shares) - dependence(counts, shares))
        for counts in np.reshape(list(itertools.product((0, 1, 7), repeat=6)), (-1, 2, 3))
        for row in additions
    ]
    assert 2 * (1 - shares.min()) - 1e-4 < max(moves) / mechanism.UNIT
    assert max(moves) <= SCORE_SENSITIVITY


def test_each_person_is_cut_at_random_and_nobodys_rows_are_left_out():
    people = pd.Series(["p"] * 6 + ["q", None, " ", 7, "7", 7.0], dtype=object)
    cuts = [bounded_rows(people, 2) for _ in range(100)]
    for kept in cuts:
        assert sorted(str(name)[0] for name in people[kept]) == ["7", "7", "p", "p", "q"]
    assert set(np.concatenate(cuts)) == set(range(12)) - {7, 8}


def test_a_person_counts_for_no_more_than_the_bound():
    assert len(model(100).fit_transform(HEAVY)) == pytest.approx(403, abs=10)


def test_the_seed_does_not_reach_the_noise():
    fits = [model().set_params(random_state=0).fit(HEAVY) for _ in range(12)]
    assert len({len(fitted.sample()) for fitted in fits}) > 1
