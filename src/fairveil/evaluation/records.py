"""What a trial returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from fairveil.fairness.records import GroupMetrics


@dataclass(frozen=True)
class Stage:
    """A recipient's model, trained on the table at one stage and judged on unseen people."""

    name: Literal["original", "deidentified", "mitigated"]
    threshold: float
    measured: GroupMetrics


@dataclass(frozen=True)
class Trial:
    """The last stage is the one that is released. With no stage, `not_run` says why."""

    estimator: str
    training_rows: int
    validation_rows: int
    test_rows: int
    stages: list[Stage]
    sampled: bool = False
    not_run: str | None = None
