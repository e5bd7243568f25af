"""What a trial returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from fairveil.fairness.records import GroupMetrics

StageName = Literal["original", "deidentified", "mitigated"]
# `sanitized_only` is a model trained on the original, and tested on sanitized rows.
TestedOn = Literal["original", "deidentified", "sanitized_only"]


@dataclass(frozen=True)
class Stage:
    """A recipient's model, trained on the table at one stage and judged on unseen people."""

    name: StageName
    threshold: float
    measured: GroupMetrics


@dataclass(frozen=True)
class Trial:
    """The last stage is the one that is released. With no stage, `not_run` says why.

    Stages are judged on exact rows. `on_sanitized` is the last stage's model, judged on held-out
    rows that were treated as the release was, less the `unsanitizable` ones of an unseen group.
    """

    estimator: str
    training_rows: int
    validation_rows: int
    test_rows: int
    stages: list[Stage]
    sampled: bool = False
    not_run: str | None = None
    on_sanitized: Stage | None = None
    unsanitizable: int = 0


@dataclass(frozen=True)
class Spread:
    """One metric over the seeds in which it was defined.

    `change` and `p_value` are of a paired test against the setting's reference: the same
    mitigation with no privacy or, for a setting with no privacy, the untouched table.
    """

    mean: float
    sd: float | None
    seeds: int
    change: float | None = None
    p_value: float | None = None


@dataclass(frozen=True)
class Setting:
    """One point of a sweep. `level` is k or ε, and None for no privacy or another tool's file.

    `privacy` is `none`, `mondrian`, `dp` or a file's name. `dp` with no level is naive Bayes with
    no noise, the reference of the private one. `metrics` is keyed by group, `all` among them, then
    by metric. `curves` holds the mean of a metric at each of the sweep's `thresholds`.
    """

    privacy: str
    level: float | None
    fairness: str
    tested_on: TestedOn
    metrics: dict[str, dict[str, Spread]]
    curves: dict[str, list[float | None]]
    strength: float | None = None
