"""The weights that Mitiband found, and the options of its search as a plan gives them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from fairveil.errors import InputError
from fairveil.fairness.base import TargetLike
from fairveil.fairness.reweighing import Reweighing
from fairveil.table.cells import Labels
from fairveil.table.groups import ProtectedLike


class SearchedWeights(Reweighing):
    """A job searches first, and fills in `weights` and the `threshold` that they were made for."""

    def __init__(
        self,
        protected: ProtectedLike,
        target: TargetLike | None = None,
        *,
        strength: float = 1.0,
        labels: Mapping[str, Labels] | None = None,
        strategy: Literal["hyperband", "grid", "random"] = "hyperband",
        utility_metric: str | None = None,
        fairness_metric: str | None = None,
        alpha: float | Literal["auto"] | None = None,
        box: Literal["wide", "thesis"] = "wide",
        rungs: int | None = None,
        no_worse: bool = False,
        weights: dict[str, list[float]] | None = None,
        threshold: float | None = None,
    ) -> None:
        super().__init__(protected, target, strength=strength, labels=labels)
        self.strategy = strategy
        self.utility_metric = utility_metric
        self.fairness_metric = fairness_metric
        self.alpha = alpha
        self.box = box
        self.rungs = rungs
        self.no_worse = no_worse
        self.weights = weights
        self.threshold = threshold

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        known = super().fit(X, y).weights_
        pairs = self.weights or {}
        usable = all(len(p) == 2 and 0 < min(p) <= max(p) < np.inf for p in pairs.values())
        if not usable or not set(pairs) & set(known.index):
            raise InputError(
                "[fairness] weights should give groups of this table two positive numbers each. "
                "Remove the key to search for them again."
            )
        self.weights_ = pd.DataFrame(pairs, index=known.columns).T
        return self
