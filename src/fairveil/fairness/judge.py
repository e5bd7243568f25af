"""Judges scores on validation rows against limits, with a margin for sampling error."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from fairveil.arrays import Floats
from fairveil.errors import Check, InputError, suggest
from fairveil.fairness import formulas
from fairveil.fairness.formulas import CONTRASTS, RATES
from fairveil.fairness.metrics import compared_groups
from fairveil.models.classifiers import counts_by_threshold
from fairveil.table.groups import Groups, with_intersections

JUDGED = (*RATES, *CONTRASTS)
# Validation and test rows both err, so this is about 1.645 standard errors of their difference.
MARGIN = 2.33
# On a small table the margins would meet, so they take at most this much of the way to parity.
_MOST_OF_THE_WAY = 0.6
_UNDEFINED = 10.0
_DRAWS = 64


@dataclass(frozen=True)
class Verdict:
    """Arrays over thresholds. `excess` is how far each limited metric lies outside its margins.

    `nearest` says, for a threshold's index, where a limited metric comes closest to missing.
    """

    metrics: dict[str, Floats]
    excess: dict[str, Floats]
    violation: Floats
    nearest: dict[str, Callable[[int], str]]

    def values(self, at: int) -> dict[str, float | None]:
        return {n: float(v[at]) if np.isfinite(v[at]) else None for n, v in self.metrics.items()}


class Judge:
    def __init__(
        self,
        outcomes: NDArray[np.int8],
        protected: Sequence[Groups],
        limits: Mapping[str, Sequence[float]],
        margin: float = MARGIN,
    ) -> None:
        for name in limits:
            if name not in JUDGED:
                raise InputError(f"{name!r} is not a metric of a model. {suggest(name, JUDGED)}")
        self.outcomes, self.limits, self.margin = outcomes, limits, margin
        self.parts = with_intersections(protected)

    def __call__(self, scores: Floats, thresholds: Floats) -> Verdict:
        everyone = np.zeros(len(scores), dtype=np.intp)
        overall = counts_by_threshold(scores, self.outcomes, everyone, 1, thresholds)
        parts = [
            counts_by_threshold(scores, self.outcomes, groups.codes, len(groups.names), thresholds)
            for groups in self.parts
        ]
        metrics, excess = {}, {}
        nearest: dict[str, Callable[[int], str]] = {}
        for name in JUDGED:
            by_title = self._each(name, overall, parts)
            each = np.array(list(by_title.values()))
            metrics[name] = each[0]
            if name in CONTRASTS:
                worst = np.nan_to_num(formulas.unfairness(name, each), nan=np.inf).argmax(axis=0)
                metrics[name] = each[worst, np.arange(len(thresholds))]
            if name in self.limits:
                again = self._each(name, _jittered(overall), [_jittered(part) for part in parts])
                draws = np.array(list(again.values()))
                error = np.sqrt(np.nan_to_num((draws - each[:, None]) ** 2, nan=1).mean(axis=1))
                lowest, highest = self._bounds(name, self.margin * error)
                outside = np.nan_to_num(np.maximum(lowest - each, each - highest), nan=_UNDEFINED)
                excess[name] = outside.clip(min=0).max(axis=0)
                nearest[name] = partial(self._told, list(by_title), each, lowest, highest, outside)
        return Verdict(metrics, excess, sum(excess.values(), np.zeros(len(thresholds))), nearest)

    def _told(
        self,
        titles: list[str],
        values: Floats,
        lowest: Floats,
        highest: Floats,
        outside: Floats,
        at: int,
    ) -> str:
        worst = int(outside[:, at].argmax()), at
        text = f"{values[worst]:.4g}" if np.isfinite(values[worst]) else "no value"
        text += f" for {titles[worst[0]]}" * (len(titles) > 1)
        if self.margin:
            room = f"{lowest[worst]:.3g} to {highest[worst]:.3g}"
            return f"{text} on validation rows, where the margin leaves {room}"
        return f"{text} on test rows"

    def _each(self, name: str, overall: Floats, parts: list[Floats]) -> dict[str, Floats]:
        """The metric overall, or for each column and each intersection that can be judged."""
        if name in RATES:
            return {"": formulas.rate(overall, RATES[name])[..., 0]}
        found, undefined = {}, np.full(overall.shape[:-3], np.nan)
        for groups, counts in zip(self.parts, parts, strict=True):
            rows = np.bincount(
                groups.codes * 4 + self.outcomes * 2, minlength=len(groups.names) * 4
            )
            compared = compared_groups(rows.reshape(-1, 2, 2).astype(np.float64), name, groups)
            if len(compared) > 1:
                found[groups.title] = formulas.contrast(counts, name, compared, groups.privileged)
            elif len(groups.columns) == 1:
                found[groups.title] = undefined
        return found or {"": undefined}

    def _bounds(self, name: str, margin: Floats) -> tuple[Floats, Floats]:
        lowest, highest = self.limits[name]
        if name in CONTRASTS:
            parity = float(CONTRASTS[name].ratio)
            aim = parity if lowest < parity < highest else (lowest + highest) / 2
            # A bound at parity itself is one that lowest-against-highest cannot cross.
            below, above = (
                np.minimum(margin, _MOST_OF_THE_WAY * abs(aim - bound))
                if np.isfinite(bound) and bound != parity
                else 0 * margin
                for bound in (lowest, highest)
            )
        else:
            below, above = margin * (lowest > 0), margin * (highest < 1)
        return lowest + below, highest - above

    def checks(self, verdict: Verdict, at: int) -> list[Check]:
        return [
            Check(
                f"{name} in the search",
                f"{lowest:g} to {highest:g}, with a margin for sampling error",
                verdict.nearest[name](at),
                bool(verdict.excess[name][at] == 0),
            )
            for name, (lowest, highest) in self.limits.items()
        ]


def _jittered(counts: Floats) -> Floats:
    """Counts as other samples might have them. One luck for all settings keeps ranks steady."""
    luck = np.random.default_rng(0).standard_normal((_DRAWS, 1, *counts.shape[1:]))
    return (counts + np.sqrt(counts) * luck).clip(min=0)


def no_worse_than(metric: str, value: float | None) -> list[float]:
    """The bounds within which a between-group metric is at least as near parity as `value`."""
    if value is None:
        raise InputError(f"{metric} is undefined before de-identification, so it sets no limit.")
    if not CONTRASTS[metric].ratio:
        return [-abs(value), abs(value)]
    return sorted([value, 1 / value]) if value else [0, np.inf]
