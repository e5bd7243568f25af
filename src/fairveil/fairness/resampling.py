"""Balance by dropping rows, for recipients whose tools take no weights."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fairveil.fairness.base import Mitigator, TargetLike
from fairveil.fairness.reweighing import balancing_weights
from fairveil.table.groups import NO_OUTCOME, ProtectedLike


class Resampling(Mitigator):
    """Drop rows at random until every group has the table's mix of outcomes.

    It never copies a row: a copy would give its group away, and copies are not k people.
    The parameters are those of `Reweighing`, and `random_state`.
    """

    def __init__(
        self,
        protected: ProtectedLike,
        target: TargetLike | None = None,
        *,
        strength: float = 1.0,
        random_state: int | None = None,
    ) -> None:
        self.protected = protected
        self.target = target
        self.strength = strength
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self._begin_fit(X)
        groups = self._groups(X)
        labels, names = self._labels(X, y)
        counts = self._count(groups, labels, len(names))
        weights = np.where(counts > 0, balancing_weights(counts) ** self.strength, 0.0)
        kept = np.where(counts > 0, weights / weights.max(axis=1, keepdims=True).clip(1e-300), 1.0)
        self.kept_shares_ = pd.DataFrame(kept, index=list(groups.keys), columns=names)
        return self

    def transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        """The rows that stay, with their index. Those with no outcome all stay."""
        check_is_fitted(self)
        groups = self._groups(X)
        labels, names = self._labels(X, y)
        shares = self.kept_shares_.reindex(index=list(groups.keys), columns=names, fill_value=1.0)
        shuffled = np.random.default_rng(self.random_state).permutation(len(X))
        cells = pd.Series(shuffled).groupby([groups.codes, labels])
        quota = np.round(shares.to_numpy()[groups.codes, labels] * cells.transform("size"))
        return X[((cells.rank() <= quota.clip(lower=1)) | (labels == NO_OUTCOME)).to_numpy()]

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        return self.fit(X, y).transform(X, y)
