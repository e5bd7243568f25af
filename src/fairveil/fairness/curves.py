"""Metrics at every threshold at once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fairveil.fairness import formulas
from fairveil.fairness.formulas import CONTRASTS, RATES, Floats
from fairveil.fairness.metrics import compared_groups
from fairveil.models.classifiers import THRESHOLDS, counts_by_threshold
from fairveil.table.groups import Groups, with_intersections


class Curves:
    """The metrics of one model's scores, as arrays over `THRESHOLDS`. NaN is undefined."""

    def __init__(
        self, scores: Floats, outcomes: NDArray[np.int8], protected: Sequence[Groups]
    ) -> None:
        self.overall = counts_by_threshold(scores, outcomes, np.zeros(len(scores), np.intp), 1)
        self.parts = [
            (groups, counts_by_threshold(scores, outcomes, groups.codes, len(groups.names)))
            for groups in with_intersections(protected)
        ]

    def __getitem__(self, metric: str) -> Floats:
        """An overall rate, or the worst case of a between-group metric."""
        if metric in RATES:
            return formulas.rate(self.overall, RATES[metric])[:, 0]
        each = self.each(metric)
        worst = np.nan_to_num(formulas.unfairness(metric, each), nan=np.inf).argmax(axis=0)
        return each[worst, np.arange(len(THRESHOLDS))]

    def each(self, metric: str) -> Floats:
        """A between-group metric for each column, and each intersection that can be judged."""
        assert metric in CONTRASTS
        undefined = np.full(len(THRESHOLDS), np.nan)
        found = []
        for groups, counts in self.parts:
            compared = compared_groups(counts[0], metric, groups)
            if len(compared) > 1:
                found.append(formulas.contrast(counts, metric, compared, groups.privileged))
            elif len(groups.columns) == 1:
                found.append(undefined)
        return np.array(found or [undefined])
