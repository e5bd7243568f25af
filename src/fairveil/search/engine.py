"""Mitiband (Chester, 2021): Hyperband over group-by-outcome weights, within limits."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

import numpy as np

from fairveil.arrays import Floats
from fairveil.errors import InputError, suggest
from fairveil.fairness.formulas import CONTRASTS, RATES, default_fairness_metric, unfairness
from fairveil.fairness.judge import Judge, Verdict
from fairveil.models.classifiers import THRESHOLDS
from fairveil.progress import step
from fairveil.search.records import WeightSearch, WeightTrial
from fairveil.search.space import Space
from fairveil.search.trainers import Data, OneByOne, Together

ETA = 3

Threshold = float | Literal["search", "reweighed", "last"]


@dataclass(frozen=True)
class Options:
    """As the parameters of `Mitiband`."""

    estimator: Any = "logistic"
    strategy: str = "hyperband"
    utility_metric: str = "accuracy"
    fairness_metric: str | None = None
    alpha: float | Literal["auto"] | None = None
    threshold: Threshold = "search"
    box: Literal["wide", "thesis"] = "wide"
    resource: str | None = None
    rungs: int | None = None
    parameters: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    strength: float = 1.0
    shift: float = 0.0

    @classmethod
    def of(cls, method: Any, **settled: Any) -> Options:
        """`method`'s parameters of the same names, where they are set, and then `settled`."""
        own = {one.name: getattr(method, one.name, None) for one in fields(cls)}
        return cls(**{name: value for name, value in own.items() if value is not None} | settled)

    def __post_init__(self) -> None:
        for name, allowed in {
            "strategy": ["hyperband", "grid", "random"],
            "utility_metric": list(RATES),
            "fairness_metric": list(CONTRASTS),
            "box": ["wide", "thesis"],
            "alpha": ["auto"],
            "threshold": ["search", "reweighed", "last"],
        }.items():
            value = getattr(self, name)
            if isinstance(value, str) and value not in allowed:
                raise InputError(f"{name} cannot be {value!r}. {suggest(value, allowed)}")
            if isinstance(value, int | float) and not 0 <= value <= 1:
                raise InputError(f"{name} should be between 0 and 1.")
        if self.rungs is not None and not 1 <= self.rungs <= 7:
            raise InputError("rungs should be from 1 to 7.")


@dataclass(frozen=True)
class _Tried:
    point: Floats
    bracket: int
    share: float
    thresholds: Floats
    verdict: Verdict


class Search:
    """Runs on construction. `record` has every trial, and `best` is the chosen point."""

    def __init__(
        self, data: Data, keys: Sequence[str], judge: Judge, options: Options, seed: int
    ) -> None:
        self.judge, self.options, self.keys = judge, options, keys
        counts = np.bincount(data.cells, minlength=2 * len(keys)).reshape(-1, 2)
        self.space = Space(counts, options.box, options.parameters, options.strength, options.shift)
        self.plain = OneByOne(data, self.space, options.estimator, options.resource, seed)
        fast = options.estimator == "logistic" and not (options.resource or options.parameters)
        self.trainer = Together(data, self.space) if fast else self.plain
        self.fairness_metric = options.fairness_metric or default_fairness_metric(judge.limits)
        limited = any(name in CONTRASTS for name in judge.limits)
        # Given a limit on fairness, the aim is the most useful table within it.
        self.alpha = (1.0 if limited else 0.5) if options.alpha is None else options.alpha
        self.rng = np.random.default_rng(seed)
        self.tried: list[_Tried] = []
        self.thresholds = self._thresholds()
        self._try(self.space.anchors(), -1, 1.0)
        self._explore(options.rungs or (5 if fast else 4))
        self.record = self._conclude()

    def _thresholds(self) -> Floats:
        chosen = self.options.threshold
        if chosen == "reweighed":
            (scores,) = self.trainer.scores(self.space.anchors()[1:], 1.0)
            balanced = self.judge(scores, THRESHOLDS).metrics["balanced_accuracy"]
            return THRESHOLDS[[np.nan_to_num(balanced).argmax()]]
        return THRESHOLDS if chosen == "search" else np.array([0.5 if chosen == "last" else chosen])

    def _explore(self, rungs: int) -> None:
        sizes = [math.ceil(rungs * ETA**s / (s + 1)) for s in range(rungs)]
        with step("Searching for weights", rungs) as advance:
            if self.options.strategy == "hyperband":
                for halvings in reversed(range(rungs)):
                    self._bracket(halvings, sizes[halvings])
                    advance()
                return
            # As many trials as Hyperband makes, each at the full budget.
            count = sum(n // ETA**i for s, n in enumerate(sizes) for i in range(s + 1))
            grid = self.options.strategy == "grid"
            points = self.space.grid(count) if grid else self.space.sample(count, self.rng)
            for some in np.array_split(points, min(rungs, len(points))):
                self._try(some, 0, 1.0)
                advance()

    def _bracket(self, halvings: int, count: int) -> None:
        points = self.space.sample(count, self.rng)
        for rung in range(halvings + 1):
            tried = self._try(points, halvings, float(ETA) ** (rung - halvings))
            ranked = self._ranked(tried)
            inside = np.array([one.point for one, at in ranked if not one.verdict.violation[at]])
            wanted = max(len(points) // ETA, 1)
            # A short rung is refilled from the bounding box of those inside the limits or, with
            # none inside, of those that came closest.
            around = inside if len(inside) else np.array([one.point for one, _ in ranked[:3]])
            kept = inside[:wanted] if len(inside) else around[:1]
            points = np.vstack([kept, self.space.sample(wanted - len(kept), self.rng, around)])

    def _try(self, points: Floats, bracket: int, share: float) -> list[_Tried]:
        tried = [
            _Tried(point, bracket, share, self.thresholds, self.judge(scores, self.thresholds))
            for point, scores in zip(points, self.trainer.scores(points, share), strict=True)
        ]
        self.tried += tried
        return tried

    def _merits(self, one: _Tried) -> tuple[Floats, Floats]:
        metrics = one.verdict.metrics
        fairness = 1 - unfairness(self.fairness_metric, metrics[self.fairness_metric])
        return np.nan_to_num(metrics[self.options.utility_metric]), np.nan_to_num(fairness)

    def _alpha(self, tried: Sequence[_Tried]) -> float:
        """`auto` is Fairband's (Cruz and others, 2021): it leans to whichever is lagging."""
        if self.alpha != "auto":
            return float(self.alpha)
        utility, fairness = np.mean([np.mean(self._merits(one), axis=1) for one in tried], axis=0)
        return float(0.5 * (fairness - utility) + 0.5)

    def _standing(self, one: _Tried, alpha: float) -> tuple[float, float, int]:
        utility, fairness = self._merits(one)
        loss = -(alpha * utility + (1 - alpha) * fairness)
        at = int(np.lexsort([loss, one.verdict.violation])[0])
        return float(one.verdict.violation[at]), float(loss[at]), at

    def _ranked(self, tried: Sequence[_Tried]) -> list[tuple[_Tried, int]]:
        """Best first, each with the index of its best threshold."""
        alpha = self._alpha(tried)
        standings = [self._standing(one, alpha) for one in tried]
        return [
            (tried[i], standings[i][2])
            for i in sorted(range(len(tried)), key=standings.__getitem__)
        ]

    def _conclude(self) -> WeightSearch:
        finished = [one for one in self.tried if one.share == 1]
        alpha = self._alpha(finished)
        best, at = self._ranked(finished)[0]
        if self.options.threshold == "last":
            self.thresholds = THRESHOLDS
            (best,) = self._try(best.point[None], best.bracket, 1.0)
            at = self._standing(best, alpha)[2]
        self.best = best.point
        return WeightSearch(
            strategy=self.options.strategy,
            utility_metric=self.options.utility_metric,
            fairness_metric=self.fairness_metric,
            alpha=alpha,
            limits={name: list(bounds) for name, bounds in self.judge.limits.items()},
            trials=[self._trial(one, self._standing(one, alpha)[2]) for one in self.tried],
            best=next(index for index, one in enumerate(self.tried) if one is best),
            checks=self.judge.checks(best.verdict, at),
        )

    def _trial(self, one: _Tried, at: int) -> WeightTrial:
        return WeightTrial(
            bracket=one.bracket,
            resource=one.share,
            weights=dict(zip(self.keys, self.space.weights(one.point).tolist(), strict=True)),
            parameters=self.space.parameters(one.point),
            threshold=float(one.thresholds[at]),
            metrics=one.verdict.values(at),
            violation=float(one.verdict.violation[at]),
        )
