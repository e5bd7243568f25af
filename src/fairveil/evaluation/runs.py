"""What a sweep is asked to run, and what each run returns."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fairveil.arrays import Floats
from fairveil.evaluation.figures import Figures
from fairveil.evaluation.records import TestedOn
from fairveil.pipeline.line import Protected
from fairveil.pipeline.sanitizing import sanitizer_class
from fairveil.pipeline.source import Source
from fairveil.plan import Plan

Section = dict[str, Any]

NONE, DP = "none", "dp"


class Point(NamedTuple):
    privacy: str
    level: float | None
    seed: int


class Where(NamedTuple):
    privacy: str
    level: float | None
    fairness: str
    tested_on: TestedOn
    strength: float | None = None


@dataclass(frozen=True)
class Run:
    where: Where
    seed: int
    figures: Figures
    curves: dict[str, Floats]


@dataclass(frozen=True)
class Sweep:
    """`mitigations` are `[fairness]` sections, and `files` maps a name to an aligned release.

    `settle` fixes the weights of a plan that searches for them, given its unmitigated release.
    """

    source: Source
    estimator: Any
    privacy: dict[str, Section]
    mitigations: list[Section]
    settle: Callable[[Source, Protected, Source, int], Plan]
    files: dict[str, Protected] = field(default_factory=dict)
    domains: dict[str, Any] = field(default_factory=dict)

    @property
    def sanitizes(self) -> bool:
        plan = self.source.plan
        return any(sanitizer_class(plan.changed(fairness=one)) for one in self.mitigations)
