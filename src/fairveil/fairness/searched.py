"""The weights that Mitiband found, and the options of its search as a plan gives them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd

from fairveil.description import Searched
from fairveil.errors import InputError
from fairveil.fairness.base import TargetLike
from fairveil.fairness.weigher import Weigher
from fairveil.table.cells import WEIGHT, Labels
from fairveil.table.groups import ProtectedLike


class SearchedWeights(Weigher):
    """A job searches first, and fills in `weights` and the `threshold` that they were made for."""

    description = Searched(
        stage="weigh",
        title="Mitiband, after Chester, 2021",
        summary=(
            "The column $weight holds a weight for each outcome in each of $groups. A search chose "
            "them for the accuracy and fairness of a model trained with them (Mitiband, after "
            "Chester, 2021). They need not even out the outcomes in the table itself, and may lean "
            "further the other way."
        ),
    )

    def __init__(
        self,
        protected: ProtectedLike,
        target: TargetLike | None = None,
        *,
        strength: float = 1.0,
        labels: Mapping[str, Labels] | None = None,
        weight_column: str = WEIGHT,
        strategy: Literal["hyperband", "grid", "random"] = "hyperband",
        utility_metric: str | None = None,
        fairness_metric: str | None = None,
        alpha: float | Literal["auto"] | None = None,
        box: Literal["wide", "thesis"] = "wide",
        rungs: int | None = None,
        trials: int | None = None,
        folds: int | None = None,
        no_worse: bool = False,
        weights: dict[str, list[float]] | None = None,
        threshold: Literal["reweighed", "last"] | float | None = None,
    ) -> None:
        super().__init__(
            protected, target, strength=strength, labels=labels, weight_column=weight_column
        )
        self.strategy = strategy
        self.utility_metric = utility_metric
        self.fairness_metric = fairness_metric
        self.alpha = alpha
        self.box = box
        self.rungs = rungs
        self.trials = trials
        self.folds = folds
        self.no_worse = no_worse
        self.weights = weights
        self.threshold = threshold

    def weigh(self, counts: pd.DataFrame) -> pd.DataFrame:
        if isinstance(self.threshold, str):
            raise InputError(
                "With weights, [fairness] threshold should be the number that they were made for. "
                "Remove weights to search for both again."
            )
        pairs = self.weights or {}
        usable = all(len(p) == 2 and 0 < min(p) <= max(p) < np.inf for p in pairs.values())
        if not usable or not set(pairs) & set(counts.index):
            raise InputError(
                "[fairness] weights should give groups of this table two positive numbers each. "
                "Remove the key to search for them again."
            )
        return pd.DataFrame(pairs, index=counts.columns).T
