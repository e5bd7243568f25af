"""The estimator that turns a table into a differentially private one."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from fairveil.errors import InputError
from fairveil.plan.sections import Target
from fairveil.privacy.base import Deidentifier
from fairveil.privacy.noise import checked_epsilon, confirm, epsilon_of, rho_for
from fairveil.privacy.synthetic.bins import Bins, CategoryBins, RangeBins
from fairveil.privacy.synthetic.mechanism import Mechanism
from fairveil.privacy.synthetic.network import learn
from fairveil.progress import step
from fairveil.table.groups import column_of
from fairveil.table.public_domain import Interval, public_domains

MAX_EPSILON = 100
MAX_COLUMNS = 100
MAX_VALUES = 100_000
MAX_ROWS = 20_000_000
MAX_ROWS_PER_PERSON = 1_000


class Synthetic(Deidentifier):
    """New rows from a model that is (ε, δ)-private when one person is added or removed.

    Parameters
    ----------
    epsilon, delta : the budget that each `fit` spends. Sampling spends none.
    domains : what a plan's `[domains]` holds, for every column but `person`.
    target : the column, or a plan's target, whose relations matter most.
    person : the column that says whose row it is. Without it, each row is a person.
    rows_per_person : how many of a person's rows are used, picked at random.
    rows : how many rows to draw. By default, a noisy count of the rows used.
    random_state : seeds the drawing of rows. The noise cannot be seeded.

    Attributes
    ----------
    budget_ : each look at the rows, with its cost ρ.
    spent_ : the (ε, δ) that OpenDP gives for the sum of those costs.
    notes_ : signs, in the noisy counts, that the domains or the budget do not fit the table.
    """

    guarantee: ClassVar[str] = "differential privacy"
    truthful: ClassVar[bool] = False

    def __init__(
        self,
        epsilon: float,
        delta: float = 1e-6,
        *,
        domains: Mapping[str, Any],
        target: str | Target | None = None,
        person: str | None = None,
        rows_per_person: int = 1,
        rows: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.epsilon = epsilon
        self.delta = delta
        self.domains = domains
        self.target = target
        self.person = person
        self.rows_per_person = rows_per_person
        self.rows = rows
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self._begin_fit(X)
        self._check_settings()
        target = self.target.column if isinstance(self.target, Target) else self.target
        bins = self._bins_for(X, target)
        rng = np.random.default_rng(self.random_state)
        epsilon, delta = float(self.epsilon), float(self.delta)
        rho = rho_for(epsilon, delta)
        mechanism = Mechanism(X, bins, self.person, int(self.rows_per_person))
        network = learn(mechanism, bins, rho, target)
        spent = epsilon_of(math.fsum(spend.rho for spend in mechanism.ledger), delta)
        confirm("epsilon", spent, epsilon)
        self._bins, self._network, self._rng = bins, network, rng
        self.budget_ = mechanism.ledger
        self.spent_ = (spent, delta)
        self.notes_ = self._notes()
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """New rows. Nothing of `X` is read, not even its length."""
        return self.sample(self.rows)

    def sample(self, rows: int | None = None) -> pd.DataFrame:
        """New rows at each call, at no further cost. By default, as many as the noisy count."""
        check_is_fitted(self, "spent_")
        if rows is None:
            rows = min(round(self._network.rows), MAX_ROWS)
        _check_count("rows", rows, MAX_ROWS)
        with step("Drawing synthetic rows"):
            codes = self._network.sample(rows, self._rng)
            return pd.DataFrame(
                {name: bins.decode(codes.pop(name), self._rng) for name, bins in self._bins.items()}
            )

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self, "spent_")
        return np.array(list(self._bins), dtype=object)

    def _check_settings(self) -> None:
        if checked_epsilon(self.epsilon) > MAX_EPSILON:
            raise InputError(f"epsilon should be at most {MAX_EPSILON}: more protects nobody.")
        if not isinstance(self.delta, Real) or not 1e-100 <= float(self.delta) <= 0.01:
            raise InputError(
                f"delta should be a number from 1e-100 to 0.01, not {self.delta!r}. "
                "Keep it well below one over the number of people."
            )
        _check_count("rows_per_person", self.rows_per_person, MAX_ROWS_PER_PERSON)
        if self.person is None and self.rows_per_person != 1:
            raise InputError("rows_per_person needs person, the column that says whose row it is.")
        if self.rows is not None:
            _check_count("rows", self.rows, MAX_ROWS)
        if not isinstance(self.target, str | Target | None):
            raise InputError("target should be a column's name or a plan's target.")

    def _bins_for(self, table: pd.DataFrame, target: str | None) -> dict[str, Bins]:
        for name in (self.person, target):
            if name is not None:
                column_of(table, name)
        if target is not None and target == self.person:
            raise InputError(f"{target!r} cannot be both the target and the person.")
        names = [name for name in table.columns if name != self.person]
        if not 1 <= len(names) <= MAX_COLUMNS:
            raise InputError(
                f"A synthetic table takes from 1 to {MAX_COLUMNS} columns, not {len(names)}."
            )
        cut = self.target.at_least if isinstance(self.target, Target) else None
        bins: dict[str, Bins] = {
            name: RangeBins(domain, cut if name == target else None)
            if isinstance(domain, Interval)
            else CategoryBins(domain)
            for name, domain in public_domains(self.domains, names).items()
        }
        if sum(column.size for column in bins.values()) > MAX_VALUES:
            raise InputError(f"[domains] lists over {MAX_VALUES:,} values, the limit. List fewer.")
        return bins

    def _notes(self) -> list[str]:
        network = self._network
        notes = [
            f"Most of {name!r} is missing, or does not match its domain."
            for name, shape in network.shapes.items()
            if shape.shares[-1] > 1 / 2
        ]
        if self.person is not None:
            notes.append(
                f"At most {self.rows_per_person} of each person's rows were used, and no row "
                f"without a value in {self.person!r}. People with more rows weigh less than before."
            )
        if network.rows < 20 * network.rows_error:
            notes.append("Too few rows show through the noise: the synthetic table says little.")
        return notes

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = True
        return tags


def _check_count(name: str, value: Any, most: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise InputError(f"{name} should be a whole number from 1 to {most:,}, not {value!r}.")
