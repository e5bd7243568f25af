"""Rates and between-group metrics as functions of confusion counts.

Counts have the shape (..., groups, outcome, decision), so one call serves the table itself, its
bootstrap draws, or many thresholds. What is undefined comes out as NaN.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairveil.arrays import Floats

_ALL, _NEGATIVE, _POSITIVE = [[1, 1], [1, 1]], [[1, 1], [0, 0]], [[0, 0], [1, 1]]
_SELECTED = [[0, 1], [0, 1]]


class Share(NamedTuple):
    """A rate: the counts under one mask over the counts under another."""

    part: list[list[int]]
    whole: list[list[int]]
    lacking: str


SHARES = {
    "selection_rate": Share(_SELECTED, _ALL, "rows"),
    "true_positive_rate": Share([[0, 0], [0, 1]], _POSITIVE, "favorable outcome"),
    "false_positive_rate": Share([[0, 1], [0, 0]], _NEGATIVE, "unfavorable outcome"),
    "true_negative_rate": Share([[1, 0], [0, 0]], _NEGATIVE, "unfavorable outcome"),
    "precision": Share([[0, 0], [0, 1]], _SELECTED, "favorable decision"),
    "accuracy": Share([[1, 0], [0, 1]], _ALL, "rows"),
}

# Each rate is the mean of these shares.
RATES = {
    "selection_rate": ("selection_rate",),
    "true_positive_rate": ("true_positive_rate",),
    "false_positive_rate": ("false_positive_rate",),
    "precision": ("precision",),
    "accuracy": ("accuracy",),
    "balanced_accuracy": ("true_positive_rate", "true_negative_rate"),
}


class Contrast(NamedTuple):
    """A between-group metric: the ratio or the difference of a mean of shares."""

    shares: tuple[str, ...]
    ratio: bool


CONTRASTS = {
    "disparate_impact": Contrast(("selection_rate",), ratio=True),
    "statistical_parity_difference": Contrast(("selection_rate",), ratio=False),
    "equal_opportunity_difference": Contrast(("true_positive_rate",), ratio=False),
    "average_odds_difference": Contrast(("true_positive_rate", "false_positive_rate"), ratio=False),
    "recall_ratio": Contrast(("true_positive_rate",), ratio=True),
}
OVERALL = ("accuracy", "balanced_accuracy")


def default_fairness_metric(limited: Iterable[str]) -> str:
    """The first between-group metric that has a limit, or else disparate impact."""
    return next((name for name in limited if name in CONTRASTS), "disparate_impact")


def _total(counts: Floats, mask: list[list[int]]) -> Floats:
    return counts.reshape(*counts.shape[:-2], 4) @ np.ravel(mask).astype(np.float64)


def _divide(top: Floats, bottom: Floats) -> Floats:
    return top / np.where(bottom > 0, bottom, np.nan)


def rate(counts: Floats, shares: tuple[str, ...]) -> Floats:
    parts = [
        _divide(_total(counts, SHARES[name].part), _total(counts, SHARES[name].whole))
        for name in shares
    ]
    return np.mean(parts, axis=0)


def support(counts: Floats, shares: tuple[str, ...]) -> Floats:
    """The smallest count that the rate divides by."""
    return np.min([_total(counts, SHARES[name].whole) for name in shares], axis=0)


def contrast(counts: Floats, metric: str, compared: NDArray[np.intp], base: int | None) -> Floats:
    """The other group against `base`; with no base, the lowest against the highest."""
    shares, ratio = CONTRASTS[metric]
    rates = rate(counts, shares)
    if base is None:
        top, bottom = rates[..., compared].min(axis=-1), rates[..., compared].max(axis=-1)
    else:
        top, bottom = rates[..., compared[compared != base][0]], rates[..., base]
    return _divide(top, bottom) if ratio else top - bottom


def unfairness(metric: str, values: Floats | float) -> Floats:
    """The distance from parity, from 0 to 1. A ratio and its inverse are equally far."""
    size = np.abs(np.asarray(values, dtype=np.float64))
    return 1 - np.minimum(size, 1 / np.maximum(size, 1)) if CONTRASTS[metric].ratio else size
