"""Reweighing (Kamiran and Calders, 2012), for any number of groups."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from fairveil.errors import InputError
from fairveil.fairness.base import TargetLike, Weigher
from fairveil.table.cells import WEIGHT, Labels
from fairveil.table.groups import NO_OUTCOME, ProtectedLike


def balancing_weights(counts: NDArray[np.intp]) -> NDArray[np.float64]:
    """P(group) · P(label) ÷ P(group, label), and 1 where there is no such row."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / max(counts.sum(), 1)
    return np.where(counts > 0, expected / np.maximum(counts, 1), 1.0)


class Reweighing(Weigher):
    """Add a column `weight` under which the outcome is independent of the group.

    Parameters
    ----------
    protected : names, or what a plan's `[protected]` holds. Several columns are intersected.
    target : a name, or what a plan's `[target]` holds. Without it, pass `y`.
    strength : the power that the weights are raised to; 0 gives every row the weight 1.
    labels : for each column with hierarchy labels in it, the values under each label.
    """

    def __init__(
        self,
        protected: ProtectedLike,
        target: TargetLike | None = None,
        *,
        strength: float = 1.0,
        labels: Mapping[str, Labels] | None = None,
    ) -> None:
        self.protected = protected
        self.target = target
        self.strength = strength
        self.labels = labels

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        self._begin_fit(X)
        if WEIGHT in X.columns:
            raise InputError(f"The table already has a column called {WEIGHT!r}. Rename it.")
        groups = self._groups(X, self.labels)
        labels, names = self._labels(X, y)
        weights = balancing_weights(self._count(groups, labels, len(names))) ** self.strength
        self.weights_ = pd.DataFrame(weights, index=list(groups.keys), columns=names)
        return self

    def transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        """A row with no outcome, or of a group that was not fitted, has the weight 1."""
        check_is_fitted(self)
        groups = self._groups(X, self.labels)
        labels, names = self._labels(X, y)
        table = self.weights_.reindex(index=list(groups.keys), columns=names, fill_value=1.0)
        weights = np.where(labels == NO_OUTCOME, 1.0, table.to_numpy()[groups.codes, labels])
        return X.assign(**{WEIGHT: weights})

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        return self.fit(X, y).transform(X, y)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        return np.append(super().get_feature_names_out(), WEIGHT)
