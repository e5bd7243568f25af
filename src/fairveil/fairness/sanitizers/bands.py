"""Where each row stands within its own group, by its chance of each outcome."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingRegressor

from fairveil.arrays import Indexes
from fairveil.table.groups import NO_OUTCOME

BANDS = 8
_FOLDS = 3
_MOST_CATEGORIES = 250


class OutcomeBands:
    """Every group fills the bands evenly, so a band tells of the outcome and not of the group."""

    def __init__(
        self,
        columns: Sequence[tuple[Indexes, bool]],
        groups: Indexes,
        labels: Indexes,
        rng: np.random.Generator,
    ) -> None:
        self.categorical = np.array([not ordered for _, ordered in columns] + [True])
        features = self._features([codes for codes, _ in columns], groups)
        folds = rng.permutation(len(groups)) % _FOLDS
        self.models = [
            HistGradientBoostingRegressor(
                learning_rate=0.2,
                max_iter=50,
                early_stopping=False,
                categorical_features=self.categorical,
                random_state=0,
            ).fit(features[rows], labels[rows])
            for rows in ((folds != fold) & (labels != NO_OUTCOME) for fold in range(_FOLDS))
        ]
        # Scored out of fold, so that a row's own outcome cannot leak into its cells.
        scores = self._scores(features, folds, rng)
        steps = np.arange(1, BANDS) / BANDS
        self.edges = np.array(
            [np.quantile(scores[groups == g], steps) for g in range(groups.max() + 1)]
        )
        self.fitted = self._bands(scores, groups)

    def of(self, columns: Sequence[Indexes], groups: Indexes, rng: np.random.Generator) -> Indexes:
        folds = rng.integers(_FOLDS, size=len(groups))
        return self._bands(self._scores(self._features(columns, groups), folds, rng), groups)

    def _features(self, columns: Sequence[Indexes], groups: Indexes) -> NDArray[np.float64]:
        features = np.column_stack([*columns, groups]).astype(np.float64)
        return np.where(self.categorical, features.clip(max=_MOST_CATEGORIES), features)

    def _scores(
        self, features: NDArray[np.float64], folds: Indexes, rng: np.random.Generator
    ) -> NDArray[np.float64]:
        scores = rng.random(len(folds)) * 1e-7  # breaks ties, which would leave bands uneven
        for fold in np.unique(folds):
            scores[folds == fold] += self.models[fold].predict(features[folds == fold])
        return scores

    def _bands(self, scores: NDArray[np.float64], groups: Indexes) -> Indexes:
        return (scores[:, None] > self.edges[groups]).sum(axis=1)
